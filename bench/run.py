#!/usr/bin/env python3
"""Prints the host's speed, start-up time and memory, each beside its baseline or bound.

Needs a build in build/, PoCL, VOLK and GNU time. MIT's programs are included if STREAMIT_REPO
names a git clone of https://github.com/bthies/streamit.
"""

import functools
import json
import os
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import HERE, Harness, option_parser, race
from programs import ASPLOS, MEGABYTE, Program, fetch, list_programs

WITHOUT_OPENCL = ["env", "OCL_ICD_VENDORS=/nonexistent"]
COMPUTE_BOUND = {"channelvocoder": 96, "filterbank": 32, "fm": 256, "serpent_full": 1024}  # MB


class Bench(Harness):
    def fir(self) -> None:
        self.run(self.millrace, HERE / "fir.str", "-o", "program")
        self.run(
            "cc", "-O3", "-march=native", HERE / "volk_fir.c", "-o", "volk_fir", "-lvolk", "-lm"
        )
        self.make_input("float", 1)
        self.run("./program", "--output", "ours.bin")
        self.run("./volk_fir", "in.bin", "theirs.bin")
        self.check_outputs("float")

        # VOLK gets the best of its implementations, each chosen through its own configuration file.
        self.make_input("float", 8)
        configuration = self.folder / "volk" / "volk_config"
        configuration.parent.mkdir()

        def volk(implementation: str) -> float:
            configuration.write_text(f"volk_32f_x2_dot_prod_32f generic {implementation}\n")
            return float(
                self.run(
                    *self.one_core,
                    "env",
                    f"VOLK_CONFIGPATH={self.folder}",
                    "./volk_fir",
                    "in.bin",
                    "/dev/null",
                )
            )

        best = min(
            self.run("./volk_fir").split(), key=lambda name: min(volk(name) for _ in range(3))
        )
        megabytes = 128
        self.make_input("float", megabytes)
        sides: list[Callable[[], float]] = [lambda: volk(best), lambda: self.steady_seconds("host")]
        sides.append(lambda: self.steady_seconds("host", all_cores=True))
        theirs, ours, together = (megabytes * MEGABYTE / 4e6 / t for t in race(self.rounds, sides))
        print("128-tap FIR, M items/s")
        print(f"  VOLK ({best}), one core: {theirs:.0f}")
        print(f"  Millrace, one core: {ours:.0f}, {ours / theirs:.1f}x (goal: 2x)")
        print(f"  Millrace, {len(os.sched_getaffinity(0))} cores: {together:.0f}")

    def peak_megabytes(self, *options: str) -> float:
        words = ["./program", "--output", "/dev/null", *options]
        self.run("time", "--format=%M", "--output=peak", *words)
        return int((self.folder / "peak").read_text()) / 1024

    def memory(self) -> None:
        peaks = []
        for megabytes in [100, 1024]:
            self.make_input("float", megabytes)
            peaks.append(self.peak_megabytes())
        print(
            f"  peak memory: {peaks[0]:.0f} MB on 100 MB of input, {peaks[1]:.0f} MB on 1 GB (bound: 512)\n"
        )

    def radio(self) -> None:
        """The README's, on ten seconds of a signal."""
        readme = (HERE.parent / "README.md").read_text()
        (self.folder / "radio.str").write_text(readme.split("```streamit\n")[1].split("```")[0])
        formats = ["--input-format", "cu8", "--output-format", "wav", "--output-rate", "48000"]
        self.run(self.millrace, "radio.str", *formats, "-o", "program")
        self.make_input("float", 48)
        first = ["./program", "--input", "in.bin", "--output", "/dev/null", "-i", "1"]
        start = statistics.median(self.wall_seconds(*first) for _ in range(21))
        peak = self.peak_megabytes("--input", "in.bin")
        print(f"The README's radio starts in {start * 1e3:.1f} ms (bound: 20)", end="")
        print(f" and takes {peak:.0f} MB (bound: 30)\n")

    def first_outputs(self, source: list[str]) -> tuple[float, float]:
        """The seconds of --run with an empty cache, and then with nothing changed."""
        shutil.rmtree(self.folder / "cache", ignore_errors=True)
        words = [*WITHOUT_OPENCL, str(self.millrace), "program.str", "--run", "--", *source]
        cold = self.wall_seconds(*words)
        return cold, statistics.median(self.wall_seconds(*words) for _ in range(3))

    def speeds(self, program: Program, source: list[str]) -> tuple[float, float, float]:
        """The host's M items/s on one core, and its gains over PoCL on one core and on all."""
        self.run(self.millrace, "program.str", "-o", "program")
        brief = source if program.input else ["-i", "1000"]
        self.run("./program", *brief, "--device", "host", "--output", "ours.bin")
        self.run("./program", *brief, "--device", "cpu", "--output", "theirs.bin")
        # The vocoder magnifies rounding, so its outputs agree only under --strict-float.
        if program.output:
            self.check_outputs(program.output)
        self.make_input(program.input, program.megabytes or 256 * bool(program.input))
        sides = [
            functools.partial(self.steady_seconds, device, *source, all_cores=all_cores)
            for all_cores in [False, True]
            for device in ["host", "cpu"]
        ]
        host, pocl, all_host, all_pocl = race(self.rounds, [*sides])
        stats = json.loads((self.folder / "stats.json").read_text())
        items = stats["items_in"] or stats["items_out"]
        return items / 1e6 / host, pocl / host, all_pocl / all_host

    def programs(self, only: str) -> None:
        print("                   cold s  again s  M items/s  one core  all cores")
        gains = []
        for program, text in list_programs(HERE.parent):
            if not re.search(only, program.name):
                continue
            (self.folder / "program.str").write_text(text)
            self.make_input(program.input, 1)
            source = ["--input", "in.bin"] if program.input else ["-i", "200000"]
            output = [] if program.output == "text" else ["--output", "/dev/null"]
            cold, again = self.first_outputs([*source * bool(program.input), *output, "-i", "1"])
            line = f"{program.name:17}{cold:8.2f}{again:9.3f}"
            if program.output != "text":
                rate, alone, together = self.speeds(program, source)
                gains.append((alone, together))
                line += f"{rate:11.1f}{alone:9.2f}x{together:10.2f}x"
            print(line, flush=True)
        columns = list(zip(*gains, strict=True))
        print(f"{'geometric mean':44}", *(f"{statistics.geometric_mean(c):9.2f}x" for c in columns))
        print(f"{'least':44}", *(f"{min(c):9.2f}x" for c in columns))
        print(
            "Cold is --run to the first output, with no OpenCL and an empty cache (bounds: 3 s for\n"
            "a sample, 8 s for others); again is the same command once more (0.2 s). The rate is\n"
            "the host's on one core. The ratios are of its speed to that of PoCL's built kernels\n"
            "(goals: a mean of 1x, and none below 0.8x).\n"
        )

    def cores(self) -> None:
        """Compute-bound programs, with sums that stay as they are written."""
        count = len(os.sched_getaffinity(0))
        print(f"{count} cores against one, under --strict-float (goal for two: 1.8x)")
        for program in ASPLOS:
            if program.name not in COMPUTE_BOUND:
                continue
            (self.folder / "program.str").write_text(fetch(program))
            self.run(self.millrace, "program.str", "--strict-float", "-o", "program")
            self.make_input(program.input, COMPUTE_BOUND[program.name])
            run = functools.partial(self.steady_seconds, "host", "--input", "in.bin")
            alone, together = race(self.rounds, [run, functools.partial(run, all_cores=True)])
            print(f"  {program.name:16}{alone / together:5.2f}x", flush=True)


def main() -> None:
    parser = option_parser(__doc__, rounds=3, has_only=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.millrace, Path(folder), options.rounds)
        print(bench.run(bench.millrace, "--devices"))
        if re.search(options.only, "fir"):
            bench.fir()
            bench.memory()
        if re.search(options.only, "radio"):
            bench.radio()
        bench.programs(options.only)
        if "STREAMIT_REPO" in os.environ and re.search(options.only, "cores"):
            bench.cores()


if __name__ == "__main__":
    main()
