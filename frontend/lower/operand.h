/* An operand is a lowered expression: a source type, and one Leaf for each of that type's leaves.
 * It is a place if it can be assigned, and otherwise a value. An operand of TYPE_ERROR stands for a
 * mistake that has been reported. */
#ifndef FRONTEND_LOWER_OPERAND_H
#define FRONTEND_LOWER_OPERAND_H

#include "frontend/lower/type.h"

/* A place if it has a variable, otherwise a value. An index counts whole operands of this type. */
typedef struct {
    const IrVariable *variable;
    const IrExpression *index, *value;
} Leaf;

/* A part of a string: text, or a value with its format. */
typedef struct {
    const char *text;
    const IrExpression *value;
    IrPrinting printing;
} Piece;

typedef struct Whole Whole;

typedef struct Operand Operand;
struct Operand {
    const Type *type;
    const Leaf *leaves;
    GPtrArray *pieces;  /* Piece, of TYPE_TEXT */
    const char *fixed;  /* the constant or stream parameter that this is or is part of, in words */
    const Whole *whole; /* of a float that was computed from ints; see whole.h */
    bool has_literal;   /* it would have more digits where a wide type is wanted */
    bool is_const;      /* it is a constant, or part of one */
    const Operand *original; /* the argument of which this is a copy in another precision */
};

Operand operand_error(Lowering *lowering, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
Operand operand_of_kind(Lowering *lowering, TypeKind kind);
Operand operand_scalar(Lowering *lowering, const IrExpression *value);
Operand operand_complex(Lowering *lowering, const IrExpression *real,
                        const IrExpression *imaginary);
Operand operand_member(Operand operand, const Member *member);
Operand operand_element(Lowering *lowering, Operand array, const IrExpression *index);
/* The value of a scalar, as an IR_BOOL if it is a boolean. */
const IrExpression *operand_value(Lowering *lowering, Operand operand);
/* The same, with a boolean as an int. */
const IrExpression *operand_stored(Lowering *lowering, Operand operand);
/* Promotes, or with `narrows` casts; reports a failure. */
Operand operand_convert(Lowering *lowering, MrLocation location, Operand operand, const Type *type,
                        bool narrows);
/* The converted value of a scalar; zero after an error. */
const IrExpression *operand_as(Lowering *lowering, MrLocation location, Operand operand,
                               TypeKind kind);
/* Copies into temporaries whatever the `later` statements could change, or everything if they are
 * NULL. If it `stays` a place, only its indices are copied. */
Operand operand_snapshot(Lowering *lowering, Operand operand, const IrBlock *later, bool stays);
void operand_assign(Lowering *lowering, MrLocation location, Operand target, Operand source);

/* Assigns only the numbers that differ between two copies, which have another precision. */
void operand_update(Lowering *lowering, MrLocation location, Operand target, Operand before,
                    Operand after);

/* Builds the loops that visit each number of an operand, in the order that tapes hold them. The
 * ordinal is its place in scalars, which the second function pads as C does. */
typedef void ScalarAction(Lowering *lowering, Operand scalar, const IrExpression *ordinal,
                          const void *data);
void operand_each_scalar(Lowering *lowering, Operand operand, ScalarAction *action,
                         const void *data);

void operand_each_scalar_in_c(Lowering *lowering, Operand operand, ScalarAction *action,
                              const void *data);

static inline bool operand_failed(Operand operand) {
    return operand.type->kind == TYPE_ERROR;
}

/* complex.c */

Operand complex_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                           Operand left, Operand right);
/* `arg` is IR_ATAN2 of one argument. */
Operand complex_function(Lowering *lowering, MrLocation location, IrOperation operation,
                         const Operand *arguments);

/* The root of the sum of two squares, at any magnitude. */
const IrExpression *complex_magnitude(Lowering *lowering, const IrExpression *real,
                                      const IrExpression *imaginary);

/* vector.c */

Operand vector_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                          Operand left, Operand right);
Operand vector_construct(Lowering *lowering, const AstExpression *syntax, const Type *type);

/* text.c */

Operand text_literal(Lowering *lowering, const char *text);
Operand text_join(Lowering *lowering, MrLocation location, Operand left, Operand right);
/* Appends a number or a String. The format is printf's, or NULL for the usual one. */
void text_append(Lowering *lowering, MrLocation location, Operand text, Operand part,
                 const char *format);
void text_print(Lowering *lowering, MrLocation location, Operand operand,
                MrDestination destination);
Operand text_to_string(Lowering *lowering, MrLocation location, Operand text);

/* format.c: the text that printf makes of a format and the values that follow it. */
Operand format_text(Lowering *lowering, const AstExpression *const *syntax, const Operand *operands,
                    guint count);

#endif
