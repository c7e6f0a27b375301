/* Modules, their functions, and the checks on a launch. */
#include "tests/cuda/stand_in/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PARAMETER_BYTES = 64 };

typedef struct {
    Object object;
    void *library;
} Module;

typedef struct {
    Object object;
    const Module *module;
    const StandInKernel *kernel;
    int most_shared_bytes;
    char symbol[];
} Function;

typedef struct {
    Card *card;
    Grid grid;
    void *arguments[STAND_IN_MOST_PARAMETERS];
    _Alignas(16) char values[STAND_IN_MOST_PARAMETERS][MOST_PARAMETER_BYTES];
} Launch;

static const char prefix[] = "stand_in_kernel_";

/* A cubin runs on later cards of its major version, and PTX on all later cards. */
static bool suits(const char *image, const Card *card) {
    const size_t length = strcspn(image, "\n");
    const char *real = memmem(image, length, "=sm_", strlen("=sm_"));
    const char *named = real ? real : memmem(image, length, "=compute_", strlen("=compute_"));
    const long capability = named ? strtol(strchr(named, '_') + 1, NULL, 10) : 75;
    return capability <= card->capability && (!real || capability / 10 == card->capability / 10);
}

EXPORT Status cuModuleLoadData(Module **module, const char *image) {
    CALL(NEEDS_CONTEXT);
    if (strncmp(image, IMAGE_MARK, strlen(IMAGE_MARK)) != 0)
        return INVALID_IMAGE;
    if (!suits(image, current_card()))
        return NO_BINARY_FOR_GPU;
    char path[PATH_MAX];
    char *log = NULL;
    REQUIRE(image_compile(image, path, &log), INVALID_IMAGE, "the image is damaged: %s", log);
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library, INVALID_IMAGE, "%s", dlerror());
    *module = object_create(MODULE, sizeof **module);
    (*module)->library = library;
    return SUCCESS;
}

EXPORT Status cuModuleUnload(Module *module) {
    CALL(RELEASES);
    REQUIRE_OWN(module, MODULE);
    streams_finish(current_card());
    module->object.is_live = false;
    dlclose(module->library);
    return SUCCESS;
}

EXPORT Status cuModuleGetFunction(Function **result, const Module *module, const char *name) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_OWN(module, MODULE);
    const size_t size = sizeof prefix + strlen(name);
    Function *function = object_create(FUNCTION, sizeof *function + size);
    snprintf(function->symbol, size, "%s%s", prefix, name);
    function->module = module;
    function->kernel = dlsym(module->library, function->symbol);
    function->most_shared_bytes = PLAIN_SHARED_BYTES;
    if (!function->kernel)
        return NOT_FOUND;
    *result = function;
    return SUCCESS;
}

#define REQUIRE_LOADED(function)                                                                   \
    REQUIRE_OWN(function, FUNCTION);                                                               \
    REQUIRE((function)->module->object.is_live, INVALID_HANDLE, "its module is unloaded")

/* From CUfunction_attribute. */
enum { MAX_THREADS_PER_BLOCK = 0, MAX_DYNAMIC_SHARED_SIZE_BYTES = 8, CARVEOUT = 9 };

EXPORT Status cuFuncGetAttribute(int *value, int attribute, const Function *function) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_LOADED(function);
    *value = attribute == MAX_THREADS_PER_BLOCK           ? function->kernel->most_threads
             : attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES ? function->most_shared_bytes
                                                          : 0;
    return SUCCESS;
}

EXPORT Status cuFuncSetAttribute(Function *function, int attribute, int value) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_LOADED(function);
    if (attribute == CARVEOUT)
        return SUCCESS;
    REQUIRE(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE, "it cannot be set");
    if (value > card_shared_bytes(current_card()))
        return INVALID_VALUE;
    function->most_shared_bytes = value;
    return SUCCESS;
}

static void run_launch(void *data) {
    const Launch *launch = data;
    if (is_told_to_fail("kernel"))
        launch->card->failure = LAUNCH_FAILED;
    else
        grid_run(&launch->grid);
}

/* Copies the values, and replaces device addresses with the real ones. */
static Status take_arguments(Launch *launch, void *const *arguments) {
    const StandInKernel *kernel = launch->grid.kernel;
    for (int i = 0; i < kernel->parameter_count; i++) {
        REQUIRE(kernel->parameters[i].bytes <= MOST_PARAMETER_BYTES, INVALID_VALUE,
                "parameter %d is too large for the stand-in", i);
        char **pointer = launch->arguments[i] =
            memcpy(launch->values[i], arguments[i], kernel->parameters[i].bytes);
        if (kernel->parameters[i].is_pointer && *pointer) {
            *pointer = memory_locate((uintptr_t)*pointer, 0);
            REQUIRE(*pointer, INVALID_VALUE, "argument %d of %s is freed, or not on this card", i,
                    launch->grid.name);
        }
    }
    return SUCCESS;
}

EXPORT Status cuLaunchKernel(const Function *function, unsigned grid_x, unsigned grid_y,
                             unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, Stream *stream, void **arguments,
                             void **extra) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_LOADED(function);
    const char *name = function->symbol + strlen(prefix);
    const int64_t threads = (int64_t)block_x * block_y * block_z;
    REQUIRE(!extra, INVALID_VALUE, "the stand-in takes no packed arguments");
    REQUIRE(grid_x && grid_x <= INT_MAX && grid_y && grid_y < 65536 && grid_z && grid_z < 65536,
            INVALID_VALUE, "the grid of %s is empty or too large", name);
    REQUIRE(threads && threads <= MOST_THREADS && threads <= function->kernel->most_threads,
            INVALID_VALUE, "%s cannot have %d threads in a block", name, (int)threads);
    REQUIRE(shared_bytes <= (unsigned)function->most_shared_bytes, INVALID_VALUE,
            "%s has not opted in to %u bytes of shared memory", name, shared_bytes);
    Launch *launch = allocate(sizeof *launch);
    launch->card = current_card();
    launch->grid = (Grid){
        name,         function->kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
        shared_bytes, launch->arguments};
    const Status status = take_arguments(launch, arguments);
    if (status == SUCCESS)
        return stream_submit(stream, run_launch, launch, false);
    free(launch);
    return status;
}
