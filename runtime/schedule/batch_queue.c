#include "runtime/schedule/batch_queue.h"

#include "runtime/base/support.h"

#include <stdlib.h>

struct MrBatchQueueEntry {
    MrBatch *batch;
    MrBatchQueueEntry *next;
};

void mr_batch_queue_put(MrBatchQueue *queue, MrBatch *batch) {
    MrBatchQueueEntry *entry = MR_NEW(MrBatchQueueEntry, 1);
    entry->batch = batch;
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = entry;
    queue->last = entry;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

bool mr_batch_queue_await(MrBatchQueue *queue) {
    enum { PATIENCE = 50000000, SECOND = 1000000000 }; /* nanoseconds */
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    due.tv_sec += (due.tv_nsec + PATIENCE) / SECOND;
    due.tv_nsec = (due.tv_nsec + PATIENCE) % SECOND;
    pthread_mutex_lock(&queue->lock);
    if (!queue->first && !queue->is_closed)
        pthread_cond_timedwait(&queue->changed, &queue->lock, &due);
    const bool is_ready = queue->first || queue->is_closed;
    pthread_mutex_unlock(&queue->lock);
    return is_ready;
}

MrBatch *mr_batch_queue_take(MrBatchQueue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (!queue->first && !queue->is_closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    MrBatchQueueEntry *entry = queue->first;
    queue->first = entry ? entry->next : NULL;
    pthread_mutex_unlock(&queue->lock);
    MrBatch *batch = entry ? entry->batch : NULL;
    free(entry);
    return batch;
}

void mr_batch_queue_close(MrBatchQueue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}
