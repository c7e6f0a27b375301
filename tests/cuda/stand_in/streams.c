/* Streams and events. No command runs until the host waits, and then in the legal order that is
 * likeliest to show a missing wait: the stream that was last given work goes first. At random, a
 * wait runs only what it must, or all that it can except for downloads. The first lets a consumer
 * pass its producer, and the second lets a later batch overwrite an earlier one. */
#include "tests/cuda/stand_in/driver.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { NON_BLOCKING = 1, DISABLE_TIMING = 2 };

/* The moment at which a stream has run its commands up to that number. All have one numbering. */
typedef struct {
    Stream *stream;
    int64_t number;
} Moment;

typedef struct {
    Object object;
    bool is_timed, was_asked;
    Moment moment;
    double seconds;
} Event;

typedef struct Command {
    int64_t number;
    double given_at;
    Moment awaited;
    void (*run)(void *data);
    void *data;
    bool is_download;
    Event *event;
    struct Command *next;
} Command;

struct Stream {
    Object object;
    bool is_default, is_blocking, was_asked;
    Command *first, *last;
    int64_t given, done, needed; /* the numbers of commands */
    double clock;                /* as if the streams ran side by side */
    Stream *next;
};

static Stream *streams;
static int64_t command_count;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool has_passed(Moment moment) {
    return !moment.stream || moment.stream->done >= moment.number;
}

static Moment end_of(Stream *stream) {
    return (Moment){stream, stream->given};
}

static Stream *new_stream(void) {
    Stream *stream = object_create(STREAM, sizeof *stream);
    stream->next = streams;
    return streams = stream;
}

static Stream *default_stream(void) {
    for (Stream *stream = streams; stream; stream = stream->next)
        if (stream->is_default && stream->object.card == current_card())
            return stream;
    Stream *stream = new_stream();
    stream->object.is_live = false;
    stream->is_default = true;
    return stream;
}

static void append(Stream *stream, Command wanted) {
    Command *command = allocate(sizeof *command);
    *command = wanted;
    command->number = stream->given = ++command_count;
    command->given_at = now();
    *(stream->first ? &stream->last->next : &stream->first) = command;
    stream->last = command;
    stream->was_asked = false;
}

/* The default stream and the blocking ones wait for each other. */
static Moment enqueue(Stream *stream, Command command) {
    stream = stream ? stream : default_stream();
    for (Stream *other = streams; other; other = other->next)
        if (other->first && other->object.card == stream->object.card &&
            (stream->is_default ? other->is_blocking : stream->is_blocking && other->is_default))
            append(stream, (Command){.awaited = end_of(other)});
    append(stream, command);
    return end_of(stream);
}

static void run_first(Stream *stream) {
    Command *command = stream->first;
    stream->clock = fmax(stream->clock, command->given_at);
    if (command->awaited.stream)
        stream->clock = fmax(stream->clock, command->awaited.stream->clock);
    if (command->run && stream->object.card->failure == SUCCESS) {
        const double start = now();
        command->run(command->data);
        stream->clock += now() - start;
    }
    if (command->event && command->event->moment.number == command->number)
        command->event->seconds = stream->clock;
    stream->done = command->number;
    stream->first = command->next;
    free(command->data);
    free(command);
}

static void need(Moment moment) {
    if (has_passed(moment) || moment.stream->needed >= moment.number)
        return;
    moment.stream->needed = moment.number;
    for (const Command *command = moment.stream->first; command && command->number <= moment.number;
         command = command->next)
        need(command->awaited);
}

static void await(Moment moment) {
    static unsigned waits;
    if (has_passed(moment))
        return;
    unsigned seed = setting("CUDA_STAND_IN_SEED", 0) * 7919U + waits++;
    const bool runs_ahead = rand_r(&seed) & 1;
    need(moment);
    while (!has_passed(moment)) {
        Stream *chosen = NULL;
        for (Stream *stream = streams; stream; stream = stream->next) {
            const Command *first = stream->first;
            if (first && has_passed(first->awaited) && (!chosen || stream->given > chosen->given) &&
                (first->number <= stream->needed || (runs_ahead && !first->is_download)))
                chosen = stream;
        }
        if (!chosen)
            fatal_mistake("the streams wait for each other");
        run_first(chosen);
    }
}

/* Work is never over at the first asking, and always at the second. */
static Status ask(Moment moment, bool *was_asked) {
    if (!has_passed(moment) && !*was_asked) {
        *was_asked = true;
        return NOT_READY;
    }
    await(moment);
    return current_card()->failure;
}

#define REQUIRE_STREAM(stream)                                                                     \
    if (stream)                                                                                    \
    REQUIRE_OWN(stream, STREAM)

Status stream_submit(Stream *stream, void (*run)(void *data), void *data, bool is_download) {
    REQUIRE_STREAM(stream);
    enqueue(stream, (Command){.run = run, .data = data, .is_download = is_download});
    return SUCCESS;
}

void stream_finish(Stream *stream) {
    await(stream ? end_of(stream) : enqueue(NULL, (Command){0}));
}

void streams_finish(const Card *card) {
    for (Stream *stream = streams; stream; stream = stream->next)
        if (stream->object.card == card)
            await(end_of(stream));
}

EXPORT Status cuStreamCreate(Stream **stream, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    *stream = new_stream();
    (*stream)->is_blocking = !(flags & NON_BLOCKING);
    return SUCCESS;
}

/* Its commands still run. */
EXPORT Status cuStreamDestroy_v2(Stream *stream) {
    CALL(RELEASES);
    REQUIRE_OWN(stream, STREAM);
    stream->object.is_live = false;
    return SUCCESS;
}

EXPORT Status cuStreamSynchronize(Stream *stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_STREAM(stream);
    stream_finish(stream);
    return current_card()->failure;
}

EXPORT Status cuStreamQuery(Stream *stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_STREAM(stream);
    stream = stream ? stream : default_stream();
    return ask(end_of(stream), &stream->was_asked);
}

/* The event may be another card's. One that was never recorded has passed. */
EXPORT Status cuStreamWaitEvent(Stream *stream, const Event *event, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    (void)flags;
    REQUIRE_STREAM(stream);
    REQUIRE(object_is_live(event, EVENT), INVALID_HANDLE, "the event is destroyed");
    enqueue(stream, (Command){.awaited = event->moment});
    return SUCCESS;
}

EXPORT Status cuEventCreate(Event **event, unsigned flags) {
    CALL(NEEDS_CONTEXT);
    *event = object_create(EVENT, sizeof **event);
    (*event)->is_timed = !(flags & DISABLE_TIMING);
    return SUCCESS;
}

EXPORT Status cuEventDestroy_v2(Event *event) {
    CALL(RELEASES);
    REQUIRE_OWN(event, EVENT);
    event->object.is_live = false;
    return SUCCESS;
}

EXPORT Status cuEventRecord(Event *event, Stream *stream) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_OWN(event, EVENT);
    REQUIRE_STREAM(stream);
    event->moment = enqueue(stream, (Command){.event = event});
    event->was_asked = false;
    return SUCCESS;
}

EXPORT Status cuEventQuery(Event *event) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_OWN(event, EVENT);
    return ask(event->moment, &event->was_asked);
}

EXPORT Status cuEventSynchronize(const Event *event) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_OWN(event, EVENT);
    await(event->moment);
    return current_card()->failure;
}

EXPORT Status cuEventElapsedTime(float *milliseconds, const Event *start, const Event *end) {
    CALL(NEEDS_CONTEXT);
    REQUIRE_OWN(start, EVENT);
    REQUIRE_OWN(end, EVENT);
    REQUIRE(start->is_timed && start->moment.stream && end->is_timed && end->moment.stream,
            INVALID_HANDLE, "an event has no timing, or was never recorded");
    REQUIRE(has_passed(start->moment) && has_passed(end->moment), NOT_READY,
            "nothing has waited for an event");
    *milliseconds = (float)(1e3 * (end->seconds - start->seconds));
    return SUCCESS;
}
