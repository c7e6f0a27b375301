/* Magnitudes are compared as the ints that have their bits. Those keep the order of the floats, put
 * a NaN above an infinity, and turn a factor of two into a constant step. Of a double they
 * are its high word. */
#include "ir/linear/guard.h"

#include "ir/linear/exactness.h"
#include "ir/linear/sums.h"
#include "ir/transform/make_filter.h"

#include <math.h>

enum {
    HEADROOM = 4,      /* a ceiling may be 2^4 times an output's largest input */
    NO_TRANSFORM = -1, /* the limit of an output that must be summed directly */
    SHORTEST_RUN = 4,
    USUAL_RUN = 16,
    MOST_RUNS_IN_A_WINDOW = 64,
    SUMS_AT_ONCE = 8,
};

/* Between these, neither inputs nor weights make a transform overflow or lose digits. */
static const double least_weights = 0x1p-40, greatest_weights = 0x1p40;

typedef struct {
    double least_product, greatest_product; /* likewise */
    /* In units: a transform's error stays below a half while the weights times the ceiling are
     * under the first, and the type holds every whole number up to the second. */
    double largest_rounded, largest_exact;
    int32_t headroom; /* as a step of magnitudes */
} Precision;

static const Precision precisions[] = {
    [IR_FLOAT] = {0x1p-80, 0x1p100, 0x1p19, 0x1p24, HEADROOM << 23},
    [IR_DOUBLE] = {0x1p-800, 0x1p900, 0x1p47, 0x1p53, HEADROOM << 20},
};

struct IrGuard {
    Arena *arena;
    const IrLinear *form;
    const Precision *precision;
    IrBody *body;
    int32_t firings, run_length, input_runs;
    IrRowSummary *rows;
    double largest_weights;
    int32_t lowest, highest; /* the ceilings that a transform can have */

    /* By run of the input, and column. The second is NULL unless some row is a whole sum. */
    const IrVariable *peaks, *has_fraction;
    /* By run of the output, and row. */
    const IrVariable *greatest, *limits, *is_whole;
    const IrVariable *ceiling, *previous_ceiling;
    const IrExpression *has_doubt; /* false if one transform suits every output */
};

static int32_t longest_stretch(const double *weights, int32_t count, int32_t stride) {
    int32_t longest = 0;
    for (int32_t first = 0; first < stride; first++) {
        for (int32_t column = first, length = 0; column < count; column += stride) {
            length = weights[column] ? length + 1 : 0;
            longest = MAX(longest, length);
        }
    }
    return longest;
}

int32_t ir_guard_run_length(const IrLinear *form, int32_t frame) {
    int32_t length = USUAL_RUN;
    while (length * MOST_RUNS_IN_A_WINDOW < form->rates.peek / frame)
        length *= 2;
    for (int32_t row = 0; row < form->rates.push && length >= SHORTEST_RUN; row++) {
        const double magnitude = ir_summarise_row(form, row).magnitude;
        if (magnitude < least_weights || magnitude > greatest_weights)
            return 0;
        /* The windows of a run's outputs overlap in all but length - 1 frames, and a whole run of
         * the input must fit in the rest, wherever that starts. */
        const int32_t stretch = longest_stretch(ir_linear_row(form, row), form->rates.peek, frame);
        while (3 * length - 2 > stretch)
            length /= 2;
    }
    return length >= SHORTEST_RUN ? length : 0;
}

static int32_t bits_of(const IrGuard *guard, double magnitude) {
    const IrType type = guard->form->type;
    return mr_number_of(ir_types[type].number, magnitude).words[ir_is_wide(type)].i;
}

static const IrExpression *number(const IrGuard *guard, int64_t value) {
    return ir_int(guard->arena, value);
}

static const IrExpression *apply(const IrGuard *guard, const IrExpression *a, IrOperation operation,
                                 const IrExpression *b) {
    return ir_binary(guard->arena, operation, a, b);
}

/* major * stride + minor */
static const IrExpression *place(const IrGuard *guard, const IrExpression *major, int64_t stride,
                                 const IrExpression *minor) {
    return ir_offset(guard->arena, ir_scale(guard->arena, major, stride), minor);
}

static const IrExpression *element(const IrGuard *guard, const IrVariable *array,
                                   const IrExpression *index) {
    return ir_load(guard->arena, IR_INT, array, index);
}

static const IrExpression *let(const IrGuard *guard, IrBlock *block, const char *name,
                               const IrExpression *value) {
    return ir_read(guard->arena, ir_let(guard->arena, block, name, value));
}

/* The value where the condition holds, and otherwise the constant. */
static const IrExpression *where(const IrGuard *guard, const IrExpression *condition,
                                 const IrExpression *value, int32_t otherwise) {
    return ir_select(guard->arena, condition, value, number(guard, otherwise));
}

/* Sets a scalar, given as a load of it, to the value if `value comparison scalar` holds. */
static void keep(const IrGuard *guard, IrBlock *block, const IrExpression *scalar,
                 IrOperation comparison, const IrExpression *value) {
    value = let(guard, block, "candidate", value);
    ir_assign(guard->arena, block, scalar->variable, NULL,
              ir_select(guard->arena, apply(guard, value, comparison, scalar), value, scalar));
}

static const IrExpression *new_counter(const IrGuard *guard, const char *name) {
    return ir_read(guard->arena, ir_counter(guard->arena, name));
}

static void append_loop(const IrGuard *guard, IrBlock *block, const IrExpression *counter,
                        int64_t trips, IrBlock body) {
    ir_for(guard->arena, block, counter->variable, number(guard, 0), number(guard, trips), body);
}

static void append_seldom(const IrGuard *guard, IrBlock *block, const IrExpression *condition,
                          IrBlock body) {
    ir_if(guard->arena, block, ir_unary(guard->arena, IR_SELDOM, condition), body, (IrBlock){0});
}

static const IrVariable *declare_array(const IrGuard *guard, const char *name, int32_t length) {
    const IrVariable *array = ir_array(guard->arena, name, IR_INT, IR_LOCAL, length);
    ir_declare(guard->arena, &guard->body->block, array, NULL);
    return array;
}

static const IrExpression *magnitude_at(const IrGuard *guard, const IrExpression *index) {
    Arena *arena = guard->arena;
    const IrType type = guard->form->type;
    index = ir_index_of(arena, type, index);
    const IrExpression *bits = element(guard, guard->body->input, index);
    /* The least doubles differ from 0 only in their low word. */
    if (ir_is_wide(type))
        bits = apply(guard,
                     element(guard, guard->body->input, ir_offset(arena, index, number(guard, 1))),
                     IR_OR, ir_convert(arena, ir_convert(arena, bits, IR_BOOL), IR_INT));
    return apply(guard, bits, IR_AND, number(guard, INT32_MAX));
}

/* Whether the input is real from one index to another, both included. */
static const IrExpression *is_real(const IrGuard *guard, const IrExpression *first,
                                   const IrExpression *last) {
    const IrType type = guard->form->type;
    const IrExpression *from = ir_read_clock(guard->arena, guard->body, IR_REAL_FROM);
    const IrExpression *to = ir_read_clock(guard->arena, guard->body, IR_REAL_TO);
    return apply(guard, apply(guard, from, IR_LESS_EQUAL, ir_index_of(guard->arena, type, first)),
                 IR_AND, apply(guard, ir_index_of(guard->arena, type, last), IR_LESS, to));
}

/* One column of one run of the input. */
typedef struct {
    const IrExpression *first, *is_real; /* its first index, and whether it is real throughout */
    const IrExpression *column;
} Cell;

static Cell find_cell(const IrGuard *guard, const IrExpression *cell) {
    const int64_t pop = guard->form->rates.pop;
    const IrExpression *column = apply(guard, cell, IR_REMAINDER, number(guard, pop));
    const IrExpression *first = place(guard, apply(guard, cell, IR_DIVIDE, number(guard, pop)),
                                      guard->run_length * pop, column);
    const IrExpression *last =
        ir_offset(guard->arena, first, number(guard, (guard->run_length - 1) * pop));
    return (Cell){first, is_real(guard, first, last), column};
}

static void measure_cell(const IrGuard *guard, IrBlock *block, const IrExpression *cell,
                         bool checks) {
    Arena *arena = guard->arena;
    const IrExpression *first = let(guard, block, "first", find_cell(guard, cell).first);
    const IrExpression *peak = let(guard, block, "peak", number(guard, 0));
    const IrExpression *has_fraction = let(guard, block, "has_fraction", ir_bool(arena, false));
    const IrExpression *frame = new_counter(guard, "frame");
    const IrExpression *index = place(guard, frame, guard->form->rates.pop, first);
    const IrExpression *counts = checks ? is_real(guard, index, index) : ir_bool(arena, true);
    IrBlock body = {0};
    keep(guard, &body, peak, IR_GREATER, where(guard, counts, magnitude_at(guard, index), 0));
    const IrExpression *item = ir_load_number(arena, guard->form->type, guard->body->input, index);
    const IrExpression *is_fraction =
        apply(guard, ir_unary(arena, IR_RINT, item), IR_NOT_EQUAL, item);
    if (guard->has_fraction)
        ir_assign(arena, &body, has_fraction->variable, NULL,
                  apply(guard, has_fraction, IR_OR, apply(guard, counts, IR_AND, is_fraction)));
    append_loop(guard, block, frame, guard->run_length, body);
    ir_assign(arena, block, guard->peaks, cell, peak);
    if (guard->has_fraction)
        ir_assign(arena, block, guard->has_fraction, cell,
                  ir_unary(arena, IR_TO_INT, has_fraction));
}

static void measure_input(const IrGuard *guard) {
    const IrExpression *cell = new_counter(guard, "cell");
    IrBlock body = {0};
    IrBlock again = {0};
    measure_cell(guard, &body, cell, false);
    measure_cell(guard, &again, cell, true);
    append_seldom(guard, &body, ir_unary(guard->arena, IR_NOT, find_cell(guard, cell).is_real),
                  again);
    append_loop(guard, &guard->body->block, cell, guard->peaks->length, body);
}

/* Nearly every block of nearly every signal has no run far below its ceiling. */
static void find_doubt(IrGuard *guard) {
    Arena *arena = guard->arena;
    IrBlock *block = &guard->body->block;
    const IrExpression *ceiling = let(guard, block, "ceiling", number(guard, 0));
    const IrExpression *quietest = let(guard, block, "quietest", number(guard, INT32_MAX));
    const IrExpression *index = new_counter(guard, "cell");
    const Cell cell = find_cell(guard, index);
    const IrExpression *is_weighed = ir_is_weighed(arena, guard->form, cell.column);
    IrBlock body = {0};
    const IrExpression *peak = let(guard, &body, "peak", element(guard, guard->peaks, index));
    keep(guard, &body, ceiling, IR_GREATER, where(guard, is_weighed, peak, 0));
    if (guard->has_fraction)
        peak = where(guard,
                     apply(guard, element(guard, guard->has_fraction, index), IR_NOT_EQUAL,
                           number(guard, 0)),
                     peak, 0);
    keep(guard, &body, quietest, IR_LESS,
         where(guard, apply(guard, is_weighed, IR_AND, cell.is_real), peak, INT32_MAX));
    append_loop(guard, block, index, guard->peaks->length, body);
    const IrExpression *is_uneven =
        apply(guard, quietest, IR_LESS,
              apply(guard, ceiling, IR_SUBTRACT, number(guard, guard->precision->headroom)));
    const IrExpression *is_extreme =
        apply(guard, apply(guard, quietest, IR_LESS, number(guard, guard->lowest)), IR_OR,
              apply(guard, ceiling, IR_GREATER, number(guard, guard->highest)));
    guard->has_doubt = let(guard, block, "has_doubt", apply(guard, is_uneven, IR_OR, is_extreme));
    guard->ceiling = ceiling->variable;
}

IrGuard *ir_guard_start(Arena *arena, const IrLinear *form, int32_t points, int32_t firings,
                        int32_t run_length, IrBody *body) {
    IrGuard *guard =
        ARENA_COPY(arena, IrGuard, arena, form, &precisions[form->type], body, firings, run_length,
                   points / run_length, .rows = ARENA_ARRAY(arena, IrRowSummary, form->rates.push),
                   .previous_ceiling = ir_scalar(arena, "previous_ceiling", IR_INT));
    double least = 1;
    bool has_whole_row = false;
    for (int32_t row = 0; row < form->rates.push; row++) {
        guard->rows[row] = ir_summarise_row(form, row);
        guard->largest_weights = fmax(guard->largest_weights, guard->rows[row].magnitude);
        least = fmin(least, guard->rows[row].magnitude);
        has_whole_row |= guard->rows[row].unit != 0;
    }
    guard->lowest = bits_of(guard, guard->precision->least_product / least);
    guard->highest =
        bits_of(guard, guard->precision->greatest_product / fmax(guard->largest_weights, 1));
    const int32_t cells = guard->input_runs * form->rates.pop;
    const int32_t results = firings / run_length * form->rates.push;
    guard->peaks = declare_array(guard, "peaks", cells);
    guard->greatest = declare_array(guard, "greatest", results);
    guard->limits = declare_array(guard, "limits", results);
    if (has_whole_row) {
        guard->has_fraction = declare_array(guard, "has_fraction", cells);
        guard->is_whole = declare_array(guard, "is_whole", results);
    }
    measure_input(guard);
    find_doubt(guard);
    return guard;
}

/* Masks, by row and by cell of the input from an output's own run on: all ones where some of the
 * run's outputs weigh some of the cell or, with `wholly`, where all weigh all of it. */
static const IrVariable *overlap_table(const IrGuard *guard, int32_t cells, bool wholly) {
    const MrRates rates = guard->form->rates;
    MrScalar *masks = ARENA_ARRAY(guard->arena, MrScalar, (rates.push * cells));
    for (int32_t i = 0; i < rates.push * cells; i++) {
        const double *weights = ir_linear_row(guard->form, i / cells);
        const int32_t middle = i % cells / rates.pop * guard->run_length;
        int32_t count = 0;
        for (int32_t frame = MAX(middle - guard->run_length + 1, 0);
             frame < middle + guard->run_length; frame++) {
            const int32_t column = frame * rates.pop + i % rates.pop;
            count += column < rates.peek && weights[column];
        }
        masks[i].i = (wholly ? count == 2 * guard->run_length - 1 : count > 0) ? -1 : 0;
    }
    return ir_table(guard->arena, wholly ? "covers" : "touches", IR_INT, masks, rates.push * cells);
}

/* By row: the magnitude of input that takes a whole sum to so many units. It is NO_TRANSFORM for
 * other rows. A transform's error follows the largest weights of any row. */
static const IrExpression *whole_bound(const IrGuard *guard, const IrExpression *row, double units,
                                       bool is_own) {
    const int32_t rows = guard->form->rates.push;
    MrScalar *bounds = ARENA_ARRAY(guard->arena, MrScalar, rows);
    for (int32_t i = 0; i < rows; i++) {
        const IrRowSummary summary = guard->rows[i];
        bounds[i].i =
            summary.unit ? bits_of(guard, units * summary.unit /
                                              (is_own ? summary.magnitude : guard->largest_weights))
                         : NO_TRANSFORM;
    }
    return element(guard, ir_table(guard->arena, "bounds", IR_INT, bounds, rows), row);
}

/* The largest value of an array over the cells that an output covers, and over those it touches. */
typedef struct {
    const IrExpression *least, *greatest;
} Bounds;

static Bounds find_bounds(const IrGuard *guard, IrBlock *block, const IrVariable *array,
                          const IrExpression *run, const IrExpression *row) {
    const int32_t pop = guard->form->rates.pop;
    const int32_t cells = (guard->input_runs - guard->firings / guard->run_length + 1) * pop;
    const Bounds bounds = {let(guard, block, "least", number(guard, 0)),
                           let(guard, block, "greatest", number(guard, 0))};
    const IrExpression *cell = new_counter(guard, "cell");
    IrBlock body = {0};
    const IrExpression *value =
        let(guard, &body, "value", element(guard, array, place(guard, run, pop, cell)));
    for (int wholly = 0; wholly < 2; wholly++)
        keep(guard, &body, wholly ? bounds.least : bounds.greatest, IR_GREATER,
             apply(guard, value, IR_AND,
                   element(guard, overlap_table(guard, cells, wholly),
                           place(guard, row, cells, cell))));
    append_loop(guard, block, cell, cells, body);
    return bounds;
}

void ir_guard_find_limits(IrGuard *guard) {
    Arena *arena = guard->arena;
    const IrExpression *zero = number(guard, 0);
    const IrExpression *result = new_counter(guard, "result");
    IrBlock body = {0};
    const IrExpression *rows = number(guard, guard->form->rates.push);
    const IrExpression *run = let(guard, &body, "run", apply(guard, result, IR_DIVIDE, rows));
    const IrExpression *row = let(guard, &body, "row", apply(guard, result, IR_REMAINDER, rows));
    const Bounds size = find_bounds(guard, &body, guard->peaks, run, row);
    const IrExpression *capped =
        let(guard, &body, "capped", number(guard, guard->highest - guard->precision->headroom));
    keep(guard, &body, capped, IR_LESS, size.least);
    const IrExpression *limit = where(
        guard, apply(guard, size.least, IR_GREATER_EQUAL, number(guard, guard->lowest)),
        apply(guard, capped, IR_ADD, number(guard, guard->precision->headroom)), NO_TRANSFORM);
    if (guard->has_fraction) {
        const Bounds fraction = find_bounds(guard, &body, guard->has_fraction, run, row);
        const IrExpression *may_be_exact =
            let(guard, &body, "may_be_exact",
                apply(guard, apply(guard, fraction.least, IR_EQUAL, zero), IR_AND,
                      apply(guard, size.least, IR_LESS_EQUAL,
                            whole_bound(guard, row, guard->precision->largest_exact, true))));
        const IrExpression *is_whole =
            apply(guard, may_be_exact, IR_AND, apply(guard, fraction.greatest, IR_EQUAL, zero));
        ir_assign(arena, &body, guard->is_whole, result, ir_unary(arena, IR_TO_INT, is_whole));
        limit = ir_select(arena, may_be_exact,
                          where(guard, is_whole,
                                whole_bound(guard, row, guard->precision->largest_rounded, false),
                                NO_TRANSFORM),
                          limit);
    }
    limit = let(guard, &body, "limit", limit);
    limit = where(guard, apply(guard, size.greatest, IR_LESS_EQUAL, limit), limit, NO_TRANSFORM);
    ir_assign(arena, &body, guard->limits, result,
              where(guard, apply(guard, size.greatest, IR_NOT_EQUAL, zero), limit, INT32_MAX));
    ir_assign(arena, &body, guard->greatest, result, size.greatest);
    IrBlock trip = {0};
    append_seldom(guard, &trip, guard->has_doubt, body);
    append_loop(guard, &guard->body->block, result, guard->limits->length, trip);
}

/* The next ceiling is the largest input of any output that a lower one would serve. */
void ir_guard_retry(IrGuard *guard, IrBlock transform, int32_t retries) {
    Arena *arena = guard->arena;
    const IrExpression *ceiling = ir_read(arena, guard->ceiling);
    const IrExpression *result = new_counter(guard, "result");
    IrBlock retry = {0};
    const IrExpression *next = let(guard, &retry, "next", number(guard, 0));
    IrBlock search = {0};
    const IrExpression *limit = let(guard, &search, "limit", element(guard, guard->limits, result));
    const IrExpression *waits =
        apply(guard, apply(guard, limit, IR_LESS, ceiling), IR_AND,
              apply(guard, limit, IR_NOT_EQUAL, number(guard, NO_TRANSFORM)));
    keep(guard, &search, next, IR_GREATER,
         where(guard, waits, element(guard, guard->greatest, result), 0));
    append_loop(guard, &retry, result, guard->limits->length, search);
    const IrExpression *goes_on = apply(guard, next, IR_NOT_EQUAL, number(guard, 0));
    ir_declare(arena, &retry, guard->previous_ceiling, ceiling);
    ir_assign(arena, &retry, guard->ceiling, NULL, ir_select(arena, goes_on, next, ceiling));
    append_seldom(guard, &retry, goes_on, transform);
    IrBlock loop = {0};
    append_loop(guard, &loop, new_counter(guard, "retry"), retries, retry);
    append_seldom(guard, &guard->body->block, guard->has_doubt, loop);
}

const IrExpression *ir_guard_admits(const IrGuard *guard, const IrExpression *index) {
    return apply(guard, magnitude_at(guard, index), IR_LESS_EQUAL,
                 ir_read(guard->arena, guard->ceiling));
}

static const IrExpression *result_of(const IrGuard *guard, const IrExpression *frame,
                                     const IrExpression *row) {
    const IrExpression *shift = number(guard, g_bit_storage(guard->run_length) - 1);
    return place(guard, apply(guard, frame, IR_SHIFT_RIGHT, shift), guard->form->rates.push, row);
}

const IrExpression *ir_guard_accepts(const IrGuard *guard, IrBlock *block,
                                     const IrExpression *frame, const IrExpression *row) {
    Arena *arena = guard->arena;
    const IrExpression *limit =
        let(guard, block, "limit", element(guard, guard->limits, result_of(guard, frame, row)));
    return apply(guard, apply(guard, ir_read(arena, guard->ceiling), IR_LESS_EQUAL, limit), IR_AND,
                 apply(guard, limit, IR_LESS, ir_read(arena, guard->previous_ceiling)));
}

/* A transform leaves silence and whole sums near their values, and a zero with either sign. */
static const IrExpression *make_exact(const IrGuard *guard, int32_t row, const IrExpression *result,
                                      const IrExpression *value) {
    Arena *arena = guard->arena;
    const IrExpression *zero = ir_zero(arena, value->type);
    const double unit = guard->rows[row].unit;
    if (unit) {
        const IrExpression *units =
            ir_unary(arena, IR_RINT,
                     apply(guard, value, IR_MULTIPLY, ir_real(arena, value->type, 1 / unit)));
        value = ir_select(
            arena,
            apply(guard, element(guard, guard->is_whole, result), IR_EQUAL, number(guard, 0)),
            value,
            apply(guard, apply(guard, units, IR_MULTIPLY, ir_real(arena, value->type, unit)),
                  IR_ADD, zero));
    }
    return ir_select(
        arena, apply(guard, element(guard, guard->greatest, result), IR_EQUAL, number(guard, 0)),
        zero, value);
}

/* Repairs the outputs of `group`, which is the form for a few frames from that one. */
static IrBlock repair(const IrGuard *guard, const IrLinear *group, const IrExpression *frame) {
    Arena *arena = guard->arena;
    const MrRates rates = guard->form->rates;
    const IrVariable *output = guard->body->output;
    IrBlock block = {0};
    const IrExpression *first =
        let(guard, &block, "first", result_of(guard, frame, number(guard, 0)));
    const IrExpression *any_fails = ir_bool(arena, false);
    IrBlock direct = {0};
    const IrExpression **sums = ir_append_sums(arena, group, guard->body->input,
                                               ir_scale(arena, frame, rates.pop), &direct);
    for (int32_t row = 0; row < rates.push; row++) {
        const IrExpression *result = ir_offset(arena, first, number(guard, row));
        const IrExpression *fails = let(guard, &block, "fails",
                                        apply(guard, element(guard, guard->limits, result), IR_LESS,
                                              ir_read(arena, guard->ceiling)));
        any_fails = apply(guard, any_fails, IR_OR, fails);
        for (int32_t i = row; i < group->rates.push; i += rates.push) {
            const IrExpression *index = place(guard, frame, rates.push, number(guard, i));
            const IrExpression *value = ir_load_number(arena, guard->form->type, output, index);
            ir_store_number(arena, &block, output, index, make_exact(guard, row, result, value));
            ir_store_number(arena, &direct, output, index, ir_select(arena, fails, sums[i], value));
        }
    }
    append_seldom(guard, &block, any_fails, direct);
    return block;
}

void ir_guard_finish(IrGuard *guard) {
    Arena *arena = guard->arena;
    const MrRates rates = guard->form->rates;
    int32_t frames = 1;
    while (2 * frames * rates.push <= SUMS_AT_ONCE &&
           (int64_t)2 * frames * rates.push * (rates.peek + 2 * frames * rates.pop) <=
               IR_MOST_WEIGHTS)
        frames *= 2;
    g_autoptr(Arena) scratch = arena_new();
    const IrLinear *group = ir_expand_linear(scratch, guard->form, frames, 0);
    const IrExpression *counter = new_counter(guard, "group");
    const IrExpression *frame = ir_scale(arena, counter, frames);
    IrBlock body = {0};
    append_seldom(guard, &body, guard->has_doubt, repair(guard, group, frame));
    for (int32_t row = 0; row < group->rates.push; row++) {
        const IrExpression *index = place(guard, frame, rates.push, number(guard, row));
        if (ir_has_finish(group->rows[row].finish))
            ir_store_number(arena, &body, guard->body->output, index,
                            ir_apply_finish(arena, group->rows[row].finish,
                                            ir_load_number(arena, guard->form->type,
                                                           guard->body->output, index)));
    }
    append_loop(guard, &guard->body->block, counter, guard->firings / frames, body);
}
