"""A compiled stream's shared library, and the instances that run it."""

import codecs
import ctypes
import json
import os
import sys
import tempfile
import warnings
from pathlib import Path
from weakref import WeakValueDictionary

from millrace import _native
from millrace._description import read_handler, read_port
from millrace._errors import RunError, StreamWarning

# Statuses and flags of common/instance.h, and a flag of python/native/call.c.
OK, MORE, MISUSED = 0, 1, -2
FRESH, FINISH, TAKE_ALL, ONLY_SENDS = 1, 2, 4, 256

AUTOMATIC = ("auto", "best")


def warn(text: str) -> None:
    """Blames the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text.strip(), StreamWarning, stacklevel=level)


class _Printer:
    """Writes to Python's streams, which a notebook replaces."""

    def __init__(self) -> None:
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __call__(self, text: bytes, is_error: bool) -> None:
        print(self.decoder.decode(text), end="", file=sys.stderr if is_error else sys.stdout)


class Library:
    """Is unloaded when its last stream and its last instance have gone."""

    _loaded: "WeakValueDictionary[bytes, Library]" = WeakValueDictionary()
    # OpenCL's threads do not survive a fork, and a call in the child would wait for them.
    _has_lost_opencl = False

    def __init__(self, binary: bytes) -> None:
        self.binary = binary
        with tempfile.TemporaryDirectory(prefix="millrace-") as folder:
            path = Path(folder, "libstream.so")
            path.write_bytes(binary)
            try:
                self._handle, text = _native.load(bytes(path))
            except OSError as error:
                raise RunError(f"cannot load the compiled stream: {error}") from None
        description = json.loads(text)
        self.name: str = description["name"]
        self.is_static: bool = description["is_static"]
        self.prints: bool = description["prints"]
        self.inputs = tuple(map(read_port, description["inputs"]))
        self.outputs = tuple(map(read_port, description["outputs"]))
        self.handlers = tuple(map(read_handler, description["handlers"]))

    @classmethod
    def load(cls, binary: bytes) -> "Library":
        return cls._loaded.get(binary) or cls._loaded.setdefault(binary, cls(binary))

    def __reduce__(self) -> tuple[object, ...]:
        return Library.load, (self.binary,)

    def create(
        self, device: str, is_serial: bool = False, iterations: int = 0, is_quiet: bool = False
    ) -> object:
        if self._has_lost_opencl and device in AUTOMATIC:
            device = "host"
        elif self._has_lost_opencl and device not in ("host", "cuda"):
            raise RunError(
                f"device='{device}' needs OpenCL, which does not survive a fork; start the "
                "workers with multiprocessing.get_context('spawn')"
            )
        printer = (lambda *_: None) if is_quiet else _Printer()
        instance, status, message = _native.create(
            self._handle, device, is_serial, iterations, printer
        )
        if status != OK:
            raise RunError(message.strip())
        if message:
            warn(message)
        return instance


def _note_fork() -> None:
    try:
        ctypes.CDLL("libOpenCL.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return
    Library._has_lost_opencl = True


os.register_at_fork(after_in_child=_note_fork)
