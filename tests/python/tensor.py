"""An array library in miniature, which knows only DLPack. Its arrays are on the host or, through
CUDA's driver, on a card, where it works in a stream of its own."""

import ctypes
import functools
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np

CPU, CUDA = 1, 2
KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Managed(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", Deleter),
    ]


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


NAME, USED = b"dltensor", b"used_dltensor"
new_capsule = python_function("PyCapsule_New", ctypes.py_object, c_void_p, c_char_p, c_void_p)
pointer_of = python_function("PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)
rename = python_function("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, c_char_p)


class Card:
    def __init__(self, ordinal=0):
        self.driver, self.ordinal = ctypes.CDLL("libcuda.so.1"), ordinal
        self.call("cuInit", 0)
        self.call("cuCtxPushCurrent_v2", self.create("cuDevicePrimaryCtxRetain", ordinal))
        self.stream = self.create("cuStreamCreate", 1)  # it does not wait for the default stream
        self.undo = [("cuDevicePrimaryCtxRelease_v2", ordinal), ("cuStreamDestroy_v2", self.stream)]

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0, name

    def create(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def upload(self, values):
        """Returns while the copy is still waiting in this library's stream."""
        size = c_size_t(max(1, values.nbytes))
        pinned, data = self.create("cuMemHostAlloc", size, 0), self.create("cuMemAlloc_v2", size)
        self.undo += [("cuMemFreeHost", pinned), ("cuMemFree_v2", data)]
        ctypes.memmove(pinned, values.ctypes.data, values.nbytes)
        self.call("cuMemcpyHtoDAsync_v2", data, pinned, size, self.stream)
        return Tensor(data.value, values.dtype, values.shape, values.strides, self)

    def make_wait(self, stream):
        event = self.create("cuEventCreate", 2)
        self.undo.append(("cuEventDestroy_v2", event))
        self.call("cuEventRecord", event, self.stream)
        self.call("cuStreamWaitEvent", c_void_p(0 if stream == 1 else stream), event, 0)

    def close(self):
        self.call("cuCtxSynchronize")
        for step in reversed(self.undo):
            self.call(*step)


@functools.cache
def the_card(ordinal=0):
    return Card(ordinal)


class Tensor:
    def __init__(self, address, dtype, shape, strides, card=None, owner=None):
        self.address, self.dtype, self.shape, self.strides = address, dtype, shape, strides
        self.card, self.owner, self.lent = card, owner, []

    @classmethod
    def of(cls, values):
        return cls(values.ctypes.data, values.dtype, values.shape, values.strides, owner=values)

    def __dlpack_device__(self):
        return (CUDA, self.card.ordinal) if self.card else (CPU, 0)

    def __dlpack__(self, stream=None):
        if self.card:
            self.card.make_wait(stream)
        size, numbers = self.dtype.itemsize, c_int64 * len(self.shape)
        code = next(code for code, kind in KINDS.items() if kind == self.dtype.kind)
        axes = numbers(*self.shape), numbers(*(stride // size for stride in self.strides))
        place = self.address - 8, self.__dlpack_device__(), len(self.shape)
        self.lent.append(Managed(*place, code, 8 * size, 1, *axes, 8))
        return new_capsule(ctypes.addressof(self.lent[-1]), NAME, None)

    @classmethod
    def from_dlpack(cls, producer):
        kind, ordinal = producer.__dlpack_device__()
        card = the_card(ordinal) if kind == CUDA else None
        capsule = producer.__dlpack__(stream=card.stream.value if card else None)
        managed = Managed.from_address(pointer_of(capsule, NAME))
        rename(capsule, USED)
        size, axes = managed.bits // 8, range(managed.ndim)
        dtype = np.dtype(f"{KINDS[managed.code]}{size}")
        shape = tuple(managed.shape[i] for i in axes)
        strides = tuple(managed.strides[i] * size for i in axes)
        return cls(managed.data + managed.byte_offset, dtype, shape, strides, card, managed)

    def __del__(self):
        if isinstance(self.owner, Managed):
            self.owner.deleter(ctypes.addressof(self.owner))

    def numpy(self):
        if 0 in self.shape:
            return np.zeros(self.shape, self.dtype)
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        memory = np.zeros(last + self.dtype.itemsize, np.uint8)
        ends = c_void_p(memory.ctypes.data), c_void_p(self.address), c_size_t(len(memory))
        if self.card:
            self.card.call("cuMemcpyDtoHAsync_v2", *ends, self.card.stream)
            self.card.call("cuStreamSynchronize", self.card.stream)
        else:
            ctypes.memmove(*ends)
        return np.ndarray(self.shape, self.dtype, memory, 0, self.strides)
