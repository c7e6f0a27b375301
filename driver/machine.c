#include "driver/machine.h"

#include "mapper/profile/profile.h"
#include "runtime/base/support.h"
#include "tuner/base/store.h"

#include <stdlib.h>
#include <string.h>

void machine_list(Machine *machine) {
    if (machine->is_listed)
        return;
    MrDeviceInfo *devices = NULL;
    machine->is_listed = true;
    machine->count = mr_list_devices(&devices);
    machine->devices = arena_copy(machine->arena, devices, sizeof *devices * machine->count);
    machine->profiles = ARENA_ARRAY(machine->arena, Profile, machine->count);
    for (int i = 0; i < machine->count; i++)
        if (!store_load_profile(machine->arena, &devices[i], &machine->profiles[i]))
            machine->profiles[i] = mapper_profile_of(machine->arena, &devices[i].model);
    free(devices);
}

const MrDeviceInfo *machine_find(Machine *machine, const char *wanted) {
    machine_list(machine);
    const MrDeviceInfo *device = mr_find_device(wanted, machine->devices, machine->count);
    mr_mention_hidden_gpu(wanted, machine->devices, machine->count);
    if (!device)
        mr_report_no_device(wanted, machine->count);
    return device;
}

/* Several cards of one model share a plan, and so does a profile that is named twice. */
static void add_profile(Arena *arena, GPtrArray *profiles, const Profile *profile, bool keeps_all) {
    const MrDeviceModel *model = &profile->model;
    FOR_EACH (const Profile, earlier, profiles)
        if (!keeps_all && strcmp(earlier->model.name, model->name) == 0 &&
            earlier->model.kind == model->kind &&
            earlier->model.local_memory_bytes == model->local_memory_bytes &&
            earlier->model.warp_width == model->warp_width)
            return;
    g_ptr_array_add(profiles, arena_copy(arena, profile, sizeof *profile));
}

/* If the host has not been calibrated, a calibrated CPU device has the nearest prices. */
static void describe_host(Machine *machine, const GPtrArray *named) {
    const Profile *calibrated = NULL;
    for (int i = machine->count; i-- > 0;)
        if (machine->profiles[i].model.kind == MR_DEVICE_CPU && machine->profiles[i].is_calibrated)
            calibrated = &machine->profiles[i];
    machine->host = mr_host_device();
    Profile stored;
    if (store_load_profile(machine->arena, &machine->host, &stored))
        calibrated = &stored;
    Profile host = mapper_host_profile(&machine->host.model, calibrated);
    machine->host_profile = machine->own_host_profile =
        arena_copy(machine->arena, &host, sizeof host);
    FOR_EACH (const Profile, profile, named) {
        if (profile->model.kind != MR_DEVICE_CPU)
            continue;
        host = mapper_host_profile(&profile->model, profile);
        machine->host_profile = arena_copy(machine->arena, &host, sizeof host);
        return;
    }
}

/* Whether a report should start with the host, since that is what a run would use. */
static bool reports_on_host(const Machine *machine, const Options *options) {
    return (options->action == ACTION_PREDICT || options->action == ACTION_DUMP ||
            options->action == ACTION_DUMP_IR) &&
           !mr_find_device("gpu", machine->devices, machine->count);
}

GPtrArray *machine_choose_profiles(Machine *machine, const Options *options, bool wants_devices) {
    static const char *const generic[] = {"generic-cpu", "generic-gpu"};
    Arena *arena = machine->arena;
    const GPtrArray *named = options->profiles;
    GPtrArray *profiles = arena_list(arena);
    if (named->len == 0 && wants_devices) {
        machine_list(machine);
        for (int i = 0; i < machine->count; i++) {
            const MrDeviceInfo *device = &machine->devices[i];
            /* The plan that a card usually runs comes before its other one. */
            if (device->twin >= 0 && mr_needs_naming(device))
                add_profile(arena, profiles, &machine->profiles[device->twin], false);
            if (!device->is_accelerator)
                add_profile(arena, profiles, &machine->profiles[i], false);
        }
    }
    for (guint i = 0; i < (named->len ? named->len : G_N_ELEMENTS(generic)); i++) {
        Profile profile;
        if (!mapper_read_profile(arena, named->len ? named->pdata[i] : generic[i], &profile,
                                 stderr))
            return NULL;
        add_profile(arena, profiles, &profile, options->action == ACTION_PREDICT);
    }
    describe_host(machine, named->len ? profiles : named);
    if (named->len == 0 && reports_on_host(machine, options))
        g_ptr_array_insert(profiles, 0, (gpointer)machine->host_profile);
    return profiles;
}
