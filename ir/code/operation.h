/* The operations on scalars.
 *
 * One table in operation.c has a row for each operation: how it is spelt, what it takes, and what
 * it costs. Passes ask the table, so the order of IrOperation means nothing. A new operation is a
 * new row and, unless it is a function, a case in ir_operation_apply. */
#ifndef IR_CODE_OPERATION_H
#define IR_CODE_OPERATION_H

#include "ir/code/type.h"

typedef enum {
    IR_LITERAL,
    IR_LOAD,   /* variable[operand], or the scalar variable */
    IR_PEEK,   /* relative to the head of the input tape */
    IR_SELECT, /* evaluates only the arm that it picks */
    /* Checks give their first operand or fault. A third operand masks the lanes that may. */
    IR_CHECK_BELOW,
    IR_CHECK_EQUAL,
    IR_CHECK_DIVISOR,
    IR_CONFINE, /* an index made safe: itself if below the second operand, otherwise 0 */
    IR_ANY,     /* whether any lane is true */
    /* Only as the condition of an IR_IF. Its first arm is seldom taken, so it costs nothing in a
     * prediction. That arm is right where the operand is false too, so all lanes take it together.
     */
    IR_SELDOM,
    IR_TO_INT,
    IR_TO_FLOAT,
    IR_TO_LONG,
    IR_TO_DOUBLE,
    /* The two words of a wide value, as ints, and the value that two words make. */
    IR_LOW,
    IR_HIGH,
    IR_JOIN_LONG,
    IR_JOIN_DOUBLE,
    IR_NEGATE,
    IR_NOT,
    IR_COMPLEMENT,
    IR_ADD,
    IR_SUBTRACT,
    IR_MULTIPLY,
    IR_DIVIDE,
    IR_REMAINDER,
    IR_SHIFT_LEFT,
    IR_SHIFT_RIGHT,
    IR_AND,
    IR_OR,
    IR_XOR,
    IR_LESS,
    IR_LESS_EQUAL,
    IR_GREATER,
    IR_GREATER_EQUAL,
    IR_EQUAL,
    IR_NOT_EQUAL,
    IR_SIN,
    IR_COS,
    IR_TAN,
    IR_ASIN,
    IR_ACOS,
    IR_ATAN,
    IR_SINH,
    IR_COSH,
    IR_TANH,
    IR_EXP,
    IR_LOG,
    IR_LOG10,
    IR_LOG2,
    IR_SQRT,
    IR_ABS,
    IR_FLOOR,
    IR_CEIL,
    IR_ROUND,
    IR_RINT,
    IR_ATAN2,
    IR_POW,
    IR_MINIMUM,
    IR_MAXIMUM,
    IR_FMOD,
    IR_POPCOUNT,
    IR_OPERATION_COUNT,
} IrOperation;

typedef enum {
    IR_CLASS_VALUE,      /* literals, loads, peeks and selections, which compute nothing */
    IR_CLASS_CHECK,      /* gives its operand or faults */
    IR_CLASS_LANES,      /* what vector code needs to run under a mask */
    IR_CLASS_CONVERSION, /* from one type to another */
    IR_CLASS_WORDS,      /* splits or joins a wide value, and changes no bit */
    IR_CLASS_PREFIX,     /* an operator with one operand */
    IR_CLASS_SUM,        /* + and - */
    IR_CLASS_PRODUCT,    /* *, / and % */
    IR_CLASS_SHIFT,
    IR_CLASS_BITWISE,
    IR_CLASS_ORDER,    /* <, <=, > and >= */
    IR_CLASS_EQUALITY, /* == and != */
    IR_CLASS_FUNCTION, /* a mathematical function, which programs call by its spelling */
} IrOperationClass;

/* Operations that the cost model prices alike. */
typedef enum {
    IR_COST_FREE,
    IR_COST_SIMPLE,
    IR_COST_DIVISION,
    IR_COST_SINE,
    IR_COST_ARCTANGENT,
    IR_COST_EXPONENTIAL,
} IrCostClass;

typedef struct {
    const char *spelling; /* its sign or name, as StreamIt has it where it has one */
    IrOperationClass class;
    int arity;      /* operands, not counting a check's mask or a load's index */
    unsigned types; /* bit (1 << type) for each type that its operands may have */
    IrCostClass cost;
    IrType result; /* of a conversion, or of an operation on words */
    /* One of each pair computes a function of floats, and of doubles. */
    float (*unary)(float), (*binary)(float, float);
    double (*wide_unary)(double), (*wide_binary)(double, double);
} IrOperationInfo;

const IrOperationInfo *ir_operation_info(IrOperation operation);

static inline const char *ir_operation_spelling(IrOperation operation) {
    return ir_operation_info(operation)->spelling;
}

static inline IrOperationClass ir_operation_class(IrOperation operation) {
    return ir_operation_info(operation)->class;
}

static inline bool ir_operation_takes(IrOperation operation, IrType type) {
    return ir_operation_info(operation)->types & 1U << type;
}

static inline bool ir_is_check(IrOperation operation) {
    return ir_operation_class(operation) == IR_CLASS_CHECK;
}

static inline bool ir_is_comparison(IrOperation operation) {
    const IrOperationClass class = ir_operation_class(operation);
    return class == IR_CLASS_ORDER || class == IR_CLASS_EQUALITY;
}

/* Whether it gives a value of a type that does not follow from its operands'. Every device computes
 * such an operation alike. */
static inline bool ir_changes_type(IrOperation operation) {
    const IrOperationClass class = ir_operation_class(operation);
    return class == IR_CLASS_CONVERSION || class == IR_CLASS_WORDS;
}

static inline bool ir_is_join(IrOperation operation) {
    return operation == IR_JOIN_LONG || operation == IR_JOIN_DOUBLE;
}

/* Whether it is +, -, *, / or %. */
static inline bool ir_is_arithmetic(IrOperation operation) {
    const IrOperationClass class = ir_operation_class(operation);
    return class == IR_CLASS_SUM || class == IR_CLASS_PRODUCT;
}

/* Roughly how many simple instructions it takes. */
int ir_operation_cost(IrOperation operation);

/* Computes a conversion, an operator or a function on operands of the given type. An integer
 * divisor is not 0. */
MrNumber ir_operation_apply(IrOperation operation, IrType type, MrNumber a, MrNumber b);

/* Whether a check lets this value through. */
bool ir_operation_passes(IrOperation check, int32_t value, int32_t bound);

#endif
