"""Beams, long sums and detection, against NumPy and theory."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.frames import Branches, assert_near, check_linear, noise

thorough = pytest.mark.thorough


def test_beamformer_and_its_handler(box):
    body = """complex[2][5] w; Steering.weights(0.5, 30, w[0]); Steering.weights(0.25, -10, w[1]);
        add Beamformer(5, 2, w);"""
    block = Block(box, "complex->complex", body)
    waves = np.exp(2j * np.pi * np.outer([0.25, 0.25 * np.sin(-np.pi / 18)], np.arange(5)))
    samples = noise("complex", 500, 5)
    wanted = samples @ waves.conj().T / 5
    assert_near(block(samples), wanted.ravel())
    assert not block(0 * samples).any()
    wanted[:, 1] += samples[:, 0] * (-2j - 0.2)
    assert_near(block(samples, "--send", "Beamformer.weigh=1,0,0,2"), wanted.ravel())


@pytest.mark.parametrize("degrees", [40, pytest.param(-90, marks=thorough)])
def test_delay_and_sum_lines_up_a_wide_band(box, degrees):
    body = f"float[4] s; Steering.delays(0.3, 343, {degrees}, s); add DelayAndSum(16000, s);"
    block = Block(box, "float->float", body)
    early = np.arange(4) * 0.3 / 343 * np.sin(np.radians(degrees)) * 16000
    for frequency in [0, 0.01, 0.23, 0.42]:
        wave = np.cos(2 * np.pi * frequency * (np.arange(1000)[:, None] + early))
        got = block(wave)
        assert len(got) >= 1000 - 16 + min(early) - 1
        assert_near(got[60:], wave[60 : len(got), 0], 2e-4)


@pytest.mark.parametrize(
    ("kind", "taps"), [("complex", 4), pytest.param("dcomplex", 1, marks=thorough)]
)
def test_fx_correlator(box, kind, taps):
    block = Block(box, f"{kind}->{kind}", f"add FXCorrelator(3, 8, 12, {taps});")
    samples = noise(kind, 8 * (120 + taps - 1), 3)
    weights = signal.firwin(8 * taps, 1 / 8, window=("kaiser", 8)) if taps > 1 else np.ones(8)
    windows = sliding_window_view(samples, 8 * taps, 0)[::8] * weights / np.linalg.norm(weights)
    spectra = np.fft.fft(windows.reshape(10, 12, 3, taps, 8).sum(3))
    first, second = np.triu_indices(3)
    wanted = (spectra[:, :, first] * spectra[:, :, second].conj()).mean(1)
    assert_near(block(samples), wanted.ravel(), 2e-6 if taps > 1 else 1e-14)
    assert not block(0 * samples).any()


def test_short_sums_and_matched_filters(box):
    pulse = np.array([1, 2j, -3])
    cases = {
        ("add Integrate(1, 3);", 3, 3): lambda x: x,
        ("add Integrate(37);", 37, 1): lambda x: x.sum(1, keepdims=True),
        ("add Average(100, 3);", 300, 3): lambda x: x.reshape(-1, 100, 3).mean(1),
        ("complex[3] p = {1, 2i, -3}; add Delay(2); add MatchedFilter(3, p);", 1, 1): (
            lambda x: np.correlate(x[:, 0], pulse, "full")[:-2, None]
        ),
    }
    check_linear(Branches(box, "complex->complex", cases), cases.values())


@pytest.mark.parametrize(
    ("count", "size"),
    [
        (1031, 3),
        *(pytest.param(*c, marks=thorough) for c in [(1000003, 1), (97, 5000), (6, 70000)]),
    ],
)
def test_a_sum_of_any_count_is_exact_and_comes_with_its_last_sample(box, count, size):
    samples = np.random.default_rng(1).integers(-1000, 1000, (3, count, size))
    got = Block(box, "int->int", f"add Integrate({count}, {size});")(samples)
    assert np.array_equal(got, samples.sum(1).ravel())


def test_a_float_sum_of_a_billion_samples(box):
    """As one running sum, it would stop growing at 2^21."""
    source = "add void->float filter { work push 1 { push(0.1 + 0.01 * (iter() & 1)); } }"
    block = Block(box, "void->float", f"{source} add Average(1000000000);")
    assert_near(block(None, "-i", "1"), np.array([0.105]))


def test_false_alarm_rates(box):
    """1,000,000 cells each, so the count of 10,000 alarms varies by about 1%."""
    names = ["mean", "greatest", "smallest", "ordered"]
    branches = [(f"add CFAR(6, 2, 0.01, 50, NoiseEstimate.{name}());", 50, 50) for name in names]
    branches = Branches(box, "float->float", branches)
    powers = np.random.default_rng(1).exponential(size=(20000, 200)).astype("f4")
    for given, got in branches(powers):
        assert np.array_equal(got[got != 0], given[got != 0])
        assert (got != 0).mean() == pytest.approx(0.01, rel=0.04)
        assert (got[:, 0] != 0).mean() == pytest.approx(0.01, rel=0.3)
    few = powers[:500]
    for level in [2.0**-80, 2.0**80, 0]:
        assert np.array_equal(branches.block(level * few), np.float32(level) * branches.block(few))


def test_cfar_on_a_stream_and_peaks(box):
    powers = np.random.default_rng(2).exponential(size=4000).astype("f4")
    powers[[500, 501, 3000]] = 300
    windows = sliding_window_view(powers, 39)
    training = windows[:, :16].sum(1) + windows[:, -16:].sum(1)
    wanted = np.where(windows[:, 19] > training * (1e-9 ** (-1 / 32) - 1), windows[:, 19], 0)
    assert np.flatnonzero(wanted).tolist() == [481, 482, 2981]
    assert np.array_equal(Block(box, "float->float", "add CFAR(16, 3, 1e-9);")(powers), wanted)

    show = "FramePeak p = pop(); push(p.place); push(p.height); push(p.mean);"
    body = f"add Peak(4); add FramePeak->float filter {{ work pop 1 push 3 {{ {show} }} }}"
    got = Block(box, "float->float", body)([0, 1, 4, 3, 0, 0, 0, 0, 4, 1, 0, 3])
    assert got.tolist() == [2.25, 4, 2, 0, 0, 0, -0.25, 4, 2]


def test_gps_codes(box):
    """IS-GPS-200 lists the first ten chips of each in octal."""
    firsts = """1440 1620 1710 1744 1133 1455 1131 1454 1626 1504 1642 1750 1764 1772 1775 1776
        1156 1467 1633 1715 1746 1763 1063 1706 1743 1761 1770 1774 1127 1453 1625 1712"""
    work = "float[1023] c = GPS.code(iter() + 1); for (int i = 0; i < 1023; i++) push(c[i]);"
    source = f"import dsp; void->float filter Top {{ work push 1023 {{ {work} }} }}"
    codes = np.frombuffer(box.interpret("-i", "32", source=source).stdout, "f4").reshape(32, 1023)
    assert [f"{(code[:10] < 0) @ 2 ** np.arange(9, -1, -1):o}" for code in codes] == firsts.split()
    spectra = np.fft.fft(codes.astype("f8"))
    products = np.rint(np.fft.ifft(spectra * spectra[:, None].conj()).real)
    assert np.unique(products).tolist() == [-65, -1, 63, 1023]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("add Average(0);", "at least 1, not 0"),
        ("add Integrate(4, -1);", "at least 1 item, not -1"),
        ("float[0][2] w; add Beamformer(2, 0, w);", "1 element and 1 beam, not 2 and 0"),
        ("float[1] s = {1e6}; add DelayAndSum(8000, s);", "1e+06 seconds is too long"),
        ("add FXCorrelator(2, 8, 1);", "takes complex samples"),
        ("add ToComplex(); add FXCorrelator(2, 0, 1); add Power();", "1 channel, not 0"),
        ("float[0] p; add MatchedFilter(0, p);", "at least 1 sample, not 0"),
        ("add CFAR(8, 2, 1);", "above 0 and below 1, not 1"),
        ("add CFAR(8, 2, 0.1, 20);", "21 in all, not 20"),
        ("add CFAR(0, 2, 0.1);", "training cells on each side, not 0"),
        ("float[1023] c = GPS.code(33); add Gain(1);", "from 1 to 32, not 33"),
    ],
)
def test_bad_arguments(box, body, message):
    assert message in refusal(box, "float->float", body)
