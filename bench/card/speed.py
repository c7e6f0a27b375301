"""The step that times the FIR, the FM receiver and the spectrum, and the one that races them."""

import importlib.util
import json
import math
import os
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from programs import MEGABYTE, agree

from card.executables import Executable, kernel_seconds, write_input
from card.limits import least_seconds
from card.report import cell
from card.session import Failed, Session, Skipped, Target

SAMPLE_BYTES = {"fir": 4, "radio": 8, "spectrum": 8}  # of input; each writes floats
# Several times a card's cache, and long beside a launch.
MOST_BATCH_MEGABYTES = 256
BATCHES = 4
COMPARED = 50000  # floats at each end of an output


@dataclass
class Result:
    """The best of a job's runs with data on the card."""

    target: Target
    samples_per_second: float
    output: Path  # of the first batch


def ends_of(path: Path) -> list[float]:
    values = memoryview(path.read_bytes()).cast("f")
    return [*values[:COMPARED], *values[-COMPARED:]]


class Speed:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.input = session.work / "station.bin"
        self.batch_bytes = 0
        self.programs: dict[tuple[str, str], Executable] = {}
        self.best: dict[str, Result] = {}
        self.rows: list[list[str]] = []

    def build(self, job: str, target: Target) -> None:
        flags = target.flags(calibrated=True)
        self.programs[job, target.device] = Executable(self.session, f"bench/{job}", target, *flags)

    def check(self, program: Executable, batch: int) -> Path:
        """Batches of this size run nowhere else, so their output is held to the host's."""
        outputs = [program.folder / "card.bin", program.folder / "host.bin"]
        options = ["--input", self.input, "-i", batch]
        program.run(*options, "--batch", batch, "--output", outputs[0])
        program.run(*options, "--output", outputs[1], device="host")
        sizes = {path.stat().st_size for path in outputs}
        if len(sizes) > 1 or not agree("float", *map(ends_of, outputs)):
            raise Failed("the output differs from the host's")
        outputs[1].unlink()
        return outputs[0]

    def measure(self, job: str, program: Executable) -> None:
        graph, target = program.graph(), program.target
        reader = next(node for node in graph["filters"] if node["kind"] == "reader")
        batch = max(1, self.batch_bytes // (reader["repetitions"] * SAMPLE_BYTES[job]))
        output = self.check(program, batch)
        options = ["--input", self.input, "--output", os.devnull]
        rounds = range(self.session.options.rounds)
        runs = [program.run(*options, "--batch", batch, "-i", BATCHES * batch) for _ in rounds]
        stats = min(runs, key=kernel_seconds)
        seconds = kernel_seconds(stats)
        size = stats["items_in"] * SAMPLE_BYTES[job] + stats["items_out"] * 4
        operations = stats["iterations"] * sum(
            part.get("operations_per_iteration", 0) for part in graph["partitions"]
        )
        shapes = {part["id"]: part["shape"] for part in graph["partitions"]}
        filters = [node for node in graph["filters"] if node["kind"] == "filter"]
        if any(shapes[node["partition"]] == "host" for node in filters):
            raise Failed("a filter runs on the host, so the kernels' time is not the program's")
        rate = stats["items_in"] / seconds
        if job not in self.best or rate > self.best[job].samples_per_second:
            self.best[job] = Result(target, rate, output)
        shares = [least_seconds(self.session, target, size, n) / seconds for n in (0, operations)]
        plan = next((each.get("plan") for each in stats["devices"][1:] if each["share"]), None)
        row = [job, target.device, str(plan), cell(rate / 1e9), *(cell(s, ".0%") for s in shares)]
        self.rows.append([*row, "-"])
        whole = min(program.run(*options)["steady_seconds"] for _ in rounds)
        self.rows[-1][-1] = cell(self.input.stat().st_size / whole / 1e9)

    def time_jobs(self) -> None:
        session = self.session
        room = shutil.disk_usage(session.work).free // 4 // MEGABYTE
        megabytes = min(session.options.megabytes, room)
        write_input(session, self.input, megabytes)
        self.batch_bytes = min(MOST_BATCH_MEGABYTES * MEGABYTE, megabytes * MEGABYTE // BATCHES)
        jobs = [job for job in SAMPLE_BYTES if f"bench/{job}" in session.manifest["programs"]]
        session.note_all(
            (f"building {job} ({target.device})", partial(self.build, job, target))
            for job in jobs
            for target in session.targets
        )
        for target in session.targets:
            for job in jobs:
                if program := self.programs.get((job, target.device)):
                    session.note(f"{job} ({target.device})", partial(self.measure, job, program))
        session.report.show(
            ["Job", "Driver", "Plan", "G samples/s", "Of memory", "Of roofline", "File, GB/s"],
            self.rows,
            "The first three figures are with data on the card: they count only the kernels' time, "
            f"in batches of {self.batch_bytes / MEGABYTE:g} MB. *Of memory* is the input and "
            "output as a share of the memory's speed. *Of roofline* also allows for the plan's own "
            f"count of operations; the goal is 70%. *File* is a whole run on {megabytes} MB of "
            "cached input, with the output discarded; the radio's goal is 15 GB/s on an H100.",
        )

    def race_job(self, job: str, library: str, rows: list[list[str]]) -> None:
        ours = self.best[job]
        results = self.session.new_folder() / "results"
        results.touch()
        script = Path(__file__).with_name("peer.py")
        words = [library, job, self.input, self.batch_bytes, ours.output, results]
        try:
            self.session.run(sys.executable, script, *words)
        finally:
            forms = [json.loads(line) for line in results.read_text().splitlines()]
            for form in forms:
                rate = form.get("samples_per_second", math.nan)
                ratio = cell(ours.samples_per_second / rate, ".2f")
                rows.append([job, form["name"], cell(rate / 1e9), ratio, form.get("remark", "")])
        if not any("samples_per_second" in form and "remark" not in form for form in forms):
            raise Failed("no form of the peer agrees with our output")

    def race(self) -> None:
        if not self.best:
            raise Skipped("none of our programs was timed")
        is_real = any(target.is_card for target in self.session.targets)
        library = "cupy" if is_real else "scipy"
        if not importlib.util.find_spec(library):
            raise Skipped(f"{library} is not installed for {sys.executable}")
        rows: list[list[str]] = []
        for job in self.best:
            self.session.note(job, partial(self.race_job, job, library, rows))
        peer = "CuPy, with data on the card" if is_real else "**SciPy on the host, not CuPy**"
        self.session.report.show(
            ["Job", "The peer's form", "G samples/s", "Millrace is faster by", "Remark"],
            rows,
            f"The peer is {peer}. A form is timed only if its output agrees with ours. The goal is "
            "3 times the fastest form that does the whole job.",
        )
