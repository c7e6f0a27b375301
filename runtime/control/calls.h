/* Calls of handlers from outside the program: those of --send, of a library's caller, and of the
 * pipe of --control. They are delivered only while no batch is under way. */
#ifndef RUNTIME_CONTROL_CALLS_H
#define RUNTIME_CONTROL_CALLS_H

#include "runtime/state/state.h"

/* These fail after a message. Unless it `delivers`, a call is only checked. */
bool mr_call(MrRun *run, const char *text, bool delivers);
bool mr_send_calls(MrRun *run, bool delivers);

/* Of the first call in a text, where writers that ended no line have joined several. */
size_t mr_call_length(const MrProgram *program, const char *text);

/* Looks for wrong usage, once the inputs are open. */
bool mr_control_check(const MrRun *run);
/* Without --control, the run's `control` is NULL and has no calls. */
bool mr_control_open(MrRun *run);
/* Reads the pipe, and does not wait. */
bool mr_control_has_calls(MrControl *control);
/* The next of the calls that have been read, or NULL. It lasts until another is taken. */
const char *mr_control_take(MrRun *run);
void mr_control_deliver(MrRun *run);
void mr_control_close(MrControl *control);

/* The most iterations of a part that a batch may have, for a call to be heard in time. */
int64_t mr_control_longest_batch(const MrRun *run, int32_t part);
/* For the same reason, makes the outputs' pipes hold less. */
void mr_control_shorten_pipes(const MrRun *run);

#endif
