#include "ir/interpret/symbolic.h"

#include "ir/code/walk.h"

#include <math.h>

/* Adding a constant this large and taking it away again is a way to round, and no identity. */
static const double rounding_constant = 1 << 22;

typedef struct {
    IrSymbol *cell;
    IrSymbol value;
} Change;

typedef struct {
    IrRewriter rewriter;
    int64_t cell_count;
} Preparer;

static const IrVariable *give_cells(Preparer *preparer, const IrVariable *variable) {
    IrVariable *copy = ir_variable_copy(preparer->rewriter.arena, variable);
    copy->slot = (int32_t)mr_min(preparer->cell_count, INT32_MAX);
    preparer->cell_count += variable->length;
    g_hash_table_insert(preparer->rewriter.variables, (gpointer)variable, copy);
    return copy;
}

static bool prepare_statement(IrRewriter *rewriter, const IrStatement *statement,
                              G_GNUC_UNUSED IrBlock *output) {
    if (statement->kind == IR_DECLARE || statement->kind == IR_FOR)
        give_cells((Preparer *)rewriter, statement->variable);
    return false;
}

static const IrExpression *prepare_load(IrRewriter *rewriter, const IrExpression *load) {
    return load->operation == IR_LOAD
               ? ir_load(rewriter->arena, load->type, ir_rewrite_variable(rewriter, load->variable),
                         ir_rewrite_expression(rewriter, load->operands[0]))
               : NULL;
}

IrProgram ir_prepare(Arena *arena, IrBody body, MrRates rates, int32_t state_length) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    Preparer preparer = {{arena, prepare_load, prepare_statement, .variables = variables},
                         state_length};
    body.output = give_cells(&preparer, body.output);
    for (int i = 0; i < IR_CLOCK_COUNT; i++)
        body.clock[i] = body.clock[i] ? give_cells(&preparer, body.clock[i]) : NULL;
    body.block = ir_rewrite_block(&preparer.rewriter, body.block);
    return (IrProgram){body, rates, state_length, (int32_t)mr_min(preparer.cell_count, INT32_MAX)};
}

static IrSymbol known(MrScalar value) {
    return (IrSymbol){IR_KNOWN, value, IR_TIMELESS, IR_TERM_ONE};
}

IrSymbolic ir_symbolic(Arena *arena, const MrScalar *state, int32_t state_length,
                       int32_t cell_count, int64_t *budget) {
    IrSymbolic machine = {arena, .budget = budget, .has_failed = (*budget -= cell_count) < 0};
    machine.cells = ARENA_ARRAY(arena, IrSymbol, machine.has_failed ? state_length : cell_count);
    for (int32_t cell = 0; cell < state_length; cell++)
        machine.cells[cell] = known(state[cell]);
    return machine;
}

static IrSymbol derived(const IrSymbolic *machine, IrSymbol a, IrSymbol b) {
    const int32_t oldest = MIN(a.oldest, b.oldest);
    return (IrSymbol){IR_DERIVED, .oldest = oldest,
                      .term = oldest < machine->firing ? IR_TERM_NONLINEAR : IR_TERM_OPAQUE};
}

static bool are_same(IrSymbol a, IrSymbol b) {
    return a.kind == b.kind && a.bits.i == b.bits.i && a.oldest == b.oldest && a.term == b.term;
}

/* One of two values, as data decides. */
static IrSymbol either(const IrSymbolic *machine, IrSymbol choice, IrSymbol a, IrSymbol b) {
    return a.kind != IR_DERIVED && are_same(a, b)
               ? a
               : derived(machine, choice, derived(machine, a, b));
}

static IrSymbol record(IrSymbolic *machine, IrSymbol a, double a_weight, IrSymbol b,
                       double b_weight) {
    IrSymbol result = derived(machine, a, b);
    const IrSum sum = {{a.term, b.term},
                       {a_weight * (a.kind == IR_KNOWN ? a.bits.f : 1),
                        b_weight * (b.kind == IR_KNOWN ? b.bits.f : 1)}};
    for (int i = 0; i < 2; i++)
        if (sum.terms[i] == IR_TERM_NONLINEAR || !isfinite(sum.weights[i]) ||
            (sum.terms[i] == IR_TERM_ONE && fabs(sum.weights[i]) >= rounding_constant))
            return result;
    const IrProgram *program = machine->program;
    result.term =
        IR_FIRST_ATOM + program->rates.peek + program->state_length + (int32_t)machine->sums->len;
    g_array_append_val(machine->sums, sum);
    return result;
}

static IrSymbol combine(IrSymbolic *machine, IrOperation operation, IrSymbol a, IrSymbol b) {
    const IrSymbol zero = known((MrScalar){0});
    if (operation == IR_ADD || operation == IR_SUBTRACT)
        return record(machine, a, 1, b, operation == IR_ADD ? 1 : -1);
    if (operation == IR_NEGATE)
        return record(machine, a, -1, zero, 0);
    if (operation == IR_MULTIPLY && a.kind == IR_KNOWN)
        return record(machine, b, a.bits.f, zero, 0);
    if ((operation == IR_MULTIPLY || operation == IR_DIVIDE) && b.kind == IR_KNOWN)
        return record(machine, a, operation == IR_MULTIPLY ? b.bits.f : 1.0 / b.bits.f, zero, 0);
    return derived(machine, a, b);
}

static IrSymbol compute(IrSymbolic *machine, const IrExpression *expression, IrSymbol a,
                        IrSymbol b) {
    const IrOperation operation = expression->operation;
    const bool is_float = expression->type == IR_FLOAT;
    if (a.kind != IR_KNOWN || b.kind != IR_KNOWN ||
        (is_float && !machine->trusts_floats && operation != IR_TO_FLOAT))
        return is_float && machine->sums ? combine(machine, operation, a, b)
                                         : derived(machine, a, b);
    if (!is_float && (operation == IR_DIVIDE || operation == IR_REMAINDER) && b.bits.i == 0) {
        machine->has_failed = true;
        return a;
    }
    return known(ir_operation_apply(operation, expression->operands[0]->type, a.bits, b.bits));
}

static IrSymbol check(IrSymbolic *machine, const IrExpression *expression, IrSymbol value,
                      IrSymbol bound) {
    if (value.kind == IR_KNOWN && bound.kind == IR_KNOWN)
        machine->has_failed |=
            !ir_operation_passes(expression->operation, value.bits.i, bound.bits.i);
    else if (machine->unproven)
        g_hash_table_add(machine->unproven, (gpointer)expression);
    return value;
}

static bool is_inside(IrSymbolic *machine, const IrVariable *variable, IrSymbol index) {
    machine->has_failed |= index.bits.i < 0 || index.bits.i >= variable->length;
    return !machine->has_failed;
}

static IrSymbol load(IrSymbolic *machine, const IrExpression *expression, IrSymbol index) {
    const IrVariable *variable = expression->variable;
    const IrProgram *program = machine->program;
    if (index.kind == IR_KNOWN && !is_inside(machine, variable, index))
        return index;
    if (variable->storage == IR_TABLE)
        return index.kind == IR_KNOWN ? known(variable->values[index.bits.i])
                                      : derived(machine, index, index);
    if (variable == program->body.input) {
        const IrSymbol item = {IR_ITEM,
                               {.i = machine->firing * program->rates.pop + index.bits.i},
                               machine->firing,
                               expression->type == IR_FLOAT ? IR_FIRST_ATOM + index.bits.i
                                                            : IR_TERM_OPAQUE};
        return index.kind == IR_KNOWN ? item : derived(machine, index, item);
    }
    const IrSymbol *cells = machine->cells + variable->slot;
    IrSymbol value = index.kind == IR_KNOWN ? cells[index.bits.i] : index;
    for (int32_t i = 0; index.kind != IR_KNOWN && i < variable->length; i++, --*machine->budget)
        value = derived(machine, value, cells[i]);
    if (machine->observe && variable->storage == IR_FIELD)
        machine->observe(machine, expression, machine->visit, value);
    return value;
}

static IrSymbol evaluate(IrSymbolic *machine, const IrExpression *expression) {
    if (!expression || ir_is_literal(expression))
        return known(expression ? expression->value : (MrScalar){0});
    --*machine->budget;
    const IrExpression *const *operands = expression->operands;
    if (!operands[0])
        return load(machine, expression, known((MrScalar){0}));
    const IrSymbol first = evaluate(machine, operands[0]);
    if (expression->operation == IR_LOAD)
        return load(machine, expression, first);
    if (expression->operation == IR_SELECT && first.kind == IR_KNOWN)
        return evaluate(machine, operands[first.bits.i ? 1 : 2]);
    const IrSymbol second = evaluate(machine, operands[1]);
    if (expression->operation == IR_SELECT)
        return either(machine, first, second, evaluate(machine, operands[2]));
    return ir_is_check(expression->operation) ? check(machine, expression, first, second)
                                              : compute(machine, expression, first, second);
}

static void set_cell(IrSymbolic *machine, IrSymbol *cell, IrSymbol value) {
    if (machine->trail)
        g_array_append_vals(machine->trail, &(Change){cell, *cell}, 1);
    *cell = value;
}

static void store(IrSymbolic *machine, const IrStatement *statement) {
    const IrVariable *variable = statement->variable;
    const bool clears = statement->kind == IR_DECLARE;
    const IrSymbol index = evaluate(machine, clears ? NULL : statement->index);
    IrSymbol value = evaluate(machine, statement->value);
    if (variable->storage == IR_FIELD && machine->holds_data &&
        machine->holds_data[variable->slot]) {
        value.kind = value.kind == IR_KNOWN ? IR_HELD : value.kind;
        value.oldest = MIN(value.oldest, machine->firing);
    }
    IrSymbol *cells = machine->cells + variable->slot;
    if (!clears && index.kind == IR_KNOWN) {
        if (is_inside(machine, variable, index))
            set_cell(machine, &cells[index.bits.i], value);
        return;
    }
    for (int32_t i = 0; i < variable->length; i++, --*machine->budget)
        set_cell(machine, &cells[i], clears ? value : either(machine, index, cells[i], value));
}

static void run(IrSymbolic *machine, IrBlock block);

/* Runs a block and undoes it. Gives the values that it left, by cell. */
static GHashTable *try_block(IrSymbolic *machine, IrBlock block) {
    GHashTable *results = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GArray *outer = machine->trail;
    g_autoptr(GArray) trail = machine->trail = g_array_new(FALSE, FALSE, sizeof(Change));
    run(machine, block);
    machine->trail = outer;
    for (guint i = trail->len; i-- > 0;) {
        const Change change = g_array_index(trail, Change, i);
        if (!g_hash_table_contains(results, change.cell))
            g_hash_table_insert(results, change.cell, g_memdup2(change.cell, sizeof(IrSymbol)));
        *change.cell = change.value;
    }
    enum { STEPS_OF_A_TRY = 20 };
    *machine->budget -= STEPS_OF_A_TRY * (1 + (int64_t)trail->len);
    return results;
}

/* Returns whether a cell has changed. */
static bool run_either(IrSymbolic *machine, IrSymbol choice, IrBlock first, IrBlock second) {
    GHashTable *results[] = {try_block(machine, first), try_block(machine, second)};
    bool changed = false;
    for (int side = 0; side < 2; side++) {
        GHashTableIter entries;
        IrSymbol *cell = NULL;
        IrSymbol *value = NULL;
        for (g_hash_table_iter_init(&entries, results[side]);
             g_hash_table_iter_next(&entries, (gpointer *)&cell, (gpointer *)&value);) {
            const IrSymbol *other = g_hash_table_lookup(results[1 - side], cell);
            if (side == 1 && other)
                continue;
            const IrSymbol joined = either(machine, choice, *value, other ? *other : *cell);
            changed |= !are_same(joined, *cell);
            set_cell(machine, cell, joined);
        }
    }
    g_hash_table_unref(results[0]);
    g_hash_table_unref(results[1]);
    return changed;
}

static bool goes_on(IrSymbolic *machine) {
    machine->has_failed |= --*machine->budget < 0;
    return !machine->has_failed;
}

static void run_for(IrSymbolic *machine, const IrStatement *loop) {
    const int64_t outer = machine->visit;
    const int64_t trips = ir_trip_count(loop);
    const IrSymbol from = evaluate(machine, loop->index);
    const IrSymbol to = evaluate(machine, loop->value);
    machine->has_failed |= from.kind != IR_KNOWN || to.kind != IR_KNOWN;
    for (int32_t i = from.bits.i; i < to.bits.i && goes_on(machine); i++) {
        machine->cells[loop->variable->slot] = known((MrScalar){.i = i});
        machine->visit = outer < 0 || trips < 0 || outer > INT32_MAX / trips
                             ? -1
                             : outer * trips + i - from.bits.i;
        run(machine, loop->body);
    }
    machine->visit = outer;
}

static void run_while(IrSymbolic *machine, const IrStatement *loop) {
    const int64_t outer = machine->visit;
    machine->visit = -1;
    for (bool changed = true; changed && goes_on(machine);) {
        const IrSymbol condition = evaluate(machine, loop->value);
        machine->loops_on_data |= condition.kind != IR_KNOWN;
        if (condition.kind != IR_KNOWN)
            changed = run_either(machine, condition, loop->body, (IrBlock){0});
        else if ((changed = condition.bits.i))
            run(machine, loop->body);
    }
    machine->visit = outer;
}

/* What a block declares is gone at its end, and must not count as a change. */
static void forget_locals(IrSymbolic *machine, IrBlock block) {
    IR_EACH (statement, block)
        for (int32_t i = 0; statement->kind == IR_DECLARE && i < statement->variable->length; i++)
            set_cell(machine, &machine->cells[statement->variable->slot + i], known((MrScalar){0}));
}

static void run(IrSymbolic *machine, IrBlock block) {
    IR_EACH (statement, block) {
        switch (statement->kind) {
        case IR_DECLARE:
        case IR_ASSIGN: store(machine, statement); break;
        case IR_FOR: run_for(machine, statement); break;
        case IR_WHILE: run_while(machine, statement); break;
        case IR_IF: {
            const IrSymbol condition = evaluate(machine, statement->value);
            if (condition.kind == IR_KNOWN)
                run(machine, condition.bits.i ? statement->body : statement->otherwise);
            else
                run_either(machine, condition, statement->body, statement->otherwise);
            break;
        }
        case IR_EVALUATE:
        case IR_PRINT: evaluate(machine, statement->value); break;
        default: machine->has_failed = true;
        }
    }
    if (machine->trail)
        forget_locals(machine, block);
}

bool ir_symbolic_fire(IrSymbolic *machine, const IrProgram *program) {
    const IrBody *body = &program->body;
    machine->program = program;
    machine->has_failed |=
        (int64_t)machine->firing * program->rates.pop > INT32_MAX - program->rates.peek;
    if (!goes_on(machine))
        return false;
    const IrSymbol unknown = {IR_DERIVED, .oldest = IR_TIMELESS, .term = IR_TERM_OPAQUE};
    for (int i = 0; i < IR_CLOCK_COUNT; i++)
        if (body->clock[i])
            machine->cells[body->clock[i]->slot] =
                i == IR_TICK && machine->period
                    ? known((MrScalar){.i = machine->firing % machine->period})
                    : unknown;
    for (int32_t cell = 0; machine->sums && cell < program->state_length; cell++)
        machine->cells[cell] = (IrSymbol){IR_DERIVED, .oldest = machine->firing - 1,
                                          .term = IR_FIRST_ATOM + program->rates.peek + cell};
    run(machine, body->block);
    machine->firing++;
    return goes_on(machine);
}
