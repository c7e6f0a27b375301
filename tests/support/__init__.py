"""Paths, programs and commands that tests of several subjects use."""

import json
import os
import re
import struct
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MILLRACE_BUILD", SOURCES / "build")).resolve()
MILLRACE = BUILD / "millrace"
GPU_PROFILES = sorted({path.stem for path in SOURCES.glob("profiles/*.json")} - {"generic-cpu"})
# Where many cases are alike, CI has time for only some.
IS_THOROUGH = "TEST_THOROUGH" in os.environ

# A work-group's barriers order nothing on a CPU, so only a simulator can find a race.
OCLGRIND = ["oclgrind", "--data-races", "--uniform-writes", "--uninitialized", "--check-api"]
OCLGRIND += ["--local-mem-size", "65536", "--num-threads", "1"]
# Its check of uninitialised values stops at an instruction that optimised divisions leave.
OCLGRIND += ["--build-options", "-cl-opt-disable"]

COPY = """
void->void pipeline Copy {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 push 1 { push(pop() + 1); } }
    add FileWriter<int>("out.bin");
}
"""

# Kernels compute past the ends of the input. This shows if any of that reaches a result.
NAN_FOR_ZERO = "add float->float filter { work pop 1 push 1 { float x = pop(); push(x / x * x); } }"


def cases(named, thorough=()):
    """For parametrize: a dictionary's tuples by their names, some only for the thorough run."""
    return [
        pytest.param(*case, id=name, marks=[pytest.mark.thorough] * (name in thorough))
        for name, case in named.items()
    ]


def between_files(statements, kind="int"):
    files = f'add FileReader<{kind}>("in.bin"); {statements} add FileWriter<{kind}>("out.bin");'
    return f"void->void pipeline Top {{ {files} }}"


def side_by_side(branches):
    return f"add splitjoin {{ split duplicate; {branches} join roundrobin; }}"


def one_filter(members, kind="int"):
    return between_files(f"add {kind}->{kind} filter {{ {members} }}", kind)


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


def mpirun(ranks):
    """For local ranks, with no messages of its own."""
    words = "--allow-run-as-root --quiet --oversubscribe --bind-to none"
    words += " --mca pml ob1 --mca btl self,vader --mca odls_base_sigkill_timeout 0"
    # With epoll, libevent in mpirun sometimes warns about a rank that has just left.
    return ["env", "EVENT_NOEPOLL=1", "mpirun", *words.split(), "-n", str(ranks)]
