#include "runtime/base/support.h"
#include "runtime/convolve/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_BLOCKS = 2 }; /* of the largest size in a window, which then has a dense square */

MrConvolver *mr_convolver_create(const MrLinear *filter) {
    MrConvolver *convolver = MR_NEW(MrConvolver, 1);
    convolver->filter = filter;
    convolver->taps = mr_divide_up(filter->rates.peek, filter->rates.pop);
    return convolver;
}

static int64_t phase_count(const MrConvolver *convolver) {
    return (int64_t)convolver->filter->rates.push * convolver->filter->rates.pop;
}

static int64_t block_count(const MrConvolver *convolver, const Level *level) {
    return convolver->capacity / level->length * convolver->filter->rates.pop;
}

static Phase read_phase(MrConvolver *convolver, int64_t row, int64_t column) {
    const MrRates rates = convolver->filter->rates;
    MrArena *arena = &convolver->arena;
    Phase phase = {MR_ARENA_NEW(arena, double, convolver->taps),
                   .counts = MR_ARENA_NEW(arena, int32_t, convolver->taps + 1)};
    for (int32_t tap = 0, run = 0; tap < convolver->taps; tap++) {
        const int64_t place = (int64_t)tap * rates.pop + column - padding_of(convolver);
        const double weight =
            place < 0
                ? 0
                : mr_load_number(convolver->filter->weights + 2 * (row * rates.peek + place), 2).d;
        phase.weights[tap] = weight;
        phase.counts[tap + 1] = phase.counts[tap] + (weight != 0);
        convolver->magnitudes[row] += fabs(weight);
        run = weight != 0 ? run + 1 : 0;
        phase.stretch = run > phase.run ? tap + 1 - run : phase.stretch;
        phase.run = run > phase.run ? run : phase.run;
    }
    return phase;
}

static void prepare(MrConvolver *convolver) {
    const MrRates rates = convolver->filter->rates;
    MrArena *arena = &convolver->arena;
    int64_t length = MR_SHORTEST_SPECTRUM;
    while (4 * length * FEWEST_BLOCKS <= convolver->taps)
        length *= 4;
    for (convolver->capacity = length; convolver->capacity < convolver->taps + 2 * length;)
        convolver->capacity *= 2;
    convolver->magnitudes = MR_ARENA_NEW(arena, double, rates.push);
    convolver->phases = MR_ARENA_NEW(arena, Phase, phase_count(convolver));
    for (int64_t i = 0; i < phase_count(convolver); i++)
        convolver->phases[i] = read_phase(convolver, i / rates.pop, i % rates.pop);
    convolver->roots = mr_roots_create(arena, length);
    convolver->history = MR_ARENA_NEW(arena, double, (convolver->capacity * rates.pop));
    convolver->sums = MR_ARENA_NEW(arena, double, (length * rates.push));
    convolver->numbers = MR_ARENA_NEW(arena, double, 2 * length);
    convolver->scratch = mr_spectrum_create(arena, length);
    for (; length >= MR_SHORTEST_SPECTRUM; length /= LEVEL_RATIO) {
        Level *level = &convolver->levels[convolver->level_count++];
        level->length = length;
        level->blocks = MR_ARENA_NEW(arena, Block, block_count(convolver, level));
        level->responses = MR_ARENA_NEW(arena, MrSpectrum *,
                                        phase_count(convolver) * distances_of(convolver, level));
        level->deferred = MR_ARENA_NEW(arena, Deferred, rates.push);
        for (int32_t row = 0; row < rates.push; row++)
            level->deferred[row].squares =
                MR_ARENA_NEW(arena, Square, distances_of(convolver, level) * rates.pop);
    }
    const Level *last = &convolver->levels[convolver->level_count - 1];
    convolver->pairs =
        MR_ARENA_NEW(arena, const MrSpectrum *, 2 * distances_of(convolver, last) * rates.pop);
}

void mr_convolver_destroy(MrConvolver *convolver) {
    if (!convolver)
        return;
    mr_arena_free(&convolver->arena);
    free(convolver);
}

void mr_convolver_rewind(MrConvolver *convolver) {
    convolver->outputs = convolver->frames = 0;
    for (Level *level = convolver->levels; level < convolver->levels + convolver->level_count;
         level++)
        for (int64_t i = 0; i < block_count(convolver, level); i++)
            level->blocks[i].end = 0;
}

void mr_convolve(MrConvolver *convolver, int64_t first, int64_t count, const MrScalar *input,
                 MrScalar *output) {
    const MrRates rates = convolver->filter->rates;
    if (!convolver->phases)
        prepare(convolver);
    else if (first != convolver->next_firing)
        mr_convolver_rewind(convolver);
    convolver->next_firing = first + count;
    const int64_t length = convolver->levels->length;
    const int64_t begin = convolver->outputs;
    while (convolver->outputs < begin + count) {
        const int64_t block = convolver->outputs & -length;
        const int64_t end = mr_min(begin + count, block + length);
        mr_convolver_take_frames(convolver, input, begin,
                                 mr_min(begin + count - 1, block + 2 * length) + convolver->taps);
        if (convolver->outputs == block)
            memset(convolver->sums, 0, sizeof(double) * length * rates.push);
        for (int64_t row = 0; row < rates.push; row++) {
            mr_convolver_complete(convolver, convolver->levels, row, convolver->outputs, end);
            mr_convolver_push_row(convolver, row, end - convolver->outputs, output);
        }
        output += (end - convolver->outputs) * rates.push * mr_words_of(convolver->filter->type);
        convolver->outputs = end;
    }
}
