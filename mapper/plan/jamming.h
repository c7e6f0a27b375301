/* Jamming runs neighbouring firings of a filter through its loops at once. This says how many. */
#ifndef MAPPER_PLAN_JAMMING_H
#define MAPPER_PLAN_JAMMING_H

#include "ir/graph/graph.h"
#include "mapper/profile/knobs.h"

typedef struct {
    int32_t factor; /* a power of two */
    bool matters;   /* enough to lengthen the step for */
} Jamming;

Jamming mapper_jamming(const IrFilter *filter, const Knobs *knobs);

#endif
