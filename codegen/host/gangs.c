/* Host C that fires the members of a gang together, one in each lane. */
#include "codegen/host/parts.h"
#include "codegen/loops/loops.h"
#include "codegen/lower/kernel.h"
#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    const IrVariable *state;
    const IrVariable *vector; /* its number in the gang */
    GHashTable *varying;
} GangBuilder;

static const IrExpression *place_of(IrRewriter *rewriter, const IrVariable *field,
                                    const IrExpression *index) {
    Arena *arena = rewriter->arena;
    return ir_offset(arena, index ? ir_rewrite_expression(rewriter, index) : ir_int(arena, 0),
                     ir_int(arena, field->slot));
}

static const IrExpression *load_field(IrRewriter *rewriter, const IrExpression *load) {
    return load->variable && load->variable->storage == IR_FIELD
               ? ir_load(rewriter->arena, load->type, ((GangBuilder *)rewriter)->state,
                         place_of(rewriter, load->variable, load->operands[0]))
               : NULL;
}

static bool store_field(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    if (!statement->variable || statement->variable->storage != IR_FIELD)
        return false;
    ir_assign(rewriter->arena, output, ((GangBuilder *)rewriter)->state,
              place_of(rewriter, statement->variable, statement->index),
              ir_rewrite_expression(rewriter, statement->value));
    return true;
}

/* A local array that stands for one of each member's. */
static const IrVariable *declare_lanes(const GangBuilder *builder, IrBlock *block,
                                       const IrVariable *own) {
    Arena *arena = builder->rewriter.arena;
    IrVariable *array = ir_array(arena, own->name, IR_WORD, IR_LOCAL, own->length);
    g_hash_table_insert(builder->rewriter.variables, (gpointer)own, array);
    g_hash_table_add(builder->varying, array);
    ir_declare(arena, block, array, NULL);
    return array;
}

static void move(const GangBuilder *builder, IrBlock *block, IrIntrinsic intrinsic,
                 const IrVariable *array, const IrExpression *start) {
    Arena *arena = builder->rewriter.arena;
    const IrArgument arguments[] = {{array, ir_int(arena, 0)},
                                    {.value = ir_int(arena, array->length)},
                                    {.value = ir_read(arena, builder->vector)},
                                    {.value = start}};
    ir_intrinsic(arena, block, intrinsic, arguments, G_N_ELEMENTS(arguments));
}

static IrBlock lower_gang(Arena *arena, const IrFilter *filter, int vectors) {
    const IrCode *code = filter->code;
    const IrBody work = code->bodies[MR_WORK];
    const MrRates rates = filter->phases[MR_WORK].rates;
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
    GangBuilder builder = {{arena, load_field, store_field, .variables = variables},
                           .vector = ir_scalar(arena, "vector", IR_INT),
                           varying};
    IrBody body = {0};
    builder.state = declare_lanes(&builder, &body.block,
                                  ir_array(arena, "state", IR_WORD, IR_FIELD, code->state_length));
    move(&builder, &body.block, IR_GANG_LOAD_STATE, builder.state, ir_int(arena, 0));
    FOR_EACH (const IrVariable, table, code->parameters)
        move(&builder, &body.block, IR_GANG_LOAD_TABLE, declare_lanes(&builder, &body.block, table),
             ir_int(arena, table_index));
    const IrVariable *done = ir_counter(arena, "done");
    IrBlock firing = {0};
    body.input = declare_lanes(&builder, &firing, work.input);
    body.output = declare_lanes(&builder, &firing, work.output);
    move(&builder, &firing, IR_GANG_LOAD_INPUT, body.input,
         ir_scale(arena, ir_read(arena, done), rates.pop));
    const IrVariable *trips_left =
        filter->is_unbounded ? ir_let(arena, &firing, "trips_left", ir_int(arena, MR_MOST_TRIPS))
                             : NULL;
    ir_rewrite_into(&builder.rewriter, codegen_unroll_small(arena, work.block), &firing);
    move(&builder, &firing, IR_GANG_STORE_OUTPUT, body.output,
         ir_scale(arena, ir_read(arena, done), rates.push));
    ir_for(arena, &body.block, done, ir_int(arena, 0),
           ir_read(arena, codegen_variable(arena, "count", IR_INT, IR_LOCAL, false)), firing);
    move(&builder, &body.block, IR_GANG_STORE_STATE, builder.state, ir_int(arena, 0));
    IrBlock block = codegen_mask(arena, body, varying, (RealLanes){0}).block;
    if (trips_left) {
        IrBlock give_up = {0};
        ir_intrinsic(arena, &give_up, IR_GANG_GIVE_UP, NULL, 0);
        block = codegen_limit_trips(arena, block, trips_left, give_up);
    }
    return codegen_jam(arena, block, builder.vector, ir_int(arena, 0), vectors,
                       arena_map(arena, NULL, NULL));
}

/* Wider vectors halve the arithmetic of a large gang, but would only add to a small one's moves. */
int32_t codegen_gang_lanes(const Build *build) {
    const int32_t widest = MIN(2 * MR_GANG_LANES, mapper_processor_width(build->plans->pdata[0]));
    FOR_EACH (const IrNode, node, build->graph->nodes)
        if (node->gang && node->gang->len > MR_GANG_LANES)
            return MAX(widest, MR_GANG_LANES);
    return MR_GANG_LANES;
}

/* An address of its own for each code and size. */
static const void *key_of(const IrNode *node) {
    return (const char *)node->filter->code + mr_divide_up(node->gang->len, MR_GANG_LANES);
}

const char *codegen_gang_name(Printer *program, const IrNode *node) {
    return printer_file_name(program, key_of(node),
                             arena_format(program->arena, "mr_gang_%s", node->filter->code->name));
}

void codegen_print_gangs(Printer *printer, Printer *program, const IrGraph *graph, int32_t lanes) {
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!node->gang || !g_hash_table_add(printed, (gpointer)key_of(node)))
            continue;
        const char *name = codegen_gang_name(program, node);
        printer_line(program, "MrFire %s;\n", name);
        printer_forget_locals(printer);
        printer_line(printer, "void %s(MrFiring *restrict members) {", name);
        printer->indent++;
        printer_line(printer, "const int count = members->count;");
        printer_block(printer, lower_gang(printer->arena, node->filter,
                                          (int)mr_divide_up(node->gang->len, lanes)));
        printer->indent--;
        printer_line(printer, "}\n");
    }
}
