"""Convolutional codes, against convolution, a search of all codewords and published error rates."""

import numpy as np
import pytest

from tests.stdlib.blocks import Block, refusal

DRAW = np.random.default_rng(1)
VOYAGER = [0o171, -0o133]
CODES = {2: [3, 2], 3: [7, 5, 5], 7: VOYAGER, 9: [0o557, 0o663, 0o711]}


def declare(name, values):
    return f"int[] {name} = {{{', '.join(map(str, values))}}};"


def encode(bits, length, polynomials):
    taps = [[int(digit) for digit in f"{abs(each):0{length}b}"] for each in polynomials]
    outputs = np.array([np.convolve(bits, each)[: len(bits)] for each in taps]).T
    return ((outputs + (np.array(polynomials) < 0)) % 2).ravel()


def test_encoders_and_puncturing(box):
    bits = DRAW.integers(0, 2, 30_000)
    pattern = [1, 1, 0, 1, 1, 0]
    body = declare("a", VOYAGER) + declare("b", CODES[9]) + declare("pattern", pattern)
    body += """add splitjoin {
        split duplicate;
        add ConvolutionalEncoder(7, a);
        add ConvolutionalEncoder(9, b, 3);
        add pipeline { add Bipolar(); add Puncture(pattern); add Depuncture(pattern);
                       add float->int filter { work pop 1 push 1 { push((int)pop()); } } }
        join roundrobin(2, 11, 1);
    }"""
    plain, framed, holed = np.split(Block(box, "int->int", body)(bits).reshape(-1, 14), [2, 13], 1)
    tailed = np.pad(bits.reshape(-1, 3), [(0, 0), (0, 8)]).ravel()
    assert np.array_equal(plain.ravel(), encode(bits, 7, VOYAGER))
    assert np.array_equal(framed.ravel(), encode(tailed, 9, CODES[9]))
    assert np.array_equal(holed.ravel(), (2 * bits - 1) * np.resize(pattern, len(bits)))


@pytest.mark.parametrize(
    "length", [3, *(pytest.param(n, marks=pytest.mark.thorough) for n in [2, 7, 9])]
)
def test_frames_decode_to_the_likeliest_codeword(box, length):
    body = declare("code", CODES[length]) + f"add ViterbiDecoder({length}, code, 10);"
    block = Block(box, "float->int", body)
    inputs = np.arange(1024)[:, None] >> np.arange(9 + length) & 1
    codewords = np.array([2 * encode(each, length, CODES[length]) - 1 for each in inputs])
    soft = codewords + 2 * DRAW.normal(size=codewords.shape)
    likeliest = inputs[(soft @ codewords.T).argmax(1), :10]
    for scale in 1e-25, 1, 1e25:
        assert np.array_equal(block(scale * soft), likeliest.ravel())
    assert block(0 * soft).tolist() == [0] * 10240


def test_a_stream_has_the_known_error_rate(box):
    """With soft decisions, this code gets about 4 bits in 10,000 wrong at an Eb/N0 of 3 dB."""
    block = Block(box, "float->int", declare("code", VOYAGER) + "add ViterbiDecoder(7, code);")
    bits = DRAW.integers(0, 2, 1_000_000)
    clean = 2 * encode(bits, 7, VOYAGER) - 1
    got = block(clean + 10 ** (-3 / 20) * DRAW.normal(size=len(clean)))
    assert len(bits) - 630 <= len(got) <= len(bits)
    assert 2e-4 < np.mean(got != bits[: len(got)]) < 5.5e-4
    assert np.array_equal(block(clean[2468:20000], "--pad")[: 10000 - 1234], bits[1234:10000])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("int[] p = {7, 5}; add ConvolutionalEncoder(10, p);", "from 2 to 9, not 10"),
        ("int[] p = {171, 133}; add ConvolutionalEncoder(7, p);", "unlike 171; numbers are never"),
        ("int[9] p; add ConvolutionalEncoder(7, p);", "1 to 8 polynomials, not 9"),
        ("int[] p = {7, 5}; add ConvolutionalEncoder(3, p, -1);", "bits, not -1"),
        ("int[] p = {7, 5}; add Bipolar(); add ViterbiDecoder(3, p, 0, 2);", "depth must be"),
        ("int[] p = {0, 0}; add Puncture(p);", "must have a 1"),
        ("int[] p = {1, 2}; add Puncture(p);", "only 0 and 1, not 2"),
    ],
)
def test_bad_arguments(box, body, cause):
    assert cause in refusal(box, "int->int", body)
