#include "runtime/base/support.h"

#include "common/flow.h"

#include <errno.h>
#include <locale.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    FILE *stream;
    const MrLibraryExit *library;
} Destination;

/* Messages come from everywhere, and each belongs to the run whose thread makes it. */
static _Thread_local Destination destination;
static _Thread_local jmp_buf thread_end; /* of a thread of mr_start_thread */
static _Thread_local MrCleanup cleanup;

FILE *mr_messages(void) {
    return destination.stream ? destination.stream : stderr;
}

void mr_divert_messages(FILE *stream, const MrLibraryExit *library) {
    destination = (Destination){stream, library};
}

bool mr_report(const char *severity, const char *format, ...) {
    FILE *stream = mr_messages();
    flockfile(stream);
    if (!destination.library)
        fprintf(stream, "%s: ", program_invocation_short_name);
    fprintf(stream, "%s: ", severity);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    fputc('\n', stream);
    funlockfile(stream);
    return false;
}

void mr_print_json_string(FILE *stream, const char *text, bool is_utf8) {
    fputc('"', stream);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(stream,
                *c < ' ' || (*c > '~' && !is_utf8) || *c == '"' || *c == '\\' ? "\\u%04x" : "%c",
                *c);
    fputc('"', stream);
}

void mr_set_cleanup(MrCleanup last_step) {
    cleanup = last_step;
}

_Noreturn void mr_give_up(const char *problem, const char *detail) {
    destination.stream = destination.library ? destination.stream : NULL;
    mr_error("%s %s", problem, detail);
    if (!destination.library)
        _exit(MR_EXIT_FAULT);
    destination.library->give_up(destination.library->context);
    if (cleanup.run)
        cleanup.run(cleanup.context);
    /* pthread_exit would need memory, to load an unwinder. */
    longjmp(thread_end, 1);
}

static void *or_exit(void *memory, size_t bytes) {
    if (memory)
        return memory;
    char detail[48];
    snprintf(detail, sizeof detail, "(%zu bytes wanted)", bytes);
    mr_give_up("out of memory", detail);
}

void *mr_zeroed(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size), count * size);
}

void *mr_aligned(size_t alignment, size_t bytes) {
    return or_exit(aligned_alloc(alignment, bytes), bytes);
}

void *mr_pages(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return or_exit(memory == MAP_FAILED ? NULL : memory, bytes);
}

void mr_use_huge_pages(void *pages, size_t bytes) {
    if (bytes >= MR_HUGE_PAGE_BYTES)
        madvise(pages, bytes / MR_HUGE_PAGE_BYTES * MR_HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

int mr_try_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MR_STACK_BYTES);
    const int failure = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return failure;
}

typedef struct {
    void *(*run)(void *);
    void *argument;
    Destination destination;
    locale_t locale;
} Start;

static void *begin_thread(void *argument) {
    const Start start = *(Start *)argument;
    free(argument);
    destination = start.destination;
    uselocale(start.locale);
    if (setjmp(thread_end))
        return NULL;
    return start.run(start.argument);
}

pthread_t mr_start_thread(void *(*run)(void *), void *argument) {
    Start *start = MR_NEW(Start, 1);
    *start = (Start){run, argument, destination, uselocale(NULL)};
    pthread_t thread;
    const int failure = mr_try_thread(&thread, begin_thread, start);
    if (failure)
        mr_give_up("cannot start a thread:", strerror(failure));
    return thread;
}

double mr_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void mr_back_off(int64_t *slept) {
    enum { SHORTEST = 10000, LONGEST = 1000000 };
    const int64_t sleep = mr_min(mr_max(*slept / 4, SHORTEST), LONGEST);
    nanosleep(&(struct timespec){.tv_nsec = sleep}, NULL);
    *slept += sleep;
}

int mr_usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                           : (int)sysconf(_SC_NPROCESSORS_ONLN);
}
