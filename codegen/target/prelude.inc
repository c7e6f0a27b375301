/* What fused code calls to move items in and out of its slots and to check values.
 *
 * The text is C, OpenCL C and CUDA. Its includer defines LANES, the type Slot, the spellings of
 * vectors, and the address spaces GLOBAL, SLOTS and TABLE. */

/* The slot of an output's scalar: from a table or, without one, by a stride. */
#define SLOT_OF(i) (map ? map[i] : (i)*stride)

/* A place among the items that takes two words. */
#define FAR(words) ((words)[1].i * 0x100000000L + (unsigned)(words)[0].i)

#if LANES == 1

/* `values` has room for the most that a firing pushes, and then their count. With `overruns` it
 * writes all that room, which spares a branch on data. */
MR_FUNCTION void append_items(GLOBAL MrScalar *restrict items, Slot *cursor, const Slot *values,
                              int most, bool overruns) {
    for (int i = 0; i < (overruns && most <= 4 ? most : values[most].i); i++)
        items[cursor->i + i].i = values[i].i;
    cursor->i += values[most].i;
}

MR_FUNCTION void load_items(SLOTS Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                            int lane_stride, int count) {
    (void)lane_stride;
    UNROLL for (int i = 0; i < count; i++) slots[i].i = items[i].i;
}

MR_FUNCTION void store_items(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                             SLOTS const Slot *restrict slots, int stride, TABLE const int *map) {
    (void)lane_stride;
    UNROLL for (int i = 0; i < count; i++) items[i].i = slots[SLOT_OF(i)].i;
}

#else

/* Of an array of slots. The two parts of a complex number then share a cache line. */
#define IN_WHOLE_LINES __attribute__((aligned(64)))

#define EACH_OF_2(F) F(0), F(1)
#define EACH_OF_4(F) EACH_OF_2(F), F(2), F(3)
#define EACH_OF_8(F) EACH_OF_4(F), F(4), F(5), F(6), F(7)
#define EACH_OF_16(F) EACH_OF_8(F), F(8), F(9), F(a), F(b), F(c), F(d), F(e), F(f)
#define EACH_LANE JOIN(EACH_OF_, LANES)
#define NUMBER_OF(lane) 0x##lane
#define LANE_NUMBERS (INTS(EACH_LANE(NUMBER_OF)))

/* Counts that transpose.inc does not take go one by one. */
SHARED void load_items(SLOTS Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                       int lane_stride, int count) {
#define ITEM(lane) items[0x##lane * lane_stride + i].i
    for (int i = 0; i < count; i++)
        slots[i].i = INTS(EACH_LANE(ITEM));
#undef ITEM
}

SHARED void store_items(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                        SLOTS const Slot *restrict slots, int stride, TABLE const int *map) {
#define ITEM(lane) (items[0x##lane * lane_stride + i].i = LANE(slots[SLOT_OF(i)].i, lane))
    for (int i = 0; i < count; i++)
        EACH_LANE(ITEM);
#undef ITEM
}

MR_FUNCTION void append_items(GLOBAL MrScalar *restrict items, Slot *cursor, const Slot *values,
                              int most, bool overruns) {
    (void)overruns;
#define ITEM(lane) (items[cursor->lanes[0x##lane] + i].i = values[i].lanes[0x##lane])
    for (int i = 0; i < most && any_lane(values[most].i > i); i++)
        EACH_LANE(ITEM);
#undef ITEM
    cursor->i += values[most].i;
}

/* Accesses with an index for each lane. */
#define TABLE_ENTRY(lane) table[LANE(index, lane)]
#define LANE_OF_SLOT(lane) slots[LANE(index, lane)].lanes[0x##lane]
#define SET_LANE_OF_SLOT(lane) (LANE_OF_SLOT(lane) = LANE(value, lane))

MR_FUNCTION Ints gather_private(const Slot *slots, Ints index) {
    return INTS(EACH_LANE(LANE_OF_SLOT));
}

MR_FUNCTION Ints gather_slots(SLOTS const Slot *slots, Ints index) {
    return INTS(EACH_LANE(LANE_OF_SLOT));
}

MR_FUNCTION Ints load_lanes(GLOBAL const MrScalar *scalars, int stride, int first) {
    GLOBAL const int *start = &scalars->i + first;
#define STRIDED(lane) start[0x##lane * stride]
/* The second vector starts a scalar early, so that it ends with the last lane's. */
#define ALTERNATE(lane) (2 * 0x##lane + (2 * 0x##lane >= LANES))
#if LANES == 8
/* AVX2 is slow to move single scalars between the halves of a vector, so they cross in pairs. */
#define WITHIN_HALVES(lane) (0x##lane / 4 * 4 + 0x##lane % 2 * 2 + 0x##lane / 2 % 2 * 9)
#define ACROSS_HALVES(lane) (0x##lane / 4 * 2 + 0x##lane / 2 % 2 * 4 + 0x##lane % 2)
    if (stride == 2) {
        const Ints pairs = SHUFFLE(LOAD(GLOBAL, start), LOAD(GLOBAL, start + 7), WITHIN_HALVES);
        return SHUFFLE(pairs, pairs, ACROSS_HALVES);
    }
#endif
    if (stride == 2)
        return SHUFFLE(LOAD(GLOBAL, start), LOAD(GLOBAL, start + LANES - 1), ALTERNATE);
    return stride == 1 ? LOAD(GLOBAL, start) : INTS(EACH_LANE(STRIDED));
}

/* Lanes that read in place mostly read neighbouring items, which take one load. */
MR_FUNCTION Ints gather_global(GLOBAL const MrScalar *scalars, Ints index) {
    GLOBAL const int *table = &scalars->i;
    if (!any_lane(index - LANE_NUMBERS != LANE(index, 0)))
        return LOAD(GLOBAL, table + LANE(index, 0));
    return INTS(EACH_LANE(TABLE_ENTRY));
}

MR_FUNCTION void scatter_private(Slot *slots, Ints index, Ints value) {
    EACH_LANE(SET_LANE_OF_SLOT);
}

MR_FUNCTION void scatter_slots(SLOTS Slot *slots, Ints index, Ints value) {
    EACH_LANE(SET_LANE_OF_SLOT);
}

MR_FUNCTION Ints permute(Ints table, Ints index) {
#ifdef PERMUTE
    return PERMUTE(table, index);
#else
    return INTS(EACH_LANE(TABLE_ENTRY)); /* Clang makes one instruction of this */
#endif
}

/* A short table is looked up in registers. Tables are padded to whole vectors for this. */
MR_FUNCTION Ints gather_table(TABLE const int *table, int length, Ints index) {
    if (length > 4 * LANES)
        return INTS(EACH_LANE(TABLE_ENTRY));
    Ints found = permute(LOAD(TABLE, table), index & (LANES - 1));
    UNROLL for (int first = LANES; first < length; first += LANES) found = MR_SELECT(
        Ints, index >= first, permute(LOAD(TABLE, table + first), index & (LANES - 1)), found);
    return found;
}

/* Each word of the table holds several entries of so many bits, the first one lowest. */
MR_FUNCTION Ints gather_packed(TABLE const int *table, int length, int bits, Ints index) {
    const Ints place = index * bits;
    return gather_table(table, length, place >> 5) >> (place & 31) & ((1 << bits) - 1);
}

MR_FUNCTION Ints flag_below_lanes(Slot *fault, Ints active, Ints value, Ints bound) {
    const Ints outside = MR_UNSIGNED_LANES(value) >= MR_UNSIGNED_LANES(bound);
    if (__builtin_expect(!any_lane(outside), true))
        return value;
    fault->i |= outside & active;
    return value & ~outside;
}

MR_FUNCTION Ints flag_equal_lanes(Slot *fault, Ints active, Ints value, Ints bound) {
    fault->i |= (value != bound) & active;
    return value;
}

MR_FUNCTION Ints flag_divisor_lanes(Slot *fault, Ints active, Ints value) {
    fault->i |= (value == 0) & active;
    return MR_SELECT(Ints, value == 0, 1, value);
}

#endif

/* A failed check raises the flag and goes on with a harmless value. The host then replays the
 * batch, to find the firing and the source line. */
MR_FUNCTION int flag_below(Slot *fault, bool active, int value, int bound) {
    if ((unsigned)value < (unsigned)bound)
        return value;
    fault->i |= -(int)active;
    return 0;
}

MR_FUNCTION int flag_equal(Slot *fault, bool active, int value, int bound) {
    fault->i |= -(int)(active && value != bound);
    return value;
}

MR_FUNCTION int flag_divisor(Slot *fault, bool active, int value) {
    if (value != 0)
        return value;
    fault->i |= -(int)active;
    return 1;
}

MR_FUNCTION bool seldom(bool condition) {
    return condition;
}

MR_FUNCTION int confine(int index, int length) {
    return (unsigned)index < (unsigned)length ? index : 0;
}
