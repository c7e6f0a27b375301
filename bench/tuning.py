#!/usr/bin/env python3
"""Calibrates a device, then checks the predictions and the tuner against measurements.

MIT's programs are included if STREAMIT_REPO names a git clone of https://github.com/bthies/streamit.
"""

import json
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from chart import Point, draw_scatter
from harness import HERE, Harness, option_parser
from programs import Program, list_programs, make_input

MEGABYTES = 256
# The programs of the first folder were among those that the cost model was shaped on. Those of the
# second were written after it was frozen.
SHAPING, HELD_OUT = "shaping", "held_out"


class Tuned(NamedTuple):
    candidates: int
    gain: float
    knobs: str


class Bench(Harness):
    seconds = 0.2  # of a timed run, unless its input ends first

    def __init__(self, millrace: Path, folder: Path, rounds: int, device: str) -> None:
        super().__init__(millrace, folder, rounds)
        self.device = device
        self.lengths: dict[str, int] = {}  # in iterations, by the program's name

    def prepare(self, program: Program, source: str) -> list[str]:
        """Builds the default, and gives the options of a run of the right length."""
        (self.folder / "program.str").write_text(source)
        self.run(self.millrace, "program.str", "--knobs", "none", "-o", "default")
        options = ["--device", self.device]
        if program.input:
            path = self.folder / f"{program.input}.bin"
            if not path.exists():
                make_input(path, program.input, MEGABYTES)
            options += ["--input", path.name]
        if program.name not in self.lengths:
            self.lengths[program.name] = self.find_length(program, options)
        return [*options, "-i", str(self.lengths[program.name])]

    def find_length(self, program: Program, options: list[str]) -> int:
        count = 16
        while True:
            stats = self.stats(program, "default", [*options, "-i", str(count)], "/dev/null")
            if stats["steady_seconds"] > self.seconds * 0.8 or stats["iterations"] < count:
                return count
            count = int(count * min(30, self.seconds / stats["steady_seconds"]))

    def stats(self, program: Program, executable: str, options: list[str], output: str) -> Any:
        # At the last moment, as in calibration: a virtual machine soon gives free pages away, and
        # then takes several times as long to write them.
        if output == "out.bin":
            (self.folder / output).unlink(missing_ok=True)
        words = [f"./{executable}", *options, "--stats=stats.json"]
        if program.output == "text":
            self.run("sh", "-c", f'exec "$@" >{output}', "sh", *words)
        else:
            self.run(*words, "--output", output)
        return json.loads((self.folder / "stats.json").read_text())

    def take_turns(
        self, program: Program, options: list[str], sides: list[tuple[str, str]]
    ) -> list[list[Any]]:
        """The statistics, by side and round. A side is an executable and its output."""
        rounds = [
            [self.stats(program, executable, options, output) for executable, output in sides]
            for _ in range(self.rounds + 1)
        ]
        return [list(column[1:]) for column in zip(*rounds, strict=True)]

    def predict(self, program: Program, source: str) -> list[Point]:
        options = self.prepare(program, source)
        words = ["--knobs", "none", "--predict=json", "-i", str(self.lengths[program.name])]
        document = json.loads(self.run(self.millrace, "program.str", *words))

        def nanoseconds(stats: Any) -> float:
            """Under a dynamic rate, -i counts at the sinks, and a prediction at the reader."""
            count = stats["items_in"] / document["items_per_iteration"] or stats["iterations"]
            return float(1e9 * stats["steady_seconds"] / count)

        sides = self.take_turns(
            program, options, [("default", "out.bin"), ("default", "/dev/null")]
        )
        forecast = document["predictions"][0]
        return [
            Point(program.name, forecast[key], statistics.median(map(nanoseconds, side)))
            for key, side in zip(
                ["ns_per_iteration", "ns_per_iteration_unwritten"], sides, strict=True
            )
        ]

    def tune(self, program: Program, source: str, seconds: int) -> Tuned:
        """A tuning that keeps no knobs gives the default plan, and so is not timed."""
        options = self.prepare(program, source)
        words = ["program.str", "--device", self.device, f"--tune={seconds}", "-o", "tuned"]
        notes = self.run("sh", "-c", 'exec "$@" 2>&1', "sh", self.millrace, *words)
        found = re.search(r"finished after (\d+) candidates?; the best is (.*)", notes)
        if not found or found[2] == "the default":
            return Tuned(int(found[1]) if found else 0, 1, "")
        sides = self.take_turns(
            program, options, [("default", "/dev/null"), ("tuned", "/dev/null")]
        )
        gain = statistics.median(
            default["steady_seconds"] / tuned["steady_seconds"]
            for default, tuned in zip(*sides, strict=True)
        )
        return Tuned(int(found[1]), gain, f"`{found[2]}`")

    def calibrate(self) -> None:
        seconds = self.wall_seconds(self.millrace, "--calibrate", "--device", self.device)
        print(f"Calibrated in {seconds:.0f} s", flush=True)


def median_point(points: Sequence[Point]) -> Point:
    return Point(
        points[0].title,
        statistics.median(point.predicted for point in points),
        statistics.median(point.measured for point in points),
    )


def report_errors(title: str, rows: list[list[Point]]) -> None:
    written, discarded = (
        statistics.median(abs(point.error) for point in side) for side in zip(*rows, strict=True)
    )
    worst = max(
        (max(1 + point.error, 1 / (1 + point.error)), point.title) for row in rows for point in row
    )
    print(
        f"Median error {title}: {written:.0%} to a file, {discarded:.0%} discarded. "
        f"The worst is {worst[1]}, off by {worst[0]:.2f}×.",
        flush=True,
    )


def check_predictions(
    bench: Bench, programs: list[tuple[Program, str]], count: int, plot: Path | None
) -> None:
    """Calibrating and measuring take turns, since a shared machine's speed drifts."""
    passes = []
    for number in range(count):
        bench.calibrate()
        passes.append([bench.predict(*pair) for pair in programs])
        report_errors(f"of pass {number + 1}", passes[-1])
    rows = [
        [median_point(side) for side in zip(*program, strict=True)]
        for program in zip(*passes, strict=True)
    ]
    print("\n| Program | To a file, ns | Error | Discarded, ns | Error |\n|---|---|---|---|---|")
    for row in rows:
        cells = [f"{point.measured:.1f} | {point.error:+.0%}" for point in row]
        print(f"| {row[0].title} | {' | '.join(cells)} |".replace("| -", "| −"))
    print()
    report_errors("over the passes", rows)
    if held_out := [row for row in rows if row[0].title.startswith(HELD_OUT)]:
        report_errors("of those held out", held_out)
    if plot:
        plot.write_text(draw_scatter(*zip(*rows, strict=True)))


def check_tunings(bench: Bench, programs: list[tuple[Program, str]], seconds: int) -> None:
    bench.calibrate()
    print("\n| Program | Candidates | Gain | Knobs kept |\n|---|---|---|---|")
    gains = []
    for program, source in programs:
        tuned = bench.tune(program, source, seconds)
        gains.append(tuned.gain)
        row = f"| {program.name} | {tuned.candidates} | {tuned.gain:.2f}× | {tuned.knobs} |"
        print(row, flush=True)
    print(f"| Geometric mean | | {statistics.geometric_mean(gains):.2f}× | |")


def main() -> None:
    parser = option_parser(__doc__, rounds=5, has_only=True)
    parser.add_argument("task", choices=["predict", "tune"])
    parser.add_argument("--device", default="host")
    parser.add_argument("--passes", type=int, default=3, help="of calibrating and predicting")
    parser.add_argument("--seconds", type=int, default=60, help="of each tuning")
    parser.add_argument("--plot", type=Path, help="an SVG file for the predictions")
    options = parser.parse_args()
    programs = [each for each in list_programs(HERE.parent) if each[0].source or not each[0].input]
    programs += [
        (Program(f"{kind}/{path.stem}", "", "float", 0, "float"), path.read_text())
        for kind in [SHAPING, HELD_OUT]
        for path in sorted((HERE / kind).glob("*.str"))
    ]
    programs = [each for each in programs if re.search(options.only, each[0].name)]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.millrace, Path(folder), options.rounds, options.device)
        if options.task == "predict":
            check_predictions(bench, programs, options.passes, options.plot)
        else:
            check_tunings(bench, programs, options.seconds)


if __name__ == "__main__":
    main()
