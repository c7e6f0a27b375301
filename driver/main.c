#include "driver/build/link.h"
#include "driver/check.h"
#include "driver/interpret.h"
#include "driver/passes.h"
#include "driver/tuning.h"
#include "runtime/base/support.h"
#include "runtime/device/devices.h"
#include "tuner/base/child.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void list_devices(void) {
    MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    if (count == 0)
        mr_warning("there is no OpenCL platform or device");
    for (int i = 0; i < count; i++) {
        const MrDeviceModel *model = &devices[i].model;
        printf("%d  %s  %s: %" PRId64 " compute units, %" PRId64
               " KB local memory, warp width %" PRId64 ", %s",
               i, devices[i].is_accelerator ? "other" : mr_device_kind_name(model->kind),
               model->name, model->compute_units, model->local_memory_bytes / 1024,
               model->warp_width, mr_api_name(model->api));
        if (devices[i].twin >= 0)
            printf(", the same card as %d", devices[i].twin);
        putchar('\n');
    }
    mr_mention_hidden_gpu("all", devices, count);
    free(devices);
}

static int compile(Request *request) {
    Arena *arena = request->arena;
    const Options *options = request->options;
    Product product;
    if (request_find(request, &product))
        return driver_deliver(arena, options, &product);
    Build build;
    if (!driver_run_passes(request, &build))
        return MR_EXIT_FAULT;
    if (options->action == ACTION_DUMP_IR)
        return EXIT_SUCCESS;
    if (!driver_check_defaults(options, build.graph))
        return MR_EXIT_USAGE;
    if (options->action == ACTION_INTERPRET)
        return driver_interpret(arena, options, &build);
    if (options->action == ACTION_CHECK)
        return driver_check(arena, options, &build);
    if (driver_builds(options)) {
        if (!driver_build(arena, options, &build, &product))
            return MR_EXIT_FAULT;
        request_store(request, build.graph, &product);
        return driver_deliver(arena, options, &product);
    }
    if (options->action == ACTION_PREDICT) {
        codegen_dump_forecasts(arena, build.graph, build.plans, options->network, options->format,
                               stdout);
        return EXIT_SUCCESS;
    }
    g_autoptr(GError) failure = NULL;
    if (codegen_dump(arena, build.graph, build.plans->pdata[1], options->format, stdout, &failure))
        return EXIT_SUCCESS;
    mr_error("a picture needs Graphviz's dot: %s", failure->message);
    return MR_EXIT_FAULT;
}

static int act(Arena *arena, const Options *options) {
    if (options->action == ACTION_LIST_DEVICES) {
        list_devices();
        return EXIT_SUCCESS;
    }
    if (options->action == ACTION_CALIBRATE)
        return driver_calibrate(arena, options);
    if (!driver_check_pass(options->dumped_pass))
        return MR_EXIT_USAGE;
    if (driver_builds(options) && !driver_check_output(arena, options))
        return MR_EXIT_FAULT;
    Request request;
    const int status = request_open(arena, options, &request) ? compile(&request) : MR_EXIT_FAULT;
    request_close(&request);
    return status;
}

typedef struct {
    Arena *arena;
    Options options;
    int status;
} Invocation;

static void *run_invocation(void *argument) {
    Invocation *invocation = argument;
    invocation->status = act(invocation->arena, &invocation->options);
    return NULL;
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(Arena) arena = arena_new();
    Invocation invocation = {.arena = arena};
    invocation.status = driver_parse_options(arena, &invocation.options, argc, argv);
    if (invocation.options.tuning_seconds)
        child_hold_signals();
    /* The limits on nesting and recursion multiply, to more than a main thread's stack holds. */
    if (invocation.status < 0)
        pthread_join(mr_start_thread(run_invocation, &invocation), NULL);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return invocation.status;
    mr_error("cannot write standard output: %s", strerror(errno));
    return MR_EXIT_FAULT;
}
