"""The benchmarks' programs, their inputs, and the test of their outputs."""

import os
import random
import re
import subprocess
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

REVISION = "e4a4b452e4bfc19d312dbcbaa72f8fd85d9d4142"
MEGABYTE = 1 << 20
REACH = 8192  # outputs


class Program(NamedTuple):
    name: str
    source: str
    input: str  # float, int or bit; empty if it reads no file
    megabytes: int  # of input: enough for the faster side to run about 0.1 s
    output: str
    stateless: bool = True


ASPLOS = [
    Program("beamformer", "BeamFormer1", "", 0, "float", stateless=False),
    Program("bitonic-sort", "BitonicSort2", "int", 256, "int"),
    Program("channelvocoder", "ChannelVocoder7", "float", 24, "float"),
    Program("dct", "DCT2", "int", 128, "rounded"),
    Program("des", "DES2", "bit", 128, "int"),
    Program("fft", "FFT5", "float", 256, "float"),
    Program("filterbank", "FilterBank6", "float", 8, "float"),
    Program("fm", "FMRadio5", "float", 32, "float"),
    Program("mpeg2", "MPEGdecoder_nomessage_5_3", "int", 128, "int", stateless=False),
    Program("serpent_full", "Serpent_full", "bit", 64, "int"),
    Program("tde_pp", "tde_pp", "float", 128, "float"),
    Program("vocoder", "VocoderTopLevel", "", 0, "", stateless=False),
]


def fetch(program: Program) -> str:
    """Its source, from the clone that STREAMIT_REPO names."""
    path = f"streams/apps/benchmarks/asplos06/{program.name}/streamit/{program.source}.str"
    words = ["git", "-C", os.environ["STREAMIT_REPO"], "show", f"{REVISION}:{path}"]
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def list_programs(root: Path) -> list[tuple[Program, str]]:
    """Those of this folder, the samples and MIT's, each with its source."""
    programs = [
        (Program(path.stem, "", "float", 0, "float"), path.read_text())
        for path in sorted(root.glob("bench/*.str"))
    ]
    programs += [
        (Program(f"samples/{path.stem}", "", "", 0, "text"), path.read_text())
        for path in sorted(root.glob("samples/*.str"))
    ]
    if "STREAMIT_REPO" not in os.environ:
        print("Set STREAMIT_REPO to a clone of bthies/streamit to include MIT's programs.")
        return programs
    return programs + [(program, fetch(program)) for program in ASPLOS]


def make_input(path: Path, kind: str, megabytes: int) -> None:
    draw = random.Random(1)
    count = MEGABYTE // 4
    if kind == "float":
        block = array("f", (draw.uniform(-1, 1) for _ in range(count))).tobytes()
    else:
        limit = 2 if kind == "bit" else 16
        block = array("i", (draw.randrange(limit) for _ in range(count))).tobytes()
    with open(path, "wb") as file:
        for _ in range(megabytes):
            file.write(block)
        os.fsync(file.fileno())


def read_items(kind: str, path: Path) -> Sequence[float]:
    return array("f" if kind == "float" else "i", path.read_bytes())


def read_printed(text: str) -> Sequence[float]:
    """Its numbers, and the codes of its other characters."""
    words = re.findall(r"-?\d+(?:\.\d+)?|\S", text)
    return [float(word) if word[-1].isdigit() else ord(word) for word in words]


def agree(kind: str, ours: Sequence[float], theirs: Sequence[float]) -> bool:
    """Whether two sides do the same job. A peer's FFT spreads its rounding over a block, so a float
    may differ by a share of the largest in that reach, and an int rounded from floats by one.
    `millrace --check` is the stricter test of our own side."""
    if len(ours) != len(theirs) or not theirs:
        return False
    for start in range(0, len(theirs), REACH):
        nearby = theirs[max(start - REACH, 0) : start + 2 * REACH]
        margin = 1e-4 * max(map(abs, nearby)) if kind == "float" else kind == "rounded"
        pairs = zip(ours[start : start + REACH], theirs[start : start + REACH], strict=True)
        if not all(
            abs(a - b) <= (1e-4 * max(1, abs(b)) if kind == "text" else margin) for a, b in pairs
        ):
            return False
    return True
