"""Compares compiled random programs with the reference interpreter.

A seed decides the program, the compiler's options, the inputs and the runs, so it alone reproduces
a failure. A failed test shows the commands that ran, and keeps its folder.
"""

import math
import random
from dataclasses import dataclass

import numpy as np

from tests.random.generator import Program, generate
from tests.random.signals import hostile_signal
from tests.support import MILLRACE, OCLGRIND, SOURCES, mpirun, pack, shipped
from tests.support.compare import assert_agrees, assert_same

SHIPPED = sorted(path.stem for path in SOURCES.glob("profiles/*.json"))
EDGE_INTEGERS = [0, 1, -1, 2**31 - 1, -(2**31), 32, 255]
EDGE_FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 3e9, -3e9, 1e-40, math.inf, -math.inf, math.nan]
EDGES = {
    "int": EDGE_INTEGERS,
    "float": EDGE_FLOATS,
    "long": [*EDGE_INTEGERS, 2**32, 2**53 + 1, 2**63 - 1, -(2**63)],
    "double": [*EDGE_FLOATS, 1e300, 1e-310, 2.0**63],
}
DTYPES = {"int": "<i4", "float": "<f4", "long": "<i8", "double": "<f8"}
# With this many iterations, a kernel must have had work beyond start-up.
ENOUGH_ITERATIONS = 8


@dataclass
class Outcome:
    status: int
    printed: bytes
    message: str
    items: list[int] | list[float]


def observe(box, command: list[str], program: Program) -> Outcome:
    output = box.folder / "output.bin"
    output.unlink(missing_ok=True)
    done = box.command(*command, status=None)
    data = output.read_bytes() if output.exists() else b""
    if "--output-format" in command:
        items = list(data)
    else:
        numbers = np.frombuffer(data, DTYPES[program.output_type])
        # IEEE leaves the sign and the payload of a NaN open.
        items = np.where(np.isnan(numbers), -1, numbers.view(f"<i{numbers.itemsize}")).tolist()
    return Outcome(done.returncode, done.stdout, first_message(done.stderr), items)


def first_message(errors: str) -> str:
    """Skips warnings about the source, which the interpreter gives and an executable cannot."""
    lines = (line for line in errors.splitlines() if line and not line[0].isspace())
    return next((line for line in lines if ": warning: " not in line), "")


def check_outcome(expected: Outcome, actual: Outcome, on_demand: bool) -> None:
    # A plan may pass over a fault if that gives nothing more, as when the input ends just after it.
    if (expected.status, actual.status, actual.message) != (1, 0, ""):
        assert (actual.status, actual.message) == (expected.status, expected.message)
    assert_same(actual.items, expected.items)
    # By the time of a fault, the filters before a dynamic rate may have run any distance ahead.
    has_run_ahead = on_demand and expected.status == 1
    end = min(len(actual.printed), len(expected.printed)) if has_run_ahead else None
    assert_same(actual.printed[:end], expected.printed[:end])


def make_input(chooser: random.Random, program: Program, length: int) -> bytes:
    if not program.is_exact:
        return pack("float", hostile_signal(chooser, length))
    scalar = program.input_type
    half = 2**63 if scalar == "long" else 2**31
    share_of_edges = chooser.choice([0.0, 0.002, 0.05])

    def item():
        if chooser.random() < share_of_edges:
            return chooser.choice(EDGES[scalar])
        if scalar in ("float", "double"):
            return chooser.uniform(-4, 4)
        return chooser.choice([chooser.randint(-100, 100), chooser.randrange(-half, half)])

    return np.array([item() for _ in range(length)], DTYPES[scalar]).tobytes()


def vary_profile(chooser: random.Random, kind: str) -> dict:
    profile = shipped(f"generic-{kind}") | {"name": "varied"}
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


def choose_options(box, chooser: random.Random, profile: str) -> list[str]:
    options = ["--strict-float", chooser.choice(["-O0", "-O1", "-O2", "-O2", "-O2", "-O2"])]
    options.append("--movers=" + chooser.choice(["auto", "auto", "always"]))
    profile = profile or chooser.choice(["this machine", "shipped", *["cpu", "gpu"] * 2])
    if profile == "this machine":
        return options
    if profile == "shipped":
        profile = chooser.choice(SHIPPED)
    elif profile in ("cpu", "gpu"):
        box.write("profile.json", vary_profile(chooser, profile))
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
    settings = ",".join(f"{name}={chooser.choice(knobs[name])}" for name in names)
    return [f"--knobs={settings}"] if names else []


def check_launches(box, plan: dict) -> None:
    """Guards against passing only because everything ran filter by filter."""
    starts = [part["first_iteration"] for part in plan["partitions"] if part["shape"] != "host"]
    if starts and box.stats()["iterations"] >= min(starts) + ENOUGH_ITERATIONS:
        assert box.launches() > 0


def check_seed(box, seed: int, profile="", write=generate, oclgrind=False, ranks=0) -> None:
    """`profile` is a shipped one, "cpu" or "gpu" for a random one of that kind, or "" for any."""
    program, chooser = write(seed), random.Random(f"runs {seed}")
    options = choose_options(box, chooser, profile)
    if not program.is_exact:
        options[:2] = []
    options += choose_knobs(random.Random(program.source))
    plan = box.graph(program.source, *options)
    box.build(program.source, *options, *["--mpi"] * bool(ranks))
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
        box.environment["MILLRACE_THREADS"] = str([3, 1, 2, 8][(seed + number) % 4])
        name = f"input-{number}.bin"
        box.write(name, make_input(chooser, program, length))
        common = ["--input", name] + (["-i", str(iterations)] if iterations else [])
        for option in ["--input-format", "--output-format"] if number == narrow else []:
            common += [option, chooser.choice(["s16", "s8", "u8"])]
        expected = observe(box, [MILLRACE, "program.str", "--interpret", *common], program)
        assert expected.status in ([0, 1] if program.may_fault else [0]), expected.message
        batches = [None, 1, 2, 7] if program.is_exact else [None, 13, 200, 777]
        runs = [("host", chooser.choice(batches))]
        runs += [(box.device, size) for size in chooser.sample(batches, 4 if number == 0 else 1)]
        if oclgrind:
            device = "cpu" if has_groups else box.device
            runs = [(device, chooser.choice([None, 50]))] * (number in (0, 5))
        if ranks:
            devices = ["host", box.device, f"host,{box.device}"]
            runs = [(chooser.choice(devices), chooser.choice(batches))]
        for device, batch in runs:
            command = ["./program", *common, "--device", device, "--stats=stats.json"]
            command += ["--batch", str(batch)] if batch else []
            if oclgrind and has_groups:
                command = [*OCLGRIND, "--log", "findings.log", *command]
            actual = observe(box, [*mpirun(ranks), *command] if ranks else command, program)
            if oclgrind and has_groups:
                assert box.read("findings.log").decode() == ""
            if program.is_exact:
                check_outcome(expected, actual, program.on_demand)
            else:
                assert actual.status == 0, actual.message
                assert_agrees(box, ["output.bin"], *common)
            # On demand, the count of iterations says nothing of the parts before the sink's.
            if device != "host" and actual.status == 0 and not (program.on_demand or ranks):
                check_launches(box, plan)
