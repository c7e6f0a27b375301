/* Gives the run time's instances the names that the header declares. */
#include "common/instance.h"

#pragma GCC visibility push(default)

int EXPORT(create)(MrInstance **instance, const char *device) {
    return mr_instance_create(&program, instance, device);
}

size_t EXPORT(bound)(const MrInstance *instance, size_t count) {
    return mr_instance_bound(instance, count);
}

int EXPORT(process)(MrInstance *instance, const void *input, size_t count, void *output,
                    size_t capacity, size_t *written) {
    return mr_instance_process(instance, input, count, output, capacity, written);
}

int EXPORT(finish)(MrInstance *instance, void *output, size_t capacity, size_t *written) {
    return mr_instance_finish(instance, output, capacity, written);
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

#pragma GCC visibility pop
