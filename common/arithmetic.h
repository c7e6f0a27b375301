/* StreamIt's arithmetic where it differs from C's, for the evaluator, host code and kernels.
 *
 * The text is both C and OpenCL C, and holds for vectors too. It has no include guard: its includer
 * defines the MR_ macros, once for scalars and once more for lanes. */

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

/* The divisor is never zero. A vector ?: computes both arms, so -1 must not reach the division. */
MR_FUNCTION MR_INT MR_NAME(mr_divide)(MR_INT a, MR_INT b) {
    return b == -1 ? MR_NAME(mr_negate)(a) : a / (b == -1 ? -b : b);
}

MR_FUNCTION MR_INT MR_NAME(mr_remainder)(MR_INT a, MR_INT b) {
    return a % (b == -1 ? -b : b);
}

MR_FUNCTION MR_INT MR_NAME(mr_shift_left)(MR_INT a, MR_INT b) {
    return MR_SIGNED(MR_UNSIGNED(a) << MR_UNSIGNED(b & 31));
}

MR_FUNCTION MR_INT MR_NAME(mr_shift_right)(MR_INT a, MR_INT b) {
    return a >> (b & 31);
}

/* Saturates, and gives 0 for NaN. */
MR_FUNCTION MR_INT MR_NAME(mr_to_int)(MR_FLOAT x) {
    const MR_FLOAT number =
        x >= -2147483648.0F ? x : (x < 0.0F ? (MR_FLOAT)-2147483648.0F : (MR_FLOAT)0.0F);
    const MR_INT truncated = MR_TRUNCATE(number >= 2147483648.0F ? (MR_FLOAT)0.0F : number);
    return number >= 2147483648.0F ? (MR_INT)2147483647 : truncated;
}

/* a * b + c, rounded once. */
MR_FUNCTION MR_FLOAT MR_NAME(mr_fma)(MR_FLOAT a, MR_FLOAT b, MR_FLOAT c) {
    return MR_FMA(a, b, c);
}

/* floor(x + 0.5), without the rounding of that sum. */
MR_FUNCTION MR_FLOAT MR_NAME(mr_round)(MR_FLOAT x) {
    const MR_FLOAT below = MR_FLOOR(x);
    return x - below >= 0.5F ? below + 1.0F : below + 0.0F;
}

/* A NaN on either side gives NaN. */
MR_FUNCTION MR_FLOAT MR_NAME(mr_minimum)(MR_FLOAT a, MR_FLOAT b) {
    return a < b ? a : (a >= b ? b : a + b);
}

MR_FUNCTION MR_FLOAT MR_NAME(mr_maximum)(MR_FLOAT a, MR_FLOAT b) {
    return a > b ? a : (a <= b ? b : a + b);
}

#undef MR_NAME
#undef MR_INT
#undef MR_FLOAT
#undef MR_SIGNED
#undef MR_UNSIGNED
#undef MR_TRUNCATE
