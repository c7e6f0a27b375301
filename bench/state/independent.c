/* The twins of independent.str. */
#include "bench/state/twins.h"

#include <math.h>

static size_t oscillator(const Item *restrict in, size_t count, Item *restrict out) {
    float phase = 0;
    for (size_t i = 0; i < count; i++) {
        out[i].f = in[i].f * cosf(phase);
        phase += 0.1234F;
        if (phase > 3.1415927F)
            phase -= 6.2831855F;
    }
    return count;
}

static size_t whitening(const Item *restrict in, size_t count, Item *restrict out) {
    uint32_t bits = 1;
    for (size_t i = 0; i < count; i++) {
        const uint32_t next = (bits >> 22 ^ bits >> 17) & 1;
        bits = (bits << 1 | next) & 0x7fffff;
        out[i].u = in[i].u ^ next;
    }
    return count;
}

static size_t dither(const Item *restrict in, size_t count, Item *restrict out) {
    uint32_t seed = 1;
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        out[i].f = in[i].f + (float)((int32_t)seed >> 8) * 0x1p-23F;
    }
    return count;
}

const Twin independent_twins[] = {
    {"Oscillator", oscillator}, {"Whitening", whitening}, {"Dither", dither}, {0}};
