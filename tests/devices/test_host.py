"""The host's own kernels: widths, threads, vector maths, and the choice that auto makes."""

import numpy as np
import pytest

from tests.devices.sharing import check_output, prepare, ranges, shares, users
from tests.support import between_files, one_filter, shipped

WIDTHS = [4, 8, 16]


def run_on_host(box, threads, *options):
    words = ["--device", "host", "--stats=stats.json", *options]
    box.run(*words, env={"MILLRACE_THREADS": str(threads)})
    assert box.launches(on_host=True) > 0
    return box.read("out.bin")


@pytest.mark.parametrize("lanes", [1, 2, *WIDTHS])
def test_widths_and_threads(box, lanes):
    prepare(box, ranges(), f"--knobs=lanes={lanes}", length=20003)
    for threads, batch in [(1, []), (3, []), (8, ["--batch", "97"])]:
        run_on_host(box, threads, *batch)
        check_output(box)


def test_rounding_does_not_depend_on_threads(box):
    signal = np.random.default_rng(1).standard_normal(3_000_000).astype("f4")
    signal[::50_000] *= 1e6
    box.write("in.bin", signal.tobytes())
    statements = "add LowPass(48000, 4000, 127); add Decibels();"
    box.build("import dsp;" + between_files(statements, "float"))
    assert len({run_on_host(box, threads) for threads in [1, 2, 7, 32]}) == 1
    assert box.stats()["iterations"] > 2 * box.stats()["batch"]


def test_every_thread_flushes_denormals(box):
    box.write("in.bin", np.full(2_000_000, 1e-30, "f4").tobytes())
    box.build(
        one_filter("work pop 1 push 1 { push(pop() * 1e-10); }", "float"), "--flush-denormals"
    )
    assert run_on_host(box, 4) == bytes(8_000_000)


EXACT = ["sqrt(x)", "abs(x)", "floor(x)", "ceil(x)", "rint(x)", "round(x)", "min(x, y)", "(int)x"]
CLOSE = [
    f"{name}(x)"
    for name in [
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "exp",
        "log",
        "log10",
    ]
]
CLOSE += ["atan2(x, y)", "pow(x, y)"]


@pytest.mark.parametrize("lanes", WIDTHS)
def test_vector_maths(box, lanes):
    special = [0, 1e-45, 1e-39, 0.5, 1, 1.5, 2, 2.5, 3, 88.5, 100, 1e10, 3e38, np.inf, np.nan]
    special += [-value for value in map(float, special)]
    draw = np.random.default_rng(lanes)
    ordinary = draw.standard_normal(8000) * 10.0 ** draw.uniform(-3, 2, 8000)
    pairs = [value for x in special for y in special for value in (x, y)]
    box.write("in.bin", np.array([*pairs, *ordinary], "f4").tobytes())
    pushes = "".join(f"push({call});" for call in EXACT + CLOSE)
    work = f"work pop 2 push {len(EXACT + CLOSE)} {{ float x = pop(); float y = pop(); {pushes} }}"
    box.build(one_filter(work, "float"), f"--knobs=lanes={lanes}")
    box.interpret("--output", "wanted.bin")
    outputs = [run_on_host(box, 1), box.read("wanted.bin")]
    ours, wanted = (np.frombuffer(data, "f4").reshape(-1, len(EXACT + CLOSE)).T for data in outputs)
    for call, got, expected in zip(EXACT + CLOSE, ours, wanted, strict=True):
        is_number = ~np.isnan(expected)
        assert (np.isnan(got) != is_number).all(), call
        # The bits of floats of one sign are in order. The scalar functions err by up to 2 ulps.
        a, b = (side[is_number].view("i4").astype("i8") for side in [got, expected])
        is_special = (expected[is_number] == 0) | np.isinf(expected[is_number])
        assert (abs(a - b) <= np.where(is_special | (call in EXACT), 0, 6)).all(), call


def test_a_sequential_filter_fuses_by_instruction(box):
    work = """float[4] past; work pop 1 push 1 {
        float sum = pop();
        for (int i = 0; i < 4; i++) sum += past[i] * (0.1 + i * 0.01);
        for (int i = 3; i > 0; i--) past[i] = past[i - 1];
        past[0] = abs(sum);
        push(sum); }"""
    box.write("in.bin", np.arange(100, dtype="f4").tobytes())
    box.build(one_filter(work, "float"), "--emit", "code")
    assert b"mr_fma(" in box.read("code/program.c")
    box.write("trap.c", "void fmaf(void) { __builtin_trap(); }")
    box.command("cc", "-shared", "-fno-builtin", "trap.c", "-o", "trap.so")
    box.run(env={"LD_PRELOAD": str(box.folder / "trap.so")})


def test_a_profile_sets_the_width(box):
    box.write("narrow.json", shipped("generic-cpu") | {"warp_width": 4})
    prepare(box, ranges(), "--profile", "narrow.json", "--emit", "code", length=2000)
    assert b"#define LANES 4\n" in box.read("code/kernels.c")
    run_on_host(box, 2)
    check_output(box)


@pytest.mark.pocl
def test_auto_waits_for_a_gpu_only_if_the_run_is_long(box, meddle):
    heavy = "int x = pop(); for (int i = 0; i < 300; i++) x = x * x + i; push(x);"
    box.write("cpu.json", shipped("generic-cpu") | {"integer_ns": 1000})
    profiles = ["--profile", "cpu.json", "--profile", "nvidia-h100"]
    prepare(box, one_filter(f"work pop 1 push 1 {{ {heavy} }}"), *profiles, length=200)
    gpu = meddle(gpu=1)
    done = box.run("--stats=stats.json", env=gpu | {"LD_DEBUG": "files"})
    check_output(box)
    assert "libOpenCL" not in done.stderr
    assert "too short" in shares(box)["host", 0]["reason"]
    box.run("--stats=stats.json", "--repeat", "-i", "1000000", env=gpu)
    assert [shares(box)[user]["kind"] for user in users(box)] == ["gpu"]
    assert box.read("out.bin") == box.read("wanted.bin") * 5000
