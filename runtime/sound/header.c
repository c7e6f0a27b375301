#include "runtime/sound/header.h"

#include "runtime/base/support.h"

#include <string.h>
#include <strings.h>

typedef struct {
    char name[5];
    int64_t body, size; /* the offset and the bytes of what follows the name and the size */
} Chunk;

typedef struct {
    MrWindow *window;
    MrSoundHeader *header;
    bool is_big_endian;
    bool has_format, has_samples;
    int64_t long_length; /* of RF64; else -1 */
    int64_t frames;      /* of AIFF */
} Parser;

struct MrContainer {
    const char *magic, *form; /* the first bytes, and those at `form_offset` */
    int form_offset, first_chunk;
    bool is_big_endian;
    int name_size, size_size, alignment;              /* of a chunk */
    void (*take)(Parser *parser, const Chunk *chunk); /* NULL if there are no chunks */
};

/* It is 0 past the end of the file. */
static int64_t field(const Parser *parser, int64_t offset, int size) {
    const uint8_t *bytes = mr_window_at(parser->window, offset, size);
    return bytes ? mr_number_at(bytes, size, parser->is_big_endian) : 0;
}

static bool is_named(const Chunk *chunk, const char *name) {
    return strcmp(chunk->name, name) == 0;
}

static bool is_whole(const Parser *parser, const Chunk *chunk, const char *name, int size) {
    return is_named(chunk, name) && !parser->has_format && chunk->size >= size &&
           mr_window_at(parser->window, chunk->body, size);
}

static void place_samples(Parser *parser, const Chunk *chunk, int64_t skipped) {
    parser->has_samples = true;
    parser->header->start = chunk->body + skipped;
    parser->header->length = mr_max(0, chunk->size - skipped);
}

static void take_wave_format(Parser *parser, const Chunk *chunk) {
    enum { PCM = 1, FLOAT = 3, A_LAW = 6, MU_LAW = 7, MP2 = 0x50, MP3 = 0x55, EXTENSIBLE = 0xfffe };
    MrSoundHeader *header = parser->header;
    int64_t tag = field(parser, chunk->body, 2);
    if (tag == EXTENSIBLE && chunk->size >= 40)
        tag = field(parser, chunk->body + 24, 4);
    header->channels = field(parser, chunk->body + 2, 2);
    header->rate = (double)field(parser, chunk->body + 4, 4);
    header->holds_mpeg = tag == MP2 || tag == MP3;
    parser->has_format = true;
    const int64_t size = mr_divide_up(field(parser, chunk->body + 14, 2), 8);
    /* libsndfile has ways to guess what a contradictory header means. */
    if (field(parser, chunk->body + 12, 2) != size * header->channels)
        return;
    if (tag == PCM && size == 1)
        header->coding = MR_CODING_S8 | MR_BIASED;
    else if (tag == PCM || tag == FLOAT)
        header->coding =
            mr_make_coding(tag == PCM ? MR_INTEGER : MR_REAL, size, parser->is_big_endian);
    else if ((tag == A_LAW || tag == MU_LAW) && size == 1)
        header->coding = tag == A_LAW ? MR_CODING_A_LAW : MR_CODING_MU_LAW;
}

static void take_wave_chunk(Parser *parser, const Chunk *chunk) {
    MrSoundHeader *header = parser->header;
    if (is_whole(parser, chunk, "ds64", 16)) {
        header->end = field(parser, chunk->body, 8) + 8;
        parser->long_length = field(parser, chunk->body + 8, 8);
    } else if (is_whole(parser, chunk, "fmt ", 16)) {
        take_wave_format(parser, chunk);
    } else if (is_named(chunk, "data")) {
        place_samples(parser, chunk, 0);
        if (parser->long_length >= 0 && chunk->size == UINT32_MAX) {
            header->length = parser->long_length;
            header->may_wrap = false;
        }
    }
}

static MrCoding aifc_coding(const char *name, int64_t size) {
    static const struct {
        const char *name;
        MrCoding coding;
    } fixed[] = {{"fl32", MR_CODING_F32 | MR_BIG_ENDIAN},
                 {"fl64", MR_CODING_F64 | MR_BIG_ENDIAN},
                 {"in24", MR_CODING_S24 | MR_BIG_ENDIAN},
                 {"in32", MR_CODING_S32 | MR_BIG_ENDIAN},
                 {"raw ", MR_CODING_S8 | MR_BIASED},
                 {"ulaw", MR_CODING_MU_LAW},
                 {"alaw", MR_CODING_A_LAW}};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (strncasecmp(name, fixed[i].name, 4) == 0)
            return fixed[i].coding;
    const bool is_big_endian = strncmp(name, "NONE", 4) == 0 || strncmp(name, "twos", 4) == 0;
    return is_big_endian || strncmp(name, "sowt", 4) == 0
               ? mr_make_coding(MR_INTEGER, size, is_big_endian)
               : MR_CODING_NONE;
}

static void take_aiff_chunk(Parser *parser, const Chunk *chunk) {
    MrSoundHeader *header = parser->header;
    if (is_named(chunk, "SSND"))
        place_samples(parser, chunk, 8 + field(parser, chunk->body, 4));
    const bool names_coding = strcmp(header->container->form, "AIFC") == 0;
    if (!is_whole(parser, chunk, "COMM", names_coding ? 22 : 18))
        return;
    parser->has_format = true;
    header->channels = field(parser, chunk->body, 2);
    parser->frames = field(parser, chunk->body + 2, 4);
    /* The rate is a float of 80 bits, with an explicit leading 1. */
    header->rate = ldexp((double)field(parser, chunk->body + 10, 6),
                         (int)field(parser, chunk->body + 8, 2) - 16383 - 47);
    const int64_t size = mr_divide_up(field(parser, chunk->body + 6, 2), 8);
    const uint8_t *name = names_coding ? mr_window_at(parser->window, chunk->body + 18, 4) : NULL;
    header->coding = aifc_coding(name ? (const char *)name : "NONE", size);
}

static void take_caf_chunk(Parser *parser, const Chunk *chunk) {
    enum { IS_FLOAT = 1, IS_LITTLE_ENDIAN = 2 };
    MrSoundHeader *header = parser->header;
    if (is_named(chunk, "data"))
        place_samples(parser, chunk, 4);
    if (!is_whole(parser, chunk, "desc", 32))
        return;
    parser->has_format = true;
    const uint64_t rate =
        (uint64_t)field(parser, chunk->body, 4) << 32 | (uint64_t)field(parser, chunk->body + 4, 4);
    memcpy(&header->rate, &rate, sizeof rate);
    header->channels = field(parser, chunk->body + 24, 4);
    const int64_t flags = field(parser, chunk->body + 12, 4);
    const int64_t size = mr_divide_up(field(parser, chunk->body + 28, 4), 8);
    if (field(parser, chunk->body + 16, 4) != size * header->channels)
        return;
    if (mr_window_has_text(parser->window, chunk->body + 8, "lpcm"))
        header->coding = mr_make_coding(flags & IS_FLOAT ? MR_REAL : MR_INTEGER, size,
                                        !(flags & IS_LITTLE_ENDIAN));
    else if (size == 1 && mr_window_has_text(parser->window, chunk->body + 8, "ulaw"))
        header->coding = MR_CODING_MU_LAW;
    else if (size == 1 && mr_window_has_text(parser->window, chunk->body + 8, "alaw"))
        header->coding = MR_CODING_A_LAW;
}

static void read_au_header(Parser *parser, int64_t offset) {
    enum { MU_LAW = 1, S8 = 2, S32 = 5, F32 = 6, F64 = 7, A_LAW = 27, SIZE = 24 };
    MrSoundHeader *header = parser->header;
    const int64_t code = field(parser, offset + 12, 4);
    header->start = offset + field(parser, offset + 4, 4);
    header->length = field(parser, offset + 8, 4);
    header->rate = (double)field(parser, offset + 16, 4);
    header->channels = field(parser, offset + 20, 4);
    header->end = 0;
    if (code == MU_LAW || code == A_LAW)
        header->coding = code == A_LAW ? MR_CODING_A_LAW : MR_CODING_MU_LAW;
    else if (code >= S8 && code <= S32)
        header->coding = mr_make_coding(MR_INTEGER, code - S8 + 1, parser->is_big_endian);
    else if (code == F32 || code == F64)
        header->coding = mr_make_coding(MR_REAL, code == F32 ? 4 : 8, parser->is_big_endian);
    parser->has_format = parser->has_samples =
        header->start >= offset + SIZE && mr_window_at(parser->window, offset, SIZE);
}

static const MrContainer containers[] = {
    {"RIFF", "WAVE", 8, 12, false, 4, 4, 2, take_wave_chunk},
    {"RIFX", "WAVE", 8, 12, true, 4, 4, 2, take_wave_chunk},
    {"RF64", "WAVE", 8, 12, false, 4, 4, 2, take_wave_chunk},
    {"BW64", "WAVE", 8, 12, false, 4, 4, 2, take_wave_chunk},
    {"riff", "wave", 24, 40, false, 16, 8, 8, take_wave_chunk},
    {"FORM", "AIFF", 8, 12, true, 4, 4, 2, take_aiff_chunk},
    {"FORM", "AIFC", 8, 12, true, 4, 4, 2, take_aiff_chunk},
    {"caff", "desc", 8, 8, true, 4, 8, 1, take_caf_chunk},
    {".snd", "", 0, 0, true, 4, 4, 1, NULL},
    {"dns.", "", 0, 0, false, 4, 4, 1, NULL},
};

/* Fails at the end of the file, and where the bytes are no name. */
static bool read_chunk(MrWindow *window, const MrContainer *container, int64_t offset,
                       Chunk *chunk) {
    const int head = container->name_size + container->size_size;
    const uint8_t *bytes = container->take ? mr_window_at(window, offset, head) : NULL;
    for (int i = 0; i < 4; i++)
        if (!bytes || bytes[i] < ' ' || bytes[i] > '~')
            return false;
    *chunk = (Chunk){.body = offset + head,
                     .size = mr_number_at(bytes + container->name_size, container->size_size,
                                          container->is_big_endian)};
    memcpy(chunk->name, bytes, 4);
    /* Only Wave64, with its long names, counts a chunk's head in its size. */
    chunk->size = mr_max(0, chunk->size - (container->name_size > 4 ? head : 0));
    return true;
}

/* Some writers leave out the padding after a chunk of odd size. The rest of a name and the first
 * byte of its size can then seem a name, so the usual names are looked for first. */
static int64_t skip_padding(MrWindow *window, const MrContainer *container, int64_t body,
                            int64_t end) {
    const int64_t padded = body + mr_round_up(end - body, container->alignment);
    Chunk next;
    if (padded == end || !read_chunk(window, container, end, &next))
        return padded;
    return strstr("fmt /data/LIST/id3 /COMM/SSND", next.name) ||
                   !read_chunk(window, container, padded, &next)
               ? end
               : padded;
}

static bool read_chunks(Parser *parser, int64_t offset) {
    const MrContainer *container = parser->header->container;
    Chunk chunk;
    for (int count = 0; read_chunk(parser->window, container, offset, &chunk); count++) {
        if (count == MR_MOST_CHUNKS)
            return mr_error("%s has more than %d chunks in its header",
                            mr_file_name(parser->window->file), MR_MOST_CHUNKS);
        container->take(parser, &chunk);
        if (parser->has_format && parser->has_samples)
            break;
        if (!mr_window_is_seekable(parser->window) && chunk.body + chunk.size >= MR_WIDEST_WINDOW)
            return mr_error("%s has a header of more than %d MB, so it must be a regular file",
                            mr_file_name(parser->window->file), MR_WIDEST_WINDOW >> 20);
        offset = skip_padding(parser->window, container, chunk.body, chunk.body + chunk.size);
    }
    return true;
}

/* A writer that cannot go back gives 0, or nearly the most that it dares: 2^31 or 2^32, or
 * 0x7f000000 for sox's AIFF. */
static bool is_placeholder(const MrSoundHeader *header) {
    const int64_t marks[] = {0x7f000000, 1LL << 31, 1LL << 32};
    for (size_t i = 0; i < sizeof marks / sizeof *marks && header->may_wrap; i++)
        if (header->length >= marks[i] - 0x10100 && header->length <= marks[i])
            return true;
    return header->length == 0 || header->length >= MR_ENDLESS / 2;
}

bool mr_read_sound_header(MrWindow *window, int64_t offset, MrSoundHeader *header) {
    *header = (MrSoundHeader){.coding = MR_CODING_NONE};
    for (size_t i = 0; i < sizeof containers / sizeof *containers; i++)
        if (mr_window_has_text(window, offset, containers[i].magic) &&
            mr_window_has_text(window, offset + containers[i].form_offset, containers[i].form))
            header->container = &containers[i];
    const MrContainer *container = header->container;
    if (!container)
        return true;
    const char *name = mr_file_name(window->file);
    Parser parser = {window, header, container->is_big_endian, .long_length = -1};
    Chunk whole;
    if (container->form_offset < container->first_chunk &&
        read_chunk(window, container, offset, &whole))
        header->end = whole.body + whole.size;
    header->may_wrap = container->size_size == 4;
    if (!container->take)
        read_au_header(&parser, offset);
    else if (!read_chunks(&parser, offset + container->first_chunk))
        return false;
    if (!parser.has_format || !parser.has_samples)
        return mr_error("%s is damaged, or its header is truncated: it lacks the %s", name,
                        parser.has_format ? "samples" : "description of its samples");
    if (header->channels < 1 || header->channels > MR_MOST_SOUND_CHANNELS)
        return mr_error("%s says that it has %lld channels; the limits are 1 and %d", name,
                        (long long)header->channels, MR_MOST_SOUND_CHANNELS);
    if (!(header->rate > 0 && isfinite(header->rate)))
        return mr_error("%s has no valid sample rate in its header", name);
    /* Some writers of AIFF count the byte of padding among the samples. */
    if (parser.frames &&
        parser.frames * header->channels * mr_sample_size(header->coding) == header->length - 1)
        header->length--;
    header->is_open_ended = is_placeholder(header);
    return true;
}

static bool is_tag(MrWindow *window, int64_t offset) {
    enum { ID3V1_SIZE = 128 };
    const uint8_t *id3 =
        mr_window_has_text(window, offset, "ID3") ? mr_window_at(window, offset, 5) : NULL;
    return (id3 && id3[3] <= 4 && id3[4] == 0) || mr_window_has_text(window, offset, "APETAGEX") ||
           (mr_window_has_text(window, offset, "TAG") &&
            mr_window_look(window, offset, ID3V1_SIZE + 1, ID3V1_SIZE + 1).size == ID3V1_SIZE);
}

/* Recorders fill their last sector with zeros. */
static bool is_padding(MrWindow *window, int64_t offset) {
    enum { LONGEST = 4096 };
    for (int64_t i = 0; i <= LONGEST; i++) {
        const uint8_t *byte = mr_window_at(window, offset + i, 1);
        if (!byte || *byte)
            return !byte;
    }
    return false;
}

static bool starts_file(MrWindow *window, const MrContainer *container, int64_t offset) {
    return mr_window_has_text(window, offset, container->magic) &&
           mr_window_has_text(window, offset + container->form_offset, container->form);
}

/* Samples can spell a name by chance, so chunks are believed only if the stated size of the whole
 * file has room for the first, or if they lead to the file's end. */
MrSequel mr_find_sequel(MrWindow *window, const MrSoundHeader *header, int64_t offset) {
    const MrContainer *container = header->container;
    const int64_t stated_end =
        header->is_open_ended || (header->may_wrap && header->end > UINT32_MAX) ? 0 : header->end;
    if (!mr_window_at(window, offset, 1) || is_tag(window, offset))
        return MR_NO_MORE_SOUND;
    int64_t next = skip_padding(window, container, header->start, offset);
    bool is_stated = false;
    Chunk chunk;
    for (int count = 0; count < MR_MOST_CHUNKS; count++) {
        if (starts_file(window, container, next))
            return MR_ANOTHER_FILE;
        /* Silence at the start of a live stream is not waited for. */
        if (is_tag(window, next) || ((count || !header->is_open_ended) && is_padding(window, next)))
            return MR_NO_MORE_SOUND;
        if (!read_chunk(window, container, next, &chunk))
            break;
        is_stated |= chunk.body + chunk.size <= stated_end;
        if (!mr_window_at(window, chunk.body + chunk.size - 1, 1))
            break;
        next = skip_padding(window, container, chunk.body, chunk.body + chunk.size);
    }
    /* The stated size may also count a few bytes that are short of a chunk. */
    is_stated |=
        stated_end > offset && stated_end - offset < 8 && !mr_window_at(window, stated_end, 1);
    return is_stated ? MR_NO_MORE_SOUND : MR_MORE_SAMPLES;
}
