/* What main.c asks of a peer. liquid.c and faust.c each provide it. */
#ifndef BENCH_ONE_CORE_PEER_H
#define BENCH_ONE_CORE_PEER_H

enum { MOST_COEFFICIENTS = 4096 };

typedef struct {
    float values[MOST_COEFFICIENTS];
    int count;
} Coefficients;

typedef struct Peer Peer;

struct Peer {
    /* Returns how many floats it wrote, which is at most four for each that it took. */
    int (*process)(const Peer *peer, float *input, float *output);
    int taken; /* floats, in each call; 0 if the peer lacks the form that was asked for */
    void *object;
    void *frames; /* the arrays that an FFT's plan is tied to */
};

/* `block` is the number of samples to aim at in each call. */
Peer peer_create(const char *form, Coefficients *given, int block);

#endif
