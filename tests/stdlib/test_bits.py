"""Packing, differential codes, scramblers and CRCs, against their definitions and known vectors."""

import zlib

import numpy as np
import pytest

from tests.stdlib.blocks import Block, filters_on_host, program, refusal

BITS = np.random.default_rng(1).integers(0, 2, 96_000)


def side_by_side(box, kinds, streams, split="duplicate"):
    """Streams of equal rates in one build. The result has a row for each."""
    branches = " ".join(f"add pipeline {{ add {each}; }}" for each in streams)
    block = Block(box, kinds, f"add splitjoin {{ split {split}; {branches} join roundrobin; }}")
    return lambda *words: block(*words).reshape(-1, len(streams)).T


def divide(bits, polynomial, seed=0):
    result = []
    for bit in bits:
        result.append((int(bit) + (seed & polynomial >> 1).bit_count()) % 2)
        seed = (seed << 1 | result[-1]) % 2**63
    return np.array(result)


def test_packing(box):
    streams = ["PackBits()", "PackBits(8, true)", "PackBits(1); add PackBits()"]
    streams += ["PackBits(32); add UnpackBits(32); add PackBits()"]
    streams += ["PackBits(3, true); add UnpackBits(3); add PackBits()"]
    streams += ["PackBits(); add UnpackBits(8, true); add PackBits()"]
    streams += [
        "Bipolar(); add Slicer(); add PackBits()",
        "Bipolar(); add Slicer(1); add PackBits()",
    ]
    high, low = np.packbits(BITS), np.packbits(BITS, bitorder="little")
    threes = np.packbits(BITS.reshape(-1, 3)[:, ::-1])
    got = side_by_side(box, "int->int", streams)(BITS)
    assert np.array_equal(got, [high, low, high, high, threes, low, high, 0 * high])


def test_differential_codes(box):
    moduli = [2, 3, 8, 1_000_000_007, 2**30]
    streams = [f"DifferentialEncoder({m})" for m in moduli]
    streams += [f"DifferentialDecoder({m})" for m in moduli] + ["NRZIEncoder()", "NRZIDecoder()"]
    run = side_by_side(box, "int->int", streams)
    for x in np.random.default_rng(2).integers(-(2**29), 2**29, 50_000), np.zeros(999, int):
        steps = np.diff(x, prepend=0)
        wanted = [np.cumsum(x) % m for m in moduli] + [steps % m for m in moduli]
        assert np.array_equal(run(x), [*wanted, np.cumsum(1 - x) % 2, (1 - steps) % 2])


def test_scramblers(box):
    polynomials = [0x3, 0x21001, 1 << 32 | 0x400007, 1 << 58 | 1 << 39 | 1]
    streams = [f"Scrambler({p}L)" for p in polynomials]
    streams += ["Descrambler(); add Scrambler()", f"Descrambler({polynomials[-1]}L)"]
    *scrambled, same, multiplied = side_by_side(box, "int->int", streams)(BITS)
    assert np.array_equal(scrambled, [divide(BITS, p) for p in polynomials])
    assert np.array_equal(same, BITS)
    assert np.array_equal(divide(multiplied, polynomials[-1]), BITS)


def test_additive_scramblers_give_the_standards_sequences(box):
    streams = ["AdditiveScrambler(0x91)", "AdditiveScrambler(0xc001, 0xa9, 12024)"]
    streams += ["AdditiveScrambler(0x12b, 0x58)", "AdditiveScrambler(0x10000000039L, 5)"]
    streams += ["Bipolar(); add AdditiveScrambler(0x91); add Slicer()"]
    wifi, dvb, ccsds, wide, soft = side_by_side(box, "int->int", streams)(BITS) ^ BITS
    assert np.packbits(wifi[:32]).tobytes().hex() == "0ef2c902"
    assert np.packbits(dvb[:32]).tobytes().hex() == "03f60834"
    assert np.packbits(ccsds[:40]).tobytes().hex() == "ff480ec09a"
    assert np.array_equal(wifi, np.resize(wifi[:127], len(BITS)))
    assert np.array_equal(dvb, np.resize(divide(np.zeros(12024), 0xC001, 0xA9), len(BITS)))
    assert np.array_equal(wide, divide(0 * BITS, 0x10000000039, 5))
    assert np.array_equal(soft, wifi)


def x_to_the(power, polynomial):
    degree, result = polynomial.bit_length() - 1, 1
    for digit in f"{power:b}":
        result = int(f"{result:b}", 4) << int(digit)
        while result >> degree:
            result ^= polynomial << (result.bit_length() - 1 - degree)
    return result


def test_every_sequence_has_maximal_length(box):
    source = "import dsp; void->void filter Top { work { for (int n = 2; n < 32; n++)"
    printed = box.interpret("-i", 1, source=source + "println(Sequences.polynomial(n)); } }")
    polynomials = dict(enumerate(map(int, printed.stdout.split()), 2))
    for order, polynomial in polynomials.items():
        period, small = 2**order - 1, np.arange(1, 2**16)
        factors = small[period % small == 0].tolist()
        divisors = {*factors, *(period // each for each in factors)}
        assert [each for each in divisors if x_to_the(each, polynomial) == 1] == [period]
    orders = [2, 7, 23, 31]
    streams = ["Identity<int>()", *(f"PRBS({n})" for n in orders)]
    run = side_by_side(box, "int->int", streams, "roundrobin")
    wanted = [divide(np.zeros(50_000), polynomials[n], 2**n - 1) for n in orders]
    assert np.array_equal(run(BITS[:50_000])[1:], wanted)


# Each CRC's parameters, and its value for the text 123456789.
CATALOGUE = {
    "model(1, 1)": 1,
    "model(3, 3, 0, false, false, 7)": 4,
    "model(5, 5, 0x1f, true, true, 0x1f)": 0x19,
    "model(12, 0x80f, 0, false, true)": 0xDAF,
    "model(16, 0x1021, 0xb2aa, true)": 0x63D0,
    "model(16, 0x8005, 0xffff, true)": 0x4B37,
    "x25()": 0x906E,
    "model(24, 0x864cfb, 0xb704ce)": 0x21CF02,
    "ethernet()": 0xCBF43926,
    "model(32, 0x814141ab)": 0x3010BF7F,
    "model(40, 0x4820009, 0, false, false, -1)": 0xD4164FC646,
    "model(64, 0x42f0e1eba9ea3693L)": 0x6C40DF5F0B497347,
    "model(64, 0x42f0e1eba9ea3693L, -1, true, true, -1)": 0x995DC9BBDF1939FA,
}


def test_crcs_of_the_catalogue(box):
    sums = " ".join(f"push(CRC.of_bytes(CRC.{model}, text));" for model in CATALOGUE)
    work = f"int[9] text; for (int i = 0; i < 9; i++) text[i] = pop(); {sums}"
    body = f"add int->long filter {{ work pop 9 push {len(CATALOGUE)} {{ {work} }} }}"
    got = Block(box, "int->long", body)(list(b"123456789") * 500).view("u8")
    assert got.tolist() == [*CATALOGUE.values()] * 500


def test_crc_streams(box):
    blocks = np.random.default_rng(3).integers(0, 256, (300, 60), "u1")
    blocks[0] = 0
    on_bits = "UnpackBits(8, true); add AppendCRC(CRC.ethernet(), 480, 1); add PackBits(8, true)"
    streams = ["AppendCRC(CRC.ethernet(), 60)", on_bits, "AppendCRC(CRC.model(32, 0x814141ab), 60)"]
    sent, as_bits, plain = side_by_side(box, "int->int", streams)(blocks)
    wanted = b"".join(bytes(each) + zlib.crc32(each).to_bytes(4, "little") for each in blocks)
    assert sent.tolist() == as_bits.tolist() == list(wanted)
    for block in plain.reshape(-1, 64)[:9].tolist():
        dividend = int.from_bytes(block, "big")
        while dividend >> 32:
            dividend ^= 0x1814141AB << (dividend.bit_length() - 33)
        assert dividend == 0
    received = sent.reshape(-1, 64).copy()
    received[np.arange(1, 129, 2), np.arange(64)] ^= 16
    kept = Block(box, "int->int", "add CheckCRC(CRC.ethernet(), 60);")(received)
    assert np.array_equal(kept.reshape(-1, 60), np.delete(blocks, np.s_[1:129:2], 0))
    box.write("program.str", program("int->int", "add CheckCRC(CRC.ethernet(), 9000);"))
    assert filters_on_host(box) == []


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        ("PackBits(33)", "1 to 32 bits, not 33"),
        ("UnpackBits(0)", "1 to 32 bits, not 0"),
        ("DifferentialEncoder(1)", "modulus must be from 2 to 2^30, not 1"),
        ("DifferentialDecoder(-4)", "not -4"),
        ("Scrambler(0x21000)", "must have the term 1"),
        ("Descrambler(1)", "a degree from 1 to 62"),
        ("AdditiveScrambler(0x91, 0)", "at most 7 bits, not all 0"),
        ("AdditiveScrambler(0x91, 1, -1)", "period must be 0 or more bits, not -1"),
        ("Descrambler(Sequences.polynomial(32))", "from 2 to 31, not 32"),
        ("AppendCRC(CRC.model(65, 1), 4)", "1 to 64 bits, not 65"),
        ("AppendCRC(CRC.model(16, 0x8408), 4)", "must be odd, not 0x8408"),
        ("AppendCRC(CRC.model(16, 0x11021), 4)", "without its highest term"),
        ("CheckCRC(CRC.model(12, 0x80f), 4)", "12 bits does not fill items of 8"),
        ("CheckCRC(CRC.x25(), 0)", "at least one item, not 0"),
    ],
)
def test_bad_arguments(box, stream, cause):
    assert cause in refusal(box, "int->int", f"add {stream};")
