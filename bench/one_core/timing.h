/* The clock and the input of this folder's programs. */
#ifndef BENCH_ONE_CORE_TIMING_H
#define BENCH_ONE_CORE_TIMING_H

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    float *floats;
    size_t count; /* 0 if the file cannot be mapped */
} Mapping;

static inline double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline Mapping map_input(void) {
    const int file = open("in.bin", O_RDONLY);
    const size_t bytes = lseek(file, 0, SEEK_END);
    float *floats = mmap(NULL, bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    close(file);
    return (Mapping){floats, floats == MAP_FAILED ? 0 : bytes / sizeof(float)};
}

#endif
