#include "ir/graph/print.h"

#include "ir/code/intrinsic.h"

#include <inttypes.h>

enum { MOST_VALUES_SHOWN = 16 };

typedef struct {
    Arena *arena;
    FILE *stream;
    GHashTable *names;              /* by object */
    GHashTable *uses, *global_uses; /* how many variables, and tables or functions, have a name */
    GPtrArray *tables, *functions;  /* those that were referred to, and are not yet printed */
    int depth;
} Printer;

#define TEXT(...) arena_format(printer->arena, __VA_ARGS__)
#define LINE(...) fprintf(printer->stream, "%*s%s\n", 4 * printer->depth, "", TEXT(__VA_ARGS__))

/* An object that is new is also added to `pending`, unless that is NULL. */
static const char *name_of(Printer *printer, const void *object, const char *name,
                           GPtrArray *pending) {
    if (!g_hash_table_contains(printer->names, object)) {
        GHashTable *uses = pending ? printer->global_uses : printer->uses;
        const int count = GPOINTER_TO_INT(g_hash_table_lookup(uses, name)) + 1;
        g_hash_table_insert(uses, (gpointer)name, GINT_TO_POINTER(count));
        g_hash_table_insert(printer->names, (gpointer)object,
                            count > 1 ? TEXT("%s'%d", name, count) : (gpointer)name);
        if (pending)
            g_ptr_array_add(pending, (gpointer)object);
    }
    return g_hash_table_lookup(printer->names, object);
}

static const char *quote(Printer *printer, const char *text) {
    g_autofree char *escaped = g_strescape(text, NULL);
    return TEXT("\"%s\"", escaped);
}

static const char *join(Printer *printer, const char *list, const char *item) {
    return *list ? TEXT("%s, %s", list, item) : item;
}

static const char *literal(Printer *printer, IrType type, MrNumber value) {
    switch (type) {
    case IR_BOOL: return value.i ? "true" : "false";
    case IR_FLOAT: return TEXT(value.f == rintf(value.f) ? "%.1f" : "%.9g", value.f);
    case IR_DOUBLE: return TEXT(value.d == rint(value.d) ? "%.1f" : "%.17g", value.d);
    case IR_LONG: return TEXT("%" PRId64 "L", value.l);
    case IR_INT:
    case IR_WORD: break;
    }
    return TEXT("%d", value.i);
}

static const char *expression(Printer *printer, const IrExpression *value, bool is_nested);

static const char *place(Printer *printer, const IrVariable *variable, const IrExpression *index) {
    const char *name = name_of(printer, variable, variable->name,
                               variable->storage == IR_TABLE ? printer->tables : NULL);
    return index ? TEXT("%s[%s]", name, expression(printer, index, false)) : name;
}

static const char *expression(Printer *printer, const IrExpression *value, bool is_nested) {
    const IrOperationInfo *info = ir_operation_info(value->operation);
    if (value->operation == IR_LITERAL)
        return literal(printer, value->type, value->value);
    if (value->operation == IR_LOAD)
        return place(printer, value->variable, value->operands[0]);
    const bool is_call = g_ascii_isalpha(info->spelling[0]);
    const char *text = "";
    for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++) {
        const char *operand = expression(printer, value->operands[i], !is_call);
        text = is_call || i == 0 ? join(printer, text, operand)
                                 : TEXT("%s %s %s", text, info->spelling, operand);
    }
    if (is_call || info->arity == 1)
        return TEXT(is_call ? "%s(%s)" : "%s%s", info->spelling, text);
    return is_nested ? TEXT("(%s)", text) : text;
}

static const char *declaration(Printer *printer, const IrVariable *variable,
                               const IrExpression *length) {
    const char *text = TEXT("%s%s %s", variable->varying ? "varying " : "",
                            ir_types[variable->type].name, place(printer, variable, length));
    if (variable->is_array && !length)
        text = variable->length > 0 ? TEXT("%s[%d]", text, variable->length) : TEXT("%s[]", text);
    if (!variable->values || variable->storage == IR_LOCAL)
        return text;
    const int32_t words = ir_words(variable->type);
    const int32_t count = variable->length / words;
    const char *values = "";
    for (int32_t i = 0; i < count && i <= MOST_VALUES_SHOWN; i++)
        values = join(printer, values,
                      i < MOST_VALUES_SHOWN
                          ? literal(printer, variable->type,
                                    mr_load_number(variable->values + (ptrdiff_t)i * words, words))
                          : "...");
    return TEXT(variable->is_array ? "%s = {%s}" : "%s = %s", text, values);
}

/* Any statement without control flow or a variable reads as a call. */
static void print_call(Printer *printer, const IrStatement *statement, const char *callee) {
    const char *list = statement->text ? quote(printer, statement->text) : "";
    if (statement->value)
        list = join(printer, list, expression(printer, statement->value, false));
    for (int i = 0; i < statement->argument_count; i++) {
        const IrArgument argument = statement->arguments[i];
        list =
            join(printer, list,
                 argument.variable ? TEXT("&%s", place(printer, argument.variable, argument.value))
                                   : expression(printer, argument.value, false));
    }
    LINE("%s(%s);", callee, list);
}

static void print_block(Printer *printer, const char *head, IrBlock block);

static void print_statement(Printer *printer, const IrStatement *statement) {
    const IrVariable *variable = statement->variable;
    const IrFunction *function = statement->function;
    const char *value = statement->value ? expression(printer, statement->value, false) : "";
    switch (statement->kind) {
    case IR_DECLARE:
        LINE(*value && variable->is_array ? "%s%s{%s};" : "%s%s%s;",
             declaration(printer, variable, statement->index), *value ? " = " : "", value);
        break;
    case IR_ASSIGN: LINE("%s = %s;", place(printer, variable, statement->index), value); break;
    case IR_IF:
        print_block(printer, TEXT("if (%s)", value), statement->body);
        if (statement->otherwise.first)
            print_block(printer, "else", statement->otherwise);
        break;
    case IR_WHILE: print_block(printer, TEXT("while (%s)", value), statement->body); break;
    case IR_FOR: {
        const char *counter = place(printer, variable, NULL);
        print_block(printer,
                    TEXT("for (int %s = %s; %s < %s; %s++)", counter,
                         expression(printer, statement->index, false), counter, value, counter),
                    statement->body);
        break;
    }
    case IR_CALL:
        print_call(printer, statement,
                   name_of(printer, function, function->name, printer->functions));
        break;
    case IR_EVALUATE: print_call(printer, statement, "evaluate"); break;
    case IR_PUSH: print_call(printer, statement, "push"); break;
    case IR_POP: print_call(printer, statement, "pop"); break;
    case IR_PRINT: print_call(printer, statement, "print"); break;
    case IR_EXPLAIN: print_call(printer, statement, "explain"); break;
    case IR_RANDOM: print_call(printer, statement, "random"); break;
    case IR_NATIVE: print_call(printer, statement, TEXT("native_%d", statement->number)); break;
    case IR_SEND: print_call(printer, statement, TEXT("send_%d", statement->number)); break;
    case IR_INTRINSIC: print_call(printer, statement, ir_intrinsic_name(statement)); break;
    case IR_BUILD: print_call(printer, statement, "build"); break;
    }
}

static void print_block(Printer *printer, const char *head, IrBlock block) {
    LINE("%s {", head);
    printer->depth++;
    IR_EACH (statement, block)
        print_statement(printer, statement);
    printer->depth--;
    LINE("}");
}

/* A function without a body is one of the kernels' prelude. */
static void print_pending(Printer *printer) {
    FOR_EACH (const IrFunction, function, printer->functions) {
        if (printer->depth == 0)
            g_hash_table_remove_all(printer->uses);
        const char *list = "";
        FOR_EACH (const IrVariable, parameter, function->parameters)
            list = join(printer, list, declaration(printer, parameter, NULL));
        if (function->body.first)
            print_block(printer,
                        TEXT("void %s(%s)", name_of(printer, function, function->name, NULL), list),
                        function->body);
    }
    FOR_EACH (const IrVariable, table, printer->tables)
        LINE("const %s;", declaration(printer, table, NULL));
    g_ptr_array_set_size(printer->functions, 0);
    g_ptr_array_set_size(printer->tables, 0);
}

static void print_filter(Printer *printer, const IrFilter *filter, const char *path) {
    const IrCode *code = filter->code;
    const void *shared = code ? (const void *)code : filter->phases[MR_WORK].function;
    const bool is_new = !g_hash_table_contains(printer->names, shared);
    if (is_new)
        g_hash_table_insert(printer->names, (gpointer)shared, (gpointer)path);
    else
        LINE("// The code is that of %s.", name_of(printer, shared, path, NULL));
    for (guint i = 0; code && i < code->parameters->len; i++)
        LINE("%s = %s;", place(printer, code->parameters->pdata[i], NULL),
             place(printer, filter->tables->pdata[i], NULL));
    for (guint i = 0; is_new && code && i < code->fields->len; i++)
        LINE("%s;", declaration(printer, code->fields->pdata[i], NULL));
    for (int phase = 0; is_new && phase < filter->phase_count; phase++)
        if (filter->phases[phase].function)
            print_block(printer,
                        phase > MR_WORK ? TEXT("handler %s", filter->phases[phase].function->name)
                        : phase         ? "work"
                                        : "prework",
                        code ? code->bodies[phase].block : filter->phases[phase].function->body);
    print_pending(printer);
    if (filter->removal) {
        LINE("// Without its state:");
        print_filter(printer, filter->removal->stateless, TEXT("%s without its state", path));
    }
}

static Printer new_printer(Arena *arena, FILE *stream) {
    return (Printer){arena,
                     stream,
                     arena_map(arena, NULL, NULL),
                     arena_map(arena, g_str_hash, g_str_equal),
                     arena_map(arena, g_str_hash, g_str_equal),
                     arena_list(arena),
                     .functions = arena_list(arena)};
}

void ir_print_graph(FILE *stream, const IrGraph *graph) {
    g_autoptr(Arena) arena = arena_new();
    Printer *printer = (Printer[]){new_printer(arena, stream)};
    FOR_EACH (const IrNode, node, graph->nodes) {
        g_hash_table_remove_all(printer->uses);
        LINE("%s %s { // %s", node->filter ? "filter" : "node", node->name, node->path);
        printer->depth++;
        if (node->file)
            LINE("file %s;", quote(printer, node->file));
        if (node->repetitions)
            LINE("fires %" PRId64 ";", node->repetitions);
        FOR_EACH (const IrChannel, input, node->inputs)
            LINE("input %s pop %d peek %d; // from %s", ir_item_type_name(arena, input->item),
                 input->flow.steady.pop, input->flow.steady.peek, input->producer->path);
        FOR_EACH (const IrChannel, output, node->outputs)
            LINE("output %s push %d;", ir_item_type_name(arena, output->item),
                 output->flow.steady.push);
        if (node->filter)
            print_filter(printer, node->filter, node->path);
        printer->depth--;
        LINE("}\n");
    }
}

void ir_print_functions(FILE *stream, const GPtrArray *functions) {
    g_autoptr(Arena) arena = arena_new();
    Printer printer = new_printer(arena, stream);
    FOR_EACH (const IrFunction, function, functions)
        name_of(&printer, function, function->name, printer.functions);
    print_pending(&printer);
}
