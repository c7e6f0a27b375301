"""State removal: what is proved of each pattern and its near-misses, and that the output stays."""

import random

import pytest

from tests.optimiser.plans import compare_runs, usual_runs
from tests.support import between_files, pack, side_by_side

RING = "float[5] ring = {1, 2, 3, 4, 5}; int at = 2;"
TURN = "at = (at + 1) % 5;"
SUM = "for (int i = 0; i < 5; i++) y += (i + 1) * ring[(at + i) % 5];"
SHIFT = "for (int i = 4; i > 0; i--) ring[i] = ring[i - 1];"
RESET = "if (++count == 6) { count = 0; sum = 0.5; }"
COUNTERS = {"kind": "counters"}

# Fields, the work that makes y of x, and what the transformation must hold.
REMOVED = {
    "wrapping_counter": ("int at = 3;", f"y = x * at; {TURN}", COUNTERS),
    "long_period": ("int at;", "y = x + at; at = (at + 7) % 100003;", COUNTERS),
    "overflowing_counter": ("int n = 2147483000;", "y = x + n++ % 9;", COUNTERS),
    "long_counter": ("long n = -5;", "y = x + (int)(n >> 29) % 9; n += 0x9e3779b97f4aL;", COUNTERS),
    "float_phase": ("float a;", "y = x * a; a += 0.375; if (a > 2) a -= 3;", COUNTERS),
    "first_firings": ("int wait = 9;", "y = x; if (wait > 0) y = wait--;", COUNTERS),
    "last_sample": ("float last = 7;", "y = x * last; last = x;", {"kind": "history", "values": 1}),
    "ring": (RING, f"ring[at] = x; {TURN} {SUM}", {"kind": "history", "values": 4}),
    "delay_line": (RING, f"y = ring[at]; ring[at] = x; {TURN}", {"kind": "history", "values": 5}),
    "ring_in_storage_order": (
        RING,
        f"ring[at] = x; {TURN} for (int i = 0; i < 5; i++) y += i * ring[i];",
        {"kind": "history", "values": 4},
    ),
    "shift_register": (RING, f"{SUM} {SHIFT} ring[0] = x;", {"kind": "history", "values": 5}),
    "ring_with_reset": (
        f"{RING} int count;",
        f"ring[at] = x; {TURN} {SUM}"
        "if (++count == 12) { count = 0; at = 0; for (int i = 0; i < 5; i++) ring[i] = 0; }",
        {"kind": "history", "values": 4},
    ),
}

# These forget, but keep more than copies of their input.
HISTORIES = {
    "ring_in_two_loops": (
        RING,
        "ring[at] = x; int k; for (int i = at; i >= 0; i--) y += ++k * ring[i];"
        f"for (int i = 4; i > at; i--) y += ++k * ring[i]; {TURN}",
    ),
    "ring_of_results": (RING, f"ring[at] = x * x; {TURN} {SUM}"),
    "reset": ("float sum = 3; int count;", f"sum += x; y = sum; {RESET}"),
}

# Fields, work, and the field that keeps it a recurrence.
NEAR_MISSES = {
    "counter_reset_by_data": ("int at;", f"y = x * at; {TURN} if (x > 0.9) at = 0;", "at"),
    "sample_and_hold": ("float last;", "y = x * last; if (x > 0) last = x;", "last"),
    "ring_with_feedback": (RING, f"y = x + ring[at] / 2; ring[at] = y; {TURN}", "ring"),
    "ring_that_skips": (RING, f"if (x > 0) ring[at] = x; {TURN} {SUM}", "ring"),
    "ring_at_a_place_from_data": (RING, f"ring[x > 0 ? 1 : 2] = x; {TURN} {SUM}", "ring"),
    "register_that_rotates": (RING, f"y = ring[4]; {SHIFT} ring[0] = x - y;", "ring"),
    "reset_by_data": ("float sum;", "sum += x; y = sum; if (x > 0.9) sum = 0;", "sum"),
    "partial_reset": (
        "float sum; int count;",
        "sum += x; y = sum; if (++count == 6) { count = 0; sum /= 2; }",
        "sum",
    ),
    "sum_of_everything": ("float sum;", "sum += x; y = sum;", "sum"),
    "growing": ("float level;", "level = 1.001 * level + x; y = level;", "level"),
    "peak": ("float peak;", "peak = max(x, 0.9 * peak); y = peak;", "peak"),
    "envelope": ("float level;", "level += 0.05 * (abs(x) - level); y = x / (1 + level);", "level"),
    "pole_that_starts_high": (
        "float level = 5;",
        "level += 0.1 * (x - level); y = level;",
        "level",
    ),
    "sum_that_starts_wrong": (
        "float[5] ring; int at; float sum = 1;",
        f"sum += x - ring[at]; ring[at] = x; {TURN} y = sum;",
        "sum",
    ),
}


def program(*patterns, before=""):
    """Each pattern is a branch, whose work stands on line 4, 5, and so on."""
    adds = "".join(
        f"\nadd float->float filter {{ {fields} work pop 1 push 1 "
        f"{{ float x = pop(); float y; {work} push(y); }} }}"
        for fields, work, *_ in patterns
    )
    return (
        f'void->void pipeline Top {{ add FileReader<float>("in.bin"); {before}\n'
        f"add splitjoin {{\nsplit duplicate;{adds}\njoin roundrobin; }}\n"
        'add FileWriter<float>("out.bin"); }'
    )


def filters_of(graph):
    return [node for node in graph["filters"] if node["kind"] == "filter"]


def shapes(graph):
    return {graph["partitions"][node["partition"]]["shape"] for node in filters_of(graph)}


def compare(box, source, *flags, launches=True):
    draw = random.Random(1)
    box.build(source, *flags)
    for length in [3, 2500]:
        compare_runs(box, draw, length, usual_runs(box, 37), flags)
    assert (box.launches() > 0) == launches


@pytest.mark.parametrize("pattern", REMOVED.values(), ids=REMOVED)
def test_patterns_are_removed(box, pattern):
    graph = box.graph(program(pattern), "--strict-float", "--profile", "generic-cpu")
    assert filters_of(graph)[0]["state"] == ("counter" if pattern[2] == COUNTERS else "history")
    assert shapes(graph) == {"lanes"}
    assert graph["transformations"][0].items() >= pattern[2].items()
    assert len(graph["rewrites"]) == len(graph["transformations"])


def test_removal_is_exact(box):
    for profile in ["generic-cpu", "generic-gpu"]:
        compare(box, program(*REMOVED.values()), "--strict-float", "--profile", profile)


@pytest.mark.thorough
def test_a_long_counter_goes_past_the_ints(box):
    source = """void->long pipeline Top {
        add void->long filter { long n; work push 1 { push(n++); } }
        add long->long filter {
            work pop 1000 push 1 { push(peek(999)); for (int i = 0; i < 1000; i++) pop(); }
        }
    }"""
    count = 4_400_001
    done = box.compile("--run", "--device", "host", "-i", str(count), source=source)
    assert memoryview(done.stdout).cast("q").tolist() == list(range(999, 1000 * count, 1000))


def test_only_the_highest_level_removes(box):
    graph = box.graph(program(REMOVED["ring"]), "-O1")
    assert (filters_of(graph)[0]["state"], graph["transformations"]) == ("history", [])
    assert "only -O2 removes" in graph["partitions"][1]["reason"]


def test_near_misses_name_their_field_and_line(box):
    source = program(*NEAR_MISSES.values())
    graph = box.graph(source, "--profile", "generic-cpu")
    assert [(n["state"], n["state_field"], n["state_line"]) for n in filters_of(graph)] == [
        ("recurrence", miss[2], line) for line, miss in enumerate(NEAR_MISSES.values(), 4)
    ]
    text = box.compile("--dump-graph").stdout.decode()
    assert "recurrence (last, line 5)" in text
    assert "carries 'at' (line 4) from one firing to the next" in text
    compare(box, source, "--strict-float")


def test_other_histories_run_in_segments_without_repairs(box):
    source = program(*HISTORIES.values())
    graph = box.graph(source)
    assert ({node["state"] for node in filters_of(graph)}, shapes(graph)) == (
        {"history"},
        {"lanes"},
    )
    compare(box, source, "--strict-float")
    assert [entry["seams_repaired"] for entry in box.stats()["recurrences"]] == [0, 0, 0]


def test_a_counter_faults_at_its_firing(box):
    box.build(program(("int[700] t; int n;", "y = x + t[n++];")))
    box.write("in.bin", pack("float", [1.0] * 5000))
    for options in [["host"], [box.device], [box.device, "--batch", "64"]]:
        assert "index 700 is outside" in box.run("--device", *options, status=1).stderr
        assert box.items("float") == [1.0] * 700


GATE = "add float->float filter { work pop 1 push * { float x = pop(); if (x > -0.9) push(x); } }"


@pytest.mark.parametrize("first", ["", GATE], ids=["static", "after a dynamic rate"])
def test_instances_of_a_recurrence_share_lanes(box, first):
    """One firing of one instance has too many trips for a gang, which leaves it to plain code."""
    branches = "for (int i = 0; i < 11; i++) add pipeline { add Follow(i); add Follow(2 * i); }"
    source = between_files(first + side_by_side(branches), "float")
    source += """
    float->float filter Follow(int k) {
        float[3] steps = {k, 0.5, -k};
        float level = k;
        int turns, fired;
        work pop 1 peek 3 push 1 {
            fired++;
            for (int n = fired == 500 && k == 3 ? 5000 : 0; n > 0; n--) turns += n;
            for (int i = 0; i < 3; i++) level += steps[i] * peek(i);
            while (abs(level) > 4) { level /= -2; turns = turns * 3 + k; }
            push(max(level, pop()) + (turns >> 2) % 5 + sqrt(abs(level)) + (int)level);
        }
    }"""
    graph = box.graph(source)
    gang = next(each for each in graph["transformations"] if each["kind"] == "gang")
    assert {node["name"] for node in graph["filters"] if node["id"] in gang["filters"]} == {
        "Follow"
    }
    compare(box, source, "--strict-float", launches=False)
