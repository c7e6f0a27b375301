#!/usr/bin/env python3
"""Doubles one size of each family of programs, over a thousandfold range, and looks for cliffs.

A cliff is a doubling that costs more than twice what its work explains, in run time or in compile
time. Compile time is CPU time, since each core builds a program at once. Runs then take turns on
one core. Outputs are checked against NumPy. The exit status is 1 if there is a cliff or a failure.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from chart import Curve, draw_curves
from harness import Harness, option_parser
from sweep_families import DEFINITIONS, GENERAL, Family, Samples
from sweep_linear import LINEAR

FAMILIES = [*GENERAL, *LINEAR]

CLIFF = 2
SUSPECT = 1.5  # a step in run time that is timed again, in case something disturbed it
RETAKES = 5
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
    cpu_seconds: float
    megabytes: float


NO_COST = Cost(0, 0)


@dataclass
class Point:
    """One program of a family, and what has been measured of it."""

    family: Family
    size: int
    folder: Path
    build: Cost = NO_COST
    nanoseconds: float = inf  # for each input item, in the best run
    megabytes: float = 0
    kernels: int = 0  # that ran
    error: str = ""


@cache
def make_input(item: str) -> Samples:
    draw = np.random.default_rng(1)
    if item == "int":
        return draw.integers(256, size=MOST_ITEMS, dtype=np.uint8)
    floats = draw.random(MOST_ITEMS * (2 if item == "complex" else 1), np.float32) * 2 - 1
    return floats.view(FILE_TYPES[item])


def run_excess(before: Point, after: Point) -> float:
    """Where sizes were skipped, the whole step is held to the bound of one doubling."""
    work = before.family.work
    return after.nanoseconds / before.nanoseconds * work(before.size) / work(after.size)


def build_excess(before: Point, after: Point) -> float:
    text = before.family.text
    return after.build.cpu_seconds / before.build.cpu_seconds * text(before.size) / text(after.size)


class Sweeper:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.harness = Harness(options.millrace, folder, options.rounds)

    def measure(self, point: Point, step: str, *words: str | Path) -> Cost:
        """The time and peak memory of a command and its children."""
        with subprocess.Popen(
            [sys.executable, "-S", "-c", LAUNCHER, *words],
            cwd=point.folder,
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
        return Cost(cpu_seconds, kilobytes / 1024)

    def build(self, point: Point) -> None:
        item = point.family.item
        point.folder.mkdir(parents=True)
        (point.folder / "program.str").write_text(
            f"""import dsp;
            void->void pipeline Top {{
                add FileReader<{item}>("in.bin");
                add Swept({point.size});
                add FileWriter<{item}>("out.bin");
            }}
            {item}->{item} pipeline Swept(int n) {{ {point.family.source} }}
            {DEFINITIONS}"""
        )
        words = ["program.str", "-o", "program"]
        words += ["--input-format", "u8", "--output-format", "u8"] if item == "int" else []
        words += ["--profile", self.options.profile] if self.options.profile else []
        point.build = self.measure(point, "the build", self.harness.millrace, *words)

    def check(self, point: Point) -> None:
        family, size = point.family, point.size
        items = make_input(family.item)[: 2 * family.span(size) + CHECKED_ITEMS]
        items.tofile(point.folder / "in.bin")
        self.measure(point, "the run", "./program", "--device", self.options.device)
        exact = items.astype(np.result_type(items, np.int64))
        expected = family.expect(exact, size).ravel()
        output = np.fromfile(point.folder / "out.bin", items.dtype)[: len(expected)]
        error = abs(output - expected[: len(output)])
        # A plain sum of millions of floats is itself wrong in the third digit.
        margin = (1e-3 + 1e-8 * size) * abs(expected).max()
        if 2 * len(output) < len(expected) or not (error <= margin).all():
            raise StepError("the output is wrong")

    def time(self, point: Point) -> None:
        family, size = point.family, point.size
        count = max(int(WORK_IN_A_RUN / family.work(size)), FEWEST_SPANS * family.span(size))
        items = make_input(family.item)[:count]
        source = point.folder.parent / f"{len(items)}.bin"
        if not source.exists():
            items.tofile(source)
        words = ["./program", "--device", self.options.device, "--stats=stats.json"]
        words += ["--input", str(source), "--output", "/dev/null"]
        cost = self.measure(point, "the run", *self.harness.one_core, *words)
        stats = json.loads((point.folder / "stats.json").read_text())
        seconds = cost.cpu_seconds if self.options.cpu_time else stats["steady_seconds"]
        point.nanoseconds = min(point.nanoseconds, seconds / len(items) * 1e9)
        point.megabytes = cost.megabytes
        point.kernels = sum(kernel["launches"] > 0 for kernel in stats["kernels"])

    def sweep(self, family: Family) -> list[Point]:
        folder = self.folder / family.name
        sizes = sorted(set(self.options.sizes or family.sizes))
        points = [Point(family, size, folder / str(size)) for size in sizes]
        make_input(family.item)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            # The largest go first, so that the cores finish together.
            list(pool.map(lambda point: attempt(point, self.build, self.check), points[::-1]))
        for point in points * self.options.rounds:
            attempt(point, self.time)
        for _ in range(RETAKES):
            for before, after in pairwise(working(points)):
                if run_excess(before, after) > SUSPECT:
                    attempt(before, self.time)
                    attempt(after, self.time)
        shutil.rmtree(folder)
        return points


def attempt(point: Point, *steps: Callable[[Point], None]) -> None:
    """A point takes no further steps once one has failed."""
    try:
        for step in [] if point.error else steps:
            step(point)
    except StepError as error:
        point.error = str(error)


def working(points: list[Point]) -> list[Point]:
    return [point for point in points if not point.error]


def report(points: list[Point]) -> list[str]:
    """Prints a row for each point, and gives the failures and cliffs."""
    remarks = {point.size: point.error for point in points}
    for before, after in pairwise(working(points)):
        excesses = {"run": run_excess(before, after), "build": build_excess(before, after)}
        remarks[after.size] = ", ".join(
            f"{step} {excess:.1f}×" for step, excess in excesses.items() if excess > CLIFF
        )
    for point in points:
        figures = (
            f"{point.nanoseconds:.2f} | {point.megabytes:.0f} | {point.kernels} "
            f"| {point.build.cpu_seconds:.1f} | {point.build.megabytes:.0f}"
        )
        cells = [point.family.name, f"{point.size:,}", "| | | |" if point.error else figures]
        print("|", " | ".join([*cells, remarks[point.size]]), "|", flush=True)
    name = points[0].family.name
    return [f"{name} at {size:,}: {remark}" for size, remark in remarks.items() if remark]


def curve_of(points: list[Point]) -> Curve:
    family = points[0].family
    return Curve(
        family.name,
        [point.size for point in points],
        [point.nanoseconds / family.work(point.size) for point in points],
        [point.build.cpu_seconds for point in points],
    )


def read_options() -> argparse.Namespace:
    names = [family.name for family in FAMILIES]
    parser = option_parser(__doc__, rounds=2)
    parser.epilog = textwrap.fill("Families: " + ", ".join(names), break_on_hyphens=False)
    add = parser.add_argument
    add("families", nargs="*", metavar="FAMILY", help="the default is all")
    add("--sizes", type=int, nargs="+", help="in place of each family's own")
    add("--device", default="host")
    add("--profile", help="to build for, in place of the default ones")
    add("--limit", type=float, default=60, help="seconds for one build or run")
    add("--cpu-time", action="store_true", help="of the runs too, for a busy machine")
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
    curves: list[Curve] = []
    with tempfile.TemporaryDirectory() as folder:
        sweeper = Sweeper(options, Path(folder))
        for family in FAMILIES:
            if family.name not in options.families:
                continue
            points = sweeper.sweep(family)
            problems += report(points)
            if len(working(points)) > 1:
                curves.append(curve_of(working(points)))
    if options.plot:
        options.plot.write_text(draw_curves(curves))
    print("", *(problems or ["No cliffs."]), sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
