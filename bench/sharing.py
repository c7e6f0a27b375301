#!/usr/bin/env python3
"""Times several devices, several ranks, and very short and long runs, on two cores with PoCL and Open MPI.

MIT's programs are included if STREAMIT_REPO names a git clone of https://github.com/bthies/streamit.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path
from typing import Any

from harness import HERE, Harness, option_parser

MPIRUN = ["mpirun", "--allow-run-as-root", "--quiet", "--mca", "btl", "self,vader", "-n"]
SINGLE_CORES = ["env", "POCL_DEVICES=pthread basic", "POCL_MAX_PTHREAD_COUNT=1"]

HEAVY = """
void->void pipeline Heavy {
    add FileReader<int>("in.bin");
    add int->int filter {
        work pop 1 peek 8 push 1 {
            int x = peek(7);
            for (int i = 0; i < 200; i++) x = (x ^ x >> 7) * 69069 + peek(i % 8);
            push(x);
            pop();
        }
    }
    add FileWriter<int>("out.bin");
}
"""
SEQUENTIAL = "add int->int filter { int s; work pop 1 push 1 { s = s * s + pop(); push(s); } }"

BLOCK = 4096
LONG = f"""
void->void pipeline Long {{
    add void->int filter {{ int next; work push 1 {{ push(next++); }} }}
    add int->int filter {{
        int phase;
        work pop 1 peek 2 push 1 {{ push(peek(1) + phase); pop(); phase = (phase + 1) % 1001; }}
    }}
    add int->int filter {{
        work pop {BLOCK} push 1 {{
            int sum = 0;
            for (int i = 0; i < {BLOCK}; i++) sum += pop();
            push(sum);
        }}
    }}
    add FileWriter<int>("out.bin");
}}
"""


class Bench(Harness):
    def build(self, source: str, *flags: str, name: str = "program") -> None:
        (self.folder / "program.str").write_text(source)
        self.run(self.millrace, "program.str", "-o", name, *flags)

    def stats(self, *words: str) -> Any:
        self.run("sh", "-c", 'exec "$@" --stats=stats.json >/dev/null', "sh", *words)
        return json.loads((self.folder / "stats.json").read_text())

    def rates(self, sides: list[list[str]]) -> list[list[float]]:
        """M iterations a second, by round and side, after a round to warm up."""
        rounds = [[self.stats(*side) for side in sides] for _ in range(self.rounds + 1)]
        return [[s["iterations"] / s["steady_seconds"] / 1e6 for s in row] for row in rounds[1:]]

    def report(self, name: str, sides: list[list[str]]) -> None:
        """The last side against the mean of the others."""
        rounds = self.rates([[*side, "--output", "/dev/null"] for side in sides])
        medians = "  ".join(f"{statistics.median(side):6.1f}" for side in zip(*rounds, strict=True))
        ratios = sorted(row[-1] / statistics.mean(row[:-1]) for row in rounds)
        spread = f"{statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"{name:36}{spread}  M items/s: {medians}", flush=True)

    def devices(self) -> None:
        self.make_input("int", 64)
        self.build(HEAVY)
        sides = [[*SINGLE_CORES, "./program", "--device", name] for name in ["0", "1", "all"]]
        self.report("two devices", sides)
        meddler = HERE.parent / "tests" / "meddler.c"
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{HERE.parent}"]
        self.run("cc", *flags, meddler, "-o", "meddler.so")
        slow = ["env", "LD_PRELOAD=./meddler.so", "MEDDLE_WITH=basic", "MEDDLE_SLOW=3"]
        self.report("one of them 3x slower (2x is ideal)", [[*slow, *side] for side in sides])

    def ranks(self) -> None:
        self.make_input("int", 64)
        dealt = HEAVY.replace("add FileWriter", f"{SEQUENTIAL} add FileWriter")
        words = ["env", "POCL_MAX_PTHREAD_COUNT=1", "./program", "--device", "cpu"]
        for name, source in [("sharing the files", HEAVY), ("rank 0 dealing", dealt)]:
            self.build(source, "--mpi")
            self.report(f"two ranks, {name}", [[*MPIRUN, count, *words] for count in "12"])

    def kill(self) -> None:
        self.build(LONG, "--mpi")
        words = [*MPIRUN, "2", "./program", "--device", "host"]
        with subprocess.Popen(words, cwd=self.folder, stderr=subprocess.DEVNULL) as job:
            time.sleep(2)
            ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            start = time.perf_counter()
            os.kill(int(ranks[-1]), signal.SIGKILL)
            status = job.wait()
        print(f"a killed rank ends the job in {time.perf_counter() - start:.2f} s, status {status}")

    def long(self) -> None:
        count = (1 << 32) // BLOCK + 100003
        self.build(LONG)
        self.build(LONG, "--mpi", name="ranks")
        phases = [sum((first + i) % 1001 for i in range(BLOCK)) for first in range(1001)]
        sums = (
            BLOCK * first + BLOCK * (BLOCK + 1) // 2 + phases[first % 1001]
            for first in range(0, count * BLOCK, BLOCK)
        )
        wanted = array("I", (each % (1 << 32) for each in sums)).tobytes()
        for words in [
            ["./program"],
            [*SINGLE_CORES, "./program", "--device", "host,0,1"],
            [*MPIRUN, "2", "./ranks"],
        ]:
            seconds = self.stats(*words, "-i", str(count))["steady_seconds"]
            if (self.folder / "out.bin").read_bytes() != wanted:
                sys.exit(f"{words}: the output is wrong")
            print(f"{count * BLOCK} items right in {seconds:.1f} s: {' '.join(words)}", flush=True)

    def hello(self) -> None:
        self.build((HERE.parent / "samples" / "hello.str").read_text())
        times = sorted(self.wall_seconds("./program", "-i", "3") for _ in range(101))
        print(f"hello: median {times[50] * 1e3:.1f} ms, longest {times[-1] * 1e3:.1f} ms")


def main() -> None:
    parser = option_parser(__doc__, rounds=5)
    parser.add_argument("tasks", nargs="+", choices=["devices", "ranks", "kill", "long", "hello"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.millrace, Path(folder), options.rounds)
        for task in options.tasks:
            getattr(bench, task)()


if __name__ == "__main__":
    main()
