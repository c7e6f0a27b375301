/* The types and vector spellings of host code with LANES lanes, in the C of GCC and Clang. They are
 * those that opencl.inc defines for a device. Each operation has a portable form, which goes lane
 * by lane, and is one instruction where the vector is one of the processor's own. */

typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Unsigneds __attribute__((vector_size(4 * LANES)));
typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t UnalignedInts __attribute__((vector_size(4 * LANES), aligned(4)));

/* A scalar for each lane. */
typedef union {
    Ints i;
    Floats f;
    int lanes[LANES];
} Slot;

#define INTS(...) ((Ints){__VA_ARGS__})
#define LANE(vector, lane) (vector)[0x##lane]
#define AS_INTS(x) ((Ints)(x))
#define AS_FLOATS(x) ((Floats)(x))
#define TO_FLOATS(x) __builtin_convertvector(x, Floats)
#define MR_UNSIGNED_LANES(x) ((Unsigneds)(x))
#define LOAD(space, pointer) (*(const UnalignedInts *)(pointer))
#define STORE(value, pointer) (*(UnalignedInts *)(pointer) = (value))
#define PREFETCH(pointer) __builtin_prefetch(pointer)

#ifdef __clang__
#define SHUFFLE(a, b, INDEX) __builtin_shufflevector(a, b, EACH_LANE(INDEX))
#else
#define SHUFFLE(a, b, INDEX) __builtin_shuffle(a, b, INTS(EACH_LANE(INDEX)))
#define PERMUTE __builtin_shuffle
#endif

/* Subtracting zero changes no value, not even -0, and gives a scalar to every lane. */
#define SPREAD(Type, x) ((x) - (Type){0})

#undef MR_SELECT
#define BLEND_OF(Type) _Generic((Type){0}, Floats : blend_floats, default : blend)
#define MR_SELECT(Type, mask, yes, no)                                                             \
    ((Type)BLEND_OF(Type)((Ints)(mask), (Ints)SPREAD(Type, yes), (Ints)SPREAD(Type, no)))

#define LANE_BY_LANE(value)                                                                        \
    for (int i = 0; i < LANES; i++)                                                                \
        a[i] = value;                                                                              \
    return a

#if defined(__x86_64__) && PROCESSOR_WIDTH >= 8 && LANES >= 4 && LANES <= PROCESSOR_WIDTH

#if LANES == 16
#define MULTIPLY_ADD(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#define SIGN_BITS(mask) __builtin_ia32_cvtd2mask512(mask)
#define WIDE_MULTIPLY_ADD(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4)
#define ROUNDING "vrndscale"
#define REGISTER "v"
#define MATHS_PREFIX "_ZGVeN16"
#define WIDE_MATHS_PREFIX "_ZGVeN8"
#else
#if LANES == 8
#define MULTIPLY_ADD __builtin_ia32_vfmaddps256
#define SIGN_BITS(mask) __builtin_ia32_movmskps256((Floats)(mask))
#define BLEND __builtin_ia32_blendvps256
#define MATHS_PREFIX "_ZGVdN8"
#define WIDE_MULTIPLY_ADD __builtin_ia32_vfmaddpd256
#define WIDE_MATHS_PREFIX "_ZGVdN4"
#else
#define MULTIPLY_ADD __builtin_ia32_vfmaddps
#define SIGN_BITS(mask) __builtin_ia32_movmskps((Floats)(mask))
#define BLEND __builtin_ia32_blendvps
#define MATHS_PREFIX "_ZGVbN4"
#define WIDE_MULTIPLY_ADD __builtin_ia32_vfmaddpd
#define WIDE_MATHS_PREFIX "_ZGVbN2"
#endif
#define ROUNDING "vround"
#define REGISTER "x"
#endif
#define INSTRUCTION(on_x86, on_arm) on_x86 " %1, %0"
#define WIDE_INSTRUCTION INSTRUCTION
#define GLIBC_OF_FIRST_MATHS 22
#define GLIBC_OF_ALL_MATHS 35

#elif defined(__aarch64__) && LANES == 4

#define MULTIPLY_ADD(a, b, c)                                                                      \
    ({                                                                                             \
        __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));                            \
        c;                                                                                         \
    })
#define REGISTER "w"
#define MATHS_PREFIX "_ZGVnN4"
#define WIDE_MATHS_PREFIX "_ZGVnN2"
#define INSTRUCTION(on_x86, on_arm) on_arm " %0.4s, %1.4s"
#define WIDE_INSTRUCTION(on_x86, on_arm) on_arm " %0.2d, %1.2d"
#define GLIBC_OF_FIRST_MATHS 38
#define GLIBC_OF_ALL_MATHS 40

#endif

#ifdef __has_builtin
#if __has_builtin(__builtin_elementwise_fma)
#undef MULTIPLY_ADD
#undef WIDE_MULTIPLY_ADD
#define MULTIPLY_ADD __builtin_elementwise_fma
#define WIDE_MULTIPLY_ADD __builtin_elementwise_fma
#endif
#endif

/* In this form, compilers find the minima and maxima of ints. */
MR_FUNCTION Ints blend(Ints mask, Ints yes, Ints no) {
    return (mask & yes) | (~mask & no);
}

MR_FUNCTION Ints blend_floats(Ints mask, Ints yes, Ints no) {
#ifdef BLEND
    return (Ints)BLEND((Floats)no, (Floats)yes, (Floats)mask);
#else
    return blend(mask, yes, no);
#endif
}

MR_FUNCTION Floats fma_lanes(Floats a, Floats b, Floats c) {
#ifdef MULTIPLY_ADD
    return MULTIPLY_ADD(a, b, c);
#else
    LANE_BY_LANE(fmaf(a[i], b[i], c[i]));
#endif
}

MR_FUNCTION bool any_lane(Ints mask) {
#ifdef SIGN_BITS
    return SIGN_BITS(mask) != 0;
#else
    int any = 0;
    for (int i = 0; i < LANES; i++)
        any |= mask[i];
    return any != 0;
#endif
}

MR_FUNCTION Floats fabs_lanes(Floats a) {
    return (Floats)((Ints)a & INT32_MAX);
}

#define BY_LANE_1(name)                                                                            \
    static Floats name##_lanes(Floats a) {                                                         \
        LANE_BY_LANE(name##f(a[i]));                                                               \
    }
#define BY_LANE_2(name)                                                                            \
    static Floats name##_lanes(Floats a, Floats b) {                                               \
        LANE_BY_LANE(name##f(a[i], b[i]));                                                         \
    }

#ifdef INSTRUCTION
#define EXACT(name, on_x86, on_arm)                                                                \
    MR_FUNCTION Floats name##_lanes(Floats a) {                                                    \
        __asm__(INSTRUCTION(on_x86, on_arm) : "=" REGISTER(a) : REGISTER(a));                      \
        return a;                                                                                  \
    }
#else
#define EXACT(name, on_x86, on_arm) BY_LANE_1(name)
#endif

EXACT(sqrt, "vsqrtps", "fsqrt")
EXACT(rint, ROUNDING "ps $8,", "frintn")
EXACT(floor, ROUNDING "ps $9,", "frintm")
EXACT(ceil, ROUNDING "ps $10,", "frintp")
BY_LANE_2(fmod)

/* glibc's libmvec has these under the names of the vector function ABI, and -lm links it. They are
 * within 4 ulps, and pass special values to the scalar functions. */
#define IN_LIBMVEC_1(name)                                                                         \
    Floats name##_lanes(Floats) __asm__(MATHS_PREFIX "v_" #name "f")                               \
        __attribute__((const, nothrow));
#define IN_LIBMVEC_2(name)                                                                         \
    Floats name##_lanes(Floats, Floats) __asm__(MATHS_PREFIX "vv_" #name "f")                      \
        __attribute__((const, nothrow));

#define FIRST_MATHS(F) F(exp) F(log)
#define LATER_MATHS(F, G)                                                                          \
    F(tan) F(asin) F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(log2) F(log10) G(pow)

/* A loop carries a difference in the last place along, and may magnify it. With EXACT_MATHS the
 * lanes therefore call the functions that plain code does. */
#ifdef EXACT_MATHS
#undef MATHS_PREFIX
#endif

#ifdef MATHS_PREFIX
#include "codegen/target/trigonometry.inc"
#else
BY_LANE_1(sin)
BY_LANE_1(cos)
BY_LANE_2(atan2)
#endif
#if defined(MATHS_PREFIX) && __GLIBC_MINOR__ >= GLIBC_OF_FIRST_MATHS
FIRST_MATHS(IN_LIBMVEC_1)
#else
FIRST_MATHS(BY_LANE_1)
#endif
#if defined(MATHS_PREFIX) && __GLIBC_MINOR__ >= GLIBC_OF_ALL_MATHS
LATER_MATHS(IN_LIBMVEC_1, IN_LIBMVEC_2)
#else
LATER_MATHS(BY_LANE_1, BY_LANE_2)
#endif

#define MR_FLOOR floor_lanes
#define MR_FMA fma_lanes
#define MR_NAME(name) name##_lanes
#define MR_WIDTH 32
#define MR_INT Ints
#define MR_FLOAT Floats
#define MR_SIGNED AS_INTS
#define MR_UNSIGNED MR_UNSIGNED_LANES
#define MR_TRUNCATE(x) __builtin_convertvector(x, Ints)
#include "common/arithmetic.h"
