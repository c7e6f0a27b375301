#!/usr/bin/env python3
"""Races a flowgraph that holds our block against one of GNU Radio's own blocks.

Their outputs are compared first. GNU Radio's side tries its ordinary blocks and sizes of buffers,
and races in the fastest. Ours has its defaults. Needs a build in build/, and the Python that GNU
Radio was installed for.
"""

import argparse
import itertools
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BENCH = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(BENCH), str(BENCH.parent / "build" / "package")]

import flowgraphs  # noqa: E402
import millrace.gnuradio  # noqa: E402
from gnuradio import blocks, gr  # noqa: E402
from harness import option_parser, race  # noqa: E402
from peers import BUFFERS, FILTERS, make_station  # noqa: E402
from top_blocks import time_flowgraph, tune_volk  # noqa: E402

FIR = """float->float pipeline Filter(float[] taps) {
    add Delay(taps.length - 1);
    add FIR(taps.length, taps);
}"""
RADIO = """complex->float pipeline Radio(float[] channel, float[] audio) {
    add Mixer(2400000, 250000);
    add Delay(channel.length - 1);
    add DecimatingFIR(channel.length, channel, 10);
    add Delay(1);
    add FMDemodulator(240000, 75000);
    add DeEmphasis(240000, 75e-6);
    add Delay(audio.length - 1);
    add DecimatingFIR(audio.length, audio, 5);
}"""
# The first angles are those of values near 0.
SETTLING = 200


class Job(NamedTuple):
    title: str
    stream: millrace.Stream
    peer: Callable[[str], list[Any]]
    forms: list[str]
    period: Any  # of the input


def list_jobs() -> list[Job]:
    steps = np.arange(128, 0, -1)
    fir = millrace.compile("import dsp;" + FIR, taps=np.sin(steps) / steps)
    channel, audio = (flowgraphs.low_pass(128, cutoff) for cutoff in [1 / 24, 1 / 16])
    radio = millrace.compile("import dsp;" + RADIO, channel=channel, audio=audio)
    noise = np.random.default_rng(1).standard_normal(48000, "f4")
    station, fronts = np.frombuffer(make_station(), "c8"), ["xlating", "rotator", "rotator-fft"]
    return [
        Job("FIR, 128 taps", fir, partial(flowgraphs.fir, 128), FILTERS, noise),
        Job("Broadcast FM", radio, flowgraphs.radio, fronts, station),
    ]


def run(job: Job, path: Path, form: str = "", buffer: int = 0, sink: Any = None) -> float:
    """Without a form, it runs our block."""
    chain = job.peer(form) if form else [millrace.gnuradio.block(job.stream)]
    chain.insert(0, blocks.file_source(job.period.itemsize, str(path)))
    top = gr.top_block()
    top.connect(*chain, sink or blocks.null_sink(gr.sizeof_float))
    return time_flowgraph(top, chain, buffer)


def fill(path: Path, job: Job, megabytes: int) -> int:
    periods = max(1, (megabytes << 20) // job.period.nbytes)
    np.tile(job.period, periods).tofile(path)
    os.sync()
    return periods * len(job.period)


def compare(job: Job, path: Path, form: str) -> None:
    """GNU Radio's FFT filter drops its last block."""
    sinks = [blocks.vector_sink_f(), blocks.vector_sink_f()]
    run(job, path, sink=sinks[0])
    run(job, path, form, sink=sinks[1])
    ours, theirs = (np.array(sink.data()[SETTLING:]) for sink in sinks)
    if not 0.9 * len(ours) < len(theirs) <= len(ours) or not (
        abs(ours[: len(theirs)] - theirs).max() <= 1e-3 * abs(theirs).max()
    ):
        sys.exit(f"{job.title}: the two sides' outputs differ")


def race_job(job: Job, path: Path, options: argparse.Namespace) -> str:
    fill(path, job, options.megabytes // 4)
    form, buffer = min(
        itertools.product(job.forms, BUFFERS),
        key=lambda choice: min(run(job, path, *choice) for _ in range(2)),
    )
    fill(path, job, 4)
    compare(job, path, form)
    samples = fill(path, job, options.megabytes)
    times = race(options.rounds, [partial(run, job, path), partial(run, job, path, form, buffer)])
    ours, theirs = (samples / 1e6 / seconds for seconds in times)
    peer = f"{form}, {f'{buffer >> 10} KB' if buffer else 'default'} buffers"
    return f"| {job.title} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.1f}× | {peer} |"


def main() -> None:
    parser = option_parser(__doc__, rounds=5, has_millrace=False)
    parser.add_argument("--megabytes", type=int, default=512, help="of input")
    options = parser.parse_args()
    gr.logging().set_default_level(gr.log_levels.warn)
    print("| M samples/s | With our block | GNU Radio's own | Ratio | Its fastest form |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VOLK_CONFIGPATH"] = folder
        tune_volk(Path(folder))
        for job in list_jobs():
            print(race_job(job, Path(folder, "in.bin"), options), flush=True)


if __name__ == "__main__":
    main()
