/* A stage computes one region of each batch, and holds the state of the region's filters. A
 * sequential region fires its nodes in turn on the host. A parallel one launches kernels over whole
 * slices, and fires the rest node by node. */
#ifndef RUNTIME_REGION_REGION_H
#define RUNTIME_REGION_REGION_H

#include "runtime/convolve/convolver.h"
#include "runtime/segments/segmenter.h"
#include "runtime/workers/pool.h"

typedef struct MrOldSettings MrOldSettings;

/* The stages of a run lie in one array, by region. */
typedef struct {
    const MrProgram *program;
    int32_t region;
    int32_t node_count;
    int32_t *nodes;    /* their ids, in order */
    MrScalar **states; /* by node id */
    MrServices *services;
    MrConvolver **convolvers; /* by node id */
    MrSegmenter **segmenters; /* by the id of a recurrence's first node */

    /* Of a parallel region. */
    int64_t *fired;              /* by node id */
    MrOldSettings *old_settings; /* see settings.h */
    int64_t first_slice;         /* the first that depends on no prework and no old settings */
    int64_t first_on_host;       /* the same for the host's kernels; see MrRegion */

    int64_t *low, *high, *restart; /* working space, by node id */
    MrView *views;                 /* working space, by channel */
    double seconds;                /* on the host */
} MrStage;

void mr_stage_create(MrStage *stage, const MrProgram *program, int32_t region,
                     MrServices *services);
/* Returns to the state before the first firing. */
void mr_stage_rewind(MrStage *stage);
void mr_stage_destroy(MrStage *stage);

void mr_run_sequential(MrStage *stage, MrBatch *batch, MrWorkerPool *pool);

typedef struct {
    MrStretch stretch; /* its count, positions and batch */
    const MrView *views;
    int64_t *fired; /* by node */
    MrWorkerPool *pool;
    const MrWorker *worker;
    MrDeviceError *error; /* gets the worker's failure */
    const MrPrinted *printed;
} MrRecurrenceCall;

/* Fires what it can of the recurrence that starts at that node, and counts it in `fired`. Gives the
 * stretch that is left for the plain code. */
MrStretch mr_fire_recurrence(MrStage *stage, int32_t id, MrRecurrenceCall call);
/* It does on a processor that is too old, and for a dynamic rate without segments. */
bool mr_prefers_plain_code(const MrWorkerPool *pool, const MrWorker *worker,
                           const MrRecurrence *recurrence);

/* After a failure of the batch's worker, returns whether the host may stand in for it, and then
 * computes again what was left on it. If not, the batch is lost. */
bool mr_take_over(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool,
                  const MrDeviceError *error);

/* The steps of a parallel region, in order. Only the last needs the batches to come in order. */

int64_t mr_first_slice(const MrStage *stage, const MrWorker *worker);
/* Chooses none if there are fewer than `shortest`. */
void mr_choose_slices(const MrStage *stage, MrBatch *batch, int64_t shortest);
/* These do nothing unless the batch's worker has kernels for the region. */
void mr_start_parallel(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool);
void mr_wait_parallel(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool);
/* Fires what the kernels have left. The worker's failure may lose the batch instead. */
void mr_finish_parallel(MrStage *stage, MrBatch *batch, MrWorkerPool *pool);

static inline int64_t mr_firings_in_slice(const MrStage *stage, const MrNode *node) {
    return node->repetitions / stage->program->regions[stage->region].slices;
}

#endif
