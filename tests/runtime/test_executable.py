"""The options, files and failures of a compiled program."""

import os

import pytest

from tests.support import COPY, MILLRACE, one_filter, pack
from tests.support.compare import assert_same

NUMBERS = pack("int", range(100))
COPIED = pack("int", range(1, 101))

TWO_READERS = """
void->void pipeline Sum {
    add splitjoin {
        split roundrobin(0);
        add FileReader<int>("a.bin");
        add FileReader<int>("b.bin");
        join roundrobin;
    }
    add int->int filter { work pop 2 push 1 { push(pop() - pop()); } }
    add splitjoin {
        split duplicate;
        add FileWriter<int>("x.bin");
        add FileWriter<int>("y.bin");
        join roundrobin(0);
    }
}
"""


@pytest.fixture
def copier(box):
    box.build(COPY)
    box.write("in.bin", NUMBERS)
    box.write("out.bin", "precious")


def fails(box, words, message, status=1, **options):
    """Both the executable and the interpreter refuse, and out.bin is unharmed."""
    for command in [["./program", "--device", "best"], [MILLRACE, "program.str", "--interpret"]]:
        assert message in box.command(*command, *words, status=status, **options).stderr
        assert box.read("out.bin") == b"precious"


def test_a_large_input_is_mapped_and_left_as_it_was(box):
    box.build(one_filter("work pop 1 peek 9 push 1 { push(peek(8) + pop()); }"))
    count = 1500001
    items = pack("int", range(count))
    box.write("in.bin", items + b"xy")
    for options in [["host"], [box.device], [box.device, "--batch", "100003"]]:
        assert "2 bytes that are short of an item" in box.run("--device", *options).stderr
        assert_same(box.read("out.bin"), pack("int", range(8, 2 * count - 8, 2)))
    assert_same(box.read("in.bin"), items + b"xy")
    for skipped in [3, 1024, 1 << 19]:
        with open(box.folder / "in.bin", "rb", buffering=0) as file:
            file.seek(4 * skipped)
            box.run("--input", "-", stdin=file)
        assert_same(box.read("out.bin"), pack("int", range(8 + 2 * skipped, 2 * count - 8, 2)))


def test_iterations(box):
    box.build(COPY, "-i", "7")
    box.write("in.bin", NUMBERS)
    for words, count in [([], 7), (["-i", "0"], 0), (["-i3"], 3), (["-i", "1000"], 100)]:
        box.run(*words)
        assert box.read("out.bin") == COPIED[: 4 * count]


def test_standard_streams(box, copier):
    assert box.run("--input", "-", "--output", "-", input=NUMBERS).stdout == COPIED
    assert box.read("out.bin") == b"precious"


def test_trailing_bytes(box, copier):
    box.write("in.bin", NUMBERS + b"ab")
    assert "in.bin ends with 2 bytes" in box.run().stderr
    assert box.read("out.bin") == COPIED


def test_missing_input(box, copier):
    fails(box, ["--input", "absent.bin"], "cannot read absent.bin: No such file")
    fails(box, ["--input", "."], "cannot read .: Is a directory")


def test_output_is_input(box, copier):
    os.link(box.folder / "in.bin", box.folder / "hard.bin")
    os.symlink("in.bin", box.folder / "soft.bin")
    for path in ["in.bin", "./in.bin", "hard.bin", "soft.bin"]:
        fails(box, ["--output", path], f"the output {path} is the same file as the input in.bin")
    fails(box, ["--stats=in.bin"], "is the same file as the input in.bin")
    with open(box.folder / "in.bin", "ab") as appended:
        fails(box, ["--output", "-"], "is the same file as the input", stdout=appended)
    assert box.read("in.bin") == NUMBERS


def test_full_disk(box, copier):
    fails(box, ["--output", "/dev/full"], "cannot write /dev/full: No space left on device")
    box.build("void->void filter Top { work { println(1); } }")
    with open("/dev/full", "wb") as full:
        fails(box, [], "cannot write standard output: No space left on device", stdout=full)


def test_wrong_usage(box, copier):
    fails(box, ["-i", "-1"], "-i takes a whole number", status=2)
    fails(box, ["--batch", "0"], "--batch takes a whole number of at least 1", status=2)
    fails(box, ["--batch", "9999999999"], "--batch can be at most", status=2)
    assert "--device takes" in box.run("--device", "abacus", status=2).stderr
    fails(box, ["--unknown"], "--help", status=2)


def test_several_files(box):
    box.build(TWO_READERS)
    box.write("a.bin", pack("int", [5, 7, 9]))
    box.write("c.bin", pack("int", [1, 2]))
    box.write("out.bin", "precious")
    fails(box, ["--input", "c.bin"], "name one, as in --input 'b.bin=PATH'", status=2)
    replaced = ["--input", "b.bin=c.bin"]
    fails(box, [*replaced, "--output", "x.bin=out.bin", "--output", "y.bin=no/y"], "no/y")
    fails(box, [*replaced, "--output", "y.bin=x.bin"], "the same file as the output x.bin")
    assert not (box.folder / "x.bin").exists()
    box.run(*replaced)
    assert box.items("int", "y.bin") == [4, 5]


def test_no_platform(box, copier):
    (box.folder / "none").mkdir()
    bare = {"OCL_ICD_VENDORS": str(box.folder / "none")}
    assert "no OpenCL platform" in box.run("--device", box.device, env=bare, status=1).stderr
    assert box.read("out.bin") == b"precious"
    box.compile("-o", "program", env=bare)
    assert box.run("--stats=stats.json", env=bare).stderr == ""
    assert box.read("out.bin") == COPIED
    assert box.launches(on_host=True) > 0


def test_device_by_number(box, copier):
    assert "no OpenCL device '99'" in box.run("--device", "99", status=1).stderr
    number = box.millrace("--devices").stdout.split()[0].decode()
    box.run("--device", number, "--stats=stats.json")
    assert box.read("out.bin") == COPIED
    assert box.launches() > 0


@pytest.mark.pocl
def test_stats(box, copier):
    box.run("--device", "cpu", "--batch", "30", "--stats=stats.json")
    stats = box.stats()
    counts = [stats[key] for key in ["version", "iterations", "items_in", "items_out", "joules"]]
    assert counts == [1, 100, 100, 100, None]
    assert min(stats["startup_seconds"], stats["steady_seconds"]) > 0
    shares = {device["kind"]: device["iterations"] for device in stats["devices"]}
    assert shares == {"host": 0, "cpu": 100}
    assert [(k["partition"], k["launches"]) for k in stats["kernels"]] == [(1, 4)]
    assert "100 items in, 100 out" in box.run("--stats").stderr


def test_kernel_cache(box, copier):
    own = {"XDG_CACHE_HOME": str(box.folder / "cache")}
    box.run("--device", box.device, env=own)
    (entry,) = (box.folder / "cache" / "millrace").iterdir()
    stored = entry.stat().st_ino
    box.run("--device", box.device, env=own)
    assert entry.stat().st_ino == stored
    damaged = entry.read_bytes()[:-100] + bytes(range(100))
    entry.write_bytes(damaged)
    assert box.run("--device", box.device, env=own).stderr == ""
    assert box.read("out.bin") == COPIED
    assert entry.read_bytes() != damaged


def test_memory_is_bounded(box, copier):
    box.run("--device", box.device)
    peaks = []
    for megabytes in [50, 500]:
        with open(box.folder / "in.bin", "wb") as sparse:
            sparse.truncate(megabytes << 20)
        words = ["./program", "--device", box.device, "--output", "/dev/null"]
        # A child's peak starts at its parent's, so a small process must stand between.
        done = box.command("time", "--format=%M", *words)
        peaks.append(int(done.stderr.split()[-1]) >> 10)
    assert peaks[1] < min(512, peaks[0] + 16)


def test_fault_with_open_pipe(box):
    box.build(COPY.replace("pop() + 1", "1 / pop()"))
    process = box.start("./program", "--input", "-", "--batch", "2")
    process.send(pack("int", [1, 0, 1]))
    assert process.wait() == 1
    assert "note: in Copy/filter@4[1]" in process.finish(1)


def test_device_with_its_own_memory(box):
    """Oclgrind takes the copying path, and checks every access and call."""
    source = one_filter("work pop 1 peek 3 push 1 { push(peek(2) + pop()); }")
    box.build(source, "--profile", "generic-gpu")
    box.write("in.bin", NUMBERS)
    checks = ["oclgrind", "--check-api", "--data-races", "--log", "findings.log"]
    box.command(*checks, "./program", "--device", "0", "--batch", "40", "--stats=stats.json")
    assert box.items("int") == list(range(2, 198, 2))
    assert box.launches() == 3
    assert box.read("findings.log") == b""
