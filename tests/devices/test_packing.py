"""8- and 16-bit samples, which a device with memory of its own converts."""

import fcntl
import math
import random
import struct
import sys
import termios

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
from tests.support.compare import assert_same
from tests.support.sandbox import polling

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


@two_devices
def test_pipes_and_sound_stay_narrow(box):
    prepare_bytes(box, ranges("float"), length=400002)
    box.interpret(*formats("s16", "wav"), "--output-rate=8000", "--output=in.wav")
    box.interpret(*formats("s16", "s16"), "--output=in.s16")
    box.command(
        sys.executable, "-c", "import numpy as n; n.save('in', n.fromfile('in.s16', '<i2'))"
    )
    for name in ["in.wav", "in.s16", "in.npy"]:
        interpret_wanted(box, "--input", name)
        data = box.read(name)
        words = ["--device=1", "--batch=1000", "--stats=stats.json", "--input-format", name[3:]]
        for path, piped in [(name, None), ("-", data)]:
            box.run(*words, "--input", path, "--latency=60000", input=piped)
            check_output(box)
            assert box.stats()["devices"][-1]["bytes_uploaded"] < 1.1 * len(data)


def test_a_pipe_that_splits_samples(box):
    prepare_bytes(box, ranges("float"), length=30001)
    options = [*formats("s16", "s16"), "--pad"]
    interpret_wanted(box, *options)
    process = box.start("./program", *options, "--input=-", "--latency=0", "--device", box.device)
    data = box.read("in.bin")
    for start in range(0, len(data), 777):
        process.send(data[start : start + 777])
        for _ in polling("the pipe to be read", pause=0.001):
            if not any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))):
                break
    assert "1 bytes that are short" in process.finish()
    check_output(box)


@two_devices
def test_threads_share_files_and_memory_is_pinned_once(box, meddle):
    prepare_bytes(box, THROUGH, length=(12 << 20) + 6)
    for options in [formats("s16", "f32"), [*formats("u8", "s16"), "--repeat", "-i", 20 << 20]]:
        box.run("--device=host", "--output=wanted.bin", *options)
        box.write("log", "")
        box.run("--device=1", *options, env=meddle(log="log") | {"MILLRACE_THREADS": "5"})
        check_output(box)
        # One for each batch under way, and one for the launch that tries the kernels.
        assert box.read("log").count(b"pin") <= 5 + 1

    # A full disk leaves the start of the output, with no gap in it.
    limit = ["prlimit", f"--fsize={3 << 20}", "./program", "--device=1", "--batch=500000"]
    done = box.command(*limit, *options, env={"MILLRACE_THREADS": "5"}, status=1)
    assert "cannot write out.bin: File too large" in done.stderr
    assert_same(box.read("out.bin"), box.read("wanted.bin")[: 3 << 20])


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
