#include "runtime/measure/timeline.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <unistd.h>

enum { TRACKS_OF_REGION = MR_TRACK_KERNELS + 2 * MR_MOST_QUEUES, WORTH_WRITING = 1 << 16 };

static const char ending[] = "\n]}\n";
static const double longest_silence = 0.1; /* seconds */

struct MrTimeline {
    MrFile *file;
    FILE *stream;
    char *text;
    size_t size;
    double origin, written_at;
    int32_t tracks_of_device;
    uint64_t *is_named; /* by track: a bit for each device */
    bool ok;
    pthread_mutex_t lock;
};

/* A file of its own gets the ending each time, and the next events go over it. So it is whole even
 * if a signal ends the run. */
static void write_out(MrTimeline *timeline, bool is_last) {
    MrFile *file = timeline->file;
    const bool rewinds =
        !is_last && S_ISREG(file->status.st_mode) && file->descriptor != STDOUT_FILENO;
    fputs(is_last || rewinds ? ending : "", timeline->stream);
    fflush(timeline->stream);
    timeline->ok = timeline->ok && mr_file_write(file, timeline->text, (int64_t)timeline->size);
    if (rewinds)
        lseek(file->descriptor, 1 - (off_t)sizeof ending, SEEK_CUR);
    rewind(timeline->stream);
    timeline->written_at = mr_seconds();
}

MrTimeline *mr_timeline_open(MrFile *file, int32_t region_count) {
    MrTimeline *timeline = MR_NEW(MrTimeline, 1);
    *timeline = (MrTimeline){file,
                             .origin = mr_seconds(),
                             .tracks_of_device = (region_count + 1) * TRACKS_OF_REGION,
                             .is_named = MR_NEW(uint64_t, (region_count + 1) * TRACKS_OF_REGION),
                             .ok = true,
                             PTHREAD_MUTEX_INITIALIZER};
    timeline->stream = open_memstream(&timeline->text, &timeline->size);
    fputs("{\"version\": 1, \"traceEvents\": [\n{\"ph\": \"M\", \"pid\": 1, \"name\": "
          "\"process_name\", \"args\": {\"name\": \"Millrace\"}}",
          timeline->stream);
    write_out(timeline, false);
    return timeline;
}

static void name_track(FILE *stream, int32_t track, MrSpan span, const char *kind) {
    fprintf(stream,
            ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %d, \"name\": \"thread_name\", \"args\": "
            "{\"name\": \"",
            track);
    if (span.region >= 0)
        fprintf(stream, "region %d: ", span.region);
    fputs(kind, stream);
    if (span.kind == MR_TRACK_KERNELS)
        fprintf(stream, " queue %d", span.queue);
    if (span.device)
        fprintf(stream, " (further device %d)", span.device);
    fputs("\"}}", stream);
}

void mr_timeline_add(MrTimeline *timeline, MrSpan span) {
    static const char *const kinds[] = {"read", "write", "host", "upload", "download", "kernel"};
    if (!timeline)
        return;
    const int32_t place = (span.region + 1) * TRACKS_OF_REGION + (int32_t)span.kind + span.queue;
    /* A viewer takes thread 1 for the process. */
    const int32_t track = span.device * timeline->tracks_of_device + place + 2;
    FILE *stream = timeline->stream;
    pthread_mutex_lock(&timeline->lock);
    if (!(timeline->is_named[place] >> span.device & 1))
        name_track(stream, track, span, kinds[span.kind]);
    timeline->is_named[place] |= (uint64_t)1 << span.device;
    fprintf(stream,
            ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f, \"cat\": "
            "\"%s\", \"name\": ",
            track, (span.start - timeline->origin) * 1e6, (span.end - span.start) * 1e6,
            kinds[span.kind]);
    mr_print_json_string(stream, span.name ? span.name : kinds[span.kind], true);
    fputc('}', stream);
    if (ftell(stream) > WORTH_WRITING || span.end > timeline->written_at + longest_silence)
        write_out(timeline, false);
    pthread_mutex_unlock(&timeline->lock);
}

bool mr_timeline_close(MrTimeline *timeline) {
    if (!timeline)
        return true;
    write_out(timeline, true);
    fclose(timeline->stream);
    const bool ok = timeline->ok;
    free(timeline->text);
    free(timeline->is_named);
    free(timeline);
    return ok;
}
