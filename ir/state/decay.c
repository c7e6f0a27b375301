/* The next state of a linear filter is a matrix times this one, plus a weighted sum of the input.
 * The powers of that matrix say how soon an earlier state stops mattering. */
#include "ir/linear/exactness.h"
#include "ir/linear/terms.h"
#include "ir/state/steps.h"

#include <math.h>
#include <string.h>

enum { MOST_CELLS = 32, LONGEST_DECAY = 4096 }; /* scalars of state, and firings */

/* What may be left of an earlier state: a quarter of the rounding of a float. */
static const double negligible_share = 0x1p-26;

typedef struct {
    Arena *arena;
    int32_t count;
    int32_t cells[MOST_CELLS + IR_MOST_ROWS]; /* the state's, then the output's */
    MrRates rates;
    const IrLinear *rows;
} System;

static double weight_of_state(const System *system, int32_t row, int32_t column) {
    return ir_linear_row(system->rows, row)[system->rates.peek + system->cells[column]];
}

/* Takes a vector of states one firing on, without input. Gives its largest part. */
static double advance(const System *system, double *state) {
    double next[MOST_CELLS] = {0};
    double largest = 0;
    for (int32_t row = 0; row < system->count; row++) {
        for (int32_t column = 0; column < system->count; column++)
            next[row] += weight_of_state(system, row, column) * state[column];
        largest = fabs(next[row]) <= largest ? largest : fabs(next[row]);
    }
    memcpy(state, next, sizeof *next * system->count);
    return largest;
}

/* Gives 0 if the state does not fade in time. */
static int32_t firings_to_fade(const System *system, int64_t *budget) {
    double states[MOST_CELLS][MOST_CELLS] = {0};
    for (int32_t i = 0; i < system->count; i++)
        states[i][i] = 1;
    for (int32_t firings = 1; firings <= LONGEST_DECAY && *budget >= 0; firings++) {
        double left = 0;
        for (int32_t i = 0; i < system->count; i++)
            left += advance(system, states[i]);
        if (left <= negligible_share)
            return firings;
        *budget -= 1 + (int64_t)system->count * system->count * system->count / 8;
    }
    return 0;
}

/* The state as sums over the input of so many earlier firings. An item enters through every column
 * of the window that it passes, and `left` gets the share of it that remains after the last firing.
 */
static IrLinear *sum_up_state(const System *system, int32_t firings, double *left) {
    const MrRates rates = system->rates;
    IrLinear *form = ir_new_linear(system->arena, system->count, rates.pop,
                                   (int64_t)firings * rates.pop + rates.peek);
    /* Each cell may feed every other. */
    for (int32_t i = 0; form && i < system->count * system->count; i++)
        form->rows[i / system->count].is_fragile |=
            system->rows->rows[i % system->count].is_fragile;
    for (int32_t phase = 0; form && phase < rates.pop; phase++) {
        double state[MOST_CELLS] = {0};
        double largest = 0;
        for (int32_t at = form->rates.peek - 1 - phase; at >= 0; at -= rates.pop) {
            const int32_t column = at - (firings - 1) * rates.pop;
            largest = fmax(largest, advance(system, state));
            for (int32_t row = 0; row < system->count; row++) {
                if (column >= 0 && column < rates.peek)
                    state[row] += ir_linear_row(system->rows, row)[column];
                ir_linear_row(form, row)[at] = state[row];
            }
        }
        *left = fmax(*left, advance(system, state) / fmax(largest, 0x1p-1000));
    }
    return form;
}

static IrLinear *sum_up_output(const System *system, const IrLinear *state) {
    const MrRates rates = system->rates;
    IrLinear *form = ir_new_linear(system->arena, rates.push, rates.pop, state->rates.peek);
    for (int32_t row = 0; form && row < rates.push; row++) {
        double *weights = ir_linear_row(form, row);
        memcpy(weights + form->rates.peek - rates.peek,
               ir_linear_row(system->rows, system->count + row), sizeof *weights * rates.peek);
        for (int32_t cell = 0; cell < system->count; cell++)
            for (int32_t column = 0; column < form->rates.peek; column++)
                weights[column] += weight_of_state(system, system->count + row, cell) *
                                   ir_linear_row(state, cell)[column];
        const IrRow own = system->rows->rows[system->count + row];
        form->rows[row] = (IrRow){
            {.offset = own.finish.offset}, own.is_fragile || state->rows->is_fragile, own.is_sum};
        if (own.finish.scale)
            ir_scale_row(form, row, own.finish.scale, own.finish.divides);
    }
    return form;
}

bool ir_find_decay(IrRemover *remover, const GPtrArray *fields, IrDecay *decay) {
    g_autoptr(Arena) scratch = arena_new();
    const MrRates rates = remover->rates;
    if (!rates.pop || !rates.push || rates.push > IR_MOST_ROWS)
        return false;
    System system = {remover->arena, .rates = rates};
    FOR_EACH (const IrVariable, field, fields) {
        if (!ir_is_floating(field->type) || field->length > MOST_CELLS - system.count)
            return false;
        for (int32_t i = 0; i < field->length; i++)
            system.cells[system.count++] = field->slot + i;
    }
    const IrProgram program =
        ir_prepare(scratch, remover->body, rates, remover->filter->code->state_length);
    for (int32_t i = 0; i < rates.push; i++)
        system.cells[system.count + i] = program.body.output->slot + i;
    system.rows = ir_sum_cells(scratch, &program, system.cells, system.count + rates.push,
                               system.count, &remover->budget);
    if (!system.rows)
        return false;
    decay->firings = firings_to_fade(&system, &remover->budget);
    decay->cancels = !decay->firings;
    double left = 0;
    decay->firings += decay->cancels;
    decay->state = sum_up_state(&system, decay->firings, &left);
    decay->output = decay->state ? sum_up_output(&system, decay->state) : NULL;
    /* Without the sums, a block finds its state by running earlier firings as they are written. */
    if (decay->state && !decay->cancels && !ir_can_replace_source(decay->state))
        decay->state = NULL;
    return decay->output && (!decay->cancels || left == 0);
}
