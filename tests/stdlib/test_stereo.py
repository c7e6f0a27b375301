"""Stereo FM and RDS, each side against NumPy. receivers/test_stereo_fm.py has the whole receiver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate

from tests.stdlib import broadcast
from tests.stdlib.blocks import Block, program, refusal

FROM_INTS = """add int->RDSGroup filter {
    work pop 4 push 1 { RDSGroup g; for (int i = 0; i < 4; i++) g.blocks[i] = pop(); push(g); } }"""
TO_INTS = """add RDSGroup->int filter {
    work pop 1 push 4 { RDSGroup g = pop(); for (int i = 0; i < 4; i++) push(g.blocks[i]); } }"""
GROUPS = np.random.default_rng(1).integers(0, 65536, (12, 4))


def phasors(signal, hertz, rate=240000):
    window = np.kaiser(len(signal), 12)
    turns = np.exp(-2j * np.pi * np.outer(hertz, np.arange(len(signal))) / rate)
    return 2 * turns @ (window * signal) / window.sum()


def test_the_encoder_follows_the_standard(box):
    left, right = {1000: 0.3, 15000: 0.05}, {4000: 0.2, 19000: 0.1}
    time = np.arange(6000) / 48000
    sound = np.array([broadcast.multiplex(side.items(), time) for side in (left, right)])
    got = Block(box, "float->float", "add StereoEncoder();")(sound.T.ravel())
    del right[19000]
    hertz, wanted = zip(*broadcast.sinusoids(left, right), strict=True)
    found = phasors(got, hertz)
    assert_allclose(abs(found), np.abs(wanted), 0.02)
    assert found[0] == pytest.approx(-0.09j, abs=1e-4)
    # The filters delay each tone, but its sidebands must keep their phase against it.
    assert_allclose(found[2::3] / found[1::3], [-0.5j, -0.5j, 0.5j], 0, 1e-3)
    assert_allclose(found[3::3] / found[1::3].conj(), [-0.5j, -0.5j, 0.5j], 0, 1e-3)


@pytest.mark.thorough
@pytest.mark.parametrize(("rate", "audio_rate"), [(171000, 44100), (192000, 48000)])
def test_the_decoder_at_other_rates(box, rate, audio_rate):
    decode = Block(box, "float->float", f"add StereoDecoder({rate}, {audio_rate}, 75e-6);")
    time = np.arange(rate // 8) / rate
    left, right = {400: 0.3, 15000: 0.04}, {7000: 0.1}
    for pilot in 18900, 19000, 19100:
        terms = broadcast.sinusoids(left, right, pilot, 75e-6)
        sound = decode(broadcast.multiplex(terms, time)).reshape(-1, 2)
        got = broadcast.amplitudes(sound, left | right, audio_rate)
        got /= 0.9 * np.array([[0.3], [0.04], [0.1]])
        assert_allclose(got.max(axis=1), 1, 0.02)
        assert (got[[0, 1, 2], [1, 1, 0]] < 1e-3).all()
    terms = [(19000, -0.04j), *broadcast.sinusoids({400: 0.5}, {}, 19000, 75e-6)[1:]]
    blended = decode(broadcast.multiplex(terms, time)).reshape(-1, 2)
    assert_allclose(broadcast.amplitudes(blended, [400], audio_rate), [[0.3375, 0.1125]], 0, 0.01)
    assert_array_equal(decode(np.zeros(20000)), 0)


def test_rds_blocks(box):
    encode = Block(box, "int->int", f"{FROM_INTS} add RDSEncoder();")
    bits = broadcast.group_bits(GROUPS)
    assert_array_equal(encode(GROUPS.ravel()), bits)
    # The standard's example: the data 1 has the check bits 0110111001, before its offset word.
    block = encode([1, 0, 0, 0])[:26]
    assert int("".join(map(str, block)), 2) == (1 << 10 | 0b0110111001) ^ broadcast.OFFSETS["A"]

    bits[[104 + 30, 208 + 76, 208 + 77, 312 + 3, 312 + 60]] ^= 1
    bits = np.r_[1, 0, 1, np.delete(bits, 5 * 104 + 50)]
    noise = np.random.default_rng(2).integers(0, 2, 200_000)
    for corrects, lost in ("false", [1, 2, 3, 5]), ("true", [3, 5]):
        decode = Block(box, "int->int", f"add RDSDecoder({corrects}); {TO_INTS}")
        assert_array_equal(decode(bits).reshape(-1, 4), np.delete(GROUPS, lost, axis=0))
        assert len(decode(np.r_[noise, np.zeros(999), np.ones(999)])) == 0


@pytest.mark.thorough
def test_the_rds_waveform_follows_the_standard(box):
    bits = broadcast.group_bits(GROUPS[:4])
    got = Block(box, "int->float", "add RDSModulator(228000, 1);")(bits)
    assert_allclose(got[::2], 0, 0, 1e-5)
    got = got[1::4]
    wanted = broadcast.rds_waveform(bits, np.arange(48 * len(bits)) / 57000)
    wanted = wanted[correlate(wanted, got, "valid").argmax() :][: len(got)]
    assert_allclose(got, wanted, 0, 0.07)


def test_rds_text(box):
    def words(text):
        return np.frombuffer(text, ">u2").tolist()

    def name(station, text):
        return [[station, i, 0xE0CD, word] for i, word in enumerate(words(text))]

    short = [[7, 0x2800 | i, 7, word] for i, word in enumerate(words(b"Caf\x82 \xa95\r"))]
    full = words(b"0123456789abcdef" * 4)
    groups = name(7, b"FIRST   ") * 2 + name(7, b"FINAL   ") + [[7, 0x4000, 1, 2]] + short
    groups += [[7, 0x2010 | i, *full[2 * i : 2 * i + 2]] for i in range(16)]
    groups += name(7, b"THIRD   ")[:2] + name(8, b"FOURTH  ")[2:]
    source = program("int->void", f"{FROM_INTS} add RDSPrinter(false);")
    done = box.compile("--run", source=source, input=np.array(groups, "i4").tobytes())
    texts = ['name "FIRST"', 'name "FINAL"', 'radiotext "Café €5"']
    texts += [f'radiotext "{"0123456789abcdef" * 4}"']
    assert done.stdout.decode().splitlines() == [f"PI 0007 {text}" for text in texts]


@pytest.mark.parametrize(
    ("kinds", "body", "message"),
    [
        ("complex->float", "add BroadcastFMDemodulator(48000);", "150 kHz to 250 MHz, not 48000"),
        ("float->float", "add StereoDecoder(96000);", "128 kHz to 10 MHz, not 96000"),
        ("float->float", "add StereoEncoder(240000, 0);", "8 to 384 kHz, not 0"),
        ("float->int", "add RDSDemodulator(0);", "128 kHz to 10 MHz, not 0"),
        ("int->float", "add RDSModulator(240000, 2);", "level must be from 0 to 1, not 2"),
        ("void->RDSGroup", "int[9] a; add RDSStation(1, a, a);", "at most 8 characters, not 9"),
    ],
)
def test_bad_arguments(box, kinds, body, message):
    assert message in refusal(box, kinds, body)
