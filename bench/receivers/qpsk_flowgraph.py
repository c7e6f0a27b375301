"""GNU Radio's side of qpsk.py. It needs the Python that GNU Radio was installed for.

Usage: qpsk_flowgraph.py FORM TAPS BUFFER INPUT [OUTPUT]. Prints the seconds that the flowgraph ran.
FORM is fir or fft, for the matched filter. TAPS are those of the frequency-locked loop, or 0 for no
such loop. BUFFER is the bytes between two blocks, or 0 for GNU Radio's own choice. OUTPUT gets a
byte for each symbol, whose low bit is the first.
"""

import sys
from pathlib import Path
from typing import Any

from gnuradio import analog, blocks, digital, filter, gr

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from top_blocks import time_flowgraph

SAMPLES, ROLL_OFF = 4, 0.35


def receiver(form: str, edge_taps: int) -> list[Any]:
    pulse = filter.firdes.root_raised_cosine(1, SAMPLES, 1, ROLL_OFF, 33)
    matched = filter.fft_filter_ccf if form == "fft" else filter.fir_filter_ccf
    return [
        analog.agc_cc(2.5e-3, 1, 10),
        *([digital.fll_band_edge_cc(SAMPLES, ROLL_OFF, edge_taps, 0.003)] if edge_taps else []),
        matched(2, pulse),
        digital.symbol_sync_cc(
            digital.TED_GARDNER, SAMPLES / 2, 0.004, 1, 1, 0.02, 1, None, digital.IR_MMSE_8TAP
        ),
        digital.costas_loop_cc(0.015, 4),
        digital.constellation_decoder_cb(digital.constellation_qpsk().base()),
    ]


def main() -> None:
    form, edge_taps, buffer, source, *target = sys.argv[1:]
    chain = [blocks.file_source(gr.sizeof_gr_complex, source), *receiver(form, int(edge_taps))]
    top = gr.top_block()
    top.connect(*chain, blocks.file_sink(1, target[0]) if target else blocks.null_sink(1))
    print(time_flowgraph(top, chain, int(buffer)))


if __name__ == "__main__":
    main()
