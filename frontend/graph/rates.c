/* The types and rates of an instance's tapes. */
#include "frontend/graph/elaborator.h"

#include <math.h>

/* Fills in the sizes of a type from the statement's arguments, starting at `next`. */
static IrItemType measure_item(Elaborator *elaborator, const IrStatement *statement,
                               IrItemType type, int *next) {
    int32_t *bounds = ARENA_ARRAY(elaborator->arena, int32_t, type.rank);
    IrField *fields = ARENA_ARRAY(elaborator->arena, IrField, type.element.field_count);
    type.width = elaborator_int(elaborator, statement, (*next)++);
    for (int i = 0; i < type.rank; i++)
        bounds[i] = elaborator_int(elaborator, statement, (*next)++);
    for (int i = 0; i < type.element.field_count; i++) {
        fields[i].name = type.element.fields[i].name;
        fields[i].type = measure_item(elaborator, statement, type.element.fields[i].type, next);
    }
    type.bounds = bounds;
    type.element.fields = fields;
    return type;
}

IrItemType elaborator_tape_type(Elaborator *elaborator, const IrStatement *statement) {
    const Construct *construct = statement->construct;
    const IrItemType type =
        measure_item(elaborator, statement,
                     (IrItemType){construct->element, .rank = construct->rank}, &(int){0});
    if (type.width == 0 && (type.element.kind != IR_ELEMENT_VOID || type.rank))
        diagnostics_error(elaborator->diagnostics, construct->location,
                          "a tape cannot carry %s, which is empty",
                          ir_item_type_name(elaborator->arena, type));
    return type;
}

typedef struct {
    int32_t least, most;
    double average;
} Bounds;

/* In scalars. */
static Bounds rate_at(Elaborator *elaborator, const IrStatement *statement, int index,
                      const char *name, IrItemType tape) {
    const MrLocation location = statement->site->location;
    const char *path = elaborator->current->path;
    const int64_t least = elaborator_int(elaborator, statement, index);
    const int64_t most = elaborator_int(elaborator, statement, index + 1);
    const double average =
        ir_evaluate(&elaborator->evaluator, statement->arguments[index + 2].value).d;
    if (least < 0)
        diagnostics_error(elaborator->diagnostics, location, "the %s rate of %s is negative (%d)",
                          name, path, (int)least);
    else if (most < least)
        diagnostics_error(elaborator->diagnostics, location,
                          "the %s rate of %s has an empty range, from %d to %d", name, path,
                          (int)least, (int)most);
    else if (most > 0 && tape.width == 0)
        diagnostics_error(elaborator->diagnostics, location, "%s declares a %s rate on a void side",
                          path, name);
    else if (least * tape.width > IR_LONGEST_ARRAY)
        diagnostics_error(elaborator->diagnostics, location,
                          "the %s rate of %s is above the limit of %d values", name, path,
                          IR_LONGEST_ARRAY);
    else
        return (Bounds){(int32_t)(least * tape.width),
                        (int32_t)mr_min(most * tape.width, MR_ANY_RATE),
                        isfinite(average) ? average * tape.width : 0};
    return (Bounds){0};
}

void elaborator_set_rates(Elaborator *elaborator, const IrStatement *statement) {
    const Instance *instance = elaborator->current;
    const Bounds push = rate_at(elaborator, statement, 0, "push", instance->output);
    const Bounds pop = rate_at(elaborator, statement, 3, "pop", instance->input);
    const Bounds peek = rate_at(elaborator, statement, 6, "peek", instance->input);
    IrPhase *phase = &instance->filter->phases[((const Construct *)statement->construct)->phase];
    phase->rates = (MrRates){push.least, pop.least, MAX(pop.least, peek.least)};
    phase->most = (MrRates){push.most, pop.most, MAX(pop.most, peek.most)};
    phase->average_push = push.average;
    phase->average_pop = pop.average;
    instance->filter->pushes_vary |= push.least < push.most;
    instance->filter->pops_vary |= pop.least < pop.most || phase->rates.peek < phase->most.peek;
}
