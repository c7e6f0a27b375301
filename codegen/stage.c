/* One filter's share of a step, as a function. */
#include "codegen/kernel.h"
#include "codegen/loops.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

enum {
    WINDOW_UNROLLING = 8,
    LARGEST_INLINED = 600, /* nodes of a function that several stages call */
};

IrVariable *codegen_variable(Arena *arena, const char *name, IrType type, IrStorage storage,
                             bool varying) {
    IrVariable *variable = storage == IR_LOCAL
                               ? ir_scalar(arena, name, type)
                               : ir_array(arena, name, type, storage, IR_UNKNOWN_LENGTH);
    variable->verbatim = true;
    variable->varying = varying;
    return variable;
}

const IrExpression *codegen_has_faulted(Arena *arena, const IrVariable *fault) {
    return ir_unary(arena, IR_ANY,
                    ir_binary(arena, IR_NOT_EQUAL, ir_load(arena, IR_INT, fault, ir_int(arena, 0)),
                              ir_int(arena, 0)));
}

/* Moves a body's accesses from its own arrays to the arena. */
typedef struct {
    IrRewriter rewriter;
    const Buffer *stage;
    IrBody body;
    const IrVariable *input, *output, *workspace, *settings, *fault;
    const IrExpression *firing;
    GHashTable *offsets; /* local array to its place in the workspace */
    int32_t workspace_used;
} Placer;

static const IrExpression *by_stride_or_table(Arena *arena, const IrExpression *index,
                                              int32_t stride, const IrVariable *table) {
    return table ? ir_load(arena, IR_INT, table, index) : ir_scale(arena, index, stride);
}

static IrArgument place(Placer *placer, const IrVariable *variable, const IrExpression *index) {
    Arena *arena = placer->rewriter.arena;
    index = ir_rewrite_expression(&placer->rewriter, index);
    const IrExpression *offset = g_hash_table_lookup(placer->offsets, variable);
    if (offset)
        return (IrArgument){placer->workspace, ir_offset(arena, index, offset)};
    if (variable->storage == IR_FIELD)
        return (IrArgument){placer->settings, ir_offset(arena, index ? index : ir_int(arena, 0),
                                                        ir_int(arena, variable->slot))};
    if (variable == placer->body.output)
        return (IrArgument){
            placer->output,
            ir_offset(arena, ir_scale(arena, placer->firing, placer->stage->width), index)};
    if (variable != placer->body.input)
        return (IrArgument){variable, index};
    const Addressing *addressing = &placer->stage->input;
    const IrExpression *row =
        by_stride_or_table(arena, placer->firing, addressing->row_stride, addressing->rows);
    if (addressing->indirect)
        return (IrArgument){placer->input, ir_load(arena, IR_INT, addressing->indirect,
                                                   ir_offset(arena, row, index))};
    return (IrArgument){placer->input,
                        ir_offset(arena, row,
                                  by_stride_or_table(arena, index, addressing->column_stride,
                                                     addressing->columns))};
}

static const IrExpression *place_load(IrRewriter *rewriter, const IrExpression *load) {
    if (load->operation != IR_LOAD)
        return NULL;
    const IrArgument target = place((Placer *)rewriter, load->variable, load->operands[0]);
    return ir_load(rewriter->arena, load->type, target.variable, target.value);
}

static void place_in_workspace(Placer *placer, const IrStatement *declaration, IrBlock *output) {
    Arena *arena = placer->rewriter.arena;
    const IrVariable *array = declaration->variable;
    g_hash_table_insert(placer->offsets, (gpointer)array,
                        (gpointer)ir_int(arena, placer->workspace_used));
    placer->workspace_used += array->length;
    if (!declaration->value)
        return;
    const IrVariable *counter = ir_counter(arena, "element");
    const IrArgument element = place(placer, array, ir_read(arena, counter));
    IrBlock clear = {0};
    ir_assign(arena, &clear, element.variable, element.value, declaration->value);
    ir_for(arena, output, counter, ir_int(arena, 0), declaration->index, clear);
}

static bool place_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Placer *placer = (Placer *)rewriter;
    Arena *arena = rewriter->arena;
    if (statement->kind == IR_ASSIGN) {
        const IrArgument target = place(placer, statement->variable, statement->index);
        ir_assign(arena, output, target.variable, target.value,
                  ir_rewrite_expression(rewriter, statement->value));
    } else if (statement->kind == IR_DECLARE && statement->variable->is_array &&
               placer->workspace) {
        place_in_workspace(placer, statement, output);
    } else if (statement->kind == IR_WHILE && placer->fault) {
        /* After a fault, the values are not the program's, and might keep a loop going for ever. */
        const IrExpression *condition = ir_binary(
            arena, IR_AND, ir_unary(arena, IR_NOT, codegen_has_faulted(arena, placer->fault)),
            ir_rewrite_expression(rewriter, statement->value));
        ir_while(arena, output, condition, ir_rewrite_block(rewriter, statement->body));
    } else {
        return false;
    }
    return true;
}

typedef struct {
    IrVisitor visitor;
    GHashTable *arrays;
} ArrayFinder;

static void find_array(IrVisitor *visitor, const IrStatement *statement) {
    if (statement->kind == IR_DECLARE && statement->variable->is_array)
        g_hash_table_add(((ArrayFinder *)visitor)->arrays, (gpointer)statement->variable);
}

static IrVariable *add_parameter(const KernelBuilder *builder, IrFunction *function,
                                 const char *name, IrStorage storage, bool varying) {
    IrVariable *parameter = codegen_variable(
        builder->arena, name, storage == IR_LOCAL ? IR_INT : IR_WORD, storage, varying);
    if (storage != IR_LOCAL && !g_str_equal(name, "fault"))
        parameter->space = codegen_arena_space(builder->plan);
    parameter->read_only = g_str_equal(name, "in");
    g_ptr_array_add(function->parameters, parameter);
    return parameter;
}

static IrBlock verified(const char *pass, IrBlock block, const GPtrArray *scope) {
    ir_verify_after(pass, ir_verify_block(block, scope));
    return block;
}

/* One firing, with its number in a variable. */
static IrBlock lower_firing(const KernelBuilder *builder, const Partition *partition,
                            const Buffer *stage, IrFunction *function, const IrVariable *firing) {
    Arena *arena = builder->arena;
    const IrFilter *filter = stage->node->filter;
    const bool has_lanes = partition->lanes > 1;
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    Placer placer = {{arena, place_load, .statement = place_statement},
                     stage,
                     filter->code->bodies[MR_WORK],
                     .firing = ir_read(arena, firing),
                     .offsets = offsets};
    placer.input = add_parameter(builder, function, "in", IR_REFERENCE, has_lanes);
    placer.output = add_parameter(builder, function, "out", IR_REFERENCE, has_lanes);
    if (stage->workspace >= 0)
        placer.workspace = add_parameter(builder, function, "workspace", IR_REFERENCE, has_lanes);

    if (filter->code->state_length) {
        IrVariable *settings = add_parameter(builder, function, "settings", IR_REFERENCE, false);
        settings->space = IR_GLOBAL;
        settings->read_only = true;
        placer.settings = settings;
    }
    IrBlock block = {0};
    const IrVariable *active = NULL;
    if (filter->risky) {
        placer.fault = add_parameter(builder, function, "fault", IR_REFERENCE, has_lanes);
        const IrExpression *first =
            ir_read(arena, add_parameter(builder, function, "first", IR_LOCAL, has_lanes));
        const IrExpression *last =
            ir_read(arena, add_parameter(builder, function, "last", IR_LOCAL, has_lanes));
        active = codegen_variable(arena, "active", IR_BOOL, IR_LOCAL, has_lanes);
        ir_declare(arena, &block, active,
                   ir_binary(arena, IR_AND,
                             ir_binary(arena, IR_GREATER_EQUAL, placer.firing, first),
                             ir_binary(arena, IR_LESS, placer.firing, last)));
    }
    g_ptr_array_extend(function->parameters, filter->code->parameters, NULL, NULL);

    /* Copies of a body would each need room in the workspace. */
    if (builder->plan->optimisation >= 2 && !placer.workspace)
        placer.body.block =
            verified("unroll", codegen_unroll_small(arena, placer.body.block), NULL);
    if (has_lanes) {
        g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
        ArrayFinder finder = {{.statement = find_array}, varying};
        if (placer.workspace)
            ir_visit_block(&finder.visitor, placer.body.block);
        placer.body = codegen_mask(arena, placer.body, varying, active);
    } else {
        placer.body.block = codegen_remove_branches(arena, placer.body);
    }
    const IrBlock body = ir_rewrite_block(&placer.rewriter, placer.body.block);
    ir_if(arena, &block,
          active ? ir_unary(arena, IR_ANY, ir_read(arena, active)) : ir_bool(arena, true), body,
          (IrBlock){0});
    g_autoptr(GPtrArray) scope = g_ptr_array_copy(function->parameters, NULL, NULL);
    g_ptr_array_add(scope, (gpointer)firing);
    return verified("mask", block, scope);
}

static IrFunction *lower_function(const KernelBuilder *builder, const Partition *partition,
                                  const Buffer *stage) {
    Arena *arena = builder->arena;
    IrFunction *function = ir_function(arena, stage->node->name);
    IrVariable *firing = codegen_variable(arena, "firing", IR_INT, IR_LOCAL, false);
    firing->is_counter = true;
    IrBlock block = lower_firing(builder, partition, stage, function, firing);

    const int32_t groups = partition->step * stage->count / stage->jam;
    const IrVariable *counter =
        stage->jam > 1 ? codegen_variable(arena, "group", IR_INT, IR_LOCAL, false) : firing;
    const IrExpression *first =
        groups > 1 ? ir_scale(arena, ir_read(arena, counter), stage->jam) : ir_int(arena, 0);
    const MrRates rates = stage->node->filter->phases[MR_WORK].rates;
    if (stage->jam > 1)
        block = codegen_jam(arena, block, firing, first, stage->jam);
    if (stage->jam > 1 && rates.peek > rates.pop)
        block = codegen_unroll_partly(arena, block, WINDOW_UNROLLING);
    if (groups > 1)
        ir_for(arena, &function->body, counter, ir_int(arena, 0), ir_int(arena, groups), block);
    else
        ir_substitute(arena, block, firing, first, &function->body);
    verified("jam", function->body, function->parameters);
    function->inlining = builder->is_compact ? IR_INLINE_NEVER : IR_INLINE_ALWAYS;
    return function;
}

const IrFunction *codegen_lower_stage(KernelBuilder *builder, const Partition *partition,
                                      const Buffer *stage) {
    const Addressing *input = &stage->input;
    char *form = arena_format(builder->arena, "%p %d %d %d %d %d %d %p %p %p",
                              (void *)stage->node->filter->code, stage->node->filter->risky,
                              partition->step * stage->count, stage->jam, stage->workspace >= 0,
                              input->row_stride, input->column_stride, (const void *)input->rows,
                              (const void *)input->columns, (const void *)input->indirect);
    IrFunction *function = g_hash_table_lookup(builder->by_form, form);
    if (!function) {
        function = lower_function(builder, partition, stage);
        g_hash_table_insert(builder->by_form, form, function);
        g_ptr_array_add(builder->functions, function);
    } else {
        const IrSummary summary = ir_summarise(function->body);
        if (summary.nodes > LARGEST_INLINED || summary.kinds & (1U << IR_FOR | 1U << IR_WHILE))
            function->inlining = IR_INLINE_NEVER;
    }
    return function;
}
