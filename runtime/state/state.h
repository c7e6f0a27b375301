/* The state of one run of a program, which the schedulers and the reports share. runtime/run/run.h
 * creates it and takes it through its steps. */
#ifndef RUNTIME_STATE_STATE_H
#define RUNTIME_STATE_STATE_H

#include "runtime/measure/energy.h"
#include "runtime/region/region.h"

typedef struct MrControl MrControl;
typedef struct MrDemand MrDemand;
typedef struct MrPipeline MrPipeline;

/* Only a library's run pauses: at the end of a portion, or when its caller wants it to stop. No
 * thread or batch is then at work. */
typedef enum { MR_RUN_FAILED, MR_RUN_ENDED, MR_RUN_PAUSED } MrRunStatus;

typedef struct {
    const MrProgram *program;
    const MrOptions *options;
    MrFiles files;
    MrWorkerPool pool;
    MrStage *stages;      /* by region */
    MrPipeline *pipeline; /* of the front, while that is under way */
    MrDemand *demand;     /* of a program with parts, once it has begun */
    MrServices services;
    int64_t *fired; /* by node, as far as the output has been written */
    double created_at, startup_seconds, steady_seconds;
    double host_seconds; /* spent outside the stages */
    double read_seconds, write_seconds;
    MrMeter *meter; /* under --stats */
    double joules;  /* NAN if no counter gave any */
    MrTimeline *timeline;
    MrShare *shares; /* the host's first */
    int32_t share_count;
    int32_t rank_count; /* 0 without MPI */
    bool is_under_way;
    MrControl *control;
    double progress_due; /* by mr_seconds; 0 for never */
    bool shows_progress;
} MrRun;

#endif
