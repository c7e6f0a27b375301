/* The front end's two steps after parsing. Lowering gives a definition for each stream: its code,
 * checked once for all its instances. Elaboration runs the definitions' setup code to build the
 * graph. A construct is a statement of that code, such as `add` or `split`, that shapes the graph.
 */
#ifndef FRONTEND_LOWER_DEFINITION_H
#define FRONTEND_LOWER_DEFINITION_H

#include "frontend/syntax/ast.h"
#include "ir/graph/graph.h"
#include "support/diagnostics.h"

typedef struct {
    IrStreamKind kind;
    MrNodeKind node_kind; /* of a leaf */
    const char *name;
    MrLocation location;
    MrFormat format;       /* of a reader or writer */
    GPtrArray *parameters; /* IrVariable; an anonymous stream's are what it captures */
    int32_t slot_count;
    IrFunction *setup; /* a composite's body, or a filter's initialisers and init */
    GPtrArray *phases; /* IrFunction, from MR_PREWORK to the last handler */
    const AstStream *syntax;
    const MrHandler *handlers;
    bool is_closed; /* declared void->void */
    bool is_used;   /* by another stream */
} Definition;

/* What an IR_BUILD statement tells the elaborator, and with which arguments. */
typedef enum {
    CONSTRUCT_ADD,
    CONSTRUCT_BODY,
    CONSTRUCT_LOOP, /* the parameters; each array with its length after it */
    CONSTRUCT_DUPLICATE,
    CONSTRUCT_SPLIT,
    CONSTRUCT_JOIN,    /* the weights */
    CONSTRUCT_ENQUEUE, /* one scalar of an item */
    CONSTRUCT_INPUT,
    CONSTRUCT_OUTPUT,     /* the scalars in an item, then its bounds */
    CONSTRUCT_RATES,      /* the least and the most of push, pop and peek */
    CONSTRUCT_FILE,       /* the name of the file of the child just added */
    CONSTRUCT_REGISTER,   /* a portal for the child just added */
    CONSTRUCT_PORTAL,     /* a reference, for a new portal */
    CONSTRUCT_TEXT,       /* nothing; what is printed from here on makes a String */
    CONSTRUCT_STRING,     /* a reference, for that String */
    CONSTRUCT_ARRAY_FILE, /* a reference to an array, its length and the name of its file */
} ConstructKind;

typedef struct {
    ConstructKind kind;
    MrLocation location;
    const Definition *child;
    IrElement element; /* of a tape, or of what is enqueued */
    int phase;
} Construct;

typedef struct {
    GPtrArray *named; /* Definition */
    IrFunction *statics;
    int32_t static_count;
    GPtrArray *strings; /* the text of each literal String, by number */
    GPtrArray *natives; /* IrNative */
    MrLocation start;
} Definitions;

/* Resolves names and checks types. Returns NULL after errors. */
const Definitions *lower_program(Arena *arena, Diagnostics *diagnostics, const AstProgram *program);

/* What the command line says of the graph. Each may be NULL. */
typedef struct {
    const char *top;
    const GPtrArray *settings; /* strings: NAME=VALUE, for the top-level stream */
    const GPtrArray *taps;     /* strings: STREAM=PATH */
} GraphRequest;

/* Runs the composites and init functions from the top-level stream. Returns NULL after errors. */
IrGraph *elaborate_program(Arena *arena, Diagnostics *diagnostics, const Definitions *definitions,
                           GraphRequest request);

#endif
