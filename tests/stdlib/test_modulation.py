"""Oscillators, AM, SSB, FM and emphasis, against theory and SciPy."""

import subprocess
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import freqz, lfilter

from tests.stdlib.blocks import Block, refusal
from tests.support.sandbox import read_until


def tone(frequency, count, rate=48000):
    return np.exp(2j * np.pi * frequency / rate * np.arange(count))


def branches(box, kinds, *bodies):
    """Returns a function that gives the output of each body, from one build."""
    adds = " ".join(f"add {kinds} pipeline {{ {body} }}" for body in bodies)
    block = Block(box, kinds, f"add splitjoin {{ split duplicate; {adds} join roundrobin; }}")
    return lambda *arguments: block(*arguments).reshape(-1, len(bodies)).T


def test_oscillators_do_not_drift(box):
    settings = [("100000000", "1"), ("2400000", "-1199999.123456"), ("48000", "120000.1")]
    bodies = [
        f"add Oscillator({rate}, {hertz}, 1); add Downsample(100);" for rate, hertz in settings
    ]
    outputs = branches(box, "void->complex", *bodies)(None, "-i", "200000")
    for (rate, hertz), got in zip(settings, outputs, strict=True):
        turns = [float(Fraction(hertz) / int(rate) * 100 * n % 1) for n in range(0, 200000, 199)]
        assert_allclose(got[::199], np.exp(2j * np.pi * np.array(turns) + 1j), 0, 5e-7)


def test_a_mixer_keeps_its_phase_when_retuned(box):
    block = Block(box, "complex->complex", "add Mixer(48000, 0);")
    samples = tone(3000, 5001).astype("c8")
    assert_array_equal(block(samples), samples)
    words = ["--device", "host", "--control", "dial", "--send", "Mixer.tune=-52500"]
    process = box.start(f"./{block.name}", *words, stdout=subprocess.PIPE)
    got = b""
    for call in "1117.001", "nan", "-23000", "0":
        process.send(samples.tobytes())
        got += read_until(process.stdout, samples.nbytes)
        box.write("dial", f"Mixer.tune={call}\n")
    assert "nan" in process.finish()
    steps = np.repeat([-52500, 1117.001, 1117.001, -23000], len(samples)) / 48000
    wanted = np.tile(samples, 4) * np.exp(-2j * np.pi * (np.cumsum(steps) - steps))
    assert_allclose(np.frombuffer(got, "c8"), wanted, 0, 1e-6)


def test_modulators(box):
    streams = ["AMModulator(0.5)", "FMModulator(48000, 6000)", "FMModulator(1000000, 1)"]
    streams += ["SSBModulator(48000)", "SSBModulator(48000, false)"]
    run = branches(box, "float->complex", *(f"add {stream};" for stream in streams))
    sound = (np.random.default_rng(1).integers(-4096, 4097, 200_000) / 512).astype("f4")
    am, wide, slow, *_ = run(sound)
    sound = sound[: len(am)].astype("f8")
    assert_allclose(am, 1 + sound / 2)
    assert_allclose(wide, np.exp(2j * np.pi * np.cumsum(sound) / 8), 0, 1e-6)
    assert_allclose(slow, np.exp(2j * np.pi * np.cumsum(sound) / 1e6), 0, 1e-6)
    assert_allclose(run(np.ones(300_000))[2][249_999], 1j, 0, 1e-6)
    assert_array_equal(run([np.nan, np.inf] + [0] * 1000)[1:3], 1)
    for hertz, gain in (100, None), (300, 0.5), (700, 1), (2600, 1), (3400, 0):
        upper, lower = run(tone(hertz, 5300).real)[3:, :4800]
        assert abs(np.vdot(tone(-hertz, 4800), upper)) / 4800 < 1.2e-4
        assert gain is None or abs(abs(upper) - gain).max() < 1e-3
        assert_allclose(lower, upper.conj(), 0, 1e-5)


def test_demodulators(box):
    bodies = ["add FMDemodulator(48000, 6000);", "add AMDemodulator(48000);"]
    bodies += ["add SSBDemodulator(48000);", "add SSBDemodulator(48000, false);"]
    bodies += ["add Mixer(48000, 1000); add FMDemodulator(48000, 5000);"]
    run = branches(box, "complex->float", *bodies)
    for level in 1, 1e-30, 1e30:
        fm, _, upper, lower, _ = run(level * tone(-1500, 2000))
        assert_allclose(fm, -0.25, 0, 1e-6)
        assert abs(upper / level).max() < 1e-4
        assert np.std(lower[:1280] / level) == pytest.approx(0.5**0.5, 1e-3)
    sound = tone(6000, 5000).real / 2
    am = run((1 + sound) * tone(700, 5000))[1]
    assert_allclose(am[2000:], sound[2000 : len(am)], 0, 5e-3)
    assert_array_equal(run(np.zeros(5000)), 0)


@pytest.mark.thorough
def test_am_far_below_the_rate(box):
    sound = tone(1000, 400_000, 10e6).real / 2
    got = Block(box, "complex->float", "add AMDemodulator(10000000);")(1 + sound)
    wanted = (tone(1000, 400_000, 10e6) / (1 - 0.05j)).real / 2
    assert_allclose(got[-10000:], wanted[-10000:], 0, 1e-4)


def test_emphasis(box):
    bodies = ["add DeEmphasis(1000, 0.01);", "add DeEmphasis(1000000, 1);"]
    bodies += ["add DeEmphasis(48000, 75e-6, 15000);", "add PreEmphasis(48000, 50e-6, 15000);"]
    bodies += ["add PreEmphasis(48000, 50e-6); add DeEmphasis(48000, 50e-6);"]
    run = branches(box, "float->float", *bodies, "add DeEmphasis(48000, 0);")
    step = np.ones(300_000)
    for got, samples in zip(run(step)[:2], [10, 1e6], strict=True):
        pole = np.exp(-1 / samples)
        assert_allclose(got, lfilter([1 - pole], [1, -pole], step), 1e-5)
    impulse = np.eye(1, 500)[0]
    _, _, falling, rising, *same = run(impulse)
    assert_allclose(same, [impulse, impulse], 0, 1e-6)
    hertz = np.linspace(0, 15000, 31)
    for got, seconds, power in (falling, 75e-6, -1), (rising, 50e-6, 1):
        gain = abs(
            freqz(got, worN=hertz, fs=48000)[1] / (1 + 2j * np.pi * hertz * seconds) ** power
        )
        assert_allclose(20 * np.log10(gain), 0, 0, 0.15)
        assert_allclose(gain[[0, -1]], 1, 1e-5)


@pytest.mark.parametrize(
    ("kinds", "stream", "message"),
    [
        ("complex->complex", "Mixer(0, 1)", "the rate must be above 0, not 0"),
        ("void->complex", "Oscillator(8, 1 / 0.0)", "frequency must be finite, not inf"),
        ("float->complex", "AMModulator(-1)", "depth must be at least 0, not -1"),
        ("complex->float", "AMDemodulator(80)", "half the rate, 40 Hz, not 50 Hz"),
        ("float->complex", "SSBModulator(4000)", "not from 300 to 3000 Hz"),
        ("complex->float", "SSBDemodulator(1e8)", "lower the rate first"),
        ("float->complex", "FMModulator(-1, 1)", "the rate must be above 0, not -1"),
        ("complex->float", "FMDemodulator(8, 0)", "other than 0, not 0 Hz"),
        ("float->float", "DeEmphasis(8, -1)", "time constant must be at least 0, not -1"),
        ("float->float", "PreEmphasis(8, 1e30)", "at most 10^9 samples, 1.25e+08 s, not 1e+30 s"),
        ("float->float", "DeEmphasis(8, 1, 1e-200)", "of 1e-200 Hz is too low"),
        ("float->float", "PreEmphasis(8, 1, 5)", "half the rate, 4 Hz, not 5 Hz"),
    ],
)
def test_bad_arguments(box, kinds, stream, message):
    assert message in refusal(box, kinds, f"add {stream};")
