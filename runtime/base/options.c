#include "runtime/base/options.h"

#include "common/formats/number.h"
#include "runtime/base/support.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

bool mr_read_flag(UNUSED const MrOption *row, UNUSED const char *text, void *place) {
    return *(bool *)place = true;
}

bool mr_read_text(UNUSED const MrOption *row, const char *text, void *place) {
    *(const char **)place = text;
    return true;
}

bool mr_read_count(const MrOption *row, const char *text, void *place) {
    char *end = NULL;
    errno = 0;
    const int64_t count = *(int64_t *)place = strtoll(text, &end, 10);
    if (errno || end == text || *end || count < row->least)
        return mr_error("%s takes a whole number of at least %" PRId64 ", not '%s'", row->name,
                        row->least, text);
    return !row->most || count <= row->most ||
           mr_error("%s can be at most %" PRId64, row->name, row->most);
}

bool mr_read_choice(const MrOption *row, const char *text, void *place) {
    char list[512] = "";
    for (int i = 0; i <= row->most; i++) {
        if (!row->choices[i])
            continue;
        *(int *)place = i;
        if (!text || strcmp(text, row->choices[i]) == 0)
            return true;
        const char *separator = i == row->most ? " or " : ", ";
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? separator : "",
                 row->choices[i]);
    }
    return mr_error("%s takes %s, not '%s'", row->name, list, text);
}

static bool read_rate(const MrOption *row, const char *text, void *place) {
    char *end = NULL;
    double *rate = place;
    *rate = strtod(text, &end);
    *rate *= *end == 'k' ? 1e3 : *end == 'M' ? 1e6 : 1;
    return (!end[*end == 'k' || *end == 'M'] && *rate > 0 && isfinite(*rate)) ||
           mr_error("%s takes samples a second, such as 48000 or 2.4M, not '%s'", row->name, text);
}

static bool read_milliseconds(const MrOption *row, const char *text, void *place) {
    char *end = NULL;
    const double seconds = *(double *)place = strtod(text, &end) / 1000;
    return (end > text && !*end && seconds >= 0) ||
           mr_error("%s takes milliseconds, such as 20, not '%s'", row->name, text);
}

static bool read_list(UNUSED const MrOption *row, const char *text, void *place) {
    const char **list = *(const char ***)place;
    while (*list)
        list++;
    *list = text;
    return true;
}

static bool names_one(const char *text, size_t length) {
    const char *const names[] = {"host", "cpu", "gpu", "cuda", "opencl"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (length == strlen(names[i]) && strncmp(text, names[i], length) == 0)
            return true;
    return length && strspn(text, "0123456789") == length;
}

bool mr_parse_device(const char *device, MrChoice *choice) {
    *choice = strcmp(device, "all") == 0 ? MR_CHOICE_ALL : MR_CHOICE_AUTO;
    if (*choice == MR_CHOICE_ALL || strcmp(device, "auto") == 0 || strcmp(device, "best") == 0)
        return true;
    *choice = strchr(device, ',') ? MR_CHOICE_LIST : MR_CHOICE_ONE;
    for (const char *rest = device; names_one(rest, strcspn(rest, ",")); rest++) {
        rest += strcspn(rest, ",");
        if (!*rest)
            return true;
    }
    return mr_error("--device takes auto, best, all, or some of host, cpu, gpu, cuda, opencl and "
                    "numbers, joined by commas, not '%s'",
                    device);
}

static bool read_device(UNUSED const MrOption *row, const char *text, void *place) {
    MrOptions *options = place;
    return mr_parse_device(options->device = text, &options->choice);
}

static bool read_stats(UNUSED const MrOption *row, const char *text, void *place) {
    MrOptions *options = place;
    options->stats_file = text;
    return options->wants_stats = true;
}

static const char *const encodings[] = {NULL, "u8", "s16", "s24", "s32", "f32", "f64"};

#define AT(member) offsetof(MrOptions, member)

static const char *const marks[] = {[MR_MARK_POINT] = "point", [MR_MARK_COMMA] = "comma"};

const MrOption mr_run_options[] = {
    {"-i", "N", mr_read_count, AT(iterations), MR_AS_DEFAULT,
     "stop after start-up and N iterations, the program's smallest repeating unit",
     .alias = "--iterations"},
    {"--device", "WHICH", read_device, 0, MR_FOR_TUNING | MR_FOR_CALIBRATION,
     .help = "auto (default), all, or some of host (the CPU), cpu (the same through OpenCL), gpu, "
             "cuda, opencl and the numbers from millrace --devices, joined by commas"},
    {"--input", "[OLD=]PATH", read_list, AT(inputs), MR_FOR_TUNING,
     .help = "read PATH; - is standard input. OLD says which of the program's files to replace"},
    {"--output", "[OLD=]PATH", read_list, AT(outputs), .help = "write PATH; - is standard output"},
    {"--input-format", "F", read_list, AT(input_formats), MR_AS_DEFAULT,
     .help = "such as f32, f64, s32, s16, s8, u8, cf32, cf64, cs16, cs8, cu8, text, npy, wav, flac "
             "or mp3. Default: by extension, else raw (no conversion)"},
    {"--output-format", "F", read_list, AT(output_formats), MR_AS_DEFAULT | MR_FOR_OUTPUT,
     .help = "the same, for an output"},
    {"--input-rate", "HZ", read_rate, AT(input_rate), MR_AS_DEFAULT,
     .help = "the input's sample rate; a file that states another is refused"},
    {"--output-rate", "HZ", read_rate, AT(output_rate), MR_AS_DEFAULT | MR_FOR_OUTPUT,
     .help = "for a sound file. Default: follows from the input's"},
    {"--output-channels", "N", mr_read_count, AT(output_channels), MR_AS_DEFAULT | MR_FOR_OUTPUT,
     "for a sound file. Default: the input's", .least = 1, .most = 1024},
    {"--output-encoding", "E", mr_read_choice, AT(output_encoding), MR_AS_DEFAULT | MR_FOR_OUTPUT,
     "of a sound file: u8, s16, s24, s32, f32 or f64. Default: the input's, else s16",
     .choices = encodings, .most = MR_ENCODING_F64},
    {"--channels", "HOW", mr_read_choice, AT(channel_mode), MR_AS_DEFAULT,
     "for an input with several channels: each (separately), interleaved or mix",
     .choices = (const char *const[]){[MR_CHANNELS_EACH] = "each",
                                      [MR_CHANNELS_INTERLEAVED] = "interleaved",
                                      [MR_CHANNELS_MIX] = "mix"},
     .most = MR_CHANNELS_MIX},
    {"--columns", "LIST", mr_read_text, AT(columns), MR_FOR_TUNING,
     .help = "read these columns of a table, by heading or by number from 1"},
    {"--decimal-mark", "MARK", mr_read_choice, AT(decimal_mark), MR_FOR_TUNING,
     .help = "point or comma, for a table that leaves it in doubt", .most = MR_MARK_COMMA,
     .choices = marks},
    {"--pad", NULL, mr_read_flag, AT(pads), .excludes = "--repeat",
     .help = "feed zeros at the end, until every item is consumed"},
    {"--repeat", NULL, mr_read_flag, AT(repeats), .help = "rewind the inputs at their end"},
    {"--latency", "MS", read_milliseconds, AT(latency),
     .help = "the longest wait for a batch to fill from a pipe (default 20)"},
    {"--send", "F.HANDLER=X", read_list, AT(calls),
     .help = "call a handler of the filter F before the run starts"},
    {"--control", "PATH", mr_read_text, AT(control_file),
     .help = "read such calls from a named pipe while running"},
    {"--batch", "N", mr_read_count, AT(batch), .help = "the iterations to process at a time",
     .least = 1},
    {"--stats", "[=FILE]", read_stats, .alias = "-t",
     .help = "a summary on standard error (also -t), or JSON in FILE"},
    {"--trace", "FILE", mr_read_text, AT(trace_file),
     .help = "write a timeline that Perfetto opens"},
    {"--help", .help = "list the options", .alias = "-h"},
    {0}};

static bool is_list(const MrOption *row) {
    return row->read == read_list;
}

MrOptions mr_default_options(int argc) {
    MrOptions options = {MR_UNLIMITED, .device = "auto", .latency = 0.02};
    for (const MrOption *row = mr_run_options; row->help; row++)
        if (is_list(row))
            *(const char ***)((char *)&options + row->offset) = MR_NEW(const char *, argc + 1);
    return options;
}

void mr_options_free(MrOptions *options) {
    for (const MrOption *row = mr_run_options; row->help; row++)
        if (is_list(row))
            free(*(const char ***)((char *)options + row->offset));
}

static int argument_kind(const MrOption *row) {
    return !row->argument                         ? no_argument
           : strncmp(row->argument, "[=", 2) == 0 ? optional_argument
                                                  : required_argument;
}

static int find_row(const MrOption *table, const char *name) {
    for (const MrOption *row = table; row->help; row++)
        if (row->name && (!strcmp(row->name, name) || (row->alias && !strcmp(row->alias, name))))
            return (int)(row - table);
    return MR_WRONG_OPTION;
}

bool mr_is_given(const MrOptions *options, const char *name) {
    const int index = find_row(mr_run_options, name);
    return index >= 0 && options->given[index];
}

int mr_next_option(const MrOption *table, void *options, bool *given, int argc, char **argv) {
    enum { FIRST_LONG = 256 };
    struct option longs[2 * MR_MOST_OPTIONS + 1] = {0};
    char shorts[4 * MR_MOST_OPTIONS + 2] = "-";
    for (int i = 0, count = 0; table[i / 2].help; i++) {
        const char *name = i % 2 ? table[i / 2].alias : table[i / 2].name;
        const int kind = argument_kind(&table[i / 2]);
        if (name && name[1] == '-')
            longs[count++] = (struct option){name + 2, kind, NULL, FIRST_LONG + i / 2};
        else if (name)
            strncat(shorts, (char[]){name[1], kind == required_argument ? ':' : 0, 0}, 3);
    }
    const int code = getopt_long_only(argc, argv, shorts, longs, NULL);
    if (code == -1 || code == 1)
        return code == 1 ? MR_OPERAND : MR_NO_MORE;
    const int index =
        code >= FIRST_LONG ? code - FIRST_LONG : find_row(table, (char[]){'-', (char)code, 0});
    if (index < 0) {
        mr_error("--help lists the options");
        return MR_WRONG_OPTION;
    }
    const MrOption *row = &table[index];
    if (given[index] && !row->is_repeatable && !is_list(row)) {
        mr_error("%s is given twice", row->name);
        return MR_WRONG_OPTION;
    }
    given[index] = true;
    return !row->read || row->read(row, optarg, (char *)options + row->offset) ? index
                                                                               : MR_WRONG_OPTION;
}

bool mr_check_conflicts(const MrOption *table, const bool *given) {
    for (const MrOption *row = table; row->help; row++) {
        if (given[row - table] && row->needs && !given[find_row(table, row->needs)])
            return mr_error("%s needs %s", row->name, row->needs);
        if (given[row - table] && row->excludes && given[find_row(table, row->excludes)])
            return mr_error("%s and %s exclude each other", row->name, row->excludes);
    }
    return true;
}

void mr_print_options(const MrOption *table) {
    enum { INDENT = 24, WIDTH = 80 };
    for (const MrOption *row = table; row->help; row++) {
        const int indent = row->name ? INDENT : 0;
        int column = !row->name ? printf("\n") - 1
                                : printf("  %s%s%s", row->name,
                                         argument_kind(row) == required_argument ? " " : "",
                                         row->argument ? row->argument : "");
        for (const char *word = row->help; *word; word += strspn(word, " ")) {
            const int length = (int)strcspn(word, " ");
            if (column + length >= WIDTH)
                column = printf("\n") - 1;
            const int gap = column < indent ? indent - column : column > 0;
            column += printf("%*s%.*s", gap, "", length, word);
            word += length;
        }
        putchar('\n');
    }
}

int mr_options_parse(MrOptions *options, const MrProgram *program, int argc, char **argv) {
    *options = mr_default_options(argc);
    options->iterations = program->iterations;
    options->input_rate = program->defaults.input_rate;
    options->output_rate = program->defaults.output_rate;
    options->output_channels = program->defaults.output_channels;
    options->channel_mode = program->defaults.channel_mode;
    bool *given = options->given;
    int index = 0;
    for (optind = 0; (index = mr_next_option(mr_run_options, options, given, argc, argv)) >= 0;) {
        if (index != find_row(mr_run_options, "--help"))
            continue;
        printf("Usage: %s [OPTION]...\nRuns a StreamIt program that Millrace compiled.\n\n",
               argv[0]);
        mr_print_options(mr_run_options);
        return puts("\nCtrl-C ends the input and finishes the outputs; a second one stops at "
                    "once.") < 0;
    }
    if (index == MR_OPERAND || (index == MR_NO_MORE && optind < argc))
        mr_error("unexpected argument '%s'; name files with --input and --output",
                 index == MR_OPERAND ? optarg : argv[optind]);
    else if (index == MR_NO_MORE && mr_check_conflicts(mr_run_options, given))
        return -1;
    return MR_EXIT_USAGE;
}
