#include "common/fault.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_SHOWN_LINE = 400 };

static bool takes_colour(FILE *stream) {
    const char *terminal = getenv("TERM");
    const char *refusal = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(refusal && *refusal) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

/* The later bytes of a character in UTF-8 take no room. */
static void underline(FILE *stream, MrLocation location, int length) {
    const int start = location.column - 1;
    for (int i = 0; i <= start || (i < start + location.width && i < length); i++) {
        const int byte = i < length ? (unsigned char)location.text[i] : ' ';
        if (i == start)
            fputc('^', stream);
        else if (byte >> 6 != 2)
            fputc(i > start ? '~' : byte == '\t' ? byte : ' ', stream);
    }
}

void mr_location_report(FILE *stream, MrLocation location, const char *severity,
                        const char *message) {
    const bool coloured = takes_colour(stream);
    const char *tint = severity[0] == 'e'   ? "\033[1;31m"
                       : severity[0] == 'w' ? "\033[1;35m"
                                            : "\033[1;36m";
    const char *plain = coloured ? "\033[0m" : "";
    fprintf(stream, "%s%s:%d:%d: %s%s:%s %s\n", coloured ? "\033[1m" : "", location.file,
            location.line, location.column, coloured ? tint : "", severity, plain, message);
    const int length = (int)strcspn(location.text, "\r\n");
    if (length > LONGEST_SHOWN_LINE)
        return;
    fprintf(stream, "%.*s\n%s", length, location.text, coloured ? "\033[1;32m" : "");
    underline(stream, location, length);
    fprintf(stream, "%s\n", plain);
}

void mr_fault_describe(char *text, size_t size, const MrFault *fault) {
    const int value = fault->value;
    const int bound = fault->bound;
    switch (fault->kind) {
    case MR_FAULT_ASSERTION: snprintf(text, size, "%s", fault->text); break;
    case MR_FAULT_INDEX:
        if (value == MR_FAR_INDEX)
            snprintf(text, size, "the index is far outside an array of length %d", bound);
        else
            snprintf(text, size, "index %d is outside an array of length %d", value, bound);
        break;
    case MR_FAULT_DIVISOR: snprintf(text, size, "integer division by zero"); break;
    case MR_FAULT_PEEK: snprintf(text, size, "peek outside the declared window"); break;
    case MR_FAULT_POPS: snprintf(text, size, "a firing pops more than its declared rate"); break;
    case MR_FAULT_EXTRA_PUSH:
        snprintf(text, size, "a firing pushes more than its declared rate");
        break;
    case MR_FAULT_MISSING_PUSH:
        snprintf(text, size, "a firing pushes less than its declared rate");
        break;
    case MR_FAULT_SHAPE:
        snprintf(text, size, "an array of length %d is used as one of length %d", value, bound);
        break;
    case MR_FAULT_LENGTH:
        snprintf(text, size, "array length %d is outside the range 0 to %d", value, bound - 1);
        break;
    case MR_FAULT_DEPTH:
        snprintf(text, size, "recursion is deeper than the limit of %d", bound);
        break;
    case MR_FAULT_MEMORY:
        snprintf(text, size, "the arrays of the program take more than the limit of %d MB", bound);
        break;
    case MR_FAULT_STEPS:
        snprintf(text, size, "building the graph takes more than the limit of %d steps", bound);
        break;
    }
}

void mr_fault_report(FILE *stream, const MrFault *fault, const char *path, const MrSite *origin) {
    char message[MR_FAULT_TEXT_BYTES];
    mr_fault_describe(message, sizeof message, fault);
    mr_location_report(stream, (origin ? origin : fault->site)->location, "error", message);
    if (origin)
        mr_location_report(stream, fault->site->location, "note", "the error arises here");
    fprintf(stream, "note: in %s\n", path);
}
