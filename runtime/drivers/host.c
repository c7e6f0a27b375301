/* Commands wait in one list, oldest first. A thread that waits for a command computes meanwhile, on
 * its own commands first, since their input is in its cache. Helpers take work-groups on the cores
 * that no such thread has. A launch that is brief, or has one work-group, involves no other thread.
 */
#include "runtime/drivers/host.h"

#include "common/processor.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_THREADS = 1024,
    MOST_UNITS = 16, /* a container often has only a few of a large machine's cores */
    USUAL_CACHE_BYTES = 512 << 10,
    LARGEST_CACHE_BYTES = 2 << 20, /* a larger second level is shared by several cores */
};

struct MrContext {
    pthread_mutex_t lock;    /* of all below, and of its queues and events */
    pthread_cond_t has_work; /* for helpers */
    pthread_cond_t changed;  /* for threads that wait for a command */
    MrEvent *first, **end;   /* the commands that have work-groups still to be taken */
    int computing;           /* threads */
    int helping;             /* the helpers among those */
    _Atomic int reserved;    /* cores */
    int long_launches;       /* those in the list that are not brief */
    pid_t process;           /* that started the helpers; 0 until there is work for two */
    pthread_t helpers[MOST_THREADS];
    int helper_count;
    bool is_closing;
};

struct MrBuffer {
    _Atomic int users;
    MrScalar *memory;
    size_t own_bytes; /* 0 if the memory is its creator's */
};

struct MrQueue {
    MrContext *context;
    MrEvent *last;
};

/* A command is its own event. A marker has no kernel, and one work-group. */
struct MrEvent {
    _Atomic int users;
    MrContext *context;
    MrEvent *next;
    pthread_t owner; /* which enqueued it */
    MrHostKernel *kernel;
    MrBuffer *items, *scratch;
    int32_t header;
    bool is_long;
    int64_t groups, taken, ended;
    double moments[MR_TIME_ENDED + 1];
    int32_t wait_count;
    MrEvent *waits[];
};

int mr_host_threads(void) {
    const char *text = getenv("MILLRACE_THREADS");
    const long wanted = text ? strtol(text, NULL, 10) : 0;
    return (int)mr_min(wanted > 0 ? wanted : mr_usable_cores(), MOST_THREADS);
}

/* The model says nothing of this process, such as its threads. Batches are sized by the model, and
 * where they are cut can change how floats round. */
static int list(MrDeviceInfo *devices, int most) {
    const int64_t cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (most == 0)
        return 0;
    *devices = (MrDeviceInfo){
        &mr_host_driver,
        .model = {"host", MR_DEVICE_HOST, mr_min(sysconf(_SC_NPROCESSORS_ONLN), MOST_UNITS),
                  cache > 0 ? mr_min(cache, LARGEST_CACHE_BYTES) : USUAL_CACHE_BYTES,
                  mr_processor_width(), .max_work_group_size = 1},
        .shares_memory = true, .rounds_division = true, .keeps_denormals = true};
    mr_complete_model(&devices->model);
    snprintf(devices->identity, sizeof devices->identity, "host|%d lanes|%d KB",
             mr_processor_width(), (int)(devices->model.local_memory_bytes >> 10));
    return 1;
}

static void release_buffer(MrBuffer *buffer) {
    if (!buffer || --buffer->users)
        return;
    if (buffer->own_bytes)
        munmap(buffer->memory, buffer->own_bytes);
    free(buffer);
}

static void release_event(MrEvent *event) {
    if (event && --event->users == 0)
        free(event);
}

static bool is_over(const MrEvent *event) {
    return event->ended == event->groups;
}

/* The link to the oldest command that is ready, of this thread's own if possible; or NULL. */
static MrEvent **find_ready(MrContext *context) {
    MrEvent **oldest = NULL;
    for (MrEvent **link = &context->first; *link; link = &(*link)->next) {
        MrEvent *event = *link;
        while (event->wait_count && is_over(event->waits[event->wait_count - 1]))
            release_event(event->waits[--event->wait_count]);
        if (event->wait_count == 0 && pthread_equal(event->owner, pthread_self()))
            return link;
        oldest = oldest || event->wait_count ? oldest : link;
    }
    return oldest;
}

void mr_host_reserve_cores(MrContext *context, int count) {
    context->reserved += count;
}

static bool has_spare_core(const MrContext *context) {
    return context->helping + context->reserved <= context->helper_count;
}

static void *help(void *argument);

/* Helpers inherit this thread's handling of denormals. The run goes on without any that the system
 * refuses. */
static void wake_helpers(MrContext *context) {
    MrEvent **ready = context->long_launches ? find_ready(context) : NULL;
    if (!ready)
        return;
    if (!context->process) {
        const int wanted = mr_host_threads() - 1;
        context->process = getpid();
        while (context->helper_count < wanted &&
               mr_try_thread(&context->helpers[context->helper_count], help, context) == 0)
            context->helper_count++;
    }
    if (!has_spare_core(context))
        return;
    if ((*ready)->groups - (*ready)->taken > 1)
        pthread_cond_broadcast(&context->has_work);
    else
        pthread_cond_signal(&context->has_work);
}

void mr_host_offer_cores(MrContext *context) {
    pthread_mutex_lock(&context->lock);
    wake_helpers(context);
    pthread_mutex_unlock(&context->lock);
}

static void run_group(MrContext *context, const MrEvent *event, int64_t group) {
    wake_helpers(context);
    context->computing++;
    pthread_mutex_unlock(&context->lock);
    event->kernel(event->items->memory, event->scratch->memory, event->header, (int32_t)group);
    pthread_mutex_lock(&context->lock);
    context->computing--;
}

/* Runs one work-group of a command that is ready. The caller holds the lock. */
static void work(MrContext *context, MrEvent **link) {
    MrEvent *event = *link;
    const int64_t group = event->taken++;
    if (group == 0)
        event->moments[MR_TIME_STARTED] = mr_seconds();
    if (event->taken == event->groups) {
        *link = event->next;
        context->end = event->next ? context->end : link;
        context->long_launches -= event->is_long;
    }
    if (event->kernel)
        run_group(context, event, group);
    if (++event->ended < event->groups)
        return;
    event->moments[MR_TIME_ENDED] = mr_seconds();
    release_buffer(event->items);
    release_buffer(event->scratch);
    release_event(event);
    pthread_cond_broadcast(&context->changed);
}

static void *help(void *argument) {
    MrContext *context = argument;
    pthread_mutex_lock(&context->lock);
    while (!context->is_closing) {
        MrEvent **link = has_spare_core(context) ? find_ready(context) : NULL;
        if (!link) {
            pthread_cond_wait(&context->has_work, &context->lock);
            continue;
        }
        context->helping++;
        work(context, link);
        context->helping--;
    }
    pthread_mutex_unlock(&context->lock);
    return NULL;
}

static MrContext *start_context(MrContext *context) {
    *context = (MrContext){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                           PTHREAD_COND_INITIALIZER, .end = &context->first};
    return context;
}

static MrContext *open_device(MR_UNUSED const MrDeviceInfo *info, MR_UNUSED MrDeviceError *error) {
    return start_context(MR_NEW(MrContext, 1));
}

void mr_host_forget_lost_threads(MrContext *context) {
    if (context->process && context->process != getpid())
        start_context(context);
}

static void close_device(MrContext *context) {
    mr_host_forget_lost_threads(context);
    pthread_mutex_lock(&context->lock);
    context->is_closing = true;
    pthread_cond_broadcast(&context->has_work);
    pthread_mutex_unlock(&context->lock);
    for (int i = 0; i < context->helper_count; i++)
        pthread_join(context->helpers[i], NULL);
    free(context);
}

/* A module is a plan, and a kernel is one of its partitions. */
static MrModule *build(MR_UNUSED MrContext *context, const MrPlan *plan,
                       MR_UNUSED bool flushes_denormals, MR_UNUSED MrDeviceError *error) {
    return (MrModule *)plan;
}

static MrKernel *create_kernel(MrModule *module, const char *name, MR_UNUSED MrDeviceError *error) {
    const MrPartition *partition = ((const MrPlan *)module)->partitions;
    while (strcmp(partition->name, name) != 0)
        partition++;
    return (MrKernel *)partition;
}

static MrQueue *create_queue(MrContext *context, MR_UNUSED bool is_timed,
                             MR_UNUSED MrDeviceError *error) {
    MrQueue *queue = MR_NEW(MrQueue, 1);
    queue->context = context;
    return queue;
}

/* Whole pages are aligned for any vector. */
static MrBuffer *create_buffer(MR_UNUSED MrContext *context, MrBufferKind kind, size_t bytes,
                               void *host, MR_UNUSED MrDeviceError *error) {
    MrBuffer *buffer = MR_NEW(MrBuffer, 1);
    const bool is_own = kind != MR_BUFFER_SHARED;
    *buffer = (MrBuffer){1, is_own ? mr_pages(bytes) : host, is_own ? bytes : 0};
    if (is_own)
        mr_use_huge_pages(buffer->memory, bytes);
    if (is_own && host)
        memcpy(buffer->memory, host, bytes);
    return buffer;
}

static void release(MrHandleKind kind, void *handle) {
    switch (kind) {
    case MR_CONTEXT: close_device(handle); break;
    case MR_BUFFER: release_buffer(handle); break;
    case MR_EVENT: release_event(handle); break;
    case MR_QUEUE:
        release_event(((MrQueue *)handle)->last);
        free(handle);
        break;
    case MR_MODULE:
    case MR_KERNEL: break;
    }
}

/* Its users are the list, its queue, and the caller if that asks for it. */
static MrEvent *new_event(MrCommand command, int64_t groups) {
    MrEvent *event = mr_zeroed(1, sizeof *event + sizeof(MrEvent *) * (command.wait_count + 1));
    event->users = 2 + (command.done != NULL);
    event->context = command.queue->context;
    event->owner = pthread_self();
    event->groups = groups;
    event->moments[MR_TIME_QUEUED] = mr_seconds();
    for (int32_t i = 0; i < command.wait_count; i++) {
        command.waits[i]->users++;
        event->waits[event->wait_count++] = command.waits[i];
    }
    return event;
}

/* If no thread is computing, the one that comes to wait for this command starts on it. */
static void enqueue(MrCommand command, MrEvent *event) {
    MrContext *context = event->context;
    pthread_mutex_lock(&context->lock);
    if (command.queue->last)
        event->waits[event->wait_count++] = command.queue->last;
    command.queue->last = *context->end = event;
    context->end = &event->next;
    context->long_launches += event->is_long;
    if (command.done)
        *command.done = event;
    if (context->computing && event->kernel)
        wake_helpers(context);
    pthread_mutex_unlock(&context->lock);
}

static void launch(MrCommand command, MrKernelLaunch launch, MR_UNUSED MrDeviceError *error) {
    MrEvent *event = new_event(command, launch.groups);
    event->kernel = ((const MrPartition *)launch.kernel)->host;
    event->items = launch.arguments[0].buffer;
    event->scratch = launch.arguments[1].buffer;
    event->header = launch.arguments[2].scalar.i;
    event->is_long = !launch.is_brief;
    event->items->users++;
    event->scratch->users++;
    enqueue(command, event);
    pthread_cond_broadcast(&command.queue->context->changed);
}

static void mark(MrCommand command, MR_UNUSED MrDeviceError *error) {
    enqueue(command, new_event(command, 1));
}

static void publish(MrCommand command, MR_UNUSED MrBuffer *buffer, MR_UNUSED size_t bytes,
                    MrDeviceError *error) {
    mark(command, error);
}

static bool has_ended(MrEvent *event, bool blocks, MR_UNUSED MrDeviceError *error) {
    MrContext *context = event->context;
    pthread_mutex_lock(&context->lock);
    while (blocks && !is_over(event)) {
        MrEvent **link = find_ready(context);
        if (link)
            work(context, link);
        else
            pthread_cond_wait(&context->changed, &context->lock);
    }
    const bool is_ended = is_over(event);
    pthread_mutex_unlock(&context->lock);
    return is_ended;
}

static void finish(MrQueue *queue, MrDeviceError *error) {
    if (queue->last)
        has_ended(queue->last, true, error);
}

static double time_of(MrEvent *event, MrMoment moment, MR_UNUSED MrDeviceError *error) {
    return event->moments[moment];
}

const MrDriver mr_host_driver = {list,
                                 open_device,
                                 build,
                                 create_kernel,
                                 create_queue,
                                 create_buffer,
                                 .release = release,
                                 .launch = launch,
                                 .mark = mark,
                                 .publish = publish,
                                 .finish = finish,
                                 .has_ended = has_ended,
                                 .time_of = time_of};
