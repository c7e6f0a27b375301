/* What a compiled kernel and the stand-in's driver know of each other. It is both C and C++, and
 * includes nothing, since NVRTC has no headers. */
#ifndef TESTS_CUDA_STAND_IN_KERNEL_H
#define TESTS_CUDA_STAND_IN_KERNEL_H

enum { STAND_IN_WARP = 32, STAND_IN_MOST_PARAMETERS = 32 };

typedef struct {
    unsigned x, y, z;
} StandInIndex;

/* Where the running thread is. */
typedef struct {
    StandInIndex thread, block, block_size, grid_size;
    unsigned lane;
    void *shared;
} StandInPlace;

/* A module has one of these for each kernel, under the kernel's name after "stand_in_kernel_". */
typedef struct {
    void (*run)(void **arguments);
    int most_threads; /* from __launch_bounds__ */
    int flushes_denormals;
    int parameter_count;
    struct {
        int bytes, is_pointer;
    } parameters[STAND_IN_MOST_PARAMETERS];
} StandInKernel;

/* The lanes of a warp that met, and the value that each brought. */
typedef struct {
    unsigned lanes;
    const unsigned long long *values;
} StandInExchange;

extern StandInPlace stand_in_place;

/* Waits for the block's other threads. The result is how many brought a `vote` other than 0. */
int stand_in_barrier(int line, int vote);
/* Waits for the lanes in `mask` that have not ended. */
StandInExchange stand_in_exchange(unsigned mask, unsigned long long value);

#endif
