/* Statements. A jump sets a flag, which guards whatever the jump would have skipped. */
#include "frontend/lower/lower.h"

enum { MOST_GUARDS = 2000 };

static unsigned lower_statement(Lowering *lowering, const AstStatement *syntax);

IrStatement *lower_emit(Lowering *lowering, IrStatement statement) {
    return ir_append(lowering->arena, lowering->context.block, statement);
}

void lower_build(Lowering *lowering, Construct construct, const char *what, const void *arguments,
                 guint count) {
    Arena *arena = lowering->arena;
    lower_emit(lowering,
               (IrStatement){IR_BUILD, .construct = arena_copy(arena, &construct, sizeof construct),
                             .arguments = arena_copy(arena, arguments, sizeof(IrArgument) * count),
                             .argument_count = (int)count, .text = what,
                             .site = ARENA_COPY(arena, MrSite, .location = construct.location)});
}

static void lower_assignment(Lowering *lowering, const AstStatement *syntax) {
    Operand target = lower_target(lowering, syntax->target);
    if (!syntax->compound) {
        const Operand value =
            lower_after(lowering, &target, 1, true, syntax->value, type_wants(target.type));
        operand_assign(lowering, syntax->value->location, target, value);
        return;
    }
    /* The old value is read before the right side runs. */
    Operand both[] = {target, target};
    if (type_is_scalar(target.type))
        both[1] = operand_scalar(lowering, operand_value(lowering, target));
    const Operand value =
        lower_after(lowering, both, 2, true, syntax->value, type_wants(target.type));
    operand_assign(lowering, syntax->location, both[0],
                   lower_arithmetic(lowering, syntax->location, syntax->operation, both[1], value));
}

static void lower_discarded(Lowering *lowering, const AstExpression *syntax) {
    AstExpression plain = *syntax;
    if (plain.kind == AST_POSTFIX)
        plain.kind = AST_PREFIX;
    const Operand unused = plain.kind == AST_POP ? lower_tape_read(lowering, &plain, false)
                                                 : lower_expression(lowering, &plain);
    if (type_is_scalar(unused.type) && plain.kind != AST_PREFIX)
        ir_require(lowering->arena, lowering->context.block, operand_value(lowering, unused));
}

static unsigned jump(Lowering *lowering, IrVariable **flag, const char *name, unsigned kind) {
    if (!*flag)
        *flag = scope_place(lowering, ir_scalar(lowering->arena, name, IR_BOOL), IR_LOCAL);
    ir_assign(lowering->arena, lowering->context.block, *flag, NULL,
              ir_bool(lowering->arena, true));
    return kind;
}

void lower_declare_flag(Lowering *lowering, IrBlock *block, const IrVariable *flag) {
    if (flag)
        ir_declare(lowering->arena, block, flag, ir_bool(lowering->arena, false));
}

const IrExpression *lower_not_jumped(Lowering *lowering, unsigned jumps) {
    Arena *arena = lowering->arena;
    const Context *context = &lowering->context;
    const IrExpression *jumped = ir_bool(arena, false);
    if (jumps & BREAKS)
        jumped = ir_binary(arena, IR_OR, jumped, ir_read(arena, *context->broke));
    if (jumps & CONTINUES)
        jumped = ir_binary(arena, IR_OR, jumped, ir_read(arena, *context->continued));
    if (jumps & RETURNS)
        jumped = ir_binary(arena, IR_OR, jumped, ir_read(arena, *context->returned));
    return ir_unary(arena, IR_NOT, jumped);
}

static unsigned lower_sequence(Lowering *lowering, const GPtrArray *statements) {
    IrBlock *outer = lowering->context.block;
    unsigned all = 0;
    int guards = 0;
    FOR_EACH (const AstStatement, statement, statements) {
        const unsigned jumps = lower_statement(lowering, statement);
        all |= jumps;
        if (!jumps || statement_index + 1 == statements->len)
            continue;
        if (lowering->context.guards == MOST_GUARDS) {
            operand_error(lowering, statement->location,
                          "more than the limit of %d statements that can jump lead up to this one",
                          MOST_GUARDS);
            break;
        }
        lowering->context.block =
            &lower_emit(lowering, (IrStatement){IR_IF, .value = lower_not_jumped(lowering, jumps)})
                 ->body;
        lowering->context.guards++;
        guards++;
    }
    lowering->context.guards -= guards;
    lowering->context.block = outer;
    return all;
}

unsigned lower_nested(Lowering *lowering, const AstStatement *syntax, IrBlock *block) {
    if (!syntax)
        return 0;
    IrBlock *outer = lowering->context.block;
    lowering->context.block = block;
    scope_open(lowering);
    const unsigned jumps = lower_statement(lowering, syntax);
    scope_close(lowering);
    lowering->context.block = outer;
    return jumps;
}

static unsigned lower_if(Lowering *lowering, const AstStatement *syntax) {
    const IrExpression *condition = lower_condition(lowering, syntax->value);
    IrBlock body = {0};
    IrBlock otherwise = {0};
    unsigned jumps = lower_nested(lowering, syntax->body, &body);
    jumps |= lower_nested(lowering, syntax->otherwise, &otherwise);
    ir_if(lowering->arena, lowering->context.block, condition, body, otherwise);
    return jumps;
}

/* Appends the code that evaluates a loop's condition, and returns it. */
static const IrExpression *lower_test(Lowering *lowering, const AstExpression *syntax,
                                      IrBlock *block) {
    IrBlock *outer = lowering->context.block;
    lowering->context.block = block;
    const IrExpression *condition =
        syntax ? lower_condition(lowering, syntax) : ir_bool(lowering->arena, true);
    lowering->context.block = outer;
    return condition;
}

static unsigned lower_loop(Lowering *lowering, const AstStatement *syntax) {
    Arena *arena = lowering->arena;
    const Context outer = lowering->context;
    IrVariable *broke = NULL;
    IrVariable *continued = NULL;
    scope_open(lowering);
    if (syntax->start)
        lower_statement(lowering, syntax->start);
    IrBlock test = {0};
    const IrExpression *condition = lower_test(lowering, syntax->value, &test);
    lowering->context.broke = &broke;
    lowering->context.continued = &continued;
    IrBlock body = {0};
    const unsigned exits = lower_nested(lowering, syntax->body, &body) & ~CONTINUES;
    IrBlock step = {0};
    lower_nested(lowering, syntax->step, &step);
    const IrExpression *stays = lower_not_jumped(lowering, exits);
    lowering->context = outer;

    IrBlock round = {0};
    lower_declare_flag(lowering, outer.block, broke);
    lower_declare_flag(lowering, &round, continued);
    ir_splice(&round, body);
    if (syntax->kind != AST_DO && !test.first) {
        ir_if(arena, &round, stays, step, (IrBlock){0});
    } else {
        /* The test is made of statements, or comes last, so a flag carries its result. */
        const IrVariable *going = scope_place(
            lowering, ir_let(arena, outer.block, "going", ir_bool(arena, true)), IR_LOCAL);
        ir_assign(arena, &test, going, NULL, condition);
        condition = ir_read(arena, going);
        ir_if(arena, &round, stays, syntax->kind == AST_DO ? test : step, (IrBlock){0});
        if (syntax->kind != AST_DO) {
            ir_if(arena, &test, condition, round, (IrBlock){0});
            round = test;
        }
    }
    ir_while(arena, outer.block, ir_select(arena, stays, condition, ir_bool(arena, false)), round);
    return exits & RETURNS;
}

static unsigned lower_return(Lowering *lowering, const AstStatement *syntax) {
    const Operand *result = lowering->context.result;
    const bool has_result = result && result->type->kind != TYPE_VOID;
    if (has_result && syntax->value)
        operand_assign(lowering, syntax->value->location, *result,
                       lower_wanting(lowering, syntax->value, type_wants(result->type)));
    else if (has_result)
        operand_error(lowering, syntax->location, "this function must return %s",
                      type_describe(lowering, result->type));
    else if (syntax->value)
        operand_error(lowering, syntax->value->location, "there is no value to return here");
    return jump(lowering, lowering->context.returned, "returned", RETURNS);
}

static unsigned lower_statement(Lowering *lowering, const AstStatement *syntax) {
    const Context *context = &lowering->context;
    switch (syntax->kind) {
    case AST_BLOCK: {
        scope_open(lowering);
        const unsigned jumps = lower_sequence(lowering, syntax->list);
        scope_close(lowering);
        return jumps;
    }
    case AST_DECLARATION: {
        FOR_EACH (const AstVariable, variable, syntax->list)
            lower_variable(lowering, variable);
        return 0;
    }
    case AST_SEND:
        if (syntax->value->kind == AST_CALL && syntax->value->left)
            lower_send(lowering, syntax->value, syntax->target);
        else
            operand_error(lowering, syntax->location, "only a message has a latency");
        return 0;
    case AST_EXPRESSION: lower_discarded(lowering, syntax->value); return 0;
    case AST_ASSIGNMENT: lower_assignment(lowering, syntax); return 0;
    case AST_PUSH: lower_push(lowering, syntax); return 0;
    case AST_IF: return lower_if(lowering, syntax);
    case AST_FOR:
    case AST_DO: return lower_loop(lowering, syntax);
    case AST_RETURN: return lower_return(lowering, syntax);
    case AST_SWITCH: return lower_switch(lowering, syntax);
    case AST_CASE:
        operand_error(lowering, syntax->location,
                      "a label belongs directly in the braces of a switch");
        return 0;
    case AST_BREAK:
    case AST_CONTINUE:
        if (syntax->kind == AST_BREAK && context->broke)
            return jump(lowering, context->broke, "broke", BREAKS);
        if (context->continued)
            return jump(lowering, context->continued, "continued", CONTINUES);
        operand_error(lowering, syntax->location, "this is not inside a loop");
        return 0;
    default: lower_construct(lowering, syntax); return 0;
    }
}

void lower_body(Lowering *lowering, const AstStatement *body) {
    const Context outer = lowering->context;
    IrVariable *returned = NULL;
    IrBlock block = {0};
    lowering->context.returned = &returned;
    lowering->context.broke = lowering->context.continued = NULL;
    lowering->context.storage = IR_LOCAL;
    lower_nested(lowering, body, &block);
    lowering->context = outer;
    lower_declare_flag(lowering, outer.block, returned);
    ir_splice(outer.block, block);
}
