#include "common/formats/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

bool mr_number_from(double number, MrNumberType type, MrNumber *value) {
    const double limit = type == MR_TYPE_INT ? 0x1p31 : 0x1p63;
    const bool fits =
        mr_is_floating(type) || (number >= -limit && number < limit && number == floor(number));
    *value = mr_number_of(type, fits ? number : 0);
    return fits;
}

bool mr_parse_number(const char *word, MrNumberType type, MrNumber *value) {
    char *end = NULL;
    if (type == MR_TYPE_LONG) {
        errno = 0;
        value->l = strtoll(word, &end, strpbrk(word, "xX") ? 16 : 10);
        if (end > word && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")])))
            return errno == 0;
    }
    /* Spreadsheets and NumPy write whole numbers as 3.0 or 3e+00. */
    const double number = type == MR_TYPE_FLOAT ? strtof(word, &end) : strtod(word, &end);
    return mr_number_from(number, type, value) && end > word && !*end;
}

/* The minus sign, the dash and the spaces that typography puts in numbers become ASCII. Gives
 * the new length. */
static size_t make_ascii(const char *text, size_t length, char *ascii) {
    const char *start = ascii;
    static const char *const signs[][2] = {{"\u2212", "-"}, {"\u2013", "-"}, {"\u00a0", " "},
                                           {"\u202f", " "}, {"\u2009", " "}, {"\u2019", "'"}};
    for (size_t i = 0; i < length; i++, ascii++) {
        *ascii = text[i];
        for (size_t k = 0; (unsigned char)*ascii > 127 && k < sizeof signs / sizeof *signs; k++) {
            const size_t size = strlen(signs[k][0]);
            if (size <= length - i && memcmp(text + i, signs[k][0], size) == 0) {
                *ascii = *signs[k][1];
                i += size - 1;
            }
        }
    }
    *ascii = 0;
    return ascii - start;
}

/* The groups of three digits that follow the first few, each after the same separator. */
static size_t count_groups(const char *digits) {
    const size_t lead = count_digits(digits);
    const char separator = digits[lead];
    size_t count = 0;
    if (lead < 1 || lead > 3 || *digits == '0' || !separator || !strchr(".,' ", separator))
        return 0;
    for (const char *at = digits + lead; *at == separator && count_digits(at + 1) == 3; at += 4)
        count++;
    return count;
}

static MrDecimalMark mark_of(char sign) {
    return sign == '.' ? MR_MARK_POINT : sign == ',' ? MR_MARK_COMMA : MR_MARK_UNKNOWN;
}

/* Whether the text is a number in C. Most are short decimals, which need no conversion to tell. */
static bool is_plain(const char *text) {
    const char *digits = text + (*text == '-');
    const size_t whole = count_digits(digits);
    const char *rest = digits + whole + (digits[whole] == '.');
    MrNumber value;
    return (whole && !rest[count_digits(rest)]) || mr_parse_number(text, MR_TYPE_FLOAT, &value);
}

bool mr_respell_number(const char *text, size_t length, MrSpelling *spelling) {
    if (length >= MR_LONGEST_NUMBER)
        return false;
    char *plain = spelling->plain;
    for (size_t end = make_ascii(text, length, plain); end && plain[end - 1] == ' ';)
        plain[--end] = 0;
    char *digits = plain + (*plain == '-' || *plain == '+');
    char *at = digits + count_digits(digits);
    const MrDecimalMark first = mark_of(*at);
    size_t groups = count_groups(digits);
    spelling->mark = MR_MARK_UNKNOWN;
    spelling->may_be_grouping = first && groups == 1 && !at[4];
    if (first && groups == 1 && !mark_of(at[4]))
        groups = 0;
    spelling->has_grouping = first && groups;
    if (spelling->has_grouping)
        spelling->mark = first == MR_MARK_POINT ? MR_MARK_COMMA : MR_MARK_POINT;
    for (; groups; groups--, at += 3)
        memmove(at, at + 1, strlen(at));
    if (mark_of(*at)) {
        if ((spelling->mark && spelling->mark != mark_of(*at)) ||
            (*at == ',' && (at == digits || !isdigit((unsigned char)at[1]))))
            return false;
        spelling->mark = mark_of(*at);
        *at = '.';
        at += 1 + count_digits(at + 1);
        /* Fortran's exponent, and the suffix of a float in C. */
        if (*at == 'D' || *at == 'd')
            *at = 'e';
        char *last = at + strlen(at) - 1;
        if (*last == 'f' || *last == 'F')
            *last = 0;
    }
    return is_plain(plain);
}
