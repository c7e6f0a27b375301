/* Longs and doubles in lanes, in C and OpenCL C.
 *
 * A wide value for each lane fills two of the processor's vectors, its halves. GCC would keep one
 * vector of twice the size in memory, so the halves are members of a struct, and every operation is
 * a function.
 *
 * On a tape, a wide value is one slot of low words and one of high words, so that it moves as any
 * two scalars do. Joining and splitting those takes shuffles. A filter's own arrays are spared
 * them: there the two slots simply hold the two halves, and are accessed whole. */

typedef struct __attribute__((may_alias)) {
    HALF(long) first, second;
} Longs;

#define WHOLE(Type, slots) (*(SLOTS Type *)(slots))

#define MR_NAME(name) name##_half
#define MR_WIDTH 64
#define MR_INT HALF(long)
#ifdef WITH_DOUBLES
#define MR_FLOAT HALF(double)
#endif
#define MR_SIGNED(x) AS_HALF(long, x)
#define MR_UNSIGNED(x) AS_HALF(ulong, x)
#define MR_TRUNCATE(x) CONVERT_HALF(long, x)
#define MR_FLOOR ON_HALF(floor)
#define MR_FMA ON_HALF(fma)
#include "common/arithmetic.h"

/* These give each lane's place in two vectors of words, end to end. */
#define FIRST_PAIRS(lane) (0x##lane / 2 + 0x##lane % 2 * LANES)
#define SECOND_PAIRS(lane) (0x##lane / 2 + 0x##lane % 2 * LANES + LANES / 2)
#define LOW_WORDS(lane) (2 * 0x##lane)
#define HIGH_WORDS(lane) (2 * 0x##lane + 1)

#define UNARY(Type, name, function)                                                                \
    MR_FUNCTION Type name(Type a) {                                                                \
        return (Type){function(a.first), function(a.second)};                                      \
    }
#define BINARY(Type, name, function)                                                               \
    MR_FUNCTION Type name(Type a, Type b) {                                                        \
        return (Type){function(a.first, b.first), function(a.second, b.second)};                   \
    }
#define INFIX(Type, name, sign)                                                                    \
    MR_FUNCTION Type name(Type a, Type b) {                                                        \
        return (Type){a.first sign b.first, a.second sign b.second};                               \
    }

/* With two lanes a half is a scalar in OpenCL, whose comparisons give 1 and not a mask. */
#if LANES == 2 && defined(__OPENCL_VERSION__)
#define MASK_OF(comparison) (-(long)(comparison))
#else
#define MASK_OF(comparison) (comparison)
#endif
#define COMPARISON(Type, name, sign)                                                               \
    MR_FUNCTION Ints name(Type a, Type b) {                                                        \
        return low_longs((Longs){MASK_OF(a.first sign b.first), MASK_OF(a.second sign b.second)}); \
    }

/* An index counts slots, each of which has room for the values of half of the lanes. */
#define EACH_ELEMENT(statement)                                                                    \
    Slot places;                                                                                   \
    places.i = index * (LANES / 2);                                                                \
    for (int lane = 0; lane < LANES; lane++)                                                       \
    statement
#define ELEMENT(space, type, array, lane) ((space Any##type *)(array))[places.lanes[lane] + (lane)]
#define GATHER_AND_SCATTER(Type, type, name, space)                                                \
    MR_FUNCTION Type gather_##name##_##type##s(space const void *array, Ints index) {              \
        Type value;                                                                                \
        EACH_ELEMENT(((Any##type *)&value)[lane] = ELEMENT(space const, type, array, lane));       \
        return value;                                                                              \
    }                                                                                              \
    MR_FUNCTION void scatter_##name##_##type##s(space void *array, Ints index, Type value) {       \
        EACH_ELEMENT(ELEMENT(space, type, array, lane) = ((Any##type *)&value)[lane]);             \
    }

/* What both types have. */
#define DEFINE_WIDE(Type, type)                                                                    \
    typedef type __attribute__((may_alias)) Any##type;                                             \
    MR_FUNCTION Type spread_##type##s(type x) {                                                    \
        return (Type){SPREAD_HALF(type, x), SPREAD_HALF(type, x)};                                 \
    }                                                                                              \
    MR_FUNCTION Type join_##type##s(Ints low, Ints high) {                                         \
        return (Type){AS_HALF(type, SHUFFLE(low, high, FIRST_PAIRS)),                              \
                      AS_HALF(type, SHUFFLE(low, high, SECOND_PAIRS))};                            \
    }                                                                                              \
    MR_FUNCTION Ints low_##type##s(Type a) {                                                       \
        return SHUFFLE(AS_INTS(a.first), AS_INTS(a.second), LOW_WORDS);                            \
    }                                                                                              \
    MR_FUNCTION Ints high_##type##s(Type a) {                                                      \
        return SHUFFLE(AS_INTS(a.first), AS_INTS(a.second), HIGH_WORDS);                           \
    }                                                                                              \
    MR_FUNCTION Type select_##type##s(Ints mask, Type yes, Type no) {                              \
        const Longs wide = join_longs(mask, mask);                                                 \
        return (Type){MR_SELECT(HALF(type), wide.first, yes.first, no.first),                      \
                      MR_SELECT(HALF(type), wide.second, yes.second, no.second)};                  \
    }                                                                                              \
    MR_FUNCTION Floats floats_from_##type##s(Type a) {                                             \
        return BOTH_HALVES(Floats, float, CONVERT_HALF(float, a.first),                            \
                           CONVERT_HALF(float, a.second));                                         \
    }                                                                                              \
    MR_FUNCTION Type type##s_from_ints(Ints a) {                                                   \
        return (Type){CONVERT_HALF(type, HALF_OF(int, a, 0)),                                      \
                      CONVERT_HALF(type, HALF_OF(int, a, 1))};                                     \
    }                                                                                              \
    COMPARISON(Type, less_##type##s, <)                                                            \
    COMPARISON(Type, less_equal_##type##s, <=)                                                     \
    COMPARISON(Type, greater_##type##s, >)                                                         \
    COMPARISON(Type, greater_equal_##type##s, >=)                                                  \
    COMPARISON(Type, equal_##type##s, ==)                                                          \
    COMPARISON(Type, not_equal_##type##s, !=)                                                      \
    GATHER_AND_SCATTER(Type, type, private, )                                                      \
    GATHER_AND_SCATTER(Type, type, slots, SLOTS)

DEFINE_WIDE(Longs, long)
UNARY(Longs, negate_longs, mr_negate_half)
UNARY(Longs, complement_longs, ~)
UNARY(Longs, popcount_longs, mr_popcount_half)
BINARY(Longs, add_longs, mr_add_half)
BINARY(Longs, subtract_longs, mr_subtract_half)
BINARY(Longs, multiply_longs, mr_multiply_half)
BINARY(Longs, divide_longs, mr_divide_half)
BINARY(Longs, remainder_longs, mr_remainder_half)
BINARY(Longs, shift_left_longs, mr_shift_left_half)
BINARY(Longs, shift_right_longs, mr_shift_right_half)
INFIX(Longs, and_longs, &)
INFIX(Longs, or_longs, |)
INFIX(Longs, xor_longs, ^)

#ifdef WITH_DOUBLES

typedef struct __attribute__((may_alias)) {
    HALF(double) first, second;
} Doubles;

DEFINE_WIDE(Doubles, double)
UNARY(Doubles, negate_doubles, -)
UNARY(Doubles, round_doubles, mr_round_half)
BINARY(Doubles, min_doubles, mr_minimum_half)
BINARY(Doubles, max_doubles, mr_maximum_half)
INFIX(Doubles, add_doubles, +)
INFIX(Doubles, subtract_doubles, -)
INFIX(Doubles, multiply_doubles, *)
INFIX(Doubles, divide_doubles, /)

#define OF_ONE(name) UNARY(Doubles, name##_doubles, ON_HALF(name))
#define OF_TWO(name) BINARY(Doubles, name##_doubles, ON_HALF(name))
#define EACH_FUNCTION(F, G)                                                                        \
    F(fabs)                                                                                        \
    F(sqrt)                                                                                        \
    F(rint)                                                                                        \
    F(floor)                                                                                       \
    F(ceil)                                                                                        \
    F(sin)                                                                                         \
    F(cos)                                                                                         \
    F(tan)                                                                                         \
    F(asin)                                                                                        \
    F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(exp) F(log) F(log2) F(log10) G(atan2) G(pow) G(fmod)
EACH_FUNCTION(OF_ONE, OF_TWO)

MR_FUNCTION Doubles fma_doubles(Doubles a, Doubles b, Doubles c) {
    return (Doubles){mr_fma_half(a.first, b.first, c.first),
                     mr_fma_half(a.second, b.second, c.second)};
}

MR_FUNCTION Doubles doubles_from_floats(Floats a) {
    return (Doubles){CONVERT_HALF(double, HALF_OF(float, a, 0)),
                     CONVERT_HALF(double, HALF_OF(float, a, 1))};
}

MR_FUNCTION Doubles doubles_from_longs(Longs a) {
    return (Doubles){CONVERT_HALF(double, a.first), CONVERT_HALF(double, a.second)};
}

MR_FUNCTION Longs longs_from_doubles(Doubles a) {
    return (Longs){mr_to_int_half(a.first), mr_to_int_half(a.second)};
}

#endif
