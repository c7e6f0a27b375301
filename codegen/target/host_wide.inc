/* What wide_lanes.inc builds on, in the C of GCC and Clang. */

#define HALF(type) type##_half
#define DEFINE_HALF(name, type)                                                                    \
    typedef type name __attribute__((vector_size(sizeof(type) * LANES / 2)))
DEFINE_HALF(int_half, int);
DEFINE_HALF(float_half, float);
DEFINE_HALF(long_half, long);
DEFINE_HALF(ulong_half, unsigned long);
DEFINE_HALF(double_half, double);

#define AS_HALF(type, x) ((HALF(type))(x))
#define CONVERT_HALF(type, x) __builtin_convertvector(x, HALF(type))
#define SPREAD_HALF(type, x) SPREAD(HALF(type), x)
#define HALVES(Type, type)                                                                         \
    union {                                                                                        \
        Type whole;                                                                                \
        HALF(type) halves[2];                                                                      \
    }
#define HALF_OF(type, vector, which) ((HALVES(__typeof__(vector), type)){vector}).halves[which]
#define BOTH_HALVES(Type, type, first, second)                                                     \
    ((HALVES(Type, type)){.halves = {first, second}}).whole
#define ON_HALF(name) name##_half

#define EACH_OF_HALF(value)                                                                        \
    for (int i = 0; i < LANES / 2; i++)                                                            \
        a[i] = value;                                                                              \
    return a

MR_FUNCTION double_half fma_half(double_half a, double_half b, double_half c) {
#ifdef WIDE_MULTIPLY_ADD
    return WIDE_MULTIPLY_ADD(a, b, c);
#else
    EACH_OF_HALF(fma(a[i], b[i], c[i]));
#endif
}

MR_FUNCTION double_half fabs_half(double_half a) {
    return (double_half)((long_half)a & INT64_MAX);
}

#define BY_LANE_OF_HALF_1(name)                                                                    \
    static double_half name##_half(double_half a) {                                                \
        EACH_OF_HALF(name(a[i]));                                                                  \
    }
#define BY_LANE_OF_HALF_2(name)                                                                    \
    static double_half name##_half(double_half a, double_half b) {                                 \
        EACH_OF_HALF(name(a[i], b[i]));                                                            \
    }

#ifdef WIDE_INSTRUCTION
#define EXACT_ON_HALF(name, on_x86, on_arm)                                                        \
    MR_FUNCTION double_half name##_half(double_half a) {                                           \
        __asm__(WIDE_INSTRUCTION(on_x86, on_arm) : "=" REGISTER(a) : REGISTER(a));                 \
        return a;                                                                                  \
    }
#else
#define EXACT_ON_HALF(name, on_x86, on_arm) BY_LANE_OF_HALF_1(name)
#endif

EXACT_ON_HALF(sqrt, "vsqrtpd", "fsqrt")
EXACT_ON_HALF(rint, ROUNDING "pd $8,", "frintn")
EXACT_ON_HALF(floor, ROUNDING "pd $9,", "frintm")
EXACT_ON_HALF(ceil, ROUNDING "pd $10,", "frintp")
BY_LANE_OF_HALF_2(fmod)

#define HALF_IN_LIBMVEC_1(name)                                                                    \
    double_half name##_half(double_half) __asm__(WIDE_MATHS_PREFIX "v_" #name)                     \
        __attribute__((const, nothrow));
#define HALF_IN_LIBMVEC_2(name)                                                                    \
    double_half name##_half(double_half, double_half) __asm__(WIDE_MATHS_PREFIX "vv_" #name)       \
        __attribute__((const, nothrow));

#if defined(MATHS_PREFIX) && __GLIBC_MINOR__ >= GLIBC_OF_FIRST_MATHS
FIRST_MATHS(HALF_IN_LIBMVEC_1)
HALF_IN_LIBMVEC_1(sin)
HALF_IN_LIBMVEC_1(cos)
#else
FIRST_MATHS(BY_LANE_OF_HALF_1)
BY_LANE_OF_HALF_1(sin)
BY_LANE_OF_HALF_1(cos)
#endif
#if defined(MATHS_PREFIX) && __GLIBC_MINOR__ >= GLIBC_OF_ALL_MATHS
LATER_MATHS(HALF_IN_LIBMVEC_1, HALF_IN_LIBMVEC_2)
HALF_IN_LIBMVEC_2(atan2)
#else
LATER_MATHS(BY_LANE_OF_HALF_1, BY_LANE_OF_HALF_2)
BY_LANE_OF_HALF_2(atan2)
#endif
