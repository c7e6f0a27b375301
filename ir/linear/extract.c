/* Finds the weights of a filter by tracing each result back through the sums that made it. */
#include "ir/code/walk.h"
#include "ir/linear/linear.h"

#include <string.h>

enum { FILTER_BUDGET = 4000000, GRAPH_BUDGET = 60000000 };

/* Returns whether the value is linear in the atoms. */
static bool trace_back(const GArray *sums, IrSymbol value, IrLinear *form, int32_t row) {
    if (value.kind == IR_KNOWN) {
        form->offsets[row] = value.bits.f;
        return true;
    }
    const int32_t first_sum = IR_FIRST_ATOM + form->rates.peek;
    g_autoptr(Arena) scratch = arena_new();
    double *weights = ARENA_ARRAY(scratch, double, MAX(value.term + 1, first_sum));
    bool is_opaque = value.term == IR_TERM_OPAQUE;
    weights[value.term] = 1;
    for (int32_t term = value.term; term >= first_sum; term--) {
        const IrSum *sum = &g_array_index(sums, IrSum, term - first_sum);
        for (int i = 0; i < 2 && weights[term]; i++) {
            weights[sum->terms[i]] += weights[term] * sum->weights[i];
            is_opaque |= sum->terms[i] == IR_TERM_OPAQUE;
        }
    }
    form->offsets[row] = weights[IR_TERM_ONE];
    memcpy(ir_linear_row(form, row), weights + IR_FIRST_ATOM, sizeof *weights * form->rates.peek);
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
        statement->variable == finder->output && statement->value->type != IR_FLOAT;
}

static bool pushes_floats(IrBody body) {
    PushFinder finder = {{.statement = note_push}, .output = body.output};
    ir_visit_block(&finder.visitor, body.block);
    return !finder.pushes_ints;
}

IrLinear *ir_sum_cells(Arena *arena, const IrProgram *program, const int32_t *cells, int32_t count,
                       int32_t required, int64_t *budget, bool *is_whole) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(IrSum));
    IrSymbolic machine = ir_symbolic(scratch, NULL, 0, program->cell_count, budget);
    machine.trusts_floats = true;
    machine.sums = sums;
    if (!ir_symbolic_fire(&machine, program))
        return NULL;
    *is_whole = pushes_floats(program->body);
    for (int32_t row = 0; row < count; row++) {
        const int32_t term = machine.cells[cells[row]].term;
        if (row < required && term == IR_TERM_NONLINEAR)
            return NULL;
        *is_whole &= term != IR_TERM_NONLINEAR && term != IR_TERM_OPAQUE;
    }
    count = *is_whole ? count : required;
    IrLinear *form = ir_new_linear(arena, count, program->rates.pop,
                                   (int64_t)program->rates.peek + program->state_length);
    for (int32_t row = 0; form && row < count; row++)
        *is_whole &= trace_back(sums, machine.cells[cells[row]], form, row);
    *budget -= (int64_t)count * sums->len / 8;
    return form;
}

static const IrLinear *find_form(Arena *arena, const IrFilter *filter, int64_t *budget) {
    const MrRates rates = filter->phases[MR_WORK].rates;
    const IrBody body = filter->code->bodies[MR_WORK];
    if (filter->code->state_length || filter->is_streamed || filter->needs_stack ||
        filter->may_fault || !rates.pop || !rates.push || rates.push > IR_MOST_ROWS ||
        !pushes_floats(body))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    const IrProgram program = ir_prepare(scratch, body, rates, 0);
    int32_t cells[IR_MOST_ROWS];
    for (int32_t i = 0; i < rates.push; i++)
        cells[i] = program.body.output->slot + i;
    bool is_whole = false;
    const IrLinear *form = ir_sum_cells(scratch, &program, cells, rates.push, 0, budget, &is_whole);
    return is_whole ? ir_expand_linear(arena, form, 1, 0) : NULL;
}

void ir_find_linear(Arena *arena, const IrGraph *graph) {
    int64_t left = GRAPH_BUDGET;
    FOR_EACH (const IrNode, node, graph->nodes) {
        IrFilter *filter = node->filter;
        const IrRemoval *removal = filter ? filter->removal : NULL;
        if (!filter || left <= 0 || (removal && removal->block > 1))
            continue;
        int64_t budget = MIN(left, FILTER_BUDGET);
        left -= budget;
        filter->linear = find_form(arena, removal ? removal->stateless : filter, &budget);
        left += budget;
        if (removal && filter->linear)
            ((IrLinear *)filter->linear)->reads_at = -removal->behind;
    }
}
