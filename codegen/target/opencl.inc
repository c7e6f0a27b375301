/* The prelude for OpenCL, for kernels with LANES lanes. Whatever a GPU's kernels use of this file
 * or of OpenCL's own functions, cuda.inc must define too. */

/* The compiler has chosen which multiply-adds are fused. */
#pragma OPENCL FP_CONTRACT OFF

/* Address spaces: of what a pointer points to, and of an array that is being defined. */
#define GLOBAL global
#define LOCAL local
#define CONSTANT constant
#define PRIVATE private
#define CONSTANT_DATA constant
#define LOCAL_DATA local

/* Local memory is a kernel's last argument, since PoCL loses a local array that reaches a function
 * that is not inlined. */
#define KERNEL kernel WHOLE_VECTORS
#define GROUP_OF(size) __attribute__((reqd_work_group_size(size, 1, 1)))
#define LOCAL_PARAMETER , local int4 *local_memory
/* The conversion changes nothing. Without it, Oclgrind takes the store apart and then reports its
 * own first part as uninitialised. */
#define WRITE_QUAD(quad, x, y, z, w) (*(quad) = convert_int4((int4)(x, y, z, w)))
#define barrier_local() barrier(CLK_LOCAL_MEM_FENCE)
#define barrier_global() barrier(CLK_GLOBAL_MEM_FENCE)

#define UNROLL _Pragma("unroll")
/* Without this, LLVM splits 512-bit vectors in two even where the processor has them. */
#if defined(__clang__) && defined(__x86_64__)
#define WHOLE_VECTORS __attribute__((min_vector_width(32 * LANES)))
#else
#define WHOLE_VECTORS
#endif

/* Oclgrind lacks the intrinsic that LLVM leaves where it inlines a restricted pointer. */
#ifdef __SPIR__
#define restrict
#endif

#define FUNCTION static
#define MR_FUNCTION static inline WHOLE_VECTORS __attribute__((always_inline))
#define SHARED static WHOLE_VECTORS __attribute__((noinline))
/* PoCL 3.1 can drop the stores of a loop that only some work-items enter, if it is between barriers
 * in the same function. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define JOB SHARED
/* It builds such a function again for each kernel, and gains nothing by waiting for several loads.
 */
#define QUADS_IN_FLIGHT 1
#else
#define JOB MR_FUNCTION
#endif
#define MR_SELECT(Type, condition, yes, no) ((condition) ? (Type)(yes) : (Type)(no))
#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

typedef union {
    int i;
    float f;
} MrScalar;

#if LANES == 1
typedef MrScalar Slot;
#else
typedef JOIN(int, LANES) Ints;
typedef JOIN(float, LANES) Floats;

/* A scalar for each lane. */
typedef union {
    Ints i;
    Floats f;
    int lanes[LANES];
} Slot;

#define AS_INTS JOIN(as_int, LANES)
#define AS_FLOATS JOIN(as_float, LANES)
#define TO_INTS JOIN(convert_int, LANES)
#define TO_FLOATS JOIN(convert_float, LANES)
#define MR_UNSIGNED_LANES JOIN(as_uint, LANES)

#define INTS (Ints)
#define LANE(vector, lane) (vector).s##lane

/* PoCL's own functions for these work in halves, and then spill them. INDEX gives each lane's place
 * in the two vectors end to end. */
#ifdef __clang__
typedef Ints __attribute__((aligned(4))) UnalignedInts;
#define LOAD(space, pointer) (*(space const UnalignedInts *)(pointer))
#define STORE(value, pointer) (*(global UnalignedInts *)(pointer) = (value))
#define SHUFFLE(a, b, INDEX) __builtin_shufflevector(a, b, EACH_LANE(INDEX))
#else
#define LOAD(space, pointer) JOIN(vload, LANES)(0, pointer)
#define STORE(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#define SHUFFLE(a, b, INDEX) shuffle2(a, b, (JOIN(uint, LANES))(EACH_LANE(INDEX)))
#define PERMUTE(table, index) shuffle(table, MR_UNSIGNED_LANES(index))
#endif

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer))
#else
#define PREFETCH(pointer)
#endif

#define ANY_SET_2(mask) ((mask).lo | (mask).hi)
#define ANY_SET_4(mask) ANY_SET_2((mask).lo | (mask).hi)
#define ANY_SET_8(mask) ANY_SET_4((mask).lo | (mask).hi)
#define ANY_SET_16(mask) ANY_SET_8((mask).lo | (mask).hi)

/* The test of a whole mask by halves, which compiles to fewer instructions than any(). */
MR_FUNCTION bool any_lane(Ints mask) {
    return JOIN(ANY_SET_, LANES)(mask) != 0;
}
#endif
