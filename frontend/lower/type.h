/* The types of the source language.
 *
 * A leaf is a numeric member of a type, however deeply it is nested. A variable becomes one
 * variable or flat array for each leaf, so `complex[N] z` is `float z_real[N], z_imag[N]`. A shape
 * is a type without its array bounds. A handle is a String or a portal, which is stored as its
 * number.
 *
 * A new scalar type is a TypeKind with a keyword in the grammar, a name in type_define_primitives,
 * and a case in each switch over TypeKind, which the C compiler points out. */
#ifndef FRONTEND_LOWER_TYPE_H
#define FRONTEND_LOWER_TYPE_H

#include "frontend/lower/definition.h"

typedef struct Scope Scope;
typedef struct Stream Stream;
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
    const Stream *receiver;    /* of a portal, */
    Scope *receiver_scope;     /* and where the names in its handlers are found */
};

/* Whether bounds are left out, kept as expressions, or evaluated now into hidden variables. */
typedef enum { BOUNDS_OMITTED, BOUNDS_LAZY, BOUNDS_FIXED } BoundsMode;

void type_define_primitives(Lowering *lowering);
const Type *type_resolve(Lowering *lowering, const AstType *syntax, BoundsMode mode);
/* Each bound that the syntax leaves out is taken from `lengths`, a type of the same rank. */
const Type *type_resolve_like(Lowering *lowering, const AstType *syntax, const Type *lengths);
/* Gives only the shape, since the argument supplies an array's bounds. */
const Type *type_of_parameter(Lowering *lowering, const AstVariable *parameter);
const Type *type_resolve_name(Lowering *lowering, const char *name, MrLocation location);
/* The element of the items on a tape of this type. */
IrElement type_element(const Type *type);
/* The reverse, with bounds that are literals. */
const Type *type_of_item(Lowering *lowering, IrItemType item);
const Type *type_array(Lowering *lowering, const Type *element, const IrExpression *bound);
bool type_same_shape(const Type *a, const Type *b);
const char *type_describe(Lowering *lowering, const Type *type);
/* How many scalars a value has in all, or in one leaf. */
const IrExpression *type_size(Lowering *lowering, const Type *type);
const IrExpression *type_leaf_size(Lowering *lowering, const Type *type, int leaf);

/* A C struct has padding, so that its wide members start at even scalars. These give the size with
 * that, and the first place from `place` on at which the type may start. */
const IrExpression *type_size_in_c(Lowering *lowering, const Type *type);
const IrExpression *type_align_in_c(Lowering *lowering, const Type *type,
                                    const IrExpression *place);
/* The kind to which two numbers are promoted. */
TypeKind type_common_kind(TypeKind a, TypeKind b);

/* What a place wants of the literals in an expression. */
typedef enum { WANT_NARROW, WANT_LONG, WANT_DOUBLE } Want;
Want type_wants(const Type *type);

/* Whether the type is a handle, or contains one. */
bool type_has_handle(const Type *type);

/* The IR's type for a value of this one, or IR_WORD if such a value is not one scalar. */
IrType type_computed_as(const Type *type);

static inline bool type_is_handle(const Type *type) {
    return type->kind == TYPE_STRING || type->kind == TYPE_PORTAL;
}

static inline bool type_is_scalar(const Type *type) {
    return type_computed_as(type) != IR_WORD && !type_is_handle(type);
}

static inline bool type_is_complex(const Type *type) {
    return type->kind == TYPE_COMPLEX || type->kind == TYPE_DCOMPLEX;
}

static inline bool type_is_floating(const Type *type) {
    return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}

static inline const Type *type_innermost(const Type *type) {
    return type->element ? type_innermost(type->element) : type;
}

static inline bool type_is_number(const Type *type) {
    return type_is_scalar(type) || type_is_complex(type);
}

static inline bool type_is_aggregate(const Type *type) {
    return type->members || type->element;
}

static inline IrType type_stored_as(const Type *type) {
    const IrType stored = ir_types[type_computed_as(type)].stored;
    return stored == IR_WORD ? IR_INT : stored; /* after an error, so that lowering can go on */
}

#endif
