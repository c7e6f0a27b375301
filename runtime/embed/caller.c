#include "runtime/embed/caller.h"

#include "runtime/run/run.h"

#include <fenv.h>

static const double seconds_between_questions = 0.1;

static void run_tasks(void *argument) {
    MrCaller *caller = argument;
    for (;;) {
        if (caller->task)
            caller->task(caller->argument);
        caller->task = NULL;
        mr_fiber_yield(caller->fiber);
    }
}

static void give_up(void *argument) {
    MrCaller *caller = argument;
    caller->has_given_up = true;
    if (!pthread_equal(pthread_self(), caller->thread))
        return;
    caller->task = NULL;
    mr_fiber_yield(caller->fiber);
}

bool mr_caller_open(MrCaller *caller, const MrProgram *program, MrSettings settings) {
    *caller = (MrCaller){program, settings, .fiber = mr_try_fiber(run_tasks, caller),
                         .locale = newlocale(LC_ALL_MASK, "C", NULL), .exit = {give_up, caller}};
    caller->messages.stream = open_memstream(&caller->messages.text, &caller->messages.size);
    return caller->fiber && caller->locale && caller->messages.stream;
}

void mr_caller_close(MrCaller *caller) {
    if (caller->fiber)
        mr_fiber_destroy(caller->fiber);
    if (caller->locale)
        freelocale(caller->locale);
    mr_printed_close(&caller->messages);
}

static void resume(MrCaller *caller) {
    fenv_t modes;
    fegetenv(&modes);
    fesetenv(FE_DFL_ENV);
    mr_set_float_mode(caller->program);
    const locale_t locale = uselocale(caller->locale);
    mr_divert_messages(caller->messages.stream, &caller->exit);
    mr_fiber_resume(caller->fiber);
    mr_divert_messages(NULL, NULL);
    uselocale(locale);
    fesetenv(&modes);
}

void mr_caller_run(MrCaller *caller, MrTask *task, void *argument) {
    caller->thread = pthread_self();
    caller->question_due = 0;
    caller->task = task;
    caller->argument = argument;
    caller->is_inside = true;
    for (resume(caller); caller->task; resume(caller))
        caller->task(caller->argument);
    caller->is_inside = false;
    if (caller->has_given_up)
        mr_fiber_restart(caller->fiber);
}

static void run_outside(MrCaller *caller, MrTask *task, void *argument) {
    caller->task = task;
    caller->argument = argument;
    mr_fiber_yield(caller->fiber);
}

static void ask(void *argument) {
    MrCaller *caller = argument;
    if (caller->settings.is_interrupted(caller->settings.context))
        caller->has_stopped = true;
}

/* The first question waits too, so that a short call asks none. */
static void ask_if_due(MrCaller *caller) {
    const double now = mr_seconds();
    if (now < caller->question_due)
        return;
    if (caller->question_due)
        run_outside(caller, ask, caller);
    caller->question_due = now + seconds_between_questions;
}

bool mr_caller_wants_stop(void *argument) {
    MrCaller *caller = argument;
    if (caller->is_asked_to_stop || caller->has_given_up)
        caller->has_stopped = true;
    if (!caller->has_stopped && caller->settings.is_interrupted &&
        pthread_equal(pthread_self(), caller->thread))
        ask_if_due(caller);
    return caller->has_stopped;
}

typedef struct {
    const MrSettings *settings;
    const char *text;
    size_t size;
    bool is_error;
} Print;

static void deliver(void *argument) {
    const Print *print = argument;
    print->settings->print(print->settings->context, print->text, print->size, print->is_error);
}

void mr_caller_print(MrCaller *caller, const char *text, size_t size, bool is_error) {
    if (caller->settings.print && size)
        run_outside(caller, deliver, &(Print){&caller->settings, text, size, is_error});
}
