"""Programs on pipes and terminals: flushing, Ctrl-C, and calls from outside."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import time
import wave

from support import MILLRACE, Case, pack, unpack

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


class Live(Case):
    def open_pipes(self, *options):
        process = self.start("./program", *options, stdout=subprocess.PIPE)

        def exchange(values, count):
            process.stdin.write(pack("int", values))
            data = b""
            while len(data) < 4 * count and (more := process.stdout.read(4 * count - len(data))):
                data += more
            return unpack("int", data)

        return process, exchange

    def check_retuning(self, extra, device):
        self.build(SCALE.replace("EXTRA", extra))
        words = ["--device", device, "--send", "Scale.set=6", "--stats=stats.json"]
        process, exchange = self.open_pipes(*words, "--control", "calls")
        self.assertEqual(exchange([1, 2, 3], 2), [6, 10])
        self.write("calls", "# note\r\nTop.set = 1\r\nScale.shift=true, 0, 100\r\n")
        self.assertEqual(exchange([4, 5], 2), [6 + 48, 48 + 160])
        self.write("calls", "set\nScale.sat=1\nScael.set=1\nScale.set=x\nScale.set\nScale.set=0\n")
        self.assertEqual(exchange([0], 1), [160])
        process.stdin.close()
        messages = process.stderr.read().decode()
        self.assertEqual(process.wait(), 0)
        self.assertRegex(
            messages,
            r"(?s)FILTER\.HANDLER.*no handler 'sat'.*no stream named 'Scael'.*whole number, not 'x'"
            r".*takes 1 value, not 0.*division by zero",
        )
        self.assertEqual(self.launches() > 0, device == "cpu")
        self.assertFalse((self.folder / "calls").exists())

    def test_retuning_a_kernel(self):
        self.check_retuning("", "cpu")
        self.assertIn(
            "takes 1 value", self.command("./program", "--send", "Top.set", status=2).stderr
        )

    def test_retuning_on_demand(self):
        self.check_retuning(DYNAMIC, "host")

    def test_an_interrupt_drains_a_pipe_that_stays_open(self):
        for extra in ["", DYNAMIC]:
            self.build(SCALE.replace("EXTRA", extra))
            process, exchange = self.open_pipes("--device", "host")
            self.assertEqual(exchange([1, 2], 1), [3])
            process.send_signal(signal.SIGINT)
            self.assertEqual((process.wait(), process.stderr.read()), (0, b""))

    def test_an_interrupt_leaves_a_valid_prefix(self):
        self.check_signal(signal.SIGINT, 0)

    def test_termination_does_too(self):
        self.check_signal(signal.SIGTERM, -signal.SIGTERM)

    def check_signal(self, number, status):
        self.build(RAMP)
        process = self.start("./program", "--output", "out.wav", "--output-rate", "8k")
        path = self.folder / "out.wav"
        while not path.exists() or path.stat().st_size < 10000:
            time.sleep(0.01)
        process.send_signal(number)
        self.assertEqual(process.wait(), status)
        with wave.open(str(path)) as sound:
            data = sound.readframes(sound.getnframes())
        self.assertEqual(len(data), path.stat().st_size - 44)
        period = struct.pack("<1000h", *range(0, 32000, 32))
        self.assertTrue(data == (period * (len(data) // 2000 + 1))[: len(data)])

    def test_a_closed_pipe_ends_it_quietly(self):
        self.build(RAMP)
        process, _ = self.open_pipes()
        process.stdout.read(4)
        process.stdout.close()
        self.assertEqual((process.wait(), process.stderr.read()), (0, b""))

    def test_a_slow_reader_holds_the_input_back(self):
        self.build(SCALE.replace("EXTRA", ""))
        process, exchange = self.open_pipes("--device", "host", "--batch", "1000")
        exchange([1, 2], 1)
        fcntl.fcntl(process.stdin, fcntl.F_SETFL, os.O_NONBLOCK)
        taken = 0
        for _ in range(300):
            taken += process.stdin.write(bytes(1 << 16)) or 0
            time.sleep(0.001)
        self.assertLess(taken, 1 << 20)

    def test_a_terminal(self):
        self.build(RAMP)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        done = self.command("./program", stdout=theirs, status=2)
        self.assertIn("--output-format text", done.stderr)
        self.command("./program", "-i", "2", "--output-format", "text", stdout=theirs)
        self.assertIn(b"0\r\n", os.read(ours, 100))
        process = self.start("./program", "-i", 10**13, "--output", "/dev/null", stderr=theirs)
        shown = b""
        while b"left" not in shown:
            shown += os.read(ours, 100)
        self.assertRegex(shown, rb"\[ {30}\] +0%")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 0)

    def test_the_interpreter_takes_calls(self):
        self.write("program.str", SCALE.replace("EXTRA", ""))
        words = [MILLRACE, "program.str", "--interpret", "--send", "Top/Scale[0].set=4"]
        self.assertEqual(unpack("int", self.command(*words, input=pack("int", [1, 2])).stdout), [9])
