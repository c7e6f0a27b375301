/* The tables that describe recurrences to the run time. */
#include "codegen/host/initialiser.h"
#include "codegen/host/parts.h"
#include "codegen/kernels/kernels.h"

static const char *serial_kernel(Printer *printer, const Plan *host, const IrRecurrence *recurrence,
                                 MrKeep keep) {
    const Partition *partition = host->partition_of[recurrence->first->id];
    return codegen_has_serial_kernel(recurrence, keep)
               ? arena_format(printer->arena, "mr_%s",
                              codegen_segments_name(printer->arena, partition, keep, true))
               : NULL;
}

static void print_recurrence(Printer *printer, const Plan *host, const IrRecurrence *recurrence) {
    const MrRecurrence *table = &recurrence->table;
    OPEN(printer, "    {", COPY(table, first), COPY(table, last), COPY(table, input),
         COPY(table, output), COPY(table, rates.push), COPY(table, rates.pop),
         COPY(table, rates.peek), COPY(table, is_dynamic), COPY(table, pops_vary),
         COPY(table, state_length), COPY(table, field_count), COPY(table, settle),
         COPY(table, period), COPY(table, columns), COPY(table, is_serial),
         COPY(table, slice_reads_input), COPY(table, has_retreat), COPY(table, prints),
         COPY(table, warm_up), COPY(table, most_rounds));
    printer_put(printer, "\n     .firings = (const int32_t[]){");
    for (int32_t i = 0; i <= table->last - table->first; i++)
        PRINTF(printer, "%d, ", table->firings[i]);
    printer_put(printer, "},\n     .fields = (const MrField[]){");
    for (const MrField *field = table->fields; field < table->fields + table->field_count; field++)
        RECORD(printer, "{", COPY(field, first), COPY(field, length), COPY(field, is_wide),
               COPY(field, way), COPY(field, algebra), COPY(field, modulus));
    printer_put(printer, "},\n     .serial = {");
    for (MrKeep keep = 0; keep < MR_KEEP_COUNT; keep++) {
        const char *kernel = serial_kernel(printer, host, recurrence, keep);
        PRINTF(printer, "%s, ", kernel ? kernel : "NULL");
    }
    printer_put(printer, "}},\n");
}

void codegen_print_recurrences(Printer *printer, const Plan *host, const Regions *regions) {
    FOR_EACH (const IrRecurrence, recurrence, regions->recurrences)
        for (MrKeep keep = 0; keep < MR_KEEP_COUNT; keep++)
            if (serial_kernel(printer, host, recurrence, keep))
                PRINTF(printer, "MrHostKernel %s;\n",
                       serial_kernel(printer, host, recurrence, keep));
    printer_put(printer, "\nconst MrRecurrence mr_recurrences[] = {\n");
    FOR_EACH (const IrRecurrence, recurrence, regions->recurrences)
        print_recurrence(printer, host, recurrence);
    printer_put(printer, "};\n\n");
}
