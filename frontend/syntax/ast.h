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
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_COMPLEX,
    TYPE_DCOMPLEX,
    TYPE_STRUCT,
    TYPE_ARRAY,
    TYPE_STRING,
    TYPE_PORTAL,
    TYPE_TEXT, /* a string that is still in pieces */
} TypeKind;

/* Any type that is no keyword is a TYPE_STRUCT here, be it `long`, `String` or a type parameter. */
typedef struct {
    TypeKind kind; /* of the elements */
    MrLocation location;
    const char *name;     /* of a struct, or of a portal's filter */
    GPtrArray *bounds;    /* AstExpression, outermost first; NULL for one that is left out */
    GPtrArray *arguments; /* AstType: of a portal's generic filter; or NULL */
} AstType;

/* A number as written. Without a suffix it keeps its digits where a wide type is wanted. */
typedef struct {
    TypeKind type; /* a complex one is imaginary */
    MrNumber value;
    bool may_be_double, may_be_long;
    double as_double;
    int64_t as_long;
    const char *warning; /* if `value` is not what was written; or NULL */
} AstLiteral;

typedef enum {
    AST_LITERAL,
    AST_STRING, /* `name` holds the text */
    AST_NAME,
    AST_INDEX,  /* left[right] */
    AST_MEMBER, /* left.name */
    AST_CALL,   /* name<types>(list), or left.name<types>(list) */
    AST_UNARY,
    AST_BINARY,
    AST_LOGICAL,     /* && or || */
    AST_CONDITIONAL, /* left ? right : third */
    AST_CAST,        /* to `type` */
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
    AstLiteral literal;
    const AstType *type;
    GPtrArray *types; /* AstType; or NULL */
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
    const AstExpression *initialiser; /* of a parameter, its default */
    bool is_const, is_private;
} AstVariable;

typedef struct AstStream AstStream;

/* What follows add, body or loop. */
typedef struct {
    MrLocation location;
    const char *name;
    const char *module; /* as in `add dsp.Delay(1)`; or NULL */
    GPtrArray *types;   /* AstType: of a generic stream; or NULL */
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
    AST_SWITCH, /* on `value`, with the labels among the statements of `body` */
    AST_CASE,   /* `value` is NULL for the default */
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
    const AstStatement *body;   /* NULL for a native prototype */
    GPtrArray *type_parameters; /* AstVariable, whose type is its default; or NULL */
    bool is_private;
} AstFunction;

/* The contents of a filter, or of a struct, static, helper or native block. */
typedef struct {
    MrLocation location;
    const char *name;
    GPtrArray *fields;    /* AstVariable */
    GPtrArray *functions; /* AstFunction */
    bool is_private;
} AstMembers;

typedef enum { AST_FILTER, AST_PIPELINE, AST_SPLITJOIN, AST_FEEDBACK_LOOP } AstStreamKind;

struct AstStream {
    AstStreamKind kind;
    MrLocation location;
    const char *name; /* NULL if anonymous */
    /* An anonymous composite has no input. Its output, if any, only guides generic children. */
    const AstType *input, *output;
    GPtrArray *parameters;      /* AstVariable */
    const AstMembers *members;  /* of a filter */
    const AstStatement *body;   /* of a composite */
    GPtrArray *type_parameters; /* AstVariable, whose type is its default; or NULL */
    GPtrArray *children;        /* AstChild: all that its text adds by name */
    bool is_private;
};

typedef struct AstModule AstModule;

typedef struct {
    MrLocation location;
    const char *name;
    bool is_path;
    const AstModule *module; /* once it has been found */
} AstImport;

/* An imported file, or all the files of the command line. */
struct AstModule {
    GPtrArray *streams; /* AstStream */
    GPtrArray *structs, *statics,
        *libraries;       /* AstMembers; libraries are helper and native blocks */
    GPtrArray *functions; /* AstFunction: those outside any block */
    GPtrArray *imports;   /* AstImport */
    MrLocation start;
    bool is_built_in;
};

#endif
