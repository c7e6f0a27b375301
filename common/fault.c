#include "common/fault.h"

#include <string.h>

enum { LONGEST_SHOWN_LINE = 400 };

void mr_location_report(FILE *stream, MrLocation location, const char *severity,
                        const char *message) {
    fprintf(stream, "%s:%d:%d: %s: %s\n", location.file, location.line, location.column, severity,
            message);
    const int length = (int)strcspn(location.text, "\r\n");
    if (length > LONGEST_SHOWN_LINE)
        return;
    fprintf(stream, "%.*s\n", length, location.text);
    for (int i = 0; i < location.column - 1 && i < length; i++)
        fputc(location.text[i] == '\t' ? '\t' : ' ', stream);
    fputc('^', stream);
    for (int i = 1; i < location.width && location.column + i <= length; i++)
        fputc('~', stream);
    fputc('\n', stream);
}

static void describe(char *text, size_t size, MrFault fault) {
    const int value = fault.value;
    const int bound = fault.bound;
    switch (fault.site->kind) {
    case MR_FAULT_INDEX:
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
    case MR_FAULT_STEPS:
        snprintf(text, size, "building the graph takes more than %d steps", bound);
        break;
    }
}

void mr_fault_report(FILE *stream, MrFault fault, const char *path) {
    char message[128];
    describe(message, sizeof message, fault);
    mr_location_report(stream, fault.site->location, "error", message);
    fprintf(stream, "note: in %s\n", path);
}
