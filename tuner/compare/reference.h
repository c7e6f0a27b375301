/* Judges a run's outputs by the interpreter's, for --check, the tuner and the tests.
 *
 * The reference is the interpreter's output, with a bound of its own for each value. The bounds
 * come from variants, which are more runs of the interpreter that round otherwise (see
 * perturber.h). A value's spread is the furthest that any variant moves it, and its bound is a few
 * times that. So a value that no rounding reaches must be exact.
 *
 * Variants run only as they are needed: none for an output that is identical, and all of them
 * before an output is called wrong. */
#ifndef TUNER_COMPARE_REFERENCE_H
#define TUNER_COMPARE_REFERENCE_H

#include "tuner/compare/outputs.h"
#include "tuner/compare/perturber.h"

/* The program that the evaluator fires, through the perturber. */
typedef struct {
    MrProgram program;
    Perturber *perturber;
} Interpreter;

/* Counts of the values that were compared. */
typedef struct {
    int64_t values;
    int64_t rounded;   /* they differ from the interpreter's, within their bounds */
    int64_t uncertain; /* of those, the ones whose bound is over a tenth of their size */
} Tally;

typedef struct Bounds Bounds;

typedef struct {
    Outputs outputs;
    const Interpreter *interpreter;
    const GPtrArray *arguments; /* the program's, but for its outputs and its device */
    const char *input;          /* what stands for standard input */
    bool runs_in_folder;

    /* The functions below set the rest. */
    int status; /* of the interpreter, or -1 if it did not exit */
    double seconds;
    int variants;
    Bounds *bounds; /* by id + 1 */
    Tally tally;
} Reference;

extern const char reference_label[];

/* Runs the interpreter. */
void reference_start(Reference *reference);

/* Says where a file first differs from that output by more than rounding, or gives NULL. */
const char *reference_compare_file(Reference *reference, int32_t id, const char *path);
/* Likewise for all the outputs of the run with that label, in a whole clause. */
const char *reference_compare_run(Reference *reference, const char *label);

#endif
