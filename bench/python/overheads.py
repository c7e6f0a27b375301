"""What the Python package costs beyond a stream's own work. Prints a Markdown table.

Usage: PYTHONPATH=build/package python3 bench/python/overheads.py
"""

import statistics
import timeit
from collections.abc import Callable
from functools import partial

import millrace
import numpy as np
from arrays import decimator, resampler, sections
from scipy import signal

GAIN = "float->float filter Gain { work pop 1 push 1 { push(2 * pop()); } }"


def median_seconds(action: Callable[[], object], calls: int) -> float:
    action()
    return statistics.median(timeit.repeat(action, number=calls, repeat=9)) / calls


def print_real_streams() -> None:
    """A call's work is taken from the rate on a long signal."""
    print("\n| Stream | 1,000 samples (µs) | Beyond its work (µs) | Cached `compile` (ms) |")
    print("|---|---|---|---|")
    x = np.random.default_rng(1).standard_normal(1000 * 1000, "f4")
    low_pass = sections("low-pass", signal.butter(16, 0.2, output="sos"))
    for job in [decimator(128, 8), low_pass, resampler(2, 3), resampler(147, 160)]:
        stream = job.compile()
        short = 1e6 * median_seconds(partial(stream, x[:1000]), 200)
        work = 1e6 * median_seconds(partial(stream, x), 1) / 1000
        cached = 1e3 * median_seconds(job.compile, 1)
        print(f"| {job.title} | {short:.1f} | {short - work:.1f} | {cached:.0f} |")


def main() -> None:
    stream, x = millrace.compile(GAIN), np.ones(1000, np.float32)
    room, rows = np.empty_like(x), np.ones((1000, 1000), np.float32)
    narrow = x.astype(np.int16)
    settings = {"rate": 48000, "cutoff": 3000, "count": 127}
    jobs: list[tuple[str, Callable[[], object], int]] = [
        ("NumPy's `2 * x` on 1,000 samples", lambda: 2 * x, 2000),
        ("`stream(x)`, for the same", lambda: stream(x), 2000),
        ("`stream(x, out=y)`", lambda: stream(x, out=room), 2000),
        ("`stream(x)`, from `int16`", lambda: stream(narrow), 2000),
        ("`stream.process(x)`", lambda: stream.process(x), 2000),
        ("`stream(x)`, for 1,000 such signals", lambda: stream(rows), 10),
        ("A cached `compile`", lambda: millrace.compile(GAIN), 3),
        (
            "A cached `compile`, with `import dsp;`",
            lambda: millrace.compile("import dsp;", "LowPass", "auto", flags=(), **settings),
            3,
        ),
    ]
    print("| Call | Median time (µs) |\n|---|---|")
    for name, action, calls in jobs:
        print(f"| {name} | {1e6 * median_seconds(action, calls):,.1f} |")
    print_real_streams()


if __name__ == "__main__":
    main()
