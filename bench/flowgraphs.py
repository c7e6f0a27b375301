"""GNU Radio's side of peers.py. It needs the Python that GNU Radio was installed for.

Usage: flowgraphs.py JOB FORM BUFFER INPUT [OUTPUT]. Prints the seconds that the flowgraph ran.
BUFFER is the bytes between two blocks, or 0 for GNU Radio's own choice.
"""

import cmath
import math
import sys
from typing import Any

from gnuradio import analog, blocks, fft, filter, gr
from top_blocks import time_flowgraph

RATE = 2400000


def low_pass(count: int, cutoff: float) -> list[float]:
    times = [i - (count - 1) / 2 for i in range(count)]
    window = fft.window.hamming(count)
    return [
        weight * math.sin(2 * math.pi * cutoff * t) / (math.pi * t)
        for weight, t in zip(window, times, strict=True)
    ]


def fir(count: int, form: str) -> list[Any]:
    taps = [math.sin(i) / i for i in range(count, 0, -1)]
    if form == "fir":
        return [filter.fir_filter_fff(1, taps)]
    # The FFT's length follows from the taps', so zeros after them ask for a longer one.
    return [filter.fft_filter_fff(1, taps + [0.0] * (int(form[3:] or 1) - 1) * count)]


def radio(form: str) -> list[Any]:
    taps, shift = low_pass(128, 100000 / RATE), 5 / 48
    table = [cmath.exp(-2j * math.pi * shift * i) for i in range(48)]
    fronts = {
        "xlating": lambda: [filter.freq_xlating_fir_filter_ccf(10, taps, shift * RATE, RATE)],
        "rotator": lambda: [
            blocks.rotator_cc(cmath.phase(table[1])),
            filter.fir_filter_ccf(10, taps),
        ],
        "rotator-fft": lambda: [
            blocks.rotator_cc(cmath.phase(table[1])),
            filter.fft_filter_ccf(10, taps),
        ],
    }
    return [
        *fronts[form](),
        analog.quadrature_demod_cf(240000 / (2 * math.pi * 75000)),
        filter.single_pole_iir_filter_ff(1 - math.exp(-1 / (240000 * 75e-6))),
        filter.fir_filter_fff(5, low_pass(128, 15000 / 240000)),
    ]


def spectrum() -> list[Any]:
    return [
        fft.fft_vcc(256, True, fft.window.hann(256), False, 1),
        blocks.complex_to_mag_squared(256),
        blocks.integrate_ff(16, 256),
    ]


def main() -> None:
    job, form, buffer, source, *target = sys.argv[1:]
    chain = {
        "fir": lambda: fir(128, form),
        "ring": lambda: fir(128, form),
        "long_fir": lambda: fir(4096, form),
        "radio": lambda: radio(form),
        "spectrum": spectrum,
    }[job]()
    chain.insert(0, blocks.file_source(chain[0].input_signature().sizeof_stream_item(0), source))
    size = chain[-1].output_signature().sizeof_stream_item(0)
    sink = blocks.file_sink(size, target[0]) if target else blocks.null_sink(size)
    top = gr.top_block()
    top.connect(*chain, sink)
    print(time_flowgraph(top, chain, int(buffer)))


if __name__ == "__main__":
    main()
