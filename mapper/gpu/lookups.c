/* Finds the tables that the work-items of a warp index differently. Each job's go in one block,
 * which is copied to local memory while there is room, and otherwise read from global memory. The
 * same goes for the clocks, and for the settings that handlers change. */
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/transform/share.h"
#include "mapper/gpu/group.h"

/* A group copies its blocks for every launch, so they should be small beside its tiles. */
enum { MOST_COPIED = 4096 };

typedef struct {
    IrVisitor visitor;
    const IrFilter *filter;
    GHashTable *differing; /* variables */
    GHashTable *offsets;
    GArray *values;
} Packer;

static void pack(Packer *packer, const IrVariable *table) {
    if (!table || g_hash_table_contains(packer->offsets, table))
        return;
    g_hash_table_insert(packer->offsets, (gpointer)table,
                        GUINT_TO_POINTER(packer->values->len + 1));
    guint number = 0;
    if (g_ptr_array_find(packer->filter->code->parameters, table, &number))
        table = packer->filter->tables->pdata[number];
    g_array_append_vals(packer->values, table->values, table->length);
}

static void pack_addressing(Packer *packer, const Addressing *addressing, bool windows_differ,
                            bool indices_differ) {
    pack(packer, windows_differ ? addressing->rows : NULL);
    pack(packer, indices_differ ? addressing->columns : NULL);
    pack(packer, windows_differ || indices_differ ? addressing->indirect : NULL);
}

static void pack_load(IrVisitor *visitor, const IrExpression *load) {
    Packer *packer = (Packer *)visitor;
    if (load->operation == IR_LOAD && load->variable->space == IR_CONSTANT &&
        load->type != IR_BOOL && ir_depends(load->operands[0], packer->differing))
        pack(packer, load->variable);
}

static Lookups find_lookups(const Fusion *fusion, const Job *job) {
    const Group *group = &fusion->partition->group;
    const Stage *stage = job->stage;
    const IrBody body = *mapper_body(stage);
    const IrBlock block = job->section     ? job->section->block
                          : stage->is_flat ? stage->traits->flat
                                           : body.block;
    const bool units_differ = fusion->partition->shape == SHAPE_TILE && job->units > 1 &&
                              (job->order.spread == 0 || group->strips < group->warp);
    const bool trips_differ = units_differ && job->section && job->section->counter;

    g_autoptr(GHashTable) differing = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(MrScalar));
    g_hash_table_add(differing, (gpointer)body.input);
    g_hash_table_add(differing, (gpointer)body.output);
    for (int part = 0; part < IR_CLOCK_COUNT; part++)
        if (body.clock[part])
            g_hash_table_add(differing, (gpointer)body.clock[part]);
    if (trips_differ)
        g_hash_table_add(differing, (gpointer)job->section->counter);
    for (guint i = 0; job->section && i < stage->sections->arrays->len; i++)
        g_hash_table_add(differing, stage->sections->arrays->pdata[i]);
    ir_spread_dependence(block, differing);

    Packer packer = {{.expression = pack_load},
                     stage->node->filter,
                     differing,
                     arena_map(fusion->arena, NULL, NULL),
                     values};
    ir_visit_block(&packer.visitor, block);
    const bool windows_differ =
        units_differ && fusion->partition->step * stage->output.count > stage->jam;
    pack_addressing(&packer, &stage->input.slots, windows_differ, trips_differ);
    pack_addressing(&packer, &stage->input.pitches, windows_differ, trips_differ);
    if (values->len == 0)
        return (Lookups){.slot = -1};
    IrVariable *table =
        ir_table(fusion->arena, "lookups", IR_WORD,
                 arena_copy(fusion->arena, values->data, sizeof(MrScalar) * values->len),
                 (int32_t)values->len);
    return (Lookups){ir_intern_table(fusion->tables, table), packer.offsets, -1};
}

/* Gives the first slot, or -1 if there is no room. */
static int32_t reserve(Group *group, int32_t length, int64_t budget) {
    const int64_t slot = mr_round_up(group->local_slots, QUAD);
    if (length == 0 || group->in_scratch || slot + length > budget)
        return -1;
    group->local_slots = slot + length;
    return (int32_t)slot;
}

void group_place_lookups(Fusion *fusion) {
    Group *group = &fusion->partition->group;
    const int64_t budget =
        mr_min(group_budget(&fusion->plan->model), group->local_slots + MOST_COPIED);
    group->settings = reserve(group,
                              (int32_t)fusion->partition->clocks->len +
                                  mapper_setting_length(fusion->partition, NULL),
                              budget);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL); /* block to its Lookups */
    EACH_JOB (job, group) {
        Lookups *lookups = &job->lookups;
        *lookups = job->kind == JOB_FIRE ? find_lookups(fusion, job) : (Lookups){.slot = -1};
        const Lookups *earlier = g_hash_table_lookup(copies, lookups->block);
        if (earlier) {
            lookups->slot = earlier->slot;
        } else if (lookups->block) {
            lookups->slot = reserve(group, lookups->block->length, budget);
            g_hash_table_insert(copies, (gpointer)lookups->block, lookups);
        }
    }
}
