/* The last stage of a run: files, and prints in order of iteration and then of position. */
#include "runtime/base/support.h"
#include "runtime/launch/device_portions.h"
#include "runtime/launch/packing.h"
#include "runtime/report/timing.h"
#include "runtime/schedule/pipeline.h"

#include <stdlib.h>
#include <string.h>

/* `size` is that of all their text. */
static bool write_merged(const MrRun *run, const MrBatch *batch, const MrPrinted *const *printers,
                         int32_t count, size_t size) {
    char *merged = MR_NEW(char, size);
    int64_t *taken = MR_NEW(int64_t, count);
    int64_t length = 0;
    const int64_t last = batch->fault.site ? batch->faulty_iteration + 1 : batch->last;
    for (int64_t part = 0; part <= mr_max(0, last - batch->first); part++) {
        for (int32_t i = 0; i < count; i++) {
            const int64_t more = printers[i]->ends[part] - taken[i];
            if (more <= 0)
                continue;
            memcpy(merged + length, printers[i]->text + taken[i], more);
            length += more;
            taken[i] += more;
        }
    }
    const bool written = mr_file_print(run->files.prints, merged, length);
    free(taken);
    free(merged);
    return written;
}

static bool write_prints(const MrRun *run, MrBatch *batch) {
    const MrProgram *program = run->program;
    const MrPrinted **printers = MR_NEW(const MrPrinted *, program->node_count);
    int32_t count = 0;
    size_t size = 0;
    bool is_whole = true;
    for (MrPrinted *printed = batch->printed; printed < batch->printed + program->node_count;
         printed++) {
        if (!printed->stream)
            continue;
        is_whole = is_whole && mr_printed_flush(printed);
        printers[count++] = printed;
        size += printed->size;
    }
    /* Merging visits every iteration, which costs as much as a light filter. */
    const bool is_in_order = count == 1 && !batch->fault.site;
    const bool written =
        is_whole &&
        (is_in_order ? mr_file_print(run->files.prints, printers[0]->text, (int64_t)size)
                     : write_merged(run, batch, printers, count, size));
    free(printers);
    return written;
}

static bool write_positions(MrFile *file, MrBatch *batch, MrRange positions) {
    const MrProgram *program = file->files->program;
    const int32_t channel = file->node->channels[0];
    if (batch->resident[channel].stays)
        return mr_write_device_portion(file, batch, positions);
    /* A channel straight from a reader can borrow only that one's portion. */
    if (!mr_is_lent(batch, channel) ||
        program->nodes[program->channels[channel].flow.producer].kind == MR_READER)
        return mr_write_positions(file, batch, positions);
    file->portion->position = positions.end;
    return true;
}

static bool write_items(const MrRun *run, MrBatch *batch) {
    const MrProgram *program = run->program;
    if (run->files.prints->path && !write_prints(run, batch))
        return false;
    for (int32_t id = 0; id < program->node_count; id++) {
        const MrNode *node = &program->nodes[id];
        if (node->kind != MR_WRITER || batch->to[id] <= batch->from[id])
            continue;
        run->files.list[id].threads = mr_file_threads(batch->worker);
        const MrFlow *flow = mr_input_of(program, node, 0);
        if (!write_positions(&run->files.list[id], batch,
                             (MrRange){mr_flow_consumed(flow, batch->from[id]),
                                       mr_flow_consumed(flow, batch->to[id])}))
            return false;
    }
    return true;
}

static bool write_batch(MrRun *run, MrBatch *batch) {
    const double start = mr_seconds();
    const bool is_written = !batch->is_lost && write_items(run, batch);
    mr_note_writing(run, start);
    if (is_written)
        memcpy(run->fired, batch->to, sizeof *batch->to * run->program->node_count);
    if (is_written && batch->fault.site) {
        mr_hide_progress(run);
        mr_report_fault_of(&run->program->nodes[batch->faulty_node], &batch->fault);
    }
    return is_written && !batch->fault.site;
}

MrRunStatus mr_run_pipeline(MrRun *run, MrRange iterations) {
    if (!run->pipeline)
        run->pipeline = mr_pipeline_create(run, iterations, NULL, NULL);
    bool ok = true;
    for (bool is_last = false; ok && !is_last;) {
        MrBatch *batch = mr_pipeline_take(run->pipeline);
        if (!batch)
            return MR_RUN_PAUSED;
        ok = write_batch(run, batch);
        is_last = batch->is_last;
        mr_pipeline_give_back(run->pipeline, batch, !ok);
    }
    mr_close_pipeline(run);
    return ok && !run->files.has_failed ? MR_RUN_ENDED : MR_RUN_FAILED;
}
