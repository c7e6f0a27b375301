/* Which rewrites of a weighted sum keep exact what is exact as written.
 *
 * Reordering a sum of products with arbitrary weights only changes its rounding. Two kinds of sum
 * have no rounding to change, and programs count on that:
 *
 * - A whole sum has weights that are small whole multiples of one power of two, its unit. It is
 *   exact for small whole inputs, as in a correlator or a moving sum.
 * - A difference is a whole sum whose weights add up to 0. It is exact for inputs that lie close
 *   together, however large they are.
 *
 * Any other sum of several products is a rounded sum. */
#ifndef IR_LINEAR_EXACTNESS_H
#define IR_LINEAR_EXACTNESS_H

#include "ir/linear/linear.h"

typedef struct {
    int32_t count;    /* of the weights that are not 0 */
    double total;     /* of the weights */
    double magnitude; /* the total of their magnitudes */
    double unit;      /* of a whole sum; otherwise 0 */
} IrRowSummary;

IrRowSummary ir_summarise_row(const IrLinear *form, int64_t row);

/* Scales the row by a factor, or divides it. The factor goes into the weights unless the sum is
 * whole and would not stay so; then it goes into the finish. */
void ir_scale_row(IrLinear *form, int64_t row, double factor, bool divides);

/* The factor by which a finish scales its sum. */
double ir_finish_factor(IrFinish finish);

/* What is true of the rows that feed one row of a later form. It starts zeroed. */
typedef struct {
    IrRow last;
    bool has_arithmetic; /* some row is more than a copy */
    bool has_exact_row;  /* some row is not a rounded sum */
    bool has_difference, has_scale, has_offset, has_fragile_row;
} IrFeeders;

void ir_add_feeder(IrFeeders *feeders, IrRow row, IrRowSummary summary);

/* Whether the row only passes one scalar on. */
bool ir_is_copy(IrRow row, IrRowSummary summary);

/* Whether a row that was composed from these feeders and a later row is fragile. */
bool ir_composes_to_fragile(IrFeeders feeders, IrRow later, IrRowSummary summary);

/* Whether the form may run in place of its source: no row is fragile, and its type holds its
 * weights with all their digits. */
bool ir_can_replace_source(const IrLinear *form);

#endif
