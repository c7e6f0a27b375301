#include "driver/options/options.h"

#include "config.h"
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <getopt.h>
#include <string.h>

static const char usage[] =
    "Usage: millrace [OPTION]... FILE.str... [FILE.c|FILE.o|LIBRARY]...\n"
    "Compiles a StreamIt program to an executable that runs OpenCL kernels.\n"
    "\n"
    "  millrace radio.str --input-format cu8 -o radio && ./radio --help\n"
    "  millrace lowpass.str -D cutoff=3000 --run -- --input in.wav --output out.wav\n"
    "  millrace fir.str --dump-graph=svg > fir.svg\n";

typedef struct {
    Options *options;
    const MrOption *table;
    int first_shared;
    bool given[MR_MOST_OPTIONS]; /* by row */
    const char *action;          /* the option that chose it, or NULL */
} CommandLine;

/* If the word is an option of MIT's compiler that has no meaning here, says what to use instead. */
static bool is_strc_option(const char *word) {
    static const struct {
        const char *pattern, *advice;
    } options[] = {
        {"cluster",
         "--mpi builds for mpirun, and --device cpu runs on all the cores of one machine"},
        {"smp|raw|r|spacetime|simpleC|cell|tilera",
         "every executable holds OpenCL kernels, and --device cpu runs them on all the cores; "
         "--device host runs plain C, and --profile maps for another device"},
        {"u|unroll|fusion|linearpartition|linearreplacement|frequencyreplacement|cacheopt|"
         "destroyfieldarray|partition|standalone",
         "choose the optimisations with -O0, -O1 or -O2, the default"},
        {"nosched", "--interpret runs on demand by itself wherever rates are dynamic"},
        {"norun|printsched|printreps|marksteady", "--dump-graph shows the schedule"},
        {"noloopinput", "a run always stops at the end of its input"},
        {"v|verbose", "--emit keeps the generated code"},
        {"more-help", "--help lists every option"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options) && word[0] == '-'; i++) {
        g_autofree char *pattern = g_strdup_printf("^--?(%s)[0-9]*(=|$)", options[i].pattern);
        if (g_regex_match_simple(pattern, word, G_REGEX_RAW, 0))
            return !mr_error("%s is an option of strc; in Millrace, %s", word, options[i].advice);
    }
    return false;
}

static void add_file(Options *options, const char *path) {
    const bool is_native = g_regex_match_simple("\\.(c|o|a|so(\\.[0-9]+)*)$", path,
                                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
    g_ptr_array_add(is_native ? options->libraries : options->sources, (gpointer)path);
}

static bool runs_program(Action action) {
    return action == ACTION_RUN || action == ACTION_INTERPRET || action == ACTION_CHECK;
}

static bool refuse(const CommandLine *line, const char *option, bool is_programs) {
    const Options *options = line->options;
    if (is_programs && options->sources->len && !runs_program(options->action) &&
        !options->is_shared)
        return mr_error("%s is an option of the executable; give it to that, or add --run", option);
    return mr_error("%s does not apply with %s", option, line->action ? line->action : "--shared");
}

static bool check_modes(const CommandLine *line) {
    const Options *options = line->options;
    const unsigned mode =
        (options->is_shared && !line->action ? MODE_LIBRARY : 1U << options->action) |
        (options->tuning_seconds ? MODE_TUNING : 0);
    for (int i = 0; line->table[i].help; i++)
        if (line->given[i] && !line->table[i].action && !(line->table[i].modes & mode))
            return refuse(line, line->table[i].name, i >= line->first_shared);
    if (options->action == ACTION_CALIBRATE || options->action == ACTION_LIST_DEVICES)
        return options->sources->len + options->libraries->len == 0 ||
               refuse(line, "a source file", false);
    return options->sources->len || mr_error("no source file; --help shows the usage");
}

/* A format for one file, as in OLD=cu8, cannot be an executable's default. */
static bool take_format(const CommandLine *line, const char **list, const char *option,
                        const char **format) {
    for (; *list; list++) {
        if (!strchr(*list, '='))
            *format = *list;
        else if (!runs_program(line->options->action))
            return refuse(line, option, true);
    }
    return true;
}

static bool take_run_options(const CommandLine *line) {
    Options *options = line->options;
    const MrOptions *run = &options->run;
    MrDefaults *defaults = &options->defaults;
    options->device = run->device;
    for (const char **input = run->inputs; *input; input++)
        g_ptr_array_add(options->inputs, (gpointer)*input);
    *defaults = (MrDefaults){NULL,
                             NULL,
                             run->input_rate,
                             run->output_rate,
                             run->output_channels,
                             (int32_t)run->output_encoding};
    return take_format(line, run->input_formats, "--input-format for one file",
                       &defaults->input_format) &&
           take_format(line, run->output_formats, "--output-format for one file",
                       &defaults->output_format);
}

static bool names_data(const char *path) {
    const char *dot = strrchr(path, '.');
    return strcmp(path, "-") == 0 || (dot && (mr_find_format(dot + 1) || strstr(dot, ".sigmf-")));
}

static void place_outputs(Options *options) {
    FOR_EACH (const char, output, options->outputs) {
        if (options->action == ACTION_INTERPRET)
            g_ptr_array_add(options->run_arguments,
                            arena_format(options->arena, "--output=%s", output));
        else
            options->output = output;
        if (options->action == ACTION_RUN && names_data(output))
            mr_warning("--output names the executable here; for the program's output, write "
                       "--run -- --output %s",
                       output);
    }
}

/* The conflicts that depend on an option's value, which the rows cannot express. */
static bool check_values(const CommandLine *line, bool names_device) {
    const Options *options = line->options;
    const bool is_host = g_str_equal(options->device, "host");
    const char *measuring = options->tuning_seconds ? "--tune" : line->action;
    if (options->action == ACTION_INTERPRET && names_device && !is_host)
        return refuse(line, "--device", false);
    if (options->action == ACTION_CALIBRATE && options->profiles->len > 1)
        return refuse(line, "a second --profile", false);
    if (options->action == ACTION_RUN && options->dependency_file && !options->output)
        return mr_error("--depfile with --run needs -o");
    if (!options->tuning_seconds && options->action != ACTION_CALIBRATE)
        return true;
    if (is_host)
        return mr_error("%s needs an OpenCL device, not the host", measuring);
    return options->run.choice == MR_CHOICE_AUTO || options->run.choice == MR_CHOICE_ONE ||
           mr_error("%s takes one device at a time: auto, cpu, gpu or a number", measuring);
}

static bool note_option(CommandLine *line, int index) {
    Options *options = line->options;
    const MrOption *row = &line->table[index];
    line->given[index] = true;
    if (index >= line->first_shared)
        g_ptr_array_add(options->run_arguments,
                        arena_format(options->arena, "%s%s%s", row->name,
                                     optarg && row->name[1] == '-' ? "=" : "",
                                     optarg ? optarg : ""));
    if (!row->action)
        return true;
    if (line->action && line->action != row->name)
        return mr_error("%s and %s exclude each other", line->action, row->name);
    line->action = row->name;
    options->action = row->action;
    return true;
}

static int parse(CommandLine *line, int argc, char **argv) {
    Options *options = line->options;
    bool names_device = false;
    for (int index = 0; index != MR_NO_MORE;) {
        if (optind < argc && is_strc_option(argv[optind]))
            return MR_EXIT_USAGE;
        index = mr_next_option(line->table, options, argc, argv);
        const char *name = index >= 0 ? line->table[index].name : "";
        names_device |= g_str_equal(name, "--device");
        if (g_str_equal(name, "--version"))
            return puts("millrace " PACKAGE_VERSION) == EOF;
        if (g_str_equal(name, "--help")) {
            fputs(usage, stdout);
            mr_print_options(line->table);
            return 0;
        }
        if (index == MR_OPERAND)
            add_file(options, optarg);
        if (index == MR_WRONG_OPTION || (index >= 0 && !note_option(line, index)))
            return MR_EXIT_USAGE;
    }
    /* What follows "--" is for the program if one runs, and otherwise names files. */
    for (char **rest = argv + optind; *rest; rest++) {
        if (runs_program(options->action))
            g_ptr_array_add(options->run_arguments, *rest);
        else
            add_file(options, *rest);
    }
    place_outputs(options);
    const bool ok = mr_check_conflicts(line->table, line->given) && check_modes(line) &&
                    take_run_options(line) && check_values(line, names_device);
    return ok ? -1 : MR_EXIT_USAGE;
}

int driver_parse_options(Arena *arena, Options *options, int argc, char **argv) {
    *options = (Options){arena, .mapping.optimisation = 2, .run = mr_default_options(argc),
                         .network.link_gbits = 10};
    GPtrArray **lists[] = {&options->sources, &options->profiles,      &options->libraries,
                           &options->inputs,  &options->outputs,       &options->settings,
                           &options->taps,    &options->run_arguments, &options->folders};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_list(arena);
    CommandLine line = {.options = options};
    line.table = driver_option_table(arena, &line.first_shared);
    const int status = parse(&line, argc, argv);
    mr_options_free(&options->run);
    return status;
}

char **driver_program_words(Arena *arena, const Options *options, const char *name) {
    char **words = ARENA_ARRAY(arena, char *, options->run_arguments->len + 2);
    words[0] = (char *)name;
    FOR_EACH (char, argument, options->run_arguments)
        words[argument_index + 1] = argument;
    return words;
}
