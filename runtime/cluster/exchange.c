#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <sched.h>
#include <stdlib.h>

/* MPI belongs to the process, so its lock does too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void mr_lock_mpi(void) {
    pthread_mutex_lock(&lock);
}

void mr_unlock_mpi(void) {
    pthread_mutex_unlock(&lock);
}

/* Takes the lock over from its caller, and returns the rank that sent, if any. */
static int await(MPI_Request *request, bool sleeps) {
    MPI_Status status = {0};
    int is_done = 0;
    for (int64_t slept = 0; MPI_Test(request, &is_done, &status) == MPI_SUCCESS && !is_done;) {
        mr_unlock_mpi();
        if (sleeps)
            mr_back_off(&slept);
        else
            sched_yield();
        mr_lock_mpi();
    }
    mr_unlock_mpi();
    return status.MPI_SOURCE;
}

void mr_move_bytes(void *bytes, int size, int peer, int tag, bool sends) {
    MPI_Request request = MPI_REQUEST_NULL;
    mr_lock_mpi();
    if (sends)
        MPI_Isend(bytes, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(bytes, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    await(&request, false);
}

void mr_send_bytes(const void *bytes, int size, int peer, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    mr_lock_mpi();
    MPI_Issend(bytes, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    await(&request, true);
}

int mr_receive_bytes(void *bytes, int size, int peer, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    mr_lock_mpi();
    MPI_Irecv(bytes, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
    return await(&request, true);
}

void mr_barrier(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    mr_lock_mpi();
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request, true);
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
