/* Runs commands of the C compiler side by side, and keeps what they make in the cache of
 * runtime/drivers/cache.h. A command's key is a digest of all that its output depends on. */
#ifndef DRIVER_BUILD_COMMANDS_H
#define DRIVER_BUILD_COMMANDS_H

#include "codegen/print/printer.h"

typedef struct {
    const char *folder; /* that it runs in */
    const char *output; /* the path of the one file that it makes */
    GPtrArray *words;
    const char *key; /* NULL if it is not to be cached */
    char *messages;  /* if it has failed */
} Command;

/* A digest of the programs that a command starts, by their sizes and times: this one, and the C
 * compiler. It includes the environment and the C library. */
const char *commands_digest_programs(Arena *arena, const char *compiler);
/* The words are strings, and the inputs SourceFiles. */
const char *commands_key(Arena *arena, const char *programs, const GPtrArray *words,
                         const GPtrArray *inputs);

/* Whether the cache had the file, which is then in place. */
bool commands_restore(const char *key, const char *path);
/* Restores or runs each. Returns the first that failed, or NULL. */
const Command *commands_run(Arena *arena, const GPtrArray *commands);

#endif
