#include "driver/tuning.h"

#include "driver/build/temporary.h"
#include "driver/build/toolchain.h"
#include "driver/interpret.h"
#include "runtime/base/support.h"
#include "tuner/base/child.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The graph's rates are included, since parameters and data files can change them. */
static const char *checksum_of(Arena *arena, const Tunable *tunable) {
    g_autoptr(GChecksum) sum = g_checksum_copy(tunable->text);
    FOR_EACH (const IrChannel, channel, tunable->subject.build->graph->channels) {
        const MrRates rates = channel->flow.steady;
        g_autofree char *line =
            g_strdup_printf("%s %s %d %d %d\n", channel->producer->path, channel->consumer->path,
                            rates.push, rates.pop, rates.peek);
        g_checksum_update(sum, (const guchar *)line, -1);
    }
    return arena_format(arena, "%s", g_checksum_get_string(sum));
}

static TuningKey key_of(Arena *arena, const Tunable *tunable, const Subject *subject) {
    static const char *const movers[] = {[MOVERS_AUTO] = "",
                                         [MOVERS_ALWAYS] = " --movers=always",
                                         [MOVERS_NEVER] = " --movers=never"};
    const MapperOptions *mapping = &tunable->options->mapping;
    const char *options =
        arena_format(arena, "-O%d%s%s%s", mapping->optimisation,
                     mapping->strict_float ? " --strict-float" : "", movers[mapping->movers],
                     mapping->objective == OBJECTIVE_ENERGY ? " --objective=energy" : "");
    if (subject->given != subject->own) {
        const MrDeviceModel *model = &subject->given->model;
        options = arena_format(
            arena, "%s --profile=%s (%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 ")", options,
            model->name, mr_device_kind_name(model->kind), model->compute_units,
            model->local_memory_bytes, model->warp_width, model->max_work_group_size);
    }
    g_autofree char *source = g_canonicalize_filename(tunable->options->sources->pdata[0], NULL);
    return (TuningKey){arena_format(arena, "%s", source), checksum_of(arena, tunable), options};
}

static int fit_of(const Profile *profile, const MrDeviceInfo *device) {
    const MrDeviceModel *model = &profile->model;
    const MrPlan plan = {model->name, model->kind, (int32_t)model->warp_width,
                         .device_names = model->device_names};
    return mr_fit_of(&plan, &device->model);
}

/* With --profile, tuning starts from the profile whose plan a run on this device would use. */
static Subject subject_on(const Tunable *tunable, const MrDeviceInfo *device) {
    Subject subject = tunable->subject;
    subject.device = device;
    if (device->model.kind == MR_DEVICE_HOST) {
        subject.own = tunable->machine->own_host_profile;
        subject.given = tunable->machine->host_profile;
        return subject;
    }
    subject.own = &tunable->machine->profiles[device - tunable->machine->devices];
    subject.given = tunable->options->profiles->len ? tunable->profiles->pdata[0] : subject.own;
    FOR_EACH (const Profile, profile, tunable->profiles)
        if (tunable->options->profiles->len &&
            fit_of(profile, device) > fit_of(subject.given, device))
            subject.given = profile;
    return subject;
}

/* Under auto, this is the best GPU, or the host if there is none. */
static const MrDeviceInfo *choose_device(const Tunable *tunable) {
    Machine *machine = tunable->machine;
    const char *wanted = tunable->options->device;
    if (g_str_equal(wanted, "host"))
        return &machine->host;
    if (tunable->options->run.choice != MR_CHOICE_AUTO)
        return machine_find(machine, wanted);
    machine_list(machine);
    const MrDeviceInfo *best = &machine->host;
    double least = INFINITY;
    for (int i = 0; i < machine->count; i++) {
        const MrDeviceInfo *device = &machine->devices[i];
        if (device->model.kind != MR_DEVICE_GPU || mr_needs_naming(device) ||
            mr_float_shortfall(device, tunable->options->flushes_denormals))
            continue;
        g_autoptr(Arena) scratch = arena_new();
        const Subject subject = subject_on(tunable, device);
        const double score =
            mapper_score(tuner_plan(scratch, &subject, &(Tuning){.uses_own_model = true}));
        best = score < least ? device : best;
        least = fmin(least, score);
    }
    return best;
}

/* The cache of objects spares each candidate the files that it shares with the others. */
static bool build_candidate(const void *options, const Build *build, const char *executable) {
    g_autoptr(Arena) scratch = arena_new();
    const char *built =
        toolchain_build_program(scratch, options, build->graph, codegen_emit(scratch, build));
    if (!built)
        return false;
    const bool is_moved = rename(built, executable) == 0 ||
                          mr_error("cannot write %s: %s", executable, strerror(errno));
    toolchain_discard(built);
    return is_moved;
}

static bool search(Arena *arena, const Tunable *tunable, const MrDeviceInfo *device) {
    Options options = *tunable->options;
    options.is_shared = options.for_mpi = false;
    const Subject subject = subject_on(tunable, device);
    Interpreter interpreter;
    const Combined *marks =
        perturber_mark_candidates(arena, subject.build->graph, subject.build->regions);
    if (!driver_load_interpreter(arena, &options, subject.build, marks, &interpreter))
        return false;
    g_autofree char *folder = temporary_folder_make();
    if (!folder)
        return false;
    const char *named = options.run.choice == MR_CHOICE_AUTO ? "auto" : options.device;
    const TuningJob job = {(double)options.tuning_seconds,
                           device->model.kind == MR_DEVICE_HOST ? "host" : named,
                           options.inputs,
                           folder,
                           key_of(arena, tunable, &subject),
                           build_candidate,
                           &options,
                           options.defaults.input_format,
                           options.run.columns,
                           options.run.decimal_mark,
                           &interpreter};
    const bool is_tuned = tuner_tune(arena, &subject, &job);
    temporary_folder_remove(folder);
    return is_tuned;
}

static bool has_kernels(const Plan *plan) {
    FOR_EACH (const Partition, partition, plan->partitions)
        if (mapper_is_fused(partition) || partition->recurrence)
            return true;
    return false;
}

bool driver_tune(Arena *arena, const Tunable *tunable) {
    bool ok = true;
    if (has_kernels(tunable->subject.build->plans->pdata[0])) {
        const MrDeviceInfo *device = choose_device(tunable);
        const int lock = device ? store_lock(arena) : -1;
        ok = lock >= 0 && search(arena, tunable, device);
        if (lock >= 0)
            close(lock);
    } else {
        mr_warning("--tune and its options have no effect, since no part of the program can run as "
                   "a kernel");
    }
    child_release_signals();
    return ok;
}

static void add_tuned_plan(Arena *arena, const Subject *subject, const Tuning *tuning) {
    GPtrArray *plans = subject->build->plans;
    if (subject->device->model.kind == MR_DEVICE_HOST) {
        gpointer tuned = tuner_plan(arena, subject, tuning);
        FOR_EACH (const Plan, plan, plans)
            if (plan->is_host)
                plans->pdata[plan_index] = tuned;
        return;
    }
    guint place = 1;
    while (place < plans->len &&
           strcmp(((const Plan *)plans->pdata[place])->model.name, subject->given->model.name) != 0)
        place++;
    Plan *plan = tuner_plan(arena, subject, tuning);
    if (place < plans->len && !tuning->uses_own_model && tuning->gain > 0)
        plan->measured_score = mapper_score(plans->pdata[place]) / tuning->gain;
    g_ptr_array_insert(plans, (gint)place, plan);
}

void driver_apply_tunings(Arena *arena, const Tunable *tunable) {
    if (tunable->options->has_knobs || !has_kernels(tunable->subject.build->plans->pdata[0]) ||
        !store_has_tunings(arena))
        return;
    Machine *machine = tunable->machine;
    machine_list(machine);
    GHashTable *seen = arena_map(arena, g_str_hash, g_str_equal);
    for (int i = -1; i < machine->count; i++) {
        const MrDeviceInfo *device = i < 0 ? &machine->host : &machine->devices[i];
        const Subject subject = subject_on(tunable, device);
        const TuningKey key = key_of(arena, tunable, &subject);
        Tuning tuning;
        const char *path = g_hash_table_add(seen, (gpointer)store_tuning_path(arena, &key, device))
                               ? store_load_tuning(arena, &key, device, &tuning)
                               : NULL;
        if (!path)
            continue;
        mr_note("using the tuning %s for %s: %s, measured at %.2fx the default", path,
                device->model.name, tuner_describe(arena, &tuning), tuning.gain);
        if (tuning.uses_own_model || tuning.knobs.count)
            add_tuned_plan(arena, &subject, &tuning);
    }
}
