/* Runs one firing with constants concrete and stream items symbolic.
 *
 * Ints are tracked as intervals. A branch on data runs both ways. A loop on data, or any loop once
 * the budget is spent, runs once with everything that it writes unknown. So the findings hold for
 * every firing; a larger budget only adds to them. */
#ifndef IR_INTERPRET_RANGES_H
#define IR_INTERPRET_RANGES_H

#include "ir/graph/graph.h"

typedef struct IrRanges IrRanges;

/* The body makes no calls. The budget counts the expressions and elements visited. */
IrRanges *ir_find_ranges(Arena *arena, IrBody body, int64_t budget);
void ir_ranges_free(IrRanges *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrRanges, ir_ranges_free)

/* Whether a firing may read what a field or array held before anything was stored in it. */
bool ir_ranges_reads_initial(const IrRanges *trace, const IrVariable *variable);

/* The furthest fixed position past the window that is peeked at, and where; or NULL. */
const MrSite *ir_ranges_overreach(const IrRanges *trace, int32_t *position);

/* Sets the filter's work, risk and sources. `applied` is the body as it will run. */
void ir_ranges_describe(const IrRanges *trace, IrBlock applied, IrFilter *filter);

IrWork ir_ranges_work(const IrRanges *trace);
/* How much of the budget it took. */
int64_t ir_ranges_steps(const IrRanges *trace);

/* The body without the checks that cannot fail and the zeroing that nothing sees, with exact
 * arithmetic marked, and with a local array that is only copied to the output replaced by it. */
IrBlock ir_ranges_apply(const IrRanges *trace);

#endif
