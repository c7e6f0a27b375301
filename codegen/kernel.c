/* A partition's loop over steps: load the inputs, run the stages, store the outputs, and move what
 * the next step still needs to the front of each buffer. */
#include "codegen/kernel.h"

#include "codegen/loops.h"
#include "ir/verify.h"

typedef struct {
    KernelBuilder *builder;
    Arena *arena;
    const Partition *partition;
    const IrVariable *items, *scratch, *slots, *fault, *lane_numbers;
    const IrVariable *slot; /* counts in every loop that fills slots */
    const IrExpression *header, *worker, *steps, *step;
    const IrExpression *position; /* of lane 0 in the launch, in steps */
    const IrExpression *stride;   /* between lanes, in steps */
    IrBlock *body;
    IrStatement *guard; /* the last test of the step, for later statements with the same one */
    int64_t guarded_from;
} Kernel;

static IrArgument by_value(const IrExpression *value) {
    return (IrArgument){.value = value};
}

static IrArgument slot_at(const Kernel *kernel, int64_t slot) {
    return (IrArgument){kernel->slots, ir_int(kernel->arena, slot)};
}

static int64_t first_new_slot(const Buffer *buffer) {
    return buffer->base + (int64_t)buffer->kept * buffer->width;
}

static const IrExpression *let(const Kernel *kernel, IrBlock *block, const char *name,
                               const IrExpression *value) {
    IrVariable *variable = ir_let(kernel->arena, block, name, value);
    variable->verbatim = true;
    return ir_read(kernel->arena, variable);
}

/* Declarations would stand in the way of rolling. */
static const IrExpression *let_if_spelled_out(const Kernel *kernel, IrBlock *block,
                                              const char *name, const IrExpression *value) {
    return kernel->builder->is_compact ? value : let(kernel, block, name, value);
}

static IrBlock rolled(const Kernel *kernel, IrBlock block) {
    return kernel->builder->is_compact ? codegen_roll(kernel->arena, block) : block;
}

static const IrExpression *header_word(const Kernel *kernel, int64_t word) {
    return ir_load(kernel->arena, IR_INT, kernel->items,
                   ir_offset(kernel->arena, kernel->header, ir_int(kernel->arena, word)));
}

static const IrExpression *product(Arena *arena, const IrExpression *a, const IrExpression *b) {
    return ir_expression(arena, (IrExpression){IR_MULTIPLY, .operands = {a, b}, .exact = true});
}

/* The block for what runs from so many iterations ahead of a lane's segment. */
static IrBlock *block_from(Kernel *kernel, int32_t warm) {
    Arena *arena = kernel->arena;
    const int64_t first = -mr_divide_up(warm, kernel->partition->step);
    if (first == -kernel->partition->warm_steps)
        return kernel->body;
    if (!kernel->guard || kernel->guard != kernel->body->last || kernel->guarded_from != first ||
        kernel->builder->is_compact)
        kernel->guard =
            ir_append(arena, kernel->body,
                      (IrStatement){IR_IF, .value = ir_binary(arena, IR_GREATER_EQUAL, kernel->step,
                                                              ir_int(arena, first))});
    kernel->guarded_from = first;
    return &kernel->guard->body;
}

/* One of the prelude's functions. */
static const IrFunction *find_mover(const Kernel *kernel, const Port *port) {
    static const char *const transfers[] = {
        [TRANSFER_ITEMS] = "items", [TRANSFER_ROWS] = "rows", [TRANSFER_PACKED] = "packed"};
    char *name = arena_format(kernel->arena, "%s_%s", port->buffer ? "load" : "store",
                              transfers[port->transfer]);
    if (!g_hash_table_contains(kernel->builder->by_form, name))
        g_hash_table_insert(kernel->builder->by_form, name, ir_function(kernel->arena, name));
    return g_hash_table_lookup(kernel->builder->by_form, name);
}

static void move_items(Kernel *kernel, const Port *port, const IrExpression *start) {
    Arena *arena = kernel->arena;
    const IrFunction *mover = find_mover(kernel, port);
    const int64_t count = (int64_t)kernel->partition->step * port->port.rate;
    const IrArgument items = {port->in_scratch ? kernel->scratch : kernel->items,
                              ir_offset(arena, start, ir_scale(arena, kernel->position, count))};
    const IrArgument stride = by_value(ir_scale(arena, kernel->stride, count));
    const IrArgument scalars = by_value(ir_int(arena, count));
    if (port->buffer) {
        const IrArgument arguments[] = {slot_at(kernel, first_new_slot(port->buffer)), items,
                                        stride, scalars};
        ir_call(arena, block_from(kernel, port->buffer->warm), mover, arguments,
                G_N_ELEMENTS(arguments));
        return;
    }
    const IrArgument arguments[] = {items,
                                    stride,
                                    scalars,
                                    slot_at(kernel, port->source.base),
                                    by_value(ir_int(arena, port->source.column_stride)),
                                    {port->source.columns, ir_int(arena, 0)}};
    ir_call(arena, block_from(kernel, 0), mover, arguments, G_N_ELEMENTS(arguments));
}

/* The firings of this step, in each lane, that have real input. */
static void pass_valid_range(const Kernel *kernel, const Buffer *stage, IrBlock *block,
                             GArray *arguments) {
    Arena *arena = kernel->arena;
    const int64_t count = (int64_t)kernel->partition->step * stage->count;
    const IrExpression *position = kernel->position;
    if (kernel->partition->lanes > 1)
        position = ir_offset(arena, position,
                             product(arena, ir_read(arena, kernel->lane_numbers), kernel->stride));
    const IrExpression *behind =
        let_if_spelled_out(kernel, block, "behind", ir_scale(arena, position, -count));
    const IrExpression *in_launch = ir_offset(arena, behind, ir_int(arena, stage->first_valid));
    const IrExpression *in_lane = ir_offset(arena, ir_scale(arena, kernel->step, -count),
                                            ir_int(arena, -(int64_t)stage->warm * stage->count));
    const IrArgument range[] = {
        {kernel->fault, ir_int(arena, 0)},
        by_value(
            ir_select(arena, ir_binary(arena, IR_GREATER, in_launch, in_lane), in_launch, in_lane)),
        by_value(
            ir_offset(arena, behind,
                      ir_scale(arena, header_word(kernel, MR_HEADER_ITERATIONS), stage->count))),
    };
    g_array_append_vals(arguments, range, G_N_ELEMENTS(range));
}

static void run_stage(Kernel *kernel, const Buffer *stage) {
    Arena *arena = kernel->arena;
    IrBlock *block = block_from(kernel, stage->warm);
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    const IrArgument buffers[] = {slot_at(kernel, stage->input.base),
                                  slot_at(kernel, first_new_slot(stage)),
                                  slot_at(kernel, stage->workspace)};
    g_array_append_vals(arguments, buffers, stage->workspace >= 0 ? 3 : 2);
    if (mapper_setting_length(kernel->partition))
        g_array_append_vals(
            arguments,
            &(IrArgument){
                kernel->items,
                ir_offset(arena, kernel->header,
                          ir_int(arena, MR_HEADER_PORTS + kernel->partition->ports->len))},
            1);
    if (stage->node->filter->risky)
        pass_valid_range(kernel, stage, block, arguments);
    FOR_EACH (const IrVariable, table, stage->node->filter->tables)
        g_array_append_vals(arguments, &(IrArgument){table, ir_int(arena, 0)}, 1);
    ir_call(arena, block, codegen_lower_stage(kernel->builder, kernel->partition, stage),
            (const void *)arguments->data, (int)arguments->len)
        ->text = stage->node->path;
}

/* Fills slots from those `distance` further on, or from a table, or else with zero. */
static void fill_slots(const Kernel *kernel, IrBlock *block, int64_t first, int64_t count,
                       int64_t distance, const IrVariable *table) {
    Arena *arena = kernel->arena;
    const IrExpression *slot = ir_read(arena, kernel->slot);
    const IrExpression *value = distance ? ir_load(arena, IR_INT, kernel->slots,
                                                   ir_offset(arena, slot, ir_int(arena, distance)))
                                         : ir_int(arena, 0);
    IrBlock body = {0};
    ir_assign(arena, &body, kernel->slots, slot,
              table ? ir_load(arena, IR_INT, table, slot) : value);
    ir_for(arena, block, kernel->slot, ir_int(arena, first), ir_int(arena, first + count), body);
}

/* Zeroes the entries that the buffers keep or, with `shift`, moves the newest ones there. */
static void fill_kept(const Kernel *kernel, IrBlock *block, bool shift) {
    const Partition *partition = kernel->partition;
    for (guint i = 0; i < partition->ports->len + partition->stages->len; i++) {
        const Buffer *buffer = i < partition->ports->len
                                   ? ((const Port *)partition->ports->pdata[i])->buffer
                                   : partition->stages->pdata[i - partition->ports->len];
        if (buffer)
            fill_slots(kernel, block, buffer->base, (int64_t)buffer->kept * buffer->width,
                       shift ? (int64_t)partition->step * buffer->count * buffer->width : 0, NULL);
    }
}

static IrBlock lower_step(Kernel *kernel, const IrExpression *const *starts) {
    Arena *arena = kernel->arena;
    const Partition *partition = kernel->partition;
    IrBlock body = {0};
    kernel->body = &body;
    const IrExpression *before = product(arena, kernel->worker, kernel->steps);
    kernel->stride = partition->adjacent ? ir_int(arena, 1) : kernel->steps;
    kernel->position =
        let(kernel, &body, "position",
            partition->adjacent
                ? ir_scale(arena, ir_offset(arena, before, kernel->step), partition->lanes)
                : ir_offset(arena, ir_scale(arena, before, partition->lanes), kernel->step));
    FOR_EACH (const Port, port, partition->ports)
        if (port->buffer)
            move_items(kernel, port, starts[port_index]);
    FOR_EACH (const Buffer, stage, partition->stages)
        run_stage(kernel, stage);
    FOR_EACH (const Port, port, partition->ports)
        if (!port->buffer)
            move_items(kernel, port, starts[port_index]);
    fill_kept(kernel, &body, true);
    kernel->body = NULL;
    return rolled(kernel, body);
}

static IrBlock lower_steps(Kernel *kernel) {
    Arena *arena = kernel->arena;
    const Partition *partition = kernel->partition;
    IrBlock block = {0};
    kernel->steps = let(kernel, &block, "steps", header_word(kernel, MR_HEADER_STEPS));
    const IrExpression **starts = ARENA_ARRAY(arena, const IrExpression *, partition->ports->len);
    FOR_EACH (const Port, port, partition->ports)
        starts[port_index] = let_if_spelled_out(kernel, &block, port->buffer ? "input" : "output",
                                                header_word(kernel, MR_HEADER_PORTS + port_index));
    /* What is computed from slots that nothing has filled is never used, but must be defined. */
    if (partition->risky)
        fill_slots(kernel, &block, 0, partition->slots, 0, NULL);
    else
        fill_kept(kernel, &block, false);
    fill_slots(
        kernel, &block, 0, partition->constant_count, 0,
        ir_table(arena, "constants", IR_INT, partition->constants, partition->constant_count));
    const IrVariable *step = codegen_variable(arena, "step", IR_INT, IR_LOCAL, false);
    kernel->step = ir_read(arena, step);
    ir_for(arena, &block, step, ir_int(arena, -partition->warm_steps), kernel->steps,
           lower_step(kernel, starts));
    return rolled(kernel, block);
}

/* Skips the work if an earlier partition has faulted, and reports a fault of this one. */
static void lower_with_flag(Kernel *kernel, IrBlock *output) {
    Arena *arena = kernel->arena;
    IrVariable *fault =
        codegen_variable(arena, "fault", IR_WORD, IR_REFERENCE, kernel->partition->lanes > 1);
    fault->storage = IR_LOCAL;
    fault->length = 1;
    kernel->fault = fault;
    const IrExpression *flag = let(kernel, output, "flag", header_word(kernel, MR_HEADER_FAULT));
    IrBlock block = {0};
    ir_declare(arena, &block, fault, ir_int(arena, 0));
    ir_splice(&block, lower_steps(kernel));
    IrBlock raise = {0};
    ir_assign(arena, &raise, kernel->items, flag, ir_int(arena, 1));
    ir_if(arena, &block, codegen_has_faulted(arena, fault), raise, (IrBlock){0});
    ir_if(arena, output,
          ir_binary(arena, IR_EQUAL, ir_load(arena, IR_INT, kernel->items, flag), ir_int(arena, 0)),
          block, (IrBlock){0});
}

const IrFunction *codegen_lower_partition(KernelBuilder *builder, const Partition *partition) {
    Arena *arena = builder->arena;
    IrVariable *items = codegen_variable(arena, "items", IR_WORD, IR_REFERENCE, false);
    IrVariable *scratch = codegen_variable(arena, "scratch", IR_WORD, IR_REFERENCE, false);
    IrVariable *header = codegen_variable(arena, "header", IR_INT, IR_LOCAL, false);
    IrVariable *worker = codegen_variable(arena, "worker", IR_INT, IR_LOCAL, false);
    IrVariable *slots =
        codegen_variable(arena, "arena", IR_WORD, IR_REFERENCE, partition->lanes > 1);
    IrVariable *lane_numbers = codegen_variable(arena, "LANE_NUMBERS", IR_INT, IR_LOCAL, true);
    lane_numbers->storage = IR_STATIC;
    items->space = scratch->space = IR_GLOBAL;
    slots->space = codegen_arena_space(builder->plan);

    IrFunction *function = ir_function(arena, arena_format(arena, "steps_of_%d", partition->id));
    IrVariable *parameters[] = {items, scratch, header, worker, slots};
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        g_ptr_array_add(function->parameters, parameters[i]);
    function->inlining = IR_INLINE_ALWAYS;
    Kernel kernel = {builder,
                     arena,
                     partition,
                     items,
                     scratch,
                     slots,
                     .lane_numbers = lane_numbers,
                     .slot = codegen_variable(arena, "slot", IR_INT, IR_LOCAL, false),
                     .header = ir_read(arena, header),
                     .worker = ir_read(arena, worker)};
    if (partition->risky)
        lower_with_flag(&kernel, &function->body);
    else
        function->body = lower_steps(&kernel);
    ir_verify_after("lower partition", ir_verify_block(function->body, function->parameters));
    return function;
}
