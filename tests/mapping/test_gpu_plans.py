"""How a GPU's plan follows from its profile."""

import itertools
import json

from support import COPY, GPU_PROFILES, IS_THOROUGH, MILLRACE, SOURCES, Case, fed_sample, sample

GENERIC = json.loads((SOURCES / "profiles" / "generic-gpu.json").read_text())
SAMPLES = ["fft", "fir", "fm", "hello", "hopper", "morse", "sort"]

FILTERS = """
int->int filter Window(int taps) {
    work pop 1 peek taps push 1 {
        int sum;
        for (int i = 0; i < taps; i++) sum += (i + 1) * peek(i);
        push(sum);
        pop();
    }
}
int->int filter Sums(int pops, int pushes) {
    work pop pops push pushes {
        int sum;
        for (int i = 0; i < pops; i++) sum += pop();
        for (int i = 0; i < pushes; i++) push(sum + i);
    }
}
int->int filter Scale(int by) { work pop 1 push 1 { push(by * pop()); } }
"""


def pipeline(statements):
    return (
        COPY.replace("add int->int filter { work pop 1 push 1 { push(pop() + 1); } }", statements)
        + FILTERS
    )


class GpuPlans(Case):
    def plan(self, source, *flags, **changes):
        self.write("profile.json", json.dumps(GENERIC | changes))
        return self.graph(source, "--profile", "profile.json", *flags)

    def kernels(self, source, *flags, **changes):
        partitions = self.plan(source, *flags, **changes)["partitions"]
        return [partition for partition in partitions if partition["shape"] != "host"]

    def kernel(self, source, *flags, **changes):
        (only,) = self.kernels(source, *flags, **changes)
        return only

    def assert_within(self, kernel, profile):
        self.assertIn(kernel["shape"], ["thread", "tile"])
        self.assertLessEqual(kernel["local_bytes"], profile["local_memory_bytes"] - 16)
        self.assertLessEqual(kernel["work_group_size"], profile["max_work_group_size"])
        self.assertEqual(kernel["work_group_size"], kernel["W"] * kernel["S"] + kernel["F"])
        warp = min(profile["warp_width"], profile["max_work_group_size"])
        self.assertEqual((kernel["W"] * kernel["S"] % warp, kernel["F"] % warp), (0, 0))

    def test_no_plan_exceeds_its_profile(self):
        profiles = [
            json.loads((SOURCES / "profiles" / f"{name}.json").read_text()) for name in GPU_PROFILES
        ]
        profiles += [
            GENERIC
            | {"local_memory_bytes": memory, "warp_width": warp, "max_work_group_size": size}
            for memory in [64, 3000, 20000]
            for warp, size in [(1, 1), (8, 40), (64, 1024)]
        ]
        variants = [[], ["-O0"], ["--movers=always"]]
        turns = itertools.cycle(variants)
        for profile in profiles:
            for name in SAMPLES:
                for flags in variants if IS_THOROUGH else [next(turns)]:
                    for kernel in self.kernels(sample(name), *flags, **profile):
                        self.assert_within(kernel, profile)

    def test_shipped_profiles_give_their_sources(self):
        usage = self.command(MILLRACE, "--help").stdout.decode()
        for name in GPU_PROFILES:
            profile = json.loads((SOURCES / "profiles" / f"{name}.json").read_text())
            self.assertEqual(
                set(profile["sources"]), set(profile) - {"version", "name", "kind", "sources"}
            )
            self.assertEqual(self.graph(COPY, "--profile", name)["profile"], name)
            self.assertIn(name, usage)

    def test_a_shared_input_counts_once(self):
        branches = "add Scale(2); add Scale(3); add Scale(5);"
        source = pipeline(f"add splitjoin {{ split duplicate; {branches} join roundrobin; }}")
        kernels = self.kernels(source, "-O0")
        self.assertEqual((len(kernels), sum(k["bytes_per_iteration"] for k in kernels)), (3, 16))

    def test_registers_decide_the_shape(self):
        self.assertEqual(self.kernel(sample("sort"))["shape"], "thread")
        self.assertEqual(self.kernel(sample("sort"), registers_per_work_item=48)["shape"], "tile")
        self.assertEqual(
            self.kernel(fed_sample("fft"), registers_per_work_item=255)["shape"], "tile"
        )
        self.assertEqual(self.kernel(pipeline("add Window(2);"))["shape"], "tile")

    def test_local_memory_bounds_the_tile(self):
        found = [
            self.kernel(
                fed_sample("fft"), local_memory_bytes=size, local_memory_bytes_per_unit=8 * size
            )
            for size in [6000, 12000, 24000]
        ]
        self.assertEqual([kernel["W"] for kernel in found], [1, 2, 4])
        self.assertEqual({kernel["limit"] for kernel in found}, {"local memory"})
        self.assertIn("W = 4", found[2]["reason"])
        self.assertIn("W is bound by local memory", found[2]["reason"])

    def test_groups_are_whole_warps(self):
        sizes = [self.kernel(sample("sort"), warp_width=warp)["W"] for warp in [32, 64, 128]]
        self.assertEqual(sizes, [32, 64, 128])
        sizes = [
            self.kernel(fed_sample("fft"), warp_width=warp)["work_group_size"] for warp in [32, 48]
        ]
        self.assertEqual(sizes, [256, 240])

    def test_more_compute_units_take_smaller_tiles(self):
        few, many = (
            self.kernel(pipeline("add Sums(300, 300);"), compute_units=units)
            for units in [16, 16384]
        )
        self.assertLess(many["W"] * many["step"], few["W"] * few["step"])
        self.assertEqual(many["limit"], "compute units")
        self.assertLess(many["predicted_ns_per_iteration"], few["predicted_ns_per_iteration"])

    def test_movers_hide_memory_where_other_groups_cannot(self):
        alone = self.kernel(fed_sample("fir"), local_memory_bytes_per_unit=32768)
        crowded = self.kernel(fed_sample("fir"), local_memory_bytes_per_unit=1 << 20)
        self.assertEqual(
            (alone["groups_per_unit"], alone["groups_per_unit_limit"]), (1, "local memory")
        )
        self.assertGreater(alone["F"], 0)
        self.assertEqual(crowded["F"], 0)
        self.assertEqual(self.kernel(fed_sample("fir"), "--movers=never")["F"], 0)
        self.assertGreater(self.kernel(fed_sample("fft"), "--movers=always")["F"], 0)

    def test_cut_where_least_data_crosses(self):
        wide, narrow, spread = "add Sums(200, 200);", "add Sums(200, 1);", "add Sums(1, 200);"
        window = "add Window(400);"
        for stages, wanted in [
            ([window, narrow, spread, wide, window], [1, 1, 2, 2, 2]),
            ([window, wide, narrow, spread, window], [1, 1, 1, 2, 2]),
        ]:
            filters = self.plan(pipeline(" ".join(stages)), local_memory_bytes=4500)["filters"]
            self.assertEqual([node["partition"] for node in filters[1:-1]], wanted)

    def test_cuts_send_no_copies(self):
        source = pipeline(
            "add splitjoin { split duplicate; for (int i = 0; i < 8; i++) add Window(9); join roundrobin; }"
        )
        self.assertEqual(
            [k["bytes_per_iteration"] for k in self.kernels(source, "-O0")], [4] + [0] * 6 + [32]
        )

    def test_a_filter_too_large_uses_scratch(self):
        for size, in_scratch in [(3000, False), (9000, True)]:
            kernel = self.kernel(pipeline(f"add Sums({size}, {size});"))
            self.assertEqual(kernel["in_global_scratch"], in_scratch)
            self.assertEqual(kernel["local_bytes"] == 0, in_scratch)

    def test_barriers_only_between_work_items(self):
        for statements, barriers in [
            ("add Scale(2);", 0),
            ("add Window(64);", 2),
            ("add Window(64); add Scale(2); add Scale(3);", 2),
            ("add Window(64); add Window(64);", 3),
        ]:
            kernel = self.kernel(pipeline(statements), "--movers=never")
            self.assertEqual((kernel["barriers"], kernel["bank_conflicts"]), (barriers, 1))

    def test_buffers_share_local_memory(self):
        short, long = (
            self.kernel(pipeline("add Sums(1000, 1000);" * count), "-O1", "--movers=never")
            for count in [1, 9]
        )
        self.assertEqual(long["local_bytes"] // long["W"], short["local_bytes"] // short["W"])
