#include "ir/linear/terms.h"

#include "ir/code/walk.h"
#include "ir/linear/exactness.h"

#include <math.h>
#include <string.h>

/* A row whose products cancel to less than this share is code about rounding, such as a split of a
 * float into its halves. */
static const double least_share_left = 1.0 / 16;

/* Terms are numbered so: these two, the window's atoms, the state's atoms, and then the sums. */
enum { NONLINEAR = -1, ONE, FIRST_ATOM };

/* What the way in which a term is computed says about its rounding. */
typedef struct {
    double probe;     /* its value for arbitrary atoms, without its constant */
    double magnitude; /* the total of its weights, if none of them cancelled */
    int32_t balance;  /* of a plain term: the scalars added, less those subtracted */
    bool is_plain;    /* it only adds and subtracts scalars of the window */
    double level;     /* of a plain term, or a multiple of one: its value if all scalars are 1 */
    bool has_several; /* scalars */
    bool has_constant, has_addition;
    /* It computes with a difference, which is a plain term with a balance of 0, or removes a mean.
     */
    bool is_fragile;
} Rounding;

typedef struct {
    int32_t terms[2];
    double weights[2];
    IrFinish scaling; /* if it only multiplies or divides its first term */
    Rounding rounding;
} Sum;

typedef struct {
    IrSymbolic symbolic;
    IrType type;
    GArray *sums;
    int32_t first_sum;
} Recorder;

/* A constant is a multiple of ONE. */
static int32_t term_of(const Recorder *recorder, IrSymbol value) {
    if (value.kind != IR_DERIVED)
        return value.kind == IR_ITEM ? FIRST_ATOM + value.bits.i / ir_words(recorder->type) : ONE;
    return value.label ? value.label : NONLINEAR;
}

static double constant_of(const Recorder *recorder, IrSymbol value) {
    return mr_number_value(ir_types[recorder->type].number, value.bits);
}

static const Sum *sum_of(const Recorder *recorder, int32_t term) {
    return term < recorder->first_sum
               ? NULL
               : &g_array_index(recorder->sums, Sum, term - recorder->first_sum);
}

static Rounding rounding_of(const Recorder *recorder, int32_t term) {
    if (sum_of(recorder, term))
        return sum_of(recorder, term)->rounding;
    if (term == ONE)
        return (Rounding){.has_constant = true};
    const bool is_plain = term >= FIRST_ATOM && term < recorder->first_sum;
    return (Rounding){2 + sin(term * (term + G_PI)), 1, 1, is_plain, .level = is_plain};
}

/* Whether it is the like of `x - sum / count` or `sum - other_sum`. That is exactly 0 for a steady
 * input, and exact for whole numbers on a large offset, which a weight for each scalar would not
 * be. */
static bool removes_mean(const Recorder *recorder, const Sum *sum) {
    const Rounding a = rounding_of(recorder, sum->terms[0]);
    const Rounding b = rounding_of(recorder, sum->terms[1]);
    const double level = sum->weights[0] * a.level + sum->weights[1] * b.level;
    /* A plain sum that takes away one scalar at a time is a correlator, which stays whole. */
    const bool has_mean =
        a.is_plain && b.is_plain ? a.has_several && b.has_several : a.has_several || b.has_several;
    return has_mean && fabs(level) < fabs(sum->weights[0] * a.level) * 0x1p-22;
}

/* Gives the new term, or 0 if the sum is none. Code that takes away what it has added, be that a
 * constant or a term, is there for its rounding errors, so it is not linear. */
static int32_t record(Recorder *recorder, IrSymbol a, double a_weight, IrSymbol b, double b_weight,
                      IrFinish scaling) {
    Sum sum = {{term_of(recorder, a), term_of(recorder, b)},
               {a_weight * (a.kind == IR_KNOWN ? constant_of(recorder, a) : 1),
                b_weight * (b.kind == IR_KNOWN ? constant_of(recorder, b) : 1)},
               scaling,
               {.is_plain = !scaling.scale, .has_addition = !scaling.scale}};
    Rounding *whole = &sum.rounding;
    double size = 0;
    for (int i = 0; i < 2; i++) {
        if (sum.terms[i] == NONLINEAR || !isfinite(sum.weights[i]))
            return 0;
        if (!sum.weights[i])
            continue;
        const Rounding part = rounding_of(recorder, sum.terms[i]);
        if (whole->has_constant && part.has_constant)
            return 0;
        size += fabs(sum.weights[i] * part.probe);
        whole->probe += sum.weights[i] * part.probe;
        whole->magnitude += fabs(sum.weights[i]) * part.magnitude;
        whole->balance += sum.weights[i] > 0 ? part.balance : -part.balance;
        whole->level += sum.weights[i] * part.level;
        whole->has_several |= part.has_several || (i == 1 && sum.weights[0]);
        whole->is_plain &= part.is_plain;
        whole->has_constant |= part.has_constant;
        whole->has_addition |= part.has_addition;
        whole->is_fragile |= part.is_fragile || (part.is_plain && part.magnitude && !part.balance);
    }
    whole->is_plain &= whole->magnitude < IR_MOST_WEIGHTS;
    whole->balance *= whole->is_plain;
    whole->level = whole->is_plain || scaling.scale ? whole->level : 0;
    whole->is_fragile |= removes_mean(recorder, &sum);
    if (fabs(whole->probe) < size * 0x1p-40)
        return 0;
    g_array_append_val(recorder->sums, sum);
    return recorder->first_sum + (int32_t)recorder->sums->len - 1;
}

static int32_t record_scaling(Recorder *recorder, IrSymbol value, double scale, bool divides) {
    const double factor = divides ? 1.0 / scale : scale;
    return record(recorder, value, factor, (IrSymbol){.kind = IR_KNOWN}, 0,
                  (IrFinish){scale, .divides = divides});
}

static int32_t label(IrSymbolic *symbolic, const IrExpression *expression, IrSymbol a, IrSymbol b) {
    Recorder *recorder = (Recorder *)symbolic;
    const IrOperation operation = expression->operation;
    if (expression->type != recorder->type)
        return 0;
    if (operation == IR_ADD || operation == IR_SUBTRACT)
        return record(recorder, a, 1, b, operation == IR_ADD ? 1 : -1, (IrFinish){0});
    if (operation == IR_NEGATE)
        return record_scaling(recorder, a, -1, false);
    if (operation == IR_MULTIPLY && a.kind == IR_KNOWN)
        return record_scaling(recorder, b, constant_of(recorder, a), false);
    if ((operation == IR_MULTIPLY || operation == IR_DIVIDE) && b.kind == IR_KNOWN)
        return record_scaling(recorder, a, constant_of(recorder, b), operation == IR_DIVIDE);
    return 0;
}

/* Expands a term's sums into a row of weights. Returns whether it is linear in the atoms. */
static bool expand(const Recorder *recorder, int32_t last, IrLinear *form, int32_t row) {
    g_autoptr(Arena) scratch = arena_new();
    double *weights = ARENA_ARRAY(scratch, double, MAX(last + 1, recorder->first_sum));
    weights[last] = 1;
    for (int32_t term = last; term >= recorder->first_sum; term--) {
        const Sum *sum = sum_of(recorder, term);
        for (int i = 0; i < 2 && weights[term]; i++)
            weights[sum->terms[i]] += weights[term] * sum->weights[i];
    }
    memcpy(ir_linear_row(form, row), weights + FIRST_ATOM, sizeof *weights * form->rates.peek);
    const Rounding rounding = rounding_of(recorder, last);
    form->rows[row].is_fragile = rounding.is_fragile;
    form->rows[row].is_sum = rounding.has_addition;
    return !rounding.has_constant &&
           ir_summarise_row(form, row).magnitude >= rounding.magnitude * least_share_left;
}

/* The same, but the last few scalings stay apart from the sum, where that keeps it whole. */
static bool expand_scaled(const Recorder *recorder, int32_t term, int most, IrLinear *form,
                          int32_t row) {
    const Sum *sum = sum_of(recorder, term);
    if (!sum || !sum->scaling.scale || most == 0)
        return expand(recorder, term, form, row);
    const bool is_linear = expand_scaled(recorder, sum->terms[0], most - 1, form, row);
    ir_scale_row(form, row, sum->scaling.scale, sum->scaling.divides);
    return is_linear;
}

/* Adding to 0 turns -0 into +0. So the row is a sum, and no change of sign may follow it. */
static void add_to_zero(IrLinear *form, int32_t row) {
    IrFinish *finish = &form->rows[row].finish;
    form->rows[row].is_sum = true;
    if (finish->scale >= 0)
        return;
    finish->scale = finish->scale == -1 ? 0 : -finish->scale;
    for (int32_t column = 0; column < form->rates.peek; column++)
        ir_linear_row(form, row)[column] *= -1;
}

/* The same for a value that is pushed, which may end by adding a constant. */
static bool expand_output(const Recorder *recorder, IrSymbol value, IrLinear *form, int32_t row) {
    enum { MOST_SCALINGS = 8 };
    IrFinish *finish = &form->rows[row].finish;
    if (value.kind == IR_KNOWN) {
        finish->offset = constant_of(recorder, value);
        return true;
    }
    const Sum *sum = sum_of(recorder, term_of(recorder, value));
    const int constant = !sum || sum->scaling.scale ? -1
                         : sum->terms[0] == ONE     ? 0
                         : sum->terms[1] == ONE     ? 1
                                                    : -1;
    if (constant < 0 || fabs(sum->weights[1 - constant]) != 1)
        return expand_scaled(recorder, term_of(recorder, value), MOST_SCALINGS, form, row);
    const bool is_linear =
        expand_scaled(recorder, sum->terms[1 - constant], MOST_SCALINGS, form, row);
    ir_scale_row(form, row, sum->weights[1 - constant], false);
    finish->offset = sum->weights[constant];
    if (!finish->offset)
        add_to_zero(form, row);
    return is_linear;
}

typedef struct {
    IrVisitor visitor;
    const IrVariable *output;
    bool pushes_ints;
} PushFinder;

static void note_push(IrVisitor *visitor, const IrStatement *statement) {
    PushFinder *finder = (PushFinder *)visitor;
    finder->pushes_ints |=
        statement->variable == finder->output && !ir_is_floating(statement->value->type);
}

static bool pushes_floats(IrBody body) {
    PushFinder finder = {{.statement = note_push}, .output = body.output};
    ir_visit_block(&finder.visitor, body.block);
    return !finder.pushes_ints;
}

IrLinear *ir_sum_outputs(Arena *arena, const IrProgram *program, IrType type, int64_t *budget) {
    const int32_t words = ir_words(type);
    if (type == IR_FLOAT && !pushes_floats(program->body))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(Sum));
    const MrRates rates = {program->rates.push / words, program->rates.pop / words,
                           program->rates.peek / words};
    Recorder recorder = {ir_symbolic(scratch, NULL, 0, program->cell_count, budget), type, sums,
                         FIRST_ATOM + rates.peek};
    IrSymbolic *symbolic = &recorder.symbolic;
    symbolic->trusts_floats = true;
    symbolic->label = label;
    if (!ir_symbolic_fire(symbolic, program))
        return NULL;
    const IrSymbol *cells = symbolic->cells + program->body.output->slot;
    IrSymbol *outputs = ARENA_ARRAY(scratch, IrSymbol, rates.push);
    for (int32_t row = 0; row < rates.push; row++, cells += words) {
        outputs[row] = words == 2 ? ir_join_symbols(cells[0], cells[1]) : *cells;
        if (term_of(&recorder, outputs[row]) == NONLINEAR)
            return NULL;
    }
    IrLinear *form = ir_new_lone_linear(scratch, type, rates);
    bool is_linear = true;
    for (int32_t row = 0; form && row < rates.push; row++)
        is_linear &= expand_output(&recorder, outputs[row], form, row);
    *budget -= (int64_t)rates.push * sums->len / 8;
    if (!form || !is_linear)
        return NULL;
    form->weights = arena_copy(arena, form->weights, sizeof(double) * rates.push * rates.peek);
    form->rows = arena_copy(arena, form->rows, sizeof(IrRow) * rates.push);
    return arena_copy(arena, form, sizeof *form);
}
