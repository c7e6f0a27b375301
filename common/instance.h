/* The interface of every library that Millrace builds. Each library's header repeats this file.
 *
 * An instance is one running copy of the stream. Its inputs and outputs are the stream's own, if
 * they are not void, and its FileReaders and FileWriters. Counts are of items. Instances are
 * independent, and each is for one thread at a time. No function exits or prints. */
#ifndef COMMON_INSTANCE_H
#define COMMON_INSTANCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct MrInstance MrInstance;

/* The statuses. After the last three, `message` says more. */
enum {
    MR_OK = 0,
    MR_MORE = 1,        /* an output is full; nothing is lost, and the next call goes on */
    MR_FAILED = -1,     /* a fault, or a failure of the device or of memory, until a fresh start */
    MR_MISUSED = -2,    /* a wrong argument or call, which has changed nothing */
    MR_INTERRUPTED = -3 /* by `interrupt` or `is_interrupted`, until a fresh start */
};

/* How a chunk stores each number of its items; a complex number is two. On a tape of floats, an
 * integer's range stands for [-1, 1), as in a file, and output rounds and clips. So `cs16` is
 * MR_SAMPLES_S16 on a tape of complex numbers. Structs take only MR_SAMPLES_OWN. */
typedef enum {
    MR_SAMPLES_OWN, /* as the item's type has it; a bit or a boolean is an int32_t */
    MR_SAMPLES_U8,
    MR_SAMPLES_S8,
    MR_SAMPLES_S16,
    MR_SAMPLES_S32,
    MR_SAMPLES_F32,
    MR_SAMPLES_F64
} MrSamples;

typedef enum { MR_ON_HOST, MR_ON_CUDA } MrPlace;

/* Consecutive items of one input, or room for those of one output. Members that are left zero mean
 * the items' own form, in the host's memory. The library never writes to an input, and keeps no
 * pointer after the call. An input that an output overlaps is copied first. */
typedef struct {
    void *data;   /* aligned for one sample */
    size_t count; /* items that an input holds, or that an output has room for */
    size_t done;  /* set by the call: items taken, or written. The rest of an output is undefined */
    MrSamples samples;
    MrPlace place;
    /* Under MR_ON_CUDA, `data` is a device pointer in the card's primary context. The call's work
     * comes after what is in the stream, and before whatever is put into it after the call. */
    int32_t ordinal;
    void *stream; /* a CUstream or cudaStream_t */
} MrChunk;

/* The flags of `run` and `bound`. A whole signal is one call with the first two. */
enum {
    MR_FRESH = 1,   /* start from the initial state, as after `reset` */
    MR_FINISH = 2,  /* the inputs end with these chunks */
    MR_TAKE_ALL = 4 /* copy any input that a full output would leave untaken */
};

/* Members that are left zero take their defaults. The two functions are called only during a call
 * of the library, in its thread and on its stack, and must not call the instance. */
typedef struct {
    const char *device; /* as for --device; "best" by default */
    bool is_serial;     /* the instance computes in the caller's thread alone */
    int64_t iterations; /* after which the stream ends, as for -i */
    /* Gets what the program prints, in order. By default that is dropped. `is_error` marks what was
     * meant for standard error. */
    void (*print)(void *context, const char *text, size_t size, bool is_error);
    /* Is asked a few times a second during a long call, which ends if it says so. */
    bool (*is_interrupted)(void *context);
    void *context;
} MrSettings;

enum { MR_INTERFACE_VERSION = 1 };

typedef struct {
    int32_t version;
    int32_t input_count, output_count;

    /* JSON text, whose inputs and outputs are in the order that `run` takes them:
     *
     *   name      of the top-level stream
     *   is_static whether all rates are; prints: whether it can print
     *   inputs, outputs: [{name, type, startup, per_iteration}]
     *             The name is the file's path, or "-" for the stream's own, which comes first. With
     *             static rates, n iterations move startup + n * per_iteration items; else those two
     *             are null.
     *   handlers: [{filter, name, is_callable, parameters: [{name, type}]}]
     *             The filter is its path in the graph, and a type is as the source spells it, such
     *             as "float" or "int[]". `send` refuses a handler that is not callable.
     *
     * The type of an item or of a field is {name, element, shape, bytes, fields}. The element is
     * boolean, bit, int, long, float, double, complex, dcomplex or struct. The shape lists an
     * array's bounds. Only a struct has fields: [{name, offset, type}], with offsets in bytes. */
    const char *description;

    /* `settings` may be NULL. After a failure too, destroy the instance. */
    int (*create)(MrInstance **instance, const MrSettings *settings);
    void (*destroy)(MrInstance *instance);

    /* Takes a chunk of each input, of any lengths, and writes the output of every iteration that
     * they complete; or with MR_FINISH, all that is left. What completes none yet is kept.
     *
     * MR_OK means that all the input is taken, and all its output written. After MR_MORE, call
     * again with new room, with the input that was not taken, and without MR_FRESH. So a stream
     * with no input fills its outputs in each call, and returns MR_MORE until it ends. After a
     * fault you get the output up to it, and then MR_FAILED. */
    int (*run)(MrInstance *instance, MrChunk *inputs, MrChunk *outputs, int flags);

    /* Sets the `count` of each output to the most that `run` can write, given these flags and the
     * counts of these inputs. With static rates and MR_FINISH, that is exact. It is SIZE_MAX if a
     * dynamic rate or an endless source leaves it open. */
    int (*bound)(const MrInstance *instance, const MrChunk *inputs, MrChunk *outputs, int flags);

    /* Calls a handler, written as "FILTER.HANDLER=ARGUMENTS". */
    int (*send)(MrInstance *instance, const char *call);
    /* Returns to the initial state, which also undoes what `send` has done. */
    int (*reset)(MrInstance *instance);
    /* Ends the call that is under way, if any. Any thread or signal handler may call this. */
    void (*interrupt)(MrInstance *instance);
    /* The errors and warnings of the last call, or of the failure that ended the run. A fault's
     * shows the line of the source. */
    const char *(*message)(const MrInstance *instance);
    /* The items of one input that have been taken, and wait for the stream to read them. Under
     * dynamic rates, that shows which of several inputs is being given too much. */
    size_t (*backlog)(const MrInstance *instance, int32_t input);
} MrInterface;

#endif
