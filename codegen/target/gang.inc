/* Moves scalars between the memory of a gang's members and the lanes of one of its vectors. */

#define ITEM(lane) parts[0x##lane][i].i
#define STORE_ITEM(lane) (ITEM(lane) = LANE(slots[i].i, lane))

MR_FUNCTION void gather(Slot *slots, int count, const MrScalar *const *parts) {
    _Pragma("GCC unroll 64") for (int i = 0; i < count; i++) slots[i].i = INTS(EACH_LANE(ITEM));
}

MR_FUNCTION void scatter(const Slot *slots, int count, MrScalar *const *parts) {
    _Pragma("GCC unroll 64") for (int i = 0; i < count; i++) EACH_LANE(STORE_ITEM);
}

#undef ITEM
#undef STORE_ITEM

/* A part of each member's firing, from the one numbered `first`. */
#define PARTS_4(first, part)                                                                       \
    members[first].part, members[first + 1].part, members[first + 2].part, members[first + 3].part
#define PARTS_8(first, part) PARTS_4(first, part), PARTS_4(first + 4, part)
#define SOURCES(vector, part) ((const MrScalar *[]){JOIN(PARTS_, LANES)(LANES * vector, part)})
#define TARGETS(vector, part) ((MrScalar *[]){JOIN(PARTS_, LANES)(LANES * vector, part)})

#define load_state(slots, count, v, start) gather(slots, count, SOURCES(v, state + start))
#define load_table(slots, count, v, number) gather(slots, count, SOURCES(v, tables[number]))
#define load_input(slots, count, v, start) gather(slots, count, SOURCES(v, input + start))
#define store_output(slots, count, v, start) scatter(slots, count, TARGETS(v, output + start))
#define store_state(slots, count, v, start) scatter(slots, count, TARGETS(v, state + start))

/* A gang stores its state only at the end, so one that returns early has changed nothing. */
#define give_up() return (void)(members->count = 0)
