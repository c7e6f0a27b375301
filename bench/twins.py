#!/usr/bin/env python3
"""Races filters that have state or dynamic rates (bench/state/) against plain C loops.

Needs a build in build/.
"""

import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import HERE, Harness, option_parser, race
from programs import MEGABYTE

STATE = HERE / "state"


class Job(NamedTuple):
    stream: str
    file: str
    signal: str
    output: str = "float"
    is_worst_case: bool = False  # reported apart from the mean


JOBS = [
    Job("Oscillator", "independent", "Noise"),
    Job("Whitening", "independent", "Bits", "int"),
    Job("Dither", "independent", "Noise"),
    Job("CIC", "affine", "Coded", "int"),
    Job("Scrambler", "affine", "Bits", "int"),
    Job("RunningCRC", "affine", "Bits", "int"),
    Job("Notch", "affine", "Noise"),
    Job("DCBlocker", "affine", "Noise"),
    Job("RunningRMS", "affine", "Swell"),
    Job("FMModulator", "affine", "Noise"),
    Job("Combs", "affine", "Noise"),
    Job("AGC", "forgetful", "Swell"),
    Job("Compressor", "forgetful", "Swell"),
    Job("PLL", "forgetful", "Tone"),
    Job("Costas", "forgetful", "QPSK"),
    Job("Viterbi", "forgetful", "Coded", "int"),
    Job("Correlator", "dynamic", "Noise"),
    Job("Trigger", "dynamic", "Symbols", "int"),
    Job("Timing", "dynamic", "Symbols"),
    Job("Deframer", "dynamic", "Frames", "int"),
    Job("PLL", "forgetful", "Noise", is_worst_case=True),
    Job("Toggle", "forgetful", "Bits", "int", is_worst_case=True),
    Job("Gate", "dynamic", "Noise", is_worst_case=True),
]


class Bench(Harness):
    def build_twins(self) -> None:
        """Outputs are compared with the build that fuses no multiply-add, as the source has it."""
        words = [
            "cc",
            "-O3",
            "-march=native",
            "-fno-math-errno",
            "-D_GNU_SOURCE",
            f"-I{HERE.parent}",
        ]
        self.run(*words, *STATE.glob("*.c"), "-lm", "-o", "twin")
        self.run(*words, "-ffp-contract=off", *STATE.glob("*.c"), "-lm", "-o", "exact_twin")

    def make_signal(self, name: str) -> bytes:
        """A megabyte of it."""
        path = self.folder / f"{name}.bin"
        if not path.exists():
            words = ["--top", name, "--run", "-i", str(MEGABYTE // 4), "--output"]
            self.run(self.millrace, STATE / "signals.str", *words, path)
        return path.read_bytes()[:MEGABYTE]

    def measure(self, job: Job, megabytes: int) -> tuple[float, float]:
        """M scalars of input a second: ours, and the twin's."""
        self.run(self.millrace, STATE / f"{job.file}.str", "--top", job.stream, "-o", "program")
        signal = self.make_signal(job.signal)
        (self.folder / "in.bin").write_bytes(signal)
        self.run("./program", "--input", "in.bin", "--output", "ours.bin")
        self.run("./exact_twin", job.stream, "in.bin", "theirs.bin")
        self.check_outputs(job.output)
        (self.folder / "in.bin").write_bytes(signal * megabytes)

        def ours() -> float:
            self.run(
                "./program", "--input", "in.bin", "--output", "/dev/null", "--stats=stats.json"
            )
            return float(json.loads((self.folder / "stats.json").read_text())["steady_seconds"])

        def twin() -> float:
            return float(self.run("./twin", job.stream, "in.bin", "/dev/null"))

        first, second = (megabytes * MEGABYTE / 4e6 / t for t in race(self.rounds, [ours, twin]))
        return first, second


def main() -> None:
    parser = option_parser(__doc__, rounds=3, has_only=True)
    parser.add_argument("--megabytes", type=int, default=256, help="of input")
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.millrace, Path(folder), options.rounds)
        bench.build_twins()
        print(f"{'M scalars/s':24}{'Millrace':>9}{'C':>7}{'ratio':>8}")
        for job in JOBS:
            if not re.search(options.only, job.stream):
                continue
            ours, twin = bench.measure(job, options.megabytes)
            ratios += [ours / twin] * (not job.is_worst_case)
            title = f"{job.stream} on {job.signal}"
            remark = "  (not in the mean)" * job.is_worst_case
            print(f"{title:24}{ours:9.0f}{twin:7.0f}{ours / twin:7.2f}x{remark}", flush=True)
    if ratios:
        print(f"Geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
