#include "driver/request.h"

#include "driver/build/commands.h"
#include "driver/build/toolchain.h"
#include "frontend/syntax/import.h"
#include "mapper/profile/profile.h"
#include "tuner/base/store.h"

#include <stdlib.h>

static bool is_plain_run(const Options *options) {
    return options->action == ACTION_RUN && !options->output && !options->emit &&
           !options->has_knobs && !options->tuning_seconds && !options->taps->len &&
           !options->profiles->len && !options->libraries->len &&
           options->mapping.objective == OBJECTIVE_TIME && !store_has_tunings(options->arena);
}

static void add_part(Arena *arena, GPtrArray *parts, const char *name, const char *text,
                     size_t size) {
    g_ptr_array_add(parts,
                    ARENA_COPY(arena, SourceFile, name, arena_copy(arena, text, size + 1), size));
}

static void add_profile(Arena *arena, GPtrArray *parts, const Profile *profile) {
    json_t *document = mapper_describe_profile(arena, profile);
    char *text = json_dumps(document, 0);
    add_part(arena, parts, "profile", text, strlen(text));
    free(text);
    json_decref(document);
}

const char *driver_request_key(const Options *options, Machine *machine, const GPtrArray *sources,
                               const GPtrArray *data_files) {
    if (!is_plain_run(options))
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *parts = arena_list(arena);
    FOR_EACH (const Source, source, sources)
        add_part(arena, parts, source->path, source->text, strlen(source->text));
    FOR_EACH (const char, path, data_files) {
        g_autofree char *data = NULL;
        gsize size = 0;
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(path, &data, &size, NULL))
            return NULL;
        add_part(arena, parts, path, data, size);
    }
    const MrDeviceInfo host = mr_host_device();
    const Profile of_host = mapper_host_profile(&host.model, NULL);
    add_profile(arena, parts, &of_host);
    machine_list(machine);
    for (int i = 0; i < machine->count; i++)
        add_profile(arena, parts, &machine->profiles[i]);
    /* A setting's value may have come from the input. */
    GPtrArray *words = arena_list(arena);
    for (char *const *word = options->words; *word; word++)
        g_ptr_array_add(words, *word);
    g_ptr_array_extend(words, options->settings, NULL, NULL);
    return commands_key(options->arena, toolchain_digest(arena), words, parts);
}
