/* An item is consumed once it, and all that is made from it, has been popped. What lies beyond a
 * dynamic rate or round a feedback loop does not count. */
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_followed(const MrFlow *flow) {
    return !mr_flow_is_dynamic(flow) && flow->producer < flow->consumer && flow->steady.pop > 0 &&
           flow->steady.push > 0;
}

static int64_t firings_to_consume(const MrFlow *flow, int64_t scalars) {
    return scalars <= flow->first.pop
               ? scalars > 0
               : 1 + mr_divide_up(scalars - flow->first.pop, flow->steady.pop);
}

int64_t mr_count_padded(const MrFile *file, int64_t items) {
    const MrProgram *program = file->files->program;
    int64_t *firings = MR_NEW(int64_t, program->node_count);
    const int32_t reader = (int32_t)(file->node - program->nodes);
    firings[reader] = items;
    for (int32_t id = reader; id < program->node_count; id++) {
        for (int32_t port = 0; firings[id] && port < program->nodes[id].output_count; port++) {
            const MrFlow *flow = mr_output_of(program, &program->nodes[id], port);
            if (is_followed(flow))
                firings[flow->consumer] =
                    mr_max(firings[flow->consumer],
                           firings_to_consume(flow, mr_flow_produced(flow, firings[id])));
        }
    }
    for (int32_t id = program->node_count - 1; id >= reader; id--) {
        for (int32_t port = 0; port < program->nodes[id].output_count; port++) {
            const MrFlow *flow = mr_output_of(program, &program->nodes[id], port);
            if (is_followed(flow))
                firings[id] =
                    mr_max(firings[id], mr_flow_firings_to_produce(
                                            flow, mr_flow_needed(flow, firings[flow->consumer])));
        }
    }
    const int64_t padded = firings[reader];
    free(firings);
    return padded;
}

/* By node, for the caller to free: a reader's items that were not consumed. */
static int64_t *list_unconsumed(const MrFiles *files, const int64_t *fired) {
    const MrProgram *program = files->program;
    int64_t *done = MR_NEW(int64_t, program->node_count);
    int64_t *unconsumed = MR_NEW(int64_t, program->node_count);
    for (int32_t id = program->node_count - 1; id >= 0; id--) {
        done[id] = fired[id];
        for (int32_t port = 0; port < program->nodes[id].output_count; port++) {
            const MrFlow *flow = mr_output_of(program, &program->nodes[id], port);
            const int64_t popped = mr_flow_consumed(flow, done[flow->consumer]);
            if (is_followed(flow))
                done[id] =
                    mr_min(done[id], mr_max(0, mr_flow_firings_to_produce(flow, popped + 1) - 1));
        }
        if (program->nodes[id].kind == MR_READER)
            unconsumed[id] = mr_max(0, fired[id] - files->list[id].padding - done[id]);
    }
    free(done);
    return unconsumed;
}

int64_t mr_count_unconsumed(const MrFiles *files, const int64_t *fired) {
    int64_t *unconsumed = list_unconsumed(files, fired);
    int64_t total = 0;
    for (int32_t id = 0; id < files->program->node_count; id++)
        total += unconsumed[id];
    free(unconsumed);
    return total;
}

/* An input that fed the run to its end leaves less than a window and an iteration. A run on demand
 * reads only what it wants, so the file itself may have to show that there is more. */
static bool has_surplus(MrFile *input, int64_t unconsumed) {
    const int64_t least = input->node->startup + mr_max(1, input->node->repetitions);
    if (unconsumed < least && (input->files->program->part_count || input->portion) &&
        !input->is_live && !input->has_ended) {
        MrScalar *items = MR_NEW(MrScalar, least * input->width * mr_file_words(input));
        unconsumed += mr_file_read_items(input, items, least, least);
        free(items);
    }
    return unconsumed >= least;
}

void mr_warn_of_unequal_inputs(MrFiles *files, const int64_t *fired) {
    int64_t *unconsumed = list_unconsumed(files, fired);
    const MrFile *shortest = NULL;
    for (MrFile *file = files->list; file < files->prints && !shortest; file++)
        if (file->has_ended && !has_surplus(file, unconsumed[file - files->list]))
            shortest = file;
    for (MrFile *file = files->list; file < files->prints && shortest; file++)
        if (file->path && !file->is_output && file != shortest &&
            has_surplus(file, unconsumed[file - files->list]))
            mr_warning("%s ended after %" PRId64 " items, so the rest of %s was left out",
                       mr_file_name(shortest), fired[shortest - files->list] - shortest->padding,
                       mr_file_name(file));
    free(unconsumed);
}
