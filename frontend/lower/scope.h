/* Names, and the variables that they stand for.
 *
 * A scope's owner is the stream whose text it is in. When an anonymous stream uses a variable of an
 * enclosing stream, it captures it: the variable becomes a hidden parameter. */
#ifndef FRONTEND_LOWER_SCOPE_H
#define FRONTEND_LOWER_SCOPE_H

#include "frontend/lower/operand.h"

typedef struct Module Module;

/* The stream being lowered. */
typedef struct {
    Definition *definition;
    const Type *input, *output;
    Scope *scope;              /* holds its parameters */
    GPtrArray *captures;       /* Operand, in the enclosing stream */
    const IrVariable *firings; /* what iter() reads, once it is used */
} Owner;

struct Scope {
    GHashTable *symbols; /* name to Operand */
    Scope *parent;       /* NULL for a module's own, which has its static variables */
    Owner *owner;        /* NULL at the top level */
    Module *module;
    GHashTable *types; /* name of a type parameter to its Type; or NULL */
};

void scope_open(Lowering *lowering);
void scope_close(Lowering *lowering);
void scope_define(Lowering *lowering, MrLocation location, const char *name, Operand operand);
/* Captures the variable if it belongs to an enclosing stream. Returns NULL if there is none. */
const Operand *scope_find(Lowering *lowering, const char *name, MrLocation location);
/* Gives the variable a slot in the current function, stream or program. */
IrVariable *scope_place(Lowering *lowering, IrVariable *variable, IrStorage storage);
const IrExpression *scope_temporary(Lowering *lowering, const char *name,
                                    const IrExpression *value);
/* Declares storage that starts as zero, or as the given scalar. */
Operand scope_declare(Lowering *lowering, const char *name, const Type *type, IrStorage storage,
                      const IrExpression *value);
/* Appends variables to a stream's parameters or, without an owner, the current function's. */
Operand scope_parameter(Lowering *lowering, Owner *owner, const char *name, const Type *shape,
                        bool by_reference);
/* The same for the bounds of a shape alone. Gives the type that has them. */
const Type *scope_bound_parameters(Lowering *lowering, Owner *owner, const Type *shape);
/* Appends the IrArguments that match scope_parameter. */
void scope_pass(Lowering *lowering, GArray *arguments, Operand operand, bool to_stream,
                bool by_reference);

#endif
