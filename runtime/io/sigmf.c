/* SigMF recordings: a dataset in NAME.sigmf-data and its metadata in NAME.sigmf-meta, or both in
 * the archive NAME.sigmf. sigmf_metadata.h defines the terms. */
#include "common/formats/unicode.h"
#include "runtime/base/support.h"
#include "runtime/io/archive.h"
#include "runtime/io/ratio.h"
#include "runtime/io/sigmf_metadata.h"
#include "runtime/io/spool.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_MEMBERS = 10000 };

struct MrRecording {
    bool is_archive;
    bool has_given_format; /* which then takes the place of the datatype */
    /* In an archive, these are the paths of members. */
    char dataset[PATH_MAX], description[PATH_MAX];
    struct stat description_status;
    MrMetadata metadata;
    MrArchive *archive;
    int spool; /* or -1 */

    /* Of an input, in bytes of samples. */
    int64_t size, done;
    int64_t next_gap;
};

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Changes NAME.sigmf-data to NAME.sigmf-meta or back, in the same letter case. */
static void name_part(char path[PATH_MAX], const char *other, const char *part) {
    snprintf(path, PATH_MAX, "%s", other);
    char *end = path + strlen(path) - strlen(part);
    for (; *part; part++, end++)
        *end = (char)(isupper((unsigned char)*end) ? toupper(*part) : *part);
}

static bool names_part(const char *path) {
    return ends_with(path, ".sigmf-data") || ends_with(path, ".sigmf-meta");
}

bool mr_names_recording(const char *path) {
    return names_part(path) || ends_with(path, ".sigmf") || ends_with(path, ".sigmf.gz") ||
           ends_with(path, ".sigmf.xz") || ends_with(path, ".sigmf.zip");
}

bool mr_recording_start(MrFile *file, const MrFileFormat *given) {
    const MrFileFormat *own = mr_find_format("sigmf");
    if (given && given != own && given->codec != &mr_sample_codec)
        return mr_error("the SigMF recording %s holds raw samples, so it cannot be %s", file->path,
                        given->name);
    if (file->node->item.is_struct || file->node->format == MR_FORMAT_BITS)
        return mr_error("the SigMF recording %s holds numbers, not bits or structs", file->path);
    if (!mr_file_set_format(file, given ? given : own))
        return false;
    MrRecording *recording = file->recording = MR_NEW(MrRecording, 1);
    file->format = own;
    recording->spool = -1;
    recording->has_given_format = given && given != own;
    recording->is_archive = !names_part(file->path);
    if (recording->is_archive)
        return true;
    name_part(recording->dataset, file->path, "data");
    name_part(recording->description, file->path, "meta");
    file->path = file->is_output ? recording->dataset : recording->description;
    return true;
}

/* Reads the archive's present member, or else the descriptor. */
static int64_t read_part(const MrFile *file, void *buffer, int64_t bytes) {
    if (file->recording->archive)
        return mr_archive_read(file, file->recording->archive, buffer, bytes);
    if (file->is_live)
        mr_file_is_ready_by(file, HUGE_VAL);
    int64_t count = 0;
    do
        count = file->files->is_stopping ? 0 : read(file->descriptor, buffer, bytes);
    while (count < 0 && errno == EINTR);
    return count >= 0 || mr_file_fail(file, "read") ? count : -1;
}

static bool read_metadata(MrFile *file) {
    const char *name = mr_file_name(file);
    MrTextDecoder decoder = {0};
    char bytes[MR_MOST_FED];
    char decoded[MR_MOST_DECODED];
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return mr_file_fail(file, "read");
    int64_t total = 0;
    int64_t count = 1;
    for (; count > 0 && total <= MR_LONGEST_METADATA; total += count)
        if ((count = read_part(file, bytes, sizeof bytes)) >= 0)
            fwrite(decoded, 1, mr_decode_text(&decoder, bytes, count, decoded), stream);
    mr_text_decoder_free(&decoder);
    const bool is_read = (fclose(stream) == 0 || mr_file_fail(file, "read")) && count >= 0 &&
                         (!count || mr_error("the metadata of %s has more than %d MB", name,
                                             MR_LONGEST_METADATA >> 20)) &&
                         mr_metadata_parse(&file->recording->metadata, name, text);
    free(text);
    return is_read;
}

static const char *base_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void name_dataset(MrRecording *recording) {
    const char *description = recording->description;
    if (recording->metadata.dataset)
        snprintf(recording->dataset, PATH_MAX, "%.*s%s",
                 (int)(base_name(description) - description), description,
                 recording->metadata.dataset);
    else
        name_part(recording->dataset, description, "data");
}

static bool reopen_archive(const MrFile *file) {
    MrRecording *recording = file->recording;
    mr_archive_free(recording->archive);
    recording->archive =
        mr_archive_open(file, recording->spool < 0 ? file->descriptor : recording->spool);
    return recording->archive;
}

static bool find_metadata_member(MrFile *file) {
    MrRecording *recording = file->recording;
    const char *path = "";
    for (int64_t count = 0, size = 0; path; count++) {
        if (count > MOST_MEMBERS)
            return mr_error("%s has more than %d members", mr_file_name(file), MOST_MEMBERS);
        if (!mr_archive_next(file, recording->archive, &path, &size))
            return false;
        /* macOS adds a member of its own for each file. */
        if (!path || !ends_with(path, ".sigmf-meta") || strncmp(base_name(path), "._", 2) == 0)
            continue;
        if (*recording->description)
            return mr_error(
                "%s holds several recordings, such as %s and %s; unpack it and name one",
                mr_file_name(file), recording->description, path);
        snprintf(recording->description, PATH_MAX, "%s", path);
        if (!read_metadata(file))
            return false;
    }
    return *recording->description ||
           mr_error("%s holds no file that ends in .sigmf-meta", mr_file_name(file));
}

/* The dataset may come before the metadata, so the archive is read again. */
static bool find_dataset_member(const MrFile *file, int64_t *size) {
    const MrRecording *recording = file->recording;
    if (!reopen_archive(file))
        return false;
    /* Some tools rename the dataset as they pack it, and leave core:dataset as it was. */
    char usual[PATH_MAX];
    name_part(usual, recording->description, "data");
    for (const char *path = ""; path;) {
        if (!mr_archive_next(file, recording->archive, &path, size))
            return false;
        if (path && (strcmp(path, recording->dataset) == 0 || strcmp(path, usual) == 0))
            return true;
    }
    return mr_error("%s lacks its samples, %s", mr_file_name(file), recording->dataset);
}

static bool open_archive(MrFile *file, int64_t *size) {
    if (file->is_live)
        file->recording->spool = mr_spool_input(file);
    if ((file->is_live && file->recording->spool < 0) || !reopen_archive(file) ||
        !find_metadata_member(file))
        return false;
    name_dataset(file->recording);
    return find_dataset_member(file, size);
}

/* The file is open on the metadata, and becomes the dataset that this names. */
static bool open_pair(MrFile *file, int64_t *size) {
    MrRecording *recording = file->recording;
    if (!read_metadata(file))
        return false;
    name_dataset(recording);
    recording->description_status = file->status;
    file->path = recording->dataset;
    close(file->descriptor);
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
        return mr_file_fail(file, "read");
    file->is_live = !S_ISREG(file->status.st_mode);
    *size = file->is_live ? INT64_MAX : file->status.st_size;
    return !file->is_live || !recording->metadata.trailing_bytes ||
           mr_error("%s has core:trailing_bytes, so it must be a regular file", file->path);
}

static int64_t frame_size(const MrFile *file) {
    const MrMetadata *metadata = &file->recording->metadata;
    return mr_file_sample_size(file) * metadata->channels << file->is_complex;
}

static bool skip_gap(const MrFile *file, int64_t bytes) {
    char skipped[1 << 14];
    for (int64_t count = 0; bytes > 0; bytes -= count)
        if ((count = read_part(file, skipped, mr_min(bytes, sizeof skipped))) <= 0)
            return count == 0;
    return true;
}

/* Gives the samples alone. After a failure, they end. */
static int64_t read_samples(const MrFile *file, void *buffer, int64_t bytes) {
    MrRecording *recording = file->recording;
    const MrMetadata *metadata = &recording->metadata;
    int64_t end = recording->size;
    bool is_sound = true;
    for (; recording->next_gap < metadata->gap_count && is_sound; recording->next_gap++) {
        const MrGap gap = metadata->gaps[recording->next_gap];
        if (gap.frame * frame_size(file) > recording->done) {
            end = gap.frame * frame_size(file);
            break;
        }
        is_sound = skip_gap(file, gap.bytes);
    }
    bytes = mr_min(bytes, end - recording->done);
    const int64_t count = !is_sound ? -1 : bytes ? read_part(file, buffer, bytes) : 0;
    if (count < 0)
        file->files->has_failed = true;
    recording->done += mr_max(count, 0);
    return mr_max(count, 0);
}

/* An archive that came through a pipe is read from its spool. */
static bool is_always_ready(MR_UNUSED const MrFile *file, MR_UNUSED double deadline) {
    return true;
}

static const MrMedium archived_dataset = {read_samples, .is_ready_by = is_always_ready};
static const MrMedium dataset_with_gaps = {.transfer = read_samples};

static bool open_input(MrFile *file) {
    MrRecording *recording = file->recording;
    const MrMetadata *metadata = &recording->metadata;
    int64_t size = 0;
    if (!(recording->is_archive ? open_archive(file, &size) : open_pair(file, &size)))
        return false;
    if (!recording->has_given_format && !metadata->is_complex && file->node->item.is_complex)
        return mr_error("%s holds real samples, but the program takes complex ones",
                        mr_file_name(file));
    if (!recording->has_given_format)
        mr_file_set_coding(file, metadata->coding, metadata->is_complex);
    file->channels *= metadata->channels;
    file->rate = metadata->rate;
    size = mr_max(size, 0) - metadata->trailing_bytes;
    for (int64_t i = 0; i < metadata->gap_count && size >= 0; i++)
        size -= metadata->gaps[i].bytes;
    const int64_t last = metadata->gap_count ? metadata->gaps[metadata->gap_count - 1].frame : 0;
    if (size < 0 || size / frame_size(file) < last)
        return mr_error("%s is truncated: its metadata describes more bytes", mr_file_name(file));
    recording->size = size;
    if (recording->is_archive || metadata->gap_count || metadata->trailing_bytes)
        file->medium = recording->is_archive ? &archived_dataset : &dataset_with_gaps;
    return true;
}

static bool rewind_recording(const MrFile *file) {
    int64_t size = 0;
    file->recording->done = file->recording->next_gap = 0;
    if (file->recording->is_archive)
        return find_dataset_member(file, &size);
    return lseek(file->descriptor, 0, SEEK_SET) == 0 || mr_file_fail(file, "rewind");
}

/* The frames of the output for each of the input, or 0 if that is unknown. */
static double ratio_of_frames(const MrFile *input, const MrFile *output) {
    return mr_ratio_of_firings(input->files->program, input->node, output->node) * output->width *
           input->run_channels / ((double)input->width * output->run_channels);
}

/* The first input that is a recording, or rather one with a known ratio to the output. */
static const MrFile *find_source(const MrFile *output) {
    const MrFile *source = NULL;
    for (const MrFile *file = output->files->prints; file-- > output->files->list;)
        if (!file->is_output && file->recording && (!source || ratio_of_frames(file, output) > 0))
            source = file;
    return source;
}

static char *describe(const MrFile *file, int64_t bytes) {
    const MrFile *source = find_source(file);
    const bool is_complex = file->is_complex || file->node->item.is_complex;
    const MrMetadata metadata = {mr_stored_coding(file), is_complex,
                                 (int32_t)mr_max(1, file->channels >> is_complex),
                                 .rate = file->rate};
    return mr_metadata_format(&metadata, source ? &source->recording->metadata : NULL,
                              source ? ratio_of_frames(source, file) : 0,
                              bytes / mr_sample_size(metadata.coding) /
                                  (metadata.channels << is_complex));
}

bool mr_recording_write(const MrFile *file) {
    const MrRecording *recording = file->recording;
    if (recording->is_archive)
        return true;
    char *text = describe(file, file->position);
    FILE *stream = fopen(recording->description, "we");
    const bool is_written = stream && (fprintf(stream, "%s\n", text) < 0) + fclose(stream) == 0;
    free(text);
    return is_written || mr_error("cannot write %s: %s", recording->description, strerror(errno));
}

static int64_t write_to_spool(const MrFile *file, void *buffer, int64_t bytes) {
    return write(file->recording->spool, buffer, bytes);
}

static const MrMedium spool = {.transfer = write_to_spool};

static bool check_description(const MrFile *file) {
    const char *path = file->recording->description;
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    for (const MrFile *input = file->files->list; input < file->files->prints; input++) {
        const struct stat *other =
            input->recording ? &input->recording->description_status : &input->status;
        if (!input->is_output && other->st_dev == status.st_dev && other->st_ino == status.st_ino)
            return mr_error("the output %s is also an input", path);
    }
    errno = EISDIR;
    return (!S_ISDIR(status.st_mode) && access(path, W_OK) == 0) ||
           mr_error("cannot write %s: %s", path, strerror(errno));
}

/* An archive states each member's size first, so the samples wait in a spool. */
static bool open_output(MrFile *file) {
    MrRecording *recording = file->recording;
    if (!mr_metadata_can_load(mr_file_name(file)))
        return false;
    if (!recording->is_archive)
        return check_description(file);
    recording->spool = mr_spool_open(file);
    file->medium = &spool;
    return recording->spool >= 0 && mr_archive_can_load(file);
}

static bool write_member(MrFile *file, const void *buffer, int64_t bytes) {
    return mr_archive_write(file, file->recording->archive, buffer, bytes);
}

static bool add_member(MrFile *file, const char *part, int64_t size) {
    const char *name = base_name(file->path);
    const char *extension = strcasestr(name, ".sigmf");
    if (!extension || extension == name)
        extension = strchr(name = "recording", 0);
    const int length = (int)(extension - name);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%.*s.sigmf-%s", length, name, length, name, part);
    return mr_archive_add(file, file->recording->archive, path, size);
}

static bool write_archive(MrFile *file) {
    MrRecording *recording = file->recording;
    const int64_t size = file->position;
    file->medium = NULL;
    recording->archive = mr_archive_create(file);
    char *text = describe(file, size);
    const int64_t length = (int64_t)strlen(text);
    const bool is_written = recording->archive && add_member(file, "meta", length) &&
                            write_member(file, text, length) && add_member(file, "data", size) &&
                            mr_spool_drain(file, recording->spool, write_member) &&
                            mr_archive_finish(file, recording->archive);
    free(text);
    return is_written;
}

static bool open_recording(MrFile *file) {
    return file->is_output ? open_output(file) : open_input(file);
}

/* Only now is it known which of the source's annotations lie within the output. */
static bool close_recording(MrFile *file) {
    return !file->is_committed ||
           (file->recording->is_archive ? write_archive(file) : mr_recording_write(file));
}

void mr_recording_free(MrRecording *recording) {
    if (!recording)
        return;
    mr_archive_free(recording->archive);
    mr_metadata_free(&recording->metadata);
    if (recording->spool >= 0)
        close(recording->spool);
    free(recording);
}

const MrCodec mr_sigmf_codec = {mr_decode_samples, mr_encode_samples, open_recording,
                                rewind_recording,  close_recording,   mr_read_samples};
