/* The memory of results that are on a card, or whose length is not known beforehand. */
#include "python/native/native.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static const char memory_name[] = "millrace.memory";

/* CUDA's driver, whose functions return 0 for success. It is loaded once for the process. */
static struct {
    pthread_once_t once;
    pid_t process; /* that has loaded it, or 0. It does not survive a fork */
    int (*start)(unsigned flags);
    int (*get_card)(int *card, int ordinal);
    int (*retain_context)(void **context, int card);
    int (*release_context)(int card);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*wait_for_context)(void);
    int (*wait_for_stream)(void *stream);
    int (*allocate)(void **data, size_t size);
    int (*release)(void *data);
    int (*copy)(void *to, const void *from, size_t size, void *stream);
} cuda = {.once = PTHREAD_ONCE_INIT};

static void load_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    const bool is_loaded = driver && (cuda.start = dlsym(driver, "cuInit")) &&
                           (cuda.get_card = dlsym(driver, "cuDeviceGet")) &&
                           (cuda.retain_context = dlsym(driver, "cuDevicePrimaryCtxRetain")) &&
                           (cuda.release_context = dlsym(driver, "cuDevicePrimaryCtxRelease_v2")) &&
                           (cuda.push_context = dlsym(driver, "cuCtxPushCurrent_v2")) &&
                           (cuda.pop_context = dlsym(driver, "cuCtxPopCurrent_v2")) &&
                           (cuda.wait_for_context = dlsym(driver, "cuCtxSynchronize")) &&
                           (cuda.wait_for_stream = dlsym(driver, "cuStreamSynchronize")) &&
                           (cuda.allocate = dlsym(driver, "cuMemAlloc_v2")) &&
                           (cuda.release = dlsym(driver, "cuMemFree_v2")) &&
                           (cuda.copy = dlsym(driver, "cuMemcpyDtoDAsync_v2")) &&
                           cuda.start(0) == 0;
    cuda.process = is_loaded ? getpid() : 0;
}

/* Takes a reference to the card's primary context, and makes that the thread's current one. Each
 * block of memory holds a reference too, so it can outlive the library whose array was the input.
 */
static bool enter_card(int ordinal) {
    pthread_once(&cuda.once, load_driver);
    int card = 0;
    void *context = NULL;
    return cuda.process == getpid() && cuda.get_card(&card, ordinal) == 0 &&
           cuda.retain_context(&context, card) == 0 && cuda.push_context(context) == 0;
}

static void leave_card(int ordinal, int dropped_references) {
    int card = 0;
    cuda.pop_context(&(void *){NULL});
    while (dropped_references-- > 0 && cuda.get_card(&card, ordinal) == 0)
        cuda.release_context(card);
}

/* Whoever borrowed the memory may have work on it under way, in any stream. */
void memory_free(Memory memory) {
    if (memory.ordinal == ON_HOST) {
        free(memory.data);
    } else if (memory.data && enter_card(memory.ordinal)) {
        cuda.wait_for_context();
        cuda.release(memory.data);
        leave_card(memory.ordinal, 2);
    }
}

static bool resize_on_card(Memory *memory, size_t size, size_t kept) {
    if (!enter_card(memory->ordinal))
        return false;
    Memory larger = {NULL, memory->ordinal};
    const bool is_done = cuda.allocate(&larger.data, size) == 0 &&
                         (!kept || cuda.copy(larger.data, memory->data, kept, NULL) == 0);
    leave_card(memory->ordinal, larger.data ? 0 : 1);
    memory_free(is_done ? *memory : larger);
    if (is_done)
        *memory = larger;
    return is_done;
}

/* The C library moves a large block by remapping its pages, so growing seldom copies. */
bool memory_resize(Memory *memory, size_t size, size_t kept) {
    if (memory->ordinal != ON_HOST)
        return resize_on_card(memory, size, kept);
    void *data = realloc(memory->data, size);
    if (data)
        memory->data = data;
    return data != NULL;
}

bool memory_wait(int ordinal) {
    if (!enter_card(ordinal))
        return false;
    const bool is_done = cuda.wait_for_stream(NULL) == 0;
    leave_card(ordinal, 1);
    return is_done;
}

static void free_capsule(PyObject *capsule) {
    Memory *memory = PyCapsule_GetPointer(capsule, memory_name);
    memory_free(*memory);
    free(memory);
}

PyObject *memory_wrap(Memory memory) {
    Memory *kept = malloc(sizeof *kept);
    PyObject *capsule = kept ? PyCapsule_New(kept, memory_name, free_capsule) : NULL;
    if (!capsule) {
        memory_free(memory);
        free(kept);
        return PyErr_NoMemory();
    }
    *kept = memory;
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(memory.data));
}

PyObject *native_allocate(UNUSED PyObject *module, PyObject *arguments) {
    Py_ssize_t size = 0;
    Memory memory = {0};
    if (!PyArg_ParseTuple(arguments, "ni", &size, &memory.ordinal))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const bool is_done = memory_resize(&memory, size ? size : 1, 0);
    PyEval_RestoreThread(thread);
    if (is_done)
        return memory_wrap(memory);
    return PyErr_Format(PyExc_MemoryError, "CUDA cannot allocate %zd bytes on card %d", size,
                        memory.ordinal);
}
