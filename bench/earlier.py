#!/usr/bin/env python3
"""Races MIT's twelve ASPLOS programs against an earlier Millrace, after comparing their outputs.

Both use all the cores. The earlier one runs on the faster of its own choice of device and the
CPU's OpenCL driver. STREAMIT_REPO must name a git clone of https://github.com/bthies/streamit.
"""

import functools
import statistics
import tempfile
from pathlib import Path

from harness import Harness, option_parser, race
from programs import ASPLOS, Program, fetch

SOURCE_ITERATIONS = {"beamformer": 400000, "vocoder": 50000}  # of those that read nothing


class Earlier(Harness):
    def gain(self, program: Program, earlier: Path) -> float:
        (self.folder / "program.str").write_text(fetch(program))
        source = ["--input", "in.bin"] if program.input else ["-i", "1000"]
        self.make_input(program.input, 1)
        for name, compiler in {"ours": self.millrace, "theirs": earlier}.items():
            self.run(compiler, "program.str", "-o", name)
            self.run(f"./{name}", *source, "--output", f"{name}.bin")
        # The vocoder magnifies rounding, so its outputs agree only under --strict-float.
        if program.output:
            self.check_outputs(program.output)
        if program.input:
            self.make_input(program.input, max(program.megabytes, 256))
        else:
            source = ["-i", str(SOURCE_ITERATIONS[program.name])]
        # A compiler's own choice may be to run no kernel.
        seconds = functools.partial(self.steady_seconds, all_cores=True, needs_kernel=False)
        ours, *theirs = race(
            self.rounds,
            [
                functools.partial(seconds, device, *source, program=name)
                for name, device in [("ours", "auto"), ("theirs", "auto"), ("theirs", "cpu")]
            ],
        )
        return min(theirs) / ours


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("earlier", type=Path, help="the other compiler")
    options = parser.parse_args()
    gains = []
    print("| Program | Speed, over the earlier compiler's |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Earlier(options.millrace, Path(folder), options.rounds)
        for program in ASPLOS:
            gains.append(bench.gain(program, options.earlier.resolve()))
            print(f"| {program.name} | {gains[-1]:.2f}× |", flush=True)
    print(f"| Geometric mean | {statistics.geometric_mean(gains):.2f}× |")


if __name__ == "__main__":
    main()
