/* --stats */
#include "runtime/run.h"
#include "runtime/support.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    int64_t iterations;
    double seconds;
} Share;

typedef struct {
    int64_t iterations, items_in, items_out;
    Share host, device;
} Totals;

/* A device's iterations are the most that it ran of any one region. */
static Totals add_up(const MrRun *run) {
    const MrProgram *program = run->program;
    Totals totals = {.iterations = MR_UNLIMITED, .host.seconds = run->host_seconds};
    for (int32_t id = 0; id < program->node_count; id++) {
        const MrNode *node = &program->nodes[id];
        if (node->repetitions && (!program->part_count || mr_is_scheduled(program, node)))
            totals.iterations =
                mr_least(totals.iterations, mr_most(0, mr_iteration_of(node, run->fired[id])));
        totals.items_in += node->kind == MR_READER ? run->fired[id] : 0;
        totals.items_out += node->kind == MR_WRITER ? run->fired[id] : 0;
    }
    for (const MrStage *stage = run->stages; stage < run->stages + program->region_count; stage++) {
        const int64_t launched =
            stage->launcher.queue
                ? mr_least(stage->launcher.slices / run->program->regions[stage->region].slices,
                           totals.iterations)
                : 0;
        totals.device.iterations = mr_most(totals.device.iterations, launched);
        totals.host.iterations = mr_most(totals.host.iterations, totals.iterations - launched);
        (stage->launcher.queue ? &totals.device : &totals.host)->seconds += stage->seconds;
    }
    return totals;
}

static void print_device(FILE *stream, const char *name, MrDeviceKind kind, Share share) {
    fputs("    {\"name\": \"", stream);
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        fprintf(stream, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    fprintf(stream, "\", \"kind\": \"%s\", \"iterations\": %" PRId64 ", \"busy_seconds\": %.9f}",
            mr_device_kind_name(kind), share.iterations, share.seconds);
}

static void print_kernels(const MrRun *run, FILE *stream, bool as_json) {
    const char *separator = "\n";
    for (const MrStage *stage = run->stages; stage < run->stages + run->program->region_count;
         stage++) {
        const MrLauncher *launcher = &stage->launcher;
        for (int32_t i = 0; launcher->queue && i < launcher->count; i++, separator = ",\n") {
            const MrPartition *partition = &launcher->partitions[i];
            if (as_json)
                fprintf(stream,
                        "%s    {\"name\": \"%s\", \"partition\": %d, \"launches\": %" PRId64
                        ", \"seconds\": %.9f}",
                        separator, partition->name, partition->id, launcher->launches,
                        launcher->calls[i].seconds);
            else
                fprintf(stream, "kernel %s: %" PRId64 " launches, %.3f s\n", partition->name,
                        launcher->launches, launcher->calls[i].seconds);
        }
    }
}

static void print_json(const MrRun *run, Totals totals, FILE *stream) {
    fprintf(stream,
            "{\n  \"version\": 1,\n  \"iterations\": %" PRId64 ",\n  \"items_in\": %" PRId64
            ",\n  \"items_out\": %" PRId64 ",\n  \"batch\": %" PRId64 ",\n",
            totals.iterations, totals.items_in, totals.items_out, run->batch_sizes[0]);
    fprintf(stream,
            "  \"startup_seconds\": %.9f,\n  \"steady_seconds\": %.9f,\n  \"joules\": null,\n  "
            "\"devices\": [\n",
            run->startup_seconds, run->steady_seconds);
    print_device(stream, "host", MR_DEVICE_HOST, totals.host);
    if (run->device) {
        fputs(",\n", stream);
        print_device(stream, run->device->info.model.name, run->device->info.model.kind,
                     totals.device);
    }
    fputs("\n  ],\n  \"kernels\": [", stream);
    print_kernels(run, stream, true);
    fputs("\n  ]\n}\n", stream);
}

static void print_summary(const MrRun *run, Totals totals) {
    fprintf(stderr,
            "%" PRId64 " iterations in batches of %" PRId64 ": %" PRId64 " items in, %" PRId64
            " out\n",
            totals.iterations, run->batch_sizes[0], totals.items_in, totals.items_out);
    fprintf(stderr, "start-up %.3f s, steady %.3f s", run->startup_seconds, run->steady_seconds);
    if (totals.items_in || totals.items_out)
        fprintf(stderr, ", %.1f M items/s %s",
                (double)(totals.items_in ? totals.items_in : totals.items_out) /
                    run->steady_seconds / 1e6,
                totals.items_in ? "in" : "out");
    fprintf(stderr, "\nhost: %" PRId64 " iterations, busy %.3f s\n", totals.host.iterations,
            totals.host.seconds);
    if (run->device)
        fprintf(stderr, "%s: %" PRId64 " iterations, busy %.3f s\n", run->device->info.model.name,
                totals.device.iterations, totals.device.seconds);
    print_kernels(run, stderr, false);
}

bool mr_report_stats(const MrRun *run) {
    if (!run->files.stats->path) {
        print_summary(run, add_up(run));
        return true;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    print_json(run, add_up(run), stream);
    fclose(stream);
    const bool written = mr_file_write(run->files.stats, text, (int64_t)size);
    free(text);
    return written;
}
