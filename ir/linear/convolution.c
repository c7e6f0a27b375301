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

/* Loads a butterfly's inputs, with 0 for those that may not enter the transform. `bounds` are those
 * of the real input, counted from `start`, or NULL if all is real. */
static void load_window(const Convolver *convolver, IrBlock *block, const IrExpression *start,
                        const IrExpression *plane, const IrExpression *const *bounds,
                        IrComplex *values) {
    Arena *arena = convolver->arena;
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
            for (int i = 0; bounds && i < 2; i++)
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

/* One butterfly of a pass. The outermost pass works on the tapes. */
static IrBlock butterfly(const Convolver *convolver, int32_t span, bool is_inverse,
                         const IrExpression *trip, const IrExpression *const *bounds) {
    Arena *arena = convolver->arena;
    const int32_t radix = ir_fourier_radix(convolver->points, span);
    const int64_t part = span / radix;
    const bool is_outermost = span == convolver->points;
    IrBlock body = {0};
    const int32_t by = !is_outermost ? (int32_t)part
                       : is_inverse  ? convolver->outputs
                                     : convolver->inputs;
    const IrExpression *group =
        split_trip(arena, is_outermost ? IR_REMAINDER : IR_DIVIDE, trip, by);
    const IrExpression *number =
        split_trip(arena, is_outermost ? IR_DIVIDE : IR_REMAINDER, trip, by);
    const IrExpression *start =
        let(arena, &body, "start",
            ir_scale(arena, ir_offset(arena, ir_scale(arena, group, span), number), 2));
    IrComplex values[IR_LARGEST_RADIX];
    if (is_outermost && !is_inverse)
        load_window(convolver, &body, ir_scale(arena, trip, 2), group, bounds, values);
    else
        for (int32_t leg = 0; leg < radix; leg++)
            values[leg] = load_pair(arena, convolver->form->type, &body, convolver->work,
                                    at(arena, start, 2 * part * leg));
    ir_fourier_butterfly(arena, &body, values, radix,
                         ir_fourier_twiddles(arena, convolver->form->type, span, radix), number,
                         is_inverse);
    if (is_outermost && is_inverse)
        store_output(convolver, &body, number, group, values);
    else
        for (int32_t leg = 0; leg < radix; leg++)
            store_pair(arena, &body, convolver->work, at(arena, start, 2 * part * leg),
                       values[leg]);
    return body;
}

/* Only the blocks at the ends of a launch have input that is not real, so the others do not test
 * each scalar. */
static IrBlock first_butterfly(Convolver *convolver, const IrExpression *trip) {
    Arena *arena = convolver->arena;
    const IrExpression *ends[2];
    const IrExpression *bounds[2];
    IrBlock careful = {0};
    for (int i = 0; i < 2; i++) {
        ends[i] = ir_read_clock(arena, &convolver->body, IR_REAL_FROM + i);
        bounds[i] = let(arena, &careful, "bound",
                        ir_binary(arena, IR_SUBTRACT,
                                  ir_binary(arena, IR_SHIFT_RIGHT, ends[i],
                                            ir_int(arena, ir_is_wide(convolver->form->type))),
                                  ir_scale(arena, trip, 2)));
    }
    ir_splice(&careful, butterfly(convolver, convolver->points, false, trip, bounds));
    if (convolver->retrying)
        return careful;
    IrBlock block = {0};
    const IrExpression *is_partial =
        ir_binary(arena, IR_OR, ir_binary(arena, IR_GREATER, ends[0], ir_int(arena, 0)),
                  ir_binary(arena, IR_LESS, ends[1], ir_int(arena, convolver->body.input->length)));
    ir_if(arena, &block, ir_unary(arena, IR_SELDOM, is_partial), careful,
          butterfly(convolver, convolver->points, false, trip, NULL));
    return block;
}

/* One loop over all the butterflies of all the planes, which a GPU can share among work-items. */
static void append_pass(Convolver *convolver, int32_t span, bool is_inverse) {
    Arena *arena = convolver->arena;
    const int64_t planes = is_inverse ? convolver->outputs : convolver->inputs;
    const IrVariable *counter = ir_counter(arena, "butterfly");
    const IrExpression *trip = ir_read(arena, counter);
    ir_for(arena, &convolver->transform, counter, ir_int(arena, 0),
           ir_int(arena, planes * convolver->points / ir_fourier_radix(convolver->points, span)),
           span == convolver->points && !is_inverse
               ? first_butterfly(convolver, trip)
               : butterfly(convolver, span, is_inverse, trip, NULL));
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

static void append_passes(Convolver *convolver, int32_t span) {
    if (span == 1) {
        append_products(convolver);
        return;
    }
    append_pass(convolver, span, false);
    append_passes(convolver, span / ir_fourier_radix(convolver->points, span));
    append_pass(convolver, span, true);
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
    append_passes(&convolver, plan.points);
    ir_splice(&convolver.body.block, convolver.transform);
    ir_guard_find_limits(guard);
    if (plan.retries) {
        convolver.transform = (IrBlock){0};
        convolver.retrying = guard;
        append_passes(&convolver, plan.points);
        ir_guard_retry(guard, convolver.transform, plan.retries);
    }
    ir_guard_finish(guard);
    return ir_make_filter(arena, name, rates, convolver.body);
}
