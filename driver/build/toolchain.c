#include "driver/build/toolchain.h"

#include "common/embedded.h"
#include "config.h"
#include "driver/build/temporary.h"
#include "runtime/base/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool write_into(const char *folder, const char *name, const char *data, size_t size) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return mr_error("cannot create %s: %s", parent, strerror(errno));
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0666,
                                    &failure) ||
           mr_error("%s", failure->message);
}

bool toolchain_write(const char *folder, const GPtrArray *files) {
    FOR_EACH (const SourceFile, file, files)
        if (!write_into(folder, file->name, file->text,
                        file->size ? file->size : strlen(file->text)))
            return false;
    return true;
}

static bool write_support(const char *folder) {
    for (const MrEmbedded *file = mr_embedded; file->path; file++)
        if (!write_into(folder, file->path, file->data, file->size))
            return false;
    return true;
}

void toolchain_discard(const char *built) {
    g_autofree char *folder = g_path_get_dirname(built);
    temporary_folder_remove(folder);
}

static bool add_flags(GPtrArray *words, const char *flags) {
    g_auto(GStrv) parsed = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(flags, NULL, &parsed, &failure))
        return mr_error("%s", failure->message);
    for (char **word = parsed; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    return true;
}

/* Each path is a word of its own, and absolute, since the compiler runs in another folder. */
static void add_libraries(GPtrArray *words, const Options *options) {
    FOR_EACH (const char, library, options->libraries) {
        const bool is_folder = g_str_has_prefix(library, "-L");
        if (g_str_has_prefix(library, "-l")) {
            g_ptr_array_add(words, g_strdup(library));
            continue;
        }
        g_autofree char *path = g_canonicalize_filename(library + (is_folder ? 2 : 0), NULL);
        g_ptr_array_add(words, g_strconcat(is_folder ? "-L" : "", path, NULL));
        if (!is_folder && !strstr(path, ".so"))
            continue;
        add_flags(words, "-Xlinker -rpath -Xlinker");
        g_ptr_array_add(words, is_folder ? g_strdup(path) : g_path_get_dirname(path));
    }
}

/* Says in StreamIt's terms what the linker missed. Anything else is about the user's own C. */
static bool explain_failure(Arena *arena, const IrGraph *graph, const char *messages) {
    Diagnostics *diagnostics = diagnostics_new(arena, mr_messages());
    FOR_EACH (const IrNative, native, graph->natives)
        if (native->is_called &&
            strstr(messages, arena_format(arena, "undefined reference to `%s'", native->name)))
            diagnostics_error(diagnostics, native->location,
                              "nothing defines the native function '%s'; name its C file or "
                              "library on the command line",
                              native->name);
    const char *missing = strstr(messages, "cannot find -l");
    if (missing)
        return mr_error("%.*s; name its folder with -L", (int)strcspn(missing, ":\n"), missing);
    return !diagnostics->errors && mr_error("the C compiler failed:\n%s", messages);
}

/* Each different body takes the C compiler milliseconds, and a quarter as many at -Og. */
static char optimisation_level(const IrGraph *graph) {
    enum { MOST_FULLY_OPTIMISED = 2000 };
    g_autoptr(GHashTable) bodies = g_hash_table_new(NULL, NULL);
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->filter)
            g_hash_table_add(bodies, node->filter->code);
    return g_hash_table_size(bodies) > MOST_FULLY_OPTIMISED ? 'g' : '2';
}

/* The flags come from configure, and $CC replaces its compiler.
 *
 * GCC 12 may base a loop's addresses on null, then take that for undefined and drop the whole
 * function's stores. -fno-delete-null-pointer-checks prevents it. */
static bool compile(Arena *arena, const Options *options, const IrGraph *graph, const char *folder,
                    const char *inputs) {
    const char *compiler = g_getenv("CC");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    if (!add_flags(
            words,
            arena_format(arena,
                         "%s -std=gnu11 -O%c -fno-math-errno -ffp-contract=off "
                         "-fno-strict-aliasing -fno-delete-null-pointer-checks -I. -o built %s",
                         compiler && *compiler ? compiler : MILLRACE_CC, optimisation_level(graph),
                         inputs)))
        return false;
    FOR_EACH (const char, path, options->libraries)
        if (path[0] != '-' && access(path, R_OK) != 0)
            return mr_error("cannot read %s: %s", path, strerror(errno));
    if (!g_str_has_prefix(inputs, "-c ")) {
        add_libraries(words, options);
        add_flags(words, MILLRACE_LINK_FLAGS);
    }
    g_ptr_array_add(words, NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    g_autofree char *messages = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    if (!g_spawn_sync(folder, (char **)words->pdata, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
                      NULL, &messages, &status, &failure))
        return mr_error("%s", failure->message);
    return g_spawn_check_wait_status(status, NULL) || explain_failure(arena, graph, messages);
}

static const char *build(Arena *arena, const Options *options, const IrGraph *graph,
                         const GPtrArray *files, const char *inputs) {
    g_autofree char *folder = temporary_folder_make();
    if (!folder)
        return NULL;
    const char *built = arena_format(arena, "%s/built", folder);
    if (toolchain_write(folder, files) && write_support(folder) &&
        compile(arena, options, graph, folder, inputs))
        return built;
    toolchain_discard(built);
    return NULL;
}

/* Only the header's functions are exported, so that several libraries can share a process. */
static const char shared_flags[] =
    "-shared -fPIC -fvisibility=hidden -Wl,--no-undefined,--exclude-libs,ALL";

const char *toolchain_build_program(Arena *arena, const Options *options, const IrGraph *graph,
                                    const GPtrArray *files) {
    return build(arena, options, graph, files,
                 arena_format(arena, "%s program.c %s %s libmillrace.a %s",
                              options->is_shared ? shared_flags : "",
                              codegen_natives_source(arena, graph) ? "natives.c" : "",
                              options->for_mpi ? "libmillrace-mpi.a" : "",
                              options->for_mpi ? MILLRACE_MPI_FLAGS : ""));
}

const char *toolchain_build_object(Arena *arena, const Options *options, const IrGraph *graph,
                                   const GPtrArray *files) {
    return build(arena, options, graph, files, "-c program.c");
}

const char *toolchain_relink(Arena *arena, const Options *options, const IrGraph *graph,
                             const char *object, const GPtrArray *files) {
    g_autofree char *quoted = g_shell_quote(object);
    const char *natives = codegen_natives_source(arena, graph);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)files, NULL, NULL);
    if (natives)
        g_ptr_array_add(all, ARENA_COPY(arena, SourceFile, "natives.c", .text = natives));
    return build(arena, options, graph, all,
                 arena_format(arena, "-Wl,--wrap=mr_main replacement.c %s %s libmillrace.a",
                              natives ? "natives.c" : "", quoted));
}

void *toolchain_load(Arena *arena, const Options *options, const IrGraph *graph,
                     SourceFile source) {
    GPtrArray *files = arena_list(arena);
    g_ptr_array_add(files, &source);
    const char *built =
        build(arena, options, graph, files,
              arena_format(arena, "-shared -fPIC -Wl,--no-undefined,-Bsymbolic %s", source.name));
    if (!built)
        return NULL;
    void *library = dlopen(built, RTLD_NOW);
    toolchain_discard(built);
    if (!library)
        mr_error("cannot load the code of %s: %s", source.name, dlerror());
    return library;
}

bool toolchain_load_natives(Arena *arena, const Options *options, const IrGraph *graph,
                            MrServices *services) {
    const char *source = codegen_natives_source(arena, graph);
    if (!source)
        return true;
    void *library =
        toolchain_load(arena, options, graph, (SourceFile){"natives.c", .text = source});
    services->natives = library ? dlsym(library, "mr_natives") : NULL;
    return services->natives != NULL;
}
