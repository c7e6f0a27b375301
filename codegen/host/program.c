/* The host program: the filters' code, and the tables that describe the graph and its plans. */
#include "codegen/host/initialiser.h"
#include "codegen/host/parts.h"

#include <string.h>

static void print_sites(Printer *printer) {
    enum { LONGEST_LINE = 401 };
    printer_put(printer,
                "/* Where each check stands in the source. */\nstatic const MrSite sites[] = {");
    FOR_EACH (const MrSite, site, printer->sites) {
        const MrLocation *at = &site->location;
        const char *line = arena_format(
            printer->arena, "%.*s", (int)MIN(strcspn(at->text, "\r\n"), LONGEST_LINE), at->text);
        OPEN(printer, "\n    {", COPY(site, kind));
        RECORD(printer, ".location = {", COPY(at, file), COPY(at, line), COPY(at, column),
               COPY(at, width), SET(text, line));
        printer_put(printer, "},");
    }
    printer_put(printer, "};\n\n");
}

static void print_program(Printer *printer, const Build *build, const MrProgram *program,
                          bool has_natives) {
    const MrDefaults *defaults = &build->defaults;
    const bool saves_energy =
        ((const Plan *)build->plans->pdata[0])->options.objective == OBJECTIVE_ENERGY;
    OPEN(printer,
         "static const MrProgram program = {\n    .nodes = nodes, .channels = channels, "
         ".regions = regions, .recurrences = mr_recurrences,\n    .plans = mr_plans, .parts = "
         "parts, .routes = routes,",
         COPY(program, node_count), COPY(program, channel_count), COPY(program, region_count),
         SET(recurrence_count, build->regions->recurrences->len),
         SET(plan_count, build->plans->len), COPY(program, part_count), COPY(program, route_count),
         COPY(program, preamble_size), COPY(program, in_lockstep), COPY(build, iterations),
         COPY(build, flushes_denormals), SET(saves_energy, saves_energy),
         COPY(build, defaults.input_format), COPY(build, defaults.output_format),
         COPY(build, defaults.output_channels), COPY(build, defaults.output_encoding),
         COPY(build, defaults.channel_mode), COPY(build, defaults.is_rate_bound),
         COPY(build, defaults.input_channels), COPY(program, has_independent_iterations));
    if (build->short_plan)
        PRINTF(printer, ".short_plan = &mr_plans[%u], ", build->plans->len);
    printer_put(printer, ".preamble = ");
    printer_append_string(printer->text, program->preamble, program->preamble_size);
    PRINTF(printer,
           ",\n    .defaults.input_rate = %.17g, .defaults.output_rate = %.17g,\n"
           "    .services = {.random = %" PRIu64 "U, .strings = strings, .natives = %s}};\n\n",
           defaults->input_rate, defaults->output_rate, program->services.random,
           has_natives ? "mr_natives" : "NULL");
}

static Printer start_file(Arena *arena, const Target *target, const char *unit) {
    Printer printer = printer_new(arena, target);
    printer.unit = unit;
    return printer;
}

/* Makes a file of the printer's text, after the data that it refers to, unless there is no text. */
static void finish_file(Printer *printer, const char *opening, GPtrArray *files) {
    g_autoptr(GString) code = printer->text;
    g_autoptr(GString) head = printer->text = g_string_new(NULL);
    g_autoptr(GString) tables = g_string_new(NULL);
    if (code->len == 0)
        return;
    PRINTF(printer, "%s%s#include \"%s\"\n\n", opening, printer_wide_options(printer),
           printer->target->prelude);
    if (printer->sites->len)
        print_sites(printer);
    printer_define_tables(printer, tables, NULL);
    printer_declare_data(printer, head);
    g_ptr_array_add(files, ARENA_COPY(printer->arena, SourceFile,
                                      arena_format(printer->arena, "%s.c", printer->unit),
                                      .text = arena_format(printer->arena, "%s%s%s", head->str,
                                                           tables->str, code->str)));
    g_ptr_array_extend(files, printer->data, NULL, NULL);
}

/* `options` are further lines for its start. */
static void finish_vectors(Printer *printer, const Build *build, int32_t lanes, const char *options,
                           GPtrArray *files) {
    printer_put(printer, printer->text->len ? "END_OF_VECTORS\n" : "");
    finish_file(printer,
                arena_format(printer->arena,
                             "/* The host's %s, made by Millrace. */\n#define LANES %d\n"
                             "#define PROCESSOR_WIDTH %d\n%s",
                             printer->unit, lanes, mapper_processor_width(build->plans->pdata[0]),
                             options),
                files);
}

static void emit_kernels(Arena *arena, const Build *build, const Plan *host, const char *unit,
                         GPtrArray *files) {
    Printer kernels = start_file(arena, &target_host, unit);
    codegen_print_partitions(&kernels, host, build->library_name ? build->graph : NULL);
    finish_vectors(&kernels, build, mapper_lanes_of(&host->model), "", files);
}

static void emit_plans(Arena *arena, const Build *build, GPtrArray *files) {
    const Plan *host = build->plans->pdata[0];
    emit_kernels(arena, build, host, "kernels", files);
    if (build->short_plan)
        emit_kernels(arena, build, build->short_plan, "short_kernels", files);
    Printer segments = start_file(arena, &target_host, "segments");
    codegen_print_segments(&segments, host, true);
    finish_vectors(&segments, build, mapper_lanes_of(&host->model),
                   host->options.strict_float ? "#define EXACT_MATHS\n" : "", files);
    Printer serial = start_file(arena, &target_host, "serial");
    serial.casts_items = true;
    codegen_print_segments(&serial, host, false);
    finish_vectors(&serial, build, 1, "#define VECTORISES_LOOPS\n", files);
    Printer plans = start_file(arena, &target_host, "plans");
    printer_put(&plans, "#include \"kernel_text.h\"\n\nSTART_OF_TABLES\n\n");
    codegen_print_recurrences(&plans, build->plans->pdata[0], build->regions);
    codegen_print_plans(&plans, build, files);
    finish_file(&plans, "/* The plans, made by Millrace. */\n", files);
}

GPtrArray *codegen_emit(Arena *arena, const Build *build) {
    MrNode *nodes = NULL;
    const MrProgram program = mapper_describe(arena, build->graph, build->regions, &nodes);
    GPtrArray *files = arena_list(arena);
    emit_plans(arena, build, files);
    Printer printer = start_file(arena, &target_firing, "program");
    printer_put(
        &printer,
        "/* Single filters: for sequential regions, and whatever the kernels leave. */\n\n");
    codegen_print_filters(&printer, build);
    Printer gangs = start_file(arena, &target_host, "gangs");
    const int32_t lanes = codegen_gang_lanes(build);
    codegen_print_gangs(&gangs, &printer, build->graph, lanes);
    finish_vectors(&gangs, build, lanes, "#define WITH_GANGS\n", files);
    printer_put(&printer, "START_OF_TABLES\n\nextern const MrPlan mr_plans[];\n"
                          "extern const MrRecurrence mr_recurrences[];\n\n");
    codegen_print_graph(&printer, build, &program);
    const char *natives = codegen_natives_source(arena, build->graph);
    if (natives)
        g_ptr_array_add(files, ARENA_COPY(arena, SourceFile, "natives.c", .text = natives));
    print_program(&printer, build, &program, natives != NULL);
    if (build->library_name)
        codegen_print_library(&printer, build);
    else
        PRINTF(&printer,
               "int main(int argc, char **argv) {\n    return %s(&program, argc, argv);\n}\n",
               build->for_mpi ? "mr_cluster_main" : "mr_main");
    finish_file(&printer, "/* The host program, made by Millrace. */\n", files);
    return files;
}
