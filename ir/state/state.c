#include "ir/state/state.h"

#include "ir/analysis/fields.h"
#include "ir/analysis/sensitivity.h"
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/linear/linear.h"
#include "ir/state/steps.h"
#include "ir/transform/make_filter.h"

#include <string.h>

/* In expressions that symbolic execution evaluates. Following a ring of n items takes about 20 n^2.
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

static bool starts_from_zero(const IrRemover *remover) {
    FOR_EACH (const IrVariable, field, remover->filter->code->fields)
        if (g_hash_table_contains(remover->dependent, field) &&
            ir_trimmed_length(field->values, field->length))
            return false;
    return remover->removal.settle == 0;
}

/* The functions named remove_* return why the state must stay, as the end of a sentence, or NULL.
 */

static const char *remove_recurrence(IrRemover *remover, const GPtrArray *fields,
                                     IrStateOptions options) {
    IrRemoval *removal = &remover->removal;
    IrDecay decay = {0};
    if (!ir_find_decay(remover, fields, &decay))
        return ", and is not a linear filter that forgets it";
    /* A replay starts from zero with empty buffers, and takes in every item. A sum that is exact
     * must do the same, and what is left of any other start could outweigh a quiet input. */
    const MrRates rates = remover->filter->phases[MR_WORK].rates;
    if (decay.cancels &&
        (remover->holds_constants || !starts_from_zero(remover) || rates.peek > rates.pop))
        return ", and may never forget how it started";
    if (!starts_from_zero(remover))
        return ", and does not start from zero";
    if (!decay.cancels && remover->feeds_sensitive)
        return ", and a later comparison, division or function would magnify the error of blocks";
    if (!options.reorders)
        return ", and --strict-float keeps its order";
    if (!ir_replay_in_blocks(remover, fields, decay.firings, decay.state))
        return ", and forgets too slowly to run in blocks";
    removal->memory += decay.firings;
    removal->steady += decay.firings;
    IrLinear *form = ir_expand_linear(remover->arena, decay.output, 1, 0);
    form->reads_at = -removal->behind;
    remover->filter->linear = form;
    removal->remark = arena_format(
        remover->arena, "is linear in a state that %s %d firings, so it runs in blocks of %d",
        decay.cancels ? "sums up" : "fades within",
        decay.cancels ? removal->behind / rates.pop - 1 : decay.firings, removal->block);
    return NULL;
}

static const char *remove_data(IrRemover *remover, IrStateOptions options) {
    IrFilter *filter = remover->filter;
    IrRemoval *removal = &remover->removal;
    g_autoptr(GHashTable) recurrent = g_hash_table_new(NULL, NULL);
    if (!ir_remove_history(remover, recurrent))
        return ", and could not be followed until it repeats";
    GPtrArray *fields = arena_list(remover->arena);
    const IrVariable *lasting = NULL;
    FOR_EACH (IrVariable, field, filter->code->fields) {
        if (!ir_reads(remover->body.block, field))
            continue;
        g_ptr_array_add(fields, field);
        lasting = !lasting && g_hash_table_contains(recurrent, field) ? field : lasting;
    }
    if (lasting) {
        ir_blame_field(filter, lasting, IR_STATE_RECURRENCE);
        return remove_recurrence(remover, fields, options);
    }
    filter->state = IR_STATE_HISTORY;
    if (fields->len == 0) {
        removal->remark =
            arena_format(remover->arena, "peeks %d value%s back instead of keeping them",
                         removal->behind, plural(removal->behind));
        return NULL;
    }
    const int32_t firings = removal->memory;
    if (!ir_replay_in_blocks(remover, fields, firings, NULL))
        return ", and remembers too much to run in blocks";
    removal->steady += firings;
    removal->remark =
        arena_format(remover->arena, "forgets after %d firing%s, so it runs in blocks of %d",
                     firings, plural(firings), removal->block);
    return NULL;
}

static void add_seek(Arena *arena, IrFilter *filter, IrBody seek) {
    IrPhase *phases = ARENA_ARRAY(arena, IrPhase, MR_SEEK + 1);
    IrBody *bodies = ARENA_ARRAY(arena, IrBody, MR_SEEK + 1);
    memcpy(phases, filter->phases, sizeof *phases * MR_SEEK);
    memcpy(bodies, filter->code->bodies, sizeof *bodies * MR_SEEK);
    phases[MR_SEEK].function = ir_function(arena, "seek");
    bodies[MR_SEEK] = seek;
    filter->phases = phases;
    filter->code->bodies = bodies;
    filter->phase_count = MR_SEEK + 1;
}

static const char *remove_state(IrRemover *remover, IrStateOptions options) {
    Arena *arena = remover->arena;
    IrFilter *filter = remover->filter;
    IrRemoval *removal = &remover->removal;
    IrBody seek = {0};
    if (!ir_remove_counters(remover, &seek))
        return ", and has counters that do not repeat soon enough";
    removal->steady = removal->settle;
    removal->remark = "computes its counters from the number of the firing";
    const char *obstacle = holds_data(remover) ? remove_data(remover, options) : NULL;
    if (obstacle || filter->prints || !filter->phases[MR_WORK].rates.push)
        return obstacle;
    if (!options.rewrites)
        return ", which only -O2 removes";
    removal->stateless = ir_make_filter(arena, filter->code->name, remover->rates, remover->body);
    if (remover->loops_end)
        removal->stateless->may_fault =
            ir_summarise(removal->stateless->code->bodies[MR_WORK].block).checks;
    /* A replay would meet values that the real run never has. */
    if (removal->stateless->may_fault && holds_data(remover))
        return ", and may fault or loop on it";
    const int32_t pop = filter->phases[MR_WORK].rates.pop;
    removal->memory =
        (int32_t)mr_max(removal->memory, pop ? mr_divide_up(removal->behind, pop) : 0);
    filter->removal = arena_copy(arena, removal, sizeof *removal);
    add_seek(arena, filter, seek);
    return NULL;
}

static bool is_candidate(const IrNode *node) {
    const IrFilter *filter = node->filter;
    return filter && filter->state != IR_STATE_NONE && filter->phase_count == MR_FIRST_HANDLER &&
           !filter->is_streamed && !filter->needs_stack && !filter->draws &&
           !filter->calls_natives && !filter->sends->len;
}

void ir_remove_state(Arena *arena, const IrGraph *graph, IrStateOptions options) {
    int64_t candidates = 0;
    FOR_EACH (const IrNode, node, graph->nodes)
        candidates += is_candidate(node);
    if (!candidates)
        return;
    const bool *sensitive = ir_find_sensitive(arena, graph);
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
                             filter->phases[MR_WORK].rates,
                             .removal = {.block = 1},
                             .feeds_sensitive = sensitive[node->id]};
        filter->obstacle = remove_state(&remover, options);
        filter->linear = filter->removal ? filter->linear : NULL;
        left -= budget - remover.budget;
        candidates--;
    }
}
