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
         ".regions = regions, .plans = plans, .parts = parts, .routes = routes,",
         COPY(program, node_count), COPY(program, channel_count), COPY(program, region_count),
         SET(plan_count, build->plans->len), COPY(program, part_count), COPY(program, route_count),
         COPY(program, preamble), COPY(program, in_lockstep), COPY(build, iterations),
         COPY(build, flushes_denormals), SET(saves_energy, saves_energy),
         SET(defaults.input_format, defaults->input_format ? defaults->input_format : "raw"),
         SET(defaults.output_format, defaults->output_format ? defaults->output_format : "raw"),
         COPY(build, defaults.output_channels), COPY(build, defaults.output_encoding),
         COPY(build, defaults.channel_mode), COPY(build, defaults.is_rate_bound),
         COPY(build, defaults.input_channels), COPY(program, has_independent_iterations));
    PRINTF(printer,
           "\n    .defaults.input_rate = %.17g, .defaults.output_rate = %.17g,\n"
           "    .services = {.random = %" PRIu64 "U, .strings = strings, .natives = %s}};\n\n",
           defaults->input_rate, defaults->output_rate, program->services.random,
           has_natives ? "mr_natives" : "NULL");
}

/* Makes the first of the files from the printer's text, after the data that it refers to. */
static GPtrArray *finish(Printer *printer, const char *name, GPtrArray *files) {
    g_autoptr(GString) code = printer->text;
    g_autoptr(GString) head = printer->text = g_string_new(NULL);
    g_autoptr(GString) tables = g_string_new(NULL);
    PRINTF(printer,
           "/* The host program, made by Millrace. */\n#include \"%s\"\n"
           "#include \"kernel_text.h\"\n\n",
           printer->target->prelude);
    if (printer->sites->len)
        print_sites(printer);
    printer_define_tables(printer, tables, NULL);
    printer_declare_data(printer, head);
    g_ptr_array_extend(files, printer->data, NULL, NULL);
    g_ptr_array_insert(files, 0,
                       ARENA_COPY(printer->arena, SourceFile, name,
                                  .text = arena_format(printer->arena, "%s%s%s", head->str,
                                                       tables->str, code->str)));
    return files;
}

GPtrArray *codegen_emit(Arena *arena, const Build *build) {
    MrNode *nodes = NULL;
    const MrProgram program = mapper_describe(arena, build->graph, build->regions, &nodes);
    GPtrArray *files = arena_list(arena);
    Printer printer = printer_new(arena, &target_firing);
    printer_put(
        &printer,
        "/* Single filters: for sequential regions, start-up and the end of the input. */\n\n");
    codegen_print_filters(&printer, build->graph);
    codegen_print_gangs(&printer, build->graph);
    printer.target = &target_host;
    printer_put(&printer, "/* The parallel regions, fused, for when they run on the host. */\n\n");
    codegen_print_partitions(&printer, build->plans->pdata[0]);
    printer_put(&printer, "START_OF_TABLES\n\n");
    codegen_print_graph(&printer, build->graph, &program);
    codegen_print_plans(&printer, build, files);
    const char *natives = codegen_natives_source(arena, build->graph);
    if (natives)
        g_ptr_array_add(files, ARENA_COPY(arena, SourceFile, "natives.c", .text = natives));
    print_program(&printer, build, &program, natives != NULL);
    if (build->library_name)
        PRINTF(&printer, "#define EXPORT(name) %s_##name\n#include \"codegen/host/library.inc\"\n",
               build->library_name);
    else
        PRINTF(&printer,
               "int main(int argc, char **argv) {\n    return %s(&program, argc, argv);\n}\n",
               build->for_mpi ? "mr_cluster_main" : "mr_main");
    return finish(&printer, "program.c", files);
}

GPtrArray *codegen_emit_replacement(Arena *arena, const Build *build, GPtrArray *plans) {
    GPtrArray *files = arena_list(arena);
    Printer printer = printer_new(arena, &target_host);
    Build replaced = *build;
    replaced.plans = plans;
    printer_put(&printer, "START_OF_TABLES\n\n");
    codegen_print_plans(&printer, &replaced, files);
    printer_put(&printer, "#include \"codegen/target/replacement.inc\"\n");
    return finish(&printer, "replacement.c", files);
}
