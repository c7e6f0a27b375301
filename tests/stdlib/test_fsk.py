"""FSK, against its definition and the theory of noncoherent detection."""

import numpy as np
import pytest
from blocks import Block, refusal
from links import aligned, noise, tone
from scipy import ndimage

thorough = pytest.mark.thorough


def fsk(bits, samples, deviation, order=2, centre=0.0, bandwidth_time=0.0):
    """Frequencies are in turns for each sample. Each sample has the phase of its own end."""
    numbers = (
        bits.reshape(-1, order.bit_length() - 1) @ (1 << np.arange(order.bit_length() - 1))[::-1]
    )
    levels = 2 * np.argsort([k ^ k >> 1 for k in range(order)])[numbers] / (order - 1) - 1
    edges = samples * np.arange(len(levels) + 1)
    sums = np.interp(np.arange(int(edges[-1]) + 1), edges, samples * np.cumsum([0, *levels]))
    steps = np.diff(sums)
    if bandwidth_time:
        delay = int(np.ceil(0.6 / bandwidth_time * samples))
        sigma = samples * np.sqrt(np.log(2)) / (2 * np.pi * bandwidth_time)
        steps = ndimage.gaussian_filter1d(
            np.pad(steps, (delay, 0)), sigma, mode="constant", truncate=6
        )
    return np.exp(2j * np.pi * deviation * np.cumsum(steps)) * tone(centre, len(steps))


def error_rate(got, bits):
    got, wanted = aligned(2.0 * got - 1, 2.0 * bits - 1, 600)
    assert len(got) > len(bits) - 700
    return np.mean(got != wanted)


@pytest.mark.parametrize(
    ("baud", "deviation", "order", "centre", "bandwidth_time"),
    [
        (4700, -1800, 4, 3000, 0.5),
        pytest.param(9600, 2400, 2, 0, 0, marks=thorough),
        pytest.param(45.5, 85, 2, 2210, 0, marks=thorough),
    ],
)
def test_modulator(box, baud, deviation, order, centre, bandwidth_time):
    body = f"add FSKModulator(48000, {baud}, {deviation}, {order}, {centre}, {bandwidth_time});"
    bits = np.random.default_rng(1).integers(0, 2, 600)
    got = Block(box, "int->complex", body)(bits)
    wanted = fsk(bits, 48000 / baud, deviation / 48000, order, centre / 48000, bandwidth_time)
    count = int(600 / np.log2(order) * 48000 / baud)
    assert abs(len(got) - count) <= 48000 / baud / 16 + 1
    assert np.abs(got[: count - 99] - wanted[: count - 99]).max() < (0.05 if baud < 100 else 1e-3)


@pytest.mark.parametrize(
    ("baud", "deviation", "order", "centre", "bandwidth_time", "ebn0"),
    [
        pytest.param(9600, 2400, 2, 0, 0.5, 13, marks=thorough),
        pytest.param(300, 100, 2, 1170, 0, 13, marks=thorough),
        (4700, -1944, 4, 3000, 0, 16),
        pytest.param(512, 4500, 2, 0, 0, 19, marks=thorough),
        pytest.param(6000, 1500, 2, 0, 0.3, 18, marks=thorough),
        pytest.param(16000, 8000, 2, 0, 0, 14, marks=thorough),
    ],
)
def test_demodulator(box, baud, deviation, order, centre, bandwidth_time, ebn0):
    rng = np.random.default_rng(2)
    body = f"add FSKDemodulator(48000, {baud}, {deviation}, {order}, {centre});"
    block, bits = Block(box, "complex->int", body), rng.integers(0, 2, 10_000)
    samples = 48000 / baud * 1.001
    sent = fsk(bits, samples, deviation / 48000, order, centre / 48000, bandwidth_time)
    for level in 1e-20, 1, 1e20:
        assert error_rate(block(level * sent), bits) == 0
    added = noise(rng, np.sqrt(samples / np.log2(order) / 10 ** (ebn0 / 10)), len(sent))
    assert error_rate(block(sent + added), bits) < 2e-3
    assert len(block(np.zeros(10_000))) > 0


def test_tone_demodulator_meets_the_theory(box):
    rng, samples, ebn0 = np.random.default_rng(3), 20.002, 10 ** (8 / 10)
    block = Block(box, "float->float", "add FSKToneDemodulator(24000, 1200, 4800, 3600, 4);")
    bits = rng.integers(0, 2, 30_000)
    sent = fsk(bits, samples, -600 / 24000, centre=4200 / 24000).real
    assert error_rate(block(1e-20 * sent) > 0, bits) == 0
    added = np.sqrt(samples / 4 / ebn0) * rng.normal(size=len(sent))
    assert error_rate(block(sent + added) > 0, bits) == pytest.approx(
        np.exp(-ebn0 / 2) / 2, rel=0.2
    )
    assert not block(np.zeros(10_000)).any()


@pytest.mark.parametrize(
    ("kinds", "call", "cause"),
    [
        ("int->complex", "FSKModulator(8000, 9600, 100)", "9600 baud at a rate of 8000"),
        ("int->complex", "FSKModulator(8000, 100, 0)", "tones must differ"),
        ("int->complex", "FSKModulator(8000, 100, 50, 3)", "power of two"),
        ("int->complex", "FSKModulator(8000, 100, 50, 2, 0, -1)", "bandwidth-time product"),
        ("complex->int", "FSKDemodulator(8000, 100, 500, 2, 3600)", "one is 4100 Hz from 0"),
        ("float->float", "FSKToneDemodulator(8000, 100, 1000, 1000)", "tones must differ"),
    ],
)
def test_refusals(box, kinds, call, cause):
    assert cause in refusal(box, kinds, f"add {call};")
