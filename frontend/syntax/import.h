/* From the files on the command line, and all that they import, to a syntax tree for each module.
 */
#ifndef FRONTEND_SYNTAX_IMPORT_H
#define FRONTEND_SYNTAX_IMPORT_H

#include "frontend/syntax/parse.h"

typedef struct {
    const char *path;
    const char *text;
    size_t length;
    bool is_built_in;
} Source;

const Source *import_read_source(Arena *arena, const char *path, GError **failure);

/* Parses the files in `sources`, and adds each Source that they import. `folders` are searched
 * after the importing file's own, and `absent_files` gets each path that was tried in vain. Returns
 * the module of those files, or NULL after errors. */
const AstModule *import_program(Arena *arena, Diagnostics *diagnostics, const GPtrArray *folders,
                                GPtrArray *sources, GPtrArray *absent_files);

/* One of the files in stdlib/, by its name there, or NULL if there is none. What it imports is not
 * followed. */
const Source *import_built_in(Arena *arena, const char *name);

#endif
