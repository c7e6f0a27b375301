/* A target is a dialect of C that the printer can write. It is a record of spellings, and a
 * prelude: the text (an .inc file here) that defines the types, macros and intrinsics which the
 * code uses. All devices share one target, and so one text. Each API has its own prelude for that
 * text, listed in codegen/kernels/kernels.c. runtime/device/conversion.c and the tuner's probes are
 * written in the same spellings. */
#ifndef CODEGEN_TARGET_TARGET_H
#define CODEGEN_TARGET_TARGET_H

#include "ir/code/code.h"

/* How an IrType is spelt. Every prelude defines these names. */
typedef struct {
    const char *scalar, *vector;
    const char *member;              /* of a Slot or an MrScalar */
    const char *from_ints, *to_ints; /* reinterpret a vector's bits; empty if it is one of ints */
    const char *lanes_suffix; /* of the functions that do everything for a wide type's vectors */
} TypeSpelling;

extern const TypeSpelling target_types[IR_WORD + 1];

typedef struct {
    const char *prelude; /* of host code */
    bool has_firing;     /* functions take an MrFiring, report faults exactly, and may allocate */
    const char *spaces[IR_WORK_GROUP + 1]; /* what precedes a pointer into each; NULL for nothing */
    const char *constant;                  /* what precedes the definition of a table */
    const char *tables;                    /* the parameter for tables in global memory */
    bool links_data;                       /* long tables may come from files of their own */
    const char *maths_suffix;              /* of the library's functions of floats */

    /* Vectors. A format takes the vector's type, and is followed by operands and a parenthesis. */
    const char *splat, *zero;
    const char *select; /* NULL if ?: takes vectors */
    const char *vector_maths_suffix;

    /* A kernel. Its attributes take the size of a group, and its head a name. */
    const char *attributes, *head, *group_id, *work_item_id;
} Target;

extern const Target target_firing; /* C for single filters */
extern const Target target_host;   /* C with GCC's vectors, for partitions and gangs */
extern const Target target_device; /* kernels for OpenCL and CUDA */

#endif
