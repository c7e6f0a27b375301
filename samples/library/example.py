"""Passes a NumPy array through libsmooth, and prints the peak that is left."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np
from numpy.typing import NDArray

library = ctypes.CDLL("./libsmooth.so")
library.smooth_bound.restype = c_size_t
library.smooth_message.restype = ctypes.c_char_p


def smooth(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    instance = c_void_p()

    def check(status: int) -> None:
        if status < 0:
            raise RuntimeError(library.smooth_message(instance).decode())

    def call(function: str, *leading: object) -> NDArray[np.float32]:
        room = library.smooth_bound(instance, c_size_t(len(samples)))
        output, count = np.empty(room, np.float32), c_size_t()
        check(library[function](instance, *leading, output.ctypes, c_size_t(room), byref(count)))
        return output[: count.value]

    samples = np.ascontiguousarray(samples, np.float32)
    try:
        check(library.smooth_create(byref(instance), None))
        body = call("smooth_process", samples.ctypes, c_size_t(len(samples)))
        return np.concatenate([body, call("smooth_finish")])
    finally:
        library.smooth_destroy(instance)


turns = 2 * np.pi * np.arange(48000) / 48000
print(f"peak {smooth(np.sin(500 * turns) + np.sin(9600 * turns)).max():.2f}")
