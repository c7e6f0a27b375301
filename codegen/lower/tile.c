/* The tile shape's loop over steps: the mapper's jobs, phase by phase. */
#include "codegen/lower/partition.h"

/* A slice of -1 is all of it, by the whole group. */
static Share share_of(const Frame *frame, const Job *job, int32_t slice) {
    const Group *group = &frame->partition->group;
    const int64_t quads = mapper_tasks(frame->partition, job);
    if (slice < 0)
        return frame_share_all(frame, quads * QUAD);
    const int64_t length =
        mr_divide_up(quads, (int64_t)job->slices * group->movers) * group->movers;
    return (Share){mr_min(quads, slice * length), mr_min(quads, (slice + 1) * length),
                   codegen_plus(frame->arena, frame->work_item, -group->computers), group->movers};
}

static void load(const Frame *frame, IrBlock *block, const Job *job, Share share,
                 const IrExpression *step) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const Buffer *input = &job->port->input->buffer;
    const int64_t rate = mapper_scalars(partition, input);
    /* Ahead of the segment, only what fills a window is read. */
    const IrExpression *first =
        partition->warm
            ? codegen_plus(arena, ir_scale(arena, step, -rate * partition->group.strips),
                           -job->port->input->reach)
            : ir_int(arena, 0);
    FRAME_CALL(frame, block, IR_GROUP_LOAD, frame_slot(frame, mapper_slot(partition, input, 0)),
               frame_items(frame, job->port, frame_position(frame, step)),
               frame_number(frame, rate), frame_number(frame, input->pitch),
               frame_number(frame, input->run), frame_number(frame, input->gap),
               frame_number(frame, mapper_head(partition, input)),
               frame_number(frame, partition->group.strips), frame_value(first),
               FRAME_SHARE(frame, share));
}

/* Neighbouring work-items read neighbouring quads of a map, which suits global memory. See read_map
 * in group.inc for its length. */
static IrArgument map_of(Arena *arena, const Addressing *addressing) {
    const IrVariable *map = addressing->columns;
    if (!map)
        return frame_value(ir_int(arena, 0));
    const int32_t length = map->length * (QUAD / group_aligned(QUAD, map->length)) + QUAD;
    MrScalar *values = ARENA_ARRAY(arena, MrScalar, length);
    for (int32_t i = 0; i < length; i++)
        values[i] = map->values[i % map->length];
    return (IrArgument){ir_table(arena, "map", IR_WORD, values, length), ir_int(arena, 0)};
}

static void store(const Frame *frame, IrBlock *block, const Job *job, Share share,
                  const IrExpression *step) {
    const Reading *source = &job->port->source;
    FRAME_CALL(
        frame, block, IR_GROUP_STORE, frame_items(frame, job->port, frame_position(frame, step)),
        frame_number(frame, (int64_t)frame->partition->step * job->port->port.rate),
        frame_number(frame, frame->partition->group.strips), frame_slot(frame, source->slots.base),
        frame_number(frame, source->slots.column_stride), map_of(frame->arena, &source->slots),
        frame_number(frame, source->pitches.base),
        frame_number(frame, source->pitches.column_stride), map_of(frame->arena, &source->pitches),
        FRAME_SHARE(frame, share));
}

/* With movers, a step loads for the next one, and may store for the one before. */
static void move(const Frame *frame, IrBlock *block, const Job *job, int32_t slice,
                 const IrExpression *end) {
    Arena *arena = frame->arena;
    const Share share = share_of(frame, job, slice);
    if (share.from == share.to)
        return;
    const bool loads = job->kind == JOB_LOAD;
    const int ahead = loads ? frame->partition->group.movers > 0 : -(job->slices > 0);
    const IrExpression *step = codegen_plus(arena, frame->step, ahead);
    IrBlock call = {0};
    (loads ? load : store)(frame, &call, job, share, step);
    const bool is_sure = !ahead && (loads || !frame->partition->warm);
    codegen_when(arena, block,
                 is_sure ? ir_bool(arena, true)
                 : loads ? ir_binary(arena, IR_LESS, step, end)
                         : ir_binary(arena, IR_GREATER_EQUAL, step, ir_int(arena, 0)),
                 call);
}

static void carry(const Frame *frame, IrBlock *block, const Stage *stage) {
    const Partition *partition = frame->partition;
    FRAME_CALL(frame, block, IR_GROUP_CARRY, frame_slot(frame, stage->output.base),
               frame_number(frame, mapper_head(partition, &stage->output)),
               frame_number(frame, (int64_t)partition->group.strips * stage->output.pitch),
               frame_value(frame->work_item), frame_number(frame, mapper_group_size(partition)));
}

/* Values from a faulty firing of another work-item might keep a loop going for ever. */
static void fire(const Frame *frame, IrBlock *block, const Job *job) {
    const Stage *stage = job->stage;
    const int32_t flag = frame->partition->group.flag;
    const bool shares_faults = flag >= 0 && stage->node->filter->may_fault;
    const IrArgument fault = {frame->fault, ir_int(frame->arena, 0)};
    if (shares_faults && stage->traits->may_spin)
        FRAME_CALL(frame, block, IR_LEARN_FAULT, fault, frame_slot(frame, flag));
    frame_fire(frame, block, job, frame_position(frame, frame->step));
    if (shares_faults)
        FRAME_CALL(frame, block, IR_REPORT_FAULT, fault, frame_slot(frame, flag));
}

/* The work-item's number, in a form that seems to change with the step. A compiler would otherwise
 * keep every job's addresses in registers, and a compute unit would hold a third of the groups. */
static const IrExpression *disguise_work_item(const Frame *frame, IrBlock *block) {
    Arena *arena = frame->arena;
    const IrExpression *zero =
        ir_binary(arena, IR_SHIFT_RIGHT, frame->iterations, ir_int(arena, 31));
    const IrExpression *item =
        ir_offset(arena, frame->work_item, ir_binary(arena, IR_AND, frame->step, zero));
    /* The mask gives back the range that the disguise hides. */
    const int64_t mask = (1 << g_bit_storage(mapper_group_size(frame->partition) - 1)) - 1;
    return codegen_let(arena, block, "own_work_item",
                       ir_binary(arena, IR_AND, item, ir_int(arena, mask)));
}

static IrBlock lower_step(const Frame *frame, const IrExpression *end) {
    const Group *group = &frame->partition->group;
    IrBlock body = {0};
    g_autoptr(GPtrArray) sliced = g_ptr_array_new();
    const Job *job = group->jobs;
    for (int32_t phase = 0; phase < group->phases; phase++) {
        for (; job < group->jobs + group->job_count && job->phase == phase; job++) {
            if (job->slices)
                g_ptr_array_add(sliced, (gpointer)job);
            else if (job->kind == JOB_FIRE)
                fire(frame, &body, job);
            else if (job->kind == JOB_CARRY)
                carry(frame, &body, job->stage);
            else
                move(frame, &body, job, -1, end);
        }
        FOR_EACH (const Job, open, sliced)
            if (phase < open->phase + open->slices)
                move(frame, &body, open, phase - open->phase, end);
        if (phase < group->barriers)
            frame_barrier(frame, &body);
    }
    return frame_roll(frame, body);
}

static void prepare(const Frame *frame, IrBlock *block) {
    const Partition *partition = frame->partition;
    IrBlock fills = {0};
    frame_copy_in(frame, &fills, 0, partition->constants, partition->constant_count);
    /* What is computed from slots that nothing has filled is never used, but must be defined. */
    if (partition->warm || partition->may_fault)
        FRAME_CALL(frame, &fills, IR_GROUP_CLEAR, frame_slot(frame, partition->constant_count),
                   frame_number(frame, partition->slots - partition->constant_count),
                   frame_value(frame->work_item),
                   frame_number(frame, mapper_group_size(partition)));
    frame_copy_lookups(frame, &fills);
    if (fills.first)
        frame_barrier(frame, &fills);
    ir_splice(block, frame_roll(frame, fills));
}

/* The first load or the last store, for which the movers have no step. */
static void move_outside_loop(const Frame *frame, IrBlock *block, JobKind kind,
                              const IrExpression *step, const IrExpression *end) {
    IrBlock calls = {0};
    EACH_JOB (job, &frame->partition->group)
        if (job->kind == kind && (kind == JOB_LOAD || job->slices))
            (kind == JOB_LOAD ? load : store)(frame, &calls, job, share_of(frame, job, -1), step);
    codegen_when(frame->arena, block,
                 ir_binary(frame->arena, IR_GREATER, end, ir_int(frame->arena, 0)),
                 frame_roll(frame, calls));
}

IrBlock codegen_lower_tile(Frame *frame) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    IrBlock block = {0};
    const IrExpression *end = frame_start_group(frame, &block);
    const IrExpression *first = ir_int(arena, -mapper_steps_for(partition, partition->warm));
    frame_exchange_fault(frame, &block, false);
    prepare(frame, &block);
    if (partition->group.movers) {
        move_outside_loop(frame, &block, JOB_LOAD, first, end);
        frame_barrier(frame, &block);
    }
    const IrVariable *step = codegen_variable(arena, "step", IR_INT, IR_LOCAL, false);
    frame->step = ir_read(arena, step);
    Frame in_step = *frame;
    IrBlock body = {0};
    in_step.work_item = disguise_work_item(frame, &body);
    ir_splice(&body, lower_step(&in_step, end));
    ir_for(arena, &block, step, first, end, body);
    move_outside_loop(frame, &block, JOB_STORE, codegen_plus(arena, end, -1), end);
    frame_exchange_fault(frame, &block, true);
    return block;
}
