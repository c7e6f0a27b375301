"""Signals for the tests of synchronisation and modulation."""

import numpy as np


def psk(rng, order, count):
    return np.exp(1j * np.pi * (2 * rng.integers(0, order, count) + (order > 2)) / order)


def noise(rng, deviation, count):
    return deviation * np.sqrt(0.5) * (rng.normal(size=count) + 1j * rng.normal(size=count))


def tone(frequency, count, phase=0.0):
    """`frequency` is in turns for each sample."""
    return np.exp(1j * (2 * np.pi * frequency * np.arange(count) + phase))


def shaped(symbols, samples, roll_off=0.5, start=0.37):
    """Raised-cosine pulses, from `start` symbols after the first one's centre."""
    times = np.arange(int((len(symbols) - 1) * samples)) / samples + start
    before, padded = times.astype(int), np.pad(symbols, 7)

    def pulse(t):
        return np.sinc(t) * (np.sinc(roll_off * t + 0.5) + np.sinc(roll_off * t - 0.5)) * np.pi / 4

    return sum(padded[before + 7 + k] * pulse(times - before - k) for k in range(-5, 7))


def aligned(got, sent, skip, reach=40):
    """The parts of the two that match best, without the first `skip` and the last few."""
    end = min(len(got), len(sent)) - reach
    parts = [sent[skip + shift : end + shift] for shift in range(-reach, reach + 1)]
    got = got[skip:end]
    return got, max(parts, key=lambda part: abs(np.vdot(part - part.mean(), got)))


def rms(values):
    return np.sqrt(np.mean(np.abs(values) ** 2))


def literal(values):
    """An array's initialiser."""
    if np.iscomplexobj(values):
        return "{" + ", ".join(f"{z.real:.9f} + {z.imag:.9f} * 1i" for z in values) + "}"
    return "{" + ", ".join(str(x) for x in values) + "}"


def side_by_side(*streams):
    return "add splitjoin { split duplicate; " + " ".join(streams) + " join roundrobin; }"
