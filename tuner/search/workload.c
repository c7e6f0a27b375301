#include "tuner/search/workload.h"

#include "mapper/plan/cut.h"
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

enum { SEEDED_SCALARS = 1 << 18, SPARE_SCALARS = 1 << 12, SEED = 1, MOST_DECODED = 1 << 24 };

static bool check_given(const char *path) {
    if (access(path, R_OK) != 0 && strcmp(path, "-") != 0)
        return mr_error("cannot read %s: %s", path, strerror(errno));
    struct stat status;
    return (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) ||
           mr_error(
               "--tune reads its input many times, so %s must be a regular file that is not empty",
               path);
}

static IrItemType item_of(const IrNode *reader) {
    return ((const IrChannel *)reader->outputs->pdata[0])->item;
}

/* Candidates read the items' own form, so the start of any other is decoded first. */
static bool decode_given(Workload *workload, const IrGraph *graph, MrFiles *files) {
    workload->decoded = ARENA_ARRAY(workload->arena, Decoded, files->count);
    bool is_coded = false;
    for (int32_t id = 0; id < files->program->node_count; id++) {
        MrFile *file = &files->list[id];
        if (!workload->given[id] ||
            (file->coding <= MR_CODING_BITS && file->format->codec == &mr_sample_codec))
            file->path = NULL;
        is_coded |= file->path != NULL;
    }
    if ((is_coded && !mr_files_open_inputs(files)) || !mr_text_check_options(files))
        return false;
    for (MrFile *file = files->list; file < files->prints; file++) {
        if (!file->path)
            continue;
        const IrNode *reader = ir_graph_node(graph, (int32_t)(file - files->list));
        const int32_t width = item_of(reader).width;
        const int64_t most = mr_divide_up(MOST_DECODED, width);
        MrScalar *items = ARENA_ARRAY(workload->arena, MrScalar, most * width);
        workload->decoded[reader->id] =
            (Decoded){items, mr_file_read_items(file, items, most, most) * width};
    }
    return !files->has_failed;
}

bool workload_take_inputs(Workload *workload, const Build *build, const GPtrArray *inputs) {
    Arena *arena = workload->arena;
    MrNode *nodes = NULL;
    MrProgram program = mapper_describe(arena, build->graph, build->regions, &nodes);
    program.defaults.input_format = workload->input_format;
    const MrOptions options = {.inputs = ARENA_ARRAY(arena, const char *, inputs->len + 1),
                               .outputs = ARENA_NEW(arena, const char *),
                               .columns = workload->columns,
                               .decimal_mark = workload->decimal_mark};
    FOR_EACH (const char, input, inputs)
        options.inputs[input_index] = input;
    MrFiles files;
    bool ok = mr_files_name(&files, &program, &options);
    workload->given = ARENA_ARRAY(arena, const char *, program.node_count);
    for (int32_t id = 0; id < program.node_count && ok; id++)
        if (files.list[id].path != nodes[id].file && inputs->len && nodes[id].kind == MR_READER)
            ok = check_given(workload->given[id] = arena_format(arena, "%s", files.list[id].path));
    ok = ok && decode_given(workload, build->graph, &files);
    mr_files_close(&files);
    return ok;
}

bool workload_is_seeded(const Workload *workload) {
    FOR_EACH (const IrNode, node, workload->graph->nodes)
        if (node->kind == MR_READER && !workload->given[node->id])
            return true;
    return false;
}

int64_t workload_scalars(const Workload *workload, MrNodeKind kind) {
    double scalars = 0;
    FOR_EACH (const IrChannel, channel, workload->graph->channels)
        scalars += kind == MR_READER
                       ? (channel->producer->kind == kind) * mapper_traffic_from(channel)
                       : (channel->consumer->kind == kind) * mapper_traffic_into(channel);
    return (int64_t)scalars;
}

/* The bits of a small int are a harmless float too, so a struct gets ints. */
static GBytes *seeded_data(const Workload *workload, const IrNode *reader) {
    const bool is_bits = reader->format == MR_FORMAT_BITS;
    const MrNumberType type = ir_types[ir_item_number_type(item_of(reader))].number;
    const IrElementKind element = item_of(reader).element.kind;
    const int32_t limit =
        element == IR_ELEMENT_BIT || element == IR_ELEMENT_BOOLEAN ? 2 : workload->int_limit;
    g_autoptr(GRand) chance = g_rand_new_with_seed(SEED + reader->id);
    MrScalar *scalars = g_new(MrScalar, SEEDED_SCALARS);
    for (int64_t i = 0; i < SEEDED_SCALARS; i += mr_words_of(type)) {
        const double value = is_bits                ? (int32_t)g_rand_int(chance)
                             : mr_is_floating(type) ? g_rand_double_range(chance, -1, 1)
                                                    : g_rand_int_range(chance, 0, limit);
        mr_store_number(&scalars[i], mr_words_of(type), mr_number_of(type, value));
    }
    return g_bytes_new_take(scalars, sizeof *scalars * SEEDED_SCALARS);
}

static const char *input_path(const Workload *workload, int32_t id) {
    return arena_format(workload->arena, "%s/input-%d", workload->folder, id);
}

static bool write_input(const Workload *workload, const IrNode *reader) {
    const char *given = workload->given[reader->id];
    const Decoded decoded = workload->decoded[reader->id];
    g_autoptr(GError) failure = NULL;
    g_autoptr(GMappedFile) mapped = given ? g_mapped_file_new(given, FALSE, &failure) : NULL;
    if (failure)
        return mr_error("%s", failure->message);
    g_autoptr(GBytes) bytes =
        decoded.scalars ? g_bytes_new_static(decoded.scalars, sizeof(MrScalar) * decoded.count)
        : given         ? g_mapped_file_get_bytes(mapped)
                        : seeded_data(workload, reader);
    const int64_t item =
        reader->format == MR_FORMAT_BITS ? 1 : item_of(reader).width * (int64_t)sizeof(MrScalar);
    const int64_t length = (int64_t)g_bytes_get_size(bytes) / item * item;
    const int64_t wanted =
        item * (reader->startup + workload->iterations * reader->repetitions + SPARE_SCALARS);
    const int64_t size = (given && !workload->repeats) || !length ? mr_min(wanted, length) : wanted;
    const char *path = input_path(workload, reader->id);
    FILE *file = fopen(path, "wbe");
    bool is_written = file != NULL;
    for (int64_t done = 0; done < size && is_written; done += length)
        is_written =
            fwrite(g_bytes_get_data(bytes, NULL), mr_min(length, size - done), 1, file) == 1;
    /* Writing it back later would disturb the timings. */
    is_written = is_written && fflush(file) == 0 && fdatasync(fileno(file)) == 0;
    return (file && fclose(file) == 0 && is_written) ||
           mr_error("cannot write %s: %s", path, strerror(errno));
}

bool workload_resize(Workload *workload, int64_t iterations) {
    workload->iterations = iterations;
    FOR_EACH (const IrNode, node, workload->graph->nodes)
        if (node->kind == MR_READER && !write_input(workload, node))
            return false;
    return true;
}

Outputs workload_outputs(const Workload *workload) {
    return (Outputs){workload->arena, workload->graph, workload->folder};
}

GPtrArray *workload_arguments(const Workload *workload, int64_t iterations) {
    Arena *arena = workload->arena;
    GPtrArray *words = arena_list(arena);
    g_ptr_array_add(words, arena_format(arena, "--iterations=%" PRId64, iterations));
    FOR_EACH (const IrNode, node, workload->graph->nodes)
        if (node->kind == MR_READER)
            g_ptr_array_add(words, arena_format(arena, "--input=%s=%s", node->file,
                                                input_path(workload, node->id)));
    return words;
}

static char **list_words(const Workload *workload, RunRequest request) {
    Arena *arena = workload->arena;
    GPtrArray *words = workload_arguments(workload, request.iterations);
    g_ptr_array_insert(words, 0, (gpointer)request.executable);
    g_ptr_array_add(words, arena_format(arena, "--device=%s", request.device));
    g_ptr_array_add(words, "--stats=stats.json");
    if (request.batch)
        g_ptr_array_add(words, arena_format(arena, "--batch=%" PRId64, request.batch));
    const Outputs outputs = workload_outputs(workload);
    outputs_add_options(&outputs, request.label, words);
    g_ptr_array_add(words, NULL);
    return (char **)words->pdata;
}

static double number_in(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

Trial workload_run(const Workload *workload, RunRequest request) {
    Arena *arena = workload->arena;
    const char *path = arena_format(arena, "%s/stats.json", workload->folder);
    unlink(path);
    const Outputs outputs = workload_outputs(workload);
    Trial trial = {.child = child_run(arena, workload->folder, list_words(workload, request),
                                      outputs_path(&outputs, request.label, OUTPUT_PRINTED),
                                      request.seconds)};
    if (trial.child.end != CHILD_SUCCEEDED)
        return trial;
    json_t *stats = json_load_file(path, 0, NULL);
    if (!stats)
        return (Trial){.child = {CHILD_FAILED, "it ended without its statistics"}};
    const json_t *devices = json_object_get(stats, "devices");
    trial.seconds = number_in(stats, "steady_seconds");
    trial.joules = json_is_true(json_object_get(stats, "joules_are_partial"))
                       ? NAN
                       : number_in(stats, "joules");
    trial.batch = json_integer_value(json_object_get(stats, "batch"));
    trial.host_seconds = number_in(json_array_get(devices, 0), "busy_seconds");
    const json_t *kernels = json_object_get(stats, "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        trial.used_device |= number_in(json_array_get(kernels, i), "device") > 0;
        trial.kernel_seconds += number_in(json_array_get(kernels, i), "seconds");
    }
    json_decref(stats);
    return trial;
}
