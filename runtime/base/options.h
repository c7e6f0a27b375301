/* The options of an executable, and the parser that the compiler's options share with them.
 *
 * A table has one row, an MrOption, for each option. Parsing, --help and the checks for conflicts
 * all come from the rows, so a new option is a new row and the member that it is stored in. */
#ifndef RUNTIME_BASE_OPTIONS_H
#define RUNTIME_BASE_OPTIONS_H

#include "common/program.h"

typedef enum { MR_CHOICE_AUTO, MR_CHOICE_ALL, MR_CHOICE_ONE, MR_CHOICE_LIST } MrChoice;

/* Of the samples in a sound output. */
typedef enum {
    MR_ENCODING_OF_INPUT,
    MR_ENCODING_U8,
    MR_ENCODING_S16,
    MR_ENCODING_S24,
    MR_ENCODING_S32,
    MR_ENCODING_F32,
    MR_ENCODING_F64
} MrEncoding;

enum { MR_MOST_OPTIONS = 128 };

typedef struct {
    int64_t iterations;
    int64_t batch; /* 0 lets the run time choose */
    const char *device;
    MrChoice choice;                /* which form --device has */
    const char **inputs, **outputs; /* each list ends with NULL */
    const char **input_formats, **output_formats, **calls;
    double input_rate, output_rate; /* 0 if they are not given */
    int64_t output_channels;
    MrEncoding output_encoding;
    MrChannelMode channel_mode;
    const char *columns;
    int decimal_mark; /* an MrDecimalMark */
    double latency;   /* seconds */
    bool repeats, pads;
    bool is_serial; /* a library's instance may start no threads */
    const char *control_file;
    bool wants_stats;
    const char *stats_file; /* NULL for a summary on standard error */
    const char *trace_file;
    bool given[MR_MOST_OPTIONS]; /* by row: it was on the command line */
} MrOptions;

/* Returns -1 if the program should run, or else the status to exit with. */
int mr_options_parse(MrOptions *options, const MrProgram *program, int argc, char **argv);
/* Gives the values that hold when no option is given. No list will hold more than `argc` words. */
MrOptions mr_default_options(int argc);
void mr_options_free(MrOptions *options);
/* Whether it was on the command line, rather than a default from the build. */
bool mr_is_given(const MrOptions *options, const char *name);

/* Reports a value of --device that names none. */
bool mr_parse_device(const char *device, MrChoice *choice);

typedef struct MrOption MrOption;

/* Stores an option's argument, which may be NULL, or returns false after a message. */
typedef bool MrOptionReader(const MrOption *row, const char *text, void *place);
MrOptionReader mr_read_flag, mr_read_text, mr_read_count, mr_read_choice;

/* A row without a name is a heading in --help, and a row without help ends the table. */
struct MrOption {
    const char *name;     /* with its dashes */
    const char *argument; /* as --help shows it: "FILE", "[=FILE]" if it is optional, or NULL */
    MrOptionReader *read;
    unsigned offset; /* of the reader's `place` in the options; 0 gives it all of them */
    unsigned modes;  /* where the compiler accepts it */
    const char *help;
    const char *alias, *needs, *excludes; /* another name for it; the names of other options */
    int64_t least, most;                  /* for mr_read_count; a `most` of 0 sets no limit */
    const char *const *choices; /* for mr_read_choice, which stores an index up to `most` */
    bool is_repeatable;         /* each use adds to a list */
    int action;                 /* the compiler's Action that it asks for, or 0 */
};

/* The compiler accepts an executable's options whenever it runs the program. These modes amend
 * that: a build stores the value as a default, the tuner or calibration obeys it, or it shapes an
 * output and so cannot go with --check. */
enum { MR_AS_DEFAULT = 1, MR_FOR_TUNING = 2, MR_FOR_CALIBRATION = 4, MR_FOR_OUTPUT = 8 };

extern const MrOption mr_run_options[];

enum { MR_NO_MORE = -1, MR_OPERAND = -2, MR_WRONG_OPTION = -3 };

/* Reads the next word with getopt, stores its value in `options`, and sets its row's flag in
 * `given`. Returns the index of that row, or one of the values above; the last comes after a
 * message. */
int mr_next_option(const MrOption *table, void *options, bool *given, int argc, char **argv);
/* Checks `needs` and `excludes`. */
bool mr_check_conflicts(const MrOption *table, const bool *given);
void mr_print_options(const MrOption *table);

#endif
