"""Windows and the design of FIR filters, against SciPy and closed forms."""

import numpy as np
import pytest
from scipy import signal

from tests.stdlib.blocks import refusal
from tests.stdlib.filtering import designed, interpret, literal, near

WINDOWS = {
    "KAISER_WINDOW": ("kaiser", 5),
    "RECTANGULAR_WINDOW": "boxcar",
    "BARTLETT_WINDOW": "bartlett",
    "HANN_WINDOW": "hann",
    "HAMMING_WINDOW": "hamming",
    "BLACKMAN_WINDOW": "blackman",
    "BLACKMAN_HARRIS_WINDOW": "blackmanharris",
    "FLAT_TOP_WINDOW": "flattop",
}


def gains(taps, low, high):
    return abs(signal.freqz(taps, worN=np.linspace(low, high, 2000), fs=48000)[1])


@pytest.mark.parametrize("name", WINDOWS)
def test_design_under_each_window(box, name):
    got = designed(box, 30, f"Design.low_pass(48000, 5000, 30, taps, {name}, 5);")
    near(got, signal.firwin(30, 5000, window=WINDOWS[name], fs=48000), 1e-14)


def test_single_samples_of_windows(box):
    calls = ["hann(i, 9)", "hamming(i, 9)", "blackman(i, 9)", "kaiser(i, 9, 6)", "hann(0, 1)"]
    pushes = "".join(f"push(Windows.{call});" for call in calls)
    body = f"add float->float filter {{ work pop 1 push 5 {{ int i = (int)pop(); {pushes} }} }}"
    names = ["hann", "hamming", "blackman", ("kaiser", 6), "boxcar"]
    wanted = [signal.get_window(name, 9, fftbins=False) for name in names]
    near(interpret(box, "float", body, range(9)).reshape(9, 5).T, wanted, 1e-6)


def test_several_bands_under_any_window(box):
    window = signal.windows.chebwin(51, 60)
    code = f"double[] window = {literal(window)}, edges = {{1, 2, 4, 5}}; taps = window;"
    got = designed(box, 51, code + "Design.from_window(12, edges, 51, taps);")
    near(
        got, signal.firwin(51, [1, 2, 4, 5], window=("chebwin", 60), pass_zero=False, fs=12), 1e-14
    )


def test_kaisers_estimates(box):
    cases = [(500, 60), (4000, 30), (30, 120), (9000, 15)]
    code = "".join(
        f"taps[{2 * i}] = Design.kaiser_count(48000, {width}, {decibels});"
        f"taps[{2 * i + 1}] = Design.kaiser_beta({decibels});"
        for i, (width, decibels) in enumerate(cases)
    )
    wanted = [signal.kaiserord(decibels, width / 24000) for width, decibels in cases]
    near(designed(box, 8, code).reshape(4, 2), [(n | 1, beta) for n, beta in wanted], 1e-12)


@pytest.mark.parametrize(("samples", "roll_off"), [(4, 0.25), (5, 0.35), (2, 1), (2.5, 0.2)])
def test_root_raised_cosine(box, samples, roll_off):
    """Some of these put a tap where the usual formula is 0 / 0."""
    taps = designed(box, 401, f"Design.root_raised_cosine({samples}, {roll_off}, 401, taps);")
    near(taps @ taps, 1, 1e-14)
    frequencies = np.linspace(0, samples / 2, 100)
    edge = np.clip((frequencies - (1 - roll_off) / 2) / roll_off, 0, 1)
    power = abs(signal.freqz(taps, worN=frequencies, fs=samples)[1]) ** 2 / samples
    near(power, np.cos(np.pi / 2 * edge) ** 2, 1e-3)


def test_gaussian(box):
    taps = designed(box, 64, "Design.gaussian(8, 0.3, 64, taps);")
    near(abs(signal.freqz(taps, worN=[0, 0.3], fs=8)[1]) ** 2, [1, 0.5], 1e-9)
    near(designed(box, 4, "Design.gaussian(1, 1000, 4, taps);"), [0, 0.5, 0.5, 0], 0)


def equiripple(count, edges, wanted, weights, flag="false"):
    arrays = f"double[] e = {literal(edges)}, g = {literal(wanted)}, w = {literal(weights)};"
    return f"{arrays} Equiripple.design(48000, e, g, w, {count}, taps, {flag});"


@pytest.mark.parametrize(
    ("count", "edges", "wanted", "weights", "kind"),
    [
        (3, [0, 3000, 9000, 24000], [1, 0], [1, 1], "bandpass"),
        (121, [0, 3000, 4000, 24000], [1, 0], [1, 10], "bandpass"),
        (64, [0, 3000, 5000, 9000, 11000, 24000], [0, 1, 0], [1, 1, 3], "bandpass"),
        (61, [0, 3000, 10000, 24000], [0, 1], [1, 1], "bandpass"),
        (51, [1000, 23000], [1], [1], "hilbert"),
        (40, [1000, 24000], [1], [1], "hilbert"),
    ],
)
def test_equiripple(box, count, edges, wanted, weights, kind):
    is_hilbert = kind == "hilbert"
    ours = designed(box, count, equiripple(count, edges, wanted, weights, str(is_hilbert).lower()))
    theirs = signal.remez(count, edges, wanted, weight=weights, type=kind, fs=48000)
    near(ours, -theirs if is_hilbert else theirs, 2e-4)
    bands = list(zip(edges[::2], edges[1::2], wanted, weights, strict=True))

    def worst(taps):
        return max(weight * abs(gains(taps, a, b) - gain).max() for a, b, gain, weight in bands)

    assert worst(ours) < 1.02 * worst(theirs)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Design.low_pass(8, 1, 64, taps, 9);", "such as HANN_WINDOW, not 9"),
        ("Design.low_pass(8, 1, 64, taps, KAISER_WINDOW, -1);", "from 0 to 700, not -1"),
        ("Design.root_raised_cosine(4, 35, 64, taps);", "from 0 to 1, not 35"),
        ("Design.gaussian(4, 0, 64, taps);", "above 0, not 0"),
        ("Design.hilbert(64, taps);", "odd count of at least 3 taps, not 64"),
        ("Design.kaiser_count(48000, 1e-5);", "1e-05 Hz would need"),
        (equiripple(64, [0, 9, 8, 24000], [1, 0], [1, 1]), "from 9 to 8 Hz"),
        (equiripple(64, [0, 8, 9, 24000], [1], [1]), "there are 4, 1 and 1"),
        (equiripple(64, [0, 3000, 4000, 24000], [0, 1], [1, 1]), "nothing at 24000 Hz"),
        (equiripple(64, [0, 1000, 23000, 24000], [1, 0], [1, 1]), "64 taps are too many"),
    ],
)
def test_bad_arguments(box, code, message):
    assert message in refusal(box, "float->float", f"float[64] taps; {code} add FIR(64, taps);")
