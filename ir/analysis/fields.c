#include "ir/analysis/fields.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

GHashTable *ir_find_dependent(const IrFilter *filter) {
    const IrBody *bodies = filter->code->bodies;
    GHashTable *dependent = g_hash_table_new(NULL, NULL);
    for (guint before = G_MAXUINT; before != g_hash_table_size(dependent);) {
        before = g_hash_table_size(dependent);
        for (int phase = 0; phase < filter->phase_count; phase++) {
            if (bodies[phase].input)
                g_hash_table_add(dependent, (gpointer)bodies[phase].input);
            ir_spread_dependence(bodies[phase].block, dependent);
        }
    }
    return dependent;
}

typedef struct {
    IrVisitor visitor;
    const IrVariable *field;
    const IrStatement *found;
} Finder;

/* Prefers a computed value, since storing a constant seldom is what makes a field state. */
static void note_assignment(IrVisitor *visitor, const IrStatement *statement) {
    Finder *finder = (Finder *)visitor;
    if (statement->variable == finder->field && statement->line &&
        (!finder->found || ir_is_literal(finder->found->value)))
        finder->found = statement;
}

void ir_blame_field(IrFilter *filter, const IrVariable *field, IrState state) {
    Finder finder = {{.statement = note_assignment}, .field = field};
    for (int phase = MR_WORK; phase >= MR_PREWORK; phase--)
        ir_visit_block(&finder.visitor, filter->code->bodies[phase].block);
    filter->state = state;
    filter->state_field = field->name;
    filter->state_line =
        finder.found ? finder.found->line : filter->phases[MR_WORK].function->location.line;
}

/* A field that no firing writes is a setting: only handlers change it. */
void ir_classify_fields(IrFilter *filter) {
    const IrCode *code = filter->code;
    if (code->fields->len == 0)
        return;
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    for (int phase = 0; phase < MR_FIRST_HANDLER; phase++)
        IR_EACH (statement, code->bodies[phase].block)
            ir_collect_written(statement, written);
    g_autoptr(GHashTable) dependent = ir_find_dependent(filter);
    FOR_EACH (const IrVariable, field, code->fields) {
        const IrState state = filter->needs_stack || g_hash_table_contains(dependent, field)
                                  ? IR_STATE_RECURRENCE
                                  : IR_STATE_COUNTER;
        if (state > filter->state &&
            (code->functions->len > 0 || g_hash_table_contains(written, field)))
            ir_blame_field(filter, field, state);
    }
}
