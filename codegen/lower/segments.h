/* Lowers a recurrence to the function that runs its segments, one in each lane. */
#ifndef CODEGEN_LOWER_SEGMENTS_H
#define CODEGEN_LOWER_SEGMENTS_H

#include "mapper/plan/plan.h"

typedef struct {
    MrKeep keep;
    int32_t lanes;
    int32_t block;   /* firings whose items the lanes transpose at once; or a segment's columns */
    bool is_on_host; /* it may write past its last push, where a GPU's next segment would start */
} SegmentShape;

/* The parameters are (rows, input, output, first) and the instance's tables. `rows` has the header
 * of common/recurrence.h, and `first` numbers the first segment of those that the call runs. */
IrFunction *codegen_lower_segments(Arena *arena, const IrRecurrence *recurrence,
                                   SegmentShape shape);

/* columns.c: the body of that function for a long feedback loop. */
IrBlock codegen_lower_columns(Arena *arena, const IrRecurrence *recurrence, SegmentShape shape,
                              const GPtrArray *parameters);

#endif
