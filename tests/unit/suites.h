#ifndef TESTS_UNIT_SUITES_H
#define TESTS_UNIT_SUITES_H

#include "mapper/plan/plan.h"

#include <check.h>

TCase *arithmetic_tests(void);
TCase *flow_tests(void);
TCase *geometry_tests(void);
TCase *dispatch_tests(void);
TCase *analysis_tests(void);
TCase *loop_tests(void);
TCase *mapping_tests(void);
TCase *overlap_tests(void);
TCase *sound_tests(void);

/* The scheduled graph of a reader, the given statements and a writer, all of ints. */
const IrGraph *test_graph(Arena *arena, const char *statements);

#endif
