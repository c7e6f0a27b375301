/* Intrinsics: the operations of a target that the IR cannot express, such as a barrier or a copy
 * that a whole work-group shares. The kernels' preludes (codegen/target/) define them.
 *
 * An IR_INTRINSIC statement names one in `number`, and has arguments as a call does. One table in
 * intrinsic.c gives each intrinsic's name and parameters, which the verifier checks. Passes never
 * drop an intrinsic, and assume that it reads and writes every array that it is given. */
#ifndef IR_CODE_INTRINSIC_H
#define IR_CODE_INTRINSIC_H

#include "ir/code/code.h"

typedef enum {
    /* For the kernel of a work-group. */
    IR_BARRIER_LOCAL,
    IR_BARRIER_GLOBAL,
    IR_LEARN_FAULT,
    IR_REPORT_FAULT,
    IR_GROUP_CLEAR,
    IR_GROUP_CARRY,
    IR_GROUP_LOAD,
    IR_GROUP_STORE,
    IR_LOAD_FOUR,
    IR_STORE_FOUR,
    /* Transposes between items in order and SIMD lanes. */
    IR_LOAD_ITEMS,
    IR_STORE_ITEMS,
    IR_LOAD_PACKED,
    IR_STORE_PACKED,
    IR_LOAD_ROWS,
    IR_STORE_ROWS,
    /* As IR_LOAD_ROWS, with each lane's row moved on by a distance of its own. */
    IR_LOAD_WINDOWS,
    /* Writes what each lane has pushed in one firing after what it pushed before. */
    IR_APPEND_ITEMS,
    /* Asks the host's cache for so many scalars, which need not exist. */
    IR_PREFETCH_ITEMS,
    /* Gives a prefetcher the rows of the next load, and lets it fetch a share of them. */
    IR_AIM_PREFETCHES,
    IR_PREFETCH_SHARE,
    /* Moves between a gang's lanes and the memory of its members. */
    IR_GANG_LOAD_STATE,
    IR_GANG_LOAD_TABLE,
    IR_GANG_LOAD_INPUT,
    IR_GANG_STORE_OUTPUT,
    IR_GANG_STORE_STATE,
    /* Returns from a gang, and leaves all its firings to the plain code. */
    IR_GANG_GIVE_UP,
    IR_INTRINSIC_COUNT,
} IrIntrinsic;

typedef enum {
    IR_PARAMETER_NONE,   /* ends the list */
    IR_PARAMETER_INT,    /* an int that is the same in all lanes */
    IR_PARAMETER_SOURCE, /* an array that is read */
    IR_PARAMETER_TARGET, /* an array that is written */
    IR_PARAMETER_MAP,    /* an array that is read, or the literal 0 for none */
} IrParameterKind;

enum { IR_MAX_INTRINSIC_PARAMETERS = 13 };

typedef struct {
    const char *name; /* in the prelude */
    IrParameterKind parameters[IR_MAX_INTRINSIC_PARAMETERS + 1];
    /* If the prelude has a second version for a group whose slots are in global memory: which
     * parameter is the slots, and its name. */
    int slots;
    const char *global_name;
} IrIntrinsicInfo;

/* Appends an IR_INTRINSIC statement, with a copy of the arguments. */
void ir_intrinsic(Arena *arena, IrBlock *block, IrIntrinsic intrinsic, const IrArgument *arguments,
                  int count);

/* The function of the prelude that the statement calls. */
const char *ir_intrinsic_name(const IrStatement *statement);

/* Whether the statement's arguments are of the number and kinds that its intrinsic takes. */
bool ir_intrinsic_accepts(const IrStatement *statement);

#endif
