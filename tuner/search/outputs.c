/* Compares the outputs of two runs. Floats may differ by a share of the largest. Ints must be
 * equal, but for a few that may have been rounded the other way. */
#include "tuner/search/workload.h"

#include <inttypes.h>
#include <string.h>

enum { INTS_FOR_EACH_ROUNDED = 100 };

static const double tolerance = 1e-4;
static const double last_printed_digit = 1.5e-6;

static bool are_close(double ours, double theirs, double margin) {
    return ours == theirs || fabs(ours - theirs) <= margin || (isnan(ours) && isnan(theirs));
}

/* These give the first place that differs, or -1. */
static int64_t compare_ints(const MrScalar *ours, const MrScalar *theirs, int64_t count,
                            bool rounds) {
    int64_t allowed = rounds ? count / INTS_FOR_EACH_ROUNDED : 0;
    for (int64_t i = 0; i < count; i++)
        if (ours[i].i != theirs[i].i &&
            (llabs((int64_t)ours[i].i - theirs[i].i) > 1 || allowed-- == 0))
            return i;
    return -1;
}

static bool is_plainly_float(MrScalar word) {
    return isnormal(word.f) || word.f == 0;
}

/* In a struct, a word that is no ordinary float may be a small int. */
static int64_t compare_floats(const MrScalar *ours, const MrScalar *theirs, int64_t count,
                              bool is_struct) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest =
            isfinite(theirs[i].f) && fabsf(theirs[i].f) > largest ? fabsf(theirs[i].f) : largest;
    for (int64_t i = 0; i < count; i++) {
        if (ours[i].i == theirs[i].i)
            continue;
        if ((is_struct && !(is_plainly_float(ours[i]) && is_plainly_float(theirs[i]))) ||
            !are_close(ours[i].f, theirs[i].f, tolerance * largest))
            return i;
    }
    return -1;
}

/* The length of a float as it is printed, or 0. */
static size_t float_length(const char *text) {
    const size_t sign = text[0] == '-';
    const size_t whole = sign + strspn(text + sign, G_CSET_DIGITS);
    return whole > sign && text[whole] == '.' ? whole + 1 + strspn(text + whole + 1, G_CSET_DIGITS)
                                              : 0;
}

/* Gives the first line that differs, or -1. */
static int64_t compare_text(const char *ours, size_t our_size, const char *theirs,
                            size_t their_size) {
    const char *const ends[] = {ours + our_size, theirs + their_size};
    double largest = 0;
    for (const char *c = theirs; c < ends[1]; c += MAX(1, float_length(c)))
        largest = float_length(c) ? fmax(largest, fabs(g_ascii_strtod(c, NULL))) : largest;
    int64_t line = 1;
    while (ours < ends[0] && theirs < ends[1]) {
        const bool are_floats = float_length(ours) && float_length(theirs);
        if (are_floats ? !are_close(g_ascii_strtod(ours, NULL), g_ascii_strtod(theirs, NULL),
                                    tolerance * largest + last_printed_digit)
                       : *ours != *theirs)
            return line;
        line += *ours == '\n';
        ours += are_floats ? float_length(ours) : 1;
        theirs += are_floats ? float_length(theirs) : 1;
    }
    return ours == ends[0] && theirs == ends[1] ? -1 : line;
}

static int64_t find_difference(const Workload *workload, const IrChannel *channel,
                               const MrScalar *ours, const MrScalar *theirs, int64_t count) {
    bool rounds = false;
    FOR_EACH (const IrNode, node, workload->graph->nodes)
        rounds |= node->filter && node->filter->work.counts[IR_WORK_FLOAT] > 0;
    return ir_item_kind(channel->item) == MR_ITEM_INT
               ? compare_ints(ours, theirs, count, rounds)
               : compare_floats(ours, theirs, count, ir_item_kind(channel->item) == MR_ITEM_OTHER);
}

static const char *show(Arena *arena, const IrChannel *channel, MrScalar value) {
    return ir_item_kind(channel->item) == MR_ITEM_INT ? arena_format(arena, "%d", value.i)
                                                      : arena_format(arena, "%.9g", value.f);
}

const char *workload_compare_items(const Workload *workload, const IrChannel *channel, int32_t id,
                                   const char *label, const char *reference) {
    Arena *arena = workload->arena;
    g_autofree char *ours = NULL;
    g_autofree char *theirs = NULL;
    gsize sizes[2] = {0};
    /* What several writers share is not kept. */
    if (!g_file_get_contents(workload_output(workload, reference, id), &theirs, &sizes[1], NULL))
        return NULL;
    if (!g_file_get_contents(workload_output(workload, label, id), &ours, &sizes[0], NULL))
        return "the whole";
    if (sizes[0] == sizes[1] && memcmp(ours, theirs, sizes[0]) == 0)
        return NULL;
    if (!channel) {
        const int64_t line = compare_text(ours, sizes[0], theirs, sizes[1]);
        return line < 0 ? NULL : arena_format(arena, "line %" PRId64, line);
    }
    if (channel->consumer->id == id && channel->consumer->format == MR_FORMAT_BITS)
        return "some bit";
    const MrScalar *items[] = {(const void *)ours, (const void *)theirs};
    const int64_t place = find_difference(workload, channel, items[0], items[1],
                                          (int64_t)(MIN(sizes[0], sizes[1]) / sizeof(MrScalar)));
    if (place < 0)
        return sizes[0] == sizes[1] ? NULL : "the length";
    return arena_format(arena, "item %" PRId64 " (%s for %s)", place / channel->item.width,
                        show(arena, channel, items[0][place]),
                        show(arena, channel, items[1][place]));
}

const char *workload_compare(const Workload *workload, const char *label, const char *reference) {
    const char *place = workload_compare_items(workload, NULL, -1, label, reference);
    if (place)
        return arena_format(workload->arena, "%s of what it prints differs", place);
    FOR_EACH (const IrNode, node, workload->graph->nodes) {
        if (node->kind == MR_WRITER &&
            (place = workload_compare_items(workload, node->inputs->pdata[0], node->id, label,
                                            reference)))
            return arena_format(workload->arena, "%s of %s differs", place,
                                g_str_equal(node->file, "-") ? "the output" : node->file);
    }
    return NULL;
}
