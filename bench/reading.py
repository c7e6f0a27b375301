#!/usr/bin/env python3
"""Prints how fast a program reads 16-bit WAV and cu8 from a pipe, beside cat, and its peak memory.

Speeds are bytes of input for each second of the reader's own CPU time, user and system. The goal is
1 GB/s or half of cat's speed, in memory that does not grow with the input.

Needs a build in build/, and GNU time.
"""

import functools
import os
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Harness, option_parser, race
from programs import MEGABYTE

# Its length is 0, as a recorder that writes to a pipe leaves it.
WAVE_HEADER = b"RIFF\0\0\0\0WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, 48000, 96000, 2, 16)
WAVE_HEADER += b"data\0\0\0\0"
CASES = {"wav": ("float", WAVE_HEADER), "cu8": ("complex", b"")}


class Reading(Harness):
    def feed(self, words: list[str], header: bytes, megabytes: int) -> float:
        """Gives the command's CPU time, and leaves its peak memory in a file."""
        block = random.Random(1).randbytes(MEGABYTE)
        with subprocess.Popen(
            ["time", "-f", "%M", "-o", "peak", *words],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        ) as reader:
            assert reader.stdin
            reader.stdin.write(header)
            for _ in range(megabytes):
                reader.stdin.write(block)
            reader.stdin.close()
            _, status, usage = os.wait4(reader.pid, 0)
        if status:
            sys.exit(f"{words} failed")
        return usage.ru_utime + usage.ru_stime

    def peak_megabytes(self, words: list[str], header: bytes, megabytes: int) -> float:
        self.feed(words, header, megabytes)
        return int((self.folder / "peak").read_text()) / 1024

    def measure(self, name: str, megabytes: int, device: str) -> None:
        kind, header = CASES[name]
        source = f"{kind}->{kind} filter Copy {{ work pop 1 push 1 {{ push(pop()); }} }}"
        (self.folder / "copy.str").write_text(source)
        self.run(self.millrace, "copy.str", "-o", "program")
        words = ["./program", "--device", device, "--input-format", name]
        sides = [[*self.one_core, *words], words, [*self.one_core, "cat"]]
        seconds = race(
            self.rounds, [functools.partial(self.feed, side, header, megabytes) for side in sides]
        )
        one, every, cat = (megabytes * MEGABYTE / 1e9 / t for t in seconds)
        print(f"{name} from a pipe, GB/s (goal: {min(1, cat / 2):.2f})")
        print(f"  one core: {one:.2f}; all cores: {every:.2f}; cat: {cat:.2f}")
        for size in [megabytes // 8, megabytes]:
            print(f"  peak memory for {size} MB: {self.peak_megabytes(words, header, size):.0f} MB")


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    parser.add_argument("--megabytes", type=int, default=2048)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        reading = Reading(options.millrace, Path(folder), options.rounds)
        for name in CASES:
            reading.measure(name, options.megabytes, options.device)


if __name__ == "__main__":
    main()
