#include "runtime/launch/batch.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"

#include <stdlib.h>

enum { ALIGNMENT = 32 }; /* scalars: what devices ask of a buffer */

void mr_printed_open(MrPrinted *printed) {
    printed->stream = mr_open_printed(&printed->text, &printed->size);
    if (!printed->stream)
        mr_give_up("out of memory", "for printed text");
}

void mr_printed_close(const MrPrinted *printed) {
    if (printed->stream)
        fclose(printed->stream);
    free(printed->text);
    free(printed->ends);
}

bool mr_printed_flush(const MrPrinted *printed) {
    return (fflush(printed->stream) == 0 && !ferror(printed->stream)) ||
           mr_error("out of memory for printed text");
}

void mr_batch_create(MrBatch *batch, const MrProgram *program, const MrBatchLayout *layout,
                     int64_t longest) {
    *batch = (MrBatch){.from = MR_NEW(int64_t, program->node_count),
                       .to = MR_NEW(int64_t, program->node_count),
                       .views = MR_NEW(MrView, program->channel_count),
                       .loans = MR_NEW(MrRange, program->channel_count),
                       .packed = MR_NEW(MrPacked, program->channel_count),
                       .ends = MR_NEW(int64_t, program->channel_count),
                       .resident = MR_NEW(MrResident, program->channel_count),
                       .redos = MR_NEW(MrRedo, program->channel_count),
                       .takes_mapping = MR_NEW(bool, program->channel_count),
                       .keep = MR_NEW(int64_t, program->channel_count),
                       .layout = layout,
                       .printed = MR_NEW(MrPrinted, program->node_count)};
    for (int32_t id = 0; id < program->node_count; id++) {
        MrPrinted *printed = &batch->printed[id];
        if (!program->nodes[id].prints || program->part_count)
            continue;
        mr_printed_open(printed);
        printed->ends = MR_NEW(int64_t, longest + 1);
    }
}

void mr_batch_destroy(MrBatch *batch, const MrProgram *program) {
    if (!batch->printed)
        return;
    for (int32_t id = 0; id < program->node_count; id++)
        mr_printed_close(&batch->printed[id]);
    free(batch->from);
    free(batch->to);
    free(batch->views);
    free(batch->loans);
    free(batch->packed);
    free(batch->ends);
    free(batch->resident);
    for (int32_t id = 0; id < program->channel_count; id++)
        free(batch->redos[id].state);
    free(batch->redos);
    free(batch->folded);
    free(batch->takes_mapping);
    free(batch->keep);
    mr_batch_memory_destroy(batch->memory);
    free(batch->printed);
    *batch = (MrBatch){0};
}

static void choose_mapped_views(MrBatch *batch, const MrProgram *program, const MrRange *spans) {
    enum { MOST_MAPPED = 64 }; /* whose room must stay within the 32-bit offsets of kernels */
    int32_t count = 0;
    for (int32_t id = 0; id < program->channel_count; id++) {
        batch->takes_mapping[id] =
            batch->layout->maps_input && count < MOST_MAPPED &&
            program->nodes[program->channels[id].flow.producer].kind == MR_READER &&
            spans[id].end - spans[id].begin >= MR_SHORTEST_MAPPING / (int64_t)sizeof(MrScalar);
        count += batch->takes_mapping[id];
    }
}

/* Places the views that take mappings, or else the others, after `length` scalars, and returns the
 * new length. The first new scalar of each view is aligned, so that vector stores do not straddle
 * cache lines. A view that takes a mapping lies as mr_file_map needs it to. */
static int64_t place_views(MrBatch *batch, const MrProgram *program, const MrRange *spans,
                           MrScalar *items, bool mapped, int64_t length) {
    const int64_t *margins = batch->layout->margins;
    const int64_t room = mapped ? MR_HUGE_PAGE_BYTES / sizeof(MrScalar) : 0;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const MrRange span = spans[id];
        if (span.end < 0 || mr_is_folded_away(program, flow) || mr_is_lent(batch, id) ||
            batch->takes_mapping[id] != mapped)
            continue;
        const int64_t history =
            !batch->has_halos ? 0
                              : mr_flow_produced(flow, batch->from[flow->producer]) - span.begin;
        length = mr_round_up(length + room + margins[id] + history, ALIGNMENT) - history;
        if (items) {
            const int64_t address = (int64_t)((uintptr_t)(items + length) / sizeof *items);
            const int64_t shift = mapped ? (span.begin - address) & (room - 1) : 0;
            batch->views[id] = (MrView){items + length + shift, span.begin};
        }
        batch->ends[id] = span.end;
        length += 2 * room + span.end - span.begin + margins[id];
        batch->packed[id].offset = length;
        length += mr_packed_length(&batch->packed[id], span.end - span.begin);
    }
    return length;
}

/* No kernel reads these, and most of their pages are never touched. */
static void place_folded_views(MrBatch *batch, const MrProgram *program, const MrRange *spans) {
    int64_t length = 0;
    for (int32_t id = 0; id < program->channel_count; id++)
        if (spans[id].end >= 0 && mr_is_folded_away(program, &program->channels[id].flow))
            length += spans[id].end - spans[id].begin;
    if (!batch->folded || length > batch->folded_capacity) {
        free(batch->folded);
        batch->folded = NULL;
        batch->folded = MR_NEW(MrScalar, batch->folded_capacity = length + length / 8);
    }
    MrScalar *next = batch->folded;
    for (int32_t id = 0; id < program->channel_count; id++) {
        if (spans[id].end < 0 || !mr_is_folded_away(program, &program->channels[id].flow))
            continue;
        batch->views[id] = (MrView){next, spans[id].begin};
        next += spans[id].end - spans[id].begin;
    }
}

/* Margins and the channels inside kernels are seldom touched. */
static bool is_mostly_used(const MrBatch *batch, const MrProgram *program, const MrRange *spans,
                           int64_t length) {
    int64_t used = 0;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        if (spans[id].end >= 0 && !mr_is_fused_away(program, flow) &&
            !mr_is_folded_away(program, flow) && !mr_is_lent(batch, id) &&
            !batch->takes_mapping[id])
            used += spans[id].end - spans[id].begin;
    }
    return 4 * used > 3 * length;
}

void mr_batch_lay_out(MrBatch *batch, const MrProgram *program, const MrRange *spans) {
    const int64_t header = batch->layout->header_length;
    choose_mapped_views(batch, program, spans);
    const int64_t unmapped = place_views(batch, program, spans, NULL, false, header);
    batch->length =
        mr_round_up(place_views(batch, program, spans, NULL, true, unmapped), ALIGNMENT);
    if (!batch->memory || batch->length > batch->memory->capacity) {
        int64_t capacity = batch->length + batch->length / 8 + 1;
        /* Pinning takes longer than many transfers, so it must be rare. */
        if (batch->layout->device && batch->layout->device->copies)
            capacity =
                mr_max(capacity + batch->spare, batch->memory ? 2 * batch->memory->capacity : 0);
        mr_batch_memory_destroy(batch->memory);
        batch->memory = NULL;
        batch->memory =
            mr_batch_memory_create(batch->layout->device, capacity, batch->layout->maps_input);
        batch->items = batch->memory->items;
        if (is_mostly_used(batch, program, spans, unmapped))
            mr_batch_memory_use_huge_pages(batch->memory, capacity - (batch->length - unmapped));
    }
    place_views(batch, program, spans, batch->items, false, header);
    place_views(batch, program, spans, batch->items, true, unmapped);
    place_folded_views(batch, program, spans);
}

void mr_batch_fault(MrBatch *batch, const MrProgram *program, int32_t node, int64_t firing,
                    MrFault fault) {
    const int64_t iteration = mr_iteration_of(&program->nodes[node], firing);
    if (!batch->fault.site || iteration < batch->faulty_iteration ||
        (iteration == batch->faulty_iteration && node < batch->faulty_node)) {
        batch->fault = fault;
        batch->faulty_node = node;
        batch->faulty_iteration = iteration;
    }
    batch->is_last = true;
    batch->to[node] = firing;
    for (int32_t id = 0; id < program->node_count; id++)
        batch->to[id] =
            mr_max(batch->from[id],
                   mr_min(batch->to[id], mr_node_firings(&program->nodes[id], iteration + 1)));
    mr_limit_by_inputs(program, batch->to);
}
