"""The FFT, against NumPy's."""

import numpy as np
import pytest

from tests.stdlib.blocks import Block, program, refusal


def noise(count):
    return np.random.default_rng(1).normal(size=2 * count).view("c16")


def assert_near(got, wanted, share):
    np.testing.assert_allclose(got, wanted, 0, share * abs(wanted).max())


@pytest.mark.parametrize(
    "sizes",
    [
        [1, 2, 6, 10, 16, 37, 47, 77],
        [256, 400, 31],
        pytest.param([1009, 1536, 961], marks=pytest.mark.thorough),
        pytest.param([65536], marks=pytest.mark.thorough),
        pytest.param([131071], marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_sizes(box, sizes):
    weights = f"roundrobin({', '.join(map(str, sizes))})"
    branches = "".join(f"add FFT({size});" for size in sizes)
    body = f"add splitjoin {{ split {weights}; {branches} join {weights}; }}"
    block = Block(box, "complex->complex", body)
    frames = noise(19 * sum(sizes)).reshape(19, -1)
    frames[3] = 0
    got = block(frames).reshape(19, -1)
    assert not got[3].any()
    for size, end in zip(sizes, np.cumsum(sizes), strict=True):
        assert_near(got[:, end - size : end], np.fft.fft(frames[:, end - size : end]), 1e-6)


def test_inverse_of_doubles(box):
    frames = noise(20 * 24).reshape(20, -1)
    got = Block(box, "dcomplex->dcomplex", "add InverseFFT(24);")(frames)
    assert_near(got, np.fft.ifft(frames).ravel(), 1e-14)


def test_a_frame_that_overflows_the_cache_is_one_kernel(box):
    source = program("complex->complex", "add FFT(4096);")
    graph = box.graph(source, "--profile", "generic-cpu", "--knobs", "room=256")
    assert [each["shape"] for each in graph["partitions"]] == ["host", "lanes", "host"]


@pytest.mark.parametrize(
    ("kind", "size", "message"),
    [
        ("complex", 0, "the size of an FFT must be from 1 to 4194304, not 0"),
        ("complex", 131101, "cannot have a prime factor above 31, and 131101 has 131101"),
        ("float", 8, "an FFT takes complex samples; use RealFFT"),
    ],
)
def test_refusals(box, kind, size, message):
    assert message in refusal(box, f"{kind}->{kind}", f"add FFT({size});")
