#include "driver/options/conflicts.h"

#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <string.h>

static bool refuse(const char *option, const Given *given) {
    return !option || mr_error("%s does not apply with %s", option, given->action);
}

static bool names_device(const Options *options, const char *option) {
    MrChoice choice = MR_CHOICE_AUTO;
    if (strcmp(options->device, "host") == 0)
        return mr_error("%s needs an OpenCL device, not the host", option);
    return mr_parse_device(options->device, &choice) &&
           (choice == MR_CHOICE_AUTO || choice == MR_CHOICE_ONE ||
            mr_error("%s takes one device at a time: auto, cpu, gpu or a number", option));
}

/* For the actions that take no program. */
static bool reconcile_without_source(const Given *given) {
    const Options *options = given->options;
    if (!refuse(options->sources->len + options->libraries->len ? "a source file" : given->planning,
                given) ||
        !refuse(given->iterations ? "-i" : given->interpreting, given))
        return false;
    if (options->action == ACTION_LIST_DEVICES)
        return refuse(given->mapping, given) && refuse(given->building, given);
    return refuse(options->profiles->len > 1 ? "a second --profile" : NULL, given) &&
           names_device(options, "--calibrate");
}

static bool reconcile_library(Given *given) {
    const Options *options = given->options;
    if (options->action == ACTION_RUN)
        return refuse("--shared", given);
    given->action = "--shared";
    return refuse(options->for_mpi ? "--mpi" : given->defaulting, given) &&
           refuse(given->iterations ? "-i" : given->interpreting, given) &&
           refuse(options->taps->len ? "--tap" : NULL, given);
}

static bool names_data(const char *path) {
    const char *dot = strrchr(path, '.');
    return strcmp(path, "-") == 0 || (dot && (mr_find_format(dot + 1) || strstr(dot, ".sigmf-")));
}

static void place_outputs(Given *given) {
    Options *options = given->options;
    FOR_EACH (const char, output, given->outputs) {
        if (options->action == ACTION_INTERPRET) {
            g_ptr_array_add(options->run_arguments,
                            arena_format(given->arena, "--output=%s", output));
            continue;
        }
        options->output = output;
        given->building = "--output";
        if (options->action == ACTION_RUN && names_data(output))
            mr_warning("--output names the executable here; for the program's output, write "
                       "--run -- --output %s",
                       output);
    }
}

/* An option is obeyed or refused. The interpreter obeys -O, since every level gives its output. */
bool driver_reconcile(Given *given) {
    const Options *options = given->options;
    const Action action = options->action;
    place_outputs(given);
    if (given->network && (action != ACTION_PREDICT || !options->network.nodes))
        return mr_error("%s needs %s", given->network,
                        action != ACTION_PREDICT ? "--predict" : "--nodes");
    if (options->inputs->len && !options->tuning_seconds)
        given->interpreting = "--input";
    if (given->device && !options->tuning_seconds && action != ACTION_CALIBRATE)
        given->interpreting = "--device";
    if (action == ACTION_LIST_DEVICES || action == ACTION_CALIBRATE)
        return reconcile_without_source(given);
    if (options->sources->len == 0)
        return mr_error("no source file; --help shows the usage");
    if (action == ACTION_INTERPRET)
        return refuse(given->building, given) &&
               refuse(given->device && strcmp(options->device, "host") != 0 ? "--device" : NULL,
                      given) &&
               refuse(given->for_device, given);
    if (options->tuning_seconds && options->has_knobs)
        return mr_error("--tune and --knobs exclude each other");
    if (options->tuning_seconds && !names_device(options, "--tune"))
        return false;
    if ((action == ACTION_DUMP || action == ACTION_PREDICT) &&
        !refuse(given->iterations ? "-i"
                : given->building ? given->building
                                  : given->defaulting,
                given))
        return false;
    if (action == ACTION_CHECK)
        return refuse(given->building, given) && refuse(given->for_output, given) &&
               refuse(options->tuning_seconds ? "--tune"
                      : options->taps->len    ? "--tap"
                                              : NULL,
                      given);
    if (options->is_shared)
        return reconcile_library(given);
    if (action == ACTION_RUN && options->dependency_file && !options->output)
        return mr_error("--depfile with --run needs -o");
    return action == ACTION_RUN || !given->interpreting ||
           mr_error("%s is an option of the executable; give it to that, or add --run",
                    given->interpreting);
}
