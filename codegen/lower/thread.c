/* The thread shape: each work-item runs a strip in private slots. Every index into them is
 * constant, so the device's compiler keeps it in registers. */
#include "codegen/lower/partition.h"

/* The scalars of the ports before this one, in the same direction. */
static int64_t offset_in_strip(const Partition *partition, const Port *port) {
    int64_t offset = 0;
    FOR_EACH (const Port, other, partition->ports)
        if (other->number < port->number && other->port.is_output == port->port.is_output)
            offset += (int64_t)partition->step * other->port.rate;
    return offset;
}

/* The whole group moves the items between global memory and the strips. */
static void stage_items(const Frame *frame, IrBlock *block, const Port *port) {
    const Partition *partition = frame->partition;
    const Group *group = &partition->group;
    const int64_t rate = (int64_t)partition->step * port->port.rate;
    const int64_t slot = offset_in_strip(partition, port);
    const IrArgument items = frame_items(frame, port, frame_position(frame, frame->step));
    const IrArgument zero = frame_number(frame, 0);
    const Share share = frame_share_all(frame, rate * group->strips);
    if (port->input)
        frame_load_strips(frame, block, slot, items, rate, group->pitch, group->strips);
    else
        FRAME_CALL(frame, block, IR_GROUP_STORE, items, frame_number(frame, rate),
                   frame_number(frame, group->strips), {frame->shared, ir_int(frame->arena, slot)},
                   frame_number(frame, 1), zero, frame_number(frame, group->pitch), zero, zero,
                   FRAME_SHARE(frame, share));
}

/* The private slot of a scalar that the thread's step reads or writes. */
static const IrExpression *slot_of(const Frame *frame, const Port *port, int64_t scalar) {
    Arena *arena = frame->arena;
    if (port->input)
        return ir_int(arena, mapper_slot(frame->partition, &port->input->buffer, scalar));
    return codegen_plus(
        arena,
        mapper_read_offset(arena, &port->source, NULL, ir_int(arena, 0), ir_int(arena, scalar)),
        port->source.slots.base);
}

static void exchange_with_strip(const Frame *frame, IrBlock *block, const Port *port) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const IrExpression *start =
        codegen_plus(arena, ir_scale(arena, frame->work_item, partition->group.pitch),
                     offset_in_strip(partition, port));
    for (int64_t i = 0; i < (int64_t)partition->step * port->port.rate; i++) {
        const IrArgument ends[] = {{frame->slots, slot_of(frame, port, i)},
                                   {frame->shared, codegen_plus(arena, start, i)}};
        const IrArgument to = ends[port->port.is_output];
        const IrArgument from = ends[!port->port.is_output];
        ir_assign(arena, block, to.variable, to.value,
                  ir_load(arena, IR_INT, from.variable, from.value));
    }
}

static void exchange_with_items(const Frame *frame, IrBlock *block, const Port *port) {
    Arena *arena = frame->arena;
    const IrArgument start = frame_items(
        frame, port, ir_offset(arena, frame_position(frame, frame->step), frame->work_item));
    for (int64_t i = 0; i < (int64_t)frame->partition->step * port->port.rate; i += QUAD) {
        const IrArgument items = {start.variable, codegen_plus(arena, start.value, i)};
        if (port->input) {
            FRAME_CALL(frame, block, IR_LOAD_FOUR, {frame->slots, slot_of(frame, port, i)}, items);
            continue;
        }
        IrVariable *quad = ir_array(arena, "quad", IR_WORD, IR_LOCAL, QUAD);
        ir_declare(arena, block, quad, NULL);
        for (int k = 0; k < QUAD; k++)
            ir_assign(arena, block, quad, ir_int(arena, k),
                      ir_load(arena, IR_INT, frame->slots, slot_of(frame, port, i + k)));
        FRAME_CALL(frame, block, IR_STORE_FOUR, items, {quad, ir_int(arena, 0)});
    }
}

static void exchange_scalars(const Frame *frame, IrBlock *block, const Port *port) {
    (frame->partition->group.pitch ? exchange_with_strip : exchange_with_items)(frame, block, port);
}

static void each_port(const Frame *frame, IrBlock *block, bool outputs,
                      void (*append)(const Frame *, IrBlock *, const Port *)) {
    FOR_EACH (const Port, port, frame->partition->ports)
        if (port->port.is_output == outputs)
            append(frame, block, port);
}

static void compute(Frame *frame, IrBlock *block) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    IrVariable *slots = ir_array(arena, "slots", IR_WORD, IR_LOCAL, partition->slots);
    slots->verbatim = true;
    frame->slots = slots;
    ir_declare(arena, block, slots, NULL);
    /* A firing without real input writes nothing, and its slots must be defined all the same. */
    for (int32_t slot = 0;
         slot < (partition->may_fault ? partition->slots : partition->constant_count); slot++)
        ir_assign(
            arena, block, slots, ir_int(arena, slot),
            ir_int(arena, slot < partition->constant_count ? partition->constants[slot].i : 0));
    each_port(frame, block, false, exchange_scalars);
    EACH_JOB (job, &partition->group)
        frame_fire(frame, block, job,
                   ir_offset(arena, frame_position(frame, frame->step), frame->work_item));
    each_port(frame, block, true, exchange_scalars);
}

static IrBlock lower_step(Frame *frame) {
    IrBlock body = {0};
    if (!frame->partition->group.pitch) {
        compute(frame, &body);
        return body;
    }
    each_port(frame, &body, false, stage_items);
    frame_barrier(frame, &body);
    compute(frame, &body);
    frame_barrier(frame, &body);
    each_port(frame, &body, true, stage_items);
    frame_barrier(frame, &body);
    return body;
}

IrBlock codegen_lower_threads(Frame *frame) {
    Arena *arena = frame->arena;
    IrBlock block = {0};
    const IrExpression *end = frame_start_group(frame, &block);
    frame_exchange_fault(frame, &block, false);
    const IrStatement *before_copies = block.last;
    frame_copy_lookups(frame, &block);
    if (block.last != before_copies)
        frame_barrier(frame, &block);
    const IrVariable *step = codegen_variable(arena, "step", IR_INT, IR_LOCAL, false);
    frame->step = ir_read(arena, step);
    ir_for(arena, &block, step, ir_int(arena, 0), end, lower_step(frame));
    frame_exchange_fault(frame, &block, true);
    return block;
}
