/* Symbolic execution: the domain of the abstract interpreter that runs firing after firing of a
 * filter, to find what its state holds.
 *
 * A symbol is a constant, a copy of an item of the input, or something derived from those. It also
 * has an age: the earliest firing whose input it depends on. A loop on data runs until no symbol
 * changes. A client can refine derived floats with a domain of its own, as linear/terms.c does. */
#ifndef IR_INTERPRET_SYMBOLIC_H
#define IR_INTERPRET_SYMBOLIC_H

#include "ir/graph/graph.h"

typedef enum {
    IR_KNOWN,
    IR_HELD, /* a constant, in a field that at other times holds data; no proof may use its value */
    IR_ITEM,
    IR_DERIVED,
} IrSymbolKind;

/* The ages of what depends on no input, and of what may depend on all of it. */
enum { IR_TIMELESS = INT32_MAX, IR_FOREVER = INT32_MIN };

/* It is kept to 16 bytes, which are passed in registers. */
typedef struct {
    IrSymbolKind kind : 2;
    int32_t label : 30; /* what the client's `label` gave a derived float, or 0 */
    int32_t oldest;     /* its age */
    MrNumber bits;      /* the constant, in canonical form, or an item's position in the stream */
} IrSymbol;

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
    int64_t *budget;        /* in the walker's steps; execution fails once it is spent */
    int32_t firing;
    int32_t period;     /* of the tick, which is unknown if this is 0 */
    bool trusts_floats; /* a device may round otherwise, so a proof about its code must not */

    /* These four are optional. `observe` sees each load of a field. Its `visit` numbers the trips
     * of the loops around the load, and is negative if one of them has no constant trip count. */
    void (*observe)(IrSymbolic *symbolic, const IrExpression *load, int64_t visit, IrSymbol value);
    int32_t (*label)(IrSymbolic *symbolic, const IrExpression *operation, IrSymbol a, IrSymbol b);
    void (*leave_while)(IrSymbolic *symbolic, const IrStatement *loop, int64_t trips);
    GHashTable *unproven; /* gets the checks that might fail */

    const IrProgram *program; /* the one that fired last */
    bool loops_on_data, has_failed;
};

/* A wide value takes two cells, which describe its words. This gives the symbol of the whole. */
IrSymbol ir_join_symbols(IrSymbol low, IrSymbol high);

/* Copies the body. Every load in the copy is a node of its own. */
IrProgram ir_prepare(Arena *arena, IrBody body, MrRates rates, int32_t state_length);

/* The same, to run on actual values: the window is read from the cells that follow the state. */
IrProgram ir_prepare_for_values(Arena *arena, IrBody body, int32_t state_length);

static inline IrSymbol ir_known_symbol(MrScalar value) {
    return (IrSymbol){IR_KNOWN, .bits = {.words = {value}}, .oldest = IR_TIMELESS};
}

/* Starts from a known state, with room for programs of so many cells. */
IrSymbolic ir_symbolic(Arena *arena, const MrScalar *state, int32_t state_length,
                       int32_t cell_count, int64_t *budget);

/* Returns false if the firing surely faults, has an effect, or spends the budget. */
bool ir_symbolic_fire(IrSymbolic *symbolic, const IrProgram *program);

#endif
