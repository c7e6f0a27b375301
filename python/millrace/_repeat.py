"""Checking and laying out its arrays takes most of a short call. A call that is like the last one
can take them over."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from millrace import _native
from millrace._call import Call
from millrace._chunks import is_taken_unread
from millrace._library import FINISH, FRESH

_LONGEST = 1 << 16  # bytes of input and output; a longer call has nothing to gain


class Repeat(NamedTuple):
    """A whole signal from one NumPy array to a new one, without their addresses."""

    layout: tuple[Any, ...]  # the input's dtype, shape and strides
    input: tuple[Any, ...]
    output: tuple[Any, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def suits(self, x: Any) -> bool:
        return (
            type(x) is np.ndarray
            and (x.dtype, x.shape, x.strides) == self.layout
            and _native.address(x) % x.itemsize == 0
        )

    def run(
        self, x: NDArray[Any], instances: tuple[object, ...], calls: tuple[bytes, ...]
    ) -> NDArray[Any] | None:
        """Gives None if there is anything to report, which an ordinary call must then do."""
        y = np.empty(self.shape, self.dtype)
        chunks: list[Any] = [(_native.address(x), *self.input), (_native.address(y), *self.output)]
        status, _, message, _ = _native.run(instances, 1, 1, chunks, FRESH | FINISH, calls)
        return None if status or message else y


def repeat_of(call: Call, x: Any, result: Any) -> Repeat | None:
    """Takes a call that has succeeded, with no `out` and no `iterations`."""
    library = call.library
    if len(call.inputs) != 1 or len(call.outputs) != 1 or call.signals or library.prints:
        return None
    (given,), (made,) = call.inputs, call.outputs
    is_direct = given.owner is x and made.owner is result
    if not is_direct or x.nbytes + result.nbytes > _LONGEST:
        return None
    if not is_taken_unread(library.inputs[0], x):
        return None
    layout = x.dtype, x.shape, x.strides
    return Repeat(layout, (*given[1:-1], None), (*made[1:-1], None), result.shape, result.dtype)
