/* Where every region is parallel and every file can be shared, each rank runs the whole pipeline
 * over ranges of iterations of its own, and reads and writes the files itself. */
#ifndef RUNTIME_CLUSTER_RANGES_H
#define RUNTIME_CLUSTER_RANGES_H

#include "runtime/cluster/cluster.h"

/* Returns whether every rank now has the files open through MPI-IO. */
bool mr_share_files(MrCluster *cluster);
/* On any rank alone. Fails after a message. */
bool mr_close_shared_files(const MrCluster *cluster);
/* On rank 0: cuts the outputs to what the run has fired, and gives them their names back. */
bool mr_publish_outputs(MrCluster *cluster);

/* Runs a program whose files are shared, and gives the iterations of this rank. */
bool mr_run_ranges(MrCluster *cluster, int64_t *iterations);

#endif
