/* Which stream each --tap means. */
#include "common/path.h"
#include "frontend/graph/instance.h"

enum { MOST_LISTED = 4 };

static void find_matches(Instance *instance, const char *name, GPtrArray *matches) {
    if (!instance)
        return;
    const char *rest = mr_path_after(instance->path, name);
    if (rest && !*rest)
        g_ptr_array_add(matches, instance);
    FOR_EACH (Instance, child, instance->children)
        find_matches(child, name, matches);
    find_matches(instance->body, name, matches);
    find_matches(instance->loop, name, matches);
}

static Instance *find_tapped(Diagnostics *diagnostics, Instance *top, const char *name) {
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    find_matches(top, name, matches);
    Instance *first = matches->len ? matches->pdata[0] : NULL;
    if (first && (matches->len == 1 || g_str_equal(first->path, name)))
        return first;
    if (!first) {
        diagnostics_error(diagnostics, top->location,
                          "--tap names '%s', but --dump-graph shows no such stream", name);
        return NULL;
    }
    diagnostics_error(diagnostics, top->location,
                      "--tap names '%s', of which there are %u; give the end of one's path", name,
                      matches->len);
    FOR_EACH (const Instance, match, matches)
        if (match_index < MOST_LISTED)
            diagnostics_note(diagnostics, match->location, "%s", match->path);
    return NULL;
}

bool connect_place_taps(Arena *arena, Diagnostics *diagnostics, Instance *top,
                        const GPtrArray *taps) {
    for (guint i = 0; taps && i < taps->len; i++) {
        const char *tap = taps->pdata[i];
        const char *path = strchr(tap, '=') + 1;
        Instance *tapped =
            find_tapped(diagnostics, top, arena_format(arena, "%.*s", (int)(path - 1 - tap), tap));
        if (!tapped)
            return false;
        tapped->taps = tapped->taps ? tapped->taps : arena_list(arena);
        g_ptr_array_add(tapped->taps, (gpointer)path);
    }
    return true;
}
