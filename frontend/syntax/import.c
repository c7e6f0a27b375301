#include "frontend/syntax/import.h"

#include "common/embedded.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const GPtrArray *folders;
    GPtrArray *sources, *absent_files;
    GHashTable *modules; /* by real path */
} Importer;

static const char *identity_of(Arena *arena, const char *path) {
    g_autofree char *real = realpath(path, NULL);
    return arena_format(arena, "%s", real ? real : path);
}

const Source *import_read_source(Arena *arena, const char *path, GError **failure) {
    g_autofree char *text = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &text, &length, failure))
        return NULL;
    return ARENA_COPY(arena, Source, path, arena_copy(arena, text, length + 1), .length = length);
}

static const char *find_file(const Importer *importer, const AstImport *import, const char *name) {
    if (g_path_is_absolute(name))
        return name;
    g_autofree char *own = g_path_get_dirname(import->location.file);
    for (guint i = 0; i <= importer->folders->len; i++) {
        const char *folder = i ? importer->folders->pdata[i - 1] : own;
        g_autofree char *path =
            g_build_filename(g_str_equal(folder, ".") ? "" : folder, name, NULL);
        char *kept = arena_format(importer->arena, "%s", path);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return kept;
        g_ptr_array_add(importer->absent_files, kept);
    }
    return NULL;
}

const Source *import_built_in(Arena *arena, const char *name) {
    const MrEmbedded *file = mr_embedded_find(arena_format(arena, "stdlib/%s", name));
    return file ? ARENA_COPY(arena, Source, file->path, file->data, file->size, true) : NULL;
}

/* The names of the modules in a folder of stdlib/, joined by commas. */
static const char *list_built_in(Arena *arena, const char *folder) {
    const char *start = arena_format(arena, "stdlib/%s/", folder);
    const char *list = "";
    for (const MrEmbedded *file = mr_embedded; file->path; file++) {
        const char *name = strrchr(file->path, '/') + 1;
        if (g_str_has_prefix(file->path, start) && name == file->path + strlen(start))
            list = arena_format(arena, "%s%s%.*s", list, *list ? ", " : "", (int)strcspn(name, "."),
                                name);
    }
    return list;
}

/* A bare name is first one of Millrace's libraries. */
static const Source *find_source(const Importer *importer, const AstImport *import) {
    Arena *arena = importer->arena;
    const char *name = import->is_path ? import->name : arena_format(arena, "%s.str", import->name);
    const Source *library = import->is_path ? NULL : import_built_in(arena, name);
    if (library)
        return library;
    const char *path = find_file(importer, import, name);
    g_autoptr(GError) failure = NULL;
    const Source *source = path ? import_read_source(arena, path, &failure) : NULL;
    if (failure)
        diagnostics_error(importer->diagnostics, import->location, "%s", failure->message);
    else if (!source && !import->is_path && g_str_has_prefix(name, "dsp/"))
        diagnostics_error(importer->diagnostics, import->location,
                          "dsp has no such module; it has %s", list_built_in(arena, "dsp"));
    else if (!source)
        diagnostics_error(
            importer->diagnostics, import->location, "there is no %s beside this file%s", name,
            importer->folders->len ? ", or in a folder of -I" : "; -I names further folders");
    return source;
}

static void follow_imports(Importer *importer, const AstModule *importing) {
    Arena *arena = importer->arena;
    FOR_EACH (AstImport, import, importing->imports) {
        const Source *source = find_source(importer, import);
        if (!source)
            continue;
        const char *identity =
            source->is_built_in ? source->path : identity_of(arena, source->path);
        if ((import->module = g_hash_table_lookup(importer->modules, identity)))
            continue;
        AstModule *module = parse_new_module(arena);
        module->is_built_in = source->is_built_in;
        import->module = module;
        g_hash_table_insert(importer->modules, (gpointer)identity, module);
        g_ptr_array_add(importer->sources, (gpointer)source);
        diagnostics_add_library(importer->diagnostics, source->path);
        parse_source(arena, importer->diagnostics, source->path, source->text, source->length,
                     module);
        follow_imports(importer, module);
    }
}

const AstModule *import_program(Arena *arena, Diagnostics *diagnostics, const GPtrArray *folders,
                                GPtrArray *sources, GPtrArray *absent_files) {
    Importer importer = {arena,   diagnostics,  folders,
                         sources, absent_files, arena_map(arena, g_str_hash, g_str_equal)};
    AstModule *root = parse_new_module(arena);
    FOR_EACH (const Source, source, sources) {
        g_hash_table_insert(importer.modules, (gpointer)identity_of(arena, source->path), root);
        parse_source(arena, diagnostics, source->path, source->text, source->length, root);
    }
    follow_imports(&importer, root);
    return diagnostics->errors ? NULL : root;
}
