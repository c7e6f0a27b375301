/* A batch is a range of iterations on its way from the inputs to the outputs, with the memory for
 * their items. That is one block, so that a kernel reaches all of it through one buffer:
 *
 *   | launch headers | margin, view of a channel, margin, packed samples | next channel ...
 *
 * Views over which a file may be mapped come last, each with room for whole huge pages around it.
 * A launch computes whole steps, so it touches items beyond its range. The margins take those.
 *
 * On the host, the view of a library's input or output may instead be a loan of the caller's
 * memory, which has no margins. */
#ifndef RUNTIME_LAUNCH_BATCH_H
#define RUNTIME_LAUNCH_BATCH_H

#include "runtime/device/submission.h"

typedef struct MrBatch MrBatch;
typedef struct MrRemoteLaunch MrRemoteLaunch;
typedef struct MrWorker MrWorker;

/* Part of a channel, addressed by absolute position. */
typedef struct {
    MrScalar *data;
    int64_t begin;
} MrView;

static inline MrScalar *mr_view_at(MrView view, int64_t position) {
    return view.data + (position - view.begin);
}

/* Positions of a file's channel that a batch holds as samples (packing.h), not in the view. Those
 * of an input begin where its view does. */
typedef struct {
    const MrFile *file; /* NULL if it never does */
    int64_t offset;     /* among the items */
    MrRange positions;
} MrPacked;

/* What a launch has left on its device, for a later region to read there (transfers.h). */
typedef struct {
    bool stays; /* the channel's items may be left there */
    MrRange positions;
    MrRange missing; /* those of them that the view lacks */
} MrResident;

/* Consecutive firings of a recurrence. */
typedef struct {
    int64_t count;
    int64_t read_at, write_at; /* positions */
    MrBatch *batch;            /* that holds the items, or NULL */
    const MrScalar *input;     /* at those positions */
    MrScalar *output;
    int64_t fired; /* under a dynamic rate, a count of the firings as written */
} MrStretch;

/* How the host could compute again what a recurrence has left on a device. */
typedef struct {
    MrStretch stretch;
    MrScalar *state;
} MrRedo;

/* What one filter printed during a batch. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
    int64_t *ends; /* of the text of start-up, and of each iteration */
} MrPrinted;

void mr_printed_open(MrPrinted *printed);
void mr_printed_close(const MrPrinted *printed);
/* Brings its text and size up to date, or fails after a message. */
bool mr_printed_flush(const MrPrinted *printed);

/* What a worker's launches need of its batches. */
typedef struct {
    MrDevice *device;      /* or NULL */
    int64_t *margins;      /* by channel: scalars on each side that a launch may touch */
    int32_t header_length; /* scalars */
    bool maps_input;
} MrBatchLayout;

struct MrBatch {
    const MrBatchLayout *layout;
    int64_t first, last; /* iterations; the first batch also has the start-up */
    int64_t granted;     /* iterations that its worker had room for */
    int64_t *from, *to;  /* firings, by node */
    MrView *views;       /* by channel; those inside a parallel region have no data */
    int64_t *ends;       /* by channel: the position at which its view ends */
    MrRange *loans;      /* by channel: the positions that may be touched; empty if it is no loan */
    MrPacked *packed;    /* by channel */
    MrResident *resident; /* by channel */
    MrRedo *redos;        /* by channel */
    int64_t *keep;        /* by channel: the first position that a later batch needs */
    bool *takes_mapping;  /* by channel: a file may be mapped over its view */
    MrScalar *items;      /* the launch headers, then the views with their margins */
    int64_t length;
    int64_t spare;         /* further scalars that it is expected to need later in the run */
    MrBatchMemory *memory; /* that holds the items */
    MrScalar *folded;      /* holds the views of channels inside recurrences */
    int64_t folded_capacity;
    MrWorker *worker;   /* that it belongs to */
    MrPrinted *printed; /* by node */

    /* Of the parallel region that it is in. */
    MrRange slices;                /* that a launch computes */
    MrSubmission *submission;      /* the launch, while it is on a device */
    MrRemoteLaunch *remote_launch; /* or with another rank */
    MrDeviceError error;
    bool is_computed, has_faulted;

    bool has_halos; /* its views start with the history of the batch before */
    bool is_last;
    bool is_lost; /* a file or device failed, and it has been reported */
    MrFault fault;
    int32_t faulty_node;
    int64_t faulty_iteration;
};

/* For up to `longest` iterations. */
void mr_batch_create(MrBatch *batch, const MrProgram *program, const MrBatchLayout *layout,
                     int64_t longest);
void mr_batch_destroy(MrBatch *batch, const MrProgram *program);

/* Gives each channel a view of its span of positions, or none if that ends at -1. A loan has its
 * view already. */
void mr_batch_lay_out(MrBatch *batch, const MrProgram *program, const MrRange *spans);

static inline bool mr_is_lent(const MrBatch *batch, int32_t channel) {
    return batch->loans[channel].begin < batch->loans[channel].end;
}

/* The host's kernels reach any memory, by a place that may lie far outside the items. */
static inline int64_t mr_place_of(const MrScalar *items, const MrScalar *scalar) {
    return ((intptr_t)scalar - (intptr_t)items) / (intptr_t)sizeof *scalar;
}

static inline void mr_set_place(MrScalar *words, int64_t place) {
    mr_store_number(words, 2, (MrNumber){.l = place});
}

/* The places among the items of a channel's positions. */
static inline MrRange mr_batch_places(const MrBatch *batch, int32_t channel, MrRange positions) {
    const int64_t shift = batch->views[channel].data - batch->items - batch->views[channel].begin;
    return (MrRange){positions.begin + shift, positions.end + shift};
}

/* Ends the run with the iteration in which a firing faulted. What can still fire in it does. */
void mr_batch_fault(MrBatch *batch, const MrProgram *program, int32_t node, int64_t firing,
                    MrFault fault);

#endif
