#include "driver/build/temporary.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <ftw.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FOLDERS = 64 }; /* at one time */

/* A signal's handler has no other way to the folders. A forked child has only its own to remove. */
static struct {
    _Atomic pid_t owner; /* 0 if the place is free */
    char *_Atomic path;
} folders[MOST_FOLDERS];

/* A handler may not allocate, as a walk of the folder would, so it leaves that to rm. The C
 * compiler may add a file meanwhile, which makes the first try fail. */
static void remove_from_handler(char *path) {
    for (int tries = 0, status = 1; status != 0 && tries < 3; tries++) {
        const pid_t child = _Fork();
        if (child == 0) {
            close(STDERR_FILENO);
            execv("/bin/rm", (char *[]){"rm", "-rf", "--", path, NULL});
            _exit(1);
        }
        if (child > 0)
            waitpid(child, &status, 0);
    }
}

static void remove_all_and_die(int number) {
    for (int i = 0; i < MOST_FOLDERS; i++) {
        char *path = folders[i].owner == getpid() ? atomic_exchange(&folders[i].path, NULL) : NULL;
        if (path)
            remove_from_handler(path);
    }
    signal(number, SIG_DFL);
    raise(number);
}

/* An OpenCL driver may have handlers of its own by now, which these replace. */
static void catch_signals(void) {
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_handler = remove_all_and_die};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

char *temporary_folder_make(void) {
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    char *folder = g_build_filename(parent, "millrace-XXXXXX", NULL);
    catch_signals();
    /* It is listed before it is made, so that no signal comes between. */
    for (int i = 0; i < MOST_FOLDERS; i++) {
        if (!atomic_compare_exchange_strong(&folders[i].owner, &(pid_t){0}, getpid()))
            continue;
        folders[i].path = folder;
        if (g_mkdtemp(folder))
            return g_strdup(folder);
        mr_error("cannot create a folder in %s: %s", parent, g_strerror(errno));
        g_free(atomic_exchange(&folders[i].path, NULL));
        folders[i].owner = 0;
        return NULL;
    }
    g_assert_not_reached();
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place) {
    return remove(path);
}

void temporary_folder_remove(const char *folder) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    for (int i = 0; i < MOST_FOLDERS; i++) {
        if (g_strcmp0(folders[i].path, folder) != 0)
            continue;
        g_free(atomic_exchange(&folders[i].path, NULL));
        folders[i].owner = 0;
    }
}
