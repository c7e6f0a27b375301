#include "codegen/kernels/kernels.h"

#include "codegen/lower/kernel.h"
#include "common/embedded.h"

#include <string.h>

const char *codegen_partition_name(Arena *arena, const Plan *plan, const Partition *partition) {
    return arena_format(arena, "%spartition_%d", plan->profile->short_launch ? "short_" : "",
                        partition->id);
}

static void print_entry(Printer *printer, const Plan *plan, const Partition *partition,
                        const IrFunction *steps, const IrGraph *library) {
    const Target *target = printer->target;
    if (target->attributes)
        printer_line(printer, target->attributes, mapper_group_size(partition));
    PRINTF(printer, target->head, codegen_partition_name(printer->arena, plan, partition));
    printer_line(printer, mapper_local_bytes(partition) ? " LOCAL_PARAMETER) {" : ") {");
    printer->indent++;
    printer_line(printer, "const int group = %s;", target->group_id);
    const char *slot = partition->lanes > 1 ? "Slot" : "MrScalar";
    if (mapper_scratch_length(partition))
        printer_line(printer, "GLOBAL %s *slots = (GLOBAL %s *)scratch + group * %d;", slot, slot,
                     partition->slots);
    else if (!mapper_has_groups(partition))
        printer_line(printer, "%s slots[%d]%s;", slot, MAX(partition->slots, 1),
                     partition->lanes > 1 ? " IN_WHOLE_LINES" : "");
    else
        printer_line(printer, "LOCAL Slot *slots = %s;",
                     mapper_local_bytes(partition) ? "(LOCAL Slot *)local_memory" : "0");
    g_autoptr(GString) far_items = g_string_new(NULL);
    FOR_EACH (const Port, port, partition->ports)
        if (codegen_is_far(library, port))
            g_string_append_printf(far_items, ", items + FAR(items + header + %d)",
                                   mr_header_port(port->number));
    printer_line(printer, "%s(%sitems, scratch, header, group, slots%s%s%s);",
                 printer_file_name(printer, steps, steps->name),
                 printer->passes_tables ? "tables, " : "", mapper_has_groups(partition) ? ", " : "",
                 mapper_has_groups(partition) ? target->work_item_id : "", far_items->str);
    printer->indent--;
    printer_line(printer, "}\n");
}

void codegen_print_partitions(Printer *printer, const Plan *plan, const IrGraph *library) {
    GPtrArray *stages = arena_list(printer->arena);
    gpointer *steps = codegen_lower_plan(printer->arena, plan, library, stages)->pdata;
    FOR_EACH (const IrFunction, function, stages)
        printer_function(printer, function);
    FOR_EACH (const Partition, partition, plan->partitions) {
        if (!mapper_is_fused(partition))
            continue;
        printer_function(printer, *steps);
        print_entry(printer, plan, partition, *steps++, library);
    }
}

/* A device's compiler has no files, so the text of each that is included takes its place. */
static void append_file(GString *text, const char *path) {
    static const char directive[] = "#include \"";
    const char *rest = mr_embedded_find(path)->data;
    for (const char *next = NULL; (next = strstr(rest, directive)); rest = strchr(next, '\n')) {
        g_string_append_len(text, rest, next - rest);
        next += strlen(directive);
        g_autofree char *included = g_strndup(next, strcspn(next, "\""));
        append_file(text, included);
    }
    g_string_append_printf(text, "%s\n", rest);
}

static void append_group_prelude(GString *text, const Plan *plan, bool in_scratch) {
    bool is_used = false;
    FOR_EACH (const Partition, partition, plan->partitions)
        is_used |= mapper_has_groups(partition) && partition->group.in_scratch == in_scratch;
    if (is_used)
        g_string_append_printf(text, "#define SPACE %s\n#define IN_SPACE(name) name##_%s\n%s\n",
                               in_scratch ? "GLOBAL" : "LOCAL", in_scratch ? "global" : "local",
                               mr_embedded_find("codegen/target/group.inc")->data);
}

/* CUDA has no vectors, and so takes no CPU's kernels. */
Kernels codegen_with_preludes(Arena *arena, const GString *text, MrDeviceKind kind, int32_t lanes) {
    const char *const files[MR_API_COUNT] = {
        [MR_API_OPENCL] = "codegen/target/opencl.inc",
        [MR_API_CUDA] = kind == MR_DEVICE_GPU ? "codegen/target/cuda.inc" : NULL};
    Kernels kernels = {.source = arena_copy(arena, text->str, text->len + 1)};
    for (MrApi api = 0; api < MR_API_COUNT; api++)
        if (files[api])
            kernels.preludes[api] =
                arena_format(arena,
                             "/* Kernels made by Millrace. The program's own code follows the line "
                             "of equals signs. */\n\n#define LANES %d\n\n%s\n",
                             lanes, mr_embedded_find(files[api])->data);
    return kernels;
}

void codegen_append_helpers(GString *text, Helpers helpers) {
    g_string_append_printf(text, "#define SLOTS %s\n#define TABLE %s\n\n",
                           helpers.slots_in_scratch ? "GLOBAL" : "PRIVATE",
                           helpers.spills_tables ? "GLOBAL" : "CONSTANT");
    append_file(text, "codegen/target/device_arithmetic.inc");
    append_file(text, "codegen/target/prelude.inc");
    if (helpers.lanes > 1)
        append_file(text, "codegen/target/transpose.inc");
}

/* Only a program that has wide types waits for the compiler to read these. */
static void append_wide_types(GString *text, const Printer *printer, int32_t lanes) {
    if (!printer->types)
        return;
    g_string_append(text, printer_wide_options(printer));
    append_file(text, "codegen/target/device_wide.inc");
    if (lanes > 1)
        append_file(text, "codegen/target/wide_lanes.inc");
}

static void print_all(Printer *printer, const Plan *plan) {
    codegen_print_partitions(printer, plan, NULL);
    codegen_print_segments(printer, plan, false);
    codegen_print_segments(printer, plan, true);
}

Kernels codegen_kernels(Arena *arena, const Plan *plan, GArray *tables) {
    Printer printer = printer_new(arena, &target_device);
    printer.passes_tables = plan->has_table_buffer;
    print_all(&printer, plan);

    if (printer_table_bytes(&printer) > plan->constant_bytes) {
        g_string_free(printer.text, TRUE);
        printer = printer_new(arena, &target_device);
        printer.passes_tables = printer.spills_tables = true;
        print_all(&printer, plan);
    }
    const int32_t lanes = mapper_lanes_of(&plan->model);
    g_autoptr(GString) text = g_string_new(NULL);
    codegen_append_helpers(text, (Helpers){lanes, plan->slots_in_scratch, printer.spills_tables});
    append_wide_types(text, &printer, lanes);
    append_group_prelude(text, plan, false);
    append_group_prelude(text, plan, true);
    g_string_append_printf(
        text, "/* %s */\n\n",
        "================================================================================");
    printer_define_tables(&printer, text, tables);
    g_string_append(text, printer.text->str);
    g_string_free(printer.text, TRUE);
    return codegen_with_preludes(arena, text, plan->model.kind, lanes);
}
