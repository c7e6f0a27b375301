/* Range analysis: the domain of the abstract interpreter in which every int is an interval. It runs
 * one firing, proves which checks cannot fail, and counts the firing's operations.
 *
 * A loop on data, or any loop once the budget is spent, runs once with everything that it writes
 * unknown. So the findings hold for every firing, and a larger budget only adds to them. */
#ifndef IR_INTERPRET_RANGES_H
#define IR_INTERPRET_RANGES_H

#include "ir/graph/graph.h"
#include "ir/interpret/origins.h"

enum { IR_LONGEST_TRACKED = 1 << 17 }; /* scalars; a longer array is unknown as a whole */

enum { IR_RANGES_BUDGET = 50000 }; /* for code that has been analysed once already */

/* What has been seen of a check or of integer arithmetic, on every visit together. */
enum { IR_SEEN = 1, IR_UNSAFE = 2 };

typedef struct {
    IrWork work;
    int64_t steps;           /* how much of the budget the analysis took */
    const MrSite *overreach; /* the furthest peek at a constant position past the window, or NULL */
    int32_t furthest;        /* that position */
    bool may_not_end;        /* it has a while loop that could not be followed */

    /* The rest is private to ranges.c and apply_ranges.c. */
    Arena *arena, *scratch;
    IrBody body;
    GHashTable *storage;  /* variable to its Storage */
    GHashTable *marks;    /* expression to its marks */
    GHashTable *limits;   /* comparison in a loop's condition to the most on its right */
    bool is_in_condition; /* of a loop that could not be followed */
    double weight;        /* how many trips the current statement stands for */
    IrRecentValues recent;
    const IrVariable *staging; /* a local array of which the output is a copy */
    bool staging_refuted;
} IrRanges;

/* The body makes no calls. The budget counts the expressions and elements visited. */
IrRanges *ir_find_ranges(Arena *arena, IrBody body, int64_t budget);
void ir_ranges_free(IrRanges *ranges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrRanges, ir_ranges_free)

/* Whether a firing may read what a field or array held before anything was stored in it. */
bool ir_ranges_reads_initial(const IrRanges *ranges, const IrVariable *variable);

/* The most that the right side of a comparison can be, in the condition of a loop that could not be
 * followed. It is INT32_MAX if nothing is known. */
int32_t ir_ranges_limit(const IrRanges *ranges, const IrExpression *comparison);

/* The body without the checks that cannot fail and the zeroing that nothing sees, with exact
 * arithmetic marked, and with a local array that is only copied to the output replaced by it. */
IrBlock ir_ranges_apply(const IrRanges *ranges);

/* Sets the filter's `work` and `operations` anew, after its work function has changed. */
void ir_count_work(Arena *arena, IrFilter *filter);
/* Sets those, `may_fault` and `sources`. `applied` is the body as it will run. */
void ir_ranges_describe(const IrRanges *ranges, IrBlock applied, IrFilter *filter);

#endif
