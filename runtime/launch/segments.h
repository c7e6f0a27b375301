/* Launches a recurrence's kernels on a device. The same stretch of firings may be launched several
 * times, from different starts, before its output is kept. */
#ifndef RUNTIME_LAUNCH_SEGMENTS_H
#define RUNTIME_LAUNCH_SEGMENTS_H

#include "runtime/launch/batch.h"

typedef struct {
    const MrRecurrence *recurrence;
    MrDevice *device;              /* NULL if it has no kernels to launch */
    const MrPartition *partitions; /* by MrKeep, as are the next three */
    MrSubmitter *submitters[MR_LAUNCHED_KEEPS];
    MrKernelCall calls[MR_LAUNCHED_KEEPS];
    int64_t launches[MR_LAUNCHED_KEEPS];
    int64_t firings; /* whose output has been kept */
    int32_t most_segments;
    int64_t brief_firings; /* by mr_brief_iterations */
    MrBatchMemory *own;    /* for the rows and the items, where a batch does not hold them */
    /* Of the stretch that is open. */
    MrStretch stretch;
    int32_t segments, pitch;
    MrBatchMemory *memory;
    int64_t length, input, output; /* of the items in use, and places among them */
    bool is_uploaded;
    MrDeviceError error; /* after which it does nothing */
} MrSegmentLauncher;

/* `device` may be NULL. Its kernels are made when they are first wanted. */
void mr_segments_create(MrSegmentLauncher *launcher, const MrProgram *program, int32_t recurrence,
                        MrDevice *device);
void mr_segments_destroy(MrSegmentLauncher *launcher);
/* The scalars that it needs at the start of a batch. */
int32_t mr_segments_header_length(const MrSegmentLauncher *launcher);

/* The stretch is cut into so many segments of equal length. Columns share the rows of one. */
void mr_segments_open(MrSegmentLauncher *launcher, MrStretch stretch, int32_t segments);

static inline MrScalar *mr_segments_row(const MrSegmentLauncher *launcher, int64_t row) {
    return launcher->memory->items + MR_SEGMENTS_HEADER + row * launcher->pitch;
}

/* Runs the last so many firings of each segment, and waits for the rows. */
bool mr_segments_launch(MrSegmentLauncher *launcher, MrKeep keep, int64_t firings);
/* Keeps so many scalars of the last launch's output. Returns whether they stay on the device. */
bool mr_segments_keep(MrSegmentLauncher *launcher, int64_t scalars);

/* Fills in the header of a kernel that runs on the host. The rows follow it. */
void mr_segments_point(MrScalar *header, const MrScalar *input, const MrScalar *output);
/* Makes sure that the host has the input of the stretch's first so many firings. */
void mr_segments_fetch_input(const MrRecurrence *recurrence, MrStretch stretch, int64_t firings,
                             MrDeviceError *error);

#endif
