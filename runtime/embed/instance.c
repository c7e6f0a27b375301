/* The functions of a library. Each checks its arguments, and then does its work as a task of
 * caller.h. */
#include "runtime/embed/instance.h"

#include "runtime/control/calls.h"
#include "runtime/run/run.h"

#include <stdlib.h>

/* The arguments and the result of `run` or `send`. */
typedef struct {
    MrInstance *instance;
    MrChunk *inputs, *outputs;
    int flags;
    const char *text;
    bool is_refused;
} Call;

static MrChunk *chunk_of(const Call *call, int32_t port) {
    const int32_t inputs = call->instance->input_count;
    return port < inputs ? &call->inputs[port] : &call->outputs[port - inputs];
}

static void destroy_run(void *argument) {
    MrInstance *instance = argument;
    if (!instance->has_run)
        return;
    instance->has_run = false;
    mr_run_stop(&instance->run);
    mr_run_destroy(&instance->run, EXIT_FAILURE);
    mr_placement_close(&instance->placement);
}

static bool create_run(MrInstance *instance) {
    MrRun *run = &instance->run;
    if (!instance->is_fed)
        instance->is_fed = mr_find_fed(instance->program);
    if (!mr_parse_device(instance->options.device, &instance->options.choice))
        return false;
    mr_run_create(run, instance->program, &instance->options);
    run->services.must_stop = mr_caller_wants_stop;
    run->services.caller = &instance->caller;
    bool ok = mr_files_name(&run->files, instance->program, &instance->options);
    for (MrCallerPort *port = instance->ports; port < instance->ports + instance->port_count;
         port++)
        mr_port_connect(port, &run->files.list[port->node - instance->program->nodes]);
    mr_connect_prints(&instance->caller, run->files.prints);
    ok = ok && mr_placement_open(&instance->placement, run, &instance->options);
    instance->has_run = true;
    if (!ok)
        destroy_run(instance);
    return ok;
}

/* A device that has failed is opened again. */
static void start_afresh(void *argument) {
    MrInstance *instance = argument;
    if (instance->has_run && instance->run.pool.has_failed)
        destroy_run(instance);
    if (instance->has_run && !instance->is_fresh)
        mr_run_rewind(&instance->run);
    instance->failure = instance->has_run || create_run(instance) ? MR_OK : MR_FAILED;
    instance->has_ended = instance->failure;
    instance->is_fresh = true;
}

static void begin_stream(MrInstance *instance) {
    const MrProgram *program = instance->program;
    if (instance->is_fresh)
        mr_file_print(instance->run.files.prints, program->preamble, program->preamble_size);
    instance->is_fresh = false;
}

static bool has_full_output(const MrInstance *instance) {
    for (int32_t i = instance->input_count; instance->has_run && i < instance->port_count; i++)
        if (mr_has_backlog(instance->ports[i].file))
            return true;
    return false;
}

/* The outputs first get what earlier calls had no room for. */
static bool open_ports(const Call *call) {
    MrInstance *instance = call->instance;
    MrCallerPort *ports = instance->ports;
    const int32_t inputs = instance->input_count;
    bool ok = true;
    for (int32_t i = 0; i < instance->port_count && ok; i++)
        ok = mr_port_open(&ports[i], chunk_of(call, i), i < inputs && call->flags & MR_FINISH,
                          &instance->placement);
    for (int32_t output = inputs; output < instance->port_count && ok; output++) {
        for (int32_t input = 0; input < inputs && ok; input++)
            ok = mr_port_avoid(&ports[input], &ports[output]);
        ok = ok && mr_file_use_up_portion(ports[output].file);
    }
    return ok;
}

static void proceed(MrInstance *instance) {
    MrCard *card = NULL;
    for (int32_t i = 0; i < instance->port_count && !card; i++)
        card = instance->ports[i].card;
    /* A run that gives up while it opens a device could not be destroyed safely. */
    instance->has_run = false;
    mr_place_call(&instance->placement, card);
    instance->has_run = true;
    begin_stream(instance);
    const MrRunStatus status = mr_run_proceed(&instance->run);
    instance->has_ended = status != MR_RUN_PAUSED;
    instance->failure = status == MR_RUN_FAILED ? MR_FAILED : MR_OK;
}

/* A run that has ended drops its input. */
static bool take_the_rest(const Call *call) {
    const MrInstance *instance = call->instance;
    const bool may_leave = has_full_output(instance) && !(call->flags & MR_TAKE_ALL);
    for (MrCallerPort *port = instance->ports; port < instance->ports + instance->input_count;
         port++)
        if (instance->has_ended)
            port->portion.position = port->portion.span.end;
        else if (!may_leave && !mr_file_use_up_portion(port->file))
            return false;
    return true;
}

static void run_chunks(void *argument) {
    const Call *call = argument;
    MrInstance *instance = call->instance;
    if (call->flags & MR_FRESH)
        start_afresh(instance);
    if (!instance->has_run)
        return;
    const bool is_open = open_ports(call);
    if (is_open && !instance->has_ended && !has_full_output(instance))
        proceed(instance);
    if (!is_open || (!instance->caller.has_stopped && !take_the_rest(call))) {
        instance->failure = MR_FAILED;
        instance->has_ended = true;
    }
}

static void deliver_call(void *argument) {
    Call *call = argument;
    begin_stream(call->instance);
    call->is_refused = !mr_call(&call->instance->run, call->text, true);
}

/* Ends the text of `message`, and lets the next call's overwrite it. */
static int report(MrInstance *instance, int status, const char *problem) {
    FILE *stream = instance->caller.messages.stream;
    if (problem) {
        rewind(stream);
        fprintf(stream, "%s\n", problem);
    }
    fputc(0, stream);
    fflush(stream);
    rewind(stream);
    return status;
}

/* A failure keeps its message until a fresh start. */
static int refuse(MrInstance *instance, const char *problem) {
    return instance && !instance->failure && !instance->caller.is_inside
               ? report(instance, MR_MISUSED, problem)
               : MR_MISUSED;
}

static void stop_run(void *instance) {
    mr_run_stop(&((MrInstance *)instance)->run);
}

/* Runs a task, and clears up if it was interrupted or gave up. */
static int perform(MrInstance *instance, MrTask *task, void *argument, bool is_fresh) {
    MrCaller *caller = &instance->caller;
    const bool keeps_message = instance->failure && !is_fresh;
    caller->is_asked_to_stop = false;
    caller->has_stopped = false;
    caller->has_given_up = false;
    if (instance->has_run)
        mr_placement_follow_fork(&instance->placement);
    mr_caller_run(caller, task, argument);
    if (caller->has_given_up) {
        mr_caller_run(caller, destroy_run, instance);
        instance->has_ended = true;
        return report(instance, instance->failure = MR_FAILED, NULL);
    }
    if (caller->has_stopped) {
        mr_caller_run(caller, stop_run, instance);
        instance->has_ended = true;
        return report(instance, instance->failure = MR_INTERRUPTED, "the call was interrupted");
    }
    return keeps_message ? instance->failure : report(instance, instance->failure, NULL);
}

static bool describe_ports(MrInstance *instance, const int32_t *ids) {
    const MrProgram *program = instance->program;
    instance->ports = calloc(program->node_count, sizeof *instance->ports);
    for (; instance->ports && *ids >= 0; ids++) {
        const MrNode *node = &program->nodes[*ids];
        instance->input_count += node->kind == MR_READER;
        instance->ports[instance->port_count++] =
            (MrCallerPort){node, .width = program->channels[node->channels[0]].width};
    }
    return instance->ports;
}

int mr_instance_create(const MrProgram *program, const int32_t *ports, MrInstance **instance,
                       const MrSettings *settings) {
    static const char *const none[] = {NULL};
    static const char *const raw[] = {"raw", NULL};
    const MrSettings given = settings ? *settings : (MrSettings){0};
    if (!instance)
        return MR_MISUSED;
    MrInstance *made = *instance = calloc(1, sizeof *made);
    if (!made)
        return MR_FAILED;
    made->program = program;
    made->options = (MrOptions){given.iterations > 0 ? given.iterations : program->iterations,
                                .device = strdup(given.device ? given.device : "best"),
                                .inputs = (const char **)none,
                                .outputs = (const char **)none,
                                .input_formats = (const char **)raw,
                                .output_formats = (const char **)raw,
                                .is_serial = given.is_serial};
    made->firings = calloc(program->node_count, MR_BOUND_LISTS * sizeof *made->firings);
    if (mr_caller_open(&made->caller, program, given) && made->options.device && made->firings &&
        describe_ports(made, ports))
        return mr_instance_reset(made);
    mr_instance_destroy(made);
    *instance = NULL;
    return MR_FAILED;
}

void mr_instance_destroy(MrInstance *instance) {
    if (!instance)
        return;
    if (instance->has_run)
        perform(instance, destroy_run, instance, true);
    mr_caller_close(&instance->caller);
    free((char *)instance->options.device);
    free(instance->ports);
    free(instance->firings);
    free(instance->is_fed);
    free(instance);
}

static const char *check_chunks(const Call *call) {
    const MrInstance *instance = call->instance;
    if ((instance->input_count && !call->inputs) ||
        (instance->port_count > instance->input_count && !call->outputs))
        return "a pointer is null";
    for (int32_t i = 0; i < instance->port_count; i++)
        chunk_of(call, i)->done = 0;
    for (int32_t i = 0; i < instance->port_count; i++) {
        const MrChunk *chunk = chunk_of(call, i);
        const char *problem = mr_check_chunk(&instance->ports[i], chunk);
        if (problem)
            return problem;
        if (chunk->count && instance->ports[i].portion.is_last && !instance->failure &&
            !(call->flags & MR_FRESH))
            return "the input has been finished; finish again for any output that is left, or "
                   "reset";
    }
    return NULL;
}

int mr_instance_run(MrInstance *instance, MrChunk *inputs, MrChunk *outputs, int flags) {
    if (!instance || instance->caller.is_inside)
        return MR_MISUSED;
    Call call = {instance, inputs, outputs, .flags = flags};
    const char *problem = check_chunks(&call);
    if (problem)
        return refuse(instance, problem);
    const int status = perform(instance, run_chunks, &call, flags & MR_FRESH);
    for (int32_t i = 0; i < instance->port_count; i++)
        chunk_of(&call, i)->done = mr_port_close(&instance->ports[i]);
    return status != MR_INTERRUPTED && has_full_output(instance) ? MR_MORE : status;
}

int mr_instance_send(MrInstance *instance, const char *call) {
    if (!instance || !call || instance->caller.is_inside)
        return refuse(instance, "a pointer is null");
    if (instance->has_ended)
        return instance->failure ? instance->failure
                                 : refuse(instance, "the run has ended; reset it first");
    Call sending = {instance, .text = call};
    const int status = perform(instance, deliver_call, &sending, false);
    return status == MR_OK && sending.is_refused ? MR_MISUSED : status;
}

int mr_instance_reset(MrInstance *instance) {
    return instance && !instance->caller.is_inside ? perform(instance, start_afresh, instance, true)
                                                   : MR_MISUSED;
}

void mr_instance_interrupt(MrInstance *instance) {
    if (instance)
        instance->caller.is_asked_to_stop = true;
}

const char *mr_instance_message(const MrInstance *instance) {
    return instance ? instance->caller.messages.text
                    : "there is no instance; creating one fails if memory has run out\n";
}

size_t mr_instance_backlog(const MrInstance *instance, int32_t input) {
    if (!instance || !instance->has_run || input < 0 || input >= instance->input_count)
        return 0;
    const MrCallerPort *port = &instance->ports[input];
    return (size_t)((port->file->backlog.end - port->file->backlog.start) / port->width);
}
