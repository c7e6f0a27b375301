/* The tables that describe plans to the run time. */
#include "codegen/host/emit.h"
#include "mapper/cost/cost.h"

#include <inttypes.h>
#include <string.h>

static void append_queue(GString *text, const Submission *submission, const Partition *partition) {
    g_string_append_printf(
        text,
        "          .alternates = %s, .queue = %d, .wait_count = %u, .waits = (const int32_t[]){",
        submission->alternates ? "true" : "false", partition->queue, partition->waits->len);
    FOR_EACH (const Partition, awaited, partition->waits)
        g_string_append_printf(text, "%d, ", awaited->turn);
    g_string_append(text, "0},\n");
}

static void append_partition(GString *text, const Plan *plan, const Partition *partition) {
    g_string_append_printf(text,
                           "         {\"partition_%d\", %d, .region = %d, .scale = %" PRId64
                           ", .lead = %" PRId64 ", .lanes = %d, .step = %d, .warm_steps = %d,\n",
                           partition->id, partition->id, partition->region->id, partition->scale,
                           partition->lead, partition->lanes,
                           partition->step * partition->group.strips,
                           mapper_steps_for(partition, partition->warm));
    g_string_append_printf(
        text, "          .group_size = %d, .residents = %d, .local_bytes = %" PRId64 ",\n",
        mapper_group_size(partition), partition->group.residents, mapper_local_bytes(partition));
    g_string_append_printf(text,
                           "          .span = %" PRId64
                           ", .alignment = %d, .clock_count = %u, .clocks = (const MrClock[]){",
                           partition->region->span, partition->alignment, partition->clocks->len);
    FOR_EACH (const MrClock, clock, partition->clocks)
        g_string_append_printf(text, "{%" PRId64 ", %" PRId64 ", %d}, ", clock->origin, clock->rate,
                               clock->period);
    g_string_append_printf(text, "{0}},\n          .shortest_segment = %d, .share = %g,\n",
                           partition->shortest_segment, partition->share);
    if (plan->model.kind == MR_DEVICE_HOST)
        g_string_append_printf(text, "          .host = partition_%d,\n", partition->id);
    else
        append_queue(text, &plan->submissions[partition->region->id], partition);
    if (mapper_setting_length(partition))
        g_string_append_printf(text, "      .setting_length = %d,\n",
                               mapper_setting_length(partition));
    g_string_append_printf(
        text, "          .arena_length = %d, .port_count = %u, .ports = (const MrPort[]){",
        mapper_scratch_length(partition), partition->ports->len);
    FOR_EACH (const Port, port, partition->ports)
        g_string_append_printf(text, "%s{%d, %s, %d, %" PRId64 "}", port_index ? ", " : "",
                               port->port.channel, port->port.is_output ? "true" : "false",
                               port->port.rate, port->port.origin);
    g_string_append(text, "}},\n");
}

static void append_partitions(GString *text, const Build *build, const Plan *plan) {
    if (plan->model.kind == MR_DEVICE_HOST) {
        FOR_EACH (const Partition, partition, plan->partitions)
            if (mapper_is_fused(partition))
                append_partition(text, plan, partition);
    }
    for (const Submission *submission = plan->submissions;
         submission < plan->submissions + build->regions->list->len; submission++)
        for (guint i = 0; submission->order && i < submission->order->len; i++)
            append_partition(text, plan, submission->order->pdata[i]);
}

static gint compare_times(gconstpointer first, gconstpointer second) {
    const double a = (*(const Partition *const *)first)->nanoseconds;
    const double b = (*(const Partition *const *)second)->nanoseconds;
    return (a < b) - (a > b);
}

static void append_blames(Printer *printer, const Build *build, const Plan *plan) {
    GString *text = printer->text;
    g_autoptr(GPtrArray) partitions = g_ptr_array_copy(plan->partitions, NULL, NULL);
    g_ptr_array_sort(partitions, compare_times);
    guint count = 0;
    g_string_append(text, "     .blames = (const MrBlame[]){\n");
    FOR_EACH (const Partition, partition, partitions) {
        const GPtrArray *blames = cost_hot_filters(printer->arena, plan, partition);
        FOR_EACH (const HotFilter, blame, blames) {
            const IrNode *node = blame->node;
            g_autofree char *source = g_utf8_make_valid(node->location.file, -1);
            g_string_append_printf(text, "         {%d, %d, ", partition->id,
                                   partition->region         ? partition->region->id
                                   : node->kind == MR_READER ? -1
                                                             : (int)build->regions->list->len);
            printer_append_text(text, node->name);
            g_string_append(text, ", ");
            printer_append_text(text, source);
            g_string_append_printf(text, ", %d, %.3f},\n", node->location.line, blame->share);
        }
        count += blames->len;
    }
    g_string_append_printf(text, "         {0}}, .blame_count = %u,\n", count);
}

static int count_fused(const Plan *plan) {
    int count = 0;
    FOR_EACH (const Partition, partition, plan->partitions)
        count += mapper_is_fused(partition);
    return count;
}

static void append_needs(GString *text, const Plan *plan) {
    int32_t size = 1;
    int64_t bytes = 0;
    FOR_EACH (const Partition, partition, plan->partitions) {
        size = MAX(size, mapper_group_size(partition));
        bytes = mr_max(bytes, mapper_local_bytes(partition));
    }
    g_string_append_printf(
        text, ".warp_width = %" PRId64 ", .group_size = %d, .local_bytes = %" PRId64 ", ",
        plan->model.warp_width, size, bytes);
}

/* Adds the plan's OpenCL program to the files, and its text to the header that embeds them all. */
static void append_kernels(Printer *printer, const Build *build, guint number, GString *header,
                           GPtrArray *files) {
    Arena *arena = printer->arena;
    GString *text = printer->text;
    const Plan *plan = build->plans->pdata[number];
    g_autoptr(GArray) tables = g_array_new(FALSE, TRUE, sizeof(MrScalar));
    const char *source = codegen_opencl_source(arena, plan, build->strict_float, tables);
    char *name = g_strcanon(arena_format(arena, "%u-%.60s", number, plan->model.name),
                            G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '-');
    g_ptr_array_add(files, ARENA_COPY(arena, SourceFile, arena_format(arena, "plan%s.cl", name),
                                      .text = source));
    g_string_append_printf(header, "\nstatic const char source_%u[] =", number);
    for (const char *line = source; *line; line += strcspn(line, "\n") + 1) {
        g_string_append(header, "\n    ");
        printer_append_string(header, line, strcspn(line, "\n") + 1);
    }
    g_string_append(header, ";\n");
    g_string_append_printf(text, ", .source = source_%u, .table_length = %u", number, tables->len);
    g_string_append(text, ", .tables = ");
    printer_append_scalars(printer, (const MrScalar *)(const void *)tables->data, tables->len);
}

void codegen_print_plans(Printer *printer, const Build *build, GPtrArray *files) {
    Arena *arena = printer->arena;
    GString *text = printer->text;
    static const char *const kinds[] = {"MR_DEVICE_HOST", "MR_DEVICE_CPU", "MR_DEVICE_GPU"};
    g_autoptr(GString) header = g_string_new("/* The text of the .cl files. */\n");
    g_string_append(text, "/* A port is its channel, whether it is an output, its rate and its "
                          "origin. */\nstatic const MrPlan plans[] = {\n");
    FOR_EACH (const Plan, plan, build->plans) {
        g_string_append(text, "    {");
        printer_append_text(text, plan->model.name);
        g_string_append_printf(text, ", %s, ", kinds[plan->model.kind]);
        append_needs(text, plan);
        g_string_append_printf(text, ".nanoseconds = %g, .cost = %g, .batch = %d,\n",
                               plan->forecast.unwritten_nanoseconds,
                               plan->measured_score ? plan->measured_score : mapper_score(plan),
                               knobs_get(&plan->options.knobs, KNOB_BATCH, 0));
        g_string_append_printf(text, "     .joules = %g, .added_joules = %g,\n",
                               plan->forecast.joules,
                               plan->forecast.joules - plan->forecast.idle_joules);
        if (plan->tuned_for) {
            g_string_append(text, "     .tuned_for = ");
            printer_append_text(text, plan->tuned_for);
            g_string_append(text, ",\n");
        }
        append_blames(printer, build, plan);
        g_string_append(text, "     .pays = (const bool[]){");
        for (guint i = 0; i < build->regions->list->len; i++)
            g_string_append(text, plan->pays[i] ? "true, " : "false, ");
        g_string_append_printf(
            text, "false},\n     .partition_count = %d, .partitions = (const MrPartition[]){\n",
            count_fused(plan));
        append_partitions(text, build, plan);
        g_string_append(text, "         {0}}");
        if (plan->model.kind != MR_DEVICE_HOST && count_fused(plan))
            append_kernels(printer, build, plan_index, header, files);
        g_string_append(text, "},\n");
    }
    g_string_append(text, "};\n\n");
    g_ptr_array_add(files, ARENA_COPY(arena, SourceFile, "kernel_text.h",
                                      .text = arena_copy(arena, header->str, header->len + 1)));
}
