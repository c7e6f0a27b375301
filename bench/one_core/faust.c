/* A job in Faust. It is linked with what `faust -lang c -cn job` wrote, which defines these. */
#include "bench/one_core/peer.h"

void *newjob(void);
void initjob(void *job, int sample_rate);
void computejob(void *job, int count, float **inputs, float **outputs);

static int compute(const Peer *peer, float *input, float *output) {
    computejob(peer->object, peer->taken, &input, &output);
    return peer->taken;
}

/* The coefficients are in Faust's source already. */
Peer peer_create(const char *form, Coefficients *given, int block) {
    (void)form;
    (void)given;
    void *job = newjob();
    initjob(job, 48000);
    return (Peer){compute, block, job};
}
