#include "ir/interpret/symbolic.h"

#include "ir/code/walk.h"

typedef IrSymbol Value;
typedef IrSymbolic Analysis;
#include "ir/interpret/walker.h"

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

IrProgram ir_prepare_for_values(Arena *arena, IrBody body, int32_t state_length) {
    IrVariable *input = ir_array(arena, "input", IR_WORD, IR_FIELD, body.input->length);
    input->slot = state_length;
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(variables, (gpointer)body.input, input);
    body.block = ir_rewrite_block(&(IrRewriter){arena, .variables = variables}, body.block);
    return ir_prepare(arena, body, (MrRates){0}, state_length + input->length);
}

static IrSymbol known(MrNumber value) {
    return (IrSymbol){IR_KNOWN, .bits = value, .oldest = IR_TIMELESS};
}

static MrNumber of_int(int32_t value) {
    return (MrNumber){.l = (uint32_t)value};
}

IrSymbolic ir_symbolic(Arena *arena, const MrScalar *state, int32_t state_length,
                       int32_t cell_count, int64_t *budget) {
    IrSymbolic symbolic = {arena, .budget = budget, .has_failed = (*budget -= cell_count) < 0};
    symbolic.cells = ARENA_ARRAY(arena, IrSymbol, symbolic.has_failed ? state_length : cell_count);
    for (int32_t cell = 0; cell < state_length; cell++)
        symbolic.cells[cell] = known(of_int(state[cell].i));
    return symbolic;
}

static IrInterval bounds(IrSymbol value) {
    return value.kind == IR_KNOWN ? (IrInterval){value.bits.i, value.bits.i} : IR_ANY_INT;
}

static IrSymbol constant(G_GNUC_UNUSED Walker *walker, const IrExpression *literal) {
    return known(literal ? literal->value : (MrNumber){0});
}

static IrSymbol derived(IrSymbol a, IrSymbol b) {
    return (IrSymbol){IR_DERIVED, .oldest = MIN(a.oldest, b.oldest)};
}

static bool are_same(IrSymbol a, IrSymbol b) {
    return a.kind == b.kind && a.bits.l == b.bits.l && a.oldest == b.oldest && a.label == b.label;
}

static IrSymbol join(G_GNUC_UNUSED Walker *walker, IrSymbol choice, IrSymbol a, IrSymbol b) {
    return a.kind != IR_DERIVED && are_same(a, b) ? a : derived(choice, derived(a, b));
}

static IrSymbol choose(Walker *walker, G_GNUC_UNUSED const IrExpression *select, IrSymbol choice,
                       IrSymbol yes, IrSymbol no) {
    return join(walker, choice, yes, no);
}

static bool has_bits(IrSymbol symbol) {
    return symbol.kind == IR_KNOWN || symbol.kind == IR_HELD;
}

IrSymbol ir_join_symbols(IrSymbol low, IrSymbol high) {
    IrSymbol whole = derived(low, high);
    if (has_bits(low) && has_bits(high))
        return (IrSymbol){low.kind == IR_KNOWN ? high.kind : IR_HELD,
                          .bits = {.words = {low.bits.words[0], high.bits.words[0]}},
                          .oldest = whole.oldest};
    if (low.kind == IR_ITEM && high.kind == IR_ITEM && high.bits.i - 1 == low.bits.i)
        return (IrSymbol){IR_ITEM, .bits = low.bits, .oldest = whole.oldest};
    whole.label = low.label == high.label ? low.label : 0;
    return whole;
}

/* Both words of a derived value keep its label. */
static IrSymbol word_of(IrSymbol whole, int half) {
    whole.bits = of_int(whole.kind == IR_ITEM ? whole.bits.i + half : whole.bits.words[half].i);
    return whole;
}

static IrSymbol operate(Walker *walker, const IrExpression *expression, IrSymbol a, IrSymbol b) {
    IrSymbolic *symbolic = walker->analysis;
    const IrOperation operation = expression->operation;
    const bool are_known = a.kind == IR_KNOWN && b.kind == IR_KNOWN;
    if (ir_is_check(operation)) {
        if (are_known)
            walker->has_failed |= !ir_operation_passes(operation, a.bits.i, b.bits.i);
        else if (symbolic->unproven)
            g_hash_table_add(symbolic->unproven, (gpointer)expression);
        return a;
    }
    if (ir_operation_class(operation) == IR_CLASS_WORDS)
        return ir_is_join(operation) ? ir_join_symbols(a, b) : word_of(a, operation == IR_HIGH);
    const bool is_floating = ir_is_floating(expression->type);
    if (!are_known || (is_floating && !symbolic->trusts_floats && !ir_changes_type(operation))) {
        IrSymbol result = derived(a, b);
        if (is_floating && symbolic->label)
            result.label = symbolic->label(symbolic, expression, a, b);
        return result;
    }
    if (!is_floating && (operation == IR_DIVIDE || operation == IR_REMAINDER) && b.bits.l == 0) {
        walker->has_failed = true;
        return a;
    }
    return known(ir_operation_apply(operation, expression->operands[0]->type, a.bits, b.bits));
}

static bool is_inside(Walker *walker, const IrVariable *variable, IrSymbol index) {
    walker->has_failed |= index.bits.i < 0 || index.bits.i >= variable->length;
    return !walker->has_failed;
}

static int64_t visit_of(const Loop *loop) {
    if (!loop)
        return 0;
    const int64_t outer = visit_of(loop->outer);
    const int64_t trips = loop->statement->kind == IR_FOR ? ir_trip_count(loop->statement) : -1;
    return outer < 0 || trips <= 0 || outer > INT32_MAX / trips ? -1 : outer * trips + loop->trip;
}

static IrSymbol load(Walker *walker, const IrExpression *expression, IrSymbol index) {
    IrSymbolic *symbolic = walker->analysis;
    const IrVariable *variable = expression->variable;
    if (index.kind == IR_KNOWN && !is_inside(walker, variable, index))
        return index;
    if (variable->storage == IR_TABLE)
        return index.kind == IR_KNOWN ? known(of_int(variable->values[index.bits.i].i))
                                      : derived(index, index);
    if (variable == symbolic->program->body.input) {
        const int32_t position = symbolic->firing * symbolic->program->rates.pop + index.bits.i;
        const IrSymbol item = {IR_ITEM, .bits = of_int(position), .oldest = symbolic->firing};
        return index.kind == IR_KNOWN ? item : derived(index, item);
    }
    const IrSymbol *cells = symbolic->cells + variable->slot;
    IrSymbol value = index.kind == IR_KNOWN ? cells[index.bits.i] : index;
    if (index.kind == IR_KNOWN && ir_is_wide(variable->type))
        value = ir_join_symbols(value, cells[index.bits.i + 1]);
    for (int32_t i = 0; index.kind != IR_KNOWN && i < variable->length; i++, --*walker->budget)
        value = derived(value, cells[i]);
    if (symbolic->observe && variable->storage == IR_FIELD)
        symbolic->observe(symbolic, expression, visit_of(walker->loop), value);
    return value;
}

static void store(Walker *walker, const IrStatement *statement, IrSymbol index, IrSymbol value) {
    const IrSymbolic *symbolic = walker->analysis;
    const IrVariable *variable = statement->variable;
    const bool clears = statement->kind == IR_DECLARE;
    if (variable->storage == IR_FIELD && symbolic->holds_data &&
        symbolic->holds_data[variable->slot]) {
        value.kind = value.kind == IR_KNOWN ? IR_HELD : value.kind;
        value.oldest = MIN(value.oldest, symbolic->firing);
    }
    IrSymbol *cells = symbolic->cells + variable->slot;
    const bool is_wide = ir_is_wide(variable->type);
    const IrSymbol words[] = {is_wide ? word_of(value, 0) : value,
                              is_wide ? word_of(value, 1) : value};
    if (clears || index.kind != IR_KNOWN)
        for (int32_t i = 0; i < variable->length; i++, --*walker->budget)
            set_cell(walker, &cells[i],
                     clears ? words[i % 2] : join(walker, index, cells[i], words[i % 2]));
    else if (is_inside(walker, variable, index))
        for (int half = 0; half <= is_wide; half++)
            set_cell(walker, &cells[index.bits.i + half], words[half]);
}

/* A counter is dead after its loop, so it need not be undone and must not count as a change. */
static void set_counter(Walker *walker, const IrVariable *counter, int32_t value) {
    walker->analysis->cells[counter->slot] = known(of_int(value));
}

/* What a block declares is dead at its end, and must not count as a change. */
static void forget_locals(Walker *walker, IrBlock block) {
    IrSymbol *cells = walker->analysis->cells;
    IR_EACH (statement, block)
        for (int32_t i = 0; statement->kind == IR_DECLARE && i < statement->variable->length; i++)
            set_cell(walker, &cells[statement->variable->slot + i], known(of_int(0)));
}

static gboolean has_changed(gpointer cell, gpointer change, G_GNUC_UNUSED gpointer data) {
    return !are_same(*(IrSymbol *)cell, ((Change *)change)->before);
}

static bool iterate(Walker *walker, const IrStatement *loop, IrSymbol condition) {
    walker->analysis->loops_on_data = true;
    walker->has_failed = !take_step(walker);
    g_autoptr(GHashTable) changes = run_either(walker, condition, loop->body, (IrBlock){0});
    return g_hash_table_find(changes, has_changed, NULL);
}

static void effect(Walker *walker, const IrStatement *statement) {
    walker->has_failed |= statement->kind != IR_PRINT && statement->kind != IR_EXPLAIN;
    evaluate(walker, statement->value);
}

static void leave_while(Walker *walker, const Loop *loop) {
    if (walker->analysis->leave_while)
        walker->analysis->leave_while(walker->analysis, loop->statement, loop->trip - 1);
}

static const Domain domain = {bounds,
                              constant,
                              load,
                              operate,
                              choose,
                              store,
                              set_counter,
                              join,
                              .finish_while = iterate,
                              effect,
                              forget_locals,
                              .leave_while = leave_while,
                              .arm_steps = 20,
                              .undo_steps = 20};

bool ir_symbolic_fire(IrSymbolic *symbolic, const IrProgram *program) {
    const IrBody *body = &program->body;
    Walker walker = {symbolic, symbolic->budget, .has_failed = symbolic->has_failed};
    if ((int64_t)symbolic->firing * program->rates.pop > INT32_MAX - program->rates.peek ||
        !take_step(&walker))
        return false;
    symbolic->program = program;
    for (int i = 0; i < IR_CLOCK_COUNT; i++)
        if (body->clock[i])
            symbolic->cells[body->clock[i]->slot] =
                i == IR_TICK && symbolic->period
                    ? known(of_int(symbolic->firing % symbolic->period))
                    : (IrSymbol){IR_DERIVED, .oldest = IR_TIMELESS};
    run(&walker, body->block);
    symbolic->firing++;
    symbolic->has_failed = !take_step(&walker);
    return !symbolic->has_failed;
}
