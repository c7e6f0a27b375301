/* A recurrence is a filter, or a few filters folded into one, that must fire in order because it
 * has state or a dynamic rate. It runs in parallel all the same. Its firings are cut into segments,
 * and each segment runs the code as written, from the state in which that segment really starts.
 * Only the way to that state differs from field to field. A seam is where two segments meet, and
 * the run time checks there that the first ended in the state from which the second started. */
#ifndef COMMON_RECURRENCE_H
#define COMMON_RECURRENCE_H

#include "common/flow.h"
#include "common/scalar.h"

typedef enum {
    MR_WAY_SETTING, /* no firing changes it */
    MR_WAY_PERIOD,  /* it repeats soon, so segments of whole periods all start alike */
    MR_WAY_JUMP,    /* no input reaches it, and powers of an affine map take it to any firing */
    MR_WAY_SLICE,   /* the statements that compute it run in order on the host, ahead of the rest */
    MR_WAY_SCAN,    /* it is affine in itself, so a run from a wrong start can be corrected */
    MR_WAY_GUESS,   /* it may forget, so a segment starts early from a guess */
} MrWay;

/* The arithmetic in which a field is affine. That of bits is GF(2), where adding is XOR. */
typedef enum { MR_INTEGERS, MR_BITS, MR_REALS } MrAlgebra;

/* A cell is one scalar of the state. */
typedef struct {
    int32_t first, length; /* cells */
    bool is_wide;          /* each of its numbers takes two */
    MrWay way;
    MrAlgebra algebra; /* of a jump or a scan */
    uint64_t modulus;  /* of integers, with 0 where they wrap; of bits, a mask of those in use */
} MrField;

/* Whether all segments start with the same value of it, which a kernel need hold only once. */
static inline bool mr_is_uniform(MrWay way) {
    return way == MR_WAY_SETTING || way == MR_WAY_PERIOD;
}

/* What a kernel keeps of the code: all of it, what changes the state, or what changes the fields
 * that go by a slice. The last runs only on the host. */
typedef enum { MR_KEEP_ALL, MR_KEEP_STATE, MR_KEEP_SLICE, MR_KEEP_COUNT } MrKeep;
enum { MR_LAUNCHED_KEEPS = MR_KEEP_SLICE };

/* A kernel's arguments are a header of these words, and then rows with a word for each segment. */
enum {
    MR_SEGMENTS_PITCH,  /* words from one row to the next */
    MR_SEGMENTS_COUNT,  /* in the place of MR_HEADER_STEPS, so that a trial launch does nothing */
    MR_SEGMENTS_LENGTH, /* firings that each runs */
    MR_SEGMENTS_STRIDE, /* firings from the start of one to that of the next */
    MR_SEGMENTS_INPUT,  /* places among the items, in two words each, the low one first */
    MR_SEGMENTS_OUTPUT = MR_SEGMENTS_INPUT + 2,
    MR_SEGMENTS_HEADER = 16,
};

/* A kernel starts from the last three kinds of row, and leaves its results in all of them. */
enum {
    MR_ROW_FAULT,  /* not 0 if a check failed, or a loop went on for too long */
    MR_ROW_FIRED,  /* under a dynamic rate, a count of the firings as written */
    MR_ROW_CURSOR, /* under a dynamic rate, the place of the next push in the output */
    MR_ROW_CELLS,
};

/* Ports that leave the region point into items; those between its partitions, into scratch, which
 * starts with the work-groups' own memory unless that is private. */
typedef void MrHostKernel(MrScalar *items, MrScalar *scratch, int32_t header, int32_t group);

/* Its state is that of its nodes in order, and then the items that wait on the channels between
 * them, in the order of the nodes' outputs.
 *
 * Under a dynamic pop rate, it pops the least that the filter does. A further cell then holds how
 * far ahead the filter's next firing starts, and the filter fires only if that is within the pop. A
 * kernel has the same effect, but takes each lane straight from one such start to the next.
 *
 * One that prints has no output. A last cell counts the scalars before its firing, and in place of
 * printing it pushes its state, from which the host runs that firing again. */
typedef struct {
    int32_t first, last;    /* nodes */
    const int32_t *firings; /* of each of them, in one firing of the recurrence */
    int32_t input, output;  /* channels, or -1 */
    MrRates rates;          /* with the most that it pushes */
    bool is_dynamic, pops_vary;
    bool prints;
    int32_t state_length, field_count;
    const MrField *fields;
    int32_t settle, period; /* from which firing the periodic fields repeat, and how often */
    /* Of a long feedback loop whose only state is its delay: the iterations in a firing, which do
     * not depend on each other. Its segments are those columns, and have no seams. Otherwise 0. */
    int32_t columns;
    bool is_serial;         /* it is not cut into segments */
    bool slice_reads_input; /* the host then needs a copy of it */
    bool has_retreat;       /* where guesses fail, it pays to take all the state by a slice */
    int32_t warm_up;        /* firings, until the run knows better */
    int32_t most_rounds;    /* launches that may be spent on finding the starts of segments */
    MrHostKernel *serial[MR_KEEP_COUNT]; /* these run one segment, without lanes */
} MrRecurrence;

#endif
