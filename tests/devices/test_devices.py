"""Several devices in one process: sharing, auto, and failure."""

import itertools
import json
import os
import threading
import time

from sharing import DIVIDES, DYNAMIC, RECURRENCE, Sharing, ranges
from support import COPY, MILLRACE, pack, shipped

BOTH = [("basic", 0), ("pthread", 0)]
PAYS = ["--knobs", "place=device"]


class Devices(Sharing):
    def run_on(self, device, *options, **more):
        return self.command("./program", "--device", device, "--stats=stats.json", *options, **more)

    def check_mixes(self, source):
        self.prepare(source, "--strict-float", length=20003)
        for device, users in [("all", BOTH), ("1,0,0", BOTH), ("host,1", [("host", 0), BOTH[1]])]:
            for batch in ["97", "7"]:
                self.assertEqual(self.run_on(device, "--batch", batch).stderr, "")
                self.check_output()
                self.assertEqual(self.users(), users)
            self.run_on(device)
            self.check_output()
        self.assertAlmostEqual(sum(d["share"] for d in self.shares().values()), 1, places=4)

    def test_ints(self):
        self.check_mixes(ranges())

    def test_strict_floats(self):
        self.check_mixes(ranges("float"))

    def test_around_a_sequential_region(self):
        self.check_mixes(ranges(middle=RECURRENCE))

    def test_each_device_runs_its_own_plan(self):
        self.prepare(ranges())
        gpu = self.meddle(gpu=1, **{"with": "basic"})
        self.run_on("gpu,cpu", "--batch", "97", "--trace", "trace.json", env=gpu)
        self.check_output()
        self.assertEqual([self.shares()[key]["kind"] for key in BOTH], ["gpu", "cpu"])
        self.assertEqual(self.users(), BOTH)
        self.assertEqual({kernel["device"] for kernel in self.stats()["kernels"]}, {1, 2})
        spans = [e for e in json.loads(self.read("trace.json"))["traceEvents"] if e["ph"] == "X"]
        self.assertEqual(len({span["tid"] for span in spans if span["cat"] == "upload"}), 1)
        self.assertGreater(len({span["tid"] for span in spans if span["cat"] == "kernel"}), 1)
        self.run_on("all", "--batch", "97", env=self.meddle(gpu=1))
        self.check_output()
        self.assertEqual(self.users(), sorted([("host", 0), *BOTH]))

    def test_a_slow_device_gets_little(self):
        self.prepare(ranges())
        self.run_on("all", "--batch", "5", env=self.meddle(slow=100, **{"with": "basic"}))
        self.check_output()
        self.assertLess(self.shares()[BOTH[0]]["share"], 0.2)
        self.assertIn("of the fastest one's speed", self.shares()[BOTH[0]]["reason"])

    def test_a_fault_ends_the_output_at_the_same_place(self):
        self.prepare(DIVIDES)
        self.write("in.bin", pack("int", [*range(1, 5000), 0, *range(-5000, 5000)]))
        wanted = self.interpret(status=1).stderr
        self.assertEqual(self.run_on("host,0,1", "--batch", "64", status=1).stderr, wanted)
        self.check_output()

    def check_failure(self, source, call, *flags):
        self.prepare(source, *flags)
        broken = self.meddle(fail=call, after=3)
        for device, victim in [("all", "basic"), ("all", "pthread"), ("1,1", "pthread")]:
            done = self.run_on(device, "--batch", "7", env=broken | {"MEDDLE_WITH": victim})
            self.check_output()
            if "failed" in self.shares()[victim, 0]["reason"] or "push *" not in source:
                self.assertRegex(done.stderr, rf"\A[^\n]*warning: {victim}.*-5; its work .*\n\Z")
        done = self.run_on("1", "--batch", "7", env=broken, status=1)
        self.assertRegex(done.stderr, r"\A[^\n]*error: pthread.* failed with OpenCL error -5\n\Z")
        self.assertTrue(self.read("wanted.bin").startswith(self.read("out.bin")))

    def test_a_launch_is_refused(self):
        self.check_failure(ranges(), "clEnqueueNDRangeKernel")

    def test_a_kernel_is_aborted(self):
        self.check_failure(ranges(), "clGetEventInfo")

    def test_a_download_is_garbled(self):
        self.check_failure(ranges(), "clEnqueueReadBuffer", "--profile", "generic-gpu")

    def test_a_failure_on_demand(self):
        self.check_failure(ranges(middle=DYNAMIC), "clFlush")

    def test_wrong_names(self):
        self.prepare(COPY, length=9)
        for device in ["", "0,", ",0", "all,0", "0,auto", "0 1", "cpu,gpus"]:
            self.assertIn("--device takes", self.run_on(device, status=2).stderr)
        self.assertIn("no OpenCL device '7'", self.run_on("0,7", status=1).stderr)
        for option in [["--calibrate"], ["program.str", "--tune"]]:
            done = self.command(MILLRACE, *option, "--device", "0,1", status=2)
            self.assertIn("one device at a time", done.stderr)


class Auto(Sharing):
    def feed_until(self, is_done, *options, env=None):
        """Repeats the input down a pipe for as long as it takes, and checks the output."""
        words = ["./program", "--input", "-", "--stats=stats.json", "--trace", "trace.json"]
        process = self.start(*words, *options, env=env)
        messages = []
        listener = threading.Thread(target=lambda: messages.extend(process.stderr))
        listener.start()
        block = self.read("in.bin")
        for count in itertools.count(1):
            process.stdin.write(block)
            time.sleep(0.05)
            if count > 2000 or is_done(messages):
                break
        process.stdin.close()
        self.assertEqual(process.wait(), 0)
        listener.join()
        self.write("in.bin", block * count)
        self.interpret()
        self.check_output()
        return b"".join(messages).decode()

    def has_launched(self, _):
        trace = self.folder / "trace.json"
        return trace.exists() and b'"cat": "kernel"' in trace.read_bytes()

    def test_a_short_run_does_not_wait_for_a_build(self):
        self.prepare(ranges(), *PAYS)
        done = self.command("./program", "--stats=stats.json", env=self.meddle(build=1000))
        self.assertEqual(done.stderr, "")
        self.check_output()
        self.assertEqual(self.users(), [("host", 0)])

    def check_joining(self, source):
        self.prepare(source, *PAYS, length=2000)
        self.assertEqual(self.feed_until(self.has_launched, "--batch", "50"), "")
        self.assertGreater(self.launches(), 0)
        self.assertTrue(all(device["reason"] for device in self.shares().values()))

    def test_a_device_joins_in_mid_run(self):
        self.check_joining(ranges(middle=RECURRENCE))

    def test_a_device_joins_on_demand(self):
        heavy = "int x = pop(); for (int i = 0; i < 500; i++) x = x * x + i; push(x);"
        kernel = f"add int->int filter {{ work pop 1 push 1 {{ {heavy} }} }}"
        source = COPY.replace("add FileWriter", f"{DYNAMIC} {kernel} add FileWriter")
        self.prepare(source, *PAYS, length=2000)
        self.assertEqual(self.feed_until(self.has_launched), "")
        self.assertGreater(self.launches(), 0)

    def test_the_host_takes_over(self):
        self.prepare(ranges(), *PAYS, length=2000)
        broken = self.meddle(fail="clFlush", after=2) | {"POCL_DEVICES": "pthread"}
        messages = self.feed_until(bool, "--batch", "50", env=broken)
        self.assertRegex(messages, r"\A[^\n]*warning: .*its work is done elsewhere\n\Z")

    def test_a_device_that_wastes_energy_is_left_out(self):
        watts = {"idle_watts": 0.001, "busy_watts": 0.002}
        self.write("cpu.json", json.dumps(shipped("generic-cpu") | watts))
        watts = {"idle_watts": 1, "busy_watts": 1e6}
        self.write("gpu.json", json.dumps(shipped("generic-gpu") | watts))
        profiles = ["--profile", "cpu.json", "--profile", "gpu.json"]
        self.prepare(ranges(), *PAYS, *profiles, "--objective", "energy", length=2000)
        gpu = self.meddle(gpu=1, **{"with": "basic"})
        self.feed_until(self.has_launched, "--batch", "50", env=gpu)
        self.assertIn("more joules than it saves", self.shares()[BOTH[0]]["reason"])
        self.assertEqual(self.shares()[BOTH[0]]["share"], 0)

    def test_best_waits_for_one_device(self):
        self.prepare(ranges(), *PAYS)
        done = self.command("./program", "--device", "best", "--stats")
        self.check_output()
        used = "pthread" if len(os.sched_getaffinity(0)) > 1 else ""
        self.assertRegex(done.stderr, f"{used}.*share 100%; it is predicted to beat the host")
        self.assertIn("share 0%; another device is predicted to do as well", done.stderr)
