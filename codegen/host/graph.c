/* The tables that describe the graph in the host program. */
#include "codegen/host/emit.h"

#include <inttypes.h>

static void append_scalars(Printer *printer, const char *member, const MrScalar *values,
                           int64_t count) {
    if (count == 0)
        return;
    PRINTF(printer, ",\n     .%s = ", member);
    printer_append_scalars(printer, values, count);
}

static void append_flag(GString *text, const char *member, bool is_set) {
    if (is_set)
        g_string_append_printf(text, ", .%s = true", member);
}

static void append_numbers(GString *text, const int32_t *numbers, int32_t count) {
    g_string_append(text, "(const int32_t[]){");
    for (int32_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%d", i ? ", " : "", numbers[i]);
    g_string_append(text, count ? "}" : "0}");
}

static void append_rates(GString *text, MrRates rates) {
    g_string_append_printf(text, "{%d, %d, %d}, ", rates.push, rates.pop, rates.peek);
}

static void append_rules(Printer *printer, const IrFilter *filter) {
    const MrRules *rules = ir_filter_rules(printer->arena, filter);
    printer_put(printer, ",\n     .rules = (const MrRules[]){");
    for (int phase = 0; phase < MR_FIRST_HANDLER; phase++) {
        printer_put(printer, phase ? ", {" : "{");
        append_rates(printer->text, rules[phase].least);
        append_rates(printer->text, rules[phase].most);
        PRINTF(printer, "%s}",
               rules[phase].site ? printer_site(printer, rules[phase].site) : "NULL");
    }
    printer_put(printer, "}");
}

static void append_filter(Printer *printer, const IrFilter *filter) {
    GString *text = printer->text;
    const IrCode *code = filter->code;
    for (int phase = 0; phase < filter->phase_count; phase++)
        g_string_append_printf(text, "%s%s", phase ? ", " : ",\n     (MrFire *const[]){",
                               filter->phases[phase].function
                                   ? printer_file_name(printer, &code->bodies[phase], NULL)
                                   : "NULL");
    FOR_EACH (const IrVariable, table, filter->tables)
        g_string_append_printf(text, "%s%s",
                               table_index ? ", " : "}, .tables = (const void *const[]){",
                               printer_table_name(printer, table));
    g_string_append(text, "}");
    if (filter->is_streamed)
        append_rules(printer, filter);
    if (code->state_length == 0)
        return;
    const int32_t length = ir_trimmed_length(filter->initial, code->state_length);
    g_string_append_printf(text, ",\n     .state_length = %d, .initial_length = %d",
                           code->state_length, length);
    append_scalars(printer, "initial", filter->initial, length);
}

static void append_gang(Printer *printer, const IrNode *node) {
    PRINTF(printer, ", .gang = {%s, {", codegen_gang_name(printer, node));
    for (guint i = 0; i < MR_GANG_SIZE; i++)
        PRINTF(printer, "%d, ",
               ((const IrNode *)node->gang->pdata[MIN(i, node->gang->len - 1)])->id);
    printer_put(printer, "}}");
}

static void append_handlers(GString *text, const MrNode *node) {
    g_string_append_printf(text, ", .handler_count = %d, .handlers = (const MrHandler[]){",
                           node->handler_count);
    for (const MrHandler *handler = node->handlers; handler->name; handler++)
        g_string_append_printf(text, handler->kinds ? "{\"%s\", \"%s\"}, " : "{\"%s\", %s}, ",
                               handler->name, handler->kinds ? handler->kinds : "NULL");
    g_string_append(text, "}");
}

static void append_node(Printer *printer, const MrNode *node, const IrNode *written) {
    static const char *const kinds[] = {"MR_FILTER",    "MR_READER", "MR_WRITER",
                                        "MR_DUPLICATE", "MR_SPLIT",  "MR_JOIN"};
    GString *text = printer->text;
    g_string_append_printf(text, "    {%s, ", kinds[node->kind]);
    printer_append_text(text, node->path);
    g_string_append_printf(text, ", %d, %" PRId64 ", %" PRId64 ", %d, %d, ", node->region,
                           node->startup, node->repetitions, node->input_count, node->output_count);
    append_numbers(text, node->channels, node->input_count + node->output_count);
    if (written->filter)
        append_filter(printer, written->filter);
    if (written->gang)
        append_gang(printer, written);
    if (node->file) {
        g_string_append(text, node->format == MR_FORMAT_BITS
                                  ? ", .format = MR_FORMAT_BITS, .file = "
                                  : ", .file = ");
        printer_append_text(text, node->file);
        g_string_append_printf(text, ", .item = %d", node->item);
    }
    if (node->handler_count)
        append_handlers(text, node);
    append_flag(text, "is_tap", node->is_tap);
    if (node->restart.period)
        g_string_append_printf(text, ", .restart = {%" PRId64 ", %d, %d}", node->restart.memory,
                               node->restart.settle, node->restart.period);
    if (node->part)
        g_string_append_printf(text, ", .part = %d", node->part);
    append_flag(text, "prints", node->prints);
    append_flag(text, "is_ordered", node->is_ordered);
    append_flag(text, "is_dynamic", node->is_dynamic);
    append_flag(text, "is_sink", node->is_sink);
    g_string_append(text, "},\n");
}

static void append_channel(Printer *printer, const MrChannel *channel) {
    GString *text = printer->text;
    const MrFlow *flow = &channel->flow;
    g_string_append_printf(text, "    {{%d, %d, ", flow->producer, flow->consumer);
    append_rates(text, flow->steady);
    append_rates(text, flow->first);
    g_string_append_printf(text, "%d", flow->enqueued);
    append_flag(text, "pushes_vary", flow->pushes_vary);
    append_flag(text, "pops_vary", flow->pops_vary);
    g_string_append_printf(text, "}, %d", channel->width);
    append_scalars(printer, "enqueued", channel->enqueued, flow->enqueued);
    g_string_append(text, "},\n");
}

static void append_route(GString *text, const MrRoute *route) {
    g_string_append_printf(text, "    {%d, %d, %d, %d, %s, %d, ", route->sender, route->receiver,
                           route->portal, route->latency, route->is_upstream ? "true" : "false",
                           route->channel_count);
    append_numbers(text, route->channels, route->channel_count);
    g_string_append(text, "},\n");
}

/* Each array ends with a spare element, since C has no empty ones. */
void codegen_print_graph(Printer *printer, const IrGraph *graph, const MrProgram *program) {
    GString *text = printer->text;
    g_string_append(text, "/* Kind, path, region, firings in start-up and in an iteration, inputs, "
                          "outputs, channels. */\nstatic const MrNode nodes[] = {\n");
    FOR_EACH (const IrNode, node, graph->nodes)
        append_node(printer, &program->nodes[node->id], node);
    g_string_append(text, "};\n\n/* Producer, consumer, steady and first rates (push, pop, peek), "
                          "scalars enqueued; width. */\nstatic const MrChannel channels[] = {\n");
    for (int32_t i = 0; i < program->channel_count; i++)
        append_channel(printer, &program->channels[i]);
    g_string_append(text, "    {{0}},\n};\n\nstatic const MrRegion regions[] = {\n");
    for (const MrRegion *region = program->regions;
         region < program->regions + program->region_count; region++)
        g_string_append_printf(text,
                               "    {.parallel = %s, .first_iteration = %" PRId64
                               ", .slices = %" PRId64 ", .shortest_launch = %" PRId64 "},\n",
                               region->parallel ? "true" : "false", region->first_iteration,
                               region->slices, region->shortest_launch);
    g_string_append(text, "    {0},\n};\n\n/* Sender, receiver, portal, latency, whether upstream, "
                          "the channels between. */\nstatic const MrRoute routes[] = {\n");
    for (int32_t i = 0; i < program->route_count; i++)
        append_route(text, &program->routes[i]);
    g_string_append(text, "    {0},\n};\n\nstatic const MrPart parts[] = {");
    for (int32_t i = 0; i < program->part_count; i++)
        g_string_append(text, program->parts[i].is_counted ? "{true}, " : "{false}, ");
    g_string_append(text, "{0}};\n\nstatic const char *const strings[] = {\n");
    FOR_EACH (const char, string, graph->strings) {
        g_string_append(text, "    ");
        printer_append_text(text, string);
        g_string_append(text, ",\n");
    }
    g_string_append(text, "};\n\n");
}
