/* The syntax tree. Lists are GPtrArrays, and everything belongs to the arena. */
#ifndef FRONTEND_SYNTAX_AST_H
#define FRONTEND_SYNTAX_AST_H

#include "ir/code/code.h"

typedef enum {
    TYPE_ERROR, /* already reported, so that nothing further is */
    TYPE_VOID,
    /* In order of promotion. */
    TYPE_BOOLEAN,
    TYPE_BIT,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_COMPLEX,
    TYPE_STRUCT,
    TYPE_ARRAY,
    TYPE_STRING,
    TYPE_PORTAL,
    TYPE_TEXT, /* a string that is still in pieces */
} TypeKind;

typedef struct {
    TypeKind kind; /* of the elements */
    MrLocation location;
    const char *name;  /* of a struct, or of a portal's filter */
    GPtrArray *bounds; /* AstExpression, outermost first */
} AstType;

typedef enum {
    AST_LITERAL, /* `value`, of `literal_type`; a complex one is imaginary */
    AST_STRING,  /* `name` holds the text */
    AST_NAME,
    AST_INDEX,  /* left[right] */
    AST_MEMBER, /* left.name */
    AST_CALL,   /* name(list), or left.name(list) */
    AST_UNARY,
    AST_BINARY,
    AST_LOGICAL,     /* && or || */
    AST_CONDITIONAL, /* left ? right : third */
    AST_CAST,        /* to `literal_type` */
    AST_PREFIX,      /* ++left or --left */
    AST_POSTFIX,
    AST_POP,
    AST_PEEK,
    AST_BRACES, /* an initialiser's list */
    AST_RANGE,  /* a dynamic rate from left to right; a star is NULL */
} AstExpressionKind;

typedef struct AstExpression AstExpression;
struct AstExpression {
    AstExpressionKind kind;
    MrLocation location;
    IrOperation operation;
    TypeKind literal_type;
    MrScalar value;
    const char *name;
    AstExpression *left, *right, *third;
    GPtrArray *list;
    bool parenthesised;
    int height;
};

typedef struct {
    MrLocation location;
    const AstType *type;
    const char *name;
    const AstExpression *initialiser;
} AstVariable;

typedef struct AstStream AstStream;

/* What follows add, body or loop. */
typedef struct {
    MrLocation location;
    const char *name;
    const AstType *type; /* of a built-in filter */
    GPtrArray *arguments;
    const AstStream *anonymous;
    GPtrArray *portals;
} AstChild;

typedef enum {
    AST_BLOCK,       /* `list` of statements */
    AST_DECLARATION, /* `list` of variables */
    AST_EXPRESSION,
    AST_ASSIGNMENT, /* target = value, with `operation` if `compound` */
    AST_IF,
    AST_FOR, /* also a while loop, without `start` and `step` */
    AST_DO,
    AST_BREAK,
    AST_CONTINUE,
    AST_RETURN,
    AST_PUSH,
    AST_SEND, /* the call in `value`, with the latency in `target` unless it is 0 */
    AST_ADD,
    AST_BODY,
    AST_LOOP,
    AST_SPLIT,
    AST_JOIN, /* `list` of weights, or NULL for duplicate */
    AST_ENQUEUE,
} AstStatementKind;

typedef struct AstStatement AstStatement;
struct AstStatement {
    AstStatementKind kind;
    MrLocation location;
    const AstExpression *target, *value;
    bool compound;
    IrOperation operation;
    const AstStatement *body, *otherwise, *start, *step;
    GPtrArray *list;
    const AstChild *child;
};

typedef enum { AST_HELPER, AST_HANDLER, AST_INIT, AST_PREWORK, AST_WORK } AstFunctionKind;

typedef struct {
    const AstExpression *push, *pop, *peek;
} AstRates;

typedef struct {
    AstFunctionKind kind;
    MrLocation location;
    const char *name;
    const AstType *result; /* of a helper or handler */
    GPtrArray *parameters; /* AstVariable */
    AstRates rates;
    const AstStatement *body; /* NULL for a native prototype */
} AstFunction;

/* The contents of a filter, or of a struct, static, helper or native block. */
typedef struct {
    MrLocation location;
    const char *name;
    GPtrArray *fields;    /* AstVariable */
    GPtrArray *functions; /* AstFunction */
} AstMembers;

typedef enum { AST_FILTER, AST_PIPELINE, AST_SPLITJOIN, AST_FEEDBACK_LOOP } AstStreamKind;

struct AstStream {
    AstStreamKind kind;
    MrLocation location;
    const char *name;              /* NULL if anonymous */
    const AstType *input, *output; /* NULL on an anonymous composite without types */
    GPtrArray *parameters;         /* AstVariable */
    const AstMembers *members;     /* of a filter */
    const AstStatement *body;      /* of a composite */
    bool is_imported;
};

typedef struct {
    MrLocation location;
    const char *name;
    bool is_path;
} AstImport;

typedef struct {
    GPtrArray *streams; /* AstStream */
    GPtrArray *structs, *statics,
        *libraries;      /* AstMembers; libraries are helper and native blocks */
    GPtrArray *imports;  /* AstImport */
    GHashTable *aliases; /* names that are to be read as others; may be NULL */
    MrLocation start;
} AstProgram;

#endif
