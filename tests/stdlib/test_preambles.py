"""Searches for preambles and sync words, against SciPy and plain loops."""

import numpy as np
import pytest
from blocks import Block, refusal
from links import literal, noise, psk, rms
from scipy import signal

PREAMBLE = psk(np.random.default_rng(0), 4, 64)
DECLARED = f"complex[] preamble = {literal(PREAMBLE)};"
BARKER = [1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1]
WORD = [int(bit) for bit in f"{0x9ACFFC1D:032b}"]
# The second frame starts where the first ends.
STARTS = [0, 164, 5000, 70_001, 99_000]


def frames_in_noise():
    rng = np.random.default_rng(1)
    samples, payloads = noise(rng, 0.02, 100_000), psk(rng, 4, 500).reshape(5, 100)
    for start, payload, gain in zip(STARTS, payloads, [1, 1j, -0.5, 2 - 1j, 30], strict=True):
        samples[start : start + 164] += gain * np.concatenate([PREAMBLE, payload])
    return samples, payloads


def test_score(box):
    body = f"complex[] preamble = {literal(PREAMBLE[:16])}; add PreambleScore(preamble);"
    block = Block(box, "complex->float", body)
    samples = frames_in_noise()[0][:6000]
    energy = np.convolve(abs(samples) ** 2, np.ones(16), "valid")
    wanted = abs(signal.correlate(samples, PREAMBLE[:16], "valid")) / np.sqrt(16 * energy)
    for level in 1e-13, 1, 1e13:
        assert np.abs(block(level * samples) - wanted).max() < 1e-4
    assert not block(np.zeros(1000)).any()


def test_search_gives_corrected_frames(box):
    block = Block(box, "complex->complex", f"{DECLARED} add PreambleSearch(preamble, 0.6, 100);")
    samples, payloads = frames_in_noise()
    for level in 1e-13, 1, 1e13:
        assert rms(block(level * samples) - payloads.ravel()) < 0.03
    assert len(block(np.zeros(1000))) == 0


def test_positions_of_a_real_preamble(box):
    body = f"float[] code = {literal(BARKER)}; add PreamblePositions(code, 0.95);"
    samples, starts = noise(np.random.default_rng(4), 0.05, 100_000), [0, 13, 5000, 70_001]
    for start, gain in zip(starts, [1, 1j, -2, 3 + 4j], strict=True):
        samples[start : start + 13] += gain * np.array(BARKER)
    assert list(Block(box, "complex->long", body)(samples)) == starts


@pytest.mark.thorough
def test_real_frames_that_start_before_the_preamble(box):
    body = f"float[] code = {literal(BARKER)}; add PreambleSearch(code, 0.95, 20, -3, false);"
    samples = 0.01 * np.random.default_rng(2).normal(size=400)
    samples[100:113] -= BARKER
    samples[200:213] += BARKER
    got = Block(box, "float->float", body)(samples)
    assert np.array_equal(got, np.float32([*samples[97:117], *samples[197:217]]))


def bits_with_words():
    """Words with 0, 2 and 3 errors, an inverted one, and one within the frame of that."""
    bits = np.random.default_rng(3).integers(0, 2, 50_000)
    for start in 0, 1000, 2000, 30_000, 30_040, 49_918:
        bits[start : start + 32] = WORD
    bits[[1000, 1031, 2001, 2002, 2003]] ^= 1
    bits[30_000:30_032] ^= 1
    return bits


@pytest.mark.parametrize("kind", ["int", pytest.param("float", marks=pytest.mark.thorough)])
def test_sync_word_search(box, kind):
    bits = bits_with_words()
    frames = [bits[start + 32 :][:50] for start in (0, 1000, 30_000, 49_918)]
    frames[2] = 1 - frames[2]
    form = (lambda x: x) if kind == "int" else (lambda x: 1.5 * x - 0.75)
    block = Block(box, f"{kind}->{kind}", "add SyncWordSearch(0x9ACFFC1D, 32, 50, 2, true);")
    assert np.array_equal(block(form(bits)), form(np.concatenate(frames)))
    assert len(block(np.zeros(1000))) == 0


def test_sync_word_positions(box):
    block = Block(box, "int->long", "add SyncWordPositions(0x9ACFFC1DL, 32, 2);")
    assert list(block(bits_with_words())) == [0, 1000, 30_040, 49_918]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("float[4] p; add PreambleSearch(p, 0.5, 10);", "not all zeros"),
        ("float[] p = {1}; add PreambleScore(p);", "at least 2 samples"),
        ("float[] p = {1, 1}; add PreambleSearch(p, 1.5, 10);", "between 0 and 1, not 1.5"),
        ("float[] p = {1, 1}; add PreambleSearch(p, 0.5, 0);", "at least 1 sample"),
        ("add SyncWordSearch(0x1FF, 8, 10);", "0x1FF has more than 8 bits"),
        ("add SyncWordSearch(1, 65, 10);", "1 to 64 bits, not 65"),
        ("add SyncWordSearch(0x7E, 8, 10, 4);", "may be wrong, not 4"),
    ],
)
def test_refusals(box, body, cause):
    assert cause in refusal(box, "float->float", body)
