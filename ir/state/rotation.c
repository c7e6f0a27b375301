/* The domain follows each int as a function of the counter's first value, p. It is affine in each
 * of a few pieces, which is what remainders, masks and tests for the end of a ring make of p. */
#include "ir/state/rotation.h"

enum { MOST_PIECES = 5 };

/* From `start` up to the next piece, the value is slope * p + offset. */
typedef struct {
    int32_t start, slope, offset;
} Piece;

/* In place of a count of pieces: data, which p does not affect, and anything else. */
enum { DATA = 0, UNKNOWN = -1 };

typedef struct {
    int32_t count;
    Piece pieces[MOST_PIECES];
} Value;

typedef struct {
    int32_t period;
    const IrVariable *counter;
    GHashTable *cells;  /* variable to its Value; an array has one for all its elements */
    GHashTable *slopes; /* field to the slope of all its indices */
    Arena *arena;
} Analysis;

#include "ir/interpret/walker.h"

static Value of_int(int32_t value) {
    return (Value){1, {{.offset = value}}};
}

static Value give_up(Walker *walker) {
    walker->has_failed = true;
    return (Value){.count = UNKNOWN};
}

static bool varies(const Value *value) {
    return value->count > 1 || value->count == UNKNOWN || value->pieces->slope;
}

static IrInterval bounds(Value value) {
    return value.count == DATA || varies(&value)
               ? IR_ANY_INT
               : (IrInterval){value.pieces->offset, value.pieces->offset};
}

static bool is_followed(IrType type) {
    return type == IR_INT || type == IR_BOOL;
}

static Value constant(G_GNUC_UNUSED Walker *walker, const IrExpression *literal) {
    return !literal                     ? of_int(0)
           : is_followed(literal->type) ? of_int(literal->value.i)
                                        : (Value){DATA};
}

static int64_t value_at(Piece piece, int64_t p) {
    return piece.slope * p + piece.offset;
}

/* Gives the piece that holds p, and lowers `end` to its end. */
static Piece piece_at(const Value *value, int32_t p, int32_t *end) {
    int i = value->count - 1;
    while (value->pieces[i].start > p)
        *end = MIN(*end, value->pieces[i].start), i--;
    return value->pieces[i];
}

/* Lowers `end` to where the piece, going on from p, leaves that range. */
static void stay_within(int64_t slope, int64_t value, IrInterval range, int32_t p, int32_t *end) {
    if (slope)
        *end =
            (int32_t)mr_min(*end, p + 1 + ((slope > 0 ? range.high : range.low) - value) / slope);
}

/* A piece of one point has any slope, so it joins a neighbour that passes through it. */
static void append(Walker *walker, Value *value, int32_t start, int32_t end, int64_t slope,
                   int64_t offset) {
    const Piece piece = {start, (int32_t)slope, (int32_t)offset};
    const int64_t first = value_at(piece, start);
    const int64_t final = value_at(piece, end - 1);
    if (piece.slope != slope || piece.offset != offset || first != (int32_t)first ||
        final != (int32_t) final) {
        give_up(walker);
        return;
    }
    Piece *last = value->count ? &value->pieces[value->count - 1] : NULL;
    if (last && value_at(*last, start) == first && value_at(*last, end - 1) == final)
        return;
    if (last && last->start == start - 1 &&
        value_at(*last, start - 1) == value_at(piece, start - 1))
        *last = (Piece){start - 1, piece.slope, piece.offset};
    else if (value->count < MOST_PIECES)
        value->pieces[value->count++] = piece;
    else
        give_up(walker);
}

/* Appends the result from p on, as far as one piece goes, and gives the end of that. */
static int32_t operate_on_pieces(Walker *walker, const IrExpression *expression, Piece a, Piece b,
                                 int32_t p, int32_t end, Value *result) {
    const IrOperation operation = expression->operation;
    const int64_t x = value_at(a, p);
    const int64_t y = value_at(b, p);
    const int64_t modulus = operation == IR_AND && !(y & (y + 1)) ? y + 1
                            : operation == IR_REMAINDER           ? y
                                                                  : 0;
    if (ir_is_comparison(operation))
        stay_within((int64_t)a.slope - b.slope, x - y,
                    (IrInterval){x < y ? -(1LL << 33) : x > y, x > y ? 1LL << 33 : -(x < y)}, p,
                    &end);
    if (ir_is_check(operation)) {
        /* Only a check of a range holds between two points at which it holds. */
        walker->has_failed |=
            b.slope || (a.slope && operation != IR_CHECK_BELOW) ||
            !ir_operation_passes(operation, (int32_t)x, (int32_t)y) ||
            !ir_operation_passes(operation, (int32_t)value_at(a, end - 1), (int32_t)y);
        append(walker, result, p, end, a.slope, a.offset);
    } else if (ir_is_comparison(operation) ||
               (!a.slope && !b.slope &&
                (y || ir_operation_info(operation)->cost != IR_COST_DIVISION))) {
        append(walker, result, p, end, 0,
               ir_operation_apply(operation, expression->operands[0]->type,
                                  (MrNumber){.l = (uint32_t)x}, (MrNumber){.l = (uint32_t)y})
                   .i);
    } else if (operation == IR_ADD || operation == IR_SUBTRACT) {
        const int64_t sign = operation == IR_ADD ? 1 : -1;
        append(walker, result, p, end, a.slope + sign * b.slope, a.offset + sign * b.offset);
    } else if (operation == IR_MULTIPLY && !(a.slope && b.slope)) {
        append(walker, result, p, end, a.slope * y + b.slope * x, (int64_t)a.offset * b.offset);
    } else if (modulus > 0 && !b.slope && (x >= 0 || operation == IR_AND)) {
        const int64_t base = mr_divide_down(x, modulus) * modulus;
        stay_within(a.slope, x, (IrInterval){base, base + modulus - 1}, p, &end);
        append(walker, result, p, end, a.slope, a.offset - base);
    } else if (modulus > 0 && !b.slope && x > -modulus) {
        stay_within(a.slope, x, (IrInterval){1 - modulus, -1}, p, &end);
        append(walker, result, p, end, a.slope, a.offset);
    } else {
        give_up(walker);
    }
    return end;
}

static Value operate(Walker *walker, const IrExpression *expression, Value a, Value b) {
    if (a.count <= DATA || b.count <= DATA || !is_followed(expression->type))
        return varies(&a) || varies(&b) ? give_up(walker) : (Value){DATA};
    Value result = {0};
    for (int32_t p = 0; p < walker->analysis->period && !walker->has_failed;) {
        int32_t end = walker->analysis->period;
        const Piece first = piece_at(&a, p, &end);
        const Piece second = piece_at(&b, p, &end);
        p = operate_on_pieces(walker, expression, first, second, p, end, &result);
    }
    return result;
}

static Value join(Walker *walker, Value choice, Value a, Value b) {
    if (choice.count <= DATA || a.count <= DATA || b.count <= DATA)
        return (Value){.count = varies(&choice) || varies(&a) || varies(&b) ? UNKNOWN : DATA};
    Value result = {0};
    for (int32_t p = 0, end = 0; p < walker->analysis->period; p = end) {
        end = walker->analysis->period;
        const Piece test = piece_at(&choice, p, &end);
        const Piece piece = piece_at(value_at(test, p) ? &a : &b, p, &end);
        end = test.slope ? p + 1 : end;
        append(walker, &result, p, end, piece.slope, piece.offset);
    }
    return result;
}

static Value choose(Walker *walker, G_GNUC_UNUSED const IrExpression *select, Value choice,
                    Value yes, Value no) {
    return join(walker, choice, yes, no);
}

static Value *cell_of(const Analysis *analysis, const IrVariable *variable) {
    Value *cell = g_hash_table_lookup(analysis->cells, variable);
    if (!cell)
        g_hash_table_insert(analysis->cells, (gpointer)variable,
                            cell = ARENA_NEW(analysis->arena, Value));
    return cell;
}

/* Whether the value is its value for p = 0, plus slope * p, modulo the length. */
static bool goes_round(const Analysis *analysis, const Value *value, int64_t slope,
                       int64_t length) {
    for (int32_t p = 0, end = 0; value->count > DATA && p < analysis->period; p = end) {
        end = analysis->period;
        const Piece piece = piece_at(value, p, &end);
        if ((piece.slope != slope && end - p > 1) || value_at(piece, end - 1) >= length ||
            value_at(piece, p) != (value->pieces->offset + slope * p) % length ||
            value_at(piece, p) < 0)
            return false;
    }
    return value->count > DATA;
}

/* All of a field's indices must go round with p, or else all must stand still. No other may vary.
 */
static void note_access(Walker *walker, const IrVariable *variable, const Value *index) {
    const Analysis *analysis = walker->analysis;
    if (variable->storage != IR_FIELD) {
        walker->has_failed |= varies(index);
        return;
    }
    const int32_t slope = varies(index) ? variable->length / analysis->period : 0;
    gpointer known = NULL;
    if (!g_hash_table_lookup_extended(analysis->slopes, variable, NULL, &known))
        g_hash_table_insert(analysis->slopes, (gpointer)variable, known = GINT_TO_POINTER(slope));
    walker->has_failed |= GPOINTER_TO_INT(known) != slope ||
                          (slope && variable->length % analysis->period) ||
                          !goes_round(analysis, index, slope, variable->length);
}

static Value load(Walker *walker, const IrExpression *expression, Value index) {
    const IrVariable *variable = expression->variable;
    note_access(walker, variable, &index);
    return *cell_of(walker->analysis, variable);
}

static void store(Walker *walker, const IrStatement *statement, Value index, Value value) {
    const IrVariable *variable = statement->variable;
    Value *cell = cell_of(walker->analysis, variable);
    note_access(walker, variable, &index);
    if (variable->is_array ||
        (variable->storage == IR_FIELD && variable != walker->analysis->counter))
        value = (Value){.count = varies(&value) || varies(cell) ? UNKNOWN : DATA};
    set_cell(walker, cell, value);
}

static void set_counter(Walker *walker, const IrVariable *counter, int32_t value) {
    *cell_of(walker->analysis, counter) = of_int(value);
}

static const Domain domain = {bounds, constant, load,        operate,
                              choose, store,    set_counter, .join = join};

bool ir_prove_rotation(const IrProgram *program, const GPtrArray *fields, const IrVariable *counter,
                       int32_t period, int64_t *budget, int32_t *turns) {
    g_autoptr(Arena) scratch = arena_new();
    Analysis analysis = {period, counter, arena_map(scratch, NULL, NULL),
                         arena_map(scratch, NULL, NULL), scratch};
    Value *place = cell_of(&analysis, counter);
    *place = (Value){1, {{.slope = 1}}};
    Walker walker = {.analysis = &analysis};
    walker.budget = budget;
    run(&walker, program->body.block);
    if (!take_step(&walker) || !goes_round(&analysis, place, 1, period) ||
        varies(cell_of(&analysis, program->body.output)))
        return false;
    FOR_EACH (const IrVariable, field, fields) {
        if (field != counter && varies(cell_of(&analysis, field)))
            return false;
        turns[field->slot] =
            GPOINTER_TO_INT(g_hash_table_lookup(analysis.slopes, field)) * place->pieces->offset;
    }
    return true;
}
