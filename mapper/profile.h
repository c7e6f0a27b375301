/* Device models from JSON profiles. */
#ifndef MAPPER_PROFILE_H
#define MAPPER_PROFILE_H

#include "common/device.h"

/* Takes the name of a shipped profile, or a path. Reports a failure on the stream. */
bool mapper_read_profile(const char *name, MrDeviceModel *model, FILE *errors);

/* One core running plain C. */
MrDeviceModel mapper_host_model(void);

#endif
