#include "runtime/base/options.h"

#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Runs a StreamIt program that Millrace compiled.\n"
    "\n"
    "  -i N                 stop after start-up and N steady-state iterations\n"
    "  --device WHICH       auto (default), best, all, or some of host, cpu, gpu and\n"
    "                       the numbers from millrace --devices, joined by commas\n"
    "  --input [OLD=]PATH   read PATH instead; - is standard input\n"
    "  --output [OLD=]PATH  write PATH instead; - is standard output\n"
    "  --input-format F     f32, s32, s16, s8, u8, cf32, cs16, cs8, cu8, text, wav, flac\n"
    "  --output-format F    or raw. Default: by extension, else the items' own form\n"
    "  --input-rate HZ      of an input that does not say\n"
    "  --output-rate HZ     for a sound file. Default: follows from the input's\n"
    "  --output-channels N  likewise\n"
    "  --pad                feed zeros at the end, until every item is consumed\n"
    "  --repeat             rewind the inputs at their end\n"
    "  --latency MS         the longest wait for a batch to fill from a pipe (20)\n"
    "  --send F.HANDLER=X   call a filter's handler before the first firing\n"
    "  --control PATH       read such calls from a named pipe while running\n"
    "  --batch N            iterations in a batch\n"
    "  --stats[=FILE]       a summary on standard error (also -t), or JSON in FILE\n"
    "  --trace FILE         a timeline that Perfetto opens\n"
    "\n"
    "Ctrl-C ends the input and finishes the outputs; a second one stops at once.\n";

enum { MOST_CHANNELS = 1024 };

static const double usual_latency = 0.02;

enum {
    INPUT_FORMAT = 256,
    OUTPUT_FORMAT,
    INPUT_RATE,
    OUTPUT_RATE,
    OUTPUT_CHANNELS,
    PAD,
    REPEAT,
    LATENCY,
    SEND,
    CONTROL
};

bool mr_parse_count(const char *option, const char *text, int64_t least, int64_t *count) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (errno == 0 && end != text && *end == 0 && *count >= least)
        return true;
    return mr_error("%s takes a whole number of at least %" PRId64 ", not '%s'", option, least,
                    text);
}

bool mr_parse_rate(const char *option, const char *text, double *rate) {
    char *end = NULL;
    *rate = strtod(text, &end);
    *rate *= *end == 'k' ? 1e3 : *end == 'M' ? 1e6 : 1;
    return (!end[*end == 'k' || *end == 'M'] && *rate > 0 && isfinite(*rate)) ||
           mr_error("%s takes samples a second, such as 48000 or 2.4M, not '%s'", option, text);
}

bool mr_parse_channels(const char *text, int64_t *count) {
    return mr_parse_count("--output-channels", text, 1, count) &&
           (*count <= MOST_CHANNELS ||
            mr_error("--output-channels can be at most %d", MOST_CHANNELS));
}

static bool parse_latency(const char *text, double *seconds) {
    char *end = NULL;
    *seconds = strtod(text, &end) / 1000;
    return (end > text && !*end && *seconds >= 0) ||
           mr_error("--latency takes milliseconds, such as 20, not '%s'", text);
}

static bool names_one(const char *text, size_t length) {
    const char *const names[] = {"host", "cpu", "gpu"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (length == strlen(names[i]) && strncmp(text, names[i], length) == 0)
            return true;
    return length && strspn(text, "0123456789") == length;
}

bool mr_parse_device(const char *device, MrChoice *choice) {
    const char *const words[] = {
        [MR_CHOICE_AUTO] = "auto", [MR_CHOICE_BEST] = "best", [MR_CHOICE_ALL] = "all"};
    for (*choice = MR_CHOICE_AUTO; *choice <= MR_CHOICE_ALL; ++*choice)
        if (strcmp(device, words[*choice]) == 0)
            return true;
    *choice = strchr(device, ',') ? MR_CHOICE_LIST : MR_CHOICE_ONE;
    for (const char *rest = device; names_one(rest, strcspn(rest, ",")); rest++) {
        rest += strcspn(rest, ",");
        if (!*rest)
            return true;
    }
    return mr_error("--device takes auto, best, all, or some of host, cpu, gpu and numbers, joined "
                    "by commas, not '%s'",
                    device);
}

static void append(const char **list, const char *item) {
    while (*list)
        list++;
    *list = item;
}

static bool apply(MrOptions *options, int code) {
    switch (code) {
    case 'i': return mr_parse_count("-i", optarg, 0, &options->iterations);
    case 'b': return mr_parse_count("--batch", optarg, 1, &options->batch);
    case 'd': return mr_parse_device(options->device = optarg, &options->choice);
    case 'r': append(options->inputs, optarg); return true;
    case 'w': append(options->outputs, optarg); return true;
    case 'T': options->trace_file = optarg; return true;
    case 't':
    case 's':
        options->wants_stats = true;
        options->stats_file = optarg;
        return true;
    case INPUT_FORMAT:
        append(options->input_formats, optarg);
        return mr_check_format("--input-format", optarg);
    case OUTPUT_FORMAT:
        append(options->output_formats, optarg);
        return mr_check_format("--output-format", optarg);
    case INPUT_RATE: return mr_parse_rate("--input-rate", optarg, &options->input_rate);
    case OUTPUT_RATE: return mr_parse_rate("--output-rate", optarg, &options->output_rate);
    case OUTPUT_CHANNELS: return mr_parse_channels(optarg, &options->output_channels);
    case PAD: return options->pads = true;
    case REPEAT: return options->repeats = true;
    case LATENCY: return parse_latency(optarg, &options->latency);
    case SEND: append(options->calls, optarg); return true;
    case CONTROL: options->control_file = optarg; return true;
    default: return mr_error("--help lists the options");
    }
}

int mr_options_parse(MrOptions *options, const MrProgram *program, int argc, char **argv) {
    static const struct option known[] = {
        {"iterations", required_argument, NULL, 'i'},
        {"device", required_argument, NULL, 'd'},
        {"input", required_argument, NULL, 'r'},
        {"output", required_argument, NULL, 'w'},
        {"batch", required_argument, NULL, 'b'},
        {"stats", optional_argument, NULL, 's'},
        {"trace", required_argument, NULL, 'T'},
        {"input-format", required_argument, NULL, INPUT_FORMAT},
        {"output-format", required_argument, NULL, OUTPUT_FORMAT},
        {"input-rate", required_argument, NULL, INPUT_RATE},
        {"output-rate", required_argument, NULL, OUTPUT_RATE},
        {"output-channels", required_argument, NULL, OUTPUT_CHANNELS},
        {"pad", no_argument, NULL, PAD},
        {"repeat", no_argument, NULL, REPEAT},
        {"latency", required_argument, NULL, LATENCY},
        {"send", required_argument, NULL, SEND},
        {"control", required_argument, NULL, CONTROL},
        MR_ABBREVIATIONS('r', 'w'),
        {"in", required_argument, NULL, 'r'},
        {"s", optional_argument, NULL, 's'},
        {"o", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    *options = (MrOptions){program->iterations,
                           .device = "auto",
                           .inputs = MR_NEW(const char *, argc + 1),
                           .outputs = MR_NEW(const char *, argc + 1),
                           .input_formats = MR_NEW(const char *, argc + 1),
                           .output_formats = MR_NEW(const char *, argc + 1),
                           .calls = MR_NEW(const char *, argc + 1),
                           .input_rate = program->defaults.input_rate,
                           .output_rate = program->defaults.output_rate,
                           .output_channels = program->defaults.output_channels,
                           .latency = usual_latency};
    optind = 0;
    for (int code = 0; (code = getopt_long_only(argc, argv, "i:th", known, NULL)) != -1;) {
        if (code == 'h')
            return printf("Usage: %s [OPTION]...\n%s", argv[0], help) < 0;
        if (!apply(options, code))
            return MR_EXIT_USAGE;
    }
    if (optind < argc)
        mr_error("unexpected argument '%s'; name files with --input and --output", argv[optind]);
    else if (options->pads && options->repeats)
        mr_error("--pad and --repeat exclude each other");
    else
        return -1;
    return MR_EXIT_USAGE;
}

void mr_options_free(MrOptions *options) {
    free(options->inputs);
    free(options->outputs);
    free(options->input_formats);
    free(options->output_formats);
    free(options->calls);
}
