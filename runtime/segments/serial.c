/* What a segmenter runs in order on the host: plain loops, slices, and single firings as probes. */
#include "runtime/base/support.h"
#include "runtime/segments/segmenter.h"

#include <stdlib.h>
#include <string.h>

void mr_copy_state(const MrSegmenter *segmenter, MrScalar *target, const MrScalar *source) {
    memcpy(target, source, sizeof *target * segmenter->recurrence->state_length);
}

void mr_copy_fields(const MrSegmenter *segmenter, MrScalar *target, const MrScalar *source,
                    unsigned ways) {
    const MrRecurrence *recurrence = segmenter->recurrence;
    for (const MrField *field = recurrence->fields;
         field < recurrence->fields + recurrence->field_count; field++)
        if (ways & 1U << field->way)
            memcpy(target + field->first, source + field->first, sizeof *target * field->length);
}

bool mr_has_way(const MrSegmenter *segmenter, MrWay way) {
    for (int32_t i = 0; i < segmenter->recurrence->field_count; i++)
        if (segmenter->recurrence->fields[i].way == way)
            return true;
    return false;
}

void mr_advance(const MrRecurrence *recurrence, MrStretch *stretch, int64_t firings,
                int64_t pushed) {
    stretch->count -= firings;
    stretch->input += firings * recurrence->rates.pop;
    stretch->read_at += firings * recurrence->rates.pop;
    stretch->output += pushed;
    stretch->write_at += pushed;
}

bool mr_run_serial(MrSegmenter *segmenter, MrKeep keep, MrScalar *state, MrStretch *stretch) {
    const MrRecurrence *recurrence = segmenter->recurrence;
    MrScalar *header = segmenter->serial;
    MrScalar *rows = header + MR_SEGMENTS_HEADER;
    header[MR_SEGMENTS_PITCH].i = header[MR_SEGMENTS_COUNT].i = 1;
    header[MR_SEGMENTS_LENGTH].i = (int32_t)stretch->count;
    mr_segments_point(header, stretch->input, stretch->output);
    rows[MR_ROW_FAULT].i = rows[MR_ROW_FIRED].i = rows[MR_ROW_CURSOR].i = 0;
    mr_copy_state(segmenter, rows + MR_ROW_CELLS, state);
    recurrence->serial[keep](header, NULL, 0, 0);
    if (rows[MR_ROW_FAULT].i)
        return false;
    mr_copy_state(segmenter, state, rows + MR_ROW_CELLS);
    stretch->fired += rows[MR_ROW_FIRED].i;
    mr_advance(recurrence, stretch, stretch->count,
               recurrence->is_dynamic ? rows[MR_ROW_CURSOR].i
                                      : stretch->count * recurrence->rates.push);
    return true;
}

void mr_segmenter_redo(const MrRecurrence *recurrence, MrRedo *redo) {
    MrSegmenter segmenter;
    mr_segmenter_create(&segmenter, recurrence);
    mr_run_serial(&segmenter, MR_KEEP_ALL, redo->state, &redo->stretch);
    mr_segmenter_destroy(&segmenter);
}

typedef struct {
    MrSegmenter *segmenter;
    MrStretch firing;
} Probe;

static bool fire_once(void *context, MrScalar *state) {
    Probe probe = *(const Probe *)context;
    return mr_run_serial(probe.segmenter, MR_KEEP_STATE, state, &probe.firing);
}

static bool has_same_settings(const MrSegmenter *segmenter) {
    for (int32_t cell = 0; cell < segmenter->recurrence->state_length; cell++)
        if (segmenter->fields[cell]->way == MR_WAY_SETTING &&
            segmenter->state[cell].i != segmenter->measured_at[cell].i)
            return false;
    return true;
}

bool mr_measure_maps(MrSegmenter *segmenter, MrStretch stretch, MrDeviceError *error) {
    enum { SLOW_FADING = 1 << 13 }; /* firings; a shorter memory gathers little error */
    const int32_t length = segmenter->recurrence->state_length;
    if (segmenter->is_measured && has_same_settings(segmenter))
        return true;
    MrScalar *trial = MR_NEW(MrScalar, length);
    Probe probe = {segmenter, stretch};
    probe.firing.count = 1;
    if (segmenter->jumped.count + segmenter->scanned.count)
        mr_segments_fetch_input(segmenter->recurrence, stretch, 1, error);
    segmenter->is_measured =
        !mr_is_error(error) &&
        mr_affine_measure(&segmenter->jumped, segmenter->state, trial, length, fire_once, &probe) &&
        mr_affine_measure(&segmenter->scanned, segmenter->state, trial, length, fire_once, &probe);
    if (segmenter->is_measured)
        segmenter->fading = mr_affine_fading(&segmenter->scanned);
    if (segmenter->is_measured && segmenter->fading.firings > SLOW_FADING)
        mr_affine_refine(&segmenter->scanned, segmenter->state, trial, length, fire_once, &probe);
    free(trial);
    mr_copy_state(segmenter, segmenter->measured_at, segmenter->state);
    return segmenter->is_measured;
}
