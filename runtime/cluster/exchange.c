#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <stdlib.h>

static void await(MPI_Request *request, MPI_Status *status) {
    int is_done = 0;
    for (int64_t slept = 0; MPI_Test(request, &is_done, status) == MPI_SUCCESS && !is_done;)
        mr_back_off(&slept);
}

void mr_send_bytes(const void *bytes, int size, int peer, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(bytes, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    await(&request, MPI_STATUS_IGNORE);
}

int mr_receive_bytes(void *bytes, int size, int peer, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Irecv(bytes, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    await(&request, &status);
    return status.MPI_SOURCE;
}

void mr_barrier(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request, MPI_STATUS_IGNORE);
}

void *mr_gather(const MrCluster *cluster, const void *items, int32_t count, size_t size,
                int32_t *total) {
    const int bytes = count * (int)size;
    int *lengths = MR_NEW(int, cluster->size);
    int *starts = MR_NEW(int, cluster->size + 1);
    mr_barrier();
    MPI_Gather(&bytes, 1, MPI_INT, lengths, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int rank = 0; rank < cluster->size; rank++)
        starts[rank + 1] = starts[rank] + lengths[rank];
    char *all = MR_NEW(char, starts[cluster->size]);
    MPI_Gatherv(items, bytes, MPI_BYTE, all, lengths, starts, MPI_BYTE, 0, MPI_COMM_WORLD);
    *total = starts[cluster->size] / (int)size;
    free(lengths);
    free(starts);
    return all;
}
