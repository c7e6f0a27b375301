#include "tuner/calibrate/calibrate.h"

#include "mapper/profile/profile.h"
#include "runtime/base/support.h"
#include "tuner/base/statistics.h"
#include "tuner/calibrate/calibration.h"

#include <string.h>

static MrDeviceModel starting_model(const MrDeviceModel *queried, int64_t units,
                                    const Profile *sheet) {
    MrDeviceModel model = sheet ? sheet->model : *queried;
    memcpy(model.name, queried->name, sizeof model.name);
    model.api = queried->api;
    model.compute_units = units;
    /* A shipped profile has only the local memory that every driver of its card gives. */
    model.local_memory_bytes = mr_names_device(model.device_names, queried->name)
                                   ? queried->local_memory_bytes
                                   : mr_min(model.local_memory_bytes, queried->local_memory_bytes);
    model.max_work_group_size = mr_min(model.max_work_group_size, queried->max_work_group_size);
    model.constant_memory_bytes =
        mr_min(model.constant_memory_bytes, queried->constant_memory_bytes);
    return model;
}

static double median_at(const Profile *rounds, size_t offset, bool is_whole) {
    double values[CALIBRATION_ROUNDS];
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        const void *value = (const char *)&rounds[round] + offset;
        values[round] = is_whole ? (double)*(const int64_t *)value : *(const double *)value;
    }
    return tuner_median(values, CALIBRATION_ROUNDS);
}

static bool run_rounds(ProbeDevice *device, Profile *profile) {
    Probes *probes = probes_prepare(device);
    Profile rounds[CALIBRATION_ROUNDS] = {0};
    for (int round = 0; round < CALIBRATION_ROUNDS && !mr_is_error(&device->error); round++) {
        mr_note("round %d of %d: arithmetic, memory, barriers, launches, transfers and files",
                round + 1, CALIBRATION_ROUNDS);
        probes_run(probes, &rounds[round]);
        if (!calibration_time_system(&rounds[round]))
            return false;
    }
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        profile->device[figure] =
            median_at(rounds, offsetof(Profile, device) + figure * sizeof(double), false);
        profile->host[figure] =
            median_at(rounds, offsetof(Profile, host) + figure * sizeof(double), false);
    }
    profile->model.memory_gb_per_second =
        (int64_t)median_at(rounds, offsetof(Profile, model.memory_gb_per_second), true);
    profile->model.transfer_gb_per_second =
        (int64_t)median_at(rounds, offsetof(Profile, model.transfer_gb_per_second), true);
    return true;
}

static void report_overlap(const json_t *checks) {
    size_t index = 0;
    const json_t *check = NULL;
    json_array_foreach(checks, index, check) {
        const json_t *groups = json_object_get(check, "groups");
        mr_note("%lld and %lld groups: overlap %s, predicted to take %.2f of their time apart, "
                "measured %.2f",
                json_integer_value(json_array_get(groups, 0)),
                json_integer_value(json_array_get(groups, 1)),
                json_string_value(json_object_get(check, "overlap")),
                json_real_value(json_object_get(check, "predicted")),
                json_real_value(json_object_get(check, "measured")));
    }
}

/* A CPU has no use for the sizes of a GPU's units. */
static json_t *list_sources(json_t *document, const Profile *profile, const Profile *sheet) {
    static const char *const queried[] = {"compute_units",       "local_memory_bytes",
                                          "max_work_group_size", "constant_memory_bytes",
                                          "host_cores",          NULL};
    json_t *sources = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(document, next, key, value) {
        const bool is_of_units = strstr(key, "_per_") && !strstr(key, "_gb_");
        if (!json_is_number(value) || g_str_equal(key, "version"))
            continue;
        if (is_of_units && profile->model.kind == MR_DEVICE_CPU) {
            json_object_del(document, key);
            continue;
        }
        const char *source = g_strv_contains(queried, key)                               ? "queried"
                             : g_str_equal(key, mapper_figure_key(FIGURE_DOUBLE_FACTOR)) ? "assumed"
                             : json_is_real(value) || strstr(key, "_gb_") ? "measured"
                             : sheet       ? "from the profile that was given"
                             : is_of_units ? "assumed from what the driver reports"
                                           : "queried";
        json_object_set_new(sources, key, json_string(source));
    }
    return sources;
}

static const char *describe(Arena *arena, const MrDeviceInfo *info, const Profile *profile,
                            const Profile *sheet, json_t *checks) {
    json_t *document = mapper_describe_profile(arena, profile);
    json_t *sources = list_sources(document, profile, sheet);
    for (Figure figure = FIGURE_IDLE_WATTS; sheet && figure <= FIGURE_CORE_WATTS; figure++) {
        const bool is_of_host = mapper_figure_applies(figure, MR_DEVICE_HOST);
        const char *key =
            arena_format(arena, "%s%s", is_of_host ? "host_" : "", mapper_figure_key(figure));
        if (json_object_get(document, key))
            continue;
        json_object_set_new(document, key,
                            json_real((is_of_host ? sheet->host : sheet->device)[figure]));
        json_object_set_new(sources, key,
                            json_string(figure == FIGURE_BUSY_WATTS
                                            ? mapper_power_source_name(sheet->power)
                                            : "from the profile that was given"));
    }
    g_autofree char *driver = g_utf8_make_valid(info->identity, -1);
    json_object_update_new(document, json_pack("{ss sO so}", "driver", driver, "overlap_checks",
                                               checks, "sources", sources));
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    const char *copy = arena_format(arena, "%s\n", text);
    free(text);
    json_decref(document);
    return copy;
}

const char *tuner_calibrate(Arena *arena, const MrDeviceInfo *info, const Profile *sheet,
                            ProbeLoader loader) {
    const Profile own = info->model.kind == MR_DEVICE_HOST ? mapper_host_profile(&info->model, NULL)
                                                           : mapper_profile_of(arena, &info->model);
    const MrDeviceModel model = starting_model(&own.model, mr_usable_units(&info->model), sheet);
    Profile profile = {.model = model, .lacks_doubles = info->lacks_doubles};
    ProbeDevice device = {arena, &model, .loader = loader};
    const char *text = NULL;
    mr_note("building the microbenchmarks for %s", model.name);
    if (probe_device_open(&device, info) && run_rounds(&device, &profile)) {
        profile.device[FIGURE_DOUBLE_FACTOR] = (sheet ? sheet : &own)->device[FIGURE_DOUBLE_FACTOR];
        mr_note("concurrent kernels");
        json_t *checks = calibration_check_overlap(&device, &profile);
        report_overlap(checks);
        mr_note("power");
        if (calibration_measure_power(&device, &profile))
            profile.power = POWER_MEASURED;
        else
            mr_note("power is unavailable: no counter of this device can be read");
        if (!mr_is_error(&device.error))
            text = describe(arena, info, &profile, sheet, checks);
        else
            mr_error("%s failed with %s", model.name, device.error.text);
        json_decref(checks);
    }
    probe_device_close(&device);
    return text;
}
