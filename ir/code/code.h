/* The typed code of filter bodies, and of the loops that codegen builds around them.
 *
 * Expressions are immutable and have no effect but to fault. Control flow is structured: the front
 * end turns break, continue and return into flags. Arrays have one dimension. A variable is in
 * scope from its declaration to the end of that block. */
#ifndef IR_CODE_CODE_H
#define IR_CODE_CODE_H

#include "common/printing.h"
#include "ir/code/operation.h"
#include "support/arena.h"

#include <stdbool.h>

enum { IR_LONGEST_ARRAY = 1 << 26, IR_DEEPEST_RECURSION = 1000, IR_UNKNOWN_LENGTH = -1 };

typedef enum {
    IR_LOCAL,
    IR_REFERENCE, /* a parameter that points into its caller's storage */
    IR_FIELD,     /* belongs to an instance of a stream, as its parameters do */
    IR_STATIC,
    IR_TABLE, /* a constant array */
} IrStorage;

/* Which OpenCL address space an array is in. */
typedef enum { IR_PRIVATE, IR_GLOBAL, IR_CONSTANT, IR_WORK_GROUP } IrSpace;

typedef struct {
    const char *name;
    IrType type;
    IrStorage storage;
    IrSpace space;
    bool is_array;
    bool is_counter;       /* of an IR_FOR */
    bool verbatim;         /* named by codegen, so the name needs no guard against C's keywords */
    bool read_only;        /* of a reference */
    bool is_shared;        /* of a reference: other work-items write it during the call */
    bool varying;          /* has a value for each SIMD lane */
    bool keeps_wide_whole; /* of slots: see codegen/target/wide_lanes.inc */
    int32_t length;        /* in scalars, or IR_UNKNOWN_LENGTH */
    int32_t slot; /* in the evaluator's frame; for a specialised field, its offset in the state */
    const MrScalar *values; /* a table's contents, or a specialised field's first value */
} IrVariable;

enum { IR_MAX_OPERANDS = 3 };

typedef struct IrExpression IrExpression;
struct IrExpression {
    IrOperation operation;
    IrType type;
    bool varying;
    bool exact;     /* integer arithmetic that is known not to wrap */
    bool fused;     /* a float sum that is rounded once with its second operand, or else its first,
                       which is a product */
    bool checks;    /* it, or a part of it, can fault */
    MrNumber value; /* of a literal, in canonical form */
    const IrVariable *variable;
    const IrExpression *operands[IR_MAX_OPERANDS];
    const MrSite *site;
};

typedef struct IrStatement IrStatement;
typedef struct IrFunction IrFunction;

typedef struct {
    IrStatement *first, *last;
} IrBlock;

/* A value; or, with a variable, a reference to it from the offset in `value`. */
typedef struct {
    const IrVariable *variable;
    const IrExpression *value;
} IrArgument;

typedef enum {
    IR_DECLARE,  /* a variable set to `value`; or an array of `index` scalars, zeroed if `value` is
                    set */
    IR_ASSIGN,   /* variable[index] = value, the index first */
    IR_EVALUATE, /* for the checks in `value` */
    IR_IF,
    IR_WHILE,
    IR_FOR, /* variable runs from `index` up to, but not including, `value` */
    IR_CALL,
    IR_INTRINSIC, /* the IrIntrinsic `number`, with arguments; see intrinsic.h */
    IR_PUSH,
    IR_POP,
    /* These two write `value`, as the IrPrinting in `number` says; or else `text`. */
    IR_PRINT,
    IR_EXPLAIN, /* for the message of an assertion, which kernels leave out */
    /* The first argument of these three is a record: a local array of IR_WORD. */
    IR_RANDOM, /* draws into the record */
    IR_NATIVE, /* calls the native function `number` */
    IR_SEND,   /* to the handler `number`, with the arguments below */
    IR_BUILD,  /* hands `construct` and the arguments to the elaborator; `text` says what it does */
} IrStatementKind;

/* All but a byte have a format of printf's in `text`. */
typedef enum { IR_PRINT_VALUE, IR_PRINT_STRING, IR_PRINT_BYTE } IrPrinting;

enum { IR_SEND_RECORD, IR_SEND_LENGTH, IR_SEND_PORTAL, IR_SEND_LATENCY, IR_SEND_ARGUMENTS };

struct IrStatement {
    IrStatementKind kind;
    const IrVariable *variable;
    const IrExpression *index, *value;
    IrBlock body, otherwise;
    const IrFunction *function;
    const IrArgument *arguments;
    int argument_count;
    int32_t number;
    int32_t line;              /* of an assignment as written, or 0 */
    MrDestination destination; /* of what it prints */
    float tests; /* of a while loop's condition, each time that it runs; 0 if not measured */
    const char *text;
    const void *construct;
    const MrSite *site;
    IrStatement *next;
};

typedef enum { IR_INLINE_ANYHOW, IR_INLINE_ALWAYS, IR_INLINE_ON_GPU, IR_INLINE_NEVER } IrInlining;

struct IrFunction {
    const char *name;
    MrLocation location;
    GPtrArray *parameters; /* IrVariable */
    IrBlock body;
    int32_t slot_count;
    IrInlining inlining;
};

#define IR_EACH(statement, block)                                                                  \
    for (const IrStatement *statement = (block).first; (statement); (statement) = (statement)->next)

IrVariable *ir_scalar(Arena *arena, const char *name, IrType type);
IrVariable *ir_array(Arena *arena, const char *name, IrType type, IrStorage storage,
                     int32_t length);
IrVariable *ir_counter(Arena *arena, const char *name);
/* A kernel has a table of words in global memory, and any other in constant memory. A table for
 * wide values is one of ints. */
IrVariable *ir_table(Arena *arena, const char *name, IrType type, const MrScalar *values,
                     int32_t length);
IrVariable *ir_variable_copy(Arena *arena, const IrVariable *variable);
IrFunction *ir_function(Arena *arena, const char *name);
/* The length without the zeros at the end, which an executable need not hold. */
int32_t ir_trimmed_length(const MrScalar *values, int32_t length);
const MrSite *ir_site(Arena *arena, MrFaultKind kind, MrLocation location);

/* The constructors fold what is constant, and keep a sum's constant term outermost. */
const IrExpression *ir_literal(Arena *arena, IrType type, MrNumber value);
const IrExpression *ir_int(Arena *arena, int64_t value);
const IrExpression *ir_float(Arena *arena, float value);
/* A number of any type. For an integer, the value is whole and within its range. */
const IrExpression *ir_real(Arena *arena, IrType type, double value);
const IrExpression *ir_bool(Arena *arena, bool value);
const IrExpression *ir_zero(Arena *arena, IrType type);
const IrExpression *ir_read(Arena *arena, const IrVariable *variable);
const IrExpression *ir_load(Arena *arena, IrType type, const IrVariable *variable,
                            const IrExpression *index);
/* The wide value of that type whose words are two ints. */
const IrExpression *ir_join(Arena *arena, IrType type, const IrExpression *low,
                            const IrExpression *high);
/* Any number or boolean as any other. A long loses its high word to become an int, whereas a
 * floating value saturates. */
const IrExpression *ir_convert(Arena *arena, const IrExpression *value, IrType type);
/* The index of the element with that number, in an array that holds values of the type. */
const IrExpression *ir_index_of(Arena *arena, IrType type, const IrExpression *element);
const IrExpression *ir_unary(Arena *arena, IrOperation operation, const IrExpression *operand);
const IrExpression *ir_binary(Arena *arena, IrOperation operation, const IrExpression *left,
                              const IrExpression *right);
/* Adds or subtracts floats, as one multiply-add if either is a product. */
const IrExpression *ir_fused(Arena *arena, IrOperation operation, const IrExpression *left,
                             const IrExpression *right);
const IrExpression *ir_select(Arena *arena, const IrExpression *condition, const IrExpression *yes,
                              const IrExpression *no);
/* The lesser of two ints for IR_LESS, and the greater for IR_GREATER. */
const IrExpression *ir_extreme(Arena *arena, IrOperation order, const IrExpression *a,
                               const IrExpression *b);
const IrExpression *ir_check(Arena *arena, IrOperation operation, const IrExpression *value,
                             const IrExpression *bound, const MrSite *site);
/* Arithmetic on indices, which the caller knows not to wrap. */
const IrExpression *ir_offset(Arena *arena, const IrExpression *left, const IrExpression *right);
const IrExpression *ir_product(Arena *arena, const IrExpression *left, const IrExpression *right);
const IrExpression *ir_scale(Arena *arena, const IrExpression *value, int64_t factor);
const IrExpression *ir_quotient(Arena *arena, const IrExpression *value, int64_t divisor);
/* Any expression, from a pattern whose derived members need not be set. */
const IrExpression *ir_expression(Arena *arena, IrExpression pattern);

/* Whether an access of that type goes to the variable's words, one at a time. */
static inline bool ir_splits(const IrVariable *variable, IrType type) {
    return ir_is_wide(type) && variable->type != type && !variable->keeps_wide_whole;
}

static inline bool ir_is_literal(const IrExpression *expression) {
    return expression->operation == IR_LITERAL;
}

static inline bool ir_is_int(const IrExpression *expression, int32_t value) {
    return ir_is_literal(expression) && ir_is_integral(expression->type) &&
           expression->value.i == value;
}

IrStatement *ir_append(Arena *arena, IrBlock *block, IrStatement statement);
void ir_splice(IrBlock *block, IrBlock more);
void ir_declare(Arena *arena, IrBlock *block, const IrVariable *variable,
                const IrExpression *value);
/* Declares a new scalar that holds the value, and returns it. */
IrVariable *ir_let(Arena *arena, IrBlock *block, const char *name, const IrExpression *value);
void ir_assign(Arena *arena, IrBlock *block, const IrVariable *variable, const IrExpression *index,
               const IrExpression *value);
void ir_if(Arena *arena, IrBlock *block, const IrExpression *condition, IrBlock body,
           IrBlock otherwise);
void ir_while(Arena *arena, IrBlock *block, const IrExpression *condition, IrBlock body);
void ir_for(Arena *arena, IrBlock *block, const IrVariable *counter, const IrExpression *from,
            const IrExpression *to, IrBlock body);
/* Appends a loop that gives the value to each element in so many scalars of an array. */
void ir_fill(Arena *arena, IrBlock *block, IrArgument start, const IrExpression *length,
             const IrExpression *value);
/* Copies the arguments. */
IrStatement *ir_call(Arena *arena, IrBlock *block, const IrFunction *function,
                     const IrArgument *arguments, int count);
/* Evaluates an expression for its checks, if it has any. */
void ir_require(Arena *arena, IrBlock *block, const IrExpression *checked);

/* How often an IR_FOR runs, or -1 if that is not constant. */
int64_t ir_trip_count(const IrStatement *loop);

#endif
