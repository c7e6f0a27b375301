/* A transformation records that some filters run otherwise than they were written. The dumps make
 * both their sentences and their JSON from it. */
#ifndef MAPPER_REGIONS_TRANSFORMATION_H
#define MAPPER_REGIONS_TRANSFORMATION_H

#include "ir/graph/graph.h"

typedef enum {
    TRANSFORM_COUNTERS,  /* a filter's counters are computed from the number of the firing */
    TRANSFORM_HISTORY,   /* it peeks back at its input instead of keeping it */
    TRANSFORM_COMBINE,   /* linear filters run as one set of sums */
    TRANSFORM_FFT,       /* linear filters run as a convolution by FFTs */
    TRANSFORM_REGISTERS, /* values pass from filter to filter in registers */
    TRANSFORM_GANG,      /* instances of a filter share SIMD vectors on the host */
    TRANSFORM_FISSION,   /* each trip of a filter's loop runs as a firing */
    TRANSFORM_BRANCHES,  /* one of a splitjoin's equal branches does the work of all */
} TransformationKind;

typedef struct {
    TransformationKind kind;
    GPtrArray *filters;         /* IrNode, of the graph as written */
    const IrNode *first, *last; /* by whose names it is described */
    int32_t points;             /* of an FFT */
    int32_t trips;              /* of a fission */
    int32_t branches;           /* that are equal */
    const IrLinear *form;       /* of combined filters */
    double gain;                /* their predicted time as written, over that now */
    bool is_asked;              /* by a knob */
    const char *remark;         /* set by the dumps */
} Transformation;

#endif
