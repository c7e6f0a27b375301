/* What starting a launch and finishing it share. */
#ifndef RUNTIME_DEVICE_SUBMISSION_H
#define RUNTIME_DEVICE_SUBMISSION_H

#include "runtime/device/device.h"

/* Successive launches may take the two sides in turn, each with its own queues and scratch. */
enum { MR_SIDES = 2, MR_UPLOAD = MR_SIDES * MR_MOST_QUEUES, MR_DOWNLOAD, MR_COMMAND_QUEUES };

struct MrSubmitter {
    MrDevice *device;
    cl_command_queue commands[MR_COMMAND_QUEUES]; /* NULL where unused */
    const MrPartition *partitions;
    int32_t count;
    int32_t width; /* queues for the kernels of one side */
    cl_kernel *kernels;
    cl_kernel converters[2]; /* for inputs, then results; NULL if there are none */
    cl_mem scratch[MR_SIDES];
    int64_t scratch_capacity[MR_SIDES];
    int64_t launches;
    double clock_offset; /* mr_seconds less the device's time, once it is known */
};

/* The first and last of several commands in one queue; the latter is NULL if there is only one. */
typedef struct {
    cl_event first, last;
} MrCommands;

struct MrSubmission {
    MrSubmitter *queue;
    MrKernelCall *calls;
    int side;
    cl_mem items;
    double started; /* by mr_seconds, as its first kernel was enqueued */
    MrCommands uploads, downloads;
    MrCommands conversions[2]; /* of inputs, then results */
    cl_event *computed;        /* by kernel */
    cl_event forked, joined;   /* with several queues: before all kernels, and after them */
    cl_int status;             /* the first error, after which the remaining calls are skipped */
};

#define MR_TRY(submission, call)                                                                   \
    ((submission)->status = (submission)->status == CL_SUCCESS ? (call) : (submission)->status)

static inline cl_event mr_last_of(MrCommands commands) {
    return commands.last ? commands.last : commands.first;
}

/* conversion.c */

extern const char mr_conversion_source[];
cl_int mr_create_converters(MrSubmitter *queue);
/* `before` may be NULL. */
void mr_enqueue_conversion(MrSubmission *submission, const MrConversion *conversion,
                           cl_command_queue commands, cl_event before, cl_event *event);

#endif
