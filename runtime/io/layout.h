/* How the rates and channels of files fit a program.
 *
 * A channel, here, is one of the signals in a file, such as the left side of a stereo recording.
 * I and Q together are one. A frame is one sample of each. A program gets an input's channels
 * interleaved, or their mean, or it has a run for each of them. */
#ifndef RUNTIME_IO_LAYOUT_H
#define RUNTIME_IO_LAYOUT_H

#include "runtime/io/files.h"

enum { MR_MOST_RUNS = 256 };

/* Of an open input: its channels, or 0 if its format has no way to say. */
int32_t mr_file_stated_channels(const MrFile *file);

/* These follow the opening of the inputs, in this order, and fail after a message. The first looks
 * for inputs that contradict what the options or the build stated. The second looks for wrong
 * usage, and settles the runs, and the outputs' rates and channels. */
bool mr_files_check_inputs(const MrFiles *files);
bool mr_files_lay_out(MrFiles *files, bool trusts_terminal);

#endif
