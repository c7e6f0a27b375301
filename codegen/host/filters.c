/* Host C for single filters. It runs the sequential regions, and the start and end of the others.
 */
#include "codegen/host/parts.h"
#include "ir/code/walk.h"

/* The field's first element, in the state. */
static const char *place_of(Printer *printer, const IrVariable *field) {
    return ir_is_wide(field->type)
               ? arena_format(printer->arena, "*(%s *)&firing->state[%d]",
                              printer_type(printer, field->type, false), field->slot)
               : arena_format(printer->arena, "firing->state[%d]%s", field->slot,
                              target_types[field->type].member);
}

static void print_fields(Printer *printer, const IrCode *code, IrBlock body, bool is_alone) {
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    ir_collect_read(body, used);
    IR_EACH (statement, body)
        ir_collect_written(statement, used);
    FOR_EACH (const IrVariable, field, code->fields) {
        if (!g_hash_table_contains(used, field))
            continue;
        const char *type = target_types[field->type].scalar;
        const char *name = printer_variable_name(printer, field);
        /* A copy of a scalar stays in a register, where a store through the state would not. */
        if (is_alone && !field->is_array)
            printer_line(printer, "%s %s[1] = {%s};", type, name, place_of(printer, field));
        else
            printer_line(printer, "%s *%s = &%s;", type, name, place_of(printer, field));
    }
}

static void save_fields(Printer *printer, const IrCode *code) {
    FOR_EACH (const IrVariable, field, code->fields)
        if (!field->is_array && g_hash_table_contains(printer->local_names, field))
            printer_line(printer, "%s = %s[0];", place_of(printer, field),
                         printer_variable_name(printer, field));
}

/* Code on arrays runs all the firings that it is asked for. */
static void print_loop(Printer *printer, const IrBody *body, MrRates rates, bool is_alone) {
    const char *input = printer_variable_name(printer, body->input);
    const char *output = printer_variable_name(printer, body->output);
    printer_line(printer, "const MrScalar *restrict %s = firing->input;", input);
    printer_line(printer, "MrScalar *restrict %s = firing->output;", output);
    printer_line(
        printer,
        "for (int done = 0, count = firing->count; done < count; done++, %s += %d, %s += %d) {",
        input, rates.pop, output, rates.push);
    printer->indent++;
    if (!is_alone || ir_summarise(body->block).checks || ir_contains(body->block, IR_SEND) ||
        (printer->counts_trips && ir_contains(body->block, IR_WHILE)))
        printer_line(printer, "firing->completed = done;");
    printer_block(printer, body->block);
    printer->indent--;
    printer_line(printer, "}");
}

typedef struct {
    IrVisitor visitor;
    bool is_found;
} FusedFinder;

static void find_fused(IrVisitor *visitor, const IrExpression *expression) {
    ((FusedFinder *)visitor)->is_found |= expression->fused;
}

/* What precedes a function. One that is seldom run is not worth compiling twice. */
static const char *attributes_of(IrBlock body, bool is_busy) {
    FusedFinder finder = {{.expression = find_fused}, false};
    ir_visit_block(&finder.visitor, body);
    return is_busy && finder.is_found ? "FUSING " : "";
}

/* The run goes on after a fault in a handler, so what that has assigned must be in the state. */
static bool copies_fields(const IrCode *code, const IrBody *body) {
    return code->functions->len == 0 && body - code->bodies < MR_FIRST_HANDLER;
}

/* `key` is what its name is found by. */
static void start_function(Printer *printer, const IrCode *code, const IrBody *body,
                           const void *key, const char *name, bool is_busy) {
    printer_forget_locals(printer);
    printer_line(
        printer, "%sstatic void %s(MrFiring *firing) {", attributes_of(body->block, is_busy),
        printer_file_name(printer, key, arena_format(printer->arena, "%s_%s", code->name, name)));
    printer->indent++;
    FOR_EACH (const IrVariable, table, code->parameters)
        printer_line(printer, "const %s *%s = firing->tables[%u];",
                     target_types[table->type].scalar, printer_variable_name(printer, table),
                     table_index);
    print_fields(printer, code, body->block, copies_fields(code, body));
}

static void end_function(Printer *printer, const IrCode *code, const IrBody *body) {
    if (copies_fields(code, body))
        save_fields(printer, code);
    printer->indent--;
    printer_line(printer, "}\n");
}

static void print_streamed(Printer *printer, IrBlock block) {
    if (ir_uses_tapes(ir_summarise(block)))
        printer_line(printer, "MrTapes *tapes = &firing->tapes;");
    printer_block(printer, block);
}

static void print_phase(Printer *printer, const IrFilter *filter, int number, bool is_busy) {
    const IrCode *code = filter->code;
    const IrPhase *phase = &filter->phases[number];
    const IrBody *body = &code->bodies[number];
    start_function(printer, code, body, body, phase->function->name, is_busy);
    if (filter->is_streamed)
        print_streamed(printer, body->block);
    else
        print_loop(printer, body, phase->rates, code->functions->len == 0);
    end_function(printer, code, body);
}

/* The same work again, as `fire_several` in MrNode. */
static void print_several(Printer *printer, const IrFilter *filter) {
    enum { OPERATIONS_IN_LOOP = 1 << 24 };
    const IrCode *code = filter->code;
    const IrPhase *work = &filter->phases[MR_WORK];
    const IrBody *body = &code->bodies[MR_WORK];
    /* Inlining keeps the tapes in registers, and drops the checks that the rates make needless. */
    printer_line(printer, "__attribute__((flatten))");
    start_function(printer, code, body, codegen_several_key(code), "several", true);
    printer_line(printer,
                 "static const MrRules rules = {{.push = %d, .pop = %d}, {.push = %d, .pop = %d, "
                 ".peek = %d}};",
                 work->rates.push, work->rates.pop, work->most.push, work->most.pop,
                 work->most.peek);
    printer_line(printer, "MrTapes tapes[1] = {{firing->input, firing->output, .behind = "
                          "firing->tapes.behind, .rules = &rules}};");
    printer_line(printer, "const MrScalar *const input_end = firing->input_end;");
    printer_line(printer, "const MrScalar *const output_end = firing->output_end;");
    /* Many heavy firings would hold up the rest of the run. */
    printer_line(printer, "const int count = firing->count = (int)mr_min(firing->count, %d);",
                 (int)(OPERATIONS_IN_LOOP / (filter->operations + 1)));
    /* Only a while loop can poll, and so lower the count. */
    printer_line(printer, "for (int done = 0; done < %s%s%s;) {",
                 ir_contains(body->block, IR_WHILE) ? "firing->count" : "count",
                 work->most.pop > work->rates.pop ? " && tapes->head < input_end" : "",
                 work->most.push > work->rates.push ? " && tapes->tail < output_end" : "");
    printer->indent++;
    printer_line(printer, "tapes->popped = tapes->pushed = 0;");
    printer_block(printer, body->block);
    printer_line(printer, "mr_finish_tapes(firing, tapes);");
    printer_line(printer, "firing->input = tapes->head;");
    printer_line(printer, "firing->output = tapes->tail;");
    printer_line(printer, "firing->completed = ++done;");
    printer->indent--;
    printer_line(printer, "}");
    end_function(printer, code, body);
}

static void print_recursive_helpers(Printer *printer, const IrCode *code) {
    FOR_EACH (const IrFunction, function, code->functions) {
        printer_put(printer, attributes_of(function->body, true));
        printer_prototype(printer, function);
        printer_line(printer, ";");
    }
    FOR_EACH (const IrFunction, function, code->functions) {
        printer_put(printer, attributes_of(function->body, true));
        printer_prototype(printer, function);
        printer_line(printer, " {");
        printer->indent++;
        print_fields(printer, code, function->body, false);
        print_streamed(printer, function->body);
        printer->indent--;
        printer_line(printer, "}\n");
    }
}

void codegen_print_filters(Printer *printer, const Build *build) {
    const IrGraph *graph = build->graph;
    const bool is_on_demand = ir_graph_runs_on_demand(graph);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    printer->counts_trips = is_on_demand || build->library_name;
    g_autoptr(GHashTable) busy = g_hash_table_new(NULL, NULL);
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->filter &&
            (is_on_demand || !build->regions->placements[node->id].region->parallel))
            g_hash_table_add(busy, node->filter->code);
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!node->filter || !g_hash_table_add(printed, node->filter->code))
            continue;
        print_recursive_helpers(printer, node->filter->code);
        for (int phase = 0; phase < node->filter->phase_count; phase++)
            if (node->filter->phases[phase].function)
                print_phase(printer, node->filter, phase,
                            g_hash_table_contains(busy, node->filter->code));
        if (ir_filter_fires_several(node->filter))
            print_several(printer, node->filter);
    }
    printer->counts_trips = false;
}
