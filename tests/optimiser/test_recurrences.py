"""Recurrences: the way that each field takes, and what happens where a way fails.

tests/random/recurrences.py holds many more of them to the interpreter's bytes.
"""

import cmath
import math
import random

import pytest

from tests.optimiser.plans import compare_runs
from tests.support import SOURCES, between_files, pack, side_by_side
from tests.support.compare import assert_agrees, assert_same
from tests.support.meddler import meddle  # noqa: F401

STATE = SOURCES / "bench" / "state"

# The file, and the ways of the fields in order.
WAYS = {
    "Oscillator": ("independent", ["slice"]),
    "Whitening": ("independent", ["jump"]),
    "Dither": ("independent", ["jump"]),
    "CIC": ("affine", ["scan"] * 6),
    "Scrambler": ("affine", ["scan"]),
    "RunningCRC": ("affine", ["scan"]),
    "Notch": ("affine", ["guess", "guess", "scan", "scan"]),
    "RunningRMS": ("affine", ["slice", "period", "slice"]),
    "Combs": ("affine", []),
    "PLL": ("forgetful", ["guess"] * 2),
    "Viterbi": ("forgetful", ["guess"] * 2),
    "Toggle": ("forgetful", ["scan"]),
    "Correlator": ("dynamic", []),
    "Timing": ("dynamic", ["guess"] * 3),
}


def ways_of(graph):
    return [field["way"] for part in graph["partitions"] for field in part.get("fields", [])]


def stage(fields, work, rates="pop 1 push 1", kind="float"):
    return f"add {kind}->{kind} filter {{ {fields} work {rates} {{ {work} }} }}"


def counts(box):
    return box.stats()["recurrences"]


def run_and_compare(box, *options):
    box.run("--stats=stats.json", *options)
    assert_same(box.read("out.bin"), box.read("wanted.bin"))


def prepare(box, source, items, *flags, kind="float"):
    box.write("in.bin", pack(kind, items))
    box.build(source, *flags)
    box.interpret("--output", "wanted.bin")


@pytest.mark.parametrize("name", WAYS)
def test_each_kind_is_a_kernel_on_a_gpu(box, name):
    source = (STATE / f"{WAYS[name][0]}.str").read_text()
    graph = box.graph(source, "--top", name, "--profile", "nvidia-h100")
    assert ways_of(graph) == WAYS[name][1]
    assert {part["cause"] for part in graph["partitions"] if part["shape"] == "host"} == {"files"}


def test_strict_floats_take_only_exact_ways(box):
    source = (STATE / "affine.str").read_text()
    assert ways_of(box.graph(source, "--top=Notch", "--strict-float")) == ["guess"] * 4
    assert ways_of(box.graph(source, "--top=Notch", "-O1")) == []
    text = " ".join(box.compile("--top=Notch", "--dump-graph").stdout.decode().split())
    assert "'x1', 'x2' by guess and check; 'y1', 'y2' by a scan" in text


def test_what_does_not_pay_on_a_cpu_is_still_a_kernel_on_a_gpu(box):
    packet = "if (pop() > 0) for (int i = 0; i < 32; i++) push(pop());"
    turning = "z *= 0.8 + 0.6i; z /= abs(z); push(pop() * z.real);"
    for added in [stage("", packet, "pop [1, 33] push [0, 32]"), stage("complex z = 1;", turning)]:
        for profile, shape in [("generic-cpu", "host"), ("generic-gpu", "thread")]:
            graph = box.graph(between_files(added, "float"), "--profile", profile)
            assert graph["partitions"][1]["shape"] == shape


def test_the_dump_says_why_there_are_no_segments(box):
    resonating = "float next = 1.9 * a - b + pop(); b = a; a = next; push(a);"
    for added, words in [
        (stage("", "push(pop());", "pop 1 push *"), "no bound"),
        (stage("", "push(pop());", "pop [0, 1] push 1"), "may pop nothing"),
        (stage("float a, b;", resonating), "a slice would be most"),
    ]:
        assert words in box.graph(between_files(added, "float"))["partitions"][1]["reason"]


def test_a_ring_of_results_is_a_long_feedback_loop(box):
    work = "int y = pop() + ring[at] * ring[at]; ring[at] = y; at = (at + 1) % 4800; push(y);"
    source = between_files(stage("int[4800] ring; int at = 77;", work, kind="int"))
    prepare(box, source, range(60000), "--profile=generic-gpu", kind="int")
    for device in ["host", box.device]:
        run_and_compare(box, "--batch=22000", "--device", device)
        assert (counts(box)[0]["firings_in_segments"], counts(box)[0]["seams_checked"]) == (11, 0)


def carrier(draw, length, phases, noise):
    items = []
    for n in range(length):
        turn = cmath.exp(2j * math.pi * (n / 500 + (draw.randrange(phases) + 0.5) / phases))
        items += [part + draw.uniform(-noise, noise) for part in (turn.real, turn.imag)]
    return items


def test_loops_that_lock_meet_and_others_retreat(box):
    """A Costas loop locks in four ways, and on loud noise in none."""
    source = (STATE / "forgetful.str").read_text() + between_files("add Costas();", "complex")
    draw = random.Random(1)
    flags = ["--strict-float", "--top=Top"]
    prepare(box, source, carrier(draw, 200000, 4, 0.2), *flags)
    run_and_compare(box)
    (locked,) = counts(box)
    assert locked["firings_in_segments"] > 190000
    assert locked["seams_repaired"] > 0

    box.write("in.bin", pack("float", [draw.uniform(-999, 999) for _ in range(200000)]))
    box.interpret("--output", "wanted.bin")
    run_and_compare(box, "--batch=10000")
    assert counts(box)[0]["firings_in_order"] > 90000
    assert counts(box)[0]["seams_checked"] < 100


# From the state in which the run starts, a later item would overrun the table or loop for ever.
PARSER = stage(
    "int[4] table = {1, 2, 3, 4}; int left;",
    """int x = pop();
    if (left > 0) { left--; push(x); } else {
        while (x == 7) x = x | left;
        left = table[x]; push(-left); }""",
    kind="int",
)


def packets(draw, count):
    items = []
    while len(items) < count:
        size = draw.randrange(4)
        items += [size, *(draw.choice([7, 99, 1, 0, 2]) for _ in range(size + 1))]
    return items


def test_only_the_true_run_faults_or_spins(box):
    items = packets(random.Random(1), 30000)
    prepare(box, between_files(PARSER), items, "--profile=generic-gpu", kind="int")
    for device in ["host", box.device]:
        run_and_compare(box, "--device", device)
        assert counts(box)[0]["seams_checked"] > 0

    box.write("in.bin", pack("int", [0, 1] * 10000 + [5] + items))
    wanted = box.interpret("--output", "wanted.bin", status=1).stderr
    assert "index 5 is outside" in wanted
    for device in ["host", box.device]:
        assert box.run("--device", device, status=1).stderr == wanted
        assert_same(box.read("out.bin"), box.read("wanted.bin"))


def test_a_wrong_start_may_push_too_much(box):
    """A segment that starts inside a packet takes its payload for a length."""
    work = """int x = pop();
    if (left > 0) left--; else { left = x & 3; for (int i = 0; i < 999; i++) if (i < x) push(i); }"""
    source = between_files(stage("int left;", work, "pop 1 push [0, 2]", "int"))
    prepare(box, source, [0, *[1, 999] * 20000], "--profile=generic-gpu", kind="int")
    for device in ["host", box.device]:
        run_and_compare(box, "--device", device)
    box.write("in.bin", pack("int", [0] * 20000 + [996] * 20000))
    assert box.run(status=1).stderr == box.interpret(status=1).stderr


@pytest.mark.parametrize("sink", ["", "if (x > 0.9) println(x + peek(0).real); "])
def test_lanes_pop_at_their_own_pace(box, sink):
    """Some segments pop three times as fast as others. The window ends within a vector."""
    work = f"""float x = peek(9).imag + peek(last > 0 ? 3 : 4).real; last = x; pop(); {sink}
    for (int i = 0; i < (int)(3 * abs(x)) % 4; i++) pop();"""
    kinds, pushing = ("void", "") if sink else ("float", "if (x > 0) push(x);")
    rates = "pop [1, 4] peek 10" + (" push [0, 1]" if pushing else "")
    source = f"""void->void pipeline Top {{ add FileReader<complex>("in.bin");
    add complex->{kinds} filter {{ float last; work {rates} {{ {work} {pushing} }} }}
    {'add FileWriter<float>("out.bin");' if pushing else ""} }}"""
    draw = random.Random(1)
    items = [draw.uniform(-0.6, 0.6) * (1 + n // 30000 % 3) for n in range(200000)]
    box.write("in.bin", pack("float", items))
    box.build(source, "--profile=generic-gpu", "--profile=generic-cpu")
    wanted = box.interpret().stdout + (box.read("out.bin") if pushing else b"")
    for device in ["host", box.device]:
        got = box.run("--stats=stats.json", "--device", device).stdout
        assert_same(got + (box.read("out.bin") if pushing else b""), wanted)
        assert counts(box)[0]["firings_in_segments"] > 90000


def test_a_periodic_field_may_be_put_off_its_cycle(box):
    fields = "int hold; float phase; prework push 1 { hold = 20000; push(0); }"
    work = """if (hold > 0) { hold--; phase += 0.25; }
    phase += 0.001; if (phase > 3) phase -= 6; push(pop() * sin(phase) + hold);"""
    prepare(box, between_files(stage(fields, work), "float"), [1] * 90000, "--strict-float")
    run_and_compare(box, "--batch=4000")
    assert counts(box)[0]["firings_in_segments"] > 0


def test_a_sink_of_the_front_may_finish_first(box):
    gate = stage("", "if (pop() % 50 == 0) push(1);", "pop 1 push *", "int")
    box.write("in.bin", pack("int", range(60000)))
    box.build(f"""void->void pipeline Top {{ add FileReader<int>("in.bin");
    add int->void splitjoin {{ split duplicate; add FileWriter<int>("all.bin");
        add int->void pipeline {{ {gate} add FileWriter<int>("few.bin"); }} join roundrobin(0); }} }}""")
    box.run("-i", 1000)
    assert box.items("int", "all.bin") == list(range(1000))
    assert box.items("int", "few.bin") == [1] * 1000


def biquad(radius, angle):
    zero, pole = 2 * math.cos(angle), 2 * radius * math.cos(angle)
    work = f"float x = pop(); float y = x - {zero} * x1 + x2 + {pole} * y1 - {radius**2} * y2;"
    return stage("float x1, x2, y1, y2;", f"{work} x2 = x1; x1 = x; y2 = y1; y1 = y; push(y);")


def test_a_scan_follows_the_source_through_silence_and_a_nan(box):
    slow = stage("float y = 1;", "y = 0.999 * y + abs(pop()); push(log10(y));")
    cascade = f"add pipeline {{ {biquad(0.99, 1) + biquad(0.999, 2)} }}"
    source = between_files(side_by_side(biquad(0.9995, 0.3) + slow + cascade), "float")
    draw = random.Random(1)
    noise = [draw.uniform(-1, 1) for _ in range(15000)]
    items = [*noise, *(1e-6 * x for x in noise), *[0] * 110000, *noise, math.nan, *noise]
    prepare(box, source, items)
    box.run("--batch=30000", "--stats=stats.json")
    assert min(entry["firings_in_segments"] for entry in counts(box)) > 50000
    assert_agrees(box, ["out.bin"])
    ours, theirs = (box.items("float", name) for name in ["out.bin", "wanted.bin"])
    assert [math.isnan(x) for x in ours] == [math.isnan(x) for x in theirs]
    assert ours[1::3] == pytest.approx(theirs[1::3], abs=2e-4, nan_ok=True)


def test_flushing_a_faded_state_leaves_it_a_scan(box):
    def fading(work):
        return stage("float y;", f"float x = pop(); y = 0.99 * y + x; {work} push(y);")

    silent = "if (abs(x) < 1e-30)"
    misses = ["if (abs(y) < 0.01) y = 0;", "if (y < 1e-30) y = 0;", "y = abs(y);"]
    misses += [f"{silent} y = 0;", f"{silent} if (abs(y) < 1e-20) y = 0; else y = 1;"]
    for work in misses:
        assert ways_of(box.graph(between_files(fading(work), "float"))) == ["guess"]
    flushed = fading("if (abs(y) < 1e-20) y = 0;") + fading("y = abs(y) < 1e-30 ? 0 : y;")
    flushed += fading(f"{silent} {{ float size = abs(y); if (size < 1e-20) y = 0; }}")
    source = between_files(flushed, "float")
    assert ways_of(box.graph(source)) == ["scan"] * 3
    prepare(box, source, [float(n % 20011 == 0) for n in range(120000)])
    box.run("--stats=stats.json")
    assert counts(box)[0]["firings_in_segments"] > 100000
    ours, theirs = (box.items("float", name) for name in ["out.bin", "wanted.bin"])
    assert ours == pytest.approx(theirs, rel=2e-3, abs=0)


def test_a_loud_branch_hides_no_error_in_a_quiet_one(box):
    """The branches of a bank are one recurrence. Every seam falls in the tail of a click."""
    fading = stage("float y;", "y = 0.989 * y + pop(); push(y);")
    bank = f"add splitjoin {{ split roundrobin; {fading} {fading} join roundrobin; }}"
    draw = random.Random(1)
    items = [x for n in range(120000) for x in (draw.uniform(1, 2), float(n % 6000 == 0))]
    prepare(box, between_files(bank, "float"), items)
    box.run("--batch=40000", "--stats=stats.json")
    (entry,) = counts(box)
    assert entry["firings_in_segments"] > 100000
    ours, theirs = (box.items("float", name) for name in ["out.bin", "wanted.bin"])
    assert ours == pytest.approx(theirs, rel=2e-3, abs=0)


def test_a_handler_changes_the_map_and_keeps_the_state(box):
    source = between_files("""portal<Mix> mix;
    add int->int filter { work pop 1 push 1 { if (iter() % 9000 == 5) mix.set(iter()); push(pop()); } }
    add Mix() to mix;""")
    source += """int->int filter Mix {
        int factor = 5, step = 1, sum, phase;
        handler set(int value) { factor = value * 2 + 1; step = value; }
        work pop 1 push 1 { sum = sum * factor + pop(); phase += step; push(sum ^ phase); }
    }"""
    assert sorted(ways_of(box.graph(source))) == ["jump", "scan", "setting", "setting"]
    prepare(box, source, range(50000), kind="int")
    run_and_compare(box)
    assert counts(box)[0]["firings_in_segments"] > 40000
    assert counts(box)[0]["seams_repaired"] == 0


@pytest.mark.pocl("pthread")
def test_items_stay_on_the_device_between_recurrences(box, meddle):  # noqa: F811
    square = stage("", "int x = pop(); push(x * x);", kind="int")
    summing = stage("int s;", "s += pop(); push(s);", kind="int")
    mixing = stage("int s = 1;", "s = s * 5 + 3; push(pop() ^ s);", kind="int")
    source = between_files(square + summing + square + mixing + square)
    prepare(box, source, range(200000), "--profile=generic-gpu", kind="int")
    run_and_compare(box, "--device=cpu", "--batch=65536")
    device = box.stats()["devices"][1]
    assert 800000 <= device["bytes_uploaded"] < 880000
    assert 800000 <= device["bytes_downloaded"] < 880000

    # What the device held when it failed is computed again.
    for launches in range(4, 11):
        failing = meddle(fail="launch", after=launches)
        done = box.run("--device=0,0", "--batch=65536", env=failing)
        assert "done elsewhere" in done.stderr
        assert_same(box.read("out.bin"), box.read("wanted.bin"))


def test_the_front_of_a_dynamic_program_is_a_pipeline(box):
    """So a GPU takes its samples as they are, and blame follows the firings."""
    heavy = "for (int i = 0; i < 300; i++) x = x * x + 1;"
    source = between_files(
        stage("", "push(pop() * pop());", "pop 2 push 1")
        + "\nadd Gate();"
        + f"\nadd float->float filter {{ float s; work pop 1 push 1 {{ float x = pop() + s; {heavy}"
        + "s = random(); push(x > 0 ? 1 : 0); } }",
        "float",
    )
    source += "float->float filter Gate { work pop 1 push * { if (pop() > 0.99) push(1); } }"
    box.write("in.bin", random.Random(1).randbytes(2000000))
    box.build(source, "--profile=generic-gpu", "--input-format=u8")
    box.interpret("--input-format=u8", "--output", "wanted.bin")
    run_and_compare(box, "--device", box.device, "--batch=100000")
    assert 2000000 <= box.stats()["devices"][1]["bytes_uploaded"] < 2100000
    run_and_compare(box, "--device=host")
    assert box.stats()["slowest"]["filters"][0]["name"] == "Gate"


def test_wide_items_pass_between_folded_filters(box):
    """They are pushed from a variable that then changes, and under a branch."""
    source = between_files("""
    add int->long filter { long sum; work pop 1 push 2 {
        sum += pop(); push(sum); sum += 1L << 40; push(sum); } }
    add long->long filter { long sum; work pop 2 push 1 {
        long a = pop(), b = pop(); sum += a - 3 * b; if (iter() % 2 == 0) push(sum); else push(sum + a); } }
    add long->int filter { long sum; work pop 1 push 1 {
        sum += pop(); push((int)(sum >> 20)); } }""")
    prepare(box, source, [n * n % 1009 - 500 for n in range(9000)], kind="int")
    run_and_compare(box)
    (entry,) = counts(box)
    assert entry["firings_in_segments"] > 4000


def test_a_cascade_of_hundreds_of_sections_runs_in_segments(box):
    source = between_files("for (int i = 0; i < 300; i++) add Leak(i / 600.0);", "float")
    source += """float->float filter Leak(float k) {
        float level;
        work pop 1 push 1 { level = k * level + (1 - k) * pop(); push(level); }
    }"""
    partitions = box.graph(source, "--profile", "generic-cpu")["partitions"]
    assert [each["shape"] for each in partitions[1:-1]] == ["lanes"] * 19
    box.build(source, "--profile", "generic-cpu")
    compare_runs(box, random.Random(1), 5000, [("host", None)], [])
