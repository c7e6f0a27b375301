/* The twins of forgetful.str. */
#include "bench/state/twins.h"

#include <math.h>

static size_t agc(const Item *restrict in, size_t count, Item *restrict out) {
    float gain = 1;
    for (size_t i = 0; i < count; i++) {
        out[i].f = gain * in[i].f;
        gain += 0.01F * (0.5F - fabsf(out[i].f));
    }
    return count;
}

static size_t compressor(const Item *restrict in, size_t count, Item *restrict out) {
    float envelope = 0;
    for (size_t i = 0; i < count; i++) {
        const float x = in[i].f;
        envelope += (fabsf(x) > envelope ? 0.1F : 0.005F) * (fabsf(x) - envelope);
        out[i].f = envelope > 0.25F ? x * powf(0.25F / envelope, 0.75F) : x;
    }
    return count;
}

static size_t pll(const Item *restrict in, size_t count, Item *restrict out) {
    float phase = 0;
    float frequency = 0;
    for (size_t i = 0; i < count / 2; i++) {
        const float error = in[2 * i + 1].f * cosf(phase) - in[2 * i].f * sinf(phase);
        frequency += 0.001F * error;
        phase = wrapped(phase + (frequency + 0.05F * error));
        out[i].f = frequency;
    }
    return count / 2;
}

static size_t costas(const Item *restrict in, size_t count, Item *restrict out) {
    float phase = 0;
    float frequency = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        const float real = in[i].f * cosf(phase) + in[i + 1].f * sinf(phase);
        const float imag = in[i + 1].f * cosf(phase) - in[i].f * sinf(phase);
        const float error = (real > 0 ? imag : -imag) - (imag > 0 ? real : -real);
        frequency += 0.001F * error;
        phase = wrapped(phase + (frequency + 0.05F * error));
        out[i].f = real;
        out[i + 1].f = imag;
    }
    return count;
}

static size_t viterbi(const Item *restrict in, size_t count, Item *restrict out) {
    enum { STATES = 16 };
    int32_t first[2 * STATES];
    int32_t second[2 * STATES];
    int32_t metric[STATES] = {0};
    uint32_t survivor[STATES] = {0};
    for (int r = 0; r < 2 * STATES; r++) {
        first[r] = 2 * __builtin_parity(r & 023) - 1;
        second[r] = 2 * __builtin_parity(r & 035) - 1;
    }
    for (size_t i = 0; i < count / 2; i++) {
        const int32_t a = in[2 * i].i;
        const int32_t b = in[2 * i + 1].i;
        int32_t sum[STATES];
        uint32_t path[STATES];
        for (int s = 0; s < STATES; s++) {
            const int32_t low = metric[s / 2] + a * first[s] + b * second[s];
            const int32_t high = metric[s / 2 + 8] + a * first[s + 16] + b * second[s + 16];
            const uint32_t from_low = survivor[s / 2];
            const uint32_t from_high = survivor[s / 2 + 8];
            sum[s] = high > low ? high : low;
            path[s] = (high > low ? from_high : from_low) << 1 | (s & 1);
        }
        for (int s = 0; s < STATES; s++) {
            metric[s] = sum[s] - sum[0];
            survivor[s] = path[s];
        }
        out[i].u = survivor[0] >> 31;
    }
    return count / 2;
}

static size_t toggle(const Item *restrict in, size_t count, Item *restrict out) {
    int32_t on = 0;
    for (size_t i = 0; i < count; i++)
        out[i].i = on ^= in[i].i == 1;
    return count;
}

const Twin forgetful_twins[] = {
    {"AGC", agc},         {"Compressor", compressor}, {"PLL", pll}, {"Costas", costas},
    {"Viterbi", viterbi}, {"Toggle", toggle},         {0}};
