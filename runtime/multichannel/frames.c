#include "runtime/multichannel/frames.h"

#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 12 }; /* that waits for its end */

/* Copies groups of `width` scalars between arrays in which they lie so far apart. */
static void copy_groups(MrScalar *restrict to, int64_t to_stride, const MrScalar *restrict from,
                        int64_t from_stride, int64_t width, int64_t count) {
    for (int64_t part = 0; part < width; part++)
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride + part] = from[i * from_stride + part];
}

/* A long double holds any long exactly. */
static void mix(const MrFile *input, const MrScalar *frames, int64_t count, MrScalar *means) {
    const int32_t width = input->run_channels;
    const int32_t channels = input->channels / width;
    const MrNumberType type = input->node->item.type;
    const int32_t words = mr_words_of(type);
    for (int64_t i = 0; i < count * width; i++) {
        const int64_t first = i / width * input->channels + i % width;
        long double sum = 0;
        for (int64_t place = first; place < first + input->channels; place += width) {
            const MrNumber sample = mr_load_number(frames + place * words, words);
            sum += type == MR_TYPE_LONG ? (long double)sample.l : mr_number_value(type, sample);
        }
        mr_store_number(means + i * words, words,
                        mr_is_floating(type) ? mr_number_of(type, (double)sum / channels)
                                             : (MrNumber){.l = llrintl(sum / channels)});
    }
}

void mr_deal_frames(MrFile *input, MrByteQueue *queues, int64_t most) {
    const int32_t runs = input->files->run_count;
    /* An input that is not taken apart goes to every run as it is. */
    const bool is_whole = input->run_channels == input->channels;
    const int64_t words = mr_file_words(input);
    const int64_t width = input->width * words;
    const int64_t frame = is_whole ? width : input->channels * words;
    const int64_t share = is_whole ? width : input->run_channels * words;
    const int64_t items_in_frame = frame / width;
    int64_t items = mr_divide_up(most * width, share) * items_in_frame;
    MrScalar *frames = MR_NEW(MrScalar, items * width);
    MrReading reading = {frames, .gathers = input->is_live};
    items = mr_file_fill(input, &reading, input->is_live ? items_in_frame : items, items);
    if (!input->has_ended)
        mr_file_put_back(input, &reading, items - items % items_in_frame);
    else if (items % items_in_frame && !input->files->is_stopping)
        mr_warning("%s ends with %" PRId64 " samples that are short of a frame; they are ignored",
                   mr_file_name(input), items % items_in_frame);
    const int64_t count = items / items_in_frame;
    for (int32_t run = 0; run < runs; run++) {
        MrScalar *own = mr_queue_extend(&queues[run], sizeof *own * count * share);
        if (!is_whole && runs == 1)
            mix(input, frames, count, own);
        else
            copy_groups(own, share, frames + (is_whole ? 0 : run * share), frame, share, count);
    }
    free(frames);
}

bool mr_write_frames(MrFile *output, MrByteQueue *queues, bool pads) {
    const int32_t runs = output->files->run_count;
    const int64_t share =
        (runs == 1 ? output->width : output->run_channels) * mr_file_words(output);
    const int64_t share_size = share * (int64_t)sizeof(MrScalar);
    int64_t least = INT64_MAX;
    int64_t most = 0;
    for (int32_t run = 0; run < runs; run++) {
        least = mr_min(least, (int64_t)mr_queue_size(&queues[run]));
        most = mr_max(most, (int64_t)mr_queue_size(&queues[run]));
    }
    if (pads && least < most)
        mr_warning("the channels of %s differ in length, so zeros complete the shorter ones",
                   mr_file_name(output));
    const int64_t count = pads ? mr_divide_up(most, share_size) : least / share_size;
    MrScalar *frames = MR_NEW(MrScalar, count * share * runs);
    for (int32_t run = 0; run < runs; run++) {
        const int64_t missing = count * share_size - (int64_t)mr_queue_size(&queues[run]);
        if (missing > 0)
            memset(mr_queue_extend(&queues[run], missing), 0, missing);
        copy_groups(frames + run * share, share * runs,
                    mr_queue_take(&queues[run], count * share_size), share, share, count);
    }
    const bool written = mr_file_write_scalars(output, frames, count * share * runs);
    free(frames);
    return written;
}

/* Of the next line that may be written, or 0. */
static size_t line_length(MrByteQueue *queue, MrLines which) {
    const size_t size = mr_queue_size(queue);
    const char *text = mr_queue_take(queue, 0);
    const char *end = memchr(text, '\n', size);
    return end ? (size_t)(end + 1 - text) : which == MR_LINES_ALL || size > LONGEST_LINE ? size : 0;
}

bool mr_write_lines(MrFile *prints, MrByteQueue *queues, MrLines which) {
    const int32_t runs = prints->files->run_count;
    MrByteQueue merged = {0};
    for (;;) {
        int32_t ready = 0;
        for (int32_t run = 0; run < runs; run++)
            ready += line_length(&queues[run], which) > 0;
        if (ready < (which == MR_LINES_IN_STEP ? runs : 1))
            break;
        for (int32_t run = 0; run < runs; run++) {
            const size_t length = line_length(&queues[run], which);
            memcpy(mr_queue_extend(&merged, length), mr_queue_take(&queues[run], length), length);
        }
    }
    const bool written = mr_file_write(prints, merged.data, (int64_t)merged.end);
    free(merged.data);
    return written;
}
