#!/usr/bin/env python3
"""Races the ADS-B receiver against dump1090 on the same cores, after comparing their messages.

Needs a build in build/, an executable of antirez's dump1090, and a recording in cu8 at 2 MS/s, such
as testfiles/modes1.bin from its repository. The times are those of whole runs.
"""

import functools
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import HERE, Harness, option_parser, race

RECEIVER = HERE.parent / "samples" / "receivers" / "adsb.str"


def has_good_parity(line: str) -> bool:
    """Other messages have an address added to their parity, so they cannot be checked alone."""
    message = bytes.fromhex(line.strip("*;"))
    rest = int.from_bytes(message, "big")
    while rest >> 24:
        rest ^= 0x1FFF409 << (rest.bit_length() - 25)
    return rest == 0 and message[0] >> 3 in (11, 17, 18)


def make_noise() -> bytes:
    """What a receiver hears between messages, which is most of the time."""
    draw = random.Random(1)
    return bytes(round(draw.gauss(127.5, 4)) for _ in range(1 << 20))


def compare(ours: list[str], theirs: list[str]) -> None:
    checked = Counter(filter(has_good_parity, theirs))
    missed = sum((checked - Counter(ours)).values())
    print(
        f"Messages with a good parity: Millrace {len(ours)}, dump1090 {sum(checked.values())}, "
        f"of which Millrace misses {missed}"
    )
    if not all(map(has_good_parity, ours)) or len(ours) < sum(checked.values()):
        sys.exit("Millrace prints a wrong message, or too few")


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--dump1090", type=Path, required=True)
    parser.add_argument("--recording", type=Path, required=True)
    parser.add_argument("--megabytes", type=int, default=200, help="of input, by repeating it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(options.millrace, Path(folder), options.rounds)
        built = harness.wall_seconds(harness.millrace, RECEIVER, "-o", "adsb")
        print(f"The receiver compiles in {built:.1f} s.")
        ours = ["./adsb", "--device", "host", "--input"]
        # Without its repair of errors, which Millrace's receiver lacks, dump1090 is at its fastest.
        theirs = [str(options.dump1090.resolve()), "--raw", "--no-fix", "--ifile"]
        compare(*(harness.run(*s, options.recording.resolve()).split() for s in [ours, theirs]))
        for title, part in ("Recording", options.recording.read_bytes()), ("Noise", make_noise()):
            size = Path(folder, "in.cu8").write_bytes(
                part * max(1, options.megabytes * 10**6 // len(part))
            )
            os.sync()
            for cores, prefix in ("one core", harness.one_core), ("all cores", []):
                sides = [[*prefix, *side, "in.cu8"] for side in [ours, theirs]]
                times = race(
                    options.rounds, [functools.partial(harness.wall_seconds, *s) for s in sides]
                )
                our_rate, their_rate = (size / 2e6 / each for each in times)
                print(
                    f"{title}, {cores}, M samples/s: Millrace {our_rate:.0f}, "
                    f"dump1090 {their_rate:.0f}: {our_rate / their_rate:.1f}x"
                )


if __name__ == "__main__":
    main()
