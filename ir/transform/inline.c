#include "ir/transform/inline.h"

#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    const IrFilter *filter;
    const IrSlot *statics;
    IrInlined result;
    GHashTable *fields;     /* a field as written to this instance's */
    GHashTable *references; /* an inlined helper's parameter to its IrArgument */
    GHashTable *functions;  /* a recursive helper to its copy */
    GHashTable *recursive;  /* a helper to whether it is recursive */
    const IrExpression *depth;
    int statements;
} Inliner;

static const IrVariable *resolve(Inliner *inliner, const IrVariable *variable) {
    if (variable->storage != IR_FIELD && variable->storage != IR_STATIC)
        return ir_rewrite_variable(&inliner->rewriter, variable);
    IrVariable *field = g_hash_table_lookup(inliner->fields, variable);
    if (field)
        return field;
    const IrSlot *slot = &(variable->storage == IR_FIELD ? inliner->filter->slots
                                                         : inliner->statics)[variable->slot];
    field = ir_variable_copy(inliner->rewriter.arena, variable);
    field->values = variable->is_array ? slot->items : slot->value.words;
    field->length = variable->is_array ? slot->length : ir_words(variable->type);
    g_hash_table_insert(inliner->fields, (gpointer)variable, field);
    g_ptr_array_add(inliner->result.fields, field);
    return field;
}

/* The variable and index that an access reaches, once references are replaced by their targets. */
static IrArgument locate(Inliner *inliner, const IrVariable *variable, const IrExpression *index) {
    index = ir_rewrite_expression(&inliner->rewriter, index);
    const IrArgument *base = g_hash_table_lookup(inliner->references, variable);
    if (!base)
        return (IrArgument){resolve(inliner, variable), index};
    return (IrArgument){base->variable,
                        base->value ? ir_binary(inliner->rewriter.arena, IR_ADD, base->value, index)
                                    : NULL};
}

static const IrExpression *inline_expression(IrRewriter *rewriter, const IrExpression *expression) {
    if (expression->operation != IR_LOAD)
        return NULL;
    const IrArgument place =
        locate((Inliner *)rewriter, expression->variable, expression->operands[0]);
    return ir_load(rewriter->arena, expression->type, place.variable, place.value);
}

static bool is_recursive(Inliner *inliner, const IrFunction *function) {
    if (!g_hash_table_contains(inliner->recursive, function)) {
        g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
        ir_summarise_with_calls(function->body, reached);
        g_hash_table_insert(inliner->recursive, (gpointer)function,
                            GINT_TO_POINTER(g_hash_table_contains(reached, function)));
    }
    return g_hash_table_lookup(inliner->recursive, function);
}

/* The copy takes its depth as a last parameter, and faults where the evaluator would. */
static const IrFunction *copy_recursive(Inliner *inliner, const IrFunction *function) {
    IrFunction *copy = g_hash_table_lookup(inliner->functions, function);
    if (copy)
        return copy;
    Arena *arena = inliner->rewriter.arena;
    copy = ir_function(arena, function->name);
    copy->location = function->location;
    g_hash_table_insert(inliner->functions, (gpointer)function, copy);
    g_ptr_array_add(inliner->result.functions, copy);

    const Inliner caller = *inliner;
    inliner->rewriter.variables = arena_map(arena, NULL, NULL);
    inliner->references = arena_map(arena, NULL, NULL);
    FOR_EACH (const IrVariable, parameter, function->parameters) {
        g_ptr_array_add(copy->parameters, ir_variable_copy(arena, parameter));
        g_hash_table_insert(inliner->rewriter.variables, (gpointer)parameter,
                            copy->parameters->pdata[parameter_index]);
    }
    IrVariable *depth = ir_scalar(arena, "depth", IR_INT);
    g_ptr_array_add(copy->parameters, depth);
    inliner->depth = ir_read(arena, depth);
    ir_require(arena, &copy->body,
               ir_check(arena, IR_CHECK_BELOW, inliner->depth, ir_int(arena, IR_DEEPEST_RECURSION),
                        ir_site(arena, MR_FAULT_DEPTH, function->location)));
    ir_rewrite_into(&inliner->rewriter, function->body, &copy->body);
    inliner->rewriter.variables = caller.rewriter.variables;
    inliner->references = caller.references;
    inliner->depth = caller.depth;
    return copy;
}

static void inline_call(Inliner *inliner, const IrStatement *call, IrBlock *output) {
    Arena *arena = inliner->rewriter.arena;
    const int count = call->argument_count;
    IrArgument *arguments = ARENA_ARRAY(arena, IrArgument, count + 1);
    for (int i = 0; i < count; i++) {
        const IrArgument given = call->arguments[i];
        arguments[i] =
            given.variable
                ? locate(inliner, given.variable, given.value)
                : (IrArgument){.value = ir_rewrite_expression(&inliner->rewriter, given.value)};
    }
    const IrExpression *depth = inliner->depth;
    inliner->depth = arguments[count].value = ir_offset(arena, depth, ir_int(arena, 1));
    if (is_recursive(inliner, call->function)) {
        ir_call(arena, output, copy_recursive(inliner, call->function), arguments, count + 1);
    } else {
        for (int i = 0; i < count; i++) {
            const IrVariable *parameter = call->function->parameters->pdata[i];
            const IrVariable *local =
                arguments[i].value ? ir_let(arena, output, parameter->name, arguments[i].value)
                                   : NULL;
            arguments[i].value = local ? ir_read(arena, local) : NULL;
            if (arguments[i].variable)
                g_hash_table_insert(inliner->references, (gpointer)parameter, &arguments[i]);
            else
                g_hash_table_insert(inliner->rewriter.variables, (gpointer)parameter,
                                    (gpointer)local);
        }
        ir_rewrite_into(&inliner->rewriter, call->function->body, output);
    }
    inliner->depth = depth;
}

static bool inline_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Inliner *inliner = (Inliner *)rewriter;
    inliner->result.too_large |= ++inliner->statements > IR_LARGEST_BODY;
    if (inliner->result.too_large)
        return true;
    if (statement->kind == IR_CALL)
        inline_call(inliner, statement, output);
    if (statement->kind != IR_ASSIGN)
        return statement->kind == IR_CALL;
    const IrArgument place = locate(inliner, statement->variable, statement->index);
    ir_assign(rewriter->arena, output, place.variable, place.value,
              ir_rewrite_expression(rewriter, statement->value));
    output->last->line = statement->line;
    return true;
}

IrInlined ir_inline(Arena *arena, const IrFilter *filter, const IrSlot *statics) {
    g_autoptr(Arena) scratch = arena_new();
    Inliner inliner = {{arena, inline_expression, inline_statement, arena_map(scratch, NULL, NULL),
                        .renames = true},
                       filter,
                       statics,
                       {ARENA_ARRAY(arena, IrBlock, filter->phase_count),
                        .functions = arena_list(arena), .fields = arena_list(arena)},
                       .fields = arena_map(scratch, NULL, NULL),
                       .references = arena_map(scratch, NULL, NULL),
                       .functions = arena_map(scratch, NULL, NULL),
                       .recursive = arena_map(scratch, NULL, NULL),
                       .depth = ir_int(arena, 0)};
    for (int phase = 0; phase < filter->phase_count; phase++)
        if (filter->phases[phase].function)
            inliner.result.blocks[phase] =
                ir_rewrite_block(&inliner.rewriter, filter->phases[phase].function->body);
    return inliner.result;
}
