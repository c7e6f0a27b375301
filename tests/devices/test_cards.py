"""What real cards say of themselves, and what Millrace makes of it. PoCL poses as each."""

import pytest

from tests.devices.sharing import check_output, prepare, ranges, users
from tests.support import COPY, mpirun, one_filter, pack
from tests.support.cards import ACCELERATOR, OTHER_FLOATS, pci, topology
from tests.support.stand_in import use_stand_in

pytestmark = pytest.mark.pocl("pthread")


def run_copy(box, *options, env):
    box.write("in.bin", pack("int", range(5000)))
    done = box.run("--stats=stats.json", *options, env=env)
    assert box.items("int") == list(range(1, 5001))
    return done


def calls(box):
    return box.read("calls").decode()


def test_a_card_runs_the_plan_of_its_model(box, pose):
    names = ["generic-gpu", "intel-arc-a770", "arm-mali-g610", "amd-mi210"]
    box.build(COPY, *(f"--profile={name}" for name in names))
    cards = [
        ({"name": "Some card"}, "generic-gpu"),
        ({"name": "Intel(R) Arc(TM) A770 Graphics"}, "intel-arc-a770"),
        ({"name": "Mali-G610 r0p0"}, "arm-mali-g610"),
        ({"name": "gfx1100", "wavefront": 64}, "amd-mi210"),
    ]
    for card, plan in cards:
        run_copy(box, "--device=gpu", env=pose(pthread={"multiple": 32, "local": 65536} | card))
        assert box.stats()["devices"][1]["plan"] == plan
    assert "-cl-fp32-correctly-rounded-divide-sqrt" in calls(box)


def test_a_mali_gets_memory_that_its_driver_allocates(box, pose):
    box.build(COPY, "--profile=generic-gpu")
    run_copy(box, "--device=gpu", env=pose(pthread={"vendor": "ARM", "unified": 1}))
    assert "ALLOC_HOST_PTR" in calls(box)
    assert "USE_HOST_PTR" not in calls(box)


def test_an_accelerator_is_no_gpu(box, pose):
    box.build(COPY, "--profile=generic-gpu")
    env = pose(pthread={"type": ACCELERATOR})
    run_copy(box, "--device=all", env=env)
    assert box.launches() == 0
    assert "there is no OpenCL device 'gpu'" in box.run("--device=gpu", env=env, status=1).stderr


def test_a_large_table_stays_out_of_the_source(box, pose):
    members = """float[1000000] table;
        init { for (int i = 0; i < 1000000; i++) table[i] = i * 0.37; }
        work pop 1 push 1 { push(table[((int)pop()) & 0x7ffff]); }"""
    source, env = one_filter(members, "float"), pose(pthread={"constant": 1 << 34})
    box.compile("--emit=emitted", source=source, env=env)
    assert 0 < max(path.stat().st_size for path in box.folder.glob("emitted/*.cl")) < 100000


def test_auto_passes_over_inexact_floats(box, pose, meddle):
    heavy = "work pop 1 push 1 { int x = pop(); for (int i = 0; i < 9000; i++) x = x * x + i; push(x); }"
    box.build(one_filter(heavy), "--profile=nvidia-h100")
    env = pose(pthread={"floats": OTHER_FLOATS})
    # With the meddler loaded, the run time looks for a GPU.
    env["LD_PRELOAD"] += f" {meddle()['LD_PRELOAD']}"
    box.run("--input=-", "--stats=stats.json", input=bytes(400), env=env)
    assert "floats would differ" in box.stats()["devices"][1]["reason"]
    done = box.run("--input=-", "--device=gpu", input=bytes(400), env=env)
    assert "counts values below 2^-126 as 0, and does not round" in done.stderr


def test_one_card_under_two_drivers_is_one_device(box, pose):
    use_stand_in(box, "name=twin")
    env = pose(pthread={"name": "twin", "pci": pci(1)})
    box.compile("-o", "program", source=COPY, env=env)
    for device, api in [("all", "cuda"), ("gpu", "cuda"), ("opencl", "opencl"), ("0,1", "opencl")]:
        run_copy(box, "--device", device, env=env)
        assert [each["api"] for each in box.stats()["devices"][1:]] == [api]


def test_the_advice_on_an_unregistered_library_suits_both_loaders(box):
    box.build(COPY)
    box.write("in.bin", b"")
    box.command("cc", "-shared", "-xc", "/dev/null", "-o", "libnvidia-opencl.so.1")
    done = box.run("--device=gpu", env={"LD_LIBRARY_PATH": str(box.folder)}, status=1)
    assert "OCL_ICD_VENDORS=FOLDER/" in done.stderr


@pytest.mark.parametrize("buses, ranks", [((3, 4), 2), ((3, 3), 1), ((), 2)])
def test_ranks_that_each_see_one_amd_card(box, pose, buses, ranks):
    """Slurm numbers each task's card 0. Cards that nothing tells apart count as different."""
    prepare(box, ranges(), "--mpi", "--profile=generic-gpu")
    words = []
    for rank in range(2):
        env = pose(pthread={"topology": topology(buses[rank]) if buses else b""})
        words += [":", "-n", "1"] * rank + ["env", *(f"{k}={v}" for k, v in env.items())]
        words += ["./program", "--device=gpu", "--batch=53", "--stats=stats.json"]
    box.command(*mpirun(1), *words)
    check_output(box)
    assert len([name for name, _ in users(box) if name != "host"]) == ranks
