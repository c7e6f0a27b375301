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

typedef MrScalar Slot;

#include "codegen/prelude.inc"
