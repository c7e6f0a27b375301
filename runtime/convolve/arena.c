#include "runtime/convolve/arena.h"

#include "runtime/base/support.h"

#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    SMALLEST_CHUNK = 1 << 16,
    /* Arrays whose sizes are powers of two would otherwise compete for the same sets of a cache. */
    GAP = 5 * CACHE_LINE,
};

/* At the start of its own pages. */
struct MrArenaChunk {
    MrArenaChunk *older;
    size_t bytes;
};

static void add_chunk(MrArena *arena, size_t wanted) {
    size_t bytes = SMALLEST_CHUNK;
    while (bytes < CACHE_LINE + wanted || bytes < arena->bytes)
        bytes *= 2;
    MrArenaChunk *chunk = mr_pages(bytes);
    mr_use_huge_pages(chunk, bytes);
    *chunk = (MrArenaChunk){arena->newest, bytes};
    *arena = (MrArena){chunk, CACHE_LINE, arena->bytes + bytes};
}

void *mr_arena_take(MrArena *arena, size_t bytes) {
    const size_t wanted = (bytes + GAP) / CACHE_LINE * CACHE_LINE;
    if (!arena->newest || arena->used + wanted > arena->newest->bytes)
        add_chunk(arena, wanted);
    void *memory = (char *)arena->newest + arena->used;
    arena->used += wanted;
    return memory;
}

void mr_arena_free(MrArena *arena) {
    while (arena->newest) {
        MrArenaChunk *chunk = arena->newest;
        arena->newest = chunk->older;
        munmap(chunk, chunk->bytes);
    }
}
