"""Changes of rate, and banks of filters."""

from functools import reduce

import numpy as np
import pytest
from scipy import signal

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.filtering import compiled, interpret, literal, low_pass, near, noise, starts_as


def decimated(samples, taps, factor):
    return np.convolve(samples, taps, "valid")[::factor]


def interpolated(samples, taps, factor):
    return signal.upfirdn(taps, samples, factor)[(len(taps) - 1) // factor * factor :]


def cic(length, stages):
    return reduce(np.convolve, [np.ones(length) / length] * stages)


def tone(frequency, times):
    return np.exp(2j * np.pi * frequency * times)


def test_decimators(box):
    taps = noise(7, seed=2)
    cases = {
        "Downsample(3)": ([1], 3),
        "DecimatingFIR(7, taps, 12)": (taps, 12),
        "ComplexFIR(7, taps, 2)": (taps, 2),
        "Decimator(3)": (low_pass(73, 0.15), 3),
        "ComplexDecimator(1)": (low_pass(25, 0.45), 1),
        "CICDecimator(6, 3, 2)": (cic(12, 3), 6),
    }
    weights = [12 // factor for _, factor in cases.values()]
    run = compiled(box, "complex", list(cases), weights, f"float[] taps = {literal(taps)};")
    samples = noise(6000, "complex")
    for got, case in zip(run(samples), cases.values(), strict=True):
        starts_as(got, decimated(samples, *case), 3e-6)


def test_interpolators(box):
    taps = noise(7, seed=2)
    cases = {
        "Upsample(3)": ([1], 3),
        "InterpolatingFIR(7, taps, 3)": (taps, 3),
        "InterpolatingFIR(7, taps, 10)": (taps, 10),
        "Interpolator(4)": (4 * low_pass(97, 0.45 / 4), 4),
        "CICInterpolator(5)": (5 * cic(5, 4), 5),
    }
    weights = [factor for _, factor in cases.values()]
    run = compiled(box, "double", list(cases), weights, f"float[] taps = {literal(taps)};")
    samples = noise(2000, "double")
    for got, case in zip(run(samples), cases.values(), strict=True):
        starts_as(got, interpolated(samples, *case), 1e-13)


@pytest.mark.thorough
def test_a_cic_of_a_large_factor(box):
    samples = noise(100_000) + 100
    got = Block(box, "float->float", "add CICDecimator(1000, 5);")(samples)
    near(got, signal.fftconvolve(samples, cic(1000, 5), "valid")[::1000], 1e-3)


def test_a_cic_of_ints_wraps_as_its_integrators_do(box):
    samples = np.random.default_rng(1).integers(-(2**31), 2**31, 3000).astype("i4")
    down, up = compiled(box, "int", ["CICDecimator(5, 3, 2)", "CICInterpolator(2, 3, 5)"], [1, 10])(
        samples
    )

    def integrated_and_combed(x):
        for _ in range(3):
            x = np.cumsum(x, dtype="i4")
        for _ in range(3):
            x = x - np.r_[np.zeros(10, "i4"), x[:-10]]
        return x

    starts_as(down, integrated_and_combed(samples)[27::5], 0)
    starts_as(up, integrated_and_combed(np.kron(samples, [1, 0]))[26:], 0)


def test_half_bands(box):
    run = compiled(box, "float", ["HalfBandDecimator()", "HalfBandInterpolator()"], [1, 4])
    times = np.arange(3000)
    down, _ = run((tone(0.19, times) + tone(0.31, times)).real)
    starts_as(down, tone(0.19, 23 + 2 * times[:1500]).real, 2e-4)
    samples = tone(0.38, times).real.astype("f4")
    _, up = run(samples)
    starts_as(up, tone(0.38, 11.5 + np.arange(6000) / 2).real, 2e-4)
    starts_as(up[1::2], samples[12:], 0)


def test_simple_ratios(box):
    streams = ["Resampler(44100, 48000)", "Resampler(48000, 32000)"]
    samples = noise(6000)
    outputs = compiled(box, "float", streams, [160, 98])(samples)
    for got, (up, down, length) in zip(outputs, [(160, 147, 64), (2, 3, 128)], strict=True):
        taps = up * low_pass(up * length, 0.46 / max(up, down))
        starts_as(got, interpolated(samples, taps, up)[::down], 3e-6)


def test_the_resamplers_of_scipy(box):
    taps, samples = noise(12, seed=2), noise(6000)
    cases = {
        "RationalResampler(2, 3)": (98, signal.resample_poly(samples, 2, 3)),
        "RationalResampler(48000, 44100)": (160, signal.resample_poly(samples, 160, 147)),
        "RationalResampler(5, 7, taps)": (105, signal.resample_poly(samples, 5, 7, window=taps)),
        "RationalResampler(3, 3)": (147, samples),
        "ResamplingFIR(12, taps, 14, 21)": (98, interpolated(samples, taps, 14)[::21]),
    }
    weights = [weight for weight, _ in cases.values()]
    run = compiled(box, "float", list(cases), weights, f"float[] taps = {literal(taps)};")
    for got, (_, wanted) in zip(run(samples), cases.values(), strict=True):
        starts_as(got, wanted, 1e-5)


@pytest.mark.parametrize(
    ("kind", "stream", "ratio"),
    [
        ("float", "Resampler(8000, 8001)", 8001 / 8000),
        ("complex", "Resampler(250000, 44101)", 44101 / 250000),
        pytest.param("double", "ArbitraryResampler(1, pi)", np.pi, marks=pytest.mark.thorough),
    ],
)
def test_awkward_ratios(box, kind, stream, ratio):
    block = Block(box, f"{kind}->{kind}", f"add {stream};")
    count, window, lower = 100_000, 64 * np.ceil(1 / ratio), min(1, ratio)

    def wave(frequency, times):
        return tone(frequency, times) if kind == "complex" else tone(frequency, times).real

    got = block(wave(0.42 * lower, np.arange(count)))
    assert (count - window - 1 / lower) * ratio <= len(got) <= count * ratio
    near(got, wave(0.42 * lower, window / 2 - 1 + np.arange(len(got)) / ratio), 2e-4)
    near(block(wave(0.4999 * lower, np.arange(5000))), 0, 2e-4)
    near(block(np.zeros(5000)), 0, 0)


@pytest.mark.parametrize(
    ("kind", "channels", "step", "margin"),
    [pytest.param("complex", 8, 8, 2e-6, marks=pytest.mark.thorough), ("dcomplex", 12, 9, 1e-11)],
)
def test_channeliser(box, kind, channels, step, margin):
    block = Block(box, f"{kind}->{kind}", f"add Channeliser({channels}, {channels}.0 / {step});")
    samples, taps = noise(3000, kind), low_pass(12 * channels, 0.5 / channels)
    for k, got in enumerate(block(samples).reshape(-1, channels).T):
        near(got, decimated(samples * tone(-k / channels, np.arange(3000)), taps, step), margin)


def test_banks_with_taps_of_ones_own(box):
    taps, samples = noise(17, seed=2), noise(700, "complex")
    before = f"float[] taps = {literal(taps)};"
    frames = interpret(box, "complex", f"{before} add AnalysisBank(7, 3, 17, taps);", samples)
    for k, got in enumerate(frames.reshape(-1, 7).T):
        starts_as(got, decimated(samples * tone(-k / 7, np.arange(700)), taps, 3), 1e-5)
    got = interpret(box, "complex", f"{before} add SynthesisBank(7, 3, 17, taps);", samples)
    parts = [signal.upfirdn(taps, samples[k::7], 3) for k in range(7)]
    wanted = sum(part * tone(k / 7, np.arange(len(part))) for k, part in enumerate(parts))
    starts_as(got, wanted[15:], 2e-5)


def test_a_synthesiser_undoes_an_oversampled_channeliser(box):
    block = Block(box, "complex->complex", "add Channeliser(10, 2); add Synthesiser(10, 2);")
    samples = noise(4000, "complex")
    starts_as(block(samples), samples[115:], 5e-4)
    got = interpret(box, "complex", "add Synthesiser(5);", [0, 0, 0, 2, 0] * 30)
    near(got, 2 * tone(3 / 5, np.arange(95)), 5e-4)


@pytest.mark.parametrize("kind", ["complex", "double", "dcomplex"])
def test_other_samples_are_filtered_as_floats_are(box, kind):
    body = """add Delay(3); add LowPass(8, 3, 9); add HighPass(8, 1, 9); add BandPass(8, 1, 3, 9);
        add Resampler(2, 3); add Decimator(2); add Downsample(2); add BiquadPeak(8, 1, 2, 6);
        add BiquadLowShelf(8, 0.001, 1, 3); add DCBlocker(8, 0.001); add MovingAverage(2);
        add TunableLowPass(8, 3, 3); add HalfBandInterpolator(7); add ArbitraryResampler(1, 0.9);
        add Gain(3);"""
    samples = noise(400)
    turn = 1 if kind == "double" else 0.6 + 0.8j
    wanted = turn * interpret(box, "float", body, samples)
    assert abs(wanted).max() > 1
    near(interpret(box, kind, body, turn * samples), wanted, 1e-4)


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("Downsample(0)", "the factor must be from 1 to 2^24, not 0"),
        ("Upsample(-2)", "not -2"),
        ("Decimator(0)", "the factor must be"),
        ("Decimator(100000)", "change the rate in two steps"),
        ("Interpolator(-1)", "the factor must be"),
        ("HalfBandDecimator(45)", "a multiple of 4, not 45"),
        ("CICDecimator(8, 0)", "from 1 to 16 stages, not 0"),
        ("Resampler(0, 8000)", "the rate must be above 0, not 0 Hz"),
        ("RationalResampler(0, 3)", "must be from 1 to 2^30, not 0 and 3"),
        ("RationalResampler(99999, 100000)", "too fine: use ArbitraryResampler"),
        ("ArbitraryResampler(1e6, 0.5)", "change the rate in two steps"),
        ("Channeliser(0)", "at least one channel, not 0"),
        ("Channeliser(9, 2)", "divide 9 channels exactly, which 2 does not"),
        ("Synthesiser(8, 0.5)", "at least 1"),
    ],
)
def test_bad_arguments(box, stream, message):
    assert message in refusal(box, "complex->complex", f"add {stream};")


@pytest.mark.parametrize(
    ("kind", "stream", "message"),
    [
        ("float", "Channeliser(8)", "takes complex samples"),
        ("float", "Synthesiser(8)", "takes complex samples"),
        ("complex", "MovingMedian(5)", "needs real samples"),
        ("int", "Resampler(2, 3)", "not whole numbers"),
        ("int", "LowPass(8, 1, 9)", "not whole numbers"),
        ("long", "BiquadLowPass(8, 1)", "not whole numbers"),
    ],
)
def test_samples_of_the_wrong_type(box, kind, stream, message):
    assert message in refusal(box, f"{kind}->{kind}", f"add {stream};")
