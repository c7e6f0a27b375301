/* Walking and copying code. A pass embeds a visitor or rewriter as its first member and fills in
 * the hooks that it needs. */
#ifndef IR_CODE_WALK_H
#define IR_CODE_WALK_H

#include "ir/code/code.h"

typedef struct IrVisitor IrVisitor;
struct IrVisitor {
    /* Each is called before the node's parts. */
    void (*statement)(IrVisitor *visitor, const IrStatement *statement);
    void (*expression)(IrVisitor *visitor, const IrExpression *expression);
};

void ir_visit_expression(IrVisitor *visitor, const IrExpression *expression);
void ir_visit_statement(IrVisitor *visitor, const IrStatement *statement);
void ir_visit_block(IrVisitor *visitor, IrBlock block);

/* Adds the variables that the statement declares, assigns or passes by reference to a set. */
void ir_collect_written(const IrStatement *statement, GHashTable *set);
/* Adds the variables that the block assigns after their declarations to a set. */
void ir_collect_assigned(IrBlock block, GHashTable *set);
/* Adds the variables that the block loads or passes by reference to a set. */
void ir_collect_read(IrBlock block, GHashTable *set);
/* Adds the arrays that the block declares to a set. */
void ir_collect_arrays(IrBlock block, GHashTable *set);

/* Runs the statement that follows for each variable in a set, in no particular order. */
#define IR_EACH_IN_SET(variable, set)                                                              \
    for (GHashTableIter variable##_entries,                                                        \
         *variable##_walk = ir_start_walk(&variable##_entries, set);                               \
         variable##_walk; variable##_walk = NULL)                                                  \
        for (const IrVariable *variable = NULL; ((variable) = ir_next_variable(variable##_walk));)

static inline GHashTableIter *ir_start_walk(GHashTableIter *entries, GHashTable *set) {
    g_hash_table_iter_init(entries, set);
    return entries;
}

static inline const IrVariable *ir_next_variable(GHashTableIter *entries) {
    gpointer variable = NULL;
    return g_hash_table_iter_next(entries, &variable, NULL) ? variable : NULL;
}

typedef struct {
    unsigned kinds;        /* bit (1 << kind) for each kind of statement present */
    unsigned types;        /* bit (1 << type) for each type of its expressions */
    int64_t nodes;         /* statements and expressions */
    int64_t local_scalars; /* in the arrays of known length that it declares */
    bool checks, peeks;
} IrSummary;

IrSummary ir_summarise(IrBlock block);
/* Takes in the functions that the block calls, directly or not, and adds them to a set. */
IrSummary ir_summarise_with_calls(IrBlock block, GHashTable *reached);

static inline bool ir_uses_tapes(IrSummary summary) {
    return summary.peeks || summary.kinds & (1U << IR_PUSH | 1U << IR_POP);
}

static inline bool ir_contains(IrBlock block, IrStatementKind kind) {
    return ir_summarise(block).kinds & 1U << kind;
}

typedef struct IrRewriter IrRewriter;
struct IrRewriter {
    Arena *arena;
    /* Gives the replacement, or NULL to copy the node with its parts rewritten. */
    const IrExpression *(*expression)(IrRewriter *rewriter, const IrExpression *expression);
    /* Appends the replacement and returns true, or returns false to have the statement copied. */
    bool (*statement)(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output);
    GHashTable *variables; /* optional: variable to the variable that replaces it */
    GHashTable *values;    /* optional: scalar variable to the expression that replaces its loads */
    bool renames;          /* give each declaration a new variable, recorded in `variables` */
};

const IrVariable *ir_rewrite_variable(const IrRewriter *rewriter, const IrVariable *variable);
const IrExpression *ir_rewrite_expression(IrRewriter *rewriter, const IrExpression *expression);
void ir_rewrite_into(IrRewriter *rewriter, IrBlock block, IrBlock *output);
IrBlock ir_rewrite_block(IrRewriter *rewriter, IrBlock block);

/* What happens to a node that its hook declines. */
const IrExpression *ir_copy_expression(IrRewriter *rewriter, const IrExpression *expression);
void ir_copy_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output);

/* These serve passes that keep in `values` what each scalar is known to hold. The first maps the
 * variables that a statement writes to their values or NULL, in a table for the caller to free. */
GHashTable *ir_save_values(const IrRewriter *rewriter, const IrStatement *statement);
void ir_restore_values(IrRewriter *rewriter, GHashTable *saved);
void ir_forget_values(IrRewriter *rewriter, GHashTable *saved);
/* Rewrites both arms of an IR_IF from the same values, and forgets what either of them writes. */
void ir_propagate_branch(IrRewriter *rewriter, const IrStatement *branch, IrBlock *output);

/* Appends a copy of the block, with new locals, in which a scalar has the given value. */
void ir_substitute(Arena *arena, IrBlock block, const IrVariable *variable,
                   const IrExpression *value, IrBlock *output);

/* Rewrites an int from the top, through its sums, differences and multiples. `term` sees each part
 * with the factor that it has in the whole, modulo 2^32. It gives what takes the part's place, or
 * NULL to go on to the part's own terms. */
typedef struct IrTermRewriter IrTermRewriter;
struct IrTermRewriter {
    Arena *arena;
    const IrExpression *(*term)(IrTermRewriter *, const IrExpression *, uint32_t factor);
};

const IrExpression *ir_rewrite_terms(IrTermRewriter *rewriter, const IrExpression *value,
                                     uint32_t factor);

#endif
