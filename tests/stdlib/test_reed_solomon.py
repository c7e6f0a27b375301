"""Reed-Solomon codes, against their definition and the standards' tables."""

import numpy as np
import pytest

from tests.stdlib.blocks import Block, refusal

DRAW = np.random.default_rng(1)

# CCSDS's matrix: what each bit of a symbol, from the lowest, becomes in the dual basis.
DUAL_ROWS = [0x7B, 0xAF, 0x99, 0xFA, 0x86, 0xEC, 0xEF, 0x8D]
FROM_DUAL = np.argsort(
    np.bitwise_xor.reduce((np.arange(256)[:, None] >> np.arange(8) & 1) * DUAL_ROWS, 1)
)


def syndromes(blocks, checks, polynomial, first, step):
    order = 2 ** (polynomial.bit_length() - 1) - 1
    powers = [1]
    for _ in range(order - 1):
        powers.append(min(2 * powers[-1], 2 * powers[-1] ^ polynomial))
    logs = np.argsort([0, *powers]) - 1
    exponents = np.outer(step * (first + np.arange(checks)), np.arange(blocks.shape[1])[::-1])
    terms = np.array(powers)[(logs[blocks][:, None] + exponents) % order] * (blocks[:, None] != 0)
    return np.bitwise_xor.reduce(terms, 2)


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.thorough)


@pytest.mark.parametrize(
    ("code", "length", "data", "field"),
    [
        ("ccsds(200)", 232, 200, (0x187, 112, 11)),
        slow("code(7, 2, 0xb, -3, 2)", 7, 2, (0xB, -3, 2)),
        slow("dvb()", 204, 188, (0x11D, 0, 1)),
        slow("ccsds(223, false)", 255, 223, (0x187, 112, 11)),
        slow("code(3, 2, 7)", 3, 2, (7, 0, 1)),
        slow("code(544, 514, 0x409)", 544, 514, (0x409, 0, 1)),
        slow("code(300, 294, 0x1100b, 1)", 300, 294, (0x1100B, 1, 1)),
    ],
)
def test_both_ways(box, code, length, data, field):
    size, most, count = 2 ** (field[0].bit_length() - 1), (length - data) // 2, 300
    messages = DRAW.integers(0, size, (count, data))
    messages[0] = 0
    sent = Block(box, "int->int", f"add ReedSolomonEncoder(ReedSolomon.{code});")(messages)
    sent = sent.reshape(count, length)
    assert np.array_equal(sent[:, :data], messages)
    plain = FROM_DUAL[sent] if code == "ccsds(200)" else sent
    assert not syndromes(plain, length - data, *field).any()

    received, errors = sent.copy(), np.arange(count) % (most + 2)
    for block, wrong in zip(received, errors, strict=True):
        block[DRAW.choice(length, wrong, False)] ^= DRAW.integers(1, size, wrong)
    decoder = Block(box, "int->int", f"add ReedSolomonDecoder(ReedSolomon.{code}, true);")
    got = decoder(received).reshape(count, data + 1)
    wanted = np.where(errors[:, None] <= most, messages, received[:, :data])
    assert np.array_equal(got, np.c_[wanted, np.where(errors <= most, errors, -1)])


def test_the_generator_of_dvb(box):
    """The check symbols of the message 1 are the generator's coefficients."""
    source = "import dsp; int->int pipeline Top { add ReedSolomonEncoder(ReedSolomon.dvb()); }"
    got = box.interpret(source=source, input=np.eye(188, dtype="i4")[-1].tobytes()).stdout
    generator = [1, 59, 13, 104, 189, 68, 209, 30, 8, 163, 65, 41, 229, 98, 50, 36, 59]
    assert np.frombuffer(got, "i4")[187:].tolist() == generator


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("code(256, 200)", "at most 255 symbols of 8 bits, not 256"),
        ("code(20, 20)", "1 to 256 check symbols, not 20 and 0"),
        ("code(20, 10, 0x11b)", "primitive, unlike 0x11b"),
        ("code(20, 10, 0x100)", "primitive, unlike 0x100"),
        ("code(20, 10, -1)", "a degree from 2 to 16"),
        ("code(20, 10, 0x11d, 0, 5)", "no factor with 255, unlike 5"),
        ("ccsds(0)", "not 0 and 32"),
    ],
)
def test_bad_arguments(box, code, cause):
    assert cause in refusal(box, "int->int", f"add ReedSolomonDecoder(ReedSolomon.{code});")
