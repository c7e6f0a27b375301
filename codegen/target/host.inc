/* The start of every file of host code: the run time's tables, and the prelude. A file of kernels
 * or gangs first defines LANES and PROCESSOR_WIDTH, and ends with END_OF_VECTORS. The run time
 * calls it only if mr_processor_runs that width. Any other file is plain code, for every processor.
 */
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
#pragma GCC diagnostic ignored "-Wpsabi"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wrestrict" /* a source is passed an input that it never reads */
#endif
#define START_OF_TABLES                                                                            \
    _Pragma("GCC diagnostic pop") _Pragma("GCC diagnostic error \"-Wint-conversion\"")             \
        _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")

#ifndef LANES
#define LANES 1
#define PROCESSOR_WIDTH 4
#endif

/* From version 12, GCC carries each loaded item to the later trips of a loop that use it. With
 * jammed firings that takes far more registers than there are, and costs a filter half its speed.
 */
#if LANES > 1 && __GNUC__ >= 12 && !defined(__clang__)
#pragma GCC optimize("no-predictive-commoning")
#endif

/* The independent firings of a long feedback loop are a plain loop, which Clang vectorises unasked.
 */
#if defined(VECTORISES_LOOPS) && !defined(__clang__)
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic")
#endif

#define PRAGMA(words) _Pragma(#words)
#ifdef __clang__
#define INSTRUCTIONS(list)                                                                         \
    PRAGMA(clang attribute push(__attribute__((target(list))), apply_to = function))
#else
#define INSTRUCTIONS(list) PRAGMA(GCC target(list))
#endif

#if defined(__x86_64__) && PROCESSOR_WIDTH == 16
INSTRUCTIONS("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")
#elif defined(__x86_64__) && PROCESSOR_WIDTH == 8
INSTRUCTIONS("avx2,fma")
#endif

#if defined(__x86_64__) && PROCESSOR_WIDTH >= 8 && defined(__clang__)
#define END_OF_VECTORS _Pragma("clang attribute pop")
#else
#define END_OF_VECTORS
#endif

/* Plain code fuses a multiply-add by a call. A function that is marked so has a second version with
 * the instruction, and the loader picks one. ThreadSanitizer is not ready by then. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define FUSING __attribute__((target_clones("fma", "default")))
#else
#define FUSING
#endif

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define GLOBAL
#define SLOTS
#define TABLE
#define UNROLL _Pragma("GCC unroll 16")
#define FUNCTION static
#undef MR_FUNCTION
#define MR_FUNCTION static inline __attribute__((always_inline))
#define SHARED static __attribute__((noinline))

/* Long data, which the assembler takes from a file. */
#define DATA_FILE(name, file)                                                                      \
    __asm__(".pushsection .rodata\n.balign 64\n" #name ": .incbin \"" file "\"\n.popsection");     \
    extern const MrScalar name[] __attribute__((visibility("hidden")))

extern MrNative *const mr_natives[];

#ifdef WITH_LONGS
#define as_long(x) ((MrNumber){.d = (x)}.l)
#define as_double(x) ((MrNumber){.l = (x)}.d)
#include "codegen/target/words.inc"
#endif

#if LANES == 1
typedef MrScalar Slot;
#include "codegen/target/prelude.inc"

MR_FUNCTION void prefetch_items(const MrScalar *items, int count) {
    for (int line = 0; line < count; line += 16)
        __builtin_prefetch(items + line);
}
#else
#include "codegen/target/vectors.inc"

#include "codegen/target/prefetch.inc"
#include "codegen/target/prelude.inc"
#include "codegen/target/transpose.inc"
#ifdef WITH_GANGS
#include "codegen/target/gang.inc"
#endif
#ifdef WITH_LONGS
#include "codegen/target/host_wide.inc"
#include "codegen/target/wide_lanes.inc"
#endif
#endif
