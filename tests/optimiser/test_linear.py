"""Linear filters: what is combined, what it costs, and how far the output may move."""

import math
import random

from support import MILLRACE, NAN_FOR_ZERO, SOURCES, Case, pack, unpack
from test_batches import FILTERS

MORE = """
float->float filter Drop(int factor) {
    work pop factor push 1 { push(pop()); for (int i = 1; i < factor; i++) pop(); }
}
float->float filter Difference { work pop 2 push 1 { push(pop() - pop() + 1); } }
float->float filter Square { work pop 1 push 1 { float x = pop(); push(x * x); } }
float->float filter Round { work pop 1 push 1 { push(pop() + 12582912.0 - 12582912.0); } }
// Complex taps on interleaved items.
float->float filter Turn(int taps) {
    work pop 2 peek 2 * taps push 2 {
        complex sum;
        for (int i = 0; i < taps; i++)
            sum += exp(1i * i * i) / taps * (peek(2 * i) + 1i * peek(2 * i + 1));
        push(sum.real); push(sum.imag); pop(); pop();
    }
}
"""

BRANCHES = "add splitjoin { split duplicate; add Fir(9, 1); add Fir(14, 1); join roundrobin; }"

# Statements, and the end of the one remark.
COMBINED = {
    "neighbours": ("add Fir(20, 1); add Fir(20, 4);", "39 multiply-adds for 1 value."),
    "branches": (BRANCHES + "add Difference();", "14 multiply-adds for 1 value."),
    "decimator": ("add Fir(30, 1); add Drop(6);", "30 multiply-adds for 1 value."),
    "expander": ("add Expand(4); add Fir(32, 1);", "32 multiply-adds for 4 values."),
    "long": ("add Fir(700, 1);", "points."),
    "complex": ("add Turn(300);", "points."),
    "resampler": ("add Expand(3); add Fir(3000, 2);", "points."),
}


def program(statements):
    files = f'add FileReader<float>("in.bin"); {statements} add FileWriter<float>("out.bin");'
    return "void->void pipeline Top { " + files + " }" + FILTERS + MORE


class Linear(Case):
    def rewrites(self, source, *flags):
        return self.graph(source, "--profile", "generic-cpu", *flags)["rewrites"]

    def run_on(self, items, *options):
        self.write("in.bin", pack("float", items))
        self.command("./program", "--stats=stats.json", "--device", *options)
        return unpack("float", self.read("out.bin"))

    def compare(self, source, *flags, length=5000, tolerance=4e-6):
        draw = random.Random(1)
        items = [draw.uniform(-1, 1) for _ in range(length)]
        self.build(source, *flags)
        self.write("in.bin", pack("float", items))
        self.command(MILLRACE, "program.str", "--interpret")
        wanted = unpack("float", self.read("out.bin"))
        for options in [["host"], ["cpu", "--batch", "301"], ["cpu"]]:
            self.assert_close(self.run_on(items, *options), wanted, tolerance)
        self.assertGreater(self.launches(), 0)

    def check_combined(self, statements, remark):
        source = program(NAN_FOR_ZERO + statements)
        (only,) = self.rewrites(source)
        self.assertTrue(only.endswith(remark), only)
        for flags in [["--strict-float"], ["-O1"]]:
            self.assertEqual(self.rewrites(source, *flags), [])
        self.compare(source)

    def test_what_would_not_gain_or_is_not_linear_stays(self):
        for statements in [
            "add Fir(16, 1);",
            "add Fir(4, 4); add Square(); add Fir(9, 1);",
            "add Fir(16, 1); add Round(); add Fir(16, 1);",
            "add Fir(24, 8); add Expand(8);",
        ]:
            self.assertEqual([r for r in self.rewrites(program(statements)) if "linear" in r], [])

    def test_ffts_on_a_gpu_before_a_window_and_a_check(self):
        source = program(NAN_FOR_ZERO + "add Fir(900, 1); add Pick(1); add Fir(3, 1);")
        self.assertIn("FFTs", self.graph(source, "--profile", "generic-gpu")["rewrites"][0])
        for profile in ["generic-cpu", "generic-gpu"]:
            self.compare(source, "--profile", profile)

    def test_an_fft_reads_no_field_that_is_not_weighed(self):
        statements = """
        add float->Tagged filter {
            work pop 1 push 1 { Tagged t; t.value = pop(); t.tag = -(int)(t.value > 0); t.time = 1e20; push(t); }
        }
        add Tagged->float filter {
            work pop 1 peek 1500 push 1 {
                float sum;
                for (int i = 0; i < 1500; i++) { Tagged t = peek(i); sum += t.value / (i + 40); }
                push(sum);
                pop();
            }
        }"""
        source = program(statements) + "struct Tagged { int tag; float value; float time; }"
        self.assertIn("FFTs", self.rewrites(source)[0])
        self.compare(source, length=2500)

    def test_error_bound_and_reach_of_a_nan(self):
        """As docs/optimisations.md states them, against sums in double precision."""
        taps, draw = 500, random.Random(2)
        weights = unpack("float", pack("float", [1 / (i + taps) for i in range(taps)]))
        source = program(f"add Fir({taps}, 1);")
        points = int(self.rewrites(source)[0].split()[-2])
        self.build(source)
        items = unpack("float", pack("float", [draw.uniform(0, 1) for _ in range(20000)]))
        got = self.run_on(items, "cpu")
        for n in range(0, len(got), 97):
            exact = math.fsum(w * x for w, x in zip(weights, items[n:], strict=False))
            self.assertLessEqual(abs(got[n] - exact), 2**-24 * math.log2(points) * sum(weights))
        for spoiler in [math.nan, math.inf]:
            items[10000] = spoiler
            spoilt = [n for n, y in enumerate(self.run_on(items, "cpu")) if not math.isfinite(y)]
            self.assertLessEqual(set(range(10001 - taps, 10001)), set(spoilt))
            self.assertLess(max(abs(n - 10000) for n in spoilt), 2 * points)

    def test_registers_and_passes_are_exact(self):
        source = (SOURCES / "bench" / "spectrum.str").read_text()
        graph = self.graph(source, "--profile", "generic-cpu", "--strict-float")
        self.assertEqual(sum("in registers" in remark for remark in graph["rewrites"]), 3)
        self.assertIn("begun in 16 passes", graph["partitions"][1]["reason"])
        self.compare(source, "--strict-float", length=3 * 8192 + 2, tolerance=0)


for name, (statements, remark) in COMBINED.items():
    setattr(Linear, f"test_{name}", lambda self, s=statements, r=remark: self.check_combined(s, r))
