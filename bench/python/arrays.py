#!/usr/bin/env python3
"""Races streams against SciPy and torchaudio on arrays, after comparing their outputs.

Both sides get the same array and return a new one. Designs are made before the timing, and a peer
races in the fastest of its forms. Needs a build in build/, and a Python with SciPy and torchaudio.
"""

import importlib
import importlib.util
import os
import re
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import fft, signal

BENCH = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(BENCH), str(BENCH.parent / "build" / "package")]

import millrace  # noqa: E402
from harness import option_parser, race  # noqa: E402
from jobs import DECIMATOR, LOG_MEL, RATE, RESAMPLER, SECTIONS, Array, Form, agree, mel_weights  # noqa: E402

FRAMES_IN_A_BLOCK = 1024


class Job(NamedTuple):
    title: str
    source: str
    parameters: dict[str, Any]
    peers: dict[str, Form]
    goal: int
    dtype: str = "f4"

    def compile(self) -> Form:
        stream: Form = millrace.compile("import dsp;" + self.source, **self.parameters)
        return stream


def decimator(count: int, factor: int) -> Job:
    taps = signal.firwin(count, 1 / factor).astype("f4")
    peers: dict[str, Form] = {"upfirdn": lambda x: signal.upfirdn(taps, x, 1, factor)}
    title = f"FIR of {count} taps, decimating by {factor}"
    return Job(title, DECIMATOR, {"taps": taps, "factor": factor}, peers, 10)


def sections(title: str, sos: Array, dtype: str = "f4") -> Job:
    source = SECTIONS.replace("TYPE", "float" if dtype == "f4" else "double")
    peers: dict[str, Form] = {"sosfilt": partial(signal.sosfilt, sos.astype(dtype))}
    return Job(f"Eight sections, {title}", source, {"sos": sos.ravel()}, peers, 5, dtype)


def resampler(up: int, down: int) -> Job:
    """With the filter that resample_poly would design by itself."""
    taps = signal.firwin(20 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 5.0))
    peer = partial(signal.resample_poly, up=up, down=down, window=taps.astype("f4"))
    parameters = {"up": up, "down": down, "taps": taps}
    return Job(f"Resampling by {up}/{down}", RESAMPLER, parameters, {"resample_poly": peer}, 5)


def in_blocks(form: Form, size: int, hop: int, x: Array) -> Array:
    """Keeps a peer's intermediate arrays in the cache."""
    starts = range(0, len(x) - size + 1, FRAMES_IN_A_BLOCK * hop)
    length = (FRAMES_IN_A_BLOCK - 1) * hop + size
    return np.concatenate([form(x[start : start + length]) for start in starts])


def log_mel(size: int, hop: int, bands: int) -> Job:
    window, weights = signal.get_window("hann", size).astype("f4"), mel_weights(size, bands)

    def with_scipy(x: Array) -> Array:
        frames = np.lib.stride_tricks.sliding_window_view(x, size)[::hop]
        spectra = fft.rfft(frames * window, workers=len(os.sched_getaffinity(0)))
        return 10 * np.log10(np.maximum((spectra.real**2 + spectra.imag**2) @ weights, 1e-10))

    peers: dict[str, Form] = {"SciPy": with_scipy}
    if importlib.util.find_spec("torchaudio"):
        torch, torchaudio = map(importlib.import_module, ["torch", "torchaudio"])
        slaney = {"norm": "slaney", "mel_scale": "slaney"}
        features = torch.nn.Sequential(
            torchaudio.transforms.MelSpectrogram(
                RATE, size, hop_length=hop, n_mels=bands, center=False, **slaney
            ),
            torchaudio.transforms.AmplitudeToDB(),
        )
        peers["torchaudio"] = lambda x: features(torch.from_numpy(x)).numpy().T
    peers |= {f"{name} in blocks": partial(in_blocks, f, size, hop) for name, f in peers.items()}
    parameters = {"rate": RATE, "size": size, "hop": hop, "bands": bands}
    return Job(f"Log-mel, {bands} bands of {size} every {hop}", LOG_MEL, parameters, peers, 5)


def list_jobs() -> Iterator[Job]:
    yield from (decimator(*case) for case in [(128, 8), (64, 4), (255, 10), (31, 2)])
    low_pass = signal.butter(16, 0.2, output="sos")
    yield sections("low-pass", low_pass)
    yield sections("narrow low-pass", signal.butter(16, 0.02, output="sos"))
    yield sections("elliptic band-pass", signal.ellip(8, 1, 80, [0.1, 0.2], "band", output="sos"))
    yield sections("low-pass, in doubles", low_pass, "f8")
    yield from (resampler(*case) for case in [(2, 3), (3, 2), (147, 160), (160, 441)])
    yield from (log_mel(*case) for case in [(400, 160, 80), (1024, 256, 128)])


def seconds_of(form: Form, x: Array, pause: float) -> float:
    """The pause lets the threads of the side before stop spinning."""
    time.sleep(pause)
    start = time.perf_counter()
    form(x)
    return time.perf_counter() - start


def race_job(job: Job, x: Array, rounds: int) -> str:
    stream, x = job.compile(), x.astype(job.dtype)
    for name, peer in job.peers.items():
        if not agree(stream(x), peer(x)):
            sys.exit(f"{job.title}: the output differs from that of {name}")
    pause = 0.2 if len(job.peers) > 1 else 0
    forms = [stream, *job.peers.values()]
    ours, *theirs = race(rounds, [partial(seconds_of, form, x, pause) for form in forms])
    best, name = min(zip(theirs, job.peers, strict=True))
    rates = f"{len(x) / ours / 1e6:.0f} | {len(x) / best / 1e6:.0f}"
    return f"| {job.title} | {rates} | {best / ours:.1f}× | {job.goal}× | {name} |"


def main() -> None:
    parser = option_parser(__doc__, rounds=5, has_only=True, has_millrace=False)
    parser.add_argument("--samples", type=int, default=1 << 24)
    options = parser.parse_args()
    x = np.random.default_rng(1).standard_normal(options.samples, "f4")
    absent = "" if importlib.util.find_spec("torchaudio") else " **torchaudio is not installed.**"
    print(
        f"{len(x):,} samples, {len(os.sched_getaffinity(0))} cores, SciPy {scipy.__version__}.{absent}\n"
    )
    print("| M samples/s | Millrace | Peer | Ratio | Goal | The peer's fastest form |")
    print("|---|---|---|---|---|---|")
    for job in list_jobs():
        if re.search(options.only, job.title):
            print(race_job(job, x, options.rounds), flush=True)


if __name__ == "__main__":
    main()
