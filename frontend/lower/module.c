#include "common/embedded.h"
#include "frontend/lower/lower.h"

#include <string.h>

static void extend_reach(Lowering *lowering, Module *module, const AstModule *from) {
    FOR_EACH (const AstImport, import, from->imports) {
        Module *imported = g_hash_table_lookup(lowering->module_of, import->module);
        if (!imported || imported == module || g_ptr_array_find(module->reach, imported, NULL))
            continue;
        g_ptr_array_add(module->reach, imported);
        extend_reach(lowering, module, imported->syntax);
    }
}

static Module *add_with_imports(Lowering *lowering, const AstModule *syntax) {
    Arena *arena = lowering->arena;
    Module *module =
        ARENA_COPY(arena, Module, syntax, .private_items = arena_map(arena, NULL, NULL),
                   .reach = arena_list(arena));
    for (NameKind kind = 0; kind < NAME_KINDS; kind++)
        module->names[kind] = arena_map(arena, g_str_hash, g_str_equal);
    module->scope = ARENA_COPY(arena, Scope, module->names[NAME_VARIABLE], .module = module);
    g_hash_table_insert(lowering->module_of, (gpointer)syntax, module);
    FOR_EACH (const AstImport, import, syntax->imports)
        if (import->module && !g_hash_table_contains(lowering->module_of, import->module))
            add_with_imports(lowering, import->module);
    g_ptr_array_add(lowering->modules, module);
    return module;
}

Module *module_add(Lowering *lowering, const AstModule *syntax) {
    Module *added = add_with_imports(lowering, syntax);
    FOR_EACH (Module, module, lowering->modules)
        extend_reach(lowering, module, module->syntax);
    return added;
}

void module_define(Module *module, NameKind kind, const char *name, void *item, bool is_private) {
    g_hash_table_insert(module->names[kind], (gpointer)name, item);
    if (is_private)
        g_hash_table_add(module->private_items, item);
}

static void *find_exported(const Module *module, NameKind kind, const char *name) {
    void *item = g_hash_table_lookup(module->names[kind], name);
    return g_hash_table_contains(module->private_items, item) ? NULL : item;
}

/* A module's names hide those of what it imports. They hide Millrace's own too, so that a new
 * stream in its library breaks no program. */
static bool hides(const Module *module, const Module *other) {
    return (other->syntax->is_built_in && !module->syntax->is_built_in) ||
           g_ptr_array_find(module->reach, other, NULL);
}

static void *find_among(Lowering *lowering, const GPtrArray *modules, NameKind kind,
                        const char *name, MrLocation location) {
    const Module *best = NULL;
    FOR_EACH (const Module, module, modules)
        if (find_exported(module, kind, name) &&
            (!best || (hides(module, best) && !hides(best, module))))
            best = module;
    FOR_EACH (const Module, rival, modules)
        if (best && rival != best && find_exported(rival, kind, name) && !hides(best, rival))
            operand_error(lowering, location, "both %s and %s define '%s'",
                          best->syntax->start.file, rival->syntax->start.file, name);
    return best ? find_exported(best, kind, name) : NULL;
}

/* A program's files form one whole, so a file may use another without importing it. Millrace's own
 * modules look no further than the built-in streams. */
void *module_find(Lowering *lowering, NameKind kind, const char *name, MrLocation location) {
    const Module *module = lowering->context.scope->module;
    void *item = g_hash_table_lookup(module->names[kind], name);
    item = item ? item : find_among(lowering, module->reach, kind, name, location);
    if (item || kind == NAME_FUNCTION)
        return item;
    return module->syntax->is_built_in
               ? find_exported(lowering->built_in, kind, name)
               : find_among(lowering, lowering->modules, kind, name, location);
}

void *module_find_in(Lowering *lowering, const char *module, NameKind kind, const char *name) {
    const char *file = arena_format(lowering->arena, "%s.str", module);
    FOR_EACH (const Module, named, lowering->context.scope->module->reach) {
        g_autofree char *base = g_path_get_basename(named->syntax->start.file);
        if (!g_str_equal(base, file))
            continue;
        void *item = find_exported(named, kind, name);
        for (guint i = 0; !item && i < named->reach->len; i++)
            item = find_exported(named->reach->pdata[i], kind, name);
        return item;
    }
    return NULL;
}

static bool is_in_dsp(Lowering *lowering, const char *name) {
    const char *pattern = arena_format(lowering->arena, "^\\S+->\\S+ \\w+ %s[(< ]", name);
    for (const MrEmbedded *file = mr_embedded; file->path; file++)
        if (g_str_has_prefix(file->path, "stdlib/dsp/") &&
            g_regex_match_simple(pattern, file->data, G_REGEX_MULTILINE, 0))
            return true;
    return false;
}

Operand module_report_unknown(Lowering *lowering, NameKind kind, MrLocation location,
                              Spelling *spelling) {
    static const char *const problems[NAME_KINDS] = {[NAME_STREAM] = "unknown stream",
                                                     [NAME_STRUCT] = "unknown type",
                                                     [NAME_FUNCTION] = "unknown function",
                                                     [NAME_VARIABLE] = "unknown variable"};
    const char *name = spelling->typed;
    const Module *current = lowering->context.scope->module;
    FOR_EACH (const Module, module, lowering->modules) {
        if (g_hash_table_contains(module->private_items,
                                  g_hash_table_lookup(module->names[kind], name)) ||
            (kind == NAME_VARIABLE &&
             g_hash_table_contains(module->private_items,
                                   g_hash_table_lookup(module->names[NAME_LIBRARY], name))))
            return operand_error(lowering, location, "'%s' is private to %s", name,
                                 module->syntax->start.file);
        if (module != current && module != lowering->built_in &&
            !g_ptr_array_find(current->reach, module, NULL))
            continue;
        spelling_offer_keys(lowering, spelling, module->names[kind]);
        if (kind == NAME_VARIABLE)
            spelling_offer_keys(lowering, spelling, module->names[NAME_LIBRARY]);
    }
    if (kind == NAME_STREAM && is_in_dsp(lowering, name))
        return operand_error(lowering, location, "unknown stream '%s'; 'import dsp;' gives one",
                             name);
    return spelling_error(lowering, location, problems[kind], spelling);
}
