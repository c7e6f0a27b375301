/* Reads and writes profiles: the JSON files that give a device's size and its prices. */
#ifndef MAPPER_PROFILE_PROFILE_H
#define MAPPER_PROFILE_PROFILE_H

#include "mapper/profile/prices.h"
#include "support/arena.h"

#include <jansson.h>

/* Takes the name of a shipped profile, or a path. Reports a failure on the stream. */
bool mapper_read_profile(Arena *arena, const char *name, Profile *profile, FILE *errors);

/* Returns NULL and says what is wrong, if the file cannot be read or is not JSON. */
json_t *mapper_load_json(Arena *arena, const char *path, const char **problem);

/* Returns what is wrong, or NULL. Warns on the stream of keys that mean nothing. */
const char *mapper_parse_profile(Arena *arena, const char *name, json_t *document, Profile *profile,
                                 FILE *warnings);

/* Without `sources`. Figures that are 0 are left out. */
json_t *mapper_describe_profile(Arena *arena, const Profile *profile);

/* For a listed device. What its driver does not report comes from the shipped profile that names
 * it, or else is assumed. */
Profile mapper_profile_of(Arena *arena, const MrDeviceModel *model);

/* To the mapper, the host is a CPU. It takes the prices of another CPU, unless that is NULL. */
Profile mapper_host_profile(const MrDeviceModel *model, const Profile *prices);

#endif
