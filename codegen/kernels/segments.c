/* The kernels of recurrences. Each finds its arguments, and calls a function that the instances of
 * one filter share. */
#include "codegen/lower/segments.h"

#include "codegen/kernels/kernels.h"

const char *codegen_segments_name(Arena *arena, const Partition *partition, MrKeep keep,
                                  bool is_serial) {
    static const char *const suffixes[] = {"", "_states", "_slice"};
    return arena_format(arena, "%s_%d%s", is_serial ? "serial" : "partition", partition->id,
                        suffixes[keep]);
}

bool codegen_has_serial_kernel(const IrRecurrence *recurrence, MrKeep keep) {
    const MrRecurrence *table = &recurrence->table;
    bool has_slice = false;
    for (int32_t i = 0; i < table->field_count; i++)
        has_slice |= table->fields[i].way == MR_WAY_SLICE;
    return keep == MR_KEEP_ALL ||
           (!table->is_serial && !table->columns && (keep == MR_KEEP_STATE || has_slice));
}

/* Instances that share code may still differ in the ways of their fields. */
static const IrFunction *print_function(Printer *printer, GHashTable *printed,
                                        const IrRecurrence *recurrence, SegmentShape shape) {
    const MrRecurrence *table = &recurrence->table;
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%p %d %d %d %d ", (void *)recurrence->filter->code, shape.keep,
                    shape.block, table->is_dynamic, recurrence->filter->may_fault);
    for (int32_t i = 0; i < table->field_count; i++)
        g_string_append_c(key, (char)('0' + table->fields[i].way));
    IrFunction *function = g_hash_table_lookup(printed, key->str);
    if (function)
        return function;
    function = codegen_lower_segments(printer->arena, recurrence, shape);
    g_hash_table_insert(printed, arena_format(printer->arena, "%s", key->str), function);
    printer_function(printer, function);
    return function;
}

static void print_kernel(Printer *printer, GHashTable *printed, const Partition *partition,
                         SegmentShape shape, bool is_serial) {
    const Target *target = printer->target;
    const IrFunction *function = print_function(printer, printed, partition->recurrence, shape);
    const int32_t size = is_serial ? 1 : mapper_group_size(partition);
    if (target->attributes)
        printer_line(printer, target->attributes, size);
    PRINTF(printer, target->head,
           codegen_segments_name(printer->arena, partition, shape.keep, is_serial));
    printer_line(printer, ") {");
    printer->indent++;
    printer_line(printer, "GLOBAL MrScalar *rows = items + header;");
    printer_line(printer, "const int first = %s * %d + %s;", target->group_id, size * shape.lanes,
                 size > 1 ? target->work_item_id : "0");
    printer_line(printer, "if (first < rows[%d].i)", MR_SEGMENTS_COUNT);
    PRINTF(printer, "        %s(%srows, items + FAR(rows + %d), items + FAR(rows + %d), first",
           printer_file_name(printer, function, function->name),
           printer->passes_tables ? "tables, " : "", MR_SEGMENTS_INPUT, MR_SEGMENTS_OUTPUT);
    FOR_EACH (const IrVariable, table, partition->recurrence->filter->tables)
        PRINTF(printer, ", %s", printer_table_name(printer, table));
    printer_put(printer, ");\n");
    printer->indent--;
    printer_line(printer, "}\n");
}

MrKeep codegen_last_kernel(const Partition *partition) {
    return partition->recurrence->table.columns ? MR_KEEP_ALL : MR_KEEP_STATE;
}

void codegen_print_segments(Printer *printer, const Plan *plan, bool has_lanes) {
    GHashTable *printed = arena_map(printer->arena, g_str_hash, g_str_equal);
    FOR_EACH (const Partition, partition, plan->partitions) {
        const IrRecurrence *recurrence = partition->recurrence;
        for (MrKeep keep = 0; recurrence && keep < MR_KEEP_COUNT; keep++) {
            const SegmentShape launched = {keep, partition->lanes, partition->step, plan->is_host};
            const SegmentShape serial = {keep, 1, MAX(1, recurrence->table.columns), true};
            if (mapper_has_segments(partition) && keep <= codegen_last_kernel(partition) &&
                has_lanes == (partition->lanes > 1))
                print_kernel(printer, printed, partition, launched, false);
            if (plan->is_host && !has_lanes && codegen_has_serial_kernel(recurrence, keep))
                print_kernel(printer, printed, partition, serial, true);
        }
    }
}
