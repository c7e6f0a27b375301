"""The cache of objects and executables."""

import os
import shutil

import pytest

from tests.support import COPY, MILLRACE, pack

# Plain cc cannot link a sanitized run time.
pytestmark = pytest.mark.unsanitized


@pytest.fixture
def build(box):
    """Builds with a cache of the test's own, and gives the C files that had to be compiled."""
    box.write("logging-cc", '#!/bin/sh\necho "$@" >>"$0.log"\nexec cc "$@"\n')
    (box.folder / "logging-cc").chmod(0o755)
    box.environment["CC"] = str(box.folder / "logging-cc")
    box.environment["XDG_CACHE_HOME"] = str(box.folder / "cache")
    box.write("in.bin", pack("int", range(100)))

    def build_and_run(source, *flags):
        box.write("logging-cc.log", "")
        box.compile("--run", *flags, source=source)
        commands = [line.split() for line in box.read("logging-cc.log").decode().splitlines()]
        return sorted(words[-1] if "-c" in words else "link" for words in commands)

    return build_and_run


def entries(box):
    return sorted((box.folder / "cache" / "millrace").iterdir())


def test_only_what_has_changed_is_built(box, build):
    assert build(COPY) == ["kernels.c", "link", "plans.c", "program.c"]
    assert build(COPY) == []
    assert box.items("int") == list(range(1, 101))
    assert build(COPY, "--knobs=batch=7") == ["link", "plans.c"]
    for entry in entries(box):
        entry.write_bytes(entry.read_bytes()[:-1] + b"\xff")
    assert len(build(COPY)) == 4
    assert box.items("int") == list(range(1, 101))


def test_long_tables_and_native_code_count(box, build):
    table = "int[20000] t; init { for (int i = 0; i < 20000; i++) t[i] = i * i + LAST; } work"
    source = "native Tools { int twice(int x); }" + COPY.replace("work", table)
    source = source.replace("pop() + 1", "Tools.twice(t[pop()])")
    for last, factor in [(1, 2), (2, 2), (2, 3)]:
        box.write("native.c", f"int twice(int x) {{ return {factor} * x; }}")
        build(source.replace("LAST", str(last)), "native.c")
        assert box.items("int") == [factor * (i * i + last) for i in range(100)]


def test_an_unchanged_run_notices_every_change(box, build):
    source = "import offset;" + COPY.replace("Copy {", "Copy(int k) {").replace("+ 1", "+ k")
    source = source.replace("add FileWriter", "add Offset(); add FileWriter")
    for k, offset in [(1, 10), (1, 10), (2, 10), (2, 20)]:
        work = f"work pop 1 push 1 {{ push(pop() + {offset}); }}"
        box.write("offset.str", f"int->int filter Offset {{ {work} }}")
        build(source, f"-Dk={k}")
        assert box.items("int") == list(range(k + offset, k + offset + 100))


def test_it_is_bounded_and_shared_safely(box, build):
    folder = box.folder / "cache" / "millrace"
    folder.mkdir(parents=True)
    old, newer, other = (folder / name for name in ["0" * 16 + ".kernels", "1" * 16 + ".x", "mine"])
    for age, path in enumerate([newer, old, other], 1):
        with open(path, "wb") as sparse:
            sparse.truncate(200 << 20)
        os.utime(path, (1e9 - age, 1e9 - age))
    box.write("program.str", COPY)
    racers = [box.start(MILLRACE, "program.str", "-o", name) for name in "ab"]
    assert [racer.finish() for racer in racers] == ["", ""]
    assert [path.exists() for path in [old, newer, other]] == [False, True, True]
    assert build(COPY) == []
    shutil.rmtree(folder)
    folder.touch()
    assert len(build(COPY)) == 4
    assert box.items("int") == list(range(1, 101))
