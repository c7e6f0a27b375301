/* A launcher runs one parallel region's partitions over a batch, on a device. It
 * writes their arguments into the batch, and lays out the scratch: the memory that holds the
 * channels between partitions. */
#ifndef RUNTIME_LAUNCH_LAUNCHER_H
#define RUNTIME_LAUNCH_LAUNCHER_H

#include "runtime/launch/batch.h"
#include "runtime/launch/geometry.h"

typedef struct {
    const MrProgram *program;
    MrDevice *device;
    const MrPartition *partitions;
    int32_t count;
    MrSubmitter *submitter; /* NULL if there is no device, or no partition */
    MrLaunchTarget target;
    int64_t brief_slices;  /* by mr_brief_iterations */
    int32_t header_length; /* at the start of a batch: a fault flag, then its partitions' headers */
    MrKernelCall *calls;
    MrRange *extents;         /* by channel: the positions that a launch touches in the scratch */
    int64_t launches, slices; /* so far */
} MrLauncher;

/* Without a device, it only counts launches that are made elsewhere. */
bool mr_launcher_create(MrLauncher *launcher, const MrProgram *program, int32_t region,
                        const MrPlan *plan, MrDevice *device);
void mr_launcher_destroy(MrLauncher *launcher);

/* The greatest mr_least_batch of its partitions. */
int64_t mr_launcher_least_batch(const MrLauncher *launcher, bool amortised);
/* Scalars that one iteration puts in the scratch. */
int64_t mr_launcher_scratch_rate(const MrLauncher *launcher);
/* Raises each channel's margin to what a launch of up to so many iterations may touch. */
void mr_launcher_widen_margins(const MrLauncher *launcher, int64_t iterations, int64_t *margins);

/* Whether a launch of those slices would stay within the batch's loans. */
bool mr_launch_fits_loans(const MrLauncher *launcher, const MrBatch *batch, MrRange slices);
/* The first position of a channel that a launch from that slice reads, or MR_UNLIMITED. */
int64_t mr_launcher_first_read(const MrLauncher *launcher, int32_t channel, int64_t slice);
/* The mr_exact_batch of the partition that writes a channel, or 1. */
int64_t mr_launcher_exact_batch(const MrLauncher *launcher, int32_t channel);

/* Starts the batch's slices, with the settings in `states`, which is by node. It may write over the
 * history of its outputs. */
void mr_launch_start(MrLauncher *launcher, MrBatch *batch, MrScalar *const *states);
/* Waits for them, and sets the batch's `error` and `has_faulted`. */
void mr_launch_wait(MrBatch *batch);

static inline void mr_launcher_count(MrLauncher *launcher, const MrBatch *batch) {
    launcher->launches++;
    launcher->slices += batch->slices.end - batch->slices.begin;
}

#endif
