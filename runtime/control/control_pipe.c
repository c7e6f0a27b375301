/* --control: calls from a named pipe, one to a line. */
#include "runtime/base/support.h"
#include "runtime/control/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 1 << 20 };

struct MrControl {
    const char *path;
    int descriptor;
    bool was_created, is_overlong;
    size_t length;
    char text[LONGEST_LINE];
};

static bool is_an_input(const MrFiles *files, const struct stat *status) {
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (file->descriptor >= 0 && file->status.st_dev == status->st_dev &&
            file->status.st_ino == status->st_ino)
            return true;
    return false;
}

bool mr_control_open(MrRun *run) {
    const char *path = run->options->control_file;
    if (!path)
        return true;
    int32_t handlers = 0;
    for (int32_t id = 0; id < run->program->node_count; id++)
        handlers += run->program->nodes[id].handler_count;
    if (!handlers)
        mr_warning("no filter has a handler for --control to call");
    MrControl *control = run->control = MR_NEW(MrControl, 1);
    const bool is_standard = strcmp(path, "-") == 0;
    control->path = path;
    control->was_created = !is_standard && mkfifo(path, 0600) == 0;
    struct stat status;
    /* With a writer of its own, a pipe outlasts each of the others. */
    const bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    control->descriptor =
        is_standard ? dup(STDIN_FILENO) : open(path, (is_pipe ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (control->descriptor < 0 || fstat(control->descriptor, &status) != 0)
        return mr_error("cannot read calls from %s: %s", path, strerror(errno));
    return (!is_an_input(&run->files, &status) && !S_ISDIR(status.st_mode)) ||
           mr_error("--control needs a pipe of its own, which %s is not", path);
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

bool mr_control_has_calls(MrControl *control) {
    if (!control || poll(&(struct pollfd){control->descriptor, .events = POLLIN}, 1, 0) <= 0)
        return false;
    if (control->length == LONGEST_LINE) {
        if (!control->is_overlong)
            mr_error("a line from %s is too long to be a call", control->path);
        control->is_overlong = true;
        control->length = 0;
    }
    const ssize_t count =
        read(control->descriptor, control->text + control->length, LONGEST_LINE - control->length);
    control->length += mr_max(count, 0);
    return memchr(control->text, '\n', control->length);
}

void mr_control_deliver(MrRun *run) {
    MrControl *control = run->control;
    char *line = control->text;
    for (char *end = NULL; (end = memchr(line, '\n', control->text + control->length - line));
         line = end + 1) {
        *end = 0;
        line += strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        line[strcspn(line, "#\r")] = 0;
        if (line[strspn(line, " \t")] && !control->is_overlong)
            mr_call(run, line, true);
        control->is_overlong = false;
    }
    control->length -= line - control->text;
    memmove(control->text, line, control->length);
}
