#include "tuner/base/store.h"

#include "config.h"
#include "mapper/profile/profile.h"
#include "runtime/base/support.h"
#include "tuner/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TUNING_VERSION = 1, NAME_DIGITS = 24, LOCK_POLL_MICROSECONDS = 100000 };

static const char *path_of(Arena *arena, const char *name) {
    return arena_format(arena, "%s/millrace/%s", g_get_user_data_dir(), name);
}

int store_lock(Arena *arena) {
    const char *folder = path_of(arena, "");
    const int lock = g_mkdir_with_parents(folder, 0700) == 0 && access(folder, W_OK) == 0
                         ? open(folder, O_RDONLY | O_CLOEXEC)
                         : -1;
    if (lock < 0) {
        mr_error("cannot store results in %s: %s", folder, strerror(errno));
        return -1;
    }
    for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        if (tries == 0)
            mr_note("waiting for another calibration or tuning to end");
        if (child_is_interrupted()) {
            close(lock);
            return -1;
        }
        g_usleep(LOCK_POLL_MICROSECONDS);
    }
    return lock;
}

bool store_write(const char *path, const char *text) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) failure = NULL;
    g_mkdir_with_parents(folder, 0700);
    return g_file_set_contents_full(path, text, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0666, &failure) ||
           mr_error("%s", failure->message);
}

/* JSON holds only UTF-8. */
static const char *valid(Arena *arena, const char *text) {
    g_autofree char *made = g_utf8_make_valid(text, -1);
    return arena_format(arena, "%s", made);
}

static bool holds(Arena *arena, const json_t *document, const char *key, const char *text) {
    return g_strcmp0(json_string_value(json_object_get(document, key)), valid(arena, text)) == 0;
}

/* A card has other figures under each driver. OpenCL's files came first, and have no mark. */
static const char *mark_of(const MrDeviceInfo *device) {
    return device->model.api == MR_API_CUDA ? "-cuda" : "";
}

const char *store_profile_path(Arena *arena, const MrDeviceInfo *device) {
    char *name = arena_format(arena, "%.200s", device->model.name);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '-');
    return path_of(arena, arena_format(arena, "profiles/%s%s.json", name, mark_of(device)));
}

bool store_load_profile(Arena *arena, const MrDeviceInfo *device, Profile *profile) {
    const char *path = store_profile_path(arena, device);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return false;
    const char *problem = NULL;
    json_t *document = mapper_load_json(arena, path, &problem);
    if (document)
        problem = mapper_parse_profile(arena, path, document, profile, stderr);
    const bool is_stale =
        json_object_get(document, "driver") && !holds(arena, document, "driver", device->identity);
    json_decref(document);
    profile->model.api = device->model.api;
    if (problem)
        mr_warning("the profile %s is damaged, and is ignored: %s", path, problem);
    else if (is_stale)
        mr_warning("the profile %s is stale, and is ignored: it was measured with another %s; "
                   "--calibrate renews it",
                   path, device->model.kind == MR_DEVICE_HOST ? "processor" : "driver");
    return !problem && !is_stale;
}

void store_describe(Arena *arena, GPtrArray *descriptions) {
    static const char *const folders[] = {"profiles", "tunings"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        const char *folder = path_of(arena, folders[i]);
        g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
        struct stat status;
        for (const char *name = NULL; files && (name = g_dir_read_name(files));)
            if (stat(arena_format(arena, "%s/%s", folder, name), &status) == 0)
                g_ptr_array_add(descriptions,
                                arena_format(arena, "%s %ld.%09ld", name, status.st_mtim.tv_sec,
                                             status.st_mtim.tv_nsec));
    }
}

bool store_has_tunings(Arena *arena) {
    return g_file_test(path_of(arena, "tunings"), G_FILE_TEST_IS_DIR);
}

const char *store_tuning_path(Arena *arena, const TuningKey *key, const MrDeviceInfo *device) {
    g_autofree char *sum = g_compute_checksum_for_string(
        G_CHECKSUM_SHA256,
        arena_format(arena, "%s\n%s\n%s", key->program, key->options, device->model.name), -1);
    return path_of(arena,
                   arena_format(arena, "tunings/%.*s%s.json", NAME_DIGITS, sum, mark_of(device)));
}

static bool is_of_this_release(Arena *arena, const json_t *document) {
    return holds(arena, document, "compiler", PACKAGE_VERSION);
}

/* Returns what is wrong, or NULL. */
static const char *parse_tuning(Arena *arena, json_t *document, Tuning *tuning) {
    int version = 0;
    int uses_own_model = 0;
    const char *text = NULL;
    const char *knobs = NULL;
    json_error_t error;
    *tuning = (Tuning){0};
    if (json_unpack_ex(document, &error, 0, "{si ss ss ss ss ss ss sb sF}", "version", &version,
                       "program", &text, "options", &text, "device", &text, "driver", &text,
                       "compiler", &text, "knobs", &knobs, "own_model", &uses_own_model, "gain",
                       &tuning->gain) != 0)
        return arena_format(arena, "%s", error.text);
    tuning->uses_own_model = uses_own_model;
    if (version != TUNING_VERSION)
        return "its \"version\" is not one that this release knows";
    /* Another release may have had other knobs. Those that this one has are followed. */
    const char *problem = knobs_parse(arena, knobs, &tuning->knobs);
    return is_of_this_release(arena, document) ? problem : NULL;
}

/* A program's checksum covers the built-in library, which changes between releases. So another
 * release's tuning also holds if the source has not been written since. */
static bool is_of_program(Arena *arena, const char *path, const json_t *document,
                          const TuningKey *key) {
    struct stat source;
    struct stat tuning;
    return holds(arena, document, "program", key->program) ||
           (!is_of_this_release(arena, document) && holds(arena, document, "source", key->source) &&
            stat(key->source, &source) == 0 && stat(path, &tuning) == 0 &&
            source.st_mtime <= tuning.st_mtime);
}

static const char *why_stale(Arena *arena, const char *path, const json_t *document,
                             const TuningKey *key, const MrDeviceInfo *device) {
    return !is_of_program(arena, path, document, key)         ? "the program has changed"
           : !holds(arena, document, "options", key->options) ? "it was made with other options"
           : !holds(arena, document, "device", device->model.name)
               ? "it was made for another device"
           : !holds(arena, document, "driver", device->identity) ? "the driver has changed"
                                                                 : NULL;
}

/* A tuning under another checksum is found by the source's path. Gives the latest, or NULL. */
static const char *find_earlier(Arena *arena, const TuningKey *key, const MrDeviceInfo *device) {
    const char *folder = path_of(arena, "tunings");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    const char *ending = arena_format(arena, "%s.json", mark_of(device));
    const char *latest = NULL;
    time_t latest_time = 0;
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
        const char *path = arena_format(arena, "%s/%s", folder, name);
        const bool is_of_driver =
            strlen(name) > NAME_DIGITS && g_str_equal(name + NAME_DIGITS, ending);
        json_t *document = is_of_driver ? json_load_file(path, 0, NULL) : NULL;
        struct stat status;
        if (holds(arena, document, "source", key->source) &&
            holds(arena, document, "options", key->options) &&
            holds(arena, document, "device", device->model.name) && stat(path, &status) == 0 &&
            status.st_mtime >= latest_time) {
            latest = path;
            latest_time = status.st_mtime;
        }
        json_decref(document);
    }
    return latest;
}

const char *store_load_tuning(Arena *arena, const TuningKey *key, const MrDeviceInfo *device,
                              Tuning *tuning) {
    const char *path = store_tuning_path(arena, key, device);
    path = g_file_test(path, G_FILE_TEST_EXISTS) ? path : find_earlier(arena, key, device);
    if (!path)
        return NULL;
    const char *problem = NULL;
    json_t *document = mapper_load_json(arena, path, &problem);
    if (document)
        problem = parse_tuning(arena, document, tuning);
    const char *staleness = problem ? NULL : why_stale(arena, path, document, key, device);
    json_decref(document);
    if (problem)
        mr_warning("the tuning %s is damaged, and is ignored: %s", path, problem);
    if (staleness)
        mr_warning("the tuning %s is stale, and is ignored: %s; tune again, or delete it", path,
                   staleness);
    return problem || staleness ? NULL : path;
}

bool store_save_tuning(Arena *arena, const TuningKey *key, const MrDeviceInfo *device,
                       const Tuning *tuning) {
    json_t *document = json_pack(
        "{si ss ss ss ss ss ss ss sb sf}", "version", TUNING_VERSION, "source",
        valid(arena, key->source), "program", key->program, "options", valid(arena, key->options),
        "device", valid(arena, device->model.name), "driver", valid(arena, device->identity),
        "compiler", PACKAGE_VERSION, "knobs", knobs_format(arena, &tuning->knobs), "own_model",
        tuning->uses_own_model, "gain", tuning->gain);
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    const bool is_saved =
        store_write(store_tuning_path(arena, key, device), arena_format(arena, "%s\n", text));
    free(text);
    json_decref(document);
    return is_saved;
}
