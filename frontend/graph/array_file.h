/* Reads the files of init_array_1D_float and its like: numbers as text, or a NumPy array.
 */
#ifndef FRONTEND_GRAPH_ARRAY_FILE_H
#define FRONTEND_GRAPH_ARRAY_FILE_H

#include "ir/code/code.h"
#include "support/diagnostics.h"

/* Gives the path of a file in the working folder, which is `name` itself, or else of one beside the
 * call's source file. */
const char *array_file_find(Arena *arena, MrLocation location, const char *name);

/* Returns the bytes that were read, for the caller to release. Returns NULL after an error, which
 * is reported at the call's location. */
GBytes *array_file_read(Diagnostics *diagnostics, MrLocation location, const char *path,
                        IrType type, MrScalar *values, int32_t length);

#endif
