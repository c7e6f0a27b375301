#include "ir/transform/split_sums.h"

#include "common/flow.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

enum { FEWEST_TERMS = 256, MOST_TERMS = 1 << 30 };
enum { FEWEST_PARTS = 32, MOST_PARTS = 256, TERMS_PER_PART = 64 };

/* Follows one scalar through a trip, to prove that the trip only adds to it. */
typedef struct {
    GHashTable *holders; /* the scalars that hold it, plus terms that do not depend on it */
    GHashTable *tainted; /* those, and any that hold it on only some paths */
    GHashTable *of_data; /* the variables that depend on the input */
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
           (!ir_is_floating(term->type) || ir_depends(term, tracer->of_data));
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
    if (!trace(&(Tracer){holders, tainted, tracer->of_data}, block))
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
static bool is_sum(const IrStatement *loop, const IrVariable *scalar, GHashTable *later,
                   GHashTable *of_data) {
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    g_hash_table_add(holders, (gpointer)scalar);
    g_hash_table_add(tainted, (gpointer)scalar);
    if (!trace(&(Tracer){holders, tainted, of_data}, loop->body))
        return false;
    IR_EACH_IN_SET (variable, tainted)
        if (variable != scalar && g_hash_table_contains(later, variable))
            return false;
    return g_hash_table_contains(holders, scalar);
}

/* Gives the scalars that pass from trip to trip, or none unless all are sums. */
static GPtrArray *find_sums(const IrStatement *loop, const GPtrArray *scalars, IrBlock rest,
                            GHashTable *of_data, bool reorders_floats) {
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
        if (!(ir_is_floating(scalar->type) ? reorders_floats : scalar->type != IR_BOOL) ||
            !is_sum(loop, scalar, later, of_data)) {
            g_ptr_array_set_size(sums, 0);
            break;
        }
        g_ptr_array_add(sums, (gpointer)scalar);
    }
    return sums;
}

/* `lost` is NULL for an int. */
typedef struct {
    const IrVariable *value, *lost;
} Total;

/* Adding -0 changes no float, whereas adding 0 would change -0. */
static const IrVariable *start_sum(Arena *arena, IrBlock *block, const IrVariable *like) {
    return ir_let(arena, block, like->name, ir_real(arena, like->type, -0.0));
}

static Total start_total(Arena *arena, IrBlock *block, const IrVariable *value) {
    return (Total){value, ir_is_floating(value->type) ? start_sum(arena, block, value) : NULL};
}

static void increase(Arena *arena, IrBlock *block, const IrVariable *sum, const IrExpression *by) {
    ir_assign(arena, block, sum, NULL, ir_binary(arena, IR_ADD, ir_read(arena, sum), by));
}

/* This is Knuth's two-sum, which finds the error of an addition exactly. */
static void add_to(Arena *arena, IrBlock *block, Total total, const IrExpression *term) {
    const IrExpression *before =
        ir_read(arena, ir_let(arena, block, "before", ir_read(arena, total.value)));
    increase(arena, block, total.value, term);
    if (!total.lost)
        return;
    const IrExpression *after = ir_read(arena, total.value);
    const IrExpression *taken =
        ir_read(arena, ir_let(arena, block, "taken", ir_binary(arena, IR_SUBTRACT, after, before)));
    const IrExpression *kept = ir_binary(arena, IR_SUBTRACT, after, taken);
    increase(arena, block, total.lost,
             ir_binary(arena, IR_ADD, ir_binary(arena, IR_SUBTRACT, before, kept),
                       ir_binary(arena, IR_SUBTRACT, term, taken)));
}

/* After an infinity, what is lost is NaN, and must not be added. */
static void finish_total(Arena *arena, IrBlock *block, Total total) {
    const IrExpression *lost = ir_read(arena, total.lost);
    IrBlock correction = {0};
    increase(arena, &correction, total.value, lost);
    ir_if(arena, block,
          ir_binary(arena, IR_GREATER, ir_unary(arena, IR_ABS, lost), ir_zero(arena, lost->type)),
          correction, (IrBlock){0});
}

/* The code around the loop's body, in the order in which it runs. */
typedef struct {
    Arena *arena;
    int32_t count;
    const IrExpression *part, *gathered; /* the counters of the two loops over the parts */
    GHashTable *terms;                   /* each sum to the scalar that holds one trip's term */
    IrBlock start, start_part, start_trip, end_trip, end_part, start_gathering, gather, end;
} Splitter;

/* Gives the value as the loop that gathers the parts reads it. */
static const IrExpression *hand_over(Splitter *splitter, const IrVariable *scalar) {
    Arena *arena = splitter->arena;
    const IrVariable *parts =
        ir_array(arena, "parts", scalar->type, IR_LOCAL, splitter->count * ir_words(scalar->type));
    ir_declare(arena, &splitter->start, parts, NULL);
    ir_assign(arena, &splitter->end_part, parts, ir_index_of(arena, scalar->type, splitter->part),
              ir_read(arena, scalar));
    return ir_load(arena, scalar->type, parts,
                   ir_index_of(arena, scalar->type, splitter->gathered));
}

static void split_sum(Splitter *splitter, const IrVariable *sum) {
    Arena *arena = splitter->arena;
    const IrVariable *term = start_sum(arena, &splitter->start_trip, sum);
    g_hash_table_insert(splitter->terms, (gpointer)sum, (gpointer)term);
    const Total part =
        start_total(arena, &splitter->start_part, start_sum(arena, &splitter->start_part, sum));
    const Total whole = start_total(arena, &splitter->start_gathering, sum);
    add_to(arena, &splitter->end_trip, part, ir_read(arena, term));
    add_to(arena, &splitter->gather, whole, hand_over(splitter, part.value));
    if (!whole.lost || !part.lost)
        return;
    increase(arena, &splitter->gather, whole.lost, hand_over(splitter, part.lost));
    finish_total(arena, &splitter->end, whole);
}

/* Parts have an odd length, which puts those of neighbouring work-items in different banks. */
static void split(Arena *arena, const IrStatement *loop, const GPtrArray *sums, IrBlock *output) {
    const int64_t trips = ir_trip_count(loop);
    const int64_t length =
        mr_divide_up(trips, CLAMP(trips / TERMS_PER_PART, FEWEST_PARTS, MOST_PARTS)) | 1;
    const IrVariable *part = ir_counter(arena, "part");
    const IrVariable *gathered = ir_counter(arena, "part");
    const IrVariable *term = ir_counter(arena, "term");
    g_autoptr(GHashTable) terms = g_hash_table_new(NULL, NULL);
    Splitter splitter = {arena, (int32_t)mr_divide_up(trips, length), ir_read(arena, part),
                         ir_read(arena, gathered), .terms = terms};
    FOR_EACH (const IrVariable, sum, sums)
        split_sum(&splitter, sum);

    const IrExpression *number =
        ir_offset(arena, ir_scale(arena, splitter.part, length), ir_read(arena, term));
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(values, (gpointer)loop->variable, (gpointer)number);
    ir_rewrite_into(&(IrRewriter){arena, .variables = terms, .values = values}, loop->body,
                    &splitter.start_trip);
    ir_splice(&splitter.start_trip, splitter.end_trip);
    IrBlock trip = {0};
    ir_if(arena, &trip,
          trips % length ? ir_binary(arena, IR_LESS, number, ir_int(arena, trips))
                         : ir_bool(arena, true),
          splitter.start_trip, (IrBlock){0});
    const IrExpression *zero = ir_int(arena, 0);
    const IrExpression *count = ir_int(arena, splitter.count);
    ir_for(arena, &splitter.start_part, term, zero, ir_int(arena, length), trip);
    ir_splice(&splitter.start_part, splitter.end_part);
    ir_splice(output, splitter.start);
    ir_for(arena, output, part, zero, count, splitter.start_part);
    ir_splice(output, splitter.start_gathering);
    ir_for(arena, output, gathered, zero, count, splitter.gather);
    ir_splice(output, splitter.end);
}

bool ir_split_sums(Arena *arena, IrBody *body, bool reorders_floats) {
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    g_autoptr(GHashTable) of_data = g_hash_table_new(NULL, NULL);
    g_hash_table_add(of_data, (gpointer)body->input);
    ir_spread_dependence(body->block, of_data);
    IrBlock output = {0};
    bool has_split = false;
    IR_EACH (statement, body->block) {
        if (statement->kind == IR_DECLARE && !statement->variable->is_array)
            g_ptr_array_add(scalars, (gpointer)statement->variable);
        const int64_t trips = statement->kind == IR_FOR && ir_is_int(statement->index, 0)
                                  ? ir_trip_count(statement)
                                  : 0;
        g_autoptr(GPtrArray) sums =
            trips >= FEWEST_TERMS && trips <= MOST_TERMS
                ? find_sums(statement, scalars, (IrBlock){statement->next, body->block.last},
                            of_data, reorders_floats)
                : NULL;
        if (sums && sums->len)
            split(arena, statement, sums, &output);
        else
            ir_append(arena, &output, *statement);
        has_split |= sums && sums->len;
    }
    body->block = output;
    return has_split;
}
