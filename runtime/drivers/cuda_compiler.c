#include "runtime/drivers/cuda_compiler.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cache.h"
#include "runtime/drivers/cuda_api.h"

#include <dlfcn.h>
#include <stdlib.h>

struct MrNvrtc {
    const char *file;
    bool is_tried, is_loaded;
    MR_NVRTC_FUNCTIONS(MR_DECLARE_FUNCTION)
};

/* A loaded library belongs to the process, so this table does too. */
static MrNvrtc libraries[] = {{.file = "libnvrtc.so.13"},
                              {.file = "libnvrtc.so.12"},
                              {.file = "libnvrtc.so.11.2"},
                              {.file = "libnvrtc.so"}};

static bool load(MrNvrtc *nvrtc) {
    void *library = nvrtc->is_tried ? NULL : dlopen(nvrtc->file, RTLD_LAZY);
    nvrtc->is_tried = true;
    if (library) {
        nvrtc->is_loaded = true;
#define FIND(name, ...) nvrtc->is_loaded &= (nvrtc->name = dlsym(library, "nvrtc" #name)) != NULL;
        MR_NVRTC_FUNCTIONS(FIND)
    }
    return nvrtc->is_loaded;
}

/* The newest that it knows, up to the card's own; 0 if the card is too old for it. */
static int nearest_architecture(const MrNvrtc *nvrtc, int wanted) {
    int count = 0;
    nvrtc->GetNumSupportedArchs(&count);
    int *known = MR_NEW(int, count + 1);
    nvrtc->GetSupportedArchs(known);
    int nearest = 0;
    for (int i = 0; i < count; i++)
        nearest = known[i] <= wanted && known[i] > nearest ? known[i] : nearest;
    free(known);
    return nearest;
}

const char *mr_cuda_find_compiler(int architecture, int driver_major, MrCudaCompiler *compiler) {
    const char *problem = "CUDA's compiler, NVRTC, cannot be loaded; install it, and put the "
                          "folder of libnvrtc.so.13 or libnvrtc.so.12 in LD_LIBRARY_PATH";
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        if (!load(&libraries[i]))
            continue;
        *compiler = (MrCudaCompiler){.library = &libraries[i]};
        libraries[i].Version(&compiler->major, &compiler->minor);
        compiler->architecture = nearest_architecture(&libraries[i], architecture);
        compiler->makes_ptx = compiler->architecture != architecture;
        if (compiler->architecture && compiler->major <= driver_major)
            return NULL;
        problem = compiler->architecture
                      ? "CUDA's compiler, NVRTC, is newer than the driver; install an older one"
                      : "CUDA's compiler, NVRTC, is too new for the card; install an older one";
    }
    return problem;
}

static void show_log(const MrNvrtc *nvrtc, NvrtcProgram program) {
    size_t size = 0;
    nvrtc->GetProgramLogSize(program, &size);
    char *log = MR_NEW(char, size + 1);
    nvrtc->GetProgramLog(program, log);
    fputs(log, mr_messages());
    free(log);
}

/* The compiler has chosen which multiply-adds are fused, so NVRTC may fuse no others. */
static void *compile(const MrCudaCompiler *compiler, const char *text, bool flushes_denormals,
                     size_t *size, MrDeviceError *error) {
    const MrNvrtc *nvrtc = compiler->library;
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d",
             compiler->makes_ptx ? "compute" : "sm", compiler->architecture);
    const char *const options[] = {target, "--fmad=false", "--prec-div=true", "--prec-sqrt=true",
                                   flushes_denormals ? "--ftz=true" : "--ftz=false"};
    NvrtcProgram program = NULL;
    int status = nvrtc->CreateProgram(&program, text, "kernels.cu", 0, NULL, NULL);
    if (status == 0)
        status = nvrtc->CompileProgram(program, sizeof options / sizeof *options, options);
    if (status == 0)
        status = (compiler->makes_ptx ? nvrtc->GetPTXSize : nvrtc->GetCUBINSize)(program, size);
    char *image = MR_NEW(char, *size + 1);
    if (status == 0)
        status = (compiler->makes_ptx ? nvrtc->GetPTX : nvrtc->GetCUBIN)(program, image);
    if (status != 0)
        snprintf(error->text, sizeof error->text, "NVRTC error %d", status);
    if (status != 0 && program && getenv("MILLRACE_BUILD_LOG"))
        show_log(nvrtc, program);
    if (program)
        nvrtc->DestroyProgram(&program);
    return image;
}

void *mr_cuda_compile(const MrCudaCompiler *compiler, const MrDeviceInfo *info, const MrPlan *plan,
                      bool flushes_denormals, MrDeviceError *error) {
    const char *text = NULL;
    char *key = mr_cache_key_of(info, flushes_denormals ? "--ftz=true" : "", plan, &text);
    size_t size = 0;
    void *image = mr_cache_load("kernels", key, &size);
    if (!image) {
        image = compile(compiler, text, flushes_denormals, &size, error);
        if (!mr_is_error(error))
            mr_cache_store("kernels", key, image, size);
    }
    free(key);
    return image;
}
