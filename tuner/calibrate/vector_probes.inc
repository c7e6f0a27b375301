/* The microbenchmarks of the host's kernels. Its maths functions and its C compiler are not those
 * of an OpenCL driver on the same processor, and so neither are its prices. */
#include "codegen/target/host.inc"

typedef Floats Real;
typedef Unsigneds Whole;

#define WORK_ITEM group
#define MATHS(name) name##_lanes
#define IN_EACH_LANE(Type, x) SPREAD(Type, (__typeof__((Type){0}[0]))(x))

/* A kernel of the host takes one int, which here holds the trips and the length's logarithm. */
#define PROBE(name)                                                                                \
    SHARED void run_##name(MrScalar *data, MrScalar *results, int trips, int length, int group);   \
    void probe_##name(MrScalar *data, MrScalar *results, int32_t both, int32_t group) {            \
        run_##name(data, results, (uint32_t)both >> LENGTH_BITS,                                   \
                   1 << (both & ((1 << LENGTH_BITS) - 1)), group);                                 \
    }                                                                                              \
    SHARED void run_##name(MrScalar *data, MrScalar *results, int trips, int length, int group)

#include "tuner/calibrate/memory_probes.inc"
#include "tuner/calibrate/probes.inc"

END_OF_VECTORS
