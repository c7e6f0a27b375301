"""The last step: what each of the mapper's choices gains, in the benchmarks and MIT's programs."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from programs import ASPLOS, Program, agree, make_input, read_items

from card.executables import Executable, kernel_seconds, write_input
from card.limits import least_seconds
from card.report import cell
from card.session import Failed, Session

VARIANTS = {"default": [], "-O0": ["-O0"], "F=0": ["--movers=never"], "F>0": ["--movers=always"]}
MOST_MEGABYTES = 512


class Timing(NamedTuple):
    """Seconds for one iteration."""

    kernels: float
    overall: float


class Comparison:
    """Under the first driver only."""

    def __init__(self, session: Session) -> None:
        self.session, self.target = session, session.targets[0]
        self.built: dict[tuple[str, str], Executable] = {}
        self.rows: dict[str, list[float]] = {}

    def build(self, name: str, program: Program, variant: str) -> None:
        # The vocoder magnifies rounding, so its outputs agree only under --strict-float.
        flags = [*self.target.flags(calibrated=True), *VARIANTS[variant]]
        flags += ["--strict-float"] * (not program.output)
        self.built[name, variant] = Executable(self.session, name, self.target, *flags)

    def input_options(self, name: str, program: Program) -> list[object]:
        kind = "station" if name.startswith("bench/") else program.input
        path = self.session.work / f"{kind}.input"
        megabytes = min(MOST_MEGABYTES, self.session.options.megabytes)
        if kind and not path.exists():
            write = partial(write_input, self.session, path)
            (write if kind == "station" else partial(make_input, path, kind))(megabytes)
        return ["--input", path] if kind else []

    def time(
        self, executable: Executable, options: Sequence[object], count: int, device: str = ""
    ) -> Timing:
        """Lengthens a run of `count` iterations until it takes long enough or the input ends."""
        wanted = self.session.options.seconds
        while True:
            stats = executable.run(*options, "--output", os.devnull, "-i", count, device=device)
            done = stats["iterations"]
            if stats["steady_seconds"] > wanted / 2 or done < count:
                return Timing(kernel_seconds(stats) / done, stats["steady_seconds"] / done)
            count *= max(2, min(256, int(wanted / stats["steady_seconds"])))

    def measure(self, name: str, program: Program) -> None:
        # At -O0, a program whose filters all have state is left with no kernel to time.
        executables = {
            variant: self.built[name, variant]
            for variant in VARIANTS
            if variant != "-O0" or self.built[name, variant].has_kernels()
        }
        default = executables["default"]
        options, graph = self.input_options(name, program), default.graph()
        size, operations = (
            sum(part.get(f"{key}_per_iteration", 0) for part in graph["partitions"])
            for key in ["bytes", "operations"]
        )
        # Enough for several groups to take several tiles; the vocoder drifts in a long run.
        count = min(20000, math.ceil(1e6 / size)) if program.output else 100

        def results(executable: Executable, device: str = "") -> Sequence[float]:
            path: Path = executable.folder / "out.bin"
            executable.run(*options, "-i", count, "--output", path, device=device)
            return read_items(program.output or "int", path)

        wanted = results(default, "host")
        for variant, executable in executables.items():
            if not agree(program.output or "rounded", results(executable), wanted):
                raise Failed(f"with {variant}, the output differs from the host's")
        timings = {key: self.time(each, options, count) for key, each in executables.items()}
        ours, *others = (timings.get(key, Timing(math.nan, math.nan)) for key in VARIANTS)
        host = self.time(default, options, count, "host")
        self.rows[name] = [
            size / ours.kernels / 1e9,
            size / ours.overall / 1e9,
            least_seconds(self.session, self.target, size, operations) / ours.kernels,
            *(other.kernels / ours.kernels for other in others),
            host.overall / ours.overall,
        ]

    def compare(self, name: str, program: Program) -> None:
        self.session.at_once([partial(self.build, name, program, each) for each in VARIANTS])
        self.measure(name, program)

    def show(self) -> None:
        forms = [".3g", ".3g", ".0%", *[".2f"] * 4]
        self.session.report.show(
            ["Program", "Kernels", "Overall", "Of roofline", "/ -O0", "/ F=0", "/ F>0", "/ host"],
            [[name, *map(cell, row, forms)] for name, row in self.rows.items()],
            f"Under `{self.target.device}`, with the default batches. Rates are GB/s into and out "
            "of the kernels. Ratios say how much faster the default plan's kernels are than those "
            "of `-O0`, without movers and with them, and its whole run than the host's.",
        )
        names = [f"asplos/{program.name}" for program in ASPLOS if program.stateless]
        if plain := [self.rows[name] for name in names if name in self.rows]:
            share, gain = (math.prod(row[i] for row in plain) ** (1 / len(plain)) for i in (2, 3))
            self.session.report.say(
                f"The geometric mean of {len(plain)} ASPLOS programs without state is {share:.0%} "
                f"of the roofline (the goal is 50%), and {gain:.1f} times `-O0` (the goal is 5)."
            )


def compare_variants(session: Session) -> None:
    comparison = Comparison(session)
    asplos = {f"asplos/{program.name}": program for program in ASPLOS}
    for name in session.manifest["programs"]:
        if not name.startswith("samples/"):
            program = asplos.get(name, Program(name, "", "float", 0, "float"))
            session.note(name, partial(comparison.compare, name, program))
    comparison.show()
