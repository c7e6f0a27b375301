/* Fetches the rows of the next load, one for each lane, at an even pace while the stages compute.
 * Time is the work that the stages have reported; see codegen/loops/prefetch.c. */

#define CACHE_LINE 16       /* scalars */
#define FIRST_INTERVAL 1024 /* until a step has shown how much work it holds */

/* It lives in a few slots, which start as zeros. A cache line of each row is fetched together. */
typedef struct {
    const MrScalar *next;
    int64_t now, due, interval;
    int lane_stride, lines;
} Prefetcher;

_Static_assert(sizeof(Prefetcher) <= MR_PREFETCHER_SCALARS * sizeof(MrScalar),
               "it must fit in its slots");

/* The rows are expected to be needed after as much work as the last ones were. */
MR_FUNCTION void aim_prefetches(Slot *slots, const MrScalar *items, int lane_stride, int count) {
    Prefetcher *prefetcher = (Prefetcher *)slots;
    const int lines = (count + CACHE_LINE - 1) / CACHE_LINE;
    const int64_t interval = prefetcher->now ? prefetcher->now / lines : FIRST_INTERVAL;
    *prefetcher = (Prefetcher){items, 0, 0, interval, lane_stride, lines};
}

MR_FUNCTION void prefetch_share(Slot *slots, int work) {
    Prefetcher *prefetcher = (Prefetcher *)slots;
    prefetcher->now += work;
    for (; prefetcher->due < prefetcher->now && prefetcher->lines; prefetcher->lines--) {
        UNROLL for (size_t i = 0; i < LANES; i++)
            PREFETCH(prefetcher->next + i * prefetcher->lane_stride);
        prefetcher->next += CACHE_LINE;
        prefetcher->due += prefetcher->interval;
    }
}
