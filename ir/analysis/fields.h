/* A first classification of a filter's fields, by whether its input reaches them. One that it does
 * reach is dependent. ir/state/state.h defines the classes. */
#ifndef IR_ANALYSIS_FIELDS_H
#define IR_ANALYSIS_FIELDS_H

#include "ir/graph/graph.h"

/* Takes every field that depends on data for a recurrence, until state removal proves better. */
void ir_classify_fields(IrFilter *filter);

/* The set of dependent fields and locals, for the caller to free. */
GHashTable *ir_find_dependent(const IrFilter *filter);

/* Sets the class of the filter's state, and records the field as the cause for diagnostics. */
void ir_blame_field(IrFilter *filter, const IrVariable *field, IrState state);

#endif
