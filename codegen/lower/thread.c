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
    const IrArgument slots = {frame->shared,
                              ir_int(frame->arena, offset_in_strip(partition, port))};
    const IrArgument items = frame_items(frame, port, frame_position(frame, frame->step));
    const IrArgument zero = frame_number(frame, 0);
    const IrArgument pitch = frame_number(frame, group->pitch);
    const IrArgument scalars = frame_number(frame, rate * group->strips);
    const IrArgument strips = frame_number(frame, group->strips);
    if (port->input)
        FRAME_CALL(frame, block, IR_GROUP_LOAD, slots, items, frame_number(frame, rate), pitch,
                   zero, strips, zero, zero, scalars, frame_value(frame->work_item), strips);
    else
        FRAME_CALL(frame, block, IR_GROUP_STORE, items, frame_number(frame, rate), slots,
                   frame_number(frame, 1), zero, pitch, zero, zero, zero, scalars,
                   frame_value(frame->work_item), strips);
}

/* Without strips, a thread's iterations lie a group's width apart, so that accesses coalesce. */
static void exchange_scalars(const Frame *frame, IrBlock *block, const Port *port) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const Group *group = &partition->group;
    IrArgument outside = frame_items(frame, port, frame_position(frame, frame->step));
    if (group->pitch)
        outside = (IrArgument){frame->shared, ir_int(arena, offset_in_strip(partition, port))};
    outside.value =
        ir_offset(arena, outside.value, ir_scale(arena, frame->work_item, MAX(group->pitch, 1)));
    for (int64_t i = 0; i < (int64_t)partition->step * port->port.rate; i++) {
        const IrExpression *place =
            codegen_plus(arena, outside.value, group->pitch ? i : i * group->strips);
        if (port->input) {
            ir_assign(arena, block, frame->slots,
                      ir_int(arena, mapper_slot(partition, &port->input->buffer, i)),
                      ir_load(arena, IR_INT, outside.variable, place));
            continue;
        }
        const IrExpression *slot = codegen_plus(
            arena,
            mapper_read_offset(arena, &port->source, NULL, ir_int(arena, 0), ir_int(arena, i)),
            port->source.slots.base);
        ir_assign(arena, block, outside.variable, place,
                  ir_load(arena, IR_INT, frame->slots, slot));
    }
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
