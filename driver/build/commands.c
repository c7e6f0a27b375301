#include "driver/build/commands.h"

#include "runtime/drivers/cache.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/stat.h>

/* The length comes first, so that no two lists of parts give the same bytes. */
static void add_bytes(GChecksum *sum, const void *data, size_t size) {
    g_checksum_update(sum, (const guchar *)&size, sizeof size);
    g_checksum_update(sum, data, (gssize)size);
}

static void add_text(GChecksum *sum, const char *text) {
    add_bytes(sum, text ? text : "", text ? strlen(text) : 0);
}

static void add_program(GChecksum *sum, const char *path) {
    struct stat status = {0};
    if (path && stat(path, &status) == 0)
        add_bytes(sum,
                  (const int64_t[]){status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                  3 * sizeof(int64_t));
    add_text(sum, path);
}

const char *commands_digest_programs(Arena *arena, const char *compiler) {
    static const char *const variables[] = {
        "CC",          "CPATH",         "C_INCLUDE_PATH", "LIBRARY_PATH",
        "LD_RUN_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"};
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *path = g_find_program_in_path(compiler);
    add_program(sum, path);
    add_program(sum, "/proc/self/exe");
    add_text(sum, gnu_get_libc_version());
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        add_text(sum, g_getenv(variables[i]));
    return arena_format(arena, "%s", g_checksum_get_string(sum));
}

const char *commands_key(Arena *arena, const char *programs, const GPtrArray *words,
                         const GPtrArray *inputs) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    add_text(sum, programs);
    FOR_EACH (const char, word, words)
        add_text(sum, word);
    FOR_EACH (const SourceFile, file, inputs) {
        add_text(sum, file->name);
        add_bytes(sum, file->text, file->size ? file->size : strlen(file->text));
    }
    return arena_format(arena, "%s", g_checksum_get_string(sum));
}

static void store(const char *key, const char *path) {
    g_autofree char *data = NULL;
    gsize size = 0;
    if (key && g_file_get_contents(path, &data, &size, NULL))
        mr_cache_store("compiled", key, (const unsigned char *)data, size);
}

bool commands_restore(const char *key, const char *path) {
    size_t size = 0;
    g_autofree unsigned char *data = key ? mr_cache_load("compiled", key, &size) : NULL;
    return data && g_file_set_contents_full(path, (const char *)data, (gssize)size,
                                            G_FILE_SET_CONTENTS_CONSISTENT, 0777, NULL);
}

/* Gives the messages of a failure, for the caller to free, or NULL. */
static void *run(void *argument) {
    const Command *command = argument;
    if (commands_restore(command->key, command->output))
        return NULL;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    g_autofree char *messages = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    if (!g_spawn_sync(command->folder, (char **)command->words->pdata, environment,
                      G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &messages, &status, &failure))
        return g_strdup(failure->message);
    if (!g_spawn_check_wait_status(status, NULL))
        return g_steal_pointer(&messages);
    store(command->key, command->output);
    return NULL;
}

/* A program has only a few files, so all start at once. */
const Command *commands_run(Arena *arena, const GPtrArray *commands) {
    GThread **threads = ARENA_ARRAY(arena, GThread *, commands->len);
    FOR_EACH (Command, command, commands) {
        g_ptr_array_add(command->words, NULL);
        threads[command_index] = g_thread_try_new(NULL, run, command, NULL);
    }
    const Command *failed = NULL;
    FOR_EACH (Command, command, commands) {
        g_autofree char *messages =
            threads[command_index] ? g_thread_join(threads[command_index]) : run(command);
        if (!messages || failed)
            continue;
        command->messages = arena_format(arena, "%s", messages);
        failed = command;
    }
    return failed;
}
