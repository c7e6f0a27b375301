#include "mapper/profile/profile.h"

#include "common/embedded.h"
#include "support/spelling.h"

enum { PROFILE_VERSION = 1 };

/* A number in a profile: a whole one, or a figure. */
typedef struct {
    const char *key;
    int64_t *whole;
    double *figure;
    bool is_required;
} Field;

static GPtrArray *list_fields(Arena *arena, Profile *profile) {
#define SIZE(member, required) ((Field){#member, &profile->model.member, .is_required = (required)})
    const Field sizes[] = {SIZE(compute_units, true),
                           SIZE(local_memory_bytes, true),
                           SIZE(warp_width, true),
                           SIZE(max_work_group_size, true),
                           SIZE(constant_memory_bytes, false),
                           SIZE(clock_mhz, false),
                           SIZE(lanes_per_unit, false),
                           SIZE(work_items_per_unit, false),
                           SIZE(local_memory_bytes_per_unit, false),
                           SIZE(reserved_bytes_per_group, false),
                           SIZE(granule_bytes_per_group, false),
                           SIZE(groups_per_unit, false),
                           SIZE(registers_per_unit, false),
                           SIZE(registers_per_work_item, false),
                           SIZE(memory_gb_per_second, false),
                           SIZE(transfer_gb_per_second, false)};
    GPtrArray *fields = arena_list(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        g_ptr_array_add(fields, arena_copy(arena, &sizes[i], sizeof *sizes));
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (mapper_figure_applies(figure, MR_DEVICE_CPU) ||
            mapper_figure_applies(figure, MR_DEVICE_GPU))
            g_ptr_array_add(fields, ARENA_COPY(arena, Field, mapper_figure_key(figure),
                                               .figure = &profile->device[figure]));
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (mapper_figure_applies(figure, MR_DEVICE_HOST))
            g_ptr_array_add(fields,
                            ARENA_COPY(arena, Field,
                                       arena_format(arena, "host_%s", mapper_figure_key(figure)),
                                       .figure = &profile->host[figure]));
    return fields;
}

/* Only a warning, because releases have opened profiles with keys of the user's own. */
static void warn_of_unknown_keys(const char *name, json_t *document, const GPtrArray *fields,
                                 FILE *warnings) {
    static const char *const others[] = {"version",      "name",       "kind",
                                         "sources",      "driver",     "overlap_checks",
                                         "device_names", "has_doubles"};
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(document, key, value) {
        Spelling spelling = {.typed = key};
        for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
            spelling_offer(&spelling, others[i]);
        FOR_EACH (const Field, field, fields)
            spelling_offer(&spelling, field->key);
        if (g_strcmp0(spelling.best, key) == 0)
            continue;
        fprintf(warnings, "millrace: warning: profile %s: the unknown key \"%s\" is ignored", name,
                key);
        if (spelling.best)
            fprintf(warnings, "; did you mean \"%s\"?", spelling.best);
        fputc('\n', warnings);
    }
}

static const char *read_field(Arena *arena, const Field *field, const json_t *value) {
    if (!value)
        return field->is_required ? arena_format(arena, "\"%s\" is missing", field->key) : NULL;
    if (field->figure) {
        *field->figure = json_number_value(value);
        if (json_is_number(value) && !*field->figure && g_str_equal(field->key, "idle_watts"))
            *field->figure = 1e-6; /* since 0 stands for unknown */
        return *field->figure >= 1e-6 && *field->figure <= 1e9
                   ? NULL
                   : arena_format(arena, "\"%s\" must be a positive number, from 1e-6 to 1e9",
                                  field->key);
    }
    *field->whole = json_integer_value(value);
    return *field->whole > 0 && *field->whole <= INT32_MAX
               ? NULL
               : arena_format(arena, "\"%s\" must be a whole number from 1 to %d", field->key,
                              INT32_MAX);
}

/* Whether the source of a key starts with those words. */
static bool comes_from(const json_t *document, const char *key, const char *words) {
    const char *source =
        json_string_value(json_object_get(json_object_get(document, "sources"), key));
    return source && json_object_get(document, key) && g_str_has_prefix(source, words);
}

const char *mapper_parse_profile(Arena *arena, const char *name, json_t *document, Profile *profile,
                                 FILE *warnings) {
    const json_t *version = json_object_get(document, "version");
    if (version && json_integer_value(version) != PROFILE_VERSION)
        return arena_format(arena, "\"version\" must be %d", PROFILE_VERSION);
    *profile = (Profile){0};
    const GPtrArray *fields = list_fields(arena, profile);
    warn_of_unknown_keys(name, document, fields, warnings);
    const char *device = json_string_value(json_object_get(document, "name"));
    const char *kind = json_string_value(json_object_get(document, "kind"));
    if (!device)
        return "\"name\" must be given, as a string";
    if (g_strcmp0(kind, "cpu") != 0 && g_strcmp0(kind, "gpu") != 0)
        return "\"kind\" must be given, as \"cpu\" or \"gpu\"";
    profile->model.kind = g_strcmp0(kind, "cpu") == 0 ? MR_DEVICE_CPU : MR_DEVICE_GPU;
    g_strlcpy(profile->model.name, device, sizeof profile->model.name);
    const json_t *names = json_object_get(document, "device_names");
    if (names &&
        (!json_is_string(names) ||
         g_strlcpy(profile->model.device_names, json_string_value(names),
                   sizeof profile->model.device_names) >= sizeof profile->model.device_names))
        return "\"device_names\" must be a string of at most 127 bytes";
    const json_t *doubles = json_object_get(document, "has_doubles");
    if (doubles && !json_is_boolean(doubles))
        return "\"has_doubles\" must be true or false";
    profile->lacks_doubles = json_is_false(doubles);
    FOR_EACH (const Field, field, fields) {
        const char *problem = read_field(arena, field, json_object_get(document, field->key));
        if (problem)
            return problem;
    }
    for (PowerSource source = POWER_FROM_DATA_SHEET; source <= POWER_MEASURED; source++)
        if (comes_from(document, "busy_watts", mapper_power_source_name(source)))
            profile->power = source;
    profile->is_calibrated = comes_from(document, "multiply_add_ns", "measured");
    mr_complete_model(&profile->model);
    mapper_assume_figures(profile);
    return profile->device[FIGURE_BUSY_WATTS] < profile->device[FIGURE_IDLE_WATTS]
               ? "\"busy_watts\" must be at least \"idle_watts\""
               : NULL;
}

static json_t *parse_json(Arena *arena, const char *text, const char **problem) {
    json_error_t syntax;
    json_t *document = json_loads(text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0),
                                  JSON_REJECT_DUPLICATES, &syntax);
    if (!document)
        *problem =
            arena_format(arena, "line %d is not JSON in UTF-8: %s", syntax.line, syntax.text);
    return document;
}

json_t *mapper_load_json(Arena *arena, const char *path, const char **problem) {
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (g_file_get_contents(path, &text, NULL, &failure))
        return parse_json(arena, text, problem);
    *problem = arena_format(arena, "%s", failure->message);
    return NULL;
}

bool mapper_read_profile(Arena *arena, const char *name, Profile *profile, FILE *errors) {
    const MrEmbedded *shipped = mr_embedded_find(arena_format(arena, "profiles/%s.json", name));
    const char *problem = NULL;
    json_t *document = shipped ? parse_json(arena, shipped->data, &problem)
                               : mapper_load_json(arena, name, &problem);
    if (document)
        problem = mapper_parse_profile(arena, name, document, profile, errors);
    json_decref(document);
    if (problem && !shipped && !g_file_test(name, G_FILE_TEST_EXISTS))
        fprintf(errors, "millrace: error: '%s' is not a shipped profile (--help lists them). %s\n",
                name, problem);
    else if (problem)
        fprintf(errors, "millrace: error: profile %s: %s\n", name, problem);
    return !problem;
}

json_t *mapper_describe_profile(Arena *arena, const Profile *profile) {
    g_autofree char *name = g_utf8_make_valid(profile->model.name, -1);
    json_t *document = json_pack("{si ss ss}", "version", PROFILE_VERSION, "name", name, "kind",
                                 mr_device_kind_name(profile->model.kind));
    const GPtrArray *fields = list_fields(arena, arena_copy(arena, profile, sizeof *profile));
    FOR_EACH (const Field, field, fields) {
        if (field->whole && *field->whole)
            json_object_set_new(document, field->key,
                                json_integer(mr_min(*field->whole, INT32_MAX)));
        if (field->figure && *field->figure)
            json_object_set_new(document, field->key, json_real(*field->figure));
    }
    if (profile->lacks_doubles)
        json_object_set_new(document, "has_doubles", json_false());
    return document;
}

/* NULL if there is none. */
static json_t *find_shipped(const MrDeviceModel *model) {
    for (const MrEmbedded *file = mr_embedded; file->path && model->kind == MR_DEVICE_GPU; file++) {
        json_t *document =
            g_str_has_prefix(file->path, "profiles/") ? json_loads(file->data, 0, NULL) : NULL;
        if (mr_names_device(json_string_value(json_object_get(document, "device_names")),
                            model->name))
            return document;
        json_decref(document);
    }
    return NULL;
}

Profile mapper_profile_of(Arena *arena, const MrDeviceModel *model) {
    Profile profile = {.model = *model};
    json_t *document = find_shipped(model);
    if (document) {
        json_t *reported = mapper_describe_profile(arena, &profile);
        /* Most drivers leave it to be guessed. */
        json_object_del(reported, "warp_width");
        json_object_update_new(document, reported);
        mapper_parse_profile(arena, model->name, document, &profile, stderr);
        json_decref(document);
        profile.model.api = model->api;
    } else {
        mr_complete_model(&profile.model);
        mapper_assume_figures(&profile);
    }
    return profile;
}

Profile mapper_host_profile(const MrDeviceModel *model, const Profile *prices) {
    Profile host = {.model = *model};
    host.model.kind = MR_DEVICE_CPU;
    host.model.api = MR_API_HOST;
    g_strlcpy(host.model.name, "host", sizeof host.model.name);
    if (prices) {
        memcpy(host.device, prices->device, sizeof host.device);
        memcpy(host.host, prices->host, sizeof host.host);
        host.power = prices->power;
        host.is_calibrated = prices->is_calibrated;
    }
    mapper_assume_figures(&host);
    return host;
}
