#include "runtime/io/sigmf_metadata.h"

#include "runtime/base/graph.h"
#include "runtime/base/support.h"

#include <ctype.h>
#include <dlfcn.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(load(), #name))
#define FOR_EACH_MEMBER(member, object)                                                            \
    for (void *member = CALL(json_object_iter)(object); member;                                    \
         member = CALL(json_object_iter_next)(object, member))

#define LARGEST_COUNT 0x1p53
enum { MOST_CHANNELS = 1024 };

static void *load(void) {
    return dlopen("libjansson.so.4", RTLD_NOW);
}

bool mr_metadata_can_load(const char *name) {
    return load() ||
           mr_error("%s needs Jansson, from the package libjansson4: %s", name, dlerror());
}

/* Null counts as absent. */
static json_t *get(const json_t *object, const char *key) {
    json_t *value = CALL(json_object_get)(object, key);
    return json_is_null(value) ? NULL : value;
}

/* Some tools write numbers as strings. Gives NaN for any other value that is no number. */
static double number_in(const json_t *value, double absent) {
    const char *text = CALL(json_string_value)(value);
    char *end = NULL;
    const double number = text ? strtod(text, &end) : CALL(json_number_value)(value);
    const bool is_number = text ? end > text && !*end && isfinite(number) : json_is_number(value);
    return !value ? absent : is_number ? number : NAN;
}

static bool read_count(const char *name, const json_t *object, const char *key, int64_t *count) {
    const double number = number_in(get(object, key), (double)*count);
    if (!(number >= 0 && number <= LARGEST_COUNT && number == floor(number)))
        return mr_error("%s in %s must be a whole number from 0 to 2^53", key, name);
    *count = (int64_t)number;
    return true;
}

/* A key in another letter case would be passed over, and the samples then misread. */
static bool check_keys(const char *name, json_t *object) {
    FOR_EACH_MEMBER(member, object) {
        const char *key = CALL(json_object_iter_key)(member);
        if (strncasecmp(key, "core:", 5) == 0 && strpbrk(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ \xc2"))
            return mr_error("%s has the key '%.60s'; SigMF's are in lower case, without spaces",
                            name, key);
    }
    return true;
}

static bool read_datatype(MrMetadata *metadata, const char *name, const char *datatype) {
    if (!datatype)
        return mr_error("%s has no core:datatype under global", name);
    char *order = "";
    const bool has_kind = (*datatype == 'r' || *datatype == 'c') && datatype[1] &&
                          isdigit((unsigned char)datatype[2]);
    const long bits = has_kind ? strtol(datatype + 2, &order, 10) : 0;
    const bool has_order = strcmp(order, "_le") == 0 || strcmp(order, "_be") == 0;
    metadata->is_complex = *datatype == 'c';
    metadata->coding = bits && bits % 8 == 0 && (has_order || (bits == 8 && !*order))
                           ? mr_make_coding(datatype[1], bits / 8, strcmp(order, "_be") == 0)
                           : MR_CODING_NONE;
    return metadata->coding != MR_CODING_NONE ||
           mr_error("%s has the datatype '%.40s'; SigMF's are the like of cf32_le, ri16_be and cu8",
                    name, datatype);
}

static bool read_global(MrMetadata *metadata, const char *name, json_t *global) {
    int64_t channels = 1;
    if (!check_keys(name, global) ||
        !read_datatype(metadata, name, CALL(json_string_value)(get(global, "core:datatype"))) ||
        !read_count(name, global, "core:num_channels", &channels) ||
        !read_count(name, global, "core:offset", &metadata->offset) ||
        !read_count(name, global, "core:trailing_bytes", &metadata->trailing_bytes))
        return false;
    if (channels < 1 || channels > MOST_CHANNELS)
        return mr_error("core:num_channels in %s must be from 1 to %d", name, MOST_CHANNELS);
    metadata->channels = (int32_t)channels;
    metadata->rate = number_in(get(global, "core:sample_rate"), 0);
    if (!(metadata->rate >= 0 && metadata->rate <= 1e12))
        return mr_error("core:sample_rate in %s must be a number up to 1e12", name);
    if (json_is_true(get(global, "core:metadata_only")))
        return mr_error("%s comes without samples, as its core:metadata_only says", name);
    const json_t *dataset = get(global, "core:dataset");
    metadata->dataset = CALL(json_string_value)(dataset);
    return !dataset ||
           (metadata->dataset && *metadata->dataset && !strchr(metadata->dataset, '/')) ||
           mr_error("core:dataset in %s must name a file in the same folder", name);
}

static bool read_captures(MrMetadata *metadata, const char *name, const json_t *captures) {
    if (captures && !json_is_array(captures))
        return mr_error("captures in %s must be an array", name);
    const size_t count = CALL(json_array_size)(captures);
    metadata->gaps = MR_NEW(MrGap, count + 1);
    for (size_t i = 0; i < count; i++) {
        json_t *capture = CALL(json_array_get)(captures, i);
        MrGap gap = {0};
        if (!check_keys(name, capture) ||
            !read_count(name, capture, "core:sample_start", &gap.frame) ||
            !read_count(name, capture, "core:header_bytes", &gap.bytes))
            return false;
        /* Tools differ on whether indices count from core:offset. */
        if (i == 0 && gap.frame < metadata->offset)
            metadata->offset = 0;
        gap.frame -= metadata->offset;
        const int64_t last =
            metadata->gap_count ? metadata->gaps[metadata->gap_count - 1].frame : 0;
        if (gap.bytes && gap.frame < last)
            return mr_error("the captures in %s are not in order of core:sample_start", name);
        if (gap.bytes)
            metadata->gaps[metadata->gap_count++] = gap;
    }
    return true;
}

bool mr_metadata_parse(MrMetadata *metadata, const char *name, const char *text) {
    if (!mr_metadata_can_load(name))
        return false;
    json_error_t problem;
    metadata->document = CALL(json_loads)(text, 0, &problem);
    if (!metadata->document)
        return mr_error("%s, line %d: this is not JSON: %s", name, problem.line, problem.text);
    FOR_EACH_MEMBER(member, metadata->document) {
        const char *key = CALL(json_object_iter_key)(member);
        if (strncasecmp(key, "captures", 8) == 0 && strcmp(key, "captures") != 0)
            return mr_error("%s has the key '%.60s' in place of 'captures'", name, key);
    }
    return read_global(metadata, name, get(metadata->document, "global")) &&
           read_captures(metadata, name, get(metadata->document, "captures"));
}

void mr_metadata_free(MrMetadata *metadata) {
    if (metadata->document)
        CALL(json_delete)(metadata->document);
    free(metadata->gaps);
}

static bool is_among(const char *key, const char *const *keys) {
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys;
}

/* Leaves out what describes the source's bytes or its identity, and what is computed anew. */
static json_t *copy_what_holds(json_t *object) {
    static const char *const dropped[] = {"core:datatype",
                                          "core:version",
                                          "core:sample_rate",
                                          "core:num_channels",
                                          "core:sha512",
                                          "core:dataset",
                                          "core:offset",
                                          "core:metadata_only",
                                          "core:collection",
                                          "core:data_doi",
                                          "core:meta_doi",
                                          "core:recorder",
                                          "core:header_bytes",
                                          "core:trailing_bytes",
                                          "core:global_index",
                                          "core:sample_start",
                                          "core:sample_count",
                                          "core:uuid",
                                          NULL};
    static const char *const numbers[] = {"core:frequency", "core:freq_lower_edge",
                                          "core:freq_upper_edge", NULL};
    json_t *copy = CALL(json_object)();
    FOR_EACH_MEMBER(member, object) {
        const char *key = CALL(json_object_iter_key)(member);
        const json_t *value = get(object, key);
        if (!value || is_among(key, dropped))
            continue;
        json_t *kept = is_among(key, numbers) ? CALL(json_real)(number_in(value, 0))
                                              : CALL(json_deep_copy)(value);
        CALL(json_object_set_new)(copy, key, kept);
    }
    return copy;
}

static void set_count(json_t *object, const char *key, double count) {
    CALL(json_object_set_new)(object, key, CALL(json_integer)((json_int_t)count));
}

/* Captures and annotations move to the output's frames. Those past its end, or out of order, go. */
static json_t *move_segments(const MrMetadata *source, const char *key, double ratio,
                             int64_t frames) {
    const json_t *segments = source ? get(source->document, key) : NULL;
    const bool are_captures = strcmp(key, "captures") == 0;
    const size_t count = CALL(json_array_size)(segments);
    json_t *moved = CALL(json_array)();
    double previous = 0;
    for (size_t i = 0; source && i < count && (ratio > 0 || (are_captures && i == 0)); i++) {
        json_t *segment = CALL(json_array_get)(segments, i);
        const double first =
            number_in(get(segment, "core:sample_start"), 0) - (double)source->offset;
        const double length = number_in(get(segment, "core:sample_count"), NAN);
        const double start = floor(first * ratio);
        if (!(start >= previous && start < fmax(are_captures, (double)frames)))
            continue;
        json_t *copy = copy_what_holds(segment);
        set_count(copy, "core:sample_start", previous = start);
        if (length >= 0)
            set_count(copy, "core:sample_count",
                      fmin(ceil((first + length) * ratio), (double)frames) - start);
        CALL(json_array_append_new)(moved, copy);
    }
    if (are_captures && !CALL(json_array_size)(moved))
        CALL(json_array_append_new)(moved, CALL(json_pack)("{si}", "core:sample_start", 0));
    return moved;
}

char *mr_metadata_format(const MrMetadata *metadata, const MrMetadata *source, double ratio,
                         int64_t frames) {
    const int32_t size = mr_sample_size(metadata->coding);
    char datatype[24];
    snprintf(datatype, sizeof datatype, "%c%c%d%s", metadata->is_complex ? 'c' : 'r',
             mr_number_kind(metadata->coding), 8 * size,
             size == 1                          ? ""
             : metadata->coding & MR_BIG_ENDIAN ? "_be"
                                                : "_le");
    json_t *global =
        CALL(json_pack)("{sssssiss}", "core:datatype", datatype, "core:version", "1.2.0",
                        "core:num_channels", metadata->channels, "core:recorder", "Millrace");
    if (metadata->rate > 0)
        CALL(json_object_set_new)(global, "core:sample_rate", CALL(json_real)(metadata->rate));
    json_t *kept = copy_what_holds(source ? get(source->document, "global") : NULL);
    CALL(json_object_update)(global, kept);
    CALL(json_delete)(kept);
    json_t *document = CALL(json_pack)(
        "{sososo}", "global", global, "captures", move_segments(source, "captures", ratio, frames),
        "annotations", move_segments(source, "annotations", ratio, frames));
    char *text = CALL(json_dumps)(document, JSON_INDENT(2));
    CALL(json_delete)(document);
    if (!text)
        mr_give_up("out of memory", "for SigMF metadata");
    return text;
}
