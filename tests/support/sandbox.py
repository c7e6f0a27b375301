"""A test's own folder, and the commands that run in it. Every wait here has a limit."""

import contextlib
import json
import os
import select
import shlex
import time
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen

from tests.support import MILLRACE, unpack

# Long enough for a busy machine, so that only a hang reaches it.
LIMIT_SECONDS = 300


def polling(awaited, pause=0.01):
    """For a loop that breaks when what it awaits has happened. Fails the test at the limit."""
    deadline = time.monotonic() + LIMIT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
    raise AssertionError(f"gave up waiting for {awaited}")


def read_until(stream, wanted):
    """Reads a pipe or terminal up to the end of a phrase, or for a count of bytes, and no more."""
    data = b""
    for _ in polling(repr(wanted), pause=0):
        if len(data) == wanted if isinstance(wanted, int) else data.endswith(wanted):
            return data
        if select.select([stream], [], [], 1)[0]:
            more = os.read(stream.fileno(), wanted - len(data) if isinstance(wanted, int) else 1)
            assert more, f"the stream ended before {wanted!r}, after {data!r}"
            data += more


class Process(Popen):
    def wait(self, timeout=LIMIT_SECONDS):
        return super().wait(timeout)

    def communicate(self, input=None, timeout=LIMIT_SECONDS):
        return super().communicate(input, timeout)

    def send(self, data):
        """Returns once the pipe has taken all of it."""
        os.set_blocking(self.stdin.fileno(), False)
        for _ in polling("the program to take its input", pause=0):
            if select.select([], [self.stdin], [], 1)[1]:
                data = data[self.stdin.write(data) or 0 :]
            if not data:
                return

    def finish(self, status=0):
        """Ends its input, checks its status, and returns its remaining messages."""
        messages = self.communicate()[1].decode(errors="replace")
        assert self.returncode == status, messages
        return messages


class Sandbox:
    """`device` is where the suite was asked to run kernels: "cpu", unless --device says."""

    def __init__(self, root, device):
        self.folder, self.scratch, self.device = root / "work", root / "tmp", device
        self.folder.mkdir()
        self.scratch.mkdir()
        self.cleanup = contextlib.ExitStack()
        self.environment = os.environ | {
            "XDG_CACHE_HOME": os.environ.get("MILLRACE_TEST_CACHE", str(root.parent / "cache")),
            "XDG_DATA_HOME": str(self.folder / "data"),
            "MILLRACE_SYSFS": str(self.folder / "sys"),
            # Two mpiruns that share this race to make and remove a folder in it.
            "TMPDIR": str(self.scratch),
        }

    def write(self, name, contents):
        """Takes bytes, text, or a dictionary to write as JSON."""
        contents = json.dumps(contents) if isinstance(contents, dict) else contents
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Without O_NONBLOCK, opening a named pipe that nothing reads would wait for ever.
        with open(path, "wb", opener=lambda p, f: os.open(p, f | os.O_NONBLOCK, 0o666)) as file:
            file.write(contents.encode() if isinstance(contents, str) else contents)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def read_json(self, name):
        return json.loads(self.read(name))

    def items(self, kind, name="out.bin"):
        return unpack(kind, self.read(name))

    def start(self, *words, env=None, stdin=PIPE, stdout=None, stderr=PIPE):
        """Starts a command, which is killed when the test ends."""
        words = [str(word) for word in words]
        print("$", shlex.join([*(f"{key}={value}" for key, value in (env or {}).items()), *words]))
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "bufsize": 0}
        env = self.environment | (env or {})
        process = Process(words, cwd=self.folder, env=env, **streams)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def command(self, *words, status=0, env=None, input=None, stdin=DEVNULL, stdout=PIPE):
        """Runs a command to its end. The result's `stdout` is bytes, and its `stderr` text."""
        process = self.start(*words, env=env, stdin=stdin if input is None else PIPE, stdout=stdout)
        output, errors = process.communicate(input)
        done = CompletedProcess(words, process.returncode, output, errors.decode(errors="replace"))
        assert status is None or done.returncode == status, done.stderr
        return done

    def millrace(self, *words, **options):
        return self.command(MILLRACE, *words, **options)

    def compile(self, *flags, source=None, **options):
        """Runs the compiler on program.str, which `source` replaces if it is given."""
        if source is not None:
            self.write("program.str", source)
        return self.millrace("program.str", *flags, **options)

    def interpret(self, *flags, **options):
        return self.compile("--interpret", *flags, **options)

    def build(self, source, *flags):
        return self.compile("-o", "program", *flags, source=source)

    def graph(self, source, *flags):
        return json.loads(self.compile("--dump-graph=json", *flags, source=source).stdout)

    def run(self, *words, **options):
        """Runs what `build` made."""
        return self.command("./program", *words, **options)

    def stats(self):
        return self.read_json("stats.json")

    def launches(self, on_host=False):
        kernels = self.stats()["kernels"]
        return sum(kernel["launches"] for kernel in kernels if (kernel["device"] == 0) == on_host)
