"""Symbol timing, against the symbols that were sent."""

import json

import numpy as np
import pytest
from blocks import Block, refusal
from links import aligned, noise, psk, rms, shaped

thorough = pytest.mark.thorough


@pytest.mark.parametrize(
    ("kind", "samples", "most"),
    [
        ("complex", 2, 0.05),
        ("float", 40.7, 0.03),
        pytest.param("float", 5.2083, 0.03, marks=thorough),
        pytest.param("float", 500.7, 0.03, marks=thorough),
        pytest.param("complex", 1.5, 0.12, marks=thorough),
        pytest.param("dcomplex", 4, 0.03, marks=thorough),
        pytest.param("double", 31.9, 0.03, marks=thorough),
    ],
)
def test_finds_the_symbols(box, kind, samples, most):
    rng = np.random.default_rng(1)
    block = Block(box, f"{kind}->{kind}", f"add SymbolTiming({samples}, 1);")
    sent = psk(rng, 4, 1500) if "complex" in kind else rng.choice([-1.0, 1.0], 1500)
    for level, clock, start in (1, 1, 0), (1e-25, 1.003, 0.5), (1e25, 0.997, 0.8):
        signal = shaped(sent, samples * clock, start=start)
        got, wanted = aligned(block(level * signal) / level, sent, 700)
        assert len(got) > 750 and rms(got - wanted) < most
    got, wanted = aligned(block(signal + 5) - 5, sent, 700)
    assert rms(got - wanted) < most
    silence = block(np.zeros(int(1000 * samples)))
    assert abs(len(silence) - 1000) <= 4 and not silence.any()
    signal[: int(100 * samples)], signal[int(200 * samples)] = 0, np.nan
    got, wanted = aligned(block(signal), sent, 1000)
    assert rms(got - wanted) < most


@thorough
def test_a_narrow_loop_loses_nothing_to_noise_and_runs_in_segments(box):
    rng, count = np.random.default_rng(2), 300_000
    block = Block(box, "complex->complex", "add SymbolTiming(4, 1, 0.004);")
    sent = psk(rng, 4, count)
    signal = shaped(sent + noise(rng, 0.4, count), 4.0004)
    got, wanted = aligned(block(signal, "--stats=stats.json"), sent, 3000, 4)
    assert rms(got - wanted) == pytest.approx(0.4, rel=0.02)
    (loop,) = json.loads((box.folder / "stats.json").read_text())["recurrences"]
    assert loop["firings_in_segments"] > 0.9 * count


@thorough
def test_the_narrowest_loop(box):
    rng = np.random.default_rng(3)
    block = Block(box, "float->float", "add SymbolTiming(3, 1, 5e-5);")
    sent = rng.choice([-1.0, 1.0], 400_000)
    got, wanted = aligned(block(shaped(sent, 3.00003)), sent, 300_000, 4)
    assert rms(got - wanted) < 0.02


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("8000, 9600", "9600 baud at a rate of 8000"),
        ("8000, 0", "0 baud"),
        ("48000, 1200, 600", "symbol rate (240 Hz), not 600"),
        ("48000, 1200, 12, 0.5", "tolerance must be from 0 to 0.1, not 0.5"),
        ("48000, 1200, 12, 0.01, 0", "damping"),
    ],
)
def test_refusals(box, arguments, cause):
    assert cause in refusal(box, "float->float", f"add SymbolTiming({arguments});")
