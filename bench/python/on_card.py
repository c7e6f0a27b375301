"""Checks streams on the arrays of CuPy or PyTorch, and races that library. bench/gpu runs this.

Usage: on_card.py cupy|scipy|torch card|host MEGABYTES RESULTS. It adds a line of JSON to RESULTS
for each check and each race. SciPy runs CuPy's code, to rehearse it on the host.
"""

import contextlib
import importlib
import json
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import millrace
import numpy as np
from jobs import DECIMATOR, LOG_MEL, RATE, RESAMPLER, SECTIONS, Array, Form, agree, mel_weights

ROUNDS = 5
FACTOR, UP, DOWN = 8, 2, 3
SIZE, HOP, BANDS = 400, 160, 80
FAULTY = 'float->float filter Faulty { work pop 1 push 1 { assert(peek(0) < 9, "too loud"); push(pop()); } }'


def low_pass(count: int, cutoff: float) -> Array:
    return (
        np.kaiser(count, 5) * cutoff * np.sinc(cutoff * (np.arange(count) - (count - 1) / 2))
    ).astype("f4")


def butterworth(sections: int, cutoff: float) -> Array:
    g = np.tan(np.pi * cutoff / 2)
    dampings = 2 * np.cos(np.pi * (np.arange(sections) + 0.5) / (2 * sections))
    rows = [
        [g * g, 2 * g * g, g * g, 1 + g * (g + k), 2 * (g * g - 1), 1 + g * (g - k)]
        for k in dampings
    ]
    return np.array([np.divide(row, row[3]) for row in rows])


TAPS, PHASES, SOS = (
    low_pass(128, 1 / FACTOR),
    low_pass(20 * DOWN + 1, 1 / DOWN),
    butterworth(8, 0.2),
)
WINDOW, WEIGHTS = np.hanning(SIZE + 1)[:-1].astype("f4"), mel_weights(SIZE, BANDS)
JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "decimating FIR": (DECIMATOR, {"taps": TAPS, "factor": FACTOR}),
    "eight sections": (SECTIONS.replace("TYPE", "float"), {"sos": SOS.ravel()}),
    "resampling": (RESAMPLER, {"up": UP, "down": DOWN, "taps": PHASES}),
    "log-mel": (LOG_MEL, {"rate": RATE, "size": SIZE, "hop": HOP, "bands": BANDS}),
}


@cache
def compiled(job: str) -> Any:
    source, parameters = JOBS[job]
    return millrace.compile("import dsp;" + source, **parameters)


class CuPy:
    def __init__(self, is_on_card: bool) -> None:
        self.is_on_card = is_on_card
        self.arrays: Any = importlib.import_module("cupy" if is_on_card else "numpy")
        prefix = "cupyx.scipy" if is_on_card else "scipy"
        self.signal: Any = importlib.import_module(f"{prefix}.signal")
        self.fft: Any = importlib.import_module(f"{prefix}.fft")

    def put(self, x: Array) -> Array:
        return self.arrays.array(x)

    def get(self, x: Array) -> Array:
        return x.get() if self.is_on_card else x

    def wait(self) -> None:
        if self.is_on_card:
            self.arrays.cuda.Device().synchronize()

    def other_stream(self) -> Any:
        return (
            self.arrays.cuda.Stream(non_blocking=True)
            if self.is_on_card
            else contextlib.nullcontext()
        )

    def forms(self) -> dict[str, Form]:
        taps, phases, sos, window, weights = map(
            self.put, [TAPS, PHASES, SOS.astype("f4"), WINDOW, WEIGHTS]
        )

        def log_mel(x: Array) -> Array:
            shape = ((len(x) - SIZE) // HOP + 1, SIZE)
            frames = self.arrays.lib.stride_tricks.as_strided(x, shape, (4 * HOP, 4))
            z = self.fft.rfft(frames * window)
            return 10 * self.arrays.log10(((z.real**2 + z.imag**2) @ weights).clip(1e-10, None))

        return {
            "decimating FIR": lambda x: self.signal.upfirdn(taps, x, 1, FACTOR),
            "eight sections": lambda x: self.signal.sosfilt(sos, x),
            "resampling": lambda x: self.signal.resample_poly(x, UP, DOWN, window=phases),
            "log-mel": log_mel,
        }


class PyTorch:
    """It has no cascade of sections."""

    def __init__(self, is_on_card: bool) -> None:
        self.is_on_card = is_on_card
        self.torch: Any = importlib.import_module("torch")
        # Convolutions on a card would otherwise keep only ten bits of each sample.
        self.torch.backends.cudnn.allow_tf32 = False

    def put(self, x: Array) -> Array:
        return self.torch.tensor(x.copy(), device="cuda" if self.is_on_card else "cpu")

    def get(self, x: Array) -> Array:
        return x.cpu().numpy()

    def wait(self) -> None:
        if self.is_on_card:
            self.torch.cuda.synchronize()

    def other_stream(self) -> Any:
        cuda = self.torch.cuda
        return cuda.stream(cuda.Stream()) if self.is_on_card else contextlib.nullcontext()

    def forms(self) -> dict[str, Form]:
        convolve = self.torch.nn.functional.conv1d
        taps, window, weights = map(self.put, [TAPS[None, None, ::-1], WINDOW, WEIGHTS])
        # As in torchaudio's resampler, each phase is a channel of one strided convolution.
        reach = len(PHASES) // UP + DOWN
        places = (
            len(PHASES) // 2 + DOWN * np.arange(UP)[:, None] - UP * np.arange(-reach, reach + 1)
        )
        bank = np.pad(UP * PHASES, 1)[(places + 1).clip(0, len(PHASES) + 1)]
        phases = self.put(bank[:, bank.any(axis=0) | bank.any(axis=0)[::-1]][:, None])

        def log_mel(x: Array) -> Array:
            z = self.torch.stft(x, SIZE, HOP, window=window, center=False, return_complex=True).T
            return 10 * ((z.real**2 + z.imag**2) @ weights).clamp(1e-10).log10()

        return {
            "decimating FIR": lambda x: convolve(x[None], taps, None, FACTOR, len(TAPS) - 1),
            "resampling": lambda x: convolve(x[None], phases, None, DOWN, phases.shape[2] // 2).T,
            "log-mel": log_mel,
        }


class Trials:
    def __init__(self, peer: CuPy | PyTorch, megabytes: int) -> None:
        self.peer = peer
        self.long = np.random.default_rng(1).standard_normal(megabytes << 18, "f4")
        self.short = self.long[:200_000]

    def expect(self, result: Array, x: Array, job: str = "decimating FIR") -> None:
        """The result must live where its input did, and be what the host makes of `x`."""
        placed = self.peer.put(x[:1])
        if type(result) is not type(placed) or getattr(result, "device", 0) != getattr(
            placed, "device", 0
        ):
            raise AssertionError(f"the result is a {type(result).__name__}, or on another device")
        np.testing.assert_allclose(self.peer.get(result), compiled(job)(x), atol=1e-4)

    def whole(self, x: Array) -> None:
        self.expect(compiled("decimating FIR")(self.peer.put(x)), x)

    def chunks(self, job: str) -> None:
        stream, x = compiled(job), self.peer.put(self.short)
        cuts = [0, 1, 1, 1001, 70_003, len(x)]
        pieces = [stream.process(x[a:b]) for a, b in zip(cuts, cuts[1:], strict=False)]
        joined = np.concatenate([self.peer.get(piece) for piece in [*pieces, stream.finish()]])
        np.testing.assert_allclose(joined, stream(self.short), atol=1e-4)

    def into_out(self) -> None:
        out = self.peer.put(np.zeros(len(self.short) // FACTOR, "f4"))
        compiled("decimating FIR")(self.peer.put(self.short), out=out)
        self.expect(out, self.short)

    def in_another_stream(self) -> None:
        """The input is still being computed when the call starts."""
        stream = compiled("decimating FIR")
        with self.peer.other_stream():
            x = self.peer.put(self.long)
            for _ in range(50):
                x = -x
            self.expect(-stream(-x), self.long)

    def fault(self) -> None:
        x = self.short.copy()
        x[123_456] = 10
        with np.testing.assert_raises_regex(millrace.RunError, "too loud"):
            millrace.compile(FAULTY)(self.peer.put(x))

    def rate(self, form: Form, x: Array) -> float:
        def seconds() -> float:
            self.peer.wait()
            start = time.perf_counter()
            form(x)
            self.peer.wait()
            return time.perf_counter() - start

        return len(x) / min(seconds() for _ in range(ROUNDS))

    def race(self, job: str, form: Form) -> dict[str, float]:
        stream, x = compiled(job), self.peer.put(self.long)
        if not agree(self.peer.get(stream(x)), self.peer.get(form(x))):
            raise AssertionError("the two sides' outputs differ")
        return {"ours": self.rate(stream, x), "theirs": self.rate(form, x)}

    def by_name(self) -> dict[str, Callable[[], dict[str, float] | None]]:
        return {
            "a whole signal": partial(self.whole, self.short),
            "several signals": partial(self.whole, self.short.reshape(5, -1)),
            "narrow samples": partial(self.whole, (4000 * self.short).astype("i2")),
            "chunks": partial(self.chunks, "decimating FIR"),
            "chunks with state": partial(self.chunks, "eight sections"),
            "out": self.into_out,
            "another CUDA stream": self.in_another_stream,
            "a fault": self.fault,
            **{job: partial(self.race, job, form) for job, form in self.peer.forms().items()},
        }


def main() -> None:
    library, place, megabytes, results = sys.argv[1:]

    def record(name: str, result: str, **more: object) -> None:
        with open(results, "a") as file:
            print(json.dumps({"name": name, "result": result, **more}), file=file)

    peer = (PyTorch if library == "torch" else CuPy)(place == "card")
    if isinstance(peer, PyTorch) and peer.is_on_card and not peer.torch.cuda.is_available():
        record("everything", "skipped", reason="this build of PyTorch cannot use the card")
        return
    for name, trial in Trials(peer, int(megabytes)).by_name().items():
        try:
            record(name, "passed", **(trial() or {}))
        except Exception as error:
            record(name, "failed", reason=f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
