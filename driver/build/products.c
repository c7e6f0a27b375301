#include "driver/build/products.h"

#include "driver/build/link.h"
#include "runtime/base/support.h"

#include <string.h>

static const char *stem_of(Arena *arena, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return arena_format(arena, "%.*s", (int)strcspn(name, "."), name);
}

const char *driver_output_of(Arena *arena, const Options *options) {
    if (options->output || options->action == ACTION_RUN)
        return options->output;
    return options->is_shared
               ? arena_format(arena, "lib%s.so", stem_of(arena, options->sources->pdata[0]))
               : "a.out";
}

/* "libradio.so" is "radio". */
static const char *library_stem(Arena *arena, const Options *options) {
    const char *stem = stem_of(arena, driver_output_of(arena, options));
    return g_str_has_prefix(stem, "lib") && stem[3] ? stem + 3 : stem;
}

void driver_name_library(Arena *arena, const Options *options, Build *build) {
    const char *stem = library_stem(arena, options);
    build->library_name =
        g_strcanon(arena_format(arena, "%s%s", g_ascii_isalpha(stem[0]) ? "" : "stream_", stem),
                   G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}

static void append_for_make(GString *text, const char *path, const char *after) {
    for (const char *c = path; *c; c++)
        g_string_append_printf(text, "%s%c",
                               *c == '$'              ? "$"
                               : strchr(" \t#:%", *c) ? "\\"
                                                      : "",
                               *c);
    g_string_append(text, after);
}

/* Each file also gets an empty rule, so that removing one does not stop make. */
static bool write_rule(Arena *arena, const Options *options, const Product *product) {
    g_autoptr(GString) text = g_string_new(NULL);
    append_for_make(text, driver_output_of(arena, options), ":");
    FOR_EACH (const char, path, product->dependencies) {
        if (strchr(path, '\n'))
            return mr_error("make cannot name a file with a line break in its path");
        g_string_append_c(text, ' ');
        append_for_make(text, path, "");
    }
    g_string_append_c(text, '\n');
    FOR_EACH (const char, path, product->dependencies)
        if (path_index >= options->sources->len)
            append_for_make(text, path, ":\n");
    return driver_write_output(options->dependency_file, text->str, text->len, 0666);
}

static bool write_header(Arena *arena, const Options *options, const Product *product) {
    g_autofree char *folder = g_path_get_dirname(driver_output_of(arena, options));
    const char *path = arena_format(arena, "%s/%s.h", folder, library_stem(arena, options));
    g_autofree char *old = NULL;
    if (g_file_get_contents(path, &old, NULL, NULL) && !strstr(old, "made by Millrace"))
        return mr_error("the header %s would replace one that Millrace did not make", path);
    return driver_write_output(path, product->header, strlen(product->header), 0666);
}

bool driver_write_products(Arena *arena, const Options *options, const Product *product) {
    return (!options->is_shared || write_header(arena, options, product)) &&
           (!options->dependency_file || write_rule(arena, options, product));
}
