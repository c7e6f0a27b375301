/* One row for each of the compiler's options, and the readers that only the compiler needs. */
#include "config.h"
#include "driver/options/options.h"
#include "runtime/base/support.h"

#include <string.h>

enum {
    BUILD = 1 << ACTION_BUILD,
    RUN = 1 << ACTION_RUN,
    INTERPRET = 1 << ACTION_INTERPRET,
    CHECK = 1 << ACTION_CHECK,
    CALIBRATE = 1 << ACTION_CALIBRATE,
    LINKING = BUILD | RUN | MODE_LIBRARY,
    REPORTING = 1 << ACTION_DUMP | 1 << ACTION_PREDICT,
    TUNABLE = LINKING | REPORTING,
    MAPPING = TUNABLE | CHECK | 1 << ACTION_DUMP_IR,
    COMPILING = MAPPING | INTERPRET, /* the interpreter obeys -O, as every level gives its output */
};

static bool read_list(G_GNUC_UNUSED const MrOption *row, const char *text, void *place) {
    g_ptr_array_add(*(GPtrArray **)place, (gpointer)text);
    return true;
}

static bool read_pair(const MrOption *row, const char *text, void *place) {
    return (text[0] != '=' && strchr(text, '=') && read_list(row, text, place)) ||
           mr_error("%s takes %s, not '%s'", row->name, row->argument, text);
}

static bool read_parameters(const MrOption *row, const char *path, void *place) {
    Options *options = place;
    g_autoptr(GError) failure = NULL;
    const Source *file = import_read_source(options->arena, path, &failure);
    if (!file)
        return mr_error("%s", failure->message);
    options->parameter_file = path;
    g_auto(GStrv) lines = g_strsplit_set(file->text, "\r\n", 0);
    const MrOption line_row = {row->name, .argument = "lines of the form NAME=VALUE"};
    for (char **line = lines; *line; line++)
        if (**line &&
            !read_pair(&line_row, arena_format(options->arena, "%s", *line), &options->settings))
            return false;
    return true;
}

static bool read_linker_option(const MrOption *row, const char *text, void *place) {
    Options *options = place;
    return read_list(row, arena_format(options->arena, "%s%s", row->name, text),
                     &options->libraries);
}

static bool read_level(G_GNUC_UNUSED const MrOption *row, const char *text, void *place) {
    *(int *)place = text[0] - '0';
    return (strlen(text) == 1 && strchr("012", text[0])) ||
           mr_error("the levels of optimisation are -O0, -O1 and -O2");
}

static bool read_seconds(const MrOption *row, const char *text, void *place) {
    return mr_read_count(row, text ? text : "60", place);
}

static bool read_knobs(const MrOption *row, const char *text, void *place) {
    Options *options = place;
    const char *problem = knobs_parse(options->arena, text, &options->mapping.knobs);
    options->has_knobs = true;
    return !problem || mr_error("%s: %s", row->name, problem);
}

static bool read_gbits(const MrOption *row, const char *text, void *place) {
    char *end = NULL;
    const double gbits = *(double *)place = g_ascii_strtod(text, &end);
    return (!*end && gbits >= 1e-6 && gbits <= 1e9) ||
           mr_error("%s takes a positive number of Gbit/s, such as 2.5, not '%s'", row->name, text);
}

static bool read_mpi(const MrOption *row, const char *text, void *place) {
    return (*MILLRACE_MPI_FLAGS && mr_read_flag(row, text, place)) ||
           mr_error("this Millrace was built without MPI; install libopenmpi-dev and openmpi-bin, "
                    "and configure it again");
}

#define AT(member) offsetof(Options, member)
#define CHOICES(...)                                                                               \
    .choices = (const char *const[]){__VA_ARGS__},                                                 \
    .most = sizeof(const char *[]){__VA_ARGS__} / sizeof(char *) - 1

static const MrOption own_rows[] = {
    {.help = "Building"},
    {"-o", "PROG", mr_read_text, AT(output), LINKING | CALIBRATE,
     .help = "the executable (default a.out)"},
    {"--output", "PATH", read_list, AT(outputs), LINKING | CALIBRATE | INTERPRET,
     .help = "the same; but with --run or --interpret, the program's output"},
    {"--top", "NAME", mr_read_text, AT(top), COMPILING,
     .help = "the top-level stream (default: the one that no other adds)"},
    {"-D", "NAME=VALUE", read_pair, AT(settings), COMPILING,
     .help = "a value for one of its parameters; @rate and @channels are those of --input"},
    {"--parameters", "FILE", read_parameters, 0, COMPILING,
     .help = "a file of such settings, one NAME=VALUE to a line"},
    {"-I", "DIR", read_list, AT(folders), COMPILING, .help = "look for imports there too"},
    {"--depfile", "FILE", mr_read_text, AT(dependency_file), LINKING,
     .help = "write a rule for make that names every file read"},
    {"-l", "NAME", read_linker_option, 0, COMPILING,
     .help = "link a library of native (C) functions"},
    {"-L", "DIR", read_linker_option, 0, COMPILING, .help = "look for libraries there too"},
    {"--shared", NULL, mr_read_flag, AT(is_shared), MODE_LIBRARY,
     .help = "build a shared library and its C header"},
    {"--mpi", NULL, read_mpi, AT(for_mpi), BUILD | RUN, .help = "build an executable for mpirun"},
    {.help = "Speed"},
    {"-O", "LEVEL", read_level, AT(mapping.optimisation), COMPILING,
     .help = "-O0: one kernel per filter; -O1: fuse filters; -O2: optimise fully (default)"},
    {"--strict-float", NULL, mr_read_flag, AT(mapping.strict_float), COMPILING,
     .help = "do float arithmetic exactly as written"},
    {"--flush-denormals", NULL, mr_read_flag, AT(flushes_denormals), COMPILING,
     .help = "count values below 2^-126 as 0, for processors that are slow with them"},
    {"--profile", "NAME|FILE", read_list, AT(profiles), MAPPING | CALIBRATE,
     .help = "plan for this device; repeatable. Built in: generic-cpu, generic-gpu, nvidia-h100, "
             "amd-mi210, intel-arc-a770, arm-mali-g610"},
    {"--objective", "WHAT", mr_read_choice, AT(mapping.objective), MAPPING,
     "what to keep low: time (default) or energy",
     CHOICES([OBJECTIVE_TIME] = "time", [OBJECTIVE_ENERGY] = "energy")},
    {"--tune", "[=SECONDS]", read_seconds, AT(tuning_seconds), TUNABLE,
     "search for the best plan (60 s), store it and build with it; takes --input and --device",
     .excludes = "--knobs", .least = 1},
    {"--knobs", "LIST", read_knobs, 0, MAPPING,
     .help = "make the tuner's choices by hand, as in lanes=8,jam=4; or none"},
    {"--movers", "WHEN", mr_read_choice, AT(mapping.movers), MAPPING,
     "give GPU kernels threads that only move data: auto (default), always or never",
     CHOICES([MOVERS_AUTO] = "auto", [MOVERS_ALWAYS] = "always", [MOVERS_NEVER] = "never")},
    {"--calibrate", .action = ACTION_CALIBRATE,
     .help = "measure a device (--device), and store its profile or write it to -o FILE"},
    {"--predict", "[=FORMAT]", mr_read_choice, AT(format), .action = ACTION_PREDICT,
     .help = "print the predicted speed, bottleneck and energy: text or json",
     CHOICES([DUMP_TEXT] = "text", [DUMP_JSON] = "json")},
    {"--nodes", "N", mr_read_count, AT(network.nodes), MAPPING,
     "with --predict, also predict for a cluster of N machines", .needs = "--predict", .least = 1,
     .most = 1000000},
    {"--link", "GBITS", read_gbits, AT(network.link_gbits), MAPPING,
     "each machine's network speed, in Gbit/s (default 10)", .needs = "--nodes"},
    {"--storage", "GBITS", read_gbits, AT(network.files_gbits), MAPPING,
     "the file system's speed, in Gbit/s (default: that of one link)", .needs = "--nodes"},
    {.help = "Running and inspecting"},
    {"--run", .action = ACTION_RUN, .help = "build and run; the program gets what follows --"},
    {"--interpret", .action = ACTION_INTERPRET, .alias = "--library",
     .help = "run the program as written, without compiling it"},
    {"--check", .action = ACTION_CHECK,
     .help = "compare the compiled program with the interpreter"},
    {"--compare", "[OLD=]PATH", read_list, AT(compared), CHECK,
     "with --check, judge PATH, the raw output of an earlier run; repeatable", .needs = "--check"},
    {"--tap", "FILTER=PATH", read_pair, AT(taps), COMPILING & ~(CHECK | MODE_LIBRARY),
     .help = "also write that filter's output to PATH"},
    {"--dump-graph", "[=FORMAT]", mr_read_choice, AT(format), .action = ACTION_DUMP,
     .help = "print the graph and how it will run: text, dot, svg or json",
     CHOICES([DUMP_TEXT] = "text", [DUMP_DOT] = "dot", [DUMP_SVG] = "svg", [DUMP_JSON] = "json")},
    {"--dump-ir", "PASS", mr_read_text, AT(dumped_pass), .action = ACTION_DUMP_IR,
     .help = "print the code after a compiler pass, such as specialise"},
    {"--emit", "DIR", mr_read_text, AT(emit), LINKING,
     .help = "keep the generated .c, .cl and .cu files in DIR"},
    {"--devices", .action = ACTION_LIST_DEVICES, .help = "list the OpenCL and CUDA devices"},
    {"--version", .help = "print the version"},
    {.help = "The program's options, for --run, --interpret and --check. A build makes -i and the "
             "formats, rates and channels the executable's defaults."}};

const MrOption *driver_option_table(Arena *arena, int *first_shared) {
    MrOption *table = ARENA_ARRAY(arena, MrOption, MR_MOST_OPTIONS + 1);
    MrOption *next = mempcpy(table, own_rows, sizeof own_rows);
    for (MrOption *row = table; row < next; row++)
        row->is_repeatable =
            row->read == read_list || row->read == read_pair || row->read == read_linker_option;
    *first_shared = G_N_ELEMENTS(own_rows);
    for (const MrOption *row = mr_run_options; row->help; row++) {
        if (g_str_equal(row->name, "--output"))
            continue;
        g_assert(next < table + MR_MOST_OPTIONS);
        *next = *row;
        next->offset += AT(run);
        next++->modes = RUN | INTERPRET | (row->modes & MR_FOR_OUTPUT ? 0 : CHECK) |
                        (row->modes & MR_AS_DEFAULT ? BUILD | REPORTING : 0) |
                        (row->modes & MR_FOR_TUNING ? MODE_TUNING : 0) |
                        (row->modes & MR_FOR_CALIBRATION ? CALIBRATE : 0);
    }
    return table;
}
