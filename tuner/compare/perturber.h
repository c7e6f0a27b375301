/* Makes the interpreter round otherwise, wherever a plan may, and by somewhat more than a plan
 * does.
 *
 * This is Monte Carlo arithmetic (Parker, 1997), with noise that starts in only four places:
 *
 * - the outputs of linear filters that the mapper combines or transforms;
 * - the arithmetic of recurrences whose floats go by a scan;
 * - the sums to which a loop adds products;
 * - the results of mathematical functions.
 *
 * What is exact as written gets none. The program itself carries the noise on, through its
 * thresholds, roots and loops, so each output moves as far as rounding can move it.
 *
 * A variant is one choice of all the noise. Variant 0 has none. The others come in pairs with
 * opposite signs, so that one of the two crosses any threshold that is near. In the first pair all
 * the noise has one sign, since errors that repeat add up. */
#ifndef TUNER_COMPARE_PERTURBER_H
#define TUNER_COMPARE_PERTURBER_H

#include "mapper/regions/regions.h"

typedef struct Perturber Perturber;

/* What some plan may do with a linear node. The marks of a graph are an array of these, by node. */
typedef struct {
    bool is_combined, feeds_combination, is_transformed;
} Combined;

void perturber_mark_chosen(Combined *marks, const GPtrArray *transformations);
/* For plans with any knobs. */
const Combined *perturber_mark_candidates(Arena *arena, const IrGraph *graph,
                                          const Regions *regions);

/* The graph has its linear filters found. With `contracts`, plans fuse multiply-adds. */
Perturber *perturber_new(Arena *arena, const IrGraph *graph, const Regions *regions,
                         const Combined *marks, bool contracts, bool flushes_denormals);

/* Comes before a run, and only once in a process. */
void perturber_choose(Perturber *perturber, int variant);

/* Evaluates one firing of a filter, with the noise of the chosen variant. */
void perturber_fire(Perturber *perturber, IrEvaluator *evaluator, const IrFunction *function);

#endif
