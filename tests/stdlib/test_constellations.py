"""PSK, QAM and PAM, against their definitions and the theory of their error rates."""

import numpy as np
import pytest
from blocks import Block, refusal
from links import noise
from scipy import special

KINDS = [("PSK", 2), ("PSK", 4), ("PSK", 8), ("QAM", 16), ("QAM", 256)]
WIDTHS = [order.bit_length() - 1 for _, order in KINDS]
EDGES = np.cumsum(WIDTHS)[:-1]


def labels(width):
    return np.arange(1 << width)[:, None] >> np.arange(width)[::-1] & 1


def levels(order):
    places = np.argsort([k ^ k >> 1 for k in range(order)])
    return (2 * places + 1 - order) * np.sqrt(3 / (order**2 - 1))


def points(family, order):
    if family == "QAM":
        axis = levels(int(np.sqrt(order)))
        return (axis[:, None] + 1j * axis).ravel() / np.sqrt(2)
    places = np.argsort([k ^ k >> 1 for k in range(order)])
    return -1j * np.exp(-1j * np.pi * (2 * places + 1) / order)


def likelihoods(samples, constellation, variance):
    distances = abs(samples[:, None] - constellation) ** 2
    bits = labels(len(constellation).bit_length() - 1).T
    columns = [distances[:, bit == 0].min(1) - distances[:, bit == 1].min(1) for bit in bits]
    return np.column_stack(columns) / variance


def bank(job, arguments, split, join):
    streams = " ".join(f"add {family}{job}({order}{arguments});" for family, order in KINDS)
    return f"add splitjoin {{ split roundrobin{split}; {streams} join roundrobin{join}; }}"


def test_modulators_are_gray_coded_with_unit_power(box):
    bits = np.hstack([np.tile(labels(width), (256 >> width, 1)) for width in WIDTHS])
    got = Block(box, "int->complex", bank("Modulator", "", tuple(WIDTHS), ""))(bits.ravel())
    for (family, order), width, column in zip(KINDS, WIDTHS, got.reshape(256, -1).T, strict=True):
        assert np.allclose(column[:order], points(family, order), atol=1e-6)
        assert np.mean(abs(column) ** 2) == pytest.approx(1, rel=1e-5)
        gaps = abs(column[:order, None] - column[:order]) + 9 * np.eye(order)
        a, b = np.nonzero(gaps < 1.01 * gaps.min())
        assert ((labels(width)[a] != labels(width)[b]).sum(1) == 1).all()


def test_soft_demodulators(box):
    block = Block(box, "complex->float", bank("SoftDemodulator", ", 0.25", "", tuple(WIDTHS)))
    samples = noise(np.random.default_rng(1), 1, 2000)
    got = block(np.repeat(samples, len(KINDS))).reshape(len(samples), -1)
    for kind, part in zip(KINDS, np.hsplit(got, EDGES), strict=True):
        assert np.allclose(part, likelihoods(samples, points(*kind), 0.25), atol=1e-4)
    for level in 1e-30, 1e30:
        scaled = block(level * np.repeat(samples, len(KINDS))).reshape(len(samples), -1)
        assert np.allclose(scaled[:, :6] / level, got[:, :6], atol=1e-4)
    assert np.isfinite(block(np.zeros(50))).all()


def test_error_rates(box):
    """For a Gray code, nearly every wrong symbol is a neighbour, and costs one bit."""
    rng, count, columns, sent = np.random.default_rng(2), 100_000, [], []
    for kind, width in zip(KINDS, WIDTHS, strict=True):
        constellation, numbers = points(*kind), rng.integers(0, kind[1], count)
        gap = np.sort(abs(constellation - constellation[0]))[1]
        columns.append(constellation[numbers] + noise(rng, gap / 3, count))
        sent.append(labels(width)[numbers])
    block = Block(box, "complex->int", bank("Demodulator", "", "", tuple(WIDTHS)))
    got = np.hsplit(block(np.column_stack(columns).ravel()).reshape(count, -1), EDGES)
    for neighbours, bits, wanted in zip([1, 2, 2, 3, 3.75], got, sent, strict=True):
        theory = neighbours * special.erfc(1.5) / 2
        assert (bits != wanted).sum() / count == pytest.approx(theory, rel=0.08)


def test_real_levels_and_own_points(box):
    body = """float[] own = {0, 1, 5, -2}; add splitjoin { split duplicate;
        add PAMSoftDemodulator(4, 0.1); add SymbolSoftDemodulator(own, 0.2);
        add pipeline { add PAMDemodulator(4); add SymbolModulator(own);
                       add SymbolDemodulator(own); add PAMModulator(4); }
        join roundrobin(2, 2, 1); }"""
    samples = np.random.default_rng(3).normal(size=1000)
    got = Block(box, "float->float", body)(samples).reshape(-1, 5)
    assert np.allclose(got[:, :2], likelihoods(samples, levels(4), 0.2), atol=1e-4)
    assert np.allclose(got[:, 2:4], likelihoods(samples, np.array([0, 1, 5, -2]), 0.2), atol=1e-4)
    assert np.allclose(got[:, 4], levels(4)[abs(samples[:, None] - levels(4)).argmin(1)])


@pytest.mark.thorough
@pytest.mark.parametrize(("family", "order"), [("QAM", 4096), ("PSK", 64)])
def test_large_orders(box, family, order):
    body = f"add {family}Modulator({order}); add {family}Demodulator({order});"
    bits = labels(order.bit_length() - 1).ravel()
    assert np.array_equal(Block(box, "int->int", body)(bits), bits)


@pytest.mark.parametrize(
    ("kinds", "body", "cause"),
    [
        ("int->complex", "add PSKModulator(6);", "power of two from 2 to 4096, not 6"),
        ("complex->int", "add PSKDemodulator(-4);", "not -4"),
        ("int->complex", "add QAMModulator(32);", "must be 4, 16, 64, 256, 1024 or 4096, not 32"),
        ("complex->float", "add QAMSoftDemodulator(16, 0);", "noise must be positive"),
        ("int->float", "float[3] p; add SymbolModulator(p);", "not 3"),
        ("int->complex", "complex[4] p; Constellation.psk(8, p);", "hold 8 points, not 4"),
    ],
)
def test_refusals(box, kinds, body, cause):
    assert cause in refusal(box, kinds, body)
