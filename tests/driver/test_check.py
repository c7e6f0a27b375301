"""--check: what it accepts, what it refuses, and what it reports.

Most cases spoil the interpreter's own output, so they need no build.
"""

import math
import random
import re

import pytest

from tests.support import between_files, pack, side_by_side

FILTERS = """
float->float filter Sum(int taps, float weight) {
    work pop 1 peek taps push 1 {
        float sum;
        for (int i = 0; i < taps; i++) sum += weight * peek(i);
        push(sum);
        pop();
    }
}
float->float filter Leak { float y; work pop 1 push 1 { y = 0.5 * y + pop(); push(y); } }
"""
TAPS = 300
MEAN, COUNT = f"add Sum({TAPS}, 0.0033);", f"add Sum({TAPS}, 1);"
SPREAD = "add float->float filter { work pop 1 push 2 { push(1); push(abs(pop()) * 1e5); } }"
SMALL_WEIGHT = "add float->float filter { work pop 2 push 1 { push(pop() + pop() * 1e-9); } }"

# Where the outputs of a sum weigh only one part of the signal.
LOUD, SILENT, QUIET, WHOLE, BESIDE_NAN, AT_NAN = 50, 450, 850, 1250, 1601, 1600


def signal():
    draw = random.Random(1)
    loud = [draw.uniform(0, 1e4) for _ in range(400)]
    whole = [draw.randint(0, 9) for _ in range(400)]
    return [*loud, *[0] * 400, *(x * 1e-8 for x in loud), *whole, math.nan, *loud]


def step(value, kind="float"):
    return f"add float->{kind} filter {{ work pop 1 push 1 {{ float x = pop(); push({value}); }} }}"


def judge(box, statements, index, change, kind="float"):
    source = between_files(statements, "float").replace("Writer<float>", f"Writer<{kind}>")
    box.write("in.bin", pack("float", signal()))
    box.interpret(source=source + FILTERS)
    values = box.items(kind)
    values[index] = change(values[index])
    box.write("changed", pack(kind, values))
    return box.compile("--check", "--compare=changed", status=None)


def by(share):
    return lambda value: value * (1 + share)


ROUNDING = {
    "loud": (MEAN, LOUD, by(5e-6)),
    "quiet": (MEAN, QUIET, by(5e-6)),
    "root": (MEAN + step("sqrt(x)"), QUIET, by(2e-6)),
    "function": (step("sin(x)"), LOUD, by(5e-7)),
    "fused": ("add Sum(5, 0.3);", LOUD, by(2e-7)),
    "branches": (side_by_side(MEAN + MEAN), 2 * QUIET + 1, by(5e-6)),
    "scanned": ("add Leak();", LOUD, by(2e-7)),
}

FAULTS = {
    "faded": ("add Leak();", 430, lambda _: 0),
    "forgotten_nan": ("add Leak();", 1900, lambda _: 1e4),
    "loud": (MEAN, LOUD, by(1e-4)),
    "quiet": (MEAN, QUIET, by(1e-4)),
    "silent": (MEAN, SILENT, lambda _: 1e-30),
    "whole": (COUNT, WHOLE, by(1e-7)),
    "nan_that_spreads": (MEAN, BESIDE_NAN, lambda _: math.nan),
    "nan_that_is_lost": (MEAN, AT_NAN, lambda _: 1),
    "root_of_silence": (MEAN + step("sqrt(x)"), SILENT, lambda _: math.nan),
    "threshold": (MEAN + step("x > 0 ? 1 : 0"), SILENT, lambda _: 1),
    "not_fused": (step("x * 0.3 - x * 0.7"), LOUD, by(1e-7)),
    "function": (step("sin(x)"), LOUD, by(1e-5)),
    "small_weight": (SPREAD + SMALL_WEIGHT + step("1000 * x"), LOUD, by(1e-3)),
    "recurrence": ("add Leak();", QUIET + 100, by(1e-4)),
}


@pytest.mark.parametrize("case", ROUNDING.values(), ids=ROUNDING)
def test_rounding_is_accepted(box, case):
    done = judge(box, *case)
    assert done.returncode == 0, done.stderr
    assert b", 1 are rounded otherwise" in done.stdout


@pytest.mark.parametrize("case", FAULTS.values(), ids=FAULTS)
def test_faults_are_seen(box, case):
    done = judge(box, *case)
    assert done.returncode == 1
    assert f"item {case[1]} (" in done.stderr


def test_an_int_may_differ_only_where_rounding_decides_it(box):
    statements = f"{step('1')} add Sum({TAPS}, 0.01);"
    done = judge(box, statements + step("(int)x", "int"), 7, lambda n: 5 - n, "int")
    assert (done.returncode, b"1 (0.059%) are too uncertain" in done.stdout) == (0, True)
    done = judge(box, statements + step("(int)(x + 0.5)", "int"), 7, lambda n: n - 1, "int")
    assert "item 7 (2 for 3) of changed differs" in done.stderr


def test_prints_lengths_and_names(box):
    box.write("in.bin", pack("float", [1e6, 0.25]))
    printer = "add float->void filter { work pop 1 { println(sin(pop()) * 1000); } }"
    box.write(
        "program.str", f'void->void pipeline P {{ add FileReader<float>("in.bin"); {printer} }}'
    )
    for text, place in [
        ("-349.993500\n247.403976\n", None),
        ("-349.993500\n247.413976\n", "line 2"),
        ("-349.993500\n", "line 2"),
    ]:
        box.write("text", text)
        done = box.compile("--check", "--compare=text", status=int(bool(place)))
        assert not place or f"{place} of text differs" in done.stderr
    writers = side_by_side('add FileWriter<float>("a"); add FileWriter<float>("b");')
    box.write(
        "program.str", f'void->void pipeline P {{ add FileReader<float>("in.bin"); {writers} }}'
    )
    box.write("short", pack("float", [1e6]))
    done = box.compile("--check", "--compare=a=in.bin", "--compare=b=short", status=1)
    assert re.findall("error: (.*) differs", done.stderr) == ["the length of short"]
    assert "OLD=PATH" in box.compile("--check", "--compare=short", status=2).stderr
    assert "cannot read absent" in box.compile("--check", "--compare=a=absent", status=1).stderr
    assert "--check" in box.compile("--compare=short", status=2).stderr


# Stands in for the C compiler, and spoils a constant of the host's code.
SPOILER = '#!/bin/sh\nsed -i s/12345/12346/ ./*.c\nexec cc "$@"\n'
THREE_STEPS = """
int->int pipeline Top { add Add(1); add Spoilt(); add Add(1); }
int->int filter Add(int n) { work pop 1 push 1 { push(pop() + n); } }
int->int filter Spoilt { work pop 1 push 1 { int x = pop(); push(x > 2 ? x ^ 12345 : x); } }
"""


# Plain cc cannot link a sanitized run time.
@pytest.mark.unsanitized
def test_the_first_filter_that_differs_is_named(box):
    box.write("spoiler", SPOILER)
    (box.folder / "spoiler").chmod(0o755)
    spoilt, values = {"CC": f"{box.folder}/spoiler"}, pack("int", [0, 1, 3])
    done = box.compile(
        "--check", "--device=host", source=THREE_STEPS, input=values, env=spoilt, status=1
    )
    assert "item 2 (12351 for 12350) of the output differs" in done.stderr
    assert re.search(r"program.str:4:\d+: note: .* is Top/Spoilt\[1\], in item 2", done.stderr)


def test_a_right_plan_agrees(box):
    box.write("in.bin", pack("float", signal()))
    source = between_files(MEAN + step("log(x)"), "float") + FILTERS
    done = box.compile("--check", "--device", box.device, source=source)
    assert re.fullmatch(
        rb".* agree.\nOf 1702 values, \d+ are rounded .* and [01] \(.*\n", done.stdout
    )
    assert not (box.folder / "out.bin").exists()
