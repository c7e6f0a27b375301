#include "runtime/multichannel/child.h"

#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/multichannel/records.h"
#include "runtime/report/stats.h"
#include "runtime/run/run.h"
#include "runtime/workers/batch_size.h"
#include "runtime/workers/select_devices.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    MrRun run;
    int socket;
    MrByteQueue *inputs; /* by file */
    MrByteQueue call;
    MrPrinted messages;
} Child;

/* Without its parent, a run has nowhere to write. */
static void need_parent(bool is_there) {
    if (!is_there)
        _exit(MR_EXIT_FAULT);
}

static void end_turn(Child *child, MrRecordKind kind, int64_t number) {
    fflush(stdout);
    fflush(child->messages.stream);
    const MrRecord messages = {MR_RECORD_MESSAGES, 0, (int64_t)child->messages.size};
    need_parent(!messages.size || mr_record_send(child->socket, messages, child->messages.text));
    rewind(child->messages.stream);
    need_parent(mr_record_send(child->socket, (MrRecord){kind, number, 0}, NULL));
}

static MrByteQueue *queue_of(const MrFile *file) {
    return &((Child *)file->handle)->inputs[file - file->files->list];
}

static bool has_input(const MrFile *file, MR_UNUSED double deadline) {
    return mr_queue_size(queue_of(file)) > 0;
}

/* The run has only one batch under way, so it has written all that it can before it asks. Calls
 * are made once the whole answer is here, since a handler may print. */
static void ask_for_input(Child *child, const MrFile *file) {
    end_turn(child, MR_RECORD_WANT, file - file->files->list);
    MrRecord record = {.kind = MR_RECORD_CALL};
    while (record.kind == MR_RECORD_CALL)
        need_parent(
            mr_record_receive(child->socket, &record) &&
            mr_record_receive_bytes(child->socket, record,
                                    record.kind == MR_RECORD_CALL ? &child->call : queue_of(file)));
    if (record.kind == MR_RECORD_STOP)
        mr_files_stop(file->files);
    while (mr_queue_size(&child->call)) {
        const size_t size = strlen(mr_queue_take(&child->call, 0)) + 1;
        mr_call(&child->run, mr_queue_take(&child->call, size), true);
    }
}

static int64_t take_input(const MrFile *file, void *buffer, int64_t bytes) {
    if (!mr_queue_size(queue_of(file)))
        ask_for_input(file->handle, file);
    const int64_t count = mr_min(bytes, (int64_t)mr_queue_size(queue_of(file)));
    memcpy(buffer, mr_queue_take(queue_of(file), count), count);
    return count;
}

static int64_t give_output(const MrFile *file, void *buffer, int64_t bytes) {
    enum { LONGEST_RECORD = 1 << 20 };
    const MrRecord record = {MR_RECORD_DATA, file - file->files->list,
                             mr_min(bytes, LONGEST_RECORD)};
    need_parent(mr_record_send(((Child *)file->handle)->socket, record, buffer));
    return record.size;
}

static const MrMedium from_parent = {take_input, .is_ready_by = has_input};
static const MrMedium to_parent = {.transfer = give_output};

static void connect_files(Child *child, const MrFiles *real, bool reports) {
    MrFiles *files = &child->run.files;
    *files = (MrFiles){real->program, child->run.options, real->count,
                       .list = MR_NEW(MrFile, real->count), .run_count = real->run_count};
    files->prints = files->list + (real->prints - real->list);
    files->stats = files->list + (real->stats - real->list);
    files->trace = files->list + (real->trace - real->list);
    for (int32_t id = 0; id < real->count; id++) {
        const MrFile *file = &real->list[id];
        const bool is_used = file->path && (reports || file <= real->prints);
        files->list[id] = (MrFile){is_used ? mr_file_name(file) : NULL,
                                   -1,
                                   file->is_output,
                                   .files = files,
                                   .node = file->node,
                                   .width = file->width,
                                   .format = file->format ? mr_find_format("raw") : NULL,
                                   .coding = MR_CODING_WORDS,
                                   .channels = 1,
                                   .is_live = is_used && !file->is_output,
                                   .medium = file->is_output ? &to_parent : &from_parent,
                                   .handle = child};
    }
}

static int compute(MrRun *run) {
    run->pool.is_single_threaded = true;
    if (!mr_open_devices(&run->pool, NULL))
        return MR_EXIT_FAULT;
    if (!mr_check_batch(&run->pool))
        return MR_EXIT_USAGE;
    if (!mr_send_calls(run, true))
        return MR_EXIT_FAULT;
    mr_run_begin(run);
    const bool ok = mr_run_proceed(run) == MR_RUN_ENDED;
    mr_run_end(run);
    return ok ? EXIT_SUCCESS : MR_EXIT_FAULT;
}

_Noreturn void mr_run_as_child(const MrFiles *real, int socket, bool reports) {
    MrOptions options = *real->options;
    options.repeats = false;
    options.wants_stats &= reports;
    options.trace_file = reports ? options.trace_file : NULL;
    Child child = {.socket = socket, .inputs = MR_NEW(MrByteQueue, real->count)};
    child.messages.stream = open_memstream(&child.messages.text, &child.messages.size);
    mr_divert_messages(child.messages.stream, NULL);
    MrRun *run = &child.run;
    mr_run_create(run, real->program, &options);
    connect_files(&child, real, reports);
    end_turn(&child, MR_RECORD_ENDED, compute(run));
    MrRecord record;
    need_parent(mr_record_receive(socket, &record));
    run->files.list->clipped = record.number;
    if (options.wants_stats && run->is_under_way) {
        mr_list_shares(run, mr_count_iterations(run));
        mr_report_stats(run);
    }
    mr_timeline_close(run->timeline);
    end_turn(&child, MR_RECORD_REPORTED, 0);
    _exit(EXIT_SUCCESS);
}
