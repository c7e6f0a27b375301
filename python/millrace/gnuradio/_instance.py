"""A block's own running copy of a stream, which works on GNU Radio's buffers in place."""

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from millrace import _native
from millrace._call import check
from millrace._description import Port
from millrace._errors import InputError
from millrace._library import FINISH, FRESH, ONLY_SENDS, TAKE_ALL
from millrace._spelling import find_handlers, no_such_handler, spell_call
from millrace._stream import Stream
from millrace._views import HOST

Dtypes = Any
"""What np.dtype takes, None for the stream's own, or a list of those with one for each port."""


class Form(NamedTuple):
    """How the buffer at one port stores an item."""

    item_bytes: int
    samples: int  # an MrSamples of common/instance.h


def _form_of(port: Port, wanted: Any) -> Form:
    dtype = port.dtype if wanted is None else np.dtype(wanted)
    # GNU Radio has no type for a struct but a vector of bytes.
    dtype = port.dtype if port.dtype.names and dtype == np.uint8 else dtype
    if dtype not in port._samples:
        dtypes = ", ".join(map(str, port._samples))
        raise InputError(f"{port._title} cannot have samples of {dtype}, only of {dtypes}")
    parts = 2 if port.dtype.kind == "c" and dtype.kind != "c" else 1
    return Form(dtype.itemsize * parts * math.prod(port.shape), port._samples[dtype])


def _forms_of(ports: Sequence[Port], wanted: Dtypes, side: str) -> list[Form]:
    dtypes = wanted if isinstance(wanted, list | tuple) else [wanted] * len(ports)
    if len(dtypes) != len(ports):
        raise InputError(f"{side} needs a dtype for each of {len(ports)} ports, not {len(dtypes)}")
    return list(map(_form_of, ports, dtypes))


def _send(native: tuple[object], *calls: bytes) -> None:
    status, _, message, _ = _native.run(native, 1, 1, [], ONLY_SENDS, calls)
    check(status, message)


class Instance:
    """Any thread may use it."""

    def __init__(self, stream: Stream, inputs: Dtypes, outputs: Dtypes) -> None:
        self.library = stream._library
        self.inputs = _forms_of(stream.inputs, inputs, "inputs")
        self.outputs = _forms_of(stream.outputs, outputs, "outputs")
        self.handlers = [handler for handler in stream.handlers if handler.is_callable]
        self._forms = self.inputs + self.outputs
        self._lock = threading.Lock()
        self._device = stream.device
        self._inherited = stream._settings
        self._settings: dict[str, bytes] = {}  # the last call of each handler, in order
        # A signal that only has output left to give takes no calls. They go to the next one.
        self._ending: tuple[object] | None = None
        self._running: tuple[object] | None = None
        self._current()

    def _current(self) -> tuple[object]:
        """A signal starts from the initial state, but for what handlers have set."""
        if not self._running:
            fresh = (self.library.create(self._device),)
            _send(fresh, *self._inherited, *self._settings.values())
            self._running = fresh
        return self._running

    def end_signal(self) -> None:
        with self._lock:
            self._ending = self._running = None

    def run(
        self, addresses: Sequence[int], counts: Sequence[int], is_last: bool
    ) -> tuple[int, str, list[int]]:
        """Takes the inputs and then the outputs. Gives the status, the message, and the items
        written to each output."""
        chunks = [
            (address, 0, count, item_bytes, samples, HOST, None, None)
            for address, count, (item_bytes, samples) in zip(
                addresses, counts, self._forms, strict=False
            )
        ]
        flags = TAKE_ALL | FINISH if is_last else TAKE_ALL
        with self._lock:
            native = self._ending or self._current()
            status, _, message, written = _native.run(native, 1, 1, chunks, flags, ())
            if not self._ending and (is_last or status < 0):
                self._ending, self._running = native, None
        return status, message, [count for count, _ in written]

    def backlogs(self) -> list[int]:
        """The items of each input that have been taken, and wait for the stream to read them."""
        with self._lock:
            (native,) = self._current()
            return [_native.backlog(native, port) for port in range(len(self.inputs))]

    def whole_output(self, counts: list[int]) -> list[int | None]:
        """The items that each output gets from inputs of these lengths."""
        with self._lock:
            return _native.bound(self._current()[0], counts, FRESH | FINISH)

    def parameters_of(self, handler: str) -> list[str]:
        for each in find_handlers(handler, self.library):
            if each.is_callable:
                return [parameter.name for parameter in each.parameters]
        raise no_such_handler(handler, self.library)

    def arguments_in(self, handler: str, value: Any) -> Sequence[Any]:
        """One value stands for all the arguments: as a sequence, or a dict by their names."""
        names = self.parameters_of(handler)
        if not names:
            return ()
        if isinstance(value, dict):
            if missing := [name for name in names if name not in value]:
                raise InputError(f"{handler} needs a value for {', '.join(missing)}")
            return [value[name] for name in names]
        is_sequence = isinstance(value, list | tuple) or np.ndim(value) > 0
        return list(value) if is_sequence and len(names) > 1 else [value]

    def send(self, handler: str, *arguments: Any) -> None:
        call = spell_call(handler, arguments, self.library)
        with self._lock:
            _send(self._current(), call)
            self._settings.pop(handler, None)
            self._settings[handler] = call
