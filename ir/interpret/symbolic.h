/* Runs firing after firing of a filter, with stream items as symbols.
 *
 * A value is known, or says which item it copies and how old its oldest ingredient is. A branch on
 * data runs both ways, and a loop on data until nothing changes, so the findings hold for any
 * input.
 */
#ifndef IR_INTERPRET_SYMBOLIC_H
#define IR_INTERPRET_SYMBOLIC_H

#include "ir/graph/graph.h"

typedef enum {
    IR_KNOWN,
    IR_HELD, /* a constant, in a field that at other times holds data; nothing may rest on it */
    IR_ITEM,
    IR_DERIVED,
} IrSymbolKind;

enum { IR_TIMELESS = INT32_MAX, IR_FOREVER = INT32_MIN };

/* Terms are numbered so. The atoms are the window's scalars and then the state's. */
enum {
    IR_TERM_NONLINEAR = -1, /* in the state */
    IR_TERM_ONE,
    IR_TERM_OPAQUE, /* anything that does not depend on the state */
    IR_FIRST_ATOM,
};

typedef struct {
    IrSymbolKind kind;
    MrScalar bits;  /* the constant, or an item's position in the stream */
    int32_t oldest; /* the earliest firing that it depends on */
    int32_t term;   /* of a float that is not known, while sums are recorded */
} IrSymbol;

/* A term after the atoms: a weighted sum of two earlier ones. */
typedef struct {
    int32_t terms[2];
    double weights[2];
} IrSum;

/* A body in which every variable's `slot` is its first cell. The state's cells come first. */
typedef struct {
    IrBody body;
    MrRates rates;
    int32_t state_length, cell_count;
} IrProgram;

typedef struct IrSymbolic IrSymbolic;
struct IrSymbolic {
    Arena *arena;
    IrSymbol *cells;
    const bool *holds_data; /* by cell of the state; NULL if none does */
    int64_t *budget;        /* expressions; the machine fails once it is spent */
    int32_t firing;
    int32_t period;     /* of the tick, which is unknown if this is 0 */
    bool trusts_floats; /* a device may round otherwise, so a proof about its code must not */

    /* Optional. `visit` numbers the trips of the loops around a load, and is negative in a loop
     * whose trips are not constant. */
    void (*observe)(IrSymbolic *machine, const IrExpression *load, int64_t visit, IrSymbol value);
    GHashTable *unproven; /* gets the checks that might fail */
    GArray *sums;         /* IrSum; the window and the state are then atoms */

    bool loops_on_data;

    /* Its working. */
    const IrProgram *program;
    GArray *trail;
    int64_t visit;
    bool has_failed;
};

/* Every load in the copy is a node of its own. */
IrProgram ir_prepare(Arena *arena, IrBody body, MrRates rates, int32_t state_length);

/* Starts from a known state, with room for programs of so many cells. */
IrSymbolic ir_symbolic(Arena *arena, const MrScalar *state, int32_t state_length,
                       int32_t cell_count, int64_t *budget);

/* Returns false if the firing surely faults, has an effect, or spends the budget. */
bool ir_symbolic_fire(IrSymbolic *machine, const IrProgram *program);

#endif
