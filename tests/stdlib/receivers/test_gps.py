"""GPS acquisition, on its own generator's sky."""

import re

import numpy as np
import pytest

from tests.driver.test_manual import run_sample
from tests.support import SOURCES

RECEIVERS = SOURCES / "samples" / "receivers"
# Number, Doppler shift, code phase and C/N0.
SKY = np.array(
    [[3, 1200, 100.25, 48], [11, -3400, 511, 45], [19, 4750, 1000.5, 43], [32, -80, 7.75, 42]]
)


def found(text):
    return np.array([re.findall(r" ([-+\d.]+)", line) for line in text.splitlines()], float)


def check(text):
    """The strength comes out low, since the search keeps only 2 MHz, and tries few places."""
    errors = found(text) - SKY
    assert (abs(errors - [0, 0, 0, -2]) <= [0, 100, 0.3, 2]).all()


def test_finds_each_satellite_and_no_other(box):
    check(run_sample(box, "receivers/gps"))
    noise = np.random.default_rng(1).normal(0, 20, 100000)
    for samples in [noise, 0 * noise, noise + 60]:
        box.write("empty.cs8", samples.astype("i1").tobytes())
        assert box.command("./gps", "--input", "empty.cs8").stdout == b""


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("rate", "intermediate", "iq"), [(2048000, 0, True), (5714286, 1405396, False)]
)
def test_other_rates(box, rate, intermediate, iq):
    settings = ["-D", f"rate={rate}", "-D", f"intermediate={intermediate}", "--run"]
    sent = box.millrace(RECEIVERS / "transmitters/gps.str", *settings, "-i", rate // 50).stdout
    samples = np.frombuffer(sent, "c8")
    # The real part has half the C/N0.
    box.write("in.f32", (samples if iq else samples.real).tobytes())
    words = ["-D", f"iq={str(iq).lower()}", "-D", "weakest=30", "-D", "milliseconds=19"]
    got = found(
        box.millrace(RECEIVERS / "gps.str", *words, *settings, "--input", "in.f32").stdout.decode()
    )
    assert (abs(got - SKY)[:, :3] <= [0, 100, 0.4]).all()
