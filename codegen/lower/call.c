/* The call of a stage. Each argument is listed here once, with the parameter that receives it. */
#include "codegen/lower/partition.h"

typedef struct {
    const Frame *frame;
    Places places;
    GArray *arguments;
} Call;

static void pass(const Call *call, IrVariable *parameter, IrArgument argument) {
    g_ptr_array_add(call->places.parameters, parameter);
    g_array_append_val(call->arguments, argument);
}

static IrVariable *pass_array(const Call *call, const char *name, IrSpace space, bool read_only,
                              IrArgument argument) {
    /* Slots have a scalar for each lane, and settings and tables do not. */
    const bool varying = argument.variable->varying;
    IrVariable *parameter =
        codegen_variable(call->frame->arena, name, IR_WORD, IR_REFERENCE, varying);
    parameter->space = space;
    parameter->read_only = read_only;
    pass(call, parameter, argument);
    return parameter;
}

static const IrExpression *pass_int(const Call *call, const char *name, bool varying,
                                    const IrExpression *value) {
    IrVariable *parameter = codegen_variable(call->frame->arena, name, IR_INT, IR_LOCAL, varying);
    pass(call, parameter, frame_value(value));
    return ir_read(call->frame->arena, parameter);
}

/* The launch's input starts with a whole window, although its lead may start inside one. */
static void pass_input(Call *call, const Stage *stage, const IrExpression *position) {
    const Frame *frame = call->frame;
    const Partition *partition = frame->partition;
    const Port *port = partition->ports->pdata[0];
    if (!stage->trips || !port->input) {
        call->places.input = pass_array(call, "in", partition->space, true,
                                        frame_slot(frame, stage->input.slots.base));
        return;
    }
    Arena *arena = frame->arena;
    const IrExpression *first = codegen_plus(
        arena,
        partition->lanes > 1 ? frame->first_lane : ir_scale(arena, position, partition->step),
        mr_round_up(partition->lead, stage->trips) - partition->lead);
    IrArgument items = frame_items(frame, port, ir_int(arena, 0));
    items.value = ir_offset(
        arena, items.value,
        ir_scale(arena, ir_quotient(arena, first, stage->trips), mapper_rates(stage).pop));
    call->places.input = pass_array(call, "in", IR_GLOBAL, true, items);
    if (stage->trips > 1)
        call->places.earlier =
            pass_int(call, "earlier", false,
                     ir_binary(arena, IR_REMAINDER, first, ir_int(arena, stage->trips)));
}

static void pass_output(Call *call, const Stage *stage, const IrExpression *position) {
    const Frame *frame = call->frame;
    const Partition *partition = frame->partition;
    const Buffer *buffer = &stage->output;
    IrArgument output =
        buffer->is_in_place
            ? frame_items(frame, partition->ports->pdata[partition->ports->len - 1], position)
            : frame_slot(frame, mapper_slot(partition, buffer, 0));
    if (buffer->is_in_passes && !buffer->is_reused)
        output.value =
            ir_offset(frame->arena, output.value,
                      ir_scale(frame->arena, frame->pass,
                               (int64_t)mapper_entries(partition, buffer) * buffer->width));
    call->places.output =
        pass_array(call, "out", buffer->is_in_place ? IR_GLOBAL : partition->space, false, output);
}

static void pass_workspace(Call *call, const Stage *stage) {
    const Frame *frame = call->frame;
    const Partition *partition = frame->partition;
    IrVariable *workspace =
        pass_array(call, "workspace", partition->space, false, frame_slot(frame, stage->workspace));
    workspace->keeps_wide_whole = partition->lanes > 1;
    call->places.workspace = workspace;
}

static void pass_settings(Call *call, const Stage *stage) {
    const Partition *partition = call->frame->partition;
    const IrArgument settings = frame_setting(
        call->frame, partition->clocks->len + mapper_setting_length(partition, stage));
    call->places.settings = pass_array(call, "settings", settings.variable->space, true, settings);
}

/* Passes the flag for faults, and the firings of this step, in each lane, that have real input. */
static void pass_valid_range(Call *call, const Stage *stage, const IrExpression *position,
                             IrBlock *block) {
    const Frame *frame = call->frame;
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const int64_t count = stage->output.count;
    const IrExpression *behind =
        frame_let(frame, block, "behind", ir_scale(arena, position, -count * partition->step));
    const IrExpression *in_launch = codegen_plus(arena, behind, stage->first_valid);
    const IrExpression *in_lane = codegen_plus(
        arena, ir_scale(arena, frame->step, -count * partition->step * partition->group.strips),
        -count * stage->output.warm);
    const int64_t span = partition->region->span;
    /* With blocks, the last iteration may go past the launch's end. */
    const IrExpression *firings =
        span == 1
            ? ir_scale(arena, frame->iterations, count)
            : codegen_plus(arena, ir_scale(arena, frame->slices, count * partition->scale / span),
                           partition->lead * count);
    const IrExpression *first = ir_extreme(arena, IR_GREATER, in_launch, in_lane);
    call->places.fault =
        pass_array(call, "fault", IR_PRIVATE, false, (IrArgument){frame->fault, ir_int(arena, 0)});
    call->places.first = pass_int(call, "first", partition->lanes > 1, first);
    call->places.last =
        pass_int(call, "last", partition->lanes > 1, ir_offset(arena, behind, firings));
}

static void pass_tables(Call *call, const Job *job) {
    Arena *arena = call->frame->arena;
    const IrFilter *filter = job->stage->node->filter;
    FOR_EACH (const IrVariable, table, filter->tables)
        pass(call, filter->code->parameters->pdata[table_index],
             (IrArgument){table, ir_int(arena, 0)});
    const Lookups *lookups = &job->lookups;
    if (lookups->block)
        call->places.lookups =
            pass_array(call, "lookups", lookups->slot < 0 ? IR_GLOBAL : IR_WORK_GROUP, true,
                       (IrArgument){lookups->slot < 0 ? lookups->block : call->frame->shared,
                                    ir_int(arena, MAX(lookups->slot, 0))});
}

void frame_fire(const Frame *frame, IrBlock *block, const Job *job, const IrExpression *position) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const Stage *stage = job->stage;
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    Call call = {frame, {job, partition->lanes, .parameters = arena_list(arena)}, arguments};
    pass_input(&call, stage, position);
    pass_output(&call, stage, position);
    if (stage->workspace >= 0)
        pass_workspace(&call, stage);
    if (stage->node->filter->code->state_length)
        pass_settings(&call, stage);
    if (stage->node->filter->may_fault)
        pass_valid_range(&call, stage, position, block);
    for (int part = 0; part < IR_CLOCK_COUNT; part++)
        if (mapper_body(stage)->clock[part])
            call.places.clock[part] = pass_int(
                &call, arena_format(arena, "first_%s", mapper_body(stage)->clock[part]->name),
                frame_clock_varies(frame, stage, part),
                frame_read_clock(frame, stage, part, position));
    pass_tables(&call, job);
    if (frame->prefetcher)
        call.places.prefetcher = pass_array(&call, "prefetcher", IR_PRIVATE, false,
                                            (IrArgument){frame->prefetcher, ir_int(arena, 0)});
    if (partition->shape == SHAPE_TILE)
        call.places.work_item =
            pass_int(&call, "work_item", false,
                     codegen_plus(arena, frame->work_item, -job->first_work_item));
    /* Ahead of a group's segment, a stage runs only in the strips that fill a window. */
    if (partition->shape == SHAPE_TILE && partition->warm)
        call.places.first_strip =
            pass_int(&call, "first_strip", false,
                     codegen_plus(arena, ir_scale(arena, frame->step, -partition->group.strips),
                                  -mr_divide_up(stage->output.warm, partition->step)));
    const IrFunction *function = codegen_lower_stage(frame->builder, partition, call.places);
    ir_call(arena, block, function, (const void *)arguments->data, (int)arguments->len)->text =
        stage->node->path;
}
