/* The fields' dependences form a graph. Fields that depend on each other make a cycle, and take one
 * way together, which follows from their code and from the ways of the fields that they read. */
#include "ir/analysis/affine.h"
#include "ir/analysis/dependence.h"
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/graph/balance.h"
#include "ir/interpret/ranges.h"
#include "ir/recurrence/recurrence.h"
#include "ir/recurrence/trial.h"

#include <math.h>

enum {
    USUAL_BLOCK = 32,       /* firings, of which a segment's length is a multiple anyway */
    LONGEST_PERIOD = 8192,  /* with that */
    LONGEST_MEMORY = 32768, /* firings that a segment can spare for a warm-up */
};

typedef struct {
    Arena *arena;
    IrRecurrence *recurrence;
    const GPtrArray *fields;
    bool reorders;
    MrField *ways;        /* by field */
    GHashTable **sources; /* by field: itself, and all that it is computed from */
    GHashTable *changing; /* the input, and the fields that work writes */
    GHashTable *recent;   /* fields that are sure to follow from the last few firings' input */
    MrAffineMap jumped, scanned; /* these only count cells */
} Classifier;

/* A cycle, or a field that is in none, while its way is chosen. */
typedef struct {
    GHashTable *own;      /* its fields */
    GHashTable *upstream; /* the other changing fields that it is computed from */
    IrBlock slice;
    IrTrial *trial;
    bool is_cyclic, reads_input, reads_settings;
    int floats, ints; /* fields */
} Cycle;

static IrBody body_of(const IrRecurrence *recurrence) {
    return recurrence->filter->code->bodies[MR_WORK];
}

static MrField *way_of(const Classifier *classifier, const IrVariable *field) {
    guint number = 0;
    g_ptr_array_find((GPtrArray *)classifier->fields, field, &number);
    return &classifier->ways[number];
}

static void set_way(const Classifier *classifier, GHashTable *fields, MrWay way) {
    IR_EACH_IN_SET (field, fields)
        way_of(classifier, field)->way = way;
}

static bool all_go_by(const Classifier *classifier, GHashTable *fields, MrWay way) {
    IR_EACH_IN_SET (field, fields)
        if (way_of(classifier, field)->way != way)
            return false;
    return true;
}

static GHashTable *join(Arena *arena, GHashTable *some, GHashTable *more) {
    GHashTable *all = arena_map(arena, NULL, NULL);
    IR_EACH_IN_SET (field, some)
        g_hash_table_add(all, (gpointer)field);
    IR_EACH_IN_SET (field, more)
        g_hash_table_add(all, (gpointer)field);
    return all;
}

static bool add_cells(const Classifier *classifier, GHashTable *fields, MrAffineMap *map) {
    FOR_EACH (const IrVariable, field, classifier->fields)
        if (g_hash_table_contains(fields, field) &&
            !mr_affine_add(map, classifier->ways[field_index]))
            return false;
    return true;
}

/* Gives the cycle a jump or a scan, unless the recurrence has too many such cells. */
static bool take_affine_way(Classifier *classifier, const Cycle *cycle, MrWay way) {
    MrAffineMap *cells = way == MR_WAY_JUMP ? &classifier->jumped : &classifier->scanned;
    MrAffineMap more = *cells;
    if (!add_cells(classifier, cycle->own, &more))
        return false;
    *cells = more;
    set_way(classifier, cycle->own, way);
    return true;
}

static void set_algebra(const Classifier *classifier, const Cycle *cycle, MrAlgebra algebra,
                        uint64_t modulus) {
    IR_EACH_IN_SET (field, cycle->own) {
        MrField *way = way_of(classifier, field);
        way->algebra = algebra;
        way->modulus = algebra == MR_BITS ? ir_trial_changed_bits(cycle->trial, field) : modulus;
    }
}

static bool is_confirmed(const Classifier *classifier, const Cycle *cycle, GHashTable *fields) {
    MrAffineMap map = {0};
    return add_cells(classifier, fields, &map) && ir_trial_measure(cycle->trial, &map) &&
           ir_trial_confirms(cycle->trial, &map);
}

/* Sets the algebra in which the cycle's ints are affine in `fields`, if there is one. Code on bits
 * takes too many forms to be recognised, so it is only tried. */
static bool find_algebra(const Classifier *classifier, const Cycle *cycle, GHashTable *fields) {
    uint64_t modulus = 0;
    if (cycle->floats)
        return false;
    if (ir_is_affine(cycle->slice, fields, classifier->changing, &modulus)) {
        set_algebra(classifier, cycle, MR_INTEGERS, modulus);
        if (is_confirmed(classifier, cycle, fields))
            return true;
    }
    set_algebra(classifier, cycle, MR_BITS, 0);
    IR_EACH_IN_SET (field, cycle->own)
        if (!way_of(classifier, field)->modulus)
            return false;
    return is_confirmed(classifier, cycle, fields);
}

static int64_t least_common_multiple(int64_t a, int64_t b) {
    return a / ir_greatest_common_divisor(a, b) * b;
}

/* A period that depends on a setting could change in mid-run. */
static bool take_period(const Classifier *classifier, const Cycle *cycle, GHashTable *fields) {
    MrRecurrence *table = &classifier->recurrence->table;
    int32_t settle = 0;
    int32_t period = 0;
    if (cycle->reads_settings || !all_go_by(classifier, cycle->upstream, MR_WAY_PERIOD) ||
        !ir_trial_repeats(cycle->trial, fields, LONGEST_PERIOD, &settle, &period))
        return false;
    const int64_t common = least_common_multiple(table->period, period);
    if (least_common_multiple(common, USUAL_BLOCK) > LONGEST_PERIOD)
        return false;
    table->period = (int32_t)common;
    table->settle = MAX(table->settle, settle);
    set_way(classifier, cycle->own, MR_WAY_PERIOD);
    return true;
}

static void classify_independent(Classifier *classifier, const Cycle *cycle) {
    GHashTable *fields = join(classifier->arena, cycle->own, cycle->upstream);
    if (!take_period(classifier, cycle, fields) &&
        !(all_go_by(classifier, cycle->upstream, MR_WAY_JUMP) &&
          find_algebra(classifier, cycle, fields) &&
          take_affine_way(classifier, cycle, MR_WAY_JUMP)))
        set_way(classifier, cycle->own, MR_WAY_SLICE);
}

static const MrField *find_scanned(const Classifier *classifier, GHashTable *fields) {
    FOR_EACH (const IrVariable, field, classifier->fields)
        if (g_hash_table_contains(fields, field) &&
            classifier->ways[field_index].way == MR_WAY_SCAN)
            return &classifier->ways[field_index];
    return NULL;
}

/* A copy of what is scanned never forgets either. */
static void classify_ints(Classifier *classifier, const Cycle *cycle) {
    const MrField *scanned = find_scanned(classifier, cycle->upstream);
    if (cycle->is_cyclic ? ir_trial_forgets(cycle->trial, cycle->own) ||
                               !find_algebra(classifier, cycle, cycle->own)
                         : !scanned || scanned->algebra == MR_REALS)
        return;
    if (!cycle->is_cyclic)
        set_algebra(classifier, cycle, scanned->algebra, scanned->modulus);
    if (take_affine_way(classifier, cycle, MR_WAY_SCAN))
        classifier->recurrence->fading = MR_UNLIMITED;
}

/* A scan rounds differently. Where floats never fade, as in a running sum, that difference would
 * stay for good, and so they go in order. A scan's first run must see the true values of all that
 * is not scanned with it. */
static void classify_floats(Classifier *classifier, const Cycle *cycle) {
    static const unsigned known = 1U << MR_WAY_PERIOD | 1U << MR_WAY_JUMP | 1U << MR_WAY_SLICE;
    uint64_t modulus = 0;
    MrAffineMap map = {0};
    set_algebra(classifier, cycle, MR_REALS, 0);
    if (!ir_is_affine(cycle->slice, cycle->own, classifier->changing, &modulus))
        return;
    if (cycle->is_cyclic && !cycle->reads_settings && add_cells(classifier, cycle->own, &map) &&
        ir_trial_measure(cycle->trial, &map)) {
        const int64_t fading = mr_affine_fading(&map).firings;
        classifier->recurrence->fading = mr_max(classifier->recurrence->fading, fading);
        if (!fading) {
            set_way(classifier, cycle->own, MR_WAY_SLICE);
            return;
        }
    }
    GHashTable *together = join(classifier->arena, cycle->own, cycle->own);
    IR_EACH_IN_SET (field, cycle->upstream) {
        const MrField *way = way_of(classifier, field);
        if (way->way == MR_WAY_SCAN && way->algebra == MR_REALS)
            g_hash_table_add(together, (gpointer)field);
        else if (!(known & 1U << way->way) && !g_hash_table_contains(classifier->recent, field))
            return;
    }
    if (!cycle->is_cyclic && g_hash_table_size(together) == g_hash_table_size(cycle->own))
        classifier->recent = join(classifier->arena, classifier->recent, cycle->own);
    else if (classifier->reorders &&
             ir_is_affine(cycle->slice, together, classifier->changing, &modulus))
        take_affine_way(classifier, cycle, MR_WAY_SCAN);
}

static Cycle find_cycle(const Classifier *classifier, guint number) {
    Arena *arena = classifier->arena;
    const IrVariable *first = classifier->fields->pdata[number];
    GHashTable *sources = classifier->sources[number];
    const IrBody body = body_of(classifier->recurrence);
    Cycle cycle = {arena_map(arena, NULL, NULL), arena_map(arena, NULL, NULL),
                   ir_slice(arena, body.block, sources, false),
                   .reads_input = g_hash_table_contains(sources, body.input)};
    cycle.trial = ir_trial(arena, classifier->recurrence->filter, cycle.slice,
                           classifier->recurrence->has_float_input);
    cycle.is_cyclic = ir_reads(cycle.slice, first);
    FOR_EACH (IrVariable, field, classifier->fields) {
        if (!g_hash_table_contains(sources, field))
            continue;
        if (!g_hash_table_contains(classifier->changing, field)) {
            cycle.reads_settings = true;
        } else if (g_hash_table_contains(classifier->sources[field_index], first)) {
            g_hash_table_add(cycle.own, field);
            *(ir_is_floating(field->type) ? &cycle.floats : &cycle.ints) += 1;
        } else {
            g_hash_table_add(cycle.upstream, field);
        }
    }
    return cycle;
}

/* A field has more sources than any that it is computed from, unless they are in one cycle. */
static void classify_in_order(Classifier *classifier) {
    GHashTable *done = arena_map(classifier->arena, NULL, NULL);
    for (;;) {
        guint next = G_MAXUINT;
        FOR_EACH (const IrVariable, field, classifier->fields)
            if (g_hash_table_contains(classifier->changing, field) &&
                !g_hash_table_contains(done, field) &&
                (next == G_MAXUINT || g_hash_table_size(classifier->sources[field_index]) <
                                          g_hash_table_size(classifier->sources[next])))
                next = field_index;
        if (next == G_MAXUINT)
            return;
        const Cycle cycle = find_cycle(classifier, next);
        set_way(classifier, cycle.own, MR_WAY_GUESS);
        if (!cycle.reads_input)
            classify_independent(classifier, &cycle);
        else if (!cycle.floats)
            classify_ints(classifier, &cycle);
        else if (!cycle.ints)
            classify_floats(classifier, &cycle);
        classifier->recurrence->has_cycle_to_guess |=
            cycle.is_cyclic && classifier->ways[next].way == MR_WAY_GUESS;
        done = join(classifier->arena, done, cycle.own);
    }
}

/* A slice computes its sources too.  */
static void settle_ways(const Classifier *classifier) {
    for (guint sliced = 0; sliced < classifier->fields->len; sliced++)
        FOR_EACH (const IrVariable, field, classifier->fields)
            if (classifier->ways[sliced].way == MR_WAY_SLICE &&
                g_hash_table_contains(classifier->sources[sliced], field) &&
                !mr_is_uniform(classifier->ways[field_index].way))
                classifier->ways[field_index].way = MR_WAY_SLICE;
    for (guint i = 0; i < classifier->fields->len; i++)
        classifier->recurrence->has_scan |= classifier->ways[i].way == MR_WAY_SCAN;
}

IrBlock ir_recurrence_code(Arena *arena, const IrRecurrence *recurrence, MrKeep keep) {
    if (keep == MR_KEEP_ALL)
        return body_of(recurrence).block;
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    FOR_EACH (IrVariable, field, recurrence->filter->code->fields)
        if (keep == MR_KEEP_STATE || recurrence->table.fields[field_index].way == MR_WAY_SLICE)
            g_hash_table_add(wanted, field);
    return ir_slice(arena, body_of(recurrence).block, wanted, false);
}

typedef struct {
    IrVisitor visitor;
    GHashTable *changing;
    bool is_found;
} FunctionFinder;

static void find_function(IrVisitor *visitor, const IrExpression *expression) {
    FunctionFinder *finder = (FunctionFinder *)visitor;
    finder->is_found |= ir_operation_info(expression->operation)->cost >= IR_COST_SINE &&
                        ir_depends(expression, finder->changing);
}

static void count_operations(const Classifier *classifier, MrKeep keep) {
    IrBody body = body_of(classifier->recurrence);
    body.block = ir_recurrence_code(classifier->arena, classifier->recurrence, keep);
    FunctionFinder finder = {
        {.expression = find_function},
        .changing = join(classifier->arena, classifier->changing, classifier->changing)};
    ir_spread_dependence(body.block, finder.changing);
    ir_visit_block(&finder.visitor, body.block);
    g_autoptr(IrRanges) ranges = ir_find_ranges(classifier->arena, body, IR_RANGES_BUDGET);
    classifier->recurrence->work[keep] = ranges->work;
    classifier->recurrence->operations[keep] =
        keep != MR_KEEP_ALL && finder.is_found ? HUGE_VAL
                                               : ranges->work.arithmetic + ranges->work.accesses;
}

void ir_find_ways(Arena *arena, IrRecurrence *recurrence, bool reorders) {
    g_autoptr(Arena) scratch = arena_new();
    const IrBody body = body_of(recurrence);
    const GPtrArray *fields = recurrence->filter->code->fields;
    Classifier classifier = {scratch,
                             recurrence,
                             fields,
                             reorders,
                             ARENA_ARRAY(arena, MrField, fields->len),
                             ARENA_ARRAY(scratch, GHashTable *, fields->len),
                             .changing = arena_map(scratch, NULL, NULL),
                             .recent = arena_map(scratch, NULL, NULL)};
    recurrence->table.fields = classifier.ways;
    recurrence->table.field_count = (int32_t)fields->len;
    recurrence->names = ARENA_ARRAY(arena, const char *, fields->len);
    GHashTable *written = arena_map(scratch, NULL, NULL);
    IR_EACH (statement, body.block)
        ir_collect_written(statement, written);
    g_hash_table_add(classifier.changing, (gpointer)body.input);
    FOR_EACH (IrVariable, field, fields) {
        const bool changes = g_hash_table_contains(written, field);
        classifier.ways[field_index] =
            (MrField){field->slot, field->length, ir_is_wide(field->type),
                      .way = changes ? MR_WAY_GUESS : MR_WAY_SETTING};
        recurrence->names[field_index] = field->name;
        if (changes)
            g_hash_table_add(classifier.changing, field);
        if (recurrence->table.is_serial)
            continue;
        g_hash_table_add(classifier.sources[field_index] = arena_map(scratch, NULL, NULL), field);
        ir_slice(scratch, body.block, classifier.sources[field_index], false);
    }
    recurrence->work[MR_KEEP_ALL] = recurrence->filter->work;
    if (recurrence->table.is_serial)
        return;
    classify_in_order(&classifier);
    settle_ways(&classifier);
    recurrence->table.slice_reads_input =
        ir_reads(ir_recurrence_code(scratch, recurrence, MR_KEEP_SLICE), body.input);
    for (MrKeep keep = 0; keep < MR_KEEP_COUNT; keep++)
        count_operations(&classifier, keep);
}

void ir_try_guesses(IrRecurrence *recurrence) {
    if (!recurrence->has_cycle_to_guess)
        return;
    g_autoptr(Arena) arena = arena_new();
    GHashTable *guessed = arena_map(arena, NULL, NULL);
    FOR_EACH (IrVariable, field, recurrence->filter->code->fields)
        if (recurrence->table.fields[field_index].way == MR_WAY_GUESS)
            g_hash_table_add(guessed, field);
    IrTrial *trial =
        ir_trial(arena, recurrence->filter, ir_recurrence_code(arena, recurrence, MR_KEEP_STATE),
                 recurrence->has_float_input);
    recurrence->misses_on_noise = ir_trial_remembers(trial, guessed, LONGEST_MEMORY);
}
