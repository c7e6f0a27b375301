/* Proves that a filter's counter does nothing but turn its ring buffers: every firing does what it
 * would do for any other value of the counter, to cells that lie so much further round. */
#ifndef IR_STATE_ROTATION_H
#define IR_STATE_ROTATION_H

#include "ir/interpret/symbolic.h"

/* The counter is an int field that may start anywhere from 0 to `period` - 1, and stays there.
 * Gives false without a proof. Otherwise it sets, at the first cell of each other field, the
 * scalars by which a firing turns that field. `turns` starts as zeros. */
bool ir_prove_rotation(const IrProgram *program, const GPtrArray *fields, const IrVariable *counter,
                       int32_t period, int64_t *budget, int32_t *turns);

#endif
