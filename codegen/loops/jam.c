/* After masking, whatever does not vary between lanes does not vary between firings either. So the
 * firings share all control flow and scalar work, and only the statements on lanes are repeated.
 * Code without lanes has no masks, and a branch on data is repeated whole. */
#include "codegen/loops/loops.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    IrRewriter *copies;
    int factor;
    GHashTable *dependent;
} Jammer;

/* All that varies in a shared statement is a mask, and any copy's lanes count. */
static const IrExpression *join_masks(IrRewriter *rewriter, const IrExpression *expression) {
    const Jammer *jammer = (Jammer *)rewriter;
    if (!expression->varying)
        return NULL;
    const IrExpression *joined = ir_rewrite_expression(&jammer->copies[0], expression);
    for (int i = 1; i < jammer->factor; i++)
        joined = ir_binary(rewriter->arena, IR_OR, joined,
                           ir_rewrite_expression(&jammer->copies[i], expression));
    return joined;
}

static bool repeat_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    const Jammer *jammer = (Jammer *)rewriter;
    const IrVariable *variable =
        statement->argument_count ? statement->arguments->variable : statement->variable;
    const IrExpression *value = statement->value;
    const bool varies =
        variable ? variable->varying || g_hash_table_contains(jammer->dependent, variable)
                 : value && (value->varying || ir_depends(value, jammer->dependent));
    for (int i = 0; varies && i < jammer->factor; i++)
        ir_copy_statement(&jammer->copies[i], statement, output);
    return varies;
}

IrBlock codegen_jam(Arena *arena, IrBlock block, const IrVariable *firing,
                    const IrExpression *first, int factor, GHashTable *dependent) {
    Jammer jammer = {{arena, join_masks, .statement = repeat_statement},
                     ARENA_ARRAY(arena, IrRewriter, factor),
                     factor,
                     dependent};
    for (int i = 0; i < factor; i++) {
        jammer.copies[i] = (IrRewriter){arena, .variables = arena_map(arena, NULL, NULL),
                                        .values = arena_map(arena, NULL, NULL), .renames = true};
        g_hash_table_insert(jammer.copies[i].values, (gpointer)firing,
                            (gpointer)ir_offset(arena, first, ir_int(arena, i)));
    }
    return ir_rewrite_block(&jammer.rewriter, block);
}
