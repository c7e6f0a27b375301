/* A port is an input or output of a library: a file whose medium is the caller's memory. During a
 * call, its portion is the caller's chunk. Between calls, the portion is empty. */
#ifndef RUNTIME_EMBED_PORT_H
#define RUNTIME_EMBED_PORT_H

#include "runtime/embed/caller.h"
#include "runtime/embed/placement.h"

typedef struct {
    const MrNode *node;
    int64_t width; /* scalars in an item */
    MrFile *file;
    MrPortion portion;
    MrCard *card; /* that holds the portion, or NULL */
} MrCallerPort;

void mr_port_connect(MrCallerPort *port, MrFile *file);
void mr_connect_prints(MrCaller *caller, MrFile *prints);

/* What is wrong with a chunk, or NULL. */
const char *mr_check_chunk(const MrCallerPort *port, const MrChunk *chunk);

/* Makes the chunk its portion. If that is on a card, it waits for the caller's stream. Fails after
 * a message. */
bool mr_port_open(MrCallerPort *port, const MrChunk *chunk, bool is_last, MrPlacement *placement);
/* Copies an input's portion if that of an output overlaps it. Fails after a message. */
bool mr_port_avoid(MrCallerPort *input, const MrCallerPort *output);
/* Returns the items that have been taken from the portion, or written to it. */
size_t mr_port_close(MrCallerPort *port);

#endif
