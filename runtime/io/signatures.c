#include "runtime/io/signatures.h"

#include "runtime/base/support.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLED = 256 }; /* bytes that decide whether a file is text */

static const char to_wav[] = "convert it to or from WAV, as with ffmpeg";
static const char to_npy[] = "use a .npy file of one array";
static const char to_csv[] = "use a CSV file";
static const char unpack[] = "pass its contents through a pipe, and name their format";
static const char ambiguous[] = "tools disagree on what it holds, so name the format";

static const MrSignature signatures[] = {
    {"a WAV file", "wav", .start = "RIFF????WAVE"},
    {"a WAV file", "wav", .start = "RIFX????WAVE"},
    {"an RF64 file", "wav", .start = "RF64????WAVE"},
    {"a BW64 file", "wav", .start = "BW64????WAVE"},
    {"a Wave64 file", "wav", .start = "riff\x2e\x91\xcf\x11"},
    {"an AIFF file", "wav", .start = "FORM????AIF"},
    {"a CAF file", "wav", .start = "caff_\x01__desc"},
    {"an AU file", "wav", .start = ".snd__"},
    {"a SPHERE file", "wav", .start = "NIST?1A\n"},
    {"a FLAC file", "wav", .start = "fLaC?__\x22"},
    {"an Ogg file", "wav", .start = "OggS_\x02"},
    {"an MP3 file", "mp3", .start = "ID3\x02__"},
    {"an MP3 file", "mp3", .start = "ID3\x03__"},
    {"an MP3 file", "mp3", .start = "ID3\x04__"},
    {"a NumPy file", "npy", .start = "\x93NUMPY"},

    {"an MPEG-4 file", NULL, to_wav, " m4a m4b m4r mp4 m4v mov 3gp 3ga alac ", "___?ftyp"},
    {"a Matroska file", NULL, to_wav, " mka mkv webm weba ", "\x1a\x45\xdf\xa3"},
    {"a Windows Media file", NULL, to_wav, " wma wmv asf ", "\x30\x26\xb2\x75\x8e\x66"},
    {"an AVI file", NULL, to_wav, " avi ", "RIFF????AVI "},
    {"a WavPack file", NULL, to_wav, " wv ", "wvpk???_"},
    {"an AMR file", NULL, to_wav, " amr awb ", "#!AMR"},
    {"a DSD file", NULL, to_wav, " dsf dff ", "DSD \x1c___"},
    {"a Creative Voice file", NULL, to_wav, " voc ", "Creative Voice"},
    {"an Amiga sound file", NULL, to_wav, " 8svx ", "FORM????8SVX"},
    {"an IRCAM sound file", NULL, to_wav, " sf ircam ", NULL},
    {"an Atari sound file", NULL, to_wav, " avr ", NULL},
    {"a Psion sound file", NULL, to_wav, " wve ", "ALawSoundFile"},
    {"compressed sound", NULL, to_wav, " aac ac3 eac3 dts ape tta mpc spx gsm vox shn ra ogv flv ",
     NULL},
    {"a MIDI file", NULL, "render it to WAV with a synthesiser", " mid midi ", "MThd___\x06"},
    {"a MATLAB file", NULL, to_npy, " mat ", "MATLAB ?.? MAT"},
    {"an HDF5 file", NULL, to_npy, " h5 hdf5 hdf he5 ", "\x89HDF\r\n"},
    {"a NetCDF file", NULL, to_npy, " nc nc4 ", NULL},
    {"a TDMS file", NULL, to_npy, " tdms ", "TDSm?___"},
    {"a FITS file", NULL, to_npy, " fits ", "SIMPLE  = "},
    {"a Parquet file", NULL, to_npy, " parquet ", "PAR1\x15"},
    {"an Arrow file", NULL, to_npy, " arrow feather ", "ARROW1"},
    {"a file of Python's objects", NULL, to_npy, " npz pkl pickle pt pth safetensors ", NULL},
    {"an instrument's own file", NULL, to_csv, " wfm isf trc sr sal lvm edf bdf mf4 ", NULL},
    {"a spreadsheet", NULL, to_csv, " xls xlsx xlsm xlsb ods ", "\xd0\xcf\x11\xe0\xa1\xb1"},
    {"structured text", NULL, to_csv, " json xml ", "<?xml "},
    {"a database", NULL, to_csv, " sqlite ", "SQLite format 3"},
    {"a ZIP archive, as .xlsx and .npz files are", NULL, unpack, " zip ", "PK\x03\x04?_"},
    {"a gzip file", NULL, unpack, " gz tgz ", "\x1f\x8b\x08_"},
    {"a gzip file", NULL, unpack, NULL, "\x1f\x8b\x08\x08"},
    {"a bzip2 file", NULL, unpack, " bz2 ", "BZh?1AY&SY"},
    {"an xz file", NULL, unpack, " xz ", "\xfd\x37zXZ_"},
    {"a Zstandard file", NULL, unpack, " zst ", "\x28\xb5\x2f\xfd"},
    {"an LZ4 file", NULL, unpack, " lz4 ", "\x04\x22\x4d\x18"},
    {"a 7-Zip archive", NULL, unpack, " 7z ", "7z\xbc\xaf\x27\x1c"},
    {"an archive", NULL, unpack, " tar rar ", "Rar!\x1a\x07"},
    {"a picture", NULL, to_npy, " png bmp gif tif tiff webp ", "\x89PNG\r\n"},
    {"a picture", NULL, to_npy, " jpg jpeg ", "\xff\xd8\xff???JFIF"},
    {"a PDF file", NULL, to_csv, " pdf ", "%PDF-"},
    {"an SDR program's own recording", NULL, "convert it to SigMF or to raw IQ",
     " sdriq ziq sc12 cs12 sc16q11 ", NULL},
    {"a StreamIt source", NULL, "choose another name", " str ", NULL},
    {"IQ of an uncertain type", NULL, ambiguous, " c32 c64 ", NULL},
};

enum { SIGNATURE_COUNT = sizeof signatures / sizeof *signatures };

static bool starts_with(const char *bytes, int64_t size, const char *pattern) {
    for (int64_t i = 0; pattern[i]; i++)
        if (i == size || (pattern[i] != '?' && bytes[i] != (pattern[i] == '_' ? 0 : pattern[i])))
            return false;
    return true;
}

const MrSignature *mr_find_signature(const void *bytes, int64_t size) {
    for (size_t i = 0; i < SIGNATURE_COUNT; i++)
        if (signatures[i].start && starts_with(bytes, size, signatures[i].start))
            return &signatures[i];
    return NULL;
}

static const MrSignature *find_refused(const char *extension) {
    char word[16];
    if (strchr(extension, ' ') ||
        snprintf(word, sizeof word, " %s ", extension) >= (int)sizeof word)
        return NULL;
    for (size_t i = 0; i < SIGNATURE_COUNT; i++)
        if (signatures[i].extensions && strcasestr(signatures[i].extensions, word))
            return &signatures[i];
    return NULL;
}

bool mr_check_extension(const MrFile *file, const char *extension) {
    const MrSignature *refused = find_refused(extension);
    if (!refused)
        return true;
    mr_error("%s is named like %s, which Millrace does not %s; %s", mr_file_name(file),
             refused->name, file->is_output ? "write" : "read", refused->advice);
    mr_note("--%s-format overrides the extension", file->is_output ? "output" : "input");
    return false;
}

/* Printable lines, in which digits are common. Some constant floats, such as 0.7, have such bytes
 * too, but nothing to separate numbers. */
static bool is_numbers_as_text(const uint8_t *bytes, int64_t size) {
    size = mr_min(size, SAMPLED);
    int64_t digits = 0;
    bool is_separated = false;
    for (int64_t i = 0; i < size; i++) {
        if (!isprint(bytes[i]) && !isspace(bytes[i]))
            return false;
        digits += isdigit(bytes[i]) != 0;
        is_separated |= isspace(bytes[i]) || bytes[i] == ',' || bytes[i] == ';';
    }
    return size >= 6 && is_separated && 4 * digits >= size &&
           (size == SAMPLED || memchr(bytes, '\n', size));
}

/* A Xing header follows the side information of an MP3 file's first frame. */
static const MrSignature *identify(const MrFile *file, const uint8_t *bytes, int64_t size) {
    static const MrSignature text = {"text", .format = "text"};
    static const MrSignature mp3 = {"an MP3 file", .format = "mp3"};
    enum { FURTHEST_XING = 40 };
    const MrSignature *signature = mr_find_signature(bytes, size);
    if (signature)
        return signature;
    if (size >= FURTHEST_XING && bytes[0] == 0xff && bytes[1] >= 0xe0 &&
        (memmem(bytes, FURTHEST_XING, "Xing", 4) || memmem(bytes, FURTHEST_XING, "Info", 4)))
        return &mp3;
    return mr_sample_size(file->coding) >= 4 && is_numbers_as_text(bytes, size) ? &text : NULL;
}

static bool is_plain_raw(const MrFile *file) {
    return !file->is_output && file->format->codec == &mr_sample_codec && !file->recording &&
           !file->medium && file->coding != MR_CODING_BITS &&
           !(file->is_format_named && file->format == mr_find_format("raw"));
}

/* Someone who names the format is believed. So is a program that names a file of its own, since it
 * may be the very decoder of that format. */
static bool is_believed(const MrFile *file) {
    return file->is_format_named ||
           (file->path == file->node->file && strcmp(file->path, "-") != 0);
}

static bool object(const MrFile *file, const MrSignature *signature) {
    const char *name = mr_file_name(file);
    if (is_believed(file)) {
        mr_warning("%s starts like %s, but is read as raw samples", name, signature->name);
        return true;
    }
    if (signature->format)
        mr_error("%s starts like %s, so it is not taken for raw samples; give --input-format %s",
                 name, signature->name, signature->format);
    else
        mr_error("%s starts like %s, which Millrace does not read; %s", name, signature->name,
                 signature->advice);
    mr_note("--input-format %s reads its bytes as samples all the same", file->format->name);
    return false;
}

bool mr_check_raw_file(MrFile *file) {
    if (!is_plain_raw(file) || file->is_live)
        return true;
    uint8_t bytes[SAMPLED];
    const int64_t size =
        pread(file->descriptor, bytes, sizeof bytes, lseek(file->descriptor, 0, SEEK_CUR));
    const MrSignature *signature = identify(file, bytes, mr_max(0, size));
    if (!signature)
        return true;
    const MrFileFormat *format = mr_find_format(signature->format);
    /* Text has no signature, so it is only a guess. */
    if (!format || format->coding == MR_CODING_TEXT || file->format != mr_find_format("raw") ||
        is_believed(file))
        return object(file, signature);
    return mr_file_set_format(file, format) && format->codec->open(file);
}

bool mr_check_raw_start(const MrFile *file, const void *bytes, int64_t size) {
    const MrSignature *signature =
        file->is_live && is_plain_raw(file) ? identify(file, bytes, size) : NULL;
    return !signature || object(file, signature);
}
