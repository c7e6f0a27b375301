/* The start of every host program: the run time's tables, and the prelude with one lane. */
#include "common/program.h"

/* Code from the user's program may be idle or odd, and is still valid. The tables that follow it
 * keep their warnings, and fail to compile if their types do not match the header. */
#pragma GCC diagnostic push

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wparentheses"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wrestrict" /* a source is passed an input that it never reads */
#endif
#define START_OF_TABLES                                                                            \
    _Pragma("GCC diagnostic pop") _Pragma("GCC diagnostic error \"-Wint-conversion\"")             \
        _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")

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
