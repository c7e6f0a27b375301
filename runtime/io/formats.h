/* File formats. A format is a row of the table in formats.c, which gives its name, its coding and
 * its codec. A codec turns a file's bytes into scalars and back.
 *
 * To add a format, add a row. If no codec suits it, write one in a new file of this folder, as
 * text.c does, and declare it below. Every function here that fails does so after a message. */
#ifndef RUNTIME_IO_FORMATS_H
#define RUNTIME_IO_FORMATS_H

#include "common/scalar.h"
#include "runtime/io/samples.h"

#include <stdbool.h>

typedef struct MrFiles MrFiles;
typedef struct MrRecording MrRecording;

enum { MR_CHUNK = 1 << 14 }; /* numbers that are decoded or encoded at a time */

typedef struct {
    /* Waits for the file at most once, and returns how many numbers it has made. There is room for
     * at least a chunk, unless the file holds words or has a portion. */
    int64_t (*decode)(MrFile *file, MrScalar *scalars, int64_t room);
    /* Takes at most a chunk. */
    bool (*encode)(MrFile *file, const MrScalar *scalars, int64_t count);
    /* Optional, for a format with a header. */
    bool (*open)(MrFile *file);
    bool (*rewind)(const MrFile *file);
    bool (*close)(MrFile *file); /* also if it was never opened */
    /* Optional, unless its samples have a fixed size. As `decode`, but leaves them as they are. */
    int64_t (*read)(MrFile *file, void *samples, int64_t room);
} MrCodec;

extern const MrCodec mr_sample_codec, mr_text_codec, mr_sound_codec;
extern const MrCodec mr_numpy_codec, mr_sigmf_codec;

typedef struct {
    const char *name; /* also an extension */
    const MrCodec *codec;
    MrCoding coding;
    bool is_complex;
    int container; /* of sound, as libsndfile numbers it; with its encoding, if that is lossy */
} MrFileFormat;

/* Whether its samples start at the first byte of their file. */
static inline bool mr_is_headerless(const MrFileFormat *format) {
    return format->codec == &mr_sample_codec || format->codec == &mr_sigmf_codec;
}

/* The numbers of libsndfile 1.1, which the headers of earlier versions lack. */
enum { MR_SNDFILE_MPEG = 0x230000, MR_SNDFILE_LAYER_II = 0x81, MR_SNDFILE_LAYER_III = 0x82 };

const MrFileFormat *mr_find_format(const char *name);
/* Reports an unknown name in the value of that option. */
bool mr_check_format(const char *option, const char *text);
/* From the options or its extension. */
bool mr_file_choose_format(MrFile *file);
bool mr_file_set_format(MrFile *file, const MrFileFormat *format);
/* For predictions: the format of a node's file, if no option names another. `usual` may be NULL. */
const MrFileFormat *mr_expect_format(const char *path, const char *usual);
/* Once the inputs are open, gives the outputs their rates and channels, and looks for wrong usage.
 * Under mpirun, standard output always seems a terminal, which is then not to be trusted. */
bool mr_files_check_usage(MrFiles *files, bool trusts_terminal);

/* What a sound output is written from: the input's coding, unless an option chooses another. */
MrCoding mr_sound_coding(const MrFile *file);
/* Whether a sound input holds its samples in that coding, uncompressed. */
bool mr_sound_is_plain(const MrFile *file);
/* Fails if --output-encoding applies to no output. */
bool mr_sound_check_options(const MrFiles *files);
/* Tries an output's coding, rate and channels, and writes nothing. */
bool mr_sound_rehearse(const MrFile *file);
bool mr_sound_write(MrFile *file, const void *samples, int64_t count);

/* Fails if --columns or --decimal-mark applies to no input. */
bool mr_text_check_options(const MrFiles *files);
/* The numbers in a row of an output that is a table or an array. */
int64_t mr_choose_row(const MrFile *output);

/* A SigMF recording is a file of samples, with a second file that describes it. */
bool mr_names_recording(const char *path);
/* Sets the file's format. `given` is that of its samples, from an option, or NULL. */
bool mr_recording_start(MrFile *file, const MrFileFormat *given);
/* Writes the second file of an output. */
bool mr_recording_write(const MrFile *file);
void mr_recording_free(MrRecording *recording);

#endif
