/* The compiler's side of common/recurrence.h: folds nodes into one filter with static rates, and
 * finds the way to each field of its state. */
#ifndef IR_RECURRENCE_RECURRENCE_H
#define IR_RECURRENCE_RECURRENCE_H

#include "ir/graph/graph.h"

enum {
    IR_LONGEST_SHIFTED = 64, /* scalars of a delay; a longer one makes a long feedback loop */
    IR_LONGEST_RING = 1 << 20,
    IR_SHORTEST_WINDOW = 16, /* scalars under a dynamic pop rate, so that lanes can load vectors */
};

/* Under a dynamic rate, a firing's output ends with these words. */
enum { IR_TALLY_PUSHED, IR_TALLY_FIRED, IR_TALLY_LENGTH };

typedef struct {
    const IrNode *first, *last;
    IrFilter *filter;
    MrRecurrence table; /* without its kernels */
    int32_t delay;      /* iterations of a long feedback loop in one firing, or 0 */
    int32_t stateful;   /* its filters that have state, unless they are in a feedback loop */
    int32_t rings;      /* the fields that hold its items */
    /* Under a dynamic pop rate: how far ahead the next firing starts, and the scalars that it may
     * read from there. */
    const IrVariable *countdown;
    int32_t window;
    const IrVariable *position; /* if it prints: the scalars that it has popped */
    bool has_float_input;
    /* Set with the ways. */
    const char **names; /* of the fields */
    bool has_cycle_to_guess, has_scan, is_mostly_slice;
    /* By MrKeep: the operations of a firing, or HUGE_VAL for a slice that cannot stand in for the
     * kernel, since it calls a function that lanes may round otherwise. */
    double operations[MR_KEEP_COUNT];
    IrWork work[MR_KEEP_COUNT];
    int64_t fading; /* firings in which its scanned fields forget; MR_UNLIMITED if some never do */
    bool misses_on_noise; /* its guesses were tried on noise, and did not come true */
} IrRecurrence;

/* fold.c: takes the nodes with ids from `first` to `last`, whose filters have no effects, or one
 * sink that prints. Gives NULL if they are too much for one firing. */
IrRecurrence *ir_fold(Arena *arena, const IrGraph *graph, int32_t first, int32_t last);

/* rings.c: makes a long feedback loop of one filter with static rates, if it has that form. */
void ir_fold_laps(Arena *arena, IrRecurrence *recurrence);

/* static_rates.c: the work of a filter with bounded dynamic rates, with static ones as MrRecurrence
 * describes them. The recurrence has no countdown if only its push rate varies. */
IrBody ir_make_rates_static(Arena *arena, IrRecurrence *recurrence, MrRates *rates);

/* prints.c: the work of a sink, with records in place of prints. Its last field is its position. */
IrBody ir_record_prints(Arena *arena, IrBody work, const GPtrArray *fields, MrRates *rates);
bool ir_always_prints(IrBlock block);

/* ways.c: with `reorders`, floats may be scanned. */
void ir_find_ways(Arena *arena, IrRecurrence *recurrence, bool reorders);
/* Sets `misses_on_noise`. Only predictions use that, since the real input may suit it better. */
void ir_try_guesses(IrRecurrence *recurrence);
/* The part of its work that a kernel keeps. */
IrBlock ir_recurrence_code(Arena *arena, const IrRecurrence *recurrence, MrKeep keep);

/* wide_items.c: lets the reader of a double or a long take it from its writer, and not from the
 * two words in one of these arrays. */
IrBlock ir_forward_wide_items(Arena *arena, IrBlock iteration, const GPtrArray *channels);

#endif
