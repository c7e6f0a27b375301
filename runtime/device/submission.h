/* Running a region's kernels on a device. A launch is one pass of those kernels over a batch. A
 * submitter holds the kernels and their queues, and a submission is a launch that has been started
 * and not yet waited for. One thread at a time may submit, while another waits.
 *
 * A device that shares the host's memory works in the batch itself. Any other also has two queues
 * for transfers, so that one batch goes up and another comes down while a third computes. */
#ifndef RUNTIME_DEVICE_SUBMISSION_H
#define RUNTIME_DEVICE_SUBMISSION_H

#include "runtime/device/batch_memory.h"
#include "runtime/device/conversion.h"

typedef struct {
    int32_t header; /* the place of its arguments in the batch */
    int64_t groups;
    double seconds; /* over all launches, if kernels are timed */
} MrKernelCall;

/* Part of a batch that a device with its own memory needs, or gives back. */
typedef struct {
    MrRange range;
    bool is_result;
} MrTransfer;

typedef struct {
    MrBatchMemory *memory;
    int64_t length, scratch_length;
    MrKernelCall *calls; /* one for each of the submitter's partitions */
    MrTransfer *transfers;
    int32_t transfer_count;
    MrConversion *conversions;
    int32_t conversion_count;
    bool is_brief; /* by mr_brief_iterations */
} MrLaunch;

typedef struct MrSubmitter MrSubmitter;
typedef struct MrSubmission MrSubmission;

/* Returns NULL after a warning. */
MrSubmitter *mr_submitter_create(MrDevice *device, const MrPartition *partitions, int32_t count);
void mr_submitter_destroy(MrSubmitter *submitter);
/* Waits for all its commands, even those of a submission that was left half made. */
void mr_submitter_finish(const MrSubmitter *submitter);
MrSubmission *mr_submit(MrSubmitter *submitter, const MrLaunch *launch);
/* On the host, computes the launch in this thread. Threads may do so side by side. */
void mr_submission_compute(const MrSubmission *submission);
/* Waits for the results, and frees the submission. */
MrDeviceError mr_submission_wait(MrSubmission *submission);

#endif
