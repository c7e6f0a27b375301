/* Zeroed memory that lives as long as one compilation and is released all at once. */
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include <glib.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
/* The bytes handed out, the containers' apart. */
size_t arena_size(const Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

void *arena_allocate(Arena *arena, size_t size) G_GNUC_MALLOC;
void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_format(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Containers that the arena releases. */
GPtrArray *arena_list(Arena *arena);
GHashTable *arena_map(Arena *arena, GHashFunc hash, GEqualFunc equal);

#define ARENA_NEW(arena, Type) ((Type *)arena_allocate(arena, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count)                                                            \
    ((Type *)arena_allocate(arena, sizeof(Type) * (size_t)(count)))
#define ARENA_COPY(arena, Type, ...) ((Type *)arena_copy(arena, &(Type){__VA_ARGS__}, sizeof(Type)))

/* Runs the statement that follows with `item` bound to each element of a GPtrArray. */
#define FOR_EACH(Type, item, list)                                                                 \
    for (guint item##_index = 0, item##_due = 1; item##_due && item##_index < (list)->len;         \
         item##_due ^= 1, item##_index++)                                                          \
        for (Type *item = (list)->pdata[item##_index]; item##_due; item##_due = 0)

#endif
