"""Runs random linear programs on hostile signals, on the host, in a CPU's kernels and in a GPU's.

    python3 -m tests.random.hostile FIRST_SEED COUNT

Building is the main cost, so several programs share a build, as the branches of a splitjoin.
Kernels take ten times as long to build as the host's plan without optimisation, so only some builds
have them. Each program is judged alone by `millrace --check`. A seed decides a program and its input.
The files of one that disagrees are kept.
"""

import argparse
import contextlib
import io
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.random.filters import PRELUDE, braces
from tests.random.linear import ITEMS_IN_AN_ITERATION, LinearWriter
from tests.random.signals import hostile_signal
from tests.support import MILLRACE, pack
from tests.support.sandbox import Sandbox

# "cpu" runs the executable that "host" built. "quick" is the host's plan, compiled with -O0.
EVERYWHERE, QUICK = ["host", "cpu", "gpu"], ["quick"]
PROGRAMS_IN_A_BUILD = 20
# Kernels stop where the first input ends, so one splitter deals out the input of all the programs.
ITERATIONS = 80

QUICK_COMPILER = '#!/bin/sh\nexec cc "$@" -O0\n'


def write_program(box, seed: int) -> tuple[str, str, bytes]:
    """Writes its source and its input. Gives its definitions, its streams and that input."""
    writer = LinearWriter(seed)
    streams = f'add {writer.whole().call} add FileWriter<float>("{seed}.out");'
    definitions = "\n".join(writer.definitions)
    top = f'void->void pipeline Top {{ add FileReader<float>("{seed}.in"); {streams} }}'
    box.write(f"{seed}.str", f"{PRELUDE}{definitions}\n{top}\n")
    signal = pack("float", hostile_signal(random.Random(seed), ITERATIONS * ITEMS_IN_AN_ITERATION))
    box.write(f"{seed}.in", signal)
    return definitions, streams, signal


def write_together(box, seeds: range) -> None:
    definitions, streams, signals = zip(*(write_program(box, seed) for seed in seeds), strict=True)
    branches = [f"add float->void pipeline {{ {each} }}" for each in streams]
    lines = [f"split roundrobin({ITEMS_IN_AN_ITERATION});", *branches, "join roundrobin(0);"]
    lines = ['add FileReader<float>("all.in");', *braces("add float->void splitjoin", lines)]
    box.write(
        "all.str", "\n".join([PRELUDE, *definitions, *braces("void->void pipeline Top", lines)])
    )
    size = 4 * ITEMS_IN_AN_ITERATION
    turns = range(0, ITERATIONS * size, size)
    box.write("all.in", b"".join(signal[at : at + size] for at in turns for signal in signals))


def run_together(box, seeds: range, places: list[str], compiler) -> None:
    """Leaves the outputs in files named SEED.PLACE."""
    write_together(box, seeds)
    box.write("quick-cc", QUICK_COMPILER)
    (box.folder / "quick-cc").chmod(0o755)
    quickly = {"CC": f"{box.folder}/quick-cc"}
    for place in places:
        profile = "generic-gpu" if place == "gpu" else "generic-cpu"
        if place != "cpu":
            env = quickly if place != "host" else {}
            box.command(compiler, "all.str", "--profile", profile, "-o", "all", env=env)
        outputs = [f"--output={seed}.out={seed}.{place}" for seed in seeds]
        has_kernels = place in ("cpu", "gpu")
        device = box.device if has_kernels else "host"
        box.command("./all", "--device", device, "--stats=stats.json", *outputs)
        assert (box.launches() > 0) == has_kernels


def check_seeds(box, seeds: range, places=EVERYWHERE, compiler=MILLRACE):
    """Gives the message for each seed that disagrees, and the counts of the values compared."""
    run_together(box, seeds, places, compiler)
    failures, tally = {}, Counter()
    for seed in seeds:
        files = [f"--compare={seed}.{place}" for place in places]
        done = box.millrace(f"{seed}.str", "--check", *files, status=None)
        if done.returncode:
            failures[seed] = done.stderr
        tally["values"] += sum(len(box.read(f"{seed}.{place}")) // 4 for place in places)
        if counts := re.search(rb"(\d+) are rounded otherwise, and (\d+)", done.stdout):
            tally.update(rounded=int(counts[1]), uncertain=int(counts[2]))
    return failures, tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--kernels", type=int, default=50, metavar="N", help="in one build of N")
    parser.add_argument("--device", default="cpu", help="where the kernels run")
    parser.add_argument("--compiler", type=Path, default=MILLRACE, help="another one to judge")
    options = parser.parse_args()
    root, end = Path(tempfile.mkdtemp(prefix="millrace-hostile-")), options.first + options.count
    failed, with_kernels, total = 0, 0, Counter()
    for first in range(options.first, end, PROGRAMS_IN_A_BUILD):
        seeds, folder = range(first, min(first + PROGRAMS_IN_A_BUILD, end)), root / str(first)
        folder.mkdir()
        builds = (first - options.first) // PROGRAMS_IN_A_BUILD
        places = EVERYWHERE if options.kernels and builds % options.kernels == 0 else QUICK
        with_kernels += len(seeds) * (places == EVERYWHERE)
        box = Sandbox(folder, options.device)
        try:
            with box.cleanup, contextlib.redirect_stdout(io.StringIO()):
                failures, tally = check_seeds(box, seeds, places, options.compiler.resolve())
        except AssertionError as error:
            failures, tally = dict.fromkeys(seeds, f"their build or its run failed: {error}"), {}
        for seed, message in failures.items():
            print(f"seed {seed}, in {box.folder}:\n{message.rstrip()}", flush=True)
        failed += len(failures)
        total.update(tally)
        if not failures:
            shutil.rmtree(folder)
    shutil.rmtree(root / "cache" if failed else root, ignore_errors=True)
    print(
        f"{options.count - failed} of {options.count} programs agree; {with_kernels} also ran as kernels."
    )
    print(
        f"Of {total['values']} values, {total['rounded']} are rounded otherwise, "
        f"and {total['uncertain']} are too uncertain to check."
    )
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
