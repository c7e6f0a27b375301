"""Which long sums a GPU's work-items share, and what they then give."""

import math
import random

import pytest

from tests.support import OCLGRIND, one_filter, pack
from tests.support.compare import assert_agrees

TERMS = 1000
FLAGS = ["--profile", "generic-gpu"]


def summing(kind, trip, result="a"):
    loop = f"for (int i = 0; i < {TERMS}; i++) {{ {kind} x = pop(); {trip} }}"
    work = f"{kind} a = 1; {kind} b = 0; {loop} push({result});"
    return one_filter(f"work pop {TERMS} push 1 {{ {work} }}", kind)


def is_shared(box, source, *flags):
    return "the sums of 1 shared" in box.graph(source, *FLAGS, *flags)["partitions"][1]["reason"]


@pytest.mark.parametrize(
    "kind, trip, result",
    [
        ("int", "a += x * x; b -= x ^ i;", "a / 3 + b"),
        ("int", "if (x > 2) a++; else b = b + x;", "a * b"),
        ("float", "a += x * x;", "sqrt(a)"),
        ("float", "for (int k = 1; k < 3; k++) a -= abs(x - k);", "a"),
    ],
)
def test_shared(box, kind, trip, result):
    source = summing(kind, trip, result)
    assert is_shared(box, source)
    assert is_shared(box, source, "--strict-float") == (kind == "int")
    draw = random.Random(1)
    box.write("in.bin", pack(kind, [draw.randrange(-9, 10) for _ in range(11 * TERMS)]))
    box.interpret("--output", "wanted.bin")
    box.build(source, *FLAGS)
    box.command(
        *OCLGRIND, "--log", "findings.log", "./program", "--device", 0, "--stats=stats.json"
    )
    assert box.launches() > 0
    assert box.read("findings.log") == b""
    # Sums of small whole numbers are exact in any order.
    assert box.read("out.bin") == box.read("wanted.bin")


def test_a_shared_sum_rounds_within_bounds(box):
    source = summing("float", "a += x * x;")
    draw = random.Random(1)
    box.write("in.bin", pack("float", [draw.gauss(0, 1) for _ in range(40 * TERMS)]))
    box.build(source, *FLAGS)
    box.run("--device", box.device)
    assert_agrees(box, ["out.bin"])


@pytest.mark.parametrize("trip", ["a += x;", "a += x * abs(x);"])
def test_what_cancels_as_written_still_does(box, trip):
    """Some of these pairs lie across the end of a part. Infinities stay what they are."""
    source = summing("float", trip).replace("a = 1", "a = 0")
    assert is_shared(box, source)
    firings = [[0] * n + [2.0**27, -(2.0**27)] + [1] * (TERMS - n - 2) for n in range(70)]
    firings += [[1] * n + [-math.inf] + [1] * (TERMS - n - 1) for n in range(10)]
    box.write("in.bin", pack("float", [value for firing in firings for value in firing]))
    box.build(source, *FLAGS)
    box.run("--device", box.device, "--stats=stats.json")
    assert box.launches() > 0
    assert box.items("float") == [TERMS - n - 2 for n in range(70)] + [-math.inf] * 10


def test_other_loops_are_not_shared(box):
    for kind, trip, result in [
        ("int", "a = 3 * a + x;", "a"),
        ("int", "a = x - a;", "a"),
        ("int", "a += x; b += a;", "b"),
        ("int", "a += x; b = a;", "b"),
        ("int", "if (x == 0) a = 0; a += x;", "a"),
        ("int", "if (a < 99) a += x;", "a"),
        ("int", "a += b; b = x;", "a"),
        ("float", "a += x * x; a += 1e6; a -= 1e6;", "a"),
        ("float", "float y = x * x - b; float t = a + y; b = (t - a) - y; a = t;", "a"),
    ]:
        assert not is_shared(box, summing(kind, trip, result)), trip
