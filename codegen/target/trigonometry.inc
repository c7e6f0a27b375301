/* sin, cos and atan2 of a vector of floats, within 3 ulps. Oscillators and demodulators spend most
 * of their time here. Inline, these keep the caller's registers, and a sine and a cosine of one
 * angle share their work. The polynomials are minimax fits to the relative error.
 *
 * No lane's result depends on another lane, since segments must agree wherever they run. */

#define TERM(sum, square, coefficient) fma_lanes(sum, square, SPREAD(Floats, coefficient))

/* These replace the lanes that the polynomials do not cover. */
__attribute__((noinline, cold, const, unused)) static Floats far_sine(Floats a, Floats near,
                                                                      Ints is_near, int quarters) {
    for (int i = 0; i < LANES; i++)
        if (!is_near[i])
            near[i] = quarters ? cosf(a[i]) : sinf(a[i]);
    return near;
}

__attribute__((noinline, cold, const, unused)) static Floats far_atan2(Floats y, Floats x,
                                                                       Floats near, Ints is_near) {
    for (int i = 0; i < LANES; i++)
        if (!is_near[i])
            near[i] = atan2f(y[i], x[i]);
    return near;
}

/* The sine of an angle and 0 or 1 quarter turns. */
MR_FUNCTION Floats sine_lanes(Floats a, int quarters) {
    /* Adding this rounds to a whole number, and leaves that in the low bits. */
    const Floats rounder = SPREAD(Floats, 0x1.8p23f);
    const Floats size = fabs_lanes(a);
    const Floats rounded = fma_lanes(size, SPREAD(Floats, 0x1.45f306p-1f), rounder);
    const Floats count = rounded - rounder;
    /* Takes off so many times pi / 2, which is in three parts. */
    Floats rest = fma_lanes(count, SPREAD(Floats, -0x1.921fb6p0f), size);
    rest = fma_lanes(count, SPREAD(Floats, 0x1.777a5cp-25f), rest);
    rest = fma_lanes(count, SPREAD(Floats, 0x1.ee59dap-50f), rest);

    const Floats square = rest * rest;
    Floats sine = TERM(SPREAD(Floats, -0.000195030691f), square, 0.00833207089f);
    sine = fma_lanes(TERM(sine, square, -0.166666538f), square * rest, rest);
    Floats cosine = TERM(SPREAD(Floats, 2.43677005e-05f), square, -0.00138865097f);
    cosine = TERM(TERM(TERM(cosine, square, 0.0416666158f), square, -0.5f), square, 1.0f);

    const Ints is_odd = (Ints)((Unsigneds)rounded << 31) < 0;
    const Ints magnitude = quarters ? blend(is_odd, (Ints)sine, (Ints)cosine)
                                    : blend(is_odd, (Ints)cosine, (Ints)sine);
    const Ints sign =
        (Ints)(((Unsigneds)rounded + quarters) << 30) ^ (quarters ? (Ints){0} : (Ints)a);
    const Floats near = (Floats)(magnitude ^ (sign & INT32_MIN));
    const Ints is_near = size < 0x1p17f;
    return __builtin_expect(any_lane(~is_near), 0) ? far_sine(a, near, is_near, quarters) : near;
}

MR_FUNCTION Floats sin_lanes(Floats a) {
    return sine_lanes(a, 0);
}

MR_FUNCTION Floats cos_lanes(Floats a) {
    return sine_lanes(a, 1);
}

MR_FUNCTION Floats atan2_lanes(Floats y, Floats x) {
    /* The bits of magnitudes are in order, with infinity and then NaN at the top. */
    const Ints across = (Ints)fabs_lanes(x);
    const Ints up = (Ints)fabs_lanes(y);
    const Ints is_steep = up > across;
    const Ints larger = blend(is_steep, up, across);
    /* Zero is divided by 1. */
    const Floats ratio =
        (Floats)(across ^ up ^ larger) / (Floats)(larger | ((larger == 0) & 0x3f800000));

    const Floats square = ratio * ratio;
    Floats sum = TERM(SPREAD(Floats, 0.00292068766f), square, -0.0163679104f);
    sum =
        TERM(TERM(TERM(sum, square, 0.0432118326f), square, -0.0755221248f), square, 0.106660038f);
    sum = TERM(TERM(TERM(sum, square, -0.142110556f), square, 0.199937731f), square, -0.333331525f);
    Floats angle = fma_lanes(sum, square * ratio, ratio);

    angle = (Floats)blend(is_steep, (Ints)(0x1.921fb6p0f - angle), (Ints)angle);
    angle = (Floats)blend((Ints)x < 0, (Ints)(0x1.921fb6p1f - angle), (Ints)angle);
    const Floats near = (Floats)((Ints)angle | ((Ints)y & INT32_MIN));
    const Ints is_near = larger < 0x7f800000;
    return __builtin_expect(any_lane(~is_near), 0) ? far_atan2(y, x, near, is_near) : near;
}

#undef TERM
