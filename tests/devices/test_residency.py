"""Data stays on a device between its kernels, across handlers and regions."""

import array
import random
import re
import subprocess

import pytest

from tests.devices.sharing import ACROSS, check_output, prepare, two_devices
from tests.support import MILLRACE, SOURCES, pack
from tests.support.compare import assert_same
from tests.support.sandbox import read_until

GPU = ["--profile", "generic-gpu"]


def moved(box):
    """The bytes that went up and down."""
    devices = box.stats()["devices"]
    return [
        sum(device[key] for device in devices) for key in ["bytes_uploaded", "bytes_downloaded"]
    ]


@pytest.mark.pocl("pthread")
def test_the_radio_crosses_the_link_once(box, meddle):
    readme = (SOURCES / "README.md").read_text()
    source = re.search(r"(?s)// radio.str\n(.*?)```", readme)[1]
    box.build(source, *GPU, "--input-format=cu8", "--output-format=wav", "--output-rate=48000")
    making = ["--top=Stations", "--run", "-i", 100000, "--output-format=cu8"]
    signal = box.millrace(SOURCES / "samples/filters/sources.str", *making).stdout * 80
    box.write("in.cu8", signal)
    wanted = array.array("h", box.run("--device=host", "--input=in.cu8").stdout)
    # On a busy machine, the usual latency would cut a pipe's batches short.
    for options, piped in [(["--input=in.cu8"], None), (["--latency=60000"], signal)]:
        box.write("log", "")
        words = ["--device=cpu", "--stats=stats.json", *options]
        sound = box.run(*words, input=piped, env=meddle(log="log")).stdout
        pairs = zip(array.array("h", sound), wanted, strict=True)
        assert max(abs(ours - theirs) for ours, theirs in pairs) <= 1
        lines = [line.split() for line in box.read("log").decode().splitlines()]
        seen = [sum(int(size) for word, size in lines if word == way) for way in ["up", "down"]]
        assert moved(box) == seen
        assert len(signal) <= sum(seen) <= 1.05 * (len(signal) + len(sound))
        host, device = box.stats()["devices"]
        assert (device["plan"], host["bytes_uploaded"]) == ("generic-gpu", 0)


@two_devices
def test_channels_between_regions(box, meddle):
    prepare(box, ACROSS, *GPU, length=60007)
    size = len(box.read("in.bin"))
    for device, batch in [("1", 1), ("1", 7), ("0,1,host", 7), ("1", 1000)]:
        box.run("--device", device, "--batch", batch, "--stats=stats.json")
        check_output(box)
    # Through the host, it would be three times the size each way.
    assert all(size <= count < 1.2 * size for count in moved(box))

    # What the device held when it failed is computed again.
    for call, launches in [("launch", 20), ("launch", 21), ("download", 22), ("has_ended", 40)]:
        done = box.run("--device=1,1", "--batch=100", env=meddle(fail=call, after=launches))
        assert "done elsewhere" in done.stderr
        check_output(box)


def test_a_fault_after_a_resident_channel(box):
    faulty = ACROSS.replace("7 / (x - 123456789)", "7 / ((x + 1) % 4099)")
    box.write("in.bin", random.Random(1).randbytes(200000))
    box.build(faulty, *GPU, "--tap", "Check=tap.bin")
    wanted = box.interpret("--tap", "Check=tap.bin", status=1).stderr
    files = [box.read(name) for name in ["out.bin", "tap.bin"]]
    assert "division by zero" in wanted and len(files[0]) > 1000
    for batch in [5, 10000]:
        assert box.run("--device", box.device, "--batch", batch, status=1).stderr == wanted
        for name, data in zip(["out.bin", "tap.bin"], files, strict=True):
            assert_same(box.read(name), data)


def converse(box, *command):
    """Gives the output for pieces of input with calls between them, some within one window."""
    streams = ["--input=-", "--output=-", "--control=calls", "--batch=20", "--latency=0"]
    process = box.start(*command, *streams, stdout=subprocess.PIPE)
    draw = random.Random(1)

    def send(count):
        process.send(pack("int", [draw.randrange(999) for _ in range(count)]))

    # Start-up and one iteration.
    send(146)
    output = read_until(process.stdout, 64)
    for number, iterations in enumerate([50, 1, 1, 2, 40, 3, 60]):
        for name in ["Across/Gain[1]", "Bypass", "Across"][number % 3 :]:
            box.write("calls", f"{name}.set={draw.randrange(99)}\n")
        send(16 * iterations)
        output += read_until(process.stdout, 64 * iterations)
    rest, messages = process.communicate()
    assert (process.returncode, messages) == (0, b"")
    return output + rest


@pytest.mark.parametrize("level", [pytest.param("-O0", marks=pytest.mark.thorough), "-O2"])
def test_a_window_keeps_what_came_before_a_call(box, level):
    box.build(ACROSS, *GPU, level)
    wanted = converse(box, MILLRACE, "program.str", "--interpret")
    for device in ["host", box.device]:
        assert_same(converse(box, "./program", "--device", device, "--stats=stats.json"), wanted)
        assert box.launches(on_host=device == "host") > 0
