/* The first sorting of a filter's state: by whether stream data reaches it. */
#ifndef IR_ANALYSIS_FIELDS_H
#define IR_ANALYSIS_FIELDS_H

#include "ir/graph/graph.h"

/* Takes every field that depends on data for a recurrence, until state removal proves better. */
void ir_classify_fields(IrFilter *filter);

/* A set of variables, for the caller to free. */
GHashTable *ir_find_dependent(const IrFilter *filter);

/* Gives the filter that class, and the field as its cause. */
void ir_blame_field(IrFilter *filter, const IrVariable *field, IrState state);

#endif
