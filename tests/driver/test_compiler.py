"""The compiler's command line, its dumps and its samples."""

import json
import re
from xml.etree import ElementTree

from support import COPY, MILLRACE, SOURCES, Case, pack, sample

SAMPLES = {
    "hello": [1, 4],
    "fir": [1, 0.70711] * 2,
    "fm": [1000, 0.48] * 2,
    "fft": [10, 1, 20, 1],
    "morse": [19, 20],
    "hopper": [1, 2],
}

BANK = """
void->void pipeline Bank {
    add FileReader<float>("in.bin");
    add splitjoin {
        split duplicate;
        for (int i = 0; i < 250; i++)
            add pipeline { add Pair(i); add Smooth(); }
        join roundrobin;
    }
    add FileWriter<float>("out.bin");
}
float->float filter Pair(float gain) { work pop 2 peek 3 push 1 { push(gain * peek(2) + pop() * pop()); } }
float->float filter Smooth { float last; work pop 1 push 1 { last += pop(); push(last); } }
"""


class Compiler(Case):
    def run_sample(self, name):
        self.build(sample(name))
        reference = self.command(MILLRACE, "program.str", "--interpret", "-i", "2").stdout
        outputs = [reference, self.command("./program", "-i", "2", "--device", "host").stdout]
        outputs.append(
            self.command("./program", "-i", "2", "--device", "best", "--stats=stats.json").stdout
        )
        self.assertGreater(self.launches(), 0)
        return [[float(x) for x in re.findall(rb"[\d.]+", output)] for output in outputs]

    def test_sample_sort(self):
        seed, keys = 1, []
        for _ in range(32):
            seed = (seed * 1664525 + 1013904223) % 2**32
            keys.append((seed >> 16 & 0x7FFF) % 100)
        for numbers in self.run_sample("sort"):
            self.assertEqual(numbers, sorted(keys[:16]) + sorted(keys[16:]))

    def check_sample(self, name):
        for numbers in self.run_sample(name):
            self.assertEqual(len(numbers), len(SAMPLES[name]))
            for got, wanted in zip(numbers, SAMPLES[name], strict=True):
                self.assertAlmostEqual(got, wanted, delta=1e-4)

    def test_run(self):
        self.write("hello.str", sample("hello"))
        done = self.command(MILLRACE, "hello.str", "--run", "--", "-i", "2", "--device", "host")
        self.assertEqual(done.stdout, b"Hello, 1\nHello, 4\n")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["hello.str"])

    def test_top_and_several_files(self):
        self.write("a.str", 'void->void filter A { work { print("a"); } }')
        self.write("b.str", 'void->void filter B { work { print("b"); } }')
        words = [MILLRACE, "a.str", "b.str", "--library", "-i2", "--top"]
        self.assertEqual(self.command(*words, "B").stdout, b"bb")
        self.assertIn("no stream named 'C'", self.command(*words, "C", status=1).stderr)

    def test_source_as_saved(self):
        for name in SAMPLES:
            text = sample(name)
            outputs = set()
            for variant in [
                text.encode(),
                text.replace("\n", "\r\n").encode(),
                text.replace("\n", "\r").encode(),
                text.rstrip().encode("utf-8-sig"),
                ("// caf\xe9\n" + text).encode("latin-1"),
                ("/* \u03c0 */" + text).encode(),
            ]:
                self.write("saved.str", variant)
                outputs.add(self.command(MILLRACE, "saved.str", "--interpret", "-i1").stdout)
            self.assertEqual([len(output) > 0 for output in outputs], [True])
        self.write("saved.str", sample("hello").encode("utf-16"))
        self.assertIn("UTF-16", self.command(MILLRACE, "saved.str", status=1).stderr)

    def test_text_stays_text(self):
        name = 'a "b" %s $(c) */ ??/ <&\\N>\n\xe9.bin'
        quoted = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        source = COPY.replace("out.bin", quoted).replace("pop() + 1", "8 / pop()")
        self.write(f"{name}.str", source)
        self.write("in.bin", pack("int", [2, 0]))
        self.command(MILLRACE, f"{name}.str", "-o", f"{name}.run")
        self.assertIn(f"{name}.str:4:", self.command(f"./{name}.run", status=1).stderr)
        self.assertEqual(self.read(name), pack("int", [4]))
        self.assertEqual(self.graph(source)["filters"][2]["file"], name)
        picture = ElementTree.fromstring(
            self.command(MILLRACE, "program.str", "--dump-graph=svg").stdout
        )
        self.assertIn(name.replace("\n", " "), list(picture.itertext()))

    def test_wrong_usage(self):
        self.write("program.str", COPY)
        for words, message in [
            (["-O3"], "-O0, -O1 and -O2"),
            (["--dump-graph=png"], "text, dot, svg or json"),
            (["--run", "--interpret"], "exclude each other"),
            (["--interpret", "--emit", "folder"], "--emit does not apply"),
            (["--dump-graph", "-o", "name"], "-o does not apply"),
            (["--interpret", "--device", "cpu"], "--device does not apply"),
            (["--batch", "3"], "an option of the executable"),
        ]:
            self.assertIn(message, self.command(MILLRACE, "program.str", *words, status=2).stderr)
        self.assertIn("no source file", self.command(MILLRACE, status=2).stderr)

    def test_failed_builds_harm_nothing(self):
        self.write("program.str", COPY)
        self.write("program", "precious")
        self.write("other.str", COPY)
        for words, env, message in [
            (["absent.str", "-o", "program"], {}, "absent.str"),
            (["program.str", "-o", "program"], {"CC": "false"}, "the C compiler failed"),
            (["program.str", "-o", "program", "--profile", "absent"], {}, "not a shipped profile"),
            (["program.str", "-o", "./program.str"], {}, "is the same file as the input"),
            (["program.str", "-o", "other.str"], {}, "would replace a StreamIt source"),
            (["program.str", "-o", "absent/program"], {}, "cannot write absent/program: No such"),
            (["program.str", "-o", "program", "absent.c"], {}, "cannot read absent.c: No such"),
            (["program.str", "-o", "program", "-labsent"], {}, "error: cannot find -labsent;"),
            (["program.str", "-o", "/dev/full"], {}, "No space left on device"),
        ]:
            self.assertIn(message, self.command(MILLRACE, *words, env=env, status=1).stderr)
        self.assertEqual(
            (self.read("program"), self.read("program.str")), (b"precious", COPY.encode())
        )

    def test_emit(self):
        self.build(sample("fir"), "--emit", "code", "--profile", "generic-cpu")
        self.assertIn(b"LowPass_work_", self.read("code/program.c"))
        self.assertIn(b"kernel ", self.read("code/plan1-generic-cpu.cl"))

    def test_json(self):
        graph = self.graph(BANK)
        self.assertEqual(graph["version"], 1)
        self.assertGreater(graph["predicted_ns_per_iteration"], 0)
        shapes = {partition["id"]: partition["shape"] for partition in graph["partitions"]}
        keys = ["pop", "peek", "push", "repetitions", "state"]
        found = [
            (f["name"], *(f[key] for key in keys), shapes[f["partition"]]) for f in graph["filters"]
        ]
        self.assertEqual(found.count(("Pair", 2, 3, 1, 1, "none", "lanes")), 250)
        self.assertEqual(found.count(("Smooth", 1, 1, 1, 1, "recurrence", "host")), 250)
        self.assertEqual(found[0], ("FileReader", 0, 0, 1, 2, "none", "host"))
        self.assertEqual({channel["type"] for channel in graph["channels"]}, {"float"})
        self.assertEqual(len(graph["channels"]), 752)
        self.assertIn("Smooth carries 'last'", graph["partitions"][2]["reason"])

    def test_large_graphs_fold(self):
        for source, most_lines, phrase in [
            (BANK, 30, "250 x pipeline"),
            (sample("sort").replace("size = 16", "size = 64"), 110, "formed like #1"),
        ]:
            self.assertGreater(len(self.graph(source)["filters"]), 500)
            text = self.command(MILLRACE, "program.str", "--dump-graph").stdout.decode()
            self.assertLess(len(text.partition("\nqueues\n")[0].splitlines()), most_lines)
            self.assertIn(phrase, text)
            picture = self.command(MILLRACE, "program.str", "--dump-graph=svg").stdout.decode()
            self.assertLess(picture.count('class="node"'), most_lines)
            self.assertIn(phrase, picture)

    def test_partitions_follow_the_model(self):
        def kernels(*flags):
            partitions = self.graph(sample("fft"), *flags)["partitions"]
            return [partition for partition in partitions if partition["shape"] == "lanes"]

        profile = json.loads((SOURCES / "profiles" / "generic-cpu.json").read_text())
        self.write(
            "small.json", json.dumps(profile | {"warp_width": 4, "local_memory_bytes": 20000})
        )
        self.assertEqual([k["lanes"] for k in kernels("--profile", "generic-cpu")], [8])
        self.assertEqual(len(kernels("--profile", "generic-cpu", "-O0")), 10)
        small = kernels("--profile", "small.json")
        self.assertGreater(len(small), 1)
        self.assertEqual({k["lanes"] for k in small}, {4})
        self.assertLessEqual(max(k["working_set_bytes"] for k in small), 20000)

    def test_steps_outweigh_shifting_a_long_window(self):
        members = """work pop 1 peek 100 push 1 {
            int sum;
            for (int i = 0; i < 100; i++) sum += i * peek(i);
            push(sum);
            pop();
        }"""
        source = COPY.replace("work pop 1 push 1 { push(pop() + 1); }", members)
        kernel = self.graph(source, "--profile", "generic-cpu")["partitions"][1]
        self.assertGreaterEqual(kernel["step"], 32)


for sample_name in SAMPLES:
    setattr(
        Compiler, f"test_sample_{sample_name}", lambda self, n=sample_name: self.check_sample(n)
    )
