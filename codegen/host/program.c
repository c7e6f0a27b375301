/* The host program: the filters' code, and the tables that describe the graph and its plans. */
#include "codegen/host/emit.h"

#include <inttypes.h>
#include <string.h>

static void append_sites(GString *text, const GPtrArray *sites) {
    enum { LONGEST_LINE = 401 };
    if (sites->len == 0)
        return;
    g_string_append(
        text, "/* Where each check stands in the source. */\nstatic const MrSite sites[] = {\n");
    FOR_EACH (const MrSite, site, sites) {
        const MrLocation location = site->location;
        g_string_append_printf(text, "    {%d, {", site->kind);
        printer_append_text(text, location.file);
        g_string_append_printf(text, ", %d, %d, %d, ", location.line, location.column,
                               location.width);
        printer_append_string(text, location.text,
                              MIN(strcspn(location.text, "\r\n"), LONGEST_LINE));
        g_string_append(text, "}},\n");
    }
    g_string_append(text, "};\n\n");
}

static void append_ending(GString *text, const Build *build) {
    const MrDefaults *defaults = &build->defaults;
    const char *const formats[] = {defaults->input_format, defaults->output_format};
    g_string_append(text, ",\n    .defaults = {");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        printer_append_text(text, formats[i] ? formats[i] : "raw");
        g_string_append(text, ", ");
    }
    g_string_append_printf(text, "%.17g, %.17g, %" PRId64 "}};\n\n", defaults->input_rate,
                           defaults->output_rate, defaults->output_channels);
    if (build->library_name)
        g_string_append_printf(
            text, "#define EXPORT(name) %s_##name\n#include \"codegen/host/library.inc\"\n",
            build->library_name);
    else
        g_string_append_printf(
            text, "int main(int argc, char **argv) {\n    return %s(&program, argc, argv);\n}\n",
            build->for_mpi ? "mr_cluster_main" : "mr_main");
}

GPtrArray *codegen_emit(Arena *arena, const Build *build) {
    MrNode *nodes = NULL;
    const MrProgram program = mapper_describe(arena, build->graph, build->regions, &nodes);
    GPtrArray *files = arena_list(arena);
    SourceFile *main_file = ARENA_COPY(arena, SourceFile, .name = "program.c");
    g_ptr_array_add(files, main_file);

    Printer printer = printer_new(arena, &target_firing);
    g_autoptr(GString) code = printer.text;
    g_string_append(
        code,
        "/* Single filters: for sequential regions, start-up and the end of the input. */\n\n");
    codegen_print_filters(&printer, build->graph);
    codegen_print_gangs(&printer, build->graph);
    printer.target = &target_host;
    g_string_append(code, "/* The parallel regions, fused, for when they run on the host. */\n\n");
    codegen_print_partitions(&printer, build->plans->pdata[0]);
    codegen_print_graph(&printer, build->graph, &program);
    codegen_print_plans(&printer, build, files);
    g_string_append_printf(
        code,
        "static const MrProgram program = {\n    %d, %d, %d, %u, nodes, channels, regions, "
        "plans,\n    .iterations = %" PRId64 ",\n    .strict_float = %s,\n    .preamble = ",
        program.node_count, program.channel_count, program.region_count, build->plans->len,
        build->iterations, build->strict_float ? "true" : "false");
    printer_append_text(code, program.preamble);
    const char *natives = codegen_natives_source(arena, build->graph);
    if (natives)
        g_ptr_array_add(files, ARENA_COPY(arena, SourceFile, "natives.c", .text = natives));
    /* Native functions are the user's own C, which may count on denormals. */
    if (!natives && !build->strict_float)
        g_string_append(code, ",\n    .flushes_denormals = true");
    g_string_append_printf(code,
                           ",\n    .services = {%" PRIu64
                           "U, strings, %s},\n    %d, %d, parts, routes, .in_lockstep = %s",
                           program.services.random, natives ? "mr_natives" : "NULL",
                           program.part_count, program.route_count,
                           program.in_lockstep ? "true" : "false");
    if (((const Plan *)build->plans->pdata[0])->options.objective == OBJECTIVE_ENERGY)
        g_string_append(code, ", .saves_energy = true");
    append_ending(code, build);

    g_autoptr(GString) text =
        g_string_new("/* The host program, made by Millrace. */\n#include "
                     "\"codegen/target/host.inc\"\n#include \"kernel_text.h\"\n\n");
    append_sites(text, printer.sites);
    g_autoptr(GString) tables = g_string_new(NULL);
    printer_define_tables(&printer, tables, NULL);
    printer_declare_data(&printer, text);
    g_ptr_array_extend(files, printer.data, NULL, NULL);
    g_string_append(text, tables->str);
    g_string_append(text, code->str);
    main_file->text = arena_copy(arena, text->str, text->len + 1);
    return files;
}

GPtrArray *codegen_emit_replacement(Arena *arena, const Build *build, GPtrArray *plans) {
    GPtrArray *files = arena_list(arena);
    SourceFile *main_file = ARENA_COPY(arena, SourceFile, .name = "replacement.c");
    g_ptr_array_add(files, main_file);
    Printer printer = printer_new(arena, &target_host);
    g_autoptr(GString) code = printer.text;
    Build replaced = *build;
    replaced.plans = plans;
    codegen_print_plans(&printer, &replaced, files);
    g_autoptr(GString) text =
        g_string_new("#include \"codegen/target/host.inc\"\n#include \"kernel_text.h\"\n\n");
    printer_declare_data(&printer, text);
    g_ptr_array_extend(files, printer.data, NULL, NULL);
    main_file->text = arena_format(arena, "%s%s#include \"codegen/target/replacement.inc\"\n",
                                   text->str, code->str);
    return files;
}
