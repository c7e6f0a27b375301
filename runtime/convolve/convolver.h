/* Fires a long linear filter by partitioned convolution, with no delay.
 *
 * The numbers that a firing pops are the columns of a frame, and those that it pushes the rows.
 * Output n of a row weighs frames n to n + taps - 1. Cut outputs and frames into blocks of one
 * size, and these weights fall into squares, each of which is one product of spectra:
 *
 *                  input blocks  | 0 | 1 | 2 | 3 | 4 | 5 |
 *     output block 0             | \ | # | # | # | \ |          #  dense: every output weighs
 *     output block 1                 | \ | # | # | # | \ |         every input
 *
 * A dense square is always safe. Its input has arrived when its first output is due, and it spreads
 * rounding errors only among outputs that weigh their cause. Any other square is taken whole only
 * if its input has arrived, and is not much louder than what every output weighs anyway. Otherwise
 * it is cut into the smaller squares of the next level, and at the last level it is summed
 * directly.
 *
 * So a file goes through large blocks alone, a live pipe gets each output as soon as its window is
 * full, and each output's error is bounded by its own inputs. */
#ifndef RUNTIME_CONVOLVE_CONVOLVER_H
#define RUNTIME_CONVOLVE_CONVOLVER_H

#include "common/linear.h"

typedef struct MrConvolver MrConvolver;

/* It takes little time and memory until it is first used. */
MrConvolver *mr_convolver_create(const MrLinear *filter);
/* Forgets the input, but keeps the spectra of the weights. */
void mr_convolver_rewind(MrConvolver *convolver);
/* Takes NULL too. */
void mr_convolver_destroy(MrConvolver *convolver);

/* Runs `count` firings from the one numbered `first`, whose tapes start at `input` and `output`.
 * Unless they follow those of the last call, what the filter keeps of earlier input counts as 0. */
void mr_convolve(MrConvolver *convolver, int64_t first, int64_t count, const MrScalar *input,
                 MrScalar *output);

#endif
