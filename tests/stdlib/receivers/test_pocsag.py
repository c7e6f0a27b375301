"""The POCSAG receiver, on its transmitter's signal and on signals made here."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from tests.stdlib.packets import as_bits, build_sample, lines_for

RATE, SYNC, IDLE = 22050, 0x7CD215D8, 0x7A89C197
TEXT = "A page that is long enough to need a second batch.\r\n"
PAGES = [(2**21 - 1, 3, TEXT), (8, 1, ""), (77, 0, "0123456789.U -]["), (1000, 2, "\x7f~")]
LINES = [
    f"Address: 2097151  Function: 3  Alpha:   {TEXT[:-2]}<CR><LF><NUL><NUL>",
    "Address:       8  Function: 1 ",
    "Address:      77  Function: 0  Numeric: 0123456789.U -][0000",
    "Address:    1000  Function: 2  Alpha:   <DEL>~",
]


def codeword(bits):
    rest = bits << 10
    while rest >> 10:
        rest ^= 0x769 << (rest.bit_length() - 11)
    word = (bits << 10 | rest) << 1
    return word | word.bit_count() % 2


def batches():
    """The pages share one transmission, which stops at the idle word after the last."""
    words = []
    for address, function, text in PAGES:
        while len(words) // 2 % 8 != address % 8:
            words.append(IDLE)
        codes = [
            f"{ord(c):07b}" if function else f"{'0123456789.U -]['.index(c):04b}" for c in text
        ]
        bits = "".join(code[::-1] for code in codes)
        words.append(codeword(address >> 3 << 2 | function))
        pieces = [bits[i : i + 20].ljust(20, "0") for i in range(0, len(bits), 20)]
        words += [codeword(int("1" + piece, 2)) for piece in pieces]
    words.append(IDLE)
    return [each for i in range(0, len(words), 16) for each in [SYNC, *words[i : i + 16]]]


def modulate(words, baud):
    bits = as_bits("10" * 288 + "".join(f"{word:032b}" for word in words))
    return 1 - 2.0 * bits[np.arange(0, len(bits) - 0.01, baud / RATE).astype(int)]


@pytest.mark.parametrize(
    "baud", [*(pytest.param(n, marks=pytest.mark.thorough) for n in [512, 1200]), 2400]
)
def test_receiver(box, baud):
    assert codeword(SYNC >> 11) == SYNC and codeword(IDLE >> 11) == IDLE
    receiver = build_sample(box, "pocsag", "-D", f"baud={baud}")
    wanted = [f"POCSAG{baud}: {line}" for line in LINES]
    draw, words = np.random.default_rng(1), batches()
    clean = modulate(words, baud)
    noise = draw.normal(size=len(clean))
    signals = [1e-15 * clean, -1e15 * clean, clean + 3, clean + 0.7 * noise]
    signals += [modulate(words, 0.99 * baud), modulate(words, 1.01 * baud)]
    signals += [lfilter(*butter(1, baud / 50, "high", fs=RATE), clean) + 0.1 * noise]
    signals += [np.r_[4 * noise, clean - 0.7, 4 * noise]]
    for errors in 1, 2:
        masks = [sum(1 << int(i) for i in draw.choice(32, errors, False)) for _ in words[:-1]]
        signals.append(modulate([*map(int.__xor__, words, masks), IDLE], baud))
    for signal in signals:
        assert lines_for(box, receiver, signal) == wanted
    # Each transmission stops in the middle of a batch.
    tails = [draw.normal(size=600 * RATE // baud) * (n > 0) for n in range(60)]
    assert lines_for(box, receiver, np.ravel([np.r_[clean, each] for each in tails])) == 60 * wanted
    words[20] ^= 0x1110
    assert lines_for(box, receiver, modulate(words, baud)) == wanted[1:]
    assert lines_for(box, receiver, np.r_[draw.normal(size=500_000), np.zeros(99_999)]) == []

    transmitter = build_sample(box, "transmitters/pocsag", "-D", f"baud={baud}")
    transmitter("-i", 12400 * RATE // baud, "--output", "pages.wav", "--output-rate", RATE)
    kinds = ["3  Alpha:   Call home!<NUL>", "0  Numeric: 555-0123-9"]
    wanted = [f"POCSAG{baud}: Address: {1234560 + n}  Function: {kinds[n % 2]}" for n in range(10)]
    assert receiver("--input", "pages.wav").decode().splitlines() == wanted
