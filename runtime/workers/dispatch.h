/* The dispatcher decides which worker gets the next batch, and how long it is. It sees each worker
 * only as a candidate, which is a record of plain numbers, and it is told the time.
 *
 * Output leaves in order, so a batch that takes longer than the others holds them all up, and a
 * worker with shorter ones runs out of them. All therefore get batches of about one duration, and
 * only those that they will finish no later than the fastest worker would. */
#ifndef RUNTIME_WORKERS_DISPATCH_H
#define RUNTIME_WORKERS_DISPATCH_H

#include "common/device.h"

enum { MR_MOST_BATCHES = 6 }; /* that one worker has under way */

/* A worker's measured speed. Recent batches count most. */
typedef struct {
    double seconds, iterations; /* while it was busy */
    double reading_seconds, iterations_read;
    double pending; /* busy seconds since the last batch */
    double changed_at, finished_at;
    int32_t launches; /* under way */
    int64_t backlog;  /* iterations that it has been given and not finished */
    int32_t trials;   /* batches that it is still to get for a new measurement */
    int32_t retrials; /* such measurements after the first */
} MrPace;

typedef struct {
    int64_t usual;      /* iterations in a batch, if it works alone */
    int64_t longest;    /* iterations that a batch may have, to keep step with other workers */
    int64_t filling;    /* iterations that leave no compute unit idle */
    int64_t amortising; /* iterations over which its launches pay */
    int32_t threads;    /* of the host, each of which takes a batch; 0 for any other worker */
    bool is_remote, copies, has_watchdog;
    bool is_active; /* it takes batches */
    int32_t batches_out;
    int64_t batches_given;
    MrPace pace;
} MrCandidate;

typedef struct {
    MrCandidate **candidates; /* ends with NULL */
    bool has_fixed_batch;     /* by --batch */
    double retrial_at;        /* the earliest time for the next measurement of an idle worker */
} MrDispatcher;

int mr_count_active(const MrDispatcher *dispatcher);
/* Those that it may have under way. */
int32_t mr_most_batches(const MrCandidate *worker, bool has_partner);

/* Chooses who gets up to `most` iterations, and adds the batch to its backlog. Returns NULL if it
 * is better to wait for a batch to end. At least one candidate must be active. */
MrCandidate *mr_dispatch(MrDispatcher *dispatcher, double now, int64_t most, int64_t *iterations);

/* Notes that a launch starts (+1) or ends (-1), and returns the busy seconds since the last. */
double mr_pace_note_launch(MrPace *pace, double now, int32_t change);
/* Notes the time that it took to get a batch's input from the files. */
void mr_pace_note_reading(MrPace *pace, double seconds, int64_t iterations);
/* Notes that a batch's last launch has ended. */
void mr_pace_note_batch(MrPace *pace, int64_t iterations);

/* For --stats: writes what was measured of a candidate that had rivals, or leaves the text. */
void mr_dispatch_explain(const MrDispatcher *dispatcher, const MrCandidate *worker, char *text,
                         size_t size);

#endif
