/* A twin is a stream of this folder, written again as a plain C loop over a whole signal. */
#ifndef BENCH_STATE_TWINS_H
#define BENCH_STATE_TWINS_H

#include <stddef.h>
#include <stdint.h>

/* A complex sample is two of these. */
typedef union {
    int32_t i;
    uint32_t u;
    float f;
} Item;

typedef struct {
    const char *name; /* the stream's; NULL ends a list */
    /* Returns how many items it has written, which is at most twice the count. */
    size_t (*run)(const Item *restrict in, size_t count, Item *restrict out);
} Twin;

extern const Twin independent_twins[], affine_twins[], forgetful_twins[], dynamic_twins[];

static inline float wrapped(float phase) {
    if (phase > 3.1415927F)
        phase -= 6.2831855F;
    if (phase < -3.1415927F)
        phase += 6.2831855F;
    return phase;
}

#endif
