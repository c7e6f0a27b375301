#!/usr/bin/env python3
"""Prints the time and peak memory of compiling graphs of 1,000 and 10,000 filters."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

FILTERS = """
float->float filter Gain(float g) { work pop 1 peek 2 push 1 { push(g * peek(1) + pop()); } }
float->float filter Leak { float sum; work pop 1 push 1 { sum = sum / 2 + pop(); push(sum); } }
"""


def unique_filter(number: int) -> str:
    """Divisors stay in the code, so no two of these share any."""
    return (
        f"add float->float filter {{ work pop 1 push 1 {{ push((int)pop() / {number + 2}); }} }}\n"
    )


GRAPHS: dict[str, Callable[[int], str]] = {
    "pipeline": lambda n: f"for (int i = 0; i < {n}; i++) add Gain(1.0 / (i + 1));",
    "splitjoin": lambda n: (
        f"add splitjoin {{ split duplicate; for (int i = 0; i < {n}; i++) add Gain(i);"
        "join roundrobin; }"
    ),
    "half with state": lambda n: f"for (int i = 0; i < {n // 2}; i++) {{ add Gain(i); add Leak; }}",
    "all different": lambda n: "".join(unique_filter(i) for i in range(n)),
}


def measure(millrace: Path, graph: str, folder: Path) -> tuple[float, float]:
    """Seconds and megabytes, the C compiler's included."""
    files = f'add FileReader<float>("in.bin"); {graph} add FileWriter<float>("out.bin");'
    (folder / "program.str").write_text(f"void->void pipeline Top {{ {files} }}{FILTERS}")
    start = time.perf_counter()
    process = subprocess.Popen([millrace, "program.str"], cwd=folder)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit("the program did not compile")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build" / "millrace"
    parser.add_argument("--millrace", type=Path, default=built)
    millrace = parser.parse_args().millrace.resolve()
    print(f"{'filters':16}{'1,000':>16}{'10,000':>16}   (bound: 60 s)")
    with tempfile.TemporaryDirectory() as folder:
        for name, graph in GRAPHS.items():
            costs = [measure(millrace, graph(count), Path(folder)) for count in [1000, 10000]]
            print(f"{name:16}" + "".join(f"{s:7.1f} s{mb:4.0f} MB" for s, mb in costs), flush=True)


if __name__ == "__main__":
    main()
