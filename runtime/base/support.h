/* Messages, memory and time. */
#ifndef RUNTIME_BASE_SUPPORT_H
#define RUNTIME_BASE_SUPPORT_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { MR_EXIT_FAULT = 1, MR_EXIT_USAGE = 2 };

/* Standard error, unless this thread or the one that started it has diverted them. */
FILE *mr_messages(void);
/* NULL ends that. In a library, what would end the process ends only the thread. */
void mr_divert_messages(FILE *stream, bool is_library);

/* Writes "PROGRAM: error: ..." there. Returns false, for callers that fail with it. */
bool mr_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void mr_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void mr_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a lack of memory: ends the process with a message. */
_Noreturn void mr_give_up(const char *problem, const char *detail);

/* Text that may not be UTF-8 is read as Latin-1. */
void mr_print_json_string(FILE *stream, const char *text, bool is_utf8);

/* Zeroed memory. Without any, the process ends with a message. */
void *mr_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
/* Likewise, for munmap. */
void *mr_pages(size_t bytes);
#define MR_NEW(Type, count) ((Type *)mr_zeroed((size_t)(count), sizeof(Type)))

enum { MR_STACK_BYTES = 256 << 20 }; /* reserved, not used, unless helpers recurse */

/* With a stack on which filters can run. If there is no room, the process ends with a message. */
pthread_t mr_start_thread(void *(*run)(void *), void *argument);
/* Gives an error number instead. */
int mr_try_thread(pthread_t *thread, void *(*run)(void *), void *argument);

double mr_seconds(void);
/* One step of polling: sleeps for a quarter of the nanoseconds so far, and adds to them. */
void mr_back_off(int64_t *slept);

/* The processors that this process may run on. */
int mr_usable_cores(void);

#endif
