#include "support/arena.h"

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

/* Chunks grow with the arena, since most arenas are brief and small, and a chunk must be zeroed. */
enum { FIRST_CHUNK_BYTES = 1 << 11, CHUNK_BYTES = 1 << 16 };

struct Arena {
    GPtrArray *chunks, *lists, *maps;
    char *next;
    size_t left, size;
};

Arena *arena_new(void) {
    Arena *arena = g_new0(Arena, 1);
    arena->chunks = g_ptr_array_new_with_free_func(g_free);
    arena->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    arena->maps = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    return arena;
}

void arena_free(Arena *arena) {
    g_ptr_array_unref(arena->maps);
    g_ptr_array_unref(arena->lists);
    g_ptr_array_unref(arena->chunks);
    g_free(arena);
}

size_t arena_size(const Arena *arena) {
    return arena->size;
}

static void *add_chunk(Arena *arena, size_t size) {
    void *chunk = g_malloc0(size);
    arena->size += size;
    g_ptr_array_add(arena->chunks, chunk);
    return chunk;
}

void *arena_allocate(Arena *arena, size_t size) {
    size = (MAX(size, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (size > CHUNK_BYTES / 8)
        return add_chunk(arena, size);
    if (size > arena->left) {
        arena->left = MAX(size, CLAMP(arena->size, FIRST_CHUNK_BYTES, CHUNK_BYTES));
        arena->next = add_chunk(arena, arena->left);
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_allocate(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(arena->chunks, text);
    return text;
}

GPtrArray *arena_list(Arena *arena) {
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(arena->lists, list);
    return list;
}

GHashTable *arena_map(Arena *arena, GHashFunc hash, GEqualFunc equal) {
    GHashTable *map = g_hash_table_new(hash, equal);
    g_ptr_array_add(arena->maps, map);
    return map;
}
