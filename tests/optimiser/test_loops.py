"""What the passes on a stage's loops make of it, against the interpreter."""

import random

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
