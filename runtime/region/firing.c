#include "runtime/region/firing.h"

#include "runtime/base/support.h"
#include "runtime/convolve/convolver.h"

#include <stdlib.h>
#include <string.h>

struct MrAllocation {
    MrAllocation *older;
    MrScalar memory[];
};

MrBlock mr_allocate(MrFiring *firing, int32_t length) {
    MrAllocation *allocation = mr_zeroed(1, sizeof *allocation + sizeof(MrScalar) * length);
    allocation->older = firing->allocations;
    firing->allocations = allocation;
    return (MrBlock){firing, allocation->memory};
}

static void release_newest(MrFiring *firing) {
    MrAllocation *newest = firing->allocations;
    firing->allocations = newest->older;
    free(newest);
}

void mr_release(const MrBlock *block) {
    release_newest(block->firing);
}

void mr_release_all(MrFiring *firing) {
    while (firing->allocations)
        release_newest(firing);
}

static void fire_one_by_one(MrFire *fire, const MrRules *rules, MrFiring *firing) {
    for (int64_t done = 0; done < firing->count; done++) {
        firing->completed = (int32_t)done;
        firing->tapes = (MrTapes){firing->input + done * rules->least.pop,
                                  firing->output + done * rules->least.push, .behind = INT32_MAX,
                                  .rules = rules};
        fire(firing);
        mr_finish_tapes(firing, &firing->tapes);
    }
}

/* The fault only unwinds the run. A library reports the interruption in its place. */
static void stop_if_asked(MrFiring *firing) {
    static const MrSite nowhere = {MR_FAULT_ASSERTION, {.file = "", .text = ""}};
    if (mr_must_stop(firing->services))
        mr_fault(firing, &nowhere, 0, 0);
}

bool mr_run_phase(const MrNode *node, int32_t phase, MrFiring *firing) {
    static const MrRules of_handlers = {.most.peek = MR_ANY_RATE};
    firing->tables = node->tables;
    firing->phase = phase;
    firing->poll = firing->poll ? firing->poll : stop_if_asked;
    firing->completed = 0;
    if (setjmp(firing->escape)) {
        mr_release_all(firing);
        return false;
    }
    if (!node->rules) {
        node->phases[phase](firing);
    } else if (phase >= MR_FIRST_HANDLER || !node->is_dynamic) {
        fire_one_by_one(node->phases[phase],
                        phase >= MR_FIRST_HANDLER ? &of_handlers : &node->rules[phase], firing);
    } else if (firing->count > 1) {
        node->fire_several(firing);
    } else {
        node->phases[phase](firing);
        mr_finish_tapes(firing, &firing->tapes);
    }
    return true;
}

/* A handler reads its arguments as a tape. */
bool mr_run_handler(const MrNode *node, MrMessage message, MrFiring *firing) {
    MrScalar nothing = {0};
    firing->input = message.arguments;
    firing->output = &nothing;
    firing->count = 1;
    const bool ran = mr_run_phase(node, MR_FIRST_HANDLER + message.handler, firing);
    firing->output = NULL;
    return ran;
}

void mr_seek(const MrNode *node, int64_t number, MrFiring *firing) {
    if (!node->restart.period)
        return;
    const MrScalar clock[] = {{.i = (int32_t)(number % node->restart.period)},
                              {.i = (int32_t)number},
                              {.i = (int32_t)(number >> MR_EPOCH_BITS)}};
    mr_run_handler(node, (MrMessage){.handler = node->handler_count, .arguments = clock}, firing);
}

static void point_at_tapes(const MrProgram *program, const MrNode *node, const MrView *views,
                           int64_t from, MrScalar *nothing, MrFiring *firing) {
    firing->input = node->input_count
                        ? mr_view_at(views[node->channels[0]],
                                     mr_flow_consumed(mr_input_of(program, node, 0), from))
                        : nothing;
    firing->output = node->output_count
                         ? mr_view_at(views[node->channels[node->input_count]],
                                      mr_flow_produced(mr_output_of(program, node, 0), from))
                         : nothing;
}

bool mr_fire_gang(const MrProgram *program, MrGang gang, const MrView *views, const int64_t *fired,
                  MrScalar *const *states, int32_t count) {
    MrScalar nothing = {0};
    MrFiring members[MR_GANG_SIZE];
    for (int lane = 0; lane < MR_GANG_SIZE; lane++) {
        const int32_t id = gang.members[lane];
        members[lane] =
            (MrFiring){.state = states[id], .tables = program->nodes[id].tables, .count = count};
        point_at_tapes(program, &program->nodes[id], views, fired[id], &nothing, &members[lane]);
    }
    gang.fire(members);
    return members->count != 0;
}

static int64_t fire_filter(const MrProgram *program, const MrNode *node, const MrView *views,
                           int64_t from, int64_t to, MrFiring *firing) {
    MrScalar nothing = {0};
    firing->node = (int32_t)(node - program->nodes);
    while (from < to) {
        const int32_t phase = mr_phase_of(node, from);
        firing->first = from;
        point_at_tapes(program, node, views, from, &nothing, firing);
        firing->count = phase == MR_PREWORK ? 1 : (int32_t)mr_min(to - from, INT32_MAX);
        if (firing->convolver && phase == MR_WORK)
            mr_convolve(firing->convolver, from, firing->count, firing->input, firing->output);
        else if (!mr_run_phase(node, phase, firing))
            return from + firing->completed;
        from += firing->count;
    }
    return to;
}

static void copy_rows(MrScalar *restrict target, int64_t target_stride,
                      const MrScalar *restrict source, int64_t source_stride, int64_t rows,
                      int32_t width) {
    enum { SHORT_ROW = 4 };
    if (target_stride == width && source_stride == width) {
        memcpy(target, source, sizeof *source * rows * width);
    } else if (width <= SHORT_ROW) {
        for (int32_t column = 0; column < width; column++)
            for (int64_t row = 0; row < rows; row++)
                target[row * target_stride + column] = source[row * source_stride + column];
    } else {
        for (int64_t row = 0; row < rows; row++)
            memcpy(target + row * target_stride, source + row * source_stride,
                   sizeof *source * width);
    }
}

/* A splitter's single input, or a joiner's single output, is its trunk. */
static void fire_junction(const MrProgram *program, const MrNode *node, const MrView *views,
                          int64_t from, int64_t to) {
    const bool joins = node->kind == MR_JOIN;
    if (node->input_count == 0 || node->output_count == 0)
        return;
    const int32_t trunk_id = node->channels[joins ? node->input_count : 0];
    const MrFlow *trunk_flow = &program->channels[trunk_id].flow;
    const int32_t cycle = joins ? trunk_flow->steady.push : trunk_flow->steady.pop;
    if (cycle == 0)
        return;
    MrScalar *trunk = mr_view_at(views[trunk_id], joins ? mr_flow_produced(trunk_flow, from)
                                                        : mr_flow_consumed(trunk_flow, from));
    for (int32_t port = 0; port < (joins ? node->input_count : node->output_count); port++) {
        const int32_t id = node->channels[joins ? port : 1 + port];
        const MrFlow *flow = &program->channels[id].flow;
        const int32_t weight = joins ? flow->steady.pop : flow->steady.push;
        if (weight == 0)
            continue;
        if (joins)
            copy_rows(trunk, cycle, mr_view_at(views[id], mr_flow_consumed(flow, from)), weight,
                      to - from, weight);
        else
            copy_rows(mr_view_at(views[id], mr_flow_produced(flow, from)), weight, trunk, cycle,
                      to - from, weight);
        trunk += node->kind == MR_DUPLICATE ? 0 : weight;
    }
}

int64_t mr_fire(const MrProgram *program, const MrNode *node, const MrView *views, int64_t from,
                int64_t to, MrFiring *firing) {
    if (node->kind == MR_FILTER)
        return fire_filter(program, node, views, from, to, firing);
    if (from < to)
        fire_junction(program, node, views, from, to);
    return to;
}
