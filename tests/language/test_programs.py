"""Runs the programs in programs/, errors/ and the manual, whose comments say what must happen.

// iterations: N            given as -i
// in.bin: TYPE VALUE...    an input file, if its name starts with "in"; else an expected output
// prints: WORD...          all of standard output; may repeat
// warning: LINE:COLUMN: TEXT
// fault: LINE:COLUMN: TEXT     the run must end with status 1, under GPU profiles too
// error: LINE:COLUMN: TEXT     the compiler must refuse the program; may repeat
// note: LINE:COLUMN: TEXT      one of the notes that follow the errors; may repeat
// kernels: none            otherwise a kernel must have run on the device
// also: FLAG...            a further build to test; may repeat
"""

import re
from collections import defaultdict

import pytest

from tests.support import GPU_PROFILES, IS_THOROUGH, MILLRACE, SOURCES, pack
from tests.support.compare import assert_close

MANUAL = (SOURCES / "docs" / "language.md").read_text()
EXAMPLES = re.findall(r"```streamit\n(.*?)```", MANUAL, re.DOTALL)


def each_source_in(folder):
    sources = {p.stem: p.read_text() for p in sorted(SOURCES.glob(f"tests/{folder}/*.str"))}
    return pytest.mark.parametrize("source", sources.values(), ids=sources)


def read_directives(source):
    directives = defaultdict(list)
    for key, value in re.findall(r"^// ([a-z0-9.]+):(.*)$", source, re.MULTILINE):
        directives[key].append(value.strip())
    return directives


def typed_values(lines):
    kind, *words = " ".join(lines).split()
    return kind, [int(word) if kind == "int" else float(word) for word in words]


def printed_values(text):
    return [float(word) if re.fullmatch(r"-?\d+\.\d+", word) else word for word in text.split()]


def assert_messages(stderr, severity, wanted):
    found = re.findall(rf"^program\.str:(\d+:\d+): {severity}: (.*)$", stderr, re.MULTILINE)
    assert [f"{place}: {text}" for place, text in found] == wanted


def check_run(box, directives, *command):
    files = {name: typed_values(lines) for name, lines in directives.items() if "." in name}
    for name, (kind, values) in files.items():
        box.write(name, pack(kind, values) if name.startswith("in") else b"stale")
    limit = ["-i", *directives["iterations"]] if directives["iterations"] else []
    status = 1 if directives["fault"] else 0
    done = box.command(*command, *limit, "--stats=stats.json", status=status)
    assert_messages(done.stderr, "error", directives["fault"])
    wanted = printed_values(" ".join(directives["prints"]))
    assert_close(printed_values(done.stdout.decode()), wanted, margin=1.5e-6)  # the last digit
    for name, (kind, values) in files.items():
        assert_close(box.items(kind, name), values)


@each_source_in("programs")
def test_program(box, source):
    directives = read_directives(source)
    box.write("program.str", source)
    check_run(box, directives, MILLRACE, "program.str", "--interpret")
    profiles = GPU_PROFILES if directives["fault"] and not directives["kernels"] else []
    if profiles and not IS_THOROUGH:
        profiles = [profiles[len(source) % len(profiles)]]
    builds = ["", *directives["also"], *(f"--profile {name}" for name in profiles)]
    for flags in builds:
        built = box.build(source, *flags.split())
        assert_messages(built.stderr, "warning", directives["warning"])
        # A driver takes seconds to build each plan, so only half of the programs have one.
        has_driver = IS_THOROUGH or (flags == builds[-1 if profiles else 0] and len(source) % 2)
        for device in ["host", box.device] if has_driver else ["host"]:
            for batch in [[], ["--batch", "1"], ["--batch", "3"]]:
                check_run(box, directives, "./program", "--device", device, *batch)
                expects_kernels = device == box.device and not directives["kernels"]
                assert (box.launches() > 0) == expects_kernels


@pytest.mark.parametrize("source", EXAMPLES, ids=range(1, len(EXAMPLES) + 1))
def test_manual(box, source):
    directives = read_directives(source)
    assert box.build(source).stderr == ""
    check_run(box, directives, MILLRACE, "program.str", "--interpret")
    check_run(box, directives, "./program", "--device", box.device if IS_THOROUGH else "host")


@each_source_in("errors")
def test_error(box, source):
    directives = read_directives(source)
    wanted = directives["error"]
    assert wanted
    box.write("program", "precious")
    for action in [["-o", "program"], ["--interpret"], ["--dump-graph"]]:
        done = box.compile(*action, source=source, status=1)
        assert_messages(done.stderr, "error", wanted)
        for note in directives["note"]:
            assert "program.str:" + note.replace(": ", ": note: ", 1) in done.stderr
        line = source.splitlines()[int(wanted[0].split(":")[0]) - 1]
        assert f"\n{line}\n" in done.stderr
    assert box.read("program") == b"precious"
