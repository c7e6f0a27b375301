"""Several devices in one process: sharing, auto, and failure."""

import os
import re

import pytest

from tests.devices.sharing import (
    DIVIDES,
    DYNAMIC,
    RECURRENCE,
    check_output,
    each_kind_of_range,
    interpret_wanted,
    prepare,
    ranges,
    shares,
    two_devices,
    users,
)
from tests.support import COPY, MILLRACE, pack, shipped

BOTH = [("basic", 0), ("pthread", 0)]
PAYS = ["--knobs", "place=device"]


pytestmark = two_devices


def run_on(box, device, *options, **more):
    return box.run("--device", device, "--stats=stats.json", *options, **more)


@each_kind_of_range
def test_mixes_of_devices(box, source):
    prepare(box, source, "--strict-float", length=20003)
    for device, wanted in [("all", BOTH), ("1,0,0", BOTH), ("host,1", [("host", 0), BOTH[1]])]:
        for batch in ["97", "7"]:
            assert run_on(box, device, "--batch", batch).stderr == ""
            check_output(box)
            assert users(box) == wanted
        run_on(box, device)
        check_output(box)
    assert sum(d["share"] for d in shares(box).values()) == pytest.approx(1, abs=5e-5)


def test_each_device_runs_its_own_plan(box, meddle):
    prepare(box, ranges())
    gpu = meddle(gpu=1, **{"with": "basic"})
    run_on(box, "gpu,cpu", "--batch", "97", "--trace", "trace.json", env=gpu)
    check_output(box)
    assert [shares(box)[key]["kind"] for key in BOTH] == ["gpu", "cpu"]
    assert users(box) == BOTH
    assert {kernel["device"] for kernel in box.stats()["kernels"]} == {1, 2}
    spans = [e for e in box.read_json("trace.json")["traceEvents"] if e["ph"] == "X"]
    assert len({span["tid"] for span in spans if span["cat"] == "upload"}) == 1
    assert len({span["tid"] for span in spans if span["cat"] == "kernel"}) > 1
    run_on(box, "all", "--batch", "97", env=meddle(gpu=1))
    check_output(box)
    assert users(box) == sorted([("host", 0), *BOTH])


def test_a_slow_device_gets_little(box, meddle):
    prepare(box, ranges())
    run_on(box, "all", "--batch", "5", env=meddle(slow=100, **{"with": "basic"}))
    check_output(box)
    assert shares(box)[BOTH[0]]["share"] < 0.2
    assert "of the fastest one's speed" in shares(box)[BOTH[0]]["reason"]


def test_a_fault_ends_the_output_at_the_same_place(box):
    prepare(box, DIVIDES)
    box.write("in.bin", pack("int", [*range(1, 5000), 0, *range(-5000, 5000)]))
    wanted = interpret_wanted(box, status=1).stderr
    assert run_on(box, "host,0,1", "--batch", "64", status=1).stderr == wanted
    check_output(box)


FAILURES = {
    "refused_launch": (ranges(), "launch", []),
    "aborted_kernel": (ranges(), "has_ended", []),
    "garbled_download": (ranges(), "download", ["--profile", "generic-gpu"]),
    "on_demand": (ranges(middle=DYNAMIC), "flush", []),
}


@pytest.mark.parametrize("source, call, flags", FAILURES.values(), ids=FAILURES)
def test_a_failure(box, meddle, source, call, flags):
    prepare(box, source, *flags)
    broken = meddle(fail=call, after=4)
    for device, victim in [("all", "basic"), ("all", "pthread"), ("1,1", "pthread")]:
        done = run_on(box, device, "--batch", "29", env=broken | {"MEDDLE_WITH": victim})
        check_output(box)
        if "failed" in shares(box)[victim, 0]["reason"] or "push *" not in source:
            assert re.search(rf"\A[^\n]*warning: {victim}.*-5; its work .*\n\Z", done.stderr)
    done = run_on(box, "1", "--batch", "7", env=broken, status=1)
    assert re.search(r"\A[^\n]*error: pthread.* failed with OpenCL error -5\n\Z", done.stderr)
    assert box.read("wanted.bin").startswith(box.read("out.bin"))


def test_wrong_names(box):
    prepare(box, COPY, length=9)
    for device in ["", "0,", ",0", "all,0", "0,auto", "0 1", "cpu,gpus"]:
        assert "--device takes" in run_on(box, device, status=2).stderr
    assert "no OpenCL device '7'" in run_on(box, "0,7", status=1).stderr
    for option in [["--calibrate"], ["program.str", "--tune"]]:
        done = box.millrace(*option, "--device", "0,1", status=2)
        assert "one device at a time" in done.stderr


def test_nothing_needs_the_opencl_library(box):
    prepare(box, ranges(), *PAYS)
    box.millrace("program.str", "--shared", "-o", "libprogram.so")
    for built in ["program", "libprogram.so", MILLRACE]:
        assert b"OpenCL" not in box.command("ldd", built).stdout
    # The loader stops at the first file of that name, even if it is no library.
    box.write("libOpenCL.so.1", "")
    missing = {"LD_LIBRARY_PATH": str(box.folder)}
    assert "running on the host" in run_on(box, "all", env=missing).stderr
    check_output(box)
    run_on(box, "auto", env=missing)
    check_output(box)
    assert users(box) == [("host", 0)]
    done = run_on(box, "cpu", env=missing, status=1)
    assert "no OpenCL device 'cpu'; libOpenCL.so.1 cannot be loaded" in done.stderr


def test_the_host_takes_over(box, meddle):
    prepare(box, ranges(), *PAYS, length=20003)
    broken = meddle(fail="flush", after=2) | {"POCL_DEVICES": "pthread"}
    done = run_on(box, "auto", "--batch", "50", env=broken)
    check_output(box)
    assert re.search(r"\A[^\n]*warning: .*its work is done elsewhere\n\Z", done.stderr)
    assert box.launches(on_host=True) > 0


def test_a_region_that_does_not_pay_stays_on_the_host(box, meddle):
    heavy = "int x = pop(); for (int i = 0; i < 300; i++) x = x * x + i; push(x);"
    kernel = f"add int->int filter {{ work pop 1 push 1 {{ {heavy} }} }}"
    source = COPY.replace("add FileWriter", f"{RECURRENCE} {kernel} add FileWriter")
    box.write("cpu.json", shipped("generic-cpu") | {"integer_ns": 50})
    box.write("gpu.json", shipped("generic-gpu") | {"transfer_gb_per_second": 1})
    prepare(box, source, "--profile", "cpu.json", "--profile", "gpu.json", length=20003)
    run_on(box, "auto", "--repeat", "-i", "2000000", env=meddle(gpu=1, **{"with": "pthread"}))
    assert box.read("out.bin").startswith(box.read("wanted.bin"))
    assert min(box.launches(), box.launches(on_host=True)) > 0


def test_auto_takes_one_device(box):
    prepare(box, ranges(), *PAYS)
    done = box.run("--stats")
    check_output(box)
    used = "pthread" if len(os.sched_getaffinity(0)) > 1 else ""
    assert re.search(f"{used}.*share 100%; it is predicted to beat the host", done.stderr)
    assert "share 0%; another device is predicted to do as well" in done.stderr
