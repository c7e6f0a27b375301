/* Vectors for the host's gangs, in the C of GCC and Clang. Every x86-64 and ARM64 has this width.
 */

typedef int32_t Ints __attribute__((vector_size(4 * MR_GANG_LANES)));
typedef float Floats __attribute__((vector_size(4 * MR_GANG_LANES)));

typedef union {
    Ints i;
    Floats f;
} GangSlot;

/* Newer processors blend and broadcast in one instruction. The loader picks the version. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
#define GANG static __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define GANG static
#endif

#define SPREAD(Type, x) ((Type){x, x, x, x})
#define TO_FLOATS(x) __builtin_convertvector(x, Floats)
#define PICK(Type, mask, yes, no) ((Type)pick(mask, (Ints)(yes), (Ints)(no)))

MR_FUNCTION Ints pick(Ints mask, Ints yes, Ints no) {
    return (mask & yes) | (~mask & no);
}

/* A function of scalars, for each lane in turn. */
#define EACH_1(Type, function, a)                                                                  \
    ({                                                                                             \
        const __auto_type x = a;                                                                   \
        (Type){function(x[0]), function(x[1]), function(x[2]), function(x[3])};                    \
    })
#define EACH_2(Type, function, a, b)                                                               \
    ({                                                                                             \
        const Type x[] = {a, b};                                                                   \
        (Type){function(x[0][0], x[1][0]), function(x[0][1], x[1][1]), function(x[0][2], x[1][2]), \
               function(x[0][3], x[1][3])};                                                        \
    })

MR_FUNCTION Floats mr_fma_lanes(Floats a, Floats b, Floats c) {
    for (int lane = 0; lane < MR_GANG_LANES; lane++)
        c[lane] = fmaf(a[lane], b[lane], c[lane]);
    return c;
}

MR_FUNCTION bool any_lane(Ints mask) {
    typedef uint64_t Halves __attribute__((vector_size(sizeof mask)));
    return ((Halves)mask)[0] | ((Halves)mask)[1];
}

MR_FUNCTION void gather(GangSlot *slots, int count, const MrScalar *a, const MrScalar *b,
                        const MrScalar *c, const MrScalar *d) {
    _Pragma("GCC unroll 64") for (int i = 0; i < count; i++) slots[i].i =
        (Ints){a[i].i, b[i].i, c[i].i, d[i].i};
}

MR_FUNCTION void scatter(const GangSlot *slots, int count, MrScalar *a, MrScalar *b, MrScalar *c,
                         MrScalar *d) {
    _Pragma("GCC unroll 64") for (int i = 0; i < count; i++) {
        a[i].i = slots[i].i[0];
        b[i].i = slots[i].i[1];
        c[i].i = slots[i].i[2];
        d[i].i = slots[i].i[3];
    }
}

/* These move a part of the firings of one vector's members. */
#define MEMBER(vector, lane) members[MR_GANG_LANES * vector + lane]
#define PARTS(v, part) MEMBER(v, 0).part, MEMBER(v, 1).part, MEMBER(v, 2).part, MEMBER(v, 3).part
#define load_state(slots, count, v, start) gather(slots, count, PARTS(v, state + start))
#define load_table(slots, count, v, number) gather(slots, count, PARTS(v, tables[number]))
#define load_input(slots, count, v, start) gather(slots, count, PARTS(v, input + start))
#define store_output(slots, count, v, start) scatter(slots, count, PARTS(v, output + start))
#define store_state(slots, count, v, start) scatter(slots, count, PARTS(v, state + start))
