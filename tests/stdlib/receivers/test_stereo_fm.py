"""The stereo FM receiver, on a station made in NumPy and on its own transmitter."""

import numpy as np
import pytest

from tests.stdlib import broadcast
from tests.stdlib.blocks import filters_on_host
from tests.support import SOURCES

RECEIVERS = SOURCES / "samples" / "receivers"
GROUPS = np.random.default_rng(1).integers(0, 65536, (8, 4))


def build(box, *settings):
    box.compile("-o", "receiver", *settings, source=(RECEIVERS / "stereo_fm.str").read_text())


def receive(box, samples=None):
    """Returns the sound, with a column for each side, and the lines."""
    if samples is not None:
        box.write("in.cf32", samples.astype("c8").tobytes())
    name = "in.cu8" if samples is None else "in.cf32"
    done = box.command("./receiver", "--device", "host", "--input", name, "--output", "out.f32")
    assert done.stderr == ""
    sound = np.frombuffer(box.read("out.f32"), "f4").reshape(-1, 2)
    return sound, done.stdout.decode().splitlines()


def check_separation(box, rate, offset):
    """At the full deviation, with the carrier and the pilot off."""
    for side, hertz in enumerate([200, 3000, 10000, 15000]):
        amplitude = 1 / abs(1 + 2j * np.pi * hertz * 50e-6)
        tones = [{hertz: amplitude}, {}][:: -1 if side % 2 else 1]
        terms = broadcast.sinusoids(*tones, pilot=19004)
        sound, _ = receive(box, broadcast.station(rate, 0.1, terms, offset=offset + 5000))
        (got,) = broadcast.amplitudes(sound, [hertz]) / (0.9 * amplitude)
        assert got[side % 2] == pytest.approx(1, 0.02)
        assert got[1 - side % 2] < 10 ** (-50 / 20)


def check_rds(box, rate, offset):
    """In noise that is 22 dB below the carrier over 200 kHz, with a clock 100 ppm off."""
    terms = broadcast.sinusoids({1000: 0.5}, {})
    samples = broadcast.station(rate, 0.6, terms, GROUPS, clock=1.0001, offset=offset)
    noise = np.random.default_rng(2).normal(size=2 * len(samples)).view("c16")
    sound, lines = receive(box, samples + noise * (rate / 400e3) ** 0.5 * 10 ** (-22 / 20))
    assert len(sound) == pytest.approx(0.6 * 48000, abs=300)
    wanted = [" ".join(f"{block:04X}" for block in group) for group in GROUPS]
    assert [line.split(" ", 1)[1] for line in lines] in (wanted[:6], wanted[1:6])


def check_its_transmitter(box):
    source = (RECEIVERS / "transmitters" / "stereo_fm.str").read_text()
    box.compile("--run", "--device", "host", "-i", "1", "--output", "in.cu8", source=source)
    assert set(filters_on_host(box)) <= {"split"}  # which has no input
    sound, lines = receive(box)
    assert {'PI C0DE name "MILLRACE"', 'PI C0DE radiotext "Two tones"'} <= set(lines)
    got = broadcast.amplitudes(sound, [1000, 2500])
    np.testing.assert_allclose(got, 0.45 * np.eye(2), 0, 1e-3)


def test_the_receiver(box):
    build(box)
    assert filters_on_host(box) == ["RDSPrinter"]
    check_separation(box, 2400000, 0)
    check_rds(box, 2400000, 0)

    mono = broadcast.sinusoids({1000: 0.5}, {14000: 0.2}, pilot=0)
    sound, lines = receive(box, broadcast.station(2400000, 0.1, mono))
    assert (sound[:, 0] == sound[:, 1]).all() and not lines
    assert broadcast.amplitudes(sound, [1000])[0, 0] == pytest.approx(0.225, 0.01)
    sound, lines = receive(box, np.zeros(500_000))
    assert len(sound) > 9000 and not sound.any() and not lines
    check_its_transmitter(box)


@pytest.mark.thorough
@pytest.mark.parametrize(("rate", "offset"), [(2048000, -300000), (250000, 0), (1920000, 0)])
def test_other_rates(box, rate, offset):
    build(box, "-D", f"rate={rate}", "-D", f"offset={offset}")
    check_separation(box, rate, offset)
    check_rds(box, rate, offset)
