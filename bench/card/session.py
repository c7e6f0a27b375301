"""What the steps share: the pack's files, the devices, the time that is left, and commands."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from card.report import Outcome, Report

Json = dict[str, Any]
# Each process takes a context of some hundred megabytes on the card.
MOST_AT_ONCE = 12


class Failed(Exception):
    """Something is wrong with Millrace or the machine."""


class Skipped(Exception):
    """The machine or the pack lacks something."""


class OutOfTime(Skipped):
    """The step's share of the time is spent."""


@dataclass
class Target:
    """A device under one driver."""

    device: str  # for --device
    profile: str  # for --profile, or empty for the machine's own
    is_card: bool = False
    calibrated: str = ""  # the path of its measured profile
    roofline: Json = field(default_factory=dict)

    def flags(self, calibrated: bool = False) -> list[str]:
        profile = (calibrated and self.calibrated) or self.profile
        return ["--profile", profile] if profile else []


@dataclass
class Done:
    status: int
    output: str
    messages: str

    def cause(self) -> str:
        """Its likeliest line."""
        lines = (self.messages.strip() or self.output.strip()).splitlines()
        told = next((line for line in lines if "error:" in line), "".join(lines[-1:]))
        return f"status {self.status}: {told}"


class Session:
    def __init__(self, options: argparse.Namespace, pack: Path, work: Path) -> None:
        self.options, self.pack, self.work = options, pack, work
        self.manifest: Json = json.loads((pack / "manifest.json").read_text())
        self.millrace = pack / "bin" / "millrace"
        self.report = Report()
        self.targets: list[Target] = []
        self.has_compiler = True
        self.deadline = 0.0  # of the step under way
        self.children: set[int] = set()
        self.lock = threading.Lock()
        self.environment = os.environ | {
            "XDG_CACHE_HOME": str(work / "cache"),
            "XDG_DATA_HOME": str(work / "data"),
            "TMPDIR": str(work),
            "MILLRACE_BUILD_LOG": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime("there was no time left")
        return left

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))

    def attempt(self, *words: object, folder: Path | None = None, **variables: str) -> Done:
        """Runs a command until it ends or its time does, and leaves none of its processes behind.
        Its output goes to files, since a process that is stuck in a driver would hold a pipe open."""
        seconds = min(self.seconds_left(), self.options.timeout)
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
            process = subprocess.Popen(
                [str(word) for word in words],
                cwd=folder or self.work,
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=messages,
                start_new_session=True,
            )
            with self.lock:
                self.children.add(process.pid)
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                self.seconds_left()
                raise Failed(f"no end after {seconds:.0f} s") from None
            finally:
                self.end(process.pid)
            output.seek(0)
            messages.seek(0)
            texts = (file.read().decode(errors="replace") for file in (output, messages))
            return Done(status, *texts)

    def end(self, group: int) -> None:
        with self.lock, contextlib.suppress(ProcessLookupError):
            self.children.discard(group)
            os.killpg(group, signal.SIGKILL)

    def stop(self) -> None:
        """Ends the step under way."""
        self.deadline = 0
        for group in list(self.children):
            self.end(group)

    def run(self, *words: object, folder: Path | None = None, **variables: str) -> str:
        """Gives the output of a command that must succeed."""
        done = self.attempt(*words, folder=folder, **variables)
        if done.status:
            raise Failed(done.cause())
        return done.output

    def note(self, name: str, task: Callable[[], object]) -> bool:
        """Runs a task and reports how it went. Nothing that it raises stops the others."""
        try:
            self.seconds_left()
            task()
            outcome = Outcome(name, "passed")
        except Skipped as reason:
            outcome = Outcome(name, "skipped", str(reason))
        except Exception as error:
            text = str(error) if isinstance(error, Failed) else repr(error)
            outcome = Outcome(name, "failed", text)
        self.report.add(outcome)
        return outcome.result == "passed"

    def at_once(self, tasks: Iterable[Callable[[], object]]) -> None:
        """Runs several at a time, so it is not for anything that is timed."""
        jobs = self.options.jobs or min(MOST_AT_ONCE, len(os.sched_getaffinity(0)))
        with ThreadPoolExecutor(jobs) as pool:
            try:
                list(pool.map(lambda task: task(), tasks))
            except KeyboardInterrupt:
                self.stop()
                raise

    def note_all(self, tasks: Iterable[tuple[str, Callable[[], object]]]) -> None:
        self.at_once(partial(self.note, name, task) for name, task in tasks)
