#include "driver/options/options.h"

#include "config.h"
#include "driver/options/bindings.h"
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

static const char usage[] =
    "Usage: millrace [OPTION]... FILE.str... [FILE.c|FILE.o|LIBRARY]...\n"
    "Compiles a StreamIt program to an executable for CPUs and GPUs.\n"
    "\n"
    "  millrace radio.str --input-format cu8 -o radio && ./radio --help\n"
    "  millrace lowpass.str -D cutoff=3000 --run --input in.wav --output out.wav\n"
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

static bool refuse(const CommandLine *line, const char *option, bool is_programs) {
    const Options *options = line->options;
    if (is_programs && options->sources->len && !driver_runs_program(options) &&
        !options->is_shared)
        return mr_error("%s is an option of the executable; give it to that, or add --run", option);
    return mr_error("%s does not apply with %s", option, line->action ? line->action : "--shared");
}

static bool check_modes(const CommandLine *line) {
    const Options *options = line->options;
    const unsigned mode =
        (options->is_shared && !line->action ? MODE_LIBRARY : 1U << options->action) |
        (options->tuning_seconds ? MODE_TUNING : 0);
    for (int i = 0; line->table[i].help; i++) {
        const MrOption *row = &line->table[i];
        if (line->given[i] && !row->action && !(row->modes & mode) &&
            !(g_str_has_prefix(row->name, "--input") && driver_has_bindings(options)))
            return refuse(line, row->name, i >= line->first_shared);
    }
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
        else if (!driver_runs_program(line->options))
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
                             (int32_t)run->output_encoding,
                             .channel_mode = run->channel_mode};
    return mr_check_formats("--input-format", run->input_formats) &&
           mr_check_formats("--output-format", run->output_formats) &&
           take_format(line, run->input_formats, "--input-format for one file",
                       &defaults->input_format) &&
           take_format(line, run->output_formats, "--output-format for one file",
                       &defaults->output_format);
}

static bool place_outputs(Options *options) {
    FOR_EACH (const char, output, options->outputs) {
        if (driver_runs_program(options))
            g_ptr_array_add(options->run_arguments,
                            arena_format(options->arena, "--output=%s", output));
        else if (options->output)
            return mr_error("-o or --output is given twice, as %s and as %s", options->output,
                            output);
        else
            options->output = output;
    }
    return true;
}

/* "--output take.wav" without --run is a slip that would replace a recording. */
static bool spares_data(const Options *options) {
    const char *dot = options->output ? strrchr(options->output, '.') : NULL;
    struct stat status;
    return !dot || options->action == ACTION_CALIBRATE ||
           !(mr_find_format(dot + 1) || g_str_has_prefix(dot, ".sigmf")) ||
           stat(options->output, &status) != 0 || !S_ISREG(status.st_mode) ||
           status.st_mode & S_IXUSR ||
           mr_error("the executable would replace the data in %s; for the program's output, write "
                    "--run --output %s",
                    options->output, options->output);
}

/* Each side of a check is told its own device. */
static void withhold_device(Options *options) {
    FOR_EACH (const char, word, options->run_arguments)
        if (options->action == ACTION_CHECK && g_str_has_prefix(word, "--device=")) {
            g_ptr_array_remove_index(options->run_arguments, word_index);
            return;
        }
}

static bool check_settings(const Options *options) {
    FOR_EACH (const char, setting, options->settings) {
        const int length = (int)strcspn(setting, "=");
        for (guint i = 0; i < setting_index; i++)
            if (strncmp(setting, options->settings->pdata[i], length + 1) == 0)
                return mr_error("-D %.*s is given twice", length, setting);
    }
    return true;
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
    return options->run.choice == MR_CHOICE_AUTO || options->run.choice == MR_CHOICE_ONE ||
           mr_error("%s takes one device at a time: auto, host, cpu, gpu, cuda, opencl or a "
                    "number",
                    measuring);
}

/* It is read here, since --check compiles twice. */
static bool read_standard_source(Options *options) {
    if (!g_ptr_array_find_with_equal_func(options->sources, "-", g_str_equal, NULL))
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    char block[BUFSIZ];
    for (size_t count = 0; (count = fread(block, 1, sizeof block, stdin));)
        g_string_append_len(text, block, (gssize)count);
    options->standard_source =
        ARENA_COPY(options->arena, Source, "<source>",
                   arena_copy(options->arena, text->str, text->len + 1), .length = text->len);
    return !ferror(stdin) || mr_error("cannot read standard input: %s", strerror(errno));
}

static bool note_option(CommandLine *line, int index) {
    Options *options = line->options;
    const MrOption *row = &line->table[index];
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
        index = mr_next_option(line->table, options, line->given, argc, argv);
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
    withhold_device(options);
    /* What follows "--" is for the program if one runs, and otherwise names files. */
    for (char **rest = argv + optind; *rest; rest++) {
        if (driver_runs_program(options))
            g_ptr_array_add(options->run_arguments, *rest);
        else
            add_file(options, *rest);
    }
    if (!place_outputs(options) || !mr_check_conflicts(line->table, line->given) ||
        !check_modes(line) || !take_run_options(line) || !check_values(line, names_device) ||
        !check_settings(options) || !spares_data(options))
        return MR_EXIT_USAGE;
    if (!read_standard_source(options))
        return MR_EXIT_FAULT;
    return driver_has_bindings(options) ? driver_bind_input(options) : -1;
}

int driver_parse_options(Arena *arena, Options *options, int argc, char **argv) {
    *options = (Options){arena, argv, .mapping.optimisation = 2, .run = mr_default_options(argc),
                         .network.link_gbits = 10};
    GPtrArray **lists[] = {&options->sources, &options->profiles,      &options->libraries,
                           &options->inputs,  &options->outputs,       &options->settings,
                           &options->taps,    &options->run_arguments, &options->folders,
                           &options->compared};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_list(arena);
    CommandLine line = {.options = options};
    line.table = driver_option_table(arena, &line.first_shared);
    const int status = parse(&line, argc, argv);
    mr_options_free(&options->run);
    return status;
}

bool driver_check_defaults(const Options *options, const IrGraph *graph) {
    const MrDefaults *given = &options->defaults;
    bool has[MR_JOIN + 1] = {0};
    FOR_EACH (const IrNode, node, graph->nodes)
        has[node->kind] = true;
    const char *for_input = given->input_format                          ? "--input-format"
                            : given->input_rate && !given->is_rate_bound ? "--input-rate"
                            : given->channel_mode                        ? "--channels"
                                                                         : NULL;
    const char *for_output = given->output_format     ? "--output-format"
                             : given->output_rate     ? "--output-rate"
                             : given->output_channels ? "--output-channels"
                             : given->output_encoding ? "--output-encoding"
                                                      : NULL;
    if (for_input && !has[MR_READER])
        return mr_error("%s does not apply: the program has no input", for_input);
    return !for_output || has[MR_WRITER] ||
           mr_error("%s does not apply: the program has no output", for_output);
}

char **driver_program_words(Arena *arena, const Options *options, const char *name) {
    char **words = ARENA_ARRAY(arena, char *, options->run_arguments->len + 2);
    words[0] = (char *)name;
    FOR_EACH (char, argument, options->run_arguments)
        words[argument_index + 1] = argument;
    return words;
}
