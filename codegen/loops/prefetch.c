/* Memory would be idle while the stages compute, and the arithmetic while the next step loads. So
 * the stages report their work as they go, and each report fetches its share of the next input. */
#include "codegen/loops/loops.h"
#include "ir/code/intrinsic.h"
#include "ir/code/walk.h"

/* Work is counted in nodes, of which several make an instruction. */
enum {
    LEAST_REPORTED = 100, /* by a whole stage */
    USUAL_REPORT = 1500,  /* takes about as long as fetching a cache line for each lane */
    UNKNOWN_TRIPS = 8,
    MOST_REPORTED = 1 << 24,
};

typedef struct {
    IrRewriter rewriter;
    const IrVariable *prefetcher;
    int64_t unreported; /* in the current block */
} Pacer;

static IrBlock pace_block(Pacer *pacer, IrBlock block, int64_t *work) {
    const int64_t outer = pacer->unreported;
    pacer->unreported = 0;
    block = ir_rewrite_block(&pacer->rewriter, block);
    *work = mr_min(pacer->unreported, MOST_REPORTED);
    pacer->unreported = outer;
    return block;
}

static IrBlock with_report(const Pacer *pacer, IrBlock block, int64_t work) {
    Arena *arena = pacer->rewriter.arena;
    const IrArgument arguments[] = {{pacer->prefetcher, ir_int(arena, 0)},
                                    {.value = ir_int(arena, work)}};
    IrBlock reporting = {0};
    ir_intrinsic(arena, &reporting, IR_PREFETCH_SHARE, arguments, G_N_ELEMENTS(arguments));
    ir_splice(&reporting, block);
    return reporting;
}

/* Makes a loop of light trips go in runs, each of which has a report. */
static void pace_runs(const Pacer *pacer, IrStatement *loop, int64_t work) {
    Arena *arena = pacer->rewriter.arena;
    const int64_t trips = ir_trip_count(loop);
    const int64_t length = USUAL_REPORT / work;
    const IrVariable *run = ir_counter(arena, "run");
    const IrExpression *first =
        ir_offset(arena, ir_scale(arena, ir_read(arena, run), length), loop->index);
    const IrExpression *end = ir_offset(arena, first, ir_int(arena, length));
    if (trips % length)
        end = ir_extreme(arena, IR_LESS, end, loop->value);
    IrBlock inner = {0};
    ir_for(arena, &inner, loop->variable, first, end, loop->body);
    *loop = (IrStatement){IR_FOR, run, ir_int(arena, 0), ir_int(arena, mr_divide_up(trips, length)),
                          .body = with_report(pacer, inner, length * work)};
}

/* Short work is reported by the block around it. */
static IrBlock pace_arm(Pacer *pacer, IrBlock arm) {
    int64_t work = 0;
    arm = pace_block(pacer, arm, &work);
    pacer->unreported += work < USUAL_REPORT ? work : 0;
    return work < USUAL_REPORT ? arm : with_report(pacer, arm, work);
}

static void pace_loop(Pacer *pacer, IrStatement *loop, IrBlock body) {
    int64_t work = 0;
    loop->body = pace_block(pacer, body, &work);
    const int64_t trips = loop->kind == IR_FOR ? ir_trip_count(loop) : -1;
    if (2 * work >= USUAL_REPORT)
        loop->body = with_report(pacer, loop->body, work);
    else if (work * trips > 3 * (int64_t)USUAL_REPORT)
        pace_runs(pacer, loop, work);
    else
        pacer->unreported += work * (trips < 0 ? UNKNOWN_TRIPS : trips);
}

static bool pace_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Pacer *pacer = (Pacer *)rewriter;
    IrStatement *copy = ir_append(rewriter->arena, output, *statement);
    copy->body = copy->otherwise = (IrBlock){0};
    pacer->unreported += ir_summarise((IrBlock){copy, copy}).nodes;
    if (statement->kind == IR_FOR || statement->kind == IR_WHILE) {
        pace_loop(pacer, copy, statement->body);
    } else if (statement->kind == IR_IF) {
        copy->body = pace_arm(pacer, statement->body);
        copy->otherwise = pace_arm(pacer, statement->otherwise);
    }
    return true;
}

IrBlock codegen_pace_prefetches(Arena *arena, IrBlock block, const IrVariable *prefetcher) {
    Pacer pacer = {{arena, .statement = pace_statement}, .prefetcher = prefetcher};
    int64_t work = 0;
    block = pace_block(&pacer, block, &work);
    return work >= LEAST_REPORTED ? with_report(&pacer, block, work) : block;
}
