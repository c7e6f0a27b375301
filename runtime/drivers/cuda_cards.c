#include "runtime/drivers/cuda_cards.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cuda.h"
#include "runtime/drivers/nvidia.h"

#include <dlfcn.h>

MrCudaLibrary mr_cu;

static struct {
    MrCudaCard *cards;
    int count;
    const char *problem;
    bool lacks_compiler;
    MrDeviceError failure;
} found;

void mr_cuda_check(MrDeviceError *error, int status) {
    const char *name = NULL;
    if (status != 0 && mr_cu.GetErrorName(status, &name) == 0 && name)
        snprintf(error->text, sizeof error->text, "%s", name);
    else if (status != 0)
        snprintf(error->text, sizeof error->text, "CUDA error %d", status);
}

/* 0 if the driver does not know it. */
static int64_t number(CUdevice device, int attribute) {
    int value = 0;
    return mr_cu.DeviceGetAttribute(&value, attribute, device) == 0 ? value : 0;
}

#define NUMBER(name) number(device, CU_DEVICE_ATTRIBUTE_##name)

static MrDeviceModel model_of(CUdevice device, int architecture) {
    MrDeviceModel model = {
        .kind = MR_DEVICE_GPU,
        .compute_units = mr_max(1, NUMBER(MULTIPROCESSOR_COUNT)),
        .local_memory_bytes =
            mr_max(NUMBER(MAX_SHARED_MEMORY_PER_BLOCK), NUMBER(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
        .warp_width = mr_max(1, NUMBER(WARP_SIZE)),
        .max_work_group_size = mr_max(1, NUMBER(MAX_THREADS_PER_BLOCK)),
        .constant_memory_bytes = NUMBER(TOTAL_CONSTANT_MEMORY),
        .clock_mhz = NUMBER(CLOCK_RATE) / 1000,
        .work_items_per_unit = NUMBER(MAX_THREADS_PER_MULTIPROCESSOR),
        .local_memory_bytes_per_unit = NUMBER(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .registers_per_unit = NUMBER(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .groups_per_unit = NUMBER(MAX_BLOCKS_PER_MULTIPROCESSOR),
        .reserved_bytes_per_group = NUMBER(RESERVED_SHARED_MEMORY_PER_BLOCK),
        /* The clock is in kHz, the width in bits, and there are two transfers a cycle. */
        .memory_gb_per_second =
            NUMBER(MEMORY_CLOCK_RATE) * NUMBER(GLOBAL_MEMORY_BUS_WIDTH) * 2 / 8 / 1000000,
        .api = MR_API_CUDA};
    mr_add_nvidia_figures(&model, architecture);
    mr_cu.DeviceGetName(model.name, sizeof model.name - 1, device);
    return model;
}

static void add_card(CUdevice device, int ordinal, int version) {
    const int architecture =
        (int)(10 * NUMBER(COMPUTE_CAPABILITY_MAJOR) + NUMBER(COMPUTE_CAPABILITY_MINOR));
    MrCudaCard *card = &found.cards[found.count];
    const char *problem = mr_cuda_find_compiler(architecture, version / 1000, &card->compiler);
    if (problem) {
        found.problem = problem;
        found.lacks_compiler = true;
        return;
    }
    found.count++;
    card->device = device;
    card->ordinal = ordinal;
    card->plain_local_bytes = NUMBER(MAX_SHARED_MEMORY_PER_BLOCK);
    MrDeviceInfo *info = &card->info;
    *info = (MrDeviceInfo){&mr_cuda_driver, card, model_of(device, architecture),
                           .rounds_division = true, .keeps_denormals = true};
    mr_cu.DeviceGetUuid_v2((CUuuid *)info->serial, device);
    mr_set_bus_address(info, NUMBER(PCI_DOMAIN_ID), NUMBER(PCI_BUS_ID), NUMBER(PCI_DEVICE_ID), 0);
    snprintf(info->identity, sizeof info->identity, "%s|CUDA %d.%d|sm_%d|NVRTC %d.%d",
             info->model.name, version / 1000, version % 1000 / 10, architecture,
             card->compiler.major, card->compiler.minor);
}

/* Returns what went wrong, or NULL. */
static const char *start(int *version, int *count) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return "libcuda.so.1 cannot be loaded";
    bool is_whole = true;
#define FIND(name, ...) is_whole &= (mr_cu.name = dlsym(library, "cu" #name)) != NULL;
    MR_CUDA_FUNCTIONS(FIND)
    if (!is_whole)
        return "NVIDIA's driver is older than CUDA 11.4";
    const int status = mr_cu.Init(0);
    mr_cuda_check(&found.failure, status == CUDA_ERROR_NO_DEVICE ? 0 : status);
    if (status == 0) {
        mr_cu.DriverGetVersion(version);
        mr_cu.DeviceGetCount(count);
    }
    return mr_is_error(&found.failure) ? found.failure.text : NULL;
}

static void find_cards(void) {
    int version = 0;
    int count = 0;
    found.problem = start(&version, &count);
    found.cards = count ? MR_NEW(MrCudaCard, count) : NULL;
    for (int i = 0; i < count; i++) {
        CUdevice device = 0;
        if (mr_cu.DeviceGet(&device, i) == 0)
            add_card(device, i, version);
    }
}

int mr_cuda_list(MrDeviceInfo *devices, int most) {
    static pthread_once_t finding = PTHREAD_ONCE_INIT;
    pthread_once(&finding, find_cards);
    const int count = (int)mr_min(found.count, most);
    for (int i = 0; i < count; i++)
        devices[i] = found.cards[i].info;
    return count;
}

const MrDeviceInfo *mr_cuda_find_card(int ordinal) {
    mr_cuda_list(NULL, 0);
    for (int i = 0; i < found.count; i++)
        if (found.cards[i].ordinal == ordinal)
            return &found.cards[i].info;
    return NULL;
}

const char *mr_cuda_problem(void) {
    return found.problem ? found.problem
           : found.count ? "NVIDIA's driver shows fewer cards"
                         : "NVIDIA's driver shows no card";
}

bool mr_cuda_lacks_compiler(void) {
    return found.lacks_compiler;
}
