/* The run of one channel, whose files are records on a socket. */
#ifndef RUNTIME_MULTICHANNEL_CHILD_H
#define RUNTIME_MULTICHANNEL_CHILD_H

#include "runtime/io/files.h"

/* For a process that has just been forked, with its parent's files. Only a run that `reports`
 * obeys --stats and --trace. */
_Noreturn void mr_run_as_child(const MrFiles *real, int socket, bool reports);

#endif
