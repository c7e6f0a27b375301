"""Frames, HDLC and two-level signals."""

import numpy as np
import pytest

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.packets import FLAG, as_bits, as_items, stuffed, with_check

DRAW = np.random.default_rng(1)
FRAMES = [DRAW.bytes(n) for n in DRAW.integers(3, 40, 200)]
FRAMES += [b"\xff" * 40, b"\x7e" * 9, bytes(3)]


@pytest.mark.thorough
def test_framer(box):
    assert with_check(b"123456789")[-2:] == b"\x6e\x90"
    got = Block(box, "int->int", "add HDLCFramer(3, 2);")(as_items([b"", *FRAMES]))
    wanted = "".join(3 * FLAG + stuffed(with_check(each)) + 2 * FLAG for each in [b"", *FRAMES])
    assert np.array_equal(got, as_bits(wanted))


def test_deframer_keeps_only_good_frames(box):
    block = Block(box, "int->int", "add HDLCDeframer(3, 40);")
    good = [stuffed(with_check(each)) for each in FRAMES]
    bad = [stuffed(with_check(bytes(n))) for n in [2, 41, 500]]
    bad += [good[0] + "0", good[0][1:], "1" * 7 + "0" + good[0], stuffed(FRAMES[0] + b"no")]
    for between in [FLAG, FLAG + FLAG[1:], *(FLAG + each + FLAG for each in bad)]:
        assert block(as_bits(FLAG + between.join(good) + FLAG)).tolist() == as_items(FRAMES)
    for idle in np.zeros(9999), np.ones(9999), DRAW.integers(0, 2, 200_000):
        assert len(block(idle)) == 0


@pytest.mark.thorough
def test_a_frame_comes_once_if_any_reading_has_it(box):
    pieces = []
    for number, frame in enumerate(FRAMES):
        readings = np.repeat(as_bits(FLAG + stuffed(with_check(frame)) + FLAG)[:, None], 3, 1)
        readings[20] ^= number >> np.arange(3) & 1
        pieces.append(readings)
    got = Block(box, "int->int", "add HDLCDeframer(3, 40, true, 3);")(np.concatenate(pieces))
    assert got.tolist() == as_items(with_check(f) for n, f in enumerate(FRAMES) if n % 8 != 7)


def test_frames_and_symbols_of_uneven_length(box):
    items = np.array(as_items(np.arange(5000).reshape(-1, 5) % 256))
    got = Block(box, "int->int", "add MakeFrames(5); add HoldSymbols(22050, 9600);")(range(5000))
    starts = np.arange(len(items) + 1) * 22050 // 9600
    assert np.array_equal(got, np.repeat(items, np.diff(starts)))


def test_baseline(box):
    block = Block(box, "float->float", "add RestoreBaseline();")
    levels = np.where(DRAW.random(30_000) < 0.8, 1.0, -1.0)
    offsets = np.repeat([0.5, -30, 4], 10_000)
    for scale in 1e-20, 1, 1e20:
        error = block(scale * (levels + offsets)) / scale - levels
        assert abs(error.reshape(3, -1)[:, 1000:]).max() < 1e-3
    after = block(np.r_[levels[:999], np.nan, np.inf, levels[:999], np.zeros(9999)])
    assert np.allclose(after[1001:2000], levels[:999], atol=0.01)
    assert not after[-5000:].any()


@pytest.mark.parametrize(
    ("kinds", "stream", "cause"),
    [
        ("int->int", "HDLCFramer(0)", "1 to 250 flags on each side of a frame, not 0 and 1"),
        ("int->int", "HDLCDeframer(9, 8)", "from 9 to 8 bytes"),
        ("int->int", "HDLCDeframer(2, 8, false, 0)", "1 to 16 readings, not 0"),
        ("int->int", "MakeFrames(0)", "at least one byte, not 0"),
        ("int->int", "HoldSymbols(8000, 9600)", "9600 baud at a rate of 8000"),
        ("int->int", "HoldSymbols(8000, 0)", "0 baud"),
        ("float->float", "RestoreBaseline(1)", "at least 2 symbols, not 1"),
        ("int->float", "ModeSModulator(64)", "56 or 112 bits, not 64"),
        ("int->float", "AX25Modulator(48000, 300)", "at least 1,200 baud, not 300"),
        ("float->int", "AX25Demodulator(11025, 9600)", "from 19200 to 9600000 samples"),
        ("float->int", "POCSAGDemodulator(4000, 2400)", "2400 baud at a rate of 4000"),
        ("int->int", "POCSAGDecoder(0)", "1 to 500 codewords, not 0"),
    ],
)
def test_bad_arguments(box, kinds, stream, cause):
    assert cause in refusal(box, kinds, f"add {stream};")
