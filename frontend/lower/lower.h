/* Lowering checks the syntax tree and turns it into IR. This header holds its state, and the
 * functions for each part of the grammar, which call each other as the grammar's rules do. A helper
 * is a function of the user's, and a library is a named block of helpers. */
#ifndef FRONTEND_LOWER_LOWER_H
#define FRONTEND_LOWER_LOWER_H

#include "frontend/lower/scope.h"
#include "support/spelling.h"

typedef struct {
    const AstFunction *syntax;
    IrFunction *function; /* takes its result by reference, after its parameters */
    Scope *scope;
    int32_t native; /* its number, if it has no body */
} Helper;

/* Flags that stand for jumps, made when first needed. */
typedef struct {
    IrVariable *broke, *continued;
} LoopFlags;

/* Where code is being added. */
typedef struct {
    Scope *scope;
    IrFunction *function;
    IrBlock *block;
    IrStorage storage; /* of new declarations */
    bool has_tapes;
    GHashTable *helpers;
    const Operand *result;
    IrVariable **returned;
    LoopFlags *loop;
    int guards;        /* against earlier jumps, around the current block */
    bool in_signature; /* of a helper that is being called */
    bool is_builtin;   /* the code is the compiler's own */
} Context;

struct Lowering {
    Arena *arena;
    Diagnostics *diagnostics;
    const AstProgram *program;
    Definitions *definitions;
    GHashTable *streams;   /* name to Definition */
    GHashTable *syntaxes;  /* name to AstStream */
    GHashTable *structs;   /* name to Type, once resolved */
    GHashTable *libraries; /* name to a table of Helpers */
    Scope *globals;
    GHashTable *strings; /* text to its number */
    const Type *primitives[TYPE_TEXT + 1];

    int depth; /* of the structs being resolved */
    Context context;
};

/* suggestions.c */
/* Offers the keys of a table, which may be NULL. */
void spelling_offer_keys(Lowering *lowering, Spelling *spelling, GHashTable *names);
/* Reports "PROBLEM 'NAME'", and what may have been meant. */
Operand spelling_error(Lowering *lowering, MrLocation location, const char *problem,
                       const Spelling *spelling);

/* expression.c */
Operand lower_expression(Lowering *lowering, const AstExpression *syntax);
const IrExpression *lower_condition(Lowering *lowering, const AstExpression *syntax);
const IrExpression *lower_int(Lowering *lowering, const AstExpression *syntax);
/* Lowers an expression, first taking a snapshot of the operands that were evaluated before it. */
Operand lower_after(Lowering *lowering, Operand *earlier, int count, bool stay,
                    const AstExpression *syntax);
Operand lower_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                         Operand left, Operand right);
Operand lower_target(Lowering *lowering, const AstExpression *syntax);

/* call.c */
Operand lower_call(Lowering *lowering, const AstExpression *syntax);
/* Evaluates a call's arguments. Returns NULL, after an error, unless there are `count` of them. */
Operand *lower_list(Lowering *lowering, MrLocation location, const char *callee, guint count,
                    const GPtrArray *values);
/* The same, converted to the types of the parameters. */
Operand *lower_arguments(Lowering *lowering, MrLocation location, const char *callee,
                         const GPtrArray *parameters, const GPtrArray *values);
/* Calls a helper with arguments that are converted. */
Operand lower_helper_call(Lowering *lowering, MrLocation location, const Helper *helper,
                          const Operand *operands);

/* builtin_call.c */
Operand lower_builtin_call(Lowering *lowering, const AstExpression *syntax);

/* tape.c */
Operand lower_tape_read(Lowering *lowering, const AstExpression *syntax, bool is_used);
void lower_push(Lowering *lowering, const AstStatement *syntax);
/* Fills a place from the scalars of the input that start at an offset from its head. */
void lower_peek_into(Lowering *lowering, MrLocation location, Operand place,
                     const IrExpression *start);

/* external.c: what the run time does, on a record of scalars */
Operand lower_random(Lowering *lowering);
/* Fills in the native function's entry in the definitions. */
void lower_prototype(Lowering *lowering, const Helper *helper);
void lower_native_call(Lowering *lowering, MrLocation location, const Helper *helper,
                       const Operand *operands, Operand result);
/* The latency may be NULL. */
void lower_send(Lowering *lowering, const AstExpression *call, const AstExpression *latency);
/* Adds the code that takes a message's arguments from the tape and calls its handler. */
void lower_receipt(Lowering *lowering, const Helper *handler);

/* statement.c */
IrStatement *lower_emit(Lowering *lowering, IrStatement statement);
/* Adds an IR_BUILD. `what` words the error if it is reached only at run time. */
void lower_build(Lowering *lowering, Construct construct, const char *what, const void *arguments,
                 guint count);
void lower_variable(Lowering *lowering, const AstVariable *syntax);
/* Lowers the body of a function or composite into the current block. */
void lower_body(Lowering *lowering, const AstStatement *body);

/* members.c */
IrFunction *lower_new_function(Lowering *lowering, const char *name, MrLocation location);
/* Starts adding to a function, with the names now in scope. */
void lower_enter_function(Lowering *lowering, IrFunction *function, IrStorage storage,
                          bool has_tapes);
/* Gives a table of Helpers by name. */
GHashTable *lower_declare_helpers(Lowering *lowering, const AstMembers *members);
void lower_helpers(Lowering *lowering, const AstMembers *members, bool has_tapes);
const AstFunction *lower_find_function(const AstMembers *members, AstFunctionKind kind);
void lower_filter(Lowering *lowering, const AstStream *syntax, Owner *owner);

/* stream.c */
Definition *lower_new_definition(Lowering *lowering, const AstStream *syntax);
/* Returns the Operands that it captures from the scope that is current. */
const GPtrArray *lower_stream(Lowering *lowering, const AstStream *syntax, Definition *definition);
/* Lowers a stream that is defined where it is added, and appends what it captures. */
Definition *lower_inline_child(Lowering *lowering, const AstStream *syntax, GArray *arguments);
void lower_construct(Lowering *lowering, const AstStatement *syntax);

/* builtin_stream.c */
/* Returns NULL after an error. */
const Definition *lower_builtin_stream(Lowering *lowering, const AstChild *child,
                                       GArray *arguments);

#endif
