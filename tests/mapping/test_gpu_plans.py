"""How a GPU's plan follows from its profile."""

import itertools

from tests.support import (
    COPY,
    GPU_PROFILES,
    IS_THOROUGH,
    SOURCES,
    between_files,
    fed_sample,
    sample,
    shipped,
    side_by_side,
)

GENERIC = shipped("generic-gpu")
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
    return between_files(statements) + FILTERS


def plan(box, source, *flags, **changes):
    box.write("profile.json", GENERIC | changes)
    return box.graph(source, "--profile", "profile.json", *flags)


def kernels_of(box, source, *flags, **changes):
    partitions = plan(box, source, *flags, **changes)["partitions"]
    return [part for part in partitions if part["shape"] != "host" and "fields" not in part]


def only_kernel(box, source, *flags, **changes):
    (only,) = kernels_of(box, source, *flags, **changes)
    return only


def assert_within(kernel, profile):
    assert kernel["shape"] in ["thread", "tile"]
    assert kernel["local_bytes"] <= profile["local_memory_bytes"] - 16
    assert kernel["work_group_size"] <= profile["max_work_group_size"]
    assert kernel["work_group_size"] == kernel["W"] * kernel["S"] + kernel["F"]
    warp = min(profile["warp_width"], profile["max_work_group_size"])
    assert (kernel["W"] * kernel["S"] % warp, kernel["F"] % warp) == (0, 0)


def test_no_plan_exceeds_its_profile(box):
    profiles = [shipped(name) for name in GPU_PROFILES]
    profiles += [
        GENERIC | {"local_memory_bytes": memory, "warp_width": warp, "max_work_group_size": size}
        for memory in [64, 3000, 20000]
        for warp, size in [(1, 1), (8, 40), (64, 1024)]
    ]
    variants = [[], ["-O0"], ["--movers=always"]]
    turns = itertools.cycle(variants)
    for profile in profiles:
        for name in SAMPLES:
            for flags in variants if IS_THOROUGH else [next(turns)]:
                for kernel in kernels_of(box, sample(name), *flags, **profile):
                    assert_within(kernel, profile)


def test_shipped_profiles_give_their_sources(box):
    usage = box.millrace("--help").stdout.decode()
    for name in GPU_PROFILES:
        profile = shipped(name)
        labels = {"version", "name", "device_names", "kind", "sources"}
        assert set(profile["sources"]) == set(profile) - labels
        assert box.graph(COPY, "--profile", name)["profile"] == name
        assert name in usage


def test_a_shared_input_counts_once(box):
    source = pipeline(side_by_side("add Scale(2); add Scale(3); add Scale(5);"))
    kernels = kernels_of(box, source, "-O0")
    assert (len(kernels), sum(k["bytes_per_iteration"] for k in kernels)) == (3, 16)


def test_registers_decide_the_shape(box):
    assert only_kernel(box, sample("sort"))["shape"] == "thread"
    assert only_kernel(box, sample("sort"), registers_per_work_item=48)["shape"] == "tile"
    assert only_kernel(box, fed_sample("fft"), registers_per_work_item=255)["shape"] == "tile"
    assert only_kernel(box, pipeline("add Window(2);"))["shape"] == "tile"


def test_local_memory_bounds_the_tile(box):
    found = []
    for size in [9000, 18000, 36000]:
        limits = {"local_memory_bytes": size, "local_memory_bytes_per_unit": 8 * size}
        found.append(only_kernel(box, pipeline("add Sums(1000, 1000);"), "-O1", **limits))
    assert [kernel["W"] * kernel["step"] for kernel in found] == [1, 2, 4]
    assert {kernel["limit"] for kernel in found} == {"local memory"}
    assert f"W = {found[2]['W']}," in found[2]["reason"]
    assert "W is bound by local memory" in found[2]["reason"]


def test_groups_are_whole_warps(box):
    for warp in [32, 64, 128]:
        assert only_kernel(box, sample("sort"), warp_width=warp)["W"] == warp
    for warp in [32, 48]:
        warps = only_kernel(box, fed_sample("fft"), warp_width=warp)["work_group_size"] / warp
        assert warps in [2, 3, 4, 5, 8]


def test_more_compute_units_take_smaller_tiles(box):
    source = pipeline("add Sums(300, 300);")
    few, many = (only_kernel(box, source, compute_units=units) for units in [16, 16384])
    assert many["W"] * many["step"] < few["W"] * few["step"]
    assert many["limit"] == "compute units"
    assert many["predicted_ns_per_iteration"] < few["predicted_ns_per_iteration"]


def test_movers_hide_memory_where_other_groups_cannot(box):
    source = pipeline("add Window(8); add Window(8);")
    alone = only_kernel(box, source, local_memory_bytes_per_unit=32768)
    crowded = only_kernel(box, source, local_memory_bytes_per_unit=1 << 20)
    assert alone["groups_per_unit"] < crowded["groups_per_unit"]
    assert alone["F"] > 0
    assert crowded["F"] == 0
    assert only_kernel(box, source, "--movers=never", local_memory_bytes_per_unit=32768)["F"] == 0
    assert only_kernel(box, fed_sample("fft"), "--movers=always")["F"] > 0


def test_cut_where_least_data_crosses(box):
    wide, narrow, spread = "add Sums(200, 200);", "add Sums(200, 1);", "add Sums(1, 200);"
    window = "add Window(400);"
    # Memory is so slow that only the lack of room can be a reason to cut.
    limits = {"local_memory_bytes": 4500, "memory_gb_per_second": 1}
    for stages, wanted in [
        ([window, narrow, spread, wide, window], [1, 1, 2, 2, 2]),
        ([window, wide, narrow, spread, window], [1, 1, 1, 2, 2]),
    ]:
        filters = plan(box, pipeline(" ".join(stages)), **limits)["filters"]
        assert [node["partition"] for node in filters[1:-1]] == wanted


def test_a_region_that_fits_is_cut_if_that_is_faster(box):
    source = (SOURCES / "bench" / "radio.str").read_text().replace("add DeEmphasis", "// ")
    room = shipped("nvidia-h100") | {"local_memory_bytes": 227 << 10}
    kernels = kernels_of(box, source, **room)
    assert len(kernels) == 2
    assert "predicted to run faster in parts" in kernels[0]["reason"]
    assert len(kernels_of(box, source, **room | {"memory_gb_per_second": 1})) == 1


def test_butterflies_have_few_bank_conflicts(box):
    source = (SOURCES / "bench" / "spectrum.str").read_text()
    kernel = only_kernel(box, source, **shipped("nvidia-h100") | {"local_memory_bytes": 227 << 10})
    assert kernel["barriers"] <= 5
    assert kernel["bank_conflicts"] < 1.4


def test_cuts_send_no_copies(box):
    source = pipeline(side_by_side("for (int i = 0; i < 8; i++) add Window(9);"))
    kernels = kernels_of(box, source, "-O0")
    assert [kernel["bytes_per_iteration"] for kernel in kernels] == [4] + [0] * 6 + [32]


def test_a_filter_too_large_reads_in_place(box):
    for size, in_place in [(3000, False), (9000, True)]:
        kernel = only_kernel(box, pipeline(f"add Sums({size}, {size});"))
        assert (kernel["cause"] == "in_place") == in_place
        assert not kernel["in_global_scratch"]


def test_barriers_only_between_work_items(box):
    for statements, barriers in [
        ("add Scale(2);", 0),
        ("add Window(64);", 2),
        ("add Window(64); add Scale(2); add Scale(3);", 2),
        ("add Window(64); add Window(64);", 3),
    ]:
        kernel = only_kernel(box, pipeline(statements), "--movers=never")
        assert kernel["barriers"] == barriers
        assert kernel["bank_conflicts"] < 1.15


def test_buffers_share_local_memory(box):
    sources = [pipeline("add Sums(1000, 1000);" * count) for count in [1, 9]]
    short, long = (only_kernel(box, source, "-O1", "--movers=never") for source in sources)
    sizes = [kernel["local_bytes"] / (kernel["W"] * kernel["step"]) for kernel in (short, long)]
    assert sizes[1] < 1.01 * sizes[0]
