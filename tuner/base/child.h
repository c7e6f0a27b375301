/* Candidates run in child processes, which never outlive the tuner. */
#ifndef TUNER_BASE_CHILD_H
#define TUNER_BASE_CHILD_H

#include "support/arena.h"

#include <stdbool.h>

/* Holds back Ctrl-C and the requests to end, in this thread and in the threads and processes that
 * it starts, so that the tuner can stop in good order. */
void child_hold_signals(void);
bool child_is_interrupted(void);
/* Drops a Ctrl-C, which only ends the search. Another signal now ends the process. */
void child_release_signals(void);

typedef enum { CHILD_SUCCEEDED, CHILD_FAILED, CHILD_TIMED_OUT, CHILD_INTERRUPTED } ChildEnd;

typedef struct {
    ChildEnd end;
    const char *problem; /* how it failed */
} ChildResult;

/* It runs in the folder, with its kernel cache there. `printed` takes its standard output. */
ChildResult child_run(Arena *arena, const char *folder, char **words, const char *printed,
                      double seconds);

#endif
