"""A quick selection of programs, run through CUDA on the stand-in. `--device stand-in` runs the rest
of the suite that way."""

import re

import pytest

from tests.devices.sharing import DYNAMIC, check_output, prepare, ranges
from tests.language.test_programs import check_run, read_directives
from tests.random.differential import check_seed
from tests.support import COPY, IS_THOROUGH, SOURCES, pack, sample
from tests.support.compare import assert_agrees

pytestmark = pytest.mark.stand_in
SAMPLES = sorted(path.stem for path in SOURCES.glob("samples/*.str"))
PROGRAMS = ["fault_division", "fault_index", "dynamic_push", "message_downstream", "mathematics"]


def run(box, *options, device="cuda", **more):
    return box.run("--device", device, "--stats=stats.json", *options, **more)


def cards_used(box):
    return [each["name"] for each in box.stats()["devices"][1:] if each["share"] > 0]


@pytest.mark.parametrize("name", SAMPLES if IS_THOROUGH else ["fft", "sort"])
def test_sample(box, name):
    box.build(sample(name))
    box.write("printed", run(box, "-i", 10).stdout)
    assert box.launches() > 0
    assert_agrees(box, ["printed"], "-i", 10)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(box, name):
    source = (SOURCES / "tests" / "programs" / f"{name}.str").read_text()
    box.build(source)
    for batch in [[], ["--batch", "1"]]:
        check_run(box, read_directives(source), "./program", "--device", "cuda", *batch)
        assert box.launches() > 0


@pytest.mark.parametrize("seed", range(101, 113 if IS_THOROUGH else 102))
def test_random_program(box, seed):
    check_seed(box, seed, "gpu")


def test_a_handler_and_narrow_samples(box):
    box.build(sample("filters/radio"))
    box.millrace(
        *[SOURCES / "samples" / "filters" / "sources.str", "--top", "Stations", "--interpret"],
        *["-i", 30000, "--output", "in.cu8"],
    )
    options = ["--input", "in.cu8", "--send", "Mixer.tune=600e3"]
    run(box, *options, "--output", "out.bin", "--batch", 100)
    assert box.launches() > 0
    assert_agrees(box, ["out.bin"], *options)


@pytest.mark.stand_in("name=new", "name=old,capability=75,units=1")
def test_two_cards_in_many_orders(box):
    prepare(box, ranges(), "-O0", length=20003)
    listing = box.millrace("--devices").stdout.decode()
    numbers = re.findall(r"^ *(\d+).*\b(?:new|old)\b", listing, re.MULTILINE)
    for seed in range(4):
        run(box, "--batch", 37, device=",".join(numbers), env={"CUDA_STAND_IN_SEED": str(seed)})
        check_output(box)
        assert sorted(cards_used(box)) == ["new", "old"]


CALLS = ["cuInit", "cuDevicePrimaryCtxRetain", "nvrtcCompileProgram", "cuModuleLoadData"]
CALLS += ["cuModuleGetFunction", "cuStreamCreate", "cuMemAlloc", "cuMemHostAlloc"]
LATER_CALLS = ["kernel", "cuLaunchKernel", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync"]
LATER_CALLS += ["cuEventCreate", "cuEventRecord", "cuEventQuery", "cuStreamWaitEvent"]


@pytest.mark.parametrize("middle", ["", DYNAMIC], ids=["static", "dynamic"])
def test_a_failing_driver(box, middle):
    """A card that is named fails the run. Any other leaves its work to the host."""
    prepare(box, ranges(middle=middle), length=5003)
    box.environment["OCL_ICD_VENDORS"] = str(box.scratch)
    for call, after in [*((name, 0) for name in CALLS), *((name, 9) for name in LATER_CALLS)]:
        failing = {"CUDA_STAND_IN_FAIL": call, "CUDA_STAND_IN_AFTER": str(after)}
        failing["XDG_CACHE_HOME"] = str(box.folder / call)
        # Without pinned memory, copies are only slower.
        status = 0 if call == "cuMemHostAlloc" else 1
        done = run(box, "--batch", 3, env=failing, status=status)
        assert ("error:" in done.stderr) == bool(status)
        run(box, "--batch", 3, device="all", env=failing)
        check_output(box)


@pytest.mark.unsanitized
def test_tuning(box):
    box.build(COPY, "--tune=1", "--device", "cuda")
    (path,) = box.folder.glob("data/millrace/tunings/*")
    # A second's search may keep nothing.
    box.write(path, box.read_json(path) | {"knobs": "batch=700"})
    box.build(COPY)
    box.write("in.bin", pack("int", range(5000)))
    run(box)
    assert box.items("int") == list(range(1, 5001))
    assert box.stats()["tuned"]


@pytest.mark.unsanitized
@pytest.mark.thorough
@pytest.mark.stand_in("units=1")
def test_calibration(box):
    box.millrace("--calibrate", "--device", "cuda", "-o", "card.json")
    profile = box.read_json("card.json")
    assert (profile["kind"], profile["warp_width"]) == ("gpu", 32)
    for key in ["multiply_add_ns", "barrier_ns", "launch_ns", "transfer_gb_per_second"]:
        assert profile[key] > 0
        assert profile["sources"][key] == "measured"
