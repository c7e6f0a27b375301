/* A run over the ranks of an MPI job, and what the ranks do together. Only executables built with
 * --mpi link this folder. The work is shared out by ranges.h where that is possible, and otherwise
 * by remote.h.
 *
 * Every rank must call a function that takes the cluster, unless its comment says which rank does.
 * Ranks are of one architecture, so structs travel as bytes. */
#ifndef RUNTIME_CLUSTER_CLUSTER_H
#define RUNTIME_CLUSTER_CLUSTER_H

#include "runtime/run/run.h"

#include <mpi.h>

typedef struct {
    MrRun *run;
    int rank, size;
    char *held; /* messages */
    size_t held_size;
    char **partial_paths, **final_paths; /* on rank 0, by node: of the outputs that are shared */
} MrCluster;

/* Tags up to MR_MOST_DEVICES name the worker that a request for a launch is for. */
enum { MR_TAG_REQUEST = MR_MOST_DEVICES + 1, MR_TAG_RANGE, MR_FIRST_LAUNCH_TAG };

/* Some of Open MPI's fastest transports are dropped if threads may call it at the same time. So the
 * threads of a run take turns, and none waits for a peer in its turn. */
void mr_lock_mpi(void);
void mr_unlock_mpi(void);

/* For a peer that is known to be ready: this waits without sleeping. */
void mr_move_bytes(void *bytes, int size, int peer, int tag, bool sends);
/* MPI's own waits spin a core, and these sleep. Sending waits until the peer is receiving, and
 * receiving returns the rank that sent. */
void mr_send_bytes(const void *bytes, int size, int peer, int tag);
int mr_receive_bytes(void *bytes, int size, int peer, int tag);
void mr_barrier(void);
/* Gives rank 0 the items of all ranks in order, for it to free, and their number. */
void *mr_gather(const MrCluster *cluster, const void *items, int32_t count, size_t size,
                int32_t *total);

/* Holds back this rank's messages, so that a job says each thing once. */
void mr_hold_messages(MrCluster *cluster);
/* On any rank alone: shows those held so far. */
void mr_show_messages(MrCluster *cluster);
/* Stops holding messages. Of the ranks that failed, it shows the messages of the one with the
 * lowest `order`, and returns that rank. If none failed, it shows each distinct message and returns
 * -1. */
int mr_report_first_failure(MrCluster *cluster, bool ok, int64_t order);

/* Marks as taken the GPUs that fall to other ranks on this node. */
void mr_share_gpus(MrDeviceInfo *devices, int count);

#endif
