/* The twins of dynamic.str. */
#include "bench/state/twins.h"

#include <math.h>

static size_t correlator(const Item *restrict in, size_t count, Item *restrict out) {
    static const float code[13] = {1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1};
    size_t pushed = 0;
    for (size_t i = 0; i + 13 <= count; i++) {
        float score = 0;
        for (size_t j = 0; j < 13; j++)
            score += code[j] * in[i + j].f;
        if (score > 6)
            out[pushed++].f = score;
    }
    return pushed;
}

static size_t trigger(const Item *restrict in, size_t count, Item *restrict out) {
    size_t pushed = 0;
    int32_t width = 0;
    for (size_t i = 0; i < count; i++) {
        if (width > 0 && in[i].f < -0.2F) {
            out[pushed++].i = width;
            width = 0;
        } else if (width > 0 || in[i].f > 0.2F) {
            width++;
        }
    }
    return pushed;
}

static size_t timing(const Item *restrict in, size_t count, Item *restrict out) {
    size_t pushed = 0;
    float offset = 0;
    float last = 0;
    for (size_t i = 0; i + 5 <= count;) {
        const float y = in[i].f + offset * (in[i + 1].f - in[i].f);
        const float step = 0.02F * ((last > 0 ? y : -y) - (y > 0 ? last : -last));
        out[pushed++].f = last = y;
        offset += 4 + (step < -0.5F ? -0.5F : step > 0.5F ? 0.5F : step);
        const int whole = (int)offset;
        offset -= (float)whole;
        i += whole;
    }
    return pushed;
}

static size_t deframer(const Item *restrict in, size_t count, Item *restrict out) {
    size_t pushed = 0;
    int32_t ones = 0;
    int32_t value = 0;
    int32_t length = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t next = in[i].i;
        if (next == 0 && ones == 6) {
            out[pushed++].i = -1;
            value = length = 0;
        } else if (next == 1 || ones != 5) {
            value |= next << length;
            if (++length == 8) {
                out[pushed++].i = value;
                value = length = 0;
            }
        }
        ones = next == 1 ? ones + 1 : 0;
    }
    return pushed;
}

static size_t gate(const Item *restrict in, size_t count, Item *restrict out) {
    size_t pushed = 0;
    for (size_t i = 0; i < count; i++)
        if (in[i].f > 0.9F)
            out[pushed++] = in[i];
    return pushed;
}

const Twin dynamic_twins[] = {{"Correlator", correlator}, {"Trigger", trigger}, {"Timing", timing},
                              {"Deframer", deframer},     {"Gate", gate},       {0}};
