#include "runtime/launch/device_portions.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"
#include "runtime/launch/transfers.h"

bool mr_portion_is_on(const MrFile *file, const MrDevice *device) {
    return file->portion && file->portion->card && device &&
           device->info.id == file->portion->card &&
           (file->coding == MR_CODING_WORDS ||
            (mr_file_words(file) == 1 && mr_is_packable(file->coding) && device->converters[0]));
}

static bool check(const MrBatch *batch, const MrDeviceError *error) {
    return !mr_is_error(error) ||
           mr_error("%s failed with %s", batch->memory->device->info.model.name, error->text);
}

/* Moves the next scalars between the portion and the mirror, and waits for that. Clipped samples
 * are counted where the next launch's header goes, so the count is dropped. */
static bool move(MrFile *file, MrBatch *batch, int64_t count) {
    MrPortion *portion = file->portion;
    const MrDevice *device = batch->memory->device;
    const MrRange places = mr_batch_places(batch, file->node->channels[0],
                                           (MrRange){portion->position, portion->position + count});
    MrDeviceError error = {0};
    MrBuffer *mirror = mr_batch_memory_mirror(batch->memory, &error);
    const MrCommand command = {.queue = mr_batch_memory_queue(batch->memory, &error)};
    MrBuffer *foreign = device->driver->create_buffer(
        device->context, MR_BUFFER_FOREIGN, 0, mr_portion_at(file, portion->position), &error);
    if (file->coding == MR_CODING_WORDS)
        device->driver->copy(command,
                             (MrCopy){mirror, sizeof(MrScalar) * places.begin,
                                      sizeof(MrScalar) * count, NULL, file->is_output, foreign},
                             &error);
    else
        mr_launch_conversion(device, command, device->converters[file->is_output], mirror,
                             &(MrConversion){file->coding, mr_holds_floats(file), file->is_output,
                                             places, .foreign = foreign},
                             &error);
    device->driver->finish(command.queue, &error);
    mr_device_release(device, MR_BUFFER, foreign);
    portion->position += mr_is_error(&error) ? 0 : count;
    return check(batch, &error);
}

static bool fetch(const MrFile *file, MrBatch *batch, MrRange positions) {
    MrDeviceError error = {0};
    mr_fetch_resident(batch, file->node->channels[0], positions, &error);
    return check(batch, &error);
}

bool mr_read_device_portion(MrFile *file, MrBatch *batch, int64_t count) {
    const MrRange positions = {file->portion->position, file->portion->position + count};
    batch->resident[file->node->channels[0]] = (MrResident){true, positions, positions};
    return move(file, batch, count);
}

bool mr_fetch_portion_history(MrFile *file, MrBatch *batch) {
    const int32_t channel = file->node->channels[0];
    return fetch(file, batch, (MrRange){batch->keep[channel], batch->ends[channel]});
}

/* What does not fit in the portion, or was never on the device, goes by way of the host. */
static bool write_from_host(MrFile *file, MrBatch *batch, MrRange positions) {
    return fetch(file, batch, positions) && mr_write_positions(file, batch, positions);
}

bool mr_write_device_portion(MrFile *file, MrBatch *batch, MrRange positions) {
    const MrRange direct = mr_overlap(mr_overlap(positions, file->portion->span),
                                      batch->resident[file->node->channels[0]].missing);
    if (direct.begin == direct.end)
        return write_from_host(file, batch, positions);
    return write_from_host(file, batch, (MrRange){positions.begin, direct.begin}) &&
           move(file, batch, direct.end - direct.begin) &&
           write_from_host(file, batch, (MrRange){direct.end, positions.end});
}
