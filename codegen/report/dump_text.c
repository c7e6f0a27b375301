/* The graph as an indented table, and its partitions with their reasons. */
#include "codegen/report/folded_graph.h"

#include <inttypes.h>
#include <string.h>

enum {
    STREAM,
    LINE,
    RATES,
    FIRINGS,
    STATE,
    PARTITION,
    COLUMNS,
    LINE_WIDTH = 96,
    DEEPEST_INDENT = 40
};

typedef struct {
    Arena *arena;
    const Plan *plan;
    GPtrArray *rows; /* arrays of COLUMNS strings */
} Table;

static void add_row(const Table *table, int depth, const char *title, const OutlineFacts *facts) {
    const char *row[COLUMNS] = {
        arena_format(table->arena, "%*s%s", 2 * MIN(depth, DEEPEST_INDENT), "", title),
        "",
        "",
        "",
        "",
        ""};
    if (facts) {
        row[LINE] = facts->lines;
        row[RATES] = facts->rates;
        row[FIRINGS] = facts->firings;
        row[STATE] = facts->state ? facts->state : facts->node->filter ? "none" : "";
        row[PARTITION] =
            arena_format(table->arena, "%s %s", facts->partitions,
                         mapper_shape_name(table->plan->partition_of[facts->node->id]->shape));
    }
    g_ptr_array_add(table->rows, arena_copy(table->arena, row, sizeof row));
}

static void add_part(const Table *table, const Outline *outline, OutlinePart part, int depth) {
    const OutlineFacts facts = outline_facts(table->arena, outline, part, table->plan);
    add_row(table, depth, facts.title, &facts);
}

static void add_outline(const Table *table, const Outline *outline, int depth) {
    if (outline->kind == IR_LEAF) {
        add_part(table, outline, OUTLINE_NODE, depth);
        return;
    }
    const bool has_junctions = outline->kind != IR_PIPELINE && outline->streams->len;
    const bool is_loop = outline->kind == IR_FEEDBACK_LOOP;
    add_row(table, depth, outline_heading(table->arena, outline, true), NULL);
    if (outline->same_as) {
        add_row(table, depth + 1, outline_reference(table->arena, outline), NULL);
        return;
    }
    if (has_junctions)
        add_part(table, outline, is_loop ? OUTLINE_JOIN : OUTLINE_SPLIT, depth + 1);
    FOR_EACH (const Outline, child, outline->children)
        add_outline(table, child, depth + 1);
    if (has_junctions)
        add_part(table, outline, is_loop ? OUTLINE_SPLIT : OUTLINE_JOIN, depth + 1);
}

static void print_table(const Table *table, FILE *stream) {
    int widths[COLUMNS] = {0};
    FOR_EACH (const char *, row, table->rows)
        for (int column = 0; column < COLUMNS; column++)
            widths[column] = MAX(widths[column],
                                 row[RATES][0] || row[FIRINGS][0] ? (int)strlen(row[column]) : 0);
    FOR_EACH (const char *, row, table->rows) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (int column = 0; column < COLUMNS; column++)
            g_string_append_printf(line, "%-*s  ", widths[column], row[column]);
        fprintf(stream, "%s\n", g_strchomp(line->str));
    }
}

static void print_wrapped(const char *text, FILE *stream) {
    while (*text) {
        const char *space = strlen(text) > LINE_WIDTH ? g_strrstr_len(text, LINE_WIDTH, " ") : NULL;
        const int length = (int)(space ? (size_t)(space - text) : strlen(text));
        fprintf(stream, "    %.*s\n", length, text);
        text += length + (space != NULL);
    }
}

static void print_partitions(const Plan *plan, FILE *stream) {
    for (guint first = 0, next = 0; first < plan->partitions->len; first = next) {
        const Partition *partition = plan->partitions->pdata[first];
        double nanoseconds = 0;
        for (; next < plan->partitions->len &&
               strcmp(((const Partition *)plan->partitions->pdata[next])->reason.text,
                      partition->reason.text) == 0;
             next++)
            nanoseconds += ((const Partition *)plan->partitions->pdata[next])->nanoseconds;
        if (next - first > 1)
            fprintf(stream, "partitions %u..%u", first, next - 1);
        else
            fprintf(stream, "partition %u", first);
        fprintf(stream, ": %s, predicted %.3g ns per iteration\n",
                mapper_shape_name(partition->shape), nanoseconds);
        print_wrapped(partition->reason.text, stream);
    }
}

static void print_remarks(const char *heading, const GPtrArray *remarks, FILE *stream) {
    if (remarks->len)
        fprintf(stream, "\n%s\n", heading);
    FOR_EACH (const char, remark, remarks)
        print_wrapped(remark, stream);
}

void codegen_dump_text(Arena *arena, const IrGraph *graph, const Plan *plan, FILE *stream) {
    static const char *const headings[COLUMNS] = {"stream",  "line",  "rates",
                                                  "firings", "state", "partition"};
    const Table table = {arena, plan, arena_list(arena)};
    g_ptr_array_add(table.rows, (gpointer)headings);
    add_outline(&table, outline_graph(arena, graph, plan), 0);
    int filters = 0;
    FOR_EACH (const IrNode, node, graph->nodes)
        filters += node->kind <= MR_WRITER;
    const MrDeviceModel *model = &plan->model;
    fprintf(stream, "%s: %d filters at -O%d, predicted %.3g ns per iteration\n", graph->top->name,
            filters, plan->options.optimisation, plan->forecast.nanoseconds);
    fprintf(stream,
            "mapped for %s: %" PRId64 " compute units, %" PRId64
            " KB local memory, warp width %" PRId64 "\n",
            model->name, model->compute_units, model->local_memory_bytes / 1024, model->warp_width);
    if (plan->options.knobs.count)
        fprintf(stream, "with the knobs %s\n", knobs_format(arena, &plan->options.knobs));
    fputc('\n', stream);
    print_table(&table, stream);
    fputc('\n', stream);
    print_partitions(plan, stream);
    print_remarks("rewrites", outline_rewrites(arena, graph, plan), stream);
    print_remarks("queues", outline_overlaps(arena, plan), stream);
    print_remarks("batching", outline_remarks(arena, graph, plan), stream);
}
