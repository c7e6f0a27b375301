"""Gives the fuzzers their start. Usage: seeds.py FOLDER | --dictionary

Writes the first data files into the folder, or prints the words of the language.
"""

import io
import json
import re
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np

SOUNDS = ["wav", "w64", "aiff", "au", "caf", "flac", "ogg", "mp3", "rf64"]
# In the order of files.c.
EXTENSIONS = ["csv", "tsv", "npy", "sigmf-meta", "sigmf", *SOUNDS, "f32", "taps"]

TABLES = [
    'Test 4\nRate,10\n\ntime,Volts (V),note\ns,V,\n0,0.5,"a\n""b"""\n1,"-1,250.5",\nTotal,#N/A\n',
    "time;volts\r\n0,0;1.234,5\r\n0,1;\u22120,5\r\n;\r\n",
    "# time volts\n1\t2.5e3 # end\n3\tnan\n",
    "1,5\n2,25\n",
    "float h[] = {\n1.0f, 2.0D+0, // end\n3};\n",
]
METADATA = {
    "global": {"core:datatype": "ci16_be", "core:sample_rate": 1e6, "core:num_channels": 1}
    | {"core:trailing_bytes": 2, "core:offset": 1, "core:dataset": "in.sigmf-data"},
    "captures": [
        {"core:sample_start": start, "core:header_bytes": 3, "core:frequency": "1e8"}
        for start in [1, 3]
    ],
    "annotations": [{"core:sample_start": 1, "core:sample_count": 2, "core:label": "a"}],
}

# What the scanner has no keyword for.
WORDS = r"""long dcomplex const private import dsp dsp.sync String Identity FileReader FileWriter
assert printf fprintf stderr stdout conj hypot log2 fmod isnan isinf popcount .length .real .imag
init_array_1D_double init_array_1D_long T->T <T> <T,U> <double> (T) (long) (double) [] %= &= |= ^=
<<= >>= 3000000000L 0b101 0xffffffffffL 1e-300 0.1f 'c' \x41 \101 \u00e9 %d %lld %#x %hhx %c %s
%g %-8.3e %%"""


def dictionary():
    scanner = Path(__file__).resolve().parents[2] / "frontend" / "syntax" / "scanner.l"
    keywords = re.findall(r"^([a-z]\w*) .*TOKEN_", scanner.read_text(), re.MULTILINE)
    return "\n".join(json.dumps(word) for word in keywords + WORDS.split())


def seeds():
    for table in TABLES:
        for extension in ["csv", "tsv", "taps"]:
            yield extension, table.encode()
        yield "csv", table.encode("utf-16")
    yield "csv", b"0.5 " * 4500
    yield "csv", b"time,volts\n" + b"0.25,0.5\n" * 2000
    for array in [np.ones(4, "c8"), np.ones((2, 2), ">f8", "F"), np.ones((3, 2), "i2")]:
        np.save(stream := io.BytesIO(), array)
        yield "npy", stream.getvalue()
        yield "taps", stream.getvalue()
    text = json.dumps(METADATA).encode()
    yield "sigmf-meta", text
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, data in [("in.sigmf-data", bytes(40)), ("in.sigmf-meta", text)]:
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    yield "sigmf", stream.getvalue()[:3072]
    yield "f32", b"1.5\n2.5\n"
    yield "f32", b"\xff\xfb" + bytes(34) + b"Xing"
    yield "mp3", b"ID3\3\0\0\0\0\0\2\0\0" + (b"\xff\xfb\x10\xc4" + bytes(100)) * 4
    sizes = struct.pack("<I3QI", 28, 80, 8, 4, 0)
    form = struct.pack("<I2H2I2H", 16, 1, 1, 8000, 16000, 2, 16)
    unknown = b"\xff" * 4
    yield "rf64", b"RF64%sWAVEds64%sfmt %sdata%s" % (unknown, sizes, form, unknown) + bytes(8)
    for extension in SOUNDS[:-2]:
        for form in [["-b16", "-c1"], ["-b24", "-c2"]]:
            path = Path(sys.argv[1], f"tone.{extension}")
            words = ["sox", "-V1", "-n", "-r8000", *form, path, "synth", "0.004", "sine", "440"]
            subprocess.run(words, check=True)
            yield extension, path.read_bytes()
            path.unlink()


def write_seeds():
    for number, (extension, contents) in enumerate(seeds()):
        for choice in [0, 0b011101, 0b010010, 0b1000111]:
            prefix = bytes([EXTENSIONS.index(extension), choice])
            Path(sys.argv[1], f"seed-{number}-{choice}").write_bytes(prefix + contents)


if __name__ == "__main__":
    if sys.argv[1] == "--dictionary":
        print(dictionary())
    else:
        write_seeds()
