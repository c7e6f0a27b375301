/* The lanes shape's loop over steps: load the inputs, run the stages, store the outputs, and move
 * what the next step still needs to the front of each buffer. */
#include "codegen/lower/partition.h"

typedef struct {
    Frame *frame;
    Arena *arena;
    const Partition *partition;
    const IrVariable *slot;       /* counts in every loop that fills slots */
    const IrExpression *position; /* of lane 0 in the launch, in steps */
    const IrExpression *stride;   /* between lanes, in steps */
    const IrExpression *lane_positions;
    IrBlock *body;
    IrStatement *guard; /* the last test of the step, for later statements with the same one */
    int64_t guarded_from;
} Kernel;

/* The block for code that starts to run `warm` iterations ahead of a lane's segment. */
static IrBlock *block_from(Kernel *kernel, int32_t warm) {
    Arena *arena = kernel->arena;
    const int64_t first = -mapper_steps_for(kernel->partition, warm);
    if (first == -mapper_steps_for(kernel->partition, kernel->partition->warm))
        return kernel->body;
    if (!kernel->guard || kernel->guard != kernel->body->last || kernel->guarded_from != first ||
        kernel->partition->is_compact)
        kernel->guard = ir_append(
            arena, kernel->body,
            (IrStatement){IR_IF, .value = ir_binary(arena, IR_GREATER_EQUAL, kernel->frame->step,
                                                    ir_int(arena, first))});
    kernel->guarded_from = first;
    return &kernel->guard->body;
}

/* `items` are those of the load that has just been made. */
static void prefetch_next(Kernel *kernel, const Port *port, IrArgument items) {
    Arena *arena = kernel->arena;
    const Frame *frame = kernel->frame;
    const Partition *partition = kernel->partition;
    const Buffer *buffer = &port->input->buffer;
    const int64_t count = (int64_t)partition->step * port->port.rate;
    const int64_t row = mapper_entries(partition, buffer);
    const int64_t to_next_step = row + (partition->adjacent ? partition->lanes - 1 : 0) * count;
    const IrExpression *ends_step =
        buffer->is_in_passes
            ? ir_binary(arena, IR_EQUAL, frame->pass, ir_int(arena, partition->passes - 1))
            : ir_bool(arena, true);
    items.value =
        ir_offset(arena, items.value,
                  ir_select(arena, ends_step, ir_int(arena, to_next_step), ir_int(arena, row)));
    FRAME_CALL(frame, block_from(kernel, buffer->warm), IR_AIM_PREFETCHES,
               {frame->prefetcher, ir_int(arena, 0)}, items,
               frame_value(ir_scale(arena, kernel->stride, count)), frame_number(frame, row));
}

static void move_items(Kernel *kernel, const Port *port) {
    static const IrIntrinsic movers[][2] = {[TRANSFER_ITEMS] = {IR_LOAD_ITEMS, IR_STORE_ITEMS},
                                            [TRANSFER_ROWS] = {IR_LOAD_ROWS, IR_STORE_ROWS},
                                            [TRANSFER_PACKED] = {IR_LOAD_PACKED, IR_STORE_PACKED}};
    Arena *arena = kernel->arena;
    const Frame *frame = kernel->frame;
    const IrIntrinsic mover = movers[port->transfer][port->port.is_output];
    const int64_t count = (int64_t)kernel->partition->step * port->port.rate;
    IrArgument items = frame_items(frame, port, kernel->position);
    if (port->input && port->input->buffer.is_in_passes)
        items.value = ir_offset(
            arena, items.value,
            ir_scale(arena, frame->pass, mapper_entries(kernel->partition, &port->input->buffer)));
    const IrArgument stride = frame_value(ir_scale(arena, kernel->stride, count));
    const Addressing *source = &port->source.slots;
    if (port->input)
        FRAME_CALL(frame, block_from(kernel, port->input->buffer.warm), mover,
                   frame_slot(frame, mapper_slot(kernel->partition, &port->input->buffer, 0)),
                   items, stride,
                   frame_number(frame, mapper_entries(kernel->partition, &port->input->buffer)));
    else
        FRAME_CALL(frame, block_from(kernel, 0), mover, items, stride, frame_number(frame, count),
                   frame_slot(frame, source->base), frame_number(frame, source->column_stride),
                   {source->columns, ir_int(arena, 0)});
    if (port == kernel->partition->prefetched)
        prefetch_next(kernel, port, items);
}

/* Fills slots from those `distance` further on, or from a table, or else with zero. */
static void fill_slots(const Kernel *kernel, IrBlock *block, int64_t first, int64_t count,
                       int64_t distance, const IrVariable *table) {
    Arena *arena = kernel->arena;
    const IrVariable *slots = kernel->frame->slots;
    const IrExpression *slot = ir_read(arena, kernel->slot);
    const IrExpression *value =
        distance ? ir_load(arena, IR_INT, slots, codegen_plus(arena, slot, distance))
                 : ir_int(arena, 0);
    IrBlock body = {0};
    ir_assign(arena, &body, slots, slot, table ? ir_load(arena, IR_INT, table, slot) : value);
    ir_for(arena, block, kernel->slot, ir_int(arena, first), ir_int(arena, first + count), body);
}

/* Zeroes the entries that the buffers keep or, with `shift`, moves the newest ones there. */
static void fill_kept(const Kernel *kernel, IrBlock *block, bool shift) {
    FOR_EACH (const Buffer, buffer, kernel->partition->buffers)
        fill_slots(kernel, block, buffer->base, mapper_head(kernel->partition, buffer),
                   shift ? buffer->pitch : 0, NULL);
}

static void find_positions(Kernel *kernel) {
    Arena *arena = kernel->arena;
    const Frame *frame = kernel->frame;
    const Partition *partition = kernel->partition;
    const IrExpression *before = ir_product(arena, frame->group, frame->steps);
    kernel->stride = partition->adjacent ? ir_int(arena, 1) : frame->steps;
    kernel->lane_positions = kernel->position =
        codegen_let(arena, kernel->body, "position",
                    partition->adjacent
                        ? ir_scale(arena, ir_offset(arena, before, frame->step), partition->lanes)
                        : ir_offset(arena, ir_scale(arena, before, partition->lanes), frame->step));
    kernel->frame->first_lane = kernel->position;
    if (partition->lanes == 1)
        return;
    const IrExpression *numbers = ir_read(arena, ir_lane_numbers(arena));
    kernel->lane_positions =
        ir_offset(arena, kernel->position, ir_product(arena, numbers, kernel->stride));
}

static void load_inputs(Kernel *kernel, bool in_passes) {
    FOR_EACH (const Port, port, kernel->partition->ports)
        if (port->input && port->transfer != TRANSFER_NONE &&
            port->input->buffer.is_in_passes == in_passes)
            move_items(kernel, port);
}

static void fire_stages(Kernel *kernel, bool in_passes) {
    FOR_EACH (Stage, stage, kernel->partition->stages)
        if (stage->output.is_in_passes == in_passes)
            frame_fire(kernel->frame, block_from(kernel, stage->output.warm),
                       &(Job){JOB_FIRE, .stage = stage}, kernel->lane_positions);
}

static void run_passes(Kernel *kernel) {
    Arena *arena = kernel->arena;
    const IrVariable *pass = codegen_variable(arena, "pass", IR_INT, IR_LOCAL, false);
    kernel->frame->pass = ir_read(arena, pass);
    IrBlock *outer = kernel->body;
    IrBlock body = {0};
    kernel->body = &body;
    load_inputs(kernel, true);
    fire_stages(kernel, true);
    kernel->body = outer;
    ir_for(arena, outer, pass, ir_int(arena, 0), ir_int(arena, kernel->partition->passes),
           frame_roll(kernel->frame, body));
}

static IrBlock lower_step(Kernel *kernel) {
    const Partition *partition = kernel->partition;
    IrBlock body = {0};
    kernel->body = &body;
    find_positions(kernel);
    load_inputs(kernel, false);
    run_passes(kernel);
    fire_stages(kernel, false);
    FOR_EACH (const Port, port, partition->ports)
        if (!port->input && port->transfer != TRANSFER_NONE)
            move_items(kernel, port);
    fill_kept(kernel, &body, true);
    kernel->body = NULL;
    return frame_roll(kernel->frame, body);
}

static void declare_prefetcher(Frame *frame, IrBlock *block) {
    IrVariable *prefetcher =
        codegen_variable(frame->arena, "prefetcher", IR_WORD, IR_REFERENCE, true);
    prefetcher->storage = IR_LOCAL;
    prefetcher->length = (int32_t)mr_divide_up(MR_PREFETCHER_SCALARS, frame->partition->lanes);
    frame->prefetcher = prefetcher;
    ir_declare(frame->arena, block, prefetcher, ir_int(frame->arena, 0));
}

static IrBlock lower_steps(Frame *frame) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    Kernel kernel = {frame, arena, partition,
                     .slot = codegen_variable(arena, "slot", IR_INT, IR_LOCAL, false)};
    IrBlock block = {0};
    frame_read_header(frame, &block);
    if (partition->prefetched)
        declare_prefetcher(frame, &block);
    /* What is computed from slots that nothing has filled is never used, but must be defined. */
    if (partition->may_fault)
        fill_slots(&kernel, &block, 0, partition->slots, 0, NULL);
    else
        fill_kept(&kernel, &block, false);
    fill_slots(
        &kernel, &block, 0, partition->constant_count, 0,
        ir_table(arena, "constants", IR_INT, partition->constants, partition->constant_count));
    const IrVariable *step = codegen_variable(arena, "step", IR_INT, IR_LOCAL, false);
    frame->step = ir_read(arena, step);
    ir_for(arena, &block, step, ir_int(arena, -mapper_steps_for(partition, partition->warm)),
           frame->steps, lower_step(&kernel));
    return frame_roll(frame, block);
}

/* A partition that may fault does nothing if an earlier one has, and reports a fault of its own. */
IrBlock codegen_lower_lanes(Frame *frame) {
    Arena *arena = frame->arena;
    if (!frame->fault)
        return lower_steps(frame);
    IrBlock output = {0};
    const IrExpression *flag =
        codegen_let(arena, &output, "flag", frame_header_word(frame, MR_HEADER_FAULT));
    IrBlock block = lower_steps(frame);
    IrBlock raise = {0};
    ir_assign(arena, &raise, frame->items, flag, ir_int(arena, 1));
    codegen_when(arena, &block, codegen_has_faulted(arena, frame->fault), raise);
    codegen_when(
        arena, &output,
        ir_binary(arena, IR_EQUAL, ir_load(arena, IR_INT, frame->items, flag), ir_int(arena, 0)),
        block);
    return output;
}
