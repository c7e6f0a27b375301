from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

def load(path: bytes, /) -> tuple[object, bytes]:
    """Opens a library. Gives its handle and its description."""

def create(
    library: object,
    device: str,
    is_serial: bool,
    iterations: int,
    printer: Callable[[bytes, bool], None],
    /,
) -> tuple[object, int, str]:
    """Gives an instance, with the status and the message of its creation."""

def backlog(instance: object, input: int, /) -> int:
    """The items of that input that have been taken, and wait for the stream to read them."""

def bound(instance: object, counts: list[int], flags: int, /) -> list[int | None]:
    """The most items that each output can get from so many at each input, if that is known."""

def run(
    instances: tuple[object, ...],
    signal_count: int,
    threads: int,
    chunks: Sequence[tuple[int, int, int, int, int, int, object, object]],
    flags: int,
    handler_calls: tuple[bytes, ...],
    /,
) -> tuple[int, int, str, list[tuple[int, tuple[object, int] | None]]]:
    """Makes the handler calls, and then runs each signal. There is an instance for each signal, or
    else one for each thread. `chunks` is a list of the inputs and then the outputs.

    Gives the status, the signal that failed, the message, and for each output of each signal the
    items written. An output that grows also gives the owner and the address of its memory."""

def allocate(size: int, ordinal: int, /) -> tuple[object, int]:
    """Gives the owner and the address of memory on a card."""

def address(array: NDArray[Any], /) -> int: ...
def describe(
    capsule: object, /
) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, bool]:
    """Of a DLPack capsule: the address, the type's code, bits and lanes, the shape, the strides,
    and whether writing changes the producer's array. They hold while the capsule lives."""

def export(
    address: int,
    device: tuple[int, int],
    dtype: tuple[int, int],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    owner: object,
    /,
) -> object:
    """Makes a DLPack capsule, whose tensor keeps the owner alive."""
