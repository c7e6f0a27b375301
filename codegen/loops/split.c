/* A comparison of a loop's counter with a value that the loop does not change flips at most once.
 * The trips before the first such flip, and those after the last, need none of the comparisons. A
 * filter that clears its history at each frame has one for every item that it reads. */
#include "codegen/loops/loops.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_TRIPS = 16,
    LARGEST_BODY = 2000, /* nodes */
    LARGEST_TERM = 1 << 28,
};

/* The comparison counter * stride + offset >= bound. */
typedef struct {
    int64_t stride, offset;
    const IrExpression *bound;
} Test;

typedef struct {
    IrRewriter rewriter;
    const IrStatement *loop;
    GHashTable *changing; /* the variables that the loop writes */
    GArray *tests;
    bool has_flipped; /* in the copy that is being made */
} Splitter;

static bool is_plain_int(const IrExpression *value) {
    return !value->varying && !value->checks && value->type == IR_INT;
}

static bool match(const Splitter *splitter, const IrExpression *comparison, Test *test) {
    if (comparison->operation != IR_GREATER_EQUAL || !is_plain_int(comparison->operands[1]) ||
        ir_depends(comparison->operands[1], splitter->changing))
        return false;
    *test = (Test){1, 0, comparison->operands[1]};
    const IrExpression *term = comparison->operands[0];
    if (term->operation == IR_ADD && ir_is_literal(term->operands[1])) {
        test->offset = term->operands[1]->value.i;
        term = term->operands[0];
    }
    if (term->operation == IR_MULTIPLY && ir_is_literal(term->operands[1])) {
        test->stride = term->operands[1]->value.i;
        term = term->operands[0];
    }
    const IrStatement *loop = splitter->loop;
    const int64_t furthest =
        mr_max(llabs((int64_t)loop->index->value.i), llabs((int64_t)loop->value->value.i));
    return term->variable == loop->variable && test->stride &&
           llabs(test->stride) * furthest + llabs(test->offset) < LARGEST_TERM;
}

/* It takes only the tests that every trip makes, since their bounds are read ahead of the loop. */
static void collect_tests(const Splitter *splitter, const IrExpression *expression) {
    Test test;
    if (!expression)
        return;
    if (match(splitter, expression, &test))
        g_array_append_val(splitter->tests, test);
    for (int i = 0; i < (expression->operation == IR_SELECT ? 1 : IR_MAX_OPERANDS); i++)
        collect_tests(splitter, expression->operands[i]);
}

static const IrExpression *decide(IrRewriter *rewriter, const IrExpression *expression) {
    const Splitter *splitter = (Splitter *)rewriter;
    Test test;
    if (!match(splitter, expression, &test))
        return NULL;
    for (guint i = 0; i < splitter->tests->len; i++)
        if (memcmp(&g_array_index(splitter->tests, Test, i), &test, sizeof test) == 0)
            return ir_bool(rewriter->arena, (test.stride > 0) == splitter->has_flipped);
    return NULL;
}

static const IrExpression *let_trip(Arena *arena, IrBlock *block, const IrExpression *value) {
    return ir_read(arena, ir_let(arena, block, "trip", value));
}

/* The counter's first value with the test flipped, or the loop's end. */
static const IrExpression *find_flip(Arena *arena, const IrStatement *loop, Test test,
                                     IrBlock *block) {
    const int64_t pace = llabs(test.stride);
    const int64_t first = loop->index->value.i * test.stride + test.offset;
    const int64_t last = (loop->value->value.i - 1) * test.stride + test.offset;
    const IrExpression *bound =
        let_trip(arena, block,
                 ir_extreme(arena, IR_GREATER, test.bound, ir_int(arena, mr_min(first, last))));
    bound = let_trip(arena, block,
                     ir_extreme(arena, IR_LESS, bound, ir_int(arena, mr_max(first, last) + 1)));
    const IrExpression *distance =
        test.stride > 0 ? ir_offset(arena, bound, ir_int(arena, pace - 1 - first))
                        : ir_offset(arena, ir_scale(arena, bound, -1), ir_int(arena, first + pace));
    return ir_offset(arena, ir_quotient(arena, distance, pace), loop->index);
}

static void append_part(Splitter *splitter, const IrExpression *from, const IrExpression *to,
                        IrBlock *output) {
    Arena *arena = splitter->rewriter.arena;
    const IrVariable *counter = ir_counter(arena, splitter->loop->variable->name);
    IrBlock body = {0};
    ir_substitute(arena, ir_rewrite_block(&splitter->rewriter, splitter->loop->body),
                  splitter->loop->variable, ir_read(arena, counter), &body);
    ir_for(arena, output, counter, from, to, body);
}

static bool split_loop(IrRewriter *rewriter, const IrStatement *loop, IrBlock *output) {
    Arena *arena = rewriter->arena;
    if (loop->kind != IR_FOR || ir_trip_count(loop) < FEWEST_TRIPS)
        return false;
    const IrSummary summary = ir_summarise(loop->body);
    if (summary.nodes > LARGEST_BODY || summary.kinds & (1U << IR_FOR | 1U << IR_WHILE))
        return false;
    g_autoptr(GHashTable) changing = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) tests = g_array_new(FALSE, FALSE, sizeof(Test));
    ir_collect_written(loop, changing);
    g_hash_table_add(changing, (gpointer)loop->variable);
    Splitter splitter = {{arena, .expression = decide}, loop, changing, .tests = tests};
    IR_EACH (statement, loop->body)
        collect_tests(&splitter, statement->value);
    if (!tests->len)
        return false;
    const IrExpression *earliest = loop->value;
    const IrExpression *latest = loop->index;
    for (guint i = 0; i < tests->len; i++) {
        const IrExpression *flip = find_flip(arena, loop, g_array_index(tests, Test, i), output);
        earliest = let_trip(arena, output, ir_extreme(arena, IR_LESS, flip, earliest));
        latest = let_trip(arena, output, ir_extreme(arena, IR_GREATER, flip, latest));
    }
    append_part(&splitter, loop->index, earliest, output);
    ir_for(arena, output, loop->variable, earliest, latest, loop->body);
    splitter.has_flipped = true;
    append_part(&splitter, latest, loop->value, output);
    return true;
}

IrBlock codegen_split_loops(Arena *arena, IrBlock block) {
    return ir_rewrite_block(&(IrRewriter){arena, .statement = split_loop}, block);
}
