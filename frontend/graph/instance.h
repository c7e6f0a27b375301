/* The tree that elaboration builds, before it is flattened. An instance is one use of a stream's
 * definition, with values for its parameters. A junction is a splitter or a joiner, and a tap is a
 * file that gets a copy of an instance's output. */
#ifndef FRONTEND_GRAPH_INSTANCE_H
#define FRONTEND_GRAPH_INSTANCE_H

#include "frontend/lower/definition.h"

typedef struct {
    const Construct *construct; /* NULL until the statement has run */
    int count;
    const int32_t *weights;
} Junction;

typedef struct {
    const Construct *construct;
    IrType type;
    MrNumber value;
} Enqueued;

/* The `add` of a generic stream whose types only a later neighbour can give. */
typedef struct {
    const Construct *construct;
    IrSlot *arguments;
    guint place; /* among the children */
} Waiting;

typedef struct Instance Instance;
struct Instance {
    const Definition *definition;
    const char *path;
    MrLocation location; /* where it was added */
    const Addition *addition;
    IrItemType input, output; /* as declared; an element has no name where none is */
    /* What it really takes and gives, as far as that is known yet. */
    IrItemType takes, gives;
    const MrSite *origin; /* as in MrNode */
    const char *file, *usual_format;
    double stated_rate;
    IrFilter *filter;
    GPtrArray *children;    /* Instance; NULL for one that is waiting */
    GPtrArray *waiting;     /* Waiting, in order; NULL until there is one */
    const Waiting *resumed; /* the one that is being added now, or NULL */
    Instance *body, *loop;
    GPtrArray *taps; /* the files that also get its output; may be NULL */
    Junction split, join;
    GPtrArray *enqueued; /* Enqueued */
};

/* taps.c: fails after errors. */
bool connect_place_taps(Arena *arena, Diagnostics *diagnostics, Instance *top,
                        const GPtrArray *taps);

/* Checks types and weights, and makes the nodes and channels. */
bool connect_instances(Arena *arena, Diagnostics *diagnostics, const Instance *top, IrGraph *graph);

#endif
