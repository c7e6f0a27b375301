#include "driver/build/link.h"
#include "driver/build/toolchain.h"
#include "driver/tuning.h"
#include "mapper/profile/profile.h"
#include "runtime/base/support.h"
#include "tuner/calibrate/calibrate.h"

#include <string.h>
#include <unistd.h>

static const MrDeviceInfo *choose_device(Machine *machine, const char *wanted) {
    machine_list(machine);
    if (strcmp(wanted, "auto") != 0)
        return machine_find(machine, wanted);
    return machine_find(machine,
                        mr_find_device("gpu", machine->devices, machine->count) ? "gpu" : "opencl");
}

static bool deliver(Arena *arena, const char *output, const MrDeviceInfo *device,
                    const char *text) {
    if (g_strcmp0(output, "-") == 0)
        return fputs(text, stdout) != EOF;
    const char *path = output ? output : store_profile_path(arena, device);
    if (output ? !driver_write_output(output, text, strlen(text), 0666) : !store_write(path, text))
        return false;
    mr_note(output ? "wrote %s, for --profile" : "stored %s, which builds now use", path);
    return true;
}

int driver_calibrate(Arena *arena, const Options *options) {
    Machine machine = {.arena = arena};
    Profile sheet;
    const bool has_sheet = options->profiles->len > 0;
    if (!driver_is_fit_output(options->output) ||
        (has_sheet && !mapper_read_profile(arena, options->profiles->pdata[0], &sheet, stderr)))
        return MR_EXIT_FAULT;
    const MrDeviceInfo *device = choose_device(&machine, options->device);
    if (device && has_sheet && !options->output && sheet.model.kind != device->model.kind) {
        mr_error("%s is not a %s; such a profile can only be written with -o", device->model.name,
                 mr_device_kind_name(sheet.model.kind));
        return MR_EXIT_USAGE;
    }
    const int lock = device && !options->output ? store_lock(arena) : -1;
    void *probes =
        device && (options->output || lock >= 0)
            ? toolchain_load(arena, options, ir_graph_new(arena), tuner_host_probes(arena))
            : NULL;
    const char *text =
        probes ? tuner_calibrate(arena, device, has_sheet ? &sheet : NULL, probes) : NULL;
    const bool is_delivered = text && deliver(arena, options->output, device, text);
    if (lock >= 0)
        close(lock);
    return is_delivered ? EXIT_SUCCESS : MR_EXIT_FAULT;
}
