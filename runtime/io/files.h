/* The files of a run. None is changed until all are open and found distinct. */
#ifndef RUNTIME_IO_FILES_H
#define RUNTIME_IO_FILES_H

#include "runtime/base/options.h"
#include "runtime/io/samples.h"

#include <sys/stat.h>

typedef struct MrFile MrFile;
typedef struct MrFiles MrFiles;
typedef struct MrSound MrSound;
typedef struct MrText MrText;

typedef struct {
    const char *name; /* also an extension */
    MrCoding coding;
    bool is_complex;
    int container; /* of sound, as libsndfile numbers it */
} MrFileFormat;

enum { MR_CHUNK = 1 << 14 }; /* scalars that are decoded or encoded at a time */

/* Reads or writes at the file's position, as read and write do. */
typedef int64_t MrFileTransfer(const MrFile *file, void *buffer, int64_t bytes);

/* What an input has decoded, or owes, and has not yet handed on. */
typedef struct {
    MrScalar *scalars;
    int64_t start, end, capacity;
    int64_t zeros; /* of padding */
    uint8_t partial[sizeof(MrScalar)];
    int32_t partial_size; /* bytes of a sample */
} MrBacklog;

struct MrFile {
    const char *path; /* NULL if there is no such file; "-" for a standard stream */
    int descriptor;
    bool is_output, was_created;
    MrFiles *files;
    const MrNode *node; /* or NULL */
    int32_t width;      /* scalars in an item */
    struct stat status;

    const MrFileFormat *format;
    MrCoding coding;
    char *recording; /* for SigMF: the path of its data, and after that of its metadata */
    double rate;     /* frames a second; 0 if that is not known */
    int32_t channels;
    MrSound *sound;
    MrText *text;
    int64_t scalars; /* of an input, since its start; or that the host encoded for an output */

    /* Of an input. */
    MrBacklog backlog;
    bool is_live;                /* its bytes come when they come */
    bool is_mappable, is_mapped; /* the latter for the batch that is being read */
    bool is_exhausted;           /* it has no more bytes */
    bool has_ended;              /* nor items */
    int64_t padding;             /* items */

    /* Of an output. */
    bool is_abandoned; /* by the reader of its pipe */
    int64_t clipped;
    uint8_t byte;  /* of a file of bits: the one that is partly filled */
    int bit_count; /* in that byte */

    /* Of a file that ranks share, or that is a library's caller. */
    MrFileTransfer *transfer;
    bool (*is_ready)(const MrFile *file);
    void *handle;
    int64_t position; /* bytes */
};

struct MrFiles {
    const MrProgram *program;
    const MrOptions *options;
    int32_t count;
    MrFile *list; /* one for each node, then the three below */
    MrFile *prints, *stats, *trace;
    int alarm;                /* wakes a reader that waits; 0 until the inputs are open */
    _Atomic bool is_stopping; /* the inputs end here, and the run drains */
    _Atomic int fatal_signal; /* that ends the process after that, or 0 */
    _Atomic bool has_failed;  /* an input did so, after a message */
};

/* files.c */

/* Applies --input, --output and their formats. Fails only for wrong usage. */
bool mr_files_name(MrFiles *files, const MrProgram *program, const MrOptions *options);
bool mr_files_open_inputs(MrFiles *files);
/* Empties the outputs, or fails and leaves everything as it was. */
bool mr_files_open_outputs(MrFiles *files);
/* Fails if some data turns out not to have been stored. */
bool mr_files_close(MrFiles *files);
/* For messages. */
const char *mr_file_name(const MrFile *file);
/* Reports errno, and returns false. */
bool mr_file_fail(const MrFile *file, const char *action);

/* formats.c. Each fails after a message. */

const MrFileFormat *mr_find_format(const char *name);
bool mr_check_format(const char *option, const char *text);
/* From the options or its extension. */
bool mr_file_choose_format(MrFile *file);
bool mr_file_set_format(MrFile *file, const MrFileFormat *format);
/* Once the inputs are open: what the outputs take from them, and other wrong usage. Under mpirun,
 * standard output always seems a terminal. */
bool mr_files_check_usage(MrFiles *files, bool trusts_terminal);

/* bytes.c */

/* Safe in a signal handler. */
void mr_files_stop(MrFiles *files);
/* Waits for some bytes. None means that the file is exhausted, as it is after a failure. */
int64_t mr_file_read(MrFile *file, void *buffer, int64_t bytes);
/* Whether reading would not wait, at some time by mr_seconds. */
bool mr_file_is_ready_by(const MrFile *file, double deadline);
/* Ends an input, after a message. */
void mr_file_give_up(MrFile *file);
bool mr_file_write(MrFile *file, const void *buffer, int64_t bytes);

/* items.c */

/* Reads from `least` to `most` items, or fewer if the file ends. Returns their number. */
int64_t mr_file_read_items(MrFile *file, MrScalar *items, int64_t least, int64_t most);
/* Scalars that were read as samples, and whose places among the items were left alone. */
typedef struct {
    void *samples;
    int64_t first, count;
} MrUndecoded;
/* The same. Unless `undecoded` is NULL, it gets as much as one read of the file gives. */
int64_t mr_file_read_undecoded(MrFile *file, MrScalar *items, int64_t count,
                               MrUndecoded *undecoded);
/* Of a live input: waits for `least` items, and for up to `most` as long as --latency allows.
 * Returns how many can then be read at once, which is `most` if it has ended. */
int64_t mr_file_gather(MrFile *file, int64_t least, int64_t most);
bool mr_file_write_scalars(MrFile *file, const MrScalar *scalars, int64_t count);
/* These are in the file's mr_sample_coding. */
bool mr_file_write_samples(MrFile *file, const void *samples, int64_t count);

/* The codings. A decoder waits for the file at most once, needs room for a chunk unless it reads
 * words, and returns the scalars that it has made. An encoder takes at most a chunk. */

/* samples.c */
int64_t mr_decode_samples(MrFile *file, MrScalar *scalars, int64_t room);
/* Waits as a decoder does, and leaves them as they are. */
int64_t mr_read_samples(MrFile *file, void *samples, int64_t most);
/* Of any length. */
void mr_unpack_samples(const MrFile *file, const void *samples, int64_t count, MrScalar *scalars);
bool mr_encode_samples(MrFile *file, const MrScalar *scalars, int64_t count);

/* text.c */
int64_t mr_decode_text(MrFile *file, MrScalar *scalars);
bool mr_encode_text(MrFile *file, const MrScalar *scalars, int64_t count);
/* Reads a whole word as a float, or as an int. */
bool mr_parse_scalar(const char *word, bool is_float, MrScalar *value);

/* sound.c */
/* Tries an output's rate and channels, and writes nothing. */
bool mr_sound_rehearse(const MrFile *file);
bool mr_sound_open(MrFile *file);
int64_t mr_decode_sound(MrFile *file, MrScalar *scalars);
/* Takes any number of 16-bit samples. */
bool mr_sound_write(MrFile *file, const int16_t *samples, int64_t count);
bool mr_sound_rewind(const MrFile *file);
bool mr_sound_close(MrFile *file);

/* sigmf.c */
void mr_recording_name(MrFile *file);
bool mr_recording_read(MrFile *file);
bool mr_recording_write(const MrFile *file);

/* mapping.c: gives the bytes that it has put in the buffer. They are none unless the buffer lies in
 * its page as the file's position does. */
int64_t mr_file_map(MrFile *file, char *buffer, int64_t most);

/* leftovers.c */

/* The items that an input must have for so many of them to pass through the whole graph. */
int64_t mr_count_padded(const MrFile *file, int64_t items);
/* The items of all inputs that were read and have not, given each node's firings. */
int64_t mr_count_unconsumed(const MrFiles *files, const int64_t *fired);

/* Sound is written from 16-bit samples. */
static inline MrCoding mr_sample_coding(const MrFile *file) {
    return file->is_output && file->coding == MR_CODING_SOUND ? MR_CODING_S16 : file->coding;
}

static inline bool mr_holds_floats(const MrFile *file) {
    return file->node->item != MR_ITEM_INT;
}

#endif
