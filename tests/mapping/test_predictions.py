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
    assert trip(4000000, on_counter.replace("i", "x")) > 3 * cut_short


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
