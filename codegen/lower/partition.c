#include "codegen/lower/partition.h"

#include "codegen/loops/loops.h"
#include "ir/graph/verify.h"

/* Declarations would stand in the way of rolling. */
static const IrExpression *let_if_spelled_out(const Frame *frame, IrBlock *block, const char *name,
                                              const IrExpression *value) {
    return codegen_is_compact(frame->builder, frame->partition)
               ? value
               : codegen_let(frame->arena, block, name, value);
}

IrBlock frame_roll(const Frame *frame, IrBlock block) {
    return codegen_is_compact(frame->builder, frame->partition) ? codegen_roll(frame->arena, block)
                                                                : block;
}

const IrExpression *frame_header_word(const Frame *frame, int64_t word) {
    return ir_load(frame->arena, IR_INT, frame->items,
                   ir_offset(frame->arena, frame->header, ir_int(frame->arena, word)));
}

void frame_read_header(Frame *frame, IrBlock *block) {
    const GPtrArray *ports = frame->partition->ports;
    frame->steps =
        codegen_let(frame->arena, block, "steps", frame_header_word(frame, MR_HEADER_STEPS));
    frame->iterations = frame_header_word(frame, MR_HEADER_ITERATIONS);
    if (mapper_has_groups(frame->partition))
        frame->iterations = codegen_let(frame->arena, block, "iterations", frame->iterations);
    frame->starts = ARENA_ARRAY(frame->arena, const IrExpression *, ports->len);
    FOR_EACH (const Port, port, ports)
        frame->starts[port_index] =
            let_if_spelled_out(frame, block, port->input ? "input" : "output",
                               frame_header_word(frame, MR_HEADER_PORTS + port_index));
}

IrArgument frame_items(const Frame *frame, const Port *port, const IrExpression *position) {
    const int64_t count = (int64_t)frame->partition->step * port->port.rate;
    return (IrArgument){port->in_scratch ? frame->scratch : frame->items,
                        ir_offset(frame->arena, frame->starts[port->number],
                                  ir_scale(frame->arena, position, count))};
}

void frame_call(const Frame *frame, IrBlock *block, const char *name, const IrArgument *arguments,
                int count) {
    GHashTable *functions = frame->builder->by_form;
    if (!g_hash_table_contains(functions, name))
        g_hash_table_insert(functions, (gpointer)name, ir_function(frame->arena, name));
    ir_call(frame->arena, block, g_hash_table_lookup(functions, name), arguments, count);
}

static void pass(GArray *arguments, IrArgument argument) {
    g_array_append_val(arguments, argument);
}

/* The firings of this step, in each lane, that have real input. */
static void pass_valid_range(const Frame *frame, const Stage *stage, const IrExpression *position,
                             IrBlock *block, GArray *arguments) {
    Arena *arena = frame->arena;
    const int64_t count = (int64_t)frame->partition->step * stage->output.count;
    const IrExpression *behind =
        let_if_spelled_out(frame, block, "behind", ir_scale(arena, position, -count));
    const IrExpression *in_launch = ir_offset(arena, behind, ir_int(arena, stage->first_valid));
    const IrExpression *in_lane =
        ir_offset(arena, ir_scale(arena, frame->step, -count * frame->partition->group.strips),
                  ir_int(arena, -(int64_t)stage->output.warm * stage->output.count));
    const Partition *partition = frame->partition;
    const int64_t span = partition->region->span;
    /* With blocks, the last iteration may go past the launch's end. */
    const IrExpression *firings =
        span == 1 ? ir_scale(arena, frame->iterations, stage->output.count)
                  : ir_offset(arena,
                              ir_scale(arena, frame_header_word(frame, MR_HEADER_SLICES),
                                       stage->output.count * partition->scale / span),
                              ir_int(arena, partition->lead * stage->output.count));
    pass(arguments, (IrArgument){frame->fault, ir_int(arena, 0)});
    pass(arguments, frame_value(ir_select(arena, ir_binary(arena, IR_GREATER, in_launch, in_lane),
                                          in_launch, in_lane)));
    pass(arguments, frame_value(ir_offset(arena, behind, firings)));
}

/* Ahead of a group's segment, a stage runs only in the strips that fill a window. */
static void pass_tile_places(const Frame *frame, const Job *job, GArray *arguments) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    pass(arguments,
         frame_value(ir_offset(arena, frame->work_item, ir_int(arena, -job->first_work_item))));
    if (partition->warm)
        pass(arguments,
             frame_value(ir_offset(
                 arena, ir_scale(arena, frame->step, -partition->group.strips),
                 ir_int(arena, -mr_divide_up(job->stage->output.warm, partition->step)))));
}

void frame_fire(const Frame *frame, IrBlock *block, const Job *job, const IrExpression *position) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const Stage *stage = job->stage;
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    pass(arguments, frame_slot(frame, stage->input.slots.base));
    IrArgument output = frame_slot(frame, mapper_slot(partition, &stage->output, 0));
    if (stage->output.is_in_passes && !stage->output.is_reused)
        output.value = ir_offset(
            arena, output.value,
            ir_scale(arena, frame->pass,
                     (int64_t)mapper_entries(partition, &stage->output) * stage->output.stride));
    pass(arguments, output);
    if (stage->workspace >= 0)
        pass(arguments, frame_slot(frame, stage->workspace));
    if (mapper_setting_length(partition))
        pass(arguments,
             (IrArgument){frame->items,
                          ir_offset(arena, frame->header,
                                    ir_int(arena, MR_HEADER_PORTS + partition->ports->len))});
    if (stage->node->filter->may_fault)
        pass_valid_range(frame, stage, position, block, arguments);
    for (int part = 0; part < IR_CLOCK_COUNT; part++)
        if (mapper_body(stage)->clock[part])
            pass(arguments, frame_value(frame_read_clock(frame, stage, part, position)));
    FOR_EACH (const IrVariable, table, stage->node->filter->tables)
        pass(arguments, (IrArgument){table, ir_int(arena, 0)});
    const Lookups *lookups = &job->lookups;
    if (lookups->block)
        pass(arguments, (IrArgument){lookups->slot < 0 ? lookups->block : frame->shared,
                                     ir_int(arena, MAX(lookups->slot, 0))});
    if (partition->shape == SHAPE_TILE)
        pass_tile_places(frame, job, arguments);
    ir_call(arena, block, codegen_lower_stage(frame->builder, partition, job),
            (const void *)arguments->data, (int)arguments->len)
        ->text = stage->node->path;
}

static IrVariable *add_parameter(Arena *arena, IrFunction *function, const char *name,
                                 IrStorage storage, IrSpace space) {
    IrVariable *parameter =
        codegen_variable(arena, name, storage == IR_LOCAL ? IR_INT : IR_WORD, storage, false);
    parameter->space = space;
    g_ptr_array_add(function->parameters, parameter);
    return parameter;
}

const IrFunction *codegen_lower_partition(KernelBuilder *builder, const Partition *partition) {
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
        partition->shape == SHAPE_THREAD ? IR_WORK_GROUP
                                         : codegen_arena_space(builder->plan, partition));
    slots->varying = partition->lanes > 1;
    slots->is_shared = mapper_has_groups(partition);
    frame.slots = frame.shared = slots;
    if (mapper_has_groups(partition))
        frame.work_item =
            ir_read(arena, add_parameter(arena, function, "work_item", IR_LOCAL, IR_PRIVATE));
    if (partition->may_fault) {
        IrVariable *fault = codegen_variable(arena, "fault", IR_WORD, IR_REFERENCE, slots->varying);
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
