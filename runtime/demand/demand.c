/* The loop of a run on demand: what fires next, when more iterations fall due, and when it ends. */
#include "runtime/demand/demand.h"

#include "runtime/base/support.h"

enum { WORTH_WRITING = 1 << 16 };           /* bytes, or scalars */
static const double longest_silence = 0.02; /* seconds */

/* STARVED means that the input that it needs lies beyond a portion. */
typedef enum { GOES_ON, FINISHED, FAULTED, STALLED, STARVED } Outcome;

static bool is_whole(MrDemand *demand, const MrPrinted *printed) {
    const bool is_flushed = mr_printed_flush(printed);
    demand->is_lost |= !is_flushed;
    return is_flushed;
}

/* An iteration's prints are ordered by their filters' positions in the graph, so until it ends,
 * only those of the first filter that prints may be written. */
static void collect_prints(MrDemand *demand, bool from_all) {
    for (const MrProgress *node = demand->nodes; node < demand->nodes + demand->program->node_count;
         node++) {
        if (!node->printed.stream)
            continue;
        if (is_whole(demand, &node->printed) && node->printed.size) {
            fwrite(node->printed.text, node->printed.size, 1, demand->text.stream);
            rewind(node->printed.stream);
        }
        if (!from_all)
            return;
    }
}

/* Writes each output that has at least so much waiting. */
static void write_outputs(MrDemand *demand, int64_t least) {
    const MrProgram *program = demand->program;
    MrFiles *files = &demand->run->files;
    collect_prints(demand, false);
    if (!demand->is_lost && is_whole(demand, &demand->text) &&
        (int64_t)demand->text.size >= least) {
        const double start = mr_seconds();
        demand->is_lost =
            !mr_file_print(files->prints, demand->text.text, (int64_t)demand->text.size);
        mr_note_writing(demand->run, start);
        rewind(demand->text.stream);
    }
    for (int32_t id = 0; id < program->node_count && !demand->is_lost; id++) {
        const MrNode *node = &program->nodes[id];
        if (node->kind != MR_WRITER)
            continue;
        MrChannelBuffer *buffer = &demand->buffers[node->channels[0]];
        const int64_t count =
            mr_flow_consumed(mr_input_of(program, node, 0), demand->fired[id]) - buffer->keep;
        if (count < least)
            continue;
        const double start = mr_seconds();
        demand->is_lost = !mr_file_write_scalars(
            &files->list[id], mr_view_at(demand->views[node->channels[0]], buffer->keep), count);
        mr_note_writing(demand->run, start);
        buffer->keep += count;
    }
}

static bool is_in_kernel(const MrProgram *program, int32_t id) {
    const int32_t region = program->nodes[id].region;
    return region >= 0 && program->regions[region].parallel;
}

static void note_host_time(MrDemand *demand, double started, bool has_fired) {
    const double ended = mr_seconds();
    demand->run->host_seconds += ended - started;
    if (has_fired)
        mr_timeline_add(demand->run->timeline, (MrSpan){MR_TRACK_HOST, -1, 0, "sequential filters",
                                                        started, .end = ended});
}

/* Sequential nodes fire first, until none can, so that each launch gets as long a range as it can.
 */
static bool fire_ahead(MrDemand *demand) {
    const MrProgram *program = demand->program;
    const double started = mr_seconds();
    bool moved = false;
    for (bool again = true; again && demand->overfull < 0; moved |= again) {
        again = false;
        for (int32_t id = 0; id < program->node_count; id++)
            if (!demand->nodes[id].is_exact && program->nodes[id].kind != MR_READER &&
                !program->nodes[id].is_in_front && !is_in_kernel(program, id))
                again |= mr_step_node(demand, id);
        if (again)
            write_outputs(demand, WORTH_WRITING);
    }
    note_host_time(demand, started, moved);
    for (int32_t region = 0; region < program->region_count; region++)
        if (program->regions[region].parallel &&
            !program->nodes[demand->run->stages[region].nodes[0]].is_in_front)
            moved |= mr_step_region(demand, &demand->run->stages[region]);
    return moved;
}

/* The earliest fault in a firing that the run needs, or -1. */
static int32_t find_fault(const MrDemand *demand) {
    int32_t found = -1;
    for (int32_t id = 0; id < demand->program->node_count; id++) {
        if (!demand->nodes[id].fault.site || demand->nodes[id].must <= demand->fired[id])
            continue;
        const MrNode *nodes = demand->program->nodes;
        if (found < 0 || nodes[id].part != nodes[found].part ||
            mr_iteration_of(&nodes[id], demand->fired[id]) <
                mr_iteration_of(&nodes[found], demand->fired[found]))
            found = id;
    }
    return found;
}

/* Whether both are in one part, and the first has completed more of its iterations. */
static bool is_ahead_of(const MrDemand *demand, int32_t id, int32_t other) {
    const MrNode *nodes = demand->program->nodes;
    return nodes[id].part == nodes[other].part &&
           mr_iteration_of(&nodes[id], demand->fired[id]) >
               mr_iteration_of(&nodes[other], demand->fired[other]);
}

/* Whether the run cannot do without a suspended node. A fault, or the end of a reader's input, may
 * cut the run short of the iterations that are due. `reader` is about to wait for input, or is -1.
 */
static bool is_awaited(const MrDemand *demand, int32_t id, int32_t reader) {
    if (reader >= 0 && mr_holds_back_calls(demand, id))
        return true;
    const int32_t faulty = find_fault(demand);
    return demand->fired[id] < demand->nodes[id].must &&
           (faulty < 0 || !is_ahead_of(demand, id, faulty)) &&
           (reader < 0 || demand->is_fed[id] || is_ahead_of(demand, reader, id) ||
            demand->program->nodes[id].part != demand->program->nodes[reader].part);
}

static bool resume_awaited(MrDemand *demand, int32_t reader) {
    bool resumed = false;
    for (int32_t id = 0; id < demand->program->node_count; id++) {
        if (!demand->nodes[id].is_suspended || !is_awaited(demand, id, reader))
            continue;
        const double started = mr_seconds();
        mr_resume_node(demand, id);
        note_host_time(demand, started, true);
        resumed = true;
    }
    return resumed;
}

/* A read may wait for long, so it comes when nothing else can go on, after the output so far. It
 * gives FINISHED if no input is wanted. */
static Outcome read_input(MrDemand *demand) {
    Outcome outcome = FINISHED;
    const MrNode *nodes = demand->program->nodes;
    bool wants_front = false;
    for (int32_t id = 0; id < demand->program->node_count; id++)
        wants_front |= nodes[id].is_in_front && demand->nodes[id].must > demand->fired[id];
    for (int32_t id = 0; id < demand->program->node_count; id++) {
        if (nodes[id].kind != MR_READER ||
            !(nodes[id].is_in_front ? wants_front : demand->nodes[id].must > demand->fired[id]))
            continue;
        write_outputs(demand, 1);
        if ((demand->run->files.list[id].is_live && resume_awaited(demand, id)) ||
            (nodes[id].is_in_front ? mr_step_front(demand) : mr_step_reader(demand, id)) ||
            resume_awaited(demand, id))
            return GOES_ON;
        outcome = STARVED;
    }
    return outcome;
}

/* Nodes that never fire ahead go one at a time, and only when nothing else can fire, so that every
 * plan gives their effects the same order. */
static bool fire_exactly(MrDemand *demand) {
    for (int32_t id = 0; id < demand->program->node_count; id++)
        if (demand->nodes[id].is_exact && mr_step_node(demand, id))
            return true;
    return false;
}

/* Returns whether any node is behind. */
static bool survey_parts(MrDemand *demand) {
    const MrProgram *program = demand->program;
    for (MrPartProgress *part = demand->parts; part < demand->parts + program->part_count; part++)
        part->is_behind = part->is_backed_up = part->is_fed = part->has_more = false;
    bool is_behind = false;
    for (int32_t id = 0; id < program->node_count; id++) {
        const MrNode *node = &program->nodes[id];
        MrPartProgress *part = &demand->parts[node->part];
        const bool matters =
            mr_has_effect(node) || (demand->limits[id] != MR_UNLIMITED && !node->is_dynamic);
        part->is_behind |= demand->fired[id] < demand->nodes[id].must;
        part->is_fed |= demand->is_fed[id];
        part->has_more |= demand->is_fed[id] && (matters || part->whole == MR_UNLIMITED) &&
                          !mr_has_ended(demand, id);
        is_behind |= part->is_behind;
    }
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        if (mr_flow_is_dynamic(flow) &&
            demand->buffers[id].available - demand->buffers[id].keep > WORTH_WRITING)
            demand->parts[program->nodes[flow->producer].part].is_backed_up = true;
    }
    return is_behind;
}

/* When the sinks have had all the input, a filter with an effect still fires on what is left. */
static bool count_unfinished_parts(MrDemand *demand) {
    bool found = false;
    for (int32_t id = 0; id < demand->program->node_count; id++) {
        const MrNode *node = &demand->program->nodes[id];
        MrPartProgress *part = &demand->parts[node->part];
        if (part->is_counted || !demand->is_fed[id] || !mr_has_effect(node) ||
            demand->limits[id] == MR_UNLIMITED || mr_has_ended(demand, id))
            continue;
        part->is_counted = found = true;
    }
    return found;
}

/* A part whose items pile up for another waits for that one, unless there is no other to go on. */
static bool advance(MrDemand *demand) {
    const MrProgram *program = demand->program;
    const int64_t limit = demand->run->options->iterations;
    bool is_fed = false;
    bool has_input = false;
    for (const MrPartProgress *part = demand->parts; part < demand->parts + program->part_count;
         part++) {
        is_fed |= part->is_counted && part->is_fed;
        has_input |= part->is_counted && part->has_more;
    }
    if (demand->run->files.is_stopping && !is_fed)
        return false;
    if (is_fed && !has_input)
        return count_unfinished_parts(demand);
    bool advanced = false;
    for (int is_patient = !program->in_lockstep; is_patient >= 0 && !advanced; is_patient--) {
        for (int32_t id = 0; id < program->part_count; id++) {
            MrPartProgress *part = &demand->parts[id];
            if (!part->is_counted || part->due == limit || (part->is_fed && !part->has_more) ||
                (is_patient && part->is_backed_up))
                continue;
            part->due += mr_min(program->in_lockstep ? 1 : demand->batch.worker->batch_sizes[id],
                                limit - part->due);
            advanced = true;
        }
    }
    return advanced;
}

/* A firing in a feedback loop may be waiting for items that it has itself pushed. */
static bool publish_unfinished(const MrDemand *demand) {
    for (const MrProgress *node = demand->nodes; node < demand->nodes + demand->program->node_count;
         node++)
        if (node->dynamic && mr_dynamic_publish(node->dynamic))
            return true;
    return false;
}

/* The device may have failed. */
static void choose_worker(MrDemand *demand) {
    MrWorker *worker = mr_pool_first(&demand->run->pool);
    if (worker == demand->batch.worker)
        return;
    mr_batch_destroy(&demand->batch, demand->program);
    mr_worker_create_batch(worker, demand->program, &demand->batch);
}

/* A run with no input to drain need not wait for a slow firing after Ctrl-C. */
static bool is_interrupted(const MrDemand *demand) {
    bool is_slow = false;
    for (int32_t id = 0; demand->run->files.is_stopping && id < demand->program->node_count; id++) {
        if (demand->is_fed[id])
            return false;
        is_slow |= demand->nodes[id].is_suspended && is_awaited(demand, id, -1);
    }
    return is_slow;
}

static Outcome take_turn(MrDemand *demand) {
    choose_worker(demand);
    mr_find_wants(demand);
    if (demand->overfull >= 0)
        return STALLED;
    const Outcome reading = fire_ahead(demand) ? GOES_ON : read_input(demand);
    if (reading != FINISHED)
        return reading == STARVED && find_fault(demand) >= 0 ? FAULTED : reading;
    if (is_interrupted(demand))
        return FINISHED;
    if (resume_awaited(demand, -1) || fire_exactly(demand))
        return GOES_ON;
    if (find_fault(demand) >= 0)
        return FAULTED;
    if (survey_parts(demand))
        return publish_unfinished(demand) ? GOES_ON : STALLED;
    collect_prints(demand, true);
    return advance(demand) ? GOES_ON : FINISHED;
}

static bool must_pause(const MrRun *run) {
    for (const MrFile *file = run->files.list; file < run->files.prints; file++)
        if (file->is_output && mr_has_backlog(file))
            return true;
    return mr_must_stop(&run->services);
}

static Outcome run_turns(MrDemand *demand) {
    Outcome outcome = GOES_ON;
    for (double written_at = mr_seconds();
         outcome == GOES_ON && !demand->is_lost && !must_pause(demand->run);) {
        outcome = take_turn(demand);
        const double now = mr_seconds();
        const bool is_due = demand->run->control || now - written_at > longest_silence;
        written_at = is_due ? now : written_at;
        if (is_due)
            mr_take_calls(demand);
        write_outputs(demand, is_due ? 1 : WORTH_WRITING);
    }
    return outcome;
}

MrRunStatus mr_run_on_demand(MrRun *run) {
    if (!run->demand)
        run->demand = mr_demand_create(run);
    MrDemand *demand = run->demand;
    const Outcome outcome = run_turns(demand);
    if ((outcome == GOES_ON || outcome == STARVED) && !demand->is_lost) {
        mr_pause_front(demand);
        write_outputs(demand, 1);
        if (!demand->is_lost)
            return MR_RUN_PAUSED;
    }
    collect_prints(demand, true);
    write_outputs(demand, 1);
    mr_hide_progress(run);
    if (outcome == FAULTED)
        mr_report_fault_of(&demand->program->nodes[find_fault(demand)],
                           &demand->nodes[find_fault(demand)].fault);
    else if (outcome == STALLED)
        mr_report_stall(demand);
    mr_close_front(demand);
    return outcome == FINISHED && !demand->is_lost && !run->files.has_failed ? MR_RUN_ENDED
                                                                             : MR_RUN_FAILED;
}
