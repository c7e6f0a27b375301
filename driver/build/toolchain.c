#include "driver/build/toolchain.h"

#include "common/embedded.h"
#include "config.h"
#include "driver/build/commands.h"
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

static bool add_flags(Arena *arena, GPtrArray *words, const char *flags) {
    g_auto(GStrv) parsed = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(flags, NULL, &parsed, &failure))
        return mr_error("%s", failure->message);
    for (char **word = parsed; *word; word++)
        g_ptr_array_add(words, arena_format(arena, "%s", *word));
    return true;
}

/* Each path is a word of its own, and absolute, since the compiler runs in another folder. */
static bool add_libraries(Arena *arena, GPtrArray *words, const Options *options) {
    FOR_EACH (char, library, options->libraries) {
        const bool is_folder = g_str_has_prefix(library, "-L");
        if (library[0] != '-' && access(library, R_OK) != 0)
            return mr_error("cannot read %s: %s", library, strerror(errno));
        if (g_str_has_prefix(library, "-l")) {
            g_ptr_array_add(words, library);
            continue;
        }
        g_autofree char *path = g_canonicalize_filename(library + (is_folder ? 2 : 0), NULL);
        g_ptr_array_add(words, arena_format(arena, "%s%s", is_folder ? "-L" : "", path));
        if (!is_folder && !strstr(path, ".so"))
            continue;
        g_autofree char *parent = g_path_get_dirname(path);
        add_flags(arena, words, "-Xlinker -rpath -Xlinker");
        g_ptr_array_add(words, arena_format(arena, "%s", is_folder ? path : parent));
    }
    return true;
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

static bool is_installed(const char *command) {
    g_auto(GStrv) words = NULL;
    g_autofree char *path =
        g_shell_parse_argv(command, NULL, &words, NULL) ? g_find_program_in_path(words[0]) : NULL;
    return path != NULL;
}

/* $CC replaces the compiler that configure found, with its flags. The machine that a package is
 * installed on may have another, or none, in which case this gives NULL. */
static const char *compiler(void) {
    static const char *const usual[] = {MILLRACE_CC, "gcc -fno-ipa-icf-variables",
                                        "clang -fbracket-depth=8000", "cc"};
    const char *named = g_getenv("CC");
    if (named && *named)
        return named;
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (is_installed(usual[i]))
            return usual[i];
    return NULL;
}

const char *toolchain_digest(Arena *arena) {
    const char *command = compiler();
    g_auto(GStrv) words = NULL;
    const bool is_parsed = command && g_shell_parse_argv(command, NULL, &words, NULL);
    return commands_digest_programs(arena, is_parsed ? words[0] : "");
}

/* One call of the toolchain, which makes the file "built". */
typedef struct {
    Arena *arena;
    const Options *options;
    const IrGraph *graph;
    const GPtrArray *files;
    const char *flags, *archives; /* for every command; for the link */
    const char *folder;
    const char *digest; /* of the toolchain */
} Making;

/* GCC 12 may base a loop's addresses on null, then take that for undefined and drop the whole
 * function's stores. -fno-delete-null-pointer-checks prevents it. */
static Command *new_command(const Making *making, const char *output, const char *inputs) {
    Arena *arena = making->arena;
    Command *command = ARENA_COPY(arena, Command, making->folder,
                                  arena_format(arena, "%s/%s", making->folder, output),
                                  .words = arena_list(arena));
    return add_flags(arena, command->words,
                     arena_format(arena,
                                  "%s -std=gnu11 -O%c -fno-math-errno -ffp-contract=off "
                                  "-fno-strict-aliasing -fno-delete-null-pointer-checks -pipe -I. "
                                  "%s -o %s %s",
                                  compiler(), optimisation_level(making->graph), making->flags,
                                  output, inputs))
               ? command
               : NULL;
}

/* A file depends on those of the others that it names. */
static void set_key(const Making *making, Command *command, const SourceFile *source) {
    GPtrArray *inputs = arena_list(making->arena);
    FOR_EACH (SourceFile, file, making->files)
        if (!source || file == source ||
            strstr(source->text, arena_format(making->arena, "\"%s\"", file->name)))
            g_ptr_array_add(inputs, file);
    command->key = commands_key(making->arena, making->digest, command->words, inputs);
}

static bool run_all(const Making *making, const GPtrArray *commands) {
    const Command *failed = commands_run(making->arena, commands);
    return !failed || explain_failure(making->arena, making->graph, failed->messages);
}

/* The user's own files and libraries may change unseen, so a link with any is never cached. */
static bool make(Making *making) {
    Arena *arena = making->arena;
    if (!compiler() || !is_installed(compiler()))
        return mr_error("Millrace needs a C compiler, and cannot find %s; install gcc or clang, or "
                        "name one in the environment variable CC",
                        compiler() ? compiler() : "one");
    Command *link = new_command(making, "built", "");
    if (!link)
        return false;
    making->digest = toolchain_digest(arena);
    GPtrArray *compilations = arena_list(arena);
    FOR_EACH (const SourceFile, file, making->files) {
        if (!g_str_has_suffix(file->name, ".c"))
            continue;
        char *object = arena_format(arena, "%s.o", file->name);
        Command *command = new_command(making, object, arena_format(arena, "-c %s", file->name));
        set_key(making, command, file);
        g_ptr_array_add(compilations, command);
        g_ptr_array_add(link->words, object);
    }
    if (!add_flags(arena, link->words, making->archives) ||
        !add_libraries(arena, link->words, making->options) ||
        !add_flags(arena, link->words, MILLRACE_LINK_FLAGS))
        return false;
    if (making->options->libraries->len == 0)
        set_key(making, link, NULL);
    if (commands_restore(link->key, link->output))
        return true;
    GPtrArray *linking = arena_list(arena);
    g_ptr_array_add(linking, link);
    return toolchain_write(making->folder, making->files) && write_support(making->folder) &&
           run_all(making, compilations) && run_all(making, linking);
}

static const char *build(Making making) {
    g_autofree char *folder = temporary_folder_make();
    making.folder = folder;
    if (!making.folder)
        return NULL;
    const char *built = arena_format(making.arena, "%s/built", making.folder);
    if (make(&making))
        return built;
    toolchain_discard(built);
    return NULL;
}

/* Only the header's functions are exported, so that several libraries can share a process. */
const char *toolchain_build_program(Arena *arena, const Options *options, const IrGraph *graph,
                                    const GPtrArray *files) {
    return build((Making){
        arena, options, graph, files, options->is_shared ? "-fPIC -fvisibility=hidden" : "",
        .archives = options->for_mpi ? "libmillrace-mpi.a libmillrace.a " MILLRACE_MPI_FLAGS
                    : options->is_shared
                        ? "-shared -Wl,--no-undefined,--exclude-libs,ALL libmillrace.a"
                        : "libmillrace.a"});
}

void *toolchain_load(Arena *arena, const Options *options, const IrGraph *graph,
                     SourceFile source) {
    GPtrArray *files = arena_list(arena);
    g_ptr_array_add(files, &source);
    const char *built = build((Making){arena, options, graph, files, "-fPIC",
                                       .archives = "-shared -Wl,--no-undefined,-Bsymbolic"});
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
