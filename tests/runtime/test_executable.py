"""The options, files and failures of a compiled program."""

import os
import subprocess

from support import COPY, MILLRACE, Case, pack, unpack

NUMBERS = pack("int", range(100))
COPIED = pack("int", range(1, 101))

TWO_READERS = """
void->void pipeline Sum {
    add splitjoin {
        split roundrobin(0);
        add FileReader<int>("a.bin");
        add FileReader<int>("b.bin");
        join roundrobin;
    }
    add int->int filter { work pop 2 push 1 { push(pop() - pop()); } }
    add splitjoin {
        split duplicate;
        add FileWriter<int>("x.bin");
        add FileWriter<int>("y.bin");
        join roundrobin(0);
    }
}
"""


class Executable(Case):
    def prepare(self, *flags):
        self.build(COPY, *flags)
        self.write("in.bin", NUMBERS)
        self.write("out.bin", "precious")

    def fails(self, words, message, status=1, **options):
        """Both the executable and the interpreter refuse, and out.bin is unharmed."""
        for command in [
            ["./program", "--device", "best"],
            [MILLRACE, "program.str", "--interpret"],
        ]:
            self.assertIn(message, self.command(*command, *words, status=status, **options).stderr)
            self.assertEqual(self.read("out.bin"), b"precious")

    def test_a_large_input_is_mapped_and_left_as_it_was(self):
        window = "pop 1 peek 9 push 1 { push(peek(8) + pop())"
        self.build(COPY.replace("pop 1 push 1 { push(pop() + 1)", window))
        count = 1500001
        items = pack("int", range(count))
        self.write("in.bin", items + b"xy")
        for options in [["host"], ["cpu"], ["cpu", "--batch", "100003"]]:
            done = self.command("./program", "--device", *options)
            self.assertIn("2 bytes that are short of an item", done.stderr)
            self.assertTrue(self.read("out.bin") == pack("int", range(8, 2 * count - 8, 2)))
        self.assertTrue(self.read("in.bin") == items + b"xy")
        for skipped in [3, 1024]:
            with open(self.folder / "in.bin", "rb", buffering=0) as file:
                file.seek(4 * skipped)
                self.command("./program", "--input", "-", stdin=file)
            wanted = range(8 + 2 * skipped, 2 * count - 8, 2)
            self.assertTrue(self.read("out.bin") == pack("int", wanted))

    def test_iterations(self):
        self.prepare("-i", "7")
        for words, count in [([], 7), (["-i", "0"], 0), (["-i3"], 3), (["-i", "1000"], 100)]:
            self.command("./program", *words)
            self.assertEqual(self.read("out.bin"), COPIED[: 4 * count])

    def test_standard_streams(self):
        self.prepare()
        done = self.command("./program", "--input", "-", "--output", "-", input=NUMBERS)
        self.assertEqual(done.stdout, COPIED)
        self.assertEqual(self.read("out.bin"), b"precious")

    def test_trailing_bytes(self):
        self.prepare()
        self.write("in.bin", NUMBERS + b"ab")
        self.assertIn("in.bin ends with 2 bytes", self.command("./program").stderr)
        self.assertEqual(self.read("out.bin"), COPIED)

    def test_missing_input(self):
        self.prepare()
        self.fails(["--input", "absent.bin"], "cannot read absent.bin: No such file")
        self.fails(["--input", "."], "cannot read .: Is a directory")

    def test_output_is_input(self):
        self.prepare()
        os.link(self.folder / "in.bin", self.folder / "hard.bin")
        os.symlink("in.bin", self.folder / "soft.bin")
        for path in ["in.bin", "./in.bin", "hard.bin", "soft.bin"]:
            self.fails(
                ["--output", path], f"the output {path} is the same file as the input in.bin"
            )
        self.fails(["--stats=in.bin"], "is the same file as the input in.bin")
        with open(self.folder / "in.bin", "ab") as appended:
            self.fails(["--output", "-"], "is the same file as the input", stdout=appended)
        self.assertEqual(self.read("in.bin"), NUMBERS)

    def test_full_disk(self):
        self.prepare()
        self.fails(["--output", "/dev/full"], "cannot write /dev/full: No space left on device")
        self.build("void->void filter Top { work { println(1); } }")
        with open("/dev/full", "wb") as full:
            self.fails([], "cannot write standard output: No space left on device", stdout=full)

    def test_wrong_usage(self):
        self.prepare()
        self.fails(["-i", "-1"], "-i takes a whole number", status=2)
        self.fails(["--batch", "0"], "--batch takes a whole number of at least 1", status=2)
        self.fails(["--batch", "9999999999"], "--batch can be at most", status=2)
        unknown_device = self.command("./program", "--device", "abacus", status=2)
        self.assertIn("--device takes", unknown_device.stderr)
        self.fails(["--unknown"], "--help", status=2)

    def test_several_files(self):
        self.build(TWO_READERS)
        self.write("a.bin", pack("int", [5, 7, 9]))
        self.write("c.bin", pack("int", [1, 2]))
        self.write("out.bin", "precious")
        self.fails(["--input", "c.bin"], "name one, as in --input 'b.bin=PATH'", status=2)
        replaced = ["--input", "b.bin=c.bin"]
        self.fails([*replaced, "--output", "x.bin=out.bin", "--output", "y.bin=no/y"], "no/y")
        self.fails([*replaced, "--output", "y.bin=x.bin"], "the same file as the output x.bin")
        self.assertFalse((self.folder / "x.bin").exists())
        self.command("./program", *replaced)
        self.assertEqual(unpack("int", self.read("y.bin")), [4, 5])

    def test_no_platform(self):
        self.prepare()
        (self.folder / "none").mkdir()
        bare = {"OCL_ICD_VENDORS": str(self.folder / "none")}
        done = self.command("./program", "--device", "cpu", env=bare, status=1)
        self.assertIn("no OpenCL platform", done.stderr)
        self.assertEqual(self.read("out.bin"), b"precious")
        self.command(MILLRACE, "program.str", "-o", "program", env=bare)
        done = self.command("./program", "--stats=stats.json", env=bare)
        self.assertIn("no OpenCL platform or device; running on the host", done.stderr)
        self.assertEqual(self.read("out.bin"), COPIED)
        self.assertEqual(self.launches(), 0)

    def test_device_by_number(self):
        self.prepare()
        self.assertIn(
            "no OpenCL device '99'", self.command("./program", "--device", "99", status=1).stderr
        )
        number = self.command(MILLRACE, "--devices").stdout.split()[0].decode()
        self.command("./program", "--device", number, "--stats=stats.json")
        self.assertEqual(self.read("out.bin"), COPIED)
        self.assertGreater(self.launches(), 0)

    def test_stats(self):
        self.prepare()
        self.command("./program", "--device", "best", "--batch", "30", "--stats=stats.json")
        stats = self.stats()
        counts = [
            stats[key] for key in ["version", "iterations", "items_in", "items_out", "joules"]
        ]
        self.assertEqual(counts, [1, 100, 100, 100, None])
        self.assertGreater(min(stats["startup_seconds"], stats["steady_seconds"]), 0)
        shares = {device["kind"]: device["iterations"] for device in stats["devices"]}
        self.assertEqual(shares, {"host": 0, "cpu": 100})
        self.assertEqual([(k["partition"], k["launches"]) for k in stats["kernels"]], [(1, 4)])
        self.assertIn("100 items in, 100 out", self.command("./program", "--stats").stderr)

    def test_kernel_cache(self):
        self.prepare()
        own = {"XDG_CACHE_HOME": str(self.folder / "cache")}
        self.command("./program", "--device", "cpu", env=own)
        (entry,) = (self.folder / "cache" / "millrace").iterdir()
        stored = entry.stat().st_ino
        self.command("./program", "--device", "cpu", env=own)
        self.assertEqual(entry.stat().st_ino, stored)
        damaged = entry.read_bytes()[:-100] + bytes(range(100))
        entry.write_bytes(damaged)
        self.assertEqual(self.command("./program", "--device", "cpu", env=own).stderr, "")
        self.assertEqual(self.read("out.bin"), COPIED)
        self.assertNotEqual(entry.read_bytes(), damaged)

    def test_memory_is_bounded(self):
        self.prepare()
        self.command("./program", "--device", "cpu")
        peaks = []
        for megabytes in [50, 500]:
            with open(self.folder / "in.bin", "wb") as sparse:
                sparse.truncate(megabytes << 20)
            run = subprocess.Popen(
                ["./program", "--device", "cpu", "--output", "/dev/null"], cwd=self.folder
            )
            _, run.returncode, usage = os.wait4(run.pid, 0)
            self.assertEqual(run.returncode, 0)
            peaks.append(usage.ru_maxrss >> 10)
        self.assertLess(peaks[1], min(512, peaks[0] + 16))

    def test_fault_with_open_pipe(self):
        self.build(COPY.replace("pop() + 1", "1 / pop()"))
        words = ["./program", "--input", "-", "--batch", "2"]
        streams = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, cwd=self.folder, **streams) as run:
            run.stdin.write(pack("int", [1, 0, 1]))
            run.stdin.flush()
            self.assertEqual(run.wait(timeout=60), 1)
            self.assertIn(b"note: in Copy/filter@4[1]", run.stderr.read())

    def test_device_with_its_own_memory(self):
        """Oclgrind takes the copying path, and checks every access and call."""
        source = COPY.replace(
            "pop 1 push 1 { push(pop() + 1)", "pop 1 peek 3 push 1 { push(peek(2) + pop())"
        )
        self.build(source, "--profile", "generic-gpu")
        self.write("in.bin", NUMBERS)
        checks = ["oclgrind", "--check-api", "--data-races", "--log", "findings.log"]
        self.command(*checks, "./program", "--device", "0", "--batch", "40", "--stats=stats.json")
        self.assertEqual(unpack("int", self.read("out.bin")), list(range(2, 198, 2)))
        self.assertEqual(self.launches(), 3)
        self.assertEqual(self.read("findings.log"), b"")
