/* What each worker did, for --stats. */
#include "runtime/base/support.h"
#include "runtime/report/stats.h"

#include <inttypes.h>
#include <math.h>

int64_t mr_count_iterations(const MrRun *run) {
    const MrProgram *program = run->program;
    int64_t iterations = MR_UNLIMITED;
    for (int32_t id = 0; id < program->node_count; id++) {
        const MrNode *node = &program->nodes[id];
        if (node->repetitions && (!program->part_count || mr_is_scheduled(program, node)))
            iterations = mr_min(iterations, mr_max(0, mr_iteration_of(node, run->fired[id])));
    }
    return iterations;
}

/* In iterations. A region that a device leaves to the host counts for the host. */
static double launched_by(const MrRun *run, const MrWorker *worker, int32_t region) {
    int64_t slices = 0;
    MR_EACH_WORKER (&run->pool, owner)
        if (owner->launchers && worker == (mr_is_offloaded(owner, region) ? owner : run->pool.host))
            slices += owner->launchers[region].slices;
    double iterations = slices ? (double)slices / (double)run->program->regions[region].slices : 0;
    for (int32_t i = 0; i < run->program->recurrence_count; i++) {
        const MrRecurrence *recurrence = &run->program->recurrences[i];
        const MrNode *first = &run->program->nodes[recurrence->first];
        int64_t firings = 0;
        MR_EACH_WORKER (&run->pool, owner)
            if (owner->launchers && first->region == region &&
                worker == (mr_runs_on_device(owner, run->program, recurrence->first)
                               ? owner
                               : run->pool.host))
                firings += owner->segment_launchers[i].firings * recurrence->firings[0];
        iterations = fmax(iterations, (double)firings / (double)first->repetitions);
    }
    return iterations;
}

static double work_of(const MrRun *run, const MrWorker *worker) {
    double work = 0;
    for (int32_t region = 0; region < run->program->region_count; region++)
        work += launched_by(run, worker, region);
    return work;
}

const MrWorker *mr_main_worker(const MrRun *run) {
    const MrWorker *most = NULL;
    MR_EACH_WORKER (&run->pool, worker)
        if (worker->layout.margins && !worker->remote.send &&
            (!most || work_of(run, worker) >= work_of(run, most)))
            most = worker;
    return most ? most : run->pool.host;
}

void mr_list_shares(MrRun *run, int64_t iterations) {
    MR_EACH_WORKER (&run->pool, worker)
        run->share_count++;
    MrShare *host = run->shares = MR_NEW(MrShare, run->share_count);
    MrShare *share = host;
    MR_EACH_WORKER (&run->pool, worker) {
        *share = mr_worker_share(worker);
        share++->work = work_of(run, worker);
    }
    host->seconds = run->host_seconds + (run->pool.host->device ? host->seconds : 0);
    for (int32_t region = 0; region < run->program->region_count; region++) {
        int64_t left = iterations;
        share = host + 1;
        for (const MrWorker *worker = run->pool.host->next; worker; worker = worker->next) {
            const int64_t own = mr_min((int64_t)launched_by(run, worker, region), iterations);
            share->iterations = mr_max(share->iterations, own);
            share++;
            left -= own;
        }
        host->iterations = mr_max(host->iterations, left);
        /* A worker's own time covers a sequential region that has kernels. */
        if (run->program->regions[region].parallel || !mr_region_has_kernels(run->program, region))
            host->seconds += run->stages[region].seconds;
    }
}

static double fraction_of(const MrRun *run, const MrShare *share) {
    double work = 0;
    for (int32_t i = 0; i < run->share_count; i++)
        work += run->shares[i].work;
    return work > 0 ? share->work / work : share == run->shares;
}

static void print_as_json(const MrRun *run, const MrShare *share, FILE *stream) {
    fprintf(stream, "%s\n    {\"name\": ", share > run->shares ? "," : "");
    mr_print_json_string(stream, share->name, false);
    fprintf(stream, ", \"api\": \"%s\"", mr_api_name(share->api));
    fprintf(stream,
            ", \"kind\": \"%s\", \"rank\": %d, \"iterations\": %" PRId64
            ", \"busy_seconds\": %.9f, \"share\": %.6f, \"reason\": ",
            mr_device_kind_name(share->kind), share->rank, share->iterations, share->seconds,
            fraction_of(run, share));
    mr_print_json_string(stream, share->reason, false);
    fputs(", \"plan\": ", stream);
    if (share->plan[0])
        mr_print_json_string(stream, share->plan, false);
    else
        fputs("null", stream);
    fprintf(stream, ", \"bytes_uploaded\": %" PRId64 ", \"bytes_downloaded\": %" PRId64 "}",
            share->bytes_uploaded, share->bytes_downloaded);
}

void mr_print_shares(const MrRun *run, FILE *stream, bool as_json) {
    for (const MrShare *share = run->shares; share < run->shares + run->share_count; share++) {
        if (as_json) {
            print_as_json(run, share, stream);
            continue;
        }
        if (run->rank_count > 1)
            fprintf(stream, "rank %d, ", share->rank);
        fprintf(stream, "%s: %" PRId64 " iterations, busy %.3f s, share %.0f%%; %s\n", share->name,
                share->iterations, share->seconds, 100 * fraction_of(run, share), share->reason);
        if (share->plan[0] && share->kind != MR_DEVICE_HOST)
            fprintf(stream,
                    "  the plan for %s, with %" PRId64 " bytes uploaded and %" PRId64
                    " downloaded\n",
                    share->plan, share->bytes_uploaded, share->bytes_downloaded);
    }
}
