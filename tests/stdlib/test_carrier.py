"""The PLL, the Costas loop and the FLL, against the theory of loops."""

import json

import numpy as np
import pytest
from blocks import Block, refusal
from links import noise, psk, rms, shaped, side_by_side, tone


def test_pll(box):
    rng, count = np.random.default_rng(1), 200_000
    both = side_by_side("add PLL(48000, 19000, 100);", "add PLL(48000, 19000, 100, 1000, 3);")
    block = Block(box, "complex->complex", both)
    carrier = tone(19050 / 48000, count, 2)
    for level in 1e-30, 1, 1e30:
        first, third = block(level * carrier[:20000]).reshape(-1, 2)[5000:].T
        assert np.abs(first - carrier[5000:20000]).max() < 2e-4
        assert np.abs(third - carrier[5000:20000] ** 3).max() < 6e-4
    # The variance of the phase is the noise's density times the bandwidth.
    error = np.angle(block(carrier + noise(rng, 0.2, count))[::2] / carrier)[5000:]
    assert np.var(error) == pytest.approx(0.2**2 * 100 / 48000, rel=0.15)
    gaps = carrier[:20000].copy()
    gaps[10000:11000], gaps[11000:11010] = 0, np.nan
    assert np.abs(block(gaps)[::2] - carrier[:20000])[5000:].max() < 1e-2
    assert np.abs(block(np.zeros(1000))[::2] - tone(19000 / 48000, 1000)).max() < 1e-5


def test_pll_frequency_and_its_range(box):
    block = Block(box, "complex->float", "add PLLFrequency(8000, -1000, 400, 500);")
    sweep = -1000 + 300 * np.sin(2 * np.pi * 2 * np.arange(8000) / 8000)
    found = block(np.exp(2j * np.pi * np.cumsum(sweep) / 8000))
    assert np.abs(found - sweep)[200:].max() < 1
    assert abs(block(tone(2500 / 8000, 8000))[200:].mean() + 1000) < 600


def test_pll_a_millionth_of_the_rate_wide(box):
    block = Block(box, "complex->complex", "add PLL(1e6, 1e5, 1); add Downsample(1000);")
    carrier = tone(0.1 + 2e-7, 8_000_000, 1)
    assert np.abs(block(carrier) - carrier[::1000])[-500:].max() < 2e-4


def test_costas_loops(box):
    rng, count, orders = np.random.default_rng(2), 20_000, [1, 2, 4, 8]
    loops = " ".join(f"add CostasLoop(1000, {order}, 10);" for order in orders)
    body = f"add splitjoin {{ split roundrobin; {loops} join roundrobin; }}"
    block = Block(box, "complex->complex", body)
    sent = np.array([psk(rng, order, count) + noise(rng, 0.1, count) for order in orders])
    for level in 1e-30, 1, 1e30:
        got = block((level * sent * tone(0.001, count, 1)).T.ravel()).reshape(-1, 4).T
        for order, ratio in zip(
            orders, (got.astype(complex) / level / sent)[:, 2000:], strict=True
        ):
            way = np.exp(2j * np.pi / order * np.round(np.angle(ratio[0]) * order / (2 * np.pi)))
            assert rms(ratio - way) == pytest.approx(0.1 * np.sqrt(10 / 1000), rel=0.2)
    assert not block(np.zeros(4000)).any()


@pytest.mark.thorough
def test_a_locked_costas_loop_runs_in_segments(box):
    rng, count = np.random.default_rng(3), 1_000_000
    block = Block(box, "complex->complex", "add CostasLoop(1, 4, 0.01);")
    samples = (psk(rng, 4, count) + noise(rng, 0.4, count)) * tone(0.001, count)
    whole = block(samples, "--stats=stats.json")
    for loop in json.loads((box.folder / "stats.json").read_text())["recurrences"]:
        assert loop["firings_in_segments"] > 0.9 * count
    assert np.allclose(whole[:50000], block(samples[:50000], "--batch", "100"), atol=1e-5)


@pytest.mark.parametrize(
    "samples", [4, *(pytest.param(x, marks=pytest.mark.thorough) for x in [2, 37.3])]
)
def test_fll(box, samples):
    rng = np.random.default_rng(4)
    block = Block(box, "complex->complex", f"add FLL({samples}, 1, 1e-4);")
    clean = shaped(psk(rng, 4, 30_000), samples)
    count = len(clean)

    def found(signal):
        """In units of the symbol rate."""
        got = block(signal).astype(complex)
        turning = signal[: len(got)] / got
        assert len(got) > len(signal) - 256
        assert np.allclose(abs(turning), 1, atol=1e-4)
        return np.angle(turning[1:] / turning[:-1]) / (2 * np.pi) * samples

    for level, offset in (1e-15, 0.4), (1, -0.13), (1e15, 0.01):
        signal = clean * tone(offset / samples, count) + noise(rng, 0.3, count)
        error = found(level * signal)[count // 4 :] - offset
        assert rms(error) < 0.7 * np.sqrt(1e-4)
        assert np.abs(np.diff(error)).max() < 3e-3
    if samples >= 4:
        beside = clean * tone(0.2 / samples, count) + tone(-1.3 / samples, count)
        assert abs(found(beside)[count // 4 :].mean() - 0.2) < 0.03
    assert not block(np.zeros(5000)).any()
    signal[1000:9000], signal[9000] = 0, np.nan
    assert np.isnan(block(signal)).sum() == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("PLL(48000, 30000, 10)", "half the rate (24000 Hz), not 30000"),
        ("PLL(48000, 1000, 0)", "bandwidth must be"),
        ("PLL(48000, 1000, 5000)", "tenth of the rate (4800 Hz), not 5000"),
        ("PLL(48000, 1000, 10, -1)", "range must not be negative"),
        ("CostasLoop(0, 2)", "rate must be positive"),
        ("CostasLoop(1000, 0)", "must be 1, 2, 4, 8 or 16, not 0"),
        ("CostasLoop(1000, 2, 10, 50, 0)", "damping"),
        ("FLL(1000, 1000)", "gives 1"),
        ("FLL(4000, 1000, 50)", "symbol rate (10 Hz), not 50"),
        ("FLL(4000, 1000, 1, 3000)", "range must be"),
    ],
)
def test_refusals(box, call, cause):
    assert cause in refusal(box, "complex->complex", f"add {call};")
