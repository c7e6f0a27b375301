/* A stand-in for NVIDIA's driver, libcuda.so.1, that runs kernels on the host. It proves the calls
 * that a program makes, and says nothing of a card's speed. docs/gpu-testing.md lists its settings.
 *
 * It is stricter than a card. A call that breaks a rule returns the real driver's error, and is
 * also a *mistake*: it is reported, and the process ends with MISTAKE_STATUS. So a caller that
 * ignores the error, or falls back to another device, still fails its test.
 *
 * The functions have the names that the real library exports. One lock is held during each. */
#ifndef TESTS_CUDA_STAND_IN_DRIVER_H
#define TESTS_CUDA_STAND_IN_DRIVER_H

#include "tests/cuda/stand_in/common.h"

#pragma GCC visibility push(default)
#include "tests/cuda/stand_in/kernel.h"
#pragma GCC visibility pop

#include <stdint.h>

enum { MISTAKE_STATUS = 98, MOST_THREADS = 1024, PLAIN_SHARED_BYTES = 48 << 10 };

/* clang-format off */
#define ERRORS(F)                                                                                  \
    F(INVALID_VALUE, 1) F(OUT_OF_MEMORY, 2) F(NOT_INITIALIZED, 3) F(NO_DEVICE, 100)                \
    F(INVALID_DEVICE, 101) F(INVALID_IMAGE, 200) F(INVALID_CONTEXT, 201) F(NO_BINARY_FOR_GPU, 209) \
    F(INVALID_HANDLE, 400) F(NOT_FOUND, 500) F(NOT_READY, 600)                                     \
    F(HOST_MEMORY_ALREADY_REGISTERED, 712) F(LAUNCH_FAILED, 719) F(UNKNOWN, 999)
/* clang-format on */
#define ENUMERATE(name, number) name = number,
typedef enum { SUCCESS, ERRORS(ENUMERATE) } Status;

/* A card is also its own primary context, which is the only kind here. */
typedef struct {
    char name[256];
    unsigned char uuid[16];
    int capability; /* 90 for 9.0 */
    int units, megabytes, is_integrated, bus;
    int retains;
    size_t used_bytes;
    Status failure; /* of a kernel, after which every call fails */
} Card;

/* The head of whatever a context owns. None is ever freed, so that a stale handle is recognised. */
typedef enum { MEMORY, PINNED_MEMORY, MODULE, FUNCTION, STREAM, EVENT } Kind;
typedef struct Object {
    Kind kind;
    bool is_live;
    Card *card;
    struct Object *older;
} Object;

/* calls.c */

typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT, RELEASES } Needs;
Status call_begin(const char *name, Needs needs);
void call_end(const Status *status);

/* Starts every exported function. */
#define CALL(needs)                                                                                \
    const Status begun __attribute__((cleanup(call_end))) = call_begin(__func__, needs);           \
    if (begun != SUCCESS)                                                                          \
    return begun

#define REQUIRE(condition, status, ...)                                                            \
    if (!(condition))                                                                              \
    return mistake(status, __VA_ARGS__)

#define REQUIRE_OWN(handle, kind)                                                                  \
    REQUIRE(object_is_live(handle, kind) && (handle)->object.card == current_card(),               \
            INVALID_HANDLE, "the " #handle " is destroyed, or of another context")

__attribute__((format(printf, 2, 3))) Status mistake(Status status, const char *format, ...);
/* For a mistake that a kernel cannot go on from. */
__attribute__((format(printf, 1, 2))) _Noreturn void fatal_mistake(const char *format, ...);

Card *current_card(void);
void *object_create(Kind kind, size_t bytes);
bool object_is_live(const void *handle, Kind kind);

/* cards.c */

int cards_find(void);
/* NULL if there is no such card. */
Card *card_at(int number);
/* The most that a block may ask for. */
int card_shared_bytes(const Card *card);

/* memory.c */

/* Poisoned memory, with nothing mapped after its last 16 bytes. NULL if there is no room. */
char *guarded_create(size_t bytes);
/* Whether the bytes just outside it are still poison. */
bool guarded_is_intact(const char *memory, size_t bytes);
void guarded_destroy(char *memory, size_t bytes);
void poison(char *memory, size_t bytes);
/* Where a range that the current card may use really lies, or NULL. */
char *memory_locate(uint64_t address, size_t bytes);

/* streams.c */

typedef struct Stream Stream;
/* Takes `data`, and frees it after it has run. A NULL stream is the context's default one. */
Status stream_submit(Stream *stream, void (*run)(void *data), void *data, bool is_download);
void stream_finish(Stream *stream);
void streams_finish(const Card *card);

/* threads.c */

typedef struct {
    const char *name;
    const StandInKernel *kernel;
    StandInIndex grid_size, block_size;
    size_t shared_bytes;
    void **arguments;
} Grid;

void grid_run(const Grid *wanted);

#endif
