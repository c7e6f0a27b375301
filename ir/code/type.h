/* The types of the IR's values. Structs, complex numbers and vectors have been taken apart by the
 * time they get here.
 *
 * All storage is counted in scalars of four bytes (see common/scalar.h): rates, the offsets of
 * fields, and the lengths and indices of arrays. So element n of an array of doubles has the index
 * 2n. A variable of a wide type is accessed whole. Anywhere else, such as on a tape or in a table,
 * a wide value is two ints, and the constructors in code.h split and join it.
 *
 * A new type is a member of IrType, a row of the table below and a bit in the rows of operation.c
 * that take it. The C compiler then names every switch that lacks it, since none has a default.
 * Other code asks the predicates below, and does not take "not a float" to mean an int. */
#ifndef IR_CODE_TYPE_H
#define IR_CODE_TYPE_H

#include "common/scalar.h"

enum { IR_SCALAR_BYTES = sizeof(MrScalar) };

/* An array of IR_WORD holds values of any type; each access names one. */
typedef enum { IR_BOOL, IR_INT, IR_FLOAT, IR_LONG, IR_DOUBLE, IR_WORD } IrType;

typedef struct {
    const char *name; /* as StreamIt spells it */
    IrType stored;    /* the type in which an array of IR_WORD holds it */
    MrNumberType number;
} IrTypeInfo;

static const IrTypeInfo ir_types[] = {
    [IR_BOOL] = {"boolean", IR_INT, MR_TYPE_INT},
    [IR_INT] = {"int", IR_INT, MR_TYPE_INT},
    [IR_FLOAT] = {"float", IR_FLOAT, MR_TYPE_FLOAT},
    [IR_LONG] = {"long", IR_LONG, MR_TYPE_LONG},
    [IR_DOUBLE] = {"double", IR_DOUBLE, MR_TYPE_DOUBLE},
    [IR_WORD] = {"word", IR_WORD, MR_TYPE_INT},
};

static inline bool ir_is_floating(IrType type) {
    return type == IR_FLOAT || type == IR_DOUBLE;
}

/* Whether it computes as an int, as a boolean does with 0 and 1. A long does not. */
static inline bool ir_is_integral(IrType type) {
    return type == IR_BOOL || type == IR_INT;
}

static inline bool ir_is_wide(IrType type) {
    return type == IR_LONG || type == IR_DOUBLE;
}

/* The scalars that one value takes. */
static inline int32_t ir_words(IrType type) {
    return ir_is_wide(type) ? 2 : 1;
}

/* The type of a table that holds values of this one. */
static inline IrType ir_table_type(IrType type) {
    return ir_is_wide(type) ? IR_INT : type;
}

/* With 0 in the bits that the type does not use, so that equal values have equal members `l`. */
static inline MrNumber ir_canonical(IrType type, MrNumber value) {
    return mr_load_number(value.words, ir_words(type));
}

#endif
