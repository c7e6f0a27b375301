/* The two descriptions of an array that other libraries give in C: NumPy's array interface, and
 * DLPack's tensors. Both layouts are fixed by their specifications. */
#include "python/native/native.h"

typedef struct {
    int two, axes;
    char kind;
    int item_size, flags;
    Py_ssize_t *shape, *strides;
    void *data;
} ArrayInterface;

typedef struct {
    void *data;
    int32_t device_type, device_id, axes;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; a compact array may have no strides */
    uint64_t byte_offset;
} Tensor;

typedef struct ManagedTensor {
    Tensor tensor;
    void *context;
    void (*deleter)(struct ManagedTensor *self);
} ManagedTensor;

/* From DLPack 1.0 on. */
typedef struct VersionedTensor {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct VersionedTensor *self);
    uint64_t flags;
    Tensor tensor;
} VersionedTensor;

enum { READ_ONLY = 1, IS_COPY = 2 };

PyObject *native_address(UNUSED PyObject *module, PyObject *array) {
    static PyObject *name; /* Python's cache of attributes knows a name by its address */
    if (!name && !(name = PyUnicode_InternFromString("__array_struct__")))
        return NULL;
    PyObject *capsule = PyObject_GetAttr(array, name);
    const ArrayInterface *interface = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    PyObject *address = interface ? PyLong_FromVoidPtr(interface->data) : NULL;
    Py_XDECREF(capsule);
    return address;
}

static PyObject *tuple_of(const int64_t *numbers, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* The capsule keeps its name, so its own destructor hands the tensor back. */
PyObject *native_describe(UNUSED PyObject *module, PyObject *capsule) {
    const VersionedTensor *versioned = PyCapsule_IsValid(capsule, "dltensor_versioned")
                                           ? PyCapsule_GetPointer(capsule, "dltensor_versioned")
                                           : NULL;
    if (versioned && versioned->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    const Tensor *tensor =
        versioned ? &versioned->tensor : PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor)
        return NULL;
    return Py_BuildValue(
        "K(iii)NNO", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset,
        tensor->code, tensor->bits, tensor->lanes, tuple_of(tensor->shape, tensor->axes),
        tensor->strides ? tuple_of(tensor->strides, tensor->axes) : Py_NewRef(Py_None),
        versioned && versioned->flags & (READ_ONLY | IS_COPY) ? Py_False : Py_True);
}

/* A consumer may call this in any thread, and as late as the end of the process. */
static void delete_tensor(ManagedTensor *managed) {
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF((PyObject *)managed->context);
        PyGILState_Release(state);
    }
    free(managed);
}

/* A consumer renames the capsule when it takes the tensor. */
static void delete_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        delete_tensor(PyCapsule_GetPointer(capsule, "dltensor"));
}

PyObject *native_export(UNUSED PyObject *module, PyObject *arguments) {
    Tensor tensor = {.lanes = 1};
    unsigned long long address = 0;
    PyObject *shape = NULL;
    PyObject *strides = NULL;
    PyObject *owner = NULL;
    if (!PyArg_ParseTuple(arguments, "K(ii)(bb)O!O!O", &address, &tensor.device_type,
                          &tensor.device_id, &tensor.code, &tensor.bits, &PyTuple_Type, &shape,
                          &PyTuple_Type, &strides, &owner))
        return NULL;
    tensor.data = (void *)(uintptr_t)address;
    tensor.axes = (int32_t)PyTuple_Size(shape);
    ManagedTensor *managed = malloc(sizeof *managed + 2 * sizeof(int64_t) * tensor.axes);
    if (!managed)
        return PyErr_NoMemory();
    tensor.shape = (int64_t *)(managed + 1);
    tensor.strides = tensor.shape + tensor.axes;
    for (int32_t i = 0; i < tensor.axes; i++) {
        tensor.shape[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
        tensor.strides[i] = PyLong_AsLongLong(PyTuple_GetItem(strides, i));
    }
    *managed = (ManagedTensor){tensor, Py_NewRef(owner), delete_tensor};
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(managed, "dltensor", delete_unused);
    if (!capsule)
        delete_tensor(managed);
    return capsule;
}
