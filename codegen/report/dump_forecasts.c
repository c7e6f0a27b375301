/* --predict: a column for each plan. */
#include "codegen/report/dump.h"
#include "mapper/plan/cut.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

enum {
    NAME,
    FIGURES,
    THROUGHPUT,
    UNWRITTEN,
    ITERATION,
    LATENCY,
    BOTTLENECK,
    ENERGY,
    POWER,
    PLACE,
    ROWS
};

typedef struct {
    double count; /* in an iteration */
    const char *meaning;
} Items;

/* As --stats counts them, or else those that reach the sinks. */
static Items items_of(const IrGraph *graph) {
    double counts[3] = {0};
    FOR_EACH (const IrChannel, channel, graph->channels) {
        const double taken = mapper_traffic_into(channel) / channel->item.width;
        counts[0] +=
            channel->producer->kind == MR_READER ? (double)channel->producer->repetitions : 0;
        counts[1] += channel->consumer->kind == MR_WRITER ? taken : 0;
        counts[2] += mapper_is_sink(channel->consumer) ? taken : 0;
    }
    static const char *const meanings[] = {"read", "written", "taken by a sink"};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (counts[i])
            return (Items){counts[i], meanings[i]};
    return (Items){1, "iterated"};
}

static const char *with_prefix(Arena *arena, double value, const char *unit) {
    static const char *const prefixes[] = {"p", "n", "u", "m", "", "k", "M", "G", "T"};
    const int place = (int)CLAMP(floor(log10(value / 0.9995) / 3) + 4, 0, 8);
    const bool is_word = g_str_has_prefix(unit, "items") && *prefixes[place];
    return arena_format(arena, "%.3g %s%s%s", value / pow(1000, place - 4), prefixes[place],
                        is_word ? " " : "", unit);
}

static const char *place_of(const Plan *plan) {
    bool is_used[2] = {0};
    FOR_EACH (const Partition, partition, plan->partitions)
        if (mapper_is_fused(partition))
            is_used[plan->pays[partition->region->id]] = true;
    return !is_used[true] ? "the host" : is_used[false] ? "it for some regions" : "this device";
}

static const char **describe(Arena *arena, const Plan *plan, Items items) {
    const Forecast *forecast = &plan->forecast;
    g_autofree char *name = g_utf8_make_valid(plan->model.name, -1);
    const char *cells[ROWS] = {
        arena_format(arena, "%s%s", name, plan->tuned_for ? " (tuned)" : ""),
        plan->profile->is_calibrated ? "calibrated" : "not calibrated",
        with_prefix(arena, items.count * 1e9 / forecast->nanoseconds, "items/s"),
        with_prefix(arena, items.count * 1e9 / forecast->unwritten_nanoseconds, "items/s"),
        with_prefix(arena, forecast->nanoseconds * 1e-9, "s"),
        with_prefix(arena, forecast->latency_seconds, "s"),
        forecast->bottleneck,
        with_prefix(arena, forecast->joules / items.count, "J/item"),
        mapper_power_source_name(plan->profile->power),
        place_of(plan)};
    return arena_copy(arena, cells, sizeof cells);
}

static void print_table(Arena *arena, const GPtrArray *plans, Items items, FILE *stream) {
    static const char *const headings[ROWS] = {
        "predicted for",      "figures",    "throughput", "  output discarded", "iteration",
        "latency of a batch", "bottleneck", "energy",     "power figures",      "auto would use"};
    GPtrArray *columns = arena_list(arena);
    g_ptr_array_add(columns, (gpointer)headings);
    for (guint i = 1; i < plans->len; i++)
        g_ptr_array_add(columns, describe(arena, plans->pdata[i], items));
    for (int row = 0; row < ROWS; row++) {
        g_autoptr(GString) line = g_string_new(NULL);
        FOR_EACH (const char *, cells, columns) {
            glong width = 0;
            for (int other = 0; other < ROWS; other++)
                width = MAX(width, g_utf8_strlen(cells[other], -1));
            g_string_append_printf(line, "%s%*s", cells[row],
                                   (int)(width + 2 - g_utf8_strlen(cells[row], -1)), "");
        }
        fprintf(stream, "%s\n", g_strchomp(line->str));
    }
    fprintf(stream, "\nAn iteration is %.0f item%s %s.\n", items.count, items.count == 1 ? "" : "s",
            items.meaning);
}

/* Doubling, and ending with the number that was asked for. Gives 0 after that. */
static int64_t next_node_count(Network network, int64_t nodes) {
    return nodes < network.nodes ? mr_min(2 * nodes, network.nodes) : 0;
}

static void print_scaling(Arena *arena, const Plan *plan, Scaling scaling, Network network,
                          Items items, FILE *stream) {
    g_autofree char *name = g_utf8_make_valid(plan->model.name, -1);
    fprintf(stream, "\nPredicted for nodes of %s, with links of %g Gbit/s; %s.\n", name,
            network.link_gbits, scaling.way);
    fprintf(stream, "%7s  %-16s  %8s  %s\n", "nodes", "throughput", "speed-up", "bound by");
    for (int64_t nodes = 1; nodes; nodes = next_node_count(network, nodes)) {
        const double nanoseconds = scaling_nanoseconds(scaling, nodes);
        fprintf(stream, "%7" PRId64 "  %-16s  %8.1f  %s\n", nodes,
                with_prefix(arena, items.count * 1e9 / nanoseconds, "items/s"),
                scaling.nanoseconds / nanoseconds, scaling_bound(scaling, nodes));
    }
    const int64_t useful = scaling_useful_nodes(scaling);
    if (useful)
        fprintf(stream, "Scaling stops at %" PRId64 " node%s, because of %s.\n", useful,
                mapper_plural(useful), scaling.limit);
}

static json_t *scaling_as_json(Scaling scaling, Network network, Items items) {
    json_t *steps = json_array();
    for (int64_t nodes = 1; nodes; nodes = next_node_count(network, nodes))
        json_array_append_new(
            steps, json_pack("{sI sf ss}", "nodes", (json_int_t)nodes, "items_per_second",
                             items.count * 1e9 / scaling_nanoseconds(scaling, nodes), "bound",
                             scaling_bound(scaling, nodes)));
    return json_pack("{ss so ss? so}", "way", scaling.way, "useful_nodes",
                     scaling.limit ? json_integer(scaling_useful_nodes(scaling)) : json_null(),
                     "limit", scaling.limit, "steps", steps);
}

static void print_json(Arena *arena, const IrGraph *graph, const GPtrArray *plans, Network network,
                       FILE *stream) {
    const Items items = items_of(graph);
    json_t *list = json_array();
    for (guint i = 1; i < plans->len; i++) {
        const Plan *plan = plans->pdata[i];
        const Forecast *forecast = &plan->forecast;
        g_autofree char *name = g_utf8_make_valid(plan->model.name, -1);
        json_array_append_new(
            list, json_pack("{ss sb sb sf sf sf sI sf ss sf ss}", "profile", name, "calibrated",
                            plan->profile->is_calibrated, "tuned", plan->tuned_for != NULL,
                            "ns_per_iteration", forecast->nanoseconds, "ns_per_iteration_unwritten",
                            forecast->unwritten_nanoseconds, "items_per_second",
                            items.count * 1e9 / forecast->nanoseconds, "batch",
                            (json_int_t)forecast->batch, "latency_seconds",
                            forecast->latency_seconds, "bottleneck", forecast->bottleneck,
                            "joules_per_item", forecast->joules / items.count, "power",
                            mapper_power_source_name(plan->profile->power)));
        if (network.nodes)
            json_object_set_new(
                json_array_get(list, i - 1), "scaling",
                scaling_as_json(scaling_of(arena, graph, plan, network), network, items));
    }
    json_t *document = json_pack("{si sf so}", "version", 1, "items_per_iteration", items.count,
                                 "predictions", list);
    json_dumpf(document, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', stream);
    json_decref(document);
}

void codegen_dump_forecasts(Arena *arena, const IrGraph *graph, const GPtrArray *plans,
                            Network network, DumpFormat format, FILE *stream) {
    if (format == DUMP_JSON) {
        print_json(arena, graph, plans, network, stream);
        return;
    }
    print_table(arena, plans, items_of(graph), stream);
    for (guint i = 1; i < plans->len && network.nodes; i++)
        print_scaling(arena, plans->pdata[i], scaling_of(arena, graph, plans->pdata[i], network),
                      network, items_of(graph), stream);
}
