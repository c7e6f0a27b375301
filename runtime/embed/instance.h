/* An instance is an ordinary run whose files are its caller's memory. Each call moves their
 * portions on, and lets the run proceed until it pauses. */
#ifndef RUNTIME_EMBED_INSTANCE_H
#define RUNTIME_EMBED_INSTANCE_H

#include "runtime/embed/port.h"

struct MrInstance {
    MrCaller caller;
    const MrProgram *program;
    MrOptions options;
    MrRun run;
    MrPlacement placement;
    MrCallerPort *ports; /* the inputs, and then the outputs */
    int32_t input_count, port_count;

    bool has_run;     /* that is whole, and so can be used or destroyed */
    bool is_fresh;    /* nothing has changed since the start of the stream */
    bool has_ended;   /* its run has, well or not */
    int failure;      /* the status of every call until a fresh start, or MR_OK */
    int64_t *firings; /* working space for `bound`: MR_BOUND_LISTS lists, by node */
    bool *is_fed;     /* by node */
};

enum { MR_BOUND_LISTS = 3 };

#endif
