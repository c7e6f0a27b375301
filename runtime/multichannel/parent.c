/* The process that keeps the files, and takes the runs of the channels through their turns. */
#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/multichannel/child.h"
#include "runtime/multichannel/frames.h"
#include "runtime/multichannel/multichannel.h"
#include "runtime/report/stats.h"
#include "runtime/run/run.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOCK_SCALARS = 1 << 18, /* of all the channels together */
    SHORTEST_BLOCK = 1 << 12,
    TURN_BYTES = 1 << 20,  /* after which the next run is heard, so that none gets far ahead */
    MOST_QUEUED = 1 << 26, /* bytes by which one channel may be ahead of another */
};

typedef enum { BUSY, WAITING, ENDED, GONE } Phase;

typedef struct {
    pid_t process;
    int socket;
    Phase phase;
    int64_t wanted; /* the input that it waits for */
    MrByteQueue messages;
} Channel;

typedef struct {
    MrRun *run;
    MrFiles *files;
    int32_t count;
    Channel *channels;
    MrByteQueue *queues; /* by file, and then by channel */
    int status;
    int32_t failed; /* the first channel that did so, or -1 */
    bool has_failed_to_write;
} Parent;

static MrByteQueue *queues_of(const Parent *parent, const MrFile *file) {
    return parent->queues + (file - parent->files->list) * parent->count;
}

static void fail(Parent *parent, int status) {
    parent->status = parent->status ? parent->status : status;
}

/* Signals are for the parent, which then ends the runs in good order. */
static bool start_channel(Parent *parent, int32_t index) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    fflush(NULL);
    const pid_t process = fork();
    if (process == 0) {
        signal(SIGINT, SIG_IGN);
        signal(SIGTERM, SIG_IGN);
        signal(SIGHUP, SIG_IGN);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(sockets[0]);
        mr_run_as_child(parent->files, sockets[1], index == 0);
    }
    close(sockets[process < 0 ? 0 : 1]);
    parent->channels[index] = (Channel){process, sockets[process < 0 ? 1 : 0], .phase = BUSY};
    return process > 0;
}

static void lose(Parent *parent, Channel *channel) {
    int status = 0;
    waitpid(channel->process, &status, 0);
    if (!parent->status)
        mr_error("the run of channel %d ended early%s%s", (int)(channel - parent->channels) + 1,
                 WIFSIGNALED(status) ? ": " : "",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    channel->process = 0;
    channel->phase = GONE;
    fail(parent, MR_EXIT_FAULT);
}

/* Takes a busy run's records until it waits, or has sent enough for one turn. */
static void listen_to(Parent *parent, int32_t index) {
    Channel *channel = &parent->channels[index];
    for (int64_t bytes = 0; channel->phase == BUSY && bytes < TURN_BYTES;) {
        MrRecord record;
        if (!mr_record_receive(channel->socket, &record) ||
            !mr_record_receive_bytes(
                channel->socket, record,
                record.kind == MR_RECORD_DATA
                    ? &queues_of(parent, &parent->files->list[record.number])[index]
                    : &channel->messages)) {
            lose(parent, channel);
            return;
        }
        bytes += record.size;
        channel->wanted = record.number;
        channel->phase = record.kind == MR_RECORD_WANT       ? WAITING
                         : record.kind == MR_RECORD_ENDED    ? ENDED
                         : record.kind == MR_RECORD_REPORTED ? GONE
                                                             : BUSY;
        if (channel->phase == ENDED && record.number && !parent->status) {
            parent->failed = index;
            fail(parent, (int)record.number);
        }
    }
}

static bool are_equal(const MrByteQueue *a, const MrByteQueue *b) {
    return a->end == b->end && memcmp(a->data, b->data, a->end) == 0;
}

/* What every run says is shown once. */
static void show_messages(Parent *parent) {
    const MrByteQueue *shown = NULL;
    bool is_from_all = true;
    for (const Channel *channel = parent->channels; channel < parent->channels + parent->count;
         channel++) {
        is_from_all &=
            channel->messages.end && are_equal(&channel->messages, &parent->channels->messages);
        if (!channel->messages.end || (shown && are_equal(shown, &channel->messages)))
            continue;
        shown = &channel->messages;
        fwrite(shown->data, shown->end, 1, mr_messages());
    }
    if (parent->failed >= 0 && !is_from_all)
        mr_note("the first run to fail was that of channel %d", parent->failed + 1);
    parent->failed = -1;
    for (int32_t index = 0; index < parent->count; index++)
        parent->channels[index].messages.end = 0;
}

static bool is_any(const Parent *parent, Phase phase) {
    for (int32_t index = 0; index < parent->count; index++)
        if (parent->channels[index].phase == phase)
            return true;
    return false;
}

static bool write_output(const Parent *parent, MrFile *file) {
    const bool is_busy = is_any(parent, BUSY);
    const bool is_last = !is_busy && !is_any(parent, WAITING);
    MrByteQueue *queues = queues_of(parent, file);
    if (file->node)
        return mr_write_frames(file, queues, is_last && !parent->status);
    if (file == parent->files->prints)
        return mr_write_lines(file, queues,
                              is_busy   ? MR_LINES_IN_STEP
                              : is_last ? MR_LINES_ALL
                                        : MR_LINES_WHOLE);
    const size_t size = mr_queue_size(queues);
    return mr_file_write(file, mr_queue_take(queues, size), (int64_t)size);
}

static bool is_in_step(const Parent *parent, const MrFile *file) {
    for (int32_t index = 0; index < parent->count; index++)
        if (mr_queue_size(&queues_of(parent, file)[index]) > MOST_QUEUED)
            return mr_error("channel %d of %s is more than %d MB apart from another, since the "
                            "program's rates depend on its data; give each channel a file of its "
                            "own, or give --channels mix",
                            index + 1, mr_file_name(file), MOST_QUEUED >> 20);
    return true;
}

static void write_outputs(Parent *parent) {
    const MrFiles *files = parent->files;
    for (MrFile *file = files->list; file < files->list + files->count; file++) {
        if (!file->path || parent->has_failed_to_write)
            continue;
        parent->has_failed_to_write =
            (file->is_output && !write_output(parent, file)) || !is_in_step(parent, file);
        if (parent->has_failed_to_write)
            fail(parent, MR_EXIT_FAULT);
    }
    mr_show_progress(parent->run, mr_seconds());
}

static void listen_to_all(Parent *parent) {
    for (int32_t index = 0; index < parent->count; index++)
        listen_to(parent, index);
    write_outputs(parent);
    if (!is_any(parent, BUSY))
        show_messages(parent);
}

static void read_block(const Parent *parent, MrFile *input) {
    const int64_t usual = mr_max(SHORTEST_BLOCK, BLOCK_SCALARS / parent->count) / input->width;
    const int64_t iterations =
        mr_min(usual, mr_control_longest_batch(parent->run, input->node->part));
    mr_deal_frames(input, queues_of(parent, input),
                   mr_max(1, mr_min(usual, iterations * input->node->repetitions)));
}

/* A run that has gone is noticed when it is next listened to. */
static void answer_all(Parent *parent) {
    MrFiles *files = parent->files;
    Channel *const end = parent->channels + parent->count;
    for (const Channel *channel = parent->channels; channel < end && !parent->status; channel++) {
        MrFile *input = &files->list[channel->phase == WAITING ? channel->wanted : 0];
        if (channel->phase == WAITING &&
            !mr_queue_size(&queues_of(parent, input)[channel - parent->channels]))
            read_block(parent, input);
    }
    if (mr_control_has_calls(parent->run->control))
        for (const char *call = NULL; (call = mr_control_take(parent->run));)
            for (const Channel *channel = parent->channels; channel < end; channel++)
                if (channel->phase == WAITING)
                    mr_record_send(channel->socket,
                                   (MrRecord){MR_RECORD_CALL, 0, (int64_t)strlen(call) + 1}, call);
    for (Channel *channel = parent->channels; channel < end; channel++) {
        if (channel->phase != WAITING)
            continue;
        MrByteQueue *queue =
            &queues_of(parent, &files->list[channel->wanted])[channel - parent->channels];
        const size_t size = parent->status ? 0 : mr_queue_size(queue);
        const bool stops = !size && (parent->status || files->is_stopping || files->has_failed);
        mr_record_send(channel->socket,
                       (MrRecord){stops ? MR_RECORD_STOP : MR_RECORD_DATA, 0, (int64_t)size},
                       mr_queue_take(queue, size));
        channel->phase = BUSY;
    }
}

static void take_turns(Parent *parent) {
    while (!parent->has_failed_to_write && (is_any(parent, BUSY) || is_any(parent, WAITING))) {
        if (!is_any(parent, BUSY))
            answer_all(parent);
        listen_to_all(parent);
    }
    mr_hide_progress(parent->run);
    int64_t clipped = 0;
    for (const MrFile *file = parent->files->list; file < parent->files->prints; file++)
        clipped += file->clipped;
    Channel *first = parent->channels;
    if (first->phase != ENDED)
        return;
    mr_record_send(first->socket, (MrRecord){MR_RECORD_REPORT, clipped, 0}, NULL);
    for (first->phase = BUSY; first->phase == BUSY;)
        listen_to_all(parent);
}

static void end_channels(Parent *parent) {
    for (Channel *channel = parent->channels; channel < parent->channels + parent->count;
         channel++) {
        if (channel->process > 0) {
            kill(channel->process, SIGKILL);
            waitpid(channel->process, NULL, 0);
        }
        if (channel->socket > 0)
            close(channel->socket);
        free(channel->messages.data);
    }
    for (int32_t i = 0; i < parent->files->count * parent->count; i++)
        free(parent->queues[i].data);
    free(parent->queues);
    free(parent->channels);
}

int mr_run_channels(MrRun *run) {
    MrFiles *files = &run->files;
    Parent parent = {run,
                     files,
                     files->run_count,
                     MR_NEW(Channel, files->run_count),
                     MR_NEW(MrByteQueue, files->count * files->run_count),
                     .failed = -1};
    for (int32_t index = 0; index < parent.count && !parent.status; index++)
        if (!start_channel(&parent, index))
            fail(&parent,
                 !mr_error("cannot start the run of channel %d: %s", index + 1, strerror(errno)));
    /* Each run pads its own channel. */
    MrOptions without_padding = *run->options;
    without_padding.pads = false;
    files->options = &without_padding;
    mr_catch_interrupts(files);
    mr_start_progress(run);
    if (!parent.status)
        take_turns(&parent);
    mr_catch_interrupts(NULL);
    files->options = run->options;
    end_channels(&parent);
    return parent.status ? parent.status : files->has_failed ? MR_EXIT_FAULT : EXIT_SUCCESS;
}
