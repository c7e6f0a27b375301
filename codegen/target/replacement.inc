/* Starts a compiled program with the array `plans` in place of its own plans for devices. */
enum { PLAN_COUNT = sizeof plans / sizeof *plans };

int __real_mr_main(const MrProgram *program, int argc, char **argv);

int __wrap_mr_main(const MrProgram *program, int argc, char **argv) {
    MrPlan all[1 + PLAN_COUNT] = {program->plans[0]};
    for (int i = 0; i < PLAN_COUNT; i++)
        all[1 + i] = plans[i];
    MrProgram replaced = *program;
    replaced.plans = all;
    replaced.plan_count = 1 + PLAN_COUNT;
    return __real_mr_main(&replaced, argc, argv);
}
