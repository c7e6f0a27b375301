/* Under a mask both sides of a branch run, on values that the real program would never have there.
 * So inactive lanes get index 0 and divisor 1, shared indices are confined, and nothing is exact.
 */
#include "codegen/loops/loops.h"
#include "ir/analysis/dependence.h"
#include "ir/code/negligible.h"
#include "ir/code/walk.h"

enum { CHEAP_ARM = 100 }; /* nodes that cost less than testing whether any lane needs them */

typedef struct {
    IrRewriter rewriter;
    GHashTable *dependent;
    GHashTable *depths;       /* local to the depth of its declaration */
    GHashTable *unlikely;     /* variables that hold an unlikely condition */
    const IrExpression *mask; /* NULL while all lanes are active */
    const IrExpression *real; /* the lanes whose checks count, unless the mask says so; or NULL */
    int depth;                /* conditions on data around the current statement */
    const IrVariable *output;
    GHashTable *stored; /* the output's indices that have had a store; NULL once that is unknown */
} Masker;

static const IrExpression *within(Masker *masker, const IrExpression *condition) {
    return masker->mask ? ir_binary(masker->rewriter.arena, IR_AND, masker->mask, condition)
                        : condition;
}

static const IrExpression *mask_under(Masker *masker, const IrExpression *mask,
                                      const IrExpression *expression) {
    const IrExpression *outer = masker->mask;
    masker->mask = mask;
    masker->depth++;
    expression = ir_rewrite_expression(&masker->rewriter, expression);
    masker->depth--;
    masker->mask = outer;
    return expression;
}

static const IrExpression *safe_index(Masker *masker, const IrVariable *array,
                                      const IrExpression *index) {
    Arena *arena = masker->rewriter.arena;
    index = ir_rewrite_expression(&masker->rewriter, index);
    if (!index || !masker->mask)
        return index;
    if (index->varying)
        return ir_select(arena, masker->mask, index, ir_int(arena, 0));
    return masker->depth ? ir_binary(arena, IR_CONFINE, index, ir_int(arena, array->length))
                         : index;
}

static const IrExpression *safe_divisor(Masker *masker, const IrExpression *divisor) {
    Arena *arena = masker->rewriter.arena;
    if (divisor->operation == IR_CHECK_DIVISOR || ir_is_literal(divisor))
        return divisor;
    return ir_select(arena,
                     divisor->varying ? masker->mask
                                      : ir_binary(arena, IR_NOT_EQUAL, divisor, ir_int(arena, 0)),
                     divisor, ir_int(arena, 1));
}

static const IrExpression *mask_expression(IrRewriter *rewriter, const IrExpression *expression) {
    Masker *masker = (Masker *)rewriter;
    Arena *arena = rewriter->arena;
    const IrExpression *const *operands = expression->operands;
    if (expression->operation == IR_LOAD)
        return ir_load(arena, expression->type, ir_rewrite_variable(rewriter, expression->variable),
                       safe_index(masker, expression->variable, operands[0]));
    if (expression->operation == IR_SELECT && ir_depends(operands[0], masker->dependent)) {
        const IrExpression *condition = ir_rewrite_expression(rewriter, operands[0]);
        return ir_select(
            arena, condition, mask_under(masker, within(masker, condition), operands[1]),
            mask_under(masker, within(masker, ir_unary(arena, IR_NOT, condition)), operands[2]));
    }
    const bool is_check = ir_is_check(expression->operation);
    if (!(masker->mask || (masker->real && is_check)) || ir_is_literal(expression))
        return NULL;
    IrExpression masked = *expression;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        masked.operands[i] = ir_rewrite_expression(rewriter, operands[i]);
    masked.exact &= masker->depth == 0 && !ir_depends(expression, masker->dependent);
    if (is_check)
        masked.operands[2] = masker->real ? within(masker, masker->real) : masker->mask;
    if (masked.type == IR_INT &&
        (masked.operation == IR_DIVIDE || masked.operation == IR_REMAINDER))
        masked.operands[1] = safe_divisor(masker, masked.operands[1]);
    return ir_expression(arena, masked);
}

static IrVariable *new_mask(Masker *masker, const IrExpression *value, IrBlock *output) {
    IrVariable *mask = ir_scalar(masker->rewriter.arena, "mask", IR_BOOL);
    mask->varying = mask->verbatim = true;
    ir_declare(masker->rewriter.arena, output, mask, value);
    return mask;
}

typedef struct {
    IrVisitor visitor;
    GHashTable *seen;
    GPtrArray *scalars;
} OuterWrites;

static void note_outer_write(IrVisitor *visitor, const IrStatement *statement) {
    const OuterWrites *writes = (OuterWrites *)visitor;
    const IrVariable *variable = statement->variable;
    if (variable && !variable->is_array && g_hash_table_add(writes->seen, (gpointer)variable) &&
        statement->kind == IR_ASSIGN)
        g_ptr_array_add(writes->scalars, (gpointer)variable);
}

/* A scalar from outside a masked block, and the copy of it that the block works on. */
typedef struct {
    const IrVariable *written, *outer, *copy;
    gpointer outer_depth;
} Shadow;

typedef struct {
    GArray *shadows;
    const IrExpression *outer_mask;
} Scope;

/* A masked block computes in every lane, on copies of the scalars that it changes. Each then takes
 * one selection at the end, and none if the C compiler finds that nothing reads it. */
static Scope enter_mask(Masker *masker, const IrVariable *mask, IrBlock block, IrBlock *output) {
    Arena *arena = masker->rewriter.arena;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    OuterWrites writes = {{.statement = note_outer_write}, seen, scalars};
    ir_visit_block(&writes.visitor, block);
    const Scope scope = {g_array_new(FALSE, FALSE, sizeof(Shadow)), masker->mask};
    masker->mask = ir_read(arena, mask);
    masker->depth++;
    FOR_EACH (IrVariable, scalar, scalars) {
        const IrVariable *outer = ir_rewrite_variable(&masker->rewriter, scalar);
        const Shadow shadow = {scalar, outer,
                               ir_let(arena, output, scalar->name, ir_read(arena, outer)),
                               g_hash_table_lookup(masker->depths, scalar)};
        g_array_append_val(scope.shadows, shadow);
        g_hash_table_insert(masker->rewriter.variables, scalar, (gpointer)shadow.copy);
        g_hash_table_insert(masker->depths, scalar, GINT_TO_POINTER(masker->depth));
    }
    return scope;
}

static void keep_active_lanes(const Masker *masker, Scope scope, IrBlock *output) {
    Arena *arena = masker->rewriter.arena;
    for (guint i = 0; i < scope.shadows->len; i++) {
        const Shadow shadow = g_array_index(scope.shadows, Shadow, i);
        ir_assign(arena, output, shadow.outer, NULL,
                  ir_select(arena, masker->mask, ir_read(arena, shadow.copy),
                            ir_read(arena, shadow.outer)));
    }
}

static void leave_mask(Masker *masker, Scope scope) {
    for (guint i = 0; i < scope.shadows->len; i++) {
        const Shadow shadow = g_array_index(scope.shadows, Shadow, i);
        g_hash_table_insert(masker->rewriter.variables, (gpointer)shadow.written,
                            (gpointer)shadow.outer);
        g_hash_table_insert(masker->depths, (gpointer)shadow.written, shadow.outer_depth);
    }
    g_array_unref(scope.shadows);
    masker->depth--;
    masker->mask = scope.outer_mask;
}

/* A test of whether something has faded, which holds only in silence. */
static bool is_unlikely(const Masker *masker, const IrExpression *condition) {
    const IrExpression *const *operands = condition->operands;
    switch (condition->operation) {
    case IR_LOAD: return g_hash_table_contains(masker->unlikely, condition->variable);
    case IR_TO_INT: return is_unlikely(masker, operands[0]);
    case IR_NOT_EQUAL: return ir_is_int(operands[1], 0) && is_unlikely(masker, operands[0]);
    case IR_LESS:
    case IR_LESS_EQUAL: return ir_is_negligible(operands[1]);
    default: return false;
    }
}

/* A loop that does not depend on data might never end where no lane is meant to enter it. */
static void mask_arm(Masker *masker, const IrVariable *mask, IrBlock arm, bool is_rare,
                     IrBlock *output) {
    Arena *arena = masker->rewriter.arena;
    const IrSummary summary = ir_summarise(arm);
    IrBlock masked = {0};
    const Scope scope = enter_mask(masker, mask, arm, &masked);
    ir_rewrite_into(&masker->rewriter, arm, &masked);
    keep_active_lanes(masker, scope, &masked);
    leave_mask(masker, scope);
    if (!is_rare && summary.nodes <= CHEAP_ARM &&
        !(summary.kinds & (1U << IR_FOR | 1U << IR_WHILE)))
        ir_splice(output, masked);
    else
        ir_if(arena, output, ir_unary(arena, IR_ANY, ir_read(arena, mask)), masked, (IrBlock){0});
}

static void mask_if(Masker *masker, const IrStatement *statement, IrBlock *output) {
    Arena *arena = masker->rewriter.arena;
    const IrVariable *taken = new_mask(
        masker, within(masker, ir_rewrite_expression(&masker->rewriter, statement->value)), output);
    mask_arm(masker, taken, statement->body,
             !masker->depth && is_unlikely(masker, statement->value), output);
    if (statement->otherwise.first)
        mask_arm(masker,
                 new_mask(masker, within(masker, ir_unary(arena, IR_NOT, ir_read(arena, taken))),
                          output),
                 statement->otherwise, false, output);
}

/* The copies last for the whole loop, so that a trip does not wait for the selections of the last.
 */
static void mask_while(Masker *masker, const IrStatement *loop, IrBlock *output) {
    Arena *arena = masker->rewriter.arena;
    const IrVariable *going = new_mask(
        masker, within(masker, ir_rewrite_expression(&masker->rewriter, loop->value)), output);
    const IrExpression *mask = ir_read(arena, going);
    const Scope scope = enter_mask(masker, going, loop->body, output);
    IrBlock body = ir_rewrite_block(&masker->rewriter, loop->body);
    keep_active_lanes(masker, scope, &body);
    ir_assign(
        arena, &body, going, NULL,
        ir_binary(arena, IR_AND, mask, ir_rewrite_expression(&masker->rewriter, loop->value)));
    leave_mask(masker, scope);
    ir_while(arena, output, ir_unary(arena, IR_ANY, mask), body);
}

/* The first store to a place in the output needs no mask, since the lanes that do not take it will
 * store there later. */
static bool is_first_store(Masker *masker, const IrStatement *statement) {
    if (statement->variable != masker->output || !masker->stored)
        return false;
    if (ir_is_literal(statement->index))
        return g_hash_table_add(masker->stored, GINT_TO_POINTER(statement->index->value.i));
    masker->stored = NULL;
    return false;
}

static void mask_assignment(Masker *masker, const IrStatement *statement, IrBlock *output) {
    Arena *arena = masker->rewriter.arena;
    const IrVariable *variable = ir_rewrite_variable(&masker->rewriter, statement->variable);
    const IrExpression *index = safe_index(masker, variable, statement->index);
    const IrExpression *value = ir_rewrite_expression(&masker->rewriter, statement->value);
    if (!is_first_store(masker, statement) &&
        masker->depth > GPOINTER_TO_INT(g_hash_table_lookup(masker->depths, statement->variable))) {
        if (index && index->varying)
            index = ir_read(arena, ir_let(arena, output, "index", index));
        value = ir_select(arena, masker->mask, value, ir_load(arena, value->type, variable, index));
    }
    ir_assign(arena, output, variable, index, value);
}

static bool mask_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Masker *masker = (Masker *)rewriter;
    if (statement->kind == IR_IF && statement->value->operation == IR_SELDOM) {
        const IrExpression *wanted = ir_rewrite_expression(rewriter, statement->value->operands[0]);
        const IrBlock body = ir_rewrite_block(rewriter, statement->body);
        ir_if(rewriter->arena, output, ir_unary(rewriter->arena, IR_ANY, wanted), body,
              ir_rewrite_block(rewriter, statement->otherwise));
        return true;
    }
    const bool branches = (statement->kind == IR_IF || statement->kind == IR_WHILE) &&
                          ir_depends(statement->value, masker->dependent);
    if (statement->kind == IR_FOR || statement->kind == IR_WHILE)
        masker->stored = NULL;
    if (statement->kind == IR_DECLARE)
        g_hash_table_insert(masker->depths, (gpointer)statement->variable,
                            GINT_TO_POINTER(masker->depth));
    if (statement->variable && statement->value && is_unlikely(masker, statement->value))
        g_hash_table_add(masker->unlikely, (gpointer)statement->variable);
    if (statement->kind == IR_ASSIGN)
        mask_assignment(masker, statement, output);
    else if (branches && statement->kind == IR_IF)
        mask_if(masker, statement, output);
    else if (branches)
        mask_while(masker, statement, output);
    return branches || statement->kind == IR_ASSIGN;
}

typedef struct {
    IrVisitor visitor;
    GHashTable *dependent;
} GatherFinder;

/* Only tables and arrays of slots can be gathered from. */
static void find_gather(IrVisitor *visitor, const IrExpression *expression) {
    GHashTable *dependent = ((GatherFinder *)visitor)->dependent;
    if (expression->variable && expression->variable->storage == IR_LOCAL &&
        ir_depends(expression->operands[0], dependent))
        g_hash_table_add(dependent, (gpointer)expression->variable);
}

IrBody codegen_mask(Arena *arena, IrBody body, GHashTable *varying, RealLanes active) {
    g_hash_table_add(varying, (gpointer)body.input);
    g_hash_table_add(varying, (gpointer)body.output);
    for (guint before = 0; before != g_hash_table_size(varying);) {
        ir_spread_dependence(body.block, varying);
        before = g_hash_table_size(varying);
        GatherFinder finder = {{.expression = find_gather}, varying};
        ir_visit_block(&finder.visitor, body.block);
    }
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    IR_EACH_IN_SET (variable, varying) {
        IrVariable *vector = ir_variable_copy(arena, variable);
        vector->varying = true;
        g_hash_table_insert(variables, (gpointer)variable, vector);
    }
    g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) unlikely = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stored = g_hash_table_new(NULL, NULL);
    const IrExpression *real = active.lanes ? ir_read(arena, active.lanes) : NULL;
    Masker masker = {{arena, mask_expression, mask_statement, .variables = variables},
                     varying,
                     depths,
                     unlikely,
                     .mask = active.run_alone ? real : NULL,
                     .real = active.run_alone ? NULL : real,
                     .output = body.output,
                     stored};
    return (IrBody){ir_rewrite_block(&masker.rewriter, body.block),
                    g_hash_table_lookup(variables, body.input),
                    .output = g_hash_table_lookup(variables, body.output)};
}
