#!/usr/bin/env python3
"""Measures the sample radio with and without a filter of dynamic rate at its end.

It gives the speed and the peak memory on a file, and the delay on a live pipe. Needs a build in
build/.
"""

import functools
import json
import os
import select
import subprocess
import tempfile
import time
from pathlib import Path

from harness import HERE, Harness, option_parser, race

FILTERS = HERE.parent / "samples" / "filters"
RATE, DECIMATION = 2400000, 50
PIECE_SECONDS = 0.005
SAMPLE_BYTES = {"cu8": 2, "cf32": 8}
PROGRAMS = ["Radio", "Gated"]

# The gate could drop any item, but passes these, so that the delay of each can be told.
GATED = """
complex->float pipeline Gated {
    add Radio();
    add float->float filter { work pop 1 push [0,1] { float x = pop(); if (x < 9) push(x); } }
}
"""


class Bench(Harness):
    def build(self) -> None:
        (self.folder / "radio.str").write_text((FILTERS / "radio.str").read_text() + GATED)
        for name in PROGRAMS:
            self.run(self.millrace, "radio.str", "--top", name, "-o", name)
        self.run(self.millrace, FILTERS / "sources.str", "--top", "Stations", "-o", "stations")

    def make_signal(self, form: str, seconds: int) -> bytes:
        """Gives one second, and repeats it in in.bin."""
        self.run("./stations", "-i", str(RATE), "--output-format", form, "--output", "in.bin")
        signal = (self.folder / "in.bin").read_bytes()[: RATE * SAMPLE_BYTES[form]]
        (self.folder / "in.bin").write_bytes(signal * seconds)
        return signal

    def on_file(self, name: str, form: str) -> list[str]:
        return [f"./{name}", "--input", "in.bin", "--input-format", form, "--output", "/dev/null"]

    def seconds(self, name: str, form: str) -> float:
        self.run(*self.on_file(name, form), "--stats=stats.json")
        return float(json.loads((self.folder / "stats.json").read_text())["steady_seconds"])

    def megabytes(self, name: str, form: str) -> float:
        self.run("/usr/bin/time", "-f", "%M", "-o", "peak", *self.on_file(name, form))
        return int((self.folder / "peak").read_text()) / 1024

    def delays(self, name: str, signal: bytes, seconds: int) -> list[float]:
        """From writing each piece to reading its first output."""
        samples = int(RATE * PIECE_SECONDS)
        pieces = [signal[at : at + 2 * samples] for at in range(0, len(signal), 2 * samples)]
        words = [f"./{name}", "--input-format", "cu8", "--output-format", "f32"]
        written: list[float] = []
        delays: list[float] = []
        received = 0
        pipe = subprocess.PIPE
        with subprocess.Popen(words, cwd=self.folder, stdin=pipe, stdout=pipe, bufsize=0) as radio:
            assert radio.stdin
            assert radio.stdout
            start = time.perf_counter()
            for piece in pieces * seconds:
                written.append(time.perf_counter())
                radio.stdin.write(piece)
                while (left := start + len(written) * PIECE_SECONDS - time.perf_counter()) > 0:
                    if select.select([radio.stdout], [], [], left)[0]:
                        received += len(os.read(radio.stdout.fileno(), 1 << 16)) // 4
                    while received * DECIMATION > len(delays) * samples:
                        delays.append(time.perf_counter() - written[len(delays)])
            radio.communicate()
        return delays


def main() -> None:
    parser = option_parser(__doc__, rounds=9)
    parser.add_argument("--seconds", type=int, default=30, help="of signal in the file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.millrace, Path(folder), options.rounds)
        bench.build()
        print(f"{'':36}{'plain':>8}{'gated':>8}")
        for form in SAMPLE_BYTES:
            for seconds in (options.seconds // 10, options.seconds):
                bench.make_signal(form, seconds)
                peaks = "".join(f"{bench.megabytes(name, form):8.0f}" for name in PROGRAMS)
                print(f"{f'{form}, peak MB on {seconds} s':36}{peaks}")
            sides = [functools.partial(bench.seconds, name, form) for name in PROGRAMS]
            rates = (RATE * options.seconds / 1e6 / t for t in race(options.rounds, [*sides]))
            print(f"{f'{form}, M samples/s':36}" + "".join(f"{rate:8.0f}" for rate in rates))
        signal = bench.make_signal("cu8", 1)
        delays = [bench.delays(name, signal, 5) for name in PROGRAMS]
        for title, share in [("median", 0.5), ("longest", 1)]:
            ranked = (sorted(each)[int(share * (len(each) - 1))] for each in delays)
            figures = "".join(f"{1000 * delay:8.1f}" for delay in ranked)
            print(f"{f'live, {title} delay in ms':36}{figures}")


if __name__ == "__main__":
    main()
