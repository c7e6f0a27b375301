/* The types of scalars. Structs, complex numbers and vectors are scalars by the time they get here.
 *
 * A new type is a member of IrType, a row of the table below and a bit in the rows of operation.c
 * that take it. The C compiler then names every switch that lacks it, since none has a default.
 * It cannot check tables, so search for [IR_FLOAT] and [TYPE_FLOAT] too. A type needs an operation
 * that converts to it, and ir/linear/ handles only IR_FLOAT.
 * Other code asks the predicates below, and does not take "not a float" to mean an int.
 *
 * Every scalar is now one word of four bytes, an MrScalar. Rates, the offsets of fields, the cells
 * of the abstract interpreters and arrays of IR_WORD all count on that. A wider type must either
 * widen MrScalar or take several words; IR_SCALAR_BYTES states the assumption. */
#ifndef IR_CODE_TYPE_H
#define IR_CODE_TYPE_H

#include "common/scalar.h"

#include <stdbool.h>

enum { IR_SCALAR_BYTES = 4 };
_Static_assert(sizeof(MrScalar) == IR_SCALAR_BYTES, "every scalar is one word");

/* An array of IR_WORD holds scalars of any type; each access names one. */
typedef enum { IR_BOOL, IR_INT, IR_FLOAT, IR_WORD } IrType;

typedef struct {
    const char *name; /* as StreamIt spells it */
    bool is_floating;
    bool is_integral; /* an integer, or a boolean, which computes as 0 or 1 */
    IrType stored;    /* the type in which an array of IR_WORD holds it */
} IrTypeInfo;

static const IrTypeInfo ir_types[] = {
    [IR_BOOL] = {"boolean", .is_integral = true, .stored = IR_INT},
    [IR_INT] = {"int", .is_integral = true, .stored = IR_INT},
    [IR_FLOAT] = {"float", .is_floating = true, .stored = IR_FLOAT},
    [IR_WORD] = {"word", .stored = IR_WORD},
};

static inline bool ir_is_floating(IrType type) {
    return ir_types[type].is_floating;
}

static inline bool ir_is_integral(IrType type) {
    return ir_types[type].is_integral;
}

#endif
