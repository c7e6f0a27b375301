"""The streams that race on arrays, on the host and on a card, and what their peers share."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
Form = Callable[[Array], Array]

DECIMATOR = """float->float pipeline Decimate(float[] taps, int factor) {
    add Delay(taps.length - 1);
    add DecimatingFIR(taps.length, taps, factor);
}"""
SECTIONS = "TYPE->TYPE pipeline Sections(double[] sos) { add BiquadCascade(sos); }"
RESAMPLER = """float->float pipeline Resample(int up, int down, double[] taps) {
    add RationalResampler(up, down, taps);
}"""
LOG_MEL = """float->float pipeline LogMel(int rate, int size, int hop, int bands) {
    add RealSTFT(size, hop, 0);
    add Power();
    add MelBank(rate, size, bands);
    add float->float filter { work pop 1 push 1 { push(max(pop(), 1e-10)); } }
    add Decibels();
}"""
RATE = 16000


def mel_weights(size: int, bands: int) -> Array:
    """Triangles of area 1 on Slaney's scale, with a row for each bin."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    corners = np.where(mels < 15, mels / 0.015, 1000 * np.exp((mels - 15) * step))
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    hertz = np.fft.rfftfreq(size, 1 / RATE)[:, None]
    heights = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(0)
    return (2 * heights / (high - low)).astype("f4")


def agree(ours: Array, theirs: Array) -> bool:
    """A peer goes on into the silence after the input, so it may give a few samples more."""
    theirs = theirs.ravel()
    return bool(
        ours.dtype == theirs.dtype
        and 0.999 * len(theirs) < len(ours) <= len(theirs)
        and abs(ours - theirs[: len(ours)]).max() <= 1e-3 * abs(theirs).max()
    )
