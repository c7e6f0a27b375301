/* Preloaded, it wraps devices in a driver that passes each operation on to the real one, but for
 * what the environment asks:
 *
 *   MEDDLE_WITH   the start of the names of the devices to wrap; all by default
 *   MEDDLE_FAIL   launch, flush, download or has_ended, which fails after MEDDLE_AFTER launches
 *   MEDDLE_SLOW   a factor on the time of a device that computes in the thread that submits
 *   MEDDLE_GPU    if set, they claim to be GPUs with memory of their own
 *   MEDDLE_LOG    a file that gets a line for each transfer or pinning: "up", "down" or "pin", and
 *                 its bytes
 */
#include "runtime/drivers/driver.h"

#include <stdlib.h>
#include <time.h>

static const MrDriver *real;
static MrDriver wrapper;
static _Atomic int launches;

static double setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

/* Once the error is set, the real driver skips the operation. */
static bool inject_failure(const char *operation, MrDeviceError *error) {
    const char *failing = getenv("MEDDLE_FAIL");
    if (mr_is_error(error) || !failing || strcmp(failing, operation) != 0 ||
        launches < setting("MEDDLE_AFTER"))
        return false;
    *error = (MrDeviceError){"OpenCL error -5"};
    return true;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* It spins, since a slow device would not give its core away. */
static void linger(double start) {
    const double end = start + (seconds() - start) * setting("MEDDLE_SLOW");
    while (seconds() < end)
        continue;
}

static void launch(MrCommand command, MrKernelLaunch kernel, MrDeviceError *error) {
    inject_failure("launch", error);
    launches += !mr_is_error(error);
    const double start = seconds();
    real->launch(command, kernel, error);
    linger(start);
}

static void flush(MrQueue *queue, MrDeviceError *error) {
    inject_failure("flush", error);
    const double start = seconds();
    real->flush(queue, error);
    linger(start);
}

static void note(const char *word, size_t bytes) {
    const char *path = getenv("MEDDLE_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %zu\n", word, bytes);
        fclose(log);
    }
}

static MrBuffer *pin(MrContext *context, size_t bytes, void **memory) {
    note("pin", bytes);
    return real->pin(context, bytes, memory);
}

static void copy(MrCommand command, MrCopy transfer, MrDeviceError *error) {
    note(transfer.to_host ? "down" : "up", transfer.bytes);
    if (transfer.to_host && inject_failure("download", error))
        memset(transfer.host, 0x5a, transfer.bytes);
    real->copy(command, transfer, error);
}

/* Its failure is that of the command, as when a kernel is aborted. */
static bool has_ended(MrEvent *event, bool blocks, MrDeviceError *error) {
    const bool is_over = real->has_ended(event, blocks, error);
    return inject_failure("has_ended", error) || is_over;
}

void millrace_wrap_device(MrDeviceInfo *info) {
    const char *start = getenv("MEDDLE_WITH");
    if (start && strncmp(info->model.name, start, strlen(start)) != 0)
        return;
    real = info->driver;
    wrapper = *real;
    wrapper.launch = launch;
    wrapper.flush = real->flush ? flush : NULL;
    wrapper.pin = pin;
    wrapper.copy = copy;
    wrapper.has_ended = has_ended;
    info->driver = &wrapper;
    if (!getenv("MEDDLE_GPU"))
        return;
    info->model.kind = MR_DEVICE_GPU;
    info->model.warp_width = 32;
    info->shares_memory = false;
    memcpy(info->serial, info->model.name, sizeof info->serial);
}
