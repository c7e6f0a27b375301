/* One filter's share of a step, as a function. */
#include "codegen/loops/loops.h"
#include "codegen/lower/kernel.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/graph/verify.h"

enum {
    WINDOW_UNROLLING = 8,
    TILE_WINDOW_UNROLLING = 16,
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
    const KernelBuilder *builder;
    Arena *arena;
    const Partition *partition;
    const Buffer *stage;
    IrFunction *function;
    Places places;
    IrVariable *firing;
    const IrExpression *first, *last;          /* of the firings that have real input */
    const IrExpression *clock[IR_CLOCK_COUNT]; /* at the step's first firing */
    const IrVariable *tick;
} Stage;

static IrVariable *add_array(const Stage *stage, const char *name, IrSpace space, bool read_only) {
    IrVariable *parameter = codegen_variable(stage->arena, name, IR_WORD, IR_REFERENCE, false);
    parameter->space = space;
    parameter->read_only = read_only;
    g_ptr_array_add(stage->function->parameters, parameter);
    return parameter;
}

static const IrVariable *add_slots(const Stage *stage, const char *name, IrSpace space,
                                   bool read_only) {
    IrVariable *parameter = add_array(stage, name, space, read_only);
    parameter->varying = stage->partition->lanes > 1;
    return parameter;
}

static const IrExpression *add_number(const Stage *stage, const char *name) {
    IrVariable *parameter =
        codegen_variable(stage->arena, name, IR_INT, IR_LOCAL, stage->partition->lanes > 1);
    g_ptr_array_add(stage->function->parameters, parameter);
    return ir_read(stage->arena, parameter);
}

static void add_parameters(Stage *stage) {
    const IrFilter *filter = stage->stage->node->filter;
    const IrSpace space = codegen_arena_space(stage->builder->plan, stage->partition);
    Places *places = &stage->places;
    places->input = add_slots(stage, "in", space, true);
    places->output = add_slots(stage, "out", space, false);
    if (stage->stage->workspace >= 0)
        places->workspace = add_slots(stage, "workspace", space, false);
    if (filter->code->state_length)
        places->settings = add_array(stage, "settings", IR_GLOBAL, true);
    if (filter->may_fault) {
        places->fault = add_slots(stage, "fault", IR_PRIVATE, false);
        stage->first = add_number(stage, "first");
        stage->last = add_number(stage, "last");
    }
    for (int part = 0; part < IR_CLOCK_COUNT; part++) {
        const IrVariable *variable = filter->code->bodies[MR_WORK].clock[part];
        if (!variable)
            continue;
        IrVariable *start = codegen_variable(
            stage->arena, arena_format(stage->arena, "first_%s", variable->name), IR_INT, IR_LOCAL,
            codegen_clock_varies(stage->partition, stage->stage, part));
        g_ptr_array_add(stage->function->parameters, start);
        stage->clock[part] = ir_read(stage->arena, start);
    }
    g_ptr_array_extend(stage->function->parameters, filter->code->parameters, NULL, NULL);
    const Lookups *lookups = &places->job->lookups;
    if (lookups->block)
        places->lookups =
            add_array(stage, "lookups", lookups->slot < 0 ? IR_GLOBAL : IR_WORK_GROUP, true);
}

static IrBody choose_body(const Stage *stage) {
    const IrSection *segment = stage->places.job->segment;
    IrBody body = stage->stage->node->filter->code->bodies[MR_WORK];
    if (segment || stage->stage->is_flat) {
        body.block = segment ? segment->block : stage->stage->traits->flat;
    } else if (stage->builder->plan->options.optimisation >= 2 && !stage->places.workspace) {
        /* Copies of a body would each need room in the workspace. */
        body.block = codegen_unroll_small(stage->arena, body.block);
        ir_verify_after("unroll", ir_verify_block(body.block, NULL));
    }
    return body;
}

/* One firing, with its number in a variable. */
static IrBlock lower_firing(Stage *stage) {
    Arena *arena = stage->arena;
    const Places *places = &stage->places;
    const bool has_lanes = stage->partition->lanes > 1;
    IrBlock block = {0};
    const IrVariable *active = NULL;
    const int64_t firings = (int64_t)stage->partition->step * stage->stage->count;
    const IrExpression *number =
        places->strip ? ir_offset(arena, ir_scale(arena, places->strip, firings), places->firing)
                      : places->firing;
    if (places->fault) {
        active = codegen_variable(arena, "active", IR_BOOL, IR_LOCAL, has_lanes);
        ir_declare(arena, &block, active,
                   ir_binary(arena, IR_AND,
                             ir_binary(arena, IR_GREATER_EQUAL, number, stage->first),
                             ir_binary(arena, IR_LESS, number, stage->last)));
    }
    IrBody body =
        codegen_start_clock(arena, stage->stage, choose_body(stage), stage->clock, number);
    stage->tick = body.clock[IR_TICK];
    body.block = codegen_remove_branches(arena, body);
    if (has_lanes) {
        g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
        for (int part = 0; part < IR_CLOCK_COUNT; part++)
            if (body.clock[part] && body.clock[part]->varying)
                g_hash_table_add(varying, (gpointer)body.clock[part]);
        if (places->workspace)
            ir_collect_arrays(body.block, varying);
        body = codegen_mask(arena, body, varying, active);
    }
    ir_if(arena, &block,
          active ? ir_unary(arena, IR_ANY, ir_read(arena, active)) : ir_bool(arena, true),
          codegen_place(arena, body, places), (IrBlock){0});
    return block;
}

/* The firings that run as one, from the one numbered `first`. */
static void append_unit(const Stage *stage, IrBlock firing, const IrExpression *first,
                        IrBlock *output) {
    Arena *arena = stage->arena;
    if (stage->stage->jam == 1) {
        ir_substitute(arena, firing, stage->firing, first, output);
        return;
    }
    const bool is_tile = stage->partition->shape == SHAPE_TILE;
    g_autoptr(GHashTable) dependent = g_hash_table_new(NULL, NULL);
    if (is_tile) {
        g_hash_table_add(dependent, stage->firing);
        g_hash_table_add(dependent, (gpointer)stage->places.input);
        g_hash_table_add(dependent, (gpointer)stage->places.output);
    }
    /* A tick that the lanes share still differs between firings. */
    if (stage->tick)
        g_hash_table_add(dependent, (gpointer)stage->tick);
    ir_spread_dependence(firing, dependent);
    IrBlock block = codegen_jam(arena, firing, stage->firing, first, stage->stage->jam, dependent);
    const MrRates rates = stage->stage->node->filter->phases[MR_WORK].rates;
    if (rates.peek > rates.pop)
        block =
            codegen_unroll_partly(arena, block, is_tile ? TILE_WINDOW_UNROLLING : WINDOW_UNROLLING);
    ir_splice(output, block);
}

/* A lane loops over its firings. A thread has them spelled out, to keep its indices constant. */
static void lower_in_turn(Stage *stage) {
    Arena *arena = stage->arena;
    const int32_t jam = stage->stage->jam;
    const int32_t units = mapper_entries(stage->partition, stage->stage) / jam;
    const IrBlock firing = lower_firing(stage);
    if (units == 1 || stage->partition->shape == SHAPE_THREAD) {
        for (int64_t unit = 0; unit < units; unit++)
            append_unit(stage, firing, ir_int(arena, unit * jam), &stage->function->body);
        return;
    }
    IrVariable *counter =
        codegen_variable(arena, jam > 1 ? "group" : "firing", IR_INT, IR_LOCAL, false);
    counter->is_counter = true;
    IrBlock body = {0};
    append_unit(stage, firing, ir_scale(arena, ir_read(arena, counter), jam), &body);
    ir_for(arena, &stage->function->body, counter, ir_int(arena, 0), ir_int(arena, units), body);
}

static const IrExpression *let_unless_known(Arena *arena, IrBlock *block, const char *name,
                                            const IrExpression *value) {
    return ir_is_literal(value) ? value : codegen_let(arena, block, name, value);
}

static IrBlock lower_task(Stage *stage, const IrExpression *task, const IrExpression *worker) {
    Arena *arena = stage->arena;
    const Group *group = &stage->partition->group;
    const Job *job = stage->places.job;
    const TaskPlace place = mapper_place_task(arena, group, job, task);
    IrBlock block = {0};
    const IrExpression *strip = let_unless_known(arena, &block, "strip", place.strip);
    const IrExpression *first = let_unless_known(arena, &block, "firing", place.firing);
    if (job->segment && job->segment->counter)
        ir_declare(arena, &block, job->segment->counter, place.trip);
    const IrExpression *copy =
        job->segment ? ir_offset(arena, ir_scale(arena, first, group->strips), strip) : worker;
    stage->places.strip = strip;
    stage->places.workspace_start = ir_scale(arena, copy, stage->stage->workspace_pitch);
    IrBlock unit = {0};
    append_unit(stage, lower_firing(stage), first, &unit);
    ir_if(arena, &block,
          stage->partition->warm
              ? ir_binary(arena, IR_GREATER_EQUAL, strip, add_number(stage, "first_strip"))
              : ir_bool(arena, true),
          unit, (IrBlock){0});
    return block;
}

/* Each of the job's work-items takes every so-manieth task. */
static void lower_in_parallel(Stage *stage) {
    Arena *arena = stage->arena;
    const Group *group = &stage->partition->group;
    const int64_t tasks = (int64_t)group->strips * stage->places.job->units;
    const int64_t workers = mr_min(tasks, group->computers);
    const IrExpression *worker = add_number(stage, "worker");
    IrBlock block = {0};
    if (tasks == workers) {
        block = lower_task(stage, worker, worker);
    } else {
        const IrVariable *round = codegen_variable(arena, "turn", IR_INT, IR_LOCAL, false);
        IrBlock body = {0};
        const IrExpression *task =
            codegen_let(arena, &body, "task",
                        ir_offset(arena, ir_scale(arena, ir_read(arena, round), workers), worker));
        ir_if(arena, &body,
              tasks % workers ? ir_binary(arena, IR_LESS, task, ir_int(arena, tasks))
                              : ir_bool(arena, true),
              lower_task(stage, task, worker), (IrBlock){0});
        ir_for(arena, &block, round, ir_int(arena, 0), ir_int(arena, mr_divide_up(tasks, workers)),
               body);
    }
    ir_if(arena, &stage->function->body,
          ir_binary(arena, IR_AND, ir_binary(arena, IR_GREATER_EQUAL, worker, ir_int(arena, 0)),
                    ir_binary(arena, IR_LESS, worker, ir_int(arena, workers))),
          block, (IrBlock){0});
}

static IrFunction *lower_function(const KernelBuilder *builder, const Partition *partition,
                                  const Job *job) {
    Arena *arena = builder->arena;
    Stage stage = {builder,
                   arena,
                   partition,
                   job->buffer,
                   ir_function(arena, job->buffer->node->name),
                   {job, .workspace_start = ir_int(arena, 0)},
                   .firing = codegen_variable(arena, "firing", IR_INT, IR_LOCAL, false)};
    stage.places.firing = ir_read(arena, stage.firing);
    add_parameters(&stage);
    if (partition->shape == SHAPE_TILE)
        lower_in_parallel(&stage);
    else
        lower_in_turn(&stage);
    IrFunction *function = stage.function;
    ir_verify_after("lower stage", ir_verify_block(function->body, function->parameters));
    const bool is_called =
        codegen_is_compact(builder, partition) ||
        (partition->shape != SHAPE_THREAD &&
         knobs_get(&builder->plan->options.knobs, KNOB_INLINE, -1) == KNOB_INLINE_NEVER);
    function->inlining = is_called                        ? IR_INLINE_NEVER
                         : partition->shape == SHAPE_TILE ? IR_INLINE_ON_GPU
                                                          : IR_INLINE_ALWAYS;
    return function;
}

static void describe_addressing(GString *form, const Addressing *addressing) {
    g_string_append_printf(form, " %d %d %p %p %p", addressing->row_stride,
                           addressing->column_stride, (const void *)addressing->rows,
                           (const void *)addressing->columns, (const void *)addressing->indirect);
}

/* All that the function depends on. */
static char *form_of(const Partition *partition, const Job *job) {
    const Buffer *stage = job->buffer;
    const Group *group = &partition->group;
    GString *form = g_string_new(NULL);
    g_string_printf(form, "%p %d %d %d %d %d", (void *)stage->node->filter->code,
                    stage->node->filter->may_fault, mapper_entries(partition, stage), stage->jam,
                    stage->workspace >= 0, partition->shape);
    describe_addressing(form, &stage->input.slots);
    g_string_append_printf(form, " %d %d", stage->has_one_tick, (int)stage->pace->block);
    if (job->lookups.block)
        g_string_append_printf(form, " lookups %d", job->lookups.slot < 0);
    if (partition->shape == SHAPE_TILE) {
        g_string_append_printf(form, " %p %d %d %d %d %d %d %d %d %d", (const void *)job->segment,
                               job->spread, stage->is_flat, stage->stride, stage->pitch,
                               stage->input.pitches.base, group->strips, group->computers,
                               group->in_scratch, partition->warm > 0);
        describe_addressing(form, &stage->input.pitches);
    }
    return g_string_free(form, FALSE);
}

const IrFunction *codegen_lower_stage(KernelBuilder *builder, const Partition *partition,
                                      const Job *job) {
    g_autofree char *form = form_of(partition, job);
    IrFunction *function = g_hash_table_lookup(builder->by_form, form);
    if (!function) {
        function = lower_function(builder, partition, job);
        g_hash_table_insert(builder->by_form, arena_format(builder->arena, "%s", form), function);
        g_ptr_array_add(builder->functions, function);
    } else if (partition->shape != SHAPE_THREAD && function->inlining != IR_INLINE_NEVER &&
               !builder->plan->options.knobs.is_set[KNOB_INLINE]) {
        const IrSummary summary = ir_summarise(function->body);
        const bool loops = summary.kinds & (1U << IR_FOR | 1U << IR_WHILE);
        if (summary.nodes > LARGEST_INLINED || (loops && partition->shape != SHAPE_TILE))
            function->inlining = IR_INLINE_NEVER;
    }
    return function;
}
