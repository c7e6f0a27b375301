/* A library's caller may have its arrays on the card that computes a batch. Items then move between
 * a file's portion and the batch's mirror without crossing the link, and count as resident
 * (transfers.h). Narrow samples are converted on the way. */
#ifndef RUNTIME_LAUNCH_DEVICE_PORTIONS_H
#define RUNTIME_LAUNCH_DEVICE_PORTIONS_H

#include "runtime/launch/batch.h"

/* Whether the file has a portion on that device, in a coding that the device can take. */
bool mr_portion_is_on(const MrFile *file, const MrDevice *device);

/* These fail after a message. */

/* Makes the next so many scalars of an input's portion resident. */
bool mr_read_device_portion(MrFile *file, MrBatch *batch, int64_t count);
/* Brings down the history that the next batch needs of such an input. */
bool mr_fetch_portion_history(MrFile *file, MrBatch *batch);
/* Writes these positions of a writer's channel, which may be resident. */
bool mr_write_device_portion(MrFile *file, MrBatch *batch, MrRange positions);

#endif
