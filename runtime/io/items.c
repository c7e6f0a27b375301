/* Whole items from and to a file of any coding, and what happens at the end of an input. */
#include "runtime/base/support.h"
#include "runtime/io/outputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void warn_of_rest(const MrFile *file, bool is_completed) {
    const int64_t scalars = file->scalars % file->width;
    const int32_t size = mr_sample_size(file->coding);
    const int64_t rest = size ? scalars * size + file->backlog.partial_size : scalars;
    if (rest && file->coding != MR_CODING_BITS)
        mr_warning("%s ends with %" PRId64 " %s that are short of an item; they are %s",
                   mr_file_name(file), rest, size ? "bytes" : "values",
                   is_completed && scalars ? "completed with zeros" : "ignored");
}

static void rewind_input(MrFile *file) {
    file->scalars = file->backlog.partial_size = 0;
    file->is_exhausted = false;
    if (file->format->codec->rewind
            ? file->format->codec->rewind(file)
            : lseek(file->descriptor, 0, SEEK_SET) == 0 || mr_file_fail(file, "rewind"))
        return;
    mr_file_give_up(file);
}

static void reach_end(MrFile *file) {
    const MrOptions *options = file->files->options;
    if (file->files->is_stopping || file->files->has_failed)
        return;
    const bool goes_on = file->scalars > 0 && (options->repeats || options->pads);
    if (!options->repeats || file->position <= file->status.st_size)
        warn_of_rest(file, goes_on);
    if (!goes_on)
        return;
    const int64_t items = mr_divide_up(file->scalars, file->width);
    file->padding = options->repeats ? 0 : mr_count_padded(file, items) - items;
    file->backlog.zeros = (items + file->padding) * file->width - file->scalars;
    if (options->repeats)
        rewind_input(file);
}

static bool is_used_up(const MrFile *file) {
    return file->is_exhausted && !file->backlog.zeros;
}

static int64_t account_for(MrFile *file, int64_t scalars) {
    file->scalars += scalars;
    if (file->is_exhausted)
        reach_end(file);
    return scalars;
}

static int64_t produce(MrFile *file, MrScalar *scalars, int64_t room) {
    const int64_t zeros = mr_min(room, file->backlog.zeros);
    if (zeros) {
        memset(scalars, 0, sizeof *scalars * zeros);
        file->backlog.zeros -= zeros;
        return zeros;
    }
    return account_for(file, file->format->codec->decode(file, scalars, room));
}

/* Makes up to about so many more. */
static void add_to_backlog(MrFile *file, int64_t wanted) {
    MrBacklog *backlog = &file->backlog;
    const int64_t room = file->coding == MR_CODING_WORDS ? wanted : MR_CHUNK;
    if (backlog->end + room > backlog->capacity) {
        MrScalar *old = backlog->scalars;
        const int64_t length = backlog->end - backlog->start;
        if (length + room > backlog->capacity) {
            backlog->capacity = 2 * (length + room);
            backlog->scalars = MR_NEW(MrScalar, backlog->capacity);
        }
        if (length)
            memmove(backlog->scalars, old + backlog->start, sizeof *old * length);
        if (old != backlog->scalars)
            free(old);
        backlog->start = 0;
        backlog->end = length;
    }
    backlog->end += produce(file, backlog->scalars + backlog->end, room);
}

int64_t mr_file_gather(MrFile *file, int64_t least, int64_t most) {
    const MrBacklog *backlog = &file->backlog;
    const double latency = file->files->options->latency;
    double deadline = backlog->end > backlog->start ? mr_seconds() + latency : HUGE_VAL;
    for (;;) {
        const int64_t length = backlog->end - backlog->start;
        if (length >= most * file->width || is_used_up(file))
            return most;
        if (length >= least * file->width && !backlog->zeros &&
            !mr_file_is_ready_by(file, deadline))
            return length / file->width;
        add_to_backlog(file, most * file->width - length);
        deadline = fmin(deadline, mr_seconds() + latency);
    }
}

int64_t mr_file_read_undecoded(MrFile *file, MrScalar *items, int64_t least, int64_t most,
                               MrUndecoded *undecoded) {
    MrBacklog *backlog = &file->backlog;
    int64_t done = 0;
    if (file->is_mapped && !file->is_exhausted && !file->files->is_stopping) {
        done = mr_file_map(file, (char *)items, most * file->width * (int64_t)sizeof *items) /
               (int64_t)sizeof *items;
        file->scalars += done;
    }
    while (done < least * file->width || done % file->width) {
        const int64_t room = most * file->width - done;
        int64_t taken = mr_min(room, backlog->end - backlog->start);
        /* The start of a further item would mean waiting for its rest. */
        if (done + taken > least * file->width && (done + taken) % file->width < taken)
            taken -= (done + taken) % file->width;
        if (taken) {
            memcpy(items + done, backlog->scalars + backlog->start, sizeof *items * taken);
            backlog->start += taken;
            done += taken;
        } else if (is_used_up(file)) {
            break;
        } else if (undecoded && !undecoded->count && !backlog->zeros) {
            undecoded->first = done;
            undecoded->count = account_for(file, mr_read_samples(file, undecoded->samples, room));
            done += undecoded->count;
        } else if (room >= MR_CHUNK || file->coding == MR_CODING_WORDS) {
            done += produce(file, items + done, room);
        } else {
            add_to_backlog(file, room);
        }
    }
    file->has_ended = is_used_up(file) && backlog->end - backlog->start < file->width;
    return done / file->width;
}

int64_t mr_file_read_items(MrFile *file, MrScalar *items, int64_t least, int64_t most) {
    return mr_file_read_undecoded(file, items, least, most, NULL);
}

static bool write_scalars(MrFile *file, const MrScalar *scalars, int64_t count) {
    if (file->coding == MR_CODING_WORDS)
        return mr_file_write(file, scalars, count * (int64_t)sizeof *scalars);
    for (int64_t done = 0; done < count; done += MR_CHUNK) {
        const int64_t length = mr_min(MR_CHUNK, count - done);
        if (!file->format->codec->encode(file, scalars + done, length))
            return false;
        file->scalars += length;
    }
    return true;
}

static bool write_samples(MrFile *file, const void *samples, int64_t count) {
    return file->coding == MR_CODING_SOUND
               ? mr_sound_write(file, samples, count)
               : mr_file_write(file, samples, count * mr_sample_size(file->coding));
}

/* An encoder may find only at its first items that it cannot write them, so they go to the draft.
 */
bool mr_file_write_scalars(MrFile *file, const MrScalar *scalars, int64_t count) {
    return !count || (write_scalars(file, scalars, count) && mr_output_commit(file));
}

bool mr_file_write_samples(MrFile *file, const void *samples, int64_t count) {
    return !count || (write_samples(file, samples, count) && mr_output_commit(file));
}
