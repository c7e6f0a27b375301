/* Built kernels, objects and executables, kept in $XDG_CACHE_HOME/millrace. Those that have gone
 * unused longest make room for new ones. A cache that cannot be used is passed over. */
#ifndef RUNTIME_DRIVERS_CACHE_H
#define RUNTIME_DRIVERS_CACHE_H

#include "runtime/drivers/driver.h"

/* Returns what was stored under the key, for the caller to free; NULL if it is missing or damaged.
 * The kind is the extension of its file. */
unsigned char *mr_cache_load(const char *kind, const char *key, size_t *size);
void mr_cache_store(const char *kind, const char *key, const unsigned char *data, size_t size);

/* The key of a plan's kernels on a device, for the caller to free. It ends with their whole text,
 * prelude included, and `text` is set to that. */
char *mr_cache_key_of(const MrDeviceInfo *info, const char *options, const MrPlan *plan,
                      const char **text);

#endif
