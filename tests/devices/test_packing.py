"""8- and 16-bit samples, which a device with memory of its own converts."""

import math
import random
import struct

import pytest

from tests.devices.sharing import (
    DIVIDES,
    RECURRENCE,
    check_output,
    interpret_wanted,
    ranges,
    two_devices,
)
from tests.support import OCLGRIND, pack

GPU = ["--profile", "generic-gpu", "--strict-float"]
THROUGH = """
void->void pipeline Through {
    add FileReader<float>("in.bin");
    add float->float filter { work pop 1 push 1 { push(pop() * 2); } }
    add FileWriter<float>("out.bin");
}
"""


def formats(incoming, outgoing):
    return ["--input-format", incoming, "--output-format", outgoing]


def prepare_bytes(box, source, length=60006):
    box.write("in.bin", random.Random(length).randbytes(length))
    box.build(source, *GPU)


def compare(box, options, runs, status=0):
    """Each run must write, say and clip what the interpreter does."""
    wanted = interpret_wanted(box, *options, "--stats=stats.json", status=status).stderr
    clipped = box.stats()["clipped"]
    for words, environment in runs:
        done = box.command(*words, *options, "--stats=stats.json", env=environment, status=status)
        check_output(box)
        assert box.launches() > 0
        if status:
            assert done.stderr == wanted
        else:
            assert box.stats()["clipped"] == clipped


def runs_of(device, *batches, env=None):
    return [(["./program", "--device", device, "--batch", size], env) for size in batches]


@two_devices
def test_less_crosses_the_link(box, meddle):
    prepare_bytes(box, THROUGH, length=1 << 20)
    for incoming, outgoing, up, down in [("u8", "s16", 1, 2), ("s16", "s8", 1, 0.5)]:
        box.write("log", "")
        compare(box, formats(incoming, outgoing), runs_of("1", 100000, env=meddle(log="log")))
        lines = [line.split() for line in box.read("log").decode().splitlines()]
        for direction, megabytes in [("up", up), ("down", down)]:
            moved = sum(int(size) for word, size in lines if word == direction) / 2**20
            assert megabytes <= moved < 1.1 * megabytes, f"{moved} MB {direction}"


def test_rounding_and_clipping(box):
    box.build(THROUGH, *GPU)
    ties = [(n + 0.5) / scale for scale in [256, 65536] for n in range(-3, 3)]
    ends = [sign * (0.5 + n / 2**17) for sign in [1, -1] for n in [-512, -256, -1, 0, 1, 256]]
    odd = [math.nan, -math.nan, math.inf, -math.inf, 1e30, -1e30, -6e4, 300, 1e-40, -1e-12, 0]
    box.write("in.bin", pack("float", (ties + ends + odd) * 17))
    for outgoing in ["s16", "s8", "u8"]:
        compare(box, formats("raw", outgoing), runs_of(box.device, 1000))
    # The host does whole groups in vectors, and the rest singly.
    for outgoing in ["u8", "s8", "s16"]:
        compare(box, formats("raw", outgoing), [])
        box.interpret("--batch=1", "--output-format", outgoing)
        check_output(box)
    samples = struct.unpack("<35h", box.read("out.bin")[:70])
    assert samples[6:12] == (-2, -2, 0, 0, 2, 2)
    assert samples[24:32] == (0, 0, 32767, -32768, 32767, -32768, -32768, 32767)


@pytest.mark.parametrize(
    "source", [ranges("float"), ranges(middle=RECURRENCE)], ids=["float", "sequential"]
)
def test_windows_and_prework(box, source):
    prepare_bytes(box, source)
    for incoming, outgoing in [("u8", "s16"), ("s16", "s8"), ("s8", "u8")]:
        compare(box, formats(incoming, outgoing), runs_of(box.device, 29, 1000))


def test_the_ends_of_files(box):
    prepare_bytes(box, ranges("float"), length=20001)
    for options in [["--pad"], ["--repeat", "-i", "3000"]]:
        compare(box, [*formats("s16", "s16"), *options], runs_of(box.device, 97))
    compare(box, [*formats("u8", "wav"), "--output-rate", "8000"], runs_of(box.device, 97))


@two_devices
def test_beside_the_host_and_after_a_failure(box, meddle):
    prepare_bytes(box, ranges("float"))
    broken = meddle(fail="download", after=40)
    runs = runs_of("host,1", 29) + runs_of("1,1", 29, env=broken)
    compare(box, formats("u8", "s16"), runs)


def test_a_fault_is_replayed(box):
    box.build(DIVIDES, *GPU)
    box.write("in.bin", struct.pack("<10000h", *range(-4999, 5001)))
    compare(box, formats("s16", "s16"), runs_of(box.device, 64, 100000), status=1)


def test_under_oclgrind(box):
    prepare_bytes(box, ranges("float"), length=6000)
    words = [*OCLGRIND, "--log", "findings.log", "./program", "--device=0"]
    compare(box, formats("u8", "s16"), [(words, None)])
    assert box.read("findings.log") == b""
