#include "driver/build/link.h"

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
static void exec_program(Arena *arena, const Product *product, const Options *options) {
    g_autofree char *folder = temporary_folder_make();
    if (!folder)
        return;
    const char *path = arena_format(arena, "%s/built", folder);
    const bool is_written = driver_write_output(path, product->binary, product->size, 0777);
    const int program = open(path, O_RDONLY | O_CLOEXEC);
    temporary_folder_remove(folder);
    if (!is_written)
        return;
    fexecve(program, driver_program_words(arena, options, options->sources->pdata[0]), environ);
    mr_error("cannot run the program: %s", strerror(errno));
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

bool driver_build(Arena *arena, const Options *options, Build *build, Product *product) {
    build->for_mpi = options->for_mpi;
    build->defaults = options->defaults;
    if (options->is_shared)
        driver_name_library(arena, options, build);
    const GPtrArray *files = codegen_emit(arena, build);
    if (options->emit && !toolchain_write(options->emit, files))
        return false;
    const char *built = toolchain_build_program(arena, options, build->graph, files);
    if (!built)
        return false;
    g_autofree char *binary = NULL;
    gsize size = 0;
    g_autoptr(GError) failure = NULL;
    g_file_get_contents(built, &binary, &size, &failure);
    toolchain_discard(built);
    if (failure)
        return mr_error("%s", failure->message);
    *product = (Product){arena_copy(arena, binary, size), size,
                         options->is_shared ? codegen_library_header(arena, build) : "",
                         build->dependencies};
    return true;
}

int driver_deliver(Arena *arena, const Options *options, const Product *product) {
    const char *output = driver_output_of(arena, options);
    if (!is_not_an_input(product->dependencies, output) ||
        !driver_write_products(arena, options, product) ||
        (output && !driver_write_output(output, product->binary, product->size, 0777)))
        return MR_EXIT_FAULT;
    if (options->action != ACTION_RUN)
        return EXIT_SUCCESS;
    exec_program(arena, product, options);
    return MR_EXIT_FAULT;
}
