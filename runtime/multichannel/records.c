#include "runtime/multichannel/records.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

void *mr_queue_extend(MrByteQueue *queue, size_t size) {
    const size_t length = mr_queue_size(queue);
    if (!queue->data || queue->end + size > queue->capacity) {
        char *old = queue->data;
        if (!old || 2 * length + size > queue->capacity) {
            queue->capacity = 2 * length + size;
            queue->data = MR_NEW(char, queue->capacity);
        }
        if (old)
            memmove(queue->data, old + queue->start, length);
        if (old != queue->data)
            free(old);
        queue->start = 0;
        queue->end = length;
    }
    queue->end += size;
    return queue->data + queue->end - size;
}

void *mr_queue_take(MrByteQueue *queue, size_t size) {
    mr_queue_extend(queue, 0);
    queue->start += size;
    return queue->data + queue->start - size;
}

static bool move_all(int socket, char *bytes, size_t size, bool sends) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = sends ? send(socket, bytes + done, size - done, MSG_NOSIGNAL)
                                    : recv(socket, bytes + done, size - done, MSG_WAITALL);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count < 0 ? 0 : count;
    }
    return true;
}

bool mr_record_send(int socket, MrRecord record, const void *bytes) {
    return move_all(socket, (char *)&record, sizeof record, true) &&
           move_all(socket, (char *)bytes, record.size, true);
}

bool mr_record_receive(int socket, MrRecord *record) {
    return move_all(socket, (char *)record, sizeof *record, false);
}

bool mr_record_receive_bytes(int socket, MrRecord record, MrByteQueue *queue) {
    return move_all(socket, mr_queue_extend(queue, record.size), record.size, false);
}
