/* Packing: a file's 8- or 16-bit samples cross to and from a GPU as they are, and are converted
 * there. That saves a half or three quarters of the transfer, and the host's pass over them. */
#ifndef RUNTIME_LAUNCH_PACKING_H
#define RUNTIME_LAUNCH_PACKING_H

#include "runtime/launch/batch.h"

static inline bool mr_is_packable(MrCoding coding) {
    return coding == MR_CODING_S16 || coding == MR_CODING_S8 || coding == MR_CODING_U8;
}

/* Whether a device with memory of its own would convert any. */
bool mr_files_may_pack(const MrFiles *files);
/* The region whose launches could convert the file's samples, or -1. */
int32_t mr_packing_region(const MrFile *file);

/* Scalars of a batch's items that a channel needs for so many samples. */
int64_t mr_packed_length(const MrPacked *packed, int64_t count);
void *mr_packed_sample(const MrBatch *batch, int32_t channel, int64_t position);

/* Notes that these positions of an input were read as samples. It packs the history before them
 * too, which the view has as scalars. */
void mr_pack_input(MrBatch *batch, int32_t channel, MrRange read);
/* Adds a packed channel's conversion to a launch that uses those positions, with up to two
 * transfers. Returns the positions that then need not cross as scalars. */
MrRange mr_pack_channel(MrBatch *batch, const MrProgram *program, int32_t channel, MrRange used,
                        MrLaunch *launch);

/* Makes sure that a view holds these positions of an input as scalars. */
void mr_unpack(const MrBatch *batch, int32_t channel, MrRange positions);
/* Undoes the packing of a region's channels, when the host must compute the region after all. */
void mr_unpack_region(MrBatch *batch, const MrProgram *program, int32_t region);

/* Writes these positions of a writer's channel, however the batch holds them. */
bool mr_write_positions(MrFile *file, const MrBatch *batch, MrRange positions);

#endif
