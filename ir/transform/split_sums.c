#include "ir/transform/split_sums.h"

#include "common/flow.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

enum { FEWEST_TERMS = 256, FEWEST_PARTS = 32, MOST_PARTS = 256, TERMS_PER_PART = 64 };

/* Follows one scalar through a trip, to prove that the trip only adds to it. */
typedef struct {
    GHashTable *holders; /* the scalars that hold it, plus terms that do not depend on it */
    GHashTable *tainted; /* those, and any that hold it on only some paths */
} Tracer;

static bool holds_sum(const Tracer *tracer, const IrExpression *value) {
    if (value->operation == IR_LOAD)
        return g_hash_table_contains(tracer->holders, value->variable);
    if (value->operation != IR_ADD && value->operation != IR_SUBTRACT)
        return false;
    const int side = value->operation == IR_ADD && !ir_depends(value->operands[0], tracer->tainted);
    const IrExpression *term = value->operands[!side];
    /* Adding a constant to a float may be meant to round it. */
    return holds_sum(tracer, value->operands[side]) && !ir_depends(term, tracer->tainted) &&
           !(ir_is_floating(term->type) && ir_is_literal(term));
}

static bool trace(const Tracer *tracer, IrBlock block);

/* A block that may run any number of times leaves only those holders that it does not change. */
static bool trace_nested(const Tracer *tracer, IrBlock block) {
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    IR_EACH_IN_SET (variable, tracer->holders)
        g_hash_table_add(holders, (gpointer)variable);
    IR_EACH_IN_SET (variable, tracer->tainted)
        g_hash_table_add(tainted, (gpointer)variable);
    if (!trace(&(Tracer){holders, tainted}, block))
        return false;
    IR_EACH_IN_SET (variable, tracer->holders)
        if (!g_hash_table_contains(holders, variable))
            return false;
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    ir_collect_exposed(block, exposed);
    IR_EACH_IN_SET (variable, tainted)
        if (g_hash_table_add(tracer->tainted, (gpointer)variable) &&
            g_hash_table_contains(exposed, variable))
            return false;
    return true;
}

static bool uses_sum(const Tracer *tracer, const IrExpression *expression) {
    return expression && ir_depends(expression, tracer->tainted);
}

static bool trace(const Tracer *tracer, IrBlock block) {
    IR_EACH (statement, block) {
        const bool sets_scalar = (statement->kind == IR_ASSIGN || statement->kind == IR_DECLARE) &&
                                 !statement->variable->is_array;
        const bool passes_on = uses_sum(tracer, statement->value);
        if (statement->argument_count || statement->kind == IR_WHILE ||
            uses_sum(tracer, statement->index) ||
            (passes_on && !(sets_scalar && holds_sum(tracer, statement->value))) ||
            (statement->body.first && !trace_nested(tracer, statement->body)) ||
            (statement->otherwise.first && !trace_nested(tracer, statement->otherwise)))
            return false;
        if (passes_on) {
            g_hash_table_add(tracer->holders, (gpointer)statement->variable);
            g_hash_table_add(tracer->tainted, (gpointer)statement->variable);
        } else if (sets_scalar) {
            g_hash_table_remove(tracer->holders, statement->variable);
            g_hash_table_remove(tracer->tainted, statement->variable);
        }
    }
    return true;
}

/* `later` has the scalars whose values are read after the loop. */
static bool is_sum(const IrStatement *loop, const IrVariable *scalar, GHashTable *later) {
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    g_hash_table_add(holders, (gpointer)scalar);
    g_hash_table_add(tainted, (gpointer)scalar);
    if (!trace(&(Tracer){holders, tainted}, loop->body))
        return false;
    IR_EACH_IN_SET (variable, tainted)
        if (variable != scalar && g_hash_table_contains(later, variable))
            return false;
    return g_hash_table_contains(holders, scalar);
}

/* Gives the scalars that pass from trip to trip, or none unless all are sums. */
static GPtrArray *find_sums(const IrStatement *loop, const GPtrArray *scalars, IrBlock rest,
                            bool reorders_floats) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) later = g_hash_table_new(NULL, NULL);
    ir_collect_written(loop, written);
    ir_collect_exposed(loop->body, exposed);
    ir_collect_exposed(loop->body, later);
    ir_collect_exposed(rest, later);
    GPtrArray *sums = g_ptr_array_new();
    FOR_EACH (const IrVariable, scalar, scalars) {
        if (!g_hash_table_contains(written, scalar) || !g_hash_table_contains(exposed, scalar))
            continue;
        if (!(ir_is_floating(scalar->type) ? reorders_floats : scalar->type == IR_INT) ||
            !is_sum(loop, scalar, later)) {
            g_ptr_array_set_size(sums, 0);
            break;
        }
        g_ptr_array_add(sums, (gpointer)scalar);
    }
    return sums;
}

/* Parts have an odd length, which puts those of neighbouring work-items in different banks. */
static void split(Arena *arena, const IrStatement *loop, const GPtrArray *sums, IrBlock *output) {
    const int64_t terms = ir_trip_count(loop);
    const int64_t length =
        mr_divide_up(terms, CLAMP(terms / TERMS_PER_PART, FEWEST_PARTS, MOST_PARTS)) | 1;
    const int64_t count = mr_divide_up(terms, length);
    const IrVariable *part = ir_counter(arena, "part");
    const IrVariable *again = ir_counter(arena, "part");
    const IrVariable *term = ir_counter(arena, "term");
    const IrExpression *zero = ir_int(arena, 0);
    const IrExpression *start = ir_scale(arena, ir_read(arena, part), length);
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(values, (gpointer)loop->variable,
                        (gpointer)ir_offset(arena, start, ir_read(arena, term)));
    IrBlock trip = {0};
    IrBlock stores = {0};
    IrBlock total = {0};
    FOR_EACH (const IrVariable, sum, sums) {
        const IrVariable *totals = ir_array(arena, "parts", sum->type, IR_LOCAL, (int32_t)count);
        ir_declare(arena, output, totals, NULL);
        /* Adding -0 changes no float, whereas adding 0 would change -0. */
        const IrVariable *own =
            ir_let(arena, &trip, sum->name,
                   ir_is_floating(sum->type) ? ir_literal(arena, sum->type, (MrScalar){.f = -0.0F})
                                             : zero);
        g_hash_table_insert(variables, (gpointer)sum, (gpointer)own);
        ir_assign(arena, &stores, totals, ir_read(arena, part), ir_read(arena, own));
        ir_assign(arena, &total, sum, NULL,
                  ir_binary(arena, IR_ADD, ir_read(arena, sum),
                            ir_load(arena, sum->type, totals, ir_read(arena, again))));
    }
    IrBlock guarded = {0};
    ir_if(arena, &guarded,
          terms % length ? ir_binary(arena, IR_LESS, g_hash_table_lookup(values, loop->variable),
                                     ir_int(arena, terms))
                         : ir_bool(arena, true),
          ir_rewrite_block(&(IrRewriter){arena, .variables = variables, .values = values},
                           loop->body),
          (IrBlock){0});
    ir_for(arena, &trip, term, zero, ir_int(arena, length), guarded);
    ir_splice(&trip, stores);
    ir_for(arena, output, part, zero, ir_int(arena, count), trip);
    ir_for(arena, output, again, zero, ir_int(arena, count), total);
}

bool ir_split_sums(Arena *arena, IrBlock *block, bool reorders_floats) {
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    IrBlock output = {0};
    bool has_split = false;
    IR_EACH (statement, *block) {
        if (statement->kind == IR_DECLARE && !statement->variable->is_array)
            g_ptr_array_add(scalars, (gpointer)statement->variable);
        const bool is_long = statement->kind == IR_FOR && ir_is_int(statement->index, 0) &&
                             ir_trip_count(statement) >= FEWEST_TERMS;
        g_autoptr(GPtrArray) sums =
            is_long ? find_sums(statement, scalars, (IrBlock){statement->next, block->last},
                                reorders_floats)
                    : NULL;
        if (sums && sums->len)
            split(arena, statement, sums, &output);
        else
            ir_append(arena, &output, *statement);
        has_split |= sums && sums->len;
    }
    *block = output;
    return has_split;
}
