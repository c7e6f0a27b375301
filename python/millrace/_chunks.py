"""Fits a caller's array to a port: as it is if the library can take it so, else by a conversion
that loses nothing, and else not at all."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from millrace import _native
from millrace._description import OWN, Port
from millrace._errors import InputError
from millrace._views import (
    HOST,
    NUMPY,
    Home,
    View,
    has_masked_items,
    home_of,
    numpy_of,
    view_of_dlpack,
    view_of_numpy,
)


class Chunk(NamedTuple):
    """Items of one port, for each signal, as `_native.run` takes them."""

    address: int
    stride: int  # bytes from one signal to the next
    length: int  # items of each signal
    item_bytes: int
    samples: int
    ordinal: int
    signals: tuple[int, ...]  # the leading axes
    owner: object


def _item_shape(port: Port, view: View) -> tuple[int, ...] | None:
    """The last axes, which hold one item; None if two neighbours on the last axis are I and Q."""
    if port.dtype.names and not view.dtype.names:
        return (*port.shape, port.dtype.itemsize)
    if port.dtype.kind != "c" or view.dtype.kind == "c":
        return port.shape
    return (*port.shape, 2) if port.shape or view.shape[1:][-1:] == (2,) else None


def _common_stride(shape: tuple[int, ...], strides: tuple[int, ...]) -> int | None:
    """The one step that goes through all these axes in order, if there is one; 0 if none is made."""
    axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length > 1]
    for (_, outer), (length, inner) in zip(axes, axes[1:], strict=False):
        if outer != length * inner:
            return None
    return axes[-1][1] if axes else 0


def _lay_out(port: Port, view: View, samples: int) -> Chunk | None:
    """Gives None unless each signal is contiguous and aligned."""
    item = _item_shape(port, view)
    axis = len(view.shape) - len(item or ()) - 1
    if axis < 0 or view.shape[axis + 1 :] != (item or ()):
        wanted = ", ".join(["count", *map(str, item or ())])
        raise InputError(f"{port._title} takes an array of shape ({wanted}), not {view.shape}")
    length, size = view.shape[axis], view.dtype.itemsize
    if item is None and length % 2:
        raise InputError(f"{port._title} takes {view.dtype} as pairs of I and Q; {length} is odd")
    length, numbers = (length // 2, 2) if item is None else (length, math.prod(item))
    signals = view.shape[:axis]
    stride = 0 if 0 in view.shape else _common_stride(signals, view.strides[:axis])
    alignment = 4 if port.dtype.names else view.dtype.alignment
    if 0 not in view.shape and (
        stride is None
        or (view.address | stride) % alignment
        or _common_stride(view.shape[axis:], view.strides[axis:]) != size
        and math.prod(view.shape[axis:]) > 1
    ):
        return None
    return Chunk(
        view.address, stride or 0, length, numbers * size, samples, view.ordinal, signals, view
    )


def _converted(array: NDArray[Any], dtype: np.dtype[Any], title: str) -> NDArray[Any]:
    """A copy with the same values."""
    if dtype.names:
        return _converted_structs(array, dtype, title)
    if array.dtype.kind not in "biufc":
        raise InputError(f"{title} takes numbers, not {array.dtype}")
    if array.dtype.kind == "c" and dtype.kind != "c":
        raise InputError(f"{title} takes no complex numbers; pass x.real, or compile for complex")
    with np.errstate(all="ignore"):
        copy = array.astype(dtype, order="C")
    # NumPy would compare a 64-bit integer with a float in float64, which rounds it.
    has_long = any(d.kind in "iu" and d.itemsize == 8 for d in (array.dtype, dtype))
    has_float = any(d.kind in "fc" for d in (array.dtype, dtype))
    exact = array.astype(np.longdouble) if has_long and has_float else array
    is_changed = (copy != exact) & (array == array) | (copy == copy) & (array != array)
    if not is_changed.any():
        return copy
    wider = {"f4": "double", "c8": "dcomplex", "i4": "long"}.get(dtype.str[1:])
    raise InputError(
        f"{title} holds {dtype}, which would change {array[is_changed][0]} of this {array.dtype} "
        f"array; to accept that, pass np.asarray(x).astype(np.{dtype})"
        + (f", or else compile for {wider}" if wider else "")
    )


def _converted_structs(array: NDArray[Any], dtype: np.dtype[Any], title: str) -> NDArray[Any]:
    names = dtype.names or ()
    if sorted(array.dtype.names or ()) != sorted(names) or any(
        array.dtype[name].shape != dtype[name].shape for name in names
    ):
        raise InputError(f"{title} takes a structured array of {dtype}, not of {array.dtype}")
    copy = np.empty(array.shape, dtype)
    for name in names:
        copy[name] = _converted(array[name], dtype[name].base, f"the field {name} of {title}")
    return copy


def _as_numpy(port: Port, given: Any) -> NDArray[Any]:
    if isinstance(given, bytes | bytearray):
        return np.frombuffer(given, np.uint8)
    if has_masked_items(given):
        raise InputError("a stream cannot skip masked items; pass x.filled(0) or x.compressed()")
    try:
        array = np.asarray(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{port._title} takes an array, or signals of equal length") from error
    if array.ndim == 0:
        raise InputError(f"{port._title} takes an array, not {type(given).__name__}")
    return array if array.size or hasattr(given, "dtype") else np.empty(array.shape, port.dtype)


def _host_input(port: Port, array: NDArray[Any]) -> Chunk:
    dtype = array.dtype if array.dtype.names else array.dtype.newbyteorder("=")
    is_truth = port.element in ("bit", "boolean")
    if dtype not in port._samples:
        # Whether these are samples to be scaled, and around which zero, is anybody's guess.
        if dtype.kind == "u" and dtype.itemsize < 8 and port.dtype.kind in "fc":
            raise InputError(f"{port._title} takes no {dtype}; convert it to {port.dtype}")
        array = _converted(array, port.dtype, port._title)
        dtype = port.dtype
    if is_truth and dtype.kind != "b" and array.size and (array.min() < 0 or array.max() > 1):
        raise InputError(f"{port._title} takes only 0 and 1; np.unpackbits splits bytes into bits")
    samples = port._samples[dtype]
    chunk = _lay_out(port, view_of_numpy(array), samples) if array.dtype == dtype else None
    chunk = chunk or _lay_out(port, view_of_numpy(array.astype(dtype, order="C")), samples)
    assert chunk
    return chunk


def _in_place(port: Port, view: View, what: str) -> Chunk:
    """For an array that a copy could not stand in for."""
    is_bytes = port.dtype.names and view.dtype == np.uint8 and view.ordinal != HOST
    if view.dtype not in port._samples and not is_bytes:
        dtypes = ", ".join(map(str, port._samples))
        raise InputError(f"{what} is of {view.dtype}; for {port._title}, it must be of {dtypes}")
    chunk = _lay_out(port, view, OWN if is_bytes else port._samples[view.dtype])
    if not chunk:
        raise InputError(f"{what} must be contiguous and aligned; pass a contiguous copy")
    return chunk


def _plain_chunk(port: Port, array: Any) -> Chunk | None:
    """A quick way for the commonest array: NumPy's, contiguous, with one axis and one signal."""
    if type(array) is not np.ndarray or array.ndim != 1 or array.dtype != port.dtype or port.shape:
        return None
    address, size = _native.address(array), array.itemsize
    if array.strides[0] != size or address % min(size, 8) or port.element == "bit":
        return None
    return Chunk(address, 0, len(array), size, port._samples[port.dtype], HOST, (), array)


def input_chunk(port: Port, given: Any) -> tuple[Chunk, Home]:
    if chunk := _plain_chunk(port, given):
        return chunk, NUMPY
    if isinstance(given, np.ndarray) or not hasattr(given, "__dlpack__"):
        return _host_input(port, _as_numpy(port, given)), NUMPY
    view = view_of_dlpack(given)
    home = home_of(given, view.ordinal)
    if view.ordinal == HOST:
        return _host_input(port, numpy_of(view)), home
    return _in_place(port, view, "an array on a card"), home


def output_chunk(port: Port, out: Any) -> Chunk:
    if (chunk := _plain_chunk(port, out)) and out.flags.writeable:
        return chunk
    if not isinstance(out, np.ndarray) and not hasattr(out, "__dlpack__"):
        raise InputError(f"out must be an array, not {type(out).__name__}")
    view = (
        view_of_numpy(out) if isinstance(out, np.ndarray) else view_of_dlpack(out, is_output=True)
    )
    if not view.is_writable:
        raise InputError("out is read-only")
    chunk = _in_place(port, view, "out")
    if math.prod(chunk.signals) > 1 and abs(chunk.stride) < chunk.length * chunk.item_bytes:
        raise InputError("the signals of out overlap each other")
    return chunk


def overlap(first: Chunk, second: Chunk) -> bool:
    """Whether the stretches of memory that they span do."""

    def span(chunk: Chunk) -> tuple[int, int]:
        last = chunk.address + chunk.stride * (math.prod(chunk.signals) - 1)
        return min(chunk.address, last), max(chunk.address, last) + chunk.length * chunk.item_bytes

    (start, end), (other_start, other_end) = span(first), span(second)
    return first.ordinal == second.ordinal and max(start, other_start) < min(end, other_end)
