#include "runtime/embed/placement.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cuda.h"
#include "runtime/drivers/host.h"
#include "runtime/workers/select_devices.h"

#include <stdlib.h>

/* The host finishes such a call before a device has returned its first results. */
static const double short_call_nanoseconds = 2e5;

static bool open_devices(MrPlacement *placement) {
    MrWorkerPool *pool = &placement->run->pool;
    const bool ok = mr_open_devices(pool, NULL);
    placement->has_devices = mr_pool_first(pool) != pool->host;
    return ok;
}

bool mr_placement_open(MrPlacement *placement, MrRun *run, MrOptions *options) {
    const double nanoseconds = fmax(0.01, run->program->plans->nanoseconds);
    *placement = (MrPlacement){run, options, options->choice,
                               .next_search = (int64_t)(MR_STARTING_NANOSECONDS / nanoseconds)};
    if (run->program->short_plan && run->pool.host->device)
        placement->for_short_calls = mr_pool_add_host(&run->pool, run->program->short_plan);
    return open_devices(placement);
}

void mr_placement_follow_fork(const MrPlacement *placement) {
    MR_EACH_WORKER (&placement->run->pool, worker)
        if (worker->device && worker->share.kind == MR_DEVICE_HOST)
            mr_host_forget_lost_threads(worker->device->context);
}

static void close_card(MrCard *card) {
    if (card->queue)
        card->info->driver->release(MR_QUEUE, card->queue);
    card->info->driver->release(MR_CONTEXT, card->context);
    free(card);
}

MrCard *mr_placement_card(MrPlacement *placement, int32_t ordinal) {
    const MrDeviceInfo *info = mr_cuda_find_card(ordinal);
    if (!info) {
        mr_error("an array is on CUDA device %d, which cannot be used: %s", ordinal,
                 mr_cuda_problem());
        return NULL;
    }
    for (MrCard *card = placement->cards; card; card = card->next)
        if (card->info == info)
            return card;
    MrDeviceError error = {0};
    MrCard *card = MR_NEW(MrCard, 1);
    *card = (MrCard){placement->cards, info, .context = info->driver->open(info, &error)};
    card->queue = info->driver->create_queue(card->context, false, &error);
    if (!mr_is_error(&error))
        return placement->cards = card;
    mr_error("%s failed with %s", info->model.name, error.text);
    close_card(card);
    return NULL;
}

void mr_placement_close(MrPlacement *placement) {
    for (MrCard *card = NULL; (card = placement->cards); close_card(card))
        placement->cards = card->next;
}

/* A caller that named devices, and none of CUDA, gets those. A worker that `auto` chose may leave
 * some regions to the host, so it does not serve. */
static MrWorker *find_worker(const MrPlacement *placement, const MrCard *card) {
    MrWorkerPool *pool = &placement->run->pool;
    bool follows_arrays = placement->choice == MR_CHOICE_AUTO;
    MR_EACH_WORKER (pool, worker) {
        if (placement->choice == MR_CHOICE_AUTO || !worker->device ||
            worker->share.api != MR_API_CUDA)
            continue;
        if (worker->device->info.id == card->info->id)
            return worker;
        follows_arrays = true;
    }
    return follows_arrays ? mr_open_further_device(pool, card->info) : NULL;
}

/* The iterations up to the end of the shortest portion: from the start of the stream, or from the
 * start of that portion. */
static int64_t count_iterations(const MrFiles *files, bool from_start) {
    int64_t count = MR_UNLIMITED;
    for (const MrFile *file = files->list; file < files->prints; file++) {
        if (!file->portion || !file->node->repetitions)
            continue;
        const MrRange span = file->portion->span;
        count = mr_min(count, (span.end - (from_start ? 0 : span.begin)) /
                                  (file->node->repetitions * file->width * mr_file_words(file)));
    }
    return count;
}

static void search_if_due(MrPlacement *placement) {
    MrWorkerPool *pool = &placement->run->pool;
    const int64_t length = count_iterations(&placement->run->files, true);
    if (placement->has_devices || length <= placement->next_search)
        return;
    placement->next_search = length < MR_UNLIMITED / 2 ? 2 * length : MR_UNLIMITED;
    mr_pool_confine(pool, NULL);
    pool->host->candidate.is_active = false;
    open_devices(placement);
}

/* A launch computes whole rounds, however few iterations are wanted. */
static double predict_nanoseconds(const MrPlan *plan, int64_t iterations) {
    int64_t round = 1;
    for (int32_t i = 0; i < plan->partition_count; i++)
        if (plan->partitions[i].span)
            round = mr_max(round, mr_exact_batch(&plan->partitions[i]));
    return ceil((double)iterations / (double)round) * (double)round * plan->nanoseconds;
}

/* Gives NULL for the devices that have been chosen. */
static MrWorker *choose_for_host_arrays(MrPlacement *placement) {
    const MrProgram *program = placement->run->program;
    const bool is_automatic = placement->choice == MR_CHOICE_AUTO;
    const int64_t iterations = mr_max(1, count_iterations(&placement->run->files, false));
    const bool is_short = (double)iterations * program->plans->nanoseconds < short_call_nanoseconds;
    if (is_automatic && !is_short)
        search_if_due(placement);
    if (placement->has_devices && !(is_automatic && is_short))
        return NULL;
    return placement->for_short_calls && predict_nanoseconds(program->short_plan, iterations) <
                                             predict_nanoseconds(program->plans, iterations)
               ? placement->for_short_calls
               : placement->run->pool.host;
}

void mr_place_call(MrPlacement *placement, MrCard *card) {
    /* The host could not stand in for a card that holds the input, so that counts as named. */
    placement->options->choice = MR_CHOICE_ONE;
    if (card && !card->was_tried) {
        card->was_tried = true;
        card->worker = find_worker(placement, card);
    }
    MrWorker *only = card ? card->worker : NULL;
    if (!only) {
        placement->options->choice = placement->choice;
        only = choose_for_host_arrays(placement);
    }
    mr_pool_confine(&placement->run->pool, only);
}
