/* Microbenchmarks of arithmetic, for the host and for devices. Their values come from `data` and go
 * back there, so that no compiler can work them out. The includer defines PROBE, MATHS,
 * IN_EACH_LANE and the types Real and Whole. tuner/calibrate/probes.c says how many operations a
 * trip has. */

#define CHAINS(Type, count, first, next)                                                           \
    const Type y = (Type)(first);                                                                  \
    Type x[count];                                                                                 \
    UNROLL for (int i = 0; i < count; i++) x[i] = y + IN_EACH_LANE(Type, i + WORK_ITEM % 2);       \
    for (int trip = 0; trip < trips; trip++)                                                       \
        UNROLL for (int i = 0; i < count; i++) x[i] = next;                                        \
    UNROLL for (int i = 1; i < count; i++) x[0] += x[i];                                           \
    *(GLOBAL Type *)(results + WORK_ITEM * LANES) = x[0]

/* The lanes must differ, or the work would be done once for all. */
#define REALS (*(GLOBAL const Real *)data)
#define WHOLES (*(GLOBAL const Whole *)data)

PROBE(multiply_add) {
    CHAINS(Real, 12, REALS, MATHS(fma)(x[i], y, y));
}

PROBE(mixed_arithmetic) {
    CHAINS(Real, 14, REALS, x[i] * y + y);
}

PROBE(latency) {
    CHAINS(Real, 1, REALS, x[i] + y - y + y - y + y - y + y - y);
}

PROBE(integer) {
    CHAINS(Whole, 8, WHOLES, (x[i] + y) ^ x[(i + 1) % 8] >> 3);
}

PROBE(division) {
    CHAINS(Real, 8, REALS, y / x[i]);
}

PROBE(integer_division) {
    CHAINS(Whole, 4, WHOLES >> 12, (x[i] + 0x40000000U) / y);
}

PROBE(sine) {
    CHAINS(Real, 4, REALS, MATHS(sin)(x[i] * 5.0F + y));
}

PROBE(arctangent) {
    CHAINS(Real, 4, REALS, MATHS(atan2)(x[i] - y, y - x[(i + 1) % 4] * 3.0F));
}

PROBE(exponential) {
    CHAINS(Real, 4, REALS, MATHS(log)(MATHS(exp)(x[i] * y) + y));
}

#ifndef HAS_GROUPS

/* Each work-item goes round `length` vectors of its own. */
#define OWN(vector) ((GLOBAL Whole *)(data + WORK_ITEM * CORE_SCALARS))[vector]

#define ROW_OF_LOADS (&OWN(trip * 16 & (length - 1)))

PROBE(load) {
    CHAINS(Whole, 8, WHOLES, x[i] ^ ROW_OF_LOADS[i] ^ ROW_OF_LOADS[i + 8]);
}

PROBE(store) {
    const Whole y = WHOLES;
    for (int trip = 0; trip < trips; trip++)
        UNROLL for (int i = 0; i < 8; i++)((volatile GLOBAL Whole *)&OWN(
            CORE_SCALARS / LANES / 2 + (trip * 8 & (length - 1))))[i] = y;
}

#endif
