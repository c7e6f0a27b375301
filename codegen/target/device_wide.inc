/* Longs and doubles on a device. Nothing names a double unless WITH_DOUBLES is defined, since a
 * device may have none. */

#if defined(WITH_DOUBLES) && defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define MR_NAME(name) name##_wide
#define MR_WIDTH 64
#define MR_INT long
#ifdef WITH_DOUBLES
#define MR_FLOAT double
#endif
#define MR_SIGNED(x) ((long)(x))
#define MR_UNSIGNED(x) ((unsigned long)(x))
#define MR_TRUNCATE(x) ((long)(x))
#define MR_FLOOR floor
#define MR_FMA fma
#include "common/arithmetic.h"

#include "codegen/target/words.inc"

#if LANES > 1

/* What wide_lanes.inc builds on. */
#if LANES == 2
#define HALF(type) type
#elif LANES == 4
#define HALF(type) type##2
#elif LANES == 8
#define HALF(type) type##4
#else
#define HALF(type) type##8
#endif

#define AS_HALF(type, x) JOIN(as_, HALF(type))(x)
#define CONVERT_HALF(type, x) JOIN(convert_, HALF(type))(x)
#define SPREAD_HALF(type, x) ((HALF(type))(x))
#define HALF_OF(type, whole, which) ((which) ? (whole).hi : (whole).lo)
#define BOTH_HALVES(Type, type, first, second) ((Type)(first, second))
#define ON_HALF(name) name

#endif

/* PoCL 3.1's fmod of doubles gives wrong results for some values, and never returns for others. */
#if defined(WITH_DOUBLES) && defined(POCL_DEVICE_ADDRESS_BITS)
#define OVERLOADED static WHOLE_VECTORS __attribute__((overloadable))

OVERLOADED float exact_fmod(float a, float b) {
    return fmod(a, b);
}

/* Long division, in which no step rounds. */
OVERLOADED double exact_fmod(double a, double b) {
    const double divisor = fabs(b);
    double rest = fabs(a), step = divisor;
    if (!(rest < INFINITY && divisor > 0))
        return NAN;
    if (rest < divisor)
        return a;
    while (step + step <= rest)
        step += step;
    for (; step >= divisor; step *= 0.5)
        rest -= rest >= step ? step : 0;
    return copysign(rest, a);
}

#if LANES > 1
OVERLOADED Floats exact_fmod(Floats a, Floats b) {
    return fmod(a, b);
}
#endif

#if LANES > 2
OVERLOADED HALF(double) exact_fmod(HALF(double) a, HALF(double) b) {
    for (int lane = 0; lane < LANES / 2; lane++)
        a[lane] = exact_fmod(a[lane], b[lane]);
    return a;
}
#endif

#undef fmod
#define fmod exact_fmod
#endif
