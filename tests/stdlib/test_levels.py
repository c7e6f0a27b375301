"""Gain control, squelch, compression and limiting, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from tests.stdlib.blocks import Block, refusal


def kinds(usual):
    """Every type of sample, of which only one is tried in an ordinary run."""
    names = ["float", "complex", "double", "dcomplex"]
    return [pytest.param(n, marks=[] if n == usual else pytest.mark.thorough) for n in names]


def branches(box, kind, *streams):
    adds = " ".join(f"add {stream};" for stream in streams)
    body = f"add splitjoin {{ split duplicate; {adds} join roundrobin; }}"
    block = Block(box, f"{kind}->{kind}", body)
    return lambda samples, *words: block(samples, *words).reshape(-1, len(streams)).T


def carrier(kind, count):
    """Of magnitude 1."""
    angles = np.random.default_rng(1).uniform(-np.pi, np.pi, count)
    return np.exp(1j * angles) if "complex" in kind else np.sign(angles)


def average(sizes, samples, start):
    pole = np.exp(-1 / samples)
    return lfilter([1 - pole], [1, -pole], sizes, zi=[pole * start])[0]


@pytest.mark.parametrize("kind", kinds("complex"))
def test_gain_control_and_squelch(box, kind):
    streams = ["AGC(1000, 0.01, 0.5)", "AGC(2400000, 5, 1)", "AGC(1000, 1, 1, 0.002)"]
    streams += ["Squelch(1000, -20)", "Squelch(1000, -20, 0, 0, 0.1)"]
    run = branches(box, kind, *streams)
    sizes = np.repeat([0.01, 4, 0.09, 0.06, 0.09, 0.7], [1000] * 5 + [400_000])
    samples = sizes * carrier(kind, len(sizes))
    quick, slow, attacking, gated, faded = run(samples)
    assert_allclose(quick, samples * 0.5 / average(sizes, 10, 0.5), 1e-5)
    assert_allclose(slow, samples / average(sizes, 12e6, 1), 1e-6)
    assert_allclose(abs(attacking[[1020, 2999]]), [1, 0.09 / (0.09 + 3.91 / np.e)], 1e-3)
    # A level between the two thresholds leaves it as it was.
    for start, is_open in (0, False), (1000, True), (3100, False), (4000, False), (5010, True):
        part = slice(start, start + (2000 if is_open else 900))
        assert_allclose(gated[part], is_open * samples[part], 1e-7)
    ramp = np.arange(1, 101) / 100
    assert_allclose(abs(faded[1000:1100]), 4 * ramp, 1e-6)
    assert_allclose(abs(faded[2000:2100]), 0.09 * (1 - ramp), 1e-6)
    assert_allclose(
        run(samples[:500], "--send", "Squelch.set_threshold=-50")[3, 9:], samples[9:500]
    )

    assert_array_equal(run(np.zeros(50_000)), 0)
    for size, wanted in (1e30, 0.5), (1e-5, 0.5), (1e-30, 1e-24):
        spoilt = np.r_[np.nan, np.inf, size * carrier(kind, 1000)]
        assert_allclose(abs(run(spoilt)[0, -1]), wanted, 1e-5)


def test_compressor(box):
    streams = ["Compressor(1000, -20, 4, 0.01, 0.1)", "Compressor(1000, -20, 4, 0, 0, 10)"]
    run = branches(box, "float", *streams, "Compressor(1000000, -20, 1 / 0.0, 0.1, 1)")
    decibels = np.repeat([-30.0, 0, -30], [100, 300, 3000])
    samples = 10 ** (decibels / 20) * carrier("float", len(decibels))
    cut = -20 * np.log10(run(samples)[0] / samples)
    held = np.r_[np.zeros(100), np.full(300, 15), 15 * np.exp(-np.arange(1, 3001) / 100)]
    assert_allclose(cut, average(held, 10, 0), 0, 1e-4)
    decibels = np.array([-600, -25, -20, -15, 0, 600])
    wanted = [-600, -25, -20.9375, -18.75, -15, 135]
    assert_allclose(20 * np.log10(run(10.0 ** (decibels / 20))[1]), wanted, 0, 1e-3)
    assert run(np.ones(100_000))[2, -1] == pytest.approx(10 ** (1 / np.e - 1), 1e-5)
    assert_array_equal(run(np.r_[np.nan, np.inf, np.zeros(5000)])[:, 2:], 0)


@pytest.mark.parametrize("kind", kinds("float"))
def test_limiter(box, kind):
    run = branches(box, kind, "Limiter(1000, 0.5, 0.1, 0.05)", "Limiter(1000, 0.5, 0, 1000)")
    samples = 0.25 * carrier(kind, 3000)
    samples[500] *= 8
    got, at_once = run(samples)
    assert_array_equal(got[:100], 0)
    gains = abs(got[100:3000] / samples[:2900])
    assert_allclose(gains[:400], 1, 1e-7)
    assert_allclose(gains[400:501], 1 - 0.75 * np.arange(1, 102) / 101, 1e-5)
    assert (1 - gains[750]) / (1 - gains[700]) == pytest.approx(1 / np.e, 1e-3)
    assert_allclose(gains[2000:], 1, 1e-7)
    assert_allclose(at_once[500:] / samples[500:], 1 - 0.75 * np.exp(-np.arange(2500) / 1e6), 1e-5)

    wild = carrier(kind, 50_000) * 10 ** np.random.default_rng(2).normal(-1, 0.7, 50_000)
    wild[[30_000, 35_000, 40_000]] = 1e30, np.inf, np.nan
    assert 0.499 < abs(run(wild)).max() <= 0.5
    assert_array_equal(run(np.zeros(5000)), 0)


@pytest.mark.thorough
def test_channels_share_a_gain(box):
    body = "add Compressor(1000, -6, 2, 0.005, 0.1, 0, 2); add Limiter(1000, 0.5, 0.005, 0.1, 2);"
    left = np.random.default_rng(3).normal(size=5000)
    got = Block(box, "float->float", body)(np.c_[left, np.full(5000, 0.01)].ravel())
    got_left, got_right = got.reshape(-1, 2)[5:5000].T
    assert got_right.min() < 0.003
    assert_allclose(got_left / left[:-5], got_right / 0.01, 1e-5)


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("AGC(0, 1)", "the rate must be above 0, not 0"),
        ("AGC(8, -1)", "time constant must be at least 0, not -1 s"),
        ("AGC(8, 1, 0)", "target must be above 0, not 0"),
        ("Squelch(8, -300)", "from -200 to 200 dB, not -300 dB"),
        ("Squelch(8, 0, 1, -1)", "hysteresis must be from 0 to 30 dB, not -1"),
        ("Compressor(8, 0, 0.5)", "ratio must be at least 1, not 0.5"),
        ("Compressor(8, 0, 2, 0, 0, 0, 0)", "from 1 to 256 channels, not 0"),
        ("Limiter(8, -1)", "ceiling must be above 0, not -1"),
        ("Limiter(48000, 1, 5)", "look-ahead must be from 0 to 65536 samples"),
    ],
)
def test_bad_arguments(box, stream, message):
    assert message in refusal(box, "float->float", f"add {stream};")
