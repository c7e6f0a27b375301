/* The start of every host program: the run time's tables, and the prelude with one lane. */
#include "common/program.h"

#define LANES 1
#define GLOBAL
#define SLOTS
#define TABLE
#define UNROLL _Pragma("GCC unroll 16")
#undef MR_FUNCTION
#define MR_FUNCTION static inline __attribute__((always_inline))
#define SHARED static __attribute__((noinline))

/* Long data, which the assembler takes from a file. */
#define DATA_FILE(name, file)                                                                      \
    __asm__(".pushsection .rodata\n.balign 64\n" #name ": .incbin \"" file "\"\n.popsection");     \
    extern const MrScalar name[] __attribute__((visibility("hidden")))

typedef MrScalar Slot;

extern MrNative *const mr_natives[];

#include "codegen/target/prelude.inc"
