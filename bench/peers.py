#!/usr/bin/env python3
"""Prints Millrace's speed beside GNU Radio's and FFTW's, after comparing their outputs.

Each peer first tries its ordinary configurations, and races in the fastest. Needs a build in build/
and Debian's gnuradio and libfftw3-dev. MIT's FFT is included if STREAMIT_REPO names a git clone of
https://github.com/bthies/streamit.
"""

import argparse
import cmath
import functools
import itertools
import math
import os
import random
import re
import sys
import tempfile
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from chart import Bar, draw_chart
from harness import HERE, Harness, option_parser, race
from programs import ASPLOS, MEGABYTE, agree, fetch, read_items
from top_blocks import tune_volk

# A job's rates, and those of its OpenCL kernels: this build's first, then any earlier ones'.
Row = tuple[Bar, list[float]]

BUFFERS = [0, 256 << 10, 1 << 20]
FFT_SIZES = [256, 400, 1009, 1536, 4096, 65536]


class Job(NamedTuple):
    name: str
    title: str
    forms: list[str]
    goal: float
    sample_bytes: int = 4
    ahead: int = 0  # outputs that GNU Radio makes from the zeros before the input
    signal: str = "noise"  # what the input holds, as `Peers.fill` names it


FILTERS = ["fir", "fft", "fft2", "fft4", "fft8"]
JOBS = [
    Job("radio", "Broadcast FM", ["xlating", "rotator", "rotator-fft"], 3, 8, 28, "station"),
    Job("fir", "FIR, 128 taps", FILTERS, 3, ahead=127),
    Job("fir", "The same, bursts", FILTERS, 2, ahead=127, signal="bursts"),
    Job("fir", "The same, fading out", FILTERS, 1, ahead=127, signal="fades"),
    Job("ring", "The same, ring buffer", FILTERS, 3),
    Job("long_fir", "FIR, 4,096 taps", FILTERS[1:4], 1, ahead=4095),
    Job("spectrum", "Power spectrum", ["fft"], 2, 8),
]


def make_station() -> bytes:
    """A fiftieth of a second of a tone on a carrier 250 kHz off centre, which repeats seamlessly."""
    turns = (5 * i / 48 + 6 * math.sin(2 * math.pi * i / 2400) for i in range(48000))
    samples = [cmath.exp(2j * math.pi * turn) for turn in turns]
    return array("f", (part for each in samples for part in (each.real, each.imag))).tobytes()


def make_bursts() -> bytes:
    """Bursts of noise and silent gaps by turns, each of 1,000 to 9,000 samples."""
    draw = random.Random(1)
    gains = [turn % 2 for turn in range(80) for _ in range(draw.randrange(1000, 9000))]
    return array("f", (gain and draw.uniform(-1, 1) for gain in gains)).tobytes()


def make_fades() -> bytes:
    """Noise that fades from full scale to 2^-150, so that a sixth of it is denormal."""
    draw, length = random.Random(1), 400000
    return array(
        "f", (draw.uniform(-1, 1) * 2 ** (-150 * i / length) for i in range(length))
    ).tobytes()


class Peers(Harness):
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        super().__init__(options.millrace, folder, options.rounds)
        self.python, self.megabytes = options.python, options.megabytes
        self.compilers = {"program": self.millrace}
        self.compilers |= {f"before{i}": path.resolve() for i, path in enumerate(options.before)}
        self.environment |= {"VOLK_CONFIGPATH": str(folder), "HOME": str(folder)}

    def build(self, source: str | Path) -> None:
        for program, compiler in self.compilers.items():
            self.run(compiler, source, "-o", program)

    def race_peer(self, peer: Callable[[], float], all_cores: bool) -> list[float]:
        """The best times of the peer, of the host, and of each build's OpenCL kernels."""
        ours = functools.partial(self.steady_seconds, all_cores=all_cores)
        sides = [
            functools.partial(ours, device, "--input", "in.bin", program=program)
            for device, program in [("host", "program"), *(("cpu", p) for p in self.compilers)]
        ]
        return race(self.rounds, [peer, *sides])

    def flowgraph(self, job: Job, form: str, buffer: int, *files: str) -> float:
        words = [self.python, HERE / "flowgraphs.py", job.name, form, str(buffer)]
        return float(self.run(*words, *files or ["in.bin"]).split()[-1])

    def fill(self, job: Job, megabytes: int) -> None:
        if job.signal == "noise":
            self.make_input("float", megabytes)
            return
        part = {"station": make_station, "bursts": make_bursts, "fades": make_fades}[job.signal]()
        (self.folder / "in.bin").write_bytes(part * (megabytes * MEGABYTE // len(part)))
        os.sync()

    def compare(self, job: Job, form: str) -> None:
        # GNU Radio loses the digits of denormals, so a signal that fades cannot be compared.
        self.fill(job._replace(signal="noise") if job.signal == "fades" else job, 2)
        self.run("./program", "--device", "host", "--output", "ours.bin")
        # Three samples make the decimators keep the same items. The receivers start differently.
        padding, settled = (bytes(3 * 8), 200) if job.name == "radio" else (b"", 0)
        (self.folder / "padded.bin").write_bytes(padding + (self.folder / "in.bin").read_bytes())
        self.flowgraph(job, form, 0, "padded.bin", "theirs.bin")
        ours = read_items("float", self.folder / "ours.bin")[settled:]
        theirs = read_items("float", self.folder / "theirs.bin")[settled + job.ahead :]
        # Its FFT filter drops the last block.
        count = min(len(ours), len(theirs))
        if count < 0.8 * len(ours) or not agree("float", ours[:count], theirs[:count]):
            sys.exit(f"{job.name}: the two sides' outputs differ")

    def against_gnu_radio(self, job: Job) -> Row:
        tune_volk(self.folder)
        self.build(HERE / f"{job.name}.str")
        self.fill(job, self.megabytes // 4)
        form, buffer = min(
            itertools.product(job.forms, BUFFERS),
            key=lambda choice: min(self.flowgraph(job, *choice) for _ in range(2)),
        )
        self.compare(job, form)
        self.fill(job, self.megabytes)
        times = self.race_peer(lambda: self.flowgraph(job, form, buffer), all_cores=True)
        samples = (self.folder / "in.bin").stat().st_size / job.sample_bytes / 1e6
        peer = f"GNU Radio ({form}, {f'{buffer >> 10} KB' if buffer else 'default'} buffers)"
        theirs, ours, *opencl = (samples / seconds for seconds in times)
        return Bar(job.title, peer, theirs, ours, job.goal), opencl

    def against_fftw(self, title: str, source: str, points: int, sign: int, goal: float) -> Row:
        (self.folder / "program.str").write_text(source)
        self.build("program.str")
        self.run("cc", "-O2", HERE / "fftw_fft.c", "-o", "fftw_fft", "-lfftw3f")

        def fftw(frames: int, output: str = "/dev/null") -> float:
            sizes = map(str, [points, sign, frames])
            return float(self.run(*self.one_core, "./fftw_fft", "in.bin", output, *sizes))

        batches = sorted({max(1, samples // points) for samples in [2048, 8192, 32768]})
        self.make_input("float", 8)
        os.truncate(self.folder / "in.bin", 8 * points * (MEGABYTE // points))
        self.run("./program", "--device", "host", "--input", "in.bin", "--output", "ours.bin")
        fftw(batches[0], "theirs.bin")
        self.check_outputs("float")

        self.make_input("float", self.megabytes)
        samples = points * (self.megabytes * MEGABYTE // 8 // points)
        os.truncate(self.folder / "in.bin", 8 * samples)
        frames = min(batches, key=lambda frames: min(fftw(frames) for _ in range(2)))
        times = self.race_peer(lambda: fftw(frames), all_cores=False)
        theirs, ours, *opencl = (samples / 1e6 / seconds for seconds in times)
        return Bar(title, f"FFTW ({frames} frames a batch)", theirs, ours, goal), opencl


def main() -> None:
    parser = option_parser(__doc__, rounds=5, has_only=True)
    parser.add_argument(
        "--before", type=Path, nargs="+", default=[], help="earlier compilers, for more columns"
    )
    parser.add_argument("--python", default="/usr/bin/python3", help="the one with GNU Radio")
    parser.add_argument("--megabytes", type=int, default=1024, help="of input")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the ratios there")
    options = parser.parse_args()
    bars = []
    print(f"{'M samples/s':24}{'Millrace':>9}{'peer':>7}{'ratio':>8}{'goal':>7}{'OpenCL':>8}")
    with tempfile.TemporaryDirectory() as folder:
        peers = Peers(options, Path(folder))
        races = {
            f"{job.name} {job.signal}": functools.partial(peers.against_gnu_radio, job)
            for job in JOBS
        }
        for points in FFT_SIZES:
            source = f"import dsp; complex->complex pipeline Top {{ add FFT({points}); }}"
            races[f"fft {points}"] = functools.partial(
                peers.against_fftw, f"FFT of {points:,}, one core", source, points, -1, 1
            )
        if "STREAMIT_REPO" in os.environ:
            (program,) = (each for each in ASPLOS if each.name == "fft")
            races["fft asplos"] = functools.partial(
                peers.against_fftw, "ASPLOS FFT, one core", fetch(program), 256, 1, 0.35
            )
        for name, run in races.items():
            if re.search(options.only, name):
                bar, opencl = run()
                bars.append(bar)
                kernels = "".join(f"{rate:8.0f}" for rate in opencl)
                print(
                    f"{bar.title:24}{bar.ours:9.0f}{bar.theirs:7.0f}{bar.ours / bar.theirs:7.2f}x"
                    f"{bar.goal:6g}x{kernels}  {bar.peer}",
                    flush=True,
                )
    if options.chart:
        options.chart.write_text(draw_chart(bars))


if __name__ == "__main__":
    main()
