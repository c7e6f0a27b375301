#include "driver/options/bindings.h"

#include "runtime/base/support.h"
#include "runtime/io/layout.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    double rate;
    int32_t channels; /* either is 0 if the input does not say */
} Header;

static bool is_bound_to(const char *setting, const char *word) {
    return g_str_equal(strchr(setting, '=') + 1, word);
}

static bool binds(const Options *options, const char *word) {
    FOR_EACH (const char, setting, options->settings)
        if (is_bound_to(setting, word))
            return true;
    return false;
}

bool driver_has_bindings(const Options *options) {
    return binds(options, "@rate") || binds(options, "@channels");
}

/* The graph does not exist yet, so the input is opened for one that only copies floats. `name` is
 * what that graph calls it. */
static int read_header(Arena *arena, const MrOptions *run, const char *name, Header *header) {
    const int32_t tape = 0;
    MrNode *nodes = ARENA_ARRAY(arena, MrNode, 2);
    nodes[0] = (MrNode){MR_READER, .output_count = 1, .channels = &tape, .file = name,
                        .item = {MR_TYPE_FLOAT}};
    nodes[1] = (MrNode){MR_FILTER, .input_count = 1, .channels = &tape};
    const MrChannel channel = {.flow = {0, 1, .steady = {1, 1, 1}}, .width = 1};
    const MrProgram program = {2, 1, .nodes = nodes, .channels = &channel, .preamble = ""};
    MrOptions options = *run;
    options.inputs = (const char *[]){run->inputs[0], NULL};
    options.outputs = (const char *[]){NULL};
    options.channel_mode = MR_CHANNELS_INTERLEAVED;
    const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    MrFiles files;
    int status = mr_files_name(&files, &program, &options) ? -1 : MR_EXIT_USAGE;
    if (status < 0 && !(mr_files_open_inputs(&files) && mr_files_check_inputs(&files)))
        status = MR_EXIT_FAULT;
    if (status < 0)
        *header = (Header){files.list->rate, mr_file_stated_channels(files.list)};
    const bool is_standard = mr_file_is_standard(files.list);
    mr_files_close(&files);
    if (is_standard)
        lseek(STDIN_FILENO, position, SEEK_SET);
    return status;
}

/* Of several inputs, the first one counts. */
static int find_header(const Options *options, const MrOptions *run, Header *header) {
    const char *input = run->inputs[0] ? run->inputs[0] : "-";
    const char *sign = access(input, F_OK) == 0 ? NULL : strchr(input, '=');
    const char *path = sign ? sign + 1 : input;
    if (run->inputs[0] && run->inputs[1] && !sign) {
        mr_error("--input is given twice");
        return MR_EXIT_USAGE;
    }
    struct stat status;
    const bool is_standard = g_str_equal(path, "-");
    const bool exists = (is_standard ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0;
    if (exists ? S_ISREG(status.st_mode) && (run->inputs[0] || driver_runs_program(options))
               : !is_standard)
        return read_header(
            options->arena, run,
            sign ? arena_format(options->arena, "%.*s", (int)(sign - input), input) : "-", header);
    if (run->input_rate && !binds(options, "@channels"))
        return -1;
    mr_error("-D takes @rate and @channels from the header of --input FILE, which cannot be a "
             "pipe; give such a file, or the numbers themselves");
    return MR_EXIT_USAGE;
}

static bool apply(Options *options, const MrOptions *run, Header header) {
    MrDefaults *defaults = &options->defaults;
    if (binds(options, "@rate")) {
        defaults->is_rate_bound = true;
        defaults->input_rate = run->input_rate ? run->input_rate : header.rate;
        if (!defaults->input_rate)
            return mr_error("the input does not state a rate for @rate; give --input-rate HZ");
    }
    if (binds(options, "@channels")) {
        defaults->input_channels = header.channels;
        if (!header.channels)
            return mr_error("the input does not state its channels for @channels; give the number");
        if (run->channel_mode && run->channel_mode != MR_CHANNELS_INTERLEAVED)
            return mr_error("--channels does not apply: a program with @channels gets them "
                            "interleaved");
        /* The interpreter takes its options from the command line alone. */
        if (!run->channel_mode)
            g_ptr_array_add(options->run_arguments, "--channels=interleaved");
    }
    FOR_EACH (const char, setting, options->settings)
        if (is_bound_to(setting, "@rate") || is_bound_to(setting, "@channels"))
            options->settings->pdata[setting_index] = arena_format(
                options->arena, "%.*s=%.17g", (int)strcspn(setting, "="), setting,
                is_bound_to(setting, "@rate") ? defaults->input_rate : header.channels);
    return true;
}

int driver_bind_input(Options *options) {
    /* The program's own words count too, since they may follow "--". */
    MrOptions run;
    Header header = {0};
    int status = mr_options_parse(&run, &(MrProgram){0}, (int)options->run_arguments->len + 1,
                                  driver_program_words(options->arena, options, "millrace"));
    if (status < 0)
        status = find_header(options, &run, &header);
    if (status < 0 && !apply(options, &run, header))
        status = MR_EXIT_USAGE;
    mr_options_free(&run);
    return status;
}
