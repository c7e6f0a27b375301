/* Following a ring or a shift register of n items until it repeats takes n firings of n steps each.
 * But if every firing moves the items alike, one firing shows where each cell's item comes from,
 * and a second, from the state that this implies, shows what each load finds. */
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/state/history_to_peeks.h"
#include "ir/state/rotation.h"
#include "ir/state/steps.h"

enum {
    SHORTEST = 256, /* scalars of state; fewer are soon followed */
    WIDEST_ITEM = 8,
    FURTHEST = 1 << 28,
};

/* Gives, by cell, the cell whose place it takes in the next firing; or NULL without a proof. The
 * counter is NULL for a shift register. */
static int32_t *find_successors(IrRemover *remover, Arena *scratch, const IrProgram *program,
                                const IrVariable *counter) {
    const GPtrArray *fields = remover->filter->code->fields;
    int32_t *turns = ARENA_ARRAY(scratch, int32_t, program->state_length);
    int32_t longest = 0;
    FOR_EACH (const IrVariable, field, fields)
        longest = MAX(longest, field->length);
    bool is_proved = !counter;
    for (int32_t width = 1; width <= WIDEST_ITEM && !is_proved; width++) {
        const int32_t start = remover->filter->initial[counter->slot].i;
        is_proved =
            longest % width == 0 && start >= 0 && start < longest / width &&
            ir_prove_rotation(program, fields, counter, longest / width, &remover->budget, turns);
    }
    int32_t *successors = ARENA_ARRAY(scratch, int32_t, program->state_length);
    FOR_EACH (const IrVariable, field, fields)
        for (int32_t i = 0; i < field->length; i++)
            successors[field->slot + i] = field->slot + (i + turns[field->slot]) % field->length;
    return is_proved ? successors : NULL;
}

/* Starts a firing in which each cell but the counter holds the item at its position. */
static IrSymbolic start(IrRemover *remover, Arena *scratch, const IrProgram *program,
                        const IrVariable *counter, const int32_t *positions) {
    IrSymbolic symbolic = ir_symbolic(scratch, remover->filter->initial, program->state_length,
                                      program->cell_count, &remover->budget);
    for (int32_t cell = 0; cell < program->state_length; cell++)
        if (!counter || cell != counter->slot)
            symbolic.cells[cell] =
                (IrSymbol){IR_ITEM, .oldest = -1, .bits = {.l = (uint32_t)positions[cell]}};
    return symbolic;
}

/* Gives, by cell, the position of its item from the start of a firing's window, once the first
 * state is gone. Gives NULL unless all the cells come to hold items. */
static int32_t *find_positions(IrRemover *remover, Arena *arena, const IrProgram *program,
                               const IrVariable *counter) {
    g_autoptr(Arena) scratch = arena_new();
    const int32_t length = program->state_length;
    const int32_t *successors = find_successors(remover, scratch, program, counter);
    /* Until the cells have positions, each is known by a negative one of its own. */
    int32_t *positions = ARENA_ARRAY(arena, int32_t, length);
    for (int32_t cell = 0; cell < length; cell++)
        positions[cell] = cell - length;
    IrSymbolic symbolic = start(remover, scratch, program, counter, positions);
    if (!successors || !ir_symbolic_fire(&symbolic, program))
        return NULL;
    bool *is_placed = ARENA_ARRAY(scratch, bool, length);
    int32_t *path = ARENA_ARRAY(scratch, int32_t, length);
    for (int32_t cell = 0; cell < length; cell++) {
        if (counter && cell == counter->slot)
            continue;
        int32_t steps = 0;
        int64_t position = cell - length;
        while (position < 0 && !is_placed[position + length]) {
            const IrSymbol source = symbolic.cells[successors[position + length]];
            if (source.kind != IR_ITEM || steps == length)
                return NULL;
            path[steps++] = (int32_t)position + length;
            position = source.bits.i;
        }
        position = position < 0 ? positions[position + length] : position;
        while (steps-- > 0) {
            if ((position -= program->rates.pop) < -FURTHEST)
                return NULL;
            positions[path[steps]] = (int32_t)position;
            is_placed[path[steps]] = true;
            /* No item stays longer than since it came into the window. */
            const int64_t age = (program->rates.peek - 1 - position) / program->rates.pop;
            remover->removal.memory = (int32_t)mr_max(remover->removal.memory, age);
        }
    }
    return positions;
}

/* Sets `counter` if there is one. Returns whether the other fields all hold data. */
static bool find_counter(const IrRemover *remover, const IrVariable **counter) {
    FOR_EACH (const IrVariable, field, remover->filter->code->fields) {
        if (g_hash_table_contains(remover->dependent, field) || !field->length)
            continue;
        if (*counter || field->is_array || field->type != IR_INT)
            return false;
        *counter = field;
    }
    return true;
}

bool ir_remove_delay_lines(IrRemover *original) {
    const IrFilter *filter = original->filter;
    const int32_t length = filter->code->state_length;
    const IrVariable *counter = NULL;
    if (length < SHORTEST || !original->rates.pop || filter->phases[MR_PREWORK].function ||
        !find_counter(original, &counter))
        return false;
    IrRemover remover = *original;
    remover.body.period = 1;
    g_autoptr(Arena) scratch = arena_new();
    const IrProgram program = ir_prepare(remover.arena, remover.body, remover.rates, length);
    const int32_t *positions = find_positions(&remover, scratch, &program, counter);
    original->budget = remover.budget;
    if (!positions)
        return false;
    IrOrigins origins = {.symbolic = start(&remover, scratch, &program, counter, positions)};
    ir_watch_origins(&origins);
    if (!ir_symbolic_fire(&origins.symbolic, &program))
        return false;
    ir_replace_history(&remover, &origins, &program);
    FOR_EACH (const IrVariable, field, filter->code->fields)
        if (ir_reads(remover.body.block, field))
            return false;
    remover.removal.period = 1;
    remover.removal.steady = remover.removal.memory;
    remover.removal.starts_silent = true;
    for (int32_t cell = 0; cell < length; cell++)
        remover.removal.starts_silent &=
            !filter->initial[cell].i || (counter && cell == counter->slot);
    *original = remover;
    return true;
}
