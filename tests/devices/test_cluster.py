"""--mpi, on local ranks, and the prediction of scaling."""

import json
import os
import signal
import time
from pathlib import Path

import differential
from sharing import DIVIDES, DYNAMIC, RECURRENCE, Sharing, ranges
from support import COPY, MILLRACE, Case, pack

TWO_FILES = """
void->void pipeline Two {
    add void->int splitjoin {
        split roundrobin(0);
        add FileReader<int>("in.bin");
        add FileReader<int>("short.bin");
        join roundrobin(3, 1);
    }
    add int->void splitjoin {
        split duplicate;
        add pipeline {
            add int->int filter { work pop 2 peek 30 push 1 { push(peek(29) - pop() * pop()); } }
            add FileWriter<int>("out.bin");
        }
        add FileWriter<int>("copy.bin");
        join roundrobin(0);
    }
}
"""

ENDLESS = """
void->void pipeline Endless {
    add void->int filter { int next; work push 1 { push(next++); } }
    add int->int filter {
        work pop 1 push 1 { int x = pop(); for (int i = 0; i < 9999; i++) x = x * x + i; push(x); }
    }
    add FileWriter<int>("out.bin");
}
"""


class Cluster(Sharing):
    def launch(self, ranks, *options, env=None, **more):
        """`env` is for the ranks alone."""
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        words = [*differential.mpirun(ranks), "env", *settings, "./program"]
        return self.command(*words, "--stats=stats.json", *options, **more)

    def ranks_used(self):
        return sorted({rank for _, rank in self.users()})

    def check_ranks(self, source):
        self.prepare(source, "--mpi", "--strict-float")
        for ranks, device in [(1, "auto"), (2, "all"), (3, "cpu"), (5, "host")]:
            self.assertEqual(self.launch(ranks, "--device", device, "--batch", "53").stderr, "")
            self.check_output()
            self.assertGreaterEqual(len(self.ranks_used()), min(ranks, 2))
            self.assertEqual(self.stats()["items_out"], len(self.read("out.bin")) // 4)
        self.interpret("-i", "1001")
        self.launch(3, "-i", "1001")
        self.check_output()
        self.assertEqual(self.stats()["iterations"], 1001)
        self.assertEqual(list(self.folder.glob("*partial*")), [])

    def test_ints(self):
        self.check_ranks(ranges())

    def test_strict_floats(self):
        self.check_ranks(ranges("float"))

    def test_a_sequential_region_stays_with_one_rank(self):
        self.check_ranks(ranges(middle=RECURRENCE))

    def test_short_inputs_and_odd_names(self):
        self.prepare(ranges(), "--mpi")
        whole = self.read("in.bin")
        name = "ufs:a b é.bin"
        for length in [0, 4 * 61, 4 * 200 + 3]:
            self.write("in.bin", whole[:length])
            warning = self.interpret().stderr.partition(":")[2]
            done = self.launch(3, "--device", "host", "--output", name)
            self.assertEqual(done.stderr.partition(":")[2], warning)
            self.check_output(name)

    def test_several_files(self):
        self.write("in.bin", pack("int", range(90001)))
        self.write("short.bin", pack("int", range(-20002, 0)))
        self.build(TWO_FILES, "--mpi")
        self.command(MILLRACE, "program.str", "--interpret")
        wanted = [self.read(name) for name in ["out.bin", "copy.bin"]]
        os.rename(self.folder / "copy.bin", self.folder / "target.bin")
        os.symlink("target.bin", self.folder / "copy.bin")
        self.launch(3, "--device", "host", "--batch", "100")
        self.assertTrue([self.read(name) for name in ["out.bin", "target.bin"]] == wanted)
        self.assertTrue((self.folder / "copy.bin").is_symlink())

    def test_pipes_stay_with_one_rank(self):
        self.prepare(ranges(), "--mpi")
        # Open MPI 4.1 can crash while it forwards standard input.
        os.mkfifo(self.folder / "pipe")
        self.start("cp", "in.bin", "pipe")
        words = ["--input", "pipe", "--output", "-", "--batch", "53", "--device", "host"]
        self.write("out.bin", self.launch(3, *words).stdout)
        self.check_output()
        self.assertEqual(self.ranks_used(), [0, 1, 2])

    def test_dynamic_rates_run_on_one_rank(self):
        self.prepare(ranges(middle=DYNAMIC), "--mpi", length=3000)
        self.assertRegex(self.launch(3, "--device", "host").stderr, r"\A.*on one rank\n\Z")
        self.check_output()

    def test_the_first_fault_is_reported_once(self):
        self.prepare(DIVIDES, "--mpi")
        self.write("in.bin", pack("int", [*range(1, 30000), *[0, 5] * 30000]))
        wanted = self.interpret(status=1).stderr
        done = self.launch(3, "--device", "host", "--batch", "500", status=1)
        self.assertEqual(done.stderr, wanted)
        self.check_output()
        done = self.launch(3, "--device", "host", "--batch", "500", "--output", "-", status=1)
        self.assertEqual((done.stderr, done.stdout), (wanted, self.read("wanted.bin")))

    def test_mistakes_are_reported_once(self):
        self.prepare(COPY, "--mpi", length=9)
        self.write("out.bin", "precious")
        for options, status, phrase in [
            (["--batch", "x"], 2, "--batch takes"),
            (["--input", "absent.bin"], 1, "cannot read absent.bin"),
            (["--device", "9"], 1, "no OpenCL device '9'"),
        ]:
            self.assertRegex(self.launch(3, *options, status=status).stderr, rf"\A.*{phrase}.*\n\Z")
        self.assertEqual(self.read("out.bin"), b"precious")

    def test_device_failures(self):
        self.prepare(ranges(), "--mpi")
        broken = self.meddle(fail="clFlush", after=4, **{"with": "basic"})
        for output in ["out.bin", "-"]:
            words = ["--batch", "53", "--output", output, "--device"]
            done = self.launch(2, *words, "0,0", env=broken)
            self.assertRegex(done.stderr, r"\A(.*warning: basic.*done elsewhere\n){1,2}\Z")
            self.assertTrue((done.stdout or self.read("out.bin")) == self.read("wanted.bin"))
            done = self.launch(2, *words, "0", env=broken, status=1)
            self.assertRegex(done.stderr, r"\A.*error: basic.*OpenCL error -5\n\Z")
            written = done.stdout if output == "-" else self.read("out.bin")
            self.assertTrue(self.read("wanted.bin").startswith(written))

    def test_ranks_do_not_share_a_gpu(self):
        self.prepare(ranges(), "--mpi")
        for output in ["out.bin", "-"]:
            words = ["--device", "gpu", "--batch", "53", "--output", output]
            done = self.launch(3, *words, env=self.meddle(gpu=1))
            self.assertTrue((done.stdout or self.read("out.bin")) == self.read("wanted.bin"))
            self.assertEqual(self.users(), [("basic", 0), ("pthread", 1)])
            self.assertEqual(self.shares()["pthread", 2]["reason"], "another rank has it")

    def test_a_killed_rank_ends_the_job(self):
        self.build(ENDLESS, "--mpi")
        job = self.start(*differential.mpirun(3), "./program", "--device", "host")
        while not any(path.stat().st_size for path in self.folder.glob("out.bin.partial-*")):
            self.assertIsNone(job.poll())
            time.sleep(0.05)
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(children[-1]), signal.SIGKILL)
        self.assertNotEqual(job.wait(timeout=60), 0)
        self.assertFalse((self.folder / "out.bin").exists())

    def test_other_executables_do_not_link_mpi(self):
        for flags in [[], ["--mpi"]]:
            self.build(COPY, *flags)
            self.assertEqual(b"libmpi" in self.command("ldd", "program").stdout, bool(flags))

    def test_a_random_program(self):
        differential.check_seed(differential.Setup(MILLRACE, ranks=3), 1, self.folder)


class Scaling(Case):
    def predict(self, source, *options):
        self.write("program.str", source)
        words = [MILLRACE, "program.str", "--profile", "generic-cpu", "--nodes", "48", *options]
        scaling = json.loads(self.command(*words, "--predict=json").stdout)["predictions"][0]
        return scaling["scaling"], self.command(*words, "--predict").stdout.decode()

    def test_computing_scales_until_the_files_stop_it(self):
        scaling, text = self.predict(ENDLESS, "--link", "100")
        rates = {step["nodes"]: step["items_per_second"] for step in scaling["steps"]}
        self.assertEqual(list(rates), [1, 2, 4, 8, 16, 32, 48])
        self.assertAlmostEqual(rates[48] / rates[1], 48, places=2)
        self.assertIn("because of the file system", text)
        scaling, _ = self.predict(COPY, "--link", "100", "--storage", "0.8")
        self.assertAlmostEqual(scaling["steps"][-1]["items_per_second"], 1e8 / 4, delta=100)
        scaling, _ = self.predict(COPY, "--link", "0.8", "--storage", "1000")
        self.assertAlmostEqual(scaling["steps"][-1]["items_per_second"], 48e8 / 4, delta=1e4)
        self.assertEqual(scaling["steps"][-1]["bound"], "each node's link")

    def test_what_stays_with_one_rank_stops_it(self):
        source = ENDLESS.replace("add FileWriter", RECURRENCE + "add FileWriter")
        self.assertIn("rank 0: ", self.predict(source, "--link", "1000")[0]["limit"])
        self.assertEqual(self.predict(source, "--link", "0.1")[0]["limit"], "the link of rank 0")
        scaling, text = self.predict(ranges(middle=DYNAMIC))
        self.assertEqual(scaling["useful_nodes"], 1)
        self.assertIn("stops at 1 node, because of dynamic rates", text)

    def test_wrong_options(self):
        for options, phrase in [
            (["--nodes", "4"], "--nodes needs --predict"),
            (["--predict", "--link", "4"], "--link needs --nodes"),
            (["--predict", "--nodes", "0"], "at least 1"),
            (["--predict", "--nodes", "2", "--link", "2,5"], "number of Gbit/s"),
            (["--predict", "--mpi"], "--mpi does not apply"),
        ]:
            self.assertIn(phrase, self.command(MILLRACE, "x.str", *options, status=2).stderr)
