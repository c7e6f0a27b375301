"""Compares the plans of a program of floats with the interpreter."""

import math

from tests.support import pack
from tests.support.compare import assert_agrees, assert_close


def compare_runs(box, draw, length, runs, flags):
    """Runs what `flags` built on a new random input, once for each device and batch in `runs`.
    Gives the statistics of each."""
    box.write("in.bin", pack("float", [draw.uniform(-1, 1) for _ in range(length)]))
    names, statistics = [f"out-{number}" for number in range(len(runs))], []
    for name, (device, batch) in zip(names, runs, strict=True):
        words = ["--device", device, *["--batch", batch] * bool(batch), "--output", name]
        box.run("--stats=stats.json", *words)
        statistics.append(box.stats())
        assert all(map(math.isfinite, box.items("float", name)))
    if "--strict-float" in flags:
        box.interpret("--output", "wanted.bin")
        for name in names:
            assert_close(box.items("float", name), box.items("float", "wanted.bin"), 0)
    else:
        assert_agrees(box, names)
    return statistics


def usual_runs(box, batch):
    return [("host", None), (box.device, batch), (box.device, None)]
