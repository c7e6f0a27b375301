/* The tables that describe plans to the run time. */
#include "codegen/host/initialiser.h"
#include "codegen/host/parts.h"
#include "mapper/cost/cost.h"

#include <math.h>
#include <string.h>

static void print_partition(Printer *printer, const Plan *plan, const Partition *partition) {
    const char *name = codegen_partition_name(printer->arena, plan, partition);
    const Region *region = partition->region;
    const bool is_host = plan->is_host;
    OPEN(printer, "\n      {", SET(name, name), COPY(partition, id), SET(region, region->id),
         COPY(partition, scale), COPY(region, span), COPY(partition, lead), COPY(partition, lanes),
         SET(step, (int64_t)partition->step * partition->group.strips),
         SET(warm_steps, mapper_steps_for(partition, partition->warm)),
         COPY(partition, shortest_segment), COPY(partition, share), COPY(partition, alignment),
         SET(group_size, mapper_group_size(partition)),
         SET(local_bytes, mapper_local_bytes(partition)), COPY(&partition->group, residents),
         SET(arena_length, mapper_scratch_length(partition)),
         SET(setting_length, mapper_setting_length(partition, NULL)),
         SET(port_count, partition->ports->len), SET(clock_count, partition->clocks->len),
         COPY(partition, queue), SET(wait_count, partition->waits->len),
         COPY(&plan->submissions[region->id], alternates),
         CODE(host, is_host ? arena_format(printer->arena, "mr_%s", name) : NULL));
    printer_put(printer, "\n        .ports = (const MrPort[]){");
    FOR_EACH (const Port, port, partition->ports)
        RECORD(printer, "{", COPY(&port->port, channel), COPY(&port->port, is_output),
               COPY(&port->port, rate), COPY(&port->port, origin),
               COPY(&port->port, window.iterations), COPY(&port->port, window.pop),
               COPY(&port->port, window.peek));
    printer_put(printer, "}, .clocks = (const MrClock[]){");
    FOR_EACH (const MrClock, clock, partition->clocks)
        RECORD(printer, "{", COPY(clock, origin), COPY(clock, rate), COPY(clock, period),
               COPY(clock, shift));
    printer_put(printer, "}, .settings = (const int32_t[]){");
    FOR_EACH (const Stage, stage, partition->stages)
        if (stage->node->filter->code->state_length)
            PRINTF(printer, "%d, ", stage->node->id);
    printer_put(printer, "}, .waits = (const int32_t[]){");
    for (guint i = 0; i < partition->waits->len; i++)
        PRINTF(printer, "%d, ", ((const Partition *)partition->waits->pdata[i])->turn);
    printer_put(printer, "}},");
}

static guint print_segment_kernels(Printer *printer, const Build *build, const Plan *plan) {
    guint count = 0;
    FOR_EACH (const Partition, partition, plan->partitions) {
        guint recurrence = 0;
        if (!mapper_has_segments(partition))
            continue;
        g_ptr_array_find(build->regions->recurrences, partition->recurrence, &recurrence);
        for (MrKeep keep = 0; keep <= codegen_last_kernel(partition); keep++, count++) {
            const char *name = codegen_segments_name(printer->arena, partition, keep, false);
            RECORD(printer, "\n      {", SET(name, name), COPY(partition, id),
                   SET(region, partition->region->id), SET(recurrence, recurrence),
                   COPY(partition, lanes), COPY(partition, step), COPY(partition, shortest_segment),
                   SET(group_size, mapper_group_size(partition)),
                   CODE(host, plan->is_host ? arena_format(printer->arena, "mr_%s", name) : NULL));
        }
    }
    return count;
}

static void print_part_times(Printer *printer, const IrGraph *graph, const Plan *plan) {
    double *totals = ARENA_ARRAY(printer->arena, double, graph->part_count);
    FOR_EACH (const Partition, partition, plan->partitions)
        totals[((const IrNode *)partition->nodes->pdata[0])->part] += partition->nanoseconds;
    printer_put(printer, " .part_nanoseconds = (const double[]){");
    for (int32_t part = 0; part < graph->part_count; part++)
        PRINTF(printer, "%a, ", fmin(totals[part], plan->forecast.unwritten_nanoseconds));
    printer_put(printer, "},");
}

/* In the order of submission, and then those of recurrences. Returns how many there are. */
static guint print_partitions(Printer *printer, const Build *build, const Plan *plan) {
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    for (guint region = 0; region < build->regions->list->len; region++)
        if (plan->submissions[region].order)
            g_ptr_array_extend(kernels, plan->submissions[region].order, NULL, NULL);
    int32_t group_size = 1;
    int64_t local_bytes = 0;
    printer_put(printer, "\n     .partitions = (const MrPartition[]){");
    FOR_EACH (const Partition, partition, kernels) {
        print_partition(printer, plan, partition);
        group_size = MAX(group_size, mapper_group_size(partition));
        local_bytes = mr_max(local_bytes, mapper_local_bytes(partition));
    }
    const guint count =
        kernels->len +
        (plan == build->short_plan ? 0 : print_segment_kernels(printer, build, plan));
    OPEN(printer, "},\n     ", SET(partition_count, count), SET(group_size, group_size),
         SET(local_bytes, local_bytes));
    return count;
}

static gint compare_times(gconstpointer first, gconstpointer second) {
    const double a = (*(const Partition *const *)first)->nanoseconds;
    const double b = (*(const Partition *const *)second)->nanoseconds;
    return (a < b) - (a > b);
}

static void print_hot_filters(Printer *printer, const Build *build, const Plan *plan) {
    g_autoptr(GPtrArray) partitions = g_ptr_array_copy(plan->partitions, NULL, NULL);
    g_ptr_array_sort(partitions, compare_times);
    enum { MOST_CANDIDATES = 32 };
    guint count = 0;
    printer_put(printer, "\n     .blames = (const MrBlame[]){");
    FOR_EACH (const Partition, partition, partitions) {
        /* On demand, only the run can tell which of them are heavy. */
        const bool is_in_front =
            build->regions->placements[((const IrNode *)partition->nodes->pdata[0])->id]
                .is_in_front;
        const GPtrArray *filters = cost_hot_filters(printer->arena, plan, partition,
                                                    is_in_front ? MR_MOST_BLAMED : MOST_CANDIDATES);
        FOR_EACH (const HotFilter, hot, filters) {
            const IrNode *node = hot->node;
            const MrLocation own = mapper_own_location(node);
            g_autofree const char *source = g_utf8_make_valid(own.file, -1);
            const char *name =
                node->is_imported && node->origin
                    ? arena_format(printer->arena, "%s (%s)", node->name,
                                   mapper_line_in(printer->arena, node, node->location.line))
                    : node->name;
            const int files = node->kind == MR_READER ? -1 : (int)build->regions->list->len;
            RECORD(printer, "\n      {", SET(partition, partition->id),
                   SET(region, partition->region ? partition->region->id : files), SET(name, name),
                   SET(source, source), COPY(&own, line), COPY(hot, share), SET(node, node->id),
                   SET(nanoseconds, hot->share * partition->nanoseconds));
        }
        count += filters->len;
    }
    OPEN(printer, "}, ", SET(blame_count, count));
}

/* Defines a string in the header that embeds the kernels, and gives its name. */
static const char *embed(GString *header, const char *name, const char *text) {
    g_string_append_printf(header, "\nstatic const char %s[] =", name);
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        g_string_append(header, "\n    ");
        printer_append_string(header, line, strcspn(line, "\n") + 1);
    }
    g_string_append(header, ";\n");
    return name;
}

/* Adds the plan's program for each API to the files, and its text to the header. */
static void print_kernels(Printer *printer, const Build *build, guint number, GString *header,
                          GPtrArray *files) {
    static const char *const extensions[] = {[MR_API_OPENCL] = "cl", [MR_API_CUDA] = "cu"};
    Arena *arena = printer->arena;
    const Plan *plan = build->plans->pdata[number];
    g_autoptr(GArray) tables = g_array_new(FALSE, TRUE, sizeof(MrScalar));
    const Kernels kernels = codegen_kernels(arena, plan, tables);
    char *name = g_strcanon(arena_format(arena, "%u-%.60s", number, plan->model.name),
                            G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '-');
    for (MrApi api = 0; api < MR_API_COUNT; api++) {
        const char *prelude = kernels.preludes[api];
        if (!prelude)
            continue;
        g_ptr_array_add(files,
                        ARENA_COPY(arena, SourceFile,
                                   arena_format(arena, "plan%s.%s", name, extensions[api]),
                                   .text = arena_format(arena, "%s%s", prelude, kernels.source)));
        PRINTF(printer, ".preludes[%d] = %s, ", api,
               embed(header, arena_format(arena, "%s_%u", extensions[api], number), prelude));
    }
    MEMBERS(printer,
            CODE(source, embed(header, arena_format(arena, "source_%u", number), kernels.source)),
            SET(table_length, tables->len),
            CODE(tables, printer_scalars(printer, (const void *)tables->data, tables->len)));
}

static void declare_kernels(Printer *printer, const Plan *host) {
    FOR_EACH (const Partition, partition, host->partitions)
        if (mapper_is_fused(partition))
            PRINTF(printer, "MrHostKernel mr_%s;\n",
                   codegen_partition_name(printer->arena, host, partition));
        else if (mapper_has_segments(partition))
            for (MrKeep keep = 0; keep <= codegen_last_kernel(partition); keep++)
                PRINTF(printer, "MrHostKernel mr_%s;\n",
                       codegen_segments_name(printer->arena, partition, keep, false));
}

/* A plan for short calls comes last, and has no kernels for recurrences. */
void codegen_print_plans(Printer *printer, const Build *build, GPtrArray *files) {
    static const char *const kinds[] = {"MR_DEVICE_HOST", "MR_DEVICE_CPU", "MR_DEVICE_GPU"};
    g_autoptr(GString) header = g_string_new("/* The text of the .cl and .cu files. */\n");
    g_autoptr(GPtrArray) plans = g_ptr_array_copy(build->plans, NULL, NULL);
    declare_kernels(printer, plans->pdata[0]);
    if (build->short_plan) {
        declare_kernels(printer, build->short_plan);
        g_ptr_array_add(plans, (gpointer)build->short_plan);
    }
    printer_put(printer, "\nconst MrPlan mr_plans[] = {\n");
    FOR_EACH (const Plan, plan, plans) {
        const Forecast *forecast = &plan->forecast;
        OPEN(printer, "    {", SET(profile, plan->model.name),
             CODE(kind, kinds[plan->is_host ? MR_DEVICE_HOST : plan->model.kind]),
             SET(warp_width, plan->is_host ? mapper_processor_width(plan) : plan->model.warp_width),
             COPY(plan, uses_doubles),
             SET(is_placed, plan->tuned_for || knobs_has(&plan->options.knobs, KNOB_PLACE)),
             SET(nanoseconds, forecast->unwritten_nanoseconds),
             SET(cost, plan->measured_score ? plan->measured_score : mapper_score(plan)),
             SET(batch, knobs_get(&plan->options.knobs, KNOB_BATCH, 0)), COPY(forecast, joules),
             SET(added_joules, forecast->joules - forecast->idle_joules), COPY(plan, tuned_for),
             SET(device_names, plan->model.device_names[0] ? plan->model.device_names : NULL),
             SET(api, plan->is_host ? 0 : (int)plan->model.api));
        printer_put(printer, ".pays = (const bool[]){");
        for (guint i = 0; i < build->regions->list->len; i++)
            printer_put(printer, plan->pays[i] ? "true, " : "false, ");
        printer_put(printer, "},");
        if (build->graph->part_count > 1)
            print_part_times(printer, build->graph, plan);
        print_hot_filters(printer, build, plan);
        if (print_partitions(printer, build, plan) && !plan->is_host)
            print_kernels(printer, build, plan_index, header, files);
        printer_put(printer, "},\n");
    }
    printer_put(printer, "};\n\n");
    g_ptr_array_add(files, ARENA_COPY(printer->arena, SourceFile, "kernel_text.h",
                                      .text = arena_format(printer->arena, "%s", header->str)));
}
