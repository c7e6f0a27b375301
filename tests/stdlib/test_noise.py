"""The library's noise, against its definition and against theory."""

import numpy as np
import pytest
from scipy import stats

from tests.stdlib.blocks import Block, refusal

COUNT = 1 << 19


def scramble(bits):
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def sources(box, kind, *streams):
    branches = " ".join(f"add {stream};" for stream in streams)
    body = f"add void->{kind} splitjoin {{ split duplicate; {branches} join roundrobin; }}"
    return Block(box, f"void->{kind}", body)(None, "-i", str(COUNT)).reshape(-1, len(streams)).T


def assert_independent(*signals):
    """No signal resembles another or itself, at any lag."""
    spectra = [np.fft.fft(signal / signal.std()) for signal in signals]
    for i, first in enumerate(spectra):
        for second in spectra[i:]:
            likeness = abs(np.fft.ifft(first * second.conj())) / COUNT
            assert likeness[int(first is second) :].max() < 6 / COUNT**0.5


def test_real_sources(box):
    streams = "GaussianNoise(3)", "GaussianNoise(3, 2)", "UniformNoise(0.5, 3)"
    first, second, uniform = sources(box, "float", *streams)
    assert stats.kstest(first, stats.norm(0, 3).cdf).pvalue > 0.01
    assert abs(first).max() > 3 * 4.3
    assert_independent(first, second, uniform)
    places = np.arange(1, COUNT + 1, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    high = (scramble(places + scramble(np.array([3], "u8"))) >> 32).astype("i4")
    np.testing.assert_array_equal(uniform, ((high >> 7) | 1) / 2**25)


@pytest.mark.thorough
def test_complex_sources(box):
    gaussian, uniform = sources(
        box, "complex", "GaussianNoise<complex>(2)", "UniformNoise<complex>(1, 2)"
    )
    for parts, law in (gaussian, stats.norm(0, 2**0.5)), (uniform, stats.uniform(-1, 2)):
        for part in parts.real, parts.imag:
            assert stats.kstest(part, law.cdf).pvalue > 0.01
        assert_independent(parts.real, parts.imag)
    assert stats.kstest(abs(gaussian) ** 2, stats.expon(0, 4).cdf).pvalue > 0.01


@pytest.mark.parametrize("kind", ["dcomplex", pytest.param("double", marks=pytest.mark.thorough)])
def test_added_noise(box, kind):
    block = Block(box, f"{kind}->{kind}", "add AddNoise(1e-10, 7); add AddNoise(0);")
    got = block(np.ones(100_001))
    assert np.mean(abs(got - 1) ** 2) == pytest.approx(1e-20, rel=0.02, abs=0)
    np.testing.assert_allclose(block(np.ones(100_001), "--batch", "77"), got, 0, 1e-15)


def test_a_bad_deviation(box):
    assert "at least 0, not -1" in refusal(box, "float->float", "add AddNoise(-1);")
