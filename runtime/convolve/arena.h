/* The memory of one convolver, which is freed all at once. A large arena lies in huge pages, which
 * spare a long filter thousands of page faults at its start. */
#ifndef RUNTIME_CONVOLVE_ARENA_H
#define RUNTIME_CONVOLVE_ARENA_H

#include <stddef.h>

typedef struct MrArenaChunk MrArenaChunk;

/* It starts as zeros. */
typedef struct {
    MrArenaChunk *newest;
    size_t used;  /* of that chunk */
    size_t bytes; /* of all */
} MrArena;

/* Gives zeros, at the start of a cache line. */
void *mr_arena_take(MrArena *arena, size_t bytes);
#define MR_ARENA_NEW(arena, type, count)                                                           \
    ((type *)mr_arena_take(arena, sizeof(type) * (size_t)(count)))

void mr_arena_free(MrArena *arena);

#endif
