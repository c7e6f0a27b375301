"""What the cost model makes of a profile's figures, and the choices that follow."""

import json

from support import COPY, MILLRACE, Case, pack, sample, shipped, unpack

SINES = COPY.replace("push(pop() + 1);", "push((int)(9 * sin(sin(sin(sin(pop()))))));")

BRANCHES = """
void->void pipeline Branches {
    add FileReader<int>("in.bin");
    add splitjoin {
        split duplicate;
        for (int i = 1; i <= 3; i++) add pipeline { add Mix(i); add Mix(-i); }
        join roundrobin;
    }
    add FileWriter<int>("out.bin");
}
int->int filter Mix(int by) { work pop 1 peek 2 push 1 { push(by * peek(1) + pop()); } }
"""


class Predictions(Case):
    def predict(self, source, base, *flags, **figures):
        self.write("program.str", source)
        self.write("profile.json", json.dumps(shipped(base) | figures))
        words = ["program.str", "--predict=json", "--profile", "profile.json", *flags]
        return json.loads(self.command(MILLRACE, *words).stdout)["predictions"][0]

    def test_the_slowest_stage_sets_the_pace(self):
        slow = self.predict(SINES, "generic-cpu", sine_ns=64000, host_cores=4)
        # Four sines, in eight lanes of four units.
        self.assertAlmostEqual(slow["ns_per_iteration"], 8000, delta=80)
        self.assertEqual(slow["bottleneck"], "filter@4 (line 4), in a kernel")
        graph = self.graph(SINES, "--profile", "profile.json")
        self.assertEqual(graph["predicted_ns_per_iteration"], slow["ns_per_iteration"])
        writing = self.predict(SINES, "generic-cpu", host_write_ns=500)
        self.assertEqual(writing["bottleneck"], "writing the output")
        self.assertAlmostEqual(writing["items_per_second"], 2e6, delta=2e4)
        self.assertLess(writing["ns_per_iteration_unwritten"], 50)
        self.assertGreater(writing["latency_seconds"], writing["batch"] * 500e-9)
        link = self.predict(COPY, "nvidia-h100", transfer_gb_per_second=1)
        self.assertEqual(
            (link["bottleneck"], link["ns_per_iteration"]), ("transfers to the device", 4)
        )

    def test_a_writer_shares_the_cores_with_kernels(self):
        figures = {"sine_ns": 64000, "host_write_ns": 20000}
        # Beside four threads on four cores, 8,000 of the writer's 20,000 ns take 10,000.
        both = self.predict(SINES, "generic-cpu", **figures)
        self.assertAlmostEqual(both["ns_per_iteration"], 22000, delta=80)
        # A GPU's kernels take none of them.
        alone = self.predict(SINES, "nvidia-h100", host_write_ns=500)
        self.assertEqual(alone["items_per_second"], 2e6)

    def test_arithmetic_on_a_counter_is_free_however_long_the_loop(self):
        def trip(count, step):
            loop = f"for (int i = 0; i < {count}; i++) x = x * x + ({step});"
            source = COPY.replace("push(pop() + 1);", f"int x = pop(); {loop} push(x);")
            return self.predict(source, "generic-cpu")["ns_per_iteration_unwritten"] / count

        on_counter = "(i * 3 ^ i >> 2) + (i & 5)"
        traced, cut_short = trip(10000, on_counter), trip(4000000, on_counter)
        self.assertAlmostEqual(cut_short / traced, 1, delta=0.05)
        self.assertGreater(trip(4000000, on_counter.replace("i", "x")), 3 * cut_short)

    def test_energy_is_power_over_time(self):
        figures = {"sine_ns": 64000, "idle_watts": 10, "busy_watts": 50}
        joules = self.predict(SINES, "generic-cpu", **figures)["joules_per_item"]
        self.assertAlmostEqual(joules / (50 * 8000e-9), 1, delta=0.02)

    def test_profiles_stand_side_by_side(self):
        self.write("program.str", sample("fm"))
        words = ["--predict", "--profile", "arm-mali-g610", "--profile", "nvidia-h100"]
        text = self.command(MILLRACE, "program.str", *words).stdout.decode()
        self.assertRegex(text, r"predicted for +arm-mali-g610 +nvidia-h100\n")
        self.assertRegex(text, r"throughput( +[\d.]+ [kMG] items/s){2}\n")
        self.assertRegex(text, r"energy( +[\d.]+ [pnu]J/item){2}\n")
        self.assertRegex(text, r"power figures +assumed +data sheet\n")

    def test_a_fast_but_hungry_device_is_left_out(self):
        self.write(
            "hungry.json", json.dumps(shipped("generic-cpu") | {"busy_watts": 1e6, "idle_watts": 1})
        )
        self.write("in.bin", pack("int", range(100)))
        for objective, devices in [("time", 2), ("energy", 1)]:
            done = self.build(SINES, "--profile", "hungry.json", "--objective", objective)
            self.assertEqual(
                "power figures of generic-cpu are assumed" in done.stderr, devices == 1
            )
            self.command("./program", "--device", "best", "--stats=stats.json")
            self.assertEqual(len(self.stats()["devices"]), devices)
        words = ["--profile", "nvidia-h100", "--objective=energy", "--dump-graph"]
        self.assertIn("from a data sheet", self.command(MILLRACE, "program.str", *words).stderr)

    def test_knobs_replace_the_choices(self):
        def kernels(profile, knobs):
            graph = self.graph(sample("sort"), "--profile", profile, "--knobs", knobs)
            return [part for part in graph["partitions"] if part["shape"] != "host"]

        (kernel,) = kernels("generic-cpu", "lanes=4, step=8")
        self.assertEqual((kernel["lanes"], kernel["step"]), (4, 8))
        self.assertGreater(len(kernels("generic-cpu", "room=1,lanes=16")), 1)
        (kernel,) = kernels("generic-gpu", "shape=tile,W=16,S=8,F=32")
        self.assertEqual([kernel[key] for key in ["shape", *"WSF"]], ["tile", 16, 8, 32])
        self.assertEqual(kernels("generic-gpu", "W=7"), kernels("generic-gpu", "none"))
        words = ["--pr", "generic-gpu", "-t", "Sorter", "--knobs", "W=7,lanes=4", "--dump-graph"]
        messages = self.command(MILLRACE, "program.str", *words).stderr
        self.assertRegex(messages, "no kernel can follow the knob lanes\n.* the knob W\n$")


class Queues(Case):
    def test_kernels_that_leave_room_get_queues(self):
        def queues(*flags, **figures):
            self.write("profile.json", json.dumps(shipped("nvidia-h100") | figures))
            graph = self.graph(BRANCHES, "-O0", "--profile", "profile.json", *flags)
            return {part["queue"] for part in graph["partitions"] if "queue" in part}, graph

        used, graph = queues("--knobs", "batch=2000")
        self.assertGreater(len(used), 1)
        pair = graph["overlaps"][0]
        self.assertEqual((pair["overlap"], pair["separate_queues"]), ("full", True))
        self.assertEqual(queues("--knobs", "batch=2000", concurrent_kernels=1)[0], {0})
        self.assertEqual(queues("--knobs", "batch=2000,queues=1")[0], {0})
        self.assertEqual(queues("--knobs", "batch=50000000")[0], {0})

    def test_several_queues_give_the_same_output(self):
        self.write("in.bin", pack("int", [i * i % 1009 for i in range(30000)]))
        self.write("program.str", BRANCHES)
        self.command(MILLRACE, "program.str", "--interpret")
        wanted = unpack("int", self.read("out.bin"))
        for profile in ["generic-cpu", "generic-gpu"]:
            self.build(BRANCHES, "-O0", "--profile", profile, "--knobs", "queues=4,batch=500")
            self.command("./program", "--device", "cpu", "--trace", "trace.json")
            self.assertTrue(unpack("int", self.read("out.bin")) == wanted)
            events = json.loads(self.read("trace.json"))["traceEvents"]
            self.assertGreater(len({e["tid"] for e in events if e.get("cat") == "kernel"}), 2)
