/* A frame holds the variables of a partition's function while that is built. Kernels of every shape
 * use it to read the launch's header, find their items and call their stages. */
#ifndef CODEGEN_LOWER_PARTITION_H
#define CODEGEN_LOWER_PARTITION_H

#include "codegen/lower/kernel.h"

typedef struct {
    KernelBuilder *builder;
    Arena *arena;
    const Partition *partition;
    const IrVariable *items, *scratch, *slots, *fault, *prefetcher;
    const IrVariable *shared; /* a group's memory */
    const IrExpression *header, *group, *work_item;
    const IrVariable **far_items; /* by port; NULL unless it is far */
    const IrExpression **starts;  /* by port: where the launch begins */
    const IrExpression *steps;    /* of every group but perhaps the last */
    const IrExpression *iterations, *slices, *step;
    const IrExpression *pass;
    const IrExpression *first_lane; /* its position, in the lanes shape */
} Frame;

static inline IrArgument frame_value(const IrExpression *value) {
    return (IrArgument){.value = value};
}

static inline IrArgument frame_number(const Frame *frame, int64_t number) {
    return frame_value(ir_int(frame->arena, number));
}

static inline IrArgument frame_slot(const Frame *frame, int64_t slot) {
    return (IrArgument){frame->slots, ir_int(frame->arena, slot)};
}

/* partition.c and call.c */

const IrExpression *frame_header_word(const Frame *frame, int64_t word);
/* Sets `steps`, `iterations`, `slices` and `starts`. */
void frame_read_header(Frame *frame, IrBlock *block);
/* Where the header has the clocks, and after them the settings of the stages. */
IrArgument frame_header_settings(const Frame *frame);
/* One word of those, in the group's copy if it has one. */
IrArgument frame_setting(const Frame *frame, int64_t word);
/* A port's items, starting `position` steps or strips into the launch. */
IrArgument frame_items(const Frame *frame, const Port *port, const IrExpression *position);
/* As codegen_let, but not in compact code, where a declaration would prevent rolling. */
const IrExpression *frame_let(const Frame *frame, IrBlock *block, const char *name,
                              const IrExpression *value);
IrBlock frame_roll(const Frame *frame, IrBlock block);
/* Appends an intrinsic with those IrArguments. */
#define FRAME_CALL(frame, block, intrinsic, ...)                                                   \
    ir_intrinsic((frame)->arena, block, intrinsic, (const IrArgument[]){__VA_ARGS__},              \
                 sizeof((const IrArgument[]){__VA_ARGS__}) / sizeof(IrArgument))
/* `position` counts the steps or strips of the launch that come before the job's first firing. */
void frame_fire(const Frame *frame, IrBlock *block, const Job *job, const IrExpression *position);

/* clock.c */

bool frame_clock_varies(const Frame *frame, const Stage *stage, IrClock part);
/* At the first firing of the step or strip at that position. */
const IrExpression *frame_read_clock(const Frame *frame, const Stage *stage, IrClock part,
                                     const IrExpression *position);

/* group.c: what the thread and tile shapes share. */

/* Reads the header, and gives the number of tiles that this group runs. */
const IrExpression *frame_start_group(Frame *frame, IrBlock *block);
/* How many strips of the launch come before a step of this group. */
const IrExpression *frame_position(const Frame *frame, const IrExpression *step);

/* The quads of a tile that a load or store moves, and who moves them. */
typedef struct {
    int64_t from, to;
    const IrExpression *work_item;
    int32_t work_items;
} Share;

/* All the quads of so many scalars, by the whole group. */
Share frame_share_all(const Frame *frame, int64_t scalars);
/* The last arguments of a load or store. */
#define FRAME_SHARE(frame, share)                                                                  \
    frame_number(frame, (share).from), frame_number(frame, (share).to),                            \
        frame_value((share).work_item), frame_number(frame, (share).work_items)
/* The whole group loads strips of `rate` scalars that have no gaps and keep nothing. */
void frame_load_strips(const Frame *frame, IrBlock *block, int64_t slot, IrArgument items,
                       int64_t rate, int64_t pitch, int32_t strips);

void frame_barrier(const Frame *frame, IrBlock *block);
/* The whole group copies values to its memory. */
void frame_copy_in(const Frame *frame, IrBlock *block, int64_t slot, const MrScalar *values,
                   int32_t count);
/* Copies the tables, clocks and settings that the plan keeps in local memory. */
void frame_copy_lookups(const Frame *frame, IrBlock *block);
/* Learns of a fault in an earlier partition, or reports one of this. */
void frame_exchange_fault(const Frame *frame, IrBlock *block, bool reports);

/* The body of a partition's function, in each shape. */
IrBlock codegen_lower_lanes(Frame *frame);
IrBlock codegen_lower_threads(Frame *frame);
IrBlock codegen_lower_tile(Frame *frame);

#endif
