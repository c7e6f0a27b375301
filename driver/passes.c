#include "driver/passes.h"

#include "codegen/lower/kernel.h"
#include "driver/tuning.h"
#include "frontend/lower/definition.h"
#include "frontend/syntax/import.h"
#include "ir/graph/balance.h"
#include "ir/graph/messages.h"
#include "ir/graph/print.h"
#include "ir/graph/schedule.h"
#include "ir/graph/verify.h"
#include "ir/state/state.h"
#include "ir/transform/fission.h"
#include "ir/transform/share.h"
#include "ir/transform/specialise.h"
#include "ir/transform/tabulate.h"
#include "ir/transform/trips.h"
#include "mapper/profile/profile.h"
#include "mapper/rewrite/rewrite.h"
#include "runtime/base/support.h"
#include "runtime/launch/packing.h"

#include <string.h>

/* As --dump-ir takes them. */
static const char *const pass_names[] = {"elaborate", "specialise",   "routes",   "balance",
                                         "schedule",  "remove-state", "tabulate", "linear",
                                         "fission",   "regions",      "share",    "gangs",
                                         "rewrite",   "map",          NULL};

typedef struct {
    Request *request;
    bool has_dumped;
} Compilation;

/* White space and a byte-order mark count for nothing, since editors change them. */
static void add_to_checksum(GChecksum *sum, const char *text) {
    static const char blanks[] = " \t\r\n";
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    while (*(text += strspn(text, blanks))) {
        const size_t length = strcspn(text, blanks);
        g_checksum_update(sum, (const guchar *)text, (gssize)length);
        g_checksum_update(sum, (const guchar *)" ", 1);
        text += length;
    }
}

/* A stored tuning is found by this checksum. */
static void add_request(GChecksum *sum, const GPtrArray *sources, const Options *options) {
    FOR_EACH (const Source, source, sources)
        add_to_checksum(sum, source->text);
    FOR_EACH (const char, setting, options->settings)
        add_to_checksum(sum, setting);
}

static GPtrArray *list_dependencies(Arena *arena, const GPtrArray *sources, const IrGraph *graph) {
    GPtrArray *paths = arena_list(arena);
    FOR_EACH (const Source, source, sources)
        if (!source->is_built_in)
            g_ptr_array_add(paths, (gpointer)source->path);
    FOR_EACH (const IrDataFile, file, graph->data_files)
        g_ptr_array_add(paths, (gpointer)file->path);
    return paths;
}

/* The formats that the source names are those of the run time, which the front end does not know.
 */
static bool check_formats(const IrGraph *graph, Diagnostics *diagnostics) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->usual_format && !mr_find_format(node->usual_format))
            diagnostics_error(diagnostics, node->location,
                              "'%s' is not a format; some that are: raw, f32, s16, cu8, wav, text",
                              node->usual_format);
    return !diagnostics->errors;
}

/* Sound is taken to have 16 bits. */
static void expect_samples(const IrGraph *graph, const MrDefaults *defaults) {
    FOR_EACH (IrNode, node, graph->nodes) {
        if (!node->file)
            continue;
        const char *usual =
            node->kind == MR_READER ? defaults->input_format : defaults->output_format;
        const MrFileFormat *format =
            mr_expect_format(node->file, usual && !node->is_tap ? usual : node->usual_format);
        const MrCoding coding = format->coding == MR_CODING_SOUND ? MR_CODING_S16 : format->coding;
        const GPtrArray *sides = node->inputs->len ? node->inputs : node->outputs;
        const int32_t words =
            sides->len ? mr_words_of(ir_item_kind(((const IrChannel *)sides->pdata[0])->item).type)
                       : 1;
        node->samples = (IrSamples){
            mr_sample_size(coding)
                ? MAX(1, mr_sample_size(coding) / (coding == MR_CODING_WORDS ? 1 : words))
                : (int32_t)sizeof(MrScalar),
            words == 1 && mr_is_packable(coding),
            node->format != MR_FORMAT_BITS && mr_is_headerless(format)};
    }
}

static void add_plan(Arena *arena, const Subject *subject, const Profile *profile) {
    const Build *build = subject->build;
    const MapperOptions options = subject->mapping;
    const Rewritten rewritten =
        mapper_choose_variant(arena, subject->variants, profile, &options.knobs);
    const Plan *plan = mapper_plan(arena, rewritten.graph, rewritten.regions, profile, options,
                                   build->plans->len ? build->plans->pdata[0] : NULL);
    ir_verify_after("map", mapper_verify(build->graph, plan));
    g_ptr_array_add(build->plans, (gpointer)plan);
    if (options.objective == OBJECTIVE_ENERGY && !plan->is_host)
        mr_note("the power figures of %s are %s%s", profile->model.name,
                profile->power == POWER_FROM_DATA_SHEET ? "from a " : "",
                mapper_power_source_name(profile->power));
}

/* The long blocks that suit a long signal would mostly be wasted on a library's short chunks. This
 * gives NULL if the same rewrites suit both. */
static const Plan *plan_for_short_calls(Arena *arena, const Subject *subject) {
    enum { SHORT_CHUNK = 4096 }; /* items */
    const Build *build = subject->build;
    const Plan *host = build->plans->pdata[0];
    int64_t items = 1;
    FOR_EACH (const IrNode, node, build->graph->nodes)
        items = mr_max(items, node->file ? node->repetitions : 0);
    Profile *profile = arena_copy(arena, host->profile, sizeof *profile);
    profile->short_launch = fmax(1, SHORT_CHUNK / (double)items);
    const Knobs *knobs = &host->options.knobs;
    const Rewritten rewritten = mapper_choose_variant(arena, subject->variants, profile, knobs);
    if (rewritten.graph ==
        mapper_choose_variant(arena, subject->variants, host->profile, knobs).graph)
        return NULL;
    const Plan *plan =
        mapper_plan(arena, rewritten.graph, rewritten.regions, profile, host->options, NULL);
    ir_verify_after("map", mapper_verify(build->graph, plan));
    return plan;
}

static void warn_of_idle_knobs(Arena *arena, const Knobs *knobs, const Build *build) {
    for (int32_t i = 0; i < knobs->count; i++) {
        bool is_followed = false;
        FOR_EACH (const Plan, plan, build->plans)
            is_followed |= mapper_follows(build->graph, plan, knobs->settings[i]);
        if (!is_followed)
            mr_warning("no kernel can follow the knob %s", knobs_name(arena, knobs->settings[i]));
    }
}

/* One plan for the host, one for each profile, and one for each tuning. */
static bool map(Arena *arena, Tunable *tunable) {
    const Options *options = tunable->options;
    const bool dumps = options->action == ACTION_DUMP || options->action == ACTION_DUMP_IR;
    bool wants_devices = dumps || options->action == ACTION_PREDICT;
    FOR_EACH (const Region, region, tunable->subject.build->regions->list)
        wants_devices |= region->parallel;
    const GPtrArray *profiles = machine_choose_profiles(tunable->machine, options, wants_devices);
    if (!profiles)
        return false;
    GPtrArray *plans = tunable->subject.build->plans;
    add_plan(arena, &tunable->subject, tunable->machine->host_profile);
    for (guint i = 0; i < (dumps ? 1 : profiles->len); i++)
        if (profiles->pdata[i] == tunable->machine->host_profile)
            g_ptr_array_add(plans, plans->pdata[0]);
        else
            add_plan(arena, &tunable->subject, profiles->pdata[i]);
    tunable->profiles = profiles;
    warn_of_idle_knobs(arena, &options->mapping.knobs, tunable->subject.build);
    if (options->tuning_seconds && !driver_tune(arena, tunable))
        return false;
    driver_apply_tunings(arena, tunable);
    return true;
}

/* Verifies the graph that a pass left, and returns whether to go on to the next. */
static bool after(Compilation *compilation, const char *pass, const IrGraph *graph) {
    g_assert(g_strv_contains(pass_names, pass));
    ir_verify_after(pass, ir_verify_graph(graph));
    compilation->has_dumped = g_strcmp0(pass, compilation->request->options->dumped_pass) == 0;
    if (compilation->has_dumped)
        ir_print_graph(stdout, graph);
    return !compilation->has_dumped;
}

/* A file is taken to hold noise. A program that makes its own signal is taken to suit its loops. */
static void try_guesses(const IrGraph *graph, const Regions *regions) {
    bool reads = false;
    FOR_EACH (const IrNode, node, graph->nodes)
        reads |= node->kind == MR_READER;
    for (guint i = 0; reads && i < regions->recurrences->len; i++)
        ir_try_guesses(regions->recurrences->pdata[i]);
}

static void share_recurrences(Arena *arena, const Regions *regions) {
    GPtrArray *filters = arena_list(arena);
    FOR_EACH (const IrRecurrence, recurrence, regions->recurrences)
        g_ptr_array_add(filters, recurrence->filter);
    ir_share_among(arena, filters, true);
}

/* Prints the first profile's rewritten graph, or its kernels. */
static void print_plan(Arena *arena, const Subject *subject, const char *pass) {
    const Plan *plan = subject->build->plans->pdata[1];
    if (g_str_equal(pass, "map")) {
        ir_print_functions(stdout, codegen_lower_plan(arena, plan, NULL, arena_list(arena)));
        return;
    }
    const Rewritten rewritten =
        mapper_choose_variant(arena, subject->variants, plan->profile, &plan->options.knobs);
    ir_print_graph(stdout, mapper_live_part(arena, rewritten));
}

/* Parses, lowers and elaborates. */
static IrGraph *run_front_end(const Request *request, Diagnostics *diagnostics) {
    Arena *arena = request->arena;
    const Options *options = request->options;
    const AstModule *syntax = import_program(arena, diagnostics, options->folders, request->sources,
                                             request->absent_files);
    const Definitions *definitions = syntax ? lower_program(arena, diagnostics, syntax) : NULL;
    const GraphRequest wanted = {options->top, options->settings, options->taps,
                                 request->absent_files};
    return definitions ? elaborate_program(arena, diagnostics, definitions, wanted) : NULL;
}

/* All the passes, in order. Returns false after an error, and after the pass that is dumped. */
static bool run_passes(Compilation *run, Build *build) {
    Arena *arena = run->request->arena;
    const Options *options = run->request->options;
    Diagnostics *diagnostics = diagnostics_new(arena, mr_messages());
    diagnostics->copy = run->request->warnings;
    const GPtrArray *sources = run->request->sources;
    IrGraph *graph = run_front_end(run->request, diagnostics);
    /* The interpreter runs the code as written, but needs the windows that `specialise` widens. */
    if (!graph || !check_formats(graph, diagnostics) || !after(run, "elaborate", graph) ||
        !ir_specialise(arena, diagnostics, graph, !options->mapping.strict_float) ||
        !after(run, "specialise", graph) || !ir_find_routes(arena, diagnostics, graph) ||
        !after(run, "routes", graph) || !ir_balance(graph, diagnostics) ||
        !after(run, "balance", graph) || !ir_schedule(graph, diagnostics) ||
        !after(run, "schedule", graph))
        return false;
    *build =
        (Build){graph, .plans = arena_list(arena), .flushes_denormals = options->flushes_denormals,
                .iterations = options->run.iterations,
                .dependencies = list_dependencies(arena, sources, graph)};
    if (options->action == ACTION_INTERPRET)
        return true;

    const bool optimises = options->mapping.optimisation >= 2;
    ir_measure_trips(graph, options->run.iterations);
    ir_remove_state(arena, graph, optimises);
    if (!after(run, "remove-state", graph))
        return false;
    if (optimises)
        ir_tabulate(arena, graph);
    if (!after(run, "tabulate", graph))
        return false;
    if (optimises && !options->mapping.strict_float)
        ir_find_linear(arena, graph);
    if (!after(run, "linear", graph))
        return false;
    if (optimises)
        ir_find_fissions(arena, graph);
    if (!after(run, "fission", graph))
        return false;
    expect_samples(graph, &options->defaults);
    build->regions = mapper_find_regions(
        arena, graph, (RegionOptions){optimises, !options->mapping.strict_float});
    if (!after(run, "regions", graph))
        return false;
    if (options->action == ACTION_CHECK)
        return true;
    if (options->action == ACTION_PREDICT)
        try_guesses(graph, build->regions);
    ir_share_code(arena, graph);
    share_recurrences(arena, build->regions);
    if (!after(run, "share", graph))
        return false;
    if (optimises)
        mapper_find_gangs(arena, graph, build->regions);
    if (!after(run, "gangs", graph))
        return false;
    g_autoptr(GChecksum) text = g_checksum_new(G_CHECKSUM_SHA256);
    add_request(text, sources, options);
    const Subject subject = {build, mapper_new_variants(arena, graph, build->regions, optimises),
                             .mapping = options->mapping};
    const bool is_mapped =
        map(arena, &(Tunable){options, &run->request->machine, subject, .text = text});
    if (is_mapped && options->is_shared)
        build->short_plan = plan_for_short_calls(arena, &subject);
    if (is_mapped && options->dumped_pass)
        print_plan(arena, &subject, options->dumped_pass);
    return is_mapped;
}

bool driver_check_pass(const char *name) {
    const MrOption row = {"--dump-ir", .choices = pass_names, .most = G_N_ELEMENTS(pass_names) - 2};
    return mr_read_choice(&row, name, &(int){0});
}

bool driver_run_passes(Request *request, Build *build) {
    Compilation compilation = {request, false};
    return run_passes(&compilation, build) || compilation.has_dumped;
}
