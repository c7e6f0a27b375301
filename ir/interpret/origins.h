/* What the count of a firing's operations must know about where each value comes from: whether it
 * has been computed before, and how long it takes to reach. These run for every expression that
 * range analysis visits, and so are inline. */
#ifndef IR_INTERPRET_ORIGINS_H
#define IR_INTERPRET_ORIGINS_H

#include "ir/interpret/operation_counts.h"

typedef struct {
    uint32_t identity;    /* a hash of how it is computed, or 0 if that is not known */
    float depth, carried; /* as IrWork's `chain` and `carried`, for the runs that end with it */
    bool is_carried;      /* it depends on the state that the firing started with */
} IrOrigin;

/* A C compiler keeps about this many values at hand, and does not load or compute them again. */
typedef struct {
    uint32_t identities[32];
} IrRecentValues;

static inline uint32_t ir_mix_identities(uint32_t a, uint32_t b) {
    const uint32_t mixed = (a ^ a >> 15) * 0x9E3779B1U + b * 0x85EBCA6BU;
    return a && b ? mixed | 1 : 0;
}

/* Whether the operation that gives this value has to run. It then counts as recent. */
static inline bool ir_is_new(IrRecentValues *recent, IrOrigin origin, IrOperation operation) {
    const uint32_t identity = ir_mix_identities(origin.identity, operation + 1);
    uint32_t *entry = &recent->identities[(identity >> 20) % G_N_ELEMENTS(recent->identities)];
    const bool is_new = !identity || *entry != identity;
    *entry = identity ? identity : *entry;
    return is_new;
}

static inline IrOrigin ir_origin_of_constant(int64_t bits) {
    return (IrOrigin){(uint32_t)((uint64_t)bits * 0x9E3779B97F4A7C15U >> 32) | 1, .depth = 0};
}

/* Of something that needs both values. */
static inline IrOrigin ir_pair_origins(IrOrigin a, IrOrigin b) {
    return (IrOrigin){ir_mix_identities(a.identity, b.identity), MAX(a.depth, b.depth),
                      MAX(a.carried, b.carried), a.is_carried || b.is_carried};
}

/* Of something that is either value. */
static inline IrOrigin ir_join_origins(IrOrigin a, IrOrigin b) {
    IrOrigin either = ir_pair_origins(a, b);
    either.identity = a.identity == b.identity ? a.identity : 0;
    return either;
}

static inline IrOrigin ir_delay_origin(IrOrigin origin, float wait) {
    origin.depth += wait;
    origin.carried += origin.is_carried ? wait : 0;
    return origin;
}

/* Of a variable after a branch on data. */
static inline IrOrigin ir_origin_of_blend(IrOrigin condition, IrOrigin either) {
    return ir_delay_origin(ir_pair_origins(condition, either), 0.5F);
}

/* The input and the tables never change, so a place in them identifies a value. */
static inline IrOrigin ir_origin_of_load(const IrVariable *array, bool is_input, IrOrigin index,
                                         IrOrigin stored) {
    IrOrigin loaded = ir_pair_origins(index, stored);
    if (is_input || array->storage == IR_TABLE)
        loaded.identity =
            ir_mix_identities(index.identity, is_input ? 1 : g_str_hash(array->name) | 2);
    return loaded;
}

/* A sum that is fused with a product adds no wait to that product's. */
static inline IrOrigin ir_origin_of_result(const IrExpression *operation, IrOrigin a, IrOrigin b) {
    const float wait = ir_operation_wait(operation);
    const bool fuses_second = operation->fused && operation->operands[1]->operation == IR_MULTIPLY;
    IrOrigin result =
        ir_pair_origins(ir_delay_origin(a, operation->fused && !fuses_second ? 0 : wait),
                        ir_delay_origin(b, fuses_second ? 0 : wait));
    result.identity = ir_mix_identities(result.identity, operation->operation + 1);
    return result;
}

#endif
