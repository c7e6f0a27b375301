/* How many values make a row of a table or an array that a program writes. */
#include "runtime/io/files.h"

#include <string.h>

static bool is_spreadsheet(const MrFile *file) {
    return strcmp(file->format->name, "csv") == 0 || strcmp(file->format->name, "tsv") == 0;
}

/* Rows are kept if the program takes whole ones, or if it maps one spreadsheet to another value by
 * value. Otherwise this gives 0. */
static int64_t follow_rows(const MrFile *input, const MrFile *output) {
    const int64_t row = mr_max(input->text_row, input->channels);
    const int64_t taken = input->node->repetitions * input->width;
    const int64_t given = output->node->repetitions * output->width;
    if (row <= (input->is_complex ? 2 : input->width) || !taken)
        return 0;
    /* A program that changes the rate shows its rows only in what it gives at a time. */
    if (row == input->program_frame)
        return mr_max(row * given % taken ? 0 : row * given / taken, output->program_frame);
    const bool maps_values = is_spreadsheet(input) && is_spreadsheet(output) && taken == given &&
                             !input->node->startup && input->channels == input->width;
    return maps_values ? row : 0;
}

int64_t mr_choose_row(const MrFile *output) {
    const MrFiles *files = output->files;
    for (const MrFile *input = files->list; input < files->prints; input++) {
        const bool is_source = input->path && !input->is_output &&
                               input->node->part == output->node->part &&
                               (output->node->is_tap || !files->options->output_channels);
        const int64_t row = is_source ? follow_rows(input, output) : 0;
        if (row && row % output->width == 0)
            return row;
    }
    /* An item that is an array fills a row. */
    return mr_max(output->channels, output->width);
}
