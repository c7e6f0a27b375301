/* Keeps the outputs of several runs of one program in a folder, and reads them back as numbers.
 *
 * An output is what one writer writes, and has that node's id. What the program prints is one more.
 * A label names the run. */
#ifndef TUNER_COMPARE_OUTPUTS_H
#define TUNER_COMPARE_OUTPUTS_H

#include "ir/graph/graph.h"

#include <sys/types.h>

enum { OUTPUT_PRINTED = -1 };

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    const char *folder;
} Outputs;

/* Without a label, the output is discarded. */
const char *outputs_path(const Outputs *outputs, const char *label, int32_t id);
/* Adds the options that send each writer's items to that path. */
void outputs_add_options(const Outputs *outputs, const char *label, GPtrArray *words);

/* Forks. The child reads `input` as standard input, and its prints and messages are kept. */
pid_t outputs_fork(const Outputs *outputs, const char *label, const char *input);
/* Gives the child's exit status, or -1 if it did not exit. */
int outputs_wait(pid_t child);
void outputs_show_messages(const Outputs *outputs, const char *label);

/* Gives an array of doubles, or NULL if the file cannot be read. It has one for each number, but
 * two for a long, and one for each byte of a file of bits. Text also has one for each other
 * character. */
GArray *outputs_read(const Outputs *outputs, int32_t id, const char *path);
/* For a value of text only. */
bool outputs_is_character(double value);

/* Says where two such arrays differ at an index, as in "item 2 (0 for 1)". */
const char *outputs_describe(const Outputs *outputs, int32_t id, const GArray *got,
                             const GArray *wanted, guint index);

#endif
