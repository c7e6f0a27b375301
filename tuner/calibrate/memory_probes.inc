/* Microbenchmarks of a CPU's memory, for its OpenCL kernels and for the host's. */

/* As in a run, input comes from memory, and output goes round a few batches. */
#define BLOCK (64 * LANES)
#define INPUT(trip) (data + WORK_ITEM * CORE_SCALARS + (trip) % (CORE_SCALARS / BLOCK) * BLOCK)
#define OUTPUT(trip) (results + WORK_ITEM * RING + (trip) % (RING / BLOCK) * BLOCK)

PROBE(stream) {
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < 64; i++)
            ((GLOBAL Whole *)OUTPUT(trip))[i] = ((GLOBAL const Whole *)INPUT(trip))[i] + 1;
}

PROBE(copy) {
    GLOBAL Whole *words = (GLOBAL Whole *)(data + WORK_ITEM * CORE_SCALARS);
    const int count = CORE_SCALARS / LANES / 2;
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < count; i++)
            words[i + (trip + 1) % 2 * count] = words[i + trip % 2 * count] ^ (trip >> 30);
}

#if LANES > 1

PROBE(gather) {
    Slot index = {.i = *(GLOBAL const Ints *)data};
    for (int trip = 0; trip < trips; trip++) {
        Ints sum = index.i;
        UNROLL for (int i = 0; i < 8; i++) sum += gather_global(data, (index.i >> i) & 255);
        index.i = sum;
    }
    *(GLOBAL Ints *)(results + WORK_ITEM * LANES) = index.i;
}

PROBE(transpose_in) {
    Slot slots[64];
    Ints sum = IN_EACH_LANE(Ints, 0);
    for (int trip = 0; trip < trips; trip++) {
        load_rows(slots, INPUT(trip), length, length);
        sum ^= slots[trip % 64].i;
    }
    *(GLOBAL Ints *)(results + WORK_ITEM * LANES) = sum;
}

PROBE(transpose_out) {
    Slot slots[64];
    for (int i = 0; i < 64; i++)
        slots[i].i = ((GLOBAL const Ints *)data)[i];
    for (int trip = 0; trip < trips; trip++)
        store_rows(OUTPUT(trip), length, length, slots, 1, 0);
}

#endif
