/* Calls of handlers from outside the program: those of --send, of a library's caller, and of the
 * pipe of --control. They are delivered only while no batch is under way. */
#ifndef RUNTIME_CONTROL_CALLS_H
#define RUNTIME_CONTROL_CALLS_H

#include "runtime/state/state.h"

/* These fail after a message. Unless it `delivers`, a call is only checked. */
bool mr_call(MrRun *run, const char *text, bool delivers);
bool mr_send_calls(MrRun *run, bool delivers);

/* Without --control, the run's `control` is NULL and has no calls. */
bool mr_control_open(MrRun *run);
bool mr_control_has_calls(MrControl *control);
void mr_control_deliver(MrRun *run);
void mr_control_close(MrControl *control);

#endif
