/* How a filter's code prints.
 *
 * What a firing prints is kept in memory, so that the run time can put it in order. Text for both
 * standard streams shares that memory. In it, a zero byte and the MrEscape after it either switch
 * between the two or stand for a zero byte. */
#ifndef COMMON_PRINTING_H
#define COMMON_PRINTING_H

#include "common/firing.h"

#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>

/* The last is the message of the assertion that is about to fail. */
typedef enum { MR_TO_OUTPUT, MR_TO_ERROR, MR_TO_FAULT } MrDestination;

typedef enum { MR_ESCAPE_ZERO = '0', MR_ESCAPE_OUTPUT = '1', MR_ESCAPE_ERROR = '2' } MrEscape;

/* One thread at a time holds such a stream, and its lock would cost more than a short print. */
static inline FILE *mr_open_printed(char **text, size_t *size) {
    FILE *stream = open_memstream(text, size);
    if (stream)
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}

static inline void mr_print_escape(MrFiring *firing, MrEscape escape) {
    fputc(0, firing->printed);
    fputc(escape, firing->printed);
}

/* The compiler has checked the format, which gives no zero byte. */
__attribute__((format(printf, 3, 4))) static inline void
mr_print(MrFiring *firing, MrDestination destination, const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (destination == MR_TO_FAULT) {
        char *end = firing->fault.text + firing->explained;
        vsnprintf(end, sizeof firing->fault.text - firing->explained, format, values);
        firing->explained += (int32_t)strlen(end);
    } else {
        if (destination == MR_TO_ERROR)
            mr_print_escape(firing, MR_ESCAPE_ERROR);
        vfprintf(firing->printed, format, values);
        if (destination == MR_TO_ERROR)
            mr_print_escape(firing, MR_ESCAPE_OUTPUT);
    }
    va_end(values);
}

static inline void mr_print_text(MrFiring *firing, MrDestination destination, const char *text) {
    if (destination == MR_TO_OUTPUT)
        fputs(text, firing->printed);
    else
        mr_print(firing, destination, "%s", text);
}

/* Prints to the output as %d, %x or %X does, with zeros up to a width of at most 9. printf would
 * take several times as long. */
static inline void mr_print_digits(MrFiring *firing, char conversion, int width, int32_t value) {
    const char *digits = conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    const uint32_t base = conversion == 'd' ? 10 : 16;
    const bool is_negative = conversion == 'd' && value < 0;
    uint32_t rest = is_negative ? -(uint32_t)value : (uint32_t)value;
    char reversed[sizeof "-2147483648"];
    int length = 0;
    do {
        reversed[length++] = digits[rest % base];
        rest /= base;
    } while (rest || length + is_negative < width);
    if (is_negative)
        reversed[length++] = '-';
    while (length)
        putc_unlocked(reversed[--length], firing->printed);
}

static inline void mr_print_byte(MrFiring *firing, MrDestination destination, int32_t value) {
    const unsigned char byte = (unsigned char)value;
    if (destination == MR_TO_ERROR)
        mr_print_escape(firing, MR_ESCAPE_ERROR);
    if (destination == MR_TO_FAULT)
        mr_print(firing, destination, "%c", byte);
    else if (byte)
        fputc(byte, firing->printed);
    else
        mr_print_escape(firing, MR_ESCAPE_ZERO);
    if (destination == MR_TO_ERROR)
        mr_print_escape(firing, MR_ESCAPE_OUTPUT);
}

/* A NaN's sign differs between devices, so it is not shown. */
static inline double mr_printable(double value) {
    return isnan(value) ? (double)NAN : value;
}

#endif
