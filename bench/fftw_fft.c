/* The baseline for FFTs: batches of transforms by FFTW.
 * Usage: fftw_fft INPUT OUTPUT POINTS SIGN FRAMES, the last being those in a batch. Prints the
 * seconds from the first read to the last write. Its plans are kept in the file `wisdom`. */
#include <fcntl.h>
#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_PLANNING = 60 }; /* seconds */

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int transform_file(int input, int output, int points, int sign, int frames) {
    const size_t count = (size_t)frames * points;
    fftwf_complex *samples = fftwf_alloc_complex(count);
    fftwf_complex *spectra = fftwf_alloc_complex(count);
    fftwf_import_wisdom_from_filename("wisdom");
    fftwf_set_timelimit(LONGEST_PLANNING);
    fftwf_plan plan = fftwf_plan_many_dft(1, &points, frames, samples, NULL, 1, points, spectra,
                                          NULL, 1, points, sign, FFTW_PATIENT | FFTW_DESTROY_INPUT);
    fftwf_export_wisdom_to_filename("wisdom");
    const double start = seconds();
    ssize_t bytes = 0;
    while ((bytes = read(input, samples, sizeof *samples * count)) > 0) {
        fftwf_execute(plan);
        if (write(output, spectra, bytes) != bytes)
            break;
    }
    printf("%.9f\n", seconds() - start);
    fftwf_destroy_plan(plan);
    fftwf_free(samples);
    fftwf_free(spectra);
    return bytes != 0;
}

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv) {
    const int input = argc == 6 ? open(argv[1], O_RDONLY) : -1;
    const int output = input >= 0 ? open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    const int failed = output < 0 || transform_file(input, output, number(argv[3]), number(argv[4]),
                                                    number(argv[5]));
    if (failed)
        perror("fftw_fft INPUT OUTPUT POINTS SIGN FRAMES");
    return failed;
}
