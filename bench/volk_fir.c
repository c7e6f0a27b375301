/* The baseline for fir.str: one VOLK dot product for each output.
 * Usage: volk_fir INPUT OUTPUT. Prints the seconds from the first read to the last write.
 * Without arguments, lists the implementations that take unaligned input. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <volk/volk.h>

enum { TAPS = 128, BLOCK = 16384 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int filter_file(FILE *input, FILE *output) {
    _Alignas(64) float weights[TAPS];
    _Alignas(64) float samples[BLOCK + TAPS];
    _Alignas(64) float results[BLOCK];
    for (int i = 0; i < TAPS; i++)
        weights[i] = sinf((float)(i + 1)) / (float)(i + 1);
    /* The first call chooses the implementation. */
    volk_32f_x2_dot_prod_32f_u(results, weights, weights, TAPS);

    const double start = seconds();
    const size_t history = fread(samples, sizeof(float), TAPS - 1, input);
    for (size_t count = 0; (count = fread(samples + history, sizeof(float), BLOCK, input)) > 0;) {
        for (size_t i = 0; i < count; i++)
            volk_32f_x2_dot_prod_32f_u(&results[i], samples + i, weights, TAPS);
        if (fwrite(results, sizeof(float), count, output) != count)
            return 1;
        memmove(samples, samples + count, sizeof(float) * history);
    }
    if (fflush(output) != 0)
        return 1;
    printf("%.9f\n", seconds() - start);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 1) {
        const volk_func_desc_t choices = volk_32f_x2_dot_prod_32f_get_func_desc();
        for (size_t i = 0; i < choices.n_impls; i++)
            if (!choices.impl_alignment[i])
                puts(choices.impl_names[i]);
        return 0;
    }
    FILE *input = argc == 3 ? fopen(argv[1], "rb") : NULL;
    FILE *output = input ? fopen(argv[2], "wb") : NULL;
    const int failed = !output || filter_file(input, output);
    if (failed)
        perror("volk_fir INPUT OUTPUT");
    if (input)
        fclose(input);
    if (output)
        fclose(output);
    return failed;
}
