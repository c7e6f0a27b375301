/* Frames, taken apart for the runs and put together from what they give. Each function takes one
 * file's queues, of which there is one for each run. */
#ifndef RUNTIME_MULTICHANNEL_FRAMES_H
#define RUNTIME_MULTICHANNEL_FRAMES_H

#include "runtime/io/files.h"
#include "runtime/multichannel/records.h"

/* Reads up to about so many items for each run, and none only at the end of the input. */
void mr_deal_frames(MrFile *input, MrByteQueue *queues, int64_t most);
/* Writes the frames that every run has filled. With `pads`, zeros fill the rest. */
bool mr_write_frames(MrFile *output, MrByteQueue *queues, bool pads);

typedef enum {
    MR_LINES_IN_STEP, /* only while every run has one */
    MR_LINES_WHOLE,
    MR_LINES_ALL /* even those without an end */
} MrLines;

/* Writes a line from each run in turn. */
bool mr_write_lines(MrFile *prints, MrByteQueue *queues, MrLines which);

#endif
