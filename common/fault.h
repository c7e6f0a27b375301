/* The checks that stop a program, and the words for them. */
#ifndef COMMON_FAULT_H
#define COMMON_FAULT_H

#include <stdint.h>
#include <stdio.h>

typedef enum {
    MR_FAULT_INDEX,
    MR_FAULT_DIVISOR,
    MR_FAULT_PEEK,
    MR_FAULT_POPS,
    MR_FAULT_EXTRA_PUSH,
    MR_FAULT_MISSING_PUSH,
    MR_FAULT_SHAPE,
    MR_FAULT_LENGTH,
    MR_FAULT_DEPTH,
    MR_FAULT_STEPS,
    MR_FAULT_MEMORY,
    MR_FAULT_ASSERTION,
} MrFaultKind;

typedef struct {
    const char *file;
    int32_t line, column;
    int32_t width;    /* of the range to underline */
    const char *text; /* starts with the source line, which ends at a line break */
} MrLocation;

typedef struct {
    MrFaultKind kind;
    MrLocation location;
} MrSite;

enum { MR_FAULT_TEXT_BYTES = 400 };

/* Stands for a long index that no int holds. It is outside every array and window. */
enum { MR_FAR_INDEX = -(1 << 26) };

typedef struct {
    const MrSite *site; /* NULL if there is no fault */
    MrFaultKind kind;
    int32_t value, bound;
    char text[MR_FAULT_TEXT_BYTES]; /* the message of an assertion */
} MrFault;

/* Writes "FILE:LINE:COLUMN: SEVERITY: MESSAGE", the line and an underline. */
void mr_location_report(FILE *stream, MrLocation location, const char *severity,
                        const char *message);

void mr_fault_describe(char *text, size_t size, const MrFault *fault);

/* Reports a fault that happened in the stream at the given path of the graph. If that stream is a
 * library's, `origin` is the user's own statement that led to it, and otherwise it is NULL. */
void mr_fault_report(FILE *stream, const MrFault *fault, const char *path, const MrSite *origin);

#endif
