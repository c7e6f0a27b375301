#include "common/formats/unicode.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

static char *convert(MrTextDecoder *decoder, bool has_ended, char *out) {
    char *in = decoder->undecoded;
    size_t *left = &decoder->undecoded_size;
    size_t room = MR_MOST_DECODED - 1;
    if (!decoder->unit && *left) {
        const bool has_wide_mark = (unsigned char)*in >= 0xFE;
        decoder->converter = iconv_open("UTF-8", has_wide_mark ? "UTF-16" : "UTF-8");
        decoder->unit = (intptr_t)decoder->converter == -1 ? 0 : 1 + has_wide_mark;
    }
    while (*left) {
        if (decoder->unit && (iconv(decoder->converter, &in, left, &out, &room) != (size_t)-1 ||
                              (errno == EINVAL && !has_ended && *left < MR_LONGEST_CHARACTER)))
            break;
        const size_t skipped = decoder->unit == 2 && *left > 1 ? 2 : 1;
        in += skipped;
        *left -= skipped;
        out = mempcpy(out, "\ufffd", 3);
        room -= 3;
    }
    memmove(decoder->undecoded, in, *left);
    return out;
}

size_t mr_decode_text(MrTextDecoder *decoder, const void *bytes, size_t count, char *text) {
    if (count)
        memcpy(decoder->undecoded + decoder->undecoded_size, bytes, count);
    decoder->undecoded_size += count;
    const char *at = text;
    const char *end = convert(decoder, count == 0, text);
    if (!decoder->has_text && end - at >= 3 && memcmp(at, "\ufeff", 3) == 0)
        at += 3;
    decoder->has_text |= end > text;
    size_t length = 0;
    for (; at < end; at++) {
        const char byte = *at;
        if (byte != '\n' || !decoder->follows_return)
            text[length++] = (char)(byte == '\r' ? '\n' : byte ? byte : 1);
        decoder->follows_return = byte == '\r';
    }
    text[length] = 0;
    return length;
}

void mr_text_decoder_free(MrTextDecoder *decoder) {
    if (decoder->unit)
        iconv_close(decoder->converter);
}
