"""Arrays of any library, seen as plain memory, and plain memory given back as such arrays."""

import math
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from millrace import _native
from millrace._errors import InputError, RunError

HOST = -1
_LINE = 64  # bytes

# DLPack's numbers for kinds of device, and for kinds of number.
_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_NAMES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
_DTYPES = {(_CODES[d.kind], 8 * d.itemsize, 1): d for d in map(np.dtype, _NAMES)}
# DLPack's number for CUDA's legacy default stream, in which every call runs.
_DEFAULT_STREAM = 1


class View(NamedTuple):
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    ordinal: int  # of a card, or HOST
    owner: object  # keeps the memory alive
    is_writable: bool = True


class Home(NamedTuple):
    """Where a result goes, and what makes an array of its kind from a DLPack producer."""

    ordinal: int
    from_dlpack: Callable[[Any], Any] | None  # None for NumPy


NUMPY = Home(HOST, None)


class Array:
    """A result on a card, if the input's library has no `from_dlpack`. Any such function takes it,
    with no copy."""

    __module__ = "millrace"

    def __init__(self, view: View) -> None:
        self._view = view
        self.shape = view.shape
        self.dtype = view.dtype

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0) if self._view.ordinal == HOST else (_CUDA, self._view.ordinal)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """A call returns when the card has finished, so no stream has anything to wait for."""
        view, device = self._view, self.__dlpack_device__()
        if copy or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError("a result can be shared, but not copied or moved")
        dtype = _CODES[view.dtype.kind], 8 * view.dtype.itemsize
        strides = tuple(stride // view.dtype.itemsize for stride in view.strides)
        return _native.export(view.address, device, dtype, view.shape, strides, view.owner)

    def __repr__(self) -> str:
        return f"<millrace.Array of {self.dtype}, shape {self.shape}, card {self._view.ordinal}>"


def compact_strides(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    strides = []
    for length in reversed(shape):
        strides.append(size)
        size *= length
    return tuple(reversed(strides))


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Starts a line of the cache, so that no vector straddles two, and JAX does not copy it."""
    memory = np.empty(math.prod(shape) * dtype.itemsize + _LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -_native.address(memory) % _LINE)


def has_masked_items(array: Any) -> bool:
    """The mask of a structured array has a flag for each field, so it is read as bytes."""
    return isinstance(array, np.ma.MaskedArray) and b"\1" in np.asarray(array.mask).tobytes()


def numpy_of(view: View) -> NDArray[Any]:
    if 0 in view.shape:
        return np.empty(view.shape, view.dtype)
    interface = {
        "version": 3,
        "data": (view.address, False),
        "typestr": view.dtype.str,
        "descr": view.dtype.descr,
        "shape": view.shape,
        "strides": view.strides,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=view.owner))


def _capsule_of(array: Any, is_on_card: bool) -> object:
    """The producer makes our stream wait for whatever it has under way on the array."""
    stream = {"stream": _DEFAULT_STREAM} if is_on_card else {}
    try:
        return array.__dlpack__(**stream, max_version=(1, 0))
    except TypeError:  # from before DLPack 1.0
        return array.__dlpack__(**stream)


def view_of_dlpack(array: Any, is_output: bool = False) -> View:
    # PyTorch may put off a negation or a conjugation, and DLPack cannot say so.
    is_deferred = hasattr(array, "resolve_neg") and (array.is_neg() or array.is_conj())
    if is_deferred and is_output:
        raise InputError("out has a pending negation or conjugation")
    if is_deferred:
        array = array.resolve_conj().resolve_neg()
    try:
        kind, ordinal = array.__dlpack_device__()
        if kind not in (_CPU, _PINNED, _CUDA, _MANAGED):
            raise BufferError("it is neither on the host nor on a CUDA card; move it to one")
        is_on_card = kind in (_CUDA, _MANAGED)
        capsule = _capsule_of(array, is_on_card)
        address, code, shape, steps, is_writable = _native.describe(capsule)
    except (AttributeError, BufferError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot use this {type(array).__name__}: {error}") from error
    if code not in _DTYPES:
        raise InputError(f"no tape takes {getattr(array, 'dtype', code)}; convert it to float32")
    dtype = _DTYPES[code]
    if steps is None:
        strides = compact_strides(shape, dtype.itemsize)
    else:
        strides = tuple(step * dtype.itemsize for step in steps)
    # JAX's arrays never change, but its capsules do not say so.
    is_writable &= not type(array).__module__.startswith("jax")
    place = ordinal if is_on_card else HOST
    return View(address, dtype, shape, strides, place, capsule, is_writable)


def _from_dlpack_of(kind: type) -> Any:
    """That of the class or of its base, or else of their package, as `torch.from_dlpack` is."""
    if hasattr(kind, "from_dlpack"):
        return kind.from_dlpack
    for base in kind.__mro__:
        package = sys.modules.get(base.__module__.partition(".")[0])
        if from_dlpack := getattr(package, "from_dlpack", None):
            return from_dlpack
    return None


def home_of(array: Any, ordinal: int) -> Home:
    if hasattr(array, "__array_namespace__"):
        return Home(ordinal, array.__array_namespace__().from_dlpack)
    from_dlpack = _from_dlpack_of(type(array))
    return Home(ordinal, from_dlpack or (None if ordinal == HOST else lambda result: result))


def array_at(home: Home, view: View) -> Any:
    """DLPack has no structs, so they are NumPy's on the host, and rows of bytes on a card."""
    if home.from_dlpack is None or (view.dtype.names and view.ordinal == HOST):
        return numpy_of(view)
    if view.dtype.names:
        shape, strides = (*view.shape, view.dtype.itemsize), (*view.strides, 1)
        view = view._replace(dtype=np.dtype("u1"), shape=shape, strides=strides)
    result = home.from_dlpack(Array(view))
    dtype = getattr(result, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype != view.dtype:
        raise RunError(
            f"the array's library would turn the {view.dtype} result into {dtype}; pass a NumPy "
            "array or, in JAX, set jax_enable_x64"
        )
    return result
