#include "codegen/lower/partition.h"

#include "codegen/loops/loops.h"
#include "ir/graph/verify.h"

const IrExpression *frame_let(const Frame *frame, IrBlock *block, const char *name,
                              const IrExpression *value) {
    return frame->partition->is_compact ? value : codegen_let(frame->arena, block, name, value);
}

IrBlock frame_roll(const Frame *frame, IrBlock block) {
    return frame->partition->is_compact ? codegen_roll(frame->arena, block) : block;
}

const IrExpression *frame_header_word(const Frame *frame, int64_t word) {
    return ir_load(frame->arena, IR_INT, frame->items,
                   codegen_plus(frame->arena, frame->header, word));
}

void frame_read_header(Frame *frame, IrBlock *block) {
    const GPtrArray *ports = frame->partition->ports;
    frame->steps =
        codegen_let(frame->arena, block, "steps", frame_header_word(frame, MR_HEADER_STEPS));
    frame->iterations = frame_header_word(frame, MR_HEADER_ITERATIONS);
    frame->slices = frame_header_word(frame, MR_HEADER_SLICES);
    /* A GPU would wait for these again in every step. */
    if (mapper_has_groups(frame->partition)) {
        frame->iterations = codegen_let(frame->arena, block, "iterations", frame->iterations);
        frame->slices = codegen_let(frame->arena, block, "slices", frame->slices);
    }
    frame->starts = ARENA_ARRAY(frame->arena, const IrExpression *, ports->len);
    FOR_EACH (const Port, port, ports)
        frame->starts[port_index] =
            frame->far_items[port_index]
                ? ir_int(frame->arena, 0)
                : frame_let(frame, block, port->input ? "input" : "output",
                            frame_header_word(frame, mr_header_port(port->number)));
}

IrArgument frame_header_settings(const Frame *frame) {
    return (IrArgument){frame->items,
                        codegen_plus(frame->arena, frame->header,
                                     mr_header_port((int32_t)frame->partition->ports->len))};
}

IrArgument frame_setting(const Frame *frame, int64_t word) {
    const int32_t copy = frame->partition->group.settings;
    IrArgument place = copy < 0 ? frame_header_settings(frame)
                                : (IrArgument){frame->shared, ir_int(frame->arena, copy)};
    place.value = codegen_plus(frame->arena, place.value, word);
    return place;
}

IrArgument frame_items(const Frame *frame, const Port *port, const IrExpression *position) {
    const int64_t count = (int64_t)frame->partition->step * port->port.rate;
    const IrVariable *far = frame->far_items[port->number];
    return (IrArgument){far                ? far
                        : port->in_scratch ? frame->scratch
                                           : frame->items,
                        ir_offset(frame->arena, frame->starts[port->number],
                                  ir_scale(frame->arena, position, count))};
}

static IrVariable *add_parameter(Arena *arena, IrFunction *function, const char *name,
                                 IrStorage storage, IrSpace space) {
    IrVariable *parameter =
        codegen_variable(arena, name, storage == IR_LOCAL ? IR_INT : IR_WORD, storage, false);
    parameter->space = space;
    g_ptr_array_add(function->parameters, parameter);
    return parameter;
}

bool codegen_is_far(const IrGraph *library, const Port *port) {
    if (!library || port->in_scratch)
        return false;
    const IrChannel *channel = library->channels->pdata[port->port.channel];
    return channel->producer->file || channel->consumer->file;
}

static const IrFunction *lower_partition(KernelBuilder *builder, const Partition *partition) {
    Arena *arena = builder->arena;
    IrFunction *function = ir_function(arena, arena_format(arena, "steps_of_%d", partition->id));
    function->inlining = IR_INLINE_ALWAYS;
    Frame frame = {builder, arena, .partition = partition};
    frame.items = add_parameter(arena, function, "items", IR_REFERENCE, IR_GLOBAL);
    frame.scratch = add_parameter(arena, function, "scratch", IR_REFERENCE, IR_GLOBAL);
    frame.header = ir_read(arena, add_parameter(arena, function, "header", IR_LOCAL, IR_PRIVATE));
    frame.group = ir_read(arena, add_parameter(arena, function, "group", IR_LOCAL, IR_PRIVATE));
    IrVariable *slots = add_parameter(
        arena, function, partition->shape == SHAPE_THREAD ? "strips" : "slots", IR_REFERENCE,
        partition->shape == SHAPE_THREAD ? IR_WORK_GROUP : partition->space);
    slots->varying = partition->lanes > 1;
    slots->is_shared = mapper_has_groups(partition);
    frame.slots = frame.shared = slots;
    if (mapper_has_groups(partition))
        frame.work_item =
            ir_read(arena, add_parameter(arena, function, "work_item", IR_LOCAL, IR_PRIVATE));
    frame.far_items = ARENA_ARRAY(arena, const IrVariable *, partition->ports->len);
    FOR_EACH (const Port, port, partition->ports)
        if (codegen_is_far(builder->library, port))
            frame.far_items[port_index] = add_parameter(
                arena, function, port->input ? "source" : "sink", IR_REFERENCE, IR_GLOBAL);
    if (partition->may_fault) {
        IrVariable *fault =
            codegen_variable(arena, "fault", IR_WORD, IR_REFERENCE, builder->lanes > 1);
        fault->storage = IR_LOCAL;
        fault->length = 1;
        frame.fault = fault;
        ir_declare(arena, &function->body, fault, ir_int(arena, 0));
    }
    ir_splice(&function->body, partition->shape == SHAPE_TILE     ? codegen_lower_tile(&frame)
                               : partition->shape == SHAPE_THREAD ? codegen_lower_threads(&frame)
                                                                  : codegen_lower_lanes(&frame));
    ir_verify_after("lower partition", ir_verify_block(function->body, function->parameters));
    return function;
}

GPtrArray *codegen_lower_plan(Arena *arena, const Plan *plan, const IrGraph *library,
                              GPtrArray *stages) {
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    KernelBuilder builder = {arena,
                             stages,
                             by_key,
                             library,
                             mapper_lanes_of(&plan->model),
                             arena_map(arena, NULL, NULL)};
    GPtrArray *kernels = arena_list(arena);
    FOR_EACH (const Partition, partition, plan->partitions)
        if (mapper_is_fused(partition))
            g_ptr_array_add(kernels, (gpointer)lower_partition(&builder, partition));
    return kernels;
}
