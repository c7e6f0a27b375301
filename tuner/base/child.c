#include "tuner/base/child.h"

#include "runtime/base/support.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 10000 };

static sigset_t held_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

void child_hold_signals(void) {
    const sigset_t signals = held_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool child_is_interrupted(void) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

void child_release_signals(void) {
    sigset_t signals = held_signals();
    sigdelset(&signals, SIGTERM);
    sigtimedwait(&signals, NULL, &(struct timespec){0});
    signals = held_signals();
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void prepare_child(G_GNUC_UNUSED gpointer unused) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static ChildResult wait_for(Arena *arena, GPid child, const char *log, double seconds) {
    const double deadline = mr_seconds() + seconds;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (child_is_interrupted() || mr_seconds() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return (ChildResult){child_is_interrupted() ? CHILD_INTERRUPTED : CHILD_TIMED_OUT,
                                 arena_format(arena, "it did not end within %.0f s", seconds)};
        }
        g_usleep(POLL_MICROSECONDS);
    }
    if (status == 0)
        return (ChildResult){.end = CHILD_SUCCEEDED};
    if (WIFSIGNALED(status))
        return (ChildResult){CHILD_FAILED,
                             arena_format(arena, "it crashed (%s)", strsignal(WTERMSIG(status)))};
    g_autofree char *messages = NULL;
    g_file_get_contents(log, &messages, NULL, NULL);
    return (ChildResult){
        CHILD_FAILED, arena_format(arena, "it failed: %s", messages ? g_strchomp(messages) : "")};
}

ChildResult child_run(Arena *arena, const char *folder, char **words, const char *printed,
                      double seconds) {
    const char *log = arena_format(arena, "%s/messages", folder);
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    const int streams[] = {open(printed, flags, 0600), open(log, flags, 0600)};
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "XDG_CACHE_HOME", folder, TRUE);
    g_autoptr(GError) failure = NULL;
    GPid child = 0;
    const bool is_started =
        g_spawn_async_with_fds(folder, words, environment, G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                               NULL, &child, -1, streams[0], streams[1], &failure);
    close(streams[0]);
    close(streams[1]);
    return is_started ? wait_for(arena, child, log, seconds)
                      : (ChildResult){CHILD_FAILED, arena_format(arena, "%s", failure->message)};
}
