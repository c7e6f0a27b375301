"""OFDM symbols against NumPy's FFT, and packets through a channel."""

import numpy as np
import pytest
from blocks import Block, refusal
from links import literal, noise, rms, tone
from scipy import signal, special

CARRIERS = [3, -30, 0, 29, -1, 7]


def test_symbols(box):
    declared = f"int[] carriers = {literal(CARRIERS)};"
    values = noise(np.random.default_rng(1), 1, 600)
    bins = np.zeros((100, 60), complex)
    bins[:, CARRIERS] = values.reshape(100, 6)
    symbols = np.fft.ifft(bins) * 60 / np.sqrt(6)
    wanted = np.hstack([symbols[:, -9:], symbols]).ravel()
    forward = Block(box, "complex->complex", f"{declared} add OFDMModulator(60, 9, carriers);")
    back = Block(box, "complex->complex", f"{declared} add OFDMDemodulator(60, 9, carriers);")
    assert np.allclose(forward(values), wanted, atol=1e-5)
    assert np.allclose(back(wanted), values, atol=1e-5)
    assert not forward(np.zeros(60)).any() and not back(np.zeros(690)).any()


@pytest.mark.parametrize(
    "layout",
    [
        (64, 16, 52, 4, 20, 16),
        pytest.param((256, 32, 200, 12, 4, 2), marks=pytest.mark.thorough),
        pytest.param((1024, 128, 600, 50, 30, 64), marks=pytest.mark.thorough),
    ],
)
def test_packets(box, layout):
    size, prefix, count, pilots, symbols, order = layout
    rng, packets, width = np.random.default_rng(2), 30, order.bit_length() - 1
    bits = rng.integers(0, 2, packets * symbols * (count - pilots) * width)
    sent = Block(box, "int->complex", f"add OFDMTransmitter{layout};")(bits)
    receiver = Block(box, "complex->float", f"add OFDMReceiver{layout};")
    length = (symbols + 2) * (size + prefix)
    assert len(sent) == packets * length and rms(sent) == pytest.approx(1, rel=0.02)
    sent = np.pad(sent, (333, 4 * size))
    for level in 1e-6, 1, 1e6:
        assert np.array_equal(receiver(level * sent) > 0, bits)
    # Echoes, a carrier offset, and a clock that gains 0.4 samples in each packet.
    drifting = signal.resample(sent, len(sent) + int(0.4 * packets))
    echoed = signal.lfilter([0.3j, 0, 1, 0, 0, -0.3, 0, 0, 0, 0.1], 1, drifting)
    received = echoed * tone(0.25 / size, len(echoed)) + noise(rng, 0.005, len(echoed))
    assert np.mean((receiver(received) > 0) != bits) < 1e-4
    # Estimating the channel and the phase from noisy symbols costs less than 3 dB.
    gap = 2 if order == 2 else np.sqrt(6 / (order - 1))
    deviation = min(gap / 6, 0.5) * np.sqrt(size / count)
    neighbours = 1 if order == 2 else 4 - 4 / np.sqrt(order)
    limit = neighbours / width * special.erfc(gap / 2 / min(gap / 6, 0.5) / np.sqrt(2)) / 2
    assert np.mean((receiver(sent + noise(rng, deviation, len(sent))) > 0) != bits) < limit
    assert len(receiver(np.concatenate([np.zeros(5000), noise(rng, 1, 50_000)]))) == 0


@pytest.mark.parametrize(
    ("kinds", "body", "cause"),
    [
        ("complex->complex", "int[] c = {32}; add OFDMModulator(64, 8, c);", "-32 to 31, not 32"),
        ("complex->complex", "int[] c = {1, 1}; add OFDMDemodulator(8, 2, c);", "listed twice"),
        ("complex->complex", "int[] c = {1}; add OFDMModulator(8, 9, c);", "size (8), not 9"),
        ("int->complex", "add OFDMTransmitter(64, 16, 64, 4, 10);", "below the size (64), not 64"),
        ("int->complex", "add OFDMTransmitter(64, 16, 52, 4, 10, 8);", "order of QAM"),
        ("complex->float", "add OFDMReceiver(64, 16, 52, 0, 10);", "pilots, not 0"),
        ("complex->float", "add OFDMReceiver(64, 16, 52, 4, 0);", "symbols of this size, not 0"),
    ],
)
def test_refusals(box, kinds, body, cause):
    assert cause in refusal(box, kinds, body)
