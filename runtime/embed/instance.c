/* An instance is an ordinary run, on a thread that takes turns with its caller: it runs until it
 * wants input that it has not been given. So every kind of program works as a library, and the
 * caller's stack and floating-point modes are left alone. */
#include "common/instance.h"

#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/run/run.h"
#include "runtime/workers/select_devices.h"

#include <locale.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

struct MrInstance {
    const MrProgram *program;
    char *device;
    MrRun *run;
    pthread_t thread;
    sem_t its_turn, callers_turn;
    bool is_running, is_finishing, has_failed, was_refused;
    int32_t reader;
    size_t input_size, output_size; /* bytes of an item */
    int64_t given, handed;          /* items, in and out */
    const char *input;
    size_t unread; /* bytes */
    const char *call;
    char *output; /* that the caller has not yet had */
    size_t start, end, capacity;
    MrPrinted messages;
};

static void await(sem_t *turn) {
    while (sem_wait(turn) != 0)
        continue;
}

static void resume(MrInstance *instance) {
    sem_post(&instance->its_turn);
    await(&instance->callers_turn);
}

static bool has_input(const MrFile *file) {
    return ((const MrInstance *)file->handle)->unread > 0;
}

static int64_t take_input(const MrFile *file, void *buffer, int64_t bytes) {
    MrInstance *instance = file->handle;
    while (!instance->unread && !instance->is_finishing) {
        sem_post(&instance->callers_turn);
        await(&instance->its_turn);
        if (instance->call)
            instance->was_refused = !mr_call(instance->run, instance->call, true);
    }
    const size_t count = mr_min(bytes, (int64_t)instance->unread);
    if (count) {
        memcpy(buffer, instance->input, count);
        instance->input += count;
    }
    instance->unread -= count;
    return (int64_t)count;
}

static int64_t keep_output(const MrFile *file, void *buffer, int64_t bytes) {
    MrInstance *instance = file->handle;
    if (!file->node)
        return bytes;
    const size_t length = instance->end - instance->start;
    if (instance->end + bytes > instance->capacity) {
        char *larger = MR_NEW(char, 2 * (length + bytes));
        if (length)
            memcpy(larger, instance->output + instance->start, length);
        free(instance->output);
        instance->output = larger;
        instance->capacity = 2 * (length + bytes);
        instance->start = 0;
        instance->end = length;
    }
    memcpy(instance->output + instance->end, buffer, bytes);
    instance->end += bytes;
    return bytes;
}

/* What the program prints is dropped. */
static void connect_files(MrInstance *instance, MrFiles *files) {
    for (MrFile *file = files->list; file <= files->prints; file++) {
        file->transfer = file->is_output ? keep_output : take_input;
        file->is_ready = has_input;
        file->is_live = file->path && !file->is_output;
        file->handle = instance;
        file->is_muted = true;
        file->coding = MR_CODING_WORDS;
        if (!file->path || !file->node)
            continue;
        *(file->is_output ? &instance->output_size : &instance->input_size) =
            sizeof(MrScalar) * mr_file_words(file) * file->width;
        instance->reader = file->is_output ? instance->reader : (int32_t)(file - files->list);
    }
}

static void end_turns(void *argument) {
    MrInstance *instance = argument;
    instance->is_running = false;
    sem_post(&instance->callers_turn);
}

static bool run_program(MrInstance *instance) {
    const char *none[] = {NULL};
    const char *raw[] = {"raw", NULL};
    MrOptions options = {MR_UNLIMITED,    .device = instance->device, .inputs = none,
                         .outputs = none, .input_formats = raw,       .output_formats = raw};
    bool ok = mr_parse_device(options.device, &options.choice);
    MrRun run;
    mr_run_create(instance->run = &run, instance->program, &options);
    run.pool.is_single_threaded = true;
    ok = ok && mr_files_name(&run.files, run.program, &options);
    if (ok) {
        connect_files(instance, &run.files);
        ok = mr_open_devices(&run.pool, NULL) && mr_run_whole(&run);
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
    instance->is_finishing = false;
    instance->given = instance->handed = 0;
    instance->start = instance->end = instance->unread = 0;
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

int mr_instance_create(const MrProgram *program, MrInstance **instance, const char *device) {
    if (!instance)
        return MR_MISUSED;
    MrInstance *made = *instance = calloc(1, sizeof *made);
    if (!made)
        return MR_FAILED;
    made->program = program;
    made->device = strdup(device ? device : "best");
    made->messages.stream = open_memstream(&made->messages.text, &made->messages.size);
    sem_init(&made->its_turn, 0, 0);
    sem_init(&made->callers_turn, 0, 0);
    if (made->device && made->messages.stream)
        return start(made);
    mr_instance_destroy(made);
    *instance = NULL;
    return MR_FAILED;
}

size_t mr_instance_bound(const MrInstance *instance, size_t count) {
    if (!instance || !instance->output_size)
        return 0;
    const MrProgram *program = instance->program;
    int64_t *firings = malloc(sizeof *firings * program->node_count);
    if (!firings || count > (size_t)1 << 40) {
        free(firings);
        return SIZE_MAX;
    }
    int32_t writer = 0;
    for (int32_t id = 0; id < program->node_count; id++) {
        firings[id] = id == instance->reader ? instance->given + (int64_t)count : MR_UNLIMITED;
        writer = program->nodes[id].kind == MR_WRITER ? id : writer;
    }
    mr_limit_by_inputs(program, firings);
    const int64_t most = firings[writer];
    free(firings);
    return most == MR_UNLIMITED ? SIZE_MAX : (size_t)(most - instance->handed);
}

static int hand_over(MrInstance *instance, int code, void *output, size_t capacity,
                     size_t *written) {
    const size_t kept =
        instance->output_size ? (instance->end - instance->start) / instance->output_size : 0;
    *written = kept < capacity ? kept : capacity;
    if (*written)
        memcpy(output, instance->output + instance->start, *written * instance->output_size);
    instance->start += *written * instance->output_size;
    instance->handed += (int64_t)*written;
    if (*written < kept)
        return MR_MORE;
    instance->start = instance->end = 0;
    return code;
}

static int misuse(MrInstance *instance, const char *problem) {
    return instance && (instance->is_running || !instance->has_failed)
               ? report(instance, MR_MISUSED, problem)
               : MR_MISUSED;
}

int mr_instance_process(MrInstance *instance, const void *input, size_t count, void *output,
                        size_t capacity, size_t *written) {
    if (written)
        *written = 0;
    if (!instance || !written || (count && !input) || (capacity && !output))
        return misuse(instance, "a pointer is null\n");
    if (count && instance->is_finishing && !instance->has_failed)
        return misuse(instance, "the input has been finished; reset it first\n");
    if (count && instance->is_running) {
        instance->input = input;
        instance->unread = count * instance->input_size;
        instance->given += (int64_t)count;
        resume(instance);
    }
    return hand_over(instance, status_after_turn(instance), output, capacity, written);
}

int mr_instance_finish(MrInstance *instance, void *output, size_t capacity, size_t *written) {
    if (instance && written && (output || !capacity)) {
        instance->is_finishing = true;
        if (instance->is_running)
            resume(instance);
    }
    return mr_instance_process(instance, NULL, 0, output, capacity, written);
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
    free(instance->output);
    free(instance->device);
    free(instance);
}
