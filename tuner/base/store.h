/* Calibrated profiles and tuning results, under $XDG_DATA_HOME/millrace. Each is a file of its own,
 * and is replaced in one step. One that is stale or damaged gets a warning and is ignored. */
#ifndef TUNER_BASE_STORE_H
#define TUNER_BASE_STORE_H

#include "mapper/profile/knobs.h"
#include "mapper/profile/prices.h"
#include "runtime/device/devices.h"

/* Waits until no other calibration or tuning runs, since each would spoil the other's times. Gives
 * a descriptor to close, or -1 after a message or a pending signal. */
int store_lock(Arena *arena);

const char *store_profile_path(Arena *arena, const MrDeviceInfo *device);
/* Returns whether the device has a calibrated profile that can be used. */
bool store_load_profile(Arena *arena, const MrDeviceInfo *device, Profile *profile);

/* What a tuning holds for, beside the device and its driver. */
typedef struct {
    const char *source;  /* the first file's absolute path */
    const char *program; /* a checksum of the text and the graph */
    const char *options;
} TuningKey;

typedef struct {
    Knobs knobs;
    bool uses_own_model; /* the device's profile, in place of the one that was given */
    double gain;         /* over the default, as it was measured */
} Tuning;

/* Adds a string for each stored file, which changes when the file does. */
void store_describe(Arena *arena, GPtrArray *descriptions);

bool store_has_tunings(Arena *arena);
const char *store_tuning_path(Arena *arena, const TuningKey *key, const MrDeviceInfo *device);
/* Gives the path of the file that it has read, or NULL if there is no tuning to follow. */
const char *store_load_tuning(Arena *arena, const TuningKey *key, const MrDeviceInfo *device,
                              Tuning *tuning);

/* These return false after a message. */
bool store_save_tuning(Arena *arena, const TuningKey *key, const MrDeviceInfo *device,
                       const Tuning *tuning);
bool store_write(const char *path, const char *text);

#endif
