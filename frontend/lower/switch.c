/* A switch becomes a chain of branches. A section is the statements after some labels. A run is
 * sections that fall through, one into the next, and is one arm of the chain. A break at the end of
 * a run needs no flag. */
#include "frontend/lower/lower.h"

enum { MOST_RUNS = 1000 };

typedef struct {
    const IrExpression *matches; /* one of its labels does, or else it has the default */
    GPtrArray *statements;
    bool has_default, ends_run;
} Section;

typedef struct {
    Lowering *lowering;
    const IrExpression *value;
    GArray *sections;
    GHashTable *labels;      /* the values of those that are literals */
    const IrExpression *any; /* of all the cases matches */
    bool has_default;
} Switch;

static Section *section_at(const Switch *choice, guint number) {
    return &g_array_index(choice->sections, Section, number);
}

static void add_label(Switch *choice, Section *section, const AstStatement *label) {
    Lowering *lowering = choice->lowering;
    Arena *arena = lowering->arena;
    if (!label->value) {
        if (choice->has_default)
            operand_error(lowering, label->location, "this switch already has a default");
        choice->has_default = section->has_default = true;
        return;
    }
    const Type *type = operand_scalar(lowering, choice->value).type;
    const int errors = lowering->diagnostics->errors;
    const IrExpression *value =
        operand_as(lowering, label->value->location,
                   lower_wanting(lowering, label->value, type_wants(type)), type->kind);
    if (lowering->diagnostics->errors > errors)
        return;
    if (!ir_is_literal(value))
        operand_error(lowering, label->value->location,
                      "a case needs a number, a character or a const");
    else if (!g_hash_table_add(choice->labels, (gpointer)&value->value.l))
        operand_error(lowering, label->value->location,
                      "this switch already has a case for that value");
    const IrExpression *matches = ir_binary(arena, IR_EQUAL, choice->value, value);
    section->matches =
        scope_temporary(lowering, "matches", ir_binary(arena, IR_OR, section->matches, matches));
}

static void find_sections(Switch *choice, const GPtrArray *statements) {
    Lowering *lowering = choice->lowering;
    Section *section = NULL;
    FOR_EACH (const AstStatement, statement, statements) {
        if (statement->kind == AST_CASE && (!section || section->statements->len)) {
            const Section next = {ir_bool(lowering->arena, false),
                                  .statements = arena_list(lowering->arena)};
            g_array_append_val(choice->sections, next);
            section = section_at(choice, choice->sections->len - 1);
        }
        if (statement->kind == AST_CASE)
            add_label(choice, section, statement);
        else if (section)
            g_ptr_array_add(section->statements, (gpointer)statement);
        else
            operand_error(lowering, statement->location,
                          "this comes before the first case, so it never runs");
    }
}

/* Takes a final break away, even from inside braces. Returns whether the statements end in a jump.
 */
static bool trim_jump(Arena *arena, GPtrArray *statements) {
    const AstStatement *last = statements->len ? statements->pdata[statements->len - 1] : NULL;
    if (last && last->kind == AST_BLOCK) {
        AstStatement *block = statements->pdata[statements->len - 1] =
            arena_copy(arena, last, sizeof *last);
        g_ptr_array_extend(block->list = arena_list(arena), last->list, NULL, NULL);
        return trim_jump(arena, block->list);
    }
    if (last && last->kind == AST_BREAK)
        g_ptr_array_set_size(statements, (gint)statements->len - 1);
    return last &&
           (last->kind == AST_BREAK || last->kind == AST_RETURN || last->kind == AST_CONTINUE);
}

/* Lowers the run from that section on, and moves past it. Gives whether the switch enters it. */
static const IrExpression *lower_run(Switch *choice, guint *next, IrBlock *block,
                                     unsigned *all_jumps) {
    Lowering *lowering = choice->lowering;
    Arena *arena = lowering->arena;
    IrBlock *outer = lowering->context.block;
    const IrExpression *entered = ir_bool(arena, false);
    unsigned jumps = 0;
    for (bool is_last = false; !is_last; ++*next) {
        const Section *section = section_at(choice, *next);
        is_last = section->ends_run;
        entered = ir_binary(arena, IR_OR, entered, section->matches);
        if (section->has_default)
            entered = ir_binary(arena, IR_OR, entered, ir_unary(arena, IR_NOT, choice->any));
        lowering->context.block = outer;
        entered = scope_temporary(lowering, "entered", entered);
        const IrExpression *runs =
            ir_binary(arena, IR_AND, is_last ? ir_bool(arena, true) : entered,
                      lower_not_jumped(lowering, jumps));
        IrBlock body = {0};
        jumps |=
            lower_nested(lowering, &(AstStatement){AST_BLOCK, .list = section->statements}, &body);
        ir_if(arena, block, runs, body, (IrBlock){0});
    }
    *all_jumps |= jumps;
    return entered;
}

typedef struct {
    const IrExpression *entered;
    IrBlock block;
} Run;

/* The default's run is the last arm, which has no condition. A filter then pushes equally often on
 * every path that the compiler sees. */
static unsigned lower_runs(Switch *choice, MrLocation location, IrBlock *chain) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(Run));
    unsigned jumps = 0;
    for (guint next = 0; next < choice->sections->len;) {
        Run run = {0};
        bool has_default = false;
        guint first = next;
        run.entered = lower_run(choice, &next, &run.block, &jumps);
        for (; first < next; first++)
            has_default |= section_at(choice, first)->has_default;
        if (has_default)
            *chain = run.block;
        else
            g_array_append_val(runs, run);
    }
    if (runs->len > MOST_RUNS)
        operand_error(choice->lowering, location, "this switch has more than the limit of %d arms",
                      MOST_RUNS);
    for (guint i = MIN(runs->len, MOST_RUNS); i-- > 0;) {
        const IrBlock otherwise = *chain;
        *chain = (IrBlock){0};
        ir_if(choice->lowering->arena, chain, g_array_index(runs, Run, i).entered,
              g_array_index(runs, Run, i).block, otherwise);
    }
    return jumps;
}

unsigned lower_switch(Lowering *lowering, const AstStatement *syntax) {
    Arena *arena = lowering->arena;
    const Operand value = lower_expression(lowering, syntax->value);
    if (!type_is_scalar(value.type) || type_is_floating(value.type)) {
        if (!operand_failed(value))
            operand_error(lowering, syntax->value->location,
                          "a switch takes an int or a long, not %s",
                          type_describe(lowering, value.type));
        return 0;
    }
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(Section));
    g_autoptr(GHashTable) labels = g_hash_table_new(g_int64_hash, g_int64_equal);
    Switch choice = {lowering, scope_temporary(lowering, "choice", operand_stored(lowering, value)),
                     sections, labels, .any = ir_bool(arena, false)};
    find_sections(&choice, syntax->body->list);
    for (guint i = 0; i < sections->len; i++) {
        Section *section = section_at(&choice, i);
        section->ends_run = trim_jump(arena, section->statements) || i + 1 == sections->len;
        choice.any =
            scope_temporary(lowering, "any", ir_binary(arena, IR_OR, choice.any, section->matches));
    }
    IrVariable **outer = lowering->context.broke;
    IrVariable *broke = NULL;
    lowering->context.broke = &broke;
    IrBlock chain = {0};
    const unsigned jumps = lower_runs(&choice, syntax->location, &chain);
    lowering->context.broke = outer;
    lower_declare_flag(lowering, lowering->context.block, broke);
    ir_splice(lowering->context.block, chain);
    return jumps & ~BREAKS;
}
