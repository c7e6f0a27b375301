#include "ir/state/state.h"

#include "ir/analysis/fields.h"
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/state/steps.h"
#include "ir/transform/make_filter.h"

#include <string.h>

/* In expressions that symbolic execution evaluates. Following n items until they repeat takes about
 * 20 n^2.
 */
enum { FILTER_BUDGET = 500000000, GRAPH_BUDGET = 700000000, LEAST_BUDGET = 2000 };

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static bool holds_data(const IrRemover *remover) {
    FOR_EACH (const IrVariable, field, remover->filter->code->fields)
        if (g_hash_table_contains(remover->dependent, field))
            return true;
    return false;
}

/* The functions named remove_* return why the state must stay, as the end of a sentence, or NULL.
 */
static const char *remove_data(IrRemover *remover) {
    IrFilter *filter = remover->filter;
    g_autoptr(GHashTable) recurrent = g_hash_table_new(NULL, NULL);
    if (!ir_remove_history(remover, recurrent))
        return ", and could not be followed until it repeats";
    bool keeps_results = false;
    FOR_EACH (IrVariable, field, filter->code->fields) {
        if (!ir_reads(remover->body.block, field))
            continue;
        keeps_results = true;
        if (g_hash_table_contains(recurrent, field)) {
            ir_blame_field(filter, field, IR_STATE_RECURRENCE);
            return "";
        }
    }
    filter->state = IR_STATE_HISTORY;
    return keeps_results ? ", and keeps more than copies of its input" : NULL;
}

static void add_seek(Arena *arena, IrFilter *filter, IrBody seek) {
    const int last = filter->phase_count++;
    IrPhase *phases = ARENA_ARRAY(arena, IrPhase, last + 1);
    IrBody *bodies = ARENA_ARRAY(arena, IrBody, last + 1);
    memcpy(phases, filter->phases, sizeof *phases * last);
    memcpy(bodies, filter->code->bodies, sizeof *bodies * last);
    phases[last].function = ir_function(arena, "seek");
    bodies[last] = seek;
    filter->phases = phases;
    filter->code->bodies = bodies;
}

static const char *remove_state(IrRemover *remover, bool rewrites) {
    Arena *arena = remover->arena;
    IrFilter *filter = remover->filter;
    IrRemoval *removal = &remover->removal;
    IrBody seek = {0};
    const bool has_handlers = filter->phase_count > MR_FIRST_HANDLER;
    const bool has_delay_lines = !has_handlers && ir_remove_delay_lines(remover);
    if (has_delay_lines) {
        seek = ir_write_seek(remover, (IrBlock){0});
        filter->state = IR_STATE_HISTORY;
    } else if (has_handlers) {
        if (!ir_remove_strides(remover, &seek))
            return NULL;
        filter->state = IR_STATE_COUNTER;
    } else if (!ir_remove_counters(remover, &seek)) {
        return ", and has counters that do not repeat soon enough";
    }
    const bool has_history = !has_handlers && holds_data(remover);
    removal->steady = MAX(removal->steady, removal->settle);
    const char *obstacle = has_history && !has_delay_lines ? remove_data(remover) : NULL;
    removal->remark = has_history
                          ? arena_format(arena, "peeks %d value%s back instead of keeping them",
                                         removal->behind, plural(removal->behind))
                          : "computes its counters from the number of the firing";
    if (obstacle || filter->prints || !filter->phases[MR_WORK].rates.push)
        return obstacle;
    if (!rewrites)
        return ", which only -O2 removes";
    removal->stateless = ir_make_filter(arena, filter->code->name, remover->rates, remover->body);
    if (has_handlers) {
        removal->stateless->code->fields = filter->code->fields;
        removal->stateless->code->state_length = filter->code->state_length;
        removal->stateless->initial = filter->initial;
    }
    if (remover->loops_end)
        removal->stateless->may_fault =
            ir_summarise(removal->stateless->code->bodies[MR_WORK].block).checks;
    /* The firings that the host repeats would meet values that the real run never has. */
    if (removal->stateless->may_fault && has_history)
        return ", and may fault or loop on it";
    const int32_t pop = filter->phases[MR_WORK].rates.pop;
    removal->memory =
        (int32_t)mr_max(removal->memory, pop ? mr_divide_up(removal->behind, pop) : 0);
    filter->removal = arena_copy(arena, removal, sizeof *removal);
    add_seek(arena, filter, seek);
    return NULL;
}

/* Messages reach a receiver by another way than calls from outside, which does not seek. */
static bool is_candidate(const IrNode *node) {
    const IrFilter *filter = node->filter;
    return filter && filter->state != IR_STATE_NONE &&
           (filter->phase_count == MR_FIRST_HANDLER || !filter->portals) && !filter->is_streamed &&
           !filter->needs_stack && !filter->draws && !filter->calls_natives && !filter->sends->len;
}

void ir_remove_state(Arena *arena, const IrGraph *graph, bool rewrites) {
    int64_t candidates = 0;
    FOR_EACH (const IrNode, node, graph->nodes)
        candidates += is_candidate(node);
    if (!candidates)
        return;
    int64_t left = GRAPH_BUDGET;
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!is_candidate(node))
            continue;
        IrFilter *filter = node->filter;
        const int64_t budget = CLAMP(left / candidates, LEAST_BUDGET, FILTER_BUDGET);
        g_autoptr(GHashTable) dependent = ir_find_dependent(filter);
        IrRemover remover = {arena,
                             filter,
                             dependent,
                             budget,
                             filter->code->bodies[MR_WORK],
                             .rates = filter->phases[MR_WORK].rates};
        filter->obstacle = remove_state(&remover, rewrites);
        left -= budget - remover.budget;
        candidates--;
    }
}
