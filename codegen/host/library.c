/* What only a shared library has: its description, its exported functions and its header. */
#include "codegen/host/parts.h"
#include "common/embedded.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* The readers or the writers, with the stream's own first. */
static GPtrArray *list_ports(Arena *arena, const IrGraph *graph, MrNodeKind kind) {
    GPtrArray *ports = arena_list(arena);
    FOR_EACH (IrNode, node, graph->nodes)
        if (node->kind == kind)
            g_ptr_array_insert(ports, strcmp(node->file, "-") == 0 ? 0 : -1, node);
    return ports;
}

static IrItemType item_of(const IrNode *port) {
    return ((const IrChannel *)(port->kind == MR_READER ? port->outputs : port->inputs)->pdata[0])
        ->item;
}

static bool has_static_rates(const IrGraph *graph) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (ir_filter_is_dynamic(node->filter))
            return false;
    return true;
}

static json_t *describe_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

/* A float3 is described as a float[3]. */
static json_t *describe_type(Arena *arena, IrItemType type) {
    const IrElement element = type.element;
    json_t *shape = json_array();
    for (int i = 0; i < type.rank; i++)
        json_array_append_new(shape, json_integer(type.bounds[i]));
    if (element.kind == IR_ELEMENT_VECTOR)
        json_array_append_new(shape, json_integer(element.field_count));
    json_t *fields = element.kind == IR_ELEMENT_STRUCT ? json_array() : NULL;
    json_int_t offset = 0;
    for (int i = 0; fields && i < element.field_count; i++) {
        const IrField *field = &element.fields[i];
        json_array_append_new(fields, json_pack("{ss sI so}", "name", field->name, "offset", offset,
                                                "type", describe_type(arena, field->type)));
        offset += (json_int_t)sizeof(MrScalar) * field->type.width;
    }
    return json_pack("{ss ss so sI so*}", "name", ir_item_type_name(arena, type), "element",
                     fields                              ? "struct"
                     : element.kind == IR_ELEMENT_VECTOR ? "float"
                                                         : element.name,
                     "shape", shape, "bytes", (json_int_t)sizeof(MrScalar) * type.width, "fields",
                     fields);
}

static json_t *describe_ports(Arena *arena, const IrGraph *graph, MrNodeKind kind) {
    const bool is_static = has_static_rates(graph);
    const GPtrArray *ports = list_ports(arena, graph, kind);
    json_t *list = json_array();
    FOR_EACH (const IrNode, port, ports)
        json_array_append_new(
            list, json_pack("{so so so? so?}", "name", describe_text(port->file), "type",
                            describe_type(arena, item_of(port)), "startup",
                            is_static ? json_integer(port->startup) : NULL, "per_iteration",
                            is_static ? json_integer(port->repetitions) : NULL));
    return list;
}

static json_t *describe_handlers(const IrGraph *graph) {
    json_t *list = json_array();
    FOR_EACH (const IrNode, node, graph->nodes) {
        for (const MrHandler *handler = node->filter ? node->filter->handlers : NULL;
             handler && handler->name; handler++) {
            json_t *parameters = json_array();
            for (const char *const *words = handler->parameters; *words; words += 2)
                json_array_append_new(parameters,
                                      json_pack("{ss ss}", "name", words[0], "type", words[1]));
            json_array_append_new(
                list, json_pack("{ss ss sb so}", "filter", node->path, "name", handler->name,
                                "is_callable", handler->kinds != NULL, "parameters", parameters));
        }
    }
    return list;
}

static void print_description(Printer *printer, const IrGraph *graph) {
    bool prints = graph->preamble_size > 0;
    FOR_EACH (const IrNode, node, graph->nodes)
        prints |= node->filter && node->filter->prints;
    json_t *document = json_pack("{si ss sb sb so so so}", "version", 1, "name", graph->top->name,
                                 "is_static", has_static_rates(graph), "prints", prints, "inputs",
                                 describe_ports(printer->arena, graph, MR_READER), "outputs",
                                 describe_ports(printer->arena, graph, MR_WRITER), "handlers",
                                 describe_handlers(graph));
    char *text = json_dumps(document, JSON_COMPACT);
    printer_put(printer, "static const char description[] = ");
    printer_append_text(printer->text, text);
    printer_put(printer, ";\n");
    free(text);
    json_decref(document);
}

/* Such a stream also has functions that take its input and its output directly. */
static bool is_filter(const GPtrArray *inputs, const GPtrArray *outputs) {
    return inputs->len == 1 && outputs->len <= 1;
}

void codegen_print_library(Printer *printer, const Build *build) {
    const GPtrArray *inputs = list_ports(printer->arena, build->graph, MR_READER);
    const GPtrArray *outputs = list_ports(printer->arena, build->graph, MR_WRITER);
    print_description(printer, build->graph);
    printer_put(printer, "static const int32_t ports[] = {");
    FOR_EACH (const IrNode, input, inputs)
        PRINTF(printer, "%d, ", input->id);
    FOR_EACH (const IrNode, output, outputs)
        PRINTF(printer, "%d, ", output->id);
    PRINTF(printer,
           "-1};\nenum { INPUT_COUNT = %u, OUTPUT_COUNT = %u };\n%s"
           "#define EXPORT(name) %s_##name\n#include \"codegen/host/library.inc\"\n",
           inputs->len, outputs->len, is_filter(inputs, outputs) ? "#define IS_FILTER\n" : "",
           build->library_name);
}

static const char *number_of(IrItemType item) {
    static const char *const names[] = {[MR_TYPE_FLOAT] = "float",
                                        [MR_TYPE_INT] = "int32_t",
                                        [MR_TYPE_DOUBLE] = "double",
                                        [MR_TYPE_LONG] = "int64_t"};
    return ir_item_kind(item).is_struct ? "void" : names[ir_item_kind(item).type];
}

static const char *width_of(Arena *arena, IrItemType item) {
    return arena_format(arena, "%d", item.width / ir_words(ir_item_number_type(item)));
}

static IrItemType first_item(const GPtrArray *ports) {
    return ports->len ? item_of(ports->pdata[0])
                      : (IrItemType){.element = {IR_ELEMENT_VOID, "void"}};
}

const char *codegen_library_header(Arena *arena, const Build *build) {
    const GPtrArray *inputs = list_ports(arena, build->graph, MR_READER);
    const GPtrArray *outputs = list_ports(arena, build->graph, MR_WRITER);
    const IrItemType input = first_item(inputs);
    const IrItemType output = first_item(outputs);
    g_autofree char *capitals = g_ascii_strup(build->library_name, -1);
    const char *const words[][2] = {
        {"@INTERFACE@", mr_embedded_find("common/instance.h")->data},
        {"@FILTER@", is_filter(inputs, outputs)
                         ? mr_embedded_find("codegen/host/library_filter.txt")->data
                         : ""},
        {"@TOP@", build->graph->top->name},
        {"@NAME@", capitals},
        {"@name@", build->library_name},
        {"@ITEMS@", arena_format(arena, "%s in, %s out", ir_item_type_name(arena, input),
                                 ir_item_type_name(arena, output))},
        {"@INPUT@", number_of(input)},
        {"@OUTPUT@", number_of(output)},
        {"@INPUT_WIDTH@", width_of(arena, input)},
        {"@OUTPUT_WIDTH@", width_of(arena, output)}};
    g_autoptr(GString) text =
        g_string_new(mr_embedded_find("codegen/host/library_header.txt")->data);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_replace(text, words[i][0], words[i][1], 0);
    return arena_copy(arena, text->str, text->len + 1);
}
