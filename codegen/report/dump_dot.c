/* The graph for Graphviz. Colour shows the partition, and a stack or a frame a repetition. */
#include "codegen/report/folded_graph.h"

#include <string.h>

enum { LEGEND_WIDTH = 60, MOST_IN_LEGEND = 12 };

typedef struct {
    Arena *arena;
    const Plan *plan;
    FILE *stream;
    int count;     /* of the nodes and frames drawn */
    int *drawn_as; /* by node of the graph; 0 if it is only referred to */
} Drawing;

/* The drawn nodes at which a stream starts and ends; 0 where nothing flows. */
typedef struct {
    int entry, exit;
} Ends;

static const char *colour_of(const Partition *partition) {
    static const char *const colours[] = {"#b3d9ff", "#b8e6b8", "#ffe0a3",
                                          "#e0c7f2", "#a8e6e0", "#ffc9c9"};
    return partition->shape == SHAPE_HOST
               ? "#e8e8e8"
               : colours[(size_t)(partition->id + 5) % G_N_ELEMENTS(colours)];
}

/* Labels are HTML, in which Graphviz also reads a backslash as an escape. */
static void print_text(const Drawing *drawing, const char *before, const char *text,
                       const char *after) {
    if (!text || !*text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (char *c = valid; *c; c++)
        *c = g_ascii_iscntrl(*c) ? ' ' : *c;
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_autoptr(GString) safe = g_string_new(escaped);
    g_string_replace(safe, "\\", "\\\\", 0);
    fprintf(drawing->stream, "%s%s%s", before, safe->str, after);
}

static Ends draw_node(Drawing *drawing, const Outline *outline, OutlinePart part) {
    const OutlineFacts facts = outline_facts(drawing->arena, outline, part, drawing->plan);
    const int id = ++drawing->count;
    FOR_EACH (const IrStream, stream, outline->streams)
        if (stream->node)
            drawing->drawn_as[stream->node->id] = id;
    const char *shape = part != OUTLINE_NODE ? "style=\"filled,rounded\", height=0.3, "
                        : outline->times > 1 ? "shape=box3d, "
                                             : "";
    fprintf(drawing->stream, "n%d [%sfillcolor=\"%s\", label=<", id, shape,
            colour_of(drawing->plan->partition_of[facts.node->id]));
    print_text(drawing, part == OUTLINE_NODE ? "<b>" : "", facts.title,
               part == OUTLINE_NODE ? "</b>" : "");
    if (part == OUTLINE_NODE) {
        print_text(drawing, ", line ", facts.lines, "");
        print_text(drawing, "<br/>", facts.node->file, "");
        print_text(drawing, "<br/>", facts.rates, "");
        print_text(drawing, "<br/>fires ", facts.firings, "");
        print_text(drawing, ", partition ", facts.partitions, "");
        print_text(drawing, "<br/><font color=\"#b00000\">", facts.state, "</font>");
    }
    fputs(">];\n", drawing->stream);
    return (Ends){facts.node->inputs->len ? id : 0, facts.node->outputs->len ? id : 0};
}

static void draw_edge(const Drawing *drawing, int from, int to) {
    if (from && to)
        fprintf(drawing->stream, "n%d -> n%d;\n", from, to);
}

static Ends draw(Drawing *drawing, const Outline *outline, Ends junctions);

static Ends draw_loop(Drawing *drawing, const Outline *outline) {
    const int join = draw_node(drawing, outline, OUTLINE_JOIN).entry;
    const int split = draw_node(drawing, outline, OUTLINE_SPLIT).entry;
    const IrStream *loop = outline->streams->pdata[0];
    const bool has_body = loop->split->id > loop->join->id + 1;
    const Ends body =
        has_body ? draw(drawing, outline->children->pdata[0], (Ends){0}) : (Ends){split, 0};
    const Ends back = outline->children->len > has_body
                          ? draw(drawing, outline->children->pdata[has_body], (Ends){0})
                          : (Ends){0, split};
    draw_edge(drawing, join, body.entry);
    draw_edge(drawing, body.exit, split);
    draw_edge(drawing, split, back.entry);
    const IrChannel *closing = loop->join->inputs->pdata[loop->join->inputs->len - 1];
    fprintf(drawing->stream, "n%d -> n%d [dir=back, style=dashed, label=\" delay %d\"];\n", join,
            back.exit, closing->flow.enqueued / closing->item.width);
    return (Ends){loop->join->inputs->len > 1 ? join : 0,
                  loop->split->outputs->len > 1 ? split : 0};
}

/* A group of branches has no splitter or joiner of its own, and uses those around it. */
static Ends draw_branches(Drawing *drawing, const Outline *outline, Ends junctions) {
    Ends ends = {0};
    if (outline->streams->len) {
        const IrStream *stream = outline->streams->pdata[0];
        const Ends split =
            stream->split->outputs->len ? draw_node(drawing, outline, OUTLINE_SPLIT) : (Ends){0};
        const Ends join =
            stream->join->inputs->len ? draw_node(drawing, outline, OUTLINE_JOIN) : (Ends){0};
        junctions = (Ends){split.exit, join.entry};
        ends = (Ends){split.entry, join.exit};
    }
    FOR_EACH (const Outline, child, outline->children) {
        const Ends branch = draw(drawing, child, junctions);
        draw_edge(drawing, junctions.entry, branch.entry);
        draw_edge(drawing, branch.exit, junctions.exit);
    }
    return ends;
}

static Ends draw_pipeline(Drawing *drawing, const Outline *outline) {
    Ends ends = {0};
    FOR_EACH (const Outline, child, outline->children) {
        const Ends part = draw(drawing, child, (Ends){0});
        draw_edge(drawing, ends.exit, part.entry);
        ends = (Ends){child_index ? ends.entry : part.entry, part.exit};
    }
    return ends;
}

static Ends draw_reference(Drawing *drawing, const Outline *outline) {
    const IrNode *entry = outline_end(outline->streams->pdata[0], false);
    const IrNode *exit = outline_end(outline->streams->pdata[0], true);
    const int id = ++drawing->count;
    fprintf(drawing->stream, "n%d [shape=folder, fillcolor=\"%s\", label=<", id,
            colour_of(drawing->plan->partition_of[entry->id]));
    print_text(drawing, "<b>", outline_heading(drawing->arena, outline, false), "</b>");
    print_text(drawing, "<br/>", outline_reference(drawing->arena, outline), ">];\n");
    return (Ends){entry->inputs->len ? id : 0, exit->outputs->len ? id : 0};
}

static Ends draw(Drawing *drawing, const Outline *outline, Ends junctions) {
    if (outline->same_as)
        return draw_reference(drawing, outline);
    if (outline->kind == IR_LEAF)
        return draw_node(drawing, outline, OUTLINE_NODE);
    const bool is_framed = outline->times > 1 || outline->mark ||
                           (drawing->count > 0 && !strchr(outline->name, '@') &&
                            (outline->children->len > 1 || outline->kind != IR_PIPELINE));
    drawing->count++;
    if (is_framed) {
        fprintf(drawing->stream, "subgraph cluster_%d {\n%s; label=<", drawing->count,
                outline->times > 1 ? "color=\"#404040\"; penwidth=2"
                                   : "color=\"#b0b0b0\"; penwidth=1");
        print_text(drawing, "", outline_heading(drawing->arena, outline, false), ">;\n");
    }
    const Ends ends = outline->kind == IR_PIPELINE    ? draw_pipeline(drawing, outline)
                      : outline->kind == IR_SPLITJOIN ? draw_branches(drawing, outline, junctions)
                                                      : draw_loop(drawing, outline);
    if (is_framed)
        fputs("}\n", drawing->stream);
    return ends;
}

static void print_wrapped(const Drawing *drawing, const char *text) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        const bool breaks = column + strlen(*word) > LEGEND_WIDTH;
        print_text(drawing, breaks ? "<br/>" : column ? " " : "", *word, "");
        column = (breaks ? 0 : column) + strlen(*word) + 1;
    }
}

static void draw_messages(const Drawing *drawing, const IrGraph *graph) {
    g_autoptr(GHashTable) edges = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const MrRoute, route, graph->routes) {
        const int from = drawing->drawn_as[route->sender];
        const int to = drawing->drawn_as[route->receiver];
        char *edge = arena_format(drawing->arena,
                                  "n%d -> n%d [constraint=false, style=dotted, color=\"#7030a0\", "
                                  "fontcolor=\"#7030a0\", xlabel=\"latency %d\"];\n",
                                  from, to, route->latency);
        if (from && to && g_hash_table_add(edges, edge))
            fputs(edge, drawing->stream);
    }
}

static void draw_legend(const Drawing *drawing, const IrGraph *graph) {
    const Plan *plan = drawing->plan;
    fputs("label=<<table border=\"0\" cellborder=\"1\" cellspacing=\"0\" cellpadding=\"4\" "
          "color=\"#b0b0b0\">\n<tr><td colspan=\"2\">",
          drawing->stream);
    print_text(drawing, "<b>", graph->top->name, "</b>");
    print_text(drawing, " on ", plan->model.name, "</td></tr>\n");
    for (guint i = 0; i < MIN(plan->partitions->len, MOST_IN_LEGEND); i++) {
        const Partition *partition = plan->partitions->pdata[i];
        fprintf(drawing->stream,
                "<tr><td bgcolor=\"%s\">%d: %s</td><td align=\"left\" balign=\"left\">",
                colour_of(partition), partition->id, mapper_shape_name(partition->shape));
        print_wrapped(drawing, partition->reason.text);
        fputs("</td></tr>\n", drawing->stream);
    }
    if (plan->partitions->len > MOST_IN_LEGEND)
        fprintf(drawing->stream,
                "<tr><td colspan=\"2\">and %u more partitions, which the text lists</td></tr>\n",
                plan->partitions->len - MOST_IN_LEGEND);
    const GPtrArray *remarks = outline_remarks(drawing->arena, graph, plan);
    for (guint i = 0; i < MIN(remarks->len, MOST_IN_LEGEND); i++) {
        fputs("<tr><td>batching</td><td align=\"left\" balign=\"left\">", drawing->stream);
        print_wrapped(drawing, remarks->pdata[i]);
        fputs("</td></tr>\n", drawing->stream);
    }
    fputs("</table>>;\n", drawing->stream);
}

void codegen_dump_dot(Arena *arena, const IrGraph *graph, const Plan *plan, FILE *stream) {
    Drawing drawing = {arena, plan, stream, 0, ARENA_ARRAY(arena, int, graph->nodes->len)};
    fputs("digraph streams {\ngraph [fontname=\"Helvetica\", fontsize=10, labeljust=l, "
          "nodesep=0.25, ranksep=0.28];\n"
          "node [fontname=\"Helvetica\", fontsize=10, shape=box, style=filled, "
          "color=\"#606060\"];\nedge [fontname=\"Helvetica\", fontsize=9, arrowsize=0.7, "
          "color=\"#404040\"];\n",
          stream);
    draw(&drawing, outline_graph(arena, graph, plan), (Ends){0});
    draw_messages(&drawing, graph);
    draw_legend(&drawing, graph);
    fputs("}\n", stream);
}
