"""Compares the plans of a program of floats with the interpreter."""

import math

from tests.support import pack
from tests.support.compare import assert_close


def reference(box, draw, length):
    """The interpreter's output for a new random input."""
    box.write("in.bin", pack("float", [draw.uniform(-1, 1) for _ in range(length)]))
    box.interpret("--output", "wanted.bin")
    wanted = box.items("float", "wanted.bin")
    assert all(map(math.isfinite, wanted))
    return wanted


def run_on(box, device, batch=None):
    (box.folder / "out.bin").unlink(missing_ok=True)
    box.run("--stats=stats.json", "--device", device, *["--batch", batch] * bool(batch))
    return box.items("float")


def compare_runs(box, wanted, batch, tolerance):
    for device, size in [("host", None), (box.device, batch), (box.device, None)]:
        assert_close(run_on(box, device, size), wanted, tolerance)
