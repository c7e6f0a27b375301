"""Real FFTs, DCTs and correlation, against SciPy."""

from functools import partial

import numpy as np
import pytest
from scipy import fft, signal

from tests.stdlib.blocks import refusal
from tests.stdlib.frames import Branches, assert_near, check_linear

thorough = pytest.mark.thorough


def cases(usual, wide):
    """Few sizes in single precision, and for the thorough run more in both."""
    more = [1, 2, 3, 4, 33, 74, 400, 1009]
    return [
        ("float", "complex", usual, 2e-6),
        pytest.param("float", "complex", more, 2e-6, marks=thorough),
        pytest.param("double", "dcomplex", wide, 1e-14, marks=thorough),
    ]


@pytest.mark.parametrize(("real", "kind", "sizes", "tolerance"), cases([9, 20], [1, 15, 400]))
def test_real_fft_and_its_inverse(box, real, kind, sizes, tolerance):
    name = "DoubleRealFFT" if real == "double" else "RealFFT"
    forward = Branches(
        box, f"{real}->{kind}", [(f"add {name}({n});", n, n // 2 + 1) for n in sizes]
    )
    check_linear(forward, [fft.rfft] * len(sizes), tolerance)
    branches = [(f"add Inverse{name}({n});", n // 2 + 1, n) for n in sizes]
    references = [partial(fft.irfft, n=n) for n in sizes]
    check_linear(Branches(box, f"{kind}->{real}", branches), references, tolerance)


@pytest.mark.parametrize(("real", "kind", "sizes", "tolerance"), cases([36], [5, 45, 64]))
def test_dct_and_its_inverse(box, real, kind, sizes, tolerance):
    branches, references = [], []
    for n, kept in [(n, n) for n in sizes] + [(40, 13)] + [(48, 20), (45, 30)] * (len(sizes) > 2):
        branches += [
            (f"add DCT({n}, {kept});", n, kept),
            (f"add InverseDCT({n}, {kept});", kept, n),
        ]
        references.append(lambda x, kept=kept: fft.dct(x, norm="ortho")[:, :kept])
        references.append(partial(fft.idct, n=n, norm="ortho"))
    check_linear(Branches(box, f"{real}->{real}", branches), references, tolerance)


@pytest.mark.parametrize(
    ("kind", "tolerance"),
    [
        ("complex", 2e-6),
        pytest.param("float", 2e-6, marks=thorough),
        pytest.param("double", 1e-14, marks=thorough),
        pytest.param("dcomplex", 1e-14, marks=thorough),
    ],
)
def test_correlation(box, kind, tolerance):
    turn = 1j if "complex" in kind else 1
    patterns = np.array([[1, 2, 0, -3, 1, 1, 5], [2, 0, 0, 1, -1, 4, 1]]) + turn * np.arange(7)
    values = ", ".join(f"{{{', '.join(map(str, row))}}}" for row in patterns).replace("j", "i")
    branches = [
        ("add CrossCorrelation(11, 5);", 22, 11),
        ("add Autocorrelation(8);", 8, 8),
        (f"{kind}[2][7] p = {{{values}}}; add CircularCorrelation(7, 2, p);", 7, 14),
    ]
    branches = Branches(box, f"{kind}->{kind}", branches)
    for level in [1, 0]:
        (pairs, crossed), (own, auto), (frames, circular) = branches(level * branches.noise(30))
        wanted = [signal.correlate(row[::2], row[1::2])[5:16] for row in pairs]
        assert_near(crossed, np.array(wanted), tolerance)
        assert_near(auto, np.array([signal.correlate(row, row)[7:] for row in own]), tolerance)
        wanted = [
            [np.vdot(p, np.roll(x, -lag)) for p in patterns for lag in range(7)] for x in frames
        ]
        assert_near(circular, np.array(wanted), tolerance)


@pytest.mark.parametrize(
    ("kinds", "body", "message"),
    [
        ("float->complex", "add RealFFT(0);", "from 1 to 4194304, not 0"),
        ("complex->float", "add InverseRealFFT(-4);", "from 1 to 4194304, not -4"),
        ("complex->complex", "add DCT(8);", "takes real samples"),
        ("float->float", "add InverseDCT(8, 9);", "from 1 to 8 coefficients, not 9"),
        ("float->float", "add Autocorrelation(8, 8);", "from 0 to 7, not 8"),
        ("float->float", "add CrossCorrelation(0);", "samples, not 0"),
        ("float->float", "complex[1][4] p; add CircularCorrelation(4, 1, p);", "complex samples"),
    ],
)
def test_bad_arguments(box, kinds, body, message):
    assert message in refusal(box, kinds, body)
