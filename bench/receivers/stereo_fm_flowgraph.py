"""GNU Radio's side of stereo_fm.py. It needs the Python that GNU Radio was installed for.

Usage: stereo_fm_flowgraph.py FORM BUFFER INPUT SOUND BITS. Prints the seconds that the flowgraph
ran. BUFFER is the bytes between the blocks at the IQ rate, or 0 for GNU Radio's own choice.

The sound comes from GNU Radio's own stereo receiver. RDS is demodulated to bits as in the example
of gr-rds, but finding its groups, which needs that module, is left out.
"""

import sys
from pathlib import Path
from typing import Any

from gnuradio import analog, blocks, digital, fft, filter, gr

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from top_blocks import time_flowgraph


def low_pass(rate: float, passed: float, stopped: float) -> Any:
    """Kaiser's window at 63 dB, as in BroadcastFMDemodulator."""
    middle, width = (passed + stopped) / 2, stopped - passed
    return filter.firdes.low_pass_2(1, rate, middle, width, 63, fft.window.WIN_KAISER, 5.98)


def channel(form: str) -> list[Any]:
    if form == "two":
        first = filter.fir_filter_ccf(5, low_pass(2400e3, 100e3, 310e3))
        return [first, filter.fir_filter_ccf(2, low_pass(480e3, 100e3, 170e3))]
    kind = filter.fft_filter_ccf if form == "fft" else filter.fir_filter_ccf
    return [kind(10, low_pass(2400e3, 100e3, 170e3))]


def source(path: str) -> list[Any]:
    if path.endswith(".cf32"):
        return [blocks.file_source(gr.sizeof_gr_complex, path)]
    return [
        blocks.file_source(1, path),
        blocks.uchar_to_float(),
        blocks.stream_to_vector(gr.sizeof_float, 2),
        blocks.add_const_cc(-127.5 - 127.5j),
    ]


def rds() -> list[Any]:
    bpsk = digital.constellation_bpsk().base()
    pulse = filter.firdes.root_raised_cosine(1, 19000, 2375, 1, 65)
    biphase = [a - b for a, b in zip([*pulse, *[0] * 8], [*[0] * 8, *pulse], strict=True)]
    taps = filter.firdes.low_pass(1, 240000, 7500, 5000)
    return [
        filter.freq_xlating_fir_filter_fcf(10, taps, 57000, 240000),
        filter.rational_resampler_ccf(19, 24),
        filter.fir_filter_ccf(1, biphase),
        analog.agc_cc(2e-3, 0.585, 53),
        digital.symbol_sync_cc(digital.TED_ZERO_CROSSING, 16, 0.01, 1, 1, 0.1, 1, bpsk),
        digital.constellation_receiver_cb(bpsk, 0.0628, -0.002, 0.002),
        digital.diff_decoder_bb(2),
    ]


def main() -> None:
    form, buffer, path, sound, bits = sys.argv[1:]
    front = source(path) + channel(form)
    receiver = analog.wfm_rcv_pll(240000, 5, 50e-6)
    data = [*rds(), blocks.file_sink(1, bits)]
    receiver.connect(receiver.analog_quadrature_demod_cf, *data)
    pairs = blocks.float_to_complex()
    top = gr.top_block()
    top.connect(*front, receiver, pairs, blocks.file_sink(gr.sizeof_gr_complex, sound))
    top.connect((receiver, 1), (pairs, 1))
    print(time_flowgraph(top, front, int(buffer)))


if __name__ == "__main__":
    main()
