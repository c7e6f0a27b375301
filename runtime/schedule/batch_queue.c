#include "runtime/schedule/batch_queue.h"

#include "runtime/base/support.h"

#include <stdlib.h>

struct MrTrayEntry {
    MrBatch *batch;
    MrTrayEntry *next;
};

void mr_tray_put(MrTray *tray, MrBatch *batch) {
    MrTrayEntry *entry = MR_NEW(MrTrayEntry, 1);
    entry->batch = batch;
    pthread_mutex_lock(&tray->lock);
    *(tray->first ? &tray->last->next : &tray->first) = entry;
    tray->last = entry;
    pthread_mutex_unlock(&tray->lock);
    pthread_cond_signal(&tray->changed);
}

MrBatch *mr_tray_take(MrTray *tray) {
    pthread_mutex_lock(&tray->lock);
    while (!tray->first && !tray->is_closed)
        pthread_cond_wait(&tray->changed, &tray->lock);
    MrTrayEntry *entry = tray->first;
    tray->first = entry ? entry->next : NULL;
    pthread_mutex_unlock(&tray->lock);
    MrBatch *batch = entry ? entry->batch : NULL;
    free(entry);
    return batch;
}

void mr_tray_close(MrTray *tray) {
    pthread_mutex_lock(&tray->lock);
    tray->is_closed = true;
    pthread_mutex_unlock(&tray->lock);
    pthread_cond_signal(&tray->changed);
}
