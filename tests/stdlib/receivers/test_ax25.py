"""The AX.25 receiver, on its transmitter's signal and on signals made here."""

import numpy as np
import pytest
from scipy.signal import butter, firwin, lfilter

from tests.stdlib.packets import FLAG, as_bits, build_sample, lines_for, stuffed, with_check

RATE = 48000
HEADER = bytes.fromhex("86a240404040609c60868298986103f0")


def modulate(frame, baud, clock=1):
    levels = np.cumsum(1 - as_bits(16 * FLAG + stuffed(frame) + 2 * FLAG)) % 2
    if baud == 9600:
        for i in range(17, len(levels)):
            levels[i] ^= levels[i - 12] ^ levels[i - 17]
    fine = levels[np.arange(0, len(levels) - 0.01, baud * clock / RATE / 8).astype(int)]
    if baud == 1200:
        return np.sin(2 * np.pi * np.cumsum(np.where(fine, 1200, 2200)) * clock / RATE / 8)[::8]
    return np.convolve(2 * fine - 1, firwin(241, 6200, fs=8 * RATE), "same")[::8]


# A receiver's responses: at 1,200 baud, twists of about -9, -5 and +5 dB.
RESPONSES = {
    1200: [butter(2, 600, fs=RATE), butter(1, 300, fs=RATE), ([1, -0.97], [1])],
    9600: [butter(1, 100, "high", fs=RATE), butter(2, 3500, fs=RATE)],
}


@pytest.mark.parametrize(("baud", "noise"), [(1200, 0.6), (9600, 0.4)])
def test_receiver(box, baud, noise):
    receiver = build_sample(box, "ax25", "-D", f"baud={baud}")
    transmitter = build_sample(box, "transmitters/ax25", "-D", f"baud={baud}")
    transmitter("-i", 2560 * RATE // baud, "--output", "pass.wav", "--output-rate", RATE)
    beacons = [with_check(HEADER + b"Hello %02d" % n).hex() for n in range(5)]
    assert receiver("--input", "pass.wav").decode().split() == beacons

    draw = np.random.default_rng(1)
    frames = [with_check(HEADER + draw.bytes(n)) for n in [0, 256, *range(20, 30)]]
    clean = np.concatenate([modulate(each, baud) for each in frames])
    signals = [1e-15 * clean, -1e15 * clean, clean + 3]
    signals += [clean + noise * draw.normal(size=len(clean))]
    signals += [np.concatenate([modulate(f, baud, c) for f in frames]) for c in [0.99, 1.01]]
    for response in RESPONSES[baud]:
        shaped = lfilter(*response, clean)
        signals.append(shaped + 0.2 * shaped.std() * draw.normal(size=len(clean)))
    # An FM receiver gives loud noise between transmissions, which each have a tuning error.
    gaps = [[4 * draw.normal(size=5000), modulate(f, baud) + draw.uniform(-1, 1)] for f in frames]
    signals.append(np.concatenate([part for pair in gaps for part in pair]))
    for signal in signals:
        assert lines_for(box, receiver, signal) == [each.hex() for each in frames]
    assert lines_for(box, receiver, np.r_[draw.normal(size=500_000), np.zeros(99_999)]) == []
