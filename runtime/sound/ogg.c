#include "runtime/sound/ogg.h"

enum {
    FLAGS = 5,
    GRANULE = 6,
    SERIAL = 14,
    SEQUENCE = 18,
    CHECKSUM = 22,
    SEGMENTS = 26,
    HEAD = 27
};
enum { IS_FIRST = 2, IS_LAST = 4 };

static uint32_t checksum_of(const uint8_t *page, int64_t size) {
    uint32_t sum = 0;
    for (int64_t i = 0; i < size; i++) {
        sum ^= i >= CHECKSUM && i < SEGMENTS ? 0 : (uint32_t)page[i] << 24;
        for (int bit = 0; bit < 8; bit++)
            sum = sum << 1 ^ (sum >> 31 ? 0x04c11db7 : 0);
    }
    return sum;
}

/* Its bytes are NULL if the file ends within it. */
static MrBytes page_at(MrWindow *window, int64_t offset) {
    const uint8_t *head = mr_window_at(window, offset, HEAD);
    const int segments = head ? head[SEGMENTS] : 0;
    int64_t size = HEAD + segments;
    head = mr_window_at(window, offset, size);
    for (int i = 0; head && i < segments; i++)
        size += head[HEAD + i];
    return (MrBytes){mr_window_at(window, offset, size), size};
}

static bool fail(MrOggLink *link, const char *problem, const char *detail) {
    link->problem = problem;
    link->detail = detail;
    return false;
}

bool mr_ogg_extend(MrOggLink *link, MrWindow *window) {
    if (link->has_ended || link->problem)
        return false;
    const MrBytes page = page_at(window, link->end);
    if (!page.bytes)
        return fail(link, "truncated", "its last Ogg page is missing");
    if (checksum_of(page.bytes, page.size) != mr_number_at(page.bytes + CHECKSUM, 4, false))
        return fail(link, "damaged", "an Ogg page fails its checksum");
    const int64_t serial = mr_number_at(page.bytes + SERIAL, 4, false);
    const int64_t sequence = mr_number_at(page.bytes + SEQUENCE, 4, false);
    if (link->pages > 1 && page.bytes[FLAGS] & IS_FIRST)
        return fail(link, "truncated", "another Ogg stream starts before this one has ended");
    if (link->pages && serial != link->serial)
        return fail(link, "unreadable",
                    "it holds several streams at once; extract one with ffmpeg");
    /* A capture of a broadcast has the headers, and then joins the sound wherever it is. */
    if (link->has_sound && sequence != link->sequence + 1)
        return fail(link, "damaged", "an Ogg page is missing");
    const int64_t granule = mr_number_at(page.bytes + GRANULE, 8, false);
    *link = (MrOggLink){link->end + page.size,
                        link->pages + 1,
                        serial,
                        sequence,
                        link->has_sound || (granule > 0 && granule < MR_ENDLESS),
                        .has_ended = page.bytes[FLAGS] & IS_LAST};
    return true;
}
