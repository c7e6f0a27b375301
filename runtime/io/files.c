#include "runtime/io/files.h"

#include "runtime/base/support.h"
#include "runtime/io/outputs.h"
#include "runtime/io/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool mr_file_is_standard(const MrFile *file) {
    /* Opening /dev/stdout anew would empty a file that the shell appends to. */
    return strcmp(file->path, "-") == 0 ||
           (file->is_output && strcmp(file->path, "/dev/stdout") == 0);
}

const char *mr_file_name(const MrFile *file) {
    return !mr_file_is_standard(file) ? file->path
           : file->portion            ? "the stream's own signal"
           : file->is_output          ? "standard output"
                                      : "standard input";
}

bool mr_file_fail(const MrFile *file, const char *action) {
    return mr_error("cannot %s %s: %s", action, mr_file_name(file), strerror(errno));
}

static bool rename_file(MrFile *file, const char *option, const char *path) {
    const MrFiles *files = file->files;
    /* Options cannot tell files of one name apart, so there may be one for each. */
    int32_t namesakes = 0;
    for (const MrFile *other = files->list; other < files->prints; other++)
        namesakes += other->node->kind == file->node->kind &&
                     strcmp(other->node->file, file->node->file) == 0;
    if (file->path != file->node->file && namesakes == 1)
        return mr_error("%s is given twice for one file, as %s and as %s", option, file->path,
                        path);
    file->path = path;
    return true;
}

bool mr_check_formats(const char *option, const char *const *texts) {
    for (const char *const *text = texts; text && *text; text++) {
        const char *sign = strrchr(*text, '=');
        if (!mr_check_format(option, *text))
            return false;
        for (const char *const *other = texts; other < text; other++)
            if (sign ? strncmp(*text, *other, sign + 1 - *text) == 0 : !strchr(*other, '='))
                return mr_error("%s is given twice, as %s and as %s", option, *other, *text);
    }
    return true;
}

static bool redirect(MrFiles *files, const MrProgram *program, MrNodeKind kind, const char *text) {
    const char *option = kind == MR_READER ? "--input" : "--output";
    int32_t candidates = 0;
    int32_t only = 0;
    bool matched = false;
    for (int32_t id = 0; id < program->node_count; id++) {
        const char *old = program->nodes[id].file;
        if (program->nodes[id].kind != kind)
            continue;
        candidates += !program->nodes[id].is_tap;
        only = program->nodes[id].is_tap ? only : id;
        if (strncmp(text, old, strlen(old)) != 0 || text[strlen(old)] != '=')
            continue;
        if (!rename_file(&files->list[id], option, text + strlen(old) + 1))
            return false;
        matched = true;
    }
    if (matched)
        return true;
    if (candidates == 0)
        return mr_error("%s does not apply: the program has no %s", option,
                        kind == MR_READER ? "FileReader" : "FileWriter");
    if (candidates > 1)
        return mr_error("the program has several such files; name one, as in %s '%s=PATH'", option,
                        program->nodes[only].file);
    return rename_file(&files->list[only], option, text);
}

/* A duplicate splitter takes what its branches agree on, or a single item if any of them does. */
static int32_t scalars_taken(const MrProgram *program, const MrFlow *flow, int32_t width) {
    const MrNode *node = &program->nodes[flow->consumer];
    if (node->kind != MR_DUPLICATE)
        return flow->pops_vary ? 0 : flow->steady.pop;
    int32_t agreed = -1;
    for (int32_t port = 0; port < node->output_count; port++) {
        const MrFlow *branch = mr_output_of(program, node, port);
        if (program->nodes[branch->consumer].is_tap)
            continue;
        const int32_t taken = scalars_taken(program, branch, width);
        if (taken == width)
            return width;
        agreed = agreed < 0 || agreed == taken ? taken : 0;
    }
    return agreed < 0 ? width : agreed;
}

static int32_t scalars_given(const MrProgram *program, const MrFlow *flow) {
    while (program->nodes[flow->producer].kind == MR_DUPLICATE)
        flow = mr_input_of(program, &program->nodes[flow->producer], 0);
    return flow->pushes_vary ? 0 : flow->steady.push;
}

static MrFile file_of(MrFiles *files, const MrNode *node) {
    MrFile file = {node->file,     -1,           node->kind == MR_WRITER,
                   .files = files, .node = node, .width = 1};
    if (!node->file)
        return file;
    const MrChannel *channel = &files->program->channels[node->channels[0]];
    const int32_t words = mr_words_of(node->item.type);
    file.width = channel->width / words;
    file.program_frame = file.is_output
                             ? scalars_given(files->program, &channel->flow)
                             : scalars_taken(files->program, &channel->flow, channel->width);
    file.program_frame /= words;
    return file;
}

bool mr_files_name(MrFiles *files, const MrProgram *program, const MrOptions *options) {
    *files = (MrFiles){program, options, program->node_count + 3,
                       .list = MR_NEW(MrFile, program->node_count + 3)};
    files->prints = &files->list[program->node_count];
    files->stats = files->prints + 1;
    files->trace = files->prints + 2;
    *files->trace = (MrFile){options->trace_file, -1, true, .files = files};
    *files->prints = (MrFile){program->preamble_size ? "-" : NULL, -1, true, .files = files};
    *files->stats = (MrFile){options->stats_file, -1, true, .files = files};
    for (int32_t id = 0; id < program->node_count; id++) {
        files->list[id] = file_of(files, &program->nodes[id]);
        if (program->nodes[id].prints)
            files->prints->path = "-";
    }
    if (!mr_check_formats("--input-format", options->input_formats) ||
        !mr_check_formats("--output-format", options->output_formats))
        return false;
    for (const char **text = options->inputs; *text; text++)
        if (!redirect(files, program, MR_READER, *text))
            return false;
    for (const char **text = options->outputs; *text; text++)
        if (!redirect(files, program, MR_WRITER, *text))
            return false;
    for (MrFile *file = files->list; file < files->prints; file++)
        if (file->path && !mr_file_choose_format(file))
            return false;
    return true;
}

static bool open_file(MrFile *file) {
    if (mr_file_is_standard(file))
        file->descriptor = file->is_output ? STDOUT_FILENO : STDIN_FILENO;
    else
        file->descriptor = open(file->path, (file->is_output ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (file->descriptor < 0 && file->is_output && errno == ENOENT) {
        file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        file->was_created = file->descriptor >= 0;
    }
    if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
        return mr_file_fail(file, file->is_output ? "write" : "read");
    file->is_live = !file->is_output && !S_ISREG(file->status.st_mode);
    errno = EISDIR;
    return !S_ISDIR(file->status.st_mode) || mr_file_fail(file, "read");
}

static bool check_distinct(const MrFiles *files, const MrFile *file) {
    for (const MrFile *other = files->list; other < files->list + files->count; other++) {
        if (other == file || other->descriptor < 0 || other->status.st_dev != file->status.st_dev ||
            other->status.st_ino != file->status.st_ino)
            continue;
        const bool share_stream = other->descriptor == file->descriptor;
        if (!file->is_output && !other->is_output &&
            (share_stream || S_ISFIFO(file->status.st_mode)))
            return mr_error("two readers cannot share %s", mr_file_name(file));
        if (!file->is_output || share_stream || !S_ISREG(file->status.st_mode))
            continue;
        return mr_error("the output %s is the same file as the %s %s", mr_file_name(file),
                        other->is_output ? "output" : "input", mr_file_name(other));
    }
    return true;
}

static bool open_all(MrFiles *files, bool outputs) {
    for (MrFile *file = files->list; file < files->list + files->count; file++)
        if (file->path && file->is_output == outputs &&
            (!open_file(file) || !check_distinct(files, file)))
            return false;
    return true;
}

static bool open_headers(MrFiles *files, bool outputs) {
    for (MrFile *file = files->list; file < files->prints; file++) {
        if (!file->path || file->is_output != outputs)
            continue;
        if (file->format->codec->open && !file->format->codec->open(file))
            return false;
    }
    return true;
}

bool mr_files_open_inputs(MrFiles *files) {
    files->alarm = eventfd(0, EFD_CLOEXEC);
    return open_all(files, false) && open_headers(files, false);
}

bool mr_files_open_outputs(MrFiles *files) {
    if (!open_all(files, true) || !mr_outputs_keep_text_apart(files))
        return false;
    for (MrFile *file = files->list; file < files->list + files->count; file++)
        if (file->path && file->is_output && !mr_output_start_draft(file))
            return false;
    return open_headers(files, true);
}

/* Whether an output is to stand although no items have committed it. No items are a result too, if
 * the input has really ended. */
static bool is_result(const MrFile *file) {
    const MrFiles *files = file->files;
    return (!file->node && file->position > 0) ||
           (files->is_complete && !(files->is_stopping && file->is_draft));
}

bool mr_files_close(MrFiles *files) {
    bool stored = true;
    for (MrFile *file = files->list; file < files->list + files->count; file++) {
        const MrScalar zeros[8] = {0};
        const bool is_open_output = file->is_output && file->descriptor >= 0;
        if (is_open_output && is_result(file))
            stored &= mr_output_commit(file);
        stored &= !file->bit_count || mr_file_write_scalars(file, zeros, 8 - file->bit_count);
        stored &= !file->format || !file->format->codec->close || file->format->codec->close(file);
        mr_report_clipping(file);
        if (is_open_output && !file->is_committed)
            mr_output_discard(file);
        if (file->descriptor >= 0 && !mr_file_is_standard(file) && close(file->descriptor) != 0 &&
            file->is_output)
            stored = mr_file_fail(file, "write");
        free(file->backlog.scalars);
        mr_team_destroy(file->team);
    }
    /* An output's metadata draws on that of an input. */
    for (MrFile *file = files->list; file < files->prints; file++)
        mr_recording_free(file->recording);
    if (files->alarm > 0)
        close(files->alarm);
    free(files->list);
    return stored;
}
