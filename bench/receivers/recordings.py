#!/usr/bin/env python3
"""Checks the ADS-B, AX.25 and POCSAG receivers against the known answers of real recordings.

Needs a build in build/, and a folder with these files from GitHub:

    antirez/dump1090                   testfiles/modes1.bin
    daniestevez/satellite-recordings   tigrisat.wav and swiatowid-ax25.wav
    EliasOenal/multimon-ng             the three POCSAG files in test/samples

Further recordings of satellite-recordings that are named below are checked if they are there.
"""

import binascii
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from adsb import has_good_parity
from harness import HERE, Harness, option_parser

SAMPLES = HERE.parent / "samples" / "receivers"


class Case(NamedTuple):
    file: str
    receiver: str
    baud: int | None
    least: int  # lines
    is_right: Callable[[str], bool]
    is_optional: bool = False


def has_good_check(line: str) -> bool:
    """The CRC of AX.25 is XMODEM's on reflected bytes, and leaves this remainder."""
    reflected = bytes(int(f"{byte:08b}"[::-1], 2) for byte in bytes.fromhex(line))
    return binascii.crc_hqx(reflected, 0xFFFF) == 0x1D0F


def is_from_the_aircraft(line: str) -> bool:
    """The recording has one aircraft, so any other address would be a false message."""
    return bool(re.fullmatch(r"\*..4d2023[0-9a-f]+;", line)) and has_good_parity(line)


def page(baud: int, text: str) -> Case:
    line = f"POCSAG{baud}: Address: {text}"
    return Case(f"POCSAG_sample_-_{baud}_bps.flac", "pocsag", baud, 1, lambda got: got == line)


TIME = "+++TIME=0008300324+++TIME=0008300324<NUL>"

# For AX.25 and POCSAG, the known answers are those of multimon-ng 1.2.0.
FURTHER = {"aalto1": 1, "az02": 1, "irazu": 1, "koyo": 3, "ops_sat": 1, "se01": 1, "ubakusat": 0}
FURTHER |= {"us01": 1, "us04": 2}
CASES = [
    Case("modes1.bin", "adsb", None, 198, is_from_the_aircraft),
    Case("swiatowid-ax25.wav", "ax25", 1200, 2, has_good_check),
    Case("ao27.wav", "ax25", 1200, 0, has_good_check, True),
    Case("tigrisat.wav", "ax25", 9600, 3, has_good_check),
    *(Case(f"{name}.wav", "ax25", 9600, n, has_good_check, True) for name, n in FURTHER.items()),
    page(512, " 273040  Function: 3  Alpha:   512 B SIDE ZZZZZZ"),
    page(1200, f" 273040  Function: 3  Alpha:   {TIME}"),
    page(2400, f"1022869  Function: 1  Alpha:   {TIME}"),
]


def check(harness: Harness, case: Case, path: Path) -> bool:
    program = f"{case.receiver}{case.baud or ''}"
    if not (harness.folder / program).exists():
        settings = ["-D", f"baud={case.baud}"] if case.baud else []
        source = SAMPLES / f"{case.receiver}.str"
        built = harness.wall_seconds(harness.millrace, source, *settings, "-o", program)
        print(f"{program} compiles in {built:.1f} s")
    lines = harness.run(f"./{program}", "--input", path).splitlines()
    right = sum(map(case.is_right, lines))
    print(f"  {case.file}: {right} right and {len(lines) - right} wrong; {case.least} known")
    return case.least <= right == len(lines)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--recordings", type=Path, required=True, help="the folder")
    options = parser.parse_args()
    recordings = options.recordings.resolve()
    cases = [each for each in CASES if not each.is_optional or (recordings / each.file).exists()]
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(options.millrace, Path(folder), 1)
        failed = [each.file for each in cases if not check(harness, each, recordings / each.file)]
    if failed:
        sys.exit(f"not as known: {', '.join(failed)}")


if __name__ == "__main__":
    main()
