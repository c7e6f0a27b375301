"""FIR filters, moving averages and medians, and streams of single samples."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.filtering import compiled, interpret, low_pass, near, noise, starts_as
from tests.support import pack, unpack


def firwin(count, edges, kind, window=("kaiser", 8)):
    return signal.firwin(count, edges, window=window, pass_zero=kind, fs=48000)


def valid(samples, taps):
    return np.convolve(samples, taps, "valid")


@pytest.mark.parametrize(
    ("kind", "margin"),
    [("float", 3e-6), pytest.param("dcomplex", 1e-13, marks=pytest.mark.thorough)],
)
def test_designed_filters(box, kind, margin):
    cases = {
        "LowPass(48000, 6000, 101)": firwin(101, 6000, "lowpass"),
        "LowPass(1e9, 1, 8, HAMMING_WINDOW)": signal.firwin(8, 1, fs=1e9),
        "HighPass(48000, 6000, 21)": firwin(21, 6000, "highpass"),
        "BandPass(48000, 6000, 12000, 20)": firwin(20, [6000, 12000], "bandpass"),
        "BandStop(48000, 6000, 12000, 21, HANN_WINDOW)": firwin(
            21, [6000, 12000], "bandstop", "hann"
        ),
    }
    run, samples = compiled(box, kind, list(cases)), noise(5000, kind)
    for got, taps in zip(run(samples), cases.values(), strict=True):
        starts_as(got, valid(samples, taps), margin)
    assert not np.any(run(np.zeros(5000)))


def test_taps_of_ones_own(box):
    body = "float[3] taps = {1, 2, 4}; add Delay(2); add FIR(3, taps); add Gain(2);"
    near(interpret(box, "float", body, [1, 0, 0, 1]), [2, 4, 8, 2], 0)
    body = "complex[2] taps = {1i, 2}; add FIR(2, taps);"
    near(interpret(box, "complex", body, [1, 1j, 0]), [1, 2j], 0)
    body = """double[] edges = {0, 1, 2, 4}, gains = {1, 0}, weights = {1, 1};
        add Delay(14); add EquirippleFIR(8, edges, gains, weights, 15);"""
    got = interpret(box, "float", body, signal.unit_impulse(15))
    near(got, signal.remez(15, [0, 1, 2, 4], [1, 0], fs=8), 1e-3)


def test_hilbert(box):
    block = Block(box, "float->complex", "add Hilbert();")
    for frequency in [0.041, 0.2, 0.459]:
        phases = 2 * np.pi * frequency * np.arange(2000)
        near(block(np.cos(phases)), np.exp(1j * phases[32:-32]), 2e-4)
    taps = interpret(
        box, "float", "add Delay(6); add Hilbert(7); add ImaginaryPart();", [1] + [0] * 6
    )
    near(taps, -taps[::-1], 0)
    assert taps[4] > 0 and taps[6] > 0


def test_handlers(box):
    streams = ["TunableLowPass(48000, 1000, 21)", "TunableHighPass(48000, 1000, 21)"]
    streams += ["TunableBandPass(48000, 1000, 5000, 21)", "TunableFIR(2, taps)", "TunableGain(2)"]
    run, samples = compiled(box, "float", streams, before="float[] taps = {1, 2};"), noise(3000)

    def check(cutoff, centre, taps, gain, *calls):
        wanted = [firwin(21, cutoff, "lowpass"), firwin(21, cutoff, "highpass")]
        wanted += [firwin(21, [centre - 2000, centre + 2000], "bandpass"), taps, [gain]]
        outputs = run(samples, *(f"--send={call}" for call in calls))
        for got, each in zip(outputs, wanted, strict=True):
            starts_as(got, valid(samples, each), 3e-6)

    check(1000, 3000, [1, 2], 2)
    calls = [f"Tunable{name}Pass.tune=9000" for name in ["Low", "High", "Band"]]
    check(9000, 9000, [3, -1], 0.5, *calls, "TunableFIR.set_taps=3,-1", "TunableGain.set_gain=0.5")


def test_moving_averages(box):
    counts = [1, 7, 49, 1023]
    run = compiled(box, "complex", [f"MovingAverage({count})" for count in counts])
    samples = noise(20000, "complex")
    samples[10] = 1e30
    for got, count in zip(run(samples), counts, strict=True):
        starts_as(got[11:], valid(samples[11:], np.ones(count) / count), 2e-6)


@pytest.mark.thorough
def test_a_long_average_is_exact_for_whole_numbers(box):
    samples = np.random.default_rng(1).integers(0, 100, 300_000)
    sums = np.cumsum([0, *samples])
    got = Block(box, "float->float", "add MovingAverage(48000);")(samples)
    np.testing.assert_array_equal(got, ((sums[48000:] - sums[:-48000]) / 48000).astype("f4"))


def test_moving_medians(box):
    counts = [1, 2, 5, 12, 101]
    run = compiled(box, "float", [f"MovingMedian({count})" for count in counts])
    for samples in [noise(2000), np.round(noise(2000)), np.arange(2000.0)]:
        for got, count in zip(run(samples), counts, strict=True):
            starts_as(got, np.median(sliding_window_view(samples, count), axis=1), 0)


def test_single_samples(box):
    streams = ["Magnitude()", "Power()", "Phase()", "RealPart()", "ImaginaryPart()"]
    streams += ["pipeline { add Power(); add Decibels(); }"]
    streams += ["pipeline { add Skip(1); add Conjugate(); add ImaginaryPart(); }"]
    adds = "".join(f"add {stream};" for stream in streams)
    body = f"add splitjoin {{ split duplicate; {adds} join roundrobin; }} add ToComplex();"
    got = Block(box, "complex->complex", body)([6 + 8j, 0, 1j])
    near(got, [10, 100, np.angle(6 + 8j), 6, 8, 20, 0, 0, 0, 0, 0, 0, -300, -1], 1e-4)


def test_any_item_can_be_moved(box):
    body = "add Delay(2); add Skip(1); add Downsample(2); add Upsample(2);"
    source = f"import dsp; int[2]->int[2] pipeline Top {{ {body} }}"
    done = box.interpret(source=source, input=pack("int", [1, 2, 3, 4, 5, 6]))
    assert unpack("int", done.stdout) == [0, 0, 0, 0, 3, 4, 0, 0]


def test_samples_are_floats_where_nothing_shows_a_type(box):
    settings = ["--top", "FIR", "-D", "count=2", "-D", "taps=1,2"]
    done = box.interpret(*settings, source="import dsp;", input=pack("float", [1, 0.5]))
    assert unpack("float", done.stdout) == [2.5]
    source = """import dsp; void->float pipeline Top {
        add feedbackloop {
            join roundrobin(0, 1); body Gain(2); loop Delay(1); split duplicate; enqueue(1.5);
        }
    }"""
    assert unpack("float", box.interpret("-i", "3", source=source).stdout)[:3] == [3, 0, 6]


def test_a_cutoff_at_half_the_rate_passes_everything(box):
    near(interpret(box, "float", "add LowPass(8, 4, 5);", range(8)), [2, 3, 4, 5], 1e-6)
    near(interpret(box, "float", "add LowPass(8, 1, 1);", range(3)), low_pass(1, 0.1) * range(3), 0)


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("LowPass(8, 5, 9)", "at most half the rate, 4 Hz, not 5 Hz"),
        ("LowPass(8, 1, -3)", "at least one tap, not -3"),
        ("LowPass(0, 1, 9)", "the rate must be above 0, not 0 Hz"),
        ("LowPass(8, 1, 2, HANN_WINDOW)", "2 taps are too few for this window"),
        ("HighPass(8, 1, 4)", "needs an odd count of taps, not 4"),
        ("HighPass(8, 4, 5)", "below half the rate, 4 Hz, not 4 Hz"),
        ("BandPass(8, 2, 1, 9)", "half the rate, 4 Hz, not from 2 to 1 Hz"),
        ("BandPass(8, 2, 4, 8)", "needs an odd count of taps, not 8"),
        ("BandStop(8, 1, 2, 8)", "needs an odd count of taps, not 8"),
        ("TunableLowPass(8, 5, 9)", "at most half the rate, 4 Hz, not 5 Hz"),
        ("MovingAverage(0)", "at least one sample, not 0"),
        ("MovingMedian(5000)", "from 1 to 4096 samples, not 5000"),
        ("Delay(-1)", "at least 0, not -1"),
        ("Skip(-1)", "at least 0, not -1"),
    ],
)
def test_bad_arguments(box, stream, message):
    assert message in refusal(box, "float->float", f"add {stream};")
