#include "ir/linear/fourier.h"

#include "ir/linear/linear.h"

#include <math.h>

int32_t ir_fourier_radix(int32_t points, int32_t span) {
    /* Two passes of four do less than one of eight and one of two. */
    return span == 16 && span < points ? 4 : MIN(span, IR_LARGEST_RADIX);
}

int32_t ir_fourier_place(int32_t points, int32_t frequency) {
    int32_t place = 0;
    for (int32_t span = points; span > 1;) {
        const int32_t radix = ir_fourier_radix(points, span);
        span /= radix;
        place += frequency % radix * span;
        frequency /= radix;
    }
    return place;
}

const IrVariable *ir_fourier_twiddles(Arena *arena, IrType type, int32_t span, int32_t radix) {
    if (span == radix)
        return NULL;
    const int32_t length = 2 * (radix - 1) * (span / radix);
    double *values = ARENA_ARRAY(arena, double, length);
    double *next = values;
    for (int32_t number = 0; number < span / radix; number++) {
        for (int32_t leg = 1; leg < radix; leg++) {
            *next++ = cos(2 * G_PI * leg * number / span);
            *next++ = -sin(2 * G_PI * leg * number / span);
        }
    }
    return ir_table_of_numbers(arena, "twiddles", type, values, length);
}

typedef struct {
    Arena *arena;
    IrBlock *output;
} Writer;

static const IrExpression *let(Writer writer, IrOperation operation, const IrExpression *a,
                               const IrExpression *b) {
    return ir_read(writer.arena, ir_let(writer.arena, writer.output, "v",
                                        ir_fused(writer.arena, operation, a, b)));
}

/* Sets a to a + w b, and b to a - w b, where w is so many eighths of a turn clockwise. */
static void turn_and_add(Writer writer, IrComplex *a, IrComplex *b, int eighths) {
    Arena *arena = writer.arena;
    IrComplex turned = *b;
    if (eighths % 2) {
        const IrExpression *factor = ir_real(arena, b->real->type, G_SQRT2 / 2);
        turned = (IrComplex){
            ir_binary(arena, IR_MULTIPLY, factor, let(writer, IR_ADD, b->real, b->imaginary)),
            ir_binary(arena, IR_MULTIPLY, factor, let(writer, IR_SUBTRACT, b->imaginary, b->real))};
    }
    const bool quarter = eighths >= 2;
    if (quarter)
        turned = (IrComplex){turned.imaginary, turned.real};
    b->real = let(writer, IR_SUBTRACT, a->real, turned.real);
    b->imaginary = let(writer, quarter ? IR_ADD : IR_SUBTRACT, a->imaginary, turned.imaginary);
    a->real = let(writer, IR_ADD, a->real, turned.real);
    a->imaginary = let(writer, quarter ? IR_SUBTRACT : IR_ADD, a->imaginary, turned.imaginary);
}

static void transform_small(Writer writer, IrComplex *values, int32_t count) {
    if (count == 1)
        return;
    IrComplex halves[2][IR_LARGEST_RADIX / 2] = {0};
    for (int32_t i = 0; i < count; i++)
        halves[i % 2][i / 2] = values[i];
    transform_small(writer, halves[0], count / 2);
    transform_small(writer, halves[1], count / 2);
    for (int32_t i = 0; i < count / 2; i++) {
        turn_and_add(writer, &halves[0][i], &halves[1][i], 8 * i / count);
        values[i] = halves[0][i];
        values[i + count / 2] = halves[1][i];
    }
}

static IrComplex swap_parts(IrComplex value, bool is_inverse) {
    return is_inverse ? (IrComplex){value.imaginary, value.real} : value;
}

/* With real and imaginary parts swapped, a forward step is an inverse one. */
IrComplex ir_fourier_twiddle(Arena *arena, IrBlock *output, IrComplex value, IrTwiddles twiddles,
                             int32_t leg) {
    if (!twiddles.table || leg == 0)
        return value;
    const Writer writer = {arena, output};
    const IrExpression *parts[2];
    for (int i = 0; i < 2; i++)
        parts[i] = ir_load_number(
            arena, value.real->type, twiddles.table,
            ir_offset(arena, ir_scale(arena, twiddles.number, 2 * (int64_t)(twiddles.radix - 1)),
                      ir_int(arena, 2 * (leg - 1) + i)));
    value = swap_parts(value, twiddles.is_inverse);
    const IrExpression *real =
        let(writer, IR_SUBTRACT, ir_binary(arena, IR_MULTIPLY, value.real, parts[0]),
            ir_binary(arena, IR_MULTIPLY, value.imaginary, parts[1]));
    const IrExpression *imaginary =
        let(writer, IR_ADD, ir_binary(arena, IR_MULTIPLY, value.real, parts[1]),
            ir_binary(arena, IR_MULTIPLY, value.imaginary, parts[0]));
    return swap_parts((IrComplex){real, imaginary}, twiddles.is_inverse);
}

void ir_fourier_butterfly(Arena *arena, IrBlock *output, IrComplex *values, int32_t radix,
                          bool is_inverse) {
    for (int32_t i = 0; i < radix; i++)
        values[i] = swap_parts(values[i], is_inverse);
    transform_small((Writer){arena, output}, values, radix);
    for (int32_t i = 0; i < radix; i++)
        values[i] = swap_parts(values[i], is_inverse);
}

void ir_fourier_transform(double complex *values, int32_t points) {
    if (points == 1)
        return;
    const int32_t half = points / 2;
    g_autoptr(Arena) scratch = arena_new();
    double complex *sorted = ARENA_ARRAY(scratch, double complex, points);
    for (int32_t i = 0; i < points; i++)
        sorted[i % 2 * half + i / 2] = values[i];
    ir_fourier_transform(sorted, half);
    ir_fourier_transform(sorted + half, half);
    for (int32_t i = 0; i < half; i++) {
        const double complex turned = sorted[half + i] * cexp(2 * G_PI * I * i / points);
        values[i] = sorted[i] + turned;
        values[half + i] = sorted[i] - turned;
    }
}
