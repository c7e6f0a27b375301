#include "runtime/io/layout.h"

#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_input(const MrFile *file) {
    return file->path && !file->is_output;
}

static bool is_output(const MrFile *file) {
    return file->path && file->is_output;
}

static bool has_header(const MrFile *file) {
    return file->format->codec != &mr_sample_codec || file->recording;
}

/* In numbers. */
static int32_t channel_width(const MrFile *file) {
    return file->is_complex ? 2 : file->width;
}

int32_t mr_file_stated_channels(const MrFile *file) {
    return has_header(file) ? (int32_t)mr_max(1, file->channels / channel_width(file)) : 0;
}

/* A sound file can only hold a whole number. */
static bool has_rate(const MrFile *file, double rate) {
    return fabs(file->rate - rate) <= (file->sound ? 0.5 : 1e-9 * rate);
}

/* `rate` is 0 if nothing asks for one. */
static bool check_rate(const MrFile *file, double rate, const char *authority, const char *advice) {
    return !file->rate || rate <= 0 || has_rate(file, rate) ||
           mr_error("%s has a rate of %.12g Hz, but %s %.12g Hz; resample it, or %s",
                    mr_file_name(file), file->rate, authority, rate, advice);
}

static bool check_input(const MrFile *file) {
    static const char by_build[] = "the program was built for";
    const double given = file->files->options->input_rate;
    const MrDefaults *built = &file->files->program->defaults;
    if (!check_rate(file, given, given == built->input_rate ? by_build : "--input-rate says",
                    built->is_rate_bound ? "build again with that --input"
                                         : "give its own rate to --input-rate") ||
        !check_rate(file, file->node->stated_rate, by_build, "build the program for its rate"))
        return false;
    /* A complex item may take two of the channels that the file counts. */
    const int32_t channels = file->channels / (file->is_complex ? 2 : 1);
    return !built->input_channels || !has_header(file) || channels == built->input_channels ||
           mr_error("%s has %d channel%s, but the program was built for %" PRId64
                    "; build it again with that --input",
                    mr_file_name(file), channels, channels == 1 ? "" : "s", built->input_channels);
}

bool mr_files_check_inputs(const MrFiles *files) {
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (is_input(file) && !check_input(file))
            return false;
    return true;
}

static bool is_input_with_channels(const MrFile *file) {
    return is_input(file) && has_header(file);
}

static bool is_output_with_channels(const MrFile *file) {
    return is_output(file) && has_header(file);
}

static bool is_output_with_rate(const MrFile *file) {
    return is_output(file) && (file->coding == MR_CODING_SOUND || file->recording);
}

static bool check_options_apply(const MrFiles *files) {
    static const struct {
        const char *option;
        bool (*applies_to)(const MrFile *file);
        const char *reason;
    } rows[] = {
        {"--input-rate", is_input, "the program has no input"},
        {"--pad", is_input, "the program has no input"},
        {"--repeat", is_input, "the program has no input"},
        {"--channels", is_input_with_channels, "no input has a format with channels, such as wav"},
        {"--output-rate", is_output_with_rate, "no output has a format with a rate, such as wav"},
        {"--output-channels", is_output_with_channels,
         "no output has a format with channels, such as wav"}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        bool applies = !mr_is_given(files->options, rows[i].option);
        for (const MrFile *file = files->list; file < files->prints; file++)
            applies |= rows[i].applies_to(file);
        if (!applies)
            return mr_error("%s does not apply: %s", rows[i].option, rows[i].reason);
    }
    return true;
}

/* Gives MR_CHANNELS_UNSET, after a message, if the program does not make it clear. */
static MrChannelMode choose_mode(const MrFile *input) {
    const int32_t taken = input->program_frame;
    if (input->files->options->channel_mode)
        return input->files->options->channel_mode;
    if (taken == input->channels || input->files->program->defaults.input_channels)
        return MR_CHANNELS_INTERLEAVED;
    if (taken && taken <= channel_width(input))
        return MR_CHANNELS_EACH;
    char count[32] = "a varying number of";
    if (taken)
        snprintf(count, sizeof count, "%d", taken / input->width);
    mr_error("%s has %d channels, and the program takes %s items at a time, which is neither one "
             "sample nor one frame; give --channels each, interleaved or mix",
             mr_file_name(input), mr_file_stated_channels(input), count);
    return MR_CHANNELS_UNSET;
}

static bool lay_out_input(MrFiles *files, MrFile *input) {
    const int32_t count = mr_file_stated_channels(input);
    input->run_channels = input->channels;
    if (count < 2)
        return true;
    const MrChannelMode mode = choose_mode(input);
    if (mode == MR_CHANNELS_UNSET || mode == MR_CHANNELS_INTERLEAVED)
        return mode == MR_CHANNELS_INTERLEAVED;
    if (mode == MR_CHANNELS_MIX && input->node->item.is_struct)
        return mr_error("--channels mix needs a program that takes numbers");
    if (mode == MR_CHANNELS_EACH && files->run_count && files->run_count != count)
        return mr_error("%s has %d channels and another input has %d, so they cannot be run "
                        "apart; give --channels interleaved or mix",
                        mr_file_name(input), count, files->run_count);
    input->run_channels = channel_width(input);
    files->run_count = mode == MR_CHANNELS_EACH ? count : 1;
    return true;
}

/* The outputs are first given what one run would write, and then get that from each. */
static bool lay_out_outputs(MrFiles *files, bool trusts_terminal) {
    const MrOptions *options = files->options;
    const int32_t runs = (int32_t)mr_max(1, files->run_count);
    if (options->output_channels % runs)
        return mr_error("the program runs on each of %d channels apart, which cannot make the "
                        "%" PRId64 " of --output-channels; give --channels mix or interleaved",
                        runs, options->output_channels);
    MrOptions of_one_run = *options;
    of_one_run.output_channels /= runs;
    files->options = &of_one_run;
    int32_t *channels = MR_NEW(int32_t, files->count);
    for (MrFile *file = files->list; file < files->prints; file++) {
        channels[file - files->list] = file->channels;
        file->channels = is_input(file) ? file->run_channels : file->channels;
    }
    const bool ok = mr_files_check_usage(files, trusts_terminal);
    for (MrFile *file = files->list; file < files->prints; file++) {
        if (is_input(file))
            file->channels = channels[file - files->list];
        if (!is_output(file))
            continue;
        file->run_channels = (int32_t)mr_max(file->channels, file->width);
        if (runs > 1)
            file->channels = file->program_frame = file->run_channels * runs;
    }
    free(channels);
    files->options = options;
    return ok;
}

/* If each sample's result depends on that sample alone, one run on the interleaved channels gives
 * what a run for each would. */
static bool is_one_run_enough(const MrFiles *files) {
    bool is_enough = files->run_count > 1 && files->program->has_independent_iterations &&
                     files->options->iterations == MR_UNLIMITED;
    for (const MrFile *file = files->list; file < files->prints; file++)
        is_enough &= !file->path || (file->node->repetitions * file->width == file->run_channels &&
                                     file->channels == file->run_channels * files->run_count);
    return is_enough;
}

static bool check_bound_values(const MrFiles *files) {
    const MrOptions *options = files->options;
    const MrDefaults *built = &files->program->defaults;
    if (built->is_rate_bound && options->input_rate != built->input_rate)
        return mr_error("--input-rate does not apply: -D with @rate built the program for %.12g Hz",
                        built->input_rate);
    return !built->input_channels || options->channel_mode == MR_CHANNELS_UNSET ||
           options->channel_mode == MR_CHANNELS_INTERLEAVED ||
           mr_error("--channels does not apply: -D with @channels built the program for "
                    "interleaved ones");
}

bool mr_files_lay_out(MrFiles *files, bool trusts_terminal) {
    if (!check_options_apply(files) || !check_bound_values(files))
        return false;
    for (MrFile *file = files->list; file < files->prints; file++)
        if (is_input(file) && !lay_out_input(files, file))
            return false;
    if (!lay_out_outputs(files, trusts_terminal))
        return false;
    if (is_one_run_enough(files))
        files->run_count = 0;
    return files->run_count <= MR_MOST_RUNS ||
           mr_error("a program can run on at most %d channels apart, not %d; give --channels "
                    "interleaved or mix",
                    MR_MOST_RUNS, files->run_count);
}
