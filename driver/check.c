/* Each side runs in a child process, and writes into a temporary folder. A tap keeps its filter
 * from being combined with the next, so the plan as it is goes first, and taps only find the place.
 */
#include "driver/check.h"

#include "driver/build/toolchain.h"
#include "runtime/base/support.h"
#include "runtime/device/devices.h"
#include "tuner/search/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TAPS = 400 }; /* in one run; each is an open file */

typedef struct {
    Workload workload;
    const Options *options;
    Actor *act;
    const char *input; /* what stands for standard input */
} Check;

static const char *const sides[] = {"plan", "interpreter"};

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

/* Under auto, a short run would check only the host. */
static const char *choose_device(const Options *options) {
    if (!g_str_equal(options->device, "auto"))
        return options->device;
    g_autofree MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    return mr_find_device("gpu", devices, count) ? "gpu" : count ? "0" : "host";
}

static const char *path_in(const Check *check, const char *side, const char *name) {
    return arena_format(check->workload.arena, "%s/%s-%s", check->workload.folder, side, name);
}

static _Noreturn void run_side(const Check *check, int side, const GPtrArray *tapped) {
    const Workload *workload = &check->workload;
    Arena *arena = workload->arena;
    Options options = *check->options;
    options.action = side ? ACTION_INTERPRET : ACTION_RUN;
    FOR_EACH (const IrNode, node, tapped)
        g_ptr_array_add(options.taps,
                        arena_format(arena, "%s=%s", node->path,
                                     workload_output(workload, sides[side], node->id)));
    FOR_EACH (const IrNode, node, workload->graph->nodes)
        if (node->kind == MR_WRITER)
            g_ptr_array_add(options.run_arguments,
                            workload_output_option(workload, sides[side], node));
    g_ptr_array_add(options.run_arguments,
                    arena_format(arena, "--device=%s", side ? "host" : choose_device(&options)));
    const bool is_set = freopen(check->input, "rb", stdin) &&
                        freopen(workload_output(workload, sides[side], -1), "wb", stdout) &&
                        freopen(path_in(check, sides[side], "messages"), "wb", stderr);
    setvbuf(stderr, NULL, _IONBF, 0);
    _exit(is_set ? check->act(arena, &options) : MR_EXIT_FAULT);
}

static void run_sides(const Check *check, const GPtrArray *tapped, int statuses[2]) {
    for (int side = 0; side < 2; side++) {
        const pid_t child = fork();
        if (child == 0)
            run_side(check, side, tapped);
        int status = 0;
        const bool has_exited = child > 0 && waitpid(child, &status, 0) > 0 && WIFEXITED(status);
        statuses[side] = has_exited ? WEXITSTATUS(status) : -1;
    }
}

static void show_messages(const Check *check, int side) {
    g_autofree char *text = NULL;
    if (g_file_get_contents(path_in(check, sides[side], "messages"), &text, NULL, NULL))
        fputs(text, stderr);
}

static bool report_first_filter(const Check *check) {
    const IrGraph *graph = check->workload.graph;
    for (guint next = 0; next < graph->nodes->len;) {
        g_autoptr(GPtrArray) tapped = g_ptr_array_new();
        for (; next < graph->nodes->len && tapped->len < MOST_TAPS; next++)
            if (ir_graph_node(graph, next)->filter && ir_graph_node(graph, next)->outputs->len)
                g_ptr_array_add(tapped, ir_graph_node(graph, next));
        int statuses[2];
        run_sides(check, tapped, statuses);
        FOR_EACH (const IrNode, node, tapped) {
            const char *difference = workload_compare_items(
                &check->workload, node->outputs->pdata[0], node->id, sides[0], sides[1]);
            if (!difference)
                continue;
            mr_location_report(stderr, node->location, "note",
                               arena_format(check->workload.arena,
                                            "the first filter that differs is %s, in %s",
                                            node->path, difference));
            return true;
        }
    }
    return false;
}

static int compare(const Check *check) {
    int statuses[2];
    run_sides(check, arena_list(check->workload.arena), statuses);
    const char *difference = workload_compare(&check->workload, sides[0], sides[1]);
    if (statuses[0] || statuses[1])
        show_messages(check, statuses[0] ? 0 : 1);
    if (statuses[0] != statuses[1]) {
        mr_error("the %s failed, and the %s did not fail in that way", sides[!statuses[0]],
                 sides[statuses[0] != 0]);
        return MR_EXIT_FAULT;
    }
    if (!difference && !statuses[0])
        puts("The plan and the interpreter agree.");
    if (!difference)
        return statuses[0] < 0 ? MR_EXIT_FAULT : statuses[0];
    mr_error("the plan and the interpreter disagree: %s", difference);
    if (!report_first_filter(check))
        mr_note(
            "with a tap on every filter their items agree, so the difference comes from a sink, "
            "or from combining filters; --strict-float turns that off");
    return MR_EXIT_FAULT;
}

int driver_check(Arena *arena, const Options *options, const IrGraph *graph, Actor *act) {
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
    g_autoptr(GError) failure = NULL;
    g_autofree char *folder = g_dir_make_tmp("millrace-XXXXXX", &failure);
    if (!folder)
        return !mr_error("%s", failure->message);
    Check check = {{.arena = arena, .graph = graph, .folder = folder}, options, act, "/dev/null"};
    const char *kept = path_in(&check, "standard", "input");
    if (reads_standard_input(options, graph))
        check.input = kept;
    const int status = check.input != kept || keep_input(kept) ? compare(&check) : MR_EXIT_FAULT;
    toolchain_discard(kept);
    return status;
}
