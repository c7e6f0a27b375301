/* What fused code calls to move items in and out of its arena and to check values.
 *
 * The text is both C, where there is one lane, and OpenCL C. Its includer defines LANES, the type
 * Slot, and the address spaces GLOBAL, ARENA and TABLE. */

/* The slot of an output's scalar: from a table or, without one, by a stride. */
#define SLOT_OF(i) (map ? map[i] : (i)*stride)

#if LANES == 1

MR_FUNCTION void load_items(ARENA Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                            int lane_stride, int count) {
    (void)lane_stride;
    UNROLL for (int i = 0; i < count; i++) slots[i].i = items[i].i;
}

MR_FUNCTION void store_items(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                             ARENA const Slot *restrict slots, int stride, TABLE const int *map) {
    (void)lane_stride;
    UNROLL for (int i = 0; i < count; i++) items[i].i = slots[SLOT_OF(i)].i;
}

#else

/* Rows that hold `width` scalars of one lane after another become one row for each scalar. */
MR_FUNCTION void deinterleave(Ints *rows, int width) {
    UNROLL for (int level = 1; level < LANES; level *= 2) {
        if (level >= width)
            break;
        Ints next[LANES];
        UNROLL for (int i = 0; i < width / 2; i++) {
            next[i] = (Ints)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + width / 2] = (Ints)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
        UNROLL for (int i = 0; i < width; i++) rows[i] = next[i];
    }
}

MR_FUNCTION void interleave(Ints *rows, int width) {
    UNROLL for (int level = 1; level < LANES; level *= 2) {
        if (level >= width)
            break;
        Ints next[LANES];
        UNROLL for (int i = 0; i < width / 2; i++) {
            next[2 * i] = ZIP(rows[i].lo, rows[i + width / 2].lo);
            next[2 * i + 1] = ZIP(rows[i].hi, rows[i + width / 2].hi);
        }
        UNROLL for (int i = 0; i < width; i++) rows[i] = next[i];
    }
}

MR_FUNCTION void load_block(ARENA Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                            int row_stride, int width) {
    Ints rows[LANES];
    UNROLL for (int i = 0; i < width; i++) rows[i] = LOAD(&items[i * row_stride].i);
    deinterleave(rows, width);
    UNROLL for (int i = 0; i < width; i++) slots[i].i = rows[i];
}

MR_FUNCTION void store_block(GLOBAL MrScalar *restrict items, int row_stride, int first, int width,
                             ARENA const Slot *restrict slots, int stride, TABLE const int *map) {
    Ints rows[LANES];
    UNROLL for (int i = 0; i < width; i++) rows[i] = slots[SLOT_OF(first + i)].i;
    interleave(rows, width);
    UNROLL for (int i = 0; i < width; i++) STORE(rows[i], &items[first + i * row_stride].i);
}

/* A power of two of scalars for each lane, the lanes side by side. These stay in registers. */
MR_FUNCTION void load_packed(ARENA Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                             int lane_stride, int count) {
    load_block(slots, items, LANES, count);
}

MR_FUNCTION void store_packed(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                              ARENA const Slot *restrict slots, int stride, TABLE const int *map) {
    store_block(items, LANES, 0, count, slots, stride, map);
}

/* At least a vector's worth for each lane. A last block that is not full overlaps the one before.
 * A copy of these for every port would take seconds to build. */
SHARED void load_rows(ARENA Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                      int lane_stride, int count) {
    for (int i = 0; i < count; i += LANES) {
        const int first = i < count - LANES ? i : count - LANES;
        load_block(slots + first, items + first, lane_stride, LANES);
    }
}

SHARED void store_rows(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                       ARENA const Slot *restrict slots, int stride, TABLE const int *map) {
    for (int i = 0; i < count; i += LANES) {
        const int first = i < count - LANES ? i : count - LANES;
        if (map)
            store_block(items, lane_stride, first, LANES, slots, 0, map);
        else
            store_block(items, lane_stride, first, LANES, slots, stride, 0);
    }
}

/* Any other number, one by one. */
SHARED void load_items(ARENA Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                       int lane_stride, int count) {
#define ITEM(lane) items[0x##lane * lane_stride + i].i
    for (int i = 0; i < count; i++)
        slots[i].i = (Ints)(EACH_LANE(ITEM));
#undef ITEM
}

SHARED void store_items(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                        ARENA const Slot *restrict slots, int stride, TABLE const int *map) {
#define ITEM(lane) (items[0x##lane * lane_stride + i].i = slots[SLOT_OF(i)].i.s##lane)
    for (int i = 0; i < count; i++)
        EACH_LANE(ITEM);
#undef ITEM
}

/* Accesses with an index for each lane. */
#define TABLE_ENTRY(lane) table[index.s##lane]
#define LANE_OF_SLOT(lane) slots[index.s##lane].lanes[0x##lane]
#define SET_LANE_OF_SLOT(lane) (LANE_OF_SLOT(lane) = value.s##lane)

MR_FUNCTION Ints gather_private(const Slot *slots, Ints index) {
    return (Ints)(EACH_LANE(LANE_OF_SLOT));
}

MR_FUNCTION Ints gather_arena(ARENA const Slot *slots, Ints index) {
    return (Ints)(EACH_LANE(LANE_OF_SLOT));
}

MR_FUNCTION Ints gather_settings(GLOBAL const MrScalar *settings, Ints index) {
    GLOBAL const int *table = &settings->i;
    return (Ints)(EACH_LANE(TABLE_ENTRY));
}

MR_FUNCTION void scatter_private(Slot *slots, Ints index, Ints value) {
    EACH_LANE(SET_LANE_OF_SLOT);
}

MR_FUNCTION void scatter_arena(ARENA Slot *slots, Ints index, Ints value) {
    EACH_LANE(SET_LANE_OF_SLOT);
}

MR_FUNCTION Ints permute(Ints table, Ints index) {
#ifdef __clang__
    return (Ints)(EACH_LANE(TABLE_ENTRY)); /* one instruction, where shuffle() is a loop */
#else
    return shuffle(table, MR_UNSIGNED_LANES(index));
#endif
}

/* A short table is looked up in registers. Tables are padded to whole vectors for this. */
MR_FUNCTION Ints gather_table(TABLE const int *table, int length, Ints index) {
    if (length > 4 * LANES)
        return (Ints)(EACH_LANE(TABLE_ENTRY));
    Ints found = permute(LOAD(table), index & (LANES - 1));
    UNROLL for (int first = LANES; first < length; first += LANES) found =
        index >= first ? permute(LOAD(table + first), index & (LANES - 1)) : found;
    return found;
}

/* The test of a whole mask by halves, which compiles to fewer instructions than any(). */
MR_FUNCTION bool any_lane(Ints mask) {
    return ANY_SET(mask) != 0;
}

MR_FUNCTION Ints flag_below_lanes(Slot *fault, Ints active, Ints value, Ints bound) {
    const Ints outside = MR_UNSIGNED_LANES(value) >= MR_UNSIGNED_LANES(bound);
    fault->i |= outside & active;
    return value & ~outside;
}

MR_FUNCTION Ints flag_equal_lanes(Slot *fault, Ints active, Ints value, Ints bound) {
    fault->i |= (value != bound) & active;
    return value;
}

MR_FUNCTION Ints flag_divisor_lanes(Slot *fault, Ints active, Ints value) {
    fault->i |= (value == 0) & active;
    return value == 0 ? (Ints)1 : value;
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

MR_FUNCTION int confine(int index, int length) {
    return (unsigned)index < (unsigned)length ? index : 0;
}
