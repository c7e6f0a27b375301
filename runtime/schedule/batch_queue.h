/* A queue of batches between two threads. */
#ifndef RUNTIME_SCHEDULE_BATCH_QUEUE_H
#define RUNTIME_SCHEDULE_BATCH_QUEUE_H

#include "runtime/launch/batch.h"

#include <pthread.h>

typedef struct MrTrayEntry MrTrayEntry;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    MrTrayEntry *first, *last;
    bool is_closed;
} MrTray;

#define MR_EMPTY_TRAY ((MrTray){PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

void mr_tray_put(MrTray *tray, MrBatch *batch);
/* Waits for the oldest. Gives NULL once the tray is closed and empty. */
MrBatch *mr_tray_take(MrTray *tray);
void mr_tray_close(MrTray *tray);

#endif
