#include "mapper/rewrite/candidates.h"

#include "ir/linear/exactness.h"
#include "ir/linear/sums.h"

enum {
    LONGEST_RUN = 24,   /* neighbours that are tried as one */
    BUDGET = 400000000, /* weights multiplied */
};

typedef struct {
    Arena *arena;
    const Regions *regions;
    GPtrArray *all;
    int64_t budget;
} Finder;

/* Gives NULL for a node that cannot be combined. */
static const Region *region_of(const Finder *finder, const IrNode *node) {
    const Placement *placement = &finder->regions->placements[node->id];
    const Region *region = placement->region;
    return region && region->parallel && !placement->must_merge ? region : NULL;
}

static const MrFlow *flow_at(const GPtrArray *channels, guint index) {
    return &((const IrChannel *)channels->pdata[index])->flow;
}

/* Gives NULL unless the form may run in place of those nodes. */
static LinearCandidate *add_candidate(const Finder *finder, const IrNode *first, const IrNode *last,
                                      const IrLinear *form) {
    if (!form || !ir_can_replace_source(form))
        return NULL;
    LinearCandidate candidate = {first,
                                 last,
                                 (double)last->repetitions *
                                     flow_at(last->outputs, 0)->steady.push /
                                     ir_rates_in_scalars(form->type, form->rates).push,
                                 ir_can_be_sums(form),
                                 ir_sketch_sums(form),
                                 .planes = ir_find_planes(form)};
    /* The sums of a lone filter are its own code over again, unless they leave out some work. */
    if (first == last)
        candidate.can_be_sums &=
            candidate.sums.work.arithmetic < mapper_running_filter(first)->work.arithmetic;
    if (!candidate.can_be_sums && !candidate.planes.run_length)
        return NULL;
    LinearCandidate *copy = arena_copy(finder->arena, &candidate, sizeof candidate);
    g_ptr_array_add(finder->all, copy);
    return copy;
}

static void set_form(const Finder *finder, Part *part, const IrLinear *form) {
    part->form = form;
    part->whole = add_candidate(finder, part->first, part->last, form);
    if (part->whole)
        part->whole->form = form;
}

static void survey_filter(const Finder *finder, const IrNode *node, Part *part) {
    part->first = part->last = node;
    if (!node->filter || !node->filter->linear || !region_of(finder, node) ||
        (int64_t)node->filter->linear->rates.push * node->filter->linear->rates.peek >
            IR_MOST_WEIGHTS)
        return;
    IrLinear *form = arena_copy(finder->arena, node->filter->linear, sizeof *form);
    const int32_t words = ir_words(form->type);
    form->reads_at += mr_flow_reads_at(flow_at(node->inputs, 0), node->startup) / words;
    form->writes_at = mr_flow_writes_at(flow_at(node->outputs, 0), node->startup) / words;
    set_form(finder, part, form);
}

/* What a splitter hands to one branch, or a joiner takes from it. */
static const IrLinear *route(Arena *arena, IrType type, const IrNode *node, guint branch,
                             int32_t offset) {
    const bool joins = node->kind == MR_JOIN;
    const MrFlow *input = flow_at(node->inputs, joins ? branch : 0);
    const MrFlow *output = flow_at(node->outputs, joins ? 0 : branch);
    const int32_t words = ir_words(type);
    const int32_t weight = (joins ? input->steady.pop : output->steady.push) / words;
    IrLinear *form = weight ? ir_new_linear(arena, type, output->steady.push / words,
                                            input->steady.pop / words, weight)
                            : NULL;
    if (!form)
        return NULL;
    form->reads_at =
        (mr_flow_reads_at(input, node->startup) + (node->kind == MR_SPLIT ? offset : 0)) / words;
    form->writes_at = mr_flow_writes_at(output, node->startup) / words;
    for (int32_t i = 0; i < weight; i++)
        ir_linear_row(form, i + (joins ? offset / words : 0))[i] = 1;
    return form;
}

static Part *survey(Finder *finder, const IrStream *stream);

static void survey_splitjoin(Finder *finder, const IrStream *stream, Part *part) {
    const IrNode *split = part->first = stream->split;
    const IrNode *join = part->last = stream->join;
    g_autoptr(Arena) scratch = arena_new();
    const Region *region = region_of(finder, split);
    bool is_linear = region && region == region_of(finder, join) && split->inputs->len &&
                     join->outputs->len && split->outputs->len == stream->children->len &&
                     join->inputs->len == stream->children->len;
    const IrLinear *sum = NULL;
    int32_t offsets[2] = {0};
    FOR_EACH (const IrStream, child, stream->children) {
        Part *branch = survey(finder, child);
        g_ptr_array_add(part->children, branch);
        is_linear &= branch->form != NULL;
        if (!is_linear)
            continue;
        const IrType type = branch->form->type;
        const IrLinear *form =
            ir_compose_linear(scratch, route(scratch, type, split, child_index, offsets[0]),
                              branch->form, &finder->budget);
        form = ir_compose_linear(scratch, form, route(scratch, type, join, child_index, offsets[1]),
                                 &finder->budget);
        sum = sum ? ir_add_linear(scratch, sum, form, &finder->budget) : form;
        is_linear = sum != NULL;
        offsets[0] += flow_at(split->outputs, child_index)->steady.push;
        offsets[1] += flow_at(join->inputs, child_index)->steady.pop;
    }
    if (is_linear)
        set_form(finder, part, ir_expand_linear(finder->arena, sum, 1, 0));
}

static void list_parts(Finder *finder, const IrStream *stream, GPtrArray *parts) {
    FOR_EACH (const IrStream, child, stream->children) {
        if (child->kind == IR_PIPELINE)
            list_parts(finder, child, parts);
        else
            g_ptr_array_add(parts, survey(finder, child));
    }
}

/* Runs that end at a part grow backwards, so a decimator thins the sums before they are made. */
static void find_runs(Finder *finder, Part *pipeline, guint end) {
    g_autoptr(Arena) scratch = arena_new();
    Part **parts = (Part **)pipeline->children->pdata;
    const IrNode *last = parts[end]->last;
    const IrLinear *form = parts[end]->form;
    guint start = end;
    while (start > 0 && end - start < LONGEST_RUN && form) {
        const Part *before = parts[--start];
        form = before->form && region_of(finder, before->first) == region_of(finder, last)
                   ? ir_compose_linear(scratch, before->form, form, &finder->budget)
                   : NULL;
        LinearCandidate *run = add_candidate(finder, before->first, last, form);
        if (!run)
            continue;
        run->parts = parts + start;
        run->part_count = end - start + 1;
        if (!parts[end]->runs)
            parts[end]->runs = arena_list(finder->arena);
        g_ptr_array_add(parts[end]->runs, run);
    }
    if (start == 0 && end + 1 == pipeline->children->len) {
        pipeline->first = parts[0]->first;
        pipeline->last = last;
        pipeline->form = ir_expand_linear(finder->arena, form, 1, 0);
    }
}

static Part *survey(Finder *finder, const IrStream *stream) {
    Part *part = ARENA_COPY(finder->arena, Part, stream->kind,
                            .children = stream->kind == IR_LEAF ? NULL : arena_list(finder->arena));
    if (stream->kind == IR_LEAF)
        survey_filter(finder, stream->node, part);
    if (stream->kind == IR_SPLITJOIN)
        survey_splitjoin(finder, stream, part);
    if (stream->kind == IR_PIPELINE) {
        list_parts(finder, stream, part->children);
        for (guint end = 0; end < part->children->len; end++)
            find_runs(finder, part, end);
    }
    return part;
}

const Candidates *mapper_find_candidates(Arena *arena, const IrGraph *graph,
                                         const Regions *regions) {
    Finder finder = {arena, regions, arena_list(arena), BUDGET};
    return ARENA_COPY(arena, Candidates, arena, survey(&finder, graph->top), finder.all);
}

const IrLinear *mapper_form_of(const Candidates *candidates, LinearCandidate *candidate) {
    if (candidate->form)
        return candidate->form;
    g_autoptr(Arena) scratch = arena_new();
    int64_t budget = INT64_MAX;
    const IrLinear *form = candidate->parts[candidate->part_count - 1]->form;
    for (guint i = candidate->part_count - 1; i-- > 0;)
        form = ir_compose_linear(scratch, candidate->parts[i]->form, form, &budget);
    return candidate->form = ir_expand_linear(candidates->arena, form, 1, 0);
}
