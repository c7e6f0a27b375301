/* Keeps an FFT convolution as accurate as the sums that it stands for.
 *
 * A transform spreads the rounding error of its loudest input over all its outputs. That is
 * harmless for an output whose own window holds an input of about that size, and wrong for one that
 * weighs only silence or a quiet passage. The guard finds such outputs, and has them computed
 * again.
 *
 * A frame is what one firing of the form pops or pushes; its scalars are the columns of the input
 * and the rows of the output. A run is a few neighbouring frames. The ceiling of a transform is the
 * largest magnitude that enters it.
 *
 *     input runs     | 0 | 1 | 2 | 3 | 4 | 5 |     the peak of each is measured, by column
 *     first output   [---- window ----]
 *     last output       [---- window ----]         of output run 0
 *                    | t | c | c | c | t |         touched by some output, or covered by all
 *
 * The peaks of the covered runs give a least size for the largest input of each output, and those
 * of the touched runs a greatest. From the least follows the output's limit: the highest ceiling at
 * which a transform is accurate enough for it. Outputs above their limit are tried again by a
 * transform without the louder inputs, or else summed directly. */
#ifndef IR_LINEAR_GUARD_H
#define IR_LINEAR_GUARD_H

#include "ir/linear/linear.h"

typedef struct IrGuard IrGuard;

/* The longest run, in frames of so many scalars, that every row of the form is sure to cover. It is
 * 0 where the guard cannot work, because the weights have too many gaps or an extreme size. */
int32_t ir_guard_run_length(const IrLinear *form, int32_t frame);

/* Appends the measuring of a window of `points` frames to the body. It gives `firings` frames. */
IrGuard *ir_guard_start(Arena *arena, const IrLinear *form, int32_t points, int32_t firings,
                        int32_t run_length, IrBody *body);

/* After the first transform: appends the finding of each output's limit. */
void ir_guard_find_limits(IrGuard *guard);

/* Appends a loop that runs `transform` again, at most so often, each time with a lower ceiling. The
 * transform loads and stores through the two functions below. */
void ir_guard_retry(IrGuard *guard, IrBlock transform, int32_t retries);
/* Whether the scalar of the input at that index is under the ceiling. */
const IrExpression *ir_guard_admits(const IrGuard *guard, const IrExpression *index);
/* Whether the output in that frame and row takes its value from this retry. */
const IrExpression *ir_guard_accepts(const IrGuard *guard, IrBlock *block,
                                     const IrExpression *frame, const IrExpression *row);

/* Appends the direct sums of the outputs that are still in doubt, makes silence and whole sums
 * exact, and applies the rows' finishes. */
void ir_guard_finish(IrGuard *guard);

#endif
