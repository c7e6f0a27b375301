"""What the Python package costs beyond a stream's own work. Prints a Markdown table.

Usage: PYTHONPATH=build/package python3 bench/python/overheads.py
"""

import statistics
import timeit
from collections.abc import Callable

import millrace
import numpy as np

GAIN = "float->float filter Gain { work pop 1 push 1 { push(2 * pop()); } }"


def median_seconds(action: Callable[[], object], calls: int) -> float:
    action()
    return statistics.median(timeit.repeat(action, number=calls, repeat=9)) / calls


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


if __name__ == "__main__":
    main()
