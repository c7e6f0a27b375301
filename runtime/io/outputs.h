/* Outputs that replace a file only once there is something to replace it with.
 *
 * Every output is written in place, so its links, mode and owner stay, and it can be read while it
 * grows. If it is a regular file that holds something, its descriptor is at first that of a draft
 * in memory, which takes the header and the first items. Committing it empties the real file,
 * copies the draft there, and gives the real file the same descriptor and position. A codec need
 * not know of this, unless it writes a second file: that must wait until `is_committed`. */
#ifndef RUNTIME_IO_OUTPUTS_H
#define RUNTIME_IO_OUTPUTS_H

#include "runtime/io/files.h"

/* These fail after a message. The first two are for outputs that have just been opened. */
bool mr_output_start_draft(MrFile *file);
/* If standard output carries binary samples, moves them to another descriptor, and makes the usual
 * one a copy of standard error. Prints then go there, as do those of native functions. */
bool mr_outputs_keep_text_apart(MrFiles *files);
/* Does nothing the second time. */
bool mr_output_commit(MrFile *file);
/* Puts back what was there before an output that was never committed. */
void mr_output_discard(MrFile *file);

#endif
