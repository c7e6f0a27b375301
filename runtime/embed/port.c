#include "runtime/embed/port.h"

#include <errno.h>

static const MrCoding codings[] = {
    [MR_SAMPLES_OWN] = MR_CODING_WORDS, [MR_SAMPLES_U8] = MR_CODING_U8,
    [MR_SAMPLES_S8] = MR_CODING_S8,     [MR_SAMPLES_S16] = MR_CODING_S16,
    [MR_SAMPLES_S32] = MR_CODING_S32,   [MR_SAMPLES_F32] = MR_CODING_F32,
    [MR_SAMPLES_F64] = MR_CODING_F64};

static bool copy_with_card(const MrCard *card, char *on_card, void *on_host, int64_t bytes,
                           bool to_host) {
    const MrDriver *driver = card->info->driver;
    MrDeviceError error = {0};
    MrBuffer *foreign = driver->create_buffer(card->context, MR_BUFFER_FOREIGN, 0, on_card, &error);
    driver->copy((MrCommand){.queue = card->queue},
                 (MrCopy){foreign, 0, bytes, on_host, .to_host = to_host}, &error);
    driver->finish(card->queue, &error);
    driver->release(MR_BUFFER, foreign);
    return !mr_is_error(&error) ||
           mr_error("%s failed with %s", card->info->model.name, error.text);
}

/* The run never reads past a portion that is not the last, and never writes past any. */
static int64_t transfer_samples(const MrFile *file, void *buffer, int64_t bytes) {
    const MrCallerPort *port = file->handle;
    MrPortion *portion = file->portion;
    const int64_t size = mr_file_sample_size(file);
    const int64_t count =
        mr_min(bytes / size, (portion->span.end - portion->position) / mr_file_words(file));
    if (!count)
        return 0;
    char *samples = mr_portion_at(file, portion->position);
    if (!port->card) {
        memcpy(file->is_output ? samples : buffer, file->is_output ? buffer : samples,
               count * size);
    } else if (!copy_with_card(port->card, samples, buffer, count * size, !file->is_output)) {
        errno = EIO;
        return -1;
    }
    portion->position += count * mr_file_words(file);
    return count * size;
}

void mr_port_connect(MrCallerPort *port, MrFile *file) {
    static const MrMedium memory = {.transfer = transfer_samples};
    port->file = file;
    port->portion = (MrPortion){0};
    file->medium = &memory;
    file->handle = port;
    file->portion = &port->portion;
    /* Whatever its path looks like, nothing is written there. */
    file->format = mr_find_format("raw");
    file->is_committed = true;
    file->coding = MR_CODING_WORDS;
}

static int64_t print_output(const MrFile *prints, void *text, int64_t bytes) {
    mr_caller_print(prints->handle, text, bytes, false);
    return bytes;
}

static void print_error(const MrFile *prints, const char *text, int64_t bytes) {
    mr_caller_print(prints->handle, text, bytes, true);
}

void mr_connect_prints(MrCaller *caller, MrFile *prints) {
    static const MrMedium callback = {print_output, .print_error = print_error};
    prints->medium = &callback;
    prints->handle = caller;
}

const char *mr_check_chunk(const MrCallerPort *port, const MrChunk *chunk) {
    if ((unsigned)chunk->samples > MR_SAMPLES_F64 || (unsigned)chunk->place > MR_ON_CUDA)
        return "a chunk's samples or place are none of those in the header";
    if (chunk->samples && port->node->item.is_struct)
        return "a chunk of structs takes only MR_SAMPLES_OWN";
    if (!chunk->count)
        return NULL;
    if (!chunk->data)
        return "a pointer is null";
    /* The tapes hold even a wide number as two words. */
    const uintptr_t size = chunk->samples ? mr_sample_size(codings[chunk->samples]) : 4;
    return (uintptr_t)chunk->data % size ? "a pointer is not aligned for its samples" : NULL;
}

static bool await_stream(const MrCard *card, void *stream) {
    MrDeviceError error = {0};
    card->info->driver->finish_foreign(card->context, stream, &error);
    return !mr_is_error(&error) ||
           mr_error("the caller's stream on %s failed with %s", card->info->model.name, error.text);
}

bool mr_port_open(MrCallerPort *port, const MrChunk *chunk, bool is_last, MrPlacement *placement) {
    /* More than any memory holds, for a caller that passes an open bound as the room. */
    const size_t most = ((size_t)1 << 50) / port->width;
    MrPortion *portion = &port->portion;
    const bool is_on_card = chunk->count && chunk->place == MR_ON_CUDA;
    port->card = is_on_card ? mr_placement_card(placement, chunk->ordinal) : NULL;
    if (is_on_card && !(port->card && await_stream(port->card, chunk->stream)))
        return false;
    mr_file_set_coding(port->file, codings[chunk->samples], false);
    portion->span.end += (int64_t)(chunk->count < most ? chunk->count : most) * port->width;
    portion->samples = chunk->data;
    portion->card = port->card ? port->card->info->id : NULL;
    portion->is_last |= is_last;
    return true;
}

static MrRange addresses_of(const MrCallerPort *port) {
    const MrPortion *portion = &port->portion;
    const int64_t numbers = (portion->span.end - portion->span.begin) / mr_file_words(port->file);
    const int64_t start = (intptr_t)portion->samples;
    return (MrRange){start, start ? start + numbers * mr_file_sample_size(port->file) : 0};
}

bool mr_port_avoid(MrCallerPort *input, const MrCallerPort *output) {
    const MrRange shared = mr_overlap(addresses_of(input), addresses_of(output));
    if (shared.begin == shared.end)
        return true;
    const bool is_copied = mr_file_use_up_portion(input->file);
    input->portion.samples = NULL;
    return is_copied;
}

size_t mr_port_close(MrCallerPort *port) {
    const MrPortion used = port->portion;
    port->portion = (MrPortion){{used.position, used.position},
                                used.position,
                                .is_last = used.is_last && used.position == used.span.end};
    port->card = NULL;
    return (size_t)((used.position - used.span.begin) / port->width);
}
