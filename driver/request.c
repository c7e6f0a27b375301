#include "driver/request.h"

#include "driver/build/commands.h"
#include "driver/build/toolchain.h"
#include "frontend/syntax/import.h"
#include "mapper/profile/profile.h"
#include "runtime/base/support.h"
#include "runtime/drivers/cache.h"
#include "tuner/base/store.h"

#include <stdlib.h>
#include <string.h>

/* An entry holds the path and digest of each file, the warnings, the header and the binary. */
#define ENTRY_TYPE "(a(ays)ayayay)"

static const char absent[] = "absent";

/* A run says which tuning it uses, which a product from the cache would not. */
static bool is_cacheable(const Options *options) {
    const bool is_plain_run =
        options->action == ACTION_RUN && !options->output && !store_has_tunings(options->arena);
    return (is_plain_run || (options->action == ACTION_BUILD && options->is_shared)) &&
           !options->emit && !options->has_knobs && !options->tuning_seconds &&
           !options->taps->len && !options->profiles->len && !options->libraries->len &&
           options->mapping.objective == OBJECTIVE_TIME;
}

static void add_profile(Arena *arena, GPtrArray *words, const Profile *profile) {
    json_t *document = mapper_describe_profile(arena, profile);
    char *text = json_dumps(document, 0);
    g_ptr_array_add(words, arena_format(arena, "%s", text));
    free(text);
    json_decref(document);
}

/* Listing the devices loads their drivers, which takes far longer than the rest of a lookup. So a
 * library is keyed on what decides the list. It holds generic plans too, and so runs on a card
 * that has been swapped unseen. */
static void add_machine(Request *request, GPtrArray *words) {
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH",
                                            "OCL_ICD_VENDORS", "POCL_DEVICES"};
    Arena *arena = request->arena;
    const MrDeviceInfo host = mr_host_device();
    const Profile of_host = mapper_host_profile(&host.model, NULL);
    add_profile(arena, words, &of_host);
    store_describe(arena, words);
    if (!request->options->is_shared) {
        machine_list(&request->machine);
        for (int i = 0; i < request->machine.count; i++)
            add_profile(arena, words, &request->machine.profiles[i]);
        return;
    }
    g_ptr_array_add(words, mr_may_have_gpu() ? "GPU" : "no GPU");
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_ptr_array_add(words, (gpointer)g_getenv(variables[i]));
}

/* The output's folder and the name of the file of parameters make no difference to the product. */
static const char *key_of(Request *request) {
    Arena *arena = request->arena;
    const Options *options = request->options;
    GPtrArray *words = arena_list(arena);
    for (char *const *word = options->words + 1; *word; word++) {
        const char *slash = *word == options->output ? strrchr(*word, '/') : NULL;
        if (*word != options->parameter_file)
            g_ptr_array_add(words, (gpointer)(slash ? slash + 1 : *word));
    }
    /* A setting's value may have come from that file, or from the input. */
    g_ptr_array_extend(words, options->settings, NULL, NULL);
    add_machine(request, words);
    GPtrArray *files = arena_list(arena);
    FOR_EACH (const Source, source, request->sources)
        g_ptr_array_add(files,
                        ARENA_COPY(arena, SourceFile, source->path, source->text, source->length));
    return commands_key(arena, toolchain_digest(arena), words, files);
}

bool request_open(Arena *arena, const Options *options, Request *request) {
    *request = (Request){arena,
                         options,
                         {.arena = arena},
                         .sources = arena_list(arena),
                         .absent_files = arena_list(arena)};
    FOR_EACH (const char, path, options->sources) {
        g_autoptr(GError) failure = NULL;
        const Source *source = g_str_equal(path, "-") ? options->standard_source
                                                      : import_read_source(arena, path, &failure);
        if (failure)
            return mr_error("%s", failure->message);
        g_ptr_array_add(request->sources, (gpointer)source);
    }
    if (is_cacheable(options))
        request->warnings = open_memstream(&request->warning_text, &request->warning_size);
    request->key = request->warnings ? key_of(request) : NULL;
    return true;
}

void request_close(Request *request) {
    if (request->warnings)
        fclose(request->warnings);
    free(request->warning_text);
}

static const char *digest_of(Arena *arena, const char *data, size_t size) {
    g_autofree char *sum =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)data, size);
    return arena_format(arena, "%s", sum);
}

/* Gives "" for a pipe, or for anything else that cannot be read twice. */
static const char *digest_of_file(Arena *arena, const char *path) {
    g_autofree char *data = NULL;
    gsize size = 0;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return absent;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                   g_file_get_contents(path, &data, &size, NULL)
               ? digest_of(arena, data, size)
               : "";
}

/* Gives the paths of those that exist, or NULL if any has changed. */
static GPtrArray *check_files(const Request *request, GVariant *files) {
    Arena *arena = request->arena;
    GPtrArray *paths = arena_list(arena);
    FOR_EACH (const Source, source, request->sources)
        if (!source->is_built_in)
            g_ptr_array_add(paths, (gpointer)source->path);
    for (gsize i = 0; i < g_variant_n_children(files); i++) {
        const char *path = NULL;
        const char *digest = NULL;
        g_variant_get_child(files, i, "(^&ay&s)", &path, &digest);
        if (!*digest || !g_str_equal(digest, digest_of_file(arena, path)))
            return NULL;
        if (!g_str_equal(digest, absent))
            g_ptr_array_add(paths, arena_format(arena, "%s", path));
    }
    return paths;
}

bool request_find(const Request *request, Product *product) {
    size_t size = 0;
    unsigned char *data = request->key ? mr_cache_load("request", request->key, &size) : NULL;
    if (!data)
        return false;
    g_autoptr(GVariant) entry = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(ENTRY_TYPE), data, size, false, free, data));
    g_autoptr(GVariant) files = NULL;
    g_autoptr(GVariant) binary = NULL;
    const char *warnings = NULL;
    const char *header = NULL;
    g_variant_get(entry, "(@a(ays)^&ay^&ay@ay)", &files, &warnings, &header, &binary);
    const GPtrArray *dependencies = check_files(request, files);
    if (!dependencies)
        return false;
    fputs(warnings, mr_messages());
    size = g_variant_get_size(binary);
    *product = (Product){arena_copy(request->arena, g_variant_get_data(binary), size), size,
                         arena_format(request->arena, "%s", header), dependencies};
    return true;
}

void request_store(const Request *request, const IrGraph *graph, const Product *product) {
    Arena *arena = request->arena;
    if (!request->key || fflush(request->warnings) != 0)
        return;
    GVariantBuilder files;
    g_variant_builder_init(&files, G_VARIANT_TYPE("a(ays)"));
    FOR_EACH (const Source, source, request->sources)
        if (source_index >= request->options->sources->len && !source->is_built_in)
            g_variant_builder_add(&files, "(^ays)", source->path,
                                  digest_of(arena, source->text, source->length));
    FOR_EACH (const IrDataFile, file, graph->data_files)
        g_variant_builder_add(&files, "(^ays)", file->path, file->digest);
    FOR_EACH (const char, path, request->absent_files)
        g_variant_builder_add(&files, "(^ays)", path, absent);
    g_autoptr(GVariant) entry = g_variant_ref_sink(g_variant_new(
        "(a(ays)^ay^ay@ay)", &files, request->warning_text, product->header,
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, product->binary, product->size, 1)));
    mr_cache_store("request", request->key, g_variant_get_data(entry), g_variant_get_size(entry));
}
