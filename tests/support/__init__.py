"""What the test modules share. run.py sets the environment up before it imports them."""

import json
import os
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ["MILLRACE_BUILD"])
MILLRACE = BUILD / "millrace"
GPU_PROFILES = sorted({path.stem for path in SOURCES.glob("profiles/*.json")} - {"generic-cpu"})
# Where many cases are alike, CI has time for only some.
IS_THOROUGH = "TEST_THOROUGH" in os.environ
SANITIZES = "ASAN_OPTIONS" in os.environ

COPY = """
void->void pipeline Copy {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 push 1 { push(pop() + 1); } }
    add FileWriter<int>("out.bin");
}
"""

# Kernels compute past the ends of the input. This shows if any of that reaches a result.
NAN_FOR_ZERO = "add float->float filter { work pop 1 push 1 { float x = pop(); push(x / x * x); } }"


def sample(name):
    return (SOURCES / "samples" / f"{name}.str").read_text()


def shipped(name):
    return json.loads((SOURCES / "profiles" / f"{name}.json").read_text())


def fed_sample(name):
    """With a file in place of its source, which would otherwise run in the kernel."""
    kind = {"fft": "complex", "fir": "float", "sort": "int"}[name]
    return re.sub(r"add \w+\(.*\);", f'add FileReader<{kind}>("in.bin");', sample(name), count=1)


def pack(kind, values):
    return struct.pack(f"<{len(values)}{kind[0]}", *values)


def unpack(kind, data):
    return list(struct.unpack(f"<{len(data) // 4}{kind[0]}", data))


class Case(unittest.TestCase):
    """A test with a folder of its own, in which all its commands run."""

    maxDiff = 2000

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.environment = os.environ | {
            "XDG_DATA_HOME": str(self.folder / "data"),
            "MILLRACE_SYSFS": str(self.folder / "sys"),
        }

    def write(self, name, contents):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = contents.encode() if isinstance(contents, str) else contents
        (self.folder / name).write_bytes(data)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def command(self, *words, status=0, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            stderr=subprocess.PIPE,
            env=self.environment | (env or {}),
            timeout=300,
            check=False,
            **options,
        )
        done.stderr = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, status, f"{words}: {done.stderr}")
        return done

    def start(self, *words, env=None, stdout=None, stderr=subprocess.PIPE):
        """With pipes for its input and its messages."""
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            env=self.environment | (env or {}),
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def build(self, source, *flags):
        self.write("program.str", source)
        return self.command(MILLRACE, "program.str", "-o", "program", *flags)

    def graph(self, source, *flags):
        self.write("program.str", source)
        return json.loads(self.command(MILLRACE, "program.str", "--dump-graph=json", *flags).stdout)

    def stats(self):
        return json.loads(self.read("stats.json"))

    def launches(self):
        return sum(kernel["launches"] for kernel in self.stats()["kernels"])

    def assert_close(self, got, wanted, tolerance=2e-6):
        """Ints and text must be equal; floats may differ by a share of the largest."""
        self.assertEqual(len(got), len(wanted))
        floats = [abs(x) for x in wanted if isinstance(x, float)]
        margin = tolerance * max([1.0, *floats])
        for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
            if isinstance(theirs, float):
                self.assertLessEqual(abs(ours - theirs), margin, f"item {index}: {ours}, {theirs}")
            else:
                self.assertEqual(ours, theirs, f"item {index}")
