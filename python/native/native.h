/* The module millrace._native: what the Python package cannot do in Python. python/millrace/
 * _native.pyi describes each function. Libraries, instances and memory are capsules.
 *
 * It keeps to the limited API, so that one build serves every Python from 3.10 on. */
#ifndef PYTHON_NATIVE_NATIVE_H
#define PYTHON_NATIVE_NATIVE_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include "common/instance.h"

#include <Python.h>
#include <sys/types.h>

#define UNUSED __attribute__((unused))

/* instance.c */

typedef struct Call Call;

typedef struct {
    const MrInterface *interface;
    MrInstance *running;
    PyObject *library, *printer;
    pid_t process; /* that made it */
    Call *call;    /* that is using it, or NULL */
} Instance;

/* Gives NULL, with an exception, unless the capsule is an instance that no call is using. */
Instance *instance_of(PyObject *capsule);
PyObject *instance_message(const Instance *instance);

PyObject *native_load(PyObject *module, PyObject *arguments);
PyObject *native_create(PyObject *module, PyObject *arguments);
PyObject *native_backlog(PyObject *module, PyObject *arguments);
PyObject *native_bound(PyObject *module, PyObject *arguments);

/* call.c */

/* Whether Ctrl-C, or an exception from another callback, has ended the call. */
bool call_is_interrupted(Call *call);

PyObject *native_run(PyObject *module, PyObject *arguments);

/* memory.c: all but memory_wrap and the module's functions may be called without the GIL. */

enum { ON_HOST = -1 };

typedef struct {
    void *data;
    int ordinal; /* of a card, or ON_HOST */
} Memory;

/* Gives the memory a new size, of which the first `kept` bytes hold what they did. */
bool memory_resize(Memory *memory, size_t size, size_t kept);
void memory_free(Memory memory);
/* Gives (capsule, address). The capsule owns the memory, which is freed if this fails. */
PyObject *memory_wrap(Memory memory);
/* Waits for the card's default stream, in which all calls run. */
bool memory_wait(int ordinal);

PyObject *native_allocate(PyObject *module, PyObject *arguments);

/* arrays.c */

PyObject *native_address(PyObject *module, PyObject *array);
PyObject *native_describe(PyObject *module, PyObject *capsule);
PyObject *native_export(PyObject *module, PyObject *arguments);

#endif
