/* What crosses the link to a device with memory of its own. A batch has a mirror there, with the
 * same layout, which all its launches share. So a channel from one region's kernels to another's
 * stays in the mirror, and is said to be resident. Only the history for the next batch comes down,
 * since that may go to another device, and the host fetches what else it turns out to need. */
#ifndef RUNTIME_LAUNCH_TRANSFERS_H
#define RUNTIME_LAUNCH_TRANSFERS_H

#include "runtime/launch/batch.h"

/* Adds transfers and conversions to a region's launch. `used` has, by channel, the positions that
 * it reads or gives. There must be room for four transfers and a conversion for each port. */
void mr_list_transfers(MrBatch *batch, const MrProgram *program, int32_t region,
                       const MrRange *used, MrLaunch *launch);

/* Notes that a launch has given these positions of a channel that stays. Returns those that need
 * not come down. */
MrRange mr_leave_resident(MrBatch *batch, int32_t channel, MrRange used);
/* Makes sure that a channel's view holds these positions. */
void mr_fetch_resident(MrBatch *batch, int32_t channel, MrRange positions, MrDeviceError *error);
/* Gives up what a region has left on the device, when the host is to compute it after all. Returns
 * whether the views lacked any of it. */
bool mr_forget_resident(MrBatch *batch, const MrProgram *program, int32_t region);

#endif
