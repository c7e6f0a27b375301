/* What the compiler and the run time need to know of the processor that they run on. */
#ifndef COMMON_PROCESSOR_H
#define COMMON_PROCESSOR_H

#include <stdbool.h>

/* The floats in its widest vectors. Code built for a width also uses the other instructions that
 * are tested here, which codegen/target/host.inc turns on. */
static inline int mr_processor_width(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 4;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")
               ? 16
               : 8;
#else
    return 4;
#endif
}

/* Only on x86-64 does code for wider vectors need instructions that a processor may lack. */
static inline bool mr_processor_runs(int width) {
#ifdef __x86_64__
    return width <= mr_processor_width();
#else
    (void)width;
    return true;
#endif
}

#endif
