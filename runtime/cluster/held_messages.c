#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

void mr_hold_messages(MrCluster *cluster) {
    mr_divert_messages(open_memstream(&cluster->held, &cluster->held_size), NULL);
}

void mr_show_messages(MrCluster *cluster) {
    fflush(mr_messages());
    fwrite(cluster->held, 1, cluster->held_size, stderr);
    rewind(mr_messages());
}

static void show_different(const MrCluster *cluster) {
    int32_t length = 0;
    char *texts = mr_gather(cluster, cluster->held, (int32_t)cluster->held_size, 1, &length);
    for (const char *line = texts, *end = NULL; (end = memchr(line, '\n', texts + length - line));
         line = end + 1)
        if (!memmem(texts, line - texts, line, end + 1 - line))
            fwrite(line, 1, end + 1 - line, stderr);
    free(texts);
}

int mr_report_first_failure(MrCluster *cluster, bool ok, int64_t order) {
    fclose(mr_messages());
    mr_divert_messages(NULL, NULL);
    cluster->held[cluster->held_size] = 0;
    struct {
        long order;
        int rank;
    } first = {ok ? LONG_MAX : order, cluster->rank};
    mr_barrier();
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_LONG_INT, MPI_MINLOC, MPI_COMM_WORLD);
    if (first.order == LONG_MAX)
        show_different(cluster);
    else if (first.rank == cluster->rank)
        fputs(cluster->held, stderr);
    free(cluster->held);
    return first.order == LONG_MAX ? -1 : first.rank;
}
