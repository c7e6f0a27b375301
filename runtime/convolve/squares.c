/* Chooses the squares that each level takes, and adds them to the sums. */
#include "runtime/convolve/state.h"

#include <math.h>
#include <stddef.h>

/* Between these, no spectrum overflows or loses digits. */
static const double least_peak = 0x1p-500, greatest_peak = 0x1p500;
/* In units: up to this bound on a whole sum, its error stays below a half. */
static const double largest_rounded = 0x1p47;

/* The peak of numbers with a NaN among them is a NaN. */
static Size measure(const double *numbers, int64_t count) {
    enum { CHAINS = 4 }; /* of comparisons, which do not wait for each other */
    int64_t peaks[CHAINS] = {0};
    for (int64_t start = 0; start < count; start += CHAINS)
#pragma GCC unroll 4
        for (int i = 0; i < CHAINS; i++)
            peaks[i] = mr_max(peaks[i], (MrNumber){.d = numbers[start + i]}.l & INT64_MAX);
    const int64_t peak = mr_max(mr_max(peaks[0], peaks[1]), mr_max(peaks[2], peaks[3]));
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
                   *response = mr_spectrum_create(&target.convolver->arena, length));
    return *response;
}

static const MrSpectrum *spectrum_of(Target target, Square square, Block *block) {
    const int64_t length = target.level->length;
    if (!block->spectrum)
        block->spectrum = mr_spectrum_create(&target.convolver->arena, length);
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
    const int64_t first = mr_round_up(target.start + phase->stretch, level->length);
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

/* The inner loop's fixed length lets the C compiler use vectors. */
static void add_to(double *restrict sums, const double *restrict terms, int64_t length) {
    for (int64_t start = 0; start < length; start += MR_SHORTEST_SPECTRUM)
        for (int64_t i = 0; i < MR_SHORTEST_SPECTRUM; i++)
            sums[start + i] += terms[start + i];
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
    for (int64_t i = 0; is_whole && i < length; i++)
        products[i] = rint(products[i] / unit) * unit;
    add_to(sums, products, length);
}

/* Adds the squares that this level can take to the block's sums, and defers the rest. */
static void start_block(Target target) {
    MrConvolver *convolver = target.convolver;
    Deferred *list = list_squares(target);
    const Square *end = list->squares + list->count;
    bool has_dense = false;
    for (const Square *square = list->squares; square < end; square++)
        if (is_dense(target, *square)) {
            include(&list->floor, block_at(convolver, target.level, *square)->size);
            has_dense = true;
        }
    for (int32_t column = 0; !has_dense && column < convolver->filter->rates.pop; column++)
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

void mr_convolver_complete(MrConvolver *convolver, Level *level, int64_t row, int64_t from,
                           int64_t to) {
    while (from < to) {
        const Target target = {convolver, level, row, from & -level->length};
        const int64_t end = mr_min(to, target.start + level->length);
        if (from == target.start)
            start_block(target);
        if (level == &convolver->levels[convolver->level_count - 1])
            sum_directly(target, from, end);
        else if (level->deferred[row].count)
            mr_convolver_complete(convolver, level + 1, row, from, end);
        from = end;
    }
}
