#include "driver/interpret.h"

#include "driver/build/toolchain.h"
#include "runtime/base/support.h"

enum { NANOSECONDS_PER_OPERATION = 10 };

/* What a node's tables hold. */
enum { EVALUATOR, FILTER, PERTURBER, TABLE_COUNT };

static void fire(MrFiring *firing) {
    IrEvaluator *evaluator = (IrEvaluator *)firing->tables[EVALUATOR];
    const IrFilter *filter = firing->tables[FILTER];
    evaluator->firing = firing;
    evaluator->fields = filter->slots;
    evaluator->depth = evaluator->loops = 0;
    const IrFunction *function = filter->phases[firing->phase].function;
    if (firing->tables[PERTURBER])
        perturber_fire((Perturber *)firing->tables[PERTURBER], evaluator, function);
    else
        ir_evaluate_function(evaluator, function);
}

static IrEvaluator *add_evaluator(Arena *arena, const IrGraph *graph, GPtrArray *evaluators) {
    IrEvaluator *evaluator = ARENA_NEW(arena, IrEvaluator);
    ir_evaluator_start(evaluator, arena, graph->statics, false);
    g_ptr_array_add(evaluators, evaluator);
    return evaluator;
}

static void attach(Arena *arena, MrNode *node, const IrFilter *filter, const IrEvaluator *evaluator,
                   const Perturber *perturber) {
    const void *tables[TABLE_COUNT] = {
        [EVALUATOR] = evaluator, [FILTER] = filter, [PERTURBER] = perturber};
    MrFire **phases = ARENA_ARRAY(arena, MrFire *, filter->phase_count);
    for (int phase = 0; phase < filter->phase_count; phase++)
        phases[phase] = filter->phases[phase].function ? fire : NULL;
    node->tables = arena_copy(arena, tables, sizeof tables);
    node->phases = phases;
    node->rules = ir_filter_rules(arena, filter);
}

bool driver_load_interpreter(Arena *arena, const Options *options, const Build *build,
                             const Combined *marks, Interpreter *interpreter) {
    const IrGraph *graph = build->graph;
    MrNode *nodes = NULL;
    MrProgram program = mapper_describe(arena, graph, mapper_single_region(arena, graph), &nodes);
    if (!toolchain_load_natives(arena, options, graph, &program.services))
        return false;
    Perturber *perturber =
        marks ? perturber_new(arena, graph, build->regions, marks, !options->mapping.strict_float,
                              build->flushes_denormals)
              : NULL;
    GPtrArray *evaluators = arena_list(arena);
    g_ptr_array_set_free_func(evaluators, (GDestroyNotify)ir_evaluator_finish);
    const IrEvaluator *shared = add_evaluator(arena, graph, evaluators);
    MrPlan plan = {"host", MR_DEVICE_HOST, .group_size = 1};
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!node->filter)
            continue;
        /* These may stop in the middle of a firing, while others fire. */
        const bool may_stop = nodes[node->id].is_dynamic || nodes[node->id].is_unbounded;
        attach(arena, &nodes[node->id], node->filter,
               may_stop ? add_evaluator(arena, graph, evaluators) : shared, perturber);
        plan.nanoseconds +=
            (double)node->repetitions * node->filter->operations * NANOSECONDS_PER_OPERATION;
    }
    program.plans = arena_copy(arena, &plan, sizeof plan);
    program.plan_count = 1;
    program.flushes_denormals = build->flushes_denormals;
    program.iterations = build->iterations;
    *interpreter = (Interpreter){program, perturber};
    return true;
}

int driver_interpret(Arena *arena, const Options *options, const Build *build) {
    Interpreter interpreter;
    if (!driver_load_interpreter(arena, options, build, NULL, &interpreter))
        return MR_EXIT_FAULT;
    return mr_main(&interpreter.program, (int)options->run_arguments->len + 1,
                   driver_program_words(arena, options, "millrace"));
}
