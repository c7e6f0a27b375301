/* The start of every host program: the run time's tables, and the prelude with one lane. */
#include "common/program.h"

#define LANES 1
#define GLOBAL
#define ARENA
#define TABLE
#define UNROLL _Pragma("GCC unroll 16")
#undef MR_FUNCTION
#define MR_FUNCTION static inline __attribute__((always_inline))
#define SHARED static __attribute__((noinline))

/* A long table, written as a string. */
#define BYTES_OF(Type, count)                                                                      \
    union {                                                                                        \
        char bytes[sizeof(Type) * (count)];                                                        \
        Type values[count];                                                                        \
    }

typedef MrScalar Slot;

extern MrNative *const mr_natives[];

#include "codegen/prelude.inc"
