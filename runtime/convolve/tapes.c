/* Moves numbers between the filter's tapes and the convolver's doubles. */
#include "runtime/convolve/state.h"

/* Loops of this fixed length let the C compiler use vectors. */
enum { RUN = 16 };

static void widen(double *restrict numbers, const MrScalar *restrict floats) {
    for (int i = 0; i < RUN; i++)
        numbers[i] = floats[i].f;
}

static void narrow(MrScalar *restrict floats, const double *restrict numbers) {
    for (int i = 0; i < RUN; i++)
        floats[i].f = (float)numbers[i];
}

void mr_convolver_take_frames(MrConvolver *convolver, const MrScalar *input, int64_t output,
                              int64_t end) {
    const MrLinear *filter = convolver->filter;
    const int64_t pop = filter->rates.pop;
    const int64_t start =
        (convolver->frames - output) * pop - padding_of(convolver) - filter->behind;
    const bool is_float = filter->type == MR_TYPE_FLOAT;
    const int64_t mask = convolver->capacity - 1;
    for (int64_t column = 0; column < pop; column++) {
        double *history = history_at(convolver, column, 0);
        int64_t frame = convolver->frames;
        int64_t place = start + column;
        for (; frame < end && place < 0; frame++, place += pop)
            history[frame & mask] = 0;
        for (int64_t count = 0; frame < end && is_float; frame += count, place += count * pop) {
            count = pop == 1 && frame % RUN == 0 && frame + RUN <= end ? RUN : 1;
            if (count == RUN)
                widen(history + (frame & mask), input + place);
            else
                history[frame & mask] = input[place].f;
        }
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

void mr_convolver_push_row(const MrConvolver *convolver, int64_t row, int64_t count,
                           MrScalar *output) {
    const MrLinear *filter = convolver->filter;
    const MrLinearRow steps = filter->rows[row];
    double *sums = sums_at(convolver, row, convolver->outputs);
    const int64_t push = filter->rates.push;
    if (filter->type == MR_TYPE_FLOAT && !steps.scale && !steps.offset) {
        int64_t i = 0;
        for (; push == 1 && i + RUN <= count; i += RUN)
            narrow(output + i, sums + i);
        for (; i < count; i++)
            output[row + i * push].f = (float)sums[i];
        return;
    }
    for (int64_t i = 0, place = row; i < count; i++, place += push) {
        if (filter->type == MR_TYPE_FLOAT)
            output[place].f = (float)finish(MR_TYPE_FLOAT, steps, sums[i]);
        else
            mr_store_number(output + 2 * place, 2,
                            (MrNumber){.d = finish(MR_TYPE_DOUBLE, steps, sums[i])});
    }
}
