/* What every call goes through, the contexts, and the report of mistakes and leaks. */
#include "tests/cuda/stand_in/driver.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEEPEST_STACK = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *calling;
static pid_t initialiser;
static bool has_mistake;
static Object *newest;

static _Thread_local Card *contexts[DEEPEST_STACK];
static _Thread_local int depth;

#define REPORT(format)                                                                             \
    char text[400];                                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof text, format, arguments);                                               \
    va_end(arguments);                                                                             \
    dprintf(STDERR_FILENO, "CUDA stand-in: error: %s: %s\n", calling, text)

Status mistake(Status status, const char *format, ...) {
    REPORT(format);
    has_mistake = true;
    return status;
}

void fatal_mistake(const char *format, ...) {
    REPORT(format);
    _exit(MISTAKE_STATUS);
}

Card *current_card(void) {
    return depth ? contexts[depth - 1] : NULL;
}

void *object_create(Kind kind, size_t bytes) {
    Object *object = allocate(bytes);
    *object = (Object){kind, true, current_card(), newest};
    return newest = object;
}

bool object_is_live(const void *handle, Kind kind) {
    const Object *object = handle;
    return object && object->kind == kind && object->is_live;
}

/* A call that releases something is never told to fail, and works after a kernel has failed, so
 * that what is left at the end is a true leak. */
Status call_begin(const char *name, Needs needs) {
    pthread_mutex_lock(&lock);
    calling = name;
    if (is_told_to_fail(name) && needs != RELEASES)
        return strstr(name, "Alloc") ? OUT_OF_MEMORY : UNKNOWN;
    if (needs == NEEDS_NOTHING)
        return SUCCESS;
    REQUIRE(initialiser == getpid(), NOT_INITIALIZED, "cuInit was not called in this process");
    if (needs == NEEDS_INIT)
        return SUCCESS;
    const Card *card = current_card();
    REQUIRE(card && card->retains, INVALID_CONTEXT, "this thread has no current context");
    return needs == RELEASES ? SUCCESS : card->failure;
}

void call_end(const Status *status) {
    (void)status;
    pthread_mutex_unlock(&lock);
}

static void report_leaks(const Card *card) {
    static const char *const kinds[] = {"device memory", "pinned memory", "a module",
                                        "a function",    "a stream",      "an event"};
    for (Object *object = newest; object; object = object->older)
        if (object->card == card && object->is_live) {
            object->is_live = false;
            if (object->kind != FUNCTION)
                mistake(SUCCESS, "%s has leaked", kinds[object->kind]);
        }
}

/* A process that gives up need not tidy. */
static void check_at_exit(int status, void *unused) {
    (void)unused;
    if (initialiser != getpid())
        return;
    calling = "exit";
    for (int i = 0; status == 0 && card_at(i); i++) {
        report_leaks(card_at(i));
        if (card_at(i)->retains)
            mistake(SUCCESS, "a context has leaked");
    }
    if (has_mistake) {
        fflush(NULL);
        _exit(MISTAKE_STATUS);
    }
}

EXPORT Status cuInit(unsigned flags) {
    CALL(NEEDS_NOTHING);
    REQUIRE(flags == 0, INVALID_VALUE, "the flags must be 0");
    if (initialiser && initialiser != getpid())
        fatal_mistake("the driver was started before this process forked");
    if (!initialiser && cards_find() == 0)
        return NO_DEVICE;
    if (!initialiser)
        on_exit(check_at_exit, NULL);
    initialiser = getpid();
    return SUCCESS;
}

EXPORT Status cuDriverGetVersion(int *version) {
    *version = setting("CUDA_STAND_IN_VERSION", 13000);
    return SUCCESS;
}

EXPORT Status cuGetErrorName(Status status, const char **name) {
#define NAME(error, number)                                                                        \
    case error: *name = "CUDA_ERROR_" #error; break;
    switch (status) {
        ERRORS(NAME)
    case SUCCESS: *name = "CUDA_SUCCESS"; break;
    default: *name = NULL;
    }
    return *name ? SUCCESS : INVALID_VALUE;
}

EXPORT Status cuDevicePrimaryCtxRetain(Card **context, int device) {
    CALL(NEEDS_INIT);
    REQUIRE(card_at(device), INVALID_DEVICE, "there is no card %d", device);
    *context = card_at(device);
    (*context)->retains++;
    return SUCCESS;
}

EXPORT Status cuDevicePrimaryCtxRelease_v2(int device) {
    CALL(NEEDS_INIT);
    Card *card = card_at(device);
    REQUIRE(card && card->retains, INVALID_CONTEXT, "the context is not retained");
    if (--card->retains == 0) {
        streams_finish(card);
        report_leaks(card);
        card->failure = SUCCESS;
    }
    return SUCCESS;
}

EXPORT Status cuCtxGetCurrent(Card **context) {
    CALL(NEEDS_INIT);
    *context = current_card();
    return SUCCESS;
}

EXPORT Status cuCtxSetCurrent(Card *context) {
    CALL(NEEDS_INIT);
    depth -= depth > 0;
    if (context)
        contexts[depth++] = context;
    return SUCCESS;
}

EXPORT Status cuCtxPushCurrent_v2(Card *context) {
    CALL(NEEDS_INIT);
    REQUIRE(context, INVALID_CONTEXT, "the context is null");
    REQUIRE(depth < DEEPEST_STACK, INVALID_CONTEXT, "contexts are pushed and never popped");
    contexts[depth++] = context;
    return SUCCESS;
}

EXPORT Status cuCtxPopCurrent_v2(Card **context) {
    CALL(NEEDS_INIT);
    REQUIRE(depth, INVALID_CONTEXT, "this thread has no current context");
    depth--;
    if (context)
        *context = contexts[depth];
    return SUCCESS;
}

EXPORT Status cuCtxSynchronize(void) {
    CALL(NEEDS_CONTEXT);
    streams_finish(current_card());
    return current_card()->failure;
}
