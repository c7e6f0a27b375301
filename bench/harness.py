"""What the timed benchmarks share: a folder to run in, and the way that sides race."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from programs import agree, make_input, read_items

HERE = Path(__file__).resolve().parent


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
        self, device: str, *options: str, all_cores: bool = False, program: str = "program"
    ) -> float:
        words = [
            f"./{program}",
            "--device",
            device,
            "--output",
            "/dev/null",
            "--stats=stats.json",
            *options,
        ]
        self.run(*([] if all_cores else self.one_core), *words)
        stats = json.loads((self.folder / "stats.json").read_text())
        if not any(kernel["launches"] for kernel in stats["kernels"]):
            sys.exit("no kernel ran")
        return float(stats["steady_seconds"])
