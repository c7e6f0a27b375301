#include "ir/transform/simplify.h"

#include "ir/code/walk.h"

enum { LARGEST_PROPAGATED = 12 }; /* nodes in an expression that replaces a variable */

/* The rewriter's `values` hold what each scalar is known to be at the point reached. */
typedef struct {
    IrRewriter rewriter;
    GHashTable *constants;
    GHashTable *stores; /* variable to the number of statements that write it */
} Simplifier;

/* Counts the nodes of an expression made of literals and loop counters, which cannot change. */
static int invariant_size(const IrExpression *value) {
    if (value->checks || (value->operation == IR_LOAD && !value->variable->is_counter))
        return LARGEST_PROPAGATED + 1;
    if (ir_is_floating(value->type) && !ir_is_literal(value))
        return LARGEST_PROPAGATED + 1;
    int size = 1;
    for (int i = 0; i < IR_MAX_OPERANDS && size <= LARGEST_PROPAGATED; i++)
        size += value->operands[i] ? invariant_size(value->operands[i]) : 0;
    return size;
}

static void learn(Simplifier *simplifier, const IrVariable *variable, const IrExpression *value) {
    if (variable->is_array || variable->storage != IR_LOCAL)
        return;
    if (invariant_size(value) <= LARGEST_PROPAGATED)
        g_hash_table_insert(simplifier->rewriter.values, (gpointer)variable, (gpointer)value);
    else
        g_hash_table_remove(simplifier->rewriter.values, variable);
}

static bool is_read_of(const IrExpression *expression, const IrVariable *variable) {
    return expression->operation == IR_LOAD && expression->variable == variable;
}

/* How often `value OPERATION limit` holds as the value goes in steps; -1 if it might wrap first. */
static int64_t count_trips(IrOperation operation, int64_t start, int64_t limit, int64_t step) {
    const bool rises = operation == IR_LESS || operation == IR_LESS_EQUAL;
    if (step == 0 || rises != (step > 0))
        return -1;
    const int64_t distance = (rises ? limit - start : start - limit) +
                             (operation == IR_LESS_EQUAL || operation == IR_GREATER_EQUAL);
    const int64_t trips = distance <= 0 ? 0 : (distance + llabs(step) - 1) / llabs(step);
    return llabs(start) + trips * llabs(step) < (1 << 30) ? trips : -1;
}

/* The statement of the block itself that assigns the variable, if nothing else in it does. */
static const IrStatement *find_step(IrBlock block, const IrVariable *variable) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    const IrStatement *step = NULL;
    IR_EACH (statement, block) {
        if (!step && statement->kind == IR_ASSIGN && statement->variable == variable)
            step = statement;
        else
            ir_collect_written(statement, written);
    }
    return g_hash_table_contains(written, variable) ? NULL : step;
}

/* Turns `while (i < limit) { ...; i = i + step; ... }` into an IR_FOR, if all three are constant.
 */
static bool simplify_counted(Simplifier *simplifier, const IrStatement *loop,
                             const IrExpression *condition, GHashTable *before, IrBlock *output) {
    IrRewriter *rewriter = &simplifier->rewriter;
    Arena *arena = rewriter->arena;
    if (ir_operation_class(condition->operation) != IR_CLASS_ORDER ||
        condition->operands[0]->operation != IR_LOAD)
        return false;
    const IrVariable *variable = condition->operands[0]->variable;
    const IrExpression *start = g_hash_table_lookup(before, variable);
    if (!start || !ir_is_literal(start) || start->type != IR_INT ||
        !ir_is_literal(condition->operands[1]))
        return false;
    const IrStatement *stepping = find_step(loop->body, variable);
    if (!stepping)
        return false;
    const IrExpression *next = ir_rewrite_expression(rewriter, stepping->value);
    if (next->operation != IR_ADD || !is_read_of(next->operands[0], variable) ||
        !ir_is_literal(next->operands[1]))
        return false;
    const int64_t step = next->operands[1]->value.i;
    const int64_t trips =
        count_trips(condition->operation, start->value.i, condition->operands[1]->value.i, step);
    if (trips < 0)
        return false;

    if (trips <= 1) {
        ir_restore_values(rewriter, before);
        if (trips == 1)
            ir_rewrite_into(rewriter, loop->body, output);
        return true;
    }
    const IrVariable *counter = ir_counter(arena, variable->name);
    const IrExpression *value =
        ir_offset(arena, ir_scale(arena, ir_read(arena, counter), step), start);
    learn(simplifier, variable, value);
    IrBlock body = {0};
    IR_EACH (statement, loop->body) {
        if (statement == stepping)
            learn(simplifier, variable, ir_offset(arena, value, ir_int(arena, step)));
        else
            rewriter->statement(rewriter, statement, &body);
    }
    ir_for(arena, output, counter, ir_int(arena, 0), ir_int(arena, trips), body);
    ir_forget_values(rewriter, before);
    ir_assign(arena, output, variable, NULL, ir_int(arena, start->value.i + trips * step));
    learn(simplifier, variable, output->last->value);
    return true;
}

static void simplify_loop(Simplifier *simplifier, const IrStatement *loop, IrBlock *output) {
    IrRewriter *rewriter = &simplifier->rewriter;
    if (loop->kind == IR_WHILE && ir_is_int(ir_rewrite_expression(rewriter, loop->value), 0))
        return;
    g_autoptr(GHashTable) before = ir_save_values(rewriter, loop);
    ir_forget_values(rewriter, before);
    if (loop->kind == IR_WHILE &&
        simplify_counted(simplifier, loop, ir_rewrite_expression(rewriter, loop->value), before,
                         output))
        return;
    ir_copy_statement(rewriter, loop, output);
    ir_forget_values(rewriter, before);
}

static bool is_literal_store(const IrStatement *statement, const IrVariable *array) {
    return statement && statement->kind == IR_ASSIGN && statement->variable == array &&
           ir_is_literal(statement->index) && ir_is_literal(statement->value);
}

/* A local array that only its initialiser writes is a table. */
static const IrVariable *as_table(Simplifier *simplifier, const IrStatement *declaration,
                                  int32_t length) {
    const IrVariable *array = declaration->variable;
    const int32_t words = ir_words(array->type);
    int stores = 0;
    for (const IrStatement *next = declaration->next;
         is_literal_store(next, array) && next->index->value.i == stores * words; next = next->next)
        stores++;
    if (stores * words != length ||
        GPOINTER_TO_INT(g_hash_table_lookup(simplifier->stores, array)) != stores)
        return NULL;
    MrScalar *values = ARENA_ARRAY(simplifier->rewriter.arena, MrScalar, length);
    for (const IrStatement *next = declaration->next; is_literal_store(next, array);
         next = next->next)
        mr_store_number(values + next->index->value.i, words, next->value->value);
    return ir_table(simplifier->rewriter.arena, array->name, array->type, values, length);
}

static void simplify_array(Simplifier *simplifier, const IrStatement *declaration,
                           IrBlock *output) {
    IrRewriter *rewriter = &simplifier->rewriter;
    const IrExpression *length = ir_rewrite_expression(rewriter, declaration->index);
    if (ir_is_literal(length) && declaration->variable->length == IR_UNKNOWN_LENGTH) {
        const IrVariable *table = as_table(simplifier, declaration, length->value.i);
        IrVariable *sized = ir_variable_copy(rewriter->arena, declaration->variable);
        sized->length = length->value.i;
        g_hash_table_insert(rewriter->variables, (gpointer)declaration->variable,
                            (gpointer)(table ? table : sized));
        if (table)
            return;
    }
    ir_copy_statement(rewriter, declaration, output);
}

static bool simplify_statement(IrRewriter *rewriter, const IrStatement *statement,
                               IrBlock *output) {
    Simplifier *simplifier = (Simplifier *)rewriter;
    if (statement->kind == IR_IF) {
        ir_propagate_branch(rewriter, statement, output);
    } else if (statement->kind == IR_WHILE || statement->kind == IR_FOR) {
        simplify_loop(simplifier, statement, output);
    } else if (statement->kind == IR_DECLARE && statement->variable->is_array) {
        simplify_array(simplifier, statement, output);
    } else if (!statement->variable ||
               ir_rewrite_variable(rewriter, statement->variable)->storage != IR_TABLE) {
        ir_copy_statement(rewriter, statement, output);
        if (statement->variable)
            learn(simplifier, statement->variable, output->last->value);
        for (int i = 0; i < statement->argument_count; i++)
            g_hash_table_remove(rewriter->values, statement->arguments[i].variable);
    }
    return true;
}

/* Narrows `table[constant + checked]` to the row that it can reach, so that instances which read
 * different rows share their code, and short rows fit in registers. */
static const IrExpression *load_row(Arena *arena, IrType type, const IrVariable *table,
                                    const IrExpression *index) {
    const bool is_offset = index->operation == IR_ADD && ir_is_literal(index->operands[1]);
    const IrExpression *column = is_offset ? index->operands[0] : index;
    const int64_t start = is_offset ? index->operands[1]->value.i : 0;
    if (ir_is_wide(type) || column->operation != IR_CHECK_BELOW ||
        !ir_is_literal(column->operands[1]))
        return ir_load(arena, type, table, index);
    const int32_t length = column->operands[1]->value.i;
    if (start < 0 || length <= 0 || start + length > table->length || length == table->length)
        return ir_load(arena, type, table, index);
    return ir_load(arena, type,
                   ir_table(arena, table->name, table->type, table->values + start, length),
                   column);
}

static const IrExpression *simplify_expression(IrRewriter *rewriter,
                                               const IrExpression *expression) {
    if (expression->operation != IR_LOAD)
        return NULL;
    GHashTable *constants = ((Simplifier *)rewriter)->constants;
    const IrVariable *variable = ir_rewrite_variable(rewriter, expression->variable);
    if (constants && g_hash_table_contains(constants, variable)) {
        if (!variable->is_array)
            return ir_literal(rewriter->arena, variable->type,
                              mr_load_number(variable->values, variable->length));
        variable = ir_table(rewriter->arena, variable->name, variable->type, variable->values,
                            variable->length);
        g_hash_table_insert(rewriter->variables, (gpointer)expression->variable,
                            (gpointer)variable);
    }
    if (variable->storage != IR_TABLE)
        return NULL;
    return load_row(rewriter->arena, expression->type, variable,
                    ir_rewrite_expression(rewriter, expression->operands[0]));
}

typedef struct {
    IrVisitor visitor;
    GHashTable *stores;
} StoreCounter;

static void count_store(GHashTable *stores, const IrVariable *variable) {
    if (variable)
        g_hash_table_insert(
            stores, (gpointer)variable,
            GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(stores, variable)) + 1));
}

static void count_stores(IrVisitor *visitor, const IrStatement *statement) {
    GHashTable *stores = ((StoreCounter *)visitor)->stores;
    if (statement->kind == IR_ASSIGN)
        count_store(stores, statement->variable);
    for (int i = 0; i < statement->argument_count; i++)
        count_store(stores, statement->arguments[i].variable);
}

typedef struct {
    IrRewriter rewriter;
    GHashTable *read;
    bool dropped;
} Dropper;

/* A peek stays, because how far a firing looks decides when it can run. */
static void keep_peeks(Arena *arena, const IrExpression *value, IrBlock *output) {
    IrStatement probe = {IR_EVALUATE, .value = value};
    if (value && value->checks && ir_summarise((IrBlock){&probe, &probe}).peeks)
        ir_require(arena, output, value);
}

static bool drop_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Dropper *dropper = (Dropper *)rewriter;
    const IrVariable *variable = statement->variable;
    const bool is_unused = variable && variable->storage == IR_LOCAL && !variable->is_counter &&
                           !g_hash_table_contains(dropper->read, variable);
    if (is_unused) {
        keep_peeks(rewriter->arena, statement->index, output);
        keep_peeks(rewriter->arena, statement->value, output);
    }
    dropper->dropped |= is_unused;
    return is_unused;
}

IrBlock ir_drop_unused(Arena *arena, IrBlock block) {
    /* A longer chain of unused values is left to the C compiler. */
    enum { MOST_ROUNDS = 8 };
    for (int round = 0; round < MOST_ROUNDS; round++) {
        g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
        ir_collect_read(block, read);
        Dropper dropper = {{arena, .statement = drop_statement}, .read = read};
        block = ir_rewrite_block(&dropper.rewriter, block);
        if (!dropper.dropped)
            break;
    }
    return block;
}

IrBlock ir_simplify(Arena *arena, IrBlock block, GHashTable *constants) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stores = g_hash_table_new(NULL, NULL);
    StoreCounter counter = {{.statement = count_stores}, stores};
    ir_visit_block(&counter.visitor, block);
    Simplifier simplifier = {
        {arena, simplify_expression, simplify_statement, variables, values, false},
        constants,
        stores};
    return ir_drop_unused(arena, ir_rewrite_block(&simplifier.rewriter, block));
}
