#include "mapper/profile/knobs.h"

#include "common/program.h"

static const struct {
    const char *name;
    int32_t least, most;
    bool is_power_of_two;
    bool is_global;       /* a plan has one value of it */
    const char *words[2]; /* in place of the numbers 0 and 1 */
} rules[KNOB_COUNT] = {
    [KNOB_ROOM] = {"room", 1, .most = 1 << 16, .is_global = true},
    [KNOB_LANES] = {"lanes", 1, 16, .is_power_of_two = true, .is_global = true},
    [KNOB_STEP] = {"step", 1, 1024, .is_power_of_two = true},
    [KNOB_JAM] = {"jam", 1, 16, .is_power_of_two = true},
    [KNOB_INLINE] = {"inline", 0, 1, .words = {"never", "always"}},
    [KNOB_SHAPE] = {"shape", 0, 1, .words = {"thread", "tile"}},
    [KNOB_W] = {"W", 1, .most = 256},
    [KNOB_S] = {"S", 1, .most = 256},
    [KNOB_F] = {"F", 0, .most = 128},
    [KNOB_QUEUES] = {"queues", 1, .most = MR_MOST_QUEUES, .is_global = true},
    [KNOB_BATCH] = {"batch", 1, .most = 1 << 27, .is_global = true},
    [KNOB_PLACE] = {"place", 0, 1, .words = {"host", "device"}, .is_global = true},
    [KNOB_FFT] = {"fft", 64, 1 << 16, .is_power_of_two = true, .words = {"never"}},
    [KNOB_COMBINE] = {"combine", 0, 1, .words = {"never", "always"}},
    [KNOB_SEGMENTS] = {"segments", 0, 1, .words = {"never", "always"}},
    [KNOB_LENGTH] = {"length", 1, .most = 1 << 20},
};

const char *knobs_name(Arena *arena, KnobSetting setting) {
    const char *name = rules[setting.knob].name;
    return setting.filter == KNOBS_EVERYWHERE ? name
                                              : arena_format(arena, "%s@%d", name, setting.filter);
}

int32_t knobs_get(const Knobs *knobs, Knob knob, int32_t otherwise) {
    for (int32_t i = 0; i < knobs->count && knobs->settings[i].filter == KNOBS_EVERYWHERE; i++)
        if (knobs->settings[i].knob == knob)
            return knobs->settings[i].value;
    return otherwise;
}

static const char *word_for(Knob knob, int32_t value) {
    return value == 0 || value == 1 ? rules[knob].words[value] : NULL;
}

static bool has_value(Knob knob, int32_t value) {
    return word_for(knob, value) || (value >= rules[knob].least && value <= rules[knob].most &&
                                     !(rules[knob].is_power_of_two && value & (value - 1)));
}

static int64_t rank_of(KnobSetting setting) {
    return (int64_t)setting.filter * KNOB_COUNT + setting.knob;
}

bool knobs_set(Knobs *knobs, KnobSetting setting) {
    int32_t place = 0;
    while (place < knobs->count && rank_of(knobs->settings[place]) < rank_of(setting))
        place++;
    const bool is_new =
        place == knobs->count || rank_of(knobs->settings[place]) != rank_of(setting);
    if (!has_value(setting.knob, setting.value) || (is_new && knobs->count == KNOBS_MOST_SETTINGS))
        return false;
    for (int32_t i = is_new ? knobs->count++ : place; i > place; i--)
        knobs->settings[i] = knobs->settings[i - 1];
    knobs->settings[place] = setting;
    return true;
}

const Knobs *knobs_within(Arena *arena, const Knobs *knobs,
                          bool (*holds)(const void *part, int32_t filter), const void *part) {
    if (!knobs->count || knobs->settings[knobs->count - 1].filter == KNOBS_EVERYWHERE)
        return knobs;
    Knobs *own = ARENA_NEW(arena, Knobs);
    for (int32_t i = 0; i < knobs->count; i++) {
        const KnobSetting setting = knobs->settings[i];
        if (setting.filter == KNOBS_EVERYWHERE || holds(part, setting.filter))
            knobs_set(own, (KnobSetting){setting.knob, KNOBS_EVERYWHERE, setting.value});
    }
    return own;
}

static const char *parse_value(Arena *arena, const char *text, KnobSetting *setting) {
    const Knob knob = setting->knob;
    const char *const *words = rules[knob].words;
    for (setting->value = 0; setting->value < 2; setting->value++)
        if (g_strcmp0(text, words[setting->value]) == 0)
            return NULL;
    if (words[1])
        return arena_format(arena, "%s takes %s or %s, not '%s'", rules[knob].name, words[0],
                            words[1], text);
    gint64 value = 0;
    const bool is_number =
        g_ascii_string_to_signed(text, 10, rules[knob].least, INT32_MAX, &value, NULL);
    setting->value = (int32_t)value;
    if (is_number && has_value(knob, setting->value))
        return NULL;
    return arena_format(arena, "%s takes %s%sa %s from %d to %d, not '%s'", rules[knob].name,
                        words[0] ? words[0] : "", words[0] ? " or " : "",
                        rules[knob].is_power_of_two ? "power of two" : "whole number",
                        rules[knob].least, rules[knob].most, text);
}

static const char *parse_filter(Arena *arena, const char *text, KnobSetting *setting) {
    const char *name = rules[setting->knob].name;
    gint64 filter = 0;
    if (rules[setting->knob].is_global)
        return arena_format(arena, "%s holds for the whole program, and takes no '@'", name);
    if (!g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &filter, NULL))
        return arena_format(arena, "%s@ takes a filter's id from --dump-graph=json, not '%s'", name,
                            text);
    setting->filter = (int32_t)filter;
    return NULL;
}

static const char *describe_unknown(Arena *arena, const char *text) {
    const char *names = rules[0].name;
    for (Knob knob = 1; knob < KNOB_COUNT; knob++)
        names = arena_format(arena, "%s, %s", names, rules[knob].name);
    return arena_format(arena, "'%s' is not NAME=VALUE with one of the names %s", text, names);
}

static const char *parse_setting(Arena *arena, const char *text, Knobs *knobs) {
    g_auto(GStrv) sides = g_strsplit(text, "=", 2);
    g_auto(GStrv) left = g_strsplit(sides[0] && sides[1] ? sides[0] : "", "@", 2);
    KnobSetting setting = {.filter = KNOBS_EVERYWHERE};
    while (setting.knob < KNOB_COUNT &&
           !(left[0] && g_ascii_strcasecmp(g_strstrip(left[0]), rules[setting.knob].name) == 0))
        setting.knob++;
    if (setting.knob == KNOB_COUNT)
        return describe_unknown(arena, text);
    const char *problem = left[1] ? parse_filter(arena, g_strstrip(left[1]), &setting) : NULL;
    problem = problem ? problem : parse_value(arena, g_strstrip(sides[1]), &setting);
    return problem || knobs_set(knobs, setting)
               ? problem
               : arena_format(arena, "there are more than %d settings", KNOBS_MOST_SETTINGS);
}

const char *knobs_parse(Arena *arena, const char *text, Knobs *knobs) {
    g_auto(GStrv) settings = g_strsplit(g_str_equal(text, "none") ? "" : text, ",", 0);
    const char *first = NULL;
    for (char **setting = settings; *setting; setting++) {
        const char *problem = parse_setting(arena, *setting, knobs);
        first = first ? first : problem;
    }
    return first;
}

const char *knobs_format(Arena *arena, const Knobs *knobs) {
    const char *text = knobs->count ? "" : "none";
    for (int32_t i = 0; i < knobs->count; i++) {
        const KnobSetting setting = knobs->settings[i];
        const char *word = word_for(setting.knob, setting.value);
        text = arena_format(arena, "%s%s%s=%s", text, i ? "," : "", knobs_name(arena, setting),
                            word ? word : arena_format(arena, "%d", setting.value));
    }
    return text;
}
