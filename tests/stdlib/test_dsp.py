"""The dsp library, against closed forms and SciPy."""

import cmath
import math

import numpy as np
import pytest
from scipy.signal import butter, firwin, freqz, lfilter
from scipy.signal.windows import kaiser

from tests.support import pack, unpack
from tests.support.compare import assert_close

RATE = 48000
DTYPES = {"float": "f4", "complex": "c8", "double": "f8", "dcomplex": "c16"}


def tone(frequency, count, rate=RATE):
    return [cmath.exp(2j * math.pi * frequency * n / rate) for n in range(count)]


def cosine(frequency, count, rate=RATE):
    return [z.real for z in tone(frequency, count, rate)]


def response(impulse, frequency):
    return complex(freqz(impulse, worN=[frequency], fs=RATE)[1][0])


def low_pass(count, cutoff):
    return firwin(count, cutoff, fs=1, window=("kaiser", 8)).tolist()


def apply(box, kinds, body, samples, *options, status=0):
    source = f"import dsp; {kinds} pipeline Top {{ {body} }}"
    is_complex = [kind == "complex" for kind in kinds.split("->")]
    flat = [x for z in samples for x in [z.real, z.imag][: 1 + is_complex[0]]]
    flags = options or ["--interpret"]
    done = box.compile(*flags, source=source, input=pack("float", flat), status=status)
    if status:
        return done.stderr
    assert done.stderr == ""
    values = unpack("float", done.stdout)
    return [*map(complex, values[::2], values[1::2])] if is_complex[1] else values


def real(box, stream, samples):
    return apply(box, "float->float", f"add {stream};", samples)


def typed(box, kind, body, samples):
    source = f"import dsp; {kind}->{kind} pipeline Top {{ {body} }}"
    done = box.interpret(source=source, input=np.asarray(samples, DTYPES[kind]).tobytes())
    assert done.stderr == ""
    return np.frombuffer(done.stdout, DTYPES[kind])


def near(got, wanted, margin=1e-5):
    assert_close(got, wanted, 0, margin)


def test_windows(box):
    for call, wanted in [
        ("hann(i, 5)", [0, 0.5, 1]),
        ("hamming(i, 5)", [0.08, 0.54, 1]),
        ("blackman(i, 5)", [0, 0.34, 1]),
        ("kaiser(i, 5, 6)", kaiser(5, 6).tolist()[:3]),
    ]:
        work = f"work pop 1 push 1 {{ int i = (int)pop(); push(Windows.{call}); }}"
        near(real(box, f"float->float filter {{ {work} }}", [0, 1, 2]), wanted)


def test_fir(box):
    body = "float[3] taps = {1, 2, 4}; add Delay(2); add FIR(3, taps); add Gain(2);"
    near(apply(box, "float->float", body, [1, 0, 0, 1]), [2, 4, 8, 2])
    impulse = [0] * 100 + [1] + [0] * 100
    near(real(box, "LowPass(48000, 6000, 101)", impulse), low_pass(101, 1 / 8))
    for stream, passed, stopped in [
        ("HighPass(48000, 6000, 101)", [8000, 24000], [0, 4000]),
        ("BandPass(48000, 6000, 12000, 101)", [8000, 10000], [4000, 14000]),
    ]:
        taps = real(box, stream, impulse)
        near([abs(response(taps, f)) for f in passed + stopped], [1, 1, 0, 0], 2e-4)


def test_decimators(box):
    samples = [a + b for a, b in zip(tone(1000, 400), tone(9000, 400), strict=True)]
    wanted = tone(1000, 400)[48:352:4]
    near(apply(box, "complex->complex", "add ComplexDecimator(4);", samples), wanted, 2e-4)
    near(real(box, "Decimator(4)", samples), [z.real for z in wanted], 2e-4)


def test_resampler(box):
    for source, target, up, length in [(44100, 48000, 160, 64), (48000, 32000, 2, 128)]:
        got = real(box, f"Resampler({source}, {target})", cosine(9000, 1000, source))
        start = (length - 1 - (up * length - 1) / 2 / up) / source
        wanted = [math.cos(2 * math.pi * 9000 * (start + n / target)) for n in range(500)]
        near(got[:500], wanted, 3e-4)


def test_biquads(box):
    up, down = 10 ** (6 / 40) / 2, 10 ** (-6 / 40) / 2
    for stream, analogue in [
        ("BiquadLowPass(48000, 3000, 2)", lambda s: 1 / (s * s + s / 2 + 1)),
        ("BiquadHighPass(48000, 3000, 2)", lambda s: s * s / (s * s + s / 2 + 1)),
        ("BiquadBandPass(48000, 3000, 2)", lambda s: s / 2 / (s * s + s / 2 + 1)),
        ("BiquadNotch(48000, 3000, 2)", lambda s: (s * s + 1) / (s * s + s / 2 + 1)),
        ("BiquadPeak(48000, 3000, 2, 6)", lambda s: (s * s + s * up + 1) / (s * s + s * down + 1)),
    ]:
        impulse = real(box, stream, [1] + [0] * 499)
        frequencies = [0, 2000, 3000, 11000]
        warped = [math.tan(math.pi * f / RATE) / math.tan(math.pi / 16) for f in frequencies]
        near([response(impulse, f) for f in frequencies], [analogue(1j * w) for w in warped], 1e-4)


def test_levels(box):
    near(apply(box, "complex->float", "add Magnitude();", [3 + 4j]), [5])
    got = apply(box, "complex->float", "add Power(); add Decibels();", [6 + 8j, 0])
    near(got, [20, -300], 1e-4)
    near(apply(box, "float->float", "add ToComplex(); add RealPart();", [7]), [7])


def test_channeliser(box):
    samples = tone(-12000 + 500, 200)
    got = apply(box, "complex->complex", "add Channeliser(8);", samples)
    taps = low_pass(96, 1 / 16)
    frames = [[h * z for h, z in zip(taps, samples[n:], strict=False)] for n in range(0, 105, 8)]
    near(got, [response(frame, 6000 * k) for frame in frames for k in range(8)])
    near([abs(z) for z in got[:8]], [0, 0, 0, 0, 0, 0, 1, 0], 1e-3)


@pytest.mark.parametrize("kind", ["complex", "double", "dcomplex"])
def test_other_samples_are_filtered_as_floats_are(box, kind):
    body = """add Delay(3); add LowPass(8, 3, 9); add HighPass(8, 1, 9); add BandPass(8, 1, 3, 9);
        add Resampler(2, 3); add Decimator(2); add Downsample(2); add BiquadPeak(8, 1, 2, 6);
        add DeEmphasis(8, 0.1); add AGC(8, 1, 0.5); add Gain(3);"""
    samples = np.random.default_rng(1).normal(size=200)
    turn = 1 if kind == "double" else 0.6 + 0.8j
    wanted = turn * typed(box, "float", body, samples)
    assert abs(wanted).max() > 1
    np.testing.assert_allclose(typed(box, kind, body, turn * samples), wanted, 0, 1e-4)


def test_doubles_keep_their_precision(box):
    samples = np.random.default_rng(2).normal(size=200)
    for body, wanted in [
        ("add LowPass(8, 1, 31);", np.convolve(samples, low_pass(31, 1 / 8), "valid")),
        ("double[2] h = {0.1, 0.7}; add FIR(2, h);", np.convolve(samples, [0.1, 0.7], "valid")),
        ("add DoubleBiquad(0.1, 0, 0, -0.9, 0);", lfilter([0.1], [1, -0.9], samples)),
    ]:
        np.testing.assert_allclose(typed(box, "double", body, samples), wanted, 0, 1e-13)
    pressure = np.full(20000, 101325.0)
    got = typed(box, "double", "add BiquadLowPass(10000, 2, sqrt(0.5));", pressure)
    np.testing.assert_allclose(got, lfilter(*butter(2, 2, fs=10000), pressure), 0, 0.01)


def test_any_item_can_be_delayed(box):
    source = "import dsp; int[2]->int[2] pipeline Top { add Delay(1); add Downsample(2); }"
    done = box.interpret(source=source, input=pack("int", [1, 2, 3, 4, 5, 6]))
    assert unpack("int", done.stdout) == [0, 0, 3, 4]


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


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("HighPass(8, 1, 4)", "needs an odd count of taps, not 4"),
        ("HighPass(8, 4, 5)", "below half the rate, 4 Hz, not 4 Hz"),
        ("LowPass(8, 5, 9)", "at most half the rate, 4 Hz, not 5 Hz"),
        ("BandPass(8, 2, 1, 9)", "half the rate, 4 Hz, not from 2 to 1 Hz"),
        ("BiquadNotch(8, 4, 1)", "below half the rate, 4 Hz, not 4 Hz"),
        ("BiquadNotch(8, 1, 0)", "q must be above 0, not 0"),
        ("Butterflies(1, 1)", "'Butterflies' is private"),
    ],
)
def test_misuse_is_reported_at_the_add(box, stream, message):
    first = apply(box, "complex->complex", f"add {stream};", [], status=1).splitlines()[0]
    assert first.startswith("program.str:1:")
    assert message in first
