#include "ir/graph/messages.h"

#include <stdlib.h>

enum { LONGEST_LATENCY = 1 << 24, MOST_ROUTE_WORK = 200000000 /* routes times nodes */ };

/* Returns false unless the expression picks among constants. */
static bool collect_values(const IrExpression *expression, GArray *values) {
    if (ir_is_literal(expression))
        g_array_append_val(values, expression->value);
    else if (expression->operation == IR_SELECT)
        return collect_values(expression->operands[1], values) &&
               collect_values(expression->operands[2], values);
    else if (expression->variable && expression->variable->storage == IR_TABLE)
        g_array_append_vals(values, expression->variable->values, expression->variable->length);
    else
        return false;
    return values->len <= UINT16_MAX;
}

static void add_send(Arena *arena, const IrFilter *filter, IrSend send) {
    FOR_EACH (const IrSend, earlier, filter->sends)
        if (earlier->portal == send.portal && earlier->latency == send.latency)
            return;
    g_ptr_array_add(filter->sends, arena_copy(arena, &send, sizeof send));
}

void ir_note_send(Arena *arena, Diagnostics *diagnostics, const IrFilter *filter,
                  const IrStatement *send) {
    const MrLocation location = send->site->location;
    const IrExpression *latency = send->arguments[IR_SEND_LATENCY].value;
    g_autoptr(GArray) portals = g_array_new(FALSE, FALSE, sizeof(MrScalar));
    if (!collect_values(send->arguments[IR_SEND_PORTAL].value, portals))
        diagnostics_error(diagnostics, location,
                          "the portal of a message must not change once the program runs");
    else if (!ir_is_literal(latency))
        diagnostics_error(diagnostics, location,
                          "the latency of a message must not change once the program runs");
    else if (llabs(latency->value.i) > LONGEST_LATENCY)
        diagnostics_error(diagnostics, location, "the latency %d is beyond the limit of %d",
                          latency->value.i, LONGEST_LATENCY);
    else
        for (guint i = 0; i < portals->len; i++)
            add_send(arena, filter,
                     (IrSend){g_array_index(portals, MrScalar, i).i, latency->value.i, location});
}

static bool *reached_from(Arena *arena, const IrGraph *graph, const IrNode *node, bool upstream,
                          bool loops, const IrNode *barrier) {
    bool *marks = ARENA_ARRAY(arena, bool, graph->nodes->len);
    marks[node->id] = true;
    ir_graph_spread(graph, marks, upstream, loops, barrier);
    return marks;
}

static void find_channels(Arena *arena, const IrGraph *graph, const IrNode *top,
                          const IrNode *bottom, MrRoute *route) {
    g_autoptr(Arena) scratch = arena_new();
    const bool *below = reached_from(scratch, graph, top, false, true, bottom);
    const bool *above = reached_from(scratch, graph, bottom, true, true, top);
    g_autoptr(GArray) channels = g_array_new(FALSE, FALSE, sizeof(int32_t));
    FOR_EACH (const IrNode, node, graph->nodes)
        FOR_EACH (const IrChannel, input, node->inputs)
            if (top != bottom && node != top && input->producer != bottom &&
                below[input->producer->id] && above[node->id] && mr_flow_carries(&input->flow))
                g_array_append_val(channels, input->id);
    route->channel_count = (int32_t)channels->len;
    route->channels = arena_copy(arena, channels->data, sizeof(int32_t) * channels->len);
}

static void add_route(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph,
                      const IrNode *sender, const IrSend *send, const IrNode *receiver) {
    const bool is_upstream = receiver->id <= sender->id;
    const IrNode *top = is_upstream ? receiver : sender;
    const IrNode *bottom = is_upstream ? sender : receiver;
    g_autoptr(Arena) scratch = arena_new();
    if (!reached_from(scratch, graph, top, false, false, NULL)[bottom->id]) {
        diagnostics_error(diagnostics, send->location,
                          "no items flow between %s and its receiver %s, so this message has no "
                          "time to arrive at",
                          sender->path, receiver->path);
    } else if (is_upstream && send->latency < 0) {
        diagnostics_error(diagnostics, send->location,
                          "a message to %s goes upstream, so its latency cannot be negative (%d)",
                          receiver->path, send->latency);
    } else {
        MrRoute *route = ARENA_COPY(arena, MrRoute, sender->id, receiver->id, send->portal,
                                    send->latency, .is_upstream = is_upstream);
        find_channels(arena, graph, top, bottom, route);
        g_ptr_array_add(graph->routes, route);
    }
}

/* Maps each portal to the list of its nodes. */
static GHashTable *find_receivers(Arena *arena, const IrGraph *graph) {
    GHashTable *receivers = arena_map(arena, NULL, NULL);
    FOR_EACH (IrNode, node, graph->nodes) {
        for (guint i = 0; node->filter && node->filter->portals && i < node->filter->portals->len;
             i++) {
            gpointer portal = node->filter->portals->pdata[i];
            if (!g_hash_table_contains(receivers, portal))
                g_hash_table_insert(receivers, portal, arena_list(arena));
            g_ptr_array_add(g_hash_table_lookup(receivers, portal), node);
        }
    }
    return receivers;
}

bool ir_find_routes(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph) {
    GHashTable *by_portal = find_receivers(arena, graph);
    int64_t work = 0;
    FOR_EACH (const IrNode, sender, graph->nodes) {
        diagnostics->instance = sender->addition;
        for (guint i = 0; sender->filter && i < sender->filter->sends->len; i++) {
            const IrSend *send = sender->filter->sends->pdata[i];
            const GPtrArray *receivers =
                g_hash_table_lookup(by_portal, GINT_TO_POINTER(send->portal));
            if (!receivers)
                continue;
            work += (int64_t)receivers->len * graph->nodes->len;
            if (work > MOST_ROUTE_WORK)
                return diagnostics_error(
                    diagnostics, send->location,
                    "a graph of this size can have at most %u pairs of a sender and a receiver",
                    MOST_ROUTE_WORK / graph->nodes->len);
            FOR_EACH (const IrNode, receiver, receivers)
                add_route(arena, diagnostics, graph, sender, send, receiver);
        }
    }
    diagnostics->instance = NULL;
    return diagnostics->errors == 0;
}

bool ir_route_is_static(const IrGraph *graph, const MrRoute *route) {
    for (int32_t i = 0; i < route->channel_count; i++)
        if (mr_flow_is_dynamic(
                &((const IrChannel *)graph->channels->pdata[route->channels[i]])->flow))
            return false;
    return true;
}
