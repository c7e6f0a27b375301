#include "mapper/profile/knobs.h"

#include "common/program.h"

static const struct {
    const char *name;
    int32_t least, most;
    bool is_power_of_two;
    const char *words[2]; /* in place of the numbers 0 and 1 */
} rules[KNOB_COUNT] = {
    [KNOB_ROOM] = {"room", 1, .most = 1 << 16},
    [KNOB_LANES] = {"lanes", 1, 16, .is_power_of_two = true},
    [KNOB_STEP] = {"step", 1, 1024, .is_power_of_two = true},
    [KNOB_JAM] = {"jam", 1, 16, .is_power_of_two = true},
    [KNOB_INLINE] = {"inline", 0, 1, .words = {"never", "always"}},
    [KNOB_SHAPE] = {"shape", 0, 1, .words = {"thread", "tile"}},
    [KNOB_W] = {"W", 1, .most = 256},
    [KNOB_S] = {"S", 1, .most = 256},
    [KNOB_F] = {"F", 0, .most = 128},
    [KNOB_QUEUES] = {"queues", 1, .most = MR_MOST_QUEUES},
    [KNOB_BATCH] = {"batch", 1, .most = 1 << 27},
    [KNOB_PLACE] = {"place", 0, 1, .words = {"host", "device"}},
    [KNOB_FFT] = {"fft", 64, 1 << 16, .is_power_of_two = true, .words = {"never"}},
    [KNOB_COMBINE] = {"combine", 0, 1, .words = {"never", "always"}},
};

const char *knobs_name(Knob knob) {
    return rules[knob].name;
}

static const char *word_for(Knob knob, int64_t value) {
    return value == 0 || value == 1 ? rules[knob].words[value] : NULL;
}

bool knobs_set(Knobs *knobs, Knob knob, int64_t value) {
    if (!word_for(knob, value) && (value < rules[knob].least || value > rules[knob].most ||
                                   (rules[knob].is_power_of_two && value & (value - 1))))
        return false;
    knobs->values[knob] = (int32_t)value;
    knobs->is_set[knob] = true;
    return true;
}

static const char *parse_value(Arena *arena, Knob knob, const char *text, Knobs *knobs) {
    const char *const *words = rules[knob].words;
    for (int value = 0; value < 2; value++)
        if (g_strcmp0(text, words[value]) == 0 && knobs_set(knobs, knob, value))
            return NULL;
    if (words[1])
        return arena_format(arena, "%s takes %s or %s, not '%s'", rules[knob].name, words[0],
                            words[1], text);
    gint64 value = 0;
    if (g_ascii_string_to_signed(text, 10, rules[knob].least, INT32_MAX, &value, NULL) &&
        knobs_set(knobs, knob, value))
        return NULL;
    return arena_format(arena, "%s takes %s%sa %s from %d to %d, not '%s'", rules[knob].name,
                        words[0] ? words[0] : "", words[0] ? " or " : "",
                        rules[knob].is_power_of_two ? "power of two" : "whole number",
                        rules[knob].least, rules[knob].most, text);
}

static const char *parse_setting(Arena *arena, const char *setting, Knobs *knobs) {
    g_auto(GStrv) sides = g_strsplit(setting, "=", 2);
    const char *names = "";
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) {
        if (sides[0] && sides[1] && g_ascii_strcasecmp(g_strstrip(sides[0]), rules[knob].name) == 0)
            return parse_value(arena, knob, g_strstrip(sides[1]), knobs);
        names = arena_format(arena, "%s%s%s", names, knob ? ", " : "", rules[knob].name);
    }
    return arena_format(arena, "'%s' is not NAME=VALUE with one of the names %s", setting, names);
}

const char *knobs_parse(Arena *arena, const char *text, Knobs *knobs) {
    g_auto(GStrv) settings = g_strsplit(g_str_equal(text, "none") ? "" : text, ",", 0);
    const char *problem = NULL;
    for (char **setting = settings; *setting && !problem; setting++)
        problem = parse_setting(arena, *setting, knobs);
    return problem;
}

const char *knobs_format(Arena *arena, const Knobs *knobs) {
    const char *text = NULL;
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) {
        const int32_t value = knobs->values[knob];
        if (knobs->is_set[knob])
            text = arena_format(
                arena, "%s%s%s=%s", text ? text : "", text ? "," : "", rules[knob].name,
                word_for(knob, value) ? word_for(knob, value) : arena_format(arena, "%d", value));
    }
    return text ? text : "none";
}
