#include "codegen/report/dump.h"
#include "ir/linear/linear.h"
#include "ir/linear/sums.h"

#include "codegen/report/folded_graph.h"

#include <glib/gstdio.h>
#include <jansson.h>
#include <stdlib.h>

static json_t *json_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

/* In items; null where there is no bound. */
static json_t *json_bound(int32_t scalars, const GPtrArray *channels) {
    return scalars == MR_ANY_RATE
               ? json_null()
               : json_integer(
                     scalars ? scalars / ((const IrChannel *)channels->pdata[0])->item.width : 0);
}

static json_t *describe_node(const IrNode *node, const Plan *plan) {
    static const char *const kinds[] = {"filter", "reader", "writer", "duplicate", "split", "join"};
    const MrRates rates = outline_item_rates(node, MR_WORK);
    json_t *entry =
        json_pack("{si ss ss ss si si si si sI sI ss si}", "id", node->id, "name", node->name,
                  "kind", kinds[node->kind], "path", node->path, "line", node->location.line, "pop",
                  rates.pop, "peek", rates.peek, "push", rates.push, "repetitions",
                  (json_int_t)node->repetitions, "startup", (json_int_t)node->startup, "state",
                  ir_state_name(node->filter ? node->filter->state : IR_STATE_NONE), "partition",
                  plan->partition_of[node->id]->id);
    const MrRates first = outline_item_rates(node, MR_PREWORK);
    if (ir_node_has_prework(node))
        json_object_set_new(
            entry, "prework",
            json_pack("{si si si}", "pop", first.pop, "peek", first.peek, "push", first.push));
    if (ir_filter_is_dynamic(node->filter)) {
        const MrRates most = node->filter->phases[MR_WORK].most;
        json_object_set_new(entry, "most",
                            json_pack("{so so so}", "pop", json_bound(most.pop, node->inputs),
                                      "peek", json_bound(most.peek, node->inputs), "push",
                                      json_bound(most.push, node->outputs)));
    }
    if (node->filter && node->filter->state != IR_STATE_NONE)
        json_object_update_new(entry, json_pack("{ss si}", "state_field", node->filter->state_field,
                                                "state_line", node->filter->state_line));
    json_object_set_new(entry, "source", json_text(node->location.file));
    if (node->is_imported && node->origin) {
        const MrLocation own = node->origin->location;
        json_object_set_new(entry, "origin",
                            json_pack("{so si}", "source", json_text(own.file), "line", own.line));
    }
    if (node->file)
        json_object_set_new(entry, "file", json_text(node->file));
    return entry;
}

static json_t *describe_group(const Group *group) {
    return json_pack("{si si si ss si ss si si sf sb}", "W", group->strips, "S",
                     group->computers / group->strips, "F", group->movers, "limit", group->limit,
                     "groups_per_unit", group->residents, "groups_per_unit_limit",
                     group->resident_limit, "registers", group->registers, "barriers",
                     group->barriers, "bank_conflicts", group->conflicts, "in_global_scratch",
                     group->in_scratch);
}

/* For one iteration of the graph: what must be computed, and what enters or leaves the region.
 * A channel that several partitions read is counted for the first. */
static json_t *describe_load(const Partition *partition, GHashTable *counted) {
    double arithmetic = 0;
    double scalars = 0;
    FOR_EACH (const Stage, stage, partition->stages)
        arithmetic += stage->output.count * stage->node->filter->work.arithmetic;
    FOR_EACH (const Port, port, partition->ports)
        if (!port->in_scratch &&
            g_hash_table_add(counted, GINT_TO_POINTER(2 * port->port.channel + !port->input)))
            scalars += port->port.rate;
    return json_pack("{sf sf}", "operations_per_iteration", arithmetic * mapper_scale(partition),
                     "bytes_per_iteration", scalars * mapper_scale(partition) * sizeof(MrScalar));
}

static json_t *describe_firings(const IrRecurrence *recurrence) {
    const MrRates rates = recurrence->table.rates;
    const double firings = (double)recurrence->first->repetitions / recurrence->table.firings[0];
    return json_pack("{sf sf}", "operations_per_iteration",
                     firings * recurrence->filter->work.arithmetic, "bytes_per_iteration",
                     firings * (rates.pop + rates.push) * sizeof(MrScalar));
}

static json_t *list_ways(const IrRecurrence *recurrence) {
    static const char *const ways[] = {"setting", "period", "jump", "slice", "scan", "guess"};
    json_t *list = json_array();
    for (int32_t i = 0; i < recurrence->table.field_count && !recurrence->table.columns; i++)
        json_array_append_new(list, json_pack("{ss ss}", "name", recurrence->names[i], "way",
                                              ways[recurrence->table.fields[i].way]));
    return list;
}

static json_t *describe_partition(const Partition *partition, GHashTable *counted) {
    const bool is_kernel = partition->shape != SHAPE_HOST;
    json_t *entry = json_pack(
        "{si ss ss sI si sf sI si si sI}", "id", partition->id, "shape",
        mapper_shape_name(partition->shape), "reason", partition->reason.text, "local_bytes",
        (json_int_t)mapper_local_bytes(partition), "work_group_size",
        is_kernel ? mapper_group_size(partition) : 0, "predicted_ns_per_iteration",
        partition->nanoseconds, "working_set_bytes", (json_int_t)(is_kernel ? partition->bytes : 0),
        "lanes", is_kernel ? partition->lanes : 0, "step", is_kernel ? partition->step : 0,
        "first_iteration", (json_int_t)(is_kernel ? partition->region->first_iteration : 0));
    json_object_set_new(entry, "cause", json_string(partition->reason.cause));
    if (partition->recurrence && is_kernel)
        json_object_set_new(entry, "fields", list_ways(partition->recurrence));
    if (is_kernel) {
        json_object_update_new(entry, partition->recurrence
                                          ? describe_firings(partition->recurrence)
                                          : describe_load(partition, counted));
        json_object_update_new(entry, json_pack("{si si si}", "passes", partition->passes, "turn",
                                                partition->turn, "queue", partition->queue));
    }
    if (is_kernel && partition->shape != SHAPE_LANES)
        json_object_update_new(entry, describe_group(&partition->group));
    return entry;
}

static json_t *list_overlaps(const Plan *plan) {
    json_t *list = json_array();
    FOR_EACH (const Pairing, pairing, plan->pairings)
        json_array_append_new(
            list, json_pack("{si si sb ss s[ff] sb}", "first", pairing->first->id, "second",
                            pairing->second->id, "next_batch", pairing->spans_batches, "overlap",
                            mapper_overlap_name(pairing->overlap.kind), "slowdowns",
                            pairing->overlap.slowdowns[0], pairing->overlap.slowdowns[1],
                            "separate_queues", pairing->is_used));
    return list;
}

static json_t *describe_numbers(const Transformation *made) {
    const IrRemoval *removal = made->first->filter->removal;
    switch (made->kind) {
    case TRANSFORM_HISTORY: return json_pack("{si}", "values", removal->behind);
    case TRANSFORM_COMBINE:
        return json_pack("{sI si sf}", "multiply_adds",
                         (json_int_t)llrint(ir_linear_cost(made->form)), "values",
                         made->form->rates.push, "predicted_gain", made->gain);
    case TRANSFORM_FFT:
        return json_pack("{si sf}", "points", made->points, "predicted_gain", made->gain);
    case TRANSFORM_GANG: return json_pack("{si}", "size", MR_GANG_SIZE);
    case TRANSFORM_FISSION: return json_pack("{si}", "trips", made->trips);
    case TRANSFORM_BRANCHES: return json_pack("{si}", "branches", made->branches);
    case TRANSFORM_COUNTERS:
    case TRANSFORM_REGISTERS: break;
    }
    return json_object();
}

static json_t *list_transformations(const GPtrArray *transformations) {
    static const char *const kinds[] = {"counters",  "history", "combine", "fft",
                                        "registers", "gang",    "fission", "branches"};
    json_t *list = json_array();
    FOR_EACH (const Transformation, made, transformations) {
        json_t *ids = json_array();
        FOR_EACH (const IrNode, node, made->filters)
            json_array_append_new(ids, json_integer(node->id));
        json_t *entry = json_pack("{ss so}", "kind", kinds[made->kind], "filters", ids);
        json_object_update_new(entry, describe_numbers(made));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *list_sentences(const GPtrArray *sentences) {
    json_t *list = json_array();
    FOR_EACH (const char, sentence, sentences)
        json_array_append_new(list, json_string(sentence));
    return list;
}

static void dump_json(Arena *arena, const IrGraph *graph, const Plan *plan, FILE *stream) {
    json_t *filters = json_array();
    json_t *channels = json_array();
    json_t *partitions = json_array();
    FOR_EACH (const IrNode, node, graph->nodes)
        json_array_append_new(filters, describe_node(node, plan));
    FOR_EACH (const IrChannel, channel, graph->channels)
        json_array_append_new(channels,
                              json_pack("{si si ss si}", "from", channel->producer->id, "to",
                                        channel->consumer->id, "type",
                                        ir_item_type_name(arena, channel->item), "enqueued",
                                        channel->flow.enqueued / channel->item.width));
    GHashTable *counted = arena_map(arena, NULL, NULL);
    FOR_EACH (const Partition, partition, plan->partitions)
        json_array_append_new(partitions, describe_partition(partition, counted));
    json_t *messages = json_array();
    FOR_EACH (const MrRoute, route, graph->routes)
        json_array_append_new(messages, json_pack("{si si si sb}", "from", route->sender, "to",
                                                  route->receiver, "latency", route->latency,
                                                  "upstream", route->is_upstream));
    json_t *document = json_pack(
        "{si ss so sf so so so so so so}", "version", 1, "top", graph->top->name, "profile",
        json_text(plan->model.name), "predicted_ns_per_iteration", plan->forecast.nanoseconds,
        "filters", filters, "channels", channels, "partitions", partitions, "messages", messages,
        "batching", list_sentences(outline_remarks(arena, graph, plan)), "rewrites",
        list_sentences(outline_rewrites(arena, graph, plan)));
    json_object_update_new(
        document,
        json_pack("{so so ss}", "transformations",
                  list_transformations(outline_transformations(arena, graph, plan)), "overlaps",
                  list_overlaps(plan), "knobs", knobs_format(arena, &plan->options.knobs)));
    json_dumpf(document, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', stream);
    json_decref(document);
}

static bool dump_svg(Arena *arena, const IrGraph *graph, const Plan *plan, FILE *stream,
                     GError **failure) {
    g_autofree char *path = NULL;
    const int descriptor = g_file_open_tmp("millrace-XXXXXX.dot", &path, failure);
    if (descriptor < 0)
        return false;
    FILE *dot = fdopen(descriptor, "w");
    codegen_dump_dot(arena, graph, plan, dot);
    fclose(dot);
    g_autofree char *picture = NULL;
    int status = 0;
    const bool drawn =
        g_spawn_sync(NULL, (char *[]){"dot", "-Tsvg", path, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL,
                     NULL, &picture, NULL, &status, failure) &&
        g_spawn_check_wait_status(status, failure);
    g_unlink(path);
    if (drawn)
        fputs(picture, stream);
    return drawn;
}

bool codegen_dump(Arena *arena, const IrGraph *graph, const Plan *plan, DumpFormat format,
                  FILE *stream, GError **failure) {
    switch (format) {
    case DUMP_TEXT: codegen_dump_text(arena, graph, plan, stream); break;
    case DUMP_DOT: codegen_dump_dot(arena, graph, plan, stream); break;
    case DUMP_JSON: dump_json(arena, graph, plan, stream); break;
    case DUMP_SVG: return dump_svg(arena, graph, plan, stream, failure);
    }
    return true;
}
