/* This machine's devices, and the profiles that a build is for. */
#ifndef DRIVER_MACHINE_H
#define DRIVER_MACHINE_H

#include "driver/options/options.h"
#include "runtime/device/devices.h"

/* Looking for devices takes time, so it waits until they are wanted. */
typedef struct {
    Arena *arena;
    bool is_listed;
    int count;
    const MrDeviceInfo *devices;
    Profile *profiles; /* of each; calibrated where it has been */
    MrDeviceInfo host;
    const Profile *own_host_profile, *host_profile; /* the latter may follow --profile */
} Machine;

void machine_list(Machine *machine);

/* By a value of --device other than auto. Gives NULL after a message. */
const MrDeviceInfo *machine_find(Machine *machine, const char *wanted);

/* Profiles: those that are named or else, with `wants_devices`, this machine's, and then a generic
 * CPU and GPU. The host takes after the first CPU that is named, if there is one. Gives NULL after
 * a message. */
GPtrArray *machine_choose_profiles(Machine *machine, const Options *options, bool wants_devices);

#endif
