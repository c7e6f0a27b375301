/* The abstract interpreter: runs a body on abstract values, each of which stands for a set of
 * scalars, so that what it finds holds for any input.
 *
 * The walker knows the control flow. It follows a branch or a loop whose condition is constant. At
 * a branch on data it runs both arms, undoing each, and joins what they left. A domain says what
 * the values are, and keeps them in cells, one for each scalar of a variable. The domains are
 * ranges.c, symbolic.c and value_graph.c.
 *
 * This header is a template, so that values have their own type and the hooks are inlined. A domain
 * defines the types Value and Analysis, includes it, and then fills in `domain`. */
#ifndef IR_INTERPRET_WALKER_H
#define IR_INTERPRET_WALKER_H

#include "ir/interpret/interval.h"

/* A loop that is being run, and how many of its trips are done. */
typedef struct Loop {
    const IrStatement *statement;
    int64_t trip;
    const struct Loop *outer;
} Loop;

typedef struct {
    Analysis *analysis;
    int64_t *budget; /* in steps: one for each operation, and one for each trip of a loop */
    bool has_failed; /* the domain has met something that it cannot describe */
    const Loop *loop;
    GHashTable *changes; /* inside a branch on data: cell to its Change */
    int64_t stores;      /* in the current arm of that branch */
    int branches;        /* the if statements on data that it is inside */
} Walker;

typedef struct {
    /* The bits that a value may have, as an int. It is constant if there is one possibility. */
    IrInterval (*bounds)(Value value);
    /* The literal is NULL for an absent operand or index, which counts as 0. */
    Value (*constant)(Walker *walker, const IrExpression *literal);
    Value (*load)(Walker *walker, const IrExpression *load, Value index);
    Value (*operate)(Walker *walker, const IrExpression *operation, Value a, Value b);
    Value (*select)(Walker *walker, const IrExpression *select, Value choice, Value yes, Value no);
    /* Runs a declaration or an assignment. */
    void (*store)(Walker *walker, const IrStatement *statement, Value index, Value value);
    void (*set_counter)(Walker *walker, const IrVariable *counter, int32_t value);

    /* The rest are optional. A walk that needs one of the next four fails without it. */
    Value (*join)(Walker *walker, Value choice, Value a, Value b);
    /* These two cover the trips that depend on data, or that the budget does not allow. The second
     * returns whether the condition must be tested again. */
    void (*finish_for)(Walker *walker, const IrStatement *loop, Value from, IrInterval counter);
    bool (*finish_while)(Walker *walker, const IrStatement *loop, Value condition);
    /* Runs a statement that acts outside the body, such as a print. */
    void (*effect)(Walker *walker, const IrStatement *statement);
    /* Called at the end of each block inside a branch on data. */
    void (*leave_block)(Walker *walker, IrBlock block);
    /* Runs a branch on data if it is seldom taken, and returns whether it did. */
    bool (*seldom)(Walker *walker, const IrStatement *branch, Value condition);
    /* Called after a while loop, whose `trip` then counts the tests of its condition. */
    void (*leave_while)(Walker *walker, const Loop *loop);
    int arm_steps, undo_steps; /* charged for each arm of such a branch, and each store in it */
} Domain;

static const Domain domain;

static inline bool is_constant(Value value) {
    return domain.bounds(value).low == domain.bounds(value).high;
}

static inline bool take_step(Walker *walker) {
    return !walker->has_failed && --*walker->budget >= 0;
}

static Value evaluate_operation(Walker *walker, const IrExpression *expression);

static inline Value evaluate(Walker *walker, const IrExpression *expression) {
    return !expression || ir_is_literal(expression) ? domain.constant(walker, expression)
                                                    : evaluate_operation(walker, expression);
}

static Value evaluate_operation(Walker *walker, const IrExpression *expression) {
    const IrExpression *const *operands = expression->operands;
    --*walker->budget;
    const Value first = evaluate(walker, operands[0]);
    if (expression->operation == IR_LOAD)
        return domain.load(walker, expression, first);
    if (expression->operation != IR_SELECT)
        return domain.operate(walker, expression, first, evaluate(walker, operands[1]));
    if (is_constant(first))
        return evaluate(walker, operands[domain.bounds(first).low ? 1 : 2]);
    const Value yes = evaluate(walker, operands[1]);
    return domain.select(walker, expression, first, yes, evaluate(walker, operands[2]));
}

/* What a cell held before a branch on data, and after each of its arms. */
typedef struct {
    Value before, after[2];
} Change;

/* A domain that can join must store through this, so that an arm can be undone. */
static inline void set_cell(Walker *walker, Value *cell, Value value) {
    if (walker->changes && !g_hash_table_contains(walker->changes, cell))
        g_hash_table_insert(walker->changes, cell,
                            g_memdup2(&(Change){*cell, {*cell, *cell}}, sizeof(Change)));
    walker->stores++;
    *cell = value;
}

static void run(Walker *walker, IrBlock block);

/* Runs either block, as the choice decides. Gives the cells that they stored in, with a Change for
 * each, for the caller to free. */
static GHashTable *run_either(Walker *walker, Value choice, IrBlock first, IrBlock second) {
    const Walker outer = *walker;
    GHashTable *changes = walker->changes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTableIter entries;
    Value *cell = NULL;
    Change *change = NULL;
    for (int arm = 0; arm < 2; arm++) {
        walker->stores = 0;
        run(walker, arm ? second : first);
        *walker->budget -= domain.arm_steps + domain.undo_steps * walker->stores;
        g_hash_table_iter_init(&entries, changes);
        while (g_hash_table_iter_next(&entries, (gpointer *)&cell, (gpointer *)&change)) {
            change->after[arm] = *cell;
            *cell = change->before;
        }
    }
    walker->changes = outer.changes;
    walker->stores = outer.stores;
    g_hash_table_iter_init(&entries, changes);
    while (g_hash_table_iter_next(&entries, (gpointer *)&cell, (gpointer *)&change))
        set_cell(walker, cell, domain.join(walker, choice, change->after[0], change->after[1]));
    return changes;
}

static void run_arms(Walker *walker, const IrStatement *branch, Value condition) {
    walker->branches++;
    g_hash_table_unref(run_either(walker, condition, branch->body, branch->otherwise));
    walker->branches--;
}

static void run_if(Walker *walker, const IrStatement *branch) {
    const Value condition = evaluate(walker, branch->value);
    if (is_constant(condition))
        run(walker, domain.bounds(condition).low ? branch->body : branch->otherwise);
    else if (domain.seldom && domain.seldom(walker, branch, condition))
        return;
    else if (domain.join)
        run_arms(walker, branch, condition);
    else
        walker->has_failed = true;
}

static void run_for(Walker *walker, const IrStatement *statement) {
    const Value from = evaluate(walker, statement->index);
    const IrInterval to = domain.bounds(evaluate(walker, statement->value));
    Loop loop = {statement, .outer = walker->loop};
    walker->loop = &loop;
    int64_t i = domain.bounds(from).low;
    for (; is_constant(from) && i < to.low && take_step(walker); i++, loop.trip++) {
        domain.set_counter(walker, statement->variable, (int32_t)i);
        run(walker, statement->body);
    }
    if (i < to.high && domain.finish_for)
        domain.finish_for(walker, statement, from, (IrInterval){i, to.high - 1});
    else
        walker->has_failed |= i < to.high;
    walker->loop = loop.outer;
}

static void run_while(Walker *walker, const IrStatement *statement) {
    Loop loop = {statement, .outer = walker->loop};
    walker->loop = &loop;
    for (bool goes_on = true; goes_on && !walker->has_failed; loop.trip++) {
        const Value condition = evaluate(walker, statement->value);
        if (domain.bounds(condition).high == 0)
            goes_on = false;
        else if (is_constant(condition) && take_step(walker))
            run(walker, statement->body);
        else if (domain.finish_while)
            goes_on = domain.finish_while(walker, statement, condition);
        else
            walker->has_failed = true;
    }
    if (domain.leave_while && !walker->has_failed)
        domain.leave_while(walker, &loop);
    walker->loop = loop.outer;
}

static void run(Walker *walker, IrBlock block) {
    IR_EACH (statement, block) {
        if (walker->has_failed)
            return;
        switch (statement->kind) {
        case IR_DECLARE:
        case IR_ASSIGN: {
            const Value index = evaluate(walker, statement->index);
            domain.store(walker, statement, index, evaluate(walker, statement->value));
            break;
        }
        case IR_EVALUATE: evaluate(walker, statement->value); break;
        case IR_IF: run_if(walker, statement); break;
        case IR_FOR: run_for(walker, statement); break;
        case IR_WHILE: run_while(walker, statement); break;
        default:
            if (domain.effect)
                domain.effect(walker, statement);
            else
                walker->has_failed = true;
        }
    }
    if (walker->changes && domain.leave_block)
        domain.leave_block(walker, block);
}

#endif
