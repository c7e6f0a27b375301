"""Builds the pack's programs, makes their inputs, and runs them on a device."""

import cmath
import json
import math
import random
from array import array
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from card.session import Failed, Json, Session, Skipped, Target


@cache
def station() -> bytes:
    """A megabyte of IQ that joins up with itself: FM where bench/radio.str tunes, in some noise.
    Noise alone would leave a discriminator on the edge between pi and -pi."""
    count, draw = 48 * 2730, random.Random(1)
    values = array("f")
    for n in range(count):
        z = 0.7 * cmath.exp(2j * math.pi * 5 * n / 48 + 9j * math.sin(2 * math.pi * n / 1560))
        values.extend([z.real + draw.uniform(-0.1, 0.1), z.imag + draw.uniform(-0.1, 0.1)])
    return values.tobytes()


def write_input(session: Session, path: Path, megabytes: int) -> None:
    with open(path, "wb") as file:
        for _ in range(megabytes):
            session.seconds_left()
            file.write(station())


class Executable:
    """One of the pack's programs, built for a target, in a folder of its own."""

    def __init__(self, session: Session, name: str, target: Target, *flags: str) -> None:
        self.session, self.target, self.flags = session, target, flags
        self.folder = session.new_folder()
        self.source = session.pack / "programs" / f"{name}.str"
        self.path = self.folder / "program"
        self.printed = ""
        if not self.source.exists():
            raise Skipped("it is not in the pack")
        if session.has_compiler:
            self.compiler(*flags, "-o", self.path)
        else:
            self.path = self.source.with_suffix("")

    def compiler(self, *words: object) -> str:
        return self.session.run(self.session.millrace, self.source, *words, folder=self.folder)

    def graph(self) -> Json:
        """With the plan of its first profile, or else the generic one."""
        graph: Json = json.loads(
            self.compiler(*self.flags, "--profile=generic-gpu", "--dump-graph=json")
        )
        return graph

    def has_kernels(self) -> bool:
        return any(part["shape"] != "host" for part in self.graph()["partitions"])

    def run(self, *options: object, device: str = "", under: Sequence[object] = ()) -> Json:
        """Gives its statistics. It fails unless the device ran kernels by its first plan."""
        device = device or self.target.device
        words = [*under, self.path, "--device", device, "--stats=stats.json", *options]
        done = self.session.attempt(*words, folder=self.folder)
        if done.status:
            raise Failed(done.cause())
        if "warning: the plan" in done.messages:
            raise Failed(done.messages)
        self.printed = done.output
        stats: Json = json.loads((self.folder / "stats.json").read_text())
        if device != "host" and not any(k["launches"] and k["device"] for k in stats["kernels"]):
            raise Failed("no kernel ran on the device")
        return stats


def kernel_seconds(stats: Json) -> float:
    return float(sum(kernel["seconds"] for kernel in stats["kernels"]))
