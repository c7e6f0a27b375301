#!/usr/bin/env python3
"""Prints how fast the radio's cached input reaches a GPU that costs nothing, by reading threads.

The GPU is an OpenCL CPU device that runs an H100's plan, with its kernels and transfers left out.
Needs a build in build/, and such a device.
"""

import functools
import json
import os
import tempfile
from pathlib import Path

from harness import HERE, Harness, option_parser, race
from programs import MEGABYTE

MOST_THREADS = 8


class Feeding(Harness):
    def seconds(self, threads: int) -> float:
        settings = [f"LD_PRELOAD={self.folder / 'free.so'}", f"MILLRACE_THREADS={threads}"]
        options = ["--device", "cpu", "--output", os.devnull, "--stats=stats.json"]
        self.run("env", *settings, "./radio", *options)
        return float(json.loads((self.folder / "stats.json").read_text())["steady_seconds"])

    def measure(self, megabytes: int) -> None:
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{HERE.parent}"]
        self.run("cc", *flags, HERE / "free_device.c", "-o", "free.so")
        self.run(self.millrace, HERE / "radio.str", "--profile", "nvidia-h100", "-o", "radio")
        self.make_input("float", megabytes)
        most = min(MOST_THREADS, len(os.sched_getaffinity(0)))
        counts = [1 << power for power in range(most.bit_length())]
        times = race(self.rounds, [functools.partial(self.seconds, count) for count in counts])
        print("threads    GB/s   gain")
        for count, seconds in zip(counts, times, strict=True):
            print(f"{count:7}{megabytes * MEGABYTE / 1e9 / seconds:8.2f}{times[0] / seconds:6.2f}x")


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--megabytes", type=int, default=2048)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Feeding(options.millrace, Path(folder), options.rounds).measure(options.megabytes)


if __name__ == "__main__":
    main()
