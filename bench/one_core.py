#!/usr/bin/env python3
"""Races Millrace against Faust and liquid-dsp on one core, after comparing their outputs.

Each peer first tries its forms, options and block sizes, and races in the fastest. Each row also
gives Millrace's share of the core's measured limits. Needs a build in build/, and Debian's faust
and libliquid-dev.
"""

import functools
import itertools
import math
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import HERE, Harness, option_parser, race
from programs import MEGABYTE, agree, read_items

SOURCES = HERE / "one_core"
BLOCKS = [128, 1024, 8192]
FAUST_OPTIONS = ["", "-vec -lv 1 -vs 32", "-vec -lv 1 -vs 512", "-mcd 0"]
C_COMPILER = ["cc", "-O3", "-march=native", "-D_GNU_SOURCE", f"-I{HERE.parent}"]
# Faust's own scripts build with -ffast-math. Its C leaves `min` to the program around it.
FAUST_FLAGS = ["-ffast-math", "-include", "faust/gui/CInterface.h", "-Dmin(a,b)=((a)<(b)?(a):(b))"]
TRIAL_MEGABYTES = 2


class Job(NamedTuple):
    title: str
    top: str  # in jobs.str
    operations: float  # on floats, for each input sample, as the job is written
    liquid: Sequence[str] = ()  # its forms
    faust: Sequence[str] = ()  # ways to write the process
    coefficients: Sequence[float] = ()
    sample_bytes: int = 4
    # A peer starts from zeros, whereas a filter that peeks waits for a whole window. These are the
    # floats that go before a peer's input, and those of its output that then come too early.
    padding: int = 0
    ahead: int = 0


def low_pass(count: int) -> list[float]:
    return [math.sin(0.3 * (i - count / 2 + 0.5)) / (i - count / 2 + 0.5) for i in range(count)]


def fir(count: int) -> Job:
    taps = low_pass(count)
    # Faust takes many minutes to compile thousands of taps.
    faust = [f"fi.fir(({', '.join(map(str, taps))}))"] if count <= 128 else []
    forms = ["firfilt", "fftfilt"] if count <= 128 else ["fftfilt"]
    return Job(f"FIR, {count:,} taps", "Fir", 2 * count, forms, faust, taps, ahead=count - 1)


def sections(count: int) -> Job:
    rows = [[0.2, 0.1, 0.2, -1.6 * math.cos(0.5 + 0.1 * i), 0.64] for i in range(count)]
    faust = [
        " : ".join(f"fi.{form}({', '.join(map(str, row))})" for row in rows)
        for form in ["tf2", "tf22t"]
    ]
    title = f"{count} biquads" if count > 1 else "A biquad"
    return Job(title, "Sections", 9 * count, ["iirfilt"], faust, list(itertools.chain(*rows)))


COMPRESS = """_ <: _ * (abs : follow ~ _ : *(4) : max(1) : pow(_, -0.75)) with {
    follow(level, x) = level + select2(x > level, 0.001, 0.01) * (x - level);
}"""
REVERBERATE = """_ <: comb(1116), comb(1188), comb(1277), comb(1356) :> _ with {
    comb(length) = + ~ (@(length - 1) : *(0.7));
}"""
JOBS = [
    *map(fir, [16, 128, 4096]),
    Job("Decimate IQ by 10", "Decimate", 51.2, ["firdecim"], [], low_pass(128), 8, 6, 26),
    Job("Interpolate by 4", "Interpolate", 256, ["firinterp"], [], low_pass(128), ahead=127),
    *map(sections, [1, 8]),
    Job("FM discriminator", "Discriminate", 7, ["freqdem"], sample_bytes=8),
    Job("FFT of 1,024", "Transform", 50, ["fft"], sample_bytes=8),
    Job("Compressor", "Compress", 9, faust=[COMPRESS]),
    Job("Four combs", "Reverberate", 11, faust=[REVERBERATE]),
]


class OneCore(Harness):
    def build_faust(self, job: Job) -> list[list[str]]:
        """Returns the command of each form."""
        commands = []
        for number, (process, options) in enumerate(itertools.product(job.faust, FAUST_OPTIONS)):
            (self.folder / "job.dsp").write_text(f'import("stdfaust.lib");\nprocess = {process};\n')
            self.run(
                "faust", "-lang", "c", "-cn", "job", *options.split(), "job.dsp", "-o", "job.c"
            )
            flags = [*FAUST_FLAGS, "-o", f"faust{number}"]
            self.run(*C_COMPILER, *flags, "job.c", SOURCES / "faust.c", SOURCES / "main.c", "-lm")
            commands.append([f"./faust{number}", options or "scalar"])
        return commands

    def time_peer(self, command: list[str]) -> float:
        return float(self.run(*self.one_core, *command))

    def fastest(self, forms: list[list[str]]) -> list[str]:
        self.make_input("float", TRIAL_MEGABYTES)
        commands = [[*form, str(block)] for form in forms for block in BLOCKS]
        return min(commands, key=lambda command: min(self.time_peer(command) for _ in range(3)))

    def compare(self, job: Job, command: list[str]) -> None:
        self.make_input("float", 1)
        self.run("./program", "--input", "in.bin", "--output", "ours.bin")
        signal = self.folder / "in.bin"
        signal.write_bytes(bytes(4 * job.padding) + signal.read_bytes())
        self.run(*command, "theirs.bin")
        # The two discriminators give different angles for the zero before the first sample.
        ours = read_items("float", self.folder / "ours.bin")[1:]
        theirs = read_items("float", self.folder / "theirs.bin")[1 + job.ahead :]
        count = min(len(ours), len(theirs))
        if count < 0.6 * len(ours) or not agree("float", ours[:count], theirs[:count]):
            sys.exit(f"{job.title}: the output of {command[:2]} differs from ours")

    def row(self, job: Job, megabytes: int) -> str:
        (self.folder / "coefficients.txt").write_text("".join(f"{c}\n" for c in job.coefficients))
        count = ["-D", f"count={len(job.coefficients)}"] if job.coefficients else []
        self.run(self.millrace, SOURCES / "jobs.str", "--top", job.top, *count, "-o", "program")
        forms = {"faust": self.build_faust(job), "liquid": [["./liquid", f] for f in job.liquid]}
        peers = {name: self.fastest(each) for name, each in forms.items() if each}
        for command in peers.values():
            self.compare(job, command)

        self.make_input("float", megabytes)
        sides = [functools.partial(self.steady_seconds, "host", "--input", "in.bin")]
        sides += [functools.partial(self.time_peer, command) for command in peers.values()]
        samples = megabytes * MEGABYTE / job.sample_bytes
        ours, *theirs = (samples / seconds for seconds in race(self.rounds, [*sides]))
        rates = dict(zip(peers, theirs, strict=True))
        limits = [self.run(*self.one_core, "./limits").split() for _ in range(self.rounds)]
        arithmetic, memory = (max(float(each[i]) for each in limits) for i in range(2))
        cells = [
            job.title,
            f"{ours / 1e6:.0f}",
            *(f"{rates[name] / 1e6:.0f}" if name in rates else "" for name in forms),
            f"{ours / max(theirs):.2f}×",
            f"{ours * job.operations / arithmetic:.0%} of {arithmetic / 1e9:.0f} GFLOP/s",
            f"{ours * job.sample_bytes / memory:.0%} of {memory / 1e9:.1f} GB/s",
            "; ".join(" ".join(command[1:]) for command in peers.values()),
        ]
        return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = option_parser(__doc__, rounds=3, has_only=True)
    parser.add_argument("--megabytes", type=int, default=128, help="of input")
    options = parser.parse_args()
    print("| M samples/s | Millrace | Faust | liquid-dsp | Ratio | Arithmetic | Memory | Forms |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        bench = OneCore(options.millrace, Path(folder), options.rounds)
        bench.run(*C_COMPILER, SOURCES / "limits.c", "-o", "limits")
        sources = [SOURCES / "liquid.c", SOURCES / "main.c"]
        bench.run(*C_COMPILER, *sources, "-o", "liquid", "-lliquid", "-lm")
        for job in JOBS:
            if re.search(options.only, job.title):
                print(bench.row(job, options.megabytes), flush=True)


if __name__ == "__main__":
    main()
