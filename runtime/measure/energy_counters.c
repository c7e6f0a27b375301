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

/* A battery's sensor gives the machine's power only while the machine runs on it. */
static bool is_discharging(const MrCounter *battery) {
    char path[PATH_MAX];
    char word[LONGEST_WORD];
    snprintf(path, sizeof path, "%.*s/device/status",
             (int)(strrchr(battery->path, '/') - battery->path), battery->path);
    read_word(path, word);
    return strcmp(word, "Discharging") == 0;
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
    else if (counter->is_battery && !is_discharging(counter))
        counter->problem = "the machine does not run on this battery";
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

/* A chip's link to its device ends with the bus address. AMD's OpenCL leaves out the domain, so
 * that is not compared. A chip with no link may be any card. */
static bool is_in_use(const char *chip, const MrCards *cards) {
    char path[PATH_MAX];
    char device[PATH_MAX] = {0};
    if (readlink(path_in(path, chip, "device"), device, sizeof device - 1) < 0)
        return true;
    const char *last = strrchr(device, '/');
    const char *bus = strchr(last ? last : device, ':');
    for (int i = 0; i < cards->count; i++) {
        const char *used = strchr(cards->bus_addresses[i], ':');
        if (!used || (bus && strcmp(bus, used) == 0))
            return true;
    }
    return false;
}

/* Of AMD's graphics, only an APU has a north bridge, and its power includes the processor's. */
static MrCoverage coverage_of(const char *chip, const char *name) {
    char path[PATH_MAX];
    char label[LONGEST_WORD];
    read_word(path_in(path, chip, "in1_label"), label);
    if (strcmp(name, "amdgpu") == 0)
        return strcmp(label, "vddnb") == 0 ? MR_COVERS_PROCESSOR : MR_COVERS_CARD;
    return strcmp(name, "i915") == 0 || strcmp(name, "xe") == 0 ? MR_COVERS_CARD
           : strcmp(name, "power_meter") == 0                   ? MR_COVERS_MACHINE
                                                                : MR_COVERS_PROCESSOR;
}

/* Sensors other than a graphics card's may cover the processor too, so they only replace RAPL. A
 * charger's would include what goes into the battery. */
static void add_chip(MrCounters *counters, const char *chip, const MrCards *cards, bool has_rapl) {
    static const char *const files[] = {"energy1_input", "power1_average", "power1_input"};
    char path[PATH_MAX];
    char name[LONGEST_WORD];
    char supply[LONGEST_WORD];
    read_word(path_in(path, chip, "name"), name);
    read_word(path_in(path, chip, "device/type"), supply);
    const bool is_battery = strcmp(supply, "Battery") == 0;
    const MrCoverage coverage = is_battery ? MR_COVERS_MACHINE : coverage_of(chip, name);
    if ((coverage == MR_COVERS_CARD ? !is_in_use(chip, cards) : has_rapl) ||
        strcmp(supply, "Mains") == 0 || strcmp(supply, "USB") == 0)
        return;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (access(path_in(path, chip, files[i]), F_OK) != 0)
            continue;
        MrCounter *counter =
            add(counters, i ? MR_COUNTS_MICROWATTS : MR_COUNTS_MICROJOULES, name, chip, files[i]);
        if (counter) {
            counter->coverage = coverage;
            counter->is_battery = is_battery;
        }
        return;
    }
}

static void find_hwmon(MrCounters *counters, const MrCards *cards, bool has_rapl) {
    glob_t chips = list_folders("hwmon/hwmon*");
    for (size_t i = 0; i < chips.gl_pathc; i++)
        add_chip(counters, chips.gl_pathv[i], cards, has_rapl);
    globfree(&chips);
}

static void find_nvml(MrCounters *counters, const MrCards *cards) {
    void *library = cards->count ? dlopen("libnvidia-ml.so.1", RTLD_NOW) : NULL;
    if (!library)
        return;
    int (*start)(void) = dlsym(library, "nvmlInit_v2");
    int (*count_cards)(unsigned *) = dlsym(library, "nvmlDeviceGetCount_v2");
    int (*get_card)(unsigned, void **) = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    int (*find_card)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    counters->read_card = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    if (!start || !count_cards || !get_card || !find_card || !counters->read_card || start() != 0) {
        dlclose(library);
        return;
    }
    counters->nvml = library;
    unsigned count = 0;
    count_cards(&count);
    for (unsigned i = 0; i < count && counters->count < MR_MOST_COUNTERS; i++) {
        void *card = NULL;
        get_card(i, &card);
        bool is_used = false;
        for (int j = 0; j < cards->count; j++) {
            const char *address = cards->bus_addresses[j];
            void *used = NULL;
            is_used |= !address[0] || (find_card(address, &used) == 0 && used == card);
        }
        if (!is_used)
            continue;
        MrCounter *counter = &counters->list[counters->count++];
        *counter = (MrCounter){.kind = MR_COUNTS_BY_NVML, .coverage = MR_COVERS_CARD, .card = card};
        snprintf(counter->name, sizeof counter->name, "nvml card %u", i);
    }
}

void mr_counters_find(MrCounters *counters, const MrCards *cards) {
    find_hwmon(counters, cards, find_rapl(counters));
    find_nvml(counters, cards);
}

void mr_counters_close(MrCounters *counters) {
    if (!counters->nvml)
        return;
    int (*stop)(void) = dlsym(counters->nvml, "nvmlShutdown");
    if (stop)
        stop();
    dlclose(counters->nvml);
}
