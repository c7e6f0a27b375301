#include "driver/passes.h"

#include "driver/tuning.h"
#include "frontend/lower/definition.h"
#include "frontend/syntax/import.h"
#include "ir/graph/balance.h"
#include "ir/graph/messages.h"
#include "ir/graph/schedule.h"
#include "ir/graph/verify.h"
#include "ir/state/state.h"
#include "ir/transform/share.h"
#include "ir/transform/specialise.h"
#include "ir/transform/tabulate.h"
#include "mapper/profile/profile.h"
#include "mapper/rewrite/rewrite.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>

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

/* What a tuning is keyed by. */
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
    g_ptr_array_extend(paths, graph->data_files, NULL, NULL);
    return paths;
}

static void add_plan(Arena *arena, const Subject *subject, const Profile *profile) {
    const Build *build = subject->build;
    const Rewritten *rewritten =
        profile->model.kind == MR_DEVICE_GPU ? &subject->for_gpu : &subject->for_cpu;
    MapperOptions options = subject->mapping;
    if (profile->model.kind == MR_DEVICE_HOST)
        options.knobs = (Knobs){.values[KNOB_BATCH] = options.knobs.values[KNOB_BATCH],
                                .is_set[KNOB_BATCH] = options.knobs.is_set[KNOB_BATCH]};
    const Plan *plan = mapper_plan(arena, rewritten->graph, rewritten->regions, profile, options,
                                   build->plans->len ? build->plans->pdata[0] : NULL);
    ir_verify_after("map", mapper_verify(build->graph, plan));
    g_ptr_array_add(build->plans, (gpointer)plan);
    if (options.objective == OBJECTIVE_ENERGY && profile->model.kind != MR_DEVICE_HOST)
        mr_note("the power figures of %s are %s%s", profile->model.name,
                profile->power == POWER_FROM_DATA_SHEET ? "from a " : "",
                mapper_power_source_name(profile->power));
}

static void warn_of_idle_knobs(const Options *options, const GPtrArray *plans) {
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) {
        bool is_followed = !options->mapping.knobs.is_set[knob];
        FOR_EACH (const Plan, plan, plans)
            is_followed |= mapper_follows(plan, knob);
        if (!is_followed)
            mr_warning("no kernel can follow the knob %s", knobs_name(knob));
    }
}

/* One plan for the host, one for each profile, and one for each tuning. */
static bool map(Arena *arena, Tunable *tunable) {
    const Options *options = tunable->options;
    bool wants_devices = options->action == ACTION_PREDICT || options->action == ACTION_DUMP;
    FOR_EACH (const Region, region, tunable->subject.build->regions->list)
        wants_devices |= region->parallel;
    const GPtrArray *profiles = machine_choose_profiles(tunable->machine, options, wants_devices);
    if (!profiles)
        return false;
    const Profile host = mapper_host_profile(profiles->pdata[0]);
    add_plan(arena, &tunable->subject, &host);
    for (guint i = 0; i < (options->action == ACTION_DUMP ? 1 : profiles->len); i++)
        add_plan(arena, &tunable->subject, profiles->pdata[i]);
    tunable->profiles = profiles;
    warn_of_idle_knobs(options, tunable->subject.build->plans);
    if (options->tuning_seconds && !driver_tune(arena, tunable))
        return false;
    driver_apply_tunings(arena, tunable);
    return true;
}

static bool verified(const char *pass, bool succeeded, const IrGraph *graph) {
    if (succeeded)
        ir_verify_after(pass, ir_verify_graph(graph));
    return succeeded;
}

bool driver_run_passes(Arena *arena, const Options *options, Build *build) {
    Diagnostics *diagnostics = diagnostics_new(arena, stderr);
    GPtrArray *sources = arena_list(arena);
    const AstProgram *syntax =
        import_program(arena, diagnostics, options->sources, options->folders, sources);
    const Definitions *definitions = syntax ? lower_program(arena, diagnostics, syntax) : NULL;
    IrGraph *graph =
        definitions
            ? elaborate_program(arena, diagnostics, definitions,
                                (GraphRequest){options->top, options->settings, options->taps})
            : NULL;
    if (!verified("elaborate", graph != NULL, graph))
        return false;
    /* The interpreter runs the code as written, but needs the windows that this widens. */
    if (!verified("specialise", ir_specialise(arena, diagnostics, graph), graph))
        return false;
    if (!verified("find routes", ir_find_routes(arena, diagnostics, graph), graph))
        return false;
    if (!verified("balance", ir_balance(graph, diagnostics), graph))
        return false;
    if (!verified("schedule", ir_schedule(graph, diagnostics), graph))
        return false;
    *build =
        (Build){graph, .plans = arena_list(arena), .strict_float = options->mapping.strict_float,
                .iterations = options->iterations,
                .dependencies = list_dependencies(arena, sources, graph)};
    if (options->action == ACTION_INTERPRET || options->action == ACTION_CHECK)
        return true;

    const bool optimises = options->mapping.optimisation >= 2;
    ir_remove_state(arena, graph, (IrStateOptions){optimises, !options->mapping.strict_float});
    verified("remove state", true, graph);
    if (optimises)
        ir_tabulate(arena, graph);
    verified("tabulate", true, graph);
    if (optimises && !options->mapping.strict_float)
        ir_find_linear(arena, graph);
    build->regions = mapper_find_regions(arena, graph);
    const Rewritten for_cpu = mapper_rewrite(arena, graph, build->regions, false, optimises);
    const Rewritten for_gpu = mapper_rewrite(arena, graph, build->regions, true, false);
    ir_share_code(arena, (const IrGraph *[]){graph, for_cpu.graph, for_gpu.graph}, 3);
    verified("share code", true, graph);
    if (optimises)
        mapper_find_gangs(arena, graph, build->regions);
    Machine machine = {.arena = arena};
    g_autoptr(GChecksum) text = g_checksum_new(G_CHECKSUM_SHA256);
    add_request(text, sources, options);
    return map(arena, &(Tunable){options,
                                 &machine,
                                 {build, for_cpu, for_gpu, .mapping = options->mapping},
                                 .text = text});
}
