/* The prelude for CUDA. It gives the spellings of opencl.inc a meaning in CUDA C++, and defines the
 * functions of OpenCL C that kernels call. It includes no header, since NVRTC has none.
 *
 * The compiler has chosen which multiply-adds are fused, so give nvcc --fmad=false. */

/* Code from the user's program may be idle or odd, and is still valid. */
#ifdef __CUDACC__
#pragma nv_diag_suppress 39, 68, 177, 186, 550
#endif

#ifndef INFINITY
#define INFINITY (1.0F / 0.0F)
#define NAN (0.0F / 0.0F)
#endif

/* A pointer does not say which memory it is in. */
#define GLOBAL
#define LOCAL
#define CONSTANT
#define PRIVATE
#define CONSTANT_DATA static __constant__ const
#define LOCAL_DATA __shared__
#define restrict __restrict__

#define KERNEL extern "C" __global__
/* The second bound is the fewest blocks on a multiprocessor, or 0 for the assembler to choose. Left
 * to choose for a small block, it spills registers to make room for dozens. */
#define GROUP_OF(size) __launch_bounds__(size, (size) <= 64)
#define LOCAL_PARAMETER
extern __shared__ int4 local_memory[];

#define UNROLL _Pragma("unroll")
#define FUNCTION static __device__
#define MR_FUNCTION static __device__ __forceinline__
#define SHARED static __device__ __noinline__
#define JOB MR_FUNCTION
#define MR_SELECT(Type, condition, yes, no) ((condition) ? (Type)(yes) : (Type)(no))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;

typedef union {
    int i;
    float f;
} MrScalar;
typedef MrScalar Slot;

#define get_local_id(dimension) ((int)threadIdx.x)
#define get_group_id(dimension) ((int)blockIdx.x)
#define get_global_id(dimension) ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define get_global_size(dimension) ((int)(gridDim.x * blockDim.x))
#define barrier_local() __syncthreads()
#define barrier_global() __syncthreads()
#define WRITE_QUAD(quad, x, y, z, w) (*(quad) = make_int4(x, y, z, w))
#define atomic_or atomicOr
#define atomic_inc(pointer) atomicAdd(pointer, 1)

#define convert_int(x) ((int)(x))
#define as_uint(x) ((uint)as_int(x))
#define as_long __double_as_longlong
#define as_double __longlong_as_double
#define as_float(x) __int_as_float(as_int(x))

MR_FUNCTION int as_int(int x) {
    return x;
}

MR_FUNCTION int as_int(uint x) {
    return (int)x;
}

MR_FUNCTION int as_int(float x) {
    return __float_as_int(x);
}
