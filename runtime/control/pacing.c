/* A player takes its samples at their own rate, so whatever has been computed ahead of it delays
 * the effect of a call. Under --control, the batch and the pipe each hold half of --latency. */
#include "runtime/control/calls.h"

#include <fcntl.h>

enum { USUAL_RATE = 48000 }; /* for a file whose rate is not known */

static bool may_be_played(const MrFile *file) {
    return file->path && file->is_output && file <= file->files->prints &&
           !S_ISREG(file->status.st_mode);
}

static double frames_ahead(const MrFile *file) {
    return (file->rate ? file->rate : USUAL_RATE) * file->files->options->latency / 2;
}

/* A known rate is the best guide to the time, and next an output, since that is what is heard. */
static int rank_of(const MrFile *file) {
    return 2 * (file->rate > 0) + file->is_output;
}

int64_t mr_control_longest_batch(const MrRun *run, int32_t part) {
    const MrFiles *files = &run->files;
    const MrFile *guide = NULL;
    bool is_played = may_be_played(files->prints);
    for (const MrFile *file = files->list; file < files->prints; file++) {
        is_played |= may_be_played(file);
        if (file->path && file->node->part == part && file->node->repetitions &&
            (!guide || rank_of(file) > rank_of(guide)))
            guide = file;
    }
    if (!run->control || run->options->batch || !is_played)
        return MR_UNLIMITED;
    const double iterations =
        guide ? frames_ahead(guide) * (files->run_count ? guide->run_channels : guide->channels) /
                    (double)(guide->node->repetitions * guide->width)
              : frames_ahead(files->prints);
    return (int64_t)fmax(1, fmin(iterations, INT32_MAX));
}

void mr_control_shorten_pipes(const MrRun *run) {
    for (const MrFile *file = run->files.list; run->control && file < run->files.prints; file++) {
        if (!may_be_played(file) || !S_ISFIFO(file->status.st_mode))
            continue;
        const double bytes = frames_ahead(file) * file->channels * sizeof(MrScalar);
        /* If the system refuses, calls are only heard later. */
        if (bytes < fcntl(file->descriptor, F_GETPIPE_SZ))
            fcntl(file->descriptor, F_SETPIPE_SZ, (int)fmax(1, bytes));
    }
}
