/* --control: calls from a named pipe. A call ends with its line, when its writer closes the pipe,
 * or where another begins. */
#include "runtime/base/support.h"
#include "runtime/control/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LONGEST_LINE = 1 << 20 };

struct MrControl {
    const char *path;
    int descriptor;
    bool was_created, is_overlong;
    size_t taken, length; /* of the text */
    char text[LONGEST_LINE + 1];
    char line[LONGEST_LINE + 1], call[LONGEST_LINE + 1];
    const char *rest; /* of that line */
};

static bool is_an_input(const MrFiles *files, const struct stat *status) {
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (file->descriptor >= 0 && file->status.st_dev == status->st_dev &&
            file->status.st_ino == status->st_ino)
            return true;
    return false;
}

bool mr_control_check(const MrRun *run) {
    const char *path = run->options->control_file;
    if (!path)
        return true;
    int32_t handlers = 0;
    for (int32_t id = 0; id < run->program->node_count; id++)
        handlers += run->program->nodes[id].handler_count;
    if (!handlers)
        return mr_error("--control does not apply: no filter has a handler");
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return true;
    if (S_ISREG(status.st_mode))
        return mr_error("--control needs a named pipe, and %s is a regular file; remove it or "
                        "give a new name, and the pipe is made",
                        strcmp(path, "-") == 0 ? "standard input" : path);
    return (!is_an_input(&run->files, &status) && !S_ISDIR(status.st_mode)) ||
           mr_error("--control needs a pipe of its own, which %s is not", path);
}

bool mr_control_open(MrRun *run) {
    const char *path = run->options->control_file;
    if (!path)
        return true;
    MrControl *control = run->control = MR_NEW(MrControl, 1);
    const bool is_standard = strcmp(path, "-") == 0;
    control->path = path;
    control->rest = control->line;
    control->was_created = !is_standard && mkfifo(path, 0600) == 0;
    control->descriptor =
        is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (control->descriptor < 0 || fstat(control->descriptor, &status) != 0)
        return mr_error("cannot read calls from %s: %s", path, strerror(errno));
    /* Each of two readers would miss the calls that the other got. */
    return !S_ISFIFO(status.st_mode) || flock(control->descriptor, LOCK_EX | LOCK_NB) == 0 ||
           errno != EWOULDBLOCK || mr_error("another run is reading calls from %s", path);
}

void mr_control_close(MrControl *control) {
    if (!control)
        return;
    if (control->descriptor >= 0)
        close(control->descriptor);
    if (control->was_created)
        unlink(control->path);
    free(control);
}

static bool has_line(const MrControl *control) {
    return memchr(control->text + control->taken, '\n', control->length - control->taken);
}

/* Returns whether there may be more. */
static bool read_more(MrControl *control) {
    if (poll(&(struct pollfd){control->descriptor, .events = POLLIN}, 1, 0) <= 0)
        return false;
    const ssize_t count =
        read(control->descriptor, control->text + control->length, LONGEST_LINE - control->length);
    if (count == 0 && (control->length || control->is_overlong))
        control->text[control->length++] = '\n';
    control->length += mr_max(count, 0);
    return count > 0;
}

bool mr_control_has_calls(MrControl *control) {
    if (!control)
        return false;
    control->length -= control->taken;
    memmove(control->text, control->text + control->taken, control->length);
    control->taken = 0;
    if (control->length >= LONGEST_LINE && !has_line(control)) {
        if (!control->is_overlong)
            mr_error("a line from %s is too long to be a call", control->path);
        control->is_overlong = true;
        control->length = 0;
    }
    while (control->length < LONGEST_LINE && read_more(control))
        continue;
    return has_line(control);
}

static void take_line(MrControl *control) {
    const char *start = control->text + control->taken;
    const size_t length =
        (const char *)memchr(start, '\n', control->length - control->taken) - start;
    control->taken += length + 1;
    memcpy(control->line, start, length);
    control->line[control->is_overlong ? 0 : length] = 0;
    control->is_overlong = false;
    control->line[strcspn(control->line, "#")] = 0;
    control->rest = control->line + (strncmp(control->line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

const char *mr_control_take(MrRun *run) {
    MrControl *control = run->control;
    while (!*(control->rest += strspn(control->rest, " \t\r"))) {
        if (!has_line(control))
            return NULL;
        take_line(control);
    }
    const size_t length = mr_call_length(run->program, control->rest);
    memcpy(control->call, control->rest, length);
    control->call[length] = 0;
    control->call[strcspn(control->call, "\r")] = 0;
    control->rest += strlen(control->call);
    return control->call;
}

void mr_control_deliver(MrRun *run) {
    for (const char *call = NULL; (call = mr_control_take(run));)
        mr_call(run, call, true);
}
