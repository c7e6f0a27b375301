/* The steps of a run, in order. An executable, a library and each rank of an MPI job take the same
 * ones. Everything that can go wrong before the first batch does so before an output is touched. */
#ifndef RUNTIME_RUN_RUN_H
#define RUNTIME_RUN_RUN_H

#include "runtime/state/state.h"

typedef int MrRunFunction(const MrProgram *program, const MrOptions *options);
/* Calls the function on a thread where filters can run, and gives its exit status. */
int mr_run_on_thread(const MrProgram *program, const MrOptions *options, MrRunFunction *function);
/* Sets the handling of denormals, for this thread and those that it starts. */
void mr_set_float_mode(const MrProgram *program);
void mr_run_create(MrRun *run, const MrProgram *program, const MrOptions *options);
bool mr_run_open_outputs(MrRun *run);
void mr_run_begin(MrRun *run);
/* Runs the program to its end, or in a library to its next pause. */
MrRunStatus mr_run_proceed(MrRun *run);
/* For a library. The first ends whatever is still at work after a thread has given up. The second
 * returns to the start of the stream, and keeps the devices and the memory. */
void mr_run_stop(MrRun *run);
void mr_run_rewind(MrRun *run);
void mr_run_end(MrRun *run);
/* Gives the exit status, which closing a file may change, or else exits with it. */
int mr_run_destroy(MrRun *run, int status);

/* Makes Ctrl-C and SIGTERM end these inputs, until it is called with NULL. */
void mr_catch_interrupts(MrFiles *files);
void mr_die_by(int number);

#endif
