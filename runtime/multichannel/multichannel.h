/* A run of the program for each channel of its input, or one for their mean.
 *
 * Each run is a child process, so it has its own state even in native functions and in the
 * interpreter. The parent keeps the files. It deals a block of frames out to the runs, and
 * interleaves what they give before it reads the next, so memory does not grow with the input, and
 * a call from outside reaches every channel at the same frame. */
#ifndef RUNTIME_MULTICHANNEL_MULTICHANNEL_H
#define RUNTIME_MULTICHANNEL_MULTICHANNEL_H

#include "runtime/state/state.h"

/* Takes a run whose files are open, and that has opened no device. Gives the exit status. */
int mr_run_channels(MrRun *run);

#endif
