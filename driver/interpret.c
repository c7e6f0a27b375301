#include "driver/interpret.h"

enum { NANOSECONDS_PER_OPERATION = 10 };

/* What a node's tables hold. */
enum { EVALUATOR, FILTER, TABLE_COUNT };

static void fire(MrFiring *firing, int phase) {
    IrEvaluator *evaluator = (IrEvaluator *)firing->tables[EVALUATOR];
    const IrFilter *filter = firing->tables[FILTER];
    evaluator->fields = filter->slots;
    ir_evaluate_firings(evaluator, firing, filter->phases[phase].function,
                        filter->phases[phase].rates);
}

static void fire_prework(MrFiring *firing) {
    fire(firing, IR_PREWORK);
}

static void fire_work(MrFiring *firing) {
    fire(firing, IR_WORK);
}

int driver_interpret(Arena *arena, const Build *build, const GPtrArray *arguments) {
    const IrGraph *graph = build->graph;
    IrEvaluator evaluator;
    ir_evaluator_start(&evaluator, arena, graph->statics, 0);
    MrNode *nodes = NULL;
    MrProgram program = mapper_describe(arena, graph, mapper_single_region(arena, graph), &nodes);
    MrPlan plan = {"host", MR_DEVICE_HOST, .work_group_size = 1};
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!node->filter)
            continue;
        const void *tables[TABLE_COUNT] = {[EVALUATOR] = &evaluator, [FILTER] = node->filter};
        nodes[node->id].tables = arena_copy(arena, tables, sizeof tables);
        nodes[node->id].work = fire_work;
        nodes[node->id].prework = ir_node_has_prework(node) ? fire_prework : NULL;
        plan.nanoseconds +=
            (double)node->repetitions * node->filter->operations * NANOSECONDS_PER_OPERATION;
    }
    program.plans = &plan;
    program.plan_count = 1;
    program.iterations = build->iterations;

    char **words = ARENA_ARRAY(arena, char *, arguments->len + 2);
    words[0] = "millrace";
    FOR_EACH (char, argument, arguments)
        words[argument_index + 1] = argument;
    const int status = mr_main(&program, (int)arguments->len + 1, words);
    ir_evaluator_finish(&evaluator);
    return status;
}
