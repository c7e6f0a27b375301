/* Messages, memory, threads and time, for the whole run time.
 *
 * Errors leave by one route. The function that meets one says so with mr_error, and returns false;
 * its callers pass that up without a word, and the top of the run turns it into an exit status or a
 * library's code. A fault in a filter (MrFault) and a device's failure (MrDeviceError) travel as
 * values until it is known whether they end the run. Only mr_give_up does not return. */
#ifndef RUNTIME_BASE_SUPPORT_H
#define RUNTIME_BASE_SUPPORT_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define MR_UNUSED __attribute__((unused))

enum { MR_EXIT_FAULT = 1, MR_EXIT_USAGE = 2 };

/* Where messages go: standard error, unless this thread or its parent has diverted them. */
FILE *mr_messages(void);
/* A library may not end the process, so there mr_give_up calls this. If it returns, only the thread
 * ends, which must be one of mr_start_thread. */
typedef struct {
    void (*give_up)(void *context);
    void *context;
} MrLibraryExit;

/* NULL restores standard error. Only a library has an exit. */
void mr_divert_messages(FILE *stream, const MrLibraryExit *library);

/* Writes "PROGRAM: SEVERITY: ..." there. Returns false, for callers that fail with it. */
bool mr_report(const char *severity, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define mr_error(...) mr_report("error", __VA_ARGS__)
#define mr_warning(...) (void)mr_report("warning", __VA_ARGS__)
#define mr_note(...) (void)mr_report("note", __VA_ARGS__)

/* Ends the process with a message, for lack of memory or threads. */
_Noreturn void mr_give_up(const char *problem, const char *detail);

/* Text that may not be UTF-8 is read as Latin-1. */
void mr_print_json_string(FILE *stream, const char *text, bool is_utf8);

/* Allocates zeroed memory, or gives up. */
void *mr_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
/* Not zeroed. The bytes are a multiple of the alignment. */
void *mr_aligned(size_t alignment, size_t bytes) __attribute__((malloc, returns_nonnull));
/* The same in whole pages, which munmap frees. */
void *mr_pages(size_t bytes);

enum {
    MR_HUGE_PAGE_BYTES = 2 << 20,
    MR_SHORTEST_MAPPING = 256 << 10, /* bytes of a file; fewer are cheaper to copy */
};
/* For pages that will mostly be used. They then take fewer faults, and fewer entries in the TLB. */
void mr_use_huge_pages(void *pages, size_t bytes);
#define MR_NEW(Type, count) ((Type *)mr_zeroed((size_t)(count), sizeof(Type)))

enum { MR_STACK_BYTES = 256 << 20 }; /* reserved, not used, unless helpers recurse */

/* Starts a thread, or gives up. Its stack is large enough for filters, and it has this thread's
 * locale and messages. */
pthread_t mr_start_thread(void *(*run)(void *), void *argument);

typedef struct {
    void (*run)(void *context);
    void *context;
} MrCleanup;

/* Sets what such a thread does before it ends by giving up. */
void mr_set_cleanup(MrCleanup last_step);
/* Returns an error number instead of giving up. */
int mr_try_thread(pthread_t *thread, void *(*run)(void *), void *argument);

double mr_seconds(void);
/* One step of polling: sleeps for a quarter of the nanoseconds so far, and adds to them. */
void mr_back_off(int64_t *slept);

/* The processors that this process may run on. */
int mr_usable_cores(void);

#endif
