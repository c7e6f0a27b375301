"""Programs on pipes and terminals: flushing, Ctrl-C, and calls from outside."""

import os
import re
import signal
import struct
import subprocess
import time
import wave

import pytest

from tests.support import MILLRACE, pack, unpack
from tests.support.compare import assert_same
from tests.support.sandbox import polling, read_until

SCALE = """
int->int pipeline Top {
    add Scale();
    add int->int filter { work pop 1 peek 2 push 1 { push(pop() + peek(0)); } }
    EXTRA
}
int->int filter Scale {
    int factor = 1;
    int[2] offsets;
    handler set(int value) { factor = 12 / value; }
    handler shift(boolean wanted, int[2] values) { if (wanted) offsets = values; }
    work pop 1 push 1 { int x = pop(); push(factor * x + offsets[x & 1]); }
}
"""
DYNAMIC = "add int->int filter { work pop 1 push * { push(pop()); } }"
RAMP = "void->float filter Ramp { work push 1 { push(iter() % 1000 / 1024.0); } }"


def open_pipes(box, *options):
    process = box.start("./program", *options, stdout=subprocess.PIPE)

    def exchange(values, count):
        process.send(pack("int", values))
        return unpack("int", read_until(process.stdout, 4 * count))

    return process, exchange


@pytest.mark.parametrize("extra", ["", DYNAMIC], ids=["kernel", "on_demand"])
def test_retuning(box, extra):
    device = "host" if extra else box.device
    box.build(SCALE.replace("EXTRA", extra))
    words = ["--device", device, "--send", "Scale.set=6", "--stats=stats.json"]
    process, exchange = open_pipes(box, *words, "--control", "calls")
    assert exchange([1, 2, 3], 2) == [6, 10]
    box.write("calls", "# note\r\nTop.set = 1\r\nScale.shift=true, 0, 100\r\n")
    assert exchange([4, 5], 2) == [6 + 48, 48 + 160]
    box.write("calls", "set\nScale.sat=1\nScael.set=1\nScale.set=x\nScale.set\nScale.set=0\n")
    assert exchange([0], 1) == [160]
    assert re.search(
        r"(?s)FILTER\.HANDLER.*no handler 'sat'.*no stream named 'Scael'.*whole number, not 'x'"
        r".*takes 1 value, not 0.*division by zero",
        process.finish(),
    )
    assert (box.launches() > 0) == (device == box.device)
    assert not (box.folder / "calls").exists()
    assert "takes 1 value" in box.run("--send", "Top.set", status=2).stderr


COUNTING = """
int->int pipeline Top {
    add Count();
    add int->int filter { work pop 1 peek 3 push 1 { push(pop() + peek(1)); } }
    EXTRA
}
int->int filter Count {
    long phase = 7, step = 0x123456789abcL;
    int left = 5;
    handler set(int value) { left++; left += 12 / value; step = phase % 1000 * value; }
    work pop 1 push 1 { phase += step; push(pop() + (int)(phase >> 20) + left); left -= 3; }
}
"""


@pytest.mark.parametrize("extra", ["", DYNAMIC], ids=["kernel", "on_demand"])
def test_counters_go_on_across_calls(box, extra):
    source = COUNTING.replace("EXTRA", extra)
    graph = box.graph(source)
    (count,) = (node for node in graph["filters"] if node["name"] == "Count")
    assert (count["state"], graph["transformations"][0]["kind"]) == ("counter", "counters")
    box.build(source)
    words = ["--send", "Count.set=90001", "--control", "calls"]
    outputs = []
    for command in ["./program", "--device", "host"], [MILLRACE, "program.str", "--interpret"]:
        process = box.start(*command, *words, stdout=subprocess.PIPE)
        process.send(pack("int", [1, 2]))
        outputs.append([])
        for length, value in (3001, -70001), (1, 0), (2, 3), (5000, 50000), (4000, 1):
            process.send(pack("int", range(length)))
            outputs[-1] += unpack("int", read_until(process.stdout, 4 * length))
            box.write("calls", f"Count.set={value}\n")
        assert "division by zero" in process.finish()
    assert_same(*outputs)


def start_controlled(box, extra, *options):
    box.write("program.str", SCALE.replace("EXTRA", extra))
    words = ["program.str", "--interpret", "--control", "calls", *options]
    return box.start(MILLRACE, *words, stdout=subprocess.PIPE)


def test_no_call_is_lost_or_joined_to_the_next(box):
    process = start_controlled(box, "")

    def doubled_result():
        process.send(pack("int", [1, 1]))
        return unpack("int", read_until(process.stdout, 8))[1]

    process.send(pack("int", [1]))
    assert doubled_result() == 2
    box.write("calls", "Scale.set=6")
    assert doubled_result() == 2 * 2
    for call in ["Scale.set=4", "Top.shift=true,0,10", "Top/Scale.set=3\rScale.set=2"]:
        box.write("calls", call)
    assert doubled_result() == 2 * (6 + 10)
    assert "another run" in box.interpret("--control", "calls", status=1).stderr
    assert process.finish() == ""
    box.write("calls", "Scale.set=1\n")
    assert "regular file" in box.interpret("--control", "calls", status=2).stderr
    assert box.read("calls") == b"Scale.set=1\n"


@pytest.mark.parametrize("extra", ["", DYNAMIC], ids=["static", "on_demand"])
def test_little_is_computed_ahead_of_a_player(box, extra):
    box.write("in.bin", pack("int", [1]) * 200000)
    process = start_controlled(box, extra, "--input", "in.bin", "--input-rate", "48k")
    assert set(unpack("int", read_until(process.stdout, 8000))) == {2}
    box.write("calls", "Scale.set=6\n")
    rest = unpack("int", process.communicate()[0])
    page = os.sysconf("SC_PAGESIZE")
    assert rest.index(4) <= page // 4 + 48000 * 0.02 and rest[-1] == 4


def test_an_interrupt_drains_a_pipe_that_stays_open(box):
    for extra in ["", DYNAMIC]:
        box.build(SCALE.replace("EXTRA", extra))
        process, exchange = open_pipes(box, "--device", "host")
        assert exchange([1, 2], 1) == [3]
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.finish()) == (0, "")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_leaves_a_valid_prefix(box, number, status):
    box.build(RAMP)
    process = box.start("./program", "--output", "out.wav", "--output-rate", "8k")
    path = box.folder / "out.wav"
    for _ in polling("some output"):
        if path.exists() and path.stat().st_size >= 10000:
            break
    process.send_signal(number)
    assert process.wait() == status
    with wave.open(str(path)) as sound:
        data = sound.readframes(sound.getnframes())
    assert len(data) == path.stat().st_size - path.read_bytes().index(b"data") - 8
    period = struct.pack("<1000h", *range(0, 32000, 32))
    assert_same(data, (period * (len(data) // 2000 + 1))[: len(data)])


def test_a_closed_pipe_ends_it_quietly(box):
    box.build(RAMP)
    process, _ = open_pipes(box)
    read_until(process.stdout, 4)
    process.stdout.close()
    assert (process.wait(), process.finish()) == (0, "")


def test_a_slow_reader_holds_the_input_back(box):
    box.build(SCALE.replace("EXTRA", ""))
    process, exchange = open_pipes(box, "--device", "host", "--batch", "1000")
    exchange([1, 2], 1)
    os.set_blocking(process.stdin.fileno(), False)
    taken = 0
    for _ in range(300):
        taken += process.stdin.write(bytes(1 << 16)) or 0
        time.sleep(0.001)
    assert taken < 1 << 20


def test_a_terminal(box, terminal):
    box.build(RAMP)
    assert "--output-format text" in box.run(stdout=terminal.device, status=2).stderr
    box.run("-i", "2", "--output-format", "text", stdout=terminal.device)
    assert read_until(terminal.screen, b"\n") == b"0\r\n"
    process = box.start("./program", "-i", 10**13, "--output", "/dev/null", stderr=terminal.device)
    assert re.search(rb"\[ {30}\] +0%", read_until(terminal.screen, b"left"))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0


def test_the_interpreter_takes_calls(box):
    source, items = SCALE.replace("EXTRA", ""), pack("int", [1, 2])
    done = box.interpret("--send", "Top/Scale[0].set=4", source=source, input=items)
    assert unpack("int", done.stdout) == [9]
