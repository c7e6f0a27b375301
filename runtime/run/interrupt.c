/* The first Ctrl-C ends the inputs, so that the run drains. A later one kills it. A request to
 * terminate drains it too, if that is quick, and then takes effect. */
#include "runtime/base/support.h"
#include "runtime/run/run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { GRACE_SECONDS = 3 };

/* A handler belongs to the process, and has no other way to its run. */
static MrFiles *_Atomic interruptible;
static _Atomic double interrupted_at;

static const double repeat_seconds = 0.5; /* within which a parent may forward the same signal */

void mr_die_by(int number) {
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

static void interrupt(int number) {
    const int saved = errno;
    MrFiles *files = interruptible;
    if (files && interrupted_at == 0) {
        interrupted_at = mr_seconds();
        files->fatal_signal = number == SIGINT ? 0 : number;
        alarm(number == SIGINT ? 0 : GRACE_SECONDS);
        mr_files_stop(files);
    } else if (files && mr_seconds() > interrupted_at + repeat_seconds) {
        mr_die_by(number);
    }
    errno = saved;
}

void mr_catch_interrupts(MrFiles *files) {
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    interruptible = files;
    if (!files)
        return;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}
