"""Adaptive equalisers, against normalised LMS in NumPy and against the symbols that were sent."""

import numpy as np
import pytest
from blocks import Block, refusal
from links import literal, noise, psk, rms, shaped, side_by_side, tone
from scipy import signal

QPSK = "complex[4] points; Constellation.psk(4, points);"


def normalised_lms(samples, wanted, count, step):
    taps, padded, output = np.eye(count)[count // 2] + 0j, np.pad(samples, (count // 2, 0)), []
    for n, window in enumerate(np.lib.stride_tricks.sliding_window_view(padded, count)):
        output.append(taps @ window)
        energy = max(np.vdot(window, window).real, count / 4)
        taps += step / energy * (wanted[n] - output[-1]) * window.conj()
    return np.array(output)


def test_equalisers_undo_echoes(box):
    rng, count = np.random.default_rng(1), 6000
    sent = psk(rng, 4, count)
    sent.reshape(-1, 1000)[:, :300] = sent[:300]
    body = f"{QPSK} complex[] training = {literal(sent[:300])};" + side_by_side(
        "add LMSEqualiser(15, 0.05, points);",
        "add TrainedEqualiser(15, 0.2, points, training, 1000);",
        "add CMAEqualiser(15, 0.05);",
    )
    block = Block(box, "complex->complex", body)

    def run(samples):
        return block(samples).reshape(-1, 3).T

    mild = signal.lfilter([1, 0.3j, -0.15], 1, sent) + noise(rng, 0.01, count)
    decided, trained, blind = run(mild)
    assert len(decided) == count - 7
    assert np.abs(decided - normalised_lms(mild, sent, 15, 0.05)).max() < 1e-4
    assert np.abs(trained - normalised_lms(mild, sent, 15, 0.2)).max() < 1e-4
    assert rms((decided - sent[:-7])[-1000:]) < 0.02
    # The eye is shut, and the phase is a quarter of a turn out.
    severe = 0.8j * signal.lfilter([0.3, 1, 0.45j, -0.3], 1, sent)[1:]
    _, trained, _ = run(severe)
    assert rms((trained - sent[:-8])[-1000:]) < 0.05
    _, _, blind = run(severe * tone(0.01, count - 1))
    ratio = (blind / tone(0.01, count - 8) / sent[:-8])[-1000:]
    assert rms(ratio - ratio.mean()) < 0.06 and abs(ratio.mean()) == pytest.approx(1, abs=0.01)
    assert not run(np.zeros(1000)).any()
    assert np.isfinite(run(1e6 * mild)).all() and np.isfinite(run(1e-30 * mild)).all()
    mild[1000:2000], mild[2500] = 0, np.nan
    assert rms((run(mild)[:2] - sent[:-7])[:, -1000:]) < 0.03


@pytest.mark.thorough
def test_two_real_samples_a_symbol_make_up_for_bad_timing(box):
    rng = np.random.default_rng(2)
    sent = rng.choice([-3, -1, 1, 3], 6000) / np.sqrt(5)
    body = f"""float[4] points; Constellation.pam(4, points);
        float[] training = {literal(sent[:500])};
        add TrainedEqualiser(12, 0.2, points, training, 0, 2);"""
    got = Block(box, "float->float", body)(shaped(sent, 2, start=0.3))
    assert rms((got - sent[: len(got)])[-2000:-20]) < 0.02


def test_canceller(box):
    rng = np.random.default_rng(3)
    block = Block(box, "float->float", "add LMSCanceller(16, 0.1);")
    reference, voice = rng.normal(size=6000), 0.01 * np.sin(0.05 * np.arange(6000))
    heard = voice + signal.lfilter(rng.normal(size=16), 1, reference)
    for level in 0.01, 1e10:
        got = block(level * np.column_stack([reference, heard]).ravel()) / level
        assert rms((got - voice)[-2000:]) < 0.4 * rms(voice)
    assert not block(np.zeros(1000)).any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("LMSEqualiser(0, 0.1, points)", "taps, not 0"),
        ("LMSEqualiser(5, 2, points)", "step must be from 0 to 1, not 2"),
        ("LMSEqualiser(5, 0.1, points, 0)", "samples for each symbol"),
        ("TrainedEqualiser(5, 0.1, points, points, 3)", "4 training symbols, not 3"),
        ("CMAEqualiser(5, 0.1, 0)", "modulus must be positive"),
        ("LMSCanceller(-1, 0.1)", "taps, not -1"),
    ],
)
def test_refusals(box, call, cause):
    assert cause in refusal(box, "complex->complex", f"{QPSK} add {call};")
