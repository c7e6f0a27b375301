/* A bar on a terminal, for a run that is long and has a known end. */
#include "runtime/base/support.h"
#include "runtime/report/stats.h"

#include <unistd.h>

enum { WIDTH = 30 };

static const double patience = 1, interval = 0.1; /* seconds */

void mr_start_progress(MrRun *run) {
    bool is_in_the_way = false;
    for (const MrFile *file = run->files.list; file < run->files.list + run->files.count; file++)
        is_in_the_way |= file->is_output && file != run->files.stats && file->descriptor >= 0 &&
                         isatty(file->descriptor);
    /* A job in the background leaves the terminal alone. */
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (isatty(STDERR_FILENO) && !is_in_the_way && (foreground < 0 || foreground == getpgrp()))
        run->progress_due = mr_seconds() + patience;
}

/* 0 if that is not known. */
static double share_done(const MrRun *run) {
    double share = run->options->iterations == MR_UNLIMITED
                       ? 0
                       : (double)mr_count_iterations(run) / (double)run->options->iterations;
    for (const MrFile *file = run->files.list; file < run->files.prints; file++)
        if (file->path && !file->is_output && !file->is_live && !run->options->repeats)
            share = fmax(share, (double)lseek(file->descriptor, 0, SEEK_CUR) /
                                    (double)mr_max(1, file->status.st_size));
    return fmin(share, 1);
}

void mr_show_progress(MrRun *run, double now) {
    if (!run->progress_due || now < run->progress_due)
        return;
    run->progress_due = now + interval;
    const double share = share_done(run);
    if (share <= 0)
        return;
    const double elapsed = now - run->created_at - run->startup_seconds;
    const int64_t left = (int64_t)fmin(ceil(elapsed / share - elapsed), 1e9);
    const int filled = (int)(share * WIDTH);
    fprintf(stderr, "[%.*s%*s] %3d%%  %d:%02d left\033[K\r", filled,
            "##############################", WIDTH - filled, "", (int)(100 * share),
            (int)(left / 60), (int)(left % 60));
    run->shows_progress = true;
}

void mr_hide_progress(MrRun *run) {
    if (run->shows_progress)
        fputs("\033[K", stderr);
    run->shows_progress = false;
    run->progress_due = 0;
}
