/* The ranges that integer operations can give. */
#ifndef IR_INTERPRET_INTERVAL_H
#define IR_INTERPRET_INTERVAL_H

#include "ir/code/code.h"

typedef struct {
    int64_t low, high;
} IrInterval;

#define IR_ANY_INT ((IrInterval){INT32_MIN, INT32_MAX})

/* The range of the true result. One that does not fit an int means that the operation may wrap. */
IrInterval ir_interval_apply(IrOperation operation, IrInterval a, IrInterval b);

static inline IrInterval ir_interval_join(IrInterval a, IrInterval b) {
    return (IrInterval){MIN(a.low, b.low), MAX(a.high, b.high)};
}

static inline bool ir_interval_within(IrInterval a, int64_t low, int64_t high) {
    return a.low >= low && a.high <= high;
}

#endif
