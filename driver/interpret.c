#include "driver/interpret.h"

#include "driver/build/toolchain.h"
#include "runtime/base/support.h"

enum { NANOSECONDS_PER_OPERATION = 10 };

/* What a node's tables hold. */
enum { EVALUATOR, FILTER, TABLE_COUNT };

static void fire(MrFiring *firing) {
    IrEvaluator *evaluator = (IrEvaluator *)firing->tables[EVALUATOR];
    const IrFilter *filter = firing->tables[FILTER];
    evaluator->firing = firing;
    evaluator->fields = filter->slots;
    evaluator->depth = 0;
    ir_evaluate_function(evaluator, filter->phases[firing->phase].function);
}

static IrEvaluator *add_evaluator(Arena *arena, const IrGraph *graph, GPtrArray *evaluators) {
    IrEvaluator *evaluator = ARENA_NEW(arena, IrEvaluator);
    ir_evaluator_start(evaluator, arena, graph->statics, false);
    g_ptr_array_add(evaluators, evaluator);
    return evaluator;
}

static void attach(Arena *arena, MrNode *node, const IrFilter *filter,
                   const IrEvaluator *evaluator) {
    const void *tables[TABLE_COUNT] = {[EVALUATOR] = evaluator, [FILTER] = filter};
    MrFire **phases = ARENA_ARRAY(arena, MrFire *, filter->phase_count);
    for (int phase = 0; phase < filter->phase_count; phase++)
        phases[phase] = filter->phases[phase].function ? fire : NULL;
    node->tables = arena_copy(arena, tables, sizeof tables);
    node->phases = phases;
    node->rules = ir_filter_rules(arena, filter);
}

int driver_interpret(Arena *arena, const Options *options, const Build *build) {
    const IrGraph *graph = build->graph;
    MrNode *nodes = NULL;
    MrProgram program = mapper_describe(arena, graph, mapper_single_region(arena, graph), &nodes);
    if (!toolchain_load_natives(arena, options, graph, &program.services))
        return MR_EXIT_FAULT;
    g_autoptr(GPtrArray) evaluators =
        g_ptr_array_new_with_free_func((GDestroyNotify)ir_evaluator_finish);
    const IrEvaluator *shared = add_evaluator(arena, graph, evaluators);
    MrPlan plan = {"host", MR_DEVICE_HOST, .group_size = 1};
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!node->filter)
            continue;
        /* These may stop in the middle of a firing, while others fire. */
        const bool may_stop = nodes[node->id].is_dynamic || nodes[node->id].is_unbounded;
        attach(arena, &nodes[node->id], node->filter,
               may_stop ? add_evaluator(arena, graph, evaluators) : shared);
        plan.nanoseconds +=
            (double)node->repetitions * node->filter->operations * NANOSECONDS_PER_OPERATION;
    }
    program.plans = &plan;
    program.plan_count = 1;
    program.iterations = build->iterations;
    return mr_main(&program, (int)options->run_arguments->len + 1,
                   driver_program_words(arena, options, "millrace"));
}
