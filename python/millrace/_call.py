"""One call of a stream: its inputs, room for its outputs, and the arrays that it returns."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from millrace import _native
from millrace._chunks import Chunk, input_chunk, new_chunk, output_chunk, overlap
from millrace._description import Port
from millrace._errors import InputError, RunError
from millrace._library import MISUSED, MORE, Library, warn
from millrace._views import (
    HOST,
    NUMPY,
    Home,
    View,
    aligned_empty,
    array_at,
    compact_strides,
    home_of,
)

# As a chunk's length: the output has no memory yet, and gets more whenever it is full.
_GROWS = -1
_WORTH_ALIGNING = 1 << 16  # bytes


def check(status: int, message: str) -> None:
    if status < 0:
        raise (InputError if status == MISUSED else RunError)(message.strip())
    if message:
        warn(message)


class Call:
    """Making one checks the arguments, and changes nothing."""

    def __init__(self, library: Library, given: Sequence[Any]) -> None:
        self.library = library
        self.inputs: list[Chunk] = []
        self.home = NUMPY
        self.signals: tuple[int, ...] = ()
        self.signal_count = 1
        self.count: int | None = None  # of items that are asked of a source
        self.out: Sequence[Any] = ()
        self.outputs: list[Chunk] = []
        self.written: list[int] = []  # items at each output, for the first of several signals
        self.has_more = False
        if len(given) != len(library.inputs):
            self.count = _count_asked(library, given)
            return
        for port in library.inputs:
            chunk, home = input_chunk(port, given[len(self.inputs)])
            if not self.inputs:
                self.home = home
                if chunk.signals:
                    self.signals, self.signal_count = chunk.signals, math.prod(chunk.signals)
            elif chunk.signals != self.signals:
                raise InputError(
                    f"the inputs' leading axes differ: {self.signals} and {chunk.signals}"
                )
            self.inputs.append(chunk)

    @classmethod
    def empty(cls, library: Library, signals: tuple[int, ...], home: Home) -> "Call":
        """With no items at any input, or asking none of a source."""
        arrays = [np.empty((*signals, 0, *port.shape), port.dtype) for port in library.inputs]
        call = cls(library, arrays)
        call.home, call.count = home, None if arrays else 0
        return call

    def write_into(self, out: Any) -> None:
        ports = self.library.outputs
        self.out = out if isinstance(out, (tuple, list)) else (out,)
        if len(self.out) != len(ports):
            raise InputError(f"out needs an array for each of the {len(ports)} outputs")
        if self.signals and not self.library.is_static:
            raise InputError("dynamic rates give signals of different lengths, so leave out `out`")
        for port, array in zip(ports, self.out, strict=True):
            chunk = output_chunk(port, array)
            if chunk.signals != self.signals:
                raise InputError(f"out has the leading axes {chunk.signals}, not {self.signals}")
            for other in self.inputs + self.outputs:
                if overlap(chunk, other):
                    raise InputError("out shares memory with an input or with another output")
            if self.count is not None:
                chunk = chunk._replace(length=min(chunk.length, self.count))
            self.outputs.append(chunk)

    def bounds(self, instance: object, flags: int) -> Sequence[int | None]:
        if self.count is not None or not self.library.is_static:
            return [self.count] * len(self.library.outputs)
        return _native.bound(instance, [chunk.length for chunk in self.inputs], flags)

    def allocate(self, bounds: Sequence[int | None]) -> None:
        for port in self.library.outputs:
            self.outputs.append(self._room_for(port, bounds[len(self.outputs)]))

    def run(
        self, instances: tuple[object, ...], threads: int, flags: int, calls: tuple[bytes, ...]
    ) -> Any:
        status, signal, message, written = _native.run(
            instances, self.signal_count, threads, self.inputs + self.outputs, flags, calls
        )
        self.has_more = status == MORE
        if self.signals:
            self.written = [count for count, _ in written[: len(self.outputs)]]
        if status >= 0 and not message:
            return self._results(written)
        try:
            if status < 0 and self.signals:
                index = ", ".join(map(str, np.unravel_index(signal, self.signals)))
                message = f"{message.rstrip()}\nnote: in signal {index}"
            check(status, message)
        except RunError as error:
            error.output = None if self.signals else self._results(written)
            raise
        return self._results(written)

    def _room_for(self, port: Port, length: int | None) -> Chunk:
        size, samples = port._own_form
        stride, ordinal = (length or 0) * size, self.home.ordinal
        owner: object
        if length is None:
            owner, address, length = None, 0, _GROWS
        elif ordinal == HOST:
            is_plain = self.home is NUMPY and self.signal_count * stride < _WORTH_ALIGNING
            shape = self.signals + (length,) + port.shape
            owner = array = (np.empty if is_plain else aligned_empty)(shape, port.dtype)
            address = _native.address(array)
        else:
            owner, address = _native.allocate(self.signal_count * stride, ordinal)
        return new_chunk((address, stride, length, size, samples, ordinal, self.signals, owner))

    def _results(self, written: list[tuple[int, tuple[object, int] | None]]) -> Any:
        count = len(self.outputs)
        if count == 1:
            return self._result(0, written)
        return tuple(self._result(i, written[i::count]) for i in range(count)) or None

    def _result(self, index: int, written: list[tuple[int, tuple[object, int] | None]]) -> Any:
        port, chunk = self.library.outputs[index], self.outputs[index]
        if chunk.length == _GROWS:
            return _nested([self._grown(port, *each) for each in written], self.signals)
        length = written[0][0] if written else chunk.length
        if self.out:
            return _filled_part(self.out[index], chunk, length)
        if self.home is NUMPY and length == chunk.length:
            return chunk.owner
        if self.home is NUMPY:
            return _filled_part(chunk.owner, chunk, length)
        room = (*self.signals, chunk.length, *port.shape)
        strides = compact_strides(room, port.dtype.itemsize)
        shape = (*self.signals, length, *port.shape)
        return array_at(
            self.home, View(chunk.address, port.dtype, shape, strides, chunk.ordinal, chunk.owner)
        )

    def _grown(self, port: Port, length: int, memory: tuple[object, int] | None) -> Any:
        owner, address = memory or (None, 0)
        shape = (length, *port.shape)
        strides = compact_strides(shape, port.dtype.itemsize)
        return array_at(
            self.home, View(address, port.dtype, shape, strides, self.home.ordinal, owner)
        )


def _count_asked(library: Library, given: Sequence[Any]) -> int:
    """Arguments that are not an array for each input can only be a source's number of items."""
    if len(given) == 1 and library.outputs and not library.inputs:
        return whole_number(given[0], f"{library.name} has no input, so its argument", 0)
    types = ", ".join(port.type for port in library.inputs) or "none"
    raise InputError(
        f"{library.name} takes an array for each input ({types}), and got {len(given)}"
    )


def _filled_part(array: Any, chunk: Chunk, length: int) -> Any:
    """The first `length` items of each signal, in the same memory."""
    axis = len(chunk.signals)
    view: Any = array if isinstance(array, np.ndarray) else chunk.owner
    # An item takes two places on its axis if I and Q are interleaved there.
    end = length * chunk.item_bytes // (view.dtype.itemsize * math.prod(view.shape[axis + 1 :]))
    if end == view.shape[axis]:
        return array
    if view is array:
        return array[(slice(None),) * axis + (slice(end),)]
    part = view._replace(shape=(*view.shape[:axis], end, *view.shape[axis + 1 :]))
    return array_at(home_of(array, view.ordinal), part)


def _nested(arrays: list[Any], signals: tuple[int, ...]) -> Any:
    """Signals of different lengths are lists, one inside the other for each leading axis."""
    if not signals:
        return arrays[0]
    size = math.prod(signals[1:])
    return [_nested(arrays[i * size : (i + 1) * size], signals[1:]) for i in range(signals[0])]


def whole_number(value: Any, what: str, least: int) -> int:
    try:
        if least <= operator.index(value) < 1 << 63:
            return operator.index(value)
    except TypeError:
        pass
    raise InputError(f"{what} must be a whole number, of at least {least} and below 2**63")
