/* Loads the libraries that the compiler builds, and makes their instances. */
#include "python/native/native.h"

#include <dlfcn.h>
#include <unistd.h>

static const char library_name[] = "millrace.library";
static const char instance_name[] = "millrace.instance";

static void close_library(PyObject *capsule) {
    dlclose(PyCapsule_GetContext(capsule));
}

PyObject *native_load(UNUSED PyObject *module, PyObject *arguments) {
    const char *path = NULL;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return PyErr_Format(PyExc_OSError, "%s", dlerror());
    const MrInterface *(*get_interface)(void) = dlsym(library, "stream_interface");
    const MrInterface *interface = get_interface ? get_interface() : NULL;
    if (!interface || interface->version != MR_INTERFACE_VERSION) {
        dlclose(library);
        return PyErr_Format(PyExc_OSError, "another version of Millrace has built it");
    }
    PyObject *capsule = PyCapsule_New((void *)interface, library_name, close_library);
    if (!capsule) {
        dlclose(library);
        return NULL;
    }
    PyCapsule_SetContext(capsule, library);
    return Py_BuildValue("Ny", capsule, interface->description);
}

static bool is_interrupted(void *context) {
    const Instance *instance = context;
    return instance->call && call_is_interrupted(instance->call);
}

/* An exception stays set, and so ends the call. */
static void print(void *context, const char *text, size_t size, bool is_error) {
    const Instance *instance = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(instance->printer, "y#O", text, (Py_ssize_t)size,
                                         is_error ? Py_True : Py_False));
    PyGILState_Release(state);
}

/* After a fork the instance's threads are gone, and destroying it would wait for them. */
static void destroy(Instance *instance) {
    if (instance->process == getpid())
        instance->interface->destroy(instance->running);
    Py_DECREF(instance->printer);
    Py_DECREF(instance->library);
    free(instance);
}

static void destroy_capsule(PyObject *capsule) {
    destroy(PyCapsule_GetPointer(capsule, instance_name));
}

PyObject *instance_message(const Instance *instance) {
    const char *text = instance->interface->message(instance->running);
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *native_create(UNUSED PyObject *module, PyObject *arguments) {
    PyObject *library = NULL;
    PyObject *printer = NULL;
    const char *device = NULL;
    int is_serial = 0;
    long long iterations = 0;
    if (!PyArg_ParseTuple(arguments, "OspLO", &library, &device, &is_serial, &iterations, &printer))
        return NULL;
    const MrInterface *interface = PyCapsule_GetPointer(library, library_name);
    Instance *instance = interface ? malloc(sizeof *instance) : NULL;
    if (!instance)
        return interface ? PyErr_NoMemory() : NULL;
    *instance = (Instance){interface, NULL, Py_NewRef(library), Py_NewRef(printer), getpid(), NULL};
    const MrSettings settings = {device, is_serial, iterations, print, is_interrupted, instance};
    PyThreadState *thread = PyEval_SaveThread();
    const int status = interface->create(&instance->running, &settings);
    PyEval_RestoreThread(thread);
    PyObject *capsule =
        PyErr_Occurred() ? NULL : PyCapsule_New(instance, instance_name, destroy_capsule);
    if (capsule)
        return Py_BuildValue("NiN", capsule, status, instance_message(instance));
    destroy(instance);
    return NULL;
}

Instance *instance_of(PyObject *capsule) {
    Instance *instance = PyCapsule_GetPointer(capsule, instance_name);
    if (!instance || !instance->call)
        return instance;
    PyErr_SetString(PyExc_RuntimeError, "the stream was called from inside one of its own calls");
    return NULL;
}

PyObject *native_backlog(UNUSED PyObject *module, PyObject *arguments) {
    PyObject *capsule = NULL;
    int input = 0;
    const Instance *instance =
        PyArg_ParseTuple(arguments, "Oi", &capsule, &input) ? instance_of(capsule) : NULL;
    return instance ? PyLong_FromSize_t(instance->interface->backlog(instance->running, input))
                    : NULL;
}

PyObject *native_bound(UNUSED PyObject *module, PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *counts = NULL;
    int flags = 0;
    if (!PyArg_ParseTuple(arguments, "OO!i", &capsule, &PyList_Type, &counts, &flags))
        return NULL;
    const Instance *instance = instance_of(capsule);
    if (!instance)
        return NULL;
    const MrInterface *interface = instance->interface;
    MrChunk *inputs = calloc(interface->input_count + interface->output_count + 1, sizeof *inputs);
    if (!inputs)
        return PyErr_NoMemory();
    MrChunk *outputs = inputs + interface->input_count;
    for (int32_t i = 0; i < interface->input_count && !PyErr_Occurred(); i++) {
        PyObject *count = PyList_GetItem(counts, i);
        inputs[i].count = count ? PyLong_AsSize_t(count) : 0;
    }
    PyObject *bounds = PyErr_Occurred() ? NULL : PyList_New(interface->output_count);
    const bool is_known = interface->bound(instance->running, inputs, outputs, flags) == MR_OK;
    for (int32_t i = 0; bounds && i < interface->output_count; i++) {
        PyObject *bound = is_known && outputs[i].count != SIZE_MAX
                              ? PyLong_FromSize_t(outputs[i].count)
                              : Py_NewRef(Py_None);
        if (!bound || PyList_SetItem(bounds, i, bound) != 0)
            Py_CLEAR(bounds);
    }
    free(inputs);
    return bounds;
}
