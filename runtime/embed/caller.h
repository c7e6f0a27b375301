/* A library works in its caller's thread, but on a stack of its own that is large enough for
 * filters, with the program's floating-point modes and the C locale. The caller's own are restored
 * whenever its code runs again. */
#ifndef RUNTIME_EMBED_CALLER_H
#define RUNTIME_EMBED_CALLER_H

#include "common/library.h"
#include "runtime/base/support.h"
#include "runtime/demand/fiber.h"
#include "runtime/launch/batch.h"

#include <locale.h>

typedef void MrTask(void *argument);

typedef struct {
    const MrProgram *program;
    MrSettings settings;
    MrPrinted messages;
    _Atomic bool is_asked_to_stop;
    _Atomic bool has_stopped;  /* the run has seen that, or has been told so by the callback */
    _Atomic bool has_given_up; /* some thread has, for lack of memory or threads */
    bool is_inside;            /* a task is under way */

    /* The rest is for caller.c. */
    MrFiber *fiber;
    locale_t locale;
    MrLibraryExit exit;
    pthread_t thread;
    double question_due; /* by mr_seconds */
    MrTask *task;        /* what the other stack is to run; NULL once the library's is done */
    void *argument;
} MrCaller;

/* Fails if there is no memory. Close it all the same. */
bool mr_caller_open(MrCaller *caller, const MrProgram *program, MrSettings settings);
void mr_caller_close(MrCaller *caller);

/* Runs a task inside the library. If that gives up, it is cut short. */
void mr_caller_run(MrCaller *caller, MrTask *task, void *argument);

/* These are for such a task. The first is the `must_stop` of MrServices. */
bool mr_caller_wants_stop(void *caller);
void mr_caller_print(MrCaller *caller, const char *text, size_t size, bool is_error);

#endif
