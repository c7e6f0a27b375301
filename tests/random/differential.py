#!/usr/bin/env python3
"""Compares compiled random programs with the reference interpreter.

A seed decides the program, the compiler's options, the inputs and the runs, so it alone reproduces
a failure. The commands that ran are left in `commands.sh`, beside the program.
"""

import argparse
import json
import math
import random
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from array import array
from dataclasses import dataclass
from pathlib import Path

from generator import Program, generate
from random_linear import generate_linear

PROFILES = Path(__file__).resolve().parent.parent / "profiles"
SHIPPED = sorted(path.stem for path in PROFILES.glob("*.json"))
# A work-group's barriers order nothing on a CPU, so only a simulator can find a race.
OCLGRIND = ["oclgrind", "--data-races", "--uniform-writes", "--uninitialized", "--check-api"]
OCLGRIND += ["--local-mem-size", "65536", "--num-threads", "1"]
# Its check of uninitialised values stops at an instruction that optimised divisions leave.
OCLGRIND += ["--build-options", "-cl-opt-disable"]
TIMEOUT_SECONDS = 120
EDGE_INTEGERS = [0, 1, -1, 2**31 - 1, -(2**31), 32, 255]
EDGE_FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 3e9, -3e9, 1e-40, math.inf, -math.inf, math.nan]
# With this many iterations, a kernel must have had work beyond start-up.
ENOUGH_ITERATIONS = 8
# Where arithmetic may be reordered, as a share of the largest output or of 1.
TOLERANCE = 2e-5


@dataclass
class Setup:
    millrace: Path
    profile: str = ""
    simulates: bool = False
    is_linear: bool = False
    ranks: int = 0


@dataclass
class Outcome:
    status: int
    printed: bytes
    message: str
    items: list[int]


def mpirun(ranks: int) -> list[str]:
    """For local ranks, with no messages of its own."""
    words = "--allow-run-as-root --quiet --oversubscribe --bind-to none"
    words += " --mca pml ob1 --mca btl self,vader --mca odls_base_sigkill_timeout 0"
    # With epoll, libevent in mpirun sometimes warns about a rank that has just left.
    return ["env", "EVENT_NOEPOLL=1", "mpirun", *words.split(), "-n", str(ranks)]


def execute(command: list[str], folder: Path) -> subprocess.CompletedProcess:
    with (folder / "commands.sh").open("a") as log:
        log.write(shlex.join(command) + "\n")
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise AssertionError(f"timed out: {shlex.join(command)}") from None


def execute_successfully(command: list[str], folder: Path) -> bytes:
    result = execute(command, folder)
    if result.returncode != 0:
        errors = result.stderr.decode(errors="replace")[-1500:]
        raise AssertionError(f"status {result.returncode} from {shlex.join(command)}\n{errors}")
    return result.stdout


def observe(command: list[str], program: Program, folder: Path) -> Outcome:
    output = folder / "output.bin"
    output.unlink(missing_ok=True)
    result = execute(command, folder)
    data = output.read_bytes() if output.exists() else b""
    if "--output-format" in command:
        return Outcome(result.returncode, result.stdout, first_message(result.stderr), list(data))
    assert len(data) % 4 == 0, f"part of an item was written by {shlex.join(command)}"
    items = [item for (item,) in struct.iter_unpack("<I", data)]
    if program.output_type == "float":
        # IEEE leaves the sign and the payload of a NaN open.
        items = [0x7FC00000 if item & 0x7FFFFFFF > 0x7F800000 else item for item in items]
    return Outcome(result.returncode, result.stdout, first_message(result.stderr), items)


def first_message(errors: bytes) -> str:
    """Skips warnings about the source, which the interpreter gives and an executable cannot."""
    for line in errors.decode(errors="replace").splitlines():
        if line and not line[0].isspace() and ": warning: " not in line:
            return line
    return ""


def first_difference(expected: list, actual: list) -> str:
    counts = f"{len(actual)} for the interpreter's {len(expected)}"
    for position, (wanted, found) in enumerate(zip(expected, actual, strict=False)):
        if wanted != found:
            return f"{counts}, and number {position} is {found} instead of {wanted}"
    return counts


def describe_mismatch(expected: Outcome, actual: Outcome) -> str | None:
    if (expected.status, expected.message) != (actual.status, actual.message):
        return (
            f"status {actual.status} with {actual.message!r}, "
            f"but the interpreter gives {expected.status} with {expected.message!r}"
        )
    if expected.items != actual.items:
        words = [[f"{item:#010x}" for item in outcome.items] for outcome in (expected, actual)]
        return "output items: " + first_difference(*words)
    if expected.printed != actual.printed:
        lines = [outcome.printed.splitlines() for outcome in (expected, actual)]
        return "printed lines: " + first_difference(*lines)
    return None


def is_close(expected: Outcome, actual: Outcome) -> bool:
    if (expected.status, len(expected.items)) != (actual.status, len(actual.items)):
        return False
    wanted, found = (array("f", array("I", each.items).tobytes()) for each in (expected, actual))
    margin = TOLERANCE * max([1, *map(abs, wanted)])
    return all(abs(a - b) <= margin for a, b in zip(wanted, found, strict=True))


def fault_is_unused(expected: Outcome, actual: Outcome) -> bool:
    """Whether passing over the fault gave nothing more, as when the input ends just after it."""
    same = (expected.items, expected.printed) == (actual.items, actual.printed)
    return same and (expected.status, actual.status, actual.message) == (1, 0, "")


def make_input(chooser: random.Random, program: Program, length: int) -> bytes:
    scalar = program.input_type
    edges = EDGE_INTEGERS if scalar == "int" else EDGE_FLOATS
    share_of_edges = chooser.choice([0.0, 0.002, 0.05]) * program.is_exact

    def item():
        if chooser.random() < share_of_edges:
            return chooser.choice(edges)
        if scalar == "float":
            return chooser.uniform(-4, 4)
        return chooser.choice([chooser.randint(-100, 100), chooser.getrandbits(32) - 2**31])

    code = "i" if scalar == "int" else "f"
    return struct.pack(f"<{length}{code}", *(item() for _ in range(length)))


def vary_profile(chooser: random.Random, kind: str) -> dict:
    profile = json.loads((PROFILES / f"generic-{kind}.json").read_text())
    profile["name"] = "varied"
    profile["constant_memory_bytes"] = chooser.choice([16, 1024, 65536])
    if kind == "cpu":
        profile["warp_width"] = chooser.choice([1, 2, 4, 8, 16])
        profile["local_memory_bytes"] = chooser.choice([512, 4096, 32768, 524288])
    else:
        profile["warp_width"] = chooser.choice([1, 4, 8, 24, 32, 64])
        profile["local_memory_bytes"] = chooser.choice([16, 512, 2048, 8192, 32768])
        profile["max_work_group_size"] = chooser.choice([1, 16, 48, 64, 256])
        profile["registers_per_work_item"] = chooser.choice([16, 64, 255])
    return profile


def choose_options(chooser: random.Random, folder: Path, profile: str) -> list[str]:
    options = ["--strict-float", chooser.choice(["-O0", "-O1", "-O2", "-O2", "-O2", "-O2"])]
    options.append("--movers=" + chooser.choice(["auto", "auto", "always"]))
    profile = profile or chooser.choice(["this machine", "shipped", *["cpu", "gpu"] * 2])
    if profile == "this machine":
        return options
    if profile == "shipped":
        profile = chooser.choice(SHIPPED)
    elif profile in ("cpu", "gpu"):
        (folder / "profile.json").write_text(json.dumps(vary_profile(chooser, profile), indent=2))
        profile = "profile.json"
    return [*options, "--profile", profile]


def choose_knobs(chooser: random.Random) -> list[str]:
    knobs = {
        "room": [1, 4, 64, 4096],
        "lanes": [1, 2, 4, 16],
        "step": [1, 2, 8, 64],
        "jam": [1, 2, 16],
        "inline": ["always", "never"],
        "shape": ["thread", "tile"],
        "W": [1, 4, 64],
        "S": [1, 2, 8],
        "F": [0, 32],
        "queues": [1, 2, 4, 4],
        "batch": [3, 100],
    }
    names = chooser.sample(sorted(knobs), chooser.choice([0, 0, 2, 5]))
    return [f"--knobs={name}={chooser.choice(knobs[name])}" for name in names]


def check_launches(plan: dict, folder: Path, command: list[str]) -> None:
    """Guards against passing only because everything ran on the host."""
    statistics = json.loads((folder / "stats.json").read_text())
    starts = [part["first_iteration"] for part in plan["partitions"] if part["shape"] != "host"]
    if starts and statistics["iterations"] >= min(starts) + ENOUGH_ITERATIONS:
        launches = sum(kernel["launches"] for kernel in statistics["kernels"])
        assert launches > 0, f"no kernel was launched by {shlex.join(command)}"


def check_program(setup: Setup, program: Program, chooser: random.Random, folder: Path) -> None:
    (folder / "program.str").write_text(program.source)
    (folder / "commands.sh").write_text("")
    compiler = [str(setup.millrace.resolve()), "program.str"]
    options = choose_options(chooser, folder, setup.profile)
    if not program.is_exact:
        options[:2] = []
    options += choose_knobs(random.Random(program.source))
    plan = json.loads(execute_successfully([*compiler, *options, "--dump-graph=json"], folder))
    execute_successfully(
        [*compiler, *options, *["--mpi"] * bool(setup.ranks), "-o", "program"], folder
    )
    has_groups = any(part["shape"] in ("thread", "tile") for part in plan["partitions"])
    reader = next(node for node in plan["filters"] if node["kind"] == "reader")
    longest = min(reader["startup"] + 150 * reader["repetitions"], 5000) + chooser.randint(0, 500)
    # Filters that remember run as kernels only once they have that much behind them.
    settling = max(part["first_iteration"] for part in plan["partitions"]) * reader["repetitions"]
    longest += min(settling, 20000) + (0 if program.is_exact else 6000)
    just_started = reader["startup"] + chooser.randint(0, 3 * reader["repetitions"])
    cases = [(length, None) for length in (longest, 0, 1, just_started, chooser.randint(2, 600))]
    cases += [(longest, chooser.randint(2, 70)), (just_started, chooser.randint(1, 4))]
    # GPUs convert these formats themselves.
    narrow = len(cases) if has_groups and program.is_exact else None
    cases += [(longest // 2, None)] if narrow else []
    for number, (length, iterations) in enumerate(cases):
        name = f"input-{number}.bin"
        (folder / name).write_bytes(make_input(chooser, program, length))
        common = ["--input", name] + (["-i", str(iterations)] if iterations else [])
        for option in ["--input-format", "--output-format"] if number == narrow else []:
            common += [option, chooser.choice(["s16", "s8", "u8"])]
        expected = observe([*compiler, "--interpret", *common], program, folder)
        assert expected.status == 0 or (program.may_fault and expected.status == 1), (
            f"the interpreter gives status {expected.status} on {name}: {expected.message}"
        )
        batches = [None, 1, 2, 7] if program.is_exact else [None, 13, 200, 777]
        runs = [("host", chooser.choice(batches))]
        runs += [("cpu", batch) for batch in chooser.sample(batches, 4 if number == 0 else 1)]
        if setup.simulates:
            runs = [("cpu", chooser.choice([None, 50]))] * (number in (0, 5))
        if setup.ranks:
            runs = [(chooser.choice(["host", "cpu", "host,cpu"]), chooser.choice(batches))]
        for device, batch in runs:
            command = ["./program", *common, "--device", device, "--stats=stats.json"]
            command += ["--batch", str(batch)] if batch else []
            simulates = setup.simulates and device == "cpu" and has_groups
            if simulates:
                command = [*OCLGRIND, "--log", "findings.log", *command]
            if setup.ranks:
                command = [*mpirun(setup.ranks), *command]
            actual = observe(command, program, folder)
            if simulates:
                findings = (folder / "findings.log").read_text()
                assert not findings, (
                    f"{shlex.join(command)} ({shlex.join(options)}): {findings[:900]}"
                )
            mismatch = describe_mismatch(expected, actual)
            is_allowed = fault_is_unused if program.is_exact else is_close
            if mismatch and not is_allowed(expected, actual):
                raise AssertionError(f"{shlex.join(command)} ({shlex.join(options)}): {mismatch}")
            # On demand, the count of iterations says nothing of the parts before the sink's.
            if device == "cpu" and actual.status == 0 and not (program.on_demand or setup.ranks):
                check_launches(plan, folder, command)


def check_seed(setup: Setup, seed: int, folder: Path) -> None:
    """Raises AssertionError unless the seed's program behaves as it does on the interpreter."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        program = (generate_linear if setup.is_linear else generate)(seed)
        check_program(setup, program, random.Random(f"runs {seed}"), folder)
    except AssertionError as failure:
        raise AssertionError(f"seed {seed}: {failure}") from None


def parse_seeds(text: str) -> range:
    first, _, last = text.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text} holds no seed")
    return seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millrace", type=Path, required=True, metavar="PATH")
    parser.add_argument("--seeds", type=parse_seeds, required=True, metavar="A-B")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each failure's files here")
    parser.add_argument(
        "--profile",
        default="",
        choices=[*SHIPPED, "cpu", "gpu"],
        help="cpu and gpu are random ones",
    )
    parser.add_argument("--oclgrind", action="store_true", help="run GPU plans in the simulator")
    parser.add_argument("--linear", action="store_true", help="linear programs, not strictly")
    parser.add_argument("--ranks", type=int, default=0, help="run on so many local MPI ranks")
    arguments = parser.parse_args()
    setup = Setup(
        arguments.millrace, arguments.profile, arguments.oclgrind, arguments.linear, arguments.ranks
    )
    failed = 0
    for seed in arguments.seeds:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            try:
                check_seed(setup, seed, Path(folder))
                print(f"ok seed {seed} ({time.monotonic() - start:.1f} s)", flush=True)
            except AssertionError as failure:
                failed += 1
                print(f"FAILED {failure}", flush=True)
                if arguments.keep:
                    shutil.copytree(folder, arguments.keep / f"seed-{seed}", dirs_exist_ok=True)
    print(f"{len(arguments.seeds) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
