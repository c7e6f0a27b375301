"""The dsp library, against closed forms and SciPy."""

import cmath
import math
import random

from scipy.signal import firwin, freqz
from scipy.signal.windows import kaiser

from tests.support import pack, unpack
from tests.support.compare import assert_close

RATE = 48000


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
    got = apply(box, "complex->complex", "add HannWindow(4);", [1j] * 4)
    near(got, [0, 0.5j, 1j, 0.5j])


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
    assert "be_odd" in apply(box, "float->float", "add HighPass(8, 1, 4);", [], status=1)

    for stream in ["LowPass(8, 5, 9)", "BandPass(8, 2, 1, 9)", "BiquadNotch(8, 4, 1)"]:
        assert "half_the_rate" in apply(box, "float->float", f"add {stream};", [], status=1)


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
    settled = [1 - math.exp(-n / 10) for n in range(1, 51)]
    near(real(box, "DeEmphasis(1000, 0.01)", [1] * 50), settled)
    near(real(box, "AGC(1000, 0.01, 0.5)", [-4] * 50), [-2 / (0.5 + 3.5 * s) for s in settled])
    near(apply(box, "complex->float", "add Magnitude();", [3 + 4j]), [5])
    got = apply(box, "complex->float", "add Power(); add Decibels();", [6 + 8j, 0])
    near(got, [20, -300], 1e-4)
    near(apply(box, "float->float", "add ToComplex(); add RealPart();", [7]), [7])


def test_oscillator_and_mixer(box):
    body = "add Oscillator(48000, -3000); add Mixer(48000, 1);"
    words = ["--run", "-i", "5000", "--device", box.device, "--send", "Mixer.tune=-52500"]
    near(apply(box, "void->complex", body, [], *words), tone(1500, 5000))


def test_fourier(box):
    samples = [complex(random.Random(n).random(), n % 3) for n in range(32)]
    wanted = [response(samples, k * RATE / 32) for k in range(32)]
    near(apply(box, "complex->complex", "add FFT(32);", samples), wanted, 1e-4)
    near(apply(box, "complex->complex", "add InverseFFT(32);", wanted), samples)
    assert "power_of_two" in apply(box, "complex->complex", "add FFT(12);", [], status=1)


def test_demodulators(box):
    got = apply(box, "complex->float", "add FMDemodulator(48000, 6000);", tone(-1500, 20))
    near(got, [-0.25] * 19)
    for level in [1e-30, 1e30]:
        samples = [level * z for z in tone(-1500, 20)]
        near(apply(box, "complex->float", "add FMDemodulator(48000, 6000);", samples), [-0.25] * 19)
    carried = [(1 + x / 2) * z for x, z in zip(cosine(6000, 3000), tone(700, 3000), strict=True)]
    got = apply(box, "complex->float", "add AMDemodulator(48000);", carried)
    near(got[2000:], [x / 2 for x in cosine(6000, 3000)[2000:]], 5e-3)


def test_channeliser(box):
    samples = tone(-12000 + 500, 200)
    got = apply(box, "complex->complex", "add Channeliser(8);", samples)
    taps = low_pass(96, 1 / 16)
    frames = [[h * z for h, z in zip(taps, samples[n:], strict=False)] for n in range(0, 105, 8)]
    near(got, [response(frame, 6000 * k) for frame in frames for k in range(8)])
    near([abs(z) for z in got[:8]], [0, 0, 0, 0, 0, 0, 1, 0], 1e-3)
