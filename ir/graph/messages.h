/* Teleport messages. A route joins a sender to one receiver, and lists the channels between them,
 * along which a message's time of arrival is counted. */
#ifndef IR_GRAPH_MESSAGES_H
#define IR_GRAPH_MESSAGES_H

#include "ir/graph/graph.h"

/* Adds to the filter's sends each portal and latency that a specialised IR_SEND may have. */
void ir_note_send(Arena *arena, Diagnostics *diagnostics, const IrFilter *filter,
                  const IrStatement *send);

/* Fills in the graph's routes. Returns false after errors. */
bool ir_find_routes(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph);

/* Whether no dynamic rate lies between its sender and its receiver. */
bool ir_route_is_static(const IrGraph *graph, const MrRoute *route);

#endif
