#include "driver/options/options.h"

#include "config.h"
#include "driver/options/conflicts.h"
#include "driver/options/help.h"
#include "driver/options/strc.h"
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TUNING_SECONDS = 60, DEFAULT_LINK_GBITS = 10, MOST_NODES = 1000000 };

enum {
    TOP = 256,
    STRICT_FLOAT,
    PROFILE,
    MOVERS,
    EMIT,
    RUN,
    INTERPRET,
    DUMP,
    DEVICES,
    PREDICT,
    CALIBRATE,
    TUNE,
    KNOBS,
    OBJECTIVE,
    DEVICE,
    INPUT,
    MPI,
    NODES,
    LINK,
    STORAGE,
    DEPFILE,
    TAP,
    CHECK,
    SHARED,
    INPUT_FORMAT,
    OUTPUT_FORMAT,
    INPUT_RATE,
    OUTPUT_RATE,
    OUTPUT_CHANNELS,
    VERSION_OPTION,
    OUTPUT,
    FOR_PROGRAM
};

static bool choose_action(Given *given, Action action, const char *option) {
    if (given->action && given->options->action != action)
        return mr_error("%s and %s exclude each other", given->action, option);
    given->action = option;
    given->options->action = action;
    return true;
}

static bool choose_format(Options *options, const char *name) {
    static const char *const names[] = {
        [DUMP_TEXT] = "text", [DUMP_DOT] = "dot", [DUMP_SVG] = "svg", [DUMP_JSON] = "json"};
    for (options->format = DUMP_TEXT; options->format <= DUMP_JSON; options->format++)
        if (!name || strcmp(name, names[options->format]) == 0)
            return true;
    return mr_error("--dump-graph takes text, dot, svg or json, not '%s'", name);
}

static bool choose_movers(Options *options, const char *name) {
    static const char *const names[] = {
        [MOVERS_AUTO] = "auto", [MOVERS_ALWAYS] = "always", [MOVERS_NEVER] = "never"};
    for (Movers movers = MOVERS_AUTO; movers <= MOVERS_NEVER; movers++) {
        options->mapping.movers = movers;
        if (strcmp(name, names[movers]) == 0)
            return true;
    }
    return mr_error("--movers takes auto, always or never, not '%s'", name);
}

static bool choose_objective(Options *options, const char *name) {
    options->mapping.objective = strcmp(name, "energy") == 0 ? OBJECTIVE_ENERGY : OBJECTIVE_TIME;
    return options->mapping.objective == OBJECTIVE_ENERGY || strcmp(name, "time") == 0 ||
           mr_error("--objective takes time or energy, not '%s'", name);
}

static bool choose_prediction(Given *given, const char *name) {
    given->options->format = g_strcmp0(name, "json") == 0 ? DUMP_JSON : DUMP_TEXT;
    if (name && given->options->format == DUMP_TEXT && strcmp(name, "text") != 0)
        return mr_error("--predict takes text or json, not '%s'", name);
    return choose_action(given, ACTION_PREDICT, "--predict");
}

static bool choose_knobs(Given *given, const char *text) {
    const char *problem = knobs_parse(given->arena, text, &given->options->mapping.knobs);
    given->options->has_knobs = true;
    return !problem || mr_error("--knobs: %s", problem);
}

static bool choose_speed(Given *given, const char *option, double *gbits) {
    char *end = NULL;
    given->network = option;
    *gbits = g_ascii_strtod(optarg, &end);
    return (!*end && *gbits >= 1e-6 && *gbits <= 1e9) ||
           mr_error("%s takes a positive number of Gbit/s, such as 2.5, not '%s'", option, optarg);
}

static bool choose_mpi(Given *given) {
    given->building = given->planning = "--mpi";
    given->options->for_mpi = true;
    return *MILLRACE_MPI_FLAGS ||
           mr_error("this Millrace was built without MPI; install libopenmpi-dev and openmpi-bin, "
                    "and configure it again");
}

static void pass_on(const Given *given, const char *name) {
    g_ptr_array_add(
        given->options->run_arguments,
        arena_format(given->arena, "--%s%s%s", name, optarg ? "=" : "", optarg ? optarg : ""));
}

static bool add_pair(Given *given, GPtrArray *list, const char *option, const char *form) {
    given->planning = option;
    g_ptr_array_add(list, optarg);
    const char *sign = strchr(optarg, '=');
    return (sign && sign > optarg) || mr_error("%s takes %s, not '%s'", option, form, optarg);
}

static bool set_default(Given *given, int code, const char *name) {
    MrDefaults *defaults = &given->options->defaults;
    const char *option = given->defaulting = given->planning =
        arena_format(given->arena, "--%s", name);
    given->for_output = code == INPUT_FORMAT || code == INPUT_RATE ? given->for_output : option;
    pass_on(given, name);
    if (code == OUTPUT_CHANNELS)
        return mr_parse_channels(optarg, &defaults->output_channels);
    if (code == INPUT_RATE || code == OUTPUT_RATE)
        return mr_parse_rate(option, optarg,
                             code == INPUT_RATE ? &defaults->input_rate : &defaults->output_rate);
    if (strchr(optarg, '='))
        given->interpreting = arena_format(given->arena, "%s for one file", option);
    else
        *(code == INPUT_FORMAT ? &defaults->input_format : &defaults->output_format) = optarg;
    return mr_check_format(option, optarg);
}

static void add_file(Options *options, const char *path) {
    const bool is_native = g_regex_match_simple("\\.(c|o|a|so(\\.[0-9]+)*)$", path,
                                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
    g_ptr_array_add(is_native ? options->libraries : options->sources, (gpointer)path);
}

static bool apply(Given *given, int code, const char *name) {
    Options *options = given->options;
    switch (code) {
    case 1: add_file(options, optarg); return true;
    case 'l':
    case 'L':
        g_ptr_array_add(options->libraries, arena_format(given->arena, "-%c%s", code, optarg));
        return true;
    case 'o':
        options->output = optarg;
        given->building = "-o";
        return true;
    case 'i':
        given->iterations = true;
        return mr_parse_count("-i", optarg, 0, &options->iterations);
    case 'O':
        given->mapping = given->planning = "-O";
        options->mapping.optimisation = optarg[0] - '0';
        return (strlen(optarg) == 1 && strchr("012", optarg[0])) ||
               mr_error("the levels of optimisation are -O0, -O1 and -O2");
    case TOP:
        given->planning = "--top";
        options->top = optarg;
        return true;
    case STRICT_FLOAT:
        given->planning = "--strict-float";
        options->mapping.strict_float = true;
        return true;
    case PROFILE:
        g_ptr_array_add(options->profiles, optarg);
        given->mapping = given->for_device = "--profile";
        return true;
    case MOVERS:
        given->mapping = given->for_device = given->planning = "--movers";
        return choose_movers(options, optarg);
    case EMIT:
        options->emit = optarg;
        given->building = given->planning = "--emit";
        return true;
    case OUTPUT: g_ptr_array_add(given->outputs, optarg); return true;
    case RUN: return choose_action(given, ACTION_RUN, "--run");
    case INTERPRET: return choose_action(given, ACTION_INTERPRET, "--interpret");
    case DUMP:
        return choose_action(given, ACTION_DUMP, "--dump-graph") && choose_format(options, optarg);
    case DEVICES: return choose_action(given, ACTION_LIST_DEVICES, "--devices");
    case PREDICT: return choose_prediction(given, optarg);
    case CALIBRATE: return choose_action(given, ACTION_CALIBRATE, "--calibrate");
    case TUNE:
        given->mapping = given->for_device = given->planning = "--tune";
        options->tuning_seconds = DEFAULT_TUNING_SECONDS;
        return !optarg || mr_parse_count("--tune", optarg, 1, &options->tuning_seconds);
    case KNOBS:
        given->mapping = given->for_device = given->planning = "--knobs";
        return choose_knobs(given, optarg);
    case OBJECTIVE:
        given->mapping = given->for_device = given->planning = "--objective";
        return choose_objective(options, optarg);
    case DEVICE:
        given->device = true;
        options->device = optarg;
        pass_on(given, name);
        return true;
    case INPUT:
        g_ptr_array_add(options->inputs, optarg);
        pass_on(given, name);
        return true;
    case 'D': return add_pair(given, options->settings, "-D", "NAME=VALUE");
    case TAP: return add_pair(given, options->taps, "--tap", "FILTER=PATH");
    case 'I':
        given->planning = "-I";
        g_ptr_array_add(options->folders, optarg);
        return true;
    case DEPFILE:
        given->building = given->planning = "--depfile";
        options->dependency_file = optarg;
        return true;
    case SHARED: given->building = given->planning = "--shared"; return options->is_shared = true;
    case CHECK: return choose_action(given, ACTION_CHECK, "--check");
    case INPUT_FORMAT:
    case OUTPUT_FORMAT:
    case INPUT_RATE:
    case OUTPUT_RATE:
    case OUTPUT_CHANNELS: return set_default(given, code, name);
    case MPI: return choose_mpi(given);
    case NODES:
        given->network = "--nodes";
        return mr_parse_count("--nodes", optarg, 1, &options->network.nodes) &&
               (options->network.nodes <= MOST_NODES ||
                mr_error("--nodes can be at most %d", MOST_NODES));
    case LINK: return choose_speed(given, "--link", &options->network.link_gbits);
    case STORAGE: return choose_speed(given, "--storage", &options->network.files_gbits);
    case FOR_PROGRAM:
        given->interpreting = arena_format(given->arena, "--%s", name);
        pass_on(given, name);
        return true;
    default: return mr_error("--help lists the options");
    }
}

/* What follows "--" is for the program if one runs, and otherwise names files. */
static int finish(Given *given, char **rest) {
    Options *options = given->options;
    for (; *rest; rest++) {
        if (options->action == ACTION_RUN || options->action == ACTION_INTERPRET ||
            options->action == ACTION_CHECK)
            g_ptr_array_add(options->run_arguments, *rest);
        else
            add_file(options, *rest);
    }
    return driver_reconcile(given) ? -1 : MR_EXIT_USAGE;
}

int driver_parse_options(Arena *arena, Options *options, int argc, char **argv) {
    static const struct option known[] = {
        {"top", required_argument, NULL, TOP},
        {"strict-float", no_argument, NULL, STRICT_FLOAT},
        {"profile", required_argument, NULL, PROFILE},
        {"movers", required_argument, NULL, MOVERS},
        {"emit", required_argument, NULL, EMIT},
        {"run", no_argument, NULL, RUN},
        {"interpret", no_argument, NULL, INTERPRET},
        {"library", no_argument, NULL, INTERPRET},
        {"dump-graph", optional_argument, NULL, DUMP},
        {"devices", no_argument, NULL, DEVICES},
        {"iterations", required_argument, NULL, 'i'},
        {"output", required_argument, NULL, OUTPUT},
        {"input", required_argument, NULL, INPUT},
        {"batch", required_argument, NULL, FOR_PROGRAM},
        {"stats", optional_argument, NULL, FOR_PROGRAM},
        {"trace", required_argument, NULL, FOR_PROGRAM},
        {"device", required_argument, NULL, DEVICE},
        {"predict", optional_argument, NULL, PREDICT},
        {"calibrate", no_argument, NULL, CALIBRATE},
        {"tune", optional_argument, NULL, TUNE},
        {"knobs", required_argument, NULL, KNOBS},
        {"objective", required_argument, NULL, OBJECTIVE},
        {"mpi", no_argument, NULL, MPI},
        {"nodes", required_argument, NULL, NODES},
        {"link", required_argument, NULL, LINK},
        {"storage", required_argument, NULL, STORAGE},
        {"depfile", required_argument, NULL, DEPFILE},
        {"tap", required_argument, NULL, TAP},
        {"check", no_argument, NULL, CHECK},
        {"shared", no_argument, NULL, SHARED},
        {"input-format", required_argument, NULL, INPUT_FORMAT},
        {"output-format", required_argument, NULL, OUTPUT_FORMAT},
        {"input-rate", required_argument, NULL, INPUT_RATE},
        {"output-rate", required_argument, NULL, OUTPUT_RATE},
        {"output-channels", required_argument, NULL, OUTPUT_CHANNELS},
        {"pad", no_argument, NULL, FOR_PROGRAM},
        {"repeat", no_argument, NULL, FOR_PROGRAM},
        {"latency", required_argument, NULL, FOR_PROGRAM},
        {"send", required_argument, NULL, FOR_PROGRAM},
        {"control", required_argument, NULL, FOR_PROGRAM},
        /* Later options would make these abbreviations ambiguous. */
        {"t", required_argument, NULL, TOP},
        {"p", required_argument, NULL, PROFILE},
        {"pr", required_argument, NULL, PROFILE},
        {"o", required_argument, NULL, OUTPUT},
        {"m", required_argument, NULL, MOVERS},
        {"li", no_argument, NULL, INTERPRET},
        MR_ABBREVIATIONS(INPUT, OUTPUT),
        {"c", no_argument, NULL, CALIBRATE},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, VERSION_OPTION},
        {0}};
    *options = (Options){ACTION_BUILD,
                         arena_list(arena),
                         arena_list(arena),
                         arena_list(arena),
                         arena_list(arena),
                         arena_list(arena),
                         .settings = arena_list(arena),
                         .taps = arena_list(arena),
                         .folders = arena_list(arena),
                         .device = "auto",
                         .mapping.optimisation = 2,
                         .iterations = MR_UNLIMITED,
                         .network.link_gbits = DEFAULT_LINK_GBITS};
    Given given = {arena, options, .outputs = arena_list(arena)};
    int index = 0;
    while (optind >= argc || !strc_refuses(argv[optind])) {
        const int code = getopt_long_only(argc, argv, "-o:i:O:l:L:D:I:h", known, &index);
        if (code == -1)
            return finish(&given, argv + optind);
        if (code == 'h' || code == VERSION_OPTION)
            return fputs(code == 'h' ? driver_help : "millrace " PACKAGE_VERSION "\n", stdout) ==
                   EOF;
        if (!apply(&given, code, known[index].name))
            return MR_EXIT_USAGE;
    }
    return MR_EXIT_USAGE;
}

char **driver_program_words(Arena *arena, const Options *options, const char *name) {
    char **words = ARENA_ARRAY(arena, char *, options->run_arguments->len + 2);
    words[0] = (char *)name;
    FOR_EACH (char, argument, options->run_arguments)
        words[argument_index + 1] = argument;
    return words;
}
