"""A broadcast FM transmitter in NumPy, written from ITU-R BS.450 and IEC 62106."""

import numpy as np

OFFSETS = {"A": 0b0011111100, "B": 0b0110011000, "C": 0b0101101000, "c": 0b1101010000}
OFFSETS |= {"D": 0b0110110100}
GENERATOR = [1, 0, 1, 1, 0, 1, 1, 1, 0, 0, 1]  # x^10 + x^8 + x^7 + x^5 + x^4 + x^3 + 1


def group_bits(groups):
    bits = []
    for group in groups:
        for data, offset in zip(group, "ABcD" if group[1] & 0x800 else "ABCD", strict=True):
            message = [int(bit) for bit in f"{data:016b}"]
            rest = np.array(message + [0] * 10)
            for i in range(16):
                rest[i : i + 11] ^= rest[i] * np.array(GENERATOR)
            bits += message + list(rest[16:] ^ [int(bit) for bit in f"{OFFSETS[offset]:010b}"])
    return np.array(bits)


def rds_waveform(bits, time):
    """Pairs of opposite impulses, through the filter cos(π f / 4750). Its peaks are 1."""
    step = 1 / 2375 / 32
    impulses = np.zeros(64 * len(bits))
    impulses[::64] = 2 * (np.cumsum(bits) % 2) - 1
    impulses[32::64] = -impulses[::64]
    hertz = np.fft.rfftfreq(len(impulses), step)
    shaped = np.fft.irfft(np.fft.rfft(impulses) * np.cos(np.pi * hertz / 4750) * (hertz < 2375))
    return np.interp(time / step, np.arange(len(shaped)), shaped / shaped.max(), right=0)


def sinusoids(left, right, pilot=19000.0, emphasis=50e-6):
    """The multiplex of tones, given as {hertz: amplitude}, as pairs of hertz and phasor."""
    terms = [(pilot, -0.09j)] if pilot else []
    for sign, tones in (1, left), (-1, right):
        for hertz, amplitude in tones.items():
            half = 0.45 * amplitude * (1 + 2j * np.pi * hertz * emphasis)
            terms.append((hertz, half))
            if pilot:
                terms.append((2 * pilot + hertz, -0.5j * sign * half))
                terms.append((2 * pilot - hertz, -0.5j * sign * np.conj(half)))
    return terms


def multiplex(terms, time):
    return sum((phasor * np.exp(2j * np.pi * hertz * time)).real for hertz, phasor in terms)


def station(rate, seconds, terms, groups=(), clock=1.0, offset=0.0):
    """IQ samples. The tones are integrated exactly, as an analogue modulator does."""
    time = np.arange(int(rate * seconds)) / rate
    area = multiplex([(f, phasor / (2j * np.pi * f)) for f, phasor in terms], time)
    if len(groups):
        shape = rds_waveform(group_bits(groups), clock * time)
        area -= 2 / 75 * shape * np.cos(2 * np.pi * 57000 * clock * time) / (2 * np.pi * 57000)
    return np.exp(2j * np.pi * (75000 * area + offset * time))


def amplitudes(sound, tones, rate=48000):
    """Of each tone in each column."""
    window = np.kaiser(len(sound), 12)
    turns = np.exp(-2j * np.pi * np.outer(list(tones), np.arange(len(sound))) / rate)
    return 2 * abs(turns * window @ sound) / window.sum()
