"""Makes PoCL's devices answer as real cards do. tests/opencl_answers.c does the work."""

import struct

import pytest

from tests.support import SOURCES

QUERIES = {
    "type": 0x1000,
    "floats": 0x101B,
    "constant": 0x1020,
    "local": 0x1023,
    "name": 0x102B,
    "vendor": 0x102C,
    "doubles": 0x1032,
    "unified": 0x1035,
    "multiple": 0x1067,
    "uuid": 0x106A,
    "topology": 0x4037,
    "wavefront": 0x4043,
    "pci": 0x410F,
}
GPU, ACCELERATOR = 4, 8
DENORMALS, EXACT_DIVISION, OTHER_FLOATS = 1, 128, 6
CARD = {"type": GPU, "unified": 0, "local": 49152, "uuid": b"", "pci": b""}
CARD["floats"] = DENORMALS | EXACT_DIVISION | OTHER_FLOATS


def pci(bus):
    return struct.pack("4I", 0, bus, 0, 0)


def topology(bus):
    return struct.pack("I17xBBB", 1, bus, 0, 0)


def encoded(value):
    if isinstance(value, int):
        return value.to_bytes(4 if value < 1 << 32 else 8, "little")
    return f"{value}\0".encode() if isinstance(value, str) else value


@pytest.fixture
def pose(box):
    """A function from the answers of `pthread` and of `basic` to the environment that gives them.
    Each is a GPU with exact floats, unless its answers say otherwise."""
    library, source = box.folder / "answers.so", SOURCES / "tests" / "opencl_answers.c"
    box.command("cc", "-shared", "-fPIC", source, "-o", library)

    def environment(**devices):
        answers = [
            f"{device}:{QUERIES[query]}={encoded(value).hex()}"
            for device, own in devices.items()
            for query, value in (CARD | own).items()
        ]
        return {"LD_PRELOAD": str(library), "ANSWERS": " ".join(answers), "ANSWERS_LOG": "calls"}

    return environment
