#include "ir/transform/share.h"

#include "ir/code/walk.h"

#include <string.h>

/* Instances are compared by a key that describes their code but leaves holes for its constants. */
typedef struct {
    IrFilter *filter;
    GPtrArray *holes; /* IrExpression: literals, and loads from tables */
} Outline;

typedef struct {
    IrRewriter rewriter;
    GHashTable *tables;
    GHashTable *numbers; /* variable to its order of appearance */
    GString *key;
    GPtrArray *holes;
} Outliner;

static guint hash_table(gconstpointer key) {
    const IrVariable *table = key;
    guint hash = (guint)table->length;
    for (int32_t i = 0; i < table->length; i += 1 + table->length / 256)
        hash = hash * 33 + (guint)table->values[i].i;
    return hash;
}

static gboolean same_table(gconstpointer first, gconstpointer second) {
    const IrVariable *a = first;
    const IrVariable *b = second;
    return a->type == b->type && a->length == b->length &&
           (a->values == b->values || a->length == 0 ||
            memcmp(a->values, b->values, sizeof(MrScalar) * a->length) == 0);
}

GHashTable *ir_table_set(Arena *arena) {
    return arena_map(arena, hash_table, same_table);
}

const IrVariable *ir_intern_table(GHashTable *set, const IrVariable *table) {
    const IrVariable *earlier = g_hash_table_lookup(set, table);
    if (!earlier)
        g_hash_table_add(set, (gpointer)table);
    return earlier ? earlier : table;
}

/* Gives every literal and load of a table a node of its own, so that it can be replaced alone. */
static const IrExpression *separate(IrRewriter *rewriter, const IrExpression *expression) {
    const IrVariable *table = expression->variable;
    if (ir_is_literal(expression))
        return arena_copy(rewriter->arena, expression, sizeof *expression);
    if (!table || table->storage != IR_TABLE)
        return NULL;
    return ir_load(rewriter->arena, expression->type,
                   ir_intern_table(((Outliner *)rewriter)->tables, table),
                   ir_rewrite_expression(rewriter, expression->operands[0]));
}

static void outline_variable(Outliner *outliner, const IrVariable *variable) {
    if (!variable)
        return;
    gpointer number = g_hash_table_lookup(outliner->numbers, variable);
    if (!number)
        g_hash_table_insert(outliner->numbers, (gpointer)variable,
                            number = GUINT_TO_POINTER(g_hash_table_size(outliner->numbers) + 1));
    g_string_append_printf(outliner->key, "v%u,%d,%d,%d,%d;", GPOINTER_TO_UINT(number),
                           variable->storage, variable->type, variable->length,
                           variable->storage == IR_FIELD ? variable->slot : 0);
}

/* An int stays in the code where knowing it makes the code faster. */
static void outline_expression(Outliner *outliner, const IrExpression *expression, bool is_data) {
    GString *key = outliner->key;
    g_string_append_c(key, expression ? (char)('A' + expression->operation) : '.');
    if (!expression)
        return;
    g_string_append_c(
        key, (char)('0' + 2 * expression->type + (expression->exact || expression->fused)));
    if (ir_is_literal(expression)) {
        if (ir_is_floating(expression->type) || (expression->type != IR_BOOL && is_data))
            g_ptr_array_add(outliner->holes, (gpointer)expression);
        else
            g_string_append_printf(key, "%" G_GINT64_FORMAT ";", expression->value.l);
        return;
    }
    const IrOperation operation = expression->operation;
    if (expression->variable && expression->variable->storage == IR_TABLE) {
        g_ptr_array_add(outliner->holes, (gpointer)expression);
        g_string_append_printf(key, "t%d;", expression->variable->length);
    } else {
        outline_variable(outliner, expression->variable);
    }
    if (expression->site)
        g_string_append_printf(key, "%p:%d:%d;", (const void *)expression->site->location.text,
                               expression->site->location.column, expression->site->kind);
    is_data &= operation != IR_LOAD && !ir_is_check(operation) && !expression->exact;
    const bool needs_second = operation == IR_DIVIDE || operation == IR_REMAINDER ||
                              ir_operation_class(operation) == IR_CLASS_SHIFT;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        outline_expression(outliner, expression->operands[i], is_data && !(i == 1 && needs_second));
}

static void outline_block(Outliner *outliner, IrBlock block) {
    IR_EACH (statement, block) {
        g_string_append_printf(outliner->key, "s%d,%d,%d,%p;", statement->kind, statement->number,
                               statement->destination, (const void *)statement->text);
        outline_variable(outliner, statement->variable);
        outline_expression(outliner, statement->index, false);
        outline_expression(outliner, statement->value,
                           statement->kind != IR_FOR && statement->kind != IR_WHILE);
        for (int i = 0; i < statement->argument_count; i++) {
            outline_variable(outliner, statement->arguments[i].variable);
            outline_expression(outliner, statement->arguments[i].value, false);
        }
        outline_block(outliner, statement->body);
        outline_block(outliner, statement->otherwise);
    }
    g_string_append_c(outliner->key, '}');
}

static char *outline_filter(Arena *arena, GHashTable *tables, Outline *outline, bool by_name) {
    IrCode *code = outline->filter->code;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    Outliner outliner = {{arena, .expression = separate},
                         tables,
                         numbers,
                         g_string_new(by_name ? code->name : ""),
                         outline->holes};
    g_string_append_printf(outliner.key, ":%d:%d:%p:", outline->filter->is_streamed,
                           code->state_length, code->functions->len ? (void *)code : NULL);
    const IrPhase *work = &outline->filter->phases[MR_WORK];
    if (ir_filter_fires_several(outline->filter))
        g_string_append_printf(outliner.key, "%d,%d,%d,%d;", work->rates.push, work->most.push,
                               work->most.pop, work->most.peek);
    for (int phase = 0; phase < outline->filter->phase_count; phase++) {
        IrBody *body = &code->bodies[phase];
        body->block = ir_rewrite_block(&outliner.rewriter, body->block);
        g_string_append_printf(outliner.key, "%d,%d,%d;",
                               outline->filter->phases[phase].function != NULL,
                               outline->filter->phases[phase].rates.pop, body->period);
        for (int part = 0; part < IR_CLOCK_COUNT; part++) {
            outline_variable(&outliner, body->clock[part]);
            g_string_append_c(outliner.key, ',');
        }
        outline_variable(&outliner, body->input);
        outline_variable(&outliner, body->output);
        outline_block(&outliner, body->block);
    }
    FOR_EACH (IrFunction, function, code->functions)
        function->body = ir_rewrite_block(&outliner.rewriter, function->body);
    return g_string_free(outliner.key, FALSE);
}

typedef struct {
    IrRewriter rewriter;
    GHashTable *tables;
    const GPtrArray *group; /* Outline */
    IrCode *code;
    GHashTable *replacements; /* hole to the IrArgument that it reads; a table keeps its index */
} Merger;

static const IrExpression *hole_of(const Merger *merger, guint member, guint hole) {
    return ((const Outline *)merger->group->pdata[member])->holes->pdata[hole];
}

static IrFilter *filter_of(const Merger *merger, guint member) {
    return ((const Outline *)merger->group->pdata[member])->filter;
}

static bool differs(const Merger *merger, guint hole) {
    const IrExpression *first = hole_of(merger, 0, hole);
    for (guint member = 1; member < merger->group->len; member++) {
        const IrExpression *other = hole_of(merger, member, hole);
        if (other->variable != first->variable || other->value.l != first->value.l)
            return true;
    }
    return false;
}

static IrVariable *add_parameter(Merger *merger, const char *name, IrType type, int32_t length) {
    IrVariable *parameter = ir_array(merger->rewriter.arena, name, type, IR_REFERENCE, length);
    parameter->space = IR_CONSTANT;
    parameter->read_only = true;
    g_ptr_array_add(merger->code->parameters, parameter);
    return parameter;
}

static const IrVariable *parameter_for_table(Merger *merger, guint hole) {
    for (guint i = 0; i < merger->code->parameters->len; i++) {
        guint member = 0;
        while (member < merger->group->len && filter_of(merger, member)->tables->pdata[i] ==
                                                  hole_of(merger, member, hole)->variable)
            member++;
        if (member == merger->group->len)
            return merger->code->parameters->pdata[i];
    }
    for (guint member = 0; member < merger->group->len; member++)
        g_ptr_array_add(filter_of(merger, member)->tables,
                        (gpointer)hole_of(merger, member, hole)->variable);
    const IrVariable *table = hole_of(merger, 0, hole)->variable;
    return add_parameter(merger, table->name, table->type, table->length);
}

/* Gathers the literals of one type that differ into a table for each instance. */
static void parameter_for_literals(Merger *merger, guint holes, IrType type) {
    Arena *arena = merger->rewriter.arena;
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint hole = 0; hole < holes; hole++)
        if (ir_is_literal(hole_of(merger, 0, hole)) && hole_of(merger, 0, hole)->type == type &&
            differs(merger, hole))
            g_array_append_val(chosen, hole);
    if (chosen->len == 0)
        return;
    const int64_t words = ir_words(type);
    const IrVariable *parameter =
        add_parameter(merger, "constants", ir_table_type(type), (int32_t)(words * chosen->len));
    for (guint i = 0; i < chosen->len; i++)
        g_hash_table_insert(merger->replacements,
                            (gpointer)hole_of(merger, 0, g_array_index(chosen, guint, i)),
                            ARENA_COPY(arena, IrArgument, parameter, ir_int(arena, words * i)));
    for (guint member = 0; member < merger->group->len; member++) {
        MrScalar *values = ARENA_ARRAY(arena, MrScalar, parameter->length);
        for (guint i = 0; i < chosen->len; i++)
            mr_store_number(values + words * i, (int32_t)words,
                            hole_of(merger, member, g_array_index(chosen, guint, i))->value);
        g_ptr_array_add(
            filter_of(merger, member)->tables,
            (gpointer)ir_intern_table(
                merger->tables, ir_table(arena, "constants", type, values, parameter->length)));
    }
}

static const IrExpression *fill_hole(IrRewriter *rewriter, const IrExpression *expression) {
    const IrArgument *source = g_hash_table_lookup(((Merger *)rewriter)->replacements, expression);
    if (!source)
        return NULL;
    return ir_load(rewriter->arena, expression->type, source->variable,
                   source->value ? source->value
                                 : ir_rewrite_expression(rewriter, expression->operands[0]));
}

static void merge_group(Arena *arena, GHashTable *tables, const GPtrArray *group) {
    const Outline *first = group->pdata[0];
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    Merger merger = {
        {arena, .expression = fill_hole}, tables, group, first->filter->code, replacements};
    FOR_EACH (const IrExpression, hole, first->holes)
        if (hole->variable && differs(&merger, hole_index))
            g_hash_table_insert(replacements, (gpointer)hole,
                                ARENA_COPY(arena, IrArgument,
                                           .variable = parameter_for_table(&merger, hole_index)));
    for (IrType type = 0; type < G_N_ELEMENTS(ir_types); type++)
        parameter_for_literals(&merger, first->holes->len, type);
    for (int phase = 0; phase < first->filter->phase_count; phase++)
        merger.code->bodies[phase].block =
            ir_rewrite_block(&merger.rewriter, merger.code->bodies[phase].block);
    merger.code->instances = (int)group->len;
    FOR_EACH (const Outline, member, group)
        member->filter->code = merger.code;
}

static void add_unshared(GPtrArray *filters, GHashTable *seen, IrFilter *filter) {
    if (filter && !filter->own_work && g_hash_table_add(seen, filter))
        g_ptr_array_add(filters, filter);
}

static GPtrArray *list_filters(const IrGraph *graph) {
    GPtrArray *filters = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH (const IrNode, node, graph->nodes) {
        IrFilter *filter = node->filter;
        if (!filter)
            continue;
        add_unshared(filters, seen, filter);
        add_unshared(filters, seen, filter->removal ? filter->removal->stateless : NULL);
        for (const IrFission *fission = filter->fission; fission; fission = fission->coarser)
            add_unshared(filters, seen, fission->filter);
    }
    return filters;
}

void ir_share_among(Arena *arena, const GPtrArray *filters, bool by_name) {
    GHashTable *tables = ir_table_set(arena);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    FOR_EACH (IrFilter, filter, filters) {
        filter->own_work = arena_copy(arena, &filter->code->bodies[MR_WORK], sizeof(IrBody));
        Outline *outline = ARENA_COPY(arena, Outline, filter, arena_list(arena));
        char *key = outline_filter(arena, tables, outline, by_name);
        GPtrArray *group = g_hash_table_lookup(by_key, key);
        if (!group)
            g_ptr_array_add(groups, group = arena_list(arena));
        g_hash_table_insert(by_key, key, group);
        g_ptr_array_add(group, outline);
    }
    FOR_EACH (const GPtrArray, group, groups)
        merge_group(arena, tables, group);
}

void ir_share_code(Arena *arena, const IrGraph *graph) {
    /* Code under another filter's name is harder to read, so only a large graph shares it. */
    enum { MOST_NAMED = 500 };
    g_autoptr(GPtrArray) filters = list_filters(graph);
    ir_share_among(arena, filters, graph->nodes->len <= MOST_NAMED);
}
