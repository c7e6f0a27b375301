/* What CUDA C++ has built in, in plain C++. compile.py puts it before a kernel's text. Whatever is
 * missing here, such as inline PTX, is an error there. */
extern "C" {
#include "kernel.h"
}

#define __device__
#define __host__
#define __constant__
#define __restrict__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_trap())

typedef __SIZE_TYPE__ size_t;

static const StandInIndex &threadIdx = stand_in_place.thread, &blockIdx = stand_in_place.block;
static const StandInIndex &blockDim = stand_in_place.block_size;
static const StandInIndex &gridDim = stand_in_place.grid_size;
static const int warpSize = STAND_IN_WARP;

/* Vectors. The compiler checks the alignment of every access. */
#define STAND_IN_VECTORS(name, Type)                                                               \
    struct alignas(2 * sizeof(Type)) name##2 {                                                     \
        Type x, y;                                                                                 \
    };                                                                                             \
    struct alignas(4 * sizeof(Type)) name##4 {                                                     \
        Type x, y, z, w;                                                                           \
    };                                                                                             \
    inline name##2 make_##name##2(Type x, Type y) {                                                \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##4 make_##name##4(Type x, Type y, Type z, Type w) {                                \
        return {x, y, z, w};                                                                       \
    }
STAND_IN_VECTORS(char, signed char)
STAND_IN_VECTORS(uchar, unsigned char)
STAND_IN_VECTORS(short, short)
STAND_IN_VECTORS(ushort, unsigned short)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)
STAND_IN_VECTORS(float, float)

#define STAND_IN_FUNCTION(head, value)                                                             \
    __attribute__((always_inline)) inline head {                                                   \
        return value;                                                                              \
    }
#define STAND_IN_TEMPLATE(head, value) template <class T> STAND_IN_FUNCTION(head, value)

/* Maths. It is the host's library, so the last places may differ from a card's. */
#define STAND_IN_MATHS(name, parameters, arguments)                                                \
    STAND_IN_FUNCTION(float name##f parameters(float), __builtin_##name##f arguments)              \
    STAND_IN_FUNCTION(float name parameters(float), __builtin_##name##f arguments)                 \
    STAND_IN_FUNCTION(double name parameters(double), __builtin_##name arguments)
#define STAND_IN_ONE(Type) (Type a)
#define STAND_IN_TWO(Type) (Type a, Type b)
#define STAND_IN_THREE(Type) (Type a, Type b, Type c)
#define STAND_IN_UNARY(name) STAND_IN_MATHS(name, STAND_IN_ONE, (a))
#define STAND_IN_BINARY(name) STAND_IN_MATHS(name, STAND_IN_TWO, (a, b))
#define STAND_IN_ORDER(Result, First, Second)                                                      \
    STAND_IN_FUNCTION(Result min(First a, Second b), (Result)a < (Result)b ? a : b)                \
    STAND_IN_FUNCTION(Result max(First a, Second b), (Result)a > (Result)b ? a : b)

/* clang-format off */
STAND_IN_UNARY(sin) STAND_IN_UNARY(cos) STAND_IN_UNARY(tan) STAND_IN_UNARY(asin)
STAND_IN_UNARY(acos) STAND_IN_UNARY(atan) STAND_IN_UNARY(sinh) STAND_IN_UNARY(cosh)
STAND_IN_UNARY(tanh) STAND_IN_UNARY(exp) STAND_IN_UNARY(exp2) STAND_IN_UNARY(log)
STAND_IN_UNARY(log2) STAND_IN_UNARY(log10) STAND_IN_UNARY(sqrt) STAND_IN_UNARY(fabs)
STAND_IN_UNARY(floor) STAND_IN_UNARY(ceil) STAND_IN_UNARY(rint) STAND_IN_UNARY(round)
STAND_IN_UNARY(trunc) STAND_IN_BINARY(atan2) STAND_IN_BINARY(pow) STAND_IN_BINARY(fmin)
STAND_IN_BINARY(fmax) STAND_IN_BINARY(fmod) STAND_IN_BINARY(hypot) STAND_IN_BINARY(copysign)
STAND_IN_MATHS(fma, STAND_IN_THREE, (a, b, c))
STAND_IN_ORDER(int, int, int) STAND_IN_ORDER(unsigned, unsigned, unsigned)
STAND_IN_ORDER(unsigned, int, unsigned) STAND_IN_ORDER(unsigned, unsigned, int)
STAND_IN_ORDER(long long, long long, long long)
STAND_IN_FUNCTION(float min(float a, float b), fminf(a, b))
STAND_IN_FUNCTION(float max(float a, float b), fmaxf(a, b))
STAND_IN_FUNCTION(int abs(int a), a < 0 ? -a : a)
STAND_IN_FUNCTION(float abs(float a), fabsf(a))
STAND_IN_FUNCTION(bool isnan(float a), __builtin_isnan(a))
STAND_IN_FUNCTION(bool isnan(double a), __builtin_isnan(a))
STAND_IN_FUNCTION(bool isinf(float a), __builtin_isinf(a))
STAND_IN_FUNCTION(bool isfinite(float a), __builtin_isfinite(a))
STAND_IN_FUNCTION(float __fadd_rn(float a, float b), a + b)
STAND_IN_FUNCTION(float __fsub_rn(float a, float b), a - b)
STAND_IN_FUNCTION(float __fmul_rn(float a, float b), a * b)
STAND_IN_FUNCTION(float __fdiv_rn(float a, float b), a / b)
STAND_IN_FUNCTION(float __fsqrt_rn(float a), sqrtf(a))
STAND_IN_FUNCTION(float __fmaf_rn(float a, float b, float c), fmaf(a, b, c))
STAND_IN_FUNCTION(int __popc(unsigned a), __builtin_popcount(a))
STAND_IN_FUNCTION(int __ffs(int a), __builtin_ffs(a))
STAND_IN_FUNCTION(int __clz(int a), a ? __builtin_clz(a) : 32)
STAND_IN_FUNCTION(unsigned __umulhi(unsigned a, unsigned b), (unsigned long long)a * b >> 32)
STAND_IN_FUNCTION(int __float_as_int(float a), __builtin_bit_cast(int, a))
STAND_IN_FUNCTION(unsigned __float_as_uint(float a), __builtin_bit_cast(unsigned, a))
STAND_IN_FUNCTION(float __int_as_float(int a), __builtin_bit_cast(float, a))
STAND_IN_FUNCTION(float __uint_as_float(unsigned a), __builtin_bit_cast(float, a))
STAND_IN_FUNCTION(long long __double_as_longlong(double a), __builtin_bit_cast(long long, a))
STAND_IN_FUNCTION(double __longlong_as_double(long long a), __builtin_bit_cast(double, a))
STAND_IN_FUNCTION(float __int2float_rn(int a), (float)a)
STAND_IN_FUNCTION(int __float2int_rz(float a),
                  isnan(a) ? 0 : a >= 0x1p31F ? __INT_MAX__ : (int)fmaxf(a, -0x1p31F))
STAND_IN_FUNCTION(int __float2int_rn(float a), __float2int_rz(rintf(a)))
STAND_IN_TEMPLATE(T __ldg(const T *place), *place)
STAND_IN_TEMPLATE(T __ldcs(const T *place), *place)
STAND_IN_TEMPLATE(void __stcs(T *place, T value), (void)(*place = value))

/* One thread runs at a time, so every access is atomic and every fence holds. */
#define STAND_IN_ATOMIC(name, Type, next)                                                          \
    inline Type name(Type *place, Type value) {                                                    \
        const Type old = *place;                                                                   \
        *place = next;                                                                             \
        return old;                                                                                \
    }
#define STAND_IN_ATOMICS(name, next)                                                               \
    STAND_IN_ATOMIC(name, int, next) STAND_IN_ATOMIC(name, unsigned, next)
STAND_IN_ATOMICS(atomicAdd, old + value) STAND_IN_ATOMIC(atomicAdd, float, old + value)
STAND_IN_ATOMICS(atomicSub, old - value) STAND_IN_ATOMICS(atomicExch, value)
STAND_IN_ATOMICS(atomicOr, old | value) STAND_IN_ATOMICS(atomicAnd, old & value)
STAND_IN_ATOMICS(atomicXor, old ^ value) STAND_IN_ATOMICS(atomicMin, min(old, value))
STAND_IN_ATOMICS(atomicMax, max(old, value))
STAND_IN_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
inline void __threadfence() {}
inline void __threadfence_block() {}

STAND_IN_FUNCTION(void __syncthreads(int line = __builtin_LINE()), (void)stand_in_barrier(line, 0))
STAND_IN_FUNCTION(int __syncthreads_or(int vote, int line = __builtin_LINE()),
                  stand_in_barrier(line, vote) != 0)
STAND_IN_FUNCTION(void __syncwarp(unsigned mask = ~0U), (void)stand_in_exchange(mask, 0))

/* Lanes form groups of `width`. A source past the end of a lane's group gives the lane its own
 * value, and one that takes no part gives poison. */
template <class T> T stand_in_shuffle(unsigned mask, T value, int source, int width) {
    unsigned long long bits = 0;
    static_assert(sizeof value <= sizeof bits);
    __builtin_memcpy(&bits, &value, sizeof value);
    const StandInExchange met = stand_in_exchange(mask, bits);
    if (source > (int)(stand_in_place.lane | (width - 1)))
        return value;
    bits = met.lanes >> source & 1 ? met.values[source] : 0x7FF9A5A57FF9A5A5;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}
#define STAND_IN_SHUFFLE(name, source)                                                             \
    template <class T> T name(unsigned mask, T value, int operand, int width = STAND_IN_WARP) {    \
        const int lane = stand_in_place.lane, first = lane & -width;                               \
        return stand_in_shuffle(mask, value, source, width);                                       \
    }
STAND_IN_SHUFFLE(__shfl_sync, first + (operand & (width - 1)))
STAND_IN_SHUFFLE(__shfl_up_sync, lane - operand < first ? lane : lane - operand)
STAND_IN_SHUFFLE(__shfl_down_sync, lane + operand)
STAND_IN_SHUFFLE(__shfl_xor_sync, lane ^ operand)

inline unsigned __ballot_sync(unsigned mask, int vote) {
    const StandInExchange met = stand_in_exchange(mask, vote != 0);
    unsigned votes = 0;
    for (int lane = 0; lane < STAND_IN_WARP; lane++)
        votes |= (met.lanes >> lane & met.values[lane] & 1) << lane;
    return votes;
}
STAND_IN_FUNCTION(int __any_sync(unsigned mask, int vote), __ballot_sync(mask, vote) != 0)
STAND_IN_FUNCTION(int __all_sync(unsigned mask, int vote), __ballot_sync(mask, !vote) == 0)
/* clang-format on */

/* compile.py describes each kernel to the driver with these. */
template <class T> constexpr int stand_in_is_pointer = 0;
template <class T> constexpr int stand_in_is_pointer<T *> = 1;

template <auto function, class... Parameters> struct StandInCall {
    template <int... numbers> static void run(void **arguments) {
        function(*(Parameters *)arguments[numbers]...);
    }
};

template <auto function, class... Parameters>
constexpr StandInKernel stand_in_describe(void (*)(Parameters...), int flushes,
                                          int most_threads = 1024, int = 0) {
    constexpr int count = sizeof...(Parameters);
    return {StandInCall<function, Parameters...>::template run<__integer_pack(count)...>,
            most_threads,
            flushes,
            count,
            {{sizeof(Parameters), stand_in_is_pointer<Parameters>}...}};
}
