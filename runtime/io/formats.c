
#include "runtime/base/support.h"
#include "runtime/io/layout.h"
#include "runtime/io/ratio.h"
#include "runtime/io/signatures.h"

#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The rows for real and complex samples, and for both in big-endian order too. */
#define SAMPLES(name, coding, is_complex)                                                          \
    { name, &mr_sample_codec, coding, is_complex, 0 }
#define BYTES(name, coding) SAMPLES(name, coding, false), SAMPLES("c" name, coding, true)
#define NUMBERS(name, coding) BYTES(name, coding), BYTES(name "be", (coding) | MR_BIG_ENDIAN)

static const MrFileFormat formats[] = {
    {"raw", &mr_sample_codec, MR_CODING_WORDS, false, 0},
    NUMBERS("f32", MR_CODING_F32),
    NUMBERS("f64", MR_CODING_F64),
    NUMBERS("f16", MR_CODING(MR_REAL, 2)),
    BYTES("s8", MR_CODING_S8),
    NUMBERS("s16", MR_CODING_S16),
    NUMBERS("s24", MR_CODING_S24),
    NUMBERS("s32", MR_CODING_S32),
    NUMBERS("s64", MR_CODING_S64),
    BYTES("u8", MR_CODING_U8),
    NUMBERS("u16", MR_CODING(MR_NATURAL, 2)),
    NUMBERS("u24", MR_CODING(MR_NATURAL, 3)),
    NUMBERS("u32", MR_CODING(MR_NATURAL, 4)),
    NUMBERS("u64", MR_CODING(MR_NATURAL, 8)),
    {"ulaw", &mr_sample_codec, MR_CODING_MU_LAW, false, 0},
    {"alaw", &mr_sample_codec, MR_CODING_A_LAW, false, 0},
    {"npy", &mr_numpy_codec, MR_CODING_WORDS, false, 0},
    {"sigmf", &mr_sigmf_codec, MR_CODING_WORDS, false, 0},
    {"text", &mr_text_codec, MR_CODING_TEXT, false, 0},
    {"txt", &mr_text_codec, MR_CODING_TEXT, false, 0},
    {"csv", &mr_text_codec, MR_CODING_TEXT, false, 0},
    {"tsv", &mr_text_codec, MR_CODING_TEXT, false, 0},
    {"wav", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_WAV},
    {"flac", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_FLAC},
    {"ogg", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_OGG | SF_FORMAT_VORBIS},
    {"opus", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_OGG | SF_FORMAT_OPUS},
    {"mp3", &mr_sound_codec, MR_CODING_SOUND, false, MR_SNDFILE_MPEG | MR_SNDFILE_LAYER_III},
    {"mp2", &mr_sound_codec, MR_CODING_SOUND, false, MR_SNDFILE_MPEG | MR_SNDFILE_LAYER_II},
    {"sph", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_NIST},
    {"aiff", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_AIFF},
    {"au", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_AU},
    {"caf", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_CAF},
    {"w64", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_W64},
    {"rf64", &mr_sound_codec, MR_CODING_SOUND, false, SF_FORMAT_RF64},
};

enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

/* Other tools' names. Universal Radio Hacker's complex16s counts the bits of I and Q together. */
static const char *const aliases[][2] = {
    {"cfile", "cf32"}, {"fc32", "cf32"},       {"complex", "cf32"}, {"complex64", "cf32"},
    {"fc64", "cf64"},  {"complex128", "cf64"}, {"sc32", "cs32"},    {"ci32", "cs32"},
    {"sc16", "cs16"},  {"c16", "cs16"},        {"ci16", "cs16"},    {"complex32s", "cs16"},
    {"uc16", "cu16"},  {"complex32u", "cu16"}, {"sc8", "cs8"},      {"c8", "cs8"},
    {"ci8", "cs8"},    {"complex16s", "cs8"},  {"uc8", "cu8"},      {"complex16u", "cu8"},
    {"i8", "s8"},      {"i16", "s16"},         {"s16le", "s16"},    {"s24le", "s24"},
    {"i32", "s32"},    {"s32le", "s32"},       {"f32le", "f32"},    {"f64le", "f64"},
    {"ul", "ulaw"},    {"al", "alaw"},         {"wave", "wav"},     {"bwf", "wav"},
    {"bw64", "rf64"},  {"aif", "aiff"},        {"aifc", "aiff"},    {"snd", "au"},
    {"oga", "ogg"},    {"nist", "sph"},
};

const MrFileFormat *mr_find_format(const char *name) {
    for (size_t i = 0; name && i < sizeof aliases / sizeof *aliases; i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            name = aliases[i][1];
    for (size_t i = 0; name && i < FORMAT_COUNT; i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

bool mr_check_format(const char *option, const char *text) {
    const char *sign = strrchr(text, '=');
    const char *name = sign ? sign + 1 : text;
    char names[16 * FORMAT_COUNT] = "";
    for (size_t i = 1; i < FORMAT_COUNT; i++)
        if (formats[i].codec != &mr_sample_codec)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s, ", formats[i].name);
    return mr_find_format(name) || mr_error("%s takes samples such as f32, f64, s16, s24, u8, "
                                            "cf32, cs16, cu8 and s16be, or %sor raw, not '%s'",
                                            option, names, name);
}

bool mr_file_set_format(MrFile *file, const MrFileFormat *format) {
    const MrNode *node = file->node;
    file->format = format;
    mr_file_set_coding(
        file, format == formats && node->format == MR_FORMAT_BITS ? MR_CODING_BITS : format->coding,
        format->is_complex);
    return format == formats || !node->item.is_struct ||
           mr_error("%s holds structs, so it cannot be %s; --%s-format raw takes their own form",
                    mr_file_name(file), format->name, file->is_output ? "output" : "input");
}

static bool is_called(const MrFile *file, const char *name, size_t length) {
    return (strlen(file->path) == length && strncmp(name, file->path, length) == 0) ||
           (strlen(file->node->file) == length && strncmp(name, file->node->file, length) == 0);
}

/* The format of the last --input-format or --output-format that applies to the file. */
static const MrFileFormat *format_asked_for(const MrFile *file) {
    const MrOptions *options = file->files->options;
    const MrFileFormat *format = NULL;
    for (const char **text = file->is_output ? options->output_formats : options->input_formats;
         text && *text; text++) {
        const char *sign = strrchr(*text, '=');
        if (sign ? is_called(file, *text, sign - *text) : !file->node->is_tap)
            format = mr_find_format(sign ? sign + 1 : *text);
    }
    return format;
}

bool mr_file_choose_format(MrFile *file) {
    const MrDefaults *defaults = &file->files->program->defaults;
    const MrFileFormat *format = format_asked_for(file);
    file->is_format_named = format != NULL;
    if (mr_names_recording(file->path))
        return mr_recording_start(file, format);
    const char *dot = strrchr(file->path, '.');
    /* The extension .raw says nothing of the samples, and a program that reads bits takes any file
     * as it is. */
    if (!format && dot && mr_find_format(dot + 1) != formats &&
        file->node->format != MR_FORMAT_BITS)
        format = mr_find_format(dot + 1);
    if (!format && dot && file->node->format != MR_FORMAT_BITS &&
        !mr_check_extension(file, dot + 1))
        return false;
    if (!format && !file->node->is_tap)
        format = mr_find_format(file->is_output ? defaults->output_format : defaults->input_format);
    if (!format)
        format = mr_find_format(file->node->usual_format);
    if (format && format->codec == &mr_sigmf_codec)
        return mr_recording_start(file, NULL);
    return mr_file_set_format(file, format ? format : formats);
}

const MrFileFormat *mr_expect_format(const char *path, const char *usual) {
    const char *dot = strrchr(path, '.');
    const MrFileFormat *format = dot ? mr_find_format(dot + 1) : NULL;
    format = format && format != formats ? format : mr_find_format(usual);
    return format ? format : formats;
}

/* The frames of the output for each of the input, or 0 if that is unknown. */
static double ratio_of_frames(const MrFile *input, const MrFile *output) {
    return mr_ratio_of_firings(input->files->program, input->node, output->node) * output->width *
           input->channels / ((double)input->width * output->channels);
}

/* A ratio such as 1 / 3 is not exact, but a rate that should be whole is recorded so. */
static double without_rounding_error(double rate) {
    return fabs(rate - round(rate)) < 1e-12 * rate ? round(rate) : rate;
}

static bool moves_whole_frames(const MrFile *file) {
    return file->node->repetitions * file->width % file->channels == 0;
}

/* The first input that has a sample rate or several channels, and has a known ratio to the output,
 * or NULL. */
static const MrFile *find_timed_input(const MrFile *output) {
    for (const MrFile *file = output->files->list; file < output->files->prints; file++)
        if (file->path && !file->is_output && (file->rate || mr_file_stated_channels(file) > 1) &&
            mr_ratio_of_firings(file->files->program, file->node, output->node) > 0)
            return file;
    return NULL;
}

static bool find_rate(MrFile *output) {
    const MrOptions *options = output->files->options;
    const bool is_told = !output->node->is_tap;
    const MrFile *input = find_timed_input(output);
    if (input)
        output->channels *= (int32_t)mr_max(
            1, input->channels / (input->node->item.is_complex || input->is_complex ? 2 : 1));
    if (is_told && options->output_channels)
        output->channels = (int32_t)options->output_channels;
    else if (input && output->coding == MR_CODING_SOUND && moves_whole_frames(input) &&
             !moves_whole_frames(output))
        mr_warning("%s gets %d channels, like the input; if the program mixes them, give "
                   "--output-channels",
                   mr_file_name(output), output->channels);
    if (options->output_rate && (is_told || !input || !input->rate))
        output->rate = options->output_rate;
    else if (input)
        output->rate = without_rounding_error(input->rate * ratio_of_frames(input, output));
    return output->coding != MR_CODING_SOUND || (output->rate >= 1 && output->rate <= INT32_MAX) ||
           mr_error("%s needs a sample rate; give --output-rate HZ%s", mr_file_name(output),
                    output->files->program->part_count > 1
                        ? ", since rates are dynamic"
                        : ", or tell the input's with --input-rate HZ or --input-format wav");
}

static bool spares_terminal(const MrFile *file) {
    return file->coding == MR_CODING_TEXT || strcmp(file->path, "-") != 0 ||
           !isatty(STDOUT_FILENO) ||
           mr_error("the output is binary, so it is not written to a terminal; redirect it, or add "
                    "--output FILE or --output-format text");
}

static bool names_files(const MrFiles *files, const char **texts, bool outputs) {
    const char *option = outputs ? "--output-format" : "--input-format";
    for (const char **text = texts; text && *text; text++) {
        const char *sign = strrchr(*text, '=');
        bool applies = false;
        for (const MrFile *file = files->list; file < files->prints; file++)
            applies |= file->path && file->is_output == outputs &&
                       (!sign || is_called(file, *text, sign - *text));
        if (!applies)
            return mr_error("%s %s applies to no file of the program", option, *text);
    }
    return true;
}

bool mr_files_check_usage(MrFiles *files, bool trusts_terminal) {
    const MrOptions *options = files->options;
    if (!mr_text_check_options(files))
        return false;
    for (MrFile *file = files->list; file < files->prints; file++) {
        if (!file->path || file->is_output)
            continue;
        file->rate = options->input_rate ? options->input_rate : file->rate;
        /* A program that peeks would mix the channels. */
        if (file->sound && file->node->startup && !moves_whole_frames(file))
            mr_warning("%s has %d channels, which the program takes for one; a splitjoin can treat "
                       "each apart",
                       mr_file_name(file), file->channels);
        if (options->repeats && file->is_live)
            return mr_error("--repeat cannot rewind %s, which is not a regular file",
                            mr_file_name(file));
    }
    for (MrFile *file = files->list; file < files->prints; file++)
        if (file->path && file->is_output &&
            (!find_rate(file) || (trusts_terminal && !spares_terminal(file)) ||
             (file->coding == MR_CODING_SOUND && !mr_sound_rehearse(file))))
            return false;
    return mr_sound_check_options(files) && names_files(files, options->input_formats, false) &&
           names_files(files, options->output_formats, true);
}
