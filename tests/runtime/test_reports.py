"""What a run reports of its energy and its time."""

import itertools

import pytest

from tests.support import COPY, pack, sample

NVML = """
static unsigned long long millijoules = 5000;
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **card) {
    *card = (void *)(long)(address[6] - '0');
    return 0;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned i, void **card) { *card = (void *)(i + 1L); return 0; }
int nvmlDeviceGetTotalEnergyConsumption(void *card, unsigned long long *energy) {
    *energy = millijoules;
    if (card == (void *)1) millijoules = 7500;
    return card == (void *)1 ? 0 : 3;
}
"""

HEAVY = """
void->void pipeline Heavy {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 push 1 { push(pop() + 1); } }
    add int->int filter {
        int state;
        work pop 1 push 1 {
            for (int i = 0; i < 3000; i++) state = state * state + peek(0);
            push(state + pop());
        }
    }
    add FileWriter<int>("out.bin");
}
"""


def set_files(box, files):
    for name, value in files.items():
        box.write("new", f"{value}\n")
        (box.folder / "sys/class" / name).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / "new").replace(box.folder / "sys/class" / name)


def measure(box, before, after, stats="--stats=stats.json", device="host"):
    """A write that is longer than the pipe returns only once the run is under way."""
    set_files(box, before)
    words = ["./program", "--device", device, "--input", "-", stats]
    libraries = f"{box.folder}:{box.environment.get('LD_LIBRARY_PATH', '')}"
    process = box.start(*words, env={"LD_LIBRARY_PATH": libraries})
    process.send(bytes(1 << 21))
    set_files(box, after)
    return process.finish()


def joules_by_counter(box):
    return {counter["name"]: counter["joules"] for counter in box.stats()["counters"]}


def test_rapl_wraps_and_nothing_counts_twice(box):
    box.build(COPY)
    before, after = {}, {}
    for zone, name, start, end in [
        ("0", "package-0", 9000000, 2000000),
        ("0:0", "core", 0, 1000000),
        ("0:1", "dram", 100, 500100),
        ("1", "psys", 0, 7000000),
    ]:
        folder = f"powercap/intel-rapl:{zone}"
        before |= {f"{folder}/name": name, f"{folder}/max_energy_range_uj": 10000000}
        before[f"{folder}/energy_uj"], after[f"{folder}/energy_uj"] = start, end
    before |= {"hwmon/hwmon0/name": "power_meter", "hwmon/hwmon0/power1_average": 10**9}
    before |= {"hwmon/hwmon1/name": "i915", "hwmon/hwmon1/energy1_input": 10}
    measure(box, before, after | {"hwmon/hwmon1/energy1_input": 250010})
    wanted = {"intel-rapl:0 package-0": 3, "intel-rapl:0:1 dram": 0.5, "hwmon1 i915": 0.25}
    assert (joules_by_counter(box), box.stats()["joules"]) == (wanted, 3.75)


def test_power_is_integrated(box):
    box.build(COPY)
    measure(box, {"hwmon/hwmon3/name": "amdgpu", "hwmon/hwmon3/power1_average": 40000000}, {})
    counters = joules_by_counter(box)
    assert counters["hwmon3 amdgpu"] >= 39.9 * box.stats()["steady_seconds"]
    assert counters["hwmon3 amdgpu"] < 40 * (box.stats()["steady_seconds"] + 5)
    assert box.stats()["joules"] == counters["hwmon3 amdgpu"]
    assert box.stats()["joules_are_partial"]
    assert "without the processor" in measure(box, {}, {}, "--stats")
    measure(box, {"hwmon/hwmon4/name": "power_meter", "hwmon/hwmon4/power1_input": 10**8}, {})
    assert box.stats()["joules"] == joules_by_counter(box)["hwmon4 power_meter"]
    assert not box.stats()["joules_are_partial"]


@pytest.mark.stand_in("name=first", "name=second", "name=idle")
def test_only_the_cards_that_ran_count(box):
    box.environment["OCL_ICD_VENDORS"] = str(box.scratch)
    box.build(COPY)
    box.write("nvml.c", NVML)
    box.command("cc", "-shared", "-fPIC", "nvml.c", "-o", "libnvidia-ml.so.1")
    idle = {"hwmon/hwmon0/name": "amdgpu", "hwmon/hwmon0/power1_average": 40000000}
    set_files(box, idle)
    (box.folder / "sys/class/hwmon/hwmon0/device").symlink_to("../0000:09:00.0")
    measure(box, {}, {}, device="0,1")
    assert joules_by_counter(box) == {"nvml card 0": 2.5, "nvml card 1": None}
    measure(box, {}, {})
    assert joules_by_counter(box) == {}


def test_an_apu_counts_once_and_charging_does_not_count(box):
    box.build(COPY)
    chips = {"hwmon/hwmon0/name": "amdgpu", "hwmon/hwmon0/in1_label": "vddnb"}
    chips |= {"hwmon/hwmon1/name": "BAT0", "hwmon/hwmon1/device/type": "Battery"}
    chips |= {"hwmon/hwmon2/name": "AC", "hwmon/hwmon2/device/type": "Mains"}
    chips |= {f"hwmon/hwmon{number}/power1_input": 10**7 for number in range(3)}
    measure(box, chips | {"hwmon/hwmon1/device/status": "Charging"}, {})
    counters = joules_by_counter(box)
    assert counters.pop("hwmon0 amdgpu") == box.stats()["joules"] > 0
    assert counters == {"hwmon1 BAT0": None}
    measure(box, {"hwmon/hwmon1/device/status": "Discharging"}, {})
    assert box.stats()["joules"] == joules_by_counter(box)["hwmon1 BAT0"] > 0
    zone = "powercap/intel-rapl:0"
    before = {f"{zone}/name": "package-0", f"{zone}/energy_uj": 0}
    measure(box, before, {f"{zone}/energy_uj": 10**6})
    assert joules_by_counter(box) == {"intel-rapl:0 package-0": 1}


def test_an_unreadable_counter_is_not_zero(box):
    box.build(COPY)
    assert "energy: unavailable (no counter was found)" in measure(box, {}, {}, "--stats")
    zone = "powercap/intel-rapl:0"
    set_files(box, {f"{zone}/name": "package-0"})
    for before, after, reason in [
        (None, None, "it cannot be read"),
        (5, 5, "it did not advance"),
        (5, "busy", "it holds no number"),
        (5, 2, "it went back"),
    ]:
        files = [{f"{zone}/energy_uj": value} if value else {} for value in (before, after)]
        assert f"package-0: unavailable ({reason}" in measure(box, *files, "--stats")
        measure(box, *files)
        assert [box.stats()["joules"], *joules_by_counter(box).values()] == [None, None]


def run_traced(box, *options, status=0):
    box.run("--trace", "trace.json", *options, status=status)
    document = box.read_json("trace.json")
    assert document["version"] == 1
    named = {e["tid"] for e in document["traceEvents"] if e["name"] == "thread_name"}
    spans = [event for event in document["traceEvents"] if event["ph"] == "X"]
    assert {span["tid"] for span in spans} == named
    for one, other in itertools.pairwise(sorted(spans, key=lambda e: (e["tid"], e["ts"]))):
        if one["tid"] == other["tid"]:
            assert one["ts"] + one["dur"] <= other["ts"] + 0.01
    return spans


def test_every_kind_of_work_is_shown(box):
    box.build(HEAVY, "--profile", "generic-gpu")
    box.write("in.bin", pack("int", range(4000)))
    spans = run_traced(box, "--device", box.device, "--batch", "1000", "-i", "4000")
    kinds = ["read", "upload", "kernel", "download", "host", "write"]
    assert sorted(span["cat"] for span in spans) == sorted(kinds * 4)
    starts = [min(span["ts"] for span in spans if span["cat"] == kind) for kind in kinds]
    assert starts[1:4] == sorted(starts[1:4])
    box.run("--trace", "in.bin", status=1)
    assert len(box.read("in.bin")) == 16000
    assert "/dev/full" in box.run("--trace=/dev/full", status=1).stderr


def test_a_run_on_demand_and_a_fault(box):
    box.build(sample("hopper"))
    kinds = {span["cat"] for span in run_traced(box, "-i", "3", "--device", "host")}
    assert kinds == {"host", "kernel", "write"}
    box.build(COPY.replace("pop() + 1", "1 / pop()"))
    box.write("in.bin", pack("int", [1, 0]))
    assert run_traced(box, "--device", "host", status=1)


def test_a_killed_run_leaves_a_whole_timeline(box):
    box.build(COPY.replace("out.bin", "/dev/null"))
    words = ["--device", "host", "--input", "-", "--batch", "100", "--trace", "trace.json"]
    process = box.start("./program", *words)
    process.send(bytes(1 << 21))
    process.terminate()
    process.wait()
    assert len(box.read_json("trace.json")["traceEvents"]) > 1000


def test_the_slowest_partition_is_named(box):
    box.write("in.bin", bytes(400000))
    box.write('a "b" é.str', HEAVY)
    box.build("", 'a "b" é.str')
    box.run("--device", "host", "--stats=stats.json")
    slowest = box.stats()["slowest"]
    wanted = {"name": "filter@5", "source": 'a "b" é.str', "line": 5, "predicted_share": 1}
    assert (slowest["partition"], slowest["filters"]) == (2, [wanted])
    assert "é.str:5: filter@5, 100%" in box.run("-t").stderr
