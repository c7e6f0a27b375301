/* What a filter's code sees of the run, whether it is compiled or interpreted. */
#ifndef COMMON_FIRING_H
#define COMMON_FIRING_H

#include "common/fault.h"
#include "common/flow.h"
#include "common/scalar.h"

#include <setjmp.h>
#include <stdbool.h>

/* The numbers of a filter's functions; its handlers follow in the order written. A filter whose
 * state was removed has one more after those, its seek, which sets its counters for any firing. */
enum { MR_PREWORK, MR_WORK, MR_FIRST_HANDLER };

enum {
    MR_ANY_RATE = INT32_MAX, /* the bound that is written as a star */
    /* The 64-bit number of a firing is within an int of its epoch, shifted left by so many bits. So
     * all the firings of a launch can share an epoch, and count in ints. */
    MR_EPOCH_BITS = 30,
    MR_TRIPS_PER_POLL = 1024,
    MR_PIECE = 4096, /* scalars that a firing moves between two pauses */
};

#define MR_FIRST_RANDOM_STATE UINT64_C(1182736490827)

typedef struct MrAllocation MrAllocation;
typedef struct MrConvolver MrConvolver;
typedef struct MrFiring MrFiring;

/* The scalars that one firing may move. */
typedef struct {
    MrRates least, most;
    const MrSite *site; /* of the work function */
} MrRules;

/* The tapes of a firing whose code moves items one at a time. Counts start with the firing. */
typedef struct {
    const MrScalar *head; /* the next to pop */
    MrScalar *tail;       /* the next to push */
    int64_t popped, pushed;
    int64_t reach, readable; /* what it has needed of the input, and what is there */
    int32_t behind;          /* how far behind the head it may look */
    const MrRules *rules;
    /* Under a dynamic rate: waits for input, hands output on, and may move both tapes. */
    void (*pause)(MrFiring *firing);
} MrTapes;

/* Takes a record of the offset of each argument and of the result, and then their scalars. */
typedef void MrNative(MrScalar *record, const char *const *strings);

typedef struct {
    int32_t portal, latency, handler;
    int32_t length;
    const MrScalar *arguments;
} MrMessage;

/* What all the filters of a run share. */
typedef struct {
    uint64_t random;
    const char *const *strings; /* a String is a number in this list */
    MrNative *const *natives;
    void (*send)(MrFiring *firing, MrMessage message);
    void *router;
    /* In a library: whether its caller wants the run to stop. Any thread may ask. */
    bool (*must_stop)(void *caller);
    void *caller;
} MrServices;

/* Consecutive firings of one filter. Code that uses `tapes` is called once for each. */
struct MrFiring {
    const MrScalar *input;
    MrScalar *output;
    MrScalar *state;
    MrConvolver *convolver;    /* runs the work in place of the code, unless it is NULL */
    const void *const *tables; /* what sets this instance apart from others with its code */
    int32_t count;
    int32_t completed; /* kept current by code that can fault, send or poll */
    int32_t node, phase;
    int64_t first;                          /* the number of the first of them */
    const MrScalar *input_end, *output_end; /* for `fire_several`, in MrNode */
    MrTapes tapes;
    uint32_t trips; /* of while loops, and calls, in a library or a program that runs on demand */
    int32_t explained;              /* bytes of the fault's text that are written so far */
    void (*poll)(MrFiring *firing); /* may suspend or end the firing */
    MrServices *services;
    FILE *printed;
    MrAllocation *allocations; /* the newest first */
    MrFault fault;
    jmp_buf escape; /* taken on a fault */
};

typedef void MrFire(MrFiring *firing);

static inline _Noreturn void mr_fault(MrFiring *firing, const MrSite *site, int32_t value,
                                      int32_t bound) {
    firing->fault.site = site;
    firing->fault.kind = site->kind;
    firing->fault.value = value;
    firing->fault.bound = bound;
    firing->explained = 0;
    longjmp(firing->escape, 1);
}

static inline void mr_count_trip(MrFiring *firing) {
    if (++firing->trips % MR_TRIPS_PER_POLL == 0 && firing->poll)
        firing->poll(firing);
}

static inline int32_t mr_check_below(MrFiring *firing, const MrSite *site, int32_t value,
                                     int32_t bound) {
    if ((uint32_t)value >= (uint32_t)bound)
        mr_fault(firing, site, value, bound);
    return value;
}

static inline int32_t mr_check_equal(MrFiring *firing, const MrSite *site, int32_t value,
                                     int32_t bound) {
    if (value != bound)
        mr_fault(firing, site, value, bound);
    return value;
}

static inline int32_t mr_check_divisor(MrFiring *firing, const MrSite *site, int32_t value) {
    if (value == 0)
        mr_fault(firing, site, 0, 0);
    return value;
}

/* Uniform in [0, 1), from the generator of Java's library. */
static inline float mr_random(MrFiring *firing) {
    uint64_t *state = &firing->services->random;
    uint64_t bits = 0;
    for (int width = 26; width <= 27; width++) {
        *state = (*state * 0x5DEECE66DU + 11) % (UINT64_C(1) << 48);
        bits = bits << width | *state >> (48 - width);
    }
    /* Rounding to a float may give 1. */
    return fminf((float)((double)bits * 0x1p-53), 0x1.fffffep-1F);
}

/* A program in which no message has a receiver has no router. */
static inline void mr_send(MrFiring *firing, MrMessage message) {
    if (firing->services->send)
        firing->services->send(firing, message);
}

static inline void mr_call_native(MrFiring *firing, int32_t number, MrScalar *record) {
    firing->services->natives[number](record, firing->services->strings);
}

/* A zeroed local array that is too large for the stack, or of a length not known in advance. */
typedef struct {
    MrFiring *firing;
    void *memory;
} MrBlock;

MrBlock mr_allocate(MrFiring *firing, int32_t length);
void mr_release(const MrBlock *block);
#define MR_RELEASED __attribute__((cleanup(mr_release)))

static inline _Noreturn void mr_fault_count(MrFiring *firing, MrFaultKind kind) {
    firing->fault = (MrFault){firing->tapes.rules->site, .kind = kind};
    longjmp(firing->escape, 1);
}

static inline bool mr_exceeds(int64_t count, int32_t bound) {
    return count > bound && bound != MR_ANY_RATE;
}

/* These take the firing's own tapes or, in a loop over firings that never pause, a local copy. */
static inline MrScalar mr_peek(MrFiring *firing, MrTapes *tapes, const MrSite *site,
                               int32_t offset) {
    const int64_t reach = tapes->popped + offset + 1;
    if (reach <= 0 || offset < -tapes->behind || mr_exceeds(reach, tapes->rules->most.peek))
        mr_fault(firing, site, offset, 0);
    tapes->reach = mr_max(tapes->reach, reach);
    if (tapes->pause && reach > tapes->readable)
        tapes->pause(firing);
    return tapes->head[offset];
}

static inline void mr_pop(MrFiring *firing, MrTapes *tapes) {
    if (mr_exceeds(tapes->popped + 1, tapes->rules->most.pop))
        mr_fault_count(firing, MR_FAULT_POPS);
    tapes->reach = mr_max(tapes->reach, tapes->popped + 1);
    if (tapes->pause && tapes->popped >= tapes->readable)
        tapes->pause(firing);
    tapes->head++;
    if (++tapes->popped % MR_PIECE == 0 && tapes->pause)
        tapes->pause(firing);
}

/* Comes before the value is computed, like the index in an assignment. */
static inline void mr_prepare_push(MrFiring *firing, const MrTapes *tapes) {
    if (mr_exceeds(tapes->pushed + 1, tapes->rules->most.push))
        mr_fault_count(firing, MR_FAULT_EXTRA_PUSH);
}

static inline void mr_push(MrFiring *firing, MrTapes *tapes, MrScalar value) {
    *tapes->tail++ = value;
    if (++tapes->pushed % MR_PIECE == 0 && tapes->pause)
        tapes->pause(firing);
}

/* A firing that has popped less than its least rate drops the rest. */
static inline void mr_finish_tapes(MrFiring *firing, MrTapes *tapes) {
    if (tapes->pushed < tapes->rules->least.push)
        mr_fault_count(firing, MR_FAULT_MISSING_PUSH);
    while (tapes->popped < tapes->rules->least.pop)
        mr_pop(firing, tapes);
}

#endif
