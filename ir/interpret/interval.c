#include "ir/interpret/interval.h"

static IrInterval span_of(int64_t a, int64_t b, int64_t c, int64_t d) {
    return ir_interval_join((IrInterval){MIN(a, b), MAX(a, b)}, (IrInterval){MIN(c, d), MAX(c, d)});
}

static IrInterval product(IrInterval a, IrInterval b) {
    return span_of(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

static IrInterval truth(bool always, bool never) {
    return (IrInterval){always, !never};
}

static IrInterval bitwise(IrOperation operation, IrInterval a, IrInterval b) {
    if (operation == IR_AND && (a.low >= 0 || b.low >= 0))
        return (IrInterval){0,
                            MIN(a.low >= 0 ? a.high : INT32_MAX, b.low >= 0 ? b.high : INT32_MAX)};
    if (a.low < 0 || b.low < 0)
        return IR_ANY_INT;
    int64_t mask = 0;
    while (mask < MAX(a.high, b.high))
        mask = 2 * mask + 1;
    return (IrInterval){operation == IR_OR ? MAX(a.low, b.low) : 0, mask};
}

IrInterval ir_interval_apply(IrOperation operation, IrInterval a, IrInterval b) {
    const bool plain_shift = ir_interval_within(b, 0, 31);
    switch (operation) {
    case IR_TO_INT: return a;
    case IR_POPCOUNT: return (IrInterval){0, 32};
    case IR_NEGATE: return (IrInterval){-a.high, -a.low};
    case IR_NOT: return (IrInterval){1 - a.high, 1 - a.low};
    case IR_COMPLEMENT: return (IrInterval){-a.high - 1, -a.low - 1};
    case IR_ADD: return (IrInterval){a.low + b.low, a.high + b.high};
    case IR_SUBTRACT: return (IrInterval){a.low - b.high, a.high - b.low};
    case IR_MULTIPLY: return product(a, b);
    case IR_DIVIDE:
        return b.low > 0 ? span_of(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high)
                         : (IrInterval){INT32_MIN, INT32_MAX + 1LL};
    case IR_REMAINDER:
        return b.low > 0
                   ? (IrInterval){MIN(0, MAX(a.low, 1 - b.high)), MAX(0, MIN(a.high, b.high - 1))}
                   : IR_ANY_INT;
    case IR_SHIFT_LEFT:
        return plain_shift ? product(a, (IrInterval){1LL << b.low, 1LL << b.high}) : IR_ANY_INT;
    case IR_SHIFT_RIGHT:
        return plain_shift
                   ? span_of(a.low >> b.low, a.low >> b.high, a.high >> b.low, a.high >> b.high)
                   : IR_ANY_INT;
    case IR_AND:
    case IR_OR:
    case IR_XOR: return bitwise(operation, a, b);
    case IR_LESS: return truth(a.high < b.low, a.low >= b.high);
    case IR_LESS_EQUAL: return truth(a.high <= b.low, a.low > b.high);
    case IR_GREATER: return ir_interval_apply(IR_LESS, b, a);
    case IR_GREATER_EQUAL: return ir_interval_apply(IR_LESS_EQUAL, b, a);
    case IR_EQUAL:
        return truth(a.low == b.high && a.high == b.low, a.high < b.low || b.high < a.low);
    case IR_NOT_EQUAL: return ir_interval_apply(IR_NOT, ir_interval_apply(IR_EQUAL, a, b), b);
    default: return IR_ANY_INT;
    }
}
