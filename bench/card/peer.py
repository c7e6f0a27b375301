"""The other side of the race: the jobs of bench/*.str in cupyx.scipy.signal and cuFFT.

Usage: peer.py cupy|scipy JOB INPUT BYTES OURS RESULTS. It adds a line of JSON to RESULTS for each
form of the job. SciPy runs the same code, to rehearse it without a card.
"""

import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

Array = Any
Forms = dict[str, Callable[[Array], Array]]
ROUNDS = 5
# The radio's first angle is that of a zero, whose sign decides it.
SETTLING = 100
TRANSFORM_ALONE = "fft alone"


class Peer:
    def __init__(self, library: str) -> None:
        self.is_on_card = library == "cupy"
        self.numpy: Any = importlib.import_module("numpy")
        self.arrays: Any = importlib.import_module("cupy") if self.is_on_card else self.numpy
        prefix = "cupyx.scipy" if self.is_on_card else "scipy"
        self.signal: Any = importlib.import_module(f"{prefix}.signal")
        self.fft: Any = importlib.import_module(f"{prefix}.fft")

    def floats(self, values: Array) -> Array:
        return self.arrays.asarray(self.numpy.array(values, "f4"))

    def low_pass(self, cutoff: float) -> Array:
        times = self.numpy.arange(128) - 63.5
        return self.numpy.hamming(128) * 2 * cutoff * self.numpy.sinc(2 * cutoff * times)

    def decimator(self, response: Array, factor: int) -> Callable[[Array], Array]:
        """Like a filter that peeks, it starts with the 128th sample. Zeros put that one in phase."""
        zeros = -127 % factor
        padded = self.floats([0] * zeros + list(response))
        return lambda x: self.signal.upfirdn(padded, x, 1, factor)[(127 + zeros) // factor :]

    def fir(self) -> Forms:
        response = [math.sin(i) / i for i in range(128, 0, -1)]
        taps = self.floats(response)
        return {
            "upfirdn": self.decimator(response, 1),
            "oaconvolve": lambda x: self.signal.oaconvolve(x, taps, "valid"),
            "fftconvolve": lambda x: self.signal.fftconvolve(x, taps, "valid"),
            "convolve, direct": lambda x: self.signal.convolve(x, taps, "valid", "direct"),
        }

    def radio(self) -> Forms:
        numpy = self.numpy
        table = numpy.exp(-2j * math.pi * 5 * numpy.arange(48) / 48).astype("c8")
        mixer = self.arrays.asarray(table)
        channel = self.decimator(self.low_pass(100000 / 2400000), 10)
        gain, kept = 240000 / (2 * math.pi * 75000), math.exp(-1 / (240000 * 75e-6))
        low_pass = gain * self.low_pass(15000 / 240000)
        audio = self.decimator(low_pass, 5)
        both = self.decimator(numpy.convolve(low_pass, (1 - kept) * kept ** numpy.arange(256)), 5)
        forward, backward = self.floats([1 - kept]), self.floats([1, -kept])

        def demodulate(x: Array) -> Array:
            y = channel((x[: len(x) // 48 * 48].reshape(-1, 48) * mixer).ravel())
            angles = self.arrays.angle(y[1:] * y[:-1].conj())
            return self.arrays.concatenate([angles[:1], angles])

        return {
            "upfirdn, with de-emphasis in the taps": lambda x: both(demodulate(x)),
            "upfirdn and lfilter": lambda x: audio(
                self.signal.lfilter(forward, backward, demodulate(x))
            ),
        }

    def spectrum(self) -> Forms:
        window = self.floats(self.numpy.hanning(256))

        def power(z: Array) -> Array:
            return z.real * z.real + z.imag * z.imag

        def whole(square: Callable[[Array], Array], x: Array) -> Array:
            return square(self.fft.fft(x.reshape(-1, 16, 256) * window)).sum(axis=1).ravel()

        forms: Forms = {"fft": partial(whole, power)}
        if self.is_on_card:
            forms["fft, with the power fused"] = partial(whole, self.arrays.fuse()(power))
        return forms | {TRANSFORM_ALONE: lambda x: self.fft.fft(x.reshape(-1, 256))}

    def agrees(self, theirs: Array, ours: Array) -> bool:
        count = min(len(ours), len(theirs))
        error = abs(theirs[SETTLING:count] - ours[SETTLING:count]).max()
        return count > 0.9 * len(ours) and bool(error <= 1e-4 * abs(ours).max())

    def seconds(self, form: Callable[[Array], Array], x: Array) -> float:
        def wait() -> float:
            if self.is_on_card:
                self.arrays.cuda.Device().synchronize()
            return time.perf_counter()

        start = wait()
        form(x)
        return wait() - start

    def try_form(self, name: str, form: Callable[[Array], Array], x: Array, ours: Array) -> Any:
        output = form(x)
        result: dict[str, Any] = {}
        if name == TRANSFORM_ALONE:
            result["remark"] = "only a part of the job"
        elif not self.agrees(output, ours):
            return {"remark": "its output differs"}
        best = min(self.seconds(form, x) for _ in range(ROUNDS))
        return result | {"samples_per_second": len(x) / best}


def main() -> None:
    library, job, source, size, our_output, results = sys.argv[1:]
    peer = Peer(library)
    kind, width = ("f4", 4) if job == "fir" else ("c8", 8)
    x = peer.arrays.asarray(peer.numpy.fromfile(source, kind, int(size) // width))
    ours = peer.arrays.asarray(peer.numpy.fromfile(our_output, "f4"))
    for name, form in getattr(peer, job)().items():
        try:
            result = peer.try_form(name, form, x, ours)
        except Exception as error:
            result = {"remark": " ".join(repr(error).split())[:100]}
        with open(results, "a") as file:
            print(json.dumps({"name": name} | result), file=file)


if __name__ == "__main__":
    main()
