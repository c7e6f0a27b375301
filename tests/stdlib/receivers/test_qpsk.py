"""The QPSK link, against the error rate of coherent QPSK in white Gaussian noise."""

import numpy as np
import pytest
from scipy import signal, special

from tests.stdlib.blocks import filters_on_host
from tests.stdlib.links import noise, tone
from tests.support import SOURCES

RECEIVERS = SOURCES / "samples" / "receivers"


def build(box, name, path, **settings):
    words = [word for key, value in settings.items() for word in ("-D", f"{key}={value}")]
    box.compile("-o", name, *words, source=(RECEIVERS / path).read_text())


def receive(box):
    """The totals of bits, errors and slips in each line."""
    done = box.command("./receiver", "--device", "host", "--input", "in.bin", "--stats=stats.json")
    lines = [line.split() for line in done.stdout.decode().splitlines()]
    return [(int(words[0]), int(words[2]), int(words[6])) for words in lines]


def loss(box, ebn0):
    """In dB, against erfc(sqrt(Eb/N0)) / 2."""
    bits, errors, slips = receive(box)[-1]
    assert slips == 0
    return ebn0 - 20 * np.log10(special.erfcinv(2 * errors / bits))


def signal_in_numpy(symbols, samples):
    """Of power 1, with exact root-raised-cosine pulses."""
    bits = signal.max_len_seq(23, length=2 * symbols, taps=[5])[0] * 2.0 - 1
    bins = np.arange(-symbols, symbols)
    shape = np.cos(np.pi / 2 * np.clip((abs(bins) / symbols - 0.325) / 0.35, 0, 1))
    spectrum = np.zeros(samples, "c8")
    spectrum[bins] = np.fft.fft(bits[::2] + 1j * bits[1::2])[bins] * shape
    sent = np.fft.ifft(spectrum)
    return sent / np.std(sent)


def test_within_a_fraction_of_a_decibel(box):
    build(box, "receiver", "qpsk.str")
    assert filters_on_host(box) == ["ErrorCounter"]
    build(box, "send", "transmitters/qpsk.str", ebn0=4)
    box.command("./send", "--device", "host", "-i", 2_400_000, "--output", "in.bin")
    assert 0 < loss(box, 4) < 0.3
    for loop in box.stats()["recurrences"]:
        if any(name in loop["name"] for name in ["SymbolTiming", "CostasLoop"]):
            assert loop["firings_in_order"] < 0.1 * loop["firings_in_segments"]
    box.write("in.bin", bytes(8_000_000))
    assert receive(box) == []


@pytest.mark.thorough
def test_a_signal_in_numpy(box):
    build(box, "receiver", "qpsk.str")
    # The clock is 1,128 parts in a million slow, and the carrier 0.3 of the symbol rate too low.
    sent = signal_in_numpy(590_490, 2_359_296)
    added = noise(np.random.default_rng(1), np.sqrt(2 / 10**0.7), len(sent))
    box.write("in.bin", (300 * (sent * tone(-0.075, len(sent)) + added)).astype("c8").tobytes())
    assert 0 < loss(box, 7) < 0.3


@pytest.mark.thorough
@pytest.mark.parametrize(("ebn0", "rate"), [(9, 4e6), (5, 2e6), (6, 5.3e6)])
def test_other_links(box, ebn0, rate):
    build(box, "receiver", "qpsk.str", rate=rate)
    build(box, "send", "transmitters/qpsk.str", ebn0=ebn0, rate=rate, ppm=-200, offset=-90000)
    box.command("./send", "--device", "host", "-i", int(4.1 * rate), "--output", "in.bin")
    assert -0.1 < loss(box, ebn0) < 0.3
