#include "driver/build/link.h"

#include "driver/build/commands.h"
#include "driver/build/products.h"
#include "driver/build/temporary.h"
#include "driver/build/toolchain.h"
#include "runtime/base/support.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool driver_write_output(const char *output, const char *contents, size_t size, int mode) {
    g_autoptr(GError) failure = NULL;
    GStatBuf status;
    if (g_stat(output, &status) != 0 || S_ISREG(status.st_mode))
        return g_file_set_contents_full(output, contents, (gssize)size,
                                        G_FILE_SET_CONTENTS_CONSISTENT, mode, &failure) ||
               mr_error("%s", failure->message);
    FILE *stream = fopen(output, "wbe");
    const bool written = stream && fwrite(contents, size, 1, stream) == 1;
    return (stream && fclose(stream) == 0 && written) ||
           mr_error("cannot write %s: %s", output, strerror(errno));
}

static bool install(const char *built, const char *output) {
    g_autofree char *contents = NULL;
    gsize size = 0;
    g_autoptr(GError) failure = NULL;
    return g_file_get_contents(built, &contents, &size, &failure)
               ? driver_write_output(output, contents, size, 0777)
               : mr_error("%s", failure->message);
}

/* "-o a.str b.str" is a slip that would destroy a source. */
bool driver_is_fit_output(const char *output) {
    if (!output)
        return true;
    g_autofree char *folder = g_path_get_dirname(output);
    if (access(folder, F_OK) != 0)
        return mr_error("cannot write %s: %s", output, strerror(errno));
    return !g_str_has_suffix(output, ".str") || access(output, F_OK) != 0 ||
           mr_error("the output %s would replace a StreamIt source", output);
}

static bool is_not_an_input(const GPtrArray *inputs, const char *output) {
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

/* Replaces this process with the program, so that signals and streams reach it directly. */
static void exec_program(Arena *arena, int program, const Options *options) {
    fexecve(program, driver_program_words(arena, options, options->sources->pdata[0]), environ);
    mr_error("cannot run the program: %s", strerror(errno));
}

bool driver_run_cached(Arena *arena, const Options *options, const char *request_key) {
    g_autofree char *folder = request_key ? temporary_folder_make() : NULL;
    if (!folder)
        return !request_key;
    const char *path = arena_format(arena, "%s/built", folder);
    const int program = commands_restore(request_key, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    temporary_folder_remove(folder);
    if (program >= 0)
        exec_program(arena, program, options);
    return program < 0;
}

bool driver_check_output(Arena *arena, const Options *options) {
    const char *output = driver_output_of(arena, options);
    return is_not_an_input(options->sources, output) && driver_is_fit_output(output) &&
           is_not_an_input(options->profiles, output) &&
           is_not_an_input(options->libraries, output) &&
           is_not_an_input(options->inputs, output) &&
           driver_is_fit_output(options->dependency_file) &&
           is_not_an_input(options->sources, options->dependency_file);
}

int driver_build(Arena *arena, const Options *options, Build *build) {
    const char *output = driver_output_of(arena, options);
    build->for_mpi = options->for_mpi;
    build->defaults = options->defaults;
    if (!is_not_an_input(build->dependencies, output))
        return MR_EXIT_FAULT;
    if (options->is_shared)
        driver_name_library(arena, options, build);
    const GPtrArray *files = codegen_emit(arena, build);
    if (options->emit && !toolchain_write(options->emit, files))
        return MR_EXIT_FAULT;
    const char *built = toolchain_build_program(arena, options, build->graph, files);
    const bool is_built = built && driver_write_products(arena, options, build) &&
                          (!output || install(built, output));
    if (is_built)
        commands_store(build->request_key, built);
    const int program =
        is_built && options->action == ACTION_RUN ? open(built, O_RDONLY | O_CLOEXEC) : -1;
    if (built)
        toolchain_discard(built);
    if (is_built && options->action == ACTION_RUN)
        exec_program(arena, program, options);
    return is_built && options->action != ACTION_RUN ? EXIT_SUCCESS : MR_EXIT_FAULT;
}
