/* Host C for single filters. It runs the sequential regions, and the start and end of the others.
 */
#include "codegen/host/parts.h"
#include "ir/code/walk.h"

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
            printer_line(printer, "%s %s[1] = {firing->state[%d]%s};", type, name, field->slot,
                         target_types[field->type].member);
        else
            printer_line(printer, "%s *%s = &firing->state[%d]%s;", type, name, field->slot,
                         target_types[field->type].member);
    }
}

static void save_fields(Printer *printer, const IrCode *code) {
    FOR_EACH (const IrVariable, field, code->fields)
        if (!field->is_array && g_hash_table_contains(printer->local_names, field))
            printer_line(printer, "firing->state[%d]%s = %s[0];", field->slot,
                         target_types[field->type].member, printer_variable_name(printer, field));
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

static void print_phase(Printer *printer, const IrFilter *filter, int number, bool is_busy) {
    const IrCode *code = filter->code;
    const IrPhase *phase = &filter->phases[number];
    const IrBody *body = &code->bodies[number];
    const bool is_alone = code->functions->len == 0;
    printer_forget_locals(printer);
    printer_line(printer, "%sstatic void %s(MrFiring *firing) {",
                 attributes_of(body->block, is_busy),
                 printer_file_name(
                     printer, body,
                     arena_format(printer->arena, "%s_%s", code->name, phase->function->name)));
    printer->indent++;
    FOR_EACH (const IrVariable, table, code->parameters)
        printer_line(printer, "const %s *%s = firing->tables[%u];",
                     target_types[table->type].scalar, printer_variable_name(printer, table),
                     table_index);
    print_fields(printer, code, body->block, is_alone);
    if (filter->is_streamed)
        printer_block(printer, body->block);
    else
        print_loop(printer, body, phase->rates, is_alone);
    if (is_alone)
        save_fields(printer, code);
    printer->indent--;
    printer_line(printer, "}\n");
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
        printer_block(printer, function->body);
        printer->indent--;
        printer_line(printer, "}\n");
    }
}

void codegen_print_filters(Printer *printer, const Build *build) {
    const IrGraph *graph = build->graph;
    const bool is_on_demand = ir_graph_runs_on_demand(graph);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    printer->counts_trips = is_on_demand;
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
    }
    printer->counts_trips = false;
}
