/* Usage: calls LIBRARY. Times a float->float library that was built as libunit, and prints the
 * nanoseconds of each kind of call on one line. Each is the least of several rounds. */
#include "common/instance.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST = 1 << 23, ROUNDS = 7, ITEMS_IN_ROUND = 1 << 18 };

static const MrInterface *unit;
static float *input, *output;

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double time_calls(bool is_serial, size_t count, int flags) {
    MrInstance *instance = NULL;
    int status = unit->create(&instance, &(MrSettings){"host", .is_serial = is_serial});
    const size_t calls = count < ITEMS_IN_ROUND ? ITEMS_IN_ROUND / count : 1;
    double least = 1e30;
    for (int round = 0; round < ROUNDS && status == MR_OK; round++) {
        const double start = nanoseconds();
        for (size_t call = 0; call < calls && status == MR_OK; call++)
            status = unit->run(instance, &(MrChunk){input + call * count, .count = count},
                               &(MrChunk){output, .count = 2 * (size_t)LONGEST}, flags);
        const double each = (nanoseconds() - start) / (double)calls;
        least = each < least ? each : least;
    }
    if (status != MR_OK) {
        fputs(unit->message(instance), stderr);
        exit(EXIT_FAILURE);
    }
    unit->destroy(instance);
    return least;
}

int main(int argc, char **argv) {
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    const MrInterface *(*entry)(void) = library ? dlsym(library, "unit_interface") : NULL;
    input = malloc(sizeof *input * LONGEST);
    output = malloc(2 * sizeof *output * LONGEST);
    if (!entry || !input || !output)
        return EXIT_FAILURE;
    unit = entry();
    unsigned seed = 1;
    for (size_t i = 0; i < LONGEST; i++)
        input[i] = (float)rand_r(&seed) / (float)RAND_MAX - 0.5F;
    const int whole = MR_FRESH | MR_FINISH;
    printf("%f ", time_calls(false, LONGEST, whole) / LONGEST);
    printf("%f ", time_calls(true, LONGEST, whole) / LONGEST);
    printf("%f ", time_calls(false, 4096, 0) / 4096);
    printf("%f ", time_calls(false, 32768, 0) / 32768);
    printf("%f ", time_calls(false, 1000, 0));
    printf("%f\n", time_calls(false, 1000, whole));
    return EXIT_SUCCESS;
}
