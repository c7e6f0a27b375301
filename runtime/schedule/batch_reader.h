/* The first stage of a run: it reads the inputs and decides how far each node fires in a batch. */
#ifndef RUNTIME_SCHEDULE_BATCH_READER_H
#define RUNTIME_SCHEDULE_BATCH_READER_H

#include "runtime/region/region.h"

typedef struct {
    const MrProgram *program;
    const MrFiles *files;
    const MrStage *stages;
    int64_t batch_size, iteration_limit;

    int64_t next_iteration;
    int64_t complete;    /* iterations that the shortest input fills, once one has ended */
    int64_t *fired;      /* by node */
    int64_t *limits;     /* by node: the most firings that the inputs which have ended allow */
    int64_t *needed;     /* by node: working space */
    MrReading *readings; /* by node: of the batch that is being read */
    MrRange *spans;      /* by channel */
    bool *is_fed;        /* by node: it is a reader, or downstream of one */
} MrBatchReader;

/* The caller has set the program, the files, the stages and the limit. To start past iteration 0,
 * every region must be parallel, and the files must be those that ranks share. */
void mr_reader_start(MrBatchReader *reader, int64_t iteration);
void mr_reader_finish(MrBatchReader *reader);

/* The further iterations that the files' portions allow. `is_idle` says that all the earlier
 * batches have been written. */
int64_t mr_reader_allowance(const MrBatchReader *reader, bool is_idle);

/* Lays out the next batch. The readers' channels must get their history before the next call. */
void mr_reader_lay_out(MrBatchReader *reader, MrBatch *batch);
/* Reads the live inputs, and shortens the batch to what they give in time. */
void mr_reader_gather(MrBatchReader *reader, MrBatch *batch);
/* Reads the other inputs and settles the batch's firings. */
void mr_reader_fill(MrBatchReader *reader, MrBatch *batch);

#endif
