#!/usr/bin/env python3
"""Races the stereo FM receiver against GNU Radio's on the same cores, after comparing their outputs.

GNU Radio first tries its ordinary configurations, and races in the fastest. Needs a build in build/
and Debian's gnuradio.
"""

import argparse
import cmath
import itertools
import json
import math
import os
import re
import sys
import tempfile
from array import array
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import HERE, Harness, option_parser, race
from top_blocks import tune_volk

SAMPLES = HERE.parent / "samples" / "receivers"
TONES = [1000, 2500]
FORMS = ["fir", "fft", "two"]
BUFFERS = [0, 256 << 10, 1 << 20]
ITERATION = 1.664  # seconds, of the transmitter


def tone_levels(path: Path) -> list[list[float]]:
    """In dB, of each tone on each side, over a second from the middle of the sound."""
    sound = array("f", path.read_bytes())[96000:192000]
    sums = [
        [
            sum(x * cmath.exp(2j * math.pi * hertz * n / 48000) for n, x in enumerate(side))
            for hertz in TONES
        ]
        for side in (sound[::2], sound[1::2])
    ]
    return [[20 * math.log10(abs(each) / 24000) for each in side] for side in sums]


class Race(Harness):
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        super().__init__(options.millrace, folder, options.rounds)
        self.python = options.python
        self.environment |= {"VOLK_CONFIGPATH": str(folder), "HOME": str(folder)}
        if not options.untuned:
            tune_volk(folder)
        self.run(self.millrace, SAMPLES / "transmitters" / "stereo_fm.str", "-o", "station")
        built = self.wall_seconds(self.millrace, SAMPLES / "stereo_fm.str", "-o", "receiver")
        print(f"The receiver compiles in {built:.1f} s.")

    def transmit(self, name: str, seconds: float) -> None:
        self.run("./station", "-i", str(math.ceil(seconds / ITERATION)), "--output", name)
        os.sync()

    def ours(self, name: str) -> float:
        words = ["--device", "host", "--input", name, "--output", "/dev/null"]
        self.run("./receiver", *words, "--stats=stats.json")
        return float(json.loads((self.folder / "stats.json").read_text())["steady_seconds"])

    def theirs(self, name: str, form: str, buffer: int, *outputs: str) -> float:
        words = [self.python, HERE / "receivers" / "stereo_fm_flowgraph.py", form, str(buffer)]
        return float(self.run(*words, name, *outputs or ["/dev/null"] * 2).split()[-1])

    def compare(self, name: str, form: str) -> None:
        text = self.run("./receiver", "--input", name, "--output", "ours.f32")
        self.theirs(name, form, 0, "theirs.f32", "bits.bin")
        ours, theirs = (tone_levels(self.folder / f"{side}.f32") for side in ["ours", "theirs"])
        for who, (left, right) in ("Millrace", ours), ("GNU Radio", theirs):
            separation = min(left[0] - right[0], right[1] - left[1])
            print(
                f"  {who}: tones at {left[0]:.2f} and {right[1]:.2f} dB, {separation:.0f} dB apart"
            )
        if any(abs(ours[side][side] - theirs[side][side]) > 0.5 for side in range(2)):
            sys.exit("the two sides' sound differs")
        # Any check bits will do, since Millrace has checked them.
        bits = "".join(map(str, (self.folder / "bits.bin").read_bytes()))
        groups = re.findall(r"^\d+[AB] (.*)$", text, re.MULTILINE)
        patterns = [".{10}".join(f"{int(x, 16):016b}" for x in each.split()) for each in groups]
        shared = len(re.findall("|".join(set(patterns)), bits))
        print(f"  Millrace prints {len(groups)} RDS groups, and GNU Radio's bits hold {shared}")
        if not groups or shared < 0.8 * len(groups):
            sys.exit("the two sides' RDS differs")

    def report(self, kind: str, seconds: float) -> None:
        name = f"station.{kind}"
        print(f"From {kind}:")
        self.transmit(name, max(4, seconds / 4))
        form, buffer = min(
            itertools.product(FORMS, BUFFERS),
            key=lambda choice: min(self.theirs(name, *choice) for _ in range(2)),
        )
        self.compare(name, form)
        self.transmit(name, seconds)
        times = race(
            self.rounds, [lambda: self.ours(name), lambda: self.theirs(name, form, buffer)]
        )
        samples = (self.folder / name).stat().st_size / (2 if kind == "cu8" else 8) / 1e6
        ours, theirs = (samples / each for each in times)
        peer = f"GNU Radio ({form}, {f'{buffer >> 10} KB' if buffer else 'default'} buffers)"
        print(f"  M samples/s: Millrace {ours:.0f}, {peer} {theirs:.0f}: {ours / theirs:.1f}x")
        (self.folder / name).unlink()


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--python", default="/usr/bin/python3", help="the one with GNU Radio")
    parser.add_argument("--seconds", type=float, default=40, help="of signal")
    parser.add_argument("--untuned", action="store_true", help="skip volk_profile, which is slow")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        contest = Race(options, Path(folder))
        for kind in "cu8", "cf32":
            contest.report(kind, options.seconds)


if __name__ == "__main__":
    main()
