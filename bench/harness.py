"""What the benchmarks share: their options, a folder to run in, and the way that sides race."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from programs import agree, make_input, read_items

HERE = Path(__file__).resolve().parent


def absolute(path: str) -> Path:
    return Path(path).resolve()


def option_parser(
    description: str, *, rounds: int = 0, has_only: bool = False, has_millrace: bool = True
) -> argparse.ArgumentParser:
    """`rounds` is the default of --rounds, or 0 for a script that does not repeat its runs."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if has_millrace:
        compiler = HERE.parent / "build" / "millrace"
        parser.add_argument("--millrace", type=absolute, default=compiler, help="the compiler")
    if rounds:
        parser.add_argument("--rounds", type=int, default=rounds, help="timed runs of each side")
    if has_only:
        parser.add_argument("--only", default="", help="a pattern for the names to run")
    return parser


def race(rounds: int, sides: list[Callable[[], float]]) -> list[float]:
    """Each side's best time. They take turns, so that all meet the same disturbances."""
    times = [[side() for side in sides] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


class Harness:
    def __init__(self, millrace: Path, folder: Path, rounds: int) -> None:
        self.millrace, self.folder, self.rounds = millrace, folder, rounds
        self.environment = os.environ | {
            "XDG_CACHE_HOME": str(folder / "cache"),
            "XDG_DATA_HOME": str(folder / "data"),
        }
        core = max(os.sched_getaffinity(0))
        self.one_core = ["env", "POCL_MAX_PTHREAD_COUNT=1", "taskset", "-c", str(core)]

    def run(self, *words: str | Path) -> str:
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            sys.exit(f"{words} failed: {done.stderr}")
        return done.stdout

    def wall_seconds(self, *words: str | Path) -> float:
        start = time.perf_counter()
        self.run(*words)
        return time.perf_counter() - start

    def make_input(self, kind: str, megabytes: int) -> None:
        make_input(self.folder / "in.bin", kind, megabytes)

    def check_outputs(self, kind: str) -> None:
        """Stops unless ours.bin and theirs.bin agree."""
        ours, theirs = (
            read_items(kind, self.folder / f"{side}.bin") for side in ["ours", "theirs"]
        )
        if not agree(kind, ours, theirs):
            sys.exit("the two sides' outputs differ")

    def steady_seconds(
        self,
        device: str,
        *options: str,
        all_cores: bool = False,
        program: str = "program",
        needs_kernel: bool = True,
    ) -> float:
        words = [f"./{program}", "--device", device, "--output", "/dev/null", "--stats=stats.json"]
        self.run(*([] if all_cores else self.one_core), *words, *options)
        stats = json.loads((self.folder / "stats.json").read_text())
        if needs_kernel and not any(kernel["launches"] for kernel in stats["kernels"]):
            sys.exit("no kernel ran")
        return float(stats["steady_seconds"])
