/* The files of a run. None is changed until all are open and found distinct. */
#ifndef RUNTIME_FILES_H
#define RUNTIME_FILES_H

#include "runtime/options.h"

#include <sys/stat.h>

typedef struct {
    const char *path; /* NULL if there is no such file; "-" for a standard stream */
    int descriptor;
    bool is_output, was_created;
    struct stat status;
} MrFile;

typedef struct {
    int32_t count;
    MrFile *list; /* one for each node, then the two below */
    MrFile *prints, *stats;
} MrFiles;

/* Applies --input and --output. Fails only for wrong usage. */
bool mr_files_name(MrFiles *files, const MrProgram *program, const MrOptions *options);
bool mr_files_open_inputs(MrFiles *files);
/* Empties the outputs, or fails and leaves everything as it was. */
bool mr_files_open_outputs(MrFiles *files);
/* Fails if some data turns out not to have been stored. */
bool mr_files_close(MrFiles *files);

/* For messages. */
const char *mr_file_name(const MrFile *file);

/* Reads until the buffer is full or the file ends. Returns the bytes read, or -1 after a message.
 * The thread may be cancelled while it waits here, and nowhere else. */
int64_t mr_file_read(const MrFile *file, void *buffer, int64_t bytes);
bool mr_file_write(const MrFile *file, const void *buffer, int64_t bytes);

#endif
