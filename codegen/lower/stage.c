/* One filter's share of a step, as a function. */
#include "codegen/loops/loops.h"
#include "codegen/lower/kernel.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/graph/verify.h"

IrVariable *codegen_variable(Arena *arena, const char *name, IrType type, IrStorage storage,
                             bool varying) {
    IrVariable *variable = storage == IR_LOCAL
                               ? ir_scalar(arena, name, type)
                               : ir_array(arena, name, type, storage, IR_UNKNOWN_LENGTH);
    variable->verbatim = true;
    variable->varying = varying;
    return variable;
}

const IrExpression *codegen_let(Arena *arena, IrBlock *block, const char *name,
                                const IrExpression *value) {
    IrVariable *variable = ir_let(arena, block, name, value);
    variable->verbatim = true;
    return ir_read(arena, variable);
}

const IrExpression *codegen_has_faulted(Arena *arena, const IrVariable *fault) {
    return ir_unary(arena, IR_ANY,
                    ir_binary(arena, IR_NOT_EQUAL, ir_load(arena, IR_INT, fault, ir_int(arena, 0)),
                              ir_int(arena, 0)));
}

typedef struct {

    Arena *arena;
    const Partition *partition;
    const Stage *stage;
    IrFunction *function;
    Places places;
    IrVariable *firing;

    const IrVariable *tick;
} StageBuilder;

static IrBody choose_body(const StageBuilder *builder) {
    const IrSection *section = builder->places.job->section;
    IrBody body = *mapper_body(builder->stage);
    if (section || builder->stage->is_flat) {
        body.block = section ? section->block : builder->stage->traits->flat;
    } else if (builder->stage->unrolls_small_loops) {
        body.block = codegen_unroll_small(builder->arena, body.block);
        ir_verify_after("unroll", ir_verify_block(body.block, NULL));
    }
    return body;
}

/* In place: how far each lane's or work-item's window lies after that of the step's first. */
static const IrExpression *find_window(const StageBuilder *builder, const IrExpression *number,
                                       IrBlock *block) {
    Arena *arena = builder->arena;
    const Stage *stage = builder->stage;
    if (stage->has_one_tick)
        return ir_int(arena, 0);
    if (builder->partition->lanes > 1)
        number = ir_read(arena, ir_lane_numbers(arena));
    if (!builder->places.earlier)
        return ir_scale(arena, number, mapper_rates(stage).pop);
    number = ir_quotient(arena, ir_offset(arena, builder->places.earlier, number), stage->trips);
    return codegen_let(arena, block, "window", ir_scale(arena, number, mapper_rates(stage).pop));
}

/* The fault hands the batch to the plain code, which a library's caller can interrupt. */
static IrBlock fault_on_long_loops(Arena *arena, IrBlock firing, const IrVariable *fault) {
    enum { MOST_TRIPS = 1 << 24 };
    IrBlock block = {0};
    IrBlock raise = {0};
    const IrVariable *left = ir_let(arena, &block, "trips_left", ir_int(arena, MOST_TRIPS));
    ir_assign(arena, &raise, fault, ir_int(arena, 0), ir_int(arena, 1));
    ir_splice(&block, codegen_limit_trips(arena, firing, left, raise));
    return block;
}

/* One firing, with its number in a variable. */
static IrBlock lower_firing(StageBuilder *builder) {
    Arena *arena = builder->arena;
    const Places *places = &builder->places;
    const bool has_lanes = builder->partition->lanes > 1;
    IrBlock block = {0};
    const IrVariable *active = NULL;
    const int64_t firings = (int64_t)builder->partition->step * builder->stage->output.count;
    const IrExpression *number =
        places->strip ? ir_offset(arena, ir_scale(arena, places->strip, firings), places->firing)
                      : places->firing;
    if (builder->stage->trips)
        builder->places.window = find_window(builder, number, &block);
    if (places->fault) {
        active = codegen_variable(arena, "active", IR_BOOL, IR_LOCAL, has_lanes);
        ir_declare(arena, &block, active,
                   ir_binary(arena, IR_AND,
                             ir_binary(arena, IR_GREATER_EQUAL, number, places->first),
                             ir_binary(arena, IR_LESS, number, places->last)));
    }
    IrBody body =
        codegen_start_clock(arena, builder->stage, choose_body(builder), places->clock, number);
    builder->tick = body.clock[IR_TICK];
    body.block = codegen_remove_branches(arena, body);
    /* Lanes without real input may run the code like any others, since it is safe on all values.
     * But they might keep a while loop going for ever. */
    const RealLanes real = {active, ir_contains(body.block, IR_WHILE)};
    if (has_lanes) {
        g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
        for (int part = 0; part < IR_CLOCK_COUNT; part++)
            if (body.clock[part] && body.clock[part]->varying)
                g_hash_table_add(varying, (gpointer)body.clock[part]);
        if (builder->stage->trips && builder->stage->has_one_tick) {
            const IrVariable *numbers = ir_lane_numbers(arena);
            g_hash_table_add(varying, (gpointer)numbers);
            body.block = codegen_separate_lanes(arena, body, numbers, builder->partition->lanes);
        }
        if (places->workspace)
            ir_collect_arrays(body.block, varying);
        body = codegen_mask(arena, body, varying, real);
    }
    if (places->limits_trips && places->fault)
        body.block = fault_on_long_loops(arena, body.block, places->fault);
    /* Lanes seldom all lack real input, so the test is kept only where it guards a loop or a load.
     */
    const bool skips = active && (!has_lanes || builder->stage->trips || real.run_alone);
    codegen_when(arena, &block,
                 skips ? ir_unary(arena, IR_ANY, ir_read(arena, active)) : ir_bool(arena, true),
                 codegen_place(arena, body, places));
    return block;
}

/* On a GPU, neighbouring work-items would disagree about the bounds. */
static IrBlock split_loops(const StageBuilder *builder, IrBlock block) {
    return builder->partition->shape == SHAPE_LANES && builder->stage->unrolls_small_loops
               ? codegen_split_loops(builder->arena, block)
               : block;
}

/* The firings that run as one, from the one numbered `first`. */
static void append_unit(const StageBuilder *builder, IrBlock firing, const IrExpression *first,
                        IrBlock *output) {
    Arena *arena = builder->arena;
    if (builder->stage->jam == 1) {
        ir_substitute(arena, split_loops(builder, firing), builder->firing, first, output);
        return;
    }

    g_autoptr(GHashTable) dependent = g_hash_table_new(NULL, NULL);
    if (builder->partition->lanes == 1) {
        g_hash_table_add(dependent, builder->firing);
        g_hash_table_add(dependent, (gpointer)builder->places.input);
        g_hash_table_add(dependent, (gpointer)builder->places.output);
    }
    /* A tick that the lanes share still differs between firings. */
    if (builder->tick)
        g_hash_table_add(dependent, (gpointer)builder->tick);
    ir_spread_dependence(firing, dependent);
    IrBlock block =
        codegen_jam(arena, firing, builder->firing, first, builder->stage->jam, dependent);
    block = split_loops(builder, block);
    if (builder->stage->unrolling)
        block = codegen_unroll_partly(arena, block, builder->stage->unrolling);
    ir_splice(output, block);
}

static void lower_in_turn(StageBuilder *builder) {
    Arena *arena = builder->arena;
    const int32_t jam = builder->stage->jam;
    const int32_t units = mapper_entries(builder->partition, &builder->stage->output) / jam;
    const IrBlock firing = lower_firing(builder);
    if (units == 1 || builder->stage->is_spelled_out) {
        for (int64_t unit = 0; unit < units; unit++)
            append_unit(builder, firing, ir_int(arena, unit * jam), &builder->function->body);
        return;
    }
    IrVariable *counter =
        codegen_variable(arena, jam > 1 ? "group" : "firing", IR_INT, IR_LOCAL, false);
    counter->is_counter = true;
    IrBlock body = {0};
    append_unit(builder, firing, ir_scale(arena, ir_read(arena, counter), jam), &body);
    ir_for(arena, &builder->function->body, counter, ir_int(arena, 0), ir_int(arena, units), body);
}

static const IrExpression *let_unless_known(Arena *arena, IrBlock *block, const char *name,
                                            const IrExpression *value) {
    return ir_is_literal(value) ? value : codegen_let(arena, block, name, value);
}

static IrBlock lower_task(StageBuilder *builder, const IrExpression *task,
                          const IrExpression *work_item) {
    Arena *arena = builder->arena;
    const Group *group = &builder->partition->group;
    const Job *job = builder->places.job;
    const TaskPlace place = mapper_place_task(arena, group, job, task);
    IrBlock block = {0};
    const IrExpression *strip = let_unless_known(arena, &block, "strip", place.strip);
    const IrExpression *first = let_unless_known(arena, &block, "firing", place.firing);
    if (job->section && job->section->counter)
        ir_declare(arena, &block, job->section->counter, place.trip);
    const IrExpression *copy =
        job->section ? ir_offset(arena, ir_scale(arena, first, group->strips), strip) : work_item;
    builder->places.strip = strip;
    builder->places.workspace_start = ir_scale(arena, copy, builder->stage->workspace_pitch);
    IrBlock unit = {0};
    append_unit(builder, lower_firing(builder), first, &unit);
    codegen_when(arena, &block,
                 builder->partition->warm
                     ? ir_binary(arena, IR_GREATER_EQUAL, strip, builder->places.first_strip)
                     : ir_bool(arena, true),
                 unit);
    return block;
}

/* With n work-items on the job, each takes every n-th task. */
static void lower_in_parallel(StageBuilder *builder) {
    Arena *arena = builder->arena;
    const Group *group = &builder->partition->group;
    const int64_t tasks = mapper_tasks(builder->partition, builder->places.job);
    const int64_t work_items = mr_min(tasks, group->computers);
    const IrExpression *work_item = builder->places.work_item;
    IrBlock block = {0};
    if (tasks == work_items) {
        block = lower_task(builder, work_item, work_item);
    } else {
        const IrVariable *round = codegen_variable(arena, "turn", IR_INT, IR_LOCAL, false);
        IrBlock body = {0};
        const IrExpression *task = codegen_let(
            arena, &body, "task",
            ir_offset(arena, ir_scale(arena, ir_read(arena, round), work_items), work_item));
        codegen_when(arena, &body,
                     tasks % work_items ? ir_binary(arena, IR_LESS, task, ir_int(arena, tasks))
                                        : ir_bool(arena, true),
                     lower_task(builder, task, work_item));
        ir_for(arena, &block, round, ir_int(arena, 0),
               ir_int(arena, mr_divide_up(tasks, work_items)), body);
    }
    codegen_when(arena, &builder->function->body,
                 ir_binary(arena, IR_AND,
                           ir_binary(arena, IR_GREATER_EQUAL, work_item, ir_int(arena, 0)),
                           ir_binary(arena, IR_LESS, work_item, ir_int(arena, work_items))),
                 block);
}

static IrFunction *lower_function(Arena *arena, const Partition *partition, Places places) {
    IrFunction *function = ir_function(arena, places.job->stage->node->name);
    function->parameters = places.parameters;
    function->inlining = partition->inlining;
    IrVariable *firing = codegen_variable(arena, "firing", IR_INT, IR_LOCAL, false);
    places.firing = ir_read(arena, firing);
    places.workspace_start = ir_int(arena, 0);
    StageBuilder builder = {arena,    partition, places.job->stage,
                            function, places,    .firing = firing};
    (partition->shape == SHAPE_TILE ? lower_in_parallel : lower_in_turn)(&builder);
    if (places.prefetcher)
        function->body = codegen_pace_prefetches(arena, function->body, places.prefetcher);
    ir_verify_after("lower stage", ir_verify_block(function->body, function->parameters));
    return function;
}

static void add_addressing(GByteArray *key, const Addressing *addressing) {
    const intptr_t words[] = {addressing->row_stride, addressing->column_stride,
                              (intptr_t)addressing->rows, (intptr_t)addressing->columns,
                              (intptr_t)addressing->indirect};
    g_byte_array_append(key, (const guint8 *)words, sizeof words);
}

/* All that a stage's function depends on. Stages with equal keys share one function. */
static GBytes *key_of(const Partition *partition, const Job *job) {
    const Stage *stage = job->stage;
    const struct {
        intptr_t code, shape, may_fault, entries, jam, workspace, one_tick, lookups, settings,
            pop_in_place, lanes, prefetches;
    } any = {(intptr_t)stage->node->filter->code,
             partition->shape,
             stage->node->filter->may_fault,
             mapper_entries(partition, &stage->output),
             stage->jam,
             stage->workspace >= 0,
             stage->has_one_tick,
             job->lookups.block ? 1 + (job->lookups.slot < 0) : 0,
             stage->node->filter->code->state_length && partition->group.settings >= 0,
             stage->trips ? 1 + mapper_rates(stage).pop : 0,
             partition->lanes,
             partition->prefetched != NULL};
    GByteArray *key = g_byte_array_append(g_byte_array_new(), (const guint8 *)&any, sizeof any);
    add_addressing(key, &stage->input.slots);
    if (partition->shape == SHAPE_TILE) {
        const struct {
            intptr_t section, spread, together, flat, gap, pitch, in_pitch, strips, computers,
                space, warm;
        } tile = {(intptr_t)job->section,     job->order.spread,
                  job->order.together,        stage->is_flat,
                  stage->output.gap,          stage->output.pitch,
                  stage->input.pitches.base,  partition->group.strips,
                  partition->group.computers, partition->space,
                  partition->warm > 0};
        g_byte_array_append(key, (const guint8 *)&tile, sizeof tile);
        add_addressing(key, &stage->input.pitches);
    }
    return g_byte_array_free_to_bytes(key);
}

const IrFunction *codegen_lower_stage(KernelBuilder *builder, const Partition *partition,
                                      Places places) {
    g_autoptr(GBytes) key = key_of(partition, places.job);
    IrFunction *function = g_hash_table_lookup(builder->by_key, key);
    if (!function) {
        places.limits_trips = builder->library && places.job->stage->node->filter->is_unbounded;
        function = lower_function(builder->arena, partition, places);
        g_hash_table_insert(builder->by_key, g_bytes_ref(key), function);
        g_ptr_array_add(builder->functions, function);
    } else if (function->inlining != IR_INLINE_NEVER) {
        const IrSummary summary = ir_summarise(function->body);
        const int64_t copies = GPOINTER_TO_INT(g_hash_table_lookup(builder->copies, function)) + 1;
        g_hash_table_insert(builder->copies, function, GINT_TO_POINTER(copies));
        if (summary.nodes > partition->most_copied_nodes / mr_divide_up(copies, MAPPER_COPIES) ||
            (!partition->copies_loops && summary.kinds & (1U << IR_FOR | 1U << IR_WHILE)))
            function->inlining = IR_INLINE_NEVER;
    }
    return function;
}
