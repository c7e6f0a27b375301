/* Runs one firing with constants concrete and stream items symbolic.
 *
 * Ints are tracked as intervals. A branch on data runs both ways. A loop on data, or any loop once
 * the budget is spent, runs once with everything that it writes unknown. So the findings hold for
 * every firing; a larger budget only adds to them. */
#ifndef IR_INTERPRET_RANGES_H
#define IR_INTERPRET_RANGES_H

#include "ir/graph/graph.h"

typedef struct IrTrace IrTrace;

/* The body makes no calls. The budget counts the expressions and elements visited. */
IrTrace *ir_trace(Arena *arena, IrBody body, int64_t budget);
void ir_trace_free(IrTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrTrace, ir_trace_free)

/* Whether a firing may read what a field or array held before anything was stored in it. */
bool ir_trace_reads_initial(const IrTrace *trace, const IrVariable *variable);

/* The furthest fixed position past the window that is peeked at, and where; or NULL. */
const MrSite *ir_trace_overreach(const IrTrace *trace, int32_t *position);

/* Sets the filter's work, risk and sources. `applied` is the body as it will run. */
void ir_trace_describe(const IrTrace *trace, IrBlock applied, IrFilter *filter);

IrWork ir_trace_work(const IrTrace *trace);
/* How much of the budget it took. */
int64_t ir_trace_steps(const IrTrace *trace);

/* The body without the checks that cannot fail and the zeroing that nothing sees, with exact
 * arithmetic marked, and with a local array that is only copied to the output replaced by it. */
IrBlock ir_trace_apply(const IrTrace *trace);

#endif
