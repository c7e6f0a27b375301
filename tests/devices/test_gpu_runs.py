"""GPU plans, run by the suite's device and by Oclgrind, which is too slow for sanitizers."""

import os
import re

import pytest

from tests.support import (
    COPY,
    IS_THOROUGH,
    SOURCES,
    between_files,
    cases,
    fed_sample,
    pack,
    sample,
    shipped,
)
from tests.support.compare import assert_agrees, assert_same

CHECKS = ["--data-races", "--uniform-writes", "--uninitialized", "--check-api"]
# Oclgrind's optimiser takes wide loads apart, since they gain nothing there.
AS_WRITTEN = ["--build-options", "-cl-opt-disable"]

# A twiddle that is updated step by step, a value that passes between loops, and a window.
LARGE = """
void->void pipeline Large {
    add FileReader<int>("in.bin");
    add int->int filter {
        work pop SIZE peek SIZE + 5 push SIZE {
            int[SIZE] turned;
            int turn = 1;
            for (int i = 0; i < SIZE; i++) { turned[i] = turn * peek(i + 5); turn = turn * 3 + 1; }
            int gain = turned[1];
            for (int i = 0; i < SIZE; i++) push(gain * turned[SIZE - 1 - i] + pop());
        }
    }
    add FileWriter<int>("out.bin");
}
"""

# After the division faults, the second filter would never finish with the value that it gets.
SPINS = """
void->void pipeline Spins {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 push 1 { push(2 * (60 / pop())); } }
    add int->int filter {
        work pop 1 peek 2 push 1 {
            int x = peek(1);
            while (x == 120) x = x | peek(0) & 8;
            push(x);
            pop();
        }
    }
    add FileWriter<int>("out.bin");
}
"""


def simulate(box, *words, status=0):
    """Oclgrind's findings leave its exit status alone, and its crashes leave its log empty."""
    words = ["--log", "findings.log", *words, "--device", "0", "--stats=stats.json"]
    done = box.command("oclgrind", *words, status=status)
    assert box.read("findings.log").decode() == ""
    assert box.launches() > 0
    return done.stdout.decode()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            path.stem, marks=[pytest.mark.thorough] * (path.stem in ("fm", "hopper", "morse"))
        )
        for path in sorted(SOURCES.glob("samples/*.str"))
    ],
)
def test_sample(box, name):
    count = {"fm": "1", "fir": "3", "hopper": "3"}.get(name, "40")
    box.build(sample(name), "--profile", "generic-gpu")
    box.write("printed", simulate(box, *CHECKS, "./program", "-i", count))
    assert_agrees(box, ["printed"], "-i", count)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "name, iterations",
    cases({"fir": ("fir", 6), "fft": ("fft", 192), "sort": ("sort", 8192)}, ["fir", "sort"]),
)
def test_traffic(box, name, iterations):
    flags = ["--profile", "generic-gpu"]
    (kernel,) = (p for p in box.graph(fed_sample(name), *flags)["partitions"] if "W" in p)
    box.build(fed_sample(name), *flags)
    box.write("in.bin", bytes(1 << 20))
    # The shared cache may hold the same kernel as another test's Oclgrind optimised it.
    box.environment["XDG_CACHE_HOME"] = str(box.folder / "cache")
    run = ["./program", "-i", iterations, "--batch", iterations]
    counts = simulate(box, "--inst-counts", *AS_WRITTEN, *run)
    rows = re.findall(r"(\d+) - (?:load|store) global \((\d+) bytes", counts)
    accesses, moved = (sum(map(int, column)) for column in zip(*rows, strict=True))
    least = kernel["bytes_per_iteration"] * iterations
    assert least <= moved <= 1.5 * least, f"{moved} bytes for {least}"
    in_quads = (moved - 4 * accesses) * 16 / 12
    assert in_quads > 0.95 * least


@pytest.mark.parametrize("skipped", range(4) if IS_THOROUGH else [0, 3])
def test_tiles_start_and_end_anywhere_in_a_quad(box, skipped):
    """At -O0 each filter is a kernel. They are threads with and without strips, and tiles with
    windows, with gaps, and with a map for their output."""
    skip = f"prework pop {skipped} {{ for (int i = 0; i < {skipped}; i++) pop(); }}"
    bodies = [
        f"{skip} work pop 1 push 1 {{ push(pop() + 1); }}",
        "work pop 3 push 5 { for (int i = 0; i < 5; i++) push(peek(i % 3) + i); pop(); pop(); pop(); }",
        f"work pop 2 peek {7 + skipped} push 1 {{ push(peek({6 + skipped}) - pop() + 3 * pop()); }}",
        "work pop 64 push 64 { for (int i = 0; i < 64; i++) push(peek(i ^ 21) + i); "
        "for (int i = 0; i < 64; i++) pop(); }",
        "work pop 4 push 4 { push(peek(3)); push(peek(2)); push(pop()); push(pop()); pop(); pop(); }",
    ]
    source = between_files(" ".join(f"add int->int filter {{ {body} }}" for body in bodies))
    box.write("in.bin", pack("int", [i * i % 1009 for i in range(1500)]))
    box.interpret("--output", "wanted.bin", source=source)
    box.build(source, "--profile", "generic-gpu", "-O0" if skipped % 2 else "-O2")
    box.run("--device", box.device, "--batch", 3)
    assert box.read("out.bin") == box.read("wanted.bin")
    simulate(box, *CHECKS, *AS_WRITTEN, "./program")
    assert box.read("out.bin") == box.read("wanted.bin")


@pytest.mark.parametrize(
    "size, phrase", [(1000, "the loops of 1 shared"), (5000, "in global scratch")]
)
def test_large_loops_are_shared(box, size, phrase):
    source = LARGE.replace("SIZE", str(size))
    assert phrase in box.graph(source, "--profile", "generic-gpu")["partitions"][1]["reason"]
    box.write("in.bin", pack("int", range(5 * size + 9)))
    box.interpret("--output", "wanted.bin")
    box.build(source, "--profile", "generic-gpu")
    simulate(box, *CHECKS, "./program")
    assert box.read("out.bin") == box.read("wanted.bin")


def test_a_fault_stops_the_loops_of_other_work_items(box):
    box.write("in.bin", pack("int", [2] * 40 + [0] + [2] * 40))
    for flags in [[], ["-O0"]]:
        box.build(SPINS, "--profile", "generic-gpu", *flags)
        done = box.run("--device", box.device, status=1)
        assert "division by zero" in done.stderr
        assert box.items("int") == [60] * 39
        simulate(box, *CHECKS, "./program", status=1)


def test_batches_in_flight_keep_their_order(box):
    source = COPY.replace(
        "pop 1 push 1 { push(pop() + 1)", "pop 1 peek 9 push 1 { push(peek(8) + pop())"
    )
    box.build(source, "--profile", "generic-gpu")
    box.write("in.bin", pack("int", range(1000008)))
    for batch in [[], ["--batch", "5000"]]:
        box.run("--device", box.device, "--stats=stats.json", *batch)
        assert_same(box.read("out.bin"), pack("int", range(8, 2000008, 2)))
        # Without --batch, the first batches are shorter than the longest.
        assert box.launches() > (199 if batch else -(-1000000 // box.stats()["batch"]))


@pytest.mark.pocl
def test_a_plan_that_does_not_fit_falls_back(box):
    small = shipped("generic-gpu")
    small |= {"name": "small", "local_memory_bytes": 8192, "max_work_group_size": 64}
    box.write("small.json", small)
    box.build(sample("fft"), "-O1", "--profile", "nvidia-h100", "--profile", "small.json")
    run = ["./program", "-i", "1", "--stats=stats.json"]
    for words, need in [
        (["oclgrind", *run, "--device", "0"], "bytes of local memory, of 32768"),
        (["env", "POCL_MAX_WORK_GROUP_SIZE=64", *run, "--device", "cpu"], "in a group, of 64"),
    ]:
        done = box.command(*words)
        assert re.search(f"the plan for nvidia-h100 does not fit .*{need}", done.stderr)
        assert done.stdout == b"bin 10 amplitude 1.000000\n"
        assert box.launches() > 0
    narrow = {"POCL_MAX_WORK_GROUP_SIZE": "8"}
    assert "running on the host" in box.command(*run, "--device", "all", env=narrow).stderr
    assert "no plan runs" in box.command(*run, "--device", "cpu", env=narrow, status=1).stderr


def test_an_unregistered_driver_is_mentioned(box):
    box.write("empty.c", "int nothing;")
    box.command("cc", "-shared", "empty.c", "-o", "libnvidia-opencl.so.1")
    found = {"LD_LIBRARY_PATH": str(box.folder)}
    registered = os.path.exists("/etc/OpenCL/vendors/nvidia.icd")
    done = box.millrace("--devices", env=found)
    is_hidden = b" gpu " not in done.stdout and not registered
    assert ("FOLDER/nvidia.icd and set OCL_ICD_VENDORS=FOLDER/" in done.stderr) == is_hidden
    found["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors"
    assert box.millrace("--devices", env=found).stderr == ""
