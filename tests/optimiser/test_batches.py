"""Every input length, batch size, device and plan gives the interpreter's output."""

import random
import re

import pytest

from tests.optimiser.plans import compare_runs
from tests.support import between_files, pack, side_by_side
from tests.support.compare import assert_close

FILTERS = """
float->float filter Fir(int taps, int decimation) {
    float[taps] weights;
    init { for (int i = 0; i < taps; i++) weights[i] = 1.0 / (i + taps); }
    work pop decimation peek taps push 1 {
        float sum = 0;
        for (int i = 0; i < taps; i++) sum += weights[i] * peek(i);
        push(sum);
        for (int i = 0; i < decimation; i++) pop();
    }
}
float->float filter Expand(int factor) {
    work pop 1 push factor { push(pop()); for (int i = 1; i < factor; i++) push(0); }
}
float->float filter Delay(int items) {
    prework push items { for (int i = 0; i < items; i++) push(i); }
    work pop 1 push 1 { push(pop()); }
}
float->float filter Pick(int seed) {
    float[3] gains = {0.5, 1.0 / (seed + 1), -0.25};
    work pop 1 push 1 { float x = pop(); push(x * gains[(int)abs(x)]); }
}
float->float filter Leak {
    float level;
    work pop 1 push 1 { level = 0.5 * level + pop(); push(level); }
}
"""

GRAPHS = {
    "fir": "add Fir(37, 1);",
    "resampler": "add Expand(3); add Fir(20, 2); add Fir(9, 5);",
    "branches": """add splitjoin {
        split duplicate;
        add pipeline { add Delay(5); add Fir(4, 1); }
        add pipeline { add Fir(18, 2); add Expand(2); }
        join roundrobin(3);
    }
    add Fir(7, 1);""",
    "mixed": "add Fir(5, 1); add Leak(); add Delay(2); add Fir(6, 3);",
    # Unfused, these copies make a loop that GCC 12 can miscompile.
    "strided": side_by_side("""for (int i = 0; i < 4; i++)
        add splitjoin { split roundrobin(1, 4); add Delay(1); add Delay(8); join roundrobin(1, 4); }"""),
    # So large that its calls are rolled into loops, with and without checks, tables and ports.
    "large": side_by_side("""for (int i = 0; i < 130; i++)
        add pipeline { add Fir(2 + i % 2, 1); add Pick(i); add Fir(3, 1); add Pick(i % 7); }""")
    + "add Leak(); add Fir(130, 130); for (int i = 0; i < 9; i++) add Fir(2, 1);",
}

# So little memory that regions are cut, and tables go in a buffer.
CRAMPED = {"name": "cramped", "kind": "cpu", "compute_units": 2, "local_memory_bytes": 700}
CRAMPED |= {"warp_width": 4, "max_work_group_size": 1, "constant_memory_bytes": 16}

BUILDS = {
    "default": [],
    "unfused": ["-O0", "--strict-float"],
    "cramped": ["--profile", "cramped.json", "--strict-float"],
}


# The other builds of the large graph would be hundreds of kernels.
@pytest.mark.parametrize(
    "name, build",
    [
        pytest.param(
            g,
            b,
            marks=[pytest.mark.thorough]
            * (j == 1 + i % 2 or g == "large" or (j > 0 and g not in ("mixed", "branches"))),
        )
        for i, g in enumerate(GRAPHS)
        for j, b in enumerate(BUILDS)
        if g != "large" or b == "default"
    ],
)
def test_graph(box, name, build):
    graph, flags = GRAPHS[name], BUILDS[build]
    box.write("cramped.json", CRAMPED)
    box.build(between_files(graph, "float") + FILTERS, *flags)
    draw = random.Random(1)
    runs = [("host", None), ("host", 2), *((box.device, batch) for batch in [None, 1, 7])]
    for length in [0, 1, 2, 36, 37, 38, 101, 4099]:
        statistics = compare_runs(box, draw, length, runs, flags)
        for (device, _), stats in zip(runs, statistics, strict=True):
            assert stats["items_in"] == length
            # A recurrence runs as a kernel only with its memory and a block behind it.
            if device == box.device and length > (200 if "Leak" in graph and not flags else 100):
                assert any(kernel["launches"] for kernel in stats["kernels"])


def test_fir_output_length(box):
    """The reference itself: n items through 37 taps give n - 36."""
    for length, outputs in [(0, 0), (1, 0), (36, 0), (37, 1), (100, 64)]:
        box.write("in.bin", pack("float", [1.0] * length))
        box.interpret(source=between_files("add Fir(37, 1);", "float") + FILTERS)
        total = sum(1 / (i + 37) for i in range(37))
        assert_close(box.items("float"), [total] * outputs)


def test_a_long_iteration_after_a_dynamic_rate_leaves_the_batches_before_it_long(box):
    gate = "work pop 1 push [0, 1] { float x = pop(); if (x > 0) push(x); }"
    total = "work pop 200000 push 1 { float s; for (int i = 0; i < 200000; i++) s += sin(pop()); push(s); }"
    adds = "".join(f"add float->float filter {{ {work} }}" for work in [gate, total])
    box.build(between_files(adds, "float"))
    box.write("in.bin", pack("float", [1, -1] * 200000))
    assert int(re.search(r"in batches of (\d+)", box.run("--stats").stderr)[1]) > 20000
    assert len(box.items("float")) == 1
