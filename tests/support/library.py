"""Calls a library through the table of common/instance.h, as a caller with only dlopen would."""

import ctypes
import inspect
import json
import mmap
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from tests.support import SOURCES

OK, MORE, FAILED, MISUSED, INTERRUPTED = 0, 1, -1, -2, -3
FRESH, FINISH, TAKE_ALL = 1, 2, 4
WHOLE = FRESH | FINISH
OPEN = c_size_t(-1).value
SAMPLES = {"uint8": 1, "int8": 2, "int16": 3, "float64": 6}
PRINT = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t, c_bool)
QUESTION = CFUNCTYPE(c_bool, c_void_p)


class Chunk(ctypes.Structure):
    _fields_ = [
        *[("data", c_void_p), ("count", c_size_t), ("done", c_size_t), ("samples", c_int)],
        *[("place", c_int), ("ordinal", c_int), ("stream", c_void_p)],
    ]


class Settings(ctypes.Structure):
    _fields_ = [
        *[("device", c_char_p), ("is_serial", c_bool), ("iterations", c_int64)],
        *[("print", PRINT), ("is_interrupted", QUESTION), ("context", c_void_p)],
    ]


RUN = CFUNCTYPE(c_int, c_void_p, POINTER(Chunk), POINTER(Chunk), c_int)


class Interface(ctypes.Structure):
    _fields_ = [
        *[("version", c_int), ("input_count", c_int), ("output_count", c_int)],
        ("description", c_char_p),
        ("create", CFUNCTYPE(c_int, POINTER(c_void_p), POINTER(Settings))),
        *[("destroy", CFUNCTYPE(None, c_void_p)), ("run", RUN), ("bound", RUN)],
        *[("send", CFUNCTYPE(c_int, c_void_p, c_char_p)), ("reset", CFUNCTYPE(c_int, c_void_p))],
        *[("interrupt", CFUNCTYPE(None, c_void_p)), ("message", CFUNCTYPE(c_char_p, c_void_p))],
    ]


def chunks(arrays):
    """Each is a NumPy array, or a Chunk already."""
    return (Chunk * len(arrays))(
        *(
            each
            if isinstance(each, Chunk)
            else Chunk(each.ctypes.data, len(each), samples=SAMPLES.get(each.dtype.name, 0))
            for each in arrays
        )
    )


class Instance:
    """Of libunit.so, in the present folder."""

    def __init__(self, **settings):
        entry = ctypes.CDLL("./libunit.so").unit_interface
        entry.restype = POINTER(Interface)
        self.table, self.handle, self.settings = entry().contents, c_void_p(), Settings(**settings)
        self.description = json.loads(self.table.description)
        assert self.table.create(byref(self.handle), self.settings) == OK, self.message()

    def __del__(self):
        self.destroy()

    def __getattr__(self, name):
        return lambda *arguments: getattr(self.table, name)(self.handle, *arguments)

    def call(self, inputs, outputs, flags=0):
        """Gives the status, and the items taken from each input and written to each output."""
        sources, sinks = chunks(inputs), chunks(outputs)
        status = self.run(sources, sinks, flags)
        return status, [each.done for each in sources], [each.done for each in sinks]

    def bounds(self, inputs, flags):
        outputs = (Chunk * self.table.output_count)()
        assert self.bound(chunks(inputs), outputs, flags) == OK
        return [each.count for each in outputs]

    def whole(self, *inputs, dtype=np.int32):
        """For static rates, where the bounds must be exact."""
        counts = self.bounds(inputs, WHOLE)
        outputs = [fenced(np.zeros(count, dtype)) for count in counts]
        assert self.call(inputs, outputs, WHOLE) == (OK, list(map(len, inputs)), counts)
        return outputs

    def in_pieces(self, inputs, draw, longest, dtype=np.int32):
        """Passes whole signals in chunks of random lengths, with random room for the output."""
        results = [[] for _ in range(self.table.output_count)]
        flags = FRESH

        def length():
            return int(longest ** draw.random()) - 1

        while True:
            pieces = [
                fenced(each[: length()], draw.random() < 0.5, is_input=True) for each in inputs
            ]
            rooms = [fenced(np.zeros(length(), dtype), draw.random() < 0.5) for _ in results]
            flags |= FINISH if list(map(len, pieces)) == list(map(len, inputs)) else 0
            status, taken, written = self.call(pieces, rooms, flags)
            assert status == MORE or (status, taken) == (OK, list(map(len, pieces))), self.message()
            inputs = [each[count:] for each, count in zip(inputs, taken, strict=True)]
            for result, room, count in zip(results, rooms, written, strict=True):
                result.append(room[:count])
            if status == OK and flags & FINISH:
                return list(map(np.concatenate, results))
            flags = 0


def fenced(array, at_start=False, is_input=False):
    """A copy that ends, or starts, at a page that may not be touched. An input is read-only."""
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    start = page if at_start else page + size - array.nbytes
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = [c_void_p, c_size_t, c_int]
    protect(memory.ctypes.data, size + 2 * page, 0)
    protect(memory.ctypes.data + page, size, mmap.PROT_READ | (0 if is_input else mmap.PROT_WRITE))
    return copy


def play(box, source, *scenes, flags=()):
    """Builds libunit.so, and calls the functions in a process of their own, which may crash."""
    box.write("program.str", source)
    box.compile("--shared", "-o", "libunit.so", *flags)
    module = ".".join(Path(inspect.getfile(scenes[0])).relative_to(SOURCES).with_suffix("").parts)
    script = "; ".join([f"from {module} import *", *(f"{each.__name__}()" for each in scenes)])
    command = [sys.executable, "-B", "-X", "faulthandler", "-c", script]
    done = box.command(*command, env={"PYTHONPATH": str(SOURCES), "OPENBLAS_NUM_THREADS": "1"})
    assert (done.stdout, done.stderr) == (b"", "")
