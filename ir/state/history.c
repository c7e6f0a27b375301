/* Two symbolic executions run the filter a period apart until their states agree, but for that
 * shift. The states then repeat for ever, so one more period shows all that each load can find. */
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/interpret/symbolic.h"
#include "ir/state/history_to_peeks.h"
#include "ir/state/steps.h"
#include "ir/transform/make_filter.h"

typedef struct {
    IrRemover *remover;
    IrProgram update; /* of the state alone */
    const bool *holds_data;
    int32_t period; /* of that update */
    int32_t oldest_finite;
} Run;

static IrSymbolic start(const Run *run, Arena *scratch, int32_t cell_count) {
    IrRemover *remover = run->remover;
    const int32_t length = run->update.state_length;
    IrSymbolic symbolic =
        ir_symbolic(scratch, remover->filter->initial, length, cell_count, &remover->budget);
    symbolic.holds_data = run->holds_data;
    symbolic.period = remover->body.period;
    for (int32_t cell = 0; cell < length; cell++) {
        symbolic.cells[cell].kind = IR_HELD;
        if (run->holds_data[cell] && remover->removal.settle)
            symbolic.cells[cell] = (IrSymbol){IR_DERIVED, .oldest = -1};
    }
    return symbolic;
}

/* A value that has lasted longer than it could by passing through every cell is taken to last for
 * ever. That is always safe, and makes the states repeat. */
static bool advance(const Run *run, IrSymbolic *symbolic, const IrProgram *program) {
    if (!ir_symbolic_fire(symbolic, program))
        return false;
    IrRemoval *removal = &run->remover->removal;
    for (IrSymbol *cell = symbolic->cells; cell < symbolic->cells + program->state_length; cell++) {
        if (cell->oldest == IR_TIMELESS || cell->oldest == IR_FOREVER)
            continue;
        if (symbolic->firing - cell->oldest > run->oldest_finite)
            *cell = (IrSymbol){IR_DERIVED, .oldest = IR_FOREVER};
        else
            removal->memory = MAX(removal->memory, symbolic->firing - cell->oldest);
    }
    run->remover->budget -= program->state_length / 4;
    return true;
}

static bool agree(const Run *run, const IrSymbolic *early, const IrSymbolic *late) {
    for (int32_t cell = 0; cell < run->update.state_length; cell++) {
        const IrSymbol a = early->cells[cell];
        const IrSymbol b = late->cells[cell];
        const bool ages = a.oldest != IR_TIMELESS && a.oldest != IR_FOREVER;
        const int64_t shift = a.kind == IR_ITEM ? (int64_t)run->period * run->update.rates.pop : 0;
        if (a.kind != b.kind || b.oldest != a.oldest + (ages ? run->period : 0) ||
            b.bits.i != a.bits.i + shift)
            return false;
    }
    return true;
}

/* Leaves `early` at the first firing from which the states repeat. */
static bool reach_steady_state(const Run *run, Arena *scratch, IrSymbolic *early) {
    IrSymbolic late = start(run, scratch, run->update.cell_count);
    for (int32_t i = 0; i < run->period; i++)
        if (!advance(run, &late, &run->update))
            return false;
    while (!agree(run, early, &late))
        if (early->firing > 3 * (int64_t)run->oldest_finite || !advance(run, early, &run->update) ||
            !advance(run, &late, &run->update))
            return false;
    return true;
}

static Run prepare_run(IrRemover *remover, Arena *scratch) {
    const IrCode *code = remover->filter->code;
    bool *holds_data = ARENA_ARRAY(scratch, bool, code->state_length + 1);
    GHashTable *wanted = arena_map(scratch, NULL, NULL);
    FOR_EACH (IrVariable, field, code->fields) {
        if (!g_hash_table_contains(remover->dependent, field))
            continue;
        g_hash_table_add(wanted, field);
        for (int32_t i = 0; i < field->length; i++)
            holds_data[field->slot + i] = true;
    }
    IrBody body = remover->body;
    body.block = ir_slice(scratch, body.block, wanted, false);
    const int32_t period = g_hash_table_contains(wanted, body.clock[IR_TICK]) ? body.period : 1;
    return (Run){remover, ir_prepare(scratch, body, remover->rates, code->state_length), holds_data,
                 period, 2 * period + code->state_length + 2};
}

void ir_replace_history(IrRemover *remover, IrOrigins *origins, const IrProgram *program) {
    Arena *arena = remover->arena;
    remover->body = ir_peek_at_origins(arena, origins, program, &remover->removal.behind);
    remover->rates.peek += remover->removal.behind;
    remover->loops_end = !origins->symbolic.loops_on_data;
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    g_hash_table_add(wanted, (gpointer)remover->body.output);
    remover->body.block = ir_slice(arena, remover->body.block, wanted, true);
}

bool ir_remove_history(IrRemover *remover, GHashTable *recurrent) {
    Arena *arena = remover->arena;
    const IrCode *code = remover->filter->code;
    g_autoptr(Arena) scratch = arena_new();
    const Run run = prepare_run(remover, scratch);
    const IrProgram whole = ir_prepare(arena, remover->body, remover->rates, code->state_length);
    IrOrigins origins = {.symbolic = start(&run, scratch, whole.cell_count)};
    IrSymbolic *symbolic = &origins.symbolic;
    if (!reach_steady_state(&run, scratch, symbolic))
        return false;
    remover->removal.steady = remover->removal.settle + symbolic->firing;

    ir_watch_origins(&origins);
    for (int32_t i = 0; i < whole.body.period; i++) {
        FOR_EACH (IrVariable, field, code->fields)
            for (int32_t cell = 0; cell < field->length; cell++)
                if (symbolic->cells[field->slot + cell].oldest == IR_FOREVER) {
                    g_hash_table_add(recurrent, field);
                    break;
                }
        if (!advance(&run, symbolic, &whole))
            return false;
    }
    ir_replace_history(remover, &origins, &whole);
    return true;
}
