/* An instance is an ordinary run, on a thread that takes turns with its caller: it runs until it
 * wants input that it has not been given. So every kind of program works as a library, and the
 * caller's stack and floating-point modes are left alone. */
#include "common/library.h"

#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/run/run.h"
#include "runtime/workers/select_devices.h"

#include <locale.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    MrInstance *instance;
    const MrNode *node;
    char *bytes;
    size_t start, end, capacity, item_size;
    size_t room;
    int64_t moved;
} Port;

struct MrInstance {
    const MrProgram *program;
    MrSettings settings;
    char *device;
    MrRun *run;
    pthread_t thread;
    sem_t its_turn, callers_turn;
    bool is_running, is_finishing, has_failed, was_refused, is_full, was_interrupted;
    _Atomic bool must_stop;
    int32_t input_count, port_count;
    Port *ports, prints;
    const char *call;
    MrPrinted messages;
};

static void await(sem_t *turn) {
    while (sem_wait(turn) != 0)
        continue;
}

static void resume(MrInstance *instance) {
    const MrSettings *settings = &instance->settings;
    Port *prints = &instance->prints;
    sem_post(&instance->its_turn);
    for (bool is_back = false; !is_back;) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_sec += (due.tv_nsec + 100000000) / 1000000000;
        due.tv_nsec = (due.tv_nsec + 100000000) % 1000000000;
        is_back = sem_timedwait(&instance->callers_turn, &due) == 0;
        if (!is_back && !instance->was_interrupted &&
            (instance->must_stop ||
             (settings->is_interrupted && settings->is_interrupted(settings->context)))) {
            instance->was_interrupted = instance->is_finishing = true;
            mr_files_stop(&instance->run->files);
        }
    }
    if (prints->end && settings->print)
        settings->print(settings->context, prints->bytes, prints->end, false);
    prints->end = 0;
}

static void pause_run(MrInstance *instance) {
    do {
        sem_post(&instance->callers_turn);
        await(&instance->its_turn);
        if (instance->call)
            instance->was_refused = !mr_call(instance->run, instance->call, true);
    } while (instance->call);
}

static char *extend(Port *port, size_t bytes) {
    const size_t length = port->end - port->start;
    if (!port->bytes || port->end + bytes > port->capacity) {
        char *larger = MR_NEW(char, 2 * (length + bytes));
        if (length)
            memcpy(larger, port->bytes + port->start, length);
        free(port->bytes);
        port->bytes = larger;
        port->capacity = 2 * (length + bytes);
        port->start = 0;
        port->end = length;
    }
    port->end += bytes;
    return port->bytes + port->end - bytes;
}

static bool has_input(const MrFile *file) {
    const Port *port = file->handle;
    return port->start < port->end;
}

static int64_t take_input(const MrFile *file, void *buffer, int64_t bytes) {
    Port *port = file->handle;
    while (!has_input(file) && !port->instance->is_finishing)
        pause_run(port->instance);
    const size_t count = mr_min(bytes, (int64_t)(port->end - port->start));
    if (count)
        memcpy(buffer, port->bytes + port->start, count);
    port->start += count;
    return (int64_t)count;
}

static int64_t keep_output(const MrFile *file, void *buffer, int64_t bytes) {
    Port *port = file->handle;
    MrInstance *instance = port->instance;
    memcpy(extend(port, bytes), buffer, bytes);
    while (file->node && !instance->input_count && !file->files->is_stopping &&
           (port->end - port->start) / port->item_size > port->room)
        pause_run(instance);
    return bytes;
}

static void connect_file(MrFile *file, Port *port) {
    file->transfer = file->is_output ? keep_output : take_input;
    file->is_ready = has_input;
    file->is_live = !file->is_output;
    file->handle = port;
    file->is_muted = true;
    file->coding = MR_CODING_WORDS;
}

static void connect_files(MrInstance *instance, MrFiles *files) {
    for (Port *port = instance->ports; port < instance->ports + instance->port_count; port++)
        connect_file(&files->list[port->node - instance->program->nodes], port);
    connect_file(files->prints, &instance->prints);
}

static void end_turns(void *argument) {
    MrInstance *instance = argument;
    instance->is_running = false;
    sem_post(&instance->callers_turn);
}

static bool run_program(MrInstance *instance) {
    const char *none[] = {NULL};
    const char *raw[] = {"raw", NULL};
    MrOptions options = {instance->settings.iterations ? instance->settings.iterations
                                                       : instance->program->iterations,
                         .device = instance->device,
                         .inputs = none,
                         .outputs = none,
                         .input_formats = raw,
                         .output_formats = raw};
    bool ok = mr_parse_device(options.device, &options.choice);
    MrRun run;
    mr_run_create(instance->run = &run, instance->program, &options);
    run.pool.is_single_threaded = true;
    ok = ok && mr_files_name(&run.files, run.program, &options);
    if (ok) {
        connect_files(instance, &run.files);
        ok = mr_open_devices(&run.pool, NULL);
    }
    if (ok) {
        mr_file_print(run.files.prints, run.program->preamble, run.program->preamble_size);
        pause_run(instance);
        ok = run.files.is_stopping || mr_run_whole(&run);
    }
    return mr_run_destroy(&run, !ok) == 0;
}

/* If memory runs out, mr_give_up ends the thread, and the clean-up handler wakes the caller. */
static void *take_turns(void *argument) {
    MrInstance *instance = argument;
    mr_divert_messages(instance->messages.stream, true);
    uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    mr_set_float_mode(instance->program);
    pthread_cleanup_push(end_turns, instance);
    instance->has_failed = !run_program(instance);
    pthread_cleanup_pop(true);
    return NULL;
}

static int report(MrInstance *instance, int code, const char *problem) {
    if (problem)
        fputs(problem, instance->messages.stream);
    fputc(0, instance->messages.stream);
    fflush(instance->messages.stream);
    rewind(instance->messages.stream);
    return code;
}

/* A failure keeps its message until the next reset. */
static int status_after_turn(MrInstance *instance) {
    if (!instance->is_running && instance->run) {
        pthread_join(instance->thread, NULL);
        instance->run = NULL;
        return report(instance, instance->has_failed ? MR_FAILED : MR_OK, NULL);
    }
    return !instance->is_running && instance->has_failed ? MR_FAILED
                                                         : report(instance, MR_OK, NULL);
}

static int start(MrInstance *instance) {
    instance->is_running = instance->has_failed = true;
    instance->is_finishing = instance->was_interrupted = false;
    for (Port *port = instance->ports; port < instance->ports + instance->port_count; port++)
        port->start = port->end = port->moved = 0;
    if (mr_try_thread(&instance->thread, take_turns, instance) != 0) {
        instance->is_running = false;
        return report(instance, MR_FAILED, "cannot start a thread\n");
    }
    await(&instance->callers_turn);
    return status_after_turn(instance);
}

static void stop(MrInstance *instance) {
    if (!instance->is_running)
        return;
    instance->is_finishing = true;
    mr_files_stop(&instance->run->files);
    resume(instance);
    status_after_turn(instance);
}

int mr_instance_create(const MrProgram *program, const int32_t *ports, MrInstance **instance,
                       const MrSettings *settings) {
    if (!instance)
        return MR_MISUSED;
    MrInstance *made = *instance = calloc(1, sizeof *made);
    if (!made)
        return MR_FAILED;
    made->program = program;
    made->settings = settings ? *settings : (MrSettings){0};
    made->device = strdup(made->settings.device ? made->settings.device : "best");
    made->ports = MR_NEW(Port, program->node_count);
    made->prints.instance = made;
    for (; *ports >= 0; ports++) {
        const MrNode *node = &program->nodes[*ports];
        made->input_count += node->kind == MR_READER;
        made->ports[made->port_count++] = (Port){
            made, node, .item_size = sizeof(MrScalar) * program->channels[node->channels[0]].width};
    }
    made->messages.stream = open_memstream(&made->messages.text, &made->messages.size);
    sem_init(&made->its_turn, 0, 0);
    sem_init(&made->callers_turn, 0, 0);
    if (made->device && made->messages.stream)
        return start(made);
    mr_instance_destroy(made);
    *instance = NULL;
    return MR_FAILED;
}

int mr_instance_bound(const MrInstance *instance, const MrChunk *inputs, MrChunk *outputs,
                      int flags) {
    if (!instance)
        return MR_MISUSED;
    const MrProgram *program = instance->program;
    const Port *ports = instance->ports;
    int64_t *firings = MR_NEW(int64_t, program->node_count);
    for (int32_t id = 0; id < program->node_count; id++)
        firings[id] = MR_UNLIMITED;
    for (int32_t i = 0; i < instance->input_count; i++)
        if (inputs[i].count < (size_t)1 << 40)
            firings[ports[i].node - program->nodes] =
                (flags & MR_FRESH ? 0 : ports[i].moved) + (int64_t)inputs[i].count;
    mr_limit_by_inputs(program, firings);
    for (int32_t i = instance->input_count; i < instance->port_count; i++) {
        const int64_t most = firings[ports[i].node - program->nodes];
        outputs++->count = most == MR_UNLIMITED
                               ? SIZE_MAX
                               : (size_t)(most - (flags & MR_FRESH ? 0 : ports[i].moved));
    }
    free(firings);
    return MR_OK;
}

static void move_items(Port *port, MrChunk *chunk, char *own) {
    static const MrCoding codings[] = {MR_CODING_WORDS, MR_CODING_U8,  MR_CODING_S8, MR_CODING_S16,
                                       MR_CODING_S32,   MR_CODING_F32, MR_CODING_F64};
    const MrNumberType type = port->node->item.type;
    const size_t bytes = chunk->done * port->item_size;
    const int64_t count = (int64_t)(bytes / sizeof(MrScalar)) / mr_words_of(type);
    const bool is_input = port->node->kind == MR_READER;
    port->moved += (int64_t)chunk->done;
    if (!bytes)
        return;
    if (chunk->samples == MR_SAMPLES_OWN)
        memcpy(is_input ? own : chunk->data, is_input ? chunk->data : own, bytes);
    else if (is_input)
        mr_decode(codings[chunk->samples], type, chunk->data, count, (MrScalar *)own);
    else
        mr_encode(codings[chunk->samples], type, (MrScalar *)own, count, chunk->data);
}

static int misuse(MrInstance *instance, const char *problem) {
    return instance && (instance->is_running || !instance->has_failed)
               ? report(instance, MR_MISUSED, problem)
               : MR_MISUSED;
}

int mr_instance_run(MrInstance *instance, MrChunk *inputs, MrChunk *outputs, int flags) {
    if (!instance)
        return MR_MISUSED;
    const int32_t input_count = instance->input_count;
    if ((input_count && !inputs) || (instance->port_count > input_count && !outputs))
        return misuse(instance, "a pointer is null\n");
    for (int32_t i = 0; i < instance->port_count; i++) {
        MrChunk *chunk = i < input_count ? &inputs[i] : &outputs[i - input_count];
        chunk->done = 0;
        instance->ports[i].room = chunk->count;
        if (chunk->count && (!chunk->data || chunk->place != MR_ON_HOST))
            return misuse(instance, "a pointer is null, or not the host's\n");
        if (i < input_count && chunk->count && instance->is_finishing && !instance->has_failed &&
            !(flags & MR_FRESH))
            return misuse(instance, "the input has been finished; reset it first\n");
    }
    instance->must_stop = false;
    if (flags & MR_FRESH)
        mr_instance_reset(instance);
    for (int32_t i = 0; i < input_count && instance->is_running; i++) {
        Port *port = &instance->ports[i];
        inputs[i].done = inputs[i].count;
        move_items(port, &inputs[i], extend(port, inputs[i].count * port->item_size));
    }
    instance->is_finishing |= input_count && flags & MR_FINISH;
    if (instance->is_running)
        resume(instance);
    int status = status_after_turn(instance);
    if (instance->was_interrupted)
        return MR_INTERRUPTED;
    for (int32_t i = input_count; i < instance->port_count; i++, outputs++) {
        Port *port = &instance->ports[i];
        const size_t kept = (port->end - port->start) / port->item_size;
        outputs->done = kept < outputs->count ? kept : outputs->count;
        move_items(port, outputs, port->bytes + port->start);
        port->start += outputs->done * port->item_size;
        status = outputs->done < kept ? MR_MORE : status;
    }
    return status;
}

void mr_instance_interrupt(MrInstance *instance) {
    instance->must_stop = true;
}

int mr_instance_send(MrInstance *instance, const char *call) {
    if (!instance || !call)
        return misuse(instance, "a pointer is null\n");
    if (!instance->is_running)
        return instance->has_failed ? MR_FAILED
                                    : misuse(instance, "the run has ended; reset it first\n");
    instance->call = call;
    resume(instance);
    instance->call = NULL;
    return status_after_turn(instance) != MR_OK ? MR_FAILED
           : instance->was_refused              ? MR_MISUSED
                                                : MR_OK;
}

int mr_instance_reset(MrInstance *instance) {
    if (!instance)
        return MR_MISUSED;
    stop(instance);
    return start(instance);
}

const char *mr_instance_message(const MrInstance *instance) {
    return !instance ? "there is no instance\n" : instance->messages.text;
}

void mr_instance_destroy(MrInstance *instance) {
    if (!instance)
        return;
    stop(instance);
    mr_printed_close(&instance->messages);
    for (int32_t i = 0; i < instance->port_count; i++)
        free(instance->ports[i].bytes);
    free(instance->ports);
    free(instance->prints.bytes);
    free(instance->device);
    free(instance);
}
