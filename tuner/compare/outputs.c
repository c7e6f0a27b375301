#include "tuner/compare/outputs.h"

#include "runtime/base/support.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DECIMALS = 6, DIGITS_OF_AN_INT = 10 };

/* A character is a multiple of this, which is beyond every float. */
static const double character_unit = 0x1p200;

const char *outputs_path(const Outputs *outputs, const char *label, int32_t id) {
    return label ? arena_format(outputs->arena, "%s/%s-output-%d", outputs->folder, label, id + 1)
                 : "/dev/null";
}

/* Options cannot tell such writers apart. Only a device like /dev/null can be shared. */
static bool shares_file(const IrGraph *graph, const IrNode *writer) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node != writer && node->kind == MR_WRITER && strcmp(node->file, writer->file) == 0)
            return true;
    return false;
}

void outputs_add_options(const Outputs *outputs, const char *label, GPtrArray *words) {
    FOR_EACH (const IrNode, node, outputs->graph->nodes) {
        if (node->kind != MR_WRITER)
            continue;
        const char *path =
            outputs_path(outputs, shares_file(outputs->graph, node) ? NULL : label, node->id);
        g_ptr_array_add(words, arena_format(outputs->arena, "--output=%s=%s", node->file, path));
    }
}

static const char *messages_path(const Outputs *outputs, const char *label) {
    return arena_format(outputs->arena, "%s/%s-messages", outputs->folder, label);
}

pid_t outputs_fork(const Outputs *outputs, const char *label, const char *input) {
    fflush(NULL);
    const pid_t child = fork();
    if (child != 0)
        return child;
    if (!freopen(input, "rb", stdin) ||
        !freopen(outputs_path(outputs, label, OUTPUT_PRINTED), "wb", stdout) ||
        !freopen(messages_path(outputs, label), "wb", stderr))
        _exit(MR_EXIT_FAULT);
    setvbuf(stderr, NULL, _IONBF, 0);
    return 0;
}

int outputs_wait(pid_t child) {
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) > 0 && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                            : -1;
}

void outputs_show_messages(const Outputs *outputs, const char *label) {
    g_autofree char *text = NULL;
    if (g_file_get_contents(messages_path(outputs, label), &text, NULL, NULL))
        fputs(text, stderr);
}

/* The length of the number that starts the text, or 0. Numbers may be printed with nothing between
 * them. */
static size_t number_length(const char *text) {
    const size_t sign = text[0] == '-';
    if (g_str_has_prefix(text, "nan") || strncmp(text + sign, "inf", 3) == 0)
        return sign + 3;
    size_t digits = 0;
    while (g_ascii_isdigit(text[sign + digits]) && digits <= FLT_MAX_10_EXP)
        digits++;
    const char *rest = text + sign + digits;
    if (digits && *rest == '.' && strspn(rest + 1, G_CSET_DIGITS) >= DECIMALS)
        return sign + digits + 1 + DECIMALS;
    return digits ? sign + MIN(digits, DIGITS_OF_AN_INT) : 0;
}

static void read_text(char *text, size_t size, GArray *values) {
    for (char *next = text; next < text + size;) {
        const size_t length = number_length(next);
        const char after = next[length];
        next[length] = '\0';
        const double value =
            length ? g_ascii_strtod(next, NULL) : ((guchar)after + 1) * character_unit;
        next[length] = after;
        g_array_append_val(values, value);
        next += MAX(length, 1);
    }
}

/* The types of a struct's members are not known here. Small ints keep their distances when they are
 * read as floats, unless they are negative: then they look like a NaN that no arithmetic gives. */
static double value_of(MrNumber number, MrItemKind kind) {
    const bool is_int = kind.is_struct && isnan(number.f) && number.i & 0x3FFFFF;
    return mr_number_value(is_int ? MR_TYPE_INT : kind.type, number);
}

/* No double holds every long, so a large one's last bits are a value of their own. */
static void append_number(GArray *values, MrNumber number, MrItemKind kind) {
    if (kind.type != MR_TYPE_LONG) {
        g_array_append_vals(values, (double[]){value_of(number, kind)}, 1);
        return;
    }
    const int64_t rest =
        fabs((double)number.l) < 0x1p53 ? 0 : number.l % (1 << (64 - DBL_MANT_DIG));
    g_array_append_vals(values, (double[]){(double)(number.l - rest), (double)rest}, 2);
}

static const char *spell_number(Arena *arena, const GArray *values, guint index,
                                MrNumberType type) {
    const double *list = (const double *)(void *)values->data;
    if (type == MR_TYPE_LONG)
        return arena_format(arena, "%" PRId64,
                            (int64_t)list[index & ~1U] + (int64_t)list[index | 1]);
    return arena_format(arena, "%.*g", type == MR_TYPE_FLOAT ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG,
                        list[index]);
}

static const IrChannel *channel_of(const Outputs *outputs, int32_t id) {
    return ir_graph_node(outputs->graph, id)->inputs->pdata[0];
}

static bool holds_bits(const Outputs *outputs, int32_t id) {
    return ir_graph_node(outputs->graph, id)->format == MR_FORMAT_BITS;
}

GArray *outputs_read(const Outputs *outputs, int32_t id, const char *path) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        return NULL;
    GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
    if (id == OUTPUT_PRINTED) {
        read_text(bytes, size, values);
        return values;
    }
    const bool is_bits = holds_bits(outputs, id);
    const MrItemKind kind =
        is_bits ? (MrItemKind){.type = MR_TYPE_INT} : ir_item_kind(channel_of(outputs, id)->item);
    const gsize step = is_bits ? 1 : sizeof(MrScalar) * mr_words_of(kind.type);
    for (gsize at = 0; at + step <= size; at += step) {
        MrNumber number = {0};
        memcpy(&number, bytes + at, step);
        append_number(values, number, kind);
    }
    return values;
}

bool outputs_is_character(double value) {
    return isfinite(value) && value >= character_unit;
}

const char *outputs_describe(const Outputs *outputs, int32_t id, const GArray *got,
                             const GArray *wanted, guint index) {
    Arena *arena = outputs->arena;
    if (id == OUTPUT_PRINTED) {
        guint line = 1;
        for (guint i = 0; i < index; i++)
            line += g_array_index(wanted, double, i) == ('\n' + 1) * character_unit;
        return arena_format(arena, "line %u", line);
    }
    if (index == MIN(got->len, wanted->len))
        return "the length";
    const IrItemType item = channel_of(outputs, id)->item;
    const MrNumberType type = ir_item_kind(item).type;
    const int32_t values_in_item = type == MR_TYPE_DOUBLE ? item.width / 2 : item.width;
    const bool is_bits = holds_bits(outputs, id);
    return arena_format(arena, "%s %u (%s for %s)", is_bits ? "byte" : "item",
                        is_bits ? index : index / values_in_item,
                        spell_number(arena, got, index, type),
                        spell_number(arena, wanted, index, type));
}
