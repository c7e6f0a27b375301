/* The functions that a library's header declares. The code before this defines EXPORT, `program`,
 * `ports`, `description`, INPUT_COUNT and OUTPUT_COUNT, and IS_FILTER if the stream has one input
 * and at most one output. */
#include "common/library.h"

static int create_instance(MrInstance **instance, const MrSettings *settings) {
    return mr_instance_create(&program, ports, instance, settings);
}

#pragma GCC visibility push(default)

const MrInterface *EXPORT(interface)(void) {
    static const MrInterface table = {
        MR_INTERFACE_VERSION, INPUT_COUNT,         OUTPUT_COUNT,          description,
        create_instance,      mr_instance_destroy, mr_instance_run,       mr_instance_bound,
        mr_instance_send,     mr_instance_reset,   mr_instance_interrupt, mr_instance_message,
        mr_instance_backlog};
    return &table;
}

#ifdef IS_FILTER

static int run_filter(MrInstance *instance, MrChunk input, MrChunk output, size_t *written,
                      int flags) {
    const int status = mr_instance_run(instance, written ? &input : NULL, &output, flags);
    if (written)
        *written = output.done;
    return status;
}

int EXPORT(create)(MrInstance **instance, const char *device) {
    return create_instance(instance, &(MrSettings){.device = device});
}

size_t EXPORT(bound)(const MrInstance *instance, size_t count) {
    MrChunk output = {0};
    mr_instance_bound(instance, &(MrChunk){.count = count}, &output, MR_FINISH);
    return output.count;
}

int EXPORT(process)(MrInstance *instance, const void *input, size_t count, void *output,
                    size_t capacity, size_t *written) {
    return run_filter(instance, (MrChunk){(void *)input, .count = count},
                      (MrChunk){output, .count = capacity}, written, MR_TAKE_ALL);
}

int EXPORT(finish)(MrInstance *instance, void *output, size_t capacity, size_t *written) {
    return run_filter(instance, (MrChunk){0}, (MrChunk){output, .count = capacity}, written,
                      MR_FINISH);
}

int EXPORT(send)(MrInstance *instance, const char *call) {
    return mr_instance_send(instance, call);
}

int EXPORT(reset)(MrInstance *instance) {
    return mr_instance_reset(instance);
}

const char *EXPORT(message)(const MrInstance *instance) {
    return mr_instance_message(instance);
}

void EXPORT(destroy)(MrInstance *instance) {
    mr_instance_destroy(instance);
}

#endif

#pragma GCC visibility pop
