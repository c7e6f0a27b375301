/* Neighbouring scalars of a firing pair up as complex streams, the planes. Each output plane is
 * then, at frequency f, a sum over the input planes of a weight times their value at f and another
 * times the conjugate of their value at -f. That covers real and complex filters and any rates. */
#include "ir/linear/convolution.h"

#include "ir/linear/exactness.h"
#include "ir/linear/fourier.h"
#include "ir/linear/guard.h"
#include "ir/linear/sums.h"
#include "ir/transform/make_filter.h"

#include <math.h>

enum {
    MOST_PLANE_PAIRS = 32,
    LARGEST_WORK = 1 << 17, /* scalars */
};

typedef struct {
    Arena *arena;
    const IrLinear *form; /* with even rates, and a window of whole firings */
    int32_t points, firings;
    int32_t inputs, outputs; /* planes */
    IrBody body;
    const IrVariable *work;
    IrBlock transform;
    const IrGuard *retrying; /* NULL in the first transform */
} Convolver;

static int32_t pairing_of(const IrLinear *form) {
    return form->rates.pop % 2 || form->rates.push % 2 ? 2 : 1;
}

/* The two rows of a plane get each other's rounding errors. */
static bool has_even_planes(const IrLinear *form) {
    for (int32_t row = 0; row < pairing_of(form) * form->rates.push; row += 2) {
        const double real = ir_summarise_row(form, row % form->rates.push).magnitude;
        const double imaginary = ir_summarise_row(form, (row + 1) % form->rates.push).magnitude;
        if (fmax(real, imaginary) > 4 * fmin(real, imaginary))
            return false;
    }
    return true;
}

IrPlanes ir_find_planes(const IrLinear *form) {
    const int32_t pairing = pairing_of(form);
    const int32_t frame = pairing * form->rates.pop;
    IrPlanes planes = {
        form->type, pairing, frame / 2, pairing * form->rates.push / 2,
        .taps = (int32_t)mr_divide_up(frame - form->rates.pop + form->rates.peek, frame)};
    if ((int64_t)planes.inputs * planes.outputs <= MOST_PLANE_PAIRS && has_even_planes(form))
        planes.run_length = ir_guard_run_length(form, frame);
    for (int32_t row = 0; planes.run_length && row < form->rates.push; row++)
        planes.has_whole_row |= ir_summarise_row(form, row).unit != 0;
    return planes;
}

static int32_t work_scalars(IrPlanes planes, int32_t points) {
    return 2 * MAX(planes.inputs, planes.outputs) * points * ir_words(planes.type);
}

IrConvolution ir_plan_convolution(IrPlanes planes, int32_t points) {
    const int32_t part = points / IR_LARGEST_RADIX;
    const int32_t frames = (int32_t)mr_divide_down(points - planes.taps + 1, part) * part;
    if (!planes.run_length || frames <= 0 || work_scalars(planes, points) > LARGEST_WORK ||
        4 * planes.inputs * planes.outputs * points > IR_MOST_WEIGHTS)
        return (IrConvolution){0};
    return (IrConvolution){points, frames * planes.pairing,
                           .run_length = MIN(planes.run_length, part)};
}

IrSketch ir_sketch_convolution(IrPlanes planes, IrConvolution plan) {
    const double inputs = (double)planes.inputs * plan.points;
    const double both = inputs + (double)planes.outputs * plan.points;
    const double products = 2 * inputs * planes.outputs;
    const int32_t frames = plan.block / planes.pairing;
    const int32_t cells =
        2 * (planes.inputs * plan.points + 2 * planes.outputs * frames) / plan.run_length;
    int32_t passes = 0;
    for (int32_t span = plan.points; span > 1; span /= ir_fourier_radix(plan.points, span))
        passes++;
    IrSketch sketch = {ir_rates_in_scalars(planes.type, (MrRates){2 * planes.outputs * frames,
                                                                  2 * planes.inputs * frames,
                                                                  2 * planes.inputs * plan.points}),
                       work_scalars(planes, plan.points) + cells, .jam = 1,
                       planes.inputs * plan.points / IR_LARGEST_RADIX, 2 * passes + 4};
    double *counts = sketch.work.counts;
    /* A point takes two additions at each level, and in all passes but the last a twiddle. */
    counts[ir_is_wide(planes.type) ? IR_WORK_DOUBLE : IR_WORK_FLOAT] =
        both * (2 * log2(plan.points) + 4 * (passes - 1)) + 4 * products;
    counts[IR_WORK_SUM] = ir_is_wide(planes.type) ? 0 : both * 2 * log2(plan.points);
    /* The guard takes the peaks of the input, and for whole sums looks for fractions too. */
    counts[IR_WORK_INTEGER] = (2 * inputs * 3 + cells * 8) * (1 + planes.has_whole_row);
    counts[IR_WORK_LOAD] = 2 * (both * passes + 2 * inputs);
    counts[IR_WORK_TABLE_LOAD] = 2 * (both * (passes - 1) + products);
    counts[IR_WORK_STORE] = 2 * (both * (passes + 1) - inputs);
    return sketch;
}

static const IrExpression *at(Arena *arena, const IrExpression *start, int64_t offset) {
    return ir_offset(arena, start, ir_int(arena, offset));
}

static const IrExpression *let(Arena *arena, IrBlock *block, const char *name,
                               const IrExpression *value) {
    return ir_read(arena, ir_let(arena, block, name, value));
}

static IrComplex load_pair(Arena *arena, IrType type, IrBlock *block, const IrVariable *array,
                           const IrExpression *index) {
    const IrExpression *real = let(arena, block, "re", ir_load_number(arena, type, array, index));
    return (IrComplex){
        real, let(arena, block, "im", ir_load_number(arena, type, array, at(arena, index, 1)))};
}

static void store_pair(Arena *arena, IrBlock *block, const IrVariable *array,
                       const IrExpression *index, IrComplex value) {
    ir_store_number(arena, block, array, index, value.real);
    ir_store_number(arena, block, array, at(arena, index, 1), value.imaginary);
}

/* Loads a butterfly's inputs, with 0 for those that may not enter the transform. */
static void load_window(Convolver *convolver, IrBlock *block, const IrExpression *frame,
                        const IrExpression *plane, bool checks, IrComplex *values) {
    Arena *arena = convolver->arena;
    const IrExpression *start = ir_offset(arena, ir_scale(arena, frame, convolver->form->rates.pop),
                                          ir_scale(arena, plane, 2));
    const IrExpression *bounds[2]; /* of the real input, counted from `start` */
    for (int i = 0; checks && i < 2; i++) {
        const IrExpression *end = ir_binary(
            arena, IR_SHIFT_RIGHT, ir_read_clock(arena, &convolver->body, IR_REAL_FROM + i),
            ir_int(arena, ir_is_wide(convolver->form->type)));
        bounds[i] = let(arena, block, "bound", ir_binary(arena, IR_SUBTRACT, end, start));
    }
    for (int part = 0; part < 2; part++) {
        const IrExpression *is_weighed =
            let(arena, block, "is_weighed",
                ir_is_weighed(arena, convolver->form, at(arena, ir_scale(arena, plane, 2), part)));
        for (int64_t leg = 0; leg < IR_LARGEST_RADIX; leg++) {
            const IrExpression *offset = ir_int(
                arena,
                leg * convolver->points / IR_LARGEST_RADIX * convolver->form->rates.pop + part);
            const IrExpression *index = ir_offset(arena, start, offset);
            const IrExpression *enters = is_weighed;
            if (convolver->retrying)
                enters =
                    ir_binary(arena, IR_AND, enters, ir_guard_admits(convolver->retrying, index));
            for (int i = 0; checks && i < 2; i++)
                enters =
                    ir_binary(arena, IR_AND, enters,
                              ir_binary(arena, i ? IR_GREATER : IR_LESS_EQUAL, bounds[i], offset));
            const IrExpression *item =
                let(arena, block, "item",
                    ir_load_number(arena, convolver->form->type, convolver->body.input, index));
            *(part ? &values[leg].imaginary : &values[leg].real) = let(
                arena, block, "item", ir_select(arena, enters, item, ir_zero(arena, item->type)));
        }
    }
}

/* Overlap-save: the last legs hold what has wrapped round, and are dropped. */
static void store_output(const Convolver *convolver, IrBlock *block, const IrExpression *number,
                         const IrExpression *plane, const IrComplex *values) {
    Arena *arena = convolver->arena;
    const IrVariable *output = convolver->body.output;
    const int64_t frames = convolver->points / IR_LARGEST_RADIX;
    for (int64_t i = 0; i / 2 * frames < convolver->firings; i++) {
        const IrExpression *frame = at(arena, number, i / 2 * frames);
        const IrExpression *row = at(arena, ir_scale(arena, plane, 2), i % 2);
        const IrExpression *index =
            ir_offset(arena, ir_scale(arena, frame, convolver->form->rates.push), row);
        const IrExpression *value = i % 2 ? values[i / 2].imaginary : values[i / 2].real;
        if (convolver->retrying)
            value = ir_select(arena, ir_guard_accepts(convolver->retrying, block, frame, row),
                              value, ir_load_number(arena, value->type, output, index));
        ir_store_number(arena, block, output, index, value);
    }
}

static const IrExpression *split_trip(Arena *arena, IrOperation operation, const IrExpression *trip,
                                      int32_t by) {
    if (by == 1)
        return operation == IR_DIVIDE ? trip : ir_int(arena, 0);
    if (by & (by - 1))
        return ir_binary(arena, operation, trip, ir_int(arena, by));
    return operation == IR_DIVIDE
               ? ir_binary(arena, IR_SHIFT_RIGHT, trip, ir_int(arena, g_bit_storage(by) - 1))
               : ir_binary(arena, IR_AND, trip, ir_int(arena, by - 1));
}

/* A pass splits each group of `span` points, and a butterfly has a number within its group. The
 * groups of the outermost pass are the planes. */
typedef struct {
    int32_t span;
    bool is_inverse;
    const IrExpression *group, *number;
} Butterfly;

/* The outermost pass works on the tapes. With `checks`, it leaves out input that is not real. Each
 * leg is twiddled next to its load or store, so that the factors need no registers meanwhile. */
static IrBlock write_butterfly(Convolver *convolver, Butterfly butterfly, bool checks) {
    Arena *arena = convolver->arena;
    const IrType type = convolver->form->type;
    const int32_t radix = ir_fourier_radix(convolver->points, butterfly.span);
    const int64_t part = butterfly.span / radix;
    const bool is_outermost = butterfly.span == convolver->points;
    const bool is_inverse = butterfly.is_inverse;
    const IrTwiddles twiddles = {ir_fourier_twiddles(arena, type, butterfly.span, radix),
                                 butterfly.number, radix, is_inverse};
    IrBlock body = {0};
    const IrExpression *start =
        let(arena, &body, "start",
            ir_scale(arena,
                     ir_offset(arena, ir_scale(arena, butterfly.group, butterfly.span),
                               butterfly.number),
                     2));
    IrComplex values[IR_LARGEST_RADIX];
    if (is_outermost && !is_inverse)
        load_window(convolver, &body, butterfly.number, butterfly.group, checks, values);
    for (int32_t leg = 0; leg < radix && (is_inverse || !is_outermost); leg++) {
        values[leg] =
            load_pair(arena, type, &body, convolver->work, at(arena, start, 2 * part * leg));
        if (is_inverse)
            values[leg] = ir_fourier_twiddle(arena, &body, values[leg], twiddles, leg);
    }
    ir_fourier_butterfly(arena, &body, values, radix, is_inverse);
    if (is_outermost && is_inverse)
        store_output(convolver, &body, butterfly.number, butterfly.group, values);
    for (int32_t leg = 0; leg < radix && !(is_inverse && is_outermost); leg++)
        store_pair(arena, &body, convolver->work, at(arena, start, 2 * part * leg),
                   is_inverse ? values[leg]
                              : ir_fourier_twiddle(arena, &body, values[leg], twiddles, leg));
    return body;
}

/* Only the blocks at the ends of a launch have input that is not real, so the others do not test
 * each scalar. */
static IrBlock check_at_ends(Convolver *convolver, IrBlock checked, IrBlock unchecked) {
    Arena *arena = convolver->arena;
    const IrExpression *from = ir_read_clock(arena, &convolver->body, IR_REAL_FROM);
    const IrExpression *to = ir_read_clock(arena, &convolver->body, IR_REAL_TO);
    const IrExpression *is_partial =
        ir_binary(arena, IR_OR, ir_binary(arena, IR_GREATER, from, ir_int(arena, 0)),
                  ir_binary(arena, IR_LESS, to, ir_int(arena, convolver->body.input->length)));
    IrBlock block = {0};
    ir_if(arena, &block, ir_unary(arena, IR_SELDOM, is_partial), checked, unchecked);
    return block;
}

static IrBlock loop_of(Arena *arena, const IrExpression *counter, int64_t trips, IrBlock body) {
    IrBlock block = {0};
    ir_for(arena, &block, counter->variable, ir_int(arena, 0), ir_int(arena, trips), body);
    return block;
}

static IrBlock one_after_another(IrBlock first, IrBlock second) {
    ir_splice(&first, second);
    return first;
}

static int32_t planes_of(const Convolver *convolver, bool is_inverse) {
    return is_inverse ? convolver->outputs : convolver->inputs;
}

/* One loop over all the butterflies of all the planes, which a GPU can share among work-items. */
static IrBlock shared_pass(Convolver *convolver, int32_t span, bool is_inverse) {
    Arena *arena = convolver->arena;
    const int32_t planes = planes_of(convolver, is_inverse);
    const int32_t radix = ir_fourier_radix(convolver->points, span);
    const bool is_outermost = span == convolver->points;
    const int32_t by = is_outermost ? planes : span / radix;
    const IrExpression *trip = ir_read(arena, ir_counter(arena, "butterfly"));
    const Butterfly butterfly = {
        span, is_inverse, split_trip(arena, is_outermost ? IR_REMAINDER : IR_DIVIDE, trip, by),
        split_trip(arena, is_outermost ? IR_DIVIDE : IR_REMAINDER, trip, by)};
    IrBlock body = write_butterfly(convolver, butterfly, false);
    if (is_outermost && !is_inverse)
        body = check_at_ends(convolver, write_butterfly(convolver, butterfly, true), body);
    return loop_of(arena, trip, (int64_t)planes * convolver->points / radix, body);
}

static IrBlock shared_passes(Convolver *convolver, int32_t span, bool is_inverse) {
    if (span == 1)
        return (IrBlock){0};
    const IrBlock own = shared_pass(convolver, span, is_inverse);
    const IrBlock inner =
        shared_passes(convolver, span / ir_fourier_radix(convolver->points, span), is_inverse);
    return is_inverse ? one_after_another(inner, own) : one_after_another(own, inner);
}

static IrBlock butterflies_of_group(Convolver *convolver, Butterfly butterfly, bool checks) {
    Arena *arena = convolver->arena;
    const int32_t count = butterfly.span / ir_fourier_radix(convolver->points, butterfly.span);
    butterfly.number =
        count > 1 ? ir_read(arena, ir_counter(arena, "butterfly")) : ir_int(arena, 0);
    const IrBlock body = write_butterfly(convolver, butterfly, checks);
    return count > 1 ? loop_of(arena, butterfly.number, count, body) : body;
}

/* The passes of `count` groups from the one numbered `first`. They go depth first, so that a CPU
 * finishes with each group while it is in a cache. */
static IrBlock nested_passes(Convolver *convolver, int32_t span, bool is_inverse,
                             const IrExpression *first, int32_t count) {
    if (span == 1)
        return (IrBlock){0};
    Arena *arena = convolver->arena;
    const int32_t radix = ir_fourier_radix(convolver->points, span);
    const IrExpression *trip = ir_read(arena, ir_counter(arena, "group"));
    const Butterfly butterfly = {span, is_inverse, .group = ir_offset(arena, first, trip)};
    const bool reads_tape = span == convolver->points && !is_inverse;
    IrBlock own = butterflies_of_group(convolver, butterfly, reads_tape && convolver->retrying);
    if (reads_tape && !convolver->retrying)
        own = check_at_ends(convolver, butterflies_of_group(convolver, butterfly, true), own);
    const IrBlock inner = nested_passes(convolver, span / radix, is_inverse,
                                        ir_scale(arena, butterfly.group, radix), radix);
    return loop_of(arena, trip, count,
                   is_inverse ? one_after_another(inner, own) : one_after_another(own, inner));
}

/* The weights from one plane, or from its mirror, to another: by frequency, or NULL if all are 0.
 */
static double complex *find_response(Arena *arena, const Convolver *convolver, int64_t from,
                                     int64_t to, bool is_mirrored) {
    const IrLinear *form = convolver->form;
    double complex *values = ARENA_ARRAY(arena, double complex, convolver->points);
    bool is_zero = true;
    for (int64_t column = 2 * from; column < form->rates.peek; column += form->rates.pop) {
        const double *real = ir_linear_row(form, 2 * to) + column;
        const double *imaginary = ir_linear_row(form, 2 * to + 1) + column;
        const double complex value =
            real[0] + I * imaginary[0] + (is_mirrored ? I : -I) * (real[1] + I * imaginary[1]);
        values[column / form->rates.pop] = value / (2 * convolver->points);
        is_zero &= value == 0;
    }
    if (is_zero)
        return NULL;
    ir_fourier_transform(values, convolver->points);
    return values;
}

/* The products of one trip. It takes a frequency and its negative, so that it can work in place. */
typedef struct {
    const Convolver *convolver;
    IrBlock body;
    const IrExpression *row; /* where the trip's weights start */
    IrVariable *table;
    MrScalar *weights;
    int32_t width, used; /* of a row */
} Multiplier;

static int32_t frequency_of(const Convolver *convolver, int32_t trip, int side) {
    return side ? (convolver->points - trip) % convolver->points : trip;
}

static void add_product(Multiplier *multiplier, IrComplex *sum, const double complex *response,
                        int side, IrComplex value, bool is_mirrored) {
    Arena *arena = multiplier->convolver->arena;
    for (int32_t trip = 0; trip <= multiplier->convolver->points / 2; trip++) {
        const IrType type = value.real->type;
        const int32_t words = ir_words(type);
        const double complex factor = response[frequency_of(multiplier->convolver, trip, side)];
        MrScalar *weight =
            multiplier->weights + ((int64_t)trip * multiplier->width + multiplier->used) * words;
        mr_store_number(weight, words, mr_number_of(ir_types[type].number, creal(factor)));
        mr_store_number(weight + words, words, mr_number_of(ir_types[type].number, cimag(factor)));
    }
    const IrComplex weight =
        load_pair(arena, value.real->type, &multiplier->body, multiplier->table,
                  at(arena, multiplier->row, multiplier->used));
    multiplier->used += 2;
    const IrExpression **sums[] = {&sum->real, &sum->imaginary};
    for (int part = 0; part < 2; part++) {
        const IrExpression *first =
            ir_binary(arena, IR_MULTIPLY, value.real, part ? weight.imaginary : weight.real);
        const IrExpression *second =
            ir_binary(arena, IR_MULTIPLY, value.imaginary, part ? weight.real : weight.imaginary);
        *sums[part] = let(
            arena, &multiplier->body, "sum",
            ir_fused(arena, part == is_mirrored ? IR_SUBTRACT : IR_ADD,
                     *sums[part] ? ir_fused(arena, IR_ADD, *sums[part], first) : first, second));
    }
}

static void append_plane(Multiplier *multiplier, int32_t to, IrComplex (*values)[2],
                         const IrExpression *const *places) {
    const Convolver *convolver = multiplier->convolver;
    Arena *arena = convolver->arena;
    IrComplex sums[2] = {0};
    for (int32_t source = 0; source < 2 * convolver->inputs; source++) {
        const bool is_mirrored = source % 2;
        g_autoptr(Arena) scratch = arena_new();
        const double complex *response =
            find_response(scratch, convolver, source / 2, to, is_mirrored);
        for (int side = 0; side < 2 && response; side++)
            add_product(multiplier, &sums[side], response, side,
                        values[source / 2][side != is_mirrored], is_mirrored);
    }
    const IrComplex zero = {ir_zero(arena, convolver->form->type),
                            ir_zero(arena, convolver->form->type)};
    for (int side = 0; side < 2; side++)
        store_pair(arena, &multiplier->body, convolver->work,
                   at(arena, places[side], 2 * (int64_t)to * convolver->points),
                   sums[side].real ? sums[side] : zero);
}

static void append_products(Convolver *convolver) {
    Arena *arena = convolver->arena;
    const int32_t trips = convolver->points / 2 + 1;
    const IrVariable *counter = ir_counter(arena, "frequency");
    const IrExpression *trip = ir_read(arena, counter);
    const int32_t width = 8 * convolver->inputs * convolver->outputs;
    const IrType type = convolver->form->type;
    const int32_t length = trips * width * ir_words(type);
    MrScalar *weights = ARENA_ARRAY(arena, MrScalar, length);
    Multiplier multiplier = {convolver, .row = ir_scale(arena, trip, width),
                             ir_table(arena, "response", type, weights, length), weights, width};
    const IrExpression *places[2];
    IrComplex values[MOST_PLANE_PAIRS][2];
    for (int side = 0; side < 2; side++) {
        MrScalar *table = ARENA_ARRAY(arena, MrScalar, trips);
        for (int32_t i = 0; i < trips; i++)
            table[i].i = 2 * ir_fourier_place(convolver->points, frequency_of(convolver, i, side));
        places[side] =
            let(arena, &multiplier.body, "place",
                ir_load(arena, IR_INT, ir_table(arena, "places", IR_INT, table, trips), trip));
        for (int64_t plane = 0; plane < convolver->inputs; plane++)
            values[plane][side] = load_pair(arena, type, &multiplier.body, convolver->work,
                                            at(arena, places[side], 2 * plane * convolver->points));
    }
    for (int32_t plane = 0; plane < convolver->outputs; plane++)
        append_plane(&multiplier, plane, values, places);
    ir_for(arena, &convolver->transform, counter, ir_int(arena, 0), ir_int(arena, trips),
           multiplier.body);
}

static void append_transform(Convolver *convolver, bool is_shared) {
    for (int is_inverse = 0; is_inverse < 2; is_inverse++) {
        if (is_inverse)
            append_products(convolver);
        ir_splice(&convolver->transform,
                  is_shared ? shared_passes(convolver, convolver->points, is_inverse)
                            : nested_passes(convolver, convolver->points, is_inverse,
                                            ir_int(convolver->arena, 0),
                                            planes_of(convolver, is_inverse)));
    }
}

IrFilter *ir_convolution_filter(Arena *arena, const char *name, const IrLinear *form,
                                IrConvolution plan, int32_t *behind) {
    g_autoptr(Arena) scratch = arena_new();
    const int32_t pairing = pairing_of(form);
    const int32_t firings = plan.block / pairing;
    const int32_t pop = pairing * form->rates.pop;
    const MrRates rates = ir_rates_in_scalars(
        form->type, (MrRates){plan.block * form->rates.push, firings * pop, plan.points * pop});
    *behind = plan.points * pop - (plan.block - 1) * form->rates.pop - form->rates.peek;
    Convolver convolver = {arena,
                           ir_expand_linear(scratch, form, pairing, *behind),
                           plan.points,
                           firings,
                           pop / 2,
                           pairing * form->rates.push / 2,
                           .body = ir_new_body(arena, rates)};
    convolver.work =
        ir_array(arena, "work", form->type, IR_LOCAL,
                 2 * ir_words(form->type) * MAX(convolver.inputs, convolver.outputs) * plan.points);
    ir_declare(arena, &convolver.body.block, convolver.work, NULL);
    IrGuard *guard = ir_guard_start(arena, convolver.form, plan.points, firings, plan.run_length,
                                    &convolver.body);
    append_transform(&convolver, plan.is_shared);
    ir_splice(&convolver.body.block, convolver.transform);
    ir_guard_find_limits(guard);
    if (plan.retries) {
        convolver.transform = (IrBlock){0};
        convolver.retrying = guard;
        append_transform(&convolver, plan.is_shared);
        ir_guard_retry(guard, convolver.transform, plan.retries);
    }
    ir_guard_finish(guard);
    return ir_make_filter(arena, name, rates, convolver.body);
}
