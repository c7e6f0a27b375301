/* The text files of init_array_1D_int and init_array_1D_float. */
#ifndef FRONTEND_ARRAY_FILE_H
#define FRONTEND_ARRAY_FILE_H

#include "ir/code.h"
#include "ir/diagnostics.h"

/* Returns the size of the file, or -1 after an error, which is reported at the call's location. */
int64_t array_file_read(Diagnostics *diagnostics, MrLocation location, const char *path,
                        IrType type, MrScalar *values, int32_t length);

#endif
