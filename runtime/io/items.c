/* Whole items from and to a file of any coding, and what happens at the end of an input. */
#include "runtime/base/support.h"
#include "runtime/io/outputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void warn_of_rest(const MrFile *file, bool is_completed) {
    const int64_t numbers = file->numbers % file->width;
    const int64_t size = file->coding == MR_CODING_SOUND ? 0 : mr_file_sample_size(file);
    const int64_t rest = size ? numbers * size + file->backlog.partial_size : numbers;
    if (rest && file->coding != MR_CODING_BITS)
        mr_warning("%s ends with %" PRId64 " %s that are short of an item; they are %s",
                   mr_file_name(file), rest, size ? "bytes" : "values",
                   is_completed && numbers ? "completed with zeros" : "ignored");
}

static void rewind_input(MrFile *file) {
    file->numbers = file->backlog.partial_size = 0;
    file->is_exhausted = false;
    if (file->format->codec->rewind
            ? file->format->codec->rewind(file)
            : lseek(file->descriptor, 0, SEEK_SET) == 0 || mr_file_fail(file, "rewind"))
        return;
    mr_file_give_up(file);
}

void mr_file_seek(MrFile *file, int64_t item) {
    MrBacklog *backlog = &file->backlog;
    backlog->start = backlog->end = backlog->partial_size = 0;
    file->numbers = item * file->width;
    file->position = file->numbers * mr_file_sample_size(file);
    if (file->is_output || lseek(file->descriptor, file->position, SEEK_SET) >= 0)
        return;
    mr_file_fail(file, "read");
    mr_file_give_up(file);
}

int64_t mr_most_iterations(const MrFiles *files) {
    int64_t iterations = files->options->iterations;
    for (const MrFile *file = files->list; file < files->prints; file++) {
        if (file->node->kind != MR_READER || file->is_live || !mr_file_has_samples(file))
            continue;
        const int64_t item_size = file->width * mr_file_sample_size(file);
        if (item_size && !files->options->repeats)
            iterations =
                mr_min(iterations, mr_iteration_of(file->node, file->status.st_size / item_size));
    }
    return iterations;
}

static void reach_end(MrFile *file) {
    const MrOptions *options = file->files->options;
    if (file->files->is_stopping || file->files->has_failed)
        return;
    const bool goes_on = file->numbers > 0 && (options->repeats || options->pads);
    if (!options->repeats || file->position <= file->status.st_size)
        warn_of_rest(file, goes_on);
    if (!goes_on)
        return;
    const int64_t items = mr_divide_up(file->numbers, file->width);
    file->padding = options->repeats ? 0 : mr_count_padded(file, items) - items;
    file->backlog.zeros = (items + file->padding) * file->width - file->numbers;
    if (options->repeats)
        rewind_input(file);
}

static bool is_used_up(const MrFile *file) {
    return file->is_exhausted && !file->backlog.zeros;
}

static int64_t account_for(MrFile *file, int64_t numbers) {
    file->numbers += numbers;
    if (file->is_exhausted)
        reach_end(file);
    return numbers;
}

static int64_t produce(MrFile *file, MrScalar *scalars, int64_t room) {
    const int64_t zeros = mr_min(room, file->backlog.zeros);
    if (zeros) {
        memset(scalars, 0, sizeof *scalars * mr_file_words(file) * zeros);
        file->backlog.zeros -= zeros;
        file->has_given_zeros = true;
        return zeros;
    }
    return account_for(file, file->format->codec->decode(file, scalars, room));
}

/* Moves what the backlog holds, so that there is room for so many scalars on each side. */
static void make_room(MrBacklog *backlog, int64_t before, int64_t after) {
    if (before <= backlog->start && backlog->end + after <= backlog->capacity)
        return;
    MrScalar *old = backlog->scalars;
    const int64_t length = backlog->end - backlog->start;
    if (before + length + after > backlog->capacity) {
        backlog->capacity = 2 * (before + length + after);
        backlog->scalars = MR_NEW(MrScalar, backlog->capacity);
    }
    if (length)
        memmove(backlog->scalars + before, old + backlog->start, sizeof *old * length);
    if (old != backlog->scalars)
        free(old);
    backlog->start = before;
    backlog->end = before + length;
}

static char *sample_at(const MrFile *file, const MrReading *reading, int64_t place) {
    return (char *)reading->samples + place * mr_file_sample_size(file);
}

void mr_file_put_back(MrFile *file, MrReading *reading, int64_t kept) {
    MrBacklog *backlog = &file->backlog;
    const int64_t words = mr_file_words(file);
    const MrRange rest = {kept * file->width, reading->length};
    const MrRange samples = mr_overlap(reading->undecoded, rest);
    if (rest.begin >= rest.end)
        return;
    if (samples.begin < samples.end)
        mr_decode(mr_sample_coding(file), file->node->item.type,
                  sample_at(file, reading, samples.begin), samples.end - samples.begin,
                  reading->scalars + samples.begin * words);
    const int64_t length = (rest.end - rest.begin) * words;
    make_room(backlog, length, 0);
    backlog->start -= length;
    memcpy(backlog->scalars + backlog->start, reading->scalars + rest.begin * words,
           sizeof(MrScalar) * length);
    reading->length = rest.begin;
    reading->undecoded = mr_overlap(reading->undecoded, (MrRange){0, rest.begin});
}

/* Waits for the file at most once. The backlog is empty. */
static void read_more(MrFile *file, MrReading *reading, int64_t room) {
    MrBacklog *backlog = &file->backlog;
    const int64_t words = mr_file_words(file);
    MrRange *undecoded = &reading->undecoded;
    if (reading->samples && !backlog->zeros && !file->has_given_zeros) {
        undecoded->begin = undecoded->begin < undecoded->end ? undecoded->begin : reading->length;
        undecoded->end = reading->length += account_for(
            file, file->format->codec->read(file, sample_at(file, reading, reading->length), room));
    } else if (room >= MR_CHUNK || file->coding == MR_CODING_WORDS || file->portion) {
        reading->length += produce(file, reading->scalars + reading->length * words, room);
    } else {
        make_room(backlog, 0, MR_CHUNK * words);
        backlog->end += words * produce(file, backlog->scalars + backlog->end, MR_CHUNK);
    }
}

/* A source that pauses has usually ended a burst, and waiting for the next would gain little. */
static bool is_more_coming(MrFile *file, double deadline) {
    const double longest_pause = file->files->options->latency / 40;
    return mr_file_is_ready_by(file, fmin(deadline, mr_seconds() + longest_pause));
}

int64_t mr_file_fill(MrFile *file, MrReading *reading, int64_t least, int64_t most) {
    MrBacklog *backlog = &file->backlog;
    const int64_t words = mr_file_words(file);
    const int64_t size = words * (int64_t)sizeof(MrScalar);
    if (file->is_mapped && !file->is_exhausted && !file->files->is_stopping) {
        reading->length =
            mr_file_map(file, (char *)reading->scalars, most * file->width * size) / size;
        file->numbers += reading->length;
    }
    double deadline = HUGE_VAL;
    for (int64_t room = 0; (room = most * file->width - reading->length) > 0;) {
        const int64_t taken = mr_min(room, (backlog->end - backlog->start) / words);
        if (taken) {
            memcpy(reading->scalars + reading->length * words, backlog->scalars + backlog->start,
                   size * taken);
            backlog->start += taken * words;
            reading->length += taken;
        } else if (is_used_up(file) ||
                   (reading->length >= least * file->width &&
                    !(reading->gathers && (backlog->zeros || is_more_coming(file, deadline))))) {
            break;
        } else {
            read_more(file, reading, room);
        }
        if (reading->gathers)
            deadline = fmin(deadline, mr_seconds() + file->files->options->latency);
    }
    mr_file_put_back(file, reading, reading->length / file->width);
    file->has_ended = is_used_up(file) && backlog->end - backlog->start < file->width * words;
    return reading->length / file->width;
}

int64_t mr_file_read_items(MrFile *file, MrScalar *items, int64_t least, int64_t most) {
    return mr_file_fill(file, &(MrReading){.scalars = items}, least, most);
}

static bool write_scalars(MrFile *file, const MrScalar *scalars, int64_t count) {
    if (file->coding == MR_CODING_WORDS)
        return mr_file_write(file, scalars, count * (int64_t)sizeof *scalars);
    const int64_t words = mr_file_words(file);
    for (int64_t done = 0; done < count; done += MR_CHUNK * words) {
        const int64_t length = mr_min(MR_CHUNK, (count - done) / words);
        if (!file->format->codec->encode(file, scalars + done, length))
            return false;
        file->numbers += length;
    }
    return true;
}

static bool write_samples(MrFile *file, const void *samples, int64_t count) {
    return file->coding == MR_CODING_SOUND
               ? mr_sound_write(file, samples, count)
               : mr_file_write(file, samples, count * mr_file_sample_size(file));
}

static int64_t room_in(const MrPortion *portion) {
    return portion->span.end - portion->position;
}

/* An encoder may find only at its first items that it cannot write them, so they go to the draft.
 */
bool mr_file_write_scalars(MrFile *file, const MrScalar *scalars, int64_t count) {
    MrBacklog *backlog = &file->backlog;
    const int64_t fitting = file->portion ? mr_min(count, room_in(file->portion)) : count;
    if (fitting && !(write_scalars(file, scalars, fitting) && mr_output_commit(file)))
        return false;
    if (fitting < count) {
        make_room(backlog, 0, count - fitting);
        memcpy(backlog->scalars + backlog->end, scalars + fitting,
               sizeof *scalars * (count - fitting));
        backlog->end += count - fitting;
    }
    return true;
}

bool mr_file_write_samples(MrFile *file, const void *samples, int64_t count) {
    return !count || (write_samples(file, samples, count) && mr_output_commit(file));
}

bool mr_file_use_up_portion(MrFile *file) {
    MrBacklog *backlog = &file->backlog;
    const int64_t words = mr_file_words(file);
    if (file->is_output) {
        const int64_t count = mr_min(backlog->end - backlog->start, room_in(file->portion));
        backlog->start += count;
        return !count || write_scalars(file, backlog->scalars + backlog->start - count, count);
    }
    make_room(backlog, 0, room_in(file->portion));
    while (room_in(file->portion) && !file->is_exhausted)
        backlog->end +=
            words * produce(file, backlog->scalars + backlog->end, room_in(file->portion) / words);
    return !file->files->has_failed;
}

void mr_file_rewind_portion(MrFile *file) {
    file->backlog.start = file->backlog.end = file->numbers = file->position = 0;
    file->is_exhausted = file->has_ended = false;
    *file->portion = (MrPortion){0};
}
