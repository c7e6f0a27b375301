/* --trace: a timeline in the Trace Event format, written as the run goes. A span is one piece of
 * work, and a track is the row in which a viewer shows it. */
#ifndef RUNTIME_MEASURE_TIMELINE_H
#define RUNTIME_MEASURE_TIMELINE_H

#include "runtime/io/files.h"

typedef struct MrTimeline MrTimeline;

/* Spans on one track never overlap. Kernels have one for each queue. */
typedef enum {
    MR_TRACK_READ,
    MR_TRACK_WRITE,
    MR_TRACK_HOST,
    MR_TRACK_UPLOAD,
    MR_TRACK_DOWNLOAD,
    MR_TRACK_KERNELS
} MrTrackKind;

typedef struct {
    MrTrackKind kind;
    int32_t region; /* -1 if the track serves several, or none */
    int32_t queue;
    const char *name;
    double start, end; /* by mr_seconds */
    int32_t device;    /* among those of the run, from 0 */
} MrSpan;

MrTimeline *mr_timeline_open(MrFile *file, int32_t region_count);
/* Any thread may add one. Without a timeline, nothing happens. */
void mr_timeline_add(MrTimeline *timeline, MrSpan span);
/* Returns false after a message. */
bool mr_timeline_close(MrTimeline *timeline);

#endif
