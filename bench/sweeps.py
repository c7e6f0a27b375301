#!/usr/bin/env python3
"""Doubles one size of each family of programs, over a thousandfold range, and looks for cliffs.

A cliff is a doubling that costs more than twice what its work explains, in run time or in compile
time. Programs run on one core, and their outputs are checked against NumPy. The exit status is 1
if there is a cliff or a failure.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from chart import Curve, draw_curves
from harness import HERE, Harness
from sweep_families import DEFINITIONS, GENERAL, Family, Samples
from sweep_linear import LINEAR

FAMILIES = [*GENERAL, *LINEAR]

CLIFF = 2
MOST_ITEMS = 1 << 25
WORK_IN_A_RUN = 1 << 27
FEWEST_SPANS = 8  # in a run, so that its start and end do not count for much
CHECKED_ITEMS = 1 << 14  # beyond the first two spans
FILE_TYPES = {"float": np.float32, "complex": np.complex64, "int": np.uint8}

# Linux counts a parent's memory in its child's peak, so a small process starts each command.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class StepError(Exception):
    pass


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Result(NamedTuple):
    size: int
    build: Cost
    nanoseconds: float  # for each input item
    megabytes: float
    kernels: int  # that ran


def make_input(family: Family, count: int) -> Samples:
    draw = np.random.default_rng(1)
    if family.item == "int":
        return draw.integers(256, size=count, dtype=np.uint8)
    floats = draw.random(count * (2 if family.item == "complex" else 1), np.float32) * 2 - 1
    return floats.view(FILE_TYPES[family.item])


class Sweeper:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.harness = Harness(options.millrace.resolve(), folder, options.rounds)

    def measure(self, step: str, *words: str | Path) -> Cost:
        """The time and peak memory of a command and its children."""
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-S", "-c", LAUNCHER, *words],
            cwd=self.folder,
            env=self.harness.environment,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            try:
                report, _ = process.communicate(timeout=self.options.limit)
            except subprocess.TimeoutExpired:
                raise StepError(f"{step} took over {self.options.limit:g} s") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise StepError(f"{step} failed")
        cpu_seconds, kilobytes = map(float, report.split())
        seconds = cpu_seconds if self.options.cpu_time else time.perf_counter() - start
        return Cost(seconds, kilobytes / 1024)

    def build(self, family: Family, size: int) -> Cost:
        item = family.item
        (self.folder / "program.str").write_text(
            f"""import dsp;
            void->void pipeline Top {{
                add FileReader<{item}>("in.bin");
                add Swept({size});
                add FileWriter<{item}>("out.bin");
            }}
            {item}->{item} pipeline Swept(int n) {{ {family.source} }}
            {DEFINITIONS}"""
        )
        words = ["program.str", "-o", "program"]
        words += ["--input-format", "u8", "--output-format", "u8"] if item == "int" else []
        words += ["--profile", self.options.profile] if self.options.profile else []
        return self.measure("the build", self.harness.millrace, *words)

    def run(self, *words: str) -> Cost:
        device = ["--device", self.options.device, "--stats=stats.json"]
        return self.measure("the run", *self.harness.one_core, "./program", *device, *words)

    def check(self, family: Family, size: int, items: Samples) -> None:
        items = items[: 2 * family.span(size) + CHECKED_ITEMS]
        items.tofile(self.folder / "start.bin")
        self.run("--input", "start.bin")
        exact = items.astype(np.result_type(items, np.int64))
        expected = family.expect(exact, size).ravel()
        output = np.fromfile(self.folder / "out.bin", items.dtype)[: len(expected)]
        error = abs(output - expected[: len(output)])
        # A plain sum of millions of floats is itself wrong in the third digit.
        margin = (1e-3 + 1e-8 * size) * abs(expected).max()
        if 2 * len(output) < len(expected) or not (error <= margin).all():
            raise StepError("the output is wrong")

    def sample(self, family: Family, size: int, items: Samples) -> Result:
        build = self.build(family, size)
        self.check(family, size, items)
        count = max(int(WORK_IN_A_RUN / family.work(size)), FEWEST_SPANS * family.span(size))
        items[:count].tofile(self.folder / "in.bin")
        times = []
        for _ in range(self.options.rounds):
            cost = self.run("--output", "/dev/null")
            stats = json.loads((self.folder / "stats.json").read_text())
            times.append(cost.seconds if self.options.cpu_time else stats["steady_seconds"])
        kernels = sum(kernel["launches"] > 0 for kernel in stats["kernels"])
        return Result(size, build, min(times) / len(items[:count]) * 1e9, cost.megabytes, kernels)


def find_cliffs(family: Family, before: Result, after: Result) -> list[str]:
    """Where sizes were skipped, the whole step is held to the bound of one doubling."""
    growths = {
        "run": (after.nanoseconds / before.nanoseconds, family.work),
        "build": (after.build.seconds / before.build.seconds, family.text),
    }
    excesses = {
        step: growth * explain(before.size) / explain(after.size)
        for step, (growth, explain) in growths.items()
    }
    return [f"{step} {excess:.1f}×" for step, excess in excesses.items() if excess > CLIFF]


def sweep(sweeper: Sweeper, family: Family, problems: list[str]) -> list[Result]:
    items = make_input(family, MOST_ITEMS)
    results: list[Result] = []
    for size in sweeper.options.sizes or family.sizes:
        try:
            result = sweeper.sample(family, size, items)
        except StepError as error:
            problems.append(f"{family.name} at {size:,}: {error}")
            print(f"| {family.name} | {size:,} | | | | | | {error} |", flush=True)
            break
        cliffs = find_cliffs(family, results[-1], result) if results else []
        problems += [f"{family.name} at {size:,}: {cliff}" for cliff in cliffs]
        results.append(result)
        print(
            f"| {family.name} | {size:,} | {result.nanoseconds:.2f} | {result.megabytes:.0f} "
            f"| {result.kernels} | {result.build.seconds:.1f} | {result.build.megabytes:.0f} "
            f"| {', '.join(cliffs)} |",
            flush=True,
        )
    return results


def curve_of(family: Family, results: list[Result]) -> Curve:
    return Curve(
        family.name,
        [result.size for result in results],
        [result.nanoseconds / family.work(result.size) for result in results],
        [result.build.seconds for result in results],
    )


def read_options() -> argparse.Namespace:
    names = [family.name for family in FAMILIES]
    parser = argparse.ArgumentParser(description=__doc__, epilog="Families: " + ", ".join(names))
    add = parser.add_argument
    add("families", nargs="*", metavar="FAMILY", help="the default is all")
    add("--sizes", type=int, nargs="+", help="in place of each family's own")
    add("--millrace", type=Path, default=HERE.parent / "build" / "millrace")
    add("--device", default="host")
    add("--profile", help="to build for, in place of the default ones")
    add("--rounds", type=int, default=3, help="runs of each program, of which the best counts")
    add("--limit", type=float, default=60, help="seconds for one build or run")
    add("--cpu-time", action="store_true", help="in place of wall time, for a busy machine")
    add("--plot", type=Path, metavar="SVG")
    options = parser.parse_args()
    for name in set(options.families) - set(names):
        parser.error(f"there is no family '{name}'")
    options.families = options.families or names
    return options


def main() -> None:
    options = read_options()
    print("| Family | Size | Run, ns an item | MB | Kernels | Build, s | MB | Beyond its work |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    problems: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        sweeper = Sweeper(options, Path(folder))
        curves = [
            curve_of(family, sweep(sweeper, family, problems))
            for family in FAMILIES
            if family.name in options.families
        ]
    if options.plot:
        options.plot.write_text(draw_curves([curve for curve in curves if len(curve.sizes) > 1]))
    print("", *(problems or ["No cliffs."]), sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
