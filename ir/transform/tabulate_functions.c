/* Finds the expressions that divide floats or call a maths function, and depend on nothing but the
 * counters of loops, such as cos(2 * pi * k * n / N). Each becomes a table, with a dimension for
 * each counter. */
#include "ir/code/walk.h"
#include "ir/transform/share.h"
#include "ir/transform/simplify.h"
#include "ir/transform/tabulate.h"

enum {
    LONGEST_TABLE = 1 << 16,
    ENTRIES_IN_ARENA = 256, /* after which their intermediate values are freed */
    LARGEST_FORMULA = 200,  /* nodes */
    DEEPEST_NEST = 32,      /* the bits of a set of loops */
};

/* An expression of constants and counters. */
typedef struct {
    uint32_t loops; /* a bit for each loop whose counter it reads, the outermost lowest */
    int64_t nodes;
    bool is_costly;
} Formula;

typedef struct {
    IrRewriter rewriter;
    IrRewriter expander; /* its values are the formulas that local scalars hold */
    const IrStatement *loops[DEEPEST_NEST];
    int depth;
    GHashTable *tables;
    int64_t budget;
} Tabulator;

static bool is_costly(const IrExpression *value) {
    return ir_operation_info(value->operation)->cost > IR_COST_SIMPLE &&
           ir_is_floating(value->type);
}

/* Returns whether the value is a formula, and adds it to `formula`. */
static bool survey(const Tabulator *tabulator, const IrExpression *value, Formula *formula) {
    if (!value)
        return true;
    if (value->checks || ++formula->nodes > LARGEST_FORMULA)
        return false;
    if (value->variable && value->variable->storage != IR_TABLE) {
        for (int i = 0; i < tabulator->depth; i++)
            if (tabulator->loops[i]->variable == value->variable) {
                formula->loops |= 1U << i;
                return true;
            }
        const IrExpression *held = g_hash_table_lookup(tabulator->expander.values, value->variable);
        return held && survey(tabulator, held, formula);
    }
    formula->is_costly |= is_costly(value);
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        if (!survey(tabulator, value->operands[i], formula))
            return false;
    return true;
}

static MrNumber evaluate_entry(const Tabulator *tabulator, IrRewriter *evaluator,
                               const IrExpression *value, uint32_t loops, int64_t entry) {
    for (int i = tabulator->depth; i-- > 0;) {
        const IrStatement *loop = tabulator->loops[i];
        if (!(loops & 1U << i))
            continue;
        g_hash_table_insert(
            evaluator->values, (gpointer)loop->variable,
            (gpointer)ir_int(evaluator->arena, loop->index->value.i + entry % ir_trip_count(loop)));
        entry /= ir_trip_count(loop);
    }
    value = ir_rewrite_expression(evaluator, value);
    g_assert(ir_is_literal(value));
    return value->value;
}

static const IrVariable *make_table(Tabulator *tabulator, const IrExpression *value, uint32_t loops,
                                    int64_t entries) {
    Arena *arena = tabulator->rewriter.arena;
    const int32_t words = ir_words(value->type);
    MrScalar *values = ARENA_ARRAY(arena, MrScalar, (words * entries));
    for (int64_t i = 0; i < entries;) {
        g_autoptr(Arena) scratch = arena_new();
        IrRewriter evaluator = {scratch, .values = arena_map(scratch, NULL, NULL)};
        for (const int64_t end = MIN(entries, i + ENTRIES_IN_ARENA); i < end; i++)
            mr_store_number(values + words * i, words,
                            evaluate_entry(tabulator, &evaluator, value, loops, i));
    }
    return ir_intern_table(tabulator->tables, ir_table(arena, "function", value->type, values,
                                                       (int32_t)(words * entries)));
}

static const IrExpression *look_up(IrRewriter *rewriter, const IrExpression *value) {
    Tabulator *tabulator = (Tabulator *)rewriter;
    Arena *arena = rewriter->arena;
    Formula formula = {0};
    if (!ir_is_floating(value->type) || !survey(tabulator, value, &formula) || !formula.is_costly ||
        !formula.loops)
        return NULL;
    int64_t entries = 1;
    const IrExpression *entry = ir_int(arena, 0);
    for (int i = 0; i < tabulator->depth; i++) {
        const IrStatement *loop = tabulator->loops[i];
        if (!(formula.loops & 1U << i))
            continue;
        entries *= ir_trip_count(loop);
        if (entries > LONGEST_TABLE || entries * formula.nodes > tabulator->budget)
            return NULL;
        entry =
            ir_offset(arena, ir_scale(arena, entry, ir_trip_count(loop)),
                      ir_binary(arena, IR_SUBTRACT, ir_read(arena, loop->variable), loop->index));
    }
    tabulator->budget -= entries * formula.nodes;
    const IrVariable *table = make_table(
        tabulator, ir_rewrite_expression(&tabulator->expander, value), formula.loops, entries);
    return ir_load(arena, value->type, table, ir_index_of(arena, value->type, entry));
}

static void follow_assignment(Tabulator *tabulator, const IrStatement *statement, IrBlock *output) {
    IrRewriter *expander = &tabulator->expander;
    ir_copy_statement(&tabulator->rewriter, statement, output);
    /* What has become a table is not costly again in the formulas that use it. */
    const IrExpression *value = output->last->value;
    if (value && survey(tabulator, value, &(Formula){0}))
        g_hash_table_insert(expander->values, (gpointer)statement->variable,
                            (gpointer)ir_rewrite_expression(expander, value));
    else
        g_hash_table_remove(expander->values, statement->variable);
}

static bool follow_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Tabulator *tabulator = (Tabulator *)rewriter;
    const IrVariable *variable = statement->variable;
    if ((statement->kind == IR_DECLARE || statement->kind == IR_ASSIGN) && !variable->is_array &&
        variable->storage == IR_LOCAL) {
        follow_assignment(tabulator, statement, output);
        return true;
    }
    g_autoptr(GHashTable) written = ir_save_values(&tabulator->expander, statement);
    if (statement->kind == IR_IF) {
        const IrExpression *condition = ir_rewrite_expression(rewriter, statement->value);
        const IrBlock body = ir_rewrite_block(rewriter, statement->body);
        ir_restore_values(&tabulator->expander, written);
        ir_if(rewriter->arena, output, condition, body,
              ir_rewrite_block(rewriter, statement->otherwise));
    } else {
        const int outer = tabulator->depth;
        if (statement->kind == IR_FOR && ir_trip_count(statement) > 0 && outer < DEEPEST_NEST)
            tabulator->loops[tabulator->depth++] = statement;
        ir_forget_values(&tabulator->expander, written);
        ir_copy_statement(rewriter, statement, output);
        tabulator->depth = outer;
    }
    ir_forget_values(&tabulator->expander, written);
    return true;
}

int64_t ir_tabulate_functions(Arena *arena, IrBlock *block, int64_t budget) {
    g_autoptr(Arena) scratch = arena_new();
    Tabulator tabulator = {{arena, look_up, .statement = follow_statement},
                           {scratch, .values = arena_map(scratch, NULL, NULL)},
                           .tables = ir_table_set(scratch),
                           .budget = budget};
    const IrBlock output = ir_rewrite_block(&tabulator.rewriter, *block);
    if (tabulator.budget < budget)
        *block = ir_simplify(arena, output, NULL);
    return budget - tabulator.budget;
}
