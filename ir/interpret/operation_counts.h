/* Counts what a firing does, by the kinds that the cost model has prices for. */
#ifndef IR_INTERPRET_OPERATION_COUNTS_H
#define IR_INTERPRET_OPERATION_COUNTS_H

#include "ir/graph/graph.h"

/* Each adds an operation that a firing does so many `times`. */
void ir_count_operation(IrWork *work, const IrExpression *expression, double times);
void ir_count_load(IrWork *work, const IrVariable *array, bool has_known_index, double times);
void ir_count_store(IrWork *work, const IrVariable *array, bool has_known_index, double times);
void ir_count_print(IrWork *work, const IrStatement *print, double times);

#endif
