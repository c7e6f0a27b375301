"""Random signals with all that hides behind a tolerance which follows the largest output."""

import math
import random

from tests.random.linear import OFFSET


def stretch(chooser: random.Random, length: int, is_whole: bool) -> list[float]:
    pitch, level = chooser.uniform(0.01, 3), chooser.randint(-5, 5)
    whole = [
        lambda n: chooser.choice([-1, 1]),
        lambda n: chooser.randint(-100, 100),
        lambda n: round(3 * math.sin(0.1 * pitch * n)),
        lambda n: level,
    ]
    others = [
        lambda n: chooser.uniform(-1, 1),
        lambda n: chooser.uniform(0, 1),
        lambda n: math.sin(pitch * n),
        lambda n: 0.37 * level,
        lambda n: chooser.uniform(-1, 1) * (1e6 if n % 2 else 1),
        lambda n: math.exp(-0.2 * n) * math.cos(pitch * n),
    ]
    return [*map(chooser.choice(whole if is_whole else whole + 3 * others), range(length))]


def hostile_signal(chooser: random.Random, length: int) -> list[float]:
    """Stretches of noise, tones and whole numbers at many levels, with gaps between them."""
    is_whole = chooser.random() < 0.3
    scales = (
        [1] if is_whole else chooser.choice([[1], [1, 1e-4, 1e4], [1, 1e-40, 1e-30, 1e15, 1e30]])
    )
    offset = chooser.choice([0, 0, 0, 0, OFFSET])
    signal: list[float] = []
    while len(signal) < length:
        count, scale = chooser.choice([3, 40, 300, 700, 1500]), chooser.choice(scales)
        is_gap = chooser.random() < 0.3
        values = [0.0] * count if is_gap else stretch(chooser, count, is_whole)
        signal += [offset + scale * value for value in values]
    for _ in range(chooser.choice([0, 0, 0, 1, 3]) if signal else 0):
        odd = chooser.choice([math.nan, math.inf, -math.inf, 9.96921e36, -1e7, 0.5])
        signal[chooser.randrange(len(signal))] = odd
    return signal[:length]
