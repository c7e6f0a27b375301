"""Nothing is destroyed or ignored: old outputs, samples beside prints, options and inputs."""

import os
import signal
import stat

import pytest

from tests.support import COPY, MILLRACE, pack, unpack
from tests.support.sandbox import polling

DIVIDE = "int->int filter Top { work pop 1 push 1 { push(6 / pop()); } }"
COUNT = "void->void filter Top { work { println(iter()); } }"


def test_an_output_stays_until_there_is_another(box):
    box.write("program.str", DIVIDE)
    box.write("bad.txt", "nothing here is a number\n")
    box.write("zero.bin", pack("int", [0]))
    box.write("two.bin", pack("int", [2, 0]))
    box.write("empty.bin", b"")
    for name, words in [("old.bin", []), ("old.wav", ["--output-rate", "8k"])]:
        box.write(name, "precious" * 100)
        for source in ["bad.txt", "zero.bin", "missing.bin"]:
            box.interpret("--input", source, "--output", name, *words, status=1)
            assert box.read(name) == b"precious" * 100
    box.interpret("--input", "bad.txt", "--output", "new.bin", status=1)
    assert not (box.folder / "new.bin").exists()
    box.interpret("--input", "two.bin", "--output", "old.wav", "--output-rate", "8k", status=1)
    assert box.read("old.wav")[:4] == b"RIFF" and b"precious" not in box.read("old.wav")
    box.interpret("--input", "two.bin", "--output", "old.bin", status=1)
    assert box.items("int", "old.bin") == [3]
    box.interpret("--input", "empty.bin", "--output", "old.bin")
    assert box.read("old.bin") == b""


def test_an_executable_replaces_no_recording(box):
    box.write("take.wav", "precious")
    assert "--run" in box.compile("--output", "take.wav", source=DIVIDE, status=2).stderr
    assert box.read("take.wav") == b"precious"


def test_an_output_is_written_in_place(box):
    box.write("program.str", DIVIDE)
    box.write("real.bin", "precious")
    real = box.folder / "real.bin"
    real.chmod(0o640)
    os.link(real, box.folder / "hard.bin")
    os.symlink("real.bin", box.folder / "soft.bin")
    box.interpret("--output", "soft.bin", input=pack("int", [1]))
    assert box.items("int", "hard.bin") == [6] and (box.folder / "soft.bin").is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    with real.open("ab") as file:
        box.interpret("--output", "/dev/stdout", input=pack("int", [2]), stdout=file)
    assert box.items("int", "real.bin") == [6, 3]
    os.mkfifo(box.folder / "pipe")
    with open(box.folder / "pipe", "r+b", 0) as pipe:
        box.interpret("--output", "pipe", input=pack("int", [3]))
        assert unpack("int", pipe.read(4)) == [2]
    assert (box.folder / "pipe").is_fifo()


def test_prints_stay_out_of_samples(box):
    """Under --run, too, whose --output is the program's."""
    box.write("say.c", '#include <stdio.h>\nint say(int x) { puts("native"); return x; }\n')
    source = """native Tools { int say(int x); }
    int->int filter Top {
        init { println("init"); }
        work pop 1 push 1 { println("work"); push(Tools.say(pop())); }
    }"""
    item = pack("int", [7])
    box.write("out.bin", "precious")
    words = ["say.c", "--run", "-o", "program", "--output", "out.bin"]
    done = box.compile(*words, source=source, input=item)
    assert box.read("out.bin") == item
    assert sorted(done.stdout.split()) == [b"init", b"native", b"work"]
    for words in [[], ["--output", "/dev/stdout"], ["--output", "/dev/fd/1"]]:
        done = box.run(*words, input=item)
        assert (done.stdout, sorted(done.stderr.split())) == (item, ["init", "native", "work"])
    assert b"work" in box.run("--output-format", "text", input=item).stdout
    assert "needs a file" in box.run("--stats=-", input=item, status=1).stderr


@pytest.mark.parametrize(
    "source, words, message",
    [
        (DIVIDE, "--interpret --input a --input b", "--input is given twice"),
        (DIVIDE, "--interpret --output a -- --output=-=b", "--output is given twice"),
        (DIVIDE, "--interpret -i 1 -- --iterations 2", "-i is given twice"),
        (DIVIDE, "--input-format s16 --input-format s8", "--input-format is given twice"),
        (DIVIDE, "-o a --output b", "--output is given twice"),
        (DIVIDE, "-O1 -O2", "-O is given twice"),
        (DIVIDE, "-D n=1 -D n=2", "-D n is given twice"),
        (DIVIDE, "--interpret --output-rate 8k", "--output-rate does not apply"),
        (DIVIDE, "--interpret --output-channels 2", "--output-channels does not apply"),
        (DIVIDE, "--interpret --channels each", "--channels does not apply"),
        (DIVIDE, "--interpret --control calls", "--control does not apply"),
        (COUNT, "--interpret -i 1 --pad", "--pad does not apply"),
        (COUNT, "--interpret -i 1 --repeat", "--repeat does not apply"),
        (COUNT, "--input-rate 8k", "--input-rate does not apply"),
        (COUNT, "--output-format wav", "--output-format does not apply"),
    ],
    ids=lambda value: "" if "filter" in value or "does" in value or "twice" in value else value,
)
def test_an_option_is_obeyed_or_refused(box, source, words, message):
    assert message in box.compile(*words.split(), source=source, status=2).stderr


@pytest.mark.parametrize("push", ["1", "*"], ids=["static", "on_demand"])
def test_an_input_that_ends_first_is_reported(box, push):
    source = f"""void->int pipeline Top {{
        add splitjoin {{
            split roundrobin(0);
            add FileReader<int>("a.bin");
            add FileReader<int>("b.bin");
            join roundrobin;
        }}
        add int->int filter {{ work peek 6 pop 2 push {push} {{ push(pop() + pop()); }} }}
    }}"""
    box.write("a.bin", bytes(40))
    for count, words, warning in [
        (10, [], ""),
        (20, ["-i", "3"], ""),
        (11, [], "a.bin ended after 10 items, so the rest of b.bin"),
        (20, ["--batch", "1"], "a.bin ended after 10 items, so the rest of b.bin"),
        (9, [], "b.bin ended after 9 items, so the rest of a.bin"),
    ]:
        box.write("b.bin", bytes(4 * count))
        messages = box.interpret(*words, source=source).stderr
        assert warning in messages and bool(warning) == bool(messages), (count, words)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_folder(box, number):
    """The C compiler here waits until the test has ended."""
    box.write("program.str", COPY)
    box.write("cc", f"#!/bin/sh\ncd {box.folder} && exec <gate && touch started && read -r _\n")
    (box.folder / "cc").chmod(0o755)
    os.mkfifo(box.folder / "gate")
    with open(box.folder / "gate", "r+b", 0):
        process = box.start(MILLRACE, "program.str", env={"CC": str(box.folder / "cc")})
        for _ in polling("the C compiler"):
            if (box.folder / "started").exists():
                break
        assert list(box.scratch.iterdir())
        process.send_signal(number)
        assert process.wait() == -number
    assert not list(box.scratch.iterdir())


def test_a_run_does_not_write_over_its_source(box):
    source = "int->int filter Top { work pop 1 push 1 { push(pop()); } }"
    done = box.interpret("--output", "program.str", source=source, input=bytes(8), status=None)
    assert done.returncode and "StreamIt source" in done.stderr
    assert box.read("program.str") == source.encode()


def test_ints_print_as_in_c(box):
    forms = ["d", "x", "X", "01d", "03d", "09d", "02x", "08X", "09x", "010d", "4d"]
    values = [0, 7, -7, 99, -99, 1000, 0xABC, 2**31 - 1, -(2**31)]
    text = " ".join(f"%{form}" for form in forms)
    work = f'int x = pop(); printf("{text}\\n"{", x" * len(forms)});'
    box.build(f"int->void filter Show {{ work pop 1 {{ {work} }} }}")
    lines = [" ".join(format(x if "d" in f else x % 2**32, f) for f in forms) for x in values]
    assert box.run(input=pack("int", values)).stdout.decode().splitlines() == lines


def test_formats_that_the_source_names_come_last(box):
    source = """void->void pipeline Top {
        add FileReader<int>("-", "u8");
        add FileWriter<int>("-", "text");
    }"""
    data = pack("int", [258])
    box.write("in.bin", data)
    box.write("in.s16", data)
    assert box.interpret(source=source, input=data).stdout == b"2\n1\n0\n0\n"
    box.build(source)
    assert box.run("--input", "in.bin").stdout == b"2\n1\n0\n0\n"
    assert box.run("--input", "in.s16").stdout == b"258\n0\n"
    assert box.run("--input-format", "raw", "--output-format", "raw", input=data).stdout == data
    assert box.interpret("--input-format", "s16", input=data).stdout == b"258\n0\n"
    box.build(source, "--input-format", "raw")
    assert box.run(input=data).stdout == b"258\n"
    refused = box.compile(source=source.replace("u8", "u7"), status=1).stderr
    assert refused.startswith("program.str:2:") and "'u7' is not a format" in refused
