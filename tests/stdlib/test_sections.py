"""Recursive filters, against SciPy's in doubles."""

import io

import numpy as np
import pytest
from scipy import signal

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.filtering import compiled, interpret, literal, near, noise

FAMILIES = {
    "Butterworth": (signal.butter, []),
    "Chebyshev1": (signal.cheby1, [1]),
    "Chebyshev2": (signal.cheby2, [60]),
    "Elliptic": (signal.ellip, [0.5, 70]),
}
EDGES = {"LowPass": [3000], "HighPass": [3000], "BandPass": [100, 20000], "BandStop": [1000, 2000]}


def classical(family, shape, rate, edges, order):
    """The stream, and SciPy's sections."""
    design, levels = FAMILIES[family]
    stream = f"{family}{shape}({', '.join(map(str, [rate, *edges, order, *levels]))})"
    return stream, design(order, *levels, np.squeeze(edges), shape.lower(), fs=rate, output="sos")


def section(rate, frequency, numerator, denominator):
    """The bilinear transform of an analogue section that is centred on 1."""
    pair = signal.bilinear(numerator, denominator, 0.5 / np.tan(np.pi * frequency / rate))
    return np.concatenate(pair)[None]


def boosts(frequency, q, decibels):
    """The peak and the shelves of Bristow-Johnson's cookbook."""
    a = 10 ** (decibels / 40)
    middle = np.sqrt(a) / q
    return [
        section(48000, frequency, [1, a / q, 1], [1, 1 / (a * q), 1]),
        section(48000, frequency, [a, a * middle, a * a], [a, middle, 1]),
        section(48000, frequency, [a * a, a * middle, a], [1, middle, a]),
    ]


def agree(outputs, cascades, samples, margin):
    """The margin is in parts of each output's largest value."""
    for got, sos in zip(outputs, cascades, strict=True):
        wanted = signal.sosfilt(sos, samples.astype("c16" if np.iscomplexobj(samples) else "f8"))
        near(got, wanted, margin * abs(wanted).max())


@pytest.mark.parametrize("shape", EDGES)
@pytest.mark.parametrize("family", FAMILIES)
def test_classical_designs(box, family, shape):
    streams, cascades = zip(
        *(classical(family, shape, 48000, EDGES[shape], order) for order in [1, 5, 12]), strict=True
    )
    adds = "".join(f"add {stream};" for stream in streams)
    samples = noise(600, "double")
    got = interpret(
        box, "double", f"add splitjoin {{ split duplicate; {adds} join roundrobin; }}", samples
    )
    agree(got.reshape(-1, 3).T, cascades, samples, 1e-10)


def test_single_sections_and_their_handlers(box):
    shapes = {"LowPass": [1], "HighPass": [1, 0, 0], "BandPass": [0.5, 0], "Notch": [1, 0, 1]}
    shapes["AllPass"] = [1, -0.5, 1]
    boosted = [f"Biquad{name}" for name in ["Peak", "LowShelf", "HighShelf"]]
    streams = [f"Biquad{name}(48000, 3000, 2)" for name in shapes]
    streams += [f"{name}(48000, 3000, 2, 6)" for name in boosted] + ["DCBlocker(48000, 3000)"]
    run, samples = compiled(box, "float", streams), noise(20000)

    def cascades(frequency, decibels):
        plain = [section(48000, frequency, each, [1, 0.5, 1]) for each in shapes.values()]
        blocker = signal.butter(1, frequency, "highpass", fs=48000, output="sos")
        return [*plain, *boosts(frequency, 2, decibels), blocker]

    agree(run(samples), cascades(3000, 6), samples, 2e-6)
    calls = ["--send=Top.tune=200", *(f"--send={name}.set_gain=-9" for name in boosted)]
    agree(run(samples, *calls), cascades(200, -9), samples, 1e-5)


def test_far_below_the_rate(box):
    """An offset shows whether a state stalls before it arrives."""
    cases = [
        ("BiquadLowPass(48000, 1)", signal.butter(2, 1, fs=48000, output="sos")),
        ("BiquadLowPass(48000, 10)", signal.butter(2, 10, fs=48000, output="sos")),
        ("BiquadHighPass(48000, 23999)", signal.butter(2, 23999, "high", fs=48000, output="sos")),
        ("BiquadNotch(192000, 50, 30)", section(192000, 50, [1, 0, 1], [1, 1 / 30, 1])),
        ("DCBlocker(2400000, 2)", signal.butter(1, 2, "highpass", fs=2400000, output="sos")),
        ("DCBlocker(48000, 4)", signal.butter(1, 4, "highpass", fs=48000, output="sos")),
        classical("Butterworth", "LowPass", 2400000, [2.4], 3),
    ]
    streams, cascades = zip(*cases, strict=True)
    samples = (noise(500_000) + 1 + np.sin(2 * np.pi * 50 / 192000 * np.arange(500_000))).astype(
        "f4"
    )
    agree(compiled(box, "float", streams)(samples), cascades, samples, 2e-4)


def test_a_narrow_notch_is_as_deep_in_segments(box):
    """The start of each segment comes from a power of the measured map, which magnifies its errors."""
    tones = [(50, 30), (60, 30), (120, 60), (400, 200)]
    run = compiled(box, "float", [f"BiquadNotch(192000, {hertz}, {q})" for hertz, q in tones])
    for number, (hertz, _) in enumerate(tones):
        hum = np.sin(2 * np.pi * hertz / 192000 * np.arange(600_000)).astype("f4")
        left = run(hum, "--batch=100000", "--stats=stats.json")[number][-8000:]
        assert min(each["firings_in_segments"] for each in box.stats()["recurrences"]) > 400_000
        assert abs(left).max() < 1e-4


def test_a_cascade_is_one_scan_at_any_amplitude(box):
    stream, sos = classical("Elliptic", "BandPass", 48000, [300, 3400], 3)
    block = Block(box, "complex->complex", f"add {stream};")
    for size in [1, 1e-28, 1e15]:
        samples = (size * noise(100_000, "dcomplex")).astype("c8")
        agree([block(samples, "--stats=stats.json")], [sos], samples, 1e-5)
        (counts,) = box.stats()["recurrences"]
        assert counts["firings_in_segments"] > 90_000
    near(block(np.zeros(1000)), 0, 0)
    # No denormal stays behind.
    assert not block(np.r_[1, np.zeros(99_999)])[30_000:].any()


@pytest.mark.thorough
def test_a_cascade_is_retuned_as_a_whole(box):
    block = Block(box, "float->float", "add Chebyshev1HighPass(48000, 1000, 5, 1);")
    _, sos = classical("Chebyshev1", "HighPass", 48000, [7000], 5)
    agree([block(noise(5000), "--send=Chebyshev1HighPass.tune=7000")], [sos], noise(5000), 3e-6)


def test_messages_sweep_a_section_and_its_output_does_not_jump(box):
    send = "if (iter() == 2000) { sweep.tune(500); sweep.set_q(3); }"
    body = f"""portal<TunableBiquad> sweep;
        add float->float filter {{ work pop 1 push 1 {{ {send} push(pop()); }} }}
        add TunableBiquad(48000, 4000) to sweep;"""
    samples = np.r_[np.ones(2500), noise(1000)]
    wanted = signal.sosfilt(section(48000, 500, [1], [1, 1 / 3, 1]), samples - 1) + 1
    near(interpret(box, "float", body, samples)[1000:], wanted[1000:], 1e-5)


def test_sections_from_scipy(box):
    """SciPy gives the whole gain of the first, 10^-48, to one section."""
    slow = signal.butter(12, 1.5, fs=48000, output="sos")
    text = io.StringIO()
    np.savetxt(text, slow)
    box.write("sos.txt", text.getvalue())
    plain = signal.ellip(3, 1, 50, [0.1, 0.6], "bandstop", output="sos")
    before = (
        f'double[36] a = init_array_1D_double("sos.txt", 36); double[] b = {literal(3 * plain)};'
    )
    samples = noise(150_000) + 1
    run = compiled(box, "float", ["BiquadCascade(a)", "BiquadCascade(b)"], before=before)
    agree(run(samples), [slow, plain], samples, 2e-5)


def test_coefficients_of_ones_own(box):
    near(interpret(box, "float", "add Biquad(1, 2, 0, -1, 0);", [1, 0, 0, 1]), [1, 3, 3, 4], 0)
    samples = noise(200, "double")
    got = interpret(box, "double", "add Biquad(0.1, 0, 0.3, -0.999, 0);", samples)
    near(got, signal.lfilter([0.1, 0, 0.3], [1, -0.999], samples), 1e-13)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("add BiquadNotch(8, 4, 1);", "below half the rate, 4 Hz, not 4 Hz"),
        ("add BiquadNotch(8, 1, 0);", "q must be above 0, not 0"),
        ("add BiquadPeak(8, 1, 1, 1000);", "not 1000 dB"),
        ("add DCBlocker(-8);", "the rate must be above 0, not -8 Hz"),
        ("add ButterworthLowPass(8, 1, 0);", "the order must be from 1 to 40, not 0"),
        ("add ButterworthBandPass(8, 2, 1, 4);", "not from 2 to 1 Hz"),
        ("add Chebyshev1HighPass(8, 1, 4, 0);", "the ripple must be from"),
        ("add Chebyshev2LowPass(8, 5, 4, 60);", "the cutoff must be above 0 and below half"),
        ("add EllipticLowPass(8, 1, 4, 60, 1);", "more than the ripple, 60 dB, not 1 dB"),
        ("add EllipticLowPass(8, 1, 40, 3, 20);", "an order of 40 is too high"),
        ("double[5] sos; add BiquadCascade(sos);", "6 coefficients, but there are 5"),
        ("double[6] sos; add BiquadCascade(sos);", "a0 must not be 0"),
    ],
)
def test_bad_arguments(box, body, message):
    assert message in refusal(box, "float->float", body)
