/* The libFuzzer target for data files: any bytes must give items or else an error, in every format.
 * The first byte chooses the format, and the second the program and its options. */
#include "frontend/graph/array_file.h"
#include "runtime/base/support.h"
#include "runtime/io/layout.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ITEMS = 64, MOST_READS = 64, PIPE_BYTES = 1 << 16 };

/* seeds.py starts each seed with the index of its extension. The last is read as taps. */
static const char *const extensions[] = {"csv", "tsv",  "npy", "sigmf-meta", "sigmf", "wav",
                                         "w64", "aiff", "au",  "caf",        "flac",  "ogg",
                                         "mp3", "rf64", "f32", "taps"};
enum { EXTENSION_COUNT = sizeof extensions / sizeof *extensions };

typedef struct {
    unsigned item : 2, pops_two : 1, is_piped : 1, columns : 2, mark : 2;
} Choice;

static void store(const char *path, const void *bytes, size_t size) {
    if (!g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        abort();
}

static void read_taps(FILE *messages, const char *path, Choice choice) {
    g_autoptr(Arena) arena = arena_new();
    Diagnostics *diagnostics = diagnostics_new(arena, messages);
    MrScalar taps[4];
    g_autoptr(GBytes) contents =
        array_file_read(diagnostics, (MrLocation){"input.str", 1, 1, 1, "\n"}, path,
                        choice.item ? IR_FLOAT : IR_INT, taps, 1 + choice.columns);
    if ((contents == NULL) != (diagnostics->errors > 0))
        abort();
}

static void fill_standard_input(const uint8_t *bytes, size_t size) {
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], bytes, MIN(size, PIPE_BYTES)) < 0)
        abort();
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
}

static bool copy_items(MrFiles *files) {
    MrScalar items[2 * ITEMS];
    MrFile *input = &files->list[0];
    for (int i = 0; i < MOST_READS && !input->has_ended; i++) {
        const int64_t count = mr_file_read_items(input, items, ITEMS, ITEMS);
        if (!mr_file_write_scalars(&files->list[1], items,
                                   count * input->width * mr_file_words(input)))
            return false;
    }
    return !files->has_failed;
}

/* A program that copies its input to a file of the same kind, or to text if that is sound. */
static bool run(const char *path, const char *extension, const char *output, Choice choice) {
    const MrItemKind kinds[] = {{MR_TYPE_FLOAT, false, false},
                                {MR_TYPE_INT, false, false},
                                {MR_TYPE_FLOAT, true, false},
                                {MR_TYPE_DOUBLE, false, false}};
    const MrItemKind item = kinds[choice.item];
    const int32_t width = mr_words_of(item.type) << item.is_complex;
    const int32_t rate = width << choice.pops_two;
    const MrChannel channel = {{.consumer = 1, .steady = {.pop = rate, .push = rate}},
                               .width = width};
    const MrNode *nodes = (const MrNode[]){
        {MR_READER, "reader", .region = -1, .repetitions = 1, .output_count = 1,
         .channels = (int32_t[]){0}, .file = choice.is_piped ? "-" : path, .item = item},
        {MR_WRITER, "writer", .region = -1, .repetitions = 1, .input_count = 1,
         .channels = (int32_t[]){0}, .file = output, .item = item}};
    const MrProgram program = {
        .node_count = 2, .nodes = nodes, .channel_count = 1, .channels = &channel, .preamble = ""};
    MrOptions options = mr_default_options(1);
    options.input_formats[0] = choice.is_piped && strcmp(extension, "f32") != 0 ? extension : NULL;
    if (g_str_has_suffix(extension, "sv")) {
        options.columns = (const char *[]){NULL, "volts", "2", "time, 1"}[choice.columns];
        options.decimal_mark = choice.mark % 3;
    } else {
        options.repeats = choice.mark == 1 && !choice.is_piped;
    }
    options.channel_mode = choice.columns & 1 ? MR_CHANNELS_INTERLEAVED : MR_CHANNELS_UNSET;
    MrFiles files;
    const bool is_copied = mr_files_name(&files, &program, &options) &&
                           mr_files_open_inputs(&files) && mr_files_lay_out(&files, false) &&
                           mr_files_open_outputs(&files) && copy_items(&files);
    const bool is_closed = mr_files_close(&files);
    mr_options_free(&options);
    return is_copied && is_closed;
}

/* It works in the current folder, which should be an empty one in memory. */
int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size) { // NOLINT(readability-identifier-naming)
    if (size < 2)
        return 0;
    const int kind = data[0] % EXTENSION_COUNT;
    const char *extension = extensions[kind];
    const bool is_pair = strcmp(extension, "sigmf-meta") == 0;
    const Choice choice = {data[1] & 3, data[1] >> 2 & 1, data[1] >> 3 & 1 && !is_pair,
                           data[1] >> 4 & 3, data[1] >> 6};
    g_autofree char *path = g_strconcat("in.", extension, NULL);
    g_autofree char *output = g_strconcat("out.", kind < 5 ? extension : "txt", NULL);
    store(path, data + 2, size - 2);
    if (is_pair)
        store("in.sigmf-data", data, size);
    if (choice.is_piped)
        fill_standard_input(data + 2, size - 2);

    char *said = NULL;
    size_t length = 0;
    FILE *messages = open_memstream(&said, &length);
    mr_divert_messages(messages, false);
    bool is_sound = true;
    if (kind == EXTENSION_COUNT - 1)
        read_taps(messages, path, choice);
    else
        is_sound = run(path, extension, output, choice);
    fclose(messages);
    /* No failure is silent. */
    if (!is_sound && !strstr(said, "error: "))
        abort();
    free(said);
    return 0;
}
