"""Knobs that hold in one part of a program."""

import random

from tests.optimiser.plans import compare_runs, usual_runs
from tests.support import between_files

FILTERS = """
float->float filter Fir(int taps) {
    work pop 1 peek taps push 1 {
        float sum = 0;
        for (int i = 0; i < taps; i++) sum += peek(i) / (i + 2);
        push(sum);
        pop();
    }
}
float->float filter Leak(float k) {
    float level;
    work pop 1 push 1 { level = k * level + pop(); push(level); }
}
float->float filter Clip { work pop 1 push 1 { push(min(pop(), 3)); } }
"""
STAGES = "add Fir(20); add Leak(0.5); add Clip(); add Fir(21); add Leak(0.25); add Fir(9);"
SOURCE = between_files(STAGES, "float") + FILTERS


def test_each_part_follows_its_own(box):
    knobs = "step=16,fft@1=128,segments@2=never,step@4=32"
    graph = box.graph(SOURCE, "--profile", "generic-cpu", "--knobs", knobs)
    assert graph["knobs"] == knobs
    _, _, first_leak, _, second_fir, second_leak, third_fir, _ = (
        graph["partitions"][each["partition"]] for each in graph["filters"]
    )
    assert [first_leak["shape"], second_leak["shape"]] == ["host", "lanes"]
    assert [second_fir["step"], third_fir["step"]] == [32, 16]
    assert [each["filters"] for each in graph["transformations"] if each["kind"] == "fft"] == [[1]]
    assert box.build(SOURCE, "--knobs", knobs).stderr == ""
    compare_runs(box, random.Random(1), 40000, usual_runs(box, 3001), [])


def test_a_knob_that_nothing_follows_gets_a_warning(box):
    knobs = "segments@1=always,step@99=4,fft@3=64"
    messages = box.compile("--dump-graph", "--knobs", knobs, source=SOURCE).stderr
    for name in ["segments@1", "step@99", "fft@3"]:
        assert f"no kernel can follow the knob {name}\n" in messages
