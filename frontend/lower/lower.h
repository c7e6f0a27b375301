/* What the parts of the lowering share.
 *
 * Lowering takes structs, complex numbers and nested arrays apart. A variable becomes one scalar or
 * flat array for each leaf of its type, so `complex[N] z` is `float z_real[N], z_imag[N]`. Booleans
 * are stored as the ints 0 and 1, and Strings and portals as their numbers. */
#ifndef FRONTEND_LOWER_LOWER_H
#define FRONTEND_LOWER_LOWER_H

#include "frontend/lower/definition.h"
#include "support/spelling.h"

typedef struct Type Type;

typedef struct {
    const char *name;
    const Type *type;
    int first_leaf;
} Member;

struct Type {
    TypeKind kind;
    const char *name; /* without bounds */
    int leaf_count;
    const Type *element;
    const IrExpression *bound; /* NULL where only the shape is known */
    GPtrArray *members;        /* Member, of a struct or complex */
    bool is_vector;            /* float2, float3 or float4 */
    const AstStream *receiver; /* of a portal */
};

/* A place if it has a variable, otherwise a value. An index counts whole operands of this type. */
typedef struct {
    const IrVariable *variable;
    const IrExpression *index, *value;
} Leaf;

/* Text or a value, in a string. */
typedef struct {
    const char *text;
    const IrExpression *value;
    IrPrinting printing;
} Piece;

typedef struct {
    const Type *type;
    const Leaf *leaves;
    GPtrArray *pieces; /* Piece, of TYPE_TEXT */
    const char *fixed; /* the name of the stream parameter that this is, or is part of */
} Operand;

typedef struct Scope Scope;

typedef struct {
    const AstFunction *syntax;
    IrFunction *function; /* takes its result by reference, after its parameters */
    Scope *scope;
    int32_t native; /* its number, if it has no body */
} Helper;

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
    Scope *parent;
    Owner *owner; /* NULL at the top level */
};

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

typedef struct {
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
} Lowering;

/* type.c */

/* Whether bounds are left out, kept as expressions, or evaluated now into hidden variables. */
typedef enum { BOUNDS_OMITTED, BOUNDS_LAZY, BOUNDS_FIXED } BoundsMode;

void type_define_primitives(Lowering *lowering);
const Type *type_resolve(Lowering *lowering, const AstType *syntax, BoundsMode mode);
/* Only the shape, since an array brings its own bounds. */
const Type *type_of_parameter(Lowering *lowering, const AstVariable *parameter);
const Type *type_resolve_struct(Lowering *lowering, const char *name, MrLocation location);
/* What a value of this type is an array of, or is itself, when it goes on a tape. */
IrElement type_element(const Type *type);
const Type *type_array(Lowering *lowering, const Type *element, const IrExpression *bound);
bool type_same_shape(const Type *a, const Type *b);
const char *type_describe(Lowering *lowering, const Type *type);
/* How many scalars a value has in all, or in one leaf. */
const IrExpression *type_size(Lowering *lowering, const Type *type);
const IrExpression *type_leaf_size(Lowering *lowering, const Type *type, int leaf);

/* Whether a String or portal is anywhere in it. */
bool type_has_handle(const Type *type);

static inline bool type_is_scalar(const Type *type) {
    return type->kind >= TYPE_BOOLEAN && type->kind <= TYPE_FLOAT;
}

static inline bool type_is_number(const Type *type) {
    return type_is_scalar(type) || type->kind == TYPE_COMPLEX;
}

static inline bool type_is_handle(const Type *type) {
    return type->kind == TYPE_STRING || type->kind == TYPE_PORTAL;
}

static inline bool type_is_aggregate(const Type *type) {
    return type->members || type->element;
}

static inline IrType type_stored_as(const Type *type) {
    return type->kind == TYPE_FLOAT ? IR_FLOAT : IR_INT;
}

/* scope.c */

void scope_open(Lowering *lowering);
void scope_close(Lowering *lowering);
void scope_define(Lowering *lowering, MrLocation location, const char *name, Operand operand);
/* Captures the variable if it belongs to an enclosing stream. Returns NULL if there is none. */
const Operand *scope_find(Lowering *lowering, const char *name);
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
/* Appends the IrArguments that match scope_parameter. */
void scope_pass(Lowering *lowering, GArray *arguments, Operand operand, bool to_stream,
                bool by_reference);

/* spelling.c */

/* The closest of the names offered for one that is unknown. */
/* Offers the keys of a table, which may be NULL. */
void spelling_offer_keys(Lowering *lowering, Spelling *spelling, GHashTable *names);
/* Reports "PROBLEM 'NAME'", and what may have been meant. */
Operand spelling_error(Lowering *lowering, MrLocation location, const char *problem,
                       const Spelling *spelling);

/* operand.c */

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
/* Evaluates now whatever the statements could change, or everything if they are NULL. A place that
 * `stays` keeps its indices, not its value. */
Operand operand_snapshot(Lowering *lowering, Operand operand, const IrBlock *later, bool stays);
void operand_assign(Lowering *lowering, MrLocation location, Operand target, Operand source);

/* Builds the loops that visit each scalar of an operand, in the order that tapes hold them. */
typedef void ScalarAction(Lowering *lowering, Operand scalar, const IrExpression *ordinal,
                          const void *data);
void operand_each_scalar(Lowering *lowering, Operand operand, ScalarAction *action,
                         const void *data);

static inline bool operand_failed(Operand operand) {
    return operand.type->kind == TYPE_ERROR;
}

/* lower_expression.c */

Operand lower_expression(Lowering *lowering, const AstExpression *syntax);
const IrExpression *lower_condition(Lowering *lowering, const AstExpression *syntax);
const IrExpression *lower_int(Lowering *lowering, const AstExpression *syntax);
/* Lowers an expression, first settling the operands that were evaluated before it. */
Operand lower_after(Lowering *lowering, Operand *earlier, int count, bool stay,
                    const AstExpression *syntax);
Operand lower_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                         Operand left, Operand right);
Operand lower_target(Lowering *lowering, const AstExpression *syntax);

/* complex.c */

Operand complex_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                           Operand left, Operand right);
/* `arg` is IR_ATAN2 of one argument. */
Operand complex_function(Lowering *lowering, MrLocation location, IrOperation operation,
                         const Operand *arguments);

/* vector.c */

Operand vector_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                          Operand left, Operand right);
Operand vector_construct(Lowering *lowering, const AstExpression *syntax, const Type *type);

/* text.c */

Operand text_literal(Lowering *lowering, const char *text);
Operand text_join(Lowering *lowering, MrLocation location, Operand left, Operand right);
void text_print(Lowering *lowering, MrLocation location, Operand operand);
Operand text_to_string(Lowering *lowering, MrLocation location, Operand text);

/* lower_call.c */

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

/* lower_builtin_call.c */

Operand lower_builtin_call(Lowering *lowering, const AstExpression *syntax);

/* lower_tape.c */

Operand lower_tape_read(Lowering *lowering, const AstExpression *syntax, bool is_used);
void lower_push(Lowering *lowering, const AstStatement *syntax);
/* Fills a place from the scalars of the input that start at an offset from its head. */
void lower_peek_into(Lowering *lowering, MrLocation location, Operand place,
                     const IrExpression *start);

/* lower_external.c: what the run time does, on a record of scalars */

Operand lower_random(Lowering *lowering);
/* Fills in the native function's entry in the definitions. */
void lower_prototype(Lowering *lowering, const Helper *helper);
void lower_native_call(Lowering *lowering, MrLocation location, const Helper *helper,
                       const Operand *operands, Operand result);
/* The latency may be NULL. */
void lower_send(Lowering *lowering, const AstExpression *call, const AstExpression *latency);
/* Adds the code that takes a message's arguments from the tape and calls its handler. */
void lower_receipt(Lowering *lowering, const Helper *handler);

/* lower_statement.c */

IrStatement *lower_emit(Lowering *lowering, IrStatement statement);
/* `what` names the deed, for the error if it is left for the run. */
void lower_build(Lowering *lowering, Construct construct, const char *what, const void *arguments,
                 guint count);
void lower_variable(Lowering *lowering, const AstVariable *syntax);
/* Lowers the body of a function or composite into the current block. */
void lower_body(Lowering *lowering, const AstStatement *body);

/* lower_members.c */

IrFunction *lower_new_function(Lowering *lowering, const char *name, MrLocation location);
/* Starts adding to a function, with the names now in scope. */
void lower_enter_function(Lowering *lowering, IrFunction *function, IrStorage storage,
                          bool has_tapes);
/* Gives a table of Helpers by name. */
GHashTable *lower_declare_helpers(Lowering *lowering, const AstMembers *members);
void lower_helpers(Lowering *lowering, const AstMembers *members, bool has_tapes);
const AstFunction *lower_find_function(const AstMembers *members, AstFunctionKind kind);
void lower_filter(Lowering *lowering, const AstStream *syntax, Owner *owner);

/* lower_stream.c */

Definition *lower_new_definition(Lowering *lowering, const AstStream *syntax);
/* Returns the Operands that it captures from the scope that is current. */
const GPtrArray *lower_stream(Lowering *lowering, const AstStream *syntax, Definition *definition);
/* Lowers a stream that is defined where it is added, and appends what it captures. */
Definition *lower_inline_child(Lowering *lowering, const AstStream *syntax, GArray *arguments);
void lower_construct(Lowering *lowering, const AstStatement *syntax);

/* lower_builtin_stream.c */

/* Returns NULL after an error. */
const Definition *lower_builtin_stream(Lowering *lowering, const AstChild *child,
                                       GArray *arguments);

#endif
