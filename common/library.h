/* What the generated code of a library calls in the run time. common/instance.h describes it. */
#ifndef COMMON_LIBRARY_H
#define COMMON_LIBRARY_H

#include "common/instance.h"
#include "common/program.h"

/* `ports` has the ids of the readers and then of the writers, in the order of the description. */
int mr_instance_create(const MrProgram *program, const int32_t *ports, MrInstance **instance,
                       const MrSettings *settings);
void mr_instance_destroy(MrInstance *instance);
int mr_instance_run(MrInstance *instance, MrChunk *inputs, MrChunk *outputs, int flags);
int mr_instance_bound(const MrInstance *instance, const MrChunk *inputs, MrChunk *outputs,
                      int flags);
int mr_instance_send(MrInstance *instance, const char *call);
int mr_instance_reset(MrInstance *instance);
void mr_instance_interrupt(MrInstance *instance);
const char *mr_instance_message(const MrInstance *instance);
size_t mr_instance_backlog(const MrInstance *instance, int32_t input);

#endif
