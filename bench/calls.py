#!/usr/bin/env python3
"""Prints what a library's calls cost, from a thousand samples to a whole long signal."""

import tempfile
from pathlib import Path

from harness import HERE, Harness, option_parser

STREAMS = {
    "FIR, 32 taps": "add LowPass(48000, 4000, 32);",
    "FIR, 128 taps, zero history, decimating by 4": (
        "add Delay(127); add LowPass(48000, 4000, 128); add Downsample(4);"
    ),
    "FIR, 1,024 taps": "add LowPass(48000, 4000, 1024);",
    "Two FIRs with a rectifier between": (
        "add LowPass(48000, 4000, 64); add Rectify(); add LowPass(48000, 400, 64);"
    ),
    "Resampler, 3/2": "add Resampler(3, 2);",
    "Eight sections": "add ButterworthLowPass(48000, 4000, 16);",
    "AGC": "add AGC(1000, 0.1, 1);",
    "FIR, then a dynamic rate": "add LowPass(48000, 4000, 32); add KeepPositive();",
}
SOURCE = """import dsp;
float->float filter Rectify {{ work pop 1 push 1 {{ push(abs(pop())); }} }}
float->float filter KeepPositive {{
    work pop 1 push [0, 1] {{ float x = pop(); if (x > 0) push(x); }}
}}
float->float pipeline Unit {{ {} }}"""
HEADINGS = [
    "Stream",
    "Long signal, ns a sample",
    "The same in one thread",
    "Chunks of 4,096",
    "Chunks of 32,768",
    "Chunk of 1,000: µs beyond its work",
    "Whole signal of 1,000: the same",
]


def main() -> None:
    millrace = option_parser(__doc__).parse_args().millrace
    print("| " + " | ".join(HEADINGS) + " |\n" + "|---" * len(HEADINGS) + "|")
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(millrace, Path(folder), 1)
        harness.run("cc", "-O2", "-I", HERE.parent, HERE / "calls.c", "-o", "calls", "-ldl")
        for name, body in STREAMS.items():
            (harness.folder / "unit.str").write_text(SOURCE.format(body))
            harness.run(millrace, "unit.str", "--top", "Unit", "--shared")
            *paces, chunk, whole = map(float, harness.run("./calls", "./libunit.so").split())
            # A call's work is what its samples take in a long signal, in one thread.
            extras = [f"{each / 1000 - paces[1]:.1f}" for each in [chunk, whole]]
            print("| " + " | ".join([name, *(f"{each:.2f}" for each in paces), *extras]) + " |")


if __name__ == "__main__":
    main()
