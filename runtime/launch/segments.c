#include "runtime/launch/segments.h"

#include "runtime/base/support.h"
#include "runtime/device/devices.h"
#include "runtime/launch/transfers.h"

#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 16, MOST_IN_ROWS = 1 << 20 }; /* scalars */

static int64_t pitch_of(int64_t segments) {
    return segments == 1 ? 1 : mr_round_up(segments, ALIGNMENT);
}

static int64_t rows_length(const MrSegmentLauncher *launcher, int64_t segments) {
    return MR_SEGMENTS_HEADER +
           pitch_of(segments) * (MR_ROW_CELLS + launcher->recurrence->state_length);
}

static bool is_host(const MrSegmentLauncher *launcher) {
    return launcher->device->info.model.kind == MR_DEVICE_HOST;
}

void mr_segments_create(MrSegmentLauncher *launcher, const MrProgram *program, int32_t recurrence,
                        MrDevice *device) {
    *launcher = (MrSegmentLauncher){.recurrence = &program->recurrences[recurrence]};
    const MrNode *first = &program->nodes[launcher->recurrence->first];
    for (int32_t i = 0; device && i < device->plan->partition_count && !launcher->device; i++) {
        const MrPartition *partition = &device->plan->partitions[i];
        if (partition->region != first->region || partition->recurrence != recurrence)
            continue;
        const int64_t fitting = MOST_IN_ROWS / (MR_ROW_CELLS + launcher->recurrence->state_length);
        launcher->device = device;
        launcher->partitions = partition;
        launcher->brief_firings = mr_brief_iterations(device, first->part) * first->repetitions /
                                  launcher->recurrence->firings[0];
        launcher->most_segments =
            launcher->recurrence->columns
                ? 1
                : (int32_t)mr_min(mr_round_up(fitting, ALIGNMENT),
                                  mr_most_segments(device->plan->kind,
                                                   mr_batch_units(&device->info.model),
                                                   partition->lanes));
    }
}

void mr_segments_destroy(MrSegmentLauncher *launcher) {
    for (int keep = 0; keep < MR_LAUNCHED_KEEPS; keep++)
        if (launcher->submitters[keep])
            mr_submitter_destroy(launcher->submitters[keep]);
    mr_batch_memory_destroy(launcher->own);
}

int32_t mr_segments_header_length(const MrSegmentLauncher *launcher) {
    return launcher->device && !is_host(launcher)
               ? (int32_t)rows_length(launcher, launcher->most_segments)
               : 0;
}

static MrRange window_of(const MrRecurrence *recurrence, MrStretch stretch, int64_t firings) {
    const MrRates rates = recurrence->rates;
    return (MrRange){stretch.read_at, stretch.read_at + (firings - 1) * rates.pop + rates.peek};
}

void mr_segments_fetch_input(const MrRecurrence *recurrence, MrStretch stretch, int64_t firings,
                             MrDeviceError *error) {
    if (stretch.batch && recurrence->input >= 0)
        mr_fetch_resident(stretch.batch, recurrence->input, window_of(recurrence, stretch, firings),
                          error);
}

static void use_own_memory(MrSegmentLauncher *launcher, int64_t length) {
    if (!launcher->own || launcher->own->capacity < length) {
        mr_batch_memory_destroy(launcher->own);
        launcher->own = NULL;
        launcher->own = mr_batch_memory_create(launcher->device, length + length / 2, false);
    }
    launcher->memory = launcher->own;
    launcher->length = length;
}

void mr_segments_open(MrSegmentLauncher *launcher, MrStretch stretch, int32_t segments) {
    const MrRange window = window_of(launcher->recurrence, stretch, stretch.count);
    const int64_t rows = rows_length(launcher, segments);
    launcher->stretch = stretch;
    launcher->segments = segments;
    launcher->pitch = (int32_t)pitch_of(segments);
    launcher->is_uploaded = false;
    if (!is_host(launcher) && !stretch.batch) {
        launcher->input = rows;
        launcher->output = rows + mr_round_up(window.end - window.begin, ALIGNMENT);
        use_own_memory(launcher,
                       launcher->output + stretch.count * launcher->recurrence->rates.push);
        memcpy(launcher->memory->items + rows, stretch.input,
               sizeof(MrScalar) * (window.end - window.begin));
        return;
    }
    if (is_host(launcher)) {
        use_own_memory(launcher, rows);
        mr_segments_fetch_input(launcher->recurrence, stretch, stretch.count, &launcher->error);
    } else {
        launcher->memory = stretch.batch->memory;
        launcher->length = stretch.batch->length;
    }
    launcher->input = mr_place_of(launcher->memory->items, stretch.input);
    launcher->output = mr_place_of(launcher->memory->items, stretch.output);
}

void mr_segments_point(MrScalar *header, const MrScalar *input, const MrScalar *output) {
    mr_set_place(header + MR_SEGMENTS_INPUT, mr_place_of(header, input));
    mr_set_place(header + MR_SEGMENTS_OUTPUT, mr_place_of(header, output));
}

/* Lists the input that is not on the device yet, in two parts. */
static void list_uploads(const MrSegmentLauncher *launcher, MrTransfer *transfers) {
    const MrStretch *stretch = &launcher->stretch;
    const int32_t channel = launcher->recurrence->input;
    const MrRange window = window_of(launcher->recurrence, *stretch, stretch->count);
    const MrRange there = mr_overlap(window, stretch->batch && channel >= 0
                                                 ? stretch->batch->resident[channel].positions
                                                 : (MrRange){0});
    const int64_t shift = launcher->input - window.begin;
    transfers[0].range = (MrRange){launcher->input, mr_min(there.begin, window.end) + shift};
    transfers[1].range = (MrRange){there.end + shift, window.end + shift};
}

bool mr_segments_launch(MrSegmentLauncher *launcher, MrKeep keep, int64_t firings) {
    const MrPartition *partition = &launcher->partitions[keep];
    MrSubmitter **submitter = &launcher->submitters[keep];
    if (!mr_is_error(&launcher->error) && !*submitter &&
        !(*submitter = mr_submitter_create(launcher->device, partition, 1)))
        snprintf(launcher->error.text, sizeof launcher->error.text,
                 "a kernel that does not launch");
    if (mr_is_error(&launcher->error))
        return false;
    const int64_t stride = launcher->stretch.count / launcher->segments;
    const int32_t columns = launcher->recurrence->columns;
    const int64_t work_items =
        columns ? mr_divide_up(columns, partition->step) : launcher->segments;
    MrScalar *header = launcher->memory->items;
    header[MR_SEGMENTS_PITCH].i = launcher->pitch;
    header[MR_SEGMENTS_COUNT].i = (int32_t)work_items;
    header[MR_SEGMENTS_LENGTH].i = (int32_t)firings;
    header[MR_SEGMENTS_STRIDE].i = (int32_t)stride;
    mr_set_place(header + MR_SEGMENTS_INPUT,
                 launcher->input + (stride - firings) * launcher->recurrence->rates.pop);
    mr_set_place(header + MR_SEGMENTS_OUTPUT, launcher->output);
    const MrRange rows = {0, rows_length(launcher, launcher->segments)};
    MrTransfer transfers[] = {{rows, false}, {rows, true}, {{0}, false}, {{0}, false}};
    if (!launcher->is_uploaded)
        list_uploads(launcher, transfers + 2);
    launcher->is_uploaded = true;
    launcher->calls[keep].groups =
        mr_divide_up(work_items, (int64_t)partition->lanes * partition->group_size);
    launcher->launches[keep]++;
    const MrLaunch launch = {launcher->memory,
                             launcher->length,
                             1,
                             &launcher->calls[keep],
                             transfers,
                             .transfer_count = 4,
                             .is_brief = launcher->stretch.count <= launcher->brief_firings};
    launcher->error = mr_submission_wait(mr_submit(*submitter, &launch));
    return !mr_is_error(&launcher->error);
}

bool mr_segments_keep(MrSegmentLauncher *launcher, int64_t scalars) {
    const MrStretch *stretch = &launcher->stretch;
    const int32_t channel = launcher->recurrence->output;
    MrResident *resident = stretch->batch ? &stretch->batch->resident[channel] : NULL;
    const MrRange written = {stretch->write_at, stretch->write_at + scalars};
    const bool stays = launcher->device->copies && resident && resident->stays &&
                       resident->positions.begin == resident->positions.end;
    const int64_t left =
        stays ? mr_leave_resident(stretch->batch, channel, written).end - written.begin : 0;
    if (launcher->device->copies && left < scalars)
        mr_batch_memory_fetch(launcher->memory,
                              (MrRange){launcher->output + left, launcher->output + scalars},
                              &launcher->error);
    if (!is_host(launcher) && !stretch->batch)
        memcpy(stretch->output, launcher->memory->items + launcher->output,
               sizeof(MrScalar) * scalars);
    return stays;
}
