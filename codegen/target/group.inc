/* What the kernel of a work-group calls to move scalars in the group's memory. Its includer defines
 * SPACE as that memory's address space, and IN_SPACE to add it to a name.
 *
 * Items move to and from global memory in quads: four scalars at an address that is a multiple of
 * 16 bytes. Neighbouring work-items take neighbouring quads. A tile may start at any scalar, so up
 * to three at each end, its edges, go one by one:
 *
 *     address   ...  8  12 | 16 20 24 28 | 32 36 40 44 | 48 ...
 *                    edge      quad 0        quad 1      edge
 *
 * The usual tile starts at a quad. It gets a copy of the code for itself, in which the device's
 * compiler sees that neighbouring slots are aligned, and joins their accesses too. */

#ifndef QUADS_IN_FLIGHT
#define QUADS_IN_FLIGHT 8
#endif

#ifndef EACH_OF_QUAD
#define learn_fault(fault, flag) ((fault)->i |= atomic_or(&(flag)->i, 0))
#define report_fault(fault, flag) ((fault)->i ? atomic_or(&(flag)->i, 1) : 0)
#define EACH_OF_QUAD(j) UNROLL for (int j = 0; j < 4; j++)
#define EDGE(edge) ((edge) < lead ? (edge) : (edge) + 4 * quads)

/* The scalars before the first quad. */
MR_FUNCTION int lead_of(GLOBAL const MrScalar *items) {
    return -(uint)((size_t)items / sizeof(MrScalar)) % 4;
}

/* How many scalars of an aligned quad never have a multiple of `run` between them. */
MR_FUNCTION int unbroken(int run) {
    return run % 4 == 0 ? 4 : 2 - run % 2;
}

MR_FUNCTION void read_quad(Slot *quad, GLOBAL const MrScalar *items) {
    const int4 values = *(GLOBAL const int4 *)items;
    quad[0].i = values.x;
    quad[1].i = values.y;
    quad[2].i = values.z;
    quad[3].i = values.w;
}

MR_FUNCTION void write_quad(GLOBAL MrScalar *items, const Slot *quad) {
    WRITE_QUAD((GLOBAL int4 *)items, quad[0].i, quad[1].i, quad[2].i, quad[3].i);
}

/* These two take four scalars at any address. */
MR_FUNCTION void load_four(Slot *quad, GLOBAL const MrScalar *items) {
    if (lead_of(items) == 0)
        read_quad(quad, items);
    else
        EACH_OF_QUAD(j) quad[j].i = items[j].i;
}

MR_FUNCTION void store_four(GLOBAL MrScalar *items, const Slot *quad) {
    if (lead_of(items) == 0)
        write_quad(items, quad);
    else
        EACH_OF_QUAD(j) items[j].i = quad[j].i;
}

/* The entries of a map, if there is one, for four scalars from `first`. The map is repeated until
 * it makes whole quads, and for one quad more. */
MR_FUNCTION void read_map(Slot *quad, GLOBAL const MrScalar *map, uint first, int rate) {
    if (map)
        load_four(quad, map + first % (rate * 4 / unbroken(rate)));
    else
        EACH_OF_QUAD(j) quad[j].i = 0;
}

/* The slot of a tile's scalar, as mapper_slot gives it. */
MR_FUNCTION int padded(uint i, int rate, int pitch, int run, int gap) {
    return i + i / run * gap + i / rate * (pitch - rate - rate / run * gap);
}
#endif

JOB void IN_SPACE(clear)(SPACE Slot *slots, int count, int work_item, int work_items) {
    for (int i = work_item; i < count; i += work_items)
        slots[i].i = 0;
}

/* Moves what a buffer keeps to its head. Slots that are a tile's length apart go to one work-item.
 */
JOB void IN_SPACE(carry)(SPACE Slot *slots, int head, int length, int work_item, int work_items) {
    for (int first = work_item; first < min(head, length); first += work_items)
        for (int i = first; i < head; i += length)
            slots[i].i = slots[i + length].i;
}

/* Whoever overwrites a slot first carries it to the head, which therefore takes no barrier. */
JOB void IN_SPACE(put)(SPACE Slot *slots, int head, int length, int slot, const Slot *values,
                       int count) {
    if (head && slot + count + head > length) {
        UNROLL for (int j = 0; j < count; j++) {
            const int newest = slot + j;
            for (int older = newest - (uint)(newest + head) / length * length; older < newest;
                 older += length)
                slots[older].i = slots[older + length].i;
        }
    }
    UNROLL for (int j = 0; j < count; j++) slots[slot + j].i = values[j].i;
}

/* Runs of `whole` scalars of a quad go to neighbouring slots. */
JOB void IN_SPACE(load_quads)(SPACE Slot *slots, GLOBAL const MrScalar *restrict items, int rate,
                              int pitch, int run, int gap, int head, int strips, int first,
                              int from, int to, int work_item, int work_items, int lead,
                              int whole) {
#define PUT(i, values, count)                                                                      \
    IN_SPACE(put)(slots, head, strips * pitch, padded(i, rate, pitch, run, gap), values, count)
    const int quads = (uint)(rate * strips - lead) / 4;
    const int edges = from == 0 ? rate * strips - 4 * quads : 0;
    /* It is asked for now, so that it arrives with the quads. */
    Slot edge_value;
    edge_value.i = work_item < edges ? items[EDGE(work_item)].i : 0;
    for (int done = from; done < to; done += QUADS_IN_FLIGHT * work_items) {
        Slot values[QUADS_IN_FLIGHT][4];
        UNROLL for (int k = 0; k < QUADS_IN_FLIGHT; k++) {
            const int quad = done + k * work_items + work_item;
            EACH_OF_QUAD(j) values[k][j].i = 0;
            if (done + k * work_items < to && quad < min(to, quads) && lead + 4 * quad + 4 > first)
                read_quad(values[k], items + lead + 4 * quad);
        }
        UNROLL for (int k = 0; k < QUADS_IN_FLIGHT; k++) {
            const int quad = done + k * work_items + work_item;
            if (done + k * work_items < to && quad < min(to, quads))
                EACH_OF_QUAD(j) if (j % whole == 0) PUT(lead + 4 * quad + j, values[k] + j, whole);
        }
    }
    for (int edge = work_item; edge < edges; edge += work_items) {
        if (edge != work_item)
            edge_value.i = items[EDGE(edge)].i;
        PUT(EDGE(edge), &edge_value, 1);
    }
#undef PUT
}

/* Loads the quads from `from` to before `to`, and with the first of them the edges. Quads that end
 * before the scalar `first` are not needed, and become 0. */
JOB void IN_SPACE(load)(SPACE Slot *slots, GLOBAL const MrScalar *restrict items, int rate,
                        int pitch, int run, int gap, int head, int strips, int first, int from,
                        int to, int work_item, int work_items) {
#define LOAD_QUADS(lead, whole)                                                                    \
    IN_SPACE(load_quads)                                                                           \
    (slots, items, rate, pitch, run, gap, head, strips, first, from, to, work_item, work_items,    \
     lead, whole)
    if (work_item >= 0 && lead_of(items) == 0)
        LOAD_QUADS(0, unbroken((gap ? run : 0) | (pitch > rate ? rate : 0)));
    else if (work_item >= 0)
        LOAD_QUADS(min(lead_of(items), rate * strips), 1);
#undef LOAD_QUADS
}

/* Runs of `whole` scalars of a quad lie in one strip, or as if they did. */
JOB void IN_SPACE(store_quads)(GLOBAL MrScalar *restrict items, int rate, int strips,
                               SPACE const Slot *slots, int stride, GLOBAL const MrScalar *map,
                               int pitch, int pitch_stride, GLOBAL const MrScalar *pitch_map,
                               int from, int to, int work_item, int work_items, int lead,
                               int whole) {
#define GET(strip, part, mapped_slot, mapped_pitch)                                                \
    slots[(mapped_slot) + (int)(part)*stride +                                                     \
          (int)(strip) * (pitch + (mapped_pitch) + (int)(part)*pitch_stride)]                      \
        .i
    const int quads = (uint)(rate * strips - lead) / 4;
    const int edges = from == 0 ? rate * strips - 4 * quads : 0;
    for (int quad = from + work_item; quad < min(to, quads); quad += work_items) {
        const uint first = lead + 4 * quad;
        Slot values[4], places[4], pitches[4];
        read_map(places, map, first, rate);
        read_map(pitches, pitch_map, first, rate);
        EACH_OF_QUAD(j) {
            const uint start = first + j / whole * whole;
            values[j].i = GET(start / rate, start % rate + j % whole, places[j].i, pitches[j].i);
        }
        write_quad(items + first, values);
    }
    for (int edge = work_item; edge < edges; edge += work_items) {
        const uint i = EDGE(edge);
        items[i].i = GET(i / rate, i % rate, map ? map[i % rate].i : 0,
                         pitch_map ? pitch_map[i % rate].i : 0);
    }
#undef GET
}

/* Stores what `load` would load. A scalar's slot in the first strip, and its pitch, each go by a
 * map or, without one, a stride. */
JOB void IN_SPACE(store)(GLOBAL MrScalar *restrict items, int rate, int strips,
                         SPACE const Slot *slots, int stride, GLOBAL const MrScalar *map, int pitch,
                         int pitch_stride, GLOBAL const MrScalar *pitch_map, int from, int to,
                         int work_item, int work_items) {
#define STORE_QUADS(lead, whole)                                                                   \
    IN_SPACE(store_quads)                                                                          \
    (items, rate, strips, slots, stride, map, pitch, pitch_stride, pitch_map, from, to, work_item, \
     work_items, lead, whole)
    if (work_item >= 0 && lead_of(items) == 0)
        STORE_QUADS(0, unbroken(rate));
    else if (work_item >= 0)
        STORE_QUADS(min(lead_of(items), rate * strips), 1);
#undef STORE_QUADS
}

#undef SPACE
#undef IN_SPACE
