#include "driver/link.h"

#include "common/embedded.h"
#include "config.h"
#include "runtime/support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool report(GError *failure) {
    mr_error("%s", failure->message);
    g_error_free(failure);
    return false;
}

static bool write_into(const char *folder, const char *name, const char *data, size_t size) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return mr_error("cannot create %s: %s", parent, strerror(errno));
    GError *failure = NULL;
    return g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0666,
                                    &failure) ||
           report(failure);
}

static bool write_sources(const char *folder, const GPtrArray *files) {
    FOR_EACH (const SourceFile, file, files)
        if (!write_into(folder, file->name, file->text, strlen(file->text)))
            return false;
    return true;
}

static bool write_support(const char *folder) {
    for (const MrEmbedded *file = mr_embedded; file->path; file++)
        if (!write_into(folder, file->path, file->data, file->size))
            return false;
    return true;
}

/* The flags come from configure, and $CC replaces its compiler. No text of the user's is in them.
 */
static bool compile(const char *folder, bool strict_float) {
    const char *compiler = g_getenv("CC");
    g_autofree char *command =
        g_strdup_printf("%s -std=c11 -O2 -w -fno-math-errno -ffp-contract=%s -fno-strict-aliasing "
                        "-I. -o program program.c libmillrace.a %s",
                        compiler && *compiler ? compiler : MILLRACE_CC,
                        strict_float ? "off" : "fast", MILLRACE_LINK_FLAGS);
    g_auto(GStrv) words = NULL;
    g_autofree char *messages = NULL;
    GError *failure = NULL;
    int status = 0;
    if (!g_shell_parse_argv(command, NULL, &words, &failure) ||
        !g_spawn_sync(folder, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &messages,
                      &status, &failure))
        return report(failure);
    return g_spawn_check_wait_status(status, NULL) ||
           mr_error("the C compiler failed:\n%s", messages);
}

/* A regular file is replaced in one step. Anything else, such as /dev/null, is written in place. */
static bool install(const char *built, const char *output) {
    g_autofree char *contents = NULL;
    gsize size = 0;
    GError *failure = NULL;
    if (!g_file_get_contents(built, &contents, &size, &failure))
        return report(failure);
    GStatBuf status;
    if (g_stat(output, &status) != 0 || S_ISREG(status.st_mode))
        return g_file_set_contents_full(output, contents, (gssize)size,
                                        G_FILE_SET_CONTENTS_CONSISTENT, 0777, &failure) ||
               report(failure);
    FILE *stream = fopen(output, "wbe");
    const bool written = stream && fwrite(contents, size, 1, stream) == 1;
    return (stream && fclose(stream) == 0 && written) ||
           mr_error("cannot write %s: %s", output, strerror(errno));
}

static bool spares_inputs(const GPtrArray *inputs, const char *output) {
    GStatBuf target;
    GStatBuf input;
    if (!output || g_stat(output, &target) != 0)
        return true;
    FOR_EACH (const char, path, inputs)
        if (g_stat(path, &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return mr_error("the output %s is the same file as the input %s", output, path);
    return true;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place) {
    return remove(path);
}

/* Becomes the program, whose file is already gone, so that signals and streams reach it directly.
 */
static void become(Arena *arena, int program, const Options *options) {
    char **words = ARENA_ARRAY(arena, char *, options->run_arguments->len + 2);
    words[0] = options->sources->pdata[0];
    FOR_EACH (char, argument, options->run_arguments)
        words[argument_index + 1] = argument;
    fexecve(program, words, environ);
    mr_error("cannot run the program: %s", strerror(errno));
}

int driver_build(Arena *arena, const Options *options, const Build *build) {
    const char *output =
        options->output || options->action == ACTION_RUN ? options->output : "a.out";
    if (!spares_inputs(options->sources, output) || !spares_inputs(options->profiles, output))
        return MR_EXIT_FAULT;
    const GPtrArray *files = codegen_emit(arena, build);
    if (options->emit && !write_sources(options->emit, files))
        return MR_EXIT_FAULT;
    GError *failure = NULL;
    g_autofree char *folder = g_dir_make_tmp("millrace-XXXXXX", &failure);
    if (!folder) {
        report(failure);
        return MR_EXIT_FAULT;
    }
    g_autofree char *built = g_build_filename(folder, "program", NULL);
    const bool is_built = write_sources(folder, files) && write_support(folder) &&
                          compile(folder, options->strict_float) &&
                          (!output || install(built, output));
    const int program =
        is_built && options->action == ACTION_RUN ? open(built, O_RDONLY | O_CLOEXEC) : -1;
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (is_built && options->action == ACTION_RUN)
        become(arena, program, options);
    return is_built && options->action != ACTION_RUN ? EXIT_SUCCESS : MR_EXIT_FAULT;
}
