/* Each run is a child process, and writes into a temporary folder. A tap keeps its filter from
 * being combined with the next, so the plan as it is goes first, and taps only find the place. */
#include "driver/check.h"

#include "driver/build/link.h"
#include "driver/build/temporary.h"
#include "driver/build/toolchain.h"
#include "driver/interpret.h"
#include "driver/passes.h"
#include "runtime/base/support.h"
#include "runtime/device/devices.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_TAPS = 400 }; /* in one run; each is an open file */

typedef struct {
    Outputs outputs;
    const Options *options;
    const char *input; /* what stands for standard input */
} Check;

static const char plan_label[] = "plan";

static bool reads_standard_input(const Options *options, const IrGraph *graph) {
    bool reads = false;
    FOR_EACH (const IrNode, node, graph->nodes)
        reads |= node->kind == MR_READER && g_str_equal(node->file, "-") && !options->inputs->len;
    FOR_EACH (const char, input, options->inputs)
        reads |= g_str_equal(input, "-") || g_str_has_suffix(input, "=-");
    return reads;
}

static bool keep_input(const char *path) {
    FILE *copy = fopen(path, "wbe");
    char buffer[1 << 16];
    for (size_t count = 0; copy && (count = fread(buffer, 1, sizeof buffer, stdin));)
        fwrite(buffer, 1, count, copy);
    return (copy && !(ferror(copy) | fclose(copy))) ||
           mr_error("cannot keep the input in %s: %s", path, strerror(errno));
}

/* Under auto, a short run would never check a GPU. */
static const char *choose_device(const Options *options) {
    if (options->run.choice != MR_CHOICE_AUTO)
        return options->device;
    g_autofree MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    return mr_find_device("gpu", devices, count) ? "gpu" : "host";
}

static bool compile(Arena *arena, const Options *options, Build *build) {
    Request request;
    const bool is_compiled =
        request_open(arena, options, &request) && driver_run_passes(&request, build);
    request_close(&request);
    return is_compiled;
}

/* The source's warnings have been shown once already. */
static bool compile_quietly(Arena *arena, const Options *options, Build *build) {
    FILE *nowhere = fopen("/dev/null", "we");
    mr_divert_messages(nowhere, NULL);
    const bool is_compiled = compile(arena, options, build);
    mr_divert_messages(NULL, NULL);
    if (nowhere)
        fclose(nowhere);
    return is_compiled;
}

/* Makes the plans, marks what they combine, and runs them, unless files stand for that run. */
static int run_plan(const Check *check, Combined *marks) {
    Arena *arena = check->outputs.arena;
    Options options = *check->options;
    options.action = options.compared->len ? ACTION_BUILD : ACTION_RUN;
    Build build;
    if (!compile(arena, &options, &build))
        return MR_EXIT_FAULT;
    FOR_EACH (const Plan, plan, build.plans)
        perturber_mark_chosen(marks, plan->transformations);
    if (options.action == ACTION_BUILD)
        return EXIT_SUCCESS;
    outputs_add_options(&check->outputs, plan_label, options.run_arguments);
    g_ptr_array_add(options.run_arguments,
                    arena_format(arena, "--device=%s", choose_device(&options)));
    Product product;
    return driver_build(arena, &options, &build, &product)
               ? driver_deliver(arena, &options, &product)
               : MR_EXIT_FAULT;
}

/* Runs the plan, whose exit status or -1 goes to `status`, and then the interpreter. Only the
 * plan's child lists the devices, since a driver that has started does not work after a fork. Gives
 * NULL after a message. */
static Reference *run_both(const Check *check, const Build *build, int *status) {
    Arena *arena = check->outputs.arena;
    const size_t size = sizeof(Combined) * build->graph->nodes->len;
    Combined *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        mr_error("cannot share memory with a child: %s", strerror(errno));
        return NULL;
    }
    const pid_t child = outputs_fork(&check->outputs, plan_label, check->input);
    if (child == 0)
        _exit(run_plan(check, shared));
    *status = outputs_wait(child);
    const Combined *marks = arena_copy(arena, shared, size);
    munmap(shared, size);

    Interpreter *interpreter = ARENA_NEW(arena, Interpreter);
    if (!driver_load_interpreter(arena, check->options, build, marks, interpreter))
        return NULL;
    Reference *reference = ARENA_COPY(arena, Reference, check->outputs, interpreter,
                                      check->options->run_arguments, .input = check->input);
    reference_start(reference);
    return reference;
}

static const IrNode *find_writer(const IrGraph *graph, const char *file) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->kind == MR_WRITER && g_str_equal(node->file, file))
            return node;
    return NULL;
}

static const char *tap_file(const Outputs *outputs, const IrNode *node) {
    return outputs_path(outputs, "tap", node->id);
}

static bool report_first_tapped(const Check *untapped, const GPtrArray *filters) {
    g_autoptr(Arena) arena = arena_new();
    Options options = *untapped->options;
    options.taps = arena_list(arena);
    FOR_EACH (const IrNode, node, filters)
        g_ptr_array_add(options.taps, arena_format(arena, "%s=%s", node->path,
                                                   tap_file(&untapped->outputs, node)));
    Build build;
    if (!compile_quietly(arena, &options, &build))
        return false;
    const Check check = {{arena, build.graph, untapped->outputs.folder}, &options, untapped->input};
    Reference *reference = run_both(&check, &build, &(int){0});
    FOR_EACH (const IrNode, node, filters) {
        const IrNode *tap = find_writer(build.graph, tap_file(&check.outputs, node));
        const char *place =
            reference && tap
                ? reference_compare_file(reference, tap->id,
                                         outputs_path(&check.outputs, plan_label, tap->id))
                : NULL;
        if (!place)
            continue;
        mr_location_report(
            stderr, node->location, "note",
            arena_format(arena, "the first filter that differs is %s, in %s", node->path, place));
        return true;
    }
    return false;
}

static bool report_first_filter(const Check *check) {
    const IrGraph *graph = check->outputs.graph;
    for (guint next = 0; next < graph->nodes->len;) {
        g_autoptr(GPtrArray) filters = g_ptr_array_new();
        for (; next < graph->nodes->len && filters->len < MOST_TAPS; next++)
            if (ir_graph_node(graph, next)->filter && ir_graph_node(graph, next)->outputs->len)
                g_ptr_array_add(filters, ir_graph_node(graph, next));
        if (report_first_tapped(check, filters))
            return true;
    }
    return false;
}

/* Shows how much an agreement is worth. */
static void report_tally(Tally tally) {
    if (tally.rounded)
        printf("Of %" PRId64 " values, %" PRId64 " are rounded otherwise, and %" PRId64
               " (%.2g%%) are too uncertain to check.\n",
               tally.values, tally.rounded, tally.uncertain,
               100 * (double)tally.uncertain / (double)tally.values);
}

static int compare_plan(const Check *check, Reference *reference, int status) {
    if (status || reference->status)
        outputs_show_messages(&check->outputs, status ? plan_label : reference_label);
    if (status != reference->status) {
        mr_error("the %s failed, and the %s did not fail in that way",
                 status ? plan_label : reference_label, status ? reference_label : plan_label);
        return MR_EXIT_FAULT;
    }
    const char *difference = reference_compare_run(reference, plan_label);
    if (!difference && !status) {
        puts("The plan and the interpreter agree.");
        report_tally(reference->tally);
    }
    if (!difference)
        return status < 0 ? MR_EXIT_FAULT : status;
    mr_error("the plan and the interpreter disagree: %s", difference);
    if (!report_first_filter(check))
        mr_note(
            "with a tap on every filter their items agree, so the difference comes from a sink, "
            "or from combining filters; --strict-float turns that off");
    return MR_EXIT_FAULT;
}

/* Finds the output that an argument of --compare stands for, and moves `path` past its name.
 * Without a name it is the only writer's or, if there is none, what is printed. */
static bool find_output(const IrGraph *graph, const char **path, int32_t *id) {
    int writers = 0;
    *id = OUTPUT_PRINTED;
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (node->kind != MR_WRITER)
            continue;
        *id = node->id;
        writers++;
        if (g_str_has_prefix(*path, node->file) && (*path)[strlen(node->file)] == '=') {
            *path += strlen(node->file) + 1;
            return true;
        }
    }
    return writers <= 1 ||
           mr_error("the program has several writers, so --compare takes OLD=PATH, where OLD is "
                    "the file of one of them");
}

static int compare_files(const Check *check, Reference *reference) {
    if (reference->status) {
        outputs_show_messages(&check->outputs, reference_label);
        return MR_EXIT_FAULT;
    }
    bool agree = true;
    FOR_EACH (const char, path, check->options->compared) {
        int32_t id = 0;
        if (!find_output(check->outputs.graph, &path, &id))
            return MR_EXIT_USAGE;
        if (access(path, R_OK) != 0)
            return !mr_error("cannot read %s: %s", path, strerror(errno));
        const char *place = reference_compare_file(reference, id, path);
        if (place)
            agree = mr_error("%s of %s differs from the interpreter's", place, path);
    }
    if (agree)
        puts("The files and the interpreter agree.");
    report_tally(reference->tally);
    return agree ? EXIT_SUCCESS : MR_EXIT_FAULT;
}

static int compare(const Check *check, const Build *build) {
    int status = 0;
    Reference *reference = run_both(check, build, &status);
    if (!reference)
        return MR_EXIT_FAULT;
    return check->options->compared->len ? compare_files(check, reference)
                                         : compare_plan(check, reference, status);
}

int driver_check(Arena *arena, const Options *options, const Build *build) {
    const IrGraph *graph = build->graph;
    bool has_end = options->run.iterations != MR_UNLIMITED;
    FOR_EACH (const IrNode, node, graph->nodes)
        has_end |= node->kind == MR_READER;
    if (!has_end) {
        mr_error("the program reads no input, so --check needs -i N to end it");
        return MR_EXIT_USAGE;
    }
    FOR_EACH (const char, input, options->inputs) {
        struct stat status;
        if (stat(input, &status) == 0 &&
            (S_ISFIFO(status.st_mode) || g_str_equal(input, "/dev/stdin"))) {
            mr_error("--check reads its input several times; give the pipe %s as standard input, "
                     "which is kept",
                     input);
            return MR_EXIT_USAGE;
        }
    }
    g_autofree char *folder = temporary_folder_make();
    if (!folder)
        return MR_EXIT_FAULT;
    Check check = {{arena, graph, folder}, options, "/dev/null"};
    const char *kept = arena_format(arena, "%s/standard-input", folder);
    if (reads_standard_input(options, graph))
        check.input = kept;
    const int status =
        check.input != kept || keep_input(kept) ? compare(&check, build) : MR_EXIT_FAULT;
    toolchain_discard(kept);
    return status;
}
