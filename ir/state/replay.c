/* A filter that forgets can start anywhere: a block of its firings first runs the few before it. */
#include "ir/analysis/slice.h"
#include "ir/linear/sums.h"
#include "ir/state/steps.h"
#include "ir/transform/make_filter.h"

enum {
    FIRINGS_PER_REPEATED = 4,
    SHORTEST_BLOCK = 8,
    LARGEST_BLOCK = 1 << 14, /* scalars; with sixteen lanes, they fill a processor's L2 cache */
};

typedef struct {
    Arena *arena;
    const IrRemover *remover;
    IrBody body;
    GHashTable *locals; /* by field */
    int32_t repeated;
} Replayer;

static int64_t size_of(MrRates rates, int64_t repeated, int64_t block) {
    return (repeated + block - 1) * rates.pop + rates.peek + block * rates.push;
}

/* `sums` gives the first values, cell by cell. Without them, they are those after init. */
static void declare_state(Replayer *replayer, const GPtrArray *fields,
                          const IrExpression *const *sums) {
    Arena *arena = replayer->arena;
    IrBlock *block = &replayer->body.block;
    FOR_EACH (const IrVariable, field, fields) {
        IrVariable *local = ir_variable_copy(arena, field);
        local->storage = IR_LOCAL;
        g_hash_table_insert(replayer->locals, (gpointer)field, local);
        ir_declare(arena, block, local, ir_zero(arena, field->type));
        const int32_t length =
            sums ? field->length : ir_trimmed_length(field->values, field->length);
        if (sums || !field->is_array) {
            for (int32_t i = 0; i < length; i++)
                ir_assign(arena, block, local, field->is_array ? ir_int(arena, i) : NULL,
                          sums ? *sums++ : ir_literal(arena, field->type, field->values[i]));
            continue;
        }
        const IrVariable *element = ir_counter(arena, "element");
        const IrExpression *index = ir_read(arena, element);
        IrBlock copy = {0};
        ir_assign(arena, &copy, local, index,
                  ir_load(arena, field->type,
                          ir_table(arena, field->name, field->type, field->values, field->length),
                          index));
        ir_for(arena, block, element, ir_int(arena, 0), ir_int(arena, length), copy);
    }
}

/* Runs so many firings from one that is counted from the block's first. */
static void append_firings(Replayer *replayer, IrBody body, int32_t first, int32_t count) {
    Arena *arena = replayer->arena;
    const MrRates rates = replayer->remover->rates;
    const IrVariable *counter = ir_counter(arena, first < 0 ? "earlier" : "turn");
    const IrExpression *trip = ir_read(arena, counter);
    const IrExpression *clock[IR_CLOCK_COUNT] = {0};
    if (body.clock[IR_TICK])
        clock[IR_TICK] = ir_binary(
            arena, IR_REMAINDER,
            ir_offset(arena, ir_read_clock(arena, &replayer->body, IR_TICK),
                      ir_offset(arena, trip, ir_int(arena, first % body.period + body.period))),
            ir_int(arena, body.period));
    if (body.clock[IR_NUMBER])
        clock[IR_NUMBER] =
            ir_binary(arena, IR_ADD, ir_read_clock(arena, &replayer->body, IR_NUMBER),
                      ir_offset(arena, trip, ir_int(arena, first)));
    IrBlock firing = {0};
    ir_embed_body(arena, body, &replayer->body,
                  ir_scale(arena, ir_offset(arena, trip, ir_int(arena, replayer->repeated + first)),
                           rates.pop),
                  ir_scale(arena, trip, rates.push), clock, replayer->locals, &firing);
    ir_for(arena, &replayer->body.block, counter, ir_int(arena, 0), ir_int(arena, count), firing);
}

bool ir_replay_in_blocks(IrRemover *remover, const GPtrArray *fields, int32_t firings,
                         const IrLinear *state) {
    Arena *arena = remover->arena;
    const MrRates rates = remover->rates;
    int64_t block = SHORTEST_BLOCK;
    const int64_t reach = mr_max(firings, rates.pop ? remover->removal.behind / rates.pop : 0);
    while (block < FIRINGS_PER_REPEATED * reach &&
           (block < reach || size_of(rates, firings, 2 * block) <= LARGEST_BLOCK / 2))
        block *= 2;
    if (size_of(rates, firings, block) > LARGEST_BLOCK)
        return false;
    const MrRates block_rates = {(int32_t)block * rates.push, (int32_t)block * rates.pop,
                                 (int32_t)(firings + block - 1) * rates.pop + rates.peek};
    g_autoptr(GHashTable) locals = g_hash_table_new(NULL, NULL);
    Replayer replayer = {arena, remover, ir_new_body(arena, block_rates), locals, firings};
    replayer.body.period = remover->body.period;
    declare_state(&replayer, fields,
                  state ? ir_append_sums(arena, state, replayer.body.input, ir_int(arena, 0),
                                         &replayer.body.block)
                        : NULL);
    if (!state) {
        g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
        FOR_EACH (IrVariable, field, fields)
            g_hash_table_add(wanted, field);
        IrBody update = remover->body;
        update.block = ir_slice(arena, update.block, wanted, false);
        append_firings(&replayer, update, -firings, firings);
    }
    append_firings(&replayer, remover->body, 0, (int32_t)block);
    remover->body = replayer.body;
    remover->rates = block_rates;
    remover->removal.block = (int32_t)block;
    remover->removal.behind += firings * rates.pop;
    return true;
}
