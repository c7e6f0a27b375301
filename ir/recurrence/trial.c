#include "ir/recurrence/trial.h"

#include "ir/code/walk.h"
#include "ir/interpret/symbolic.h"

#include <string.h>

enum { SAMPLES = 128, PAIRS = 32, BUDGET = 2000000 /* expressions */ };

struct IrTrial {
    Arena *arena;
    const IrFilter *filter;
    int32_t length; /* of the state, whose cells the input's follow */
    bool has_float_input;
    IrProgram program;
    IrSymbolic symbolic;
    int64_t budget;
    uint32_t seed;     /* that the input is made from */
    MrScalar *samples; /* states that successive firings reached; NULL until they are wanted */
    bool has_failed;
};

IrTrial *ir_trial(Arena *arena, const IrFilter *filter, IrBlock block, bool has_float_input) {
    IrTrial *trial = ARENA_COPY(arena, IrTrial, arena, filter, filter->code->state_length,
                                has_float_input, .budget = BUDGET);
    IrBody body = filter->code->bodies[MR_WORK];
    body.block = block;
    trial->program = ir_prepare_for_values(arena, body, trial->length);
    trial->symbolic = ir_symbolic(arena, NULL, 0, trial->program.cell_count, &trial->budget);
    trial->symbolic.trusts_floats = true;
    trial->has_failed = trial->symbolic.has_failed;
    return trial;
}

static MrScalar make_input(const IrTrial *trial, int32_t place) {
    uint32_t bits = trial->seed * 0x9E3779B9U + (uint32_t)place;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 16) * 0x45D9F3BU;
    return trial->has_float_input ? (MrScalar){.f = (float)(int32_t)bits * 0x1p-31F}
                                  : (MrScalar){.i = (int32_t)(bits >> 31)};
}

static bool fire(void *context, MrScalar *state) {
    IrTrial *trial = context;
    if (trial->has_failed)
        return false;
    IrSymbol *cells = trial->symbolic.cells;
    for (int32_t i = 0; i < trial->program.state_length; i++)
        cells[i] = ir_known_symbol(i < trial->length ? state[i] : make_input(trial, i));
    trial->budget -= trial->program.state_length / 16;
    trial->symbolic.has_failed = false;
    const bool has_ended = ir_symbolic_fire(&trial->symbolic, &trial->program);
    for (int32_t i = 0; i < trial->length; i++)
        state[i] = cells[i].bits.words[0];
    return has_ended;
}

bool ir_trial_counts_round(IrTrial *trial, const IrVariable *field, int32_t length) {
    enum { LONGEST_STEP = 64 }; /* expressions */
    for (int32_t value = 0; value < length && !trial->has_failed; value++) {
        IrSymbol *cell = &trial->symbolic.cells[field->slot];
        *cell = (IrSymbol){IR_KNOWN, .bits = {value}, .oldest = IR_TIMELESS};
        trial->budget = LONGEST_STEP;
        trial->has_failed = !ir_symbolic_fire(&trial->symbolic, &trial->program) ||
                            cell->bits.i != (value + 1) % length;
    }
    return !trial->has_failed;
}

static MrScalar *copy_state(const IrTrial *trial, const MrScalar *state) {
    return arena_copy(trial->arena, state, sizeof *state * trial->length);
}

static const MrScalar *sample(const IrTrial *trial, int64_t number) {
    return trial->samples + number % SAMPLES * trial->length;
}

static bool take_samples(IrTrial *trial) {
    if (trial->samples)
        return !trial->has_failed;
    trial->samples = ARENA_ARRAY(trial->arena, MrScalar, (int64_t)SAMPLES * trial->length);
    MrScalar *state = copy_state(trial, trial->filter->initial);
    for (trial->seed = 0; trial->seed < SAMPLES && !trial->has_failed; trial->seed++) {
        trial->has_failed = !fire(trial, state);
        memcpy((MrScalar *)sample(trial, trial->seed), state, sizeof *state * trial->length);
    }
    return !trial->has_failed;
}

static GBytes *values_of(GHashTable *fields, const MrScalar *state) {
    GByteArray *bytes = g_byte_array_new();
    IR_EACH_IN_SET (field, fields)
        g_byte_array_append(bytes, (const guint8 *)(state + field->slot),
                            sizeof *state * field->length);
    return g_byte_array_free_to_bytes(bytes);
}

bool ir_trial_repeats(IrTrial *trial, GHashTable *fields, int32_t most, int32_t *settle,
                      int32_t *period) {
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    MrScalar *state = copy_state(trial, trial->filter->initial);
    for (int32_t firing = 0; firing <= most; firing++) {
        g_autoptr(GBytes) values = values_of(fields, state);
        gpointer earlier = NULL;
        if (g_hash_table_lookup_extended(seen, values, NULL, &earlier)) {
            *settle = GPOINTER_TO_INT(earlier);
            *period = firing - *settle;
            return true;
        }
        g_hash_table_insert(seen, g_bytes_ref(values), GINT_TO_POINTER(firing));
        trial->budget -= (int64_t)g_bytes_get_size(values);
        if (!fire(trial, state))
            break;
    }
    trial->budget = BUDGET;
    return false;
}

static bool agree(GHashTable *fields, const MrScalar *a, const MrScalar *b) {
    IR_EACH_IN_SET (field, fields)
        if (memcmp(a + field->slot, b + field->slot, sizeof *a * field->length) != 0)
            return false;
    return true;
}

typedef enum { RUNS_UNTRIED, RUNS_AGREE, RUNS_DIFFER } Runs;

static Runs compare_runs(IrTrial *trial, GHashTable *fields, uint32_t most) {
    if (!take_samples(trial))
        return RUNS_UNTRIED;
    MrScalar *one = copy_state(trial, sample(trial, SAMPLES - 1));
    MrScalar *other = copy_state(trial, one);
    for (int32_t i = SAMPLES / 2; i < SAMPLES && agree(fields, one, other); i++)
        IR_EACH_IN_SET (field, fields)
            memcpy(other + field->slot, sample(trial, i) + field->slot,
                   sizeof *other * field->length);
    if (agree(fields, one, other))
        return RUNS_UNTRIED;
    for (trial->seed = 0; trial->seed < most && !agree(fields, one, other); trial->seed++)
        if (!fire(trial, one) || !fire(trial, other))
            return trial->seed > SAMPLES && trial->budget < 0 ? RUNS_DIFFER : RUNS_UNTRIED;
    return agree(fields, one, other) ? RUNS_AGREE : RUNS_DIFFER;
}

bool ir_trial_forgets(IrTrial *trial, GHashTable *fields) {
    return compare_runs(trial, fields, SAMPLES) == RUNS_AGREE;
}

bool ir_trial_remembers(IrTrial *trial, GHashTable *fields, uint32_t most) {
    return compare_runs(trial, fields, most) == RUNS_DIFFER;
}

uint64_t ir_trial_changed_bits(IrTrial *trial, const IrVariable *field) {
    const int32_t words = ir_words(field->type);
    uint64_t changed = 0;
    for (int32_t i = 0; i < SAMPLES && take_samples(trial); i++)
        for (int32_t cell = field->slot; cell < field->slot + field->length; cell += words)
            changed |= (uint64_t)(mr_load_number(sample(trial, i) + cell, words).l ^
                                  mr_load_number(trial->filter->initial + cell, words).l);
    return changed;
}

bool ir_trial_measure(IrTrial *trial, MrAffineMap *map) {
    const MrScalar *initial = trial->filter->initial;
    map->matrices = ARENA_ARRAY(trial->arena, MrEntry, mr_affine_length(map));
    return mr_affine_measure(map, initial, copy_state(trial, initial), trial->length, fire, trial);
}

bool ir_trial_confirms(IrTrial *trial, MrAffineMap *map) {
    for (int64_t pair = 0; pair < PAIRS; pair++) {
        if (!take_samples(trial))
            return false;
        const MrScalar *start = sample(trial, SAMPLES - 1 - 3 * pair);
        MrScalar *wanted = copy_state(trial, start);
        for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++)
            mr_set_cell(cell, wanted, mr_cell_value(cell, sample(trial, 37 * pair)));
        MrScalar *foretold = copy_state(trial, start);
        MrScalar *reached = copy_state(trial, wanted);
        trial->seed = (uint32_t)(SAMPLES + pair);
        if (!fire(trial, foretold) || !fire(trial, reached))
            return false;
        mr_affine_correct(map, 1, start, wanted, foretold);
        for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++)
            if (mr_cell_value(cell, foretold).l != mr_cell_value(cell, reached).l)
                return false;
    }
    return true;
}
