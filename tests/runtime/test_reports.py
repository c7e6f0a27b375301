"""What a run reports of its energy and its time."""

import itertools
import json

from support import COPY, Case, pack, sample

NVML = """
static unsigned long long millijoules = 5000;
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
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


class Energy(Case):
    def set_files(self, files):
        for name, value in files.items():
            self.write("new", f"{value}\n")
            (self.folder / "sys/class" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "new").replace(self.folder / "sys/class" / name)

    def measure(self, before, after, stats="--stats=stats.json"):
        """A write that is longer than the pipe returns only once the run is under way."""
        self.set_files(before)
        words = ["./program", "--device", "host", "--input", "-", stats]
        process = self.start(*words, env={"LD_LIBRARY_PATH": str(self.folder)})
        process.stdin.write(bytes(1 << 21))
        self.set_files(after)
        messages = process.communicate()[1].decode()
        self.assertEqual(process.returncode, 0, messages)
        return messages

    def counters(self):
        return {counter["name"]: counter["joules"] for counter in self.stats()["counters"]}

    def test_rapl_wraps_and_nothing_counts_twice(self):
        self.build(COPY)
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
        self.measure(before, after | {"hwmon/hwmon1/energy1_input": 250010})
        wanted = {"intel-rapl:0 package-0": 3, "intel-rapl:0:1 dram": 0.5, "hwmon1 i915": 0.25}
        self.assertEqual((self.counters(), self.stats()["joules"]), (wanted, 3.75))

    def test_power_is_integrated_and_nvml_is_loaded(self):
        self.build(COPY)
        self.write("nvml.c", NVML)
        self.command("cc", "-shared", "-fPIC", "nvml.c", "-o", "libnvidia-ml.so.1")
        self.measure({"hwmon/hwmon3/name": "amdgpu", "hwmon/hwmon3/power1_average": 40000000}, {})
        counters = self.counters()
        self.assertEqual((counters["nvml card 0"], counters["nvml card 1"]), (2.5, None))
        self.assertGreaterEqual(counters["hwmon3 amdgpu"], 39.9 * self.stats()["steady_seconds"])
        self.assertLess(counters["hwmon3 amdgpu"], 40 * (self.stats()["steady_seconds"] + 5))
        self.assertAlmostEqual(self.stats()["joules"], 2.5 + counters["hwmon3 amdgpu"], places=4)
        self.assertTrue(self.stats()["joules_are_partial"])
        self.assertIn("without the processor", self.measure({}, {}, "--stats"))
        self.measure({"hwmon/hwmon4/name": "power_meter", "hwmon/hwmon4/power1_input": 10**8}, {})
        self.assertEqual(self.stats()["joules"], self.counters()["hwmon4 power_meter"])
        self.assertFalse(self.stats()["joules_are_partial"])

    def test_an_unreadable_counter_is_not_zero(self):
        self.build(COPY)
        self.write("libnvidia-ml.so.1", "")
        self.assertIn("energy: unavailable (no counter was found)", self.measure({}, {}, "--stats"))
        zone = "powercap/intel-rapl:0"
        self.set_files({f"{zone}/name": "package-0"})
        for before, after, reason in [
            (None, None, "it cannot be read"),
            (5, 5, "it did not advance"),
            (5, "busy", "it holds no number"),
            (5, 2, "it went back"),
        ]:
            files = [{f"{zone}/energy_uj": value} if value else {} for value in (before, after)]
            self.assertIn(f"package-0: unavailable ({reason}", self.measure(*files, "--stats"))
            self.measure(*files)
            self.assertEqual([self.stats()["joules"], *self.counters().values()], [None, None])


class Timeline(Case):
    def trace(self, *options, status=0):
        self.command("./program", "--trace", "trace.json", *options, status=status)
        document = json.loads(self.read("trace.json"))
        self.assertEqual(document["version"], 1)
        named = {e["tid"] for e in document["traceEvents"] if e["name"] == "thread_name"}
        spans = [event for event in document["traceEvents"] if event["ph"] == "X"]
        self.assertEqual({span["tid"] for span in spans}, named)
        for one, other in itertools.pairwise(sorted(spans, key=lambda e: (e["tid"], e["ts"]))):
            if one["tid"] == other["tid"]:
                self.assertLessEqual(one["ts"] + one["dur"], other["ts"] + 0.01)
        return spans

    def test_every_kind_of_work_is_shown(self):
        self.build(HEAVY, "--profile", "generic-gpu")
        self.write("in.bin", pack("int", range(4000)))
        spans = self.trace("--device", "cpu", "--batch", "1000", "-i", "4000")
        kinds = ["read", "upload", "kernel", "download", "host", "write"]
        self.assertEqual(sorted(span["cat"] for span in spans), sorted(kinds * 4))
        starts = [min(span["ts"] for span in spans if span["cat"] == kind) for kind in kinds]
        self.assertEqual(starts[1:4], sorted(starts[1:4]))
        self.assertEqual(self.command("./program", "--trace", "in.bin", status=1).returncode, 1)
        self.assertEqual(len(self.read("in.bin")), 16000)
        self.assertIn("/dev/full", self.command("./program", "--trace=/dev/full", status=1).stderr)

    def test_a_run_on_demand_and_a_fault(self):
        self.build(sample("hopper"))
        kinds = {span["cat"] for span in self.trace("-i", "3", "--device", "host")}
        self.assertEqual(kinds, {"host", "write"})
        self.build(COPY.replace("pop() + 1", "1 / pop()"))
        self.write("in.bin", pack("int", [1, 0]))
        self.assertTrue(self.trace("--device", "host", status=1))

    def test_a_killed_run_leaves_a_whole_timeline(self):
        self.build(COPY.replace("out.bin", "/dev/null"))
        words = ["--device", "host", "--input", "-", "--batch", "100", "--trace", "trace.json"]
        process = self.start("./program", *words)
        process.stdin.write(bytes(1 << 21))
        process.terminate()
        process.wait()
        self.assertGreater(len(json.loads(self.read("trace.json"))["traceEvents"]), 1000)

    def test_the_slowest_partition_is_named(self):
        self.write("in.bin", bytes(400000))
        self.write('a "b" é.str', HEAVY)
        self.build("", 'a "b" é.str')
        self.command("./program", "--device", "host", "--stats=stats.json")
        slowest = self.stats()["slowest"]
        wanted = {"name": "filter@5", "source": 'a "b" é.str', "line": 5, "predicted_share": 1}
        self.assertEqual((slowest["partition"], slowest["filters"]), (2, [wanted]))
        self.assertIn("é.str:5: filter@5, 100%", self.command("./program", "-t").stderr)
