/* A scheduler may show each rank only some of a node's GPUs, and number them anew, so ranks compare
 * what they see. Each GPU goes to whichever of those that see it has fewest so far. */
#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char name[64];
    uint8_t serial[16];
    char bus_address[24];
    int32_t number; /* from 1, among a rank's GPUs that are alike in the above; 0 for no GPU */
} GpuIdentity;

/* A card that nothing tells from others of its name is left out, so every rank that sees one uses
 * it. Sharing a card costs less than leaving one idle. */
static void identify_gpus(const MrDeviceInfo *devices, int count, GpuIdentity *seen) {
    for (int i = 0; i < count; i++) {
        const MrDeviceInfo *info = &devices[i];
        if (info->model.kind != MR_DEVICE_GPU || mr_needs_naming(info) ||
            (!mr_has_serial(info) && !info->bus_address[0]))
            continue;
        memcpy(seen[i].name, info->model.name, sizeof seen[i].name);
        memcpy(seen[i].serial, info->serial, sizeof seen[i].serial);
        memcpy(seen[i].bus_address, info->bus_address, sizeof seen[i].bus_address);
        for (int j = 0; j <= i; j++)
            seen[i].number += memcmp(&seen[i], &seen[j], offsetof(GpuIdentity, number)) == 0;
    }
}

void mr_share_gpus(MrDeviceInfo *devices, int count) {
    MPI_Comm node = MPI_COMM_NULL;
    int rank = 0;
    int size = 0;
    mr_barrier();
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    GpuIdentity own[MR_MOST_DEVICES] = {0};
    identify_gpus(devices, count, own);
    const int total = size * MR_MOST_DEVICES;
    GpuIdentity *all = MR_NEW(GpuIdentity, total);
    MPI_Allgather(own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, node);
    MPI_Comm_free(&node);

    int *owned = MR_NEW(int, size);
    for (int first = 0; first < total; first++) {
        const GpuIdentity gpu = all[first];
        if (!gpu.number)
            continue;
        int owner = first / MR_MOST_DEVICES;
        for (int i = first; i < total; i++) {
            if (memcmp(&all[i], &gpu, sizeof gpu) != 0)
                continue;
            owner = owned[i / MR_MOST_DEVICES] < owned[owner] ? i / MR_MOST_DEVICES : owner;
            all[i].number = 0;
        }
        owned[owner]++;
        for (int i = 0; i < count; i++)
            devices[i].is_taken |= owner != rank && memcmp(&own[i], &gpu, sizeof gpu) == 0;
    }
    for (int i = 0; i < count; i++)
        devices[i].is_taken |= devices[i].twin >= 0 && devices[devices[i].twin].is_taken;
    free(owned);
    free(all);
}
