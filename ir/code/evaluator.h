/* Runs code as the front end gives it. This serves elaboration and --interpret, and is the
 * reference for every optimised path. */
#ifndef IR_CODE_EVALUATOR_H
#define IR_CODE_EVALUATOR_H

#include "common/program.h"
#include "ir/code/code.h"

/* The storage of one variable. */
typedef struct {
    MrNumber value;
    MrScalar *items;
    int32_t length;
    int32_t capacity; /* of `owned`, which a local keeps from one call to the next */
    MrScalar *owned;
} IrSlot;

/* Lets a caller change floating results, which are then rounded to their type. The function may be
 * NULL. */
typedef struct IrRounding IrRounding;
struct IrRounding {
    /* Gets the two operands of an operator or a function, or its one operand twice. */
    double (*operation)(IrRounding *rounding, const IrExpression *expression,
                        const double *operands, double result, bool is_in_loop);
};

typedef struct IrEvaluator IrEvaluator;
struct IrEvaluator {
    Arena *arena;
    MrFiring *firing; /* has the tapes, and takes prints and faults */
    IrSlot *statics, *fields, *locals;
    int64_t steps_left;   /* statements and operations */
    int64_t scalars_left; /* for arrays */
    /* Called for IR_BUILD statements and, if it is set, for native functions. */
    void (*build)(IrEvaluator *evaluator, const IrStatement *statement);
    IrRounding *rounding;                      /* or NULL */
    int depth, loops;                          /* calls and loops under way */
    const MrSite *calls[IR_DEEPEST_RECURSION]; /* by depth: where each call was made, or NULL */
    GPtrArray *frames;                         /* a GArray of IrSlot for each depth */
};

/* A fuzzer would spend all its time in endless loops and huge arrays. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { IR_MOST_STEPS = 50000, IR_MOST_ARRAY_MEGABYTES = 4 };
#else
enum { IR_MOST_STEPS = 1000000000, IR_MOST_ARRAY_MEGABYTES = 1024 };
#endif

/* With `is_limited`, the two limits above hold. */
void ir_evaluator_start(IrEvaluator *evaluator, Arena *arena, IrSlot *statics, bool is_limited);
void ir_evaluator_finish(IrEvaluator *evaluator);

MrNumber ir_evaluate(IrEvaluator *evaluator, const IrExpression *expression);
/* Where an argument that is a reference points. */
MrScalar *ir_evaluate_reference(IrEvaluator *evaluator, IrArgument argument);
/* Runs a function without parameters. */
void ir_evaluate_function(IrEvaluator *evaluator, const IrFunction *function);
/* Counts the memory of an array against the limit. */
void ir_evaluator_take_memory(IrEvaluator *evaluator, int64_t scalars, MrLocation location);

#endif
