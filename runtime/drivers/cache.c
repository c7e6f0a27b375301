/* An entry is its checksum, its whole key and its data. Drivers trust a binary blindly, so nothing
 * else may reach them. */
#include "runtime/drivers/cache.h"

#include "runtime/base/support.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* FNV-1a */
static uint64_t hash(const void *data, size_t size) {
    uint64_t value = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        value = (value ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return value;
}

static bool path_for(const char *key, char path[PATH_MAX]) {
    const char *cache = getenv("XDG_CACHE_HOME");
    const bool has_cache = cache && cache[0] == '/';
    const char *root = has_cache ? cache : getenv("HOME");
    return root && snprintf(path, PATH_MAX, "%s%s/millrace/%016" PRIx64 ".kernels", root,
                            has_cache ? "" : "/.cache", hash(key, strlen(key))) < PATH_MAX;
}

unsigned char *mr_cache_load(const char *key, size_t *size) {
    char path[PATH_MAX];
    FILE *file = path_for(key, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    struct stat status;
    uint64_t checksum = 0;
    const size_t key_size = strlen(key) + 1;
    const size_t length =
        fstat(fileno(file), &status) == 0 && (size_t)status.st_size > sizeof checksum + key_size
            ? status.st_size - sizeof checksum
            : 0;
    unsigned char *entry = MR_NEW(unsigned char, length);
    const bool is_whole = length && fread(&checksum, sizeof checksum, 1, file) == 1 &&
                          fread(entry, length, 1, file) == 1 && memcmp(entry, key, key_size) == 0 &&
                          hash(entry + key_size, length - key_size) == checksum;
    fclose(file);
    if (!is_whole) {
        free(entry);
        return NULL;
    }
    *size = length - key_size;
    return memmove(entry, entry + key_size, *size);
}

void mr_cache_store(const char *key, const unsigned char *data, size_t size) {
    char path[PATH_MAX];
    char temporary[PATH_MAX + 8];
    if (!path_for(key, path))
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int descriptor = mkstemp(temporary);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!file)
        return;
    const uint64_t checksum = hash(data, size);
    const bool written = fwrite(&checksum, sizeof checksum, 1, file) == 1 &&
                         fwrite(key, strlen(key) + 1, 1, file) == 1 &&
                         fwrite(data, size, 1, file) == 1;
    if (fclose(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
}
