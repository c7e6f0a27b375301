/* The microbenchmarks of a device. They follow the preludes of a program's kernels. */

#if LANES == 1
typedef float Real;
typedef uint Whole;
#else
typedef Floats Real;
typedef JOIN(uint, LANES) Whole;
#endif

#define WORK_ITEM ((int)get_global_id(0))
#define MATHS(name) name
#define IN_EACH_LANE(Type, x) ((Type)(x))
#define SIZED_PROBE(name, size)                                                                    \
    KERNEL GROUP_OF(size) void probe_##name(GLOBAL MrScalar *data, GLOBAL MrScalar *results,       \
                                            int trips, int length)
#define PROBE(name) SIZED_PROBE(name, GROUP_SIZE)

SIZED_PROBE(barrier, BARRIER_GROUP_SIZE) {
    LOCAL_DATA int words[BARRIER_GROUP_SIZE];
    const int item = get_local_id(0);
    int word = item;
    for (int trip = 0; trip < trips; trip++) {
        words[item] = word;
        barrier_local();
        word += words[(item + 1) % BARRIER_GROUP_SIZE];
        barrier_local();
    }
    results[WORK_ITEM].i = word;
}

#ifdef HAS_GROUPS

PROBE(load) {
    LOCAL_DATA int words[GROUP_SIZE + 64];
    for (int i = get_local_id(0); i < GROUP_SIZE + 64; i += GROUP_SIZE)
        words[i] = data[i].i;
    barrier_local();
    int sum = 0;
    for (int trip = 0; trip < trips; trip++)
        UNROLL for (int i = 0; i < 16; i++) sum ^= words[get_local_id(0) + trip % 4 * 16 + i];
    results[WORK_ITEM].i = sum;
}

/* Each address waits for the last load, and lies far from it. */
SIZED_PROBE(memory_latency, 1) {
    uint place = length + WORK_ITEM * 4099;
    for (int trip = 0; trip < trips; trip++)
        place = (place * 1664525U + 1013904223U + (data[place % SCALARS].i < 0)) % SCALARS;
    results[WORK_ITEM].i = place;
}

PROBE(copy) {
    GLOBAL int4 *words = (GLOBAL int4 *)data;
    for (int trip = 0; trip < trips; trip++)
        for (int i = WORK_ITEM; i < SCALARS / 8; i += get_global_size(0))
            words[i + (trip + 1) % 2 * (SCALARS / 8)] = words[i + trip % 2 * (SCALARS / 8)];
}

#endif
