/* Moves items between the order of the stream and the lanes, by shuffles that are one instruction
 * each on x86. It follows prelude.inc. */

#define EVEN(lane) (2 * 0x##lane)
#define ODD(lane) (2 * 0x##lane + 1)
#define ZIP_LOW(lane) (0x##lane / 2 + 0x##lane % 2 * LANES)
#define ZIP_HIGH(lane) (ZIP_LOW(lane) + LANES / 2)

/* Scalars to prefetch ahead. A processor's own prefetcher stops at each page, and follows fewer
 * streams than there are rows. */
#define AHEAD_PACKED 512
#define AHEAD_IN_ROW 64
#define AHEAD_OUT_ROW 32

/* The zips of each group of four lanes, and swaps of blocks between two rows. */
#define QUAD_LOW(lane) (0x##lane / 4 * 4 + 0x##lane % 4 / 2 + 0x##lane % 2 * LANES)
#define QUAD_HIGH(lane) (QUAD_LOW(lane) + MIN_LANES(4) / 2)
#define MIN_LANES(count) (count < LANES ? count : LANES)
#define KEPT(lane, size) (lane & size ? lane - size + LANES : lane)
#define SWAP_LOW_2(lane) KEPT(0x##lane, 2)
#define SWAP_LOW_4(lane) KEPT(0x##lane, 4)
#define SWAP_LOW_8(lane) KEPT(0x##lane, 8)
#define SWAP_HIGH_2(lane) (SWAP_LOW_2(lane) + 2)
#define SWAP_HIGH_4(lane) (SWAP_LOW_4(lane) + 4)
#define SWAP_HIGH_8(lane) (SWAP_LOW_8(lane) + 8)
#define SHUFFLE_ROWS(distance, LOW, HIGH)                                                          \
    UNROLL for (int i = 0; i < LANES; i++) if (!(i & distance)) {                                  \
        const Ints low = SHUFFLE(rows[i], rows[i + distance], LOW);                                \
        rows[i + distance] = SHUFFLE(rows[i], rows[i + distance], HIGH);                           \
        rows[i] = low;                                                                             \
    }

/* It leaves column i in this row. */
#define ROW_OF(i) (LANES > 2 ? (i) / 4 * 4 + (i) % 2 * 2 + (i) % 4 / 2 : (i))

MR_FUNCTION void transpose(Ints *rows) {
    SHUFFLE_ROWS(1, QUAD_LOW, QUAD_HIGH)
#if LANES > 2
    SHUFFLE_ROWS(2, SWAP_LOW_2, SWAP_HIGH_2)
#endif
#if LANES > 4
    SHUFFLE_ROWS(4, SWAP_LOW_4, SWAP_HIGH_4)
#endif
#if LANES > 8
    SHUFFLE_ROWS(8, SWAP_LOW_8, SWAP_HIGH_8)
#endif
}

/* A power of two of scalars for each lane, the lanes side by side. These stay in registers. */
MR_FUNCTION void load_packed(SLOTS Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                             int lane_stride, int count) {
    Ints rows[LANES];
    UNROLL for (int i = 0; i < count; i++) rows[i] = LOAD(GLOBAL, items + i * LANES);
    UNROLL for (int i = 0; i < count; i++) PREFETCH(items + i * LANES + AHEAD_PACKED);
    if (count == LANES)
        transpose(rows);
    UNROLL for (int level = 1; level < count && count < LANES; level *= 2) {
        Ints next[LANES];
        UNROLL for (int i = 0; i < count / 2; i++) {
            next[i] = SHUFFLE(rows[2 * i], rows[2 * i + 1], EVEN);
            next[i + count / 2] = SHUFFLE(rows[2 * i], rows[2 * i + 1], ODD);
        }
        UNROLL for (int i = 0; i < count; i++) rows[i] = next[i];
    }
    UNROLL for (int i = 0; i < count; i++) slots[i].i = rows[count == LANES ? ROW_OF(i) : i];
}

MR_FUNCTION void store_packed(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                              SLOTS const Slot *restrict slots, int stride, TABLE const int *map) {
    Ints rows[LANES];
    UNROLL for (int i = 0; i < count; i++) rows[i] = slots[SLOT_OF(i)].i;
    if (count == LANES)
        transpose(rows);
    UNROLL for (int level = 1; level < count && count < LANES; level *= 2) {
        Ints next[LANES];
        UNROLL for (int i = 0; i < count / 2; i++) {
            next[2 * i] = SHUFFLE(rows[i], rows[i + count / 2], ZIP_LOW);
            next[2 * i + 1] = SHUFFLE(rows[i], rows[i + count / 2], ZIP_HIGH);
        }
        UNROLL for (int i = 0; i < count; i++) rows[i] = next[i];
    }
    UNROLL for (int i = 0; i < count; i++)
        STORE(rows[count == LANES ? ROW_OF(i) : i], items + i * LANES);
    UNROLL for (int i = 0; i < count; i++) PREFETCH(items + i * LANES + AHEAD_PACKED);
}

/* At least a vector's worth for each lane. A last block that is not full overlaps the one before.
 * A copy of these for every port would take seconds to build. */
SHARED void load_rows(SLOTS Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                      int lane_stride, int count) {
    for (int block = 0; block < count; block += LANES) {
        const int first = block < count - LANES ? block : count - LANES;
        Ints rows[LANES];
        UNROLL for (int i = 0; i < LANES; i++) {
            GLOBAL const MrScalar *row = items + first + (size_t)i * lane_stride;
            rows[i] = LOAD(GLOBAL, row);
            PREFETCH(row + AHEAD_IN_ROW);
        }
        transpose(rows);
        UNROLL for (int i = 0; i < LANES; i++) slots[first + i].i = rows[ROW_OF(i)];
    }
}

/* The same for short rows that start at places of their own. The next firing waits for these. */
MR_FUNCTION void load_windows(SLOTS Slot *restrict slots, GLOBAL const MrScalar *restrict items,
                              int lane_stride, const Slot *places, int count) {
    _Pragma("GCC unroll 2") for (int block = 0; block < count; block += LANES) {
        const int first = block < count - LANES ? block : count - LANES;
        Ints rows[LANES];
        UNROLL for (int i = 0; i < LANES; i++) {
            GLOBAL const MrScalar *row = items + (size_t)i * lane_stride + places->lanes[i];
            rows[i] = LOAD(GLOBAL, row + first);
            PREFETCH(row + AHEAD_IN_ROW);
        }
        transpose(rows);
        UNROLL for (int i = 0; i < LANES; i++) slots[first + i].i = rows[ROW_OF(i)];
    }
}

SHARED void store_rows(GLOBAL MrScalar *restrict items, int lane_stride, int count,
                       SLOTS const Slot *restrict slots, int stride, TABLE const int *map) {
    for (int block = 0; block < count; block += LANES) {
        const int first = block < count - LANES ? block : count - LANES;
        Ints rows[LANES];
        if (map)
            UNROLL for (int i = 0; i < LANES; i++) rows[i] = slots[map[first + i]].i;
        else
            UNROLL for (int i = 0; i < LANES; i++) rows[i] = slots[(first + i) * stride].i;
        transpose(rows);
        UNROLL for (int i = 0; i < LANES; i++) {
            GLOBAL MrScalar *row = items + first + (size_t)i * lane_stride;
            STORE(rows[ROW_OF(i)], row);
            PREFETCH(row + AHEAD_OUT_ROW);
        }
    }
}
