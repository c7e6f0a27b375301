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
    const TypeKind *parameter_kinds; /* by parameter as written, of its elements */
    const char *types; /* of an instance of a generic stream, as in Delay<complex>; or NULL */
    bool is_closed;    /* declared void->void */
    bool is_used;      /* by another stream */
    bool is_imported, is_built_in;
} Definition;

/* The `add` of a generic stream, whose types are known only as the graph is built. */
typedef struct GenericAddition GenericAddition;
typedef struct Lowering Lowering;

/* What an IR_BUILD statement tells the elaborator, and with which arguments. */
typedef enum {
    CONSTRUCT_ADD,
    CONSTRUCT_BODY,
    CONSTRUCT_LOOP, /* the parameters; each array with its length after it */
    CONSTRUCT_DUPLICATE,
    CONSTRUCT_SPLIT,
    CONSTRUCT_JOIN,    /* the weights */
    CONSTRUCT_ENQUEUE, /* one number of an item */
    CONSTRUCT_INPUT,
    CONSTRUCT_OUTPUT, /* the scalars in an item, its bounds, and the same for each field */
    CONSTRUCT_RATES,  /* the least, the most and the average of push, pop and peek */

    CONSTRUCT_REGISTER,   /* a portal for the child just added */
    CONSTRUCT_PORTAL,     /* a reference, for a new portal */
    CONSTRUCT_TEXT,       /* nothing; what is printed from here on makes a String */
    CONSTRUCT_STRING,     /* a reference, for that String */
    CONSTRUCT_ARRAY_FILE, /* a reference to an array, its length and the name of its file */
} ConstructKind;

typedef struct {
    ConstructKind kind;
    MrLocation location;
    /* For a generic stream, this has only parameters: the arguments as they were given. */
    const Definition *child;
    GenericAddition *generic;
    IrElement element; /* of a tape, or of what is enqueued */
    int rank;          /* of a tape's items */
    int phase;
} Construct;

typedef struct {
    GPtrArray *named; /* Definition: the streams that are not generic */
    IrFunction *statics;
    int32_t static_count;
    GPtrArray *strings; /* the text of each literal String, by number */
    GPtrArray *natives; /* IrNative */
    MrLocation start;
    Lowering *lowering; /* for the code that is lowered as the graph is built */
} Definitions;

/* Resolves names and checks types. Returns NULL after errors. */
const Definitions *lower_program(Arena *arena, Diagnostics *diagnostics, const AstModule *program);

/* The generic stream that --top names, as in `Gain<complex>`, or as `Gain` for its default types.
 * Gives NULL if the name is that of no generic stream. The caller must look for errors. */
const Definition *lower_generic_top(const Definitions *definitions, const char *request);

/* Gives code that adds the top-level stream, or NULL after errors. An argument is NULL where the
 * parameter has its default. */
const IrFunction *lower_top(const Definitions *definitions, const Definition *top,
                            GPtrArray *arguments);

/* The types of the items beside a stream. One whose width is 0 says nothing. */
typedef struct {
    IrItemType input, output;
} Neighbours;

/* A type that the neighbours do not give may be taken from a number among the arguments. That is a
 * last resort, since `Constant(1)` may well be meant for floats. */
typedef enum { INFER_FROM_NEIGHBOURS, INFER_IF_POSSIBLE, INFER_OR_FAIL } Inference;

/* Gives code that adds the stream, to be run with `slots` as its fields. Those hold the arguments.
 * It is NULL after errors, or if a type is not known yet. */
const IrFunction *lower_generic_addition(const Construct *construct, const IrSlot *slots,
                                         Neighbours neighbours, Inference inference);

/* A filter from floats to doubles or back, or the same for complex numbers or arrays. */
const Definition *lower_conversion(const Definitions *definitions, Neighbours types);

/* What the command line says of the graph. Each may be NULL. */
typedef struct {
    const char *top;
    const GPtrArray *settings; /* strings: NAME=VALUE, for the top-level stream */
    const GPtrArray *taps;     /* strings: STREAM=PATH */
    GPtrArray *absent_files;   /* gets each path at which a file was not found; may be NULL */
} GraphRequest;

/* Runs the composites and init functions from the top-level stream. Returns NULL after errors. */
IrGraph *elaborate_program(Arena *arena, Diagnostics *diagnostics, const Definitions *definitions,
                           GraphRequest request);

#endif
