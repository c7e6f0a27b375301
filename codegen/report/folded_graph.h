/* An outline is the graph as written, with repeated structure folded, for the dumps that people
 * read. A remark is a sentence in those dumps. */
#ifndef CODEGEN_REPORT_FOLDED_GRAPH_H
#define CODEGEN_REPORT_FOLDED_GRAPH_H

#include "mapper/plan/plan.h"

/* Streams of the same form, shown as one. */
typedef struct {
    GPtrArray *streams; /* IrStream; empty for a group of neighbours that repeats as a whole */
    IrStreamKind kind;
    const char *name;
    int times;           /* in a row, within its parent */
    GPtrArray *children; /* Outline */
    int mark;            /* a number, if a later outline refers to this one */
    int same_as; /* the mark of an earlier one of this form, which then stands for the children */
} Outline;

const Outline *outline_graph(Arena *arena, const IrGraph *graph, const Plan *plan);

typedef enum { OUTLINE_NODE, OUTLINE_SPLIT, OUTLINE_JOIN } OutlinePart;

/* Facts about a filter, splitter or joiner. Where the folded streams differ, they are ranges. */
typedef struct {
    const IrNode *node; /* the first of them */
    const char *title, *rates, *firings, *partitions, *lines;
    const char *state; /* NULL if there is none */
} OutlineFacts;

OutlineFacts outline_facts(Arena *arena, const Outline *outline, OutlinePart part,
                           const Plan *plan);

/* The name with its mark and how often it repeats; with `kind`, what kind of stream it is. */
const char *outline_heading(Arena *arena, const Outline *outline, bool kind);

/* What an outline without children of its own stands for. */
const char *outline_reference(Arena *arena, const Outline *outline);

/* The node at which data enters or leaves a stream. */
const IrNode *outline_end(const IrStream *stream, bool is_exit);

/* A node's rates in items; for a splitter or joiner, those of a whole cycle. */
MrRates outline_item_rates(const IrNode *node, int phase);

/* remarks.c: sentences on the messages, dynamic rates and feedback loops, and on how they limit
 * batching. Instances that would get the same one share it. */
GPtrArray *outline_remarks(Arena *arena, const IrGraph *graph, const Plan *plan);

/* Transformations with their remarks. Those with the same remark are merged. */
GPtrArray *outline_transformations(Arena *arena, const IrGraph *graph, const Plan *plan);
/* Their remarks alone. */
GPtrArray *outline_rewrites(Arena *arena, const IrGraph *graph, const Plan *plan);

/* remarks.c: sentences on the kernels that could run side by side. */
GPtrArray *outline_overlaps(Arena *arena, const Plan *plan);

void codegen_dump_text(Arena *arena, const IrGraph *graph, const Plan *plan, FILE *stream);
void codegen_dump_dot(Arena *arena, const IrGraph *graph, const Plan *plan, FILE *stream);

#endif
