/* A trial runs a filter's code on made-up input, to see how its state behaves. What it shows is
 * only a hint, but a wrong one costs no more than time, since the run time checks every seam. */
#ifndef IR_RECURRENCE_TRIAL_H
#define IR_RECURRENCE_TRIAL_H

#include "common/affine.h"
#include "ir/graph/graph.h"

typedef struct IrTrial IrTrial;

/* `block` is a slice of the filter's work. Its input is random: floats below 1, or else bits. */
IrTrial *ir_trial(Arena *arena, const IrFilter *filter, IrBlock block, bool has_float_input);

/* Those that take `fields` look only at that set. All fail if the code faults or is too slow. */

/* The first firing from which the fields repeat, and how often they do, if within `most`. */
bool ir_trial_repeats(IrTrial *trial, GHashTable *fields, int32_t most, int32_t *settle,
                      int32_t *period);
/* Whether runs that start with different values of them soon come to agree. */
bool ir_trial_forgets(IrTrial *trial, GHashTable *fields);
/* Whether such runs still differ after `most` firings, or as many as there is time for. */
bool ir_trial_remembers(IrTrial *trial, GHashTable *fields, uint32_t most);
/* Whether the field steps by one from each value below `length`, and wraps to 0. The code reads
 * nothing else, so this is a proof. */
bool ir_trial_counts_round(IrTrial *trial, const IrVariable *field, int32_t length);
/* The bits of a field that were seen to change. */
uint64_t ir_trial_changed_bits(IrTrial *trial, const IrVariable *field);
bool ir_trial_measure(IrTrial *trial, MrAffineMap *map);
/* Whether a map of ints that has been measured foretells other firings. */
bool ir_trial_confirms(IrTrial *trial, MrAffineMap *map);

#endif
