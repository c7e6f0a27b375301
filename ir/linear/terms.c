#include "ir/linear/terms.h"

#include "ir/code/walk.h"
#include "ir/linear/linear.h"

#include <math.h>
#include <string.h>

/* Adding a constant this large and taking it away again is a way to round, and no identity. */
static const double rounding_constant = 1 << 22;

/* Terms are numbered so: these three, the window's atoms, the state's atoms, and then the sums. */
enum {
    NONLINEAR = -1, /* in the state */
    ONE,
    OPAQUE, /* not linear, but independent of the state */
    FIRST_ATOM,
};

typedef struct {
    int32_t terms[2];
    double weights[2];
} Sum;

typedef struct {
    IrSymbolic symbolic;
    GArray *sums;
    int32_t first_sum;
} Recorder;

/* The firing is number 0, so only the state is older. A constant is a multiple of ONE. */
static int32_t term_of(IrSymbol value) {
    if (value.kind != IR_DERIVED)
        return value.kind == IR_ITEM ? FIRST_ATOM + value.bits.i : ONE;
    return value.label ? value.label : value.oldest < 0 ? NONLINEAR : OPAQUE;
}

/* Gives the new term, or 0 if the sum is none. */
static int32_t record(Recorder *recorder, IrSymbol a, double a_weight, IrSymbol b,
                      double b_weight) {
    const Sum sum = {{term_of(a), term_of(b)},
                     {a_weight * (a.kind == IR_KNOWN ? a.bits.f : 1),
                      b_weight * (b.kind == IR_KNOWN ? b.bits.f : 1)}};
    for (int i = 0; i < 2; i++)
        if (sum.terms[i] == NONLINEAR || !isfinite(sum.weights[i]) ||
            (sum.terms[i] == ONE && fabs(sum.weights[i]) >= rounding_constant))
            return 0;
    g_array_append_val(recorder->sums, sum);
    return recorder->first_sum + (int32_t)recorder->sums->len - 1;
}

static int32_t label(IrSymbolic *symbolic, IrOperation operation, IrSymbol a, IrSymbol b) {
    Recorder *recorder = (Recorder *)symbolic;
    const IrSymbol zero = {.kind = IR_KNOWN};
    if (operation == IR_ADD || operation == IR_SUBTRACT)
        return record(recorder, a, 1, b, operation == IR_ADD ? 1 : -1);
    if (operation == IR_NEGATE)
        return record(recorder, a, -1, zero, 0);
    if (operation == IR_MULTIPLY && a.kind == IR_KNOWN)
        return record(recorder, b, a.bits.f, zero, 0);
    if ((operation == IR_MULTIPLY || operation == IR_DIVIDE) && b.kind == IR_KNOWN)
        return record(recorder, a, operation == IR_MULTIPLY ? b.bits.f : 1.0 / b.bits.f, zero, 0);
    return 0;
}

/* Expands a value's sums into a row of weights. Returns whether it is linear in the atoms. */
static bool expand(const Recorder *recorder, IrSymbol value, IrLinear *form, int32_t row) {
    if (value.kind == IR_KNOWN) {
        form->offsets[row] = value.bits.f;
        return true;
    }
    const int32_t last = term_of(value);
    g_autoptr(Arena) scratch = arena_new();
    double *weights = ARENA_ARRAY(scratch, double, MAX(last + 1, recorder->first_sum));
    bool is_opaque = last == OPAQUE;
    weights[last] = 1;
    for (int32_t term = last; term >= recorder->first_sum; term--) {
        const Sum *sum = &g_array_index(recorder->sums, Sum, term - recorder->first_sum);
        for (int i = 0; i < 2 && weights[term]; i++) {
            weights[sum->terms[i]] += weights[term] * sum->weights[i];
            is_opaque |= sum->terms[i] == OPAQUE;
        }
    }
    form->offsets[row] = weights[ONE];
    memcpy(ir_linear_row(form, row), weights + FIRST_ATOM, sizeof *weights * form->rates.peek);
    return !is_opaque;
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

IrLinear *ir_sum_cells(Arena *arena, const IrProgram *program, const int32_t *cells, int32_t count,
                       int32_t required, int64_t *budget, bool *is_whole) {
    *is_whole = pushes_floats(program->body);
    if (!*is_whole && !required)
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(Sum));
    const int32_t first_state = FIRST_ATOM + program->rates.peek;
    Recorder recorder = {ir_symbolic(scratch, NULL, 0, program->cell_count, budget), sums,
                         first_state + program->state_length};
    IrSymbolic *symbolic = &recorder.symbolic;
    symbolic->trusts_floats = true;
    symbolic->label = label;
    for (int32_t cell = 0; cell < program->state_length && !symbolic->has_failed; cell++)
        symbolic->cells[cell] = (IrSymbol){IR_DERIVED, .oldest = -1, .label = first_state + cell};
    if (!ir_symbolic_fire(symbolic, program))
        return NULL;
    for (int32_t row = 0; row < count; row++) {
        const int32_t term = term_of(symbolic->cells[cells[row]]);
        if (row < required && term == NONLINEAR)
            return NULL;
        *is_whole &= term != NONLINEAR && term != OPAQUE;
    }
    count = *is_whole ? count : required;
    IrLinear *form =
        ir_new_linear(arena, count, program->rates.pop, recorder.first_sum - FIRST_ATOM);
    for (int32_t row = 0; form && row < count; row++)
        *is_whole &= expand(&recorder, symbolic->cells[cells[row]], form, row);
    *budget -= (int64_t)count * sums->len / 8;
    return form;
}
