/* Calls of handlers from outside, written FILTER.HANDLER=ARGUMENTS. A name that stands for several
 * filters, or for a stream that holds them, reaches each one that has the handler. */
#include "common/formats/number.h"
#include "common/path.h"
#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/region/firing.h"
#include "runtime/region/settings.h"

#include <ctype.h>
#include <stdlib.h>

static const char blanks[] = " \t\r\n";

typedef struct {
    const char *text;
    char *copy;
    const char *filter, *handler;
    char **words;
    int32_t word_count;
} Call;

static char *trim(char *text) {
    text += strspn(text, blanks);
    for (size_t length = strlen(text); length && strchr(blanks, text[length - 1]);)
        text[--length] = 0;
    return text;
}

static bool refuse(const Call *call, const char *problem, const char *word) {
    return mr_error("cannot call '%.200s': %s%s%.100s%s", call->text, problem, word ? " '" : "",
                    word ? word : "", word ? "'" : "");
}

static bool split(Call *call) {
    char *arguments = call->copy;
    char *target = strsep(&arguments, "=");
    char *dot = strrchr(target, '.');
    if (!dot)
        return refuse(call, "write it as FILTER.HANDLER=ARGUMENTS", NULL);
    *dot = 0;
    call->filter = trim(target);
    call->handler = trim(dot + 1);
    char *rest = NULL;
    for (char *word = arguments ? strtok_r(arguments, ", \t\r\n", &rest) : NULL; word;
         word = strtok_r(NULL, ", \t\r\n", &rest))
        call->words[call->word_count++] = word;
    return true;
}

/* Gives its number, or -1. */
static int32_t find_handler(const MrNode *node, const Call *call) {
    for (int32_t i = 0; i < node->handler_count && mr_path_after(node->path, call->filter); i++)
        if (strcmp(node->handlers[i].name, call->handler) == 0)
            return i;
    return -1;
}

static MrNumberType type_of(int kind) {
    return kind == 'f'   ? MR_TYPE_FLOAT
           : kind == 'd' ? MR_TYPE_DOUBLE
           : kind == 'l' ? MR_TYPE_LONG
                         : MR_TYPE_INT;
}

static bool read_value(const Call *call, const char *word, int kind, MrNumber *value) {
    if (kind == 'b') {
        value->i = strcmp(word, "true") == 0 || strcmp(word, "1") == 0;
        return value->i || strcmp(word, "false") == 0 || strcmp(word, "0") == 0 ||
               refuse(call, "expected true or false, not", word);
    }
    return mr_parse_number(word, type_of(kind), value) ||
           refuse(call,
                  mr_is_floating(type_of(kind)) ? "expected a number, not"
                                                : "expected a whole number, not",
                  word);
}

/* An array comes last, and its length goes before it. */
static bool read_arguments(const Call *call, const char *kinds, MrScalar *arguments) {
    if (!kinds)
        return refuse(call, "a call from outside can give only numbers, and one last array", NULL);
    const int32_t count = (int32_t)strlen(kinds);
    const bool has_array = count && isupper((unsigned char)kinds[count - 1]);
    if (has_array ? call->word_count < count : call->word_count != count) {
        char problem[64];
        snprintf(problem, sizeof problem, "it takes %s%d value%s, not %d",
                 has_array ? "at least " : "", count, count == 1 ? "" : "s", call->word_count);
        return refuse(call, problem, NULL);
    }
    for (int32_t i = 0; i < call->word_count; i++) {
        if (has_array && i == count - 1)
            arguments++->i = call->word_count - i;
        const int kind = tolower((unsigned char)kinds[mr_min(i, count - 1)]);
        MrNumber value = {0};
        if (!read_value(call, call->words[i], kind, &value))
            return false;
        mr_store_number(arguments, mr_words_of(type_of(kind)), value);
        arguments += mr_words_of(type_of(kind));
    }
    return true;
}

static bool deliver(MrRun *run, int32_t id, MrMessage message) {
    const MrNode *node = &run->program->nodes[id];
    MrPrinted printed = {0};
    MrFiring firing = {.state = run->stages[node->region].states[id],
                       .node = id,
                       .services = &run->services,
                       .printed = mr_open_printed(&printed.text, &printed.size)};
    MrStage *stage = &run->stages[node->region];
    mr_settings_keep(stage, id);
    mr_seek(node, stage->fired[id], &firing);
    bool ran = mr_run_handler(node, message, &firing);
    if (!ran)
        mr_report_fault_of(node, &firing.fault);
    mr_seek(node, -stage->fired[id], &firing);
    fclose(firing.printed);
    if (run->files.prints->descriptor >= 0 || run->files.prints->medium)
        ran &= mr_file_print(run->files.prints, printed.text, (int64_t)printed.size);
    free(printed.text);
    return ran;
}

static bool reach(MrRun *run, const Call *call, MrScalar *arguments, bool delivers) {
    bool is_named = false;
    bool is_found = false;
    for (int32_t id = 0; id < run->program->node_count; id++) {
        const MrNode *node = &run->program->nodes[id];
        const int32_t handler = find_handler(node, call);
        is_named |= mr_path_after(node->path, call->filter) != NULL;
        if (handler < 0)
            continue;
        is_found = true;
        if (node->is_dynamic && run->is_under_way)
            return refuse(
                call, "a filter with a dynamic rate takes no calls once the run has begun", NULL);
        if (!read_arguments(call, node->handlers[handler].kinds, arguments) ||
            (delivers &&
             !deliver(run, id, (MrMessage){.handler = handler, .arguments = arguments})))
            return false;
    }
    return is_found ||
           (is_named ? refuse(call, "it has no handler", call->handler)
                     : refuse(call, "--dump-graph shows no stream named", call->filter));
}

bool mr_call(MrRun *run, const char *text, bool delivers) {
    const size_t size = strlen(text) + 1;
    Call call = {text, memcpy(MR_NEW(char, size), text, size), "", "",
                 .words = MR_NEW(char *, size)};
    MrScalar *arguments = MR_NEW(MrScalar, size + 1);
    const bool ok = split(&call) && reach(run, &call, arguments, false) &&
                    (!delivers || reach(run, &call, arguments, true));
    free(arguments);
    free(call.words);
    free(call.copy);
    return ok;
}

/* Of the FILTER.HANDLER that the text starts with, or 0 if it names none. */
static size_t target_length(const MrProgram *program, const char *text) {
    char filter[1024];
    size_t dot = 0;
    while (dot + 1 < sizeof filter && !strchr(".=, \t", text[dot]))
        dot++;
    if (text[dot] != '.' || !dot || isdigit((unsigned char)*text))
        return 0;
    snprintf(filter, sizeof filter, "%.*s", (int)dot, text);
    size_t longest = 0;
    for (const MrNode *node = program->nodes; node < program->nodes + program->node_count; node++)
        for (int32_t i = 0; i < node->handler_count && mr_path_after(node->path, filter); i++) {
            const size_t length = strlen(node->handlers[i].name);
            if (length > longest && strncmp(text + dot + 1, node->handlers[i].name, length) == 0)
                longest = length;
        }
    return longest ? dot + 1 + longest : 0;
}

size_t mr_call_length(const MrProgram *program, const char *text) {
    const size_t first = target_length(program, text);
    size_t length = first ? first : strcspn(text, "=");
    while (text[length] && !target_length(program, text + length))
        length++;
    return length;
}

bool mr_send_calls(MrRun *run, bool delivers) {
    for (const char **text = run->options->calls; text && *text; text++)
        if (!mr_call(run, *text, delivers))
            return false;
    return true;
}
