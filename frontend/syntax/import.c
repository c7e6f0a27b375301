/* A file's definition hides one of the same name in what it imports. The hidden one is renamed in
 * the files that still mean it, so a library goes on using its own. */
#include "frontend/syntax/import.h"

#include "common/embedded.h"

#include <stdlib.h>
#include <string.h>

/* An imported file, or all those of the command line. */
typedef struct Unit Unit;
struct Unit {
    const Source *source; /* NULL for the latter */
    AstProgram *program;
    GPtrArray *imports; /* Unit */
    GPtrArray *reach;   /* Unit: itself and all that it imports, the nearest first */
    GHashTable *names;  /* what it defines, each to the name that the program knows it by */
};

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const GPtrArray *folders;
    GPtrArray *sources;
    GHashTable *units; /* by real path */
    GPtrArray *order;  /* Unit: each after what it imports */
} Importer;

static Unit *new_unit(Arena *arena, const Source *source) {
    return ARENA_COPY(arena, Unit, source, parse_new_program(arena), arena_list(arena),
                      arena_list(arena), arena_map(arena, g_str_hash, g_str_equal));
}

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
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return arena_format(importer->arena, "%s", path);
    }
    return NULL;
}

/* A bare name is first one of Millrace's libraries. */
static const Source *find_source(const Importer *importer, const AstImport *import) {
    Arena *arena = importer->arena;
    const char *name = import->is_path ? import->name : arena_format(arena, "%s.str", import->name);
    const MrEmbedded *library =
        import->is_path ? NULL : mr_embedded_find(arena_format(arena, "stdlib/%s", name));
    if (library)
        return ARENA_COPY(arena, Source, library->path, library->data, library->size, true);
    const char *path = find_file(importer, import, name);
    g_autoptr(GError) failure = NULL;
    const Source *source = path ? import_read_source(arena, path, &failure) : NULL;
    if (failure)
        diagnostics_error(importer->diagnostics, import->location, "%s", failure->message);
    else if (!source)
        diagnostics_error(
            importer->diagnostics, import->location, "there is no %s beside this file%s", name,
            importer->folders->len ? ", or in a folder of -I" : "; -I names further folders");
    return source;
}

static void follow_imports(Importer *importer, Unit *unit) {
    Arena *arena = importer->arena;
    FOR_EACH (const AstImport, import, unit->program->imports) {
        const Source *source = find_source(importer, import);
        if (!source)
            continue;
        const char *identity =
            source->is_built_in ? source->path : identity_of(arena, source->path);
        Unit *imported = g_hash_table_lookup(importer->units, identity);
        if (!imported) {
            imported = new_unit(arena, source);
            g_hash_table_insert(importer->units, (gpointer)identity, imported);
            g_ptr_array_add(importer->sources, (gpointer)source);
            parse_source(arena, importer->diagnostics, source->path, source->text, source->length,
                         imported->program);
            follow_imports(importer, imported);
        }
        g_ptr_array_add(unit->imports, imported);
    }
    g_ptr_array_add(importer->order, unit);
}

static void survey(Unit *unit) {
    const AstProgram *program = unit->program;
    FOR_EACH (const AstStream, stream, program->streams)
        g_hash_table_add(unit->names, (gpointer)stream->name);
    FOR_EACH (const AstMembers, record, program->structs)
        g_hash_table_add(unit->names, (gpointer)record->name);
    FOR_EACH (const AstMembers, library, program->libraries)
        g_hash_table_add(unit->names, (gpointer)library->name);
    FOR_EACH (const AstMembers, block, program->statics)
        FOR_EACH (const AstVariable, field, block->fields)
            g_hash_table_add(unit->names, (gpointer)field->name);
    g_ptr_array_add(unit->reach, unit);
    FOR_EACH (const Unit, reached, unit->reach)
        FOR_EACH (Unit, imported, reached->imports)
            if (!g_ptr_array_find(unit->reach, imported, NULL))
                g_ptr_array_add(unit->reach, imported);
}

static void hide_names(const Importer *importer, const Unit *unit, guint place) {
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(unit->names, NULL);
    for (guint i = place + 1; i < importer->order->len; i++) {
        const Unit *other = importer->order->pdata[i];
        for (const char **name = names; *name && g_ptr_array_find(other->reach, unit, NULL); name++)
            if (g_hash_table_contains(other->names, *name))
                g_hash_table_insert(
                    unit->names, (gpointer)*name,
                    arena_format(importer->arena, "%s_of_import_%u", *name, place + 1));
    }
}

/* Reads the file again if it means anything that is hidden. */
static void rename_in(const Importer *importer, Unit *unit) {
    GHashTable *aliases = arena_map(importer->arena, g_str_hash, g_str_equal);
    for (guint i = unit->reach->len; i-- > 0;) {
        GHashTableIter entries;
        gpointer name = NULL;
        gpointer alias = NULL;
        g_hash_table_iter_init(&entries, ((const Unit *)unit->reach->pdata[i])->names);
        while (g_hash_table_iter_next(&entries, &name, &alias)) {
            if (g_str_equal(name, alias))
                g_hash_table_remove(aliases, name);
            else
                g_hash_table_insert(aliases, name, alias);
        }
    }
    if (g_hash_table_size(aliases) == 0)
        return;
    unit->program = parse_new_program(importer->arena);
    unit->program->aliases = aliases;
    parse_source(importer->arena, importer->diagnostics, unit->source->path, unit->source->text,
                 unit->source->length, unit->program);
}

static const AstProgram *merge(const Importer *importer, const Unit *root) {
    FOR_EACH (Unit, unit, importer->order)
        survey(unit);
    FOR_EACH (const Unit, unit, importer->order)
        if (unit != root)
            hide_names(importer, unit, unit_index);
    AstProgram *whole = parse_new_program(importer->arena);
    whole->start = root->program->start;
    FOR_EACH (Unit, unit, importer->order) {
        if (unit != root)
            rename_in(importer, unit);
        FOR_EACH (AstStream, stream, unit->program->streams)
            stream->is_imported = unit != root;
        g_ptr_array_extend(whole->streams, unit->program->streams, NULL, NULL);
        g_ptr_array_extend(whole->structs, unit->program->structs, NULL, NULL);
        g_ptr_array_extend(whole->statics, unit->program->statics, NULL, NULL);
        g_ptr_array_extend(whole->libraries, unit->program->libraries, NULL, NULL);
    }
    return whole;
}

const AstProgram *import_program(Arena *arena, Diagnostics *diagnostics, const GPtrArray *folders,
                                 GPtrArray *sources) {
    Importer importer = {arena,
                         diagnostics,
                         folders,
                         sources,
                         arena_map(arena, g_str_hash, g_str_equal),
                         arena_list(arena)};
    Unit *root = new_unit(arena, NULL);
    FOR_EACH (const Source, source, sources) {
        g_hash_table_insert(importer.units, (gpointer)identity_of(arena, source->path), root);
        parse_source(arena, diagnostics, source->path, source->text, source->length, root->program);
    }
    follow_imports(&importer, root);
    return diagnostics->errors ? NULL : merge(&importer, root);
}
