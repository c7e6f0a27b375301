/* A plan says how one device model runs a graph: its partitions, their layout, and why.
 *
 * A partition is the part of a region that one kernel runs. A launch divides the stream into
 * segments, one for each SIMD lane or work-group, which runs its segment in steps of a few of the
 * partition's own iterations. Within a step every address is static. Scalars live in slots, and a
 * slot holds one for each lane. Only filters that compute become stages. Splitters, joiners and
 * filters that only move data become the addresses that stages read from. A firing is live if
 * something reads its output; the others are left out.
 *
 * On a GPU, a work-group runs several steps side by side. Each is a strip, and together they are a
 * tile. A tile's work is a list of jobs, in phases that barriers separate. */
#ifndef MAPPER_PLAN_PLAN_H
#define MAPPER_PLAN_PLAN_H

#include "mapper/plan/overlap.h"
#include "mapper/plan/traits.h"
#include "mapper/profile/knobs.h"
#include "mapper/regions/regions.h"

typedef enum { SHAPE_HOST, SHAPE_LANES, SHAPE_THREAD, SHAPE_TILE } Shape;

typedef enum { MOVERS_AUTO, MOVERS_ALWAYS, MOVERS_NEVER } Movers;

typedef enum { OBJECTIVE_TIME, OBJECTIVE_ENERGY } Objective;

/* The most private memory that a CPU's work-item is given. Thread stacks have 2 MB or more. */
enum { MAPPER_PRIVATE_BYTES = 1 << 20 };

enum { MAPPER_CACHE_LINE = 16 }; /* scalars */

/* More calls of a stage than this are inlined only if it is smaller, since a C compiler's time can
 * grow with the square of a function's length. */
enum { MAPPER_COPIES = 32 };

/* The scalars in a GPU's widest access. */
enum { QUAD = 4 };

typedef struct {
    int optimisation;
    Movers movers;
    bool strict_float;
    Objective objective;
    Knobs knobs;
} MapperOptions;

/* The slot of scalar i in window g is base + row(g) + column(i), or base + indirect[row(g) + i].
 * Rows and columns go by their stride unless they have a table. */
typedef struct {
    int32_t base, row_stride, column_stride;
    const IrVariable *rows, *columns, *indirect;
} Addressing;

/* What a stage or an output reads: the slots in the first strip, and how far on they are in each
 * next one. */
typedef struct {
    Addressing slots, pitches;
    GPtrArray *buffers; /* Buffer: those that it reads from */

    /* In a tile, where its windows lie among the scalars of those buffers. */
    int64_t start;    /* of the first */
    int64_t spacing;  /* from each to the next, or 0 unless they are evenly spaced in one buffer */
    bool is_unbroken; /* the first is one run of scalars */
    int32_t grain;    /* or else runs that start and end at multiples of this, up to a quad */
} Reading;

typedef struct Stage Stage;
typedef struct Usage Usage;

/* The slots that a stage or an input fills. They hold entries. An entry is what one live firing of
 * a stage pushes, or one scalar of an input. Entry 0 is the first that iteration 0 makes. */
typedef struct {
    const Stage *stage; /* that fills it; NULL for an input */
    int32_t width;      /* scalars in an entry */
    int32_t count;      /* entries in an iteration */
    int32_t kept;       /* entries of earlier steps that are still read */
    int32_t warm;       /* iterations that are computed ahead of a segment, to fill windows */
    int32_t base;       /* the first slot; the kept entries come first */
    int32_t run, gap;   /* idle slots follow each run of scalars, which for a stage is an entry */
    int32_t pitch;      /* slots from one strip to the next */
    bool is_in_passes;  /* a part of it is filled in each pass of a step */
    bool is_reused;     /* each pass overwrites the entries of the one before */
    bool is_in_place;   /* it has no slots, since its stage writes straight to the output port */
    Usage *usage;
} Buffer;

/* A channel that enters the partition. */
typedef struct {
    Buffer buffer;
    const IrChannel *channel;
    int64_t reach; /* scalars that are read ahead of a segment */
} Input;

/* A filter that computes. */
struct Stage {
    const IrNode *node;
    Reading input;
    Buffer output;
    int32_t jam;       /* neighbouring firings that run as one */
    int32_t unrolling; /* of the long loops of jammed firings; 0 for none */
    bool unrolls_small_loops;
    bool is_spelled_out; /* each firing of a step has its own code, with constant addresses */
    int32_t workspace;   /* the first slot of its local arrays, or -1 if they are private */
    int32_t trips; /* 0 unless it reads in place; then how many of its firings share a window */
    int64_t first_valid; /* the first entry with real input, counted from the launch's start */

    /* If it has a clock, which tells its code the number of the firing. */
    const Pace *pace;
    int64_t first_firing; /* of the launch's first segment, counted from the launch's start */
    int32_t clocks[IR_EPOCH + 1]; /* the partition's clock for each part */
    /* All the lanes are at the same place in the counters' period. In place, they are at
     * neighbouring places, the first of which is a multiple of their number. */
    bool has_one_tick;

    /* On a GPU. */
    const Traits *traits;
    const IrSections *sections; /* NULL unless work-items share each firing */
    bool is_flat;               /* it runs the flat code of its traits */
    int32_t workspace_pitch;    /* slots for each firing or work-item, or 0 */
};

static inline MrRates mapper_rates(const Stage *stage) {
    return stage->node->filter->phases[MR_WORK].rates;
}

/* The scalars of its window that it reads from slots. */
static inline int32_t mapper_window(const Stage *stage) {
    return stage->trips ? 0 : mapper_rates(stage).peek;
}

static inline const IrBody *mapper_body(const Stage *stage) {
    return &stage->node->filter->code->bodies[MR_WORK];
}

static inline const IrChannel *mapper_channel(const Stage *stage) {
    return stage->node->inputs->pdata[0];
}

/* How a port's scalars get between the order of the stream and the lanes: one by one, by square
 * transposes, or by the few shuffles that suffice when a short step's lanes lie side by side. A
 * port that is used in place moves nothing. */
typedef enum { TRANSFER_ITEMS, TRANSFER_ROWS, TRANSFER_PACKED, TRANSFER_NONE } Transfer;

typedef struct {
    MrPort port;
    int32_t number; /* in its partition */
    Transfer transfer;
    bool in_scratch; /* it leads to or from another partition of the region */
    Input *input;    /* NULL for an output */
    Reading source;  /* of an output, as one window */
} Port;

/* Tables that neighbouring work-items index differently, end to end. Constant memory would serve
 * them one at a time. */
typedef struct {
    const IrVariable *block;
    GHashTable *offsets; /* table, or parameter of the filter's code, to its place plus one */
    int32_t slot;        /* of the block's copy in local memory, or -1 */
} Lookups;

typedef enum { JOB_LOAD, JOB_FIRE, JOB_STORE, JOB_CARRY } JobKind;

/* Neighbouring work-items take neighbouring strips, and then `together` units that lie `spread`
 * apart. With a spread of 0, they take neighbouring units. */
typedef struct {
    int32_t spread, together;
} Order;

/* What one task is predicted to read of a tile's buffers, or to write. */
typedef struct {
    int32_t scalars;
    int32_t width; /* scalars that one instruction moves */
    double turns;  /* that local memory takes for a warp's scalars, over the fewest possible */
} Accesses;

/* One piece of a tile's work. Work-items share it as tasks. A task is one unit in one strip, and a
 * unit is a firing, some jammed firings, or one trip of a section's loop. A task of a load or store
 * is a quad. A carry moves the kept entries to the head of their buffer. */
typedef struct {
    JobKind kind;
    Stage *stage;     /* of a firing or a carry */
    const Port *port; /* of a load or a store */
    int32_t phase;
    int32_t slices; /* phases over which the movers spread it; 0 if the whole group does it */
    Accesses reads, writes;

    /* Of a firing. */
    const IrSection *section;
    int32_t units;
    int32_t first_work_item;
    int32_t leader;   /* the job whose work-items go on to this one without a barrier, or itself */
    int32_t position; /* how many jobs after its leader it comes */
    Order order;
    Lookups lookups;
} Job;

/* How a work-group runs a partition in the thread or tile shape. A barrier ends each phase, unless
 * it is the last and may overlap the next step. */
typedef struct {
    int32_t strips;    /* W: the strips in a tile */
    int32_t computers; /* W times S: the work-items that compute */
    int32_t movers;    /* F: further work-items, which only load and store */
    int32_t warp, banks;
    Job *jobs; /* in order of phase */
    int32_t job_count, phases;
    int32_t barriers; /* in a step */
    bool in_scratch;  /* a tile's slots are in global memory */
    bool shares_sums; /* a stage with few firings has its long sums cut into parts */
    int32_t pitch;    /* of the strips through which threads' items pass; 0 if they go directly */
    int32_t flag;     /* the slot that tells the work-items of each other's faults, or -1 */
    int32_t settings; /* the slot of a copy of the header's clocks and settings, or -1 */
    int64_t local_slots;

    /* Predictions. */
    int32_t registers, residents; /* of a work-item; groups on one compute unit */
    double nanoseconds;           /* for one of the partition's own iterations */
    double lone_nanoseconds;      /* for one tile on an idle unit */
    double activity;              /* the share of a unit's throughput in use */
    double conflicts;             /* turns that a warp's access to local memory takes */
    const char *limit, *resident_limit;
} Group;

#define EACH_JOB(job, group)                                                                       \
    for (Job *job = (group)->jobs; (job) < (group)->jobs + (group)->job_count; (job)++)

/* The least bank conflicts of an access in which neighbouring units are `stride` slots apart. */
static inline int64_t group_conflicts(const Group *group, int64_t stride) {
    return mr_max(1, mr_min(stride & -stride, group->banks) / group->strips);
}

/* The largest power of two, up to `width`, that divides the number. */
static inline int32_t group_aligned(int32_t width, int64_t number) {
    return number ? (int32_t)mr_min(width, number & -number) : width;
}

static inline Buffer *mapper_target(const Job *job) {
    return job->stage ? &job->stage->output : &job->port->input->buffer;
}

static inline const Reading *mapper_reading(const Job *job) {
    return job->stage ? &job->stage->input : &job->port->source;
}

typedef struct {
    int32_t id;
    Shape shape;
    const Region *region; /* NULL for files */
    GPtrArray *nodes;
    const Knobs *knobs;
    Reason reason;
    double nanoseconds; /* predicted for one iteration of the graph */

    /* If it is a recurrence of a sequential region, it sets only `lanes`, `step`, `group` and
     * `shortest_segment`. */
    const IrRecurrence *recurrence;
    /* Of a partition of a parallel region. */
    int64_t scale, lead; /* as in MrPartition */
    int32_t lanes, step, alignment;
    int32_t shortest_segment; /* as in MrPartition */
    double share;             /* of the time of its part's fused kernels */
    int32_t passes;           /* parts of a step, which its first stages run one after another */
    int32_t warm;             /* the largest of its buffers' */
    bool adjacent; /* neighbouring lanes take neighbouring steps, not segments of their own */
    bool may_fault;
    GPtrArray *stages;   /* Stage, in order */
    GPtrArray *buffers;  /* Buffer: of the inputs, then of the stages */
    GPtrArray *ports;    /* Port: inputs, then outputs */
    GPtrArray *clocks;   /* MrClock */
    MrScalar *constants; /* what the first slots hold */
    int32_t constant_count;
    int32_t slots;
    int64_t bytes; /* the working set of one group */
    Group group;   /* of other shapes too, with one strip and one work-item */

    /* How its code is built; see code_choices.c. */
    IrSpace space;       /* of its slots */
    bool is_compact;     /* repeated calls become loops, so that it builds quickly */
    IrInlining inlining; /* of its stages' functions */
    /* A function that several stages share is inlined only within these limits. The first is for
     * up to MAPPER_COPIES calls, and falls in proportion to more. */
    int64_t most_copied_nodes;
    bool copies_loops;
    const Port *prefetched; /* an input that is fetched while the stages compute, or NULL */

    /* Of a kernel. */
    int32_t turn, queue; /* among those of its region */
    GPtrArray *waits;    /* Partition: those in other queues that must end first */
} Partition;

/* Two kernels that are submitted one after the other and could run side by side. */
typedef struct {
    const Partition *first, *second;
    Overlap overlap;
    bool spans_batches; /* the second belongs to the next batch */
    bool is_used;       /* they have different queues */
    double saving;      /* nanoseconds of a batch */
} Pairing;

/* How the kernels of a region reach the device. */
typedef struct {
    GPtrArray *order;    /* Partition; NULL if the region runs on the host */
    GPtrArray *pairings; /* Pairing */
    bool alternates;     /* successive batches have queues of their own */
    double nanoseconds;  /* for an iteration */
    double activity;     /* as in Group */
} Submission;

/* For a run with every parallel region on the device. */
typedef struct {
    double nanoseconds, joules;   /* for an iteration */
    double unwritten_nanoseconds; /* if the output is discarded */
    int64_t batch;                /* iterations */
    double latency_seconds;       /* of a batch, from reading to writing */
    const char *bottleneck;
    double idle_joules; /* what the device would take anyway */
    /* The slowest of reading, writing and the sequential regions. */
    double serial_nanoseconds;
    const char *serial_bottleneck;
} Forecast;

typedef struct {
    const Profile *profile;
    MrDeviceModel model; /* the profile's, as the knobs change it */
    MapperOptions options;
    bool is_host;           /* its kernels are C; in all else it is a CPU's plan */
    bool uses_doubles;      /* in its kernels */
    bool slots_in_scratch;  /* of the lanes shape */
    bool has_table_buffer;  /* kernels read their lookups and maps from a buffer in global memory */
    int64_t constant_bytes; /* if the constant tables take more, they go in such a buffer too */
    GPtrArray *partitions;  /* Partition, of every region and the files, in order of data flow */
    const Partition **partition_of; /* by node */
    bool *pays;                     /* by region */
    Submission *submissions;        /* by region */
    GPtrArray *pairings;            /* Pairing: those of all the regions */
    Forecast forecast;
    double measured_score; /* of a tuned plan: the default's over the measured gain; or 0 */
    const char *tuned_for; /* the only device that it is meant for, or NULL */
    const GPtrArray *transformations; /* Transformation */
} Plan;

/* `host` is the plan for the host, or NULL when that is the one being made. */
Plan *mapper_plan(Arena *arena, const IrGraph *graph, const Regions *regions,
                  const Profile *profile, MapperOptions options, const Plan *host);

/* The widest vector of the device that OpenCL has a type for; 1 unless it is a CPU. */
int32_t mapper_lanes_of(const MrDeviceModel *model);

/* The processor that the host's plan is built for, as common/processor.h counts them. */
int32_t mapper_processor_width(const Plan *plan);

/* following.c: the plan's knobs as they hold in one partition, and whether any follows a setting.
 */
const Knobs *mapper_knobs_of(Arena *arena, const IrGraph *graph, const Plan *plan,
                             const Partition *partition);
bool mapper_follows(const IrGraph *graph, const Plan *plan, KnobSetting setting);

/* What the plan is meant to keep low. */
static inline double mapper_score(const Plan *plan) {
    return plan->options.objective == OBJECTIVE_ENERGY ? plan->forecast.joules
                                                       : plan->forecast.nanoseconds;
}

/* Says how a recurrence runs, and by which way each of its fields goes. */
const char *mapper_explain_recurrence(Arena *arena, const Plan *plan, const Partition *partition);
/* Decides how the code of all the partitions is built, once they are laid out. */
void mapper_choose_code(Plan *plan);

/* Returns what is wrong, or NULL. */
const char *mapper_verify(const IrGraph *graph, const Plan *plan);

/* Whether the partition is in a parallel region and has anything to compute. */
static inline bool mapper_is_fused(const Partition *partition) {
    return partition->ports && partition->ports->len > 0;
}

/* Whether the region is parallel, and the plan's device does not leave it to the host. */
static inline bool mapper_has_kernels(const Plan *plan, const Regions *regions,
                                      const Region *region) {
    const IrNode *first = region->nodes->pdata[0];
    return region->parallel &&
           !(plan->model.kind == MR_DEVICE_GPU && regions->placements[first->id].is_serial);
}

/* Whether its one stage reads in place; see mapper/fusion/in_place.c. */
static inline bool mapper_is_in_place(const Partition *partition) {
    return partition->stages->len && ((const Stage *)partition->stages->pdata[0])->trips;
}

/* Whether it is a recurrence that the plan has kernels for. */
static inline bool mapper_has_segments(const Partition *partition) {
    return partition->recurrence && partition->shape != SHAPE_HOST;
}

/* The scalars of settings that the stages before `end` have, or all of them if that is NULL. */
static inline int32_t mapper_setting_length(const Partition *partition, const Stage *end) {
    int32_t length = 0;
    for (guint i = 0; i < partition->stages->len && partition->stages->pdata[i] != end; i++)
        length += ((const Stage *)partition->stages->pdata[i])->node->filter->code->state_length;
    return length;
}

static inline const char *mapper_shape_name(Shape shape) {
    static const char *const names[] = {"host", "lanes", "thread", "tile"};
    return names[shape];
}

static inline const char *mapper_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static inline bool mapper_has_groups(const Partition *partition) {
    return !partition->recurrence &&
           (partition->shape == SHAPE_THREAD || partition->shape == SHAPE_TILE);
}

static inline int64_t mapper_tasks(const Partition *partition, const Job *job) {
    const int64_t strips = partition->group.strips;
    return job->port ? mr_divide_up(strips * partition->step * job->port->port.rate, QUAD)
                     : strips * job->units;
}

static inline int32_t mapper_group_size(const Partition *partition) {
    return partition->group.computers + partition->group.movers;
}

static inline int64_t mapper_local_bytes(const Partition *partition) {
    return partition->group.local_slots * (int64_t)sizeof(MrScalar);
}

/* The scalars of scratch that each group takes for its slots. */
static inline int32_t mapper_scratch_length(const Partition *partition) {
    return partition->space == IR_GLOBAL ? MAX(partition->slots, 1) * partition->lanes : 0;
}

/* The steps that a lane or group runs ahead of its segment, to cover `warm` iterations. */
static inline int32_t mapper_steps_for(const Partition *partition, int32_t warm) {
    return (int32_t)mr_divide_up(warm, (int64_t)partition->step * partition->group.strips);
}

static inline int64_t mapper_warm_strips(const Partition *partition) {
    return (int64_t)mapper_steps_for(partition, partition->warm) * partition->group.strips;
}

/* The partition's own iterations in one iteration of the graph as written. */
static inline double mapper_scale(const Partition *partition) {
    return (double)partition->scale / (double)partition->region->span;
}

#endif
