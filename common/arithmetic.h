/* StreamIt's arithmetic where it differs from C's, for the evaluator, host code and kernels.
 *
 * The text is C, OpenCL C and CUDA, and holds for vectors too. It has no include guard: its
 * includer defines the MR_ macros, for each width in bits and once more for lanes. MR_SELECT is the
 * ?: that C lacks for vectors. MR_FLOAT is left undefined where a device may have no such type. */

#if MR_WIDTH == 32
#define MR_GREATEST 2147483647
#define MR_LIMIT 2147483648.0F
#else
#define MR_GREATEST 9223372036854775807L
#define MR_LIMIT 9223372036854775808.0F
#endif

MR_FUNCTION MR_INT MR_NAME(mr_add)(MR_INT a, MR_INT b) {
    return MR_SIGNED(MR_UNSIGNED(a) + MR_UNSIGNED(b));
}

MR_FUNCTION MR_INT MR_NAME(mr_subtract)(MR_INT a, MR_INT b) {
    return MR_SIGNED(MR_UNSIGNED(a) - MR_UNSIGNED(b));
}

MR_FUNCTION MR_INT MR_NAME(mr_multiply)(MR_INT a, MR_INT b) {
    return MR_SIGNED(MR_UNSIGNED(a) * MR_UNSIGNED(b));
}

MR_FUNCTION MR_INT MR_NAME(mr_negate)(MR_INT a) {
    return MR_SIGNED(0U - MR_UNSIGNED(a));
}

/* The divisor is never zero. A vector selection computes both arms, so -1 must not reach the
 * division. */
MR_FUNCTION MR_INT MR_NAME(mr_divide)(MR_INT a, MR_INT b) {
    return MR_SELECT(MR_INT, b == -1, MR_NAME(mr_negate)(a), a / MR_SELECT(MR_INT, b == -1, 1, b));
}

MR_FUNCTION MR_INT MR_NAME(mr_remainder)(MR_INT a, MR_INT b) {
    return a % MR_SELECT(MR_INT, b == -1, 1, b);
}

MR_FUNCTION MR_INT MR_NAME(mr_shift_left)(MR_INT a, MR_INT b) {
    return MR_SIGNED(MR_UNSIGNED(a) << MR_UNSIGNED(b & (MR_WIDTH - 1)));
}

MR_FUNCTION MR_INT MR_NAME(mr_shift_right)(MR_INT a, MR_INT b) {
    return a >> (b & (MR_WIDTH - 1));
}

/* Counts the bits of each pair, then of each four, and so on. */
MR_FUNCTION MR_INT MR_NAME(mr_popcount)(MR_INT a) {
#define MR_EVERY(pattern) ((MR_GREATEST / 255 * 2 + 1) * (pattern))
    a = MR_NAME(mr_subtract)(a, a >> 1 & MR_EVERY(0x55));
    a = (a & MR_EVERY(0x33)) + (a >> 2 & MR_EVERY(0x33));
    a = (a + (a >> 4)) & MR_EVERY(0x0f);
    for (int shift = 8; shift < MR_WIDTH; shift *= 2)
        a += a >> shift;
    return a & 127;
#undef MR_EVERY
}

#ifdef MR_FLOAT

/* Saturates, and gives 0 for NaN. */
MR_FUNCTION MR_INT MR_NAME(mr_to_int)(MR_FLOAT x) {
    const MR_FLOAT number =
        MR_SELECT(MR_FLOAT, x >= -MR_LIMIT, x, MR_SELECT(MR_FLOAT, x < 0.0F, -MR_LIMIT, 0.0F));
    const MR_INT truncated = MR_TRUNCATE(MR_SELECT(MR_FLOAT, number >= MR_LIMIT, 0.0F, number));
    return MR_SELECT(MR_INT, number >= MR_LIMIT, MR_GREATEST, truncated);
}

/* a * b + c, rounded once. */
MR_FUNCTION MR_FLOAT MR_NAME(mr_fma)(MR_FLOAT a, MR_FLOAT b, MR_FLOAT c) {
    return MR_FMA(a, b, c);
}

/* floor(x + 0.5), without the rounding of that sum. */
MR_FUNCTION MR_FLOAT MR_NAME(mr_round)(MR_FLOAT x) {
    const MR_FLOAT below = MR_FLOOR(x);
    return MR_SELECT(MR_FLOAT, x - below >= 0.5F, below + 1.0F, below + 0.0F);
}

/* A NaN on either side gives NaN. */
MR_FUNCTION MR_FLOAT MR_NAME(mr_minimum)(MR_FLOAT a, MR_FLOAT b) {
    return MR_SELECT(MR_FLOAT, a < b, a, MR_SELECT(MR_FLOAT, a >= b, b, a + b));
}

MR_FUNCTION MR_FLOAT MR_NAME(mr_maximum)(MR_FLOAT a, MR_FLOAT b) {
    return MR_SELECT(MR_FLOAT, a > b, a, MR_SELECT(MR_FLOAT, a <= b, b, a + b));
}

#endif

#undef MR_GREATEST
#undef MR_LIMIT
#undef MR_WIDTH
#undef MR_FLOOR
#undef MR_FMA
#undef MR_NAME
#undef MR_INT
#undef MR_FLOAT
#undef MR_SIGNED
#undef MR_UNSIGNED
#undef MR_TRUNCATE
