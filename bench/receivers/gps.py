#!/usr/bin/env python3
"""Checks GPS acquisition on a recording, and times it.

The defaults suit sample/L1_20211202_084700_4MHz_IQ.bin of https://github.com/tomojitakasu/PocketSDR.
Needs a build in build/.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import HERE, Harness, option_parser, race


def main() -> int:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("--recording", type=Path, required=True)
    parser.add_argument("--format", default="cs8", help="of its samples; real ones lack the c")
    parser.add_argument("--rate", type=int, default=4000000)
    parser.add_argument("--intermediate", type=float, default=0, help="where L1 is, in Hz")
    parser.add_argument("--satellites", type=int, nargs="*", default=[16, 26, 29, 31, 32])
    options = parser.parse_args()
    settings = {"rate": options.rate, "intermediate": options.intermediate}
    settings["iq"] = "true" if options.format.startswith("c") else "false"

    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(options.millrace, Path(folder), options.rounds)
        compiling = harness.wall_seconds(
            harness.millrace,
            HERE.parent / "samples" / "receivers" / "gps.str",
            *(word for name, value in settings.items() for word in ["-D", f"{name}={value}"]),
            *["--input-format", options.format, "-o", "gps"],
        )
        command = ["./gps", "--input", options.recording.resolve()]
        lines = harness.run(*command)
        (running,) = race(options.rounds, [lambda: harness.wall_seconds(*command)])

    print(f"{lines}compiles in {compiling:.1f} s, and runs in {running:.2f} s")
    found = {int(number) for number in re.findall(r"satellite +(\d+)", lines)}
    wanted = set(options.satellites)
    if found != wanted:
        print(f"missed {sorted(wanted - found)}; not expected {sorted(found - wanted)}")
    return int(found != wanted)


if __name__ == "__main__":
    sys.exit(main())
