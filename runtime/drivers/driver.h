/* The device interface. A driver is a table of operations through which the run time uses one
 * family of devices, such as those of CUDA or OpenCL, or the host's own threads. Nothing outside a
 * driver's own file knows its types.
 *
 * To add a family, fill in an MrDriver in a new file of this folder, load its library there with
 * dlopen, and add the table to `drivers` in runtime/device/devices.c.
 *
 * A context is an open device. It owns modules (built code), their kernels, buffers and queues. A
 * queue runs its commands in order, and beside those of other queues. An event stands for the end
 * of a command. A driver may also run a command at once, in the thread that gives it. */
#ifndef RUNTIME_DRIVERS_DRIVER_H
#define RUNTIME_DRIVERS_DRIVER_H

#include "common/device.h"

/* Each driver defines these for itself. */
typedef struct MrContext MrContext;
typedef struct MrModule MrModule;
typedef struct MrKernel MrKernel;
typedef struct MrBuffer MrBuffer;
typedef struct MrQueue MrQueue;
typedef struct MrEvent MrEvent;
typedef enum { MR_CONTEXT, MR_MODULE, MR_KERNEL, MR_BUFFER, MR_QUEUE, MR_EVENT } MrHandleKind;

typedef struct MrDriver MrDriver;

typedef struct {
    const MrDriver *driver;
    void *id; /* the driver's own */
    MrDeviceModel model;
    char identity[1024];     /* the platform, device and driver, with their versions */
    bool is_simulator;       /* Oclgrind, whose checks need copies, all made by one thread */
    bool is_accelerator;     /* neither a CPU nor a GPU, so only its number selects it */
    bool shares_memory;      /* it can compute in the host's memory */
    bool shares_only_pinned; /* but would copy any that `pin` did not give */
    bool rounds_division;    /* it can round divisions and square roots correctly */
    bool keeps_denormals, lacks_doubles;

    /* These tell a GPU from others of its name. Each is all zeros if the driver does not say. */
    uint8_t serial[16];
    char bus_address[24]; /* on PCI, as Linux writes it */

    int twin;      /* the number of the same card under another driver, or -1 */
    bool is_taken; /* another rank of the MPI job uses it */
} MrDeviceInfo;

static inline void mr_set_bus_address(MrDeviceInfo *info, int64_t domain, int64_t bus,
                                      int64_t device, int64_t function) {
    snprintf(info->bus_address, sizeof info->bus_address, "%04x:%02x:%02x.%x", (unsigned)domain,
             (uint8_t)bus, (uint8_t)device, (uint8_t)function);
}

static inline bool mr_has_serial(const MrDeviceInfo *info) {
    return memcmp(info->serial, (const uint8_t[sizeof info->serial]){0}, sizeof info->serial) != 0;
}

/* The first failure in a series of operations, such as "OpenCL error -5"; empty if there is none.
 * An operation that is given a failure does nothing, so one check after the series is enough. */
typedef struct {
    char text[48];
} MrDeviceError;

static inline bool mr_is_error(const MrDeviceError *error) {
    return error->text[0];
}

/* Where a command goes, which events it waits for, and where its own is stored, if anywhere. */
typedef struct {
    MrQueue *queue;
    MrEvent *const *waits;
    int32_t wait_count;
    MrEvent **done;
} MrCommand;

typedef struct {
    MrBuffer *buffer; /* may be NULL */
    bool is_buffer;
    MrScalar scalar;
} MrArgument;

typedef struct {
    MrKernel *kernel;
    int64_t groups, group_size; /* work-groups, and the work-items in each */
    const MrArgument *arguments;
    int32_t argument_count;
    int32_t local_bytes; /* of memory that each work-group shares */
    bool is_brief;       /* it is not worth waking one of the host's threads */
} MrKernelLaunch;

typedef struct {
    MrBuffer *buffer;
    size_t offset, bytes;
    void *host;
    bool to_host;
    MrBuffer *foreign; /* if it is not NULL, its start takes the place of `host` */
} MrCopy;

/* A writable or constant buffer starts as a copy of the host's memory, if any is given. A shared
 * buffer is that memory. A foreign buffer is memory on the device that a library's caller owns, and
 * is made from its address there. */
typedef enum {
    MR_BUFFER_WRITABLE,
    MR_BUFFER_CONSTANT,
    MR_BUFFER_SHARED,
    MR_BUFFER_FOREIGN
} MrBufferKind;

typedef enum { MR_TIME_QUEUED, MR_TIME_STARTED, MR_TIME_ENDED } MrMoment;

struct MrDriver {
    /* Describes up to `most` devices, and returns their number: 0 if its library is missing. A
     * figure of a model that it cannot tell is left 0. */
    int (*list)(MrDeviceInfo *devices, int most);
    MrContext *(*open)(const MrDeviceInfo *info, MrDeviceError *error);
    /* Makes a plan's kernels ready to run, from its prelude and source or from its partitions'
     * functions. */
    MrModule *(*build)(MrContext *context, const MrPlan *plan, bool flushes_denormals,
                       MrDeviceError *error);
    MrKernel *(*create_kernel)(MrModule *module, const char *name, MrDeviceError *error);
    MrQueue *(*create_queue)(MrContext *context, bool is_timed, MrDeviceError *error);
    MrBuffer *(*create_buffer)(MrContext *context, MrBufferKind kind, size_t bytes, void *host,
                               MrDeviceError *error);
    /* Optional. Allocates host memory that copies quickly, until the buffer is released. Returns
     * NULL if there is none to be had. */
    MrBuffer *(*pin)(MrContext *context, size_t bytes, void **memory);
    /* Commands that are still to run keep what they use. For a buffer or a module, that may mean
     * waiting for them. */
    void (*release)(MrHandleKind kind, void *handle);

    /* Commands. A marker does nothing but wait. A driver whose devices all share memory needs no
     * `copy`. */
    void (*launch)(MrCommand command, MrKernelLaunch launch, MrDeviceError *error);
    void (*copy)(MrCommand command, MrCopy copy, MrDeviceError *error);
    void (*mark)(MrCommand command, MrDeviceError *error);
    /* Optional, unless a device shares memory. Shows the host what kernels wrote to a buffer. */
    void (*publish)(MrCommand command, MrBuffer *buffer, size_t bytes, MrDeviceError *error);

    /* Optional. Starts any commands that the queue has held back. */
    void (*flush)(MrQueue *queue, MrDeviceError *error);
    /* Waits for every command in the queue. */
    void (*finish)(MrQueue *queue, MrDeviceError *error);
    /* Whether a command is over, after waiting for it if it `blocks`. One that failed is over. */
    bool (*has_ended)(MrEvent *event, bool blocks, MrDeviceError *error);
    /* Seconds by the device's clock, for a command of a timed queue that has ended. */
    double (*time_of)(MrEvent *event, MrMoment moment, MrDeviceError *error);
    /* Waits for a queue that a library's caller owns. A driver has this if it has foreign buffers.
     */
    void (*finish_foreign)(MrContext *context, void *queue, MrDeviceError *error);
};

/* If a preloaded library defines a function of this name, it is given each device that is listed,
 * and may put a driver of its own in front of the real one. */
void millrace_wrap_device(MrDeviceInfo *info);

#endif
