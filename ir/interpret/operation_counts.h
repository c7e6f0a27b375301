/* Counts what a firing does, by the kinds that the cost model has prices for. */
#ifndef IR_INTERPRET_OPERATION_COUNTS_H
#define IR_INTERPRET_OPERATION_COUNTS_H

#include "ir/graph/graph.h"

/* The time from an operation's operands to its result, in the unit of IrWork's `chain`. */
float ir_operation_wait(const IrExpression *expression);

/* Each adds to the counts of an operation that a firing does so many `times`. */
void ir_count_operation(IrWork *work, const IrExpression *expression, bool is_shared, double times);
void ir_count_load(IrWork *work, const IrVariable *array, bool has_known_index, double times);
void ir_count_store(IrWork *work, const IrVariable *array, bool has_known_index, double times);
void ir_count_print(IrWork *work, const IrStatement *print, double times);

#endif
