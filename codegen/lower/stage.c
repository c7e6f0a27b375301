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
    const KernelBuilder *kernels;
    Arena *arena;
    const Partition *partition;
    const Stage *stage;
    IrFunction *function;
    Places places;
    IrVariable *firing;
    const IrExpression *first, *last;          /* of the firings that have real input */
    const IrExpression *clock[IR_CLOCK_COUNT]; /* at the step's first firing */
    const IrVariable *tick;
} StageBuilder;

static IrVariable *add_array(const StageBuilder *builder, const char *name, IrSpace space,
                             bool read_only) {
    IrVariable *parameter = codegen_variable(builder->arena, name, IR_WORD, IR_REFERENCE, false);
    parameter->space = space;
    parameter->read_only = read_only;
    g_ptr_array_add(builder->function->parameters, parameter);
    return parameter;
}

static const IrVariable *add_slots(const StageBuilder *builder, const char *name, IrSpace space,
                                   bool read_only) {
    IrVariable *parameter = add_array(builder, name, space, read_only);
    parameter->varying = builder->partition->lanes > 1;
    return parameter;
}

static const IrExpression *add_number(const StageBuilder *builder, const char *name) {
    IrVariable *parameter =
        codegen_variable(builder->arena, name, IR_INT, IR_LOCAL, builder->partition->lanes > 1);
    g_ptr_array_add(builder->function->parameters, parameter);
    return ir_read(builder->arena, parameter);
}

static void add_parameters(StageBuilder *builder) {
    const IrFilter *filter = builder->stage->node->filter;
    const IrSpace space = codegen_arena_space(builder->kernels->plan, builder->partition);
    Places *places = &builder->places;
    places->input = add_slots(builder, "in", space, true);
    places->output = add_slots(builder, "out", space, false);
    if (builder->stage->workspace >= 0)
        places->workspace = add_slots(builder, "workspace", space, false);
    if (filter->code->state_length)
        places->settings = add_array(builder, "settings", IR_GLOBAL, true);
    if (filter->may_fault) {
        places->fault = add_slots(builder, "fault", IR_PRIVATE, false);
        builder->first = add_number(builder, "first");
        builder->last = add_number(builder, "last");
    }
    for (int part = 0; part < IR_CLOCK_COUNT; part++) {
        const IrVariable *variable = filter->code->bodies[MR_WORK].clock[part];
        if (!variable)
            continue;
        IrVariable *start = codegen_variable(
            builder->arena, arena_format(builder->arena, "first_%s", variable->name), IR_INT,
            IR_LOCAL, codegen_clock_varies(builder->partition, builder->stage, part));
        g_ptr_array_add(builder->function->parameters, start);
        builder->clock[part] = ir_read(builder->arena, start);
    }
    g_ptr_array_extend(builder->function->parameters, filter->code->parameters, NULL, NULL);
    const Lookups *lookups = &places->job->lookups;
    if (lookups->block)
        places->lookups =
            add_array(builder, "lookups", lookups->slot < 0 ? IR_GLOBAL : IR_WORK_GROUP, true);
}

static IrBody choose_body(const StageBuilder *builder) {
    const IrSection *section = builder->places.job->section;
    IrBody body = *mapper_body(builder->stage);
    if (section || builder->stage->is_flat) {
        body.block = section ? section->block : builder->stage->traits->flat;
    } else if (builder->kernels->plan->options.optimisation >= 2 && !builder->places.workspace) {
        /* Copies of a body would each need room in the workspace. */
        body.block = codegen_unroll_small(builder->arena, body.block);
        ir_verify_after("unroll", ir_verify_block(body.block, NULL));
    }
    return body;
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
    if (places->fault) {
        active = codegen_variable(arena, "active", IR_BOOL, IR_LOCAL, has_lanes);
        ir_declare(arena, &block, active,
                   ir_binary(arena, IR_AND,
                             ir_binary(arena, IR_GREATER_EQUAL, number, builder->first),
                             ir_binary(arena, IR_LESS, number, builder->last)));
    }
    IrBody body =
        codegen_start_clock(arena, builder->stage, choose_body(builder), builder->clock, number);
    builder->tick = body.clock[IR_TICK];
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
static void append_unit(const StageBuilder *builder, IrBlock firing, const IrExpression *first,
                        IrBlock *output) {
    Arena *arena = builder->arena;
    if (builder->stage->jam == 1) {
        ir_substitute(arena, firing, builder->firing, first, output);
        return;
    }
    const bool is_tile = builder->partition->shape == SHAPE_TILE;
    g_autoptr(GHashTable) dependent = g_hash_table_new(NULL, NULL);
    if (is_tile) {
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
    const MrRates rates = mapper_rates(builder->stage);
    if (rates.peek > rates.pop)
        block =
            codegen_unroll_partly(arena, block, is_tile ? TILE_WINDOW_UNROLLING : WINDOW_UNROLLING);
    ir_splice(output, block);
}

/* A lane loops over its firings. A thread has them spelled out, to keep its indices constant. */
static void lower_in_turn(StageBuilder *builder) {
    Arena *arena = builder->arena;
    const int32_t jam = builder->stage->jam;
    const int32_t units = mapper_entries(builder->partition, &builder->stage->output) / jam;
    const IrBlock firing = lower_firing(builder);
    if (units == 1 || builder->partition->shape == SHAPE_THREAD) {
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
    ir_if(arena, &block,
          builder->partition->warm
              ? ir_binary(arena, IR_GREATER_EQUAL, strip, add_number(builder, "first_strip"))
              : ir_bool(arena, true),
          unit, (IrBlock){0});
    return block;
}

/* Each of the job's work-items takes every so-manieth task. */
static void lower_in_parallel(StageBuilder *builder) {
    Arena *arena = builder->arena;
    const Group *group = &builder->partition->group;
    const int64_t tasks = (int64_t)group->strips * builder->places.job->units;
    const int64_t work_items = mr_min(tasks, group->computers);
    const IrExpression *work_item = add_number(builder, "work_item");
    IrBlock block = {0};
    if (tasks == work_items) {
        block = lower_task(builder, work_item, work_item);
    } else {
        const IrVariable *round = codegen_variable(arena, "turn", IR_INT, IR_LOCAL, false);
        IrBlock body = {0};
        const IrExpression *task = codegen_let(
            arena, &body, "task",
            ir_offset(arena, ir_scale(arena, ir_read(arena, round), work_items), work_item));
        ir_if(arena, &body,
              tasks % work_items ? ir_binary(arena, IR_LESS, task, ir_int(arena, tasks))
                                 : ir_bool(arena, true),
              lower_task(builder, task, work_item), (IrBlock){0});
        ir_for(arena, &block, round, ir_int(arena, 0),
               ir_int(arena, mr_divide_up(tasks, work_items)), body);
    }
    ir_if(arena, &builder->function->body,
          ir_binary(arena, IR_AND, ir_binary(arena, IR_GREATER_EQUAL, work_item, ir_int(arena, 0)),
                    ir_binary(arena, IR_LESS, work_item, ir_int(arena, work_items))),
          block, (IrBlock){0});
}

static IrFunction *lower_function(const KernelBuilder *builder, const Partition *partition,
                                  const Job *job) {
    Arena *arena = builder->arena;
    StageBuilder stage = {builder,
                          arena,
                          partition,
                          job->stage,
                          ir_function(arena, job->stage->node->name),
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
    const Stage *stage = job->stage;
    const Group *group = &partition->group;
    GString *form = g_string_new(NULL);
    g_string_printf(form, "%p %d %d %d %d %d", (void *)stage->node->filter->code,
                    stage->node->filter->may_fault, mapper_entries(partition, &stage->output),
                    stage->jam, stage->workspace >= 0, partition->shape);
    describe_addressing(form, &stage->input.slots);
    g_string_append_printf(form, " %d %d", stage->has_one_tick, (int)stage->pace->block);
    if (job->lookups.block)
        g_string_append_printf(form, " lookups %d", job->lookups.slot < 0);
    if (partition->shape == SHAPE_TILE) {
        g_string_append_printf(form, " %p %d %d %d %d %d %d %d %d %d", (const void *)job->section,
                               job->spread, stage->is_flat, stage->output.stride,
                               stage->output.pitch, stage->input.pitches.base, group->strips,
                               group->computers, group->in_scratch, partition->warm > 0);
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
