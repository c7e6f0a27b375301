#!/usr/bin/env python3
"""Calibrates a device, then checks the predictions and the tuner against measurements.

MIT's programs are included if STREAMIT_REPO names a git clone of https://github.com/bthies/streamit.
"""

import argparse
import json
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chart import Point, draw_scatter
from harness import HERE, Harness
from programs import Program, list_programs

MEGABYTES = 256
# Programs that were written after the cost model, and are never used to shape it.
HELD_OUT = "held_out"
VOCODER_ITERATIONS = 20000  # its time for one grows with the length of the run


class Bench(Harness):
    device = "host"
    seconds = 0.25  # of a timed run, unless its input ends first

    def prepare(self, program: Program, source: str) -> list[str]:
        """Builds the default, and gives the options of a run of the right length."""
        (self.folder / "program.str").write_text(source)
        self.run(self.millrace, "program.str", "--knobs", "none", "-o", "default")
        options = ["--device", self.device]
        if program.input:
            self.make_input(program.input, MEGABYTES)
            options += ["--input", "in.bin"]
        if program.name == "vocoder":
            return [*options, "-i", str(VOCODER_ITERATIONS)]
        count = 16
        while True:
            stats = self.stats(program, "default", [*options, "-i", str(count)], "/dev/null")
            if stats["steady_seconds"] > self.seconds * 0.8 or stats["iterations"] < count:
                return [*options, "-i", str(count)]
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

    def nanoseconds(
        self, program: Program, options: list[str], sides: list[tuple[str, str]]
    ) -> list[list[float]]:
        """For an iteration, by side and round. A side is an executable and its output."""
        rounds = [
            [self.stats(program, executable, options, output) for executable, output in sides]
            for _ in range(self.rounds + 1)
        ]
        return [
            [1e9 * stats["steady_seconds"] / stats["iterations"] for stats in column[1:]]
            for column in zip(*rounds, strict=True)
        ]

    def predict(self, program: Program, source: str) -> list[Point]:
        options = self.prepare(program, source)
        text = self.run(self.millrace, "program.str", "--knobs", "none", "--predict=json")
        forecast = json.loads(text)["predictions"][0]
        times = self.nanoseconds(
            program, options, [("default", "out.bin"), ("default", "/dev/null")]
        )
        return [
            Point(program.name, forecast[key], statistics.median(measured))
            for key, measured in zip(
                ["ns_per_iteration", "ns_per_iteration_unwritten"], times, strict=True
            )
        ]

    def tune(self, program: Program, source: str, seconds: int) -> None:
        options = self.prepare(program, source)
        words = [str(self.millrace), "program.str", "--device", self.device, f"--tune={seconds}"]
        self.run(*words, "-o", "tuned")
        dump = json.loads(self.run(self.millrace, "program.str", "--dump-graph=json"))
        self.run(self.millrace, "program.str", "--profile", "wrong.json", "-o", "wrong")
        self.run(*words, "--profile", "wrong.json", "-o", "recovered")
        names = ["default", "default", "tuned", "wrong", "recovered"]
        default, *others = self.nanoseconds(program, options, [(n, "/dev/null") for n in names])
        gains = [
            statistics.median(a / b for a, b in zip(default, times, strict=True))
            for times in others
        ]
        cells = "".join(f"{gain:10.2f}x" for gain in gains)
        print(f"{program.name:20}{cells}  {dump['knobs']}", flush=True)

    def calibrate(self) -> None:
        seconds = self.wall_seconds(self.millrace, "--calibrate", "--device", self.device)
        profile = json.loads(next(self.folder.glob("data/millrace/profiles/*.json")).read_text())
        print(f"{profile['name']}: calibrated in {seconds:.0f} s")
        for check in profile["overlap_checks"]:
            print(f"  {check}")
        wrong = {"name": "wrong", "kind": profile["kind"], "compute_units": 64, "warp_width": 2}
        wrong |= {"local_memory_bytes": 16384, "max_work_group_size": 64}
        (self.folder / "wrong.json").write_text(json.dumps(wrong))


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
    print(f"Median error {title}: {written:.0%} to a file, {discarded:.0%} discarded", flush=True)


def check_predictions(
    bench: Bench, programs: list[tuple[Program, str]], count: int, plot: Path | None
) -> None:
    """Calibrating and measuring take turns, since a shared machine's speed drifts."""
    bench.seconds *= 2  # so that filling the pipeline counts for little
    passes = []
    for number in range(count):
        bench.calibrate()
        passes.append([bench.predict(*pair) for pair in programs])
        report_errors(f"of pass {number + 1}", passes[-1])
    rows = [
        [median_point(side) for side in zip(*program, strict=True)]
        for program in zip(*passes, strict=True)
    ]
    print("ns an iteration        predicted     to file   error   predicted   discarded   error")
    for row in rows:
        cells = [f"{p.predicted:12.1f}{p.measured:12.1f}{p.error:+8.0%}" for p in row]
        print(f"{row[0].title:20}{''.join(cells)}")
    report_errors("over the passes", rows)
    if held_out := [row for row in rows if row[0].title.startswith(HELD_OUT)]:
        report_errors("of those held out", held_out)
    if plot:
        plot.write_text(draw_scatter(*zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["predict", "tune"])
    parser.add_argument("--millrace", type=Path, default=HERE.parent / "build" / "millrace")
    parser.add_argument("--device", default="host")
    parser.add_argument("--rounds", type=int, default=7, help="of each side; the median counts")
    parser.add_argument("--passes", type=int, default=5, help="of calibrating and predicting")
    parser.add_argument("--seconds", type=int, default=60, help="of each tuning")
    parser.add_argument("--only", default="", help="a pattern for the names to run")
    parser.add_argument("--plot", type=Path, help="an SVG file for the predictions")
    options = parser.parse_args()
    programs = [each for each in list_programs(HERE.parent) if each[0].source or not each[0].input]
    programs += [
        (Program(f"{HELD_OUT}/{path.stem}", "", "float", 0, "float"), path.read_text())
        for path in sorted((HERE / HELD_OUT).glob("*.str"))
    ]
    programs = [each for each in programs if re.search(options.only, each[0].name)]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.millrace.resolve(), Path(folder), options.rounds)
        bench.device = options.device
        if options.task == "predict":
            check_predictions(bench, programs, options.passes, options.plot)
            return
        bench.calibrate()
        print("Speed over the default:      itself      tuned      wrong  recovered  knobs")
        for program, source in programs:
            bench.tune(program, source, options.seconds)


if __name__ == "__main__":
    main()
