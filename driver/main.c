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
        return driver_interpret(arena, options, &build);
    if (options->action != ACTION_DUMP)
        return driver_build(arena, options, &build);
    g_autoptr(GError) failure = NULL;
    if (codegen_dump(arena, build.graph, build.plans->pdata[1], options->format, stdout, &failure))
        return EXIT_SUCCESS;
    mr_error("a picture needs Graphviz's dot: %s", failure->message);
    return MR_EXIT_FAULT;
}

typedef struct {
    Arena *arena;
    Options options;
    int status;
} Job;

static void *run_job(void *argument) {
    Job *job = argument;
    job->status = act(job->arena, &job->options);
    return NULL;
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(Arena) arena = arena_new();
    Job job = {.arena = arena};
    job.status = driver_parse_options(arena, &job.options, argc, argv);
    /* The limits on nesting and recursion multiply, to more than a main thread's stack holds. */
    if (job.status < 0)
        pthread_join(mr_start_thread(run_job, &job), NULL);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return job.status;
    mr_error("cannot write standard output: %s", strerror(errno));
    return MR_EXIT_FAULT;
}
