"""What the passes on a stage's loops make of it, against the interpreter."""

import random
import re

import pytest

from tests.optimiser.plans import compare_runs
from tests.support import between_files, pack

FRAMED = """
float->float filter Framed(int taps, int frame) {
    float[taps] ring;
    int place, count;
    work pop 1 push 1 {
        ring[place] = pop();
        float sum = 0;
        for (int i = 0; i < taps; i++)
            sum += ring[(place + taps - i) % taps] * (i + 1) / 64;
        push(sum);
        place = (place + 1) % taps;
        if (++count == frame) {
            count = 0;
            place = 0;
            for (int i = 0; i < taps; i++) ring[i] = 0;
        }
    }
}
// The bound goes from far below the loop's range to far above it.
float->float filter Ramps {
    int[8] bounds = {-2147483647 - 1, -41, -40, 0, 22, 59, 60, 2147483647};
    int tick;
    work pop 1 peek 40 push 1 {
        float sum = 0;
        int bound = bounds[tick];
        for (int i = 3; i < 37; i++)
            sum += (i * 3 + -49 >= bound ? peek(i) : 0.5) * (i * -2 + 28 >= bound ? 2 : peek(2));
        push(sum);
        pop();
        tick = (tick + 1) % 8;
    }
}
float->float filter Mix(int size) { work pop size push size {
    for (int i = 0; i < size; i++) push(abs(peek(i)) - peek(size - 1 - i) / 2);
    for (int i = 0; i < size; i++) pop(); } }
"""


def kernels_of(box, source, *flags):
    box.build(source, *flags, "--emit", "code")
    return box.read("code/kernels.c").decode()


def test_loops_are_split_where_their_tests_flip_and_cut_into_runs_for_prefetching(box):
    body = "add Framed(32, 64); add Framed(17, 32); add Ramps; add Mix(608);"
    flags = ["--strict-float"]
    kernels = kernels_of(box, between_files(body, "float") + FRAMED, *flags)
    assert kernels.count(" int trip_ = ") == 3
    assert "prefetch_share" in kernels and " run_ = 0" in kernels
    compare_runs(box, random.Random(1), 150_000, [("host", None), ("host", 7)], flags)


LOOKUPS = """
int->int filter Look(int length, int limit) {
    int[length] table;
    init { for (int i = 0; i < length; i++) table[i] = (i * i * 7919 + i) / 3 % limit; }
    work pop 1 push 1 { push(table[pop()]); }
}
int->int filter Wrap(int length) { work pop 1 push 1 { push(pop() % length); } }
int->int splitjoin Tables {
    split duplicate;
    add Look(512, 2);
    add pipeline { add Wrap(250); add Look(250, 4); }
    add pipeline { add Wrap(65); add Look(65, 16); }
    add pipeline { add Wrap(64); add Look(64, 256); }
    add pipeline { add Wrap(31); add Look(31, 65536); }
    add pipeline { add Wrap(66); add Look(66, 256); }
    join roundrobin;
}
"""


def test_tables_of_small_ints_are_packed_and_still_checked(box):
    kernels = kernels_of(box, between_files("add Tables;", "int") + LOOKUPS)
    assert kernels.count("gather_packed") == 5
    items = list(range(512)) * 8
    for last, status in [(0, 0), (512, 1), (-1, 1)]:
        box.write("in.bin", pack("int", [*items, last, *items]))
        box.interpret("--output", "wanted.bin", status=status)
        for device in ["host", box.device]:
            box.run("--device", device, status=status)
            assert box.read("out.bin") == box.read("wanted.bin")


def test_lanes_without_real_input_index_within_bounds(box):
    """Past the input's end, the first filter makes a huge index, which only the branch brings in."""
    body = """add int->int filter { work pop 1 push 1 { push(2000000000 - pop()); } }
    add int->int filter {
        int[256] table;
        init { for (int i = 0; i < 256; i++) table[i] = 1000 * i; }
        work pop 2 push 1 {
            int k = pop();
            if (k < 0) k = 0; else k = (k / 3) & 255;
            push(table[k] / (2000000000 - pop()));
        }
    }"""
    box.build(between_files(body, "int"))
    box.write("in.bin", pack("int", list(range(1, 2003))))
    box.run("--device", "host")
    assert box.items("int") == [
        (1999999999 - i) // 3 % 256 * 1000 // (i + 2) for i in range(0, 2002, 2)
    ]


FUNCTIONS = """
float->float filter Bins(int size) {
    work pop size push 3 {
        for (int k = 2; k < 5; k++) {
            float real = 0, angle;
            double imag = 0;
            for (int n = 0; n < size; n++) {
                angle = 2 * pi * k * n / size;
                real += peek(n) * cos(angle) * (0.54 - 0.46 * cos(2 * pi * n / size));
                if (n % 3 != 0) imag += peek(n) * sin((double)angle) / (n % 3);
            }
            push(sqrt(real * real + (float)(imag * imag)) / size);
        }
        for (int n = 0; n < size; n++) pop();
    }
}
float->float filter Smooth {
    float level;
    work pop 40 push 1 {
        for (int i = 0; i < 40; i++) level = 0.5 * level + pop() * exp(-0.1 * i);
        push(level);
    }
}
// None of these logarithms is a function of the counter alone.
float->float filter Mixed {
    work pop 1 push 1 {
        float x = pop(), sum = 0, late = 1;
        for (int i = 1; i < 50; i++) {
            float chosen = i, changed = i;
            if (x > 0.3) chosen = 2 * i;
            for (int j = 0; j < 3; j++) {
                sum += log(changed);
                changed += abs(x);
            }
            sum += log(chosen) + log(late);
            late = i + abs(x);
        }
        push(sum / 1000);
    }
}
"""


def test_maths_functions_of_counters_become_tables(box):
    body = "add Bins(24); add Mixed; add Smooth;"
    kernels = kernels_of(box, between_files(body, "float") + FUNCTIONS)
    assert not re.search(r"\b(cos|sin|exp)\w*\(", kernels) and "log_lanes(" in kernels
    compare_runs(box, random.Random(2), 30_000, [("host", None), (box.device, None)], [])


@pytest.mark.parametrize(
    ("taps", "knobs", "in_place"), [(9, "none", 1), (9, "step=8", 0), (24, "none", 0)]
)
def test_a_light_filter_by_itself_reads_its_window_in_place(box, taps, knobs, in_place):
    body = f"""add float->float filter {{ work pop 1 peek {taps} push 1 {{
        float sum = 0;
        for (int i = 0; i < {taps}; i++) sum += abs(peek(i)) * (i + 1);
        push(sum);
        pop();
    }} }}"""
    flags = ["--strict-float", "--knobs", knobs]
    kernels = kernels_of(box, between_files(body, "float"), *flags)
    assert ("load_lanes(in" in kernels) == in_place
    compare_runs(box, random.Random(3), 20_003, [("host", None), ("host", 7)], flags)
