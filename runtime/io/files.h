/* The files of a run: its inputs, outputs, prints and reports. None is changed until all are open
 * and found distinct. An item is what a FileReader pushes, and is made of numbers. A sample is a
 * number as a file stores it. Widths and lengths here count numbers, each of which takes
 * mr_file_words scalars in memory. formats.h says how a file's format is chosen, and how to add
 * one. */
#ifndef RUNTIME_IO_FILES_H
#define RUNTIME_IO_FILES_H

#include "runtime/base/options.h"
#include "runtime/io/medium.h"

#include <sys/stat.h>

typedef struct MrArray MrArray;
typedef struct MrSound MrSound;
typedef struct MrTeam MrTeam;
typedef struct MrText MrText;

/* What an input has decoded and not yet handed on, and the padding that is to follow. Of an output,
 * it is what did not fit in its portion. */
typedef struct {
    MrScalar *scalars;
    int64_t start, end, capacity; /* in scalars */
    int64_t zeros;                /* of padding */
    uint8_t partial[MR_WIDEST_SAMPLE];
    int32_t partial_size; /* bytes of a sample */
} MrBacklog;

struct MrFile {
    const char *path; /* NULL if there is no such file; "-" for a standard stream */
    int descriptor;
    bool is_output, was_created;
    MrFiles *files;
    const MrNode *node; /* or NULL */
    int32_t width;      /* numbers in an item */
    /* Numbers that the first filter or splitter takes from an input at a time, or that the last
     * filter or joiner gives to an output. It is 0 if there is no one such number. */
    int32_t program_frame;
    struct stat status;

    const MrFileFormat *format;
    bool is_format_named; /* by an option of the executable */
    MrCoding coding;
    bool is_complex;      /* its samples are, whatever the items */
    double rate;          /* frames a second; 0 if that is not known */
    int32_t channels;     /* numbers in one of the file's frames, so I and Q count as two */
    int32_t run_channels; /* those of them that one run takes or gives; see layout.h */
    MrSound *sound;
    MrText *text;
    _Atomic int64_t text_row; /* numbers on a line; 0 until that is known */
    MrArray *array;
    MrRecording *recording;
    int64_t numbers; /* of an input, since its start; or that the host encoded for an output */
    int32_t threads; /* that may share the reading or writing of this batch; see parts.h */
    MrTeam *team;

    MrBacklog backlog;

    /* Of an input. */
    bool is_live;                /* it is a pipe or the like, so a read may wait */
    bool is_mappable, is_mapped; /* the latter for the batch that is being read */
    bool is_exhausted;           /* it has no more bytes */
    bool has_ended;              /* nor items */
    int64_t padding;             /* items */
    bool has_given_zeros;        /* of padding, for which its coding may have no sample */

    /* Of an output. */
    bool is_draft, is_committed; /* see outputs.h */
    int old_descriptor;          /* of the real file, while there is a draft */
    bool is_abandoned;           /* by the reader of its pipe */
    int64_t clipped;
    uint8_t byte;  /* of a file of bits: the one that is partly filled */
    int bit_count; /* in that byte */

    const MrMedium *medium; /* NULL for its descriptor */
    void *handle;           /* the medium's own */
    MrPortion *portion;     /* NULL unless the medium is memory */
    int64_t position;       /* bytes */
};

struct MrFiles {
    const MrProgram *program;
    const MrOptions *options;
    int32_t count;
    MrFile *list; /* one for each node, then the three below */
    MrFile *prints, *stats, *trace;
    int alarm; /* wakes a reader that waits; 0 until the inputs are open */
    int32_t
        run_count; /* runs that have a process each; 0 if the program gets the files as they are */
    bool is_complete;         /* the run has ended well */
    _Atomic bool is_stopping; /* the inputs end here, and the run drains */
    _Atomic int fatal_signal; /* that ends the process after that, or 0 */
    _Atomic bool has_failed;  /* an input did so, after a message */
};

/* Applies --input, --output and their formats. Fails only for wrong usage. */
bool mr_files_name(MrFiles *files, const MrProgram *program, const MrOptions *options);
/* Checks the values of one of those formats' options. */
bool mr_check_formats(const char *option, const char *const *texts);
bool mr_files_open_inputs(MrFiles *files);
/* Changes no existing file yet. */
bool mr_files_open_outputs(MrFiles *files);
/* Fails if some data turns out not to have been stored. An output that got no items is left as it
 * was before the run, unless the run `is_complete`. */
bool mr_files_close(MrFiles *files);
bool mr_file_is_standard(const MrFile *file);
/* For messages. */
const char *mr_file_name(const MrFile *file);
/* Reports errno, and returns false. */
bool mr_file_fail(const MrFile *file, const char *action);

/* Ends the inputs, so that the run drains. Safe in a signal handler. */
void mr_files_stop(MrFiles *files);
/* Waits for some bytes. None means that the file is exhausted, as it is after a failure. */
int64_t mr_file_read(MrFile *file, void *buffer, int64_t bytes);
/* Whether reading would not wait, at some time by mr_seconds. */
bool mr_file_is_ready_by(const MrFile *file, double deadline);
/* Ends an input, after a message. */
void mr_file_give_up(MrFile *file);
bool mr_file_write(MrFile *file, const void *buffer, int64_t bytes);
/* Writes whole prints, as common/printing.h keeps them, each to its own stream. */
bool mr_file_print(MrFile *prints, const char *text, int64_t bytes);

/* Where an input's items go, and how many have come. */
typedef struct {
    MrScalar *scalars;
    void *samples;     /* NULL, or room for a sample in place of each number */
    bool gathers;      /* it waits for more than the least, as long as --latency allows */
    int64_t length;    /* numbers */
    MrRange undecoded; /* those of them that were left as samples */
} MrReading;

/* These read from `least` to `most` items, or fewer if the file ends, and return their number. */
int64_t mr_file_fill(MrFile *file, MrReading *reading, int64_t least, int64_t most);
int64_t mr_file_read_items(MrFile *file, MrScalar *items, int64_t least, int64_t most);
/* Keeps so many items of a reading, and leaves the rest to be read again. */
void mr_file_put_back(MrFile *file, MrReading *reading, int64_t kept);
/* Goes to an item of a regular file that holds nothing but samples. An output's medium must
 * heed its position. */
void mr_file_seek(MrFile *file, int64_t item);
/* Unlike the others, this counts scalars, as a tape does. */
bool mr_file_write_scalars(MrFile *file, const MrScalar *scalars, int64_t count);
/* These are in the file's mr_sample_coding. */
bool mr_file_write_samples(MrFile *file, const void *samples, int64_t count);

/* Of a file with a portion. An input's backlog takes all that is left in it, and an output's fills
 * it. */
bool mr_file_use_up_portion(MrFile *file);
/* Returns to the start of the stream. */
void mr_file_rewind_portion(MrFile *file);

/* Marks the inputs that may be mapped into batches rather than read. */
void mr_map_inputs(MrFiles *files);
/* Returns the bytes that it has mapped over the buffer. They are none unless the buffer has the
 * same offset within a huge page as the file's position. The mapping covers whole huge pages, so
 * nothing else may lie in those of the buffer. */
int64_t mr_file_map(MrFile *file, char *buffer, int64_t most);

/* The most iterations that the run can have, as far as the sizes of its files tell. */
int64_t mr_most_iterations(const MrFiles *files);
/* The items that an input must have for so many of them to pass through the whole graph. */
int64_t mr_count_padded(const MrFile *file, int64_t items);
/* The items that were read but have not passed through it, given each node's firings. */
int64_t mr_count_unconsumed(const MrFiles *files, const int64_t *fired);
/* After a run that ended with an input: warns if the rest of another was left out. */
void mr_warn_of_unequal_inputs(MrFiles *files, const int64_t *fired);

static inline bool mr_has_backlog(const MrFile *file) {
    return file->backlog.start < file->backlog.end;
}

static inline MrCoding mr_sample_coding(const MrFile *file) {
    return file->coding == MR_CODING_SOUND ? mr_sound_coding(file) : file->coding;
}

/* Whether samples in that coding can be read or written as they are. */
static inline bool mr_file_has_samples(const MrFile *file) {
    return file->is_output || file->coding != MR_CODING_SOUND || mr_sound_is_plain(file);
}

static inline bool mr_holds_floats(const MrFile *file) {
    return mr_is_floating(file->node->item.type);
}

static inline int64_t mr_file_words(const MrFile *file) {
    return mr_words_of(file->node->item.type);
}

/* In bytes; 0 if it is not fixed. */
static inline int64_t mr_file_sample_size(const MrFile *file) {
    return mr_sample_size(mr_sample_coding(file)) *
           (file->coding == MR_CODING_WORDS ? mr_file_words(file) : 1);
}

/* Where a file's portion has a position. */
static inline char *mr_portion_at(const MrFile *file, int64_t position) {
    return file->portion->samples +
           (position - file->portion->span.begin) / mr_file_words(file) * mr_file_sample_size(file);
}

/* The items of its stream up to the end of that portion. */
static inline int64_t mr_portion_end(const MrFile *file) {
    return file->portion->span.end / (file->width * mr_file_words(file));
}

#endif
