"""GPU plans, run by PoCL and by Oclgrind."""

import json
import os
import re

import differential
from support import (
    COPY,
    GPU_PROFILES,
    IS_THOROUGH,
    MILLRACE,
    SOURCES,
    Case,
    fed_sample,
    pack,
    sample,
    unpack,
)

CHECKS = ["--data-races", "--uniform-writes", "--uninitialized", "--check-api"]

# A twiddle that is updated step by step, a value that passes between loops, and a window.
LARGE = """
void->void pipeline Large {
    add FileReader<int>("in.bin");
    add int->int filter {
        work pop SIZE peek SIZE + 5 push SIZE {
            int[SIZE] turned;
            int turn = 1;
            for (int i = 0; i < SIZE; i++) { turned[i] = turn * peek(i + 5); turn = turn * 3 + 1; }
            int gain = turned[1];
            for (int i = 0; i < SIZE; i++) push(gain * turned[SIZE - 1 - i] + pop());
        }
    }
    add FileWriter<int>("out.bin");
}
"""

# After the division faults, the second filter would never finish with the value that it gets.
SPINS = """
void->void pipeline Spins {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 push 1 { push(2 * (60 / pop())); } }
    add int->int filter {
        work pop 1 peek 2 push 1 {
            int x = peek(1);
            while (x == 120) x = x | peek(0) & 8;
            push(x);
            pop();
        }
    }
    add FileWriter<int>("out.bin");
}
"""


class GpuRuns(Case):
    def simulate(self, *words, status=0):
        """Oclgrind's findings leave its exit status alone, and its crashes leave its log empty."""
        words = ["--log", "findings.log", *words, "--device", "0", "--stats=stats.json"]
        done = self.command("oclgrind", *words, status=status)
        self.assertEqual(self.read("findings.log").decode(), "")
        self.assertGreater(self.launches(), 0)
        return done.stdout.decode()

    def check_sample(self, name):
        count = {"fm": "2", "fir": "3", "hopper": "3"}.get(name, "40")
        self.build(sample(name), "--profile", "generic-gpu")
        wanted = self.command("./program", "-i", count, "--device", "host").stdout.decode()
        got = self.simulate(*CHECKS, "./program", "-i", count)
        words = [
            [float(w) if re.fullmatch(r"\d+\.\d+", w) else w for w in text.split()]
            for text in [got, wanted]
        ]
        self.assert_close(*words, tolerance=1e-5)

    def check_traffic(self, name, iterations):
        flags = ["--profile", "generic-gpu"]
        (kernel,) = (p for p in self.graph(fed_sample(name), *flags)["partitions"] if "W" in p)
        self.build(fed_sample(name), *flags)
        self.write("in.bin", bytes(1 << 20))
        counts = self.simulate(
            "--inst-counts", "./program", "-i", iterations, "--batch", iterations
        )
        moved = sum(map(int, re.findall(r"(?:load|store) global \((\d+) bytes", counts)))
        least = kernel["bytes_per_iteration"] * iterations
        self.assertTrue(least <= moved <= 1.5 * least, f"{moved} bytes for {least}")

    def check_large(self, size, phrase):
        source = LARGE.replace("SIZE", str(size))
        self.assertIn(
            phrase, self.graph(source, "--profile", "generic-gpu")["partitions"][1]["reason"]
        )
        self.write("in.bin", pack("int", range(5 * size + 9)))
        self.command(MILLRACE, "program.str", "--interpret", "--output", "wanted.bin")
        self.build(source, "--profile", "generic-gpu")
        self.simulate(*CHECKS, "./program")
        self.assertEqual(self.read("out.bin"), self.read("wanted.bin"))

    def test_loops_shared_in_local_memory(self):
        self.check_large(1000, "the loops of 1 shared")

    def test_loops_shared_in_global_scratch(self):
        self.check_large(5000, "in global scratch")

    def test_a_fault_stops_the_loops_of_other_work_items(self):
        self.write("in.bin", pack("int", [2] * 40 + [0] + [2] * 40))
        for flags in [[], ["-O0"]]:
            self.build(SPINS, "--profile", "generic-gpu", *flags)
            done = self.command("./program", "--device", "cpu", status=1)
            self.assertIn("division by zero", done.stderr)
            self.assertEqual(unpack("int", self.read("out.bin")), [60] * 39)
            self.simulate(*CHECKS, "./program", status=1)

    def test_batches_in_flight_keep_their_order(self):
        source = COPY.replace(
            "pop 1 push 1 { push(pop() + 1)", "pop 1 peek 9 push 1 { push(peek(8) + pop())"
        )
        self.build(source, "--profile", "generic-gpu")
        self.write("in.bin", pack("int", range(1000008)))
        for batch in [[], ["--batch", "5000"]]:
            self.command("./program", "--device", "cpu", "--stats=stats.json", *batch)
            self.assertTrue(self.read("out.bin") == pack("int", range(8, 2000008, 2)))
            # Without --batch, the first batches are shorter than the longest.
            self.assertGreater(
                self.launches(), 199 if batch else -(-1000000 // self.stats()["batch"])
            )

    def test_a_plan_that_does_not_fit_falls_back(self):
        small = json.loads((SOURCES / "profiles" / "generic-gpu.json").read_text())
        small |= {"name": "small", "local_memory_bytes": 8192, "max_work_group_size": 64}
        self.write("small.json", json.dumps(small))
        self.build(sample("fft"), "-O1", "--profile", "nvidia-h100", "--profile", "small.json")
        run = ["./program", "-i", "1", "--stats=stats.json"]
        for words, need in [
            (["oclgrind", *run, "--device", "0"], "bytes of local memory, of 32768"),
            (["env", "POCL_MAX_WORK_GROUP_SIZE=64", *run, "--device", "cpu"], "in a group, of 64"),
        ]:
            done = self.command(*words)
            self.assertRegex(done.stderr, f"the plan for nvidia-h100 does not fit .*{need}")
            self.assertEqual(done.stdout, b"bin 10 amplitude 1.000000\n")
            self.assertGreater(self.launches(), 0)
        narrow = {"POCL_MAX_WORK_GROUP_SIZE": "8"}
        self.assertIn(
            "running on the host", self.command(*run, "--device", "best", env=narrow).stderr
        )
        self.assertIn(
            "no plan runs", self.command(*run, "--device", "cpu", env=narrow, status=1).stderr
        )

    def test_an_unregistered_driver_is_mentioned(self):
        self.write("empty.c", "int nothing;")
        self.command("cc", "-shared", "empty.c", "-o", "libnvidia-opencl.so.1")
        found = {"LD_LIBRARY_PATH": str(self.folder)}
        registered = os.path.exists("/etc/OpenCL/vendors/nvidia.icd")
        done = self.command(MILLRACE, "--devices", env=found)
        is_hidden = b" gpu " not in done.stdout and not registered
        self.assertEqual("OCL_ICD_VENDORS=libnvidia-opencl.so.1" in done.stderr, is_hidden)
        found["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors"
        self.assertEqual(self.command(MILLRACE, "--devices", env=found).stderr, "")

    def check_seed(self, seed, profile, simulates):
        differential.check_seed(differential.Setup(MILLRACE, profile, simulates), seed, self.folder)


def add_test(name, check, *arguments):
    setattr(GpuRuns, f"test_{name}", lambda self: check(self, *arguments))


for seed, profile in enumerate(GPU_PROFILES, 21):
    add_test(f"random_program_{profile}", GpuRuns.check_seed, seed, profile, False)

# These are slow, and check kernels, which sanitizers do not reach.
if "ASAN_OPTIONS" not in os.environ:
    for path in (SOURCES / "samples").glob("*.str"):
        add_test(f"sample_{path.stem}", GpuRuns.check_sample, path.stem)
    for name, iterations in [("fir", 6), ("fft", 192), ("sort", 8192)]:
        add_test(f"traffic_{name}", GpuRuns.check_traffic, name, iterations)
    for seed in [307, 308, 314, 315] if IS_THOROUGH else [314, 315]:
        add_test(f"simulated_program_{seed}", GpuRuns.check_seed, seed, "gpu", True)
