"""Frames, windows, the STFT, Welch's method and mel banks, against SciPy and their definitions."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.frames import Branches, assert_near, check_linear, mel_weights, noise

thorough = pytest.mark.thorough


def overlap_add(frames, hop):
    total = np.zeros(len(frames) * hop + frames.shape[1], frames.dtype)
    for n, frame in enumerate(frames):
        total[n * hop : n * hop + len(frame)] += frame
    return total[: len(frames) * hop].reshape(-1, hop)


def weigh(window, size):
    return lambda frames: frames * signal.get_window(window, size)


@pytest.mark.parametrize("kind", ["complex", pytest.param("double", marks=thorough)])
def test_frames_and_windows(box, kind):
    cases = {
        ("add Frames(3, 5);", 5, 3): lambda x: x[:, :3],
        ("add OverlapAdd(10, 4);", 10, 4): lambda x: overlap_add(x, 4),
        ("add OverlapAdd(8, 4);", 8, 4): lambda x: overlap_add(x, 4),
        ("add OverlapAdd(3, 5);", 3, 5): lambda x: overlap_add(x, 5),
        ("add Transpose(2, 3);", 6, 6): lambda x: x[:, [0, 3, 1, 4, 2, 5]],
        ("add FFTShift(7);", 7, 7): lambda x: fft.fftshift(x, 1),
        ("add InverseFFTShift(7);", 7, 7): lambda x: fft.ifftshift(x, 1),
        ("add HannWindow(4);", 4, 4): weigh("hann", 4),
        ("add HannWindow(1);", 1, 1): weigh("hann", 1),
        ("add Window(Windows.periodic(HAMMING_WINDOW, 9));", 9, 9): weigh("hamming", 9),
        ("add Window(Windows.periodic(BLACKMAN_WINDOW, 6));", 6, 6): weigh("blackman", 6),
        ("add Window(Windows.periodic(KAISER_WINDOW, 6, 5));", 6, 6): weigh(("kaiser", 5), 6),
        ("float[] w = {1, 2}; add Window(w);", 2, 2): lambda x: x * [1, 2],
    }
    check_linear(Branches(box, f"{kind}->{kind}", cases), cases.values())


@thorough
def test_stft(box):
    samples = noise("float", 3000)
    got = Block(box, "float->complex", "add RealSTFT(40, 12, 20);")(samples).reshape(-1, 21)
    wanted = 20 * signal.stft(samples, nperseg=40, noverlap=28)[2].T
    assert len(got) == (3020 - 40) // 12 + 1
    assert_near(got, wanted[: len(got)])


@pytest.mark.parametrize(
    ("kind", "name", "size", "hop", "more"),
    [
        ("complex", "STFT", 16, 7, ""),
        pytest.param("float", "RealSTFT", 400, 160, "", marks=thorough),
        pytest.param("dcomplex", "STFT", 64, 16, "", marks=thorough),
        pytest.param(
            "float", "RealSTFT", 9, 9, ", 0, Windows.periodic(HAMMING_WINDOW, 9)", marks=thorough
        ),
    ],
)
def test_the_inverse_stft_gives_every_sample_back(box, kind, name, size, hop, more):
    call = f"{name}({size}, {hop}{more});"
    block = Block(box, f"{kind}->{kind}", f"add {call} add Inverse{call}")
    for level in [1, 0]:
        samples = level * noise(kind, 100 * hop)
        assert_near(block(samples), samples[: 101 * hop - size], 1e-14 if kind[0] == "d" else 5e-6)


@pytest.mark.parametrize(
    ("kind", "size"),
    [("float", 32), *(pytest.param(*c, marks=thorough) for c in [("complex", 64), ("double", 15)])],
)
def test_welch(box, kind, size):
    hop, count = (size + 1) // 2, 6
    block = Block(box, f"{kind}->float", f"add Welch(48000, {size}, {count});")
    for level in [1, 1e18, 0]:
        samples = level * noise(kind, 4000)
        parts = sliding_window_view(samples, size + (count - 1) * hop)[:: count * hop]
        wanted = signal.welch(
            parts, 48000, nperseg=size, detrend=False, return_onesided=kind != "complex"
        )
        assert_near(block(samples), wanted[1].ravel())


def test_mel_banks(box):
    cases = {
        ("add MelBank(16000, 400, 80);", 201, 80): mel_weights(16000, 400, 80, 0, 8000),
        ("add MelBank(8000, 64, 40, 20, 3700, true);", 33, 40): mel_weights(
            8000, 64, 40, 20, 3700, True
        ),
    }
    references = [lambda x, weights=weights: x @ weights.T for weights in cases.values()]
    check_linear(Branches(box, "float->float", cases), references)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("add Frames(8, 0);", "hop between frames must be at least 1, not 0"),
        ("add OverlapAdd(0, 1);", "at least 1 item, not 0"),
        ("add HannWindow(-1);", "at least 1 item, not -1"),
        ("add RealSTFT(-8); add Power();", "at least 1 sample, not -8"),
        (
            "add RealSTFT(8, 2, 0, Windows.periodic(HANN_WINDOW, 7)); add Power();",
            "8 weights, not 7",
        ),
        ("add ToComplex(); add InverseRealSTFT(8, 8);", "the frames must overlap more"),
        ("add Welch(0, 8, 1);", "rate must be above 0"),
        ("add Welch(8, 8, 0);", "count of frames must be at least 1, not 0"),
        ("add MelBank(8000, 64, 10, 0, 5000);", "4000 Hz, not from 0 to 5000 Hz"),
        ("add MelBank(8000, 64, 0);", "at least 1 band, not 0"),
    ],
)
def test_bad_arguments(box, body, message):
    assert message in refusal(box, "float->float", body)
