/* The tables that describe the graph in the host program. */
#include "codegen/host/initialiser.h"
#include "codegen/host/parts.h"
#include "ir/linear/exactness.h"

static void print_numbers(Printer *printer, const char *opening, const int32_t *numbers,
                          int32_t count) {
    printer_put(printer, opening);
    for (int32_t i = 0; i < count; i++)
        PRINTF(printer, "%d, ", numbers[i]);
    printer_put(printer, "}, ");
}

static void print_rates(Printer *printer, const char *opening, const MrRates *rates) {
    RECORD(printer, opening, COPY(rates, push), COPY(rates, pop), COPY(rates, peek));
}

static void print_rules(Printer *printer, const MrRules *rules) {
    printer_put(printer, ".rules = (const MrRules[]){");
    for (int phase = 0; phase < MR_FIRST_HANDLER; phase++) {
        const MrSite *site = rules[phase].site;
        OPEN(printer, "{", CODE(site, site ? printer_site(printer, site) : NULL));
        print_rates(printer, ".least = {", &rules[phase].least);
        print_rates(printer, ".most = {", &rules[phase].most);
        printer_put(printer, "}, ");
    }
    printer_put(printer, "}, ");
}

static void print_linear(Printer *printer, const IrLinear *form) {
    const int64_t count = 2 * (int64_t)form->rates.push * form->rates.peek;
    OPEN(printer, ".linear = &(const MrLinear){", SET(type, (int)ir_types[form->type].number),
         COPY(form, rates.push), COPY(form, rates.pop), COPY(form, rates.peek),
         SET(behind, -form->reads_at),
         CODE(weights,
              printer_scalars(printer, (const MrScalar *)(const void *)form->weights, count)));
    printer_put(printer, ".rows = (const MrLinearRow[]){");
    for (int32_t row = 0; row < form->rates.push; row++) {
        const IrFinish *finish = &form->rows[row].finish;
        RECORD(printer, "{", COPY(finish, scale), COPY(finish, offset),
               CODE(divides, finish->divides ? "true" : "false"),
               SET(unit, ir_summarise_row(form, row).unit));
    }
    printer_put(printer, "}}, ");
}

static void print_filter(Printer *printer, const IrFilter *filter) {
    const IrCode *code = filter->code;
    printer_put(printer, "\n        .phases = (MrFire *const[]){");
    for (int phase = 0; phase < filter->phase_count; phase++)
        PRINTF(printer, "%s, ",
               filter->phases[phase].function
                   ? printer_file_name(printer, &code->bodies[phase], NULL)
                   : "NULL");
    FOR_EACH (const IrVariable, table, filter->tables)
        PRINTF(printer, "%s%s, ", table_index ? "" : "}, .tables = (const void *const[]){",
               printer_table_name(printer, table));
    printer_put(printer, "}, ");
    if (filter->is_convolved)
        print_linear(printer, filter->linear);
    if (filter->is_streamed)
        print_rules(printer, ir_filter_rules(printer->arena, filter));
    if (ir_filter_fires_several(filter))
        PRINTF(printer, ".fire_several = %s, ",
               printer_file_name(printer, codegen_several_key(code), NULL));
    const int32_t length = ir_trimmed_length(filter->initial, code->state_length);
    MEMBERS(printer, COPY(code, state_length), SET(initial_length, length),
            CODE(initial, printer_scalars(printer, filter->initial, length)));
}

static void print_gang(Printer *printer, const IrNode *node) {
    OPEN(printer, ".gang = {", CODE(fire, codegen_gang_name(printer, node)));
    int32_t members[MR_GANG_SIZE];
    for (guint i = 0; i < MR_GANG_SIZE; i++)
        members[i] = ((const IrNode *)node->gang->pdata[MIN(i, node->gang->len - 1)])->id;
    print_numbers(printer, ".members = {", members, MR_GANG_SIZE);
    printer_put(printer, "}, ");
}

static void print_node(Printer *printer, const MrNode *node, const IrNode *written,
                       const Regions *regions) {
    static const char *const kinds[] = {"MR_FILTER",    "MR_READER", "MR_WRITER",
                                        "MR_DUPLICATE", "MR_SPLIT",  "MR_JOIN"};
    OPEN(printer, "    {", CODE(kind, kinds[node->kind]), COPY(node, path), COPY(node, region),
         COPY(node, startup), COPY(node, repetitions), COPY(node, input_count),
         COPY(node, output_count), COPY(node, restart.memory), COPY(node, restart.settle),
         COPY(node, restart.period), COPY(node, prints), COPY(node, is_ordered), COPY(node, file),
         COPY(node, usual_format), COPY(node, stated_rate), COPY(node, format),
         COPY(node, item.type), COPY(node, item.is_complex), COPY(node, item.is_struct),
         COPY(node, is_tap), COPY(node, handler_count), COPY(node, part), COPY(node, is_dynamic),
         COPY(node, is_unbounded), COPY(node, is_sink), COPY(node, is_in_front),
         COPY(node, may_fault), COPY(node, calls_natives));
    if (node->origin)
        PRINTF(printer, ".origin = %s, ", printer_site(printer, node->origin));
    print_numbers(printer, ".channels = (const int32_t[]){", node->channels,
                  node->input_count + node->output_count);
    if (written->filter)
        print_filter(printer, written->filter);
    guint recurrence = 0;
    if (g_ptr_array_find(regions->recurrences, regions->placements[written->id].recurrence,
                         &recurrence))
        PRINTF(printer, ".recurrence = &mr_recurrences[%u], ", recurrence);
    if (written->gang)
        print_gang(printer, written);
    for (int32_t i = 0; i < node->handler_count; i++)
        RECORD(printer, i ? "{" : ".handlers = (const MrHandler[]){{",
               COPY(&node->handlers[i], name), COPY(&node->handlers[i], kinds));
    printer_put(printer, node->handler_count ? "}},\n" : "},\n");
}

static void print_channel(Printer *printer, const MrChannel *channel) {
    const MrFlow *flow = &channel->flow;
    OPEN(printer, "    {.flow = {", COPY(flow, producer), COPY(flow, consumer),
         COPY(flow, enqueued), COPY(flow, pushes_vary), COPY(flow, pops_vary));
    print_rates(printer, ".steady = {", &flow->steady);
    print_rates(printer, ".first = {", &flow->first);
    OPEN(printer, "}, ", COPY(channel, width), COPY(channel, average_push),
         COPY(channel, average_pop),
         CODE(enqueued, printer_scalars(printer, channel->enqueued, flow->enqueued)));
    printer_put(printer, "},\n");
}

static void print_route(Printer *printer, const MrRoute *route) {
    OPEN(printer, "    {", COPY(route, sender), COPY(route, receiver), COPY(route, portal),
         COPY(route, latency), COPY(route, is_upstream), COPY(route, channel_count));
    print_numbers(printer, ".channels = (const int32_t[]){", route->channels, route->channel_count);
    printer_put(printer, "},\n");
}

void codegen_print_graph(Printer *printer, const Build *build, const MrProgram *program) {
    const IrGraph *graph = build->graph;
    printer_put(printer, "static const MrNode nodes[] = {\n");
    FOR_EACH (const IrNode, node, graph->nodes)
        print_node(printer, &program->nodes[node->id], node, build->regions);
    printer_put(printer, "};\n\nstatic const MrChannel channels[] = {\n");
    for (int32_t i = 0; i < program->channel_count; i++)
        print_channel(printer, &program->channels[i]);
    printer_put(printer, "};\n\nstatic const MrRegion regions[] = {");
    for (int32_t i = 0; i < program->region_count; i++) {
        const MrRegion *region = &program->regions[i];
        RECORD(printer, "\n    {", COPY(region, parallel), COPY(region, first_iteration),
               COPY(region, first_after_zeros), COPY(region, slices),
               COPY(region, shortest_launch));
    }
    printer_put(printer, "};\n\nstatic const MrRoute routes[] = {\n");
    for (int32_t i = 0; i < program->route_count; i++)
        print_route(printer, &program->routes[i]);
    printer_put(printer, "};\n\nstatic const MrPart parts[] = {");
    for (int32_t i = 0; i < program->part_count; i++)
        RECORD(printer, "{", COPY(&program->parts[i], is_counted));
    printer_put(printer, "};\n\nstatic const char *const strings[] = {\n");
    FOR_EACH (const char, string, graph->strings) {
        printer_put(printer, "    ");
        printer_append_text(printer->text, string);
        printer_put(printer, ",\n");
    }
    printer_put(printer, "};\n\n");
}
