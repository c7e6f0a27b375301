"""Splitjoins whose equal branches run as one."""

import random
from itertools import accumulate

import pytest

from tests.optimiser.plans import compare_runs
from tests.support import between_files, pack

FILTERS = """
float->float filter Turn(int size, float gain) { work pop size push size {
    for (int i = 0; i < size; i++) push(abs(peek(i) * gain - peek(size - 1 - i)));
    for (int i = 0; i < size; i++) pop(); } }
float->float filter Halve { work pop 2 push 1 { push(pop() * pop()); } }
float->float filter Pair(int distance) {
    work pop 1 peek distance + 1 push 1 { push(peek(distance) * pop()); } }
"""


def splitjoin(count, branch, splits, joins):
    return f"""add splitjoin {{ split roundrobin({splits});
        for (int i = 0; i < {count}; i++) add pipeline {{ {branch} }}
        join roundrobin({joins}); }}"""


def shared(graph):
    return [each["branches"] for each in graph["transformations"] if each["kind"] == "branches"]


@pytest.mark.parametrize(
    "weight, most_kernels", [(256, 1), pytest.param(1, 5, marks=pytest.mark.thorough)]
)
def test_sixteen_ffts_take_few_kernels(box, weight, most_kernels):
    body = splitjoin(16, "add FFT(256);", weight, weight)
    source = "import dsp;" + between_files(body, "complex")
    for profile in ["generic-cpu", "nvidia-h100"]:
        graph = box.graph(source, "--profile", profile)
        assert shared(graph) == [16]
        assert len(graph["partitions"]) - 2 <= most_kernels


@pytest.mark.parametrize(
    "profile", ["generic-gpu", pytest.param("generic-cpu", marks=pytest.mark.thorough)]
)
def test_the_output_stays(box, profile):
    """Whole blocks before a window, then interleaved items, in branches that have their own."""
    whole = splitjoin(8, "add Turn(512, 3); add Halve;", 512, 256)
    inner = splitjoin(2, "add Turn(2048, 2);", 2048, 1)
    interleaved = splitjoin(3, f"add Turn(4, 5); {inner}", 2, 1)
    source = between_files(f"add Pair(3); {whole} add Pair(2500); {interleaved}", "float") + FILTERS
    flags = ["--strict-float", "--profile", profile]
    assert sorted(shared(box.graph(source, *flags))) == [2, 3, 8]
    box.build(source, *flags)
    compare_runs(box, random.Random(1), 80_000, [("host", 1), (box.device, 2)], flags)


@pytest.mark.parametrize("branch", ["add Turn(512, i);", "add Turn(512, 2); add Pair(1);"])
def test_branches_that_differ_or_peek_stay_apart(box, branch):
    source = between_files(splitjoin(8, branch, 512, 512), "float") + FILTERS
    assert shared(box.graph(source)) == []


def test_junctions_beyond_a_kernels_firing_are_merged_or_left_to_the_host(box):
    def program(gain):
        branch = f"add Turn(4096, {gain}); add Halve;"
        body = f"add Pair(3); {splitjoin(66, branch, 4096, 2048)} add Pair(9);"
        return between_files(body, "float") + FILTERS

    def on_host(graph):
        return [each["cause"] for each in graph["partitions"][1:-1] if each["shape"] == "host"]

    for profile in ["generic-cpu", "generic-gpu"]:
        graph = box.graph(program(3), "--profile", profile)
        assert (shared(graph), on_host(graph)) == ([66], [])
    assert on_host(box.graph(program("i % 2"), "--profile", "generic-cpu")) == ["routing"]
    box.build(program(3), "--strict-float")
    [stats] = compare_runs(box, random.Random(1), 820_000, [("host", None)], ["--strict-float"])
    assert any(kernel["launches"] for kernel in stats["kernels"])


def test_instances_share_a_filter_only_if_all_their_values_agree(box):
    """The interpreter shares them too, so the sums are worked out here."""
    filters = """
    float->float filter Weigh(float[600] table) { work pop 1 push 1 { push(pop() + table[1]); } }
    float->float filter Sum { float sum; work pop 1 push 1 { sum += pop(); push(sum); } }"""
    body = """float[600] table;
        for (int i = 0; i < 4; i++) { table[1] = i / 2; add Sum; add Weigh(table); }"""
    box.build(between_files(body, "float") + filters)
    expected = items = [1, 0, -2, 3, 0, 1]
    for i in range(4):
        expected = [total + i // 2 for total in accumulate(expected)]
    box.write("in.bin", pack("float", items))
    box.run()
    assert box.read("out.bin") == pack("float", expected)
