#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <stdlib.h>

void mr_await(MPI_Request *request, MPI_Status *status) {
    int is_done = 0;
    for (int64_t slept = 0; MPI_Test(request, &is_done, status) == MPI_SUCCESS && !is_done;)
        mr_back_off(&slept);
}

void mr_barrier(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    mr_await(&request, MPI_STATUS_IGNORE);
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
