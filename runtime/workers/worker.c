#include "runtime/workers/worker.h"

#include "runtime/base/support.h"
#include "runtime/drivers/host.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

MrWorker *mr_worker_create(const char *name, MrDeviceKind kind) {
    MrWorker *worker = MR_NEW(MrWorker, 1);
    snprintf(worker->share.name, sizeof worker->share.name, "%s", name);
    worker->share.kind = kind;
    return worker;
}

static void remove_launchers(MrWorker *worker, const MrProgram *program) {
    for (int32_t region = 0; worker->launchers && region < program->region_count; region++)
        mr_launcher_destroy(&worker->launchers[region]);
    for (int32_t i = 0; worker->launchers && i < program->recurrence_count; i++)
        mr_segments_destroy(&worker->segment_launchers[i]);
    free(worker->launchers);
    free(worker->segment_launchers);
    if (worker->device)
        mr_device_close(worker->device);
    worker->launchers = NULL;
    worker->segment_launchers = NULL;
    worker->device = NULL;
}

void mr_worker_finish(const MrWorker *worker, const MrProgram *program) {
    for (int32_t region = 0; worker->launchers && region < program->region_count; region++)
        if (worker->launchers[region].submitter)
            mr_submitter_finish(worker->launchers[region].submitter);
    for (int32_t i = 0; worker->segment_launchers && i < program->recurrence_count; i++)
        for (int keep = 0; keep < MR_LAUNCHED_KEEPS; keep++)
            if (worker->segment_launchers[i].submitters[keep])
                mr_submitter_finish(worker->segment_launchers[i].submitters[keep]);
}

void mr_worker_destroy(MrWorker *worker, const MrProgram *program) {
    for (int i = 0; i < MR_MOST_BATCHES; i++)
        mr_batch_destroy(&worker->batches[i], program);
    remove_launchers(worker, program);
    free(worker->remote.address);
    free(worker->batch_sizes);
    free(worker->layout.margins);
    free(worker);
}

void mr_worker_create_batch(MrWorker *worker, const MrProgram *program, MrBatch *batch) {
    mr_batch_create(batch, program, &worker->layout, worker->candidate.longest);
    batch->worker = worker;
}

void mr_worker_explain(MrWorker *worker, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(worker->share.reason, sizeof worker->share.reason, format, arguments);
    va_end(arguments);
}

static bool covers(const MrPlan *plan, int32_t region) {
    for (int32_t i = 0; i < plan->partition_count; i++)
        if (plan->partitions[i].region == region)
            return true;
    return false;
}

bool mr_worker_add_launchers(MrWorker *worker, const MrProgram *program, const MrPlan *plan,
                             MrHostShare host) {
    worker->plan = plan;
    worker->candidate.has_watchdog = plan->kind == MR_DEVICE_GPU;
    worker->launchers = MR_NEW(MrLauncher, program->region_count);
    worker->segment_launchers = MR_NEW(MrSegmentLauncher, program->recurrence_count);
    for (int32_t i = 0; i < program->recurrence_count; i++) {
        const bool stays =
            host.takes_unpaid && !plan->pays[program->nodes[program->recurrences[i].first].region];
        mr_segments_create(&worker->segment_launchers[i], program, i,
                           stays ? host.device : worker->device);
    }
    for (int32_t region = 0; region < program->region_count; region++) {
        const bool stays = (host.takes_unpaid && !plan->pays[region]) || !covers(plan, region);
        if (program->regions[region].parallel &&
            !mr_launcher_create(&worker->launchers[region], program, region,
                                stays ? program->plans : plan,
                                stays ? host.device : worker->device))
            return false;
    }
    return true;
}

/* Another rank reports these for its own workers. */
MrShare mr_worker_share(const MrWorker *worker) {
    MrShare share = worker->share;
    if (worker->launchers && !worker->remote.send)
        snprintf(share.plan, sizeof share.plan, "%s", worker->plan->profile);
    if (worker->device) {
        share.bytes_uploaded = worker->device->bytes_uploaded;
        share.bytes_downloaded = worker->device->bytes_downloaded;
    }
    return share;
}

const MrPlan *mr_best_plan(const MrProgram *program, const MrDeviceInfo *info) {
    const MrPlan *best = program->plans;
    int best_fit = MR_FIT_NONE;
    for (const MrPlan *plan = best + 1; plan < program->plans + program->plan_count; plan++) {
        best = mr_fit_of(plan, &info->model) > best_fit ? plan : best;
        best_fit = (int)mr_max(best_fit, mr_fit_of(plan, &info->model));
    }
    return best;
}

bool mr_plan_has_work(const MrPlan *plan, bool pay) {
    for (int32_t i = 0; i < plan->partition_count; i++)
        if (plan->source && (!pay || plan->pays[plan->partitions[i].region]))
            return true;
    return false;
}

bool mr_worker_open(MrWorker *worker, const MrProgram *program, const MrDeviceInfo *info,
                    MrHostShare host, MrDeviceUse use) {
    for (int fit = MR_FIT_TUNED; fit >= MR_FIT_ANY; fit--) {
        for (const MrPlan *plan = program->plans + 1; plan < program->plans + program->plan_count;
             plan++) {
            if (mr_fit_of(plan, &info->model) != fit)
                continue;
            /* If the best plan leaves everything to the host, a worse one is not tried. */
            if (!mr_plan_has_work(plan, host.takes_unpaid))
                return false;
            worker->device = mr_device_open(info, plan, use);
            if (worker->device && mr_worker_add_launchers(worker, program, plan, host))
                return true;
            remove_launchers(worker, program);
        }
    }
    return false;
}

bool mr_runs_on_device(const MrWorker *worker, const MrProgram *program, int32_t node) {
    const MrRecurrence *recurrence = program->nodes[node].recurrence;
    if (recurrence) {
        const MrDevice *device =
            worker->segment_launchers[recurrence - program->recurrences].device;
        return device && device->info.model.kind != MR_DEVICE_HOST;
    }
    return program->nodes[node].region >= 0 && mr_is_offloaded(worker, program->nodes[node].region);
}

int32_t mr_file_threads(const MrWorker *worker) {
    const MrDevice *device = worker->device;
    return device && (device->copies || device->info.model.kind == MR_DEVICE_GPU)
               ? (int32_t)mr_min(mr_host_threads(), MR_MOST_FILE_THREADS)
               : 1;
}

void mr_worker_start(MrWorker *worker, MrBatch *batch, int32_t region, MrScalar *const *states) {
    if (batch->slices.end <= batch->slices.begin || worker->has_failed)
        return;
    if (worker->remote.send)
        batch->remote_launch = worker->remote.send(worker->remote.address, batch, region);
    else
        mr_launch_start(&worker->launchers[region], batch, states);
}

void mr_worker_wait(MrWorker *worker, MrBatch *batch, int32_t region) {
    if (!batch->remote_launch && !batch->submission)
        return;
    if (batch->remote_launch)
        batch->error = worker->remote.receive(batch->remote_launch, &batch->has_faulted);
    else
        mr_launch_wait(batch);
    batch->remote_launch = NULL;
    batch->is_computed = !mr_is_error(&batch->error);
    if (batch->is_computed)
        mr_launcher_count(&worker->launchers[region], batch);
}
