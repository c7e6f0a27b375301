#include "runtime/convolve/convolver.h"

#include "runtime/base/support.h"
#include "runtime/convolve/spectra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_BLOCKS = 3, /* of the largest size, in a window */
    LEVEL_RATIO = 16,
    MOST_LEVELS = 8,
};

/* Between these, no spectrum overflows or loses digits. */
static const double least_peak = 0x1p-500, greatest_peak = 0x1p500;
/* In units: up to this bound on a whole sum, its error stays below a half. */
static const double largest_rounded = 0x1p47;

/* What is known of some input. */
typedef struct {
    double peak; /* the largest magnitude */
    bool has_fraction;
} Size;

typedef struct {
    int64_t end; /* the frame after it; 0 if the place holds no block */
    Size size;
    bool is_transformed;
    MrSpectrum *spectrum;
} Block;

/* The weights that one row gives to one column, by frame. */
typedef struct {
    double *weights;
    int32_t *counts;      /* of the weights before each that are not 0 */
    int32_t stretch, run; /* where the longest run of such weights starts, and its length */
} Phase;

typedef struct {
    int32_t column;
    int64_t start; /* its first frame */
} Square;

typedef struct {
    Square *squares;
    int64_t count;
    Size floor; /* every output of the block weighs an input as large, and a fraction if it says so
                 */
} Deferred;

typedef struct {
    int64_t length;         /* of its blocks */
    Block *blocks;          /* by column, for the frames in the history */
    MrSpectrum **responses; /* by phase, and by distance in blocks; NULL until they are needed */
    Deferred *deferred;     /* by row: what its current block of output leaves to the next level */
} Level;

/* Frames and outputs are numbered from the last rewind. */
struct MrConvolver {
    const MrLinear *filter;
    int64_t taps;
    Phase *phases;      /* by row and column */
    double *magnitudes; /* by row: the sum of those of its weights */
    MrRoots *roots;
    Level levels[MOST_LEVELS];
    int level_count;

    int64_t next_firing, outputs, frames;
    int64_t capacity; /* in frames, a power of two */
    double *history;  /* by column, and by frame modulo the capacity */
    double *sums;     /* by row, for the current block of the first level */

    double *numbers; /* working space for two blocks */
    MrSpectrum *scratch;
    const MrSpectrum **pairs;
};

MrConvolver *mr_convolver_create(const MrLinear *filter) {
    MrConvolver *convolver = MR_NEW(MrConvolver, 1);
    convolver->filter = filter;
    convolver->taps = mr_divide_up(filter->rates.peek, filter->rates.pop);
    return convolver;
}

static int64_t phase_count(const MrConvolver *convolver) {
    return (int64_t)convolver->filter->rates.push * convolver->filter->rates.pop;
}

static int64_t distances_of(const MrConvolver *convolver, const Level *level) {
    return convolver->taps / level->length + 2;
}

static int64_t block_count(const MrConvolver *convolver, const Level *level) {
    return convolver->capacity / level->length * convolver->filter->rates.pop;
}

/* A window is padded at its start to whole frames, so that it ends with the newest one. */
static int64_t padding_of(const MrConvolver *convolver) {
    return convolver->taps * convolver->filter->rates.pop - convolver->filter->rates.peek;
}

static Phase read_phase(MrConvolver *convolver, int64_t row, int64_t column) {
    const MrRates rates = convolver->filter->rates;
    Phase phase = {MR_NEW(double, convolver->taps), .counts = MR_NEW(int32_t, convolver->taps + 1)};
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
    int64_t length = MR_SHORTEST_SPECTRUM;
    while (4 * length * FEWEST_BLOCKS <= convolver->taps)
        length *= 4;
    for (convolver->capacity = length; convolver->capacity < convolver->taps + 2 * length;)
        convolver->capacity *= 2;
    convolver->magnitudes = MR_NEW(double, rates.push);
    convolver->phases = MR_NEW(Phase, phase_count(convolver));
    for (int64_t i = 0; i < phase_count(convolver); i++)
        convolver->phases[i] = read_phase(convolver, i / rates.pop, i % rates.pop);
    convolver->roots = mr_roots_create(length);
    convolver->history = MR_NEW(double, convolver->capacity *rates.pop);
    convolver->sums = MR_NEW(double, length *rates.push);
    convolver->numbers = MR_NEW(double, 2 * length);
    convolver->scratch = mr_spectrum_create(length);
    for (; length >= MR_SHORTEST_SPECTRUM; length /= LEVEL_RATIO) {
        Level *level = &convolver->levels[convolver->level_count++];
        level->length = length;
        level->blocks = MR_NEW(Block, block_count(convolver, level));
        level->responses =
            MR_NEW(MrSpectrum *, phase_count(convolver) * distances_of(convolver, level));
        level->deferred = MR_NEW(Deferred, rates.push);
        for (int32_t row = 0; row < rates.push; row++)
            level->deferred[row].squares =
                MR_NEW(Square, distances_of(convolver, level) * rates.pop);
    }
    const Level *last = &convolver->levels[convolver->level_count - 1];
    convolver->pairs = MR_NEW(const MrSpectrum *, 2 * distances_of(convolver, last) * rates.pop);
}

void mr_convolver_destroy(MrConvolver *convolver) {
    if (!convolver)
        return;
    for (Level *level = convolver->levels; level < convolver->levels + convolver->level_count;
         level++) {
        for (int64_t i = 0; i < block_count(convolver, level); i++)
            free(level->blocks[i].spectrum);
        for (int64_t i = 0; i < phase_count(convolver) * distances_of(convolver, level); i++)
            free(level->responses[i]);
        for (int32_t row = 0; row < convolver->filter->rates.push; row++)
            free(level->deferred[row].squares);
        free(level->blocks);
        free((void *)level->responses);
        free(level->deferred);
    }
    for (int64_t i = 0; convolver->phases && i < phase_count(convolver); i++) {
        free(convolver->phases[i].weights);
        free(convolver->phases[i].counts);
    }
    free(convolver->phases);
    free(convolver->magnitudes);
    free(convolver->roots);
    free(convolver->history);
    free(convolver->sums);
    free(convolver->numbers);
    free(convolver->scratch);
    free((void *)convolver->pairs);
    free(convolver);
}

static double *history_at(const MrConvolver *convolver, int64_t column, int64_t frame) {
    return convolver->history + column * convolver->capacity + (frame & (convolver->capacity - 1));
}

/* The peak of numbers with a NaN among them is a NaN. */
static Size measure(const double *numbers, int64_t count) {
    int64_t peak = 0;
    for (int64_t i = 0; i < count; i++)
        peak = mr_max(peak, (MrNumber){.d = numbers[i]}.l & INT64_MAX);
    int64_t whole = 0;
    while (whole < count && numbers[whole] == rint(numbers[whole]))
        whole++;
    return (Size){(MrNumber){.l = peak}.d, whole < count};
}

/* Gives NULL unless all its frames have arrived. */
static Block *block_at(const MrConvolver *convolver, const Level *level, Square square) {
    const int64_t end = square.start + level->length;
    if (end > convolver->frames)
        return NULL;
    const double *numbers = history_at(convolver, square.column, square.start);
    Block *block = &level->blocks[(numbers - convolver->history) / level->length];
    if (block->end != end)
        *block = (Block){end, measure(numbers, level->length), .spectrum = block->spectrum};
    return block;
}

/* One block of one row's output. */
typedef struct {
    MrConvolver *convolver;
    Level *level;
    int64_t row, start;
} Target;

static const Phase *phase_of(Target target, int32_t column) {
    return &target.convolver->phases[target.row * target.convolver->filter->rates.pop + column];
}

/* How many of the 2 * length - 1 weights on the square's diagonals are not 0. */
static int64_t count_weights(Target target, Square square) {
    const int64_t middle = square.start - target.start;
    const int64_t end = mr_min(middle + target.level->length, target.convolver->taps);
    const int64_t begin = mr_max(middle - target.level->length + 1, 0);
    const int32_t *counts = phase_of(target, square.column)->counts;
    return begin < end ? counts[end] - counts[begin] : 0;
}

static bool is_dense(Target target, Square square) {
    return count_weights(target, square) == 2 * target.level->length - 1;
}

static const MrSpectrum *response_of(Target target, Square square) {
    const MrConvolver *convolver = target.convolver;
    const Phase *phase = phase_of(target, square.column);
    const int64_t length = target.level->length;
    const int64_t middle = square.start - target.start;
    MrSpectrum **response =
        &target.level
             ->responses[(phase - convolver->phases) * distances_of(convolver, target.level) +
                         middle / length];
    if (*response)
        return *response;
    const double scale = 1 / (double)length;
    for (int64_t i = 0, tap = middle + length; i < 2 * length; i++, tap--)
        convolver->numbers[i] =
            i && tap >= 0 && tap < convolver->taps ? phase->weights[tap] * scale : 0;
    mr_spectrum_of(convolver->roots, length, convolver->numbers, convolver->numbers + length,
                   *response = mr_spectrum_create(length));
    return *response;
}

static const MrSpectrum *spectrum_of(Target target, Square square, Block *block) {
    const int64_t length = target.level->length;
    if (!block->spectrum)
        block->spectrum = mr_spectrum_create(length);
    if (!block->is_transformed)
        mr_spectrum_of(target.convolver->roots, length,
                       history_at(target.convolver, square.column, square.start), NULL,
                       block->spectrum);
    block->is_transformed = true;
    return block->spectrum;
}

static void add_square(Target target, Square square, Deferred *list) {
    if (count_weights(target, square))
        list->squares[list->count++] = square;
}

/* Starts the block's list with all that it weighs, or what the level before has left of that. */
static Deferred *list_squares(Target target) {
    const MrConvolver *convolver = target.convolver;
    const int64_t length = target.level->length;
    Deferred *list = &target.level->deferred[target.row];
    list->count = 0;
    if (target.level == convolver->levels) {
        list->floor = (Size){0};
        for (int32_t column = 0; column < convolver->filter->rates.pop; column++)
            for (int64_t i = 0; i < distances_of(convolver, target.level); i++)
                add_square(target, (Square){column, target.start + i * length}, list);
        return list;
    }
    const Deferred *left = &target.level[-1].deferred[target.row];
    list->floor = left->floor;
    for (const Square *large = left->squares; large < left->squares + left->count; large++)
        for (int64_t i = 0; i < LEVEL_RATIO; i++)
            add_square(target, (Square){large->column, large->start + i * length}, list);
    return list;
}

static void include(Size *size, Size part) {
    size->peak = isnan(part.peak) || part.peak > size->peak ? part.peak : size->peak;
    size->has_fraction |= part.has_fraction;
}

/* Weights with zeros among them may have no dense square. Each output still weighs a whole block of
 * some smaller level, within the longest run of the others. Gives the least of those blocks. */
static Size least_in_run(Target target, int32_t column) {
    const MrConvolver *convolver = target.convolver;
    const Phase *phase = phase_of(target, column);
    const Level *last = &convolver->levels[convolver->level_count - 1];
    const Level *level = target.level;
    while (level < last && 3 * level->length > phase->run)
        level++;
    if (level == target.level || 2 * level->length > phase->run)
        return (Size){0};
    Size least = {INFINITY, true};
    const int64_t first =
        mr_divide_up(target.start + phase->stretch, level->length) * level->length;
    for (int64_t start = first; start <= first + target.level->length; start += level->length) {
        const Block *block = block_at(convolver, level, (Square){column, start});
        if (!block || !isfinite(block->size.peak))
            return (Size){0};
        least = (Size){fmin(least.peak, block->size.peak),
                       least.has_fraction && block->size.has_fraction};
    }
    return least;
}

static bool can_take(Target target, Square square, Size size, Size floor) {
    const MrLinear *filter = target.convolver->filter;
    /* Floats leave double precision many digits to spare. */
    const double headroom = filter->type == MR_TYPE_FLOAT ? 0x1p20 : 0x1p4;
    const bool spoils_whole_sums =
        filter->rows[target.row].unit && size.has_fraction && !floor.has_fraction;
    return size.peak >= least_peak && size.peak <= greatest_peak &&
           (is_dense(target, square) || (size.peak <= floor.peak * headroom && !spoils_whole_sums));
}

static double *sums_at(const MrConvolver *convolver, int64_t row, int64_t output) {
    const int64_t length = convolver->levels->length;
    return convolver->sums + row * length + (output & (length - 1));
}

/* Adds the products of so many pairs, whose input has that size, to the block's sums. */
static void add_products(Target target, int64_t count, Size size) {
    const MrConvolver *convolver = target.convolver;
    const int64_t length = target.level->length;
    const double unit = convolver->filter->rows[target.row].unit;
    const bool is_whole = !size.has_fraction &&
                          size.peak * convolver->magnitudes[target.row] < largest_rounded * unit;
    double *products = convolver->numbers;
    double *sums = sums_at(convolver, target.row, target.start);
    mr_sum_products(convolver->roots, length, convolver->pairs, count, convolver->scratch,
                    products);
    for (int64_t i = 0; i < length; i++)
        sums[i] += is_whole ? rint(products[i] / unit) * unit : products[i];
}

/* Adds the squares that this level can take to the block's sums, and defers the rest. */
static void start_block(Target target) {
    MrConvolver *convolver = target.convolver;
    Deferred *list = list_squares(target);
    const Square *end = list->squares + list->count;
    for (const Square *square = list->squares; square < end; square++)
        if (is_dense(target, *square))
            include(&list->floor, block_at(convolver, target.level, *square)->size);
    for (int32_t column = 0; column < convolver->filter->rates.pop; column++)
        include(&list->floor, least_in_run(target, column));
    list->count = 0;
    if (isnan(list->floor.peak)) {
        for (int64_t i = 0; i < target.level->length; i++)
            *sums_at(convolver, target.row, target.start + i) = NAN;
        return;
    }
    int64_t count = 0;
    Size taken = {0};
    for (const Square *square = list->squares; square < end; square++) {
        Block *block = block_at(convolver, target.level, *square);
        if (block && block->size.peak == 0)
            continue;
        if (!block || !can_take(target, *square, block->size, list->floor)) {
            list->squares[list->count++] = *square;
            continue;
        }
        convolver->pairs[2 * count] = spectrum_of(target, *square, block);
        convolver->pairs[2 * count++ + 1] = response_of(target, *square);
        include(&taken, block->size);
    }
    if (count)
        add_products(target, count, taken);
}

/* No weight of 0 is multiplied, since the number that it skips may be a NaN or an int. */
static void sum_directly(Target target, int64_t from, int64_t to) {
    const MrConvolver *convolver = target.convolver;
    const Deferred *list = &target.level->deferred[target.row];
    for (const Square *square = list->squares; square < list->squares + list->count; square++) {
        const double *weights = phase_of(target, square->column)->weights;
        const double *numbers = history_at(convolver, square->column, square->start);
        for (int64_t output = from; output < to; output++) {
            const int64_t tap = square->start - output;
            const int64_t end = mr_min(target.level->length, convolver->taps - tap);
            double sum = 0;
            for (int64_t i = mr_max(0, -tap); i < end; i++)
                sum += weights[tap + i] != 0 ? weights[tap + i] * numbers[i] : 0;
            *sums_at(convolver, target.row, output) += sum;
        }
    }
}

/* Completes the sums of a row's outputs in that range, from this level down. */
static void complete(MrConvolver *convolver, Level *level, int64_t row, int64_t from, int64_t to) {
    while (from < to) {
        const Target target = {convolver, level, row, from & -level->length};
        const int64_t end = mr_min(to, target.start + level->length);
        if (from == target.start)
            start_block(target);
        if (level == &convolver->levels[convolver->level_count - 1])
            sum_directly(target, from, end);
        else if (level->deferred[row].count)
            complete(convolver, level + 1, row, from, end);
        from = end;
    }
}

/* Takes the frames up to `end` into the history. `input` is the tape of the firing at `output`. */
static void take_frames(MrConvolver *convolver, const MrScalar *input, int64_t output,
                        int64_t end) {
    const MrLinear *filter = convolver->filter;
    const int64_t pop = filter->rates.pop;
    const int64_t start =
        (convolver->frames - output) * pop - padding_of(convolver) - filter->behind;
    const int64_t mask = convolver->capacity - 1;
    for (int64_t column = 0; column < pop; column++) {
        double *history = history_at(convolver, column, 0);
        int64_t frame = convolver->frames;
        int64_t place = start + column;
        for (; frame < end && place < 0; frame++, place += pop)
            history[frame & mask] = 0;
        for (; frame < end && filter->type == MR_TYPE_FLOAT; frame++, place += pop)
            history[frame & mask] = input[place].f;
        for (; frame < end; frame++, place += pop)
            history[frame & mask] = mr_load_number(input + 2 * place, 2).d;
    }
    convolver->frames = end;
}

/* Each step is rounded to the filter's type, as in its code. */
static double finish(MrNumberType type, MrLinearRow row, double sum) {
    const bool is_float = type == MR_TYPE_FLOAT;
    sum = is_float ? (float)sum : sum;
    if (row.scale)
        sum = row.divides ? sum / row.scale : sum * row.scale;
    return row.offset ? (is_float ? (float)sum : sum) + row.offset : sum;
}

static void push_row(const MrConvolver *convolver, int64_t row, int64_t count, MrScalar *output) {
    const MrLinear *filter = convolver->filter;
    const MrLinearRow steps = filter->rows[row];
    double *sums = sums_at(convolver, row, convolver->outputs);
    for (int64_t i = 0, place = row; i < count; i++, place += filter->rates.push) {
        if (filter->type == MR_TYPE_FLOAT)
            output[place].f = (float)finish(MR_TYPE_FLOAT, steps, sums[i]);
        else
            mr_store_number(output + 2 * place, 2,
                            (MrNumber){.d = finish(MR_TYPE_DOUBLE, steps, sums[i])});
    }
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
        take_frames(convolver, input, begin,
                    mr_min(begin + count - 1, block + 2 * length) + convolver->taps);
        if (convolver->outputs == block)
            memset(convolver->sums, 0, sizeof(double) * length * rates.push);
        for (int64_t row = 0; row < rates.push; row++) {
            complete(convolver, convolver->levels, row, convolver->outputs, end);
            push_row(convolver, row, end - convolver->outputs, output);
        }
        output += (end - convolver->outputs) * rates.push * mr_words_of(convolver->filter->type);
        convolver->outputs = end;
    }
}
