#include "common/formats/lines.h"

#include <csv.h>
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ROOM = MR_LONGEST_LINE + MR_MOST_DECODED };

#define FIND(name) ((__typeof__(&(name)))dlsym(lines->library, #name))

struct MrLineReader {
    void *library;
    struct csv_parser parser;
    __typeof__(&csv_parse) parse;
    __typeof__(&csv_fini) finish;
    __typeof__(&csv_set_delim) set_delimiter;

    MrTextDecoder decoder;
    bool has_ended;
    size_t length, stored;
    MrCells cells;
    char delimiter;
    char text[ROOM], content[ROOM], store[ROOM];
    char *list[MR_MOST_CELLS];
};

MrLineReader *mr_lines_new(void) {
    void *library = dlopen("libcsv.so.3", RTLD_NOW);
    MrLineReader *lines = library ? calloc(1, sizeof *lines) : NULL;
    if (!lines)
        return NULL;
    lines->library = library;
    lines->parse = FIND(csv_parse);
    lines->finish = FIND(csv_fini);
    lines->set_delimiter = FIND(csv_set_delim);
    FIND(csv_init)(&lines->parser, 0);
    FIND(csv_set_blk_size)(&lines->parser, 1 << 14);
    return lines;
}

void mr_lines_free(MrLineReader *lines) {
    if (!lines)
        return;
    mr_text_decoder_free(&lines->decoder);
    FIND(csv_free)(&lines->parser);
    free(lines);
}

void mr_lines_add(MrLineReader *lines, const void *bytes, size_t count) {
    lines->has_ended = count == 0;
    lines->length += mr_decode_text(&lines->decoder, bytes, count, lines->text + lines->length);
}

size_t mr_lines_held(const MrLineReader *lines) {
    return lines->length;
}

void mr_lines_drop_before(MrLineReader *lines, MrTextPlace *place) {
    lines->length -= place->offset;
    memmove(lines->text, lines->text + place->offset, lines->length + 1);
    place->offset = 0;
}

/* Whether the word after a # makes the like of #N/A or #DIV/0!, in any language. */
static bool is_spreadsheet_error(const char *word) {
    /* A column that is too narrow shows only hashes. */
    size_t length = strspn(word, "#");
    while (isupper((unsigned char)word[length]) || (unsigned char)word[length] > 127 ||
           (length && word[length] && strchr("/0_!?", word[length])))
        length++;
    const char *rest = word + length + strspn(word + length, " ");
    const bool precedes_number = *rest && strchr(",;\t", *rest) && rest[1] &&
                                 strchr("0123456789-+#", rest[1 + strspn(rest + 1, " ")]);
    if (length < 2 || !strchr(",;\t\n \"", word[length]))
        return false;
    const bool is_abbreviation = memchr(word, '/', length) && strncmp(word, "I/Q", 3) != 0;
    return strchr("!?", word[length - 1]) || is_abbreviation || precedes_number ||
           (length == 2 && *word == 'N');
}

/* `before` is just past the last character that is not blank. In "Sample #", it is no comment. */
static bool starts_comment(const char *start, const char *before, const char *at) {
    if (*at != '#' && *at != '/')
        return before == start && (*at == '%' || strncmp(at, "```", 3) == 0);
    /* Older programs for Windows write an infinity as 1.#INF, which must not be read as 1. */
    if (*at == '#' && at - start >= 2 && at[-1] == '.' && at[-2] == '1' &&
        isupper((unsigned char)at[1]))
        return false;
    const char *word = before - start >= 3 ? before - 3 : start;
    const bool follows_word = before > start && isalpha((unsigned char)before[-1]) &&
                              strncasecmp(word, "nan", 3) != 0 &&
                              strncasecmp(word, "inf", 3) != 0 &&
                              !(before - start >= 2 && isdigit((unsigned char)before[-2]));
    const bool follows_colon = before > start && before[-1] == ':';
    return *at == '/'
               ? at[1] == '/' && !follows_word && !follows_colon
               : !follows_word && (at == start || at[-1] != '#') && !is_spreadsheet_error(at + 1);
}

/* Gives where the content ends: at a comment, a line break, or the end of the text. */
static const char *scan(const char *start, MrLine *line, bool *in_quotes) {
    const char *before = start;
    const char *at = start;
    for (; *at && (*at != '\n' || *in_quotes); at++) {
        if (isdigit((unsigned char)*at)) {
            before = at + 1;
            continue;
        }
        line->next.line += *at == '\n';
        if (iscntrl((unsigned char)*at) && !isspace((unsigned char)*at))
            line->problem = "this is not text in UTF-8, or in UTF-16 with a byte-order mark";
        if (*at == '"')
            *in_quotes = !*in_quotes && (before == start || strchr(",;\"", before[-1]) ||
                                         isblank((unsigned char)at[-1]));
        else if (!*in_quotes && starts_comment(start, before, at))
            break;
        before = isblank((unsigned char)*at) ? before : at + 1;
    }
    return at;
}

/* Leaves the numbers of an array as C, Python or MATLAB write it, such as "h = [1, 2];". */
static char *strip_brackets(char *content) {
    if (!strpbrk(content, "[]{}"))
        return content;
    const char *sign = strchr(content, '=');
    char *bracket = sign ? strpbrk(sign, "[{") : content + strspn(content, " \t");
    char *first = bracket ? bracket + strspn(bracket, "[{ \t") : NULL;
    if (bracket && *bracket && strchr("[{", *bracket) && strchr("0123456789+-.", *first))
        content = first;
    char *last = strpbrk(content, "]}");
    if (last && !last[strspn(last, "]});, \t")] && !strpbrk(content, "[{"))
        *last = 0;
    return content;
}

/* The end of the last cell that is followed by the delimiter, or the start if there is none. */
static const char *find_cut(const char *start, const char *end, char delimiter) {
    const char *cut = start;
    const char *filled = start;
    bool in_quotes = false;
    for (const char *at = start; at < end; at++) {
        in_quotes ^= *at == '"';
        if (!in_quotes && (*at == delimiter || (delimiter == ' ' && *at == '\t')))
            cut = filled;
        if (isalnum((unsigned char)*at) || *at == '.' || *at == '"')
            filled = at + 1;
    }
    return cut;
}

bool mr_lines_take(MrLineReader *lines, MrTextPlace place, char cut, MrLine *line) {
    const char *start = lines->text + place.offset;
    *line = (MrLine){.start = place, .next = place};
    bool in_quotes = false;
    const char *end = scan(start, line, &in_quotes);
    const char *next = strchrnul(end, '\n');
    if (next > end && start + strspn(start, " \t") == end)
        line->comment = end + 1;
    if (!*next && !lines->has_ended && !line->problem) {
        next = end = cut && line->next.line == place.line ? find_cut(start, end, cut) : start;
        line->is_partial = true;
    } else if (*next) {
        next++;
        line->next.line++;
    } else if (in_quotes && !line->problem) {
        line->problem = "a quotation mark is never closed";
    }
    line->next.offset = next - lines->text;
    *(char *)mempcpy(lines->content, start, end - start) = 0;
    line->content = strip_brackets(lines->content);
    return next > start;
}

bool mr_has_delimiter(const char *content, char delimiter) {
    if (!strchr(content, delimiter))
        return false;
    bool in_quotes = false;
    for (; *content && (in_quotes || *content != delimiter); content++)
        in_quotes ^= *content == '"';
    return *content;
}

static void keep_cell(void *bytes, size_t length, void *argument) {
    MrLineReader *lines = argument;
    MrCells *cells = &lines->cells;
    const char *text = bytes;
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!length && lines->delimiter == ' ')
        return;
    cells->has_overflowed |= cells->count == MR_MOST_CELLS || lines->stored + length >= ROOM;
    if (cells->has_overflowed)
        return;
    char *cell = cells->list[cells->count++] = lines->store + lines->stored;
    if (length) {
        memcpy(cell, text, length);
        cells->extent = cells->count;
    }
    cell[length] = 0;
    lines->stored += length + 1;
}

MrCells mr_lines_split(MrLineReader *lines, const char *content, char delimiter) {
    lines->cells = (MrCells){.list = lines->list};
    lines->stored = 0;
    lines->delimiter = delimiter;
    lines->set_delimiter(&lines->parser, delimiter);
    for (;;) {
        const size_t length = strcspn(content, delimiter == ' ' ? "\t" : "");
        lines->parse(&lines->parser, content, length, keep_cell, NULL, lines);
        content += length;
        if (!*content++)
            break;
        lines->parse(&lines->parser, " ", 1, keep_cell, NULL, lines);
    }
    lines->finish(&lines->parser, keep_cell, NULL, lines);
    return lines->cells;
}
