"""Fits a caller's array to a port: as it is if the library can take it so, else by a conversion
that loses nothing, and else not at all."""

import math
from collections.abc import Callable
from functools import partial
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
)

_TRUTHS = ("bit", "boolean")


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


# A short call makes two chunks, and `Chunk(...)` takes twice as long as this.
new_chunk: Callable[[tuple[Any, ...]], Chunk] = partial(tuple.__new__, Chunk)


class _Layout(NamedTuple):
    stride: int
    length: int
    item_bytes: int
    samples: int
    signals: tuple[int, ...]
    alignment: int


def _item_shape(port: Port, array: View | NDArray[Any]) -> tuple[int, ...] | None:
    """The last axes, which hold one item; None if two neighbours on the last axis are I and Q."""
    if port.dtype.names and not array.dtype.names:
        return (*port.shape, port.dtype.itemsize)
    if port.dtype.kind != "c" or array.dtype.kind == "c":
        return port.shape
    return (*port.shape, 2) if port.shape or array.shape[1:][-1:] == (2,) else None


def _common_stride(shape: tuple[int, ...], strides: tuple[int, ...]) -> int | None:
    """The one step that goes through all these axes in order, if there is one; 0 if none is made."""
    axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length > 1]
    for (_, outer), (length, inner) in zip(axes, axes[1:], strict=False):
        if outer != length * inner:
            return None
    return axes[-1][1] if axes else 0


def _lay_out(port: Port, array: View | NDArray[Any]) -> _Layout | None:
    """Gives None unless each signal is contiguous."""
    dtype, shape, strides = array.dtype, array.shape, array.strides
    item = _item_shape(port, array)
    axis = len(shape) - len(item or ()) - 1
    if axis < 0 or shape[axis + 1 :] != (item or ()):
        wanted = ", ".join(["count", *map(str, item or ())])
        raise InputError(f"{port._title} takes an array of shape ({wanted}), not {shape}")
    length = shape[axis]
    if item is None and length % 2:
        raise InputError(f"{port._title} takes {dtype} as pairs of I and Q; {length} is odd")
    length, numbers = (length // 2, 2) if item is None else (length, math.prod(item))
    form = length, numbers * dtype.itemsize, port._samples.get(dtype, OWN), shape[:axis]
    if 0 in shape:
        return _Layout(0, *form, alignment=1)
    stride = _common_stride(shape[:axis], strides[:axis])
    step = _common_stride(shape[axis:], strides[axis:])
    if stride is None or (step != dtype.itemsize and length * numbers > 1):
        return None
    return _Layout(stride, *form, alignment=4 if port.dtype.names else dtype.alignment)


def _as_it_is(port: Port, array: View | NDArray[Any]) -> Chunk | None:
    """Takes one of the port's dtypes. Gives None if the layout or the alignment does not suit.

    Working out a layout would take most of a short call, so the port remembers the last one."""
    key, last = (array.dtype, array.shape, array.strides), port._last_layout
    known_key, layout = last[0]
    if key != known_key:
        layout = _lay_out(port, array)
        last[0] = key, layout
    if not layout:
        return None
    stride, length, item_bytes, samples, signals, alignment = layout
    if isinstance(array, View):
        address, ordinal = array.address, array.ordinal
    else:
        address, ordinal = _native.address(array), HOST
    if (address | stride) % alignment:
        return None
    return new_chunk((address, stride, length, item_bytes, samples, ordinal, signals, array))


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


def _checked_input(port: Port, array: NDArray[Any]) -> Chunk:
    dtype = array.dtype if array.dtype.names else array.dtype.newbyteorder("=")
    if dtype not in port._samples:
        # Nothing says whether these are samples to be scaled, or where their zero is.
        if dtype.kind in "iu" and dtype.itemsize < 8 and port.dtype.kind in "fc":
            raise InputError(
                f"{port._title} takes no {dtype}, which could be values or samples to be scaled; "
                f"convert it to {port.dtype}, at the scale that you mean"
            )
        array, dtype = _converted(array, port.dtype, port._title), port.dtype
    is_truth = port.element in _TRUTHS
    if is_truth and dtype.kind != "b" and array.size and (array.min() < 0 or array.max() > 1):
        raise InputError(f"{port._title} takes only 0 and 1; np.unpackbits splits bytes into bits")
    chunk = _as_it_is(port, array) if array.dtype == dtype else None
    chunk = chunk or _as_it_is(port, array.astype(dtype, order="C"))
    assert chunk
    return chunk


def _in_place(port: Port, array: View | NDArray[Any], what: str) -> Chunk:
    """For an array that a copy could not stand in for."""
    is_on_card = isinstance(array, View) and array.ordinal != HOST
    if array.dtype not in port._samples and not (
        is_on_card and port.dtype.names and array.dtype == np.uint8
    ):
        dtypes = ", ".join(map(str, port._samples))
        raise InputError(f"{what} is of {array.dtype}; for {port._title}, it must be of {dtypes}")
    chunk = _as_it_is(port, array)
    if not chunk:
        raise InputError(f"{what} must be contiguous and aligned; pass a contiguous copy")
    return chunk


def input_chunk(port: Port, given: Any) -> tuple[Chunk, Home]:
    array: View | NDArray[Any]
    if type(given) is np.ndarray:
        array, home = given, NUMPY
    elif isinstance(given, np.ndarray) or not hasattr(given, "__dlpack__"):
        array, home = _as_numpy(port, given), NUMPY
    else:
        array = view_of_dlpack(given)
        home = home_of(given, array.ordinal)
        if array.ordinal != HOST:
            return _in_place(port, array, "an array on a card"), home
    needs_no_check = array.dtype in port._samples and port.element not in _TRUTHS
    chunk = _as_it_is(port, array) if needs_no_check else None
    return chunk or _checked_input(
        port, numpy_of(array) if isinstance(array, View) else array
    ), home


def output_chunk(port: Port, out: Any) -> Chunk:
    array: View | NDArray[Any]
    if isinstance(out, np.ndarray):
        array, is_writable = out, out.flags.writeable
    elif hasattr(out, "__dlpack__"):
        array = view_of_dlpack(out, is_output=True)
        is_writable = array.is_writable
    else:
        raise InputError(f"out must be an array, not {type(out).__name__}")
    if not is_writable:
        raise InputError("out is read-only")
    chunk = _in_place(port, array, "out")
    if math.prod(chunk.signals) > 1 and abs(chunk.stride) < chunk.length * chunk.item_bytes:
        raise InputError("the signals of out overlap each other")
    return chunk


def _span(chunk: Chunk) -> tuple[int, int]:
    first, size = chunk.address, chunk.length * chunk.item_bytes
    if not chunk.signals:
        return first, first + size
    last = first + chunk.stride * (math.prod(chunk.signals) - 1)
    return min(first, last), max(first, last) + size


def overlap(first: Chunk, second: Chunk) -> bool:
    """Whether the stretches of memory that they span do."""
    (start, end), (other_start, other_end) = _span(first), _span(second)
    is_empty = start == end or other_start == other_end
    return start < other_end and other_start < end and not is_empty
