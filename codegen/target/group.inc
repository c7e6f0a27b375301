/* What the kernel of a work-group calls to move scalars in the group's memory. Its includer defines
 * SPACE as that memory's address space, and IN_SPACE to add it to a name.
 *
 * Of `work_items` work-items, each takes every `work_items`-th scalar, so that global accesses
 * coalesce.
 */

#ifndef LOADS_IN_FLIGHT
#define LOADS_IN_FLIGHT 8
#define learn_fault(fault, flag) ((fault)->i |= atomic_or(&(flag)->i, 0))
#define report_fault(fault, flag) ((fault)->i ? atomic_or(&(flag)->i, 1) : 0)
#endif

JOB void IN_SPACE(clear)(SPACE Slot *slots, int count, int work_item, int work_items) {
    for (int i = work_item; i < count; i += work_items)
        slots[i].i = 0;
}

JOB void IN_SPACE(copy)(SPACE Slot *slots, GLOBAL const MrScalar *values, int count, int work_item,
                        int work_items) {
    for (int i = work_item; i < count; i += work_items)
        slots[i].i = values[i].i;
}

/* Moves what a buffer keeps to its head. Slots that are a tile's length apart go to one work-item.
 */
JOB void IN_SPACE(carry)(SPACE Slot *slots, int head, int length, int work_item, int work_items) {
    for (int first = work_item; first < min(head, length); first += work_items)
        for (int i = first; i < head; i += length)
            slots[i].i = slots[i + length].i;
}

/* Loads the scalars from `from` to before `to`, but none before `first`. Whoever overwrites a slot
 * first carries it to the head, which therefore takes no barrier. */
JOB void IN_SPACE(load)(SPACE Slot *slots, GLOBAL const MrScalar *restrict items, int rate,
                        int pitch, int head, int strips, int first, int from, int to, int work_item,
                        int work_items) {
    const int length = strips * pitch;
    const bool is_even = (to - from) % work_items == 0;
    for (int done = from; done < to && work_item >= 0; done += LOADS_IN_FLIGHT * work_items) {
        int values[LOADS_IN_FLIGHT];
        UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; k++) {
            const uint i = done + k * work_items + work_item;
            const bool is_wanted = done + k * work_items < to && (is_even || i < to);
            values[k] = is_wanted && (first <= 0 || i >= first) ? items[i].i : 0;
        }
        UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; k++) {
            const uint i = done + k * work_items + work_item;
            if (done + k * work_items >= to || (!is_even && i >= to))
                continue;
            const int slot = i + i / rate * (pitch - rate);
            for (int older = slot - (uint)(slot + head) / length * length; head && older < slot;
                 older += length)
                slots[older].i = slots[older + length].i;
            slots[slot].i = values[k];
        }
    }
}

/* A scalar's slot in the first strip, and its pitch, each go by a map or, without one, a stride. */
JOB void IN_SPACE(store)(GLOBAL MrScalar *restrict items, int rate, SPACE const Slot *slots,
                         int stride, GLOBAL const MrScalar *map, int pitch, int pitch_stride,
                         GLOBAL const MrScalar *pitch_map, int from, int to, int work_item,
                         int work_items) {
    for (int i = from + work_item; i < to && work_item >= 0; i += work_items) {
        const int strip = (uint)i / rate;
        const int part = i - strip * rate;
        items[i].i = slots[(map ? map[part].i : part * stride) +
                           strip * (pitch + (pitch_map ? pitch_map[part].i : part * pitch_stride))]
                         .i;
    }
}

#undef SPACE
#undef IN_SPACE
