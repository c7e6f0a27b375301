/* Lowering checks the syntax tree and turns it into IR. This header holds its state, and the
 * functions for each part of the grammar, which call each other as the grammar's rules do. A helper
 * is a function of the user's, and a library is a named block of helpers. */
#ifndef FRONTEND_LOWER_LOWER_H
#define FRONTEND_LOWER_LOWER_H

#include "frontend/lower/module.h"

typedef struct {
    const AstFunction *syntax;
    IrFunction *function; /* takes its result by reference, after its parameters */
    Generic generic;      /* which has its scope in any case */
    GHashTable *siblings; /* the Helpers of its block or filter, by name; or NULL */
    int32_t native;       /* its number, if it has no body */
    bool has_tapes;
} Helper;

/* Where code is being added. */
typedef struct {
    Scope *scope;
    IrFunction *function;
    IrBlock *block;
    IrStorage storage; /* of new declarations */
    bool has_tapes;
    GHashTable *helpers;
    const Operand *result;
    /* Flags that stand for jumps, made when first needed. Each is NULL where there is no such jump.
     */
    IrVariable **returned, **broke, **continued;
    int guards;          /* against earlier jumps, around the current block */
    bool in_signature;   /* of a helper that is being called */
    GHashTable *choices; /* expression to what a trial found out about it; see lower_trial */
    GSList *defaults;    /* AstVariable: the parameters whose defaults are being evaluated */
} Context;

struct Lowering {
    Arena *arena;
    Diagnostics *diagnostics;
    Definitions *definitions;
    GPtrArray *modules;      /* Module: each after those that it imports */
    GHashTable *module_of;   /* by its AstModule */
    Module *built_in;        /* the streams that every program has */
    GHashTable *named_types; /* the built-in types that are no keywords */
    GPtrArray *rounded;      /* AstExpression: literals whose warnings are due */
    GHashTable *finished;    /* the IrFunctions of the helpers whose bodies are complete */
    GHashTable *strings;     /* text to its number */
    const Type *primitives[TYPE_TEXT + 1];

    int depth; /* of the structs being resolved, and the generic functions being lowered */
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
Operand lower_wanting(Lowering *lowering, const AstExpression *syntax, Want want);
const IrExpression *lower_condition(Lowering *lowering, const AstExpression *syntax);
const IrExpression *lower_int(Lowering *lowering, const AstExpression *syntax);
/* An int, from an index that may be a long. */
const IrExpression *lower_subscript(Lowering *lowering, MrLocation location, Operand index);
/* Lowers into a block of its own. */
Operand lower_apart(Lowering *lowering, const AstExpression *syntax, Want want, IrBlock *block);
/* Lowers an expression, first taking a snapshot of the operands that were evaluated before it. */
Operand lower_after(Lowering *lowering, Operand *earlier, int count, bool stay,
                    const AstExpression *syntax, Want want);

Operand lower_target(Lowering *lowering, const AstExpression *syntax);

/* selection.c */
Operand lower_selection(Lowering *lowering, const AstExpression *syntax, Want want);

/* literal.c */
Operand lower_literal(Lowering *lowering, const AstExpression *syntax, Want want);
/* Reports the literals that have lost digits. */
void lower_warn_of_literals(Lowering *lowering);

/* In `0.1 * x`, only the type of x shows how many digits the literal needs. So an expression is
 * first lowered on trial, into a block that is kept or thrown away. */
typedef struct {
    IrBlock block, *outer;
    guint rounded;
    int errors;
} Trial;
void lower_start_trial(Lowering *lowering, Trial *trial);
/* Returns whether the code was thrown away, which it never is after an error. */
bool lower_finish_trial(Lowering *lowering, Trial *trial, bool discards);

/* Lowers the operands of one operation, whose literals get as many digits as the widest has. */
typedef void PeerLowering(Lowering *lowering, const AstExpression *syntax, Want want,
                          Operand *operands);
void lower_peers(Lowering *lowering, const AstExpression *syntax, Want want, PeerLowering *lower,
                 Operand *operands, int count);

/* arithmetic.c */
Operand lower_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                         Operand left, Operand right);
Operand lower_unary(Lowering *lowering, const AstExpression *syntax, Want want);
Operand lower_binary(Lowering *lowering, const AstExpression *syntax, Want want);

/* builtin/mathematics.c: returns false if there is no such function, and then offers those that
 * there are.
 */
bool lower_mathematics(Lowering *lowering, const AstExpression *syntax, Want want, Operand *result,
                       Spelling *spelling);

/* arguments.c */
/* What is called or added. The scope is that in which its parameters' types and defaults are read.
 */
typedef struct {
    const char *name;
    const GPtrArray *parameters; /* AstVariable */
    Scope *scope;
} Signature;
/* Evaluates a call's arguments. Returns NULL, after an error, unless there are `count` of them. */
Operand *lower_list(Lowering *lowering, MrLocation location, const char *callee, guint count,
                    const GPtrArray *values, Want want);
/* Evaluates one more of them, which is the next in `operands`. */
void lower_argument(Lowering *lowering, Operand *operands, guint number,
                    const AstExpression *syntax, Want want);
bool lower_check_count(Lowering *lowering, MrLocation location, Signature callee, guint count);
const Type *lower_parameter_type(Lowering *lowering, Signature callee, guint number);
/* Gives an operand of each parameter's type, from the arguments or its default, or NULL after an
 * error. The second takes arguments that have been evaluated. */
Operand *lower_arguments(Lowering *lowering, MrLocation location, Signature callee,
                         const GPtrArray *values);
Operand *lower_complete_arguments(Lowering *lowering, Signature callee, const GPtrArray *values,
                                  const Operand *given);

/* call.c */
Operand lower_call(Lowering *lowering, const AstExpression *syntax, Want want);
/* Whether a callee's changes to this argument reach a variable that may be changed. */
bool lower_is_changeable(Operand operand);
/* Calls a helper with arguments that are converted. */
Operand lower_helper_call(Lowering *lowering, MrLocation location, const Helper *helper,
                          const Operand *operands);

/* builtin/call.c */
Operand lower_builtin_call(Lowering *lowering, const AstExpression *syntax, Want want);

/* builtin/tape.c */
Operand lower_tape_read(Lowering *lowering, const AstExpression *syntax, bool is_used);
/* A part of an item that is still on the tape, so many scalars from its head. */
typedef struct {
    const IrExpression *start;
    MrLocation location;
} Peeked;
/* Leaves an item that is no number on the tape. It then sets `peeked`, and gives only a type. */
Operand lower_peek_in_place(Lowering *lowering, const AstExpression *syntax, Peeked *peeked);
Operand lower_copy_peeked(Lowering *lowering, const Type *type, Peeked peeked);
void lower_push(Lowering *lowering, const AstStatement *syntax);
/* Fills a place from the scalars of the input that start at an offset from its head. */
void lower_peek_into(Lowering *lowering, MrLocation location, Operand place,
                     const IrExpression *start);

/* builtin/external.c: what the run time does, on a record of scalars */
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
/* The jumps that a statement may take, as a set. */
enum { BREAKS = 1, CONTINUES = 2, RETURNS = 4 };
/* Returns that set. The statement has a scope of its own, and may be NULL. */
unsigned lower_nested(Lowering *lowering, const AstStatement *syntax, IrBlock *block);
/* True while none of these jumps has been taken. */
const IrExpression *lower_not_jumped(Lowering *lowering, unsigned jumps);
/* The flag may be NULL. */
void lower_declare_flag(Lowering *lowering, IrBlock *block, const IrVariable *flag);
/* Lowers the body of a function or composite into the current block. */
void lower_body(Lowering *lowering, const AstStatement *body);

/* switch.c */
unsigned lower_switch(Lowering *lowering, const AstStatement *syntax);

/* variable.c */
void lower_variable(Lowering *lowering, const AstVariable *syntax);

/* members.c */
IrFunction *lower_new_function(Lowering *lowering, const char *name, MrLocation location);
/* Starts adding to a function, with the names now in scope. */
void lower_enter_function(Lowering *lowering, IrFunction *function, IrStorage storage,
                          bool has_tapes);
/* Gives a table of Helpers by name. */
GHashTable *lower_declare_helpers(Lowering *lowering, const GPtrArray *functions, bool has_tapes);
/* Lowers those in such a table that are not generic. */
void lower_helpers(Lowering *lowering, const GPtrArray *functions, GHashTable *helpers);
void lower_helper(Lowering *lowering, const Helper *helper);
const AstFunction *lower_find_function(const AstMembers *members, AstFunctionKind kind);
void lower_filter(Lowering *lowering, const AstStream *syntax, Owner *owner);

/* stream.c */
Definition *lower_new_definition(Lowering *lowering, const AstStream *syntax);
/* Returns the Operands that it captures from the scope that is current. */
const GPtrArray *lower_stream(Lowering *lowering, const AstStream *syntax, Definition *definition);
void lower_construct(Lowering *lowering, const AstStatement *syntax);

/* addition.c: `add`, `body` and `loop` */
void lower_addition(Lowering *lowering, ConstructKind kind, const AstChild *child);

#endif
