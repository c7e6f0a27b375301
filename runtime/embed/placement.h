/* Where a library's call is computed. Arrays on a card bring the work to that card. Otherwise,
 * under `auto`, a device is looked for only once a stream has been long enough to pay for starting
 * one, and short calls stay on the host. */
#ifndef RUNTIME_EMBED_PLACEMENT_H
#define RUNTIME_EMBED_PLACEMENT_H

#include "runtime/state/state.h"

typedef struct MrCard MrCard;

/* A CUDA device that has held some of the caller's arrays. */
struct MrCard {
    MrCard *next;
    const MrDeviceInfo *info;
    MrContext *context;
    MrQueue *queue;   /* for copies to and from the host */
    MrWorker *worker; /* NULL if kernels do not run there */
    bool was_tried;   /* for such a worker */
};

typedef struct {
    MrRun *run;
    MrOptions *options; /* the run's */
    MrChoice choice;    /* as the caller gave it */
    MrCard *cards;
    MrWorker *for_short_calls; /* runs the program's `short_plan`, if it has one */
    bool has_devices;          /* some have been chosen for the host's arrays */
    int64_t next_search;       /* the length, in iterations, at which to look for a device */
} MrPlacement;

/* These fail after a message. */
bool mr_placement_open(MrPlacement *placement, MrRun *run, MrOptions *options);
MrCard *mr_placement_card(MrPlacement *placement, int32_t ordinal);
void mr_placement_close(MrPlacement *placement);

/* Lets the workers go on in a child of fork. */
void mr_placement_follow_fork(const MrPlacement *placement);

/* Chooses the workers for the present portions. `card` holds one of them, or is NULL. */
void mr_place_call(MrPlacement *placement, MrCard *card);

#endif
