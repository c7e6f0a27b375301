/* An entry is its checksum, its whole key and its data. Drivers and processors trust a binary
 * blindly, so nothing else may reach them. An entry is renamed into place, and its time of
 * modification is that of its last use. */
#include "runtime/drivers/cache.h"

#include "runtime/base/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_BYTES = 256 << 20, MOST_ENTRIES = 2000, HASH_DIGITS = 16 };

/* FNV-1a */
static uint64_t hash(const void *data, size_t size) {
    uint64_t value = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        value = (value ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return value;
}

static bool path_for(const char *kind, const char *key, char path[PATH_MAX]) {
    const char *cache = getenv("XDG_CACHE_HOME");
    const bool has_cache = cache && cache[0] == '/';
    const char *root = has_cache ? cache : getenv("HOME");
    return root && snprintf(path, PATH_MAX, "%s%s/millrace/%016" PRIx64 ".%s", root,
                            has_cache ? "" : "/.cache", hash(key, strlen(key)), kind) < PATH_MAX;
}

unsigned char *mr_cache_load(const char *kind, const char *key, size_t *size) {
    char path[PATH_MAX];
    FILE *file = path_for(kind, key, path) ? fopen(path, "rbe") : NULL;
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
    futimens(fileno(file), NULL);
    fclose(file);
    if (!is_whole) {
        free(entry);
        return NULL;
    }
    *size = length - key_size;
    return memmove(entry, entry + key_size, *size);
}

typedef struct {
    char name[48];
    int64_t bytes;
    double used_at;
} Entry;

static int compare_newness(const void *first, const void *second) {
    const double a = ((const Entry *)first)->used_at;
    const double b = ((const Entry *)second)->used_at;
    return (a < b) - (a > b);
}

/* What a killed process left half written counts as an entry, and so is removed in its turn. */
static bool describe_entry(DIR *folder, const char *name, Entry *entry) {
    struct stat status;
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS || name[HASH_DIGITS] != '.' ||
        strlen(name) >= sizeof entry->name || fstatat(dirfd(folder), name, &status, 0) != 0)
        return false;
    *entry = (Entry){.bytes = status.st_size,
                     (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec};
    memcpy(entry->name, name, strlen(name));
    return true;
}

/* Keeps the entries that were used last, up to the limits. */
static void trim(const char *path) {
    enum { MOST_SEEN = 2 * MOST_ENTRIES };
    DIR *folder = opendir(path);
    if (!folder)
        return;
    Entry *entries = MR_NEW(Entry, MOST_SEEN);
    int count = 0;
    for (const struct dirent *found = NULL; count < MOST_SEEN && (found = readdir(folder));)
        count += describe_entry(folder, found->d_name, &entries[count]);
    qsort(entries, count, sizeof *entries, compare_newness);
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += entries[i].bytes;
        if (i >= MOST_ENTRIES || bytes > MOST_BYTES)
            unlinkat(dirfd(folder), entries[i].name, 0);
    }
    free(entries);
    closedir(folder);
}

void mr_cache_store(const char *kind, const char *key, const unsigned char *data, size_t size) {
    char path[PATH_MAX];
    char temporary[PATH_MAX + 8];
    if (size > MOST_BYTES / 4 || !path_for(kind, key, path))
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!file)
        return;
    const uint64_t checksum = hash(data, size);
    const bool written = fwrite(&checksum, sizeof checksum, 1, file) == 1 &&
                         fwrite(key, strlen(key) + 1, 1, file) == 1 &&
                         fwrite(data, size, 1, file) == 1;
    if (fclose(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
    *strrchr(path, '/') = 0;
    trim(path);
}

char *mr_cache_key_of(const MrDeviceInfo *info, const char *options, const MrPlan *plan,
                      const char **text) {
    const char *prelude = plan->preludes[info->model.api];
    const size_t head = strlen(info->identity) + strlen(options) + 2;
    const size_t size = head + strlen(prelude) + strlen(plan->source) + 1;
    char *key = MR_NEW(char, size);
    snprintf(key, size, "%s\n%s\n%s%s", info->identity, options, prelude, plan->source);
    *text = key + head;
    return key;
}
