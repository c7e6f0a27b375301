#include "tuner/compare/perturber.h"

#include "ir/linear/exactness.h"
#include "mapper/rewrite/candidates.h"

#include <float.h>
#include <string.h>

/* The noise, in roundings of the size that it follows. That of a weighted sum also grows with the
 * root of the number of its terms. */
enum { SUM_NOISE = 16, STATE_NOISE = 2, CONTRACTION_NOISE = 3, FUNCTION_NOISE = 16 };

enum { PRODUCTS = 16 }; /* that a loop may hold in temporaries before it adds them */
enum { EARLY_PAIRS = 4 };

typedef struct {
    MrNumberType type;
    double rounding;
    double least; /* the error of a result that underflows */
    double least_normal, largest;
} Precision;

/* Whole sums must be exact up to this size. */
static const double largest_whole = 0x1p20;

/* A number that a linear filter reads. The error of a combination follows the size of its own
 * input, which may be far above that of the values inside it. So a filter tells the next one in its
 * combination the scale of each sum. In an FFT that is the sum of the weights'
 * magnitudes times the largest input, and otherwise the sum of the products' magnitudes. The scale
 * of any other number is 0. */
typedef struct {
    double value;
    double scale;
    bool is_rounded;
} Input;

/* What is kept for one node. */
typedef struct {
    IrRounding rounding; /* comes first, so that the evaluator's calls find the rest */
    const Perturber *perturber;
    const IrNode *node;
    int64_t firings;
    uint64_t draws; /* starts afresh in each firing, so that the two of a pair stay in step */
    const Precision *precision; /* of the result in hand */
    double products[PRODUCTS];  /* the firing's latest that were rounded */
    int64_t product_count;

    bool is_combined, feeds_combination, is_transformed;
    GArray
        *inputs; /* Input, from the position `first_input` on; a double's is at its first scalar */
    int64_t first_input, inputs_seen;

    bool is_scanned; /* it is in a recurrence whose floats go by a scan */
} Noise;

struct Perturber {
    const IrGraph *graph;
    Noise *nodes;
    bool *is_reached; /* by node: it has added noise, or follows one that has */
    bool contracts;
    Precision floats, doubles;
    int pair;
    double sign; /* 0 for no noise */
};

static void mark_combination(Combined *marks, const IrNode *first, const IrNode *last,
                             bool is_transformed) {
    for (int32_t id = first->id; id <= last->id; id++) {
        marks[id].is_combined = true;
        marks[id].is_transformed |= is_transformed;
        marks[id].feeds_combination |= id < last->id;
    }
}

void perturber_mark_chosen(Combined *marks, const GPtrArray *transformations) {
    FOR_EACH (const Transformation, made, transformations)
        if (made->form)
            mark_combination(marks, made->first, made->last, made->kind == TRANSFORM_FFT);
}

const Combined *perturber_mark_candidates(Arena *arena, const IrGraph *graph,
                                          const Regions *regions) {
    Combined *marks = ARENA_ARRAY(arena, Combined, graph->nodes->len);
    const GPtrArray *all = mapper_find_candidates(arena, graph, regions)->all;
    FOR_EACH (const LinearCandidate, candidate, all)
        mark_combination(marks, candidate->first, candidate->last,
                         candidate->planes.run_length > 0);
    return marks;
}

static void set_precision(Noise *noise, IrType type) {
    noise->precision = type == IR_DOUBLE ? &noise->perturber->doubles : &noise->perturber->floats;
}

static double rounded(const Noise *noise, double value) {
    return noise->precision->type == MR_TYPE_FLOAT ? (float)value : value;
}

/* From 0 to 1, by SplitMix64. */
static double scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static double draw(Noise *noise) {
    return scramble(noise->draws += UINT64_C(0x9E3779B97F4A7C15));
}

/* Between a half and 1, with either sign. */
static double random_share(Noise *noise) {
    const double share = draw(noise);
    return noise->perturber->sign * (share < 0.5 ? share - 1 : share);
}

static double next_share(Noise *noise) {
    return noise->perturber->pair ? random_share(noise) : noise->perturber->sign;
}

/* Ratios and logarithms are at their worst at 0, which chance would never hit. So some pairs stop
 * there instead of crossing it, and some go there whenever it is in reach. */
static double move(const Noise *noise, double value, double distance) {
    const Perturber *perturber = noise->perturber;
    if (!perturber->is_reached[noise->node->id]) {
        perturber->is_reached[noise->node->id] = true;
        ir_graph_spread(perturber->graph, perturber->is_reached, false, true, NULL);
    }
    const double moved = value + distance;
    const bool is_zero = perturber->pair % 4 == 0   ? moved * value < 0
                         : perturber->pair % 4 == 2 ? fabs(value) <= fabs(distance)
                                                    : false;
    return is_zero ? 0 : rounded(noise, moved);
}

/* Stands for a value of which nothing is known. */
static double anything(Noise *noise) {
    const double share = next_share(noise);
    return rounded(noise, noise->perturber->pair ? share * exp2(200 * draw(noise) - 100)
                                                 : share * INFINITY);
}

static bool is_whole(double value) {
    return value == rint(value);
}

static bool is_exact_product(double a, double b, double product) {
    return isfinite(a) && isfinite(b) ? fma(a, b, -product) == 0 : a * b == product;
}

static bool is_rounded_product(const Noise *noise, double value) {
    for (int64_t i = noise->product_count; i-- > MAX(noise->product_count - PRODUCTS, 0);)
        if (noise->products[i % PRODUCTS] == value)
            return true;
    return false;
}

/* An operation in a loop, where a product may be added to a variable without being rounded. */
static double round_in_loop(Noise *noise, const IrExpression *expression, const double *operands,
                            double result) {
    if (expression->operation == IR_MULTIPLY && !is_exact_product(operands[0], operands[1], result))
        noise->products[noise->product_count++ % PRODUCTS] = result;
    if (ir_operation_class(expression->operation) != IR_CLASS_SUM)
        return result;
    const double share = random_share(noise);
    for (int side = 0; side < 2; side++) {
        const double product = operands[!side];
        if (expression->operands[side]->operation != IR_LOAD || !is_rounded_product(noise, product))
            continue;
        const double size = fabs(product) + fabs(result);
        return isinf(product)
                   ? anything(noise)
                   : move(noise, result,
                          share * (CONTRACTION_NOISE * noise->precision->rounding * size +
                                   noise->precision->least));
    }
    return result;
}

static bool is_rounded(IrOperation operation, const double *operands, double result) {
    return operation == IR_MULTIPLY ? !is_exact_product(operands[0], operands[1], result)
           : operation == IR_DIVIDE
               ? !is_exact_product(result, operands[1], operands[0])
               : operation == IR_SQRT && !is_exact_product(result, result, operands[0]);
}

/* Operands that have moved round otherwise, and may do so in a way that is too rare for the
 * variants to meet. So the later ones shift such results by one step. Equal results stay equal. */
static double round_again(const Noise *noise, double result) {
    const Perturber *perturber = noise->perturber;
    const MrNumberType type = noise->precision->type;
    const uint64_t key = (uint64_t)perturber->pair << 32 ^ (uint64_t)mr_number_of(type, result).l;
    const double direction = perturber->sign * (scramble(key) < 0.5 ? -1 : 1);
    if (!isfinite(result) || fabs(result) < noise->precision->least_normal)
        return result;
    return type == MR_TYPE_FLOAT ? nextafterf((float)result, (float)direction * INFINITY)
                                 : nextafter(result, direction * INFINITY);
}

/* A scan starts a segment from a state that has been through other roundings, of the same sizes. */
static double round_scanned(Noise *noise, const IrExpression *expression, const double *operands,
                            double result) {
    if (!noise->is_scanned || !ir_is_arithmetic(expression->operation) || !isfinite(result) ||
        (is_whole(operands[0]) && is_whole(operands[1]) && is_whole(result) &&
         fabs(result) <= largest_whole))
        return result;
    const double size = ir_operation_class(expression->operation) == IR_CLASS_SUM
                            ? fmax(fabs(operands[0]), fabs(operands[1]))
                            : fabs(result);
    return move(noise, result,
                next_share(noise) * STATE_NOISE *
                    fmax(noise->precision->rounding * size, noise->precision->least));
}

static double round_operation(IrRounding *hooks, const IrExpression *expression,
                              const double *operands, double result, bool is_in_loop) {
    Noise *noise = (Noise *)hooks;
    const Perturber *perturber = noise->perturber;
    set_precision(noise, expression->type);
    const IrCostClass cost = ir_operation_info(expression->operation)->cost;
    if (cost != IR_COST_SINE && cost != IR_COST_ARCTANGENT && cost != IR_COST_EXPONENTIAL) {
        if (perturber->pair >= EARLY_PAIRS && perturber->is_reached[noise->node->id] &&
            is_rounded(expression->operation, operands, result))
            result = round_again(noise, result);
        result = round_scanned(noise, expression, operands, result);
        return is_in_loop && perturber->contracts
                   ? round_in_loop(noise, expression, operands, result)
                   : result;
    }
    const double share = next_share(noise);
    /* Programs count on such cases as cos(0) and pow(2, 5). */
    if (!isfinite(result) ||
        (is_whole(operands[0]) && is_whole(operands[1]) && is_whole(result) &&
         fabs(result) <= largest_whole && (operands[0] == 0 || cost == IR_COST_EXPONENTIAL)))
        return result;
    return move(noise, result,
                share * FUNCTION_NOISE * noise->precision->rounding *
                    fmax(fabs(result), result ? noise->precision->least_normal : 0));
}

static const MrFlow *flow_at(const GPtrArray *channels, guint index) {
    return &((const IrChannel *)channels->pdata[index])->flow;
}

static Input *input_at(Noise *noise, int64_t position) {
    const int64_t index = position - noise->first_input;
    if (index >= noise->inputs->len)
        g_array_set_size(noise->inputs, index + 1);
    return &g_array_index(noise->inputs, Input, index);
}

/* Takes the scale of a number through splitters and joiners to the filters that read it. */
static void pass_scale(const Perturber *perturber, const IrChannel *channel, int64_t position,
                       Input input) {
    const IrNode *node = channel->consumer;
    Noise *noise = &perturber->nodes[node->id];
    if (!perturber->nodes[channel->producer->id].feeds_combination || !noise->is_combined)
        return;
    if (node->filter) {
        if (position >= noise->first_input)
            *input_at(noise, position) = input;
        return;
    }
    const int64_t firing = position / channel->flow.steady.pop;
    int64_t offset = position % channel->flow.steady.pop;
    for (guint port = 0; node->inputs->pdata[port] != channel; port++)
        offset += flow_at(node->inputs, port)->steady.pop;
    FOR_EACH (const IrChannel, output, node->outputs) {
        if (offset >= 0 && offset < output->flow.steady.push)
            pass_scale(perturber, output, mr_flow_produced(&output->flow, firing) + offset, input);
        offset -= node->kind == MR_SPLIT ? output->flow.steady.push : 0;
    }
}

/* One output of a linear filter, summed in double precision. */
typedef struct {
    double sum, weights, largest_input;
    double products; /* the sum of their magnitudes */
    int32_t terms;
    bool is_rounded; /* a weight is not whole, or an input comes from a rounded sum */
    bool has_fraction, has_nan, has_scale;
    bool has_lost_digits; /* even in double precision */
} Row;

static Row sum_row(Noise *noise, const IrLinear *form, int32_t number, int64_t start) {
    Row row = {0};
    const double *weights = ir_linear_row(form, number);
    const int32_t words = ir_words(form->type);
    const int64_t skipped = mr_max(0, -start) / words;
    const Input *inputs = input_at(noise, start + skipped * words);
    for (int64_t column = skipped; column < form->rates.peek; column++) {
        if (weights[column] == 0)
            continue;
        const Input input = inputs[(column - skipped) * words];
        const double size = input.scale ? input.scale : fabs(input.value);
        const double term = weights[column] * input.value;
        const double sum = row.sum + term;
        row.has_lost_digits |= isfinite(sum) && (sum - term != row.sum || sum - row.sum != term);
        row.sum = sum;
        row.weights += fabs(weights[column]);
        row.largest_input = size > row.largest_input ? size : row.largest_input;
        row.products += fabs(weights[column]) * size;
        row.terms++;
        row.is_rounded = row.is_rounded || input.is_rounded || !is_whole(weights[column]);
        row.has_fraction = row.has_fraction || !is_whole(input.value);
        row.has_scale |= input.scale != 0;
        row.has_nan |= isnan(input.value);
    }
    return row;
}

/* A copy, a constant added, the sum or difference of two values, or a small whole sum. */
static bool must_be_exact(const Noise *noise, Row row) {
    if (row.is_rounded)
        return false;
    if (row.terms <= 2 && row.weights == row.terms)
        return !row.has_lost_digits && row.sum == rounded(noise, row.sum);
    return !row.has_fraction && row.weights * row.largest_input <= largest_whole;
}

/* Adds noise to one output, and gives it as the next filter sees it. */
static Input round_output(Noise *noise, const IrLinear *form, int32_t number, int64_t start,
                          double *value) {
    const Row row = sum_row(noise, form, number, start);
    const double share = next_share(noise);
    const double factor = ir_finish_factor(form->rows[number].finish);
    const double offset = form->rows[number].finish.offset;
    const double exact = row.sum * factor + offset;
    const double reach = noise->is_transformed ? row.weights * row.largest_input : row.products;
    const double scale = reach * fabs(factor) + fabs(offset);
    if (*value == rounded(noise, exact) && (must_be_exact(noise, row) || row.largest_input == 0))
        return (Input){*value, .scale = row.terms > 2 || row.has_scale ? scale : 0};
    if (row.has_nan && !noise->feeds_combination)
        return (Input){.value = *value};
    /* The weight of a NaN may cancel later in the combination, and the order decides an overflow.
     */
    if (row.has_nan || fmax(scale, reach) > noise->precision->largest) {
        *value = anything(noise);
        return (Input){*value, INFINITY, true};
    }
    /* As written, a weight of 0 lets a NaN in. A plan need not. */
    if (!isfinite(*value) && share > 0)
        *value = rounded(noise, exact);
    /* The sum as written has an error too. The form is only trusted to tell it within the most that
     * any order of summation gives. */
    const double own_error =
        fmin(fabs(*value - exact), row.terms * noise->precision->rounding * scale);
    const double least = row.largest_input ? row.terms * noise->precision->least : 0;
    const double error =
        (SUM_NOISE + sqrt(row.terms)) * noise->precision->rounding * scale + own_error + least;
    *value = move(noise, *value, share * error);
    return (Input){*value, scale, true};
}

static void round_outputs(Noise *noise, const MrFiring *firing) {
    const IrLinear *form = noise->node->filter->linear;
    const IrChannel *output = noise->node->outputs->pdata[0];
    const MrFlow *flow = flow_at(noise->node->inputs, 0);
    const int64_t head = mr_flow_consumed(flow, noise->firings);
    const MrScalar *window = firing->tapes.head - firing->tapes.popped;
    set_precision(noise, form->type);
    const MrNumberType type = noise->precision->type;
    const int32_t words = ir_words(form->type);
    const MrRates rates = ir_rates_in_scalars(form->type, form->rates);
    const int64_t needed = mr_flow_needed(flow, noise->firings + 1);
    for (; noise->inputs_seen + words <= needed; noise->inputs_seen += words)
        input_at(noise, noise->inputs_seen)->value =
            mr_number_value(type, mr_load_number(&window[noise->inputs_seen - head], words));
    if (firing->phase != MR_WORK || firing->tapes.pushed != rates.push)
        return;
    const int64_t start = head + form->reads_at * words;
    const int64_t stale = start - noise->first_input;
    if (stale > noise->inputs->len / 2) {
        g_array_remove_range(noise->inputs, 0, stale);
        noise->first_input = start;
    }
    input_at(noise, mr_max(0, start + rates.peek));
    MrScalar *values = firing->tapes.tail - rates.push;
    for (int32_t at = 0; at < rates.push; at += words) {
        double value = mr_number_value(type, mr_load_number(&values[at], words));
        pass_scale(noise->perturber, output, mr_flow_produced(&output->flow, noise->firings) + at,
                   round_output(noise, form, at / words, start, &value));
        mr_store_number(&values[at], words, mr_number_of(type, value));
    }
}

static bool scans_floats(const IrRecurrence *recurrence) {
    for (int32_t i = 0; recurrence && i < recurrence->table.field_count; i++)
        if (recurrence->table.fields[i].way == MR_WAY_SCAN &&
            recurrence->table.fields[i].algebra == MR_REALS)
            return true;
    return false;
}

Perturber *perturber_new(Arena *arena, const IrGraph *graph, const Regions *regions,
                         const Combined *marks, bool contracts, bool flushes_denormals) {
    Perturber *perturber =
        ARENA_COPY(arena, Perturber, graph, ARENA_ARRAY(arena, Noise, graph->nodes->len),
                   ARENA_ARRAY(arena, bool, graph->nodes->len), .contracts = contracts,
                   .floats = {MR_TYPE_FLOAT, 0x1p-24,
                              flushes_denormals ? 2 * FLT_MIN : FLT_TRUE_MIN, FLT_MIN, FLT_MAX},
                   .doubles = {MR_TYPE_DOUBLE, 0x1p-53,
                               flushes_denormals ? 2 * DBL_MIN : DBL_TRUE_MIN, DBL_MIN, DBL_MAX});
    GPtrArray *arrays = arena_list(arena);
    g_ptr_array_set_free_func(arrays, (GDestroyNotify)g_array_unref);
    FOR_EACH (const IrNode, node, graph->nodes) {
        Noise *noise = &perturber->nodes[node->id];
        const IrFilter *filter = node->filter;
        const bool is_convolved = filter && filter->is_convolved;
        noise->perturber = perturber;
        noise->node = node;
        noise->is_combined = marks[node->id].is_combined || is_convolved;
        noise->feeds_combination = marks[node->id].feeds_combination;
        noise->is_transformed = marks[node->id].is_transformed || is_convolved;
        noise->rounding.operation = noise->is_combined ? NULL : round_operation;
        if (filter && noise->is_combined)
            g_ptr_array_add(arrays, noise->inputs = g_array_new(FALSE, TRUE, sizeof(Input)));
        noise->is_scanned = scans_floats(regions->placements[node->id].recurrence);
    }
    return perturber;
}

void perturber_choose(Perturber *perturber, int variant) {
    perturber->pair = (variant - 1) / 2;
    perturber->sign = !variant ? 0 : variant % 2 ? 1 : -1;
}

void perturber_fire(Perturber *perturber, IrEvaluator *evaluator, const IrFunction *function) {
    if (!perturber->sign) {
        ir_evaluate_function(evaluator, function);
        return;
    }
    const MrFiring *firing = evaluator->firing;
    Noise *noise = &perturber->nodes[firing->node];
    /* A steady input has the same errors in every firing, so some pairs do too. */
    const uint64_t number = perturber->pair % 4 == 3 ? 0 : (uint64_t)noise->firings;
    noise->draws = number ^ (uint64_t)firing->node << 36 ^ (uint64_t)perturber->pair << 58;
    noise->product_count = 0;
    evaluator->rounding = &noise->rounding;
    ir_evaluate_function(evaluator, function);
    if (noise->is_combined)
        round_outputs(noise, firing);
    noise->firings++;
}
