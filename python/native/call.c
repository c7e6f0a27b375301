/* One call of a stream, on one signal or on several, without the GIL.
 *
 * The caller's thread and its helpers each take the next signal until none is left. Only the
 * caller's thread looks for Ctrl-C, since Python handles signals in no other. */
#include "python/native/native.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { POLL_NANOSECONDS = 50000000, SECOND = 1000000000, FIRST_ROOM_BYTES = 4096, GROWS = -1 };

/* A flag beside those of `run`: the call ends after the handlers. */
enum { ONLY_SENDS = 256 };

/* One input or output, for all the signals. */
typedef struct {
    char *data;
    Py_ssize_t stride; /* bytes from one signal to the next */
    Py_ssize_t count;  /* or GROWS, for an output that has no data yet and grows as it fills */
    Py_ssize_t item_bytes;
    int samples, ordinal;
} Port;

/* What one signal gave at one output. */
typedef struct {
    size_t count;
    Memory grown;
} Result;

struct Call {
    Instance **instances; /* one for each signal, or else one for each thread */
    Py_ssize_t instance_count, signal_count;
    const MrInterface *interface;
    Port *ports; /* the inputs, and then the outputs */
    int32_t port_count;
    Result *results; /* by signal, and then by output */
    const char **handler_calls;
    int flags;
    pthread_t caller;
    int64_t polled_at;
    atomic_long next_signal, next_instance;
    atomic_bool is_stopped, has_more, lacks_memory;
    /* Set by whichever thread first stops the call. */
    int status;
    Py_ssize_t failed_signal;
    const Instance *failed;
};

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Taking the GIL may mean waiting for another thread, so it is done seldom. */
bool call_is_interrupted(Call *call) {
    if (pthread_equal(pthread_self(), call->caller) &&
        now() - call->polled_at >= POLL_NANOSECONDS) {
        const PyGILState_STATE state = PyGILState_Ensure();
        if (PyErr_Occurred() || PyErr_CheckSignals() != 0)
            call->is_stopped = true;
        PyGILState_Release(state);
        call->polled_at = now();
    }
    return call->is_stopped;
}

static int send_calls(const Call *call, const Instance *instance) {
    int status = call->flags & MR_FRESH ? call->interface->reset(instance->running) : MR_OK;
    for (const char **text = call->handler_calls; *text && status == MR_OK; text++)
        status = call->interface->send(instance->running, *text);
    return status;
}

/* Doubles the room of each growing output that is full. Returns whether any was. */
static bool grow(Call *call, MrChunk *outputs, Result *results) {
    bool has_grown = false;
    for (int32_t i = 0; i < call->interface->output_count; i++) {
        const Port *port = &call->ports[call->interface->input_count + i];
        if (port->count != GROWS || outputs[i].count)
            continue;
        const size_t kept = results[i].count * port->item_bytes;
        const size_t room = results[i].count + FIRST_ROOM_BYTES / port->item_bytes + 1;
        results[i].grown.ordinal = port->ordinal;
        if (!memory_resize(&results[i].grown, kept + room * port->item_bytes, kept)) {
            call->lacks_memory = true;
            return false;
        }
        outputs[i].data = (char *)results[i].grown.data + kept;
        outputs[i].count = room;
        has_grown = true;
    }
    return has_grown;
}

static int run_signal(Call *call, const Instance *instance, Py_ssize_t signal, MrChunk *chunks) {
    const MrInterface *interface = call->interface;
    int flags = call->flags;
    if (*call->handler_calls || flags & ONLY_SENDS) {
        const int status = send_calls(call, instance);
        if (status != MR_OK || flags & ONLY_SENDS)
            return status;
        flags &= ~MR_FRESH;
    }
    for (int32_t i = 0; i < call->port_count; i++) {
        const Port *port = &call->ports[i];
        chunks[i] = (MrChunk){port->data ? port->data + signal * port->stride : NULL,
                              port->count == GROWS ? 0 : port->count, .samples = port->samples,
                              .place = port->ordinal == ON_HOST ? MR_ON_HOST : MR_ON_CUDA,
                              .ordinal = port->ordinal == ON_HOST ? 0 : port->ordinal};
    }
    MrChunk *outputs = chunks + interface->input_count;
    Result *results = call->results + signal * interface->output_count;
    grow(call, outputs, results);
    int status = MR_MORE;
    for (bool has_room = !call->lacks_memory; has_room; flags &= ~MR_FRESH) {
        status = interface->run(instance->running, chunks, outputs, flags);
        for (int32_t i = 0; i < call->port_count; i++) {
            if (!chunks[i].done)
                continue;
            chunks[i].data = (char *)chunks[i].data + chunks[i].done * call->ports[i].item_bytes;
            chunks[i].count -= chunks[i].done;
            if (i >= interface->input_count)
                results[i - interface->input_count].count += chunks[i].done;
        }
        has_room = status == MR_MORE && !call_is_interrupted(call) && grow(call, outputs, results);
    }
    return status;
}

static void *take_signals(void *argument) {
    Call *call = argument;
    const long own = call->next_instance++;
    MrChunk *chunks = calloc(call->port_count + 1, sizeof *chunks);
    if (!chunks)
        call->lacks_memory = true;
    for (long signal = 0; chunks && !call->lacks_memory && !call_is_interrupted(call) &&
                          (signal = call->next_signal++) < call->signal_count;) {
        const Instance *instance =
            call->instances[call->instance_count == call->signal_count ? signal : own];
        const int status = run_signal(call, instance, signal, chunks);
        if (status == MR_MORE)
            call->has_more = true;
        if (status < 0 && !atomic_exchange(&call->is_stopped, true)) {
            call->status = status;
            call->failed_signal = signal;
            call->failed = instance;
        }
    }
    free(chunks);
    return NULL;
}

static void join(Call *call, pthread_t helper) {
    struct timespec until;
    do {
        call_is_interrupted(call);
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + POLL_NANOSECONDS) / SECOND;
        until.tv_nsec = (until.tv_nsec + POLL_NANOSECONDS) % SECOND;
    } while (pthread_timedjoin_np(helper, NULL, &until) != 0);
}

/* A helper that cannot start leaves its share to the others. Returns false if a card failed. */
static bool run_in_threads(Call *call, Py_ssize_t threads) {
    pthread_t *helpers = threads > 1 ? calloc(threads - 1, sizeof *helpers) : NULL;
    Py_ssize_t started = 0;
    while (helpers && started < threads - 1 &&
           pthread_create(&helpers[started], NULL, take_signals, call) == 0)
        started++;
    take_signals(call);
    while (started)
        join(call, helpers[--started]);
    free(helpers);
    bool ok = true;
    for (int32_t i = 0; i < call->port_count; i++)
        ok &= call->ports[i].ordinal == ON_HOST || memory_wait(call->ports[i].ordinal);
    return ok;
}

static bool read_ports(Call *call, PyObject *chunks) {
    for (int32_t i = 0; i < call->port_count; i++) {
        Port *port = &call->ports[i];
        PyObject *chunk = PyList_GetItem(chunks, i);
        PyObject *ignored = NULL;
        unsigned long long address = 0;
        if (!chunk || !PyArg_ParseTuple(chunk, "KnnniiOO", &address, &port->stride, &port->count,
                                        &port->item_bytes, &port->samples, &port->ordinal, &ignored,
                                        &ignored))
            return false;
        port->data = (char *)(uintptr_t)address;
    }
    return true;
}

static bool lack_memory(void) {
    PyErr_NoMemory();
    return false;
}

/* Returns false with an exception. The call must be closed in either case. */
static bool open_call(Call *call, PyObject *instances, PyObject *chunks, PyObject *handler_calls) {
    const Py_ssize_t instance_count = PyTuple_Size(instances);
    const Py_ssize_t call_count = PyTuple_Size(handler_calls);
    call->instances = calloc(instance_count + 1, sizeof(Instance *));
    call->handler_calls = calloc(call_count + 1, sizeof(char *));
    if (!call->instances || !call->handler_calls)
        return lack_memory();
    for (Py_ssize_t i = 0; i < call_count; i++)
        if (!(call->handler_calls[i] = PyBytes_AsString(PyTuple_GetItem(handler_calls, i))))
            return false;
    do {
        PyObject *capsule = PyTuple_GetItem(instances, call->instance_count);
        Instance *instance = capsule ? instance_of(capsule) : NULL;
        if (!instance)
            return false;
        instance->call = call;
        call->interface = instance->interface;
        call->instances[call->instance_count++] = instance;
    } while (call->instance_count < instance_count);
    if (!(call->flags & ONLY_SENDS))
        call->port_count = call->interface->input_count + call->interface->output_count;
    call->ports = calloc(call->port_count + 1, sizeof(Port));
    call->results = calloc(call->signal_count * call->interface->output_count + 1, sizeof(Result));
    return call->ports && call->results ? read_ports(call, chunks) : lack_memory();
}

static void close_call(Call *call) {
    for (Instance **instance = call->instances; instance && *instance; instance++)
        (*instance)->call = NULL;
    for (Py_ssize_t i = 0; call->results && i < call->signal_count * call->interface->output_count;
         i++)
        memory_free(call->results[i].grown);
    free(call->results);
    free(call->ports);
    free(call->handler_calls);
    free(call->instances);
}

static PyObject *list_results(Call *call) {
    const Py_ssize_t count = call->signal_count * call->interface->output_count;
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        Result *result = &call->results[i];
        PyObject *memory = result->grown.data ? memory_wrap(result->grown) : Py_NewRef(Py_None);
        result->grown.data = NULL;
        PyObject *item = memory ? Py_BuildValue("nN", (Py_ssize_t)result->count, memory) : NULL;
        if (!item || PyList_SetItem(list, i, item) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *make_call(Call *call, Py_ssize_t threads) {
    PyThreadState *thread = PyEval_SaveThread();
    const bool ok =
        run_in_threads(call, threads < call->instance_count ? threads : call->instance_count);
    PyEval_RestoreThread(thread);
    if (PyErr_Occurred())
        return NULL;
    if (call->lacks_memory)
        return PyErr_NoMemory();
    PyObject *results = list_results(call);
    if (!results)
        return NULL;
    if (!ok && !call->failed)
        return Py_BuildValue("insN", MR_FAILED, (Py_ssize_t)0, "the card has failed", results);
    return Py_BuildValue("inNN",
                         call->failed     ? call->status
                         : call->has_more ? MR_MORE
                                          : MR_OK,
                         call->failed_signal,
                         instance_message(call->failed ? call->failed : call->instances[0]),
                         results);
}

PyObject *native_run(UNUSED PyObject *module, PyObject *arguments) {
    Call call = {.caller = pthread_self(), .polled_at = now()};
    PyObject *instances = NULL;
    PyObject *chunks = NULL;
    PyObject *handler_calls = NULL;
    Py_ssize_t threads = 0;
    if (!PyArg_ParseTuple(arguments, "O!nnO!iO!", &PyTuple_Type, &instances, &call.signal_count,
                          &threads, &PyList_Type, &chunks, &call.flags, &PyTuple_Type,
                          &handler_calls))
        return NULL;
    PyObject *outcome =
        open_call(&call, instances, chunks, handler_calls) ? make_call(&call, threads) : NULL;
    close_call(&call);
    return outcome;
}
