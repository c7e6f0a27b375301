#include "driver/interpret.h"
#include "driver/link.h"
#include "driver/passes.h"
#include "runtime/devices.h"
#include "runtime/support.h"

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
               " KB local memory, warp width %" PRId64 "\n",
               i, mr_device_kind_name(model->kind), model->name, model->compute_units,
               model->local_memory_bytes / 1024, model->warp_width);
    }
    free(devices);
}

static int act(Arena *arena, const Options *options) {
    if (options->action == ACTION_LIST_DEVICES) {
        list_devices();
        return EXIT_SUCCESS;
    }
    Build build;
    if (!driver_run_passes(arena, options, &build))
        return MR_EXIT_FAULT;
    if (options->action == ACTION_INTERPRET)
        return driver_interpret(arena, &build, options->run_arguments);
    if (options->action != ACTION_DUMP)
        return driver_build(arena, options, &build);
    g_autoptr(GError) failure = NULL;
    if (codegen_dump(arena, build.graph, build.plans->pdata[1], options->format, stdout, &failure))
        return EXIT_SUCCESS;
    mr_error("a picture needs Graphviz's dot: %s", failure->message);
    return MR_EXIT_FAULT;
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(Arena) arena = arena_new();
    Options options;
    int status = driver_parse_options(arena, &options, argc, argv);
    if (status < 0)
        status = act(arena, &options);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    mr_error("cannot write standard output: %s", strerror(errno));
    return MR_EXIT_FAULT;
}
