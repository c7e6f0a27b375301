#include "runtime/report/stats.h"
#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    int64_t iterations, batch, items_in, items_out, clipped, unconsumed;
} Totals;

static Totals add_up(const MrRun *run) {
    const MrWorker *worker = mr_main_worker(run);
    Totals totals = {mr_count_iterations(run),
                     .batch = worker->batch_sizes ? worker->batch_sizes[0] : 0};
    for (int32_t id = 0; id < run->program->node_count; id++) {
        totals.items_in += run->program->nodes[id].kind == MR_READER ? run->fired[id] : 0;
        totals.items_out += run->program->nodes[id].kind == MR_WRITER ? run->fired[id] : 0;
        totals.clipped += run->files.list[id].clipped;
    }
    totals.unconsumed = mr_count_unconsumed(&run->files, run->fired);
    return totals;
}

typedef struct {
    const MrRun *run;
    FILE *stream;
    bool as_json;
    int32_t place; /* of the worker among the shares */
    int32_t printed;
} KernelList;

static void print_kernel(KernelList *list, const MrDevice *device, const MrPartition *partition,
                         int64_t launches, double seconds) {
    const bool names_device = list->run->pool.track_count > 1;
    if (list->as_json)
        fprintf(
            list->stream,
            "%s\n    {\"name\": \"%s\", \"partition\": %d, \"device\": %d, \"launches\": %" PRId64
            ", \"seconds\": %.9f}",
            list->printed++ ? "," : "", partition->name, partition->id,
            device->info.model.kind == MR_DEVICE_HOST ? 0 : list->place, launches, seconds);
    else
        fprintf(list->stream, "kernel %s: %" PRId64 " launches, %.3f s%s%s\n", partition->name,
                launches, seconds, names_device ? ", on " : "",
                names_device ? device->info.model.name : "");
}

static void print_kernels_of(KernelList *list, const MrWorker *worker) {
    for (int32_t region = 0; region < list->run->program->region_count; region++) {
        const MrLauncher *launcher = &worker->launchers[region];
        for (int32_t i = 0; launcher->submitter && i < launcher->count; i++)
            print_kernel(list, launcher->device, &launcher->partitions[i], launcher->launches,
                         launcher->calls[i].seconds);
    }
    for (int32_t i = 0; i < list->run->program->recurrence_count; i++) {
        const MrSegmentLauncher *launcher = &worker->segment_launchers[i];
        for (int keep = 0; keep < MR_LAUNCHED_KEEPS; keep++)
            if (launcher->launches[keep])
                print_kernel(list, launcher->device, &launcher->partitions[keep],
                             launcher->launches[keep], launcher->calls[keep].seconds);
    }
}

static void print_kernels(const MrRun *run, FILE *stream, bool as_json) {
    KernelList list = {run, stream, .as_json = as_json};
    MR_EACH_WORKER (&run->pool, worker) {
        if (worker->layout.margins)
            print_kernels_of(&list, worker);
        list.place++;
    }
}

static void print_recurrence(const MrRun *run, const MrRecurrence *recurrence, FILE *stream,
                             bool as_json) {
    const MrNode *node = &run->program->nodes[recurrence->first];
    const MrSeamCounts counts = run->stages[node->region].segmenters[recurrence->first]->counts;
    const double firings = (double)mr_max(1, counts.in_segments + counts.in_order);
    if (!as_json) {
        if (!recurrence->is_serial)
            fprintf(
                stream,
                "%s: %" PRId64 " seams checked, %" PRId64
                " repaired; %.0f%% of its firings retreated to a slice, and %.0f%% ran in order\n",
                node->path, counts.checked, counts.repaired,
                100 * (double)counts.by_slice / firings, 100 * (double)counts.in_order / firings);
        return;
    }
    fprintf(stream, "%s\n    {\"name\": ", recurrence > run->program->recurrences ? "," : "");
    mr_print_json_string(stream, node->path, true);
    fprintf(stream,
            ", \"seams_checked\": %" PRId64 ", \"seams_repaired\": %" PRId64
            ", \"firings_in_segments\": %" PRId64 ", \"firings_by_slice\": %" PRId64
            ", \"firings_in_order\": %" PRId64 "}",
            counts.checked, counts.repaired, counts.in_segments, counts.by_slice, counts.in_order);
}

static void print_recurrences(const MrRun *run, FILE *stream, bool as_json) {
    for (int32_t i = 0; i < run->program->recurrence_count; i++)
        print_recurrence(run, &run->program->recurrences[i], stream, as_json);
}

static void print_joules(FILE *stream, double joules) {
    fprintf(stream, isnan(joules) ? "null" : "%.6g", joules);
}

static bool runs_on_card(const MrRun *run) {
    const MrDevice *device = mr_main_worker(run)->device;
    return device && !device->info.shares_memory;
}

static bool is_partial(const MrRun *run) {
    return !isnan(run->joules) &&
           (run->rank_count > 1 || !mr_meter_covers(run->meter, runs_on_card(run)));
}

static void print_energy_as_json(const MrRun *run, FILE *stream) {
    const MrCounters *counters = mr_meter_counters(run->meter);
    fputs("  \"joules\": ", stream);
    print_joules(stream, run->joules);
    fprintf(stream, ",\n  \"joules_are_partial\": %s,\n  \"counters\": [",
            is_partial(run) ? "true" : "false");
    for (const MrCounter *counter = counters->list; counter < counters->list + counters->count;
         counter++) {
        fprintf(stream, "%s\n    {\"name\": ", counter > counters->list ? "," : "");
        mr_print_json_string(stream, counter->name, false);
        fputs(", \"joules\": ", stream);
        print_joules(stream, counter->problem ? NAN : counter->joules);
        fputc('}', stream);
    }
    fputs("\n  ],\n", stream);
}

static void print_energy(const MrRun *run, Totals totals) {
    const MrCounters *counters = mr_meter_counters(run->meter);
    const int64_t items = totals.items_in ? totals.items_in : totals.items_out;
    if (isnan(run->joules))
        fprintf(stderr, "energy: unavailable%s\n",
                counters->count ? "" : " (no counter was found)");
    else
        fprintf(stderr, "energy: %.4g J, %.1f W, %.3g nJ an %s%s\n", run->joules,
                run->joules / run->steady_seconds,
                1e9 * run->joules / (double)mr_max(1, items ? items : totals.iterations),
                items ? "item" : "iteration",
                !is_partial(run)      ? ""
                : run->rank_count > 1 ? ", on the node of rank 0 only"
                : runs_on_card(run)   ? ", without the card that ran it, which is unavailable"
                                    : ", without the processor that ran it, which is unavailable");
    for (const MrCounter *counter = counters->list; counter < counters->list + counters->count;
         counter++) {
        if (counter->problem)
            fprintf(stderr, "  %s: unavailable (%s)\n", counter->name, counter->problem);
        else
            fprintf(stderr, "  %s: %.4g J\n", counter->name, counter->joules);
    }
}

static void print_slowest_as_json(MrSlowest slowest, FILE *stream) {
    if (!slowest.count) {
        fputs("  \"slowest\": null,\n", stream);
        return;
    }
    fprintf(stream, "  \"slowest\": {\"partition\": %d, \"seconds\": %.9f, \"filters\": [",
            slowest.blames->partition, slowest.seconds);
    for (const MrBlame *blame = slowest.blames; blame < slowest.blames + slowest.count; blame++) {
        fprintf(stream, "%s\n    {\"name\": ", blame > slowest.blames ? "," : "");
        mr_print_json_string(stream, blame->name, true);
        fputs(", \"source\": ", stream);
        mr_print_json_string(stream, blame->source, true);
        fprintf(stream, ", \"line\": %d, \"predicted_share\": %g}", blame->line, blame->share);
    }
    fputs("\n  ]},\n", stream);
}

static void print_slowest(MrSlowest slowest) {
    if (slowest.count)
        fprintf(stderr, "slowest: partition %d, %.3f s, which the model puts down to\n",
                slowest.blames->partition, slowest.seconds);
    for (int32_t i = 0; i < slowest.count; i++)
        fprintf(stderr, "  %s:%d: %s, %.0f%%\n", slowest.blames[i].source, slowest.blames[i].line,
                slowest.blames[i].name, 100 * slowest.blames[i].share);
}

static void print_json(const MrRun *run, Totals totals, FILE *stream) {
    fprintf(stream,
            "{\n  \"version\": 1,\n  \"iterations\": %" PRId64 ",\n  \"items_in\": %" PRId64
            ",\n  \"items_out\": %" PRId64 ",\n  \"batch\": %" PRId64 ",\n",
            totals.iterations, totals.items_in, totals.items_out, totals.batch);
    fprintf(stream, "  \"clipped\": %" PRId64 ",\n  \"items_unconsumed\": %" PRId64 ",\n",
            totals.clipped, totals.unconsumed);
    fprintf(stream, "  \"startup_seconds\": %.9f,\n  \"steady_seconds\": %.9f,\n",
            run->startup_seconds, run->steady_seconds);
    print_energy_as_json(run, stream);
    print_slowest_as_json(mr_find_slowest(run), stream);
    fprintf(stream, "  \"tuned\": %s,\n  \"devices\": [",
            mr_main_worker(run)->plan->tuned_for ? "true" : "false");
    mr_print_shares(run, stream, true);
    fputs("\n  ],\n  \"kernels\": [", stream);
    print_kernels(run, stream, true);
    fputs("\n  ],\n  \"recurrences\": [", stream);
    print_recurrences(run, stream, true);
    fputs("\n  ]\n}\n", stream);
}

static void print_summary(const MrRun *run, Totals totals) {
    fprintf(stderr,
            "%" PRId64 " iterations in batches of %" PRId64 ": %" PRId64 " items in, %" PRId64
            " out\n",
            totals.iterations, totals.batch, totals.items_in, totals.items_out);
    if (totals.unconsumed)
        fprintf(stderr, "%" PRId64 " items of input were left unconsumed; --pad flushes them\n",
                totals.unconsumed);
    fprintf(stderr, "start-up %.3f s, steady %.3f s", run->startup_seconds, run->steady_seconds);
    if (totals.items_in || totals.items_out)
        fprintf(stderr, ", %.1f M items/s %s",
                (double)(totals.items_in ? totals.items_in : totals.items_out) /
                    run->steady_seconds / 1e6,
                totals.items_in ? "in" : "out");
    fputc('\n', stderr);
    mr_print_shares(run, stderr, false);
    print_kernels(run, stderr, false);
    print_recurrences(run, stderr, false);
    print_slowest(mr_find_slowest(run));
    print_energy(run, totals);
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
