/* What passes over the socket between the parent and the run of one channel. They take turns: the
 * run sends records until it waits, and only then does the parent send any. */
#ifndef RUNTIME_MULTICHANNEL_RECORDS_H
#define RUNTIME_MULTICHANNEL_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    MR_RECORD_DATA, /* of the file that the number names; none ends an input */

    /* From a run. After the last three it waits, or exits. */
    MR_RECORD_MESSAGES,
    MR_RECORD_WANT,  /* more of that input */
    MR_RECORD_ENDED, /* the number is its exit status; only its reports are to come */
    MR_RECORD_REPORTED,

    /* From the parent. */
    MR_RECORD_CALL,
    MR_RECORD_STOP,
    MR_RECORD_REPORT, /* the number is that of the samples that were clipped */
} MrRecordKind;

/* So many bytes follow it. */
typedef struct {
    int64_t kind, number, size;
} MrRecord;

/* Bytes that are added at the end and taken from the start. */
typedef struct {
    char *data;
    size_t start, end, capacity;
} MrByteQueue;

/* Adds so many bytes, for the caller to fill. */
void *mr_queue_extend(MrByteQueue *queue, size_t size);
/* They stay valid until the queue is extended. */
void *mr_queue_take(MrByteQueue *queue, size_t size);

static inline size_t mr_queue_size(const MrByteQueue *queue) {
    return queue->end - queue->start;
}

/* These wait, and fail without a message if the other side has gone. */
bool mr_record_send(int socket, MrRecord record, const void *bytes);
bool mr_record_receive(int socket, MrRecord *record);
bool mr_record_receive_bytes(int socket, MrRecord record, MrByteQueue *queue);

#endif
