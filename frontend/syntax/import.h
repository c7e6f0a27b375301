/* From the files on the command line, and all that they import, to one syntax tree. */
#ifndef FRONTEND_SYNTAX_IMPORT_H
#define FRONTEND_SYNTAX_IMPORT_H

#include "frontend/syntax/parse.h"

typedef struct {
    const char *path;
    const char *text;
    size_t length;
    bool is_built_in;
} Source;

/* `folders` are searched after the importing file's own. Adds each Source that it reads to
 * `sources`. Returns NULL after errors. */
const AstProgram *import_program(Arena *arena, Diagnostics *diagnostics, const GPtrArray *paths,
                                 const GPtrArray *folders, GPtrArray *sources);

#endif
