/* Numbers as people and spreadsheets spell them. The decimal mark is the point or comma before a
 * fraction. Grouping is the marks or spaces between thousands. Nothing here gives a message. */
#ifndef COMMON_FORMATS_NUMBER_H
#define COMMON_FORMATS_NUMBER_H

#include "common/scalar.h"

#include <stdbool.h>
#include <stddef.h>

enum { MR_LONGEST_NUMBER = 400 }; /* bytes; %f of the largest double fits */

typedef enum { MR_MARK_UNKNOWN, MR_MARK_POINT, MR_MARK_COMMA } MrDecimalMark;

typedef struct {
    char plain[MR_LONGEST_NUMBER]; /* as C spells it */
    MrDecimalMark mark;            /* that the spelling implies */
    bool has_grouping;             /* by points or commas, beyond doubt */
    bool may_be_grouping;          /* the mark may be grouping instead, as in 1,234 */
} MrSpelling;

/* Fails if the text is no number under either mark. */
bool mr_respell_number(const char *text, size_t length, MrSpelling *spelling);

/* Reads a whole word, spelled as in C. */
bool mr_parse_number(const char *word, MrNumberType type, MrNumber *value);
/* Fails if an integer is wanted and cannot hold the number exactly. */
bool mr_number_from(double number, MrNumberType type, MrNumber *value);

#endif
