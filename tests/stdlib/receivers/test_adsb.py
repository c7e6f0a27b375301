"""The ADS-B receiver, on its transmitter's signal and on signals made here."""

import numpy as np

from tests.stdlib.packets import build_sample, lines_for

PREAMBLE = [1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]


def with_parity(data):
    rest = int.from_bytes(data, "big") << 24
    while rest >> 24:
        rest ^= 0x1FFF409 << (rest.bit_length() - 25)
    return data + rest.to_bytes(3, "big")


def pulses(message):
    bits = np.unpackbits(np.frombuffer(message, "u1"))
    return np.r_[PREAMBLE, np.c_[bits, 1 - bits].ravel()]


def as_lines(messages):
    return [f"*{each.hex()};" for each in messages]


def test_receiver(box):
    receiver = build_sample(box, "adsb")
    box.write("capture.bin", build_sample(box, "transmitters/adsb")("-i", 300))
    sent = [with_parity(bytes.fromhex(f"8d{0x4840D6 + n:x}202cc371c32ce0")) for n in range(300)]
    assert sent[0].hex() == "8d4840d6202cc371c32ce0576098"
    assert receiver("--input", "capture.bin").decode().split() == as_lines(sent)

    draw = np.random.default_rng(1)
    kinds = [(b"\x8d", 10), (b"\x90", 10), (b"\x5d", 3)] * 100
    sent = [with_parity(first + draw.bytes(count)) for first, count in kinds]
    # Back to back, from the first sample to the last.
    packed = np.concatenate([pulses(each) for each in sent])
    for level in 1e-25, 1, 1e25:
        assert lines_for(box, receiver, level * packed, "in.cf32") == as_lines(sent)

    # At any time between samples, any level and any frequency, 23 dB above the noise.
    bursts = []
    for message in sent:
        fine = np.r_[np.zeros(400 + draw.integers(8)), np.repeat(pulses(message), 8), np.zeros(99)]
        burst = np.convolve(fine, np.ones(8) / 8)[::8]
        burst = burst * np.exp(1j * draw.uniform(-1, 1) * np.arange(len(burst)))
        noise = 0.05 * draw.normal(size=2 * len(burst)).view(complex)
        bursts.append(draw.uniform(0.01, 1) * (burst + noise))
    assert lines_for(box, receiver, np.concatenate(bursts), "in.cf32") == as_lines(sent)

    wrong = [bytes([*each[:-1], each[-1] ^ 0x80]) for each in sent] + [with_parity(bytes(4))]
    noise = draw.normal(size=2_000_000).view(complex)
    nothing = np.concatenate([*map(pulses, wrong), noise, np.zeros(9999)])
    assert lines_for(box, receiver, nothing, "in.cf32") == []
