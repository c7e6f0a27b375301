/* A tape's position is an expression in the loop counters wherever every path moves it equally far.
 * Only elsewhere is it kept in a variable. */
#include "ir/transform/tapes.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/transform/make_filter.h"

enum { INPUT, OUTPUT, TAPES };

typedef struct {
    IrRewriter rewriter;
    IrBody body;
    MrRates rates;
    MrLocation location;
    const IrVariable *cursors[TAPES];
    const IrExpression *positions[TAPES];
    int32_t behind; /* not 0 under a dynamic pop rate */
} Tapes;

static int64_t distance_of_block(IrBlock block, int tape);

/* How far a statement moves a tape, or -1 if that depends on the path. */
static int64_t distance_of(const IrStatement *statement, int tape) {
    if (statement->kind == IR_POP || statement->kind == IR_PUSH)
        return (statement->kind == IR_PUSH) == (tape == OUTPUT);
    const int64_t body = distance_of_block(statement->body, tape);
    if (statement->kind == IR_IF)
        return body == distance_of_block(statement->otherwise, tape) ? body : -1;
    if (body <= 0)
        return body;
    const int64_t trips = statement->kind == IR_FOR ? ir_trip_count(statement) : -1;
    return trips >= 0 && ir_is_int(statement->index, 0) && trips * body <= IR_LONGEST_ARRAY
               ? trips * body
               : -1;
}

static int64_t distance_of_block(IrBlock block, int tape) {
    int64_t total = 0;
    IR_EACH (statement, block) {
        const int64_t distance = distance_of(statement, tape);
        if (distance < 0 || total > IR_LONGEST_ARRAY)
            return -1;
        total += distance;
    }
    return total;
}

static const IrExpression *checked(Tapes *tapes, const IrExpression *position, int32_t rate,
                                   MrFaultKind kind) {
    Arena *arena = tapes->rewriter.arena;
    return ir_check(arena, kind == MR_FAULT_MISSING_PUSH ? IR_CHECK_EQUAL : IR_CHECK_BELOW,
                    position, ir_int(arena, rate), ir_site(arena, kind, tapes->location));
}

static const IrExpression *lower_peek(IrRewriter *rewriter, const IrExpression *peek) {
    if (peek->operation != IR_PEEK)
        return NULL;
    const Tapes *tapes = (Tapes *)rewriter;
    Arena *arena = rewriter->arena;
    const IrExpression *offset = ir_rewrite_expression(rewriter, peek->operands[0]);
    const IrExpression *index = ir_binary(arena, IR_ADD, tapes->positions[INPUT], offset);
    if (tapes->behind)
        index = ir_select(arena, ir_binary(arena, IR_LESS, offset, ir_int(arena, -tapes->behind)),
                          ir_int(arena, -1), index);
    return ir_load(
        arena, peek->type, tapes->body.input,
        ir_check(arena, IR_CHECK_BELOW, index, ir_int(arena, tapes->rates.peek), peek->site));
}

static void save_position(Tapes *tapes, int tape, IrBlock *block) {
    const IrExpression *position = tapes->positions[tape];
    if (position->operation != IR_LOAD || position->variable != tapes->cursors[tape])
        ir_assign(tapes->rewriter.arena, block, tapes->cursors[tape], NULL, position);
    tapes->positions[tape] = ir_read(tapes->rewriter.arena, tapes->cursors[tape]);
}

static IrBlock lower_arm(Tapes *tapes, const IrStatement *statement, IrBlock arm,
                         const int64_t *distances) {
    Arena *arena = tapes->rewriter.arena;
    const IrExpression *entry[TAPES] = {tapes->positions[INPUT], tapes->positions[OUTPUT]};
    for (int tape = 0; tape < TAPES; tape++)
        if (statement->kind == IR_FOR && distances[tape] > 0)
            tapes->positions[tape] = ir_offset(
                arena, entry[tape],
                ir_scale(arena, ir_read(arena, statement->variable), distance_of_block(arm, tape)));
    IrBlock block = ir_rewrite_block(&tapes->rewriter, arm);
    for (int tape = 0; tape < TAPES; tape++) {
        if (distances[tape] < 0)
            save_position(tapes, tape, &block);
        tapes->positions[tape] = entry[tape];
    }
    return block;
}

static void lower_compound(Tapes *tapes, const IrStatement *statement, IrBlock *output) {
    Arena *arena = tapes->rewriter.arena;
    const int64_t distances[TAPES] = {distance_of(statement, INPUT),
                                      distance_of(statement, OUTPUT)};
    for (int tape = 0; tape < TAPES; tape++)
        if (distances[tape] < 0)
            save_position(tapes, tape, output);
    IrStatement copy = *statement;
    copy.value = ir_rewrite_expression(&tapes->rewriter, statement->value);
    copy.body = lower_arm(tapes, statement, statement->body, distances);
    copy.otherwise = lower_arm(tapes, statement, statement->otherwise, distances);
    ir_append(arena, output, copy);
    for (int tape = 0; tape < TAPES; tape++)
        if (distances[tape] > 0)
            tapes->positions[tape] =
                ir_offset(arena, tapes->positions[tape], ir_int(arena, distances[tape]));
}

/* An item of several scalars is popped by a loop. */
static bool only_pops(const IrStatement *statement) {
    return statement->kind == IR_POP ||
           (statement->kind == IR_FOR && statement->body.first == statement->body.last &&
            distance_of(statement, INPUT) > 0 && only_pops(statement->body.first));
}

/* Takes `while (i < n) { pop(); i = i + 1; }` in one step, where lanes would each need its trips.
 */
static bool lower_skip(Tapes *tapes, const IrStatement *loop, IrBlock *output) {
    Arena *arena = tapes->rewriter.arena;
    const IrStatement *step = loop->body.last;
    const IrExpression *const *ends = loop->value->operands;
    if (!tapes->behind || loop->kind != IR_WHILE || loop->value->operation != IR_LESS || !step ||
        step->kind != IR_ASSIGN || step->index || step->variable->type != IR_INT ||
        ends[0]->variable != step->variable || step->value->operation != IR_ADD ||
        step->value->operands[0]->variable != step->variable ||
        !ir_is_int(step->value->operands[1], 1))
        return false;
    g_autoptr(GHashTable) counter = g_hash_table_new(NULL, NULL);
    g_hash_table_add(counter, (gpointer)step->variable);
    int64_t pops = 0;
    for (const IrStatement *pop = loop->body.first; pop != step; pop = pop->next) {
        if (!only_pops(pop))
            return false;
        pops += distance_of(pop, INPUT);
    }
    if (ir_depends(ends[1], counter))
        return false;
    const IrExpression *distance = ir_select(
        arena, loop->value, ir_binary(arena, IR_SUBTRACT, ends[1], ends[0]), ir_int(arena, 0));
    const IrExpression *trips =
        ir_read(arena, ir_let(arena, output, "trips",
                              checked(tapes, distance, tapes->rates.pop + 1, MR_FAULT_POPS)));
    ir_assign(arena, output, step->variable, NULL, ir_binary(arena, IR_ADD, ends[0], trips));
    tapes->positions[INPUT] =
        checked(tapes, ir_offset(arena, tapes->positions[INPUT], ir_scale(arena, trips, pops)),
                tapes->rates.pop + 1, MR_FAULT_POPS);
    save_position(tapes, INPUT, output);
    return true;
}

static bool lower_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Tapes *tapes = (Tapes *)rewriter;
    Arena *arena = rewriter->arena;
    const IrExpression **position = &tapes->positions[statement->kind == IR_PUSH ? OUTPUT : INPUT];
    switch (statement->kind) {
    case IR_IF:
    case IR_WHILE:
    case IR_FOR:
        if (!lower_skip(tapes, statement, output))
            lower_compound(tapes, statement, output);
        return true;
    case IR_POP:
        ir_require(arena, output, checked(tapes, *position, tapes->rates.pop, MR_FAULT_POPS));
        break;
    case IR_PUSH:
        ir_assign(arena, output, tapes->body.output,
                  checked(tapes, *position, tapes->rates.push, MR_FAULT_EXTRA_PUSH),
                  ir_rewrite_expression(rewriter, statement->value));
        break;
    default: return false;
    }
    *position = ir_offset(arena, *position, ir_int(arena, 1));
    return true;
}

static Tapes lower_block(Arena *arena, IrBlock block, MrRates rates, MrLocation location,
                         int32_t behind) {
    Tapes tapes = {{arena, lower_peek, .statement = lower_statement},
                   ir_new_body(arena, rates),
                   rates,
                   location,
                   .behind = behind};
    for (int tape = 0; tape < TAPES; tape++) {
        tapes.positions[tape] = ir_int(arena, 0);
        tapes.cursors[tape] = ir_let(arena, &tapes.body.block, tape == INPUT ? "popped" : "pushed",
                                     tapes.positions[tape]);
    }
    ir_rewrite_into(&tapes.rewriter, block, &tapes.body.block);
    return tapes;
}

IrBody ir_lower_tapes(Arena *arena, IrBlock block, MrRates rates, MrLocation location,
                      int64_t *pops) {
    Tapes tapes = lower_block(arena, block, rates, location, 0);
    ir_require(arena, &tapes.body.block,
               checked(&tapes, tapes.positions[OUTPUT], rates.push, MR_FAULT_MISSING_PUSH));
    *pops = distance_of_block(block, INPUT);
    return tapes.body;
}

/* A firing that has popped less than its least rate drops the rest. */
IrBody ir_lower_dynamic_tapes(Arena *arena, IrBlock block, const IrPhase *phase, int32_t behind,
                              IrMoved *moved) {
    Tapes tapes = lower_block(arena, block, phase->most, phase->function->location, behind);
    const IrExpression *least = ir_int(arena, phase->rates.pop);
    const IrExpression *popped = tapes.positions[INPUT];
    moved->popped = ir_select(arena, ir_binary(arena, IR_LESS, popped, least), least, popped);
    /* The position goes on counting after a push has failed its check. */
    moved->pushed =
        checked(&tapes, tapes.positions[OUTPUT], phase->most.push + 1, MR_FAULT_EXTRA_PUSH);
    if (phase->rates.push)
        ir_require(arena, &tapes.body.block,
                   checked(&tapes,
                           ir_offset(arena, moved->pushed, ir_int(arena, -phase->rates.push)),
                           phase->most.push + 1, MR_FAULT_EXTRA_PUSH));
    return tapes.body;
}
