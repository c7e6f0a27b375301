/* Device memory, pinned memory, and copies. A device address has a bit set that makes it no address
 * of the host's, so the host crashes if it follows one. */
#include "tests/cuda/stand_in/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_BYTES = 1 << 20, ALIGNMENT = 16, MARGIN_BYTES = 256 };
static const uint64_t device_bit = 1ULL << 54;
static const uint32_t poison_word = 0x7FF9A5A5; /* a NaN, and a wild index */

typedef struct Memory {
    Object object;
    char *start;
    size_t bytes;
    bool is_registered; /* the caller's own, which it has pinned */
    struct Memory *next;
} Memory;

static Memory *live;

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* The accessible pages, which end where the memory does. */
static size_t open_bytes(size_t bytes) {
    return round_up(round_up(bytes, ALIGNMENT) + MARGIN_BYTES, getpagesize());
}

void poison(char *memory, size_t bytes) {
    for (size_t i = 0; i < bytes; i += sizeof poison_word)
        memcpy(memory + i, &poison_word, sizeof poison_word);
}

char *guarded_create(size_t bytes) {
    const size_t length = open_bytes(bytes);
    char *pages = mmap(NULL, length + 2 * (size_t)GUARD_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + GUARD_BYTES, length, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    poison(pages + GUARD_BYTES, length);
    return pages + GUARD_BYTES + length - round_up(bytes, ALIGNMENT);
}

bool guarded_is_intact(const char *memory, size_t bytes) {
    const char *pattern = (const char *)&poison_word;
    for (size_t i = 0; i < MARGIN_BYTES; i++)
        if ((memory - MARGIN_BYTES)[i] != pattern[i % sizeof poison_word])
            return false;
    for (size_t i = bytes; i % ALIGNMENT; i++)
        if (memory[i] != pattern[i % sizeof poison_word])
            return false;
    return true;
}

/* The addresses stay reserved, so that any later use crashes. */
void guarded_destroy(char *memory, size_t bytes) {
    (void)mmap(memory + round_up(bytes, ALIGNMENT) - open_bytes(bytes), open_bytes(bytes),
               PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static uint64_t address_of(const Memory *memory) {
    return (uintptr_t)memory->start | (memory->object.kind == MEMORY ? device_bit : 0);
}

static Memory *find(uint64_t address, size_t bytes) {
    for (Memory *memory = live; memory; memory = memory->next)
        if (memory->object.is_live && address >= address_of(memory) && bytes <= memory->bytes &&
            address - address_of(memory) <= memory->bytes - bytes)
            return memory;
    return NULL;
}

char *memory_locate(uint64_t address, size_t bytes) {
    const Memory *memory = find(address, bytes);
    return memory && (memory->object.kind == PINNED_MEMORY || memory->object.card == current_card())
               ? memory->start + (address - address_of(memory))
               : NULL;
}

static Memory *add(Kind kind, void *start, size_t bytes) {
    Memory *memory = object_create(kind, sizeof *memory);
    *memory = (Memory){memory->object, start, bytes, .next = live};
    return live = memory;
}

/* Like the real driver, it first waits for all of the context's work. */
static Status release(Kind kind, uint64_t address, bool is_registered) {
    Memory **link = &live;
    while (*link && address_of(*link) != address)
        link = &(*link)->next;
    Memory *memory = *link;
    REQUIRE(memory && object_is_live(memory, kind) && memory->is_registered == is_registered,
            INVALID_VALUE, "the memory is already freed, or is not of this kind");
    streams_finish(memory->object.card);
    *link = memory->next;
    memory->object.is_live = false;
    memory->object.card->used_bytes -= kind == MEMORY ? memory->bytes : 0;
    if (is_registered)
        return SUCCESS;
    REQUIRE(guarded_is_intact(memory->start, memory->bytes), SUCCESS,
            "something wrote just outside these %zu bytes", memory->bytes);
    guarded_destroy(memory->start, memory->bytes);
    return SUCCESS;
}

EXPORT Status cuMemGetInfo_v2(size_t *unused, size_t *total) {
    CALL(NEEDS_CONTEXT);
    *total = (size_t)current_card()->megabytes << 20;
    *unused = *total - current_card()->used_bytes;
    return SUCCESS;
}

EXPORT Status cuMemAlloc_v2(uint64_t *address, size_t bytes) {
    CALL(NEEDS_CONTEXT);
    REQUIRE(bytes, INVALID_VALUE, "the size is 0");
    Card *card = current_card();
    const bool fits = bytes <= ((size_t)card->megabytes << 20) - card->used_bytes;
    char *start = fits ? guarded_create(bytes) : NULL;
    if (!start)
        return OUT_OF_MEMORY;
    card->used_bytes += bytes;
    *address = address_of(add(MEMORY, start, bytes));
    return SUCCESS;
}

EXPORT Status cuMemFree_v2(uint64_t address) {
    CALL(RELEASES);
    return release(MEMORY, address, false);
}

/* Pinned memory is whole pages. */
EXPORT Status cuMemHostAlloc(void **host, size_t bytes, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    (void)flags;
    bytes = round_up(bytes, getpagesize());
    char *start = guarded_create(bytes);
    if (!start)
        return OUT_OF_MEMORY;
    *host = add(PINNED_MEMORY, start, bytes)->start;
    return SUCCESS;
}

EXPORT Status cuMemFreeHost(void *host) {
    CALL(RELEASES);
    return release(PINNED_MEMORY, (uintptr_t)host, false);
}

EXPORT Status cuMemHostRegister_v2(void *host, size_t bytes, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    (void)flags;
    if (find((uintptr_t)host, 1) || find((uintptr_t)host + bytes - 1, 1))
        return HOST_MEMORY_ALREADY_REGISTERED;
    add(PINNED_MEMORY, host, bytes)->is_registered = true;
    return SUCCESS;
}

EXPORT Status cuMemHostUnregister(void *host) {
    CALL(RELEASES);
    return release(PINNED_MEMORY, (uintptr_t)host, true);
}

EXPORT Status cuMemHostGetDevicePointer_v2(uint64_t *address, void *host, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    (void)flags;
    if (!find((uintptr_t)host, 1))
        return INVALID_VALUE;
    *address = (uintptr_t)host;
    return SUCCESS;
}

typedef struct {
    char *to;
    const char *from; /* NULL to fill with `word` */
    size_t bytes;
    uint32_t word;
    char staged[];
} Copy;

static void run_copy(void *data) {
    const Copy *copy = data;
    if (copy->from)
        memmove(copy->to, copy->from, copy->bytes);
    else
        for (size_t i = 0; i < copy->bytes; i++)
            copy->to[i] = (char)(copy->word >> i % sizeof copy->word * 8);
}

/* A copy that `stages` reads its source at once. */
static Status submit(Stream *stream, Copy wanted, bool stages, bool is_download) {
    Copy *copy = allocate(sizeof *copy + (stages ? wanted.bytes : 0));
    *copy = wanted;
    if (stages)
        copy->from = memcpy(copy->staged, wanted.from, wanted.bytes);
    return stream_submit(stream, run_copy, copy, is_download);
}

static void log_crossing(size_t bytes) {
    const char *path = getenv("CUDA_STAND_IN_COPIES");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%zu\n", bytes);
        fclose(log);
    }
}

#define ON_DEVICE(name, address, bytes)                                                            \
    char *name = memory_locate(address, bytes);                                                    \
    REQUIRE(name, INVALID_VALUE, "%zu bytes are out of bounds, freed, or not on this card", bytes)

#define ON_HOST(host, bytes)                                                                       \
    REQUIRE(!((uintptr_t)(host)&device_bit) &&                                                     \
                (find((uintptr_t)(host), bytes) || !find((uintptr_t)(host), 1)),                   \
            INVALID_VALUE, "%zu bytes are out of bounds, or not on the host", bytes)

EXPORT Status cuMemcpyHtoDAsync_v2(uint64_t address, const void *from, size_t bytes,
                                   Stream *stream) {
    CALL(NEEDS_CONTEXT);
    ON_DEVICE(to, address, bytes);
    ON_HOST(from, bytes);
    log_crossing(bytes);
    return submit(stream, (Copy){to, from, bytes, 0}, false, false);
}

/* From memory that is not pinned, the real one returns before the data has reached the card. */
EXPORT Status cuMemcpyHtoD_v2(uint64_t address, const void *from, size_t bytes) {
    CALL(NEEDS_CONTEXT);
    ON_DEVICE(to, address, bytes);
    ON_HOST(from, bytes);
    log_crossing(bytes);
    stream_finish(NULL);
    submit(NULL, (Copy){to, from, bytes, 0}, true, false);
    if (find((uintptr_t)from, bytes))
        stream_finish(NULL);
    return current_card()->failure;
}

EXPORT Status cuMemcpyDtoHAsync_v2(void *to, uint64_t address, size_t bytes, Stream *stream) {
    CALL(NEEDS_CONTEXT);
    ON_DEVICE(from, address, bytes);
    ON_HOST(to, bytes);
    log_crossing(bytes);
    return submit(stream, (Copy){to, from, bytes, 0}, false, true);
}

EXPORT Status cuMemcpyDtoH_v2(void *to, uint64_t address, size_t bytes) {
    CALL(NEEDS_CONTEXT);
    ON_DEVICE(from, address, bytes);
    ON_HOST(to, bytes);
    log_crossing(bytes);
    submit(NULL, (Copy){to, from, bytes, 0}, false, true);
    stream_finish(NULL);
    return current_card()->failure;
}

EXPORT Status cuMemcpyDtoDAsync_v2(uint64_t target, uint64_t source, size_t bytes, Stream *stream) {
    CALL(NEEDS_CONTEXT);
    ON_DEVICE(to, target, bytes);
    ON_DEVICE(from, source, bytes);
    REQUIRE(to >= from + bytes || from >= to + bytes, INVALID_VALUE, "the ranges overlap");
    return submit(stream, (Copy){to, from, bytes, 0}, false, false);
}

EXPORT Status cuMemsetD32Async(uint64_t address, uint32_t word, size_t count, Stream *stream) {
    CALL(NEEDS_CONTEXT);
    ON_DEVICE(to, address, count * sizeof word);
    return submit(stream, (Copy){to, NULL, count * sizeof word, word}, false, false);
}
