/* The front end passes the parts of `sum += a * b` through temporaries, so this follows a value
 * back through the assignments of its own block. */
#include "ir/transform/contract.h"

#include "ir/code/walk.h"
#include "ir/transform/simplify.h"

typedef struct {
    int reads, writes;       /* in the loop */
    bool is_declared;        /* there, so that it starts afresh in each trip */
    int written_at;          /* the number of the last statement that wrote it */
    IrStatement *definition; /* that statement, if it assigns a scalar in the current block */
} Usage;

typedef struct {
    IrVisitor visitor;
    Arena *arena, *scratch;
    GHashTable *usages;
    int now, block_start; /* numbers of statements */
} Contractor;

/* An expression, and the statement of which it is the value, or a part. */
typedef struct {
    const IrExpression *expression;
    IrStatement *statement;
    int number;
} Source;

static Usage *usage_of(const Contractor *contractor, const IrVariable *variable) {
    Usage *usage = g_hash_table_lookup(contractor->usages, variable);
    if (!usage)
        g_hash_table_insert(contractor->usages, (gpointer)variable,
                            usage = ARENA_ARRAY(contractor->scratch, Usage, 1));
    return usage;
}

static void count_write(IrVisitor *visitor, const IrStatement *statement) {
    if (!statement->variable)
        return;
    Usage *usage = usage_of((Contractor *)visitor, statement->variable);
    usage->writes++;
    usage->is_declared |= statement->kind == IR_DECLARE;
}

static void count_read(IrVisitor *visitor, const IrExpression *expression) {
    if (expression->variable)
        usage_of((Contractor *)visitor, expression->variable)->reads++;
}

/* Looks through the temporaries that are read only here, and were set before that. */
static Source follow(const Contractor *contractor, Source source) {
    while (source.expression->operation == IR_LOAD) {
        const Usage *usage = usage_of(contractor, source.expression->variable);
        if (!usage->is_declared || usage->reads != 1 || !usage->definition ||
            usage->written_at < contractor->block_start || usage->written_at >= source.number)
            break;
        source = (Source){usage->definition->value, usage->definition, usage->written_at};
    }
    return source;
}

static bool is_unchanged_since(const Contractor *contractor, const IrExpression *expression,
                               int number) {
    if (!expression)
        return true;
    bool is_unchanged =
        !expression->checks &&
        (!expression->variable || usage_of(contractor, expression->variable)->written_at < number);
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        is_unchanged &= is_unchanged_since(contractor, expression->operands[i], number);
    return is_unchanged;
}

static void contract_assignment(const Contractor *contractor, IrStatement *assignment) {
    const Usage *usage = usage_of(contractor, assignment->variable);
    if (usage->is_declared || usage->reads != usage->writes)
        return;
    const Source sum = follow(contractor, (Source){assignment->value, assignment, contractor->now});
    const IrOperation operation = sum.expression->operation;
    if (ir_operation_class(operation) != IR_CLASS_SUM || !ir_is_floating(sum.expression->type))
        return;
    for (int side = 0; side < (operation == IR_ADD ? 2 : 1); side++) {
        const IrExpression *earlier = sum.expression->operands[side];
        const Source product = follow(
            contractor, (Source){sum.expression->operands[!side], sum.statement, sum.number});
        if (follow(contractor, (Source){earlier, sum.statement, sum.number}).expression->variable ==
                assignment->variable &&
            product.expression->operation == IR_MULTIPLY &&
            (product.number == sum.number ||
             is_unchanged_since(contractor, product.expression, product.number)))
            sum.statement->value =
                ir_fused(contractor->arena, operation, side ? product.expression : earlier,
                         side ? earlier : product.expression);
    }
}

static void contract_in_loop(Arena *arena, const IrStatement *loop);

static void contract_block(Contractor *contractor, IrBlock block, bool is_in_loop) {
    const int outer_start = contractor->block_start;
    contractor->block_start = contractor->now + 1;
    for (IrStatement *statement = block.first; statement; statement = statement->next) {
        contractor->now++;
        if (statement->kind == IR_FOR || statement->kind == IR_WHILE) {
            contract_in_loop(contractor->arena, statement);
        } else if (statement->kind == IR_IF) {
            contract_block(contractor, statement->body, is_in_loop);
            contract_block(contractor, statement->otherwise, is_in_loop);
        } else if (statement->kind == IR_ASSIGN && is_in_loop) {
            contract_assignment(contractor, statement);
        }
        if (!is_in_loop)
            continue;
        g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
        ir_collect_written(statement, written);
        IR_EACH_IN_SET (variable, written) {
            Usage *usage = usage_of(contractor, variable);
            const bool defines =
                variable == statement->variable && !variable->is_array && !variable->is_counter;
            usage->written_at = contractor->now;
            usage->definition = defines ? statement : NULL;
        }
    }
    contractor->block_start = outer_start;
}

static void contract_in_loop(Arena *arena, const IrStatement *loop) {
    g_autoptr(Arena) scratch = arena_new();
    Contractor contractor = {
        {count_write, count_read}, arena, scratch, .usages = arena_map(scratch, NULL, NULL)};
    ir_visit_statement(&contractor.visitor, loop);
    contract_block(&contractor, loop->body, true);
}

IrBlock ir_contract(Arena *arena, IrBlock block) {
    /* The statements of the copy are changed in place. */
    block = ir_rewrite_block(&(IrRewriter){.arena = arena}, block);
    contract_block(&(Contractor){.arena = arena}, block, false);
    return ir_drop_unused(arena, block);
}
