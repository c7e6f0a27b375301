#include "driver/build/link.h"
#include "driver/build/toolchain.h"
#include "driver/tuning.h"
#include "mapper/profile/profile.h"
#include "runtime/base/support.h"
#include "tuner/calibrate/calibrate.h"

#include <string.h>
#include <unistd.h>

/* Under auto, this is where a program would run: the first GPU, or else the host. */
static const MrDeviceInfo *choose_device(Machine *machine, const char *wanted) {
    machine->host = mr_host_device();
    if (g_str_equal(wanted, "host"))
        return &machine->host;
    if (!g_str_equal(wanted, "auto"))
        return machine_find(machine, wanted);
    machine_list(machine);
    const MrDeviceInfo *gpu = mr_find_device("gpu", machine->devices, machine->count);
    return gpu ? gpu : &machine->host;
}

/* A CPU's OpenCL driver can run a GPU's probes, which gives a profile only for trying things. */
static bool suits(const MrDeviceInfo *device, const Profile *sheet, const char *output) {
    const bool is_host = device->model.kind == MR_DEVICE_HOST;
    return sheet->model.kind == (is_host ? MR_DEVICE_CPU : device->model.kind) ||
           (output && !is_host) ||
           mr_error("%s is not a %s; such a profile can only be written with -o, and for an "
                    "OpenCL device",
                    device->model.name, mr_device_kind_name(sheet->model.kind));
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

typedef struct {
    Arena *arena;
    const Options *options;
} Loading;

static void *load_probes(const void *context, SourceFile source) {
    const Loading *loading = context;
    return toolchain_load(loading->arena, loading->options, ir_graph_new(loading->arena), source);
}

int driver_calibrate(Arena *arena, const Options *options) {
    Machine machine = {.arena = arena};
    Profile sheet;
    const bool has_sheet = options->profiles->len > 0;
    if (!driver_is_fit_output(options->output) ||
        (has_sheet && !mapper_read_profile(arena, options->profiles->pdata[0], &sheet, stderr)))
        return MR_EXIT_FAULT;
    const MrDeviceInfo *device = choose_device(&machine, options->device);
    if (device && has_sheet && !suits(device, &sheet, options->output))
        return MR_EXIT_USAGE;
    const int lock = device && !options->output ? store_lock(arena) : -1;
    const Loading loading = {arena, options};
    const char *text = device && (options->output || lock >= 0)
                           ? tuner_calibrate(arena, device, has_sheet ? &sheet : NULL,
                                             (ProbeLoader){load_probes, &loading})
                           : NULL;
    const bool is_delivered = text && deliver(arena, options->output, device, text);
    if (lock >= 0)
        close(lock);
    return is_delivered ? EXIT_SUCCESS : MR_EXIT_FAULT;
}
