/* Turns the bytes of a text file into UTF-8 with line feeds, by iconv. A byte-order mark declares
 * UTF-16. Bytes that cannot be decoded become replacement characters, so text in a code page such
 * as Windows-1252 loses only its letters outside ASCII. */
#ifndef COMMON_FORMATS_UNICODE_H
#define COMMON_FORMATS_UNICODE_H

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    MR_MOST_FED = 1 << 13, /* bytes that are decoded at a time */
    MR_LONGEST_CHARACTER = 4,
    MR_MOST_DECODED = 3 * (MR_MOST_FED + MR_LONGEST_CHARACTER) + 1,
};

/* It starts as zeros. */
typedef struct {
    iconv_t converter;
    size_t unit; /* bytes in a code unit; 0 until there is a converter */
    char undecoded[MR_MOST_FED + MR_LONGEST_CHARACTER];
    size_t undecoded_size;
    bool has_text, follows_return;
} MrTextDecoder;

/* Writes a string of at most MR_MOST_DECODED bytes, and returns its length. No bytes means that the
 * text has ended. A zero byte becomes another control character. */
size_t mr_decode_text(MrTextDecoder *decoder, const void *bytes, size_t count, char *text);
void mr_text_decoder_free(MrTextDecoder *decoder);

#endif
