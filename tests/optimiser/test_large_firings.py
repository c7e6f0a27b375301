"""Firings and windows that are too large for slots: fission, and reading in place."""

import random

import pytest

from tests.optimiser.plans import compare_runs
from tests.support import IS_THOROUGH, between_files, pack

# A GPU cuts up the firing of the small picture, and a CPU only that of the large one.
SMALL, LARGE = (104, 70), (640, 416)
PROFILES = [
    ("generic-gpu", SMALL),
    ("generic-cpu", LARGE),
    pytest.param("generic-gpu", LARGE, marks=pytest.mark.thorough),
]

SHIFT = """add float->float filter {
    prework push 7 { for (int i = 0; i < 7; i++) push(i); }
    work pop 1 push 1 { push(2 * pop()); } }"""
PAIRS = "add float->float filter { work pop 1 peek 12 push 1 { push(peek(11) * pop()); } }"


def picture_filter(size, pixel, before="", border=0, pushes=1):
    return f"""add float->float pipeline {{ int w = {size[0]}, h = {size[1]}, b = {border};
        add float->float filter {{ work pop w * h push {pushes} * (w - 2 * b) * (h - 2 * b) {{
            {before}
            for (int y = b; y < h - b; y++) for (int x = b; x < w - b; x++) {{ {pixel} }}
            for (int i = 0; i < w * h; i++) pop(); }} }} }}"""


def trips(graph):
    return [each["trips"] for each in graph["transformations"] if each["kind"] == "fission"]


def causes(graph):
    """Of the partitions between the files."""
    return [partition["cause"] for partition in graph["partitions"][1:-1]]


def assert_runs_as_written(box, source, length, *flags):
    box.build(source, *flags)
    runs = [("host", None)]
    # The host runs a CPU's plan too.
    if "generic-gpu" in flags or IS_THOROUGH:
        runs.append((box.device, 2 if length > 100_000 else None))
    for stats in compare_runs(box, random.Random(1), length, runs, flags):
        assert any(kernel["launches"] for kernel in stats["kernels"])


@pytest.mark.parametrize("profile, size", PROFILES)
def test_pixels_become_firings(box, profile, size):
    edges = """int row = y + 2;
        if (row >= h) row = h - 1;
        push(peek(row * w + (x > 0 ? x - 1 : 0)) - (x + 1 < w ? peek(y * w + x + 1) : peek(0)));"""
    turned = "push(peek(x * h + y) + peek(y * w + w - 1 - x) + peek((y * w + x) / 16 * 2 + y));"
    halved = "push(y < h / 2 ? peek(2 * (y * w + x)) : y);"
    inner = "push(peek(y * w + x - w)); push(y * peek(y * w + x + 1));"
    body = [
        SHIFT,
        picture_filter(size, edges),
        PAIRS,
        picture_filter(size, turned + halved, "", 0, 2),
    ]
    body += ["add float->float filter { work pop 2 push 1 { push(pop() - pop()); } }"]
    body += [picture_filter(size, inner, border=1, pushes=2), PAIRS]
    source = between_files("".join(body), "float")
    width, height = size
    graph = box.graph(source, "--profile", profile)
    assert trips(graph) == [width * height] * 2 + [(width - 2) * (height - 2)]
    # A CPU reads the two light windows between the pictures in place too.
    assert causes(graph).count("in_place") == (5 if profile == "generic-cpu" else 3)
    assert_runs_as_written(
        box, source, 5 * width * height + 100, "--strict-float", "--profile", profile
    )


def test_a_cpus_lanes_take_whole_columns_of_a_transpose(box):
    width, height = 404, 350
    source = between_files(
        f"""{SHIFT} add float->float filter {{ work pop {width * height} push {width * height} {{
            for (int x = 0; x < {width}; x++)
                for (int y = 0; y < {height}; y++) push(peek(y * {width} + x));
            for (int i = 0; i < {width * height}; i++) pop(); }} }} {PAIRS}""",
        "float",
    )
    assert trips(box.graph(source, "--profile", "generic-cpu")) == [width]
    assert trips(box.graph(source, "--profile", "generic-gpu")) == [width * height]
    assert_runs_as_written(box, source, 3 * width * height + 9, "--profile", "generic-cpu")


@pytest.mark.parametrize(
    "pixel, before",
    [
        ("sum += peek(y * w + x); push(sum);", "float sum;"),
        ("last[x % 4] = peek(y * w + x); push(last[0]);", "float[4] last;"),
    ],
    ids=["scalar", "array"],
)
def test_trips_that_depend_on_others_stay_together(box, pixel, before):
    source = between_files(picture_filter(SMALL, pixel, before), "float")
    assert trips(box.graph(source, "--profile", "generic-gpu")) == []


def test_a_peek_before_the_picture_is_still_a_fault(box):
    source = between_files(picture_filter(LARGE, "push(2 * peek(y * w + x - 1));"), "float")
    assert trips(box.graph(source, "--profile", "generic-cpu")) == [LARGE[0] * LARGE[1]]
    box.build(source)
    box.write("in.bin", pack("float", [1] * 2 * LARGE[0] * LARGE[1]))
    assert "peek" in box.run("--device", "host", status=1).stderr


@pytest.mark.parametrize(
    "profile", ["generic-gpu", pytest.param("generic-cpu", marks=pytest.mark.thorough)]
)
def test_distant_peeks_read_in_place(box, profile):
    branches = [
        f"""add float->float filter {{ work pop {pop} peek 30001 push {pop} {{
            for (int i = 0; i < {pop}; i++) push(peek(30000 - i) * peek(15000) + pop()); }} }}"""
        for pop in [1, 2, 3]
    ]
    body = (
        f"{SHIFT} add splitjoin {{ split duplicate; {''.join(branches)} join roundrobin; }} {PAIRS}"
    )
    source = between_files(body, "float")
    for each in ["generic-cpu", "generic-gpu"]:
        assert causes(box.graph(source, "--profile", each)).count("in_place") == 3
    assert_runs_as_written(box, source, 70_000, "--strict-float", "--profile", profile)


def test_an_echo_that_fits_the_cache_stays_out_of_the_slots(box):
    def program(length):
        window = f"work pop 1 peek {length + 1} push 1 {{ push(peek({length}) * pop()); }}"
        delay = f"""prework push {8 * length} {{ for (int i = 0; i < {8 * length}; i++) push(0); }}
            work pop 1 push 1 {{ push(abs(pop())); }}"""
        body = f"""add float->float filter {{ {window} }}
            add splitjoin {{ split duplicate; add Identity<float>;
                add float->float filter {{ {delay} }} join roundrobin; }}"""
        return between_files(body, "float")

    assert len(causes(box.graph(program(10), "--profile", "generic-cpu"))) == 1
    first, *others = causes(box.graph(program(800), "--profile", "generic-cpu"))
    assert (first, len(others)) == ("in_place", 2)
    assert_runs_as_written(box, program(800), 50_000, "--profile", "generic-cpu")


def test_a_duplicate_splitter_is_never_a_partition_by_itself(box):
    wide = """add float->float filter { work pop 1 push 20000 {
        float x = pop();
        for (int i = 0; i < 20000; i++) { x = abs(x) - 1; push(x); } } }"""
    body = f"add splitjoin {{ split duplicate; {wide} {wide} join roundrobin; }}"
    graph = box.graph(between_files(body, "float"), "--profile", "generic-gpu")
    assert "host" not in [partition["shape"] for partition in graph["partitions"][1:-1]]


def test_long_sums_are_kernels_and_serial_firings_leave_only_the_gpu(box):
    """The sum is of whole numbers, so it is exact in any order."""
    count = 530_000
    body = f"""add float->float filter {{ work pop {count} push {count} {{
            float[{count}] kept;
            float peak = 0;
            for (int i = 0; i < {count}; i++) {{ kept[i] = pop(); peak = max(peak, kept[i]); }}
            for (int i = 0; i < {count}; i++) push(kept[{count} - 1 - i] / peak); }} }}
        add float->float filter {{ work pop {count} push 1 {{
            int total = 0;
            for (int i = 0; i < {count}; i++) total += i % 5 / (1 + (int)abs(3 * pop()));
            push(total); }} }}"""
    source = between_files(SHIFT + body, "float")
    assert causes(box.graph(source, "--profile", "generic-cpu"))[1:] == ["in_place"] * 2
    graph = box.graph(source, "--profile", "generic-gpu")
    assert causes(graph)[1:] == ["large_firing", "in_place"]
    assert "the sums of 1 shared" in graph["partitions"][-2]["reason"]
    assert_runs_as_written(box, source, 2 * count + 9, "--strict-float", "--profile", "generic-gpu")


def test_a_dense_window_beyond_the_cache_is_still_jammed(box):
    body = """add float->float filter { work pop 2048 peek 16384 push 1 {
        float sum;
        for (int i = 0; i < 16384; i++) sum += abs(peek(i));
        push(sum);
        for (int i = 0; i < 2048; i++) pop(); } }"""
    graph = box.graph(between_files(body, "float"), "--profile", "generic-cpu")
    assert "4 firings jammed" in graph["partitions"][1]["reason"]


def test_an_element_of_a_peeked_frame_is_read_alone(box):
    """A copy of the frame for each element would take minutes."""
    count = 300_000
    source = f"""void->void pipeline Top {{ add FileReader<float[{count}]>("in.bin");
        add float[{count}]->float filter {{ work pop 1 peek 2 push {count} {{
            for (int i = 0; i < {count}; i++) push(peek(1)[i] * peek(0)[{count} - 1 - i]);
            pop(); }} }}
        add FileWriter<float>("out.bin"); }}"""
    assert_runs_as_written(box, source, 3 * count, "--strict-float")


def test_a_core_takes_two_long_sums_at_once(box):
    """The first has a counter, and the second a check and a branch on data."""
    size = 530_000
    body = f"""{SHIFT} add splitjoin {{
        split duplicate;
        add float->float filter {{ int tick; work pop {size} peek {size + 7} push 2 {{
            float sum = 0;
            for (int i = 0; i < {size}; i++) sum += peek(i + 7) * peek(i);
            push(sum + tick);
            push(peek(1));
            for (int i = 0; i < {size}; i++) pop();
            tick = (tick + 1) % 3;
        }} }}
        add float->float filter {{ work pop {size} push 1 {{
            float sum = peek((int)(100 + 9 * peek(9)));
            for (int i = 0; i < {size}; i++) sum += abs(pop());
            if (sum > {size / 2}) push(sum); else push(-sum);
        }} }}
        join roundrobin(2, 1);
    }}"""
    source = between_files(body, "float")
    box.build(source, "--strict-float", "--emit", "code")
    assert box.read("code/kernels.c").count(b"float sum2_ = ") >= 1
    runs = [("host", None), ("host", 1), ("host", 3), ("host", 7)]
    compare_runs(box, random.Random(1), 7 * size + 100, runs, ["--strict-float"])
