/* A first-in, first-out queue of batches between two threads. */
#ifndef RUNTIME_SCHEDULE_BATCH_QUEUE_H
#define RUNTIME_SCHEDULE_BATCH_QUEUE_H

#include "runtime/launch/batch.h"

#include <pthread.h>

typedef struct MrBatchQueueEntry MrBatchQueueEntry;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    MrBatchQueueEntry *first, *last;
    bool is_closed;
} MrBatchQueue;

#define MR_EMPTY_QUEUE                                                                             \
    ((MrBatchQueue){PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

void mr_batch_queue_put(MrBatchQueue *queue, MrBatch *batch);
/* Waits a twentieth of a second at most. Returns whether taking would now not wait. */
bool mr_batch_queue_await(MrBatchQueue *queue);
/* Waits for the oldest. Gives NULL once the queue is closed and empty. */
MrBatch *mr_batch_queue_take(MrBatchQueue *queue);
void mr_batch_queue_close(MrBatchQueue *queue);

#endif
