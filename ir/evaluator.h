/* Runs code as the front end gives it. This serves elaboration and --interpret, and is the
 * reference for every optimised path. */
#ifndef IR_EVALUATOR_H
#define IR_EVALUATOR_H

#include "common/program.h"
#include "ir/code.h"

/* The storage of one variable. */
typedef struct {
    MrScalar value;
    MrScalar *items;
    int32_t length;
    int32_t capacity; /* of `owned`, which a local keeps from one call to the next */
    MrScalar *owned;
} IrSlot;

/* The tapes of the firing in progress. */
typedef struct {
    const MrScalar *input;
    MrScalar *output;
    MrRates rates;
    int32_t popped, pushed;
    MrLocation location; /* of the work function */
} IrTapes;

typedef struct IrEvaluator IrEvaluator;
struct IrEvaluator {
    Arena *arena;
    MrFiring *firing; /* takes prints and faults */
    IrSlot *statics, *fields, *locals;
    IrTapes tapes;
    int64_t steps_left; /* loop iterations and calls */
    int32_t step_limit;
    /* Called for IR_BUILD and IR_UNSUPPORTED statements. */
    void (*build)(IrEvaluator *evaluator, const IrStatement *statement);
    int depth;
    GPtrArray *frames; /* a GArray of IrSlot for each depth */
};

/* Takes no more steps than the limit, unless that is 0. */
void ir_evaluator_start(IrEvaluator *evaluator, Arena *arena, IrSlot *statics, int32_t step_limit);
void ir_evaluator_finish(IrEvaluator *evaluator);

MrScalar ir_evaluate(IrEvaluator *evaluator, const IrExpression *expression);
/* Where an argument that is a reference points. */
MrScalar *ir_evaluate_reference(IrEvaluator *evaluator, IrArgument argument);
/* Runs a function without parameters. */
void ir_evaluate_function(IrEvaluator *evaluator, const IrFunction *function);
/* Runs the firings that `firing` asks for. */
void ir_evaluate_firings(IrEvaluator *evaluator, MrFiring *firing, const IrFunction *work,
                         MrRates rates);

#endif
