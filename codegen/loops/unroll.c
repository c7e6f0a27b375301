/* Unrolling everything is slower to run and far slower to build, so only small loops go whole. */
#include "codegen/loops/loops.h"
#include "ir/code/walk.h"
#include "ir/transform/simplify.h"

enum {
    LARGEST_UNROLLED = 320, /* nodes */
    LARGEST_PARTLY_UNROLLED = 2000,
    LARGEST_UNROLLED_FOR_REGISTERS = 4000,
    LONGEST_IN_REGISTERS = 16, /* elements of an array */
};

typedef struct {
    IrVisitor visitor;
    GHashTable *own; /* the arrays that the loop declares */
    bool is_found;
} Search;

static void note_access(Search *search, const IrVariable *array, const IrExpression *index) {
    search->is_found |= array && array->is_array && array->storage == IR_LOCAL &&
                        array->length > 0 && array->length <= LONGEST_IN_REGISTERS &&
                        !ir_is_literal(index) && !g_hash_table_contains(search->own, array);
}

static void note_store(IrVisitor *visitor, const IrStatement *statement) {
    if (statement->kind == IR_ASSIGN)
        note_access((Search *)visitor, statement->variable, statement->index);
}

static void note_load(IrVisitor *visitor, const IrExpression *expression) {
    note_access((Search *)visitor, expression->variable, expression->operands[0]);
}

/* A small array stays in registers only if all its indices are constants, which is worth more code.
 */
static int64_t most_nodes_for(IrBlock body) {
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    ir_collect_arrays(body, own);
    Search search = {{note_store, note_load}, .own = own};
    ir_visit_block(&search.visitor, body);
    return search.is_found ? LARGEST_UNROLLED_FOR_REGISTERS : LARGEST_UNROLLED;
}

static bool is_innermost(IrBlock body) {
    return !(ir_summarise(body).kinds & (1U << IR_FOR | 1U << IR_WHILE));
}

static void append_trips(Arena *arena, const IrStatement *loop, IrBlock body,
                         const IrExpression *first, int64_t trips, IrBlock *output) {
    for (int64_t trip = 0; trip < trips; trip++)
        ir_substitute(arena, body, loop->variable, ir_offset(arena, first, ir_int(arena, trip)),
                      output);
}

static bool unroll_small(IrRewriter *rewriter, const IrStatement *loop, IrBlock *output) {
    if (loop->kind != IR_FOR || ir_trip_count(loop) < 0)
        return false;
    const IrBlock body = ir_rewrite_block(rewriter, loop->body);
    if (is_innermost(body) &&
        ir_trip_count(loop) * ir_summarise(body).nodes <= most_nodes_for(body))
        append_trips(rewriter->arena, loop, body, loop->index, ir_trip_count(loop), output);
    else
        ir_for(rewriter->arena, output, loop->variable, loop->index, loop->value, body);
    return true;
}

IrBlock codegen_unroll_small(Arena *arena, IrBlock block) {
    return ir_simplify(
        arena, ir_rewrite_block(&(IrRewriter){arena, .statement = unroll_small}, block), NULL);
}

typedef struct {
    IrRewriter rewriter;
    int factor;
} Unroller;

static bool unroll_partly(IrRewriter *rewriter, const IrStatement *loop, IrBlock *output) {
    Arena *arena = rewriter->arena;
    const int factor = ((Unroller *)rewriter)->factor;
    if (loop->kind != IR_FOR || ir_trip_count(loop) < 2 * (int64_t)factor ||
        !is_innermost(loop->body) ||
        ir_summarise(loop->body).nodes * factor > LARGEST_PARTLY_UNROLLED)
        return false;
    const int64_t groups = ir_trip_count(loop) / factor;
    const IrVariable *group = ir_counter(arena, loop->variable->name);
    IrBlock body = {0};
    append_trips(arena, loop, loop->body,
                 ir_offset(arena, ir_scale(arena, ir_read(arena, group), factor), loop->index),
                 factor, &body);
    ir_for(arena, output, group, ir_int(arena, 0), ir_int(arena, groups), body);
    append_trips(arena, loop, loop->body,
                 ir_offset(arena, loop->index, ir_int(arena, groups * factor)),
                 ir_trip_count(loop) % factor, output);
    return true;
}

IrBlock codegen_unroll_partly(Arena *arena, IrBlock block, int factor) {
    Unroller unroller = {{arena, .statement = unroll_partly}, factor};
    return ir_rewrite_block(&unroller.rewriter, block);
}
