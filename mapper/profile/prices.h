/* All the prices of the cost model. A figure is a price that a device's profile gives. The fixed
 * prices are counts of simple operations, which do not depend on a profile, because regions are
 * chosen before there is one. */
#ifndef MAPPER_PROFILE_PRICES_H
#define MAPPER_PROFILE_PRICES_H

#include "common/device.h"

/* A time is what one compute unit takes for a whole vector or warp, while all units do the same. On
 * the host it is for one scalar on one core. */
typedef enum {
    FIGURE_MULTIPLY_ADD,
    FIGURE_MIXED,         /* a product or a sum, among as many of the other */
    FIGURE_DOUBLE_FACTOR, /* an operation on doubles, in those on floats; 1 on the host */
    FIGURE_LATENCY,       /* of one that waits for the last */
    FIGURE_INTEGER,
    FIGURE_DIVISION,
    FIGURE_INTEGER_DIVISION,
    FIGURE_SINE,
    FIGURE_ARCTANGENT,
    FIGURE_EXPONENTIAL,
    FIGURE_LOAD, /* from a CPU's first cache, or a GPU's local memory */
    FIGURE_STORE,
    FIGURE_GATHER,
    FIGURE_FIRST_CACHE_BYTES,
    FIGURE_SECOND_CACHE,
    FIGURE_STREAM, /* from memory, in order */
    FIGURE_TRANSPOSE_IN,
    FIGURE_TRANSPOSE_OUT,
    FIGURE_MEMORY_LATENCY,
    FIGURE_BARRIER,
    FIGURE_LAUNCH, /* of a kernel that follows another */
    FIGURE_WAIT,   /* what it adds to wait for its results */
    FIGURE_CONCURRENT_KERNELS,
    /* Of all that the counters cover. */
    FIGURE_IDLE_WATTS,
    FIGURE_BUSY_WATTS,
    FIGURE_CORE_WATTS, /* what one busy core adds */
    FIGURE_CORES,
    FIGURE_CALL,      /* of a filter by the run time */
    FIGURE_HAND_OVER, /* of a batch to the next thread */
    FIGURE_PRINT_TEXT,
    FIGURE_PRINT_INT,
    FIGURE_PRINT_FLOAT,
    FIGURE_READ, /* a scalar of a cached file */
    FIGURE_MAP,
    FIGURE_WRITE,
    FIGURE_COUNT,
} Figure;

enum {
    PRICE_TRANSPOSE = 6,        /* of a vector: a load, four shuffles and a store */
    PRICE_UNTRACED_FIRING = 16, /* beside its items */
    PRICE_CONVOLVER = 12, /* of a long filter on the host, for each row, column and pair of them */
    PRICE_LAUNCH = 20000,
    PRICE_CHAINS = 8,           /* independent sums that keep two 4-cycle multiply-add units busy */
    PRICE_REORDER_WINDOW = 200, /* instructions within which a CPU overlaps successive firings */
    PRICE_BLEND = 2,            /* of two vectors under a mask */
    PRICE_CALL = 100,      /* to find the items of a firing that the run time calls by itself */
    PRICE_UNROLLED = 8,    /* trips of a jammed loop that share their loads */
    PRICE_EXIT = 5,        /* in waits for a float: a branch that the processor did not foresee */
    PRICE_GPU_TASK = 8,    /* to find the addresses of a task */
    PRICE_GPU_SHARING = 2, /* turns of local memory for an access of tasks that share a firing */
    PRICE_GPU_MOVE = 6,    /* of a quad, between global and local memory */
    PRICE_GPU_LINE = 8,    /* scalars that a work-item reads in order for one wait on memory */
    PRICE_WARM_UP = 8192,  /* firings that a guess is expected to need */
};

typedef enum { POWER_ASSUMED, POWER_FROM_DATA_SHEET, POWER_MEASURED } PowerSource;

typedef struct {
    MrDeviceModel model;
    double device[FIGURE_COUNT], host[FIGURE_COUNT];
    PowerSource power;
    bool is_calibrated, lacks_doubles;
    double short_launch; /* the iterations in a launch, if a plan is for short ones; or 0 */
} Profile;

/* Its key in a profile, which for the host follows "host_". */
const char *mapper_figure_key(Figure figure);

/* Whether the model uses it for that kind of device. */
bool mapper_figure_applies(Figure figure, MrDeviceKind kind);

/* Gives round values to the figures that are still 0. */
void mapper_assume_figures(Profile *profile);

const char *mapper_power_source_name(PowerSource source);

#endif
