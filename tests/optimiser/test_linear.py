"""Linear filters: what is combined, what it costs, and how far the output may move."""

import json
import random
import re

import pytest

from tests.optimiser.plans import compare_runs, usual_runs
from tests.optimiser.test_batches import FILTERS
from tests.support import IS_THOROUGH, NAN_FOR_ZERO, SOURCES, between_files, cases, side_by_side

MORE = """
float->float filter Drop(int factor) {
    work pop factor push 1 { push(pop()); for (int i = 1; i < factor; i++) pop(); }
}
float->float filter Difference { work pop 2 push 1 { push(pop() - pop() + 1); } }
float->float filter Square { work pop 1 push 1 { float x = pop(); push(x * x); } }
float->float filter Round { work pop 1 push 1 { push(pop() + 12582912.0 - 12582912.0); } }
// Complex taps on interleaved items.
float->float filter Turn(int taps) {
    work pop 2 peek 2 * taps push 2 {
        complex sum;
        for (int i = 0; i < taps; i++)
            sum += exp(1i * i * i) / taps * (peek(2 * i) + 1i * peek(2 * i + 1));
        push(sum.real); push(sum.imag); pop(); pop();
    }
}
"""

BRANCHES = side_by_side("add Fir(9, 1); add Fir(14, 1);")


def sums(multiply_adds, values):
    return {"kind": "combine", "multiply_adds": multiply_adds, "values": values}


# Statements, and what the one transformation must hold.
COMBINED = {
    "neighbours": ("add Fir(20, 1); add Fir(20, 4);", sums(39, 1)),
    "branches": (BRANCHES + "add Difference();", sums(14, 1)),
    "decimator": ("add Fir(30, 1); add Drop(6);", sums(30, 1)),
    "expander": ("add Expand(4); add Fir(32, 1);", sums(32, 4)),
    "many rows": ("add Expand(67); add Fir(200, 70);", sums(200, 67)),
    "long": ("add Fir(700, 1);", {"kind": "fft"}),
    "complex": ("add Turn(300);", {"kind": "fft"}),
    "resampler": ("add Expand(3); add Fir(3000, 2);", {"kind": "fft"}),
}


def program(statements):
    return between_files(statements, "float") + FILTERS + MORE


def transformations(box, source, *flags, profile="generic-cpu"):
    return box.graph(source, "--profile", profile, *flags)["transformations"]


def compare(box, source, *flags, length=5000):
    box.build(source, *flags)
    compare_runs(box, random.Random(1), length, usual_runs(box, 301), flags)
    assert box.launches() > 0


@pytest.mark.parametrize("statements, wanted", cases(COMBINED, ["complex", "resampler", "long"]))
def test_combined(box, statements, wanted):
    source = program(NAN_FOR_ZERO + statements)
    (only,) = transformations(box, source)
    assert only.items() >= wanted.items()
    for flags in [["--strict-float"], ["-O1"]]:
        assert transformations(box, source, *flags) == []
    compare(box, source)


def test_what_would_not_gain_or_is_not_linear_stays(box):
    for statements in [
        "add Fir(16, 1);",
        "add Fir(4, 4); add Square(); add Fir(9, 1);",
        "add Fir(16, 1); add Round(); add Fir(16, 1);",
        "add Fir(24, 8); add Expand(8);",
    ]:
        kinds = {made["kind"] for made in transformations(box, program(statements))}
        assert not kinds & {"combine", "fft"}


def test_ffts_on_a_gpu_before_a_window_and_a_check(box):
    source = program(NAN_FOR_ZERO + "add Fir(900, 1); add Pick(1); add Fir(3, 1);")
    assert transformations(box, source, profile="generic-gpu")[0]["kind"] == "fft"
    compare(box, source, "--profile", "generic-gpu")
    if IS_THOROUGH:
        compare(box, source, "--profile", "generic-cpu")


def test_an_fft_reads_no_field_that_is_not_weighed(box):
    statements = """
    add float->Tagged filter {
        work pop 1 push 1 { Tagged t; t.value = pop(); t.tag = -(int)(t.value > 0); t.time = 1e20; push(t); }
    }
    add Tagged->float filter {
        work pop 1 peek 1500 push 1 {
            float sum;
            for (int i = 0; i < 1500; i++) { Tagged t = peek(i); sum += t.value / (i + 40); }
            push(sum);
            pop();
        }
    }"""
    source = program(statements) + "struct Tagged { int tag; float value; float time; }"
    assert transformations(box, source)[0]["kind"] == "fft"
    compare(box, source, length=2500)


def test_registers_and_passes_are_exact(box):
    source = (SOURCES / "bench" / "spectrum.str").read_text()
    graph = box.graph(source, "--profile", "generic-cpu", "--strict-float")
    assert [made["kind"] for made in graph["transformations"]].count("registers") == 3
    assert graph["partitions"][1]["passes"] == 16
    compare(box, source, "--strict-float", length=3 * 8192 + 2)


def test_each_profile_and_knob_gets_its_own_choice(box):
    def choices(statements, *flags, **figures):
        profile = json.loads((SOURCES / "profiles" / "generic-cpu.json").read_text()) | figures
        (box.folder / "cpu.json").write_text(json.dumps(profile))
        made = transformations(box, program(statements), *flags, profile="cpu.json")
        return [each.get("points", each["kind"]) for each in made]

    assert choices("add Fir(100, 1);") == [256]
    assert choices("add Fir(100, 1);", store_ns=5) == []
    assert choices("add Fir(100, 1);", first_cache_bytes=1 << 20) > [256]
    assert choices("add Fir(100, 1);", "--knobs=fft=never") == []
    assert choices("add Fir(100, 1);", "--knobs=fft=4096") == [4096]
    assert choices("add Fir(20, 1); add Fir(20, 4);", "--knobs=combine=never") == []
    assert choices("add Fir(24, 8); add Expand(8);", "--knobs=combine=always") == ["combine"]
    source = program("add Fir(300, 1);")
    done = box.compile("--dump-graph", "--knobs=fft=64", source=source)
    assert "no kernel can follow the knob fft" in done.stderr
    assert re.search(rb"predicted\s+to\s+be\s+[\d.]+\s+times", done.stdout)


def test_knobs_give_correct_plans(box):
    source = program(NAN_FOR_ZERO + "add Fir(24, 2); add Expand(2); add Fir(24, 1);")
    compare(box, source, "--knobs=fft=64,combine=always")
