#!/usr/bin/env python3
"""Prints the speed of an FIR filter on doubles beside the same on floats, and its error."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from harness import Harness, option_parser, race

SAMPLES = 1 << 25
KINDS = {"float": "f4", "double": "f8"}
SOURCE = """KIND->KIND filter FIR(int count) {
    KIND[count] taps = init_array_1D_KIND("taps.npy", count);
    work pop 1 peek count push 1 {
        KIND sum;
        for (int i = 0; i < count; i++) sum += taps[count - 1 - i] * peek(i);
        push(sum);
        pop();
    }
}"""


def main() -> None:
    parser = option_parser(__doc__, rounds=7)
    options = parser.parse_args()
    draw = np.random.default_rng(1)
    samples = draw.uniform(-1, 1, SAMPLES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        harness = Harness(options.millrace, folder, options.rounds)
        for kind, dtype in KINDS.items():
            samples.astype(dtype).tofile(folder / f"{kind}.bin")
            (folder / f"{kind}.str").write_text(SOURCE.replace("KIND", kind))
        print("taps  float, M/s  double  ratio  error of doubles")
        for count in [16, 64, 128, 1024]:
            taps = draw.uniform(-1, 1, count) / np.sqrt(count)
            np.save(folder / "taps.npy", taps)
            for kind in KINDS:
                harness.run(harness.millrace, f"{kind}.str", f"-Dcount={count}", "-o", kind)
            harness.run("./double", "--input", "double.bin", "--output", "out.bin", "-i", "100000")
            got = np.fromfile(folder / "out.bin")
            error = abs(got - np.convolve(samples[: len(got) + count - 1], taps, "valid")).max()
            on_host = functools.partial(harness.steady_seconds, "host", "--input", all_cores=True)
            sides = [functools.partial(on_host, f"{kind}.bin", program=kind) for kind in KINDS]
            narrow, wide = (SAMPLES / 1e6 / seconds for seconds in race(options.rounds, [*sides]))
            print(f"{count:4}{narrow:12.0f}{wide:8.0f}{wide / narrow:6.2f}x  {error:.1e}")


if __name__ == "__main__":
    main()
