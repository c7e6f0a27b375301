/* Finds the counters that do not overlap, and reads them. */
#include "runtime/measure/energy.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_WORD = 48 };

/* Returns what went wrong, or NULL. */
static const char *read_word(const char *path, char word[LONGEST_WORD]) {
    word[0] = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == EACCES ? "no permission to read it" : "it cannot be read";
    const bool is_read = fscanf(file, "%47s", word) == 1;
    fclose(file);
    return is_read ? NULL : "it cannot be read";
}

static const char *path_in(char path[PATH_MAX], const char *folder, const char *name) {
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return path;
}

double mr_counter_read(const MrCounters *counters, MrCounter *counter) {
    if (counter->kind == MR_COUNTS_BY_NVML) {
        unsigned long long millijoules = 0;
        if (!counter->card || counters->read_card(counter->card, &millijoules) != 0)
            counter->problem = "NVML gives no energy for it";
        return 1000 * (double)millijoules;
    }
    char word[LONGEST_WORD];
    const char *problem = read_word(counter->path, word);
    char *end = word;
    const double value = strtod(word, &end);
    if (problem || *end || !isfinite(value) || value < 0)
        counter->problem = problem ? problem : "it holds no number";
    return value;
}

/* Gives NULL if there are too many. */
static MrCounter *add(MrCounters *counters, MrCounterKind kind, const char *label,
                      const char *folder, const char *file) {
    if (counters->count == MR_MOST_COUNTERS)
        return NULL;
    MrCounter *counter = &counters->list[counters->count++];
    *counter = (MrCounter){.kind = kind};
    snprintf(counter->name, sizeof counter->name, "%s %s", strrchr(folder, '/') + 1, label);
    path_in(counter->path, folder, file);
    return counter;
}

/* The root is matched by no pattern, since it may hold any character. */
static glob_t list_folders(const char *pattern) {
    const char *root = getenv("MILLRACE_SYSFS");
    char quoted[2 * PATH_MAX];
    size_t length = 0;
    for (const char *c = root ? root : "/sys"; *c && length < PATH_MAX; c++) {
        if (strchr("*?[\\", *c))
            quoted[length++] = '\\';
        quoted[length++] = *c;
    }
    snprintf(quoted + length, PATH_MAX - 1, "/class/%s", pattern);
    glob_t found = {0};
    glob(quoted, 0, NULL, &found);
    return found;
}

/* A package covers its cores and its graphics, but not its memory. Returns whether one can be read.
 */
static bool find_rapl(MrCounters *counters) {
    glob_t zones = list_folders("powercap/intel-rapl:*");
    bool is_readable = false;
    for (size_t i = 0; i < zones.gl_pathc; i++) {
        char path[PATH_MAX];
        char word[LONGEST_WORD];
        read_word(path_in(path, zones.gl_pathv[i], "name"), word);
        MrCounter *counter =
            strncmp(word, "package", strlen("package")) == 0 || strcmp(word, "dram") == 0
                ? add(counters, MR_COUNTS_MICROJOULES, word, zones.gl_pathv[i], "energy_uj")
                : NULL;
        if (!counter)
            continue;
        read_word(path_in(path, zones.gl_pathv[i], "max_energy_range_uj"), word);
        counter->range = strtod(word, NULL);
        mr_counter_read(counters, counter);
        is_readable |= !counter->problem;
    }
    globfree(&zones);
    return is_readable;
}

/* Sensors other than a graphics card's may cover the processor too, so they only replace RAPL. */
static void find_hwmon(MrCounters *counters, bool has_rapl) {
    static const char *const files[] = {"energy1_input", "power1_average", "power1_input"};
    glob_t chips = list_folders("hwmon/hwmon*");
    for (size_t i = 0; i < chips.gl_pathc; i++) {
        char path[PATH_MAX];
        char name[LONGEST_WORD];
        read_word(path_in(path, chips.gl_pathv[i], "name"), name);
        const bool is_graphics =
            strcmp(name, "amdgpu") == 0 || strcmp(name, "i915") == 0 || strcmp(name, "xe") == 0;
        if (has_rapl && !is_graphics)
            continue;
        for (size_t j = 0; j < sizeof files / sizeof *files; j++) {
            if (access(path_in(path, chips.gl_pathv[i], files[j]), F_OK) != 0)
                continue;
            MrCounter *counter = add(counters, j ? MR_COUNTS_MICROWATTS : MR_COUNTS_MICROJOULES,
                                     name, chips.gl_pathv[i], files[j]);
            if (counter)
                counter->coverage = is_graphics                        ? MR_COVERS_CARD
                                    : strcmp(name, "power_meter") == 0 ? MR_COVERS_MACHINE
                                                                       : MR_COVERS_PROCESSOR;
            break;
        }
    }
    globfree(&chips);
}

static void find_nvml(MrCounters *counters) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return;
    int (*start)(void) = dlsym(library, "nvmlInit_v2");
    int (*count_cards)(unsigned *) = dlsym(library, "nvmlDeviceGetCount_v2");
    int (*get_card)(unsigned, void **) = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    counters->read_card = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    if (!start || !count_cards || !get_card || !counters->read_card || start() != 0) {
        dlclose(library);
        return;
    }
    counters->nvml = library;
    unsigned count = 0;
    count_cards(&count);
    for (unsigned i = 0; i < count && counters->count < MR_MOST_COUNTERS; i++) {
        MrCounter *counter = &counters->list[counters->count++];
        *counter = (MrCounter){.kind = MR_COUNTS_BY_NVML, .coverage = MR_COVERS_CARD};
        snprintf(counter->name, sizeof counter->name, "nvml card %u", i);
        get_card(i, &counter->card);
    }
}

void mr_counters_find(MrCounters *counters) {
    find_hwmon(counters, find_rapl(counters));
    find_nvml(counters);
}

void mr_counters_close(MrCounters *counters) {
    if (!counters->nvml)
        return;
    int (*stop)(void) = dlsym(counters->nvml, "nvmlShutdown");
    if (stop)
        stop();
    dlclose(counters->nvml);
}
