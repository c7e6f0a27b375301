"""--mpi, on local ranks."""

import os
import re
import signal
from pathlib import Path

import pytest

from tests.devices.sharing import (
    DIVIDES,
    DYNAMIC,
    ENDLESS,
    check_output,
    each_kind_of_range,
    interpret_wanted,
    prepare,
    ranges,
    shares,
    two_devices,
    users,
)
from tests.support import COPY, mpirun, pack
from tests.support.compare import assert_same
from tests.support.sandbox import polling

TWO_FILES = """
void->void pipeline Two {
    add void->int splitjoin {
        split roundrobin(0);
        add FileReader<int>("in.bin");
        add FileReader<int>("short.bin");
        join roundrobin(3, 1);
    }
    add int->void splitjoin {
        split duplicate;
        add pipeline {
            add int->int filter { work pop 2 peek 30 push 1 { push(peek(29) - pop() * pop()); } }
            add FileWriter<int>("out.bin");
        }
        add FileWriter<int>("copy.bin");
        join roundrobin(0);
    }
}
"""

pytestmark = two_devices


def launch(box, ranks, *options, env=None, **more):
    """`env` is for the ranks alone."""
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    words = [*mpirun(ranks), "env", *settings, "./program"]
    return box.command(*words, "--stats=stats.json", *options, **more)


def ranks_used(box):
    return sorted({rank for _, rank in users(box)})


@each_kind_of_range
def test_ranks_share_the_work(box, source):
    prepare(box, source, "--mpi", "--strict-float")
    for ranks, device in [(1, "auto"), (2, "all"), (3, "cpu"), (5, "host")]:
        assert launch(box, ranks, "--device", device, "--batch", "53").stderr == ""
        check_output(box)
        assert len(ranks_used(box)) >= min(ranks, 2)
        assert box.stats()["items_out"] == len(box.read("out.bin")) // 4
    interpret_wanted(box, "-i", "1001")
    launch(box, 3, "-i", "1001")
    check_output(box)
    assert box.stats()["iterations"] == 1001
    assert list(box.folder.glob("*partial*")) == []


ONE_CALLER_AT_A_TIME = """
#include <mpi.h>
int MPI_Init_thread(int *count, char ***words, int wanted, int *given) {
    if (wanted != MPI_THREAD_SERIALIZED) __builtin_abort();
    return PMPI_Init_thread(count, words, wanted, given);
}
"""


@pytest.mark.unsanitized
def test_no_more_threading_is_asked_for_than_is_needed(box):
    """Open MPI drops a UCX that was built without threads, if it is asked for more."""
    prepare(box, ranges(), "--mpi")
    box.write("strict.c", ONE_CALLER_AT_A_TIME)
    box.command("mpicc", "-shared", "-fPIC", "strict.c", "-o", "strict.so")
    launch(box, 2, "--device", "host", env={"LD_PRELOAD": box.folder / "strict.so"})
    check_output(box)


def test_short_inputs_and_odd_names(box):
    prepare(box, ranges(), "--mpi")
    whole = box.read("in.bin")
    name = "ufs:a b é.bin"
    for length in [0, 4 * 61, 4 * 200 + 3]:
        box.write("in.bin", whole[:length])
        warning = interpret_wanted(box).stderr.partition(":")[2]
        done = launch(box, 3, "--device", "host", "--output", name)
        assert done.stderr.partition(":")[2] == warning
        check_output(box, name)


def test_narrow_files_and_recordings_are_shared(box):
    prepare(box, ranges("float"), "--mpi", "--strict-float", "--profile", "generic-gpu")
    box.interpret("--input-format=u8", "--output=in.sigmf-data", "--output-format=s16")
    for options, output in [
        (["--input-format=cu8", "--output-format=s16"], "out.bin"),
        (["--input=in.sigmf-meta", "--output-format=s8"], "out.sigmf-data"),
    ]:
        options += ["--output", output]
        warning = box.interpret(*options).stderr.partition(":")[2]
        wanted = {path: path.read_bytes() for path in box.folder.glob("out.*")}
        for device in ["host", "1"]:
            done = launch(box, 3, *options, "--device", device, "--batch", "53")
            assert done.stderr.partition(":")[2] == warning
            for path, data in wanted.items():
                assert_same(path.read_bytes(), data)
            # Only a rank that has files of its own lists its host as the reader of them.
            assert [shares(box)["host", rank]["plan"] for rank in range(3)] == ["host"] * 3
            assert len(ranks_used(box)) > 1


def test_several_files(box):
    box.write("in.bin", pack("int", range(90001)))
    box.write("short.bin", pack("int", range(-20002, 0)))
    box.build(TWO_FILES, "--mpi")
    box.interpret()
    wanted = [box.read(name) for name in ["out.bin", "copy.bin"]]
    os.rename(box.folder / "copy.bin", box.folder / "target.bin")
    os.symlink("target.bin", box.folder / "copy.bin")
    launch(box, 3, "--device", "host", "--batch", "100")
    for name, data in zip(["out.bin", "target.bin"], wanted, strict=True):
        assert_same(box.read(name), data)
    assert (box.folder / "copy.bin").is_symlink()


def test_pipes_stay_with_one_rank(box):
    prepare(box, ranges(), "--mpi")
    # Open MPI 4.1 can crash while it forwards standard input.
    os.mkfifo(box.folder / "pipe")
    box.start("cp", "in.bin", "pipe")
    words = ["--input", "pipe", "--output", "-", "--batch", "53", "--device", "host"]
    box.write("out.bin", launch(box, 3, *words).stdout)
    check_output(box)
    assert ranks_used(box) == [0, 1, 2]


def test_ranks_share_what_comes_before_a_dynamic_rate(box):
    prepare(box, ranges(middle=DYNAMIC), "--mpi")
    assert launch(box, 2, "--device", "host", "--batch", "50").stderr == ""
    check_output(box)
    assert [device["iterations"] > 0 for device in box.stats()["devices"]] == [True, True]


def test_the_first_fault_is_reported_once(box):
    prepare(box, DIVIDES, "--mpi")
    box.write("in.bin", pack("int", [*range(1, 30000), *[0, 5] * 30000]))
    wanted = interpret_wanted(box, status=1).stderr
    done = launch(box, 3, "--device", "host", "--batch", "500", status=1)
    assert done.stderr == wanted
    check_output(box)
    done = launch(box, 3, "--device", "host", "--batch", "500", "--output", "-", status=1)
    assert (done.stderr, done.stdout) == (wanted, box.read("wanted.bin"))


def test_mistakes_are_reported_once(box):
    prepare(box, COPY, "--mpi", length=9)
    box.write("out.bin", "precious")
    for options, status, phrase in [
        (["--batch", "x"], 2, "--batch takes"),
        (["--input", "absent.bin"], 1, "cannot read absent.bin"),
        (["--device", "9"], 1, "no OpenCL device '9'"),
    ]:
        assert re.search(rf"\A.*{phrase}.*\n\Z", launch(box, 3, *options, status=status).stderr)
    assert box.read("out.bin") == b"precious"


def test_device_failures(box, meddle):
    prepare(box, ranges(), "--mpi")
    broken = meddle(fail="flush", after=4, **{"with": "basic"})
    for output in ["out.bin", "-"]:
        words = ["--batch", "53", "--output", output, "--device"]
        done = launch(box, 2, *words, "0,0", env=broken)
        assert re.search(r"\A(.*warning: basic.*done elsewhere\n){1,2}\Z", done.stderr)
        assert_same(done.stdout or box.read("out.bin"), box.read("wanted.bin"))
        done = launch(box, 2, *words, "0", env=broken, status=1)
        assert re.search(r"\A.*error: basic.*OpenCL error -5\n\Z", done.stderr)
        written = done.stdout if output == "-" else box.read("out.bin")
        assert box.read("wanted.bin").startswith(written)


def test_ranks_do_not_share_a_gpu(box, meddle):
    prepare(box, ranges(), "--mpi")
    for output in ["out.bin", "-"]:
        words = ["--device", "gpu", "--batch", "53", "--output", output]
        done = launch(box, 3, *words, env=meddle(gpu=1))
        assert_same(done.stdout or box.read("out.bin"), box.read("wanted.bin"))
        assert users(box) == [("basic", 0), ("pthread", 1)]
        assert shares(box)["basic", 2]["reason"] == "another rank has it"


def test_a_killed_rank_ends_the_job(box):
    box.build(ENDLESS, "--mpi")
    job = box.start(*mpirun(3), "./program", "--device", "host")
    for _ in polling("the first output"):
        assert job.poll() is None
        if any(path.stat().st_size for path in box.folder.glob("out.bin.partial-*")):
            break
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    os.kill(int(children[-1]), signal.SIGKILL)
    assert job.wait() != 0
    assert not (box.folder / "out.bin").exists()


def test_other_executables_do_not_link_mpi(box):
    for flags in [[], ["--mpi"]]:
        box.build(COPY, *flags)
        assert (b"libmpi" in box.command("ldd", "program").stdout) == bool(flags)
