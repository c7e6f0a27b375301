#include "python/native/native.h"

static PyMethodDef functions[] = {{"load", native_load, METH_VARARGS, NULL},
                                  {"create", native_create, METH_VARARGS, NULL},
                                  {"backlog", native_backlog, METH_VARARGS, NULL},
                                  {"bound", native_bound, METH_VARARGS, NULL},
                                  {"run", native_run, METH_VARARGS, NULL},
                                  {"allocate", native_allocate, METH_VARARGS, NULL},
                                  {"address", native_address, METH_O, NULL},
                                  {"describe", native_describe, METH_O, NULL},
                                  {"export", native_export, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "millrace._native",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&definition);
}
