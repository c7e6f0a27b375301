"""Every input length, batch size, device and plan gives the interpreter's output."""

import json
import random

import differential
from support import IS_THOROUGH, MILLRACE, Case, pack, unpack

FILTERS = """
float->float filter Fir(int taps, int decimation) {
    float[taps] weights;
    init { for (int i = 0; i < taps; i++) weights[i] = 1.0 / (i + taps); }
    work pop decimation peek taps push 1 {
        float sum = 0;
        for (int i = 0; i < taps; i++) sum += weights[i] * peek(i);
        push(sum);
        for (int i = 0; i < decimation; i++) pop();
    }
}
float->float filter Expand(int factor) {
    work pop 1 push factor { push(pop()); for (int i = 1; i < factor; i++) push(0); }
}
float->float filter Delay(int items) {
    prework push items { for (int i = 0; i < items; i++) push(i); }
    work pop 1 push 1 { push(pop()); }
}
float->float filter Pick(int seed) {
    float[3] gains = {0.5, 1.0 / (seed + 1), -0.25};
    work pop 1 push 1 { float x = pop(); push(x * gains[(int)abs(x)]); }
}
float->float filter Leak {
    float level;
    work pop 1 push 1 { level = 0.5 * level + pop(); push(level); }
}
"""

GRAPHS = {
    "fir": "add Fir(37, 1);",
    "resampler": "add Expand(3); add Fir(20, 2); add Fir(9, 5);",
    "branches": """add splitjoin {
        split duplicate;
        add pipeline { add Delay(5); add Fir(4, 1); }
        add pipeline { add Fir(18, 2); add Expand(2); }
        join roundrobin(3);
    }
    add Fir(7, 1);""",
    "mixed": "add Fir(5, 1); add Leak(); add Delay(2); add Fir(6, 3);",
    # Unfused, these copies make a loop that GCC 12 can miscompile.
    "strided": """add splitjoin {
        split duplicate;
        for (int i = 0; i < 4; i++)
            add splitjoin { split roundrobin(1, 4); add Delay(1); add Delay(8); join roundrobin(1, 4); }
        join roundrobin;
    }""",
    # So large that its calls are rolled into loops, with and without checks, tables and ports.
    "large": """add splitjoin {
        split duplicate;
        for (int i = 0; i < 130; i++)
            add pipeline { add Fir(2 + i % 2, 1); add Pick(i); add Fir(3, 1); add Pick(i % 7); }
        join roundrobin;
    }
    add Leak();
    add Fir(130, 130);
    for (int i = 0; i < 9; i++) add Fir(2, 1);""",
}

# So little memory that regions are cut, and tables go in a buffer.
CRAMPED = {
    "name": "cramped",
    "kind": "cpu",
    "compute_units": 2,
    "local_memory_bytes": 700,
    "warp_width": 4,
    "max_work_group_size": 1,
    "constant_memory_bytes": 16,
}

BUILDS = {
    "default": [],
    "unfused": ["-O0", "--strict-float"],
    "cramped": ["--profile", "cramped.json", "--strict-float"],
}


class Batches(Case):
    def check_graph(self, graph, flags):
        self.write("cramped.json", json.dumps(CRAMPED))
        files = f'add FileReader<float>("in.bin"); {graph} add FileWriter<float>("out.bin");'
        self.build("void->void pipeline Top { " + files + " }" + FILTERS, *flags)
        draw = random.Random(1)
        for length in [0, 1, 2, 36, 37, 38, 101, 4099]:
            self.write("in.bin", pack("float", [draw.uniform(-1, 1) for _ in range(length)]))
            self.command(MILLRACE, "program.str", "--interpret")
            wanted = unpack("float", self.read("out.bin"))
            for device, batch in [("cpu", 0), ("cpu", 1), ("cpu", 7), ("host", 0), ("host", 2)]:
                with self.subTest(length=length, device=device, batch=batch):
                    options = ["--batch", batch] if batch else []
                    self.command("./program", "--device", device, "--stats=stats.json", *options)
                    tolerance = 0 if "--strict-float" in flags else 2e-6
                    self.assert_close(unpack("float", self.read("out.bin")), wanted, tolerance)
                    self.assertEqual(self.stats()["items_in"], length)
                    # A recurrence runs as a kernel only with its memory and a block behind it.
                    if device == "cpu" and length > (200 if "Leak" in graph and not flags else 100):
                        self.assertGreater(self.launches(), 0)

    def test_fir_output_length(self):
        """The reference itself: n items through 37 taps give n - 36."""
        files = 'add FileReader<float>("in.bin"); add Fir(37, 1); add FileWriter<float>("out.bin");'
        self.write("program.str", "void->void pipeline Top { " + files + " }" + FILTERS)
        for length, outputs in [(0, 0), (1, 0), (36, 0), (37, 1), (100, 64)]:
            self.write("in.bin", pack("float", [1.0] * length))
            self.command(MILLRACE, "program.str", "--interpret")
            total = sum(1 / (i + 37) for i in range(37))
            self.assert_close(unpack("float", self.read("out.bin")), [total] * outputs)


for graph_name, graph in GRAPHS.items():
    for build_name, flags in BUILDS.items():
        # That would be hundreds of kernels to build.
        if graph_name == "large" and build_name != "default":
            continue
        name = f"test_{graph_name}_{build_name}"
        setattr(Batches, name, lambda self, g=graph, f=flags: self.check_graph(g, f))

SETUP = differential.Setup(MILLRACE)
LINEAR = differential.Setup(MILLRACE, is_linear=True)
for seed in range(1, 7 if IS_THOROUGH else 2):
    name = f"test_random_linear_program_{seed}"
    setattr(Batches, name, lambda self, s=seed: differential.check_seed(LINEAR, s, self.folder))
for seed in range(1, 13 if IS_THOROUGH else 5):
    name = f"test_random_program_{seed}"
    setattr(Batches, name, lambda self, s=seed: differential.check_seed(SETUP, s, self.folder))
