/* The twins of affine.str. */
#include "bench/state/twins.h"

#include <math.h>

static size_t cic(const Item *restrict in, size_t count, Item *restrict out) {
    uint32_t sums[3] = {0};
    uint32_t lasts[3] = {0};
    for (size_t i = 0; i < count / 16; i++) {
        for (size_t j = 0; j < 16; j++) {
            sums[0] += in[16 * i + j].u;
            sums[1] += sums[0];
            sums[2] += sums[1];
        }
        uint32_t x = sums[2];
        for (int stage = 0; stage < 3; stage++) {
            const uint32_t difference = x - lasts[stage];
            lasts[stage] = x;
            x = difference;
        }
        out[i].u = x;
    }
    return count / 16;
}

static size_t scrambler(const Item *restrict in, size_t count, Item *restrict out) {
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        out[i].u = (in[i].u ^ bits >> 11 ^ bits >> 16) & 1;
        bits = bits << 1 | out[i].u;
    }
    return count;
}

static size_t running_crc(const Item *restrict in, size_t count, Item *restrict out) {
    uint32_t crc = 0xffff;
    for (size_t i = 0; i < count; i++) {
        const uint32_t feedback = (crc >> 15 ^ in[i].u) & 1;
        out[i].u = crc = (crc << 1 ^ feedback * 0x1021) & 0xffff;
    }
    return count;
}

static size_t notch(const Item *restrict in, size_t count, Item *restrict out) {
    float x[2] = {0};
    float y[2] = {0};
    for (size_t i = 0; i < count; i++) {
        out[i].f = in[i].f - 1.9F * x[0] + x[1] + 1.89905F * y[0] - 0.99900025F * y[1];
        x[1] = x[0];
        x[0] = in[i].f;
        y[1] = y[0];
        y[0] = out[i].f;
    }
    return count;
}

static size_t dc_blocker(const Item *restrict in, size_t count, Item *restrict out) {
    float last = 0;
    float level = 0;
    for (size_t i = 0; i < count; i++) {
        out[i].f = level = in[i].f - last + 0.9995F * level;
        last = in[i].f;
    }
    return count;
}

static size_t running_rms(const Item *restrict in, size_t count, Item *restrict out) {
    float ring[256] = {0};
    float sum = 0;
    for (size_t i = 0; i < count; i++) {
        const float power = in[i].f * in[i].f;
        sum += power - ring[i % 256];
        ring[i % 256] = power;
        out[i].f = sqrtf(fabsf(sum) / 256);
    }
    return count;
}

static size_t fm_modulator(const Item *restrict in, size_t count, Item *restrict out) {
    float phase = 0;
    for (size_t i = 0; i < count; i++) {
        phase = wrapped(phase + 0.5F * in[i].f);
        out[2 * i].f = cosf(phase);
        out[2 * i + 1].f = sinf(phase);
    }
    return 2 * count;
}

static size_t combs(const Item *restrict in, size_t count, Item *restrict out) {
    enum { LONG = 1116, SHORT = 341 };
    float first[LONG] = {0};
    float second[SHORT] = {0};
    for (size_t i = 0, a = 0, b = 0; i < count; i++) {
        first[a] = in[i].f + 0.75F * first[a];
        out[i].f = second[b] = first[a] + 0.75F * second[b];
        a = a + 1 == LONG ? 0 : a + 1;
        b = b + 1 == SHORT ? 0 : b + 1;
    }
    return count;
}

const Twin affine_twins[] = {{"CIC", cic},
                             {"Scrambler", scrambler},
                             {"RunningCRC", running_crc},
                             {"Notch", notch},
                             {"DCBlocker", dc_blocker},
                             {"RunningRMS", running_rms},
                             {"FMModulator", fm_modulator},
                             {"Combs", combs},
                             {0}};
