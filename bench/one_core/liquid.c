/* The jobs in liquid-dsp. A form is one of its kinds of object. */
#include "bench/one_core/peer.h"

#include <complex.h>
#include <liquid/liquid.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DECIMATION = 10, INTERPOLATION = 4, POINTS = 1024, MOST_SECTIONS = 16 };

static int filter(const Peer *peer, float *input, float *output) {
    firfilt_rrrf_execute_block(peer->object, input, peer->taken, output);
    return peer->taken;
}

static int filter_by_fft(const Peer *peer, float *input, float *output) {
    fftfilt_rrrf_execute(peer->object, input, output);
    return peer->taken;
}

static int decimate(const Peer *peer, float *input, float *output) {
    firdecim_crcf_execute_block(peer->object, (float complex *)input, peer->taken / 2 / DECIMATION,
                                (float complex *)output);
    return peer->taken / DECIMATION;
}

static int interpolate(const Peer *peer, float *input, float *output) {
    firinterp_rrrf_execute_block(peer->object, input, peer->taken, output);
    return peer->taken * INTERPOLATION;
}

static int filter_by_sections(const Peer *peer, float *input, float *output) {
    iirfilt_rrrf_execute_block(peer->object, input, peer->taken, output);
    return peer->taken;
}

static int discriminate(const Peer *peer, float *input, float *output) {
    freqdem_demodulate_block(peer->object, (float complex *)input, peer->taken / 2, output);
    return peer->taken / 2;
}

static int transform(const Peer *peer, float *input, float *output) {
    float complex *frames = peer->frames;
    memcpy(frames, input, sizeof *frames * POINTS);
    fft_execute(peer->object);
    memcpy(output, frames + POINTS, sizeof *frames * POINTS);
    return peer->taken;
}

static iirfilt_rrrf create_sections(const float *coefficients, int count) {
    float numerators[MOST_SECTIONS][3];
    float denominators[MOST_SECTIONS][3];
    for (int i = 0; i < count; i++, coefficients += 5) {
        memcpy(numerators[i], coefficients, sizeof numerators[i]);
        denominators[i][0] = 1;
        memcpy(&denominators[i][1], coefficients + 3, 2 * sizeof(float));
    }
    return iirfilt_rrrf_create_sos(numerators[0], denominators[0], count);
}

static Peer create_transform(void) {
    float complex *frames = aligned_alloc(64, sizeof *frames * 2 * POINTS);
    return (Peer){transform, 2 * POINTS,
                  fft_create_plan(POINTS, frames, frames + POINTS, LIQUID_FFT_FORWARD, 0), frames};
}

Peer peer_create(const char *form, Coefficients *given, int block) {
    float *coefficients = given->values;
    const int count = given->count;
    if (strcmp(form, "firfilt") == 0)
        return (Peer){filter, block, firfilt_rrrf_create(coefficients, count)};
    if (strcmp(form, "fftfilt") == 0) {
        const int length = block < count ? count : block;
        return (Peer){filter_by_fft, length, fftfilt_rrrf_create(coefficients, count, length)};
    }
    if (strcmp(form, "firdecim") == 0)
        return (Peer){decimate, 2 * DECIMATION * block,
                      firdecim_crcf_create(DECIMATION, coefficients, count)};
    if (strcmp(form, "firinterp") == 0)
        return (Peer){interpolate, block,
                      firinterp_rrrf_create(INTERPOLATION, coefficients, count)};
    if (strcmp(form, "iirfilt") == 0 && count <= 5 * MOST_SECTIONS)
        return (Peer){filter_by_sections, block, create_sections(coefficients, count / 5)};
    if (strcmp(form, "freqdem") == 0)
        return (Peer){discriminate, 2 * block, freqdem_create((float)(0.5 / M_PI))};
    return strcmp(form, "fft") == 0 ? create_transform() : (Peer){0};
}
