#!/usr/bin/env python3
"""Races samples/receivers/qpsk.str against the same receiver in GNU Radio, on the same cores.

Both first receive the same signals, and their error rates are printed beside the theory's. GNU
Radio tries its ordinary configurations, and races in the fastest. Its time is that of the running
flowgraph, and Millrace's that of the whole process, which also counts the errors. Needs a build in
build/ and Debian's gnuradio.
"""

import argparse
import itertools
import math
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import HERE, Harness, option_parser, race
from top_blocks import tune_volk

RECEIVERS = HERE.parent / "samples" / "receivers"
FORMS, EDGE_TAPS, BUFFERS = ["fir", "fft"], [9, 17], [0, 256 << 10, 1 << 20]
MOST_LOSS = 0.3  # dB
# Counts the errors in GNU Radio's symbols, whose loops take longer to lock.
COUNTER = """import "qpsk.str";
int->void pipeline Count { add UnpackBits(2, true); add PackBits(32); add ErrorCounter(12500); }
"""

Configuration = tuple[str, int, int]


def theory(ebn0: float) -> float:
    """The bit error rate of coherent QPSK with a Gray code, in white Gaussian noise."""
    return math.erfc(math.sqrt(10 ** (ebn0 / 10))) / 2


def loss(ebn0: float, error_rate: float) -> float:
    """The dB less that would give that rate in theory."""
    return ebn0 - 10 * math.log10(NormalDist().inv_cdf(error_rate) ** 2 / 2)


def error_rate(printed: str) -> float:
    if not printed:
        sys.exit("a receiver never found the pattern")
    bits, _, errors, *_ = printed.splitlines()[-1].split()
    return int(errors) / int(bits)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Link(Harness):
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        super().__init__(options.millrace, folder, options.rounds)
        self.python = options.python
        self.environment |= {"VOLK_CONFIGPATH": str(folder), "HOME": str(folder)}
        tune_volk(folder)
        (folder / "count.str").write_text(COUNTER)
        self.run(self.millrace, "count.str", "-I", RECEIVERS, "--top=Count", "-o", "count")
        self.compile_seconds = self.wall_seconds(
            self.millrace, RECEIVERS / "qpsk.str", "-o", "qpsk"
        )

    def transmit(self, samples: int, *settings: str) -> None:
        definitions = [word for setting in settings for word in ("-D", setting)]
        self.run(self.millrace, RECEIVERS / "transmitters" / "qpsk.str", *definitions, "-o", "send")
        self.run("./send", "-i", str(samples), "--output", "in.bin")
        os.sync()

    def flowgraph(self, configuration: Configuration, *output: str) -> float:
        words = [
            self.python,
            HERE / "receivers" / "qpsk_flowgraph.py",
            *map(str, configuration),
            "in.bin",
        ]
        return float(self.run(*words, *output).split()[-1])

    def ours(self) -> list[str]:
        return ["./qpsk", "--device", "host", "--input", "in.bin"]

    def error_rates(self, configuration: Configuration) -> tuple[float, float]:
        self.flowgraph(configuration, "theirs.u8")
        theirs = self.run("./count", "--input-format", "u8", "--input", "theirs.u8")
        return error_rate(self.run(*self.ours())), error_rate(theirs)

    def compare(self, configuration: Configuration, samples: int) -> None:
        print(f"{'Eb/N0':>5}{'theory':>11}{'Millrace':>11}{'loss':>6}{'GNU Radio':>11}{'loss':>6}")
        for ebn0 in range(4, 10):
            self.transmit(samples, f"ebn0={ebn0}", f"seed={ebn0}")
            rates = self.error_rates(configuration)
            columns = "".join(f"{rate:11.3e}{loss(ebn0, rate):6.2f}" for rate in rates)
            print(f"{ebn0:5}{theory(ebn0):11.3e}{columns}", flush=True)
            if loss(ebn0, rates[0]) > MOST_LOSS:
                sys.exit(f"Millrace's receiver is more than {MOST_LOSS} dB from theory")

    def race_peer(self, title: str, configuration: Configuration, samples: int) -> None:
        ours, theirs = self.error_rates(configuration)
        if not 0.5 < ours / theirs < 2:
            sys.exit(f"the error rates differ: {ours:.3e} and {theirs:.3e}")
        processor: list[list[float]] = [[], []]

        def side(number: int, timed: Callable[[], float]) -> float:
            before = children_seconds()
            seconds = timed()
            processor[number].append(children_seconds() - before)
            return seconds

        sides: list[Callable[[], float]] = [
            lambda: side(0, lambda: self.wall_seconds(*self.ours())),
            lambda: side(1, lambda: self.flowgraph(configuration)),
        ]
        ours, theirs = (samples / seconds / 1e6 for seconds in race(self.rounds, sides))
        form, taps, buffer = configuration
        print(
            f"{title:22}{ours:9.1f}{theirs:11.1f}{ours / theirs:7.2f}x"
            f"{min(processor[0]):8.2f}{min(processor[1]):7.2f}"
            f"  {form}, {taps} taps in the FLL, buffers of {buffer or 'the default size'}"
        )


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--python", default="/usr/bin/python3", help="the one with GNU Radio")
    parser.add_argument("--samples", type=int, default=100, help="millions, in the race")
    parser.add_argument("--checked", type=int, default=21, help="millions, for each error rate")
    options = parser.parse_args()
    samples, checked = options.samples * 10**6, options.checked * 10**6
    with tempfile.TemporaryDirectory() as folder:
        link = Link(options, Path(folder))
        print(f"The receiver compiles in {link.compile_seconds:.1f} s.")
        link.transmit(samples // 16)
        form, taps, buffer = min(
            itertools.product(FORMS, EDGE_TAPS, BUFFERS), key=lambda each: link.flowgraph(each)
        )
        link.compare((form, taps, buffer), checked)
        print(f"{'M samples/s':22}{'Millrace':>9}{'GNU Radio':>11}{'ratio':>8}{'CPU seconds':>15}")
        link.transmit(samples)
        link.race_peer("Whole receivers", (form, taps, buffer), samples)
        # That loop is half of GNU Radio's work, and a signal that is in tune does not need it.
        link.transmit(samples, "offset=0")
        link.race_peer("No FLL in GNU Radio's", (form, 0, buffer), samples)


if __name__ == "__main__":
    main()
