"""What the cost model makes of a profile's figures, and the choices that follow."""

import json
import re

import pytest

from tests.devices.sharing import ACROSS
from tests.support import COPY, between_files, pack, sample, shipped, side_by_side
from tests.support.compare import assert_same

SINES = COPY.replace("push(pop() + 1);", "push((int)(9 * sin(sin(sin(sin(pop()))))));")

PAIRS = side_by_side("for (int i = 1; i <= 3; i++) add pipeline { add Mix(i); add Mix(-i); }")
MIX = "int->int filter Mix(int by) { work pop 1 peek 2 push 1 { push(by * peek(1) + pop()); } }"
BRANCHES = between_files(PAIRS) + MIX


def predict(box, source, base, *flags, **figures):
    box.write("profile.json", shipped(base) | figures)
    done = box.compile("--predict=json", "--profile", "profile.json", *flags, source=source)
    return json.loads(done.stdout)["predictions"][0]


def test_the_slowest_stage_sets_the_pace(box):
    slow = predict(box, SINES, "generic-cpu", sine_ns=64000, host_cores=4)
    # Four sines, in eight lanes of four units.
    assert slow["ns_per_iteration"] == pytest.approx(8000, abs=80)
    assert slow["bottleneck"] == "filter@4 (line 4), in a kernel"
    graph = box.graph(SINES, "--profile", "profile.json")
    assert graph["predicted_ns_per_iteration"] == slow["ns_per_iteration"]
    writing = predict(box, SINES, "generic-cpu", host_write_ns=500)
    assert writing["bottleneck"] == "writing the output"
    assert writing["items_per_second"] == pytest.approx(2e6, abs=2e4)
    assert writing["ns_per_iteration_unwritten"] < 50
    assert writing["latency_seconds"] > writing["batch"] * 500e-9
    link = predict(box, COPY, "nvidia-h100", transfer_gb_per_second=1)
    assert (link["bottleneck"], link["ns_per_iteration"]) == ("transfers to the device", 4)


def test_what_crosses_the_link_is_priced(box):
    def time_of(source, *flags, **figures):
        return predict(box, source, "nvidia-h100", *flags, **figures)["ns_per_iteration"]

    for formats, size in [(("u8", "u8"), 1), (("u8", "s16"), 2), (("s24", "u8"), 4)]:
        flags = ["--input-format", formats[0], "--output-format", formats[1]]
        assert time_of(COPY, *flags, transfer_gb_per_second=1, host_read_ns=0.1) == size
    # Of 16 items, one goes through a recurrence. It too stays on the device.
    assert time_of(ACROSS, transfer_gb_per_second=1) == 4 * 16
    for cores, threads in [(2, 2), (4, 4), (64, 8)]:
        reading = time_of(COPY, "--input-format=u8", host_read_ns=6400, host_cores=cores)
        assert reading == pytest.approx(6400 / 4 / threads, rel=0.01)


def test_a_writer_shares_the_cores_with_kernels(box):
    figures = {"sine_ns": 64000, "host_write_ns": 20000}
    # Beside four threads on four cores, 8,000 of the writer's 20,000 ns take 10,000.
    both = predict(box, SINES, "generic-cpu", **figures)
    assert both["ns_per_iteration"] == pytest.approx(22000, abs=80)
    # A GPU's kernels take none of them.
    alone = predict(box, SINES, "nvidia-h100", host_write_ns=500)
    assert alone["items_per_second"] == 2e6


def test_arithmetic_on_a_counter_is_free_however_long_the_loop(box):
    def trip(count, step):
        loop = f"for (int i = 0; i < {count}; i++) x = x * x + ({step});"
        source = COPY.replace("push(pop() + 1);", f"int x = pop(); {loop} push(x);")
        return predict(box, source, "generic-cpu")["ns_per_iteration_unwritten"] / count

    on_counter = "(i * 3 ^ i >> 2) + (i & 5)"
    traced, cut_short = trip(10000, on_counter), trip(4000000, on_counter)
    assert cut_short / traced == pytest.approx(1, abs=0.05)
    assert trip(4000000, on_counter.replace("i", "x")) > 1.5 * cut_short


def one_filter(work, fields):
    return f"float->float filter F {{ {fields} work pop 1 push 1 {{ {work} }} }}"


def time_of_work(box, work, fields="", **figures):
    prediction = predict(box, one_filter(work, fields), "generic-cpu", **figures)
    return prediction["ns_per_iteration_unwritten"], prediction["bottleneck"]


def test_a_value_that_is_computed_twice_is_priced_once(box):
    def sines(second):
        work = f"float x = pop(); push(sin(x + 1) * sin({second}));"
        return time_of_work(box, work, sine_ns=32000)[0] / 1000

    assert (sines("x + 1"), sines("x + 2")) == pytest.approx((1, 2), abs=0.01)


def test_a_test_for_fading_is_taken_to_fail(box):
    for bound, sines in [("1e-30", 0), ("1e-3", 1)]:
        work = f"float x = pop(); if (abs(x) < {bound}) x = sin(x); push(x);"
        assert time_of_work(box, work, sine_ns=32000)[0] / 1000 == pytest.approx(sines, abs=0.01)


COUNTED = """
void->void pipeline Main {
    add void->int filter { int n; work push 1 { push(TRIPS); n++; } }
    add splitjoin {
        split roundrobin;
        add Identity<int>;
        add int->int filter { work pop 1 push 1 { push(2 * pop()); } }
        join roundrobin;
    }
    add int->float filter {
        work pop 2 push 1 {
            float x = pop();
            for (int left = pop(); left > 0; left--) x = sin(x);
            push(x);
        }
    }
    add FileWriter<float>("out.bin");
}
"""


def test_loops_on_data_are_measured(box):
    def sines(trips, *flags):
        source = COUNTED.replace("TRIPS", trips)
        return predict(box, source, "generic-cpu", *flags, sine_ns=32000)["ns_per_iteration"] / 1000

    # The slowest lane counts, and a loop that never ends is left with the guess.
    for trips, wanted in [("1 + n % 2", 4), ("n % 16 == 1 ? 50 : 0", 100), ("1000000000", 8)]:
        assert sines(trips, "-i", "100000") == pytest.approx(wanted, rel=0.02)
    for iterations in [4000, 400000]:
        assert sines("n / 20", "-i", str(iterations)) == pytest.approx(iterations / 10, rel=0.05)
    # Noise stands in for a file, and one of eight floats is then above 0.7 or so.
    work = "float x = pop(); for (int i = 0; i < 100 * x; i++) x += 1e-9 * sin(x); push(x);"
    assert time_of_work(box, work, sine_ns=32000)[0] / 1000 == pytest.approx(78, abs=6)


def test_guesses_are_tried_on_noise(box):
    def guess(update):
        work = f"level = {update}; push(level);"
        return time_of_work(box, work, fields="float level = 0.3;", host_latency_ns=100)

    fast, bottleneck = guess("max(0.5 * level, pop())")
    assert "guesses" not in bottleneck
    slow, bottleneck = guess("3.9 * level * (1 - level) + 1e-3 * pop()")
    assert bottleneck == "F (line 1), whose guesses fail on noise"
    assert slow > 100 > 10 * fast


def test_the_prices_choose_between_segments_and_one_loop(box):
    source = one_filter("sum += pop(); push(sin(sum));", "float sum;")
    for figures, shape in [({}, "lanes"), ({"sine_ns": 1e4}, "host")]:
        box.write("profile.json", shipped("generic-cpu") | figures)
        assert box.graph(source, "--profile", "profile.json")["partitions"][1]["shape"] == shape


def test_the_length_of_segments_sets_that_of_batches(box):
    source = one_filter("level = max(0.5 * level, pop()); push(level);", "float level;")
    box.write("in.bin", pack("float", [i * i % 1009 for i in range(5000)]))
    box.interpret("--input", "in.bin", "--output", "wanted.bin", source=source)
    batches = []
    for length in [1, 1000000]:
        assert box.build(source, "--knobs", f"length@1={length}").stderr == ""
        box.run("--input", "in.bin", "--output", "out.bin", "--stats=stats.json")
        assert box.read("out.bin") == box.read("wanted.bin")
        batches.append(box.stats()["batch"])
    assert batches[0] < batches[1]


def test_energy_is_power_over_time(box):
    figures = {"sine_ns": 64000, "idle_watts": 10, "busy_watts": 50}
    joules = predict(box, SINES, "generic-cpu", **figures)["joules_per_item"]
    assert joules / (50 * 8000e-9) == pytest.approx(1, abs=0.02)


def test_profiles_stand_side_by_side(box):
    words = ["--predict", "--profile", "arm-mali-g610", "--profile", "nvidia-h100"]
    text = box.compile(*words, source=sample("fm")).stdout.decode()
    assert re.search(r"predicted for +arm-mali-g610 +nvidia-h100\n", text)
    assert re.search(r"throughput( +[\d.]+ [kMG] items/s){2}\n", text)
    assert re.search(r"energy( +[\d.]+ [pnu]J/item){2}\n", text)
    assert re.search(r"power figures +assumed +data sheet\n", text)


def test_a_fast_but_hungry_device_is_left_out(box):
    box.write("hungry.json", shipped("generic-gpu") | {"busy_watts": 1e9, "idle_watts": 1e-3})
    box.write("slow.json", shipped("generic-cpu") | {"sine_ns": 1e4})
    for objective, place in [("time", "this device"), ("energy", "the host")]:
        words = ["--profile=hungry.json", "--profile=slow.json", "--objective", objective]
        done = box.compile("--predict", *words, source=SINES)
        assert ("power figures of generic-gpu are assumed" in done.stderr) == (place == "the host")
        assert re.search(f"auto would use +{place} ", done.stdout.decode())
    words = ["--profile", "nvidia-h100", "--objective=energy", "--dump-graph"]
    assert "from a data sheet" in box.compile(*words).stderr


def test_knobs_replace_the_choices(box):
    def kernels(profile, knobs):
        graph = box.graph(sample("sort"), "--profile", profile, "--knobs", knobs)
        return [part for part in graph["partitions"] if part["step"] and "fields" not in part]

    (kernel,) = kernels("generic-cpu", "lanes=4, step=8")
    assert (kernel["lanes"], kernel["step"]) == (4, 8)
    assert len(kernels("generic-cpu", "room=1,lanes=16")) > 1
    (kernel,) = kernels("generic-gpu", "shape=tile,W=16,S=8,F=32")
    assert [kernel[key] for key in ["shape", *"WSF"]] == ["tile", 16, 8, 32]
    assert kernels("generic-gpu", "W=7") == kernels("generic-gpu", "none")
    words = ["--profile=generic-gpu", "--top=Sorter", "--knobs", "W=7,S=3", "--dump-graph"]
    messages = box.compile(*words).stderr
    assert re.search("no kernel can follow the knob W\n.* the knob S\n$", messages)


def test_kernels_that_leave_room_get_queues(box):
    def queues(*flags, **figures):
        box.write("profile.json", shipped("nvidia-h100") | figures)
        graph = box.graph(BRANCHES, "-O0", "--profile", "profile.json", *flags)
        return {part["queue"] for part in graph["partitions"] if "queue" in part}, graph

    used, graph = queues("--knobs", "batch=2000")
    assert len(used) > 1
    pair = graph["overlaps"][0]
    assert (pair["overlap"], pair["separate_queues"]) == ("full", True)
    assert queues("--knobs", "batch=2000", concurrent_kernels=1)[0] == {0}
    assert queues("--knobs", "batch=2000,queues=1")[0] == {0}
    assert queues("--knobs", "batch=50000000")[0] == {0}


@pytest.mark.thorough
def test_several_queues_give_the_same_output(box):
    box.write("in.bin", pack("int", [i * i % 1009 for i in range(30000)]))
    box.interpret("--output", "wanted.bin", source=BRANCHES)
    for profile in ["generic-cpu", "generic-gpu"]:
        box.build(BRANCHES, "-O0", "--profile", profile, "--knobs", "queues=4,batch=500")
        box.run("--device", box.device, "--trace", "trace.json")
        assert_same(box.items("int"), box.items("int", "wanted.bin"))
        events = box.read_json("trace.json")["traceEvents"]
        assert len({e["tid"] for e in events if e.get("cat") == "kernel"}) > 2
