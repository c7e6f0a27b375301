"""Filters that are too long for the interpreter, against NumPy: the convolver, and long rings."""

import os
import subprocess

import numpy as np
import pytest
from scipy import ndimage, signal

from tests.optimiser.test_floats import hostile_signal
from tests.support import between_files, cases

FILTERS = """
T->T filter Fir<T, Tap>(int taps, int decimation, Tap turn) {
    Tap[taps] w;
    init { for (int i = 0; i < taps; i++) w[i] = (i * 7 % 1009 - 504.5) * turn; }
    work pop decimation peek taps push 1 {
        T sum = 0;
        for (int i = 0; i < taps; i++) sum += w[i] * peek(i);
        push(sum);
        for (int i = 0; i < decimation; i++) pop();
    }
}
T->T filter Ring<T>(int taps) {
    float[taps] w;
    T[taps] ring;
    int at;
    init { for (int i = 0; i < taps; i++) w[i] = i * 7 % 1009 - 504.5; }
    work pop 1 push 1 {
        ring[at] = pop();
        at = (at + 1) % taps;
        T sum = 0;
        for (int i = 0; i < taps; i++) sum += w[i] * ring[(at + i) % taps];
        push(sum);
    }
}
"""


def weights(taps):
    return np.arange(taps) * 7 % 1009 - 504.5


def run(box, statements, item, samples, *flags, devices=("host",)):
    """The outputs of each device, and of the host in short batches."""
    box.write("in.bin", samples.tobytes())
    box.build(between_files(statements, item) + FILTERS, *flags)
    for options in [*([device] for device in devices), ["host", "--batch", "1001"]]:
        box.run("--device", *options)
        yield np.frombuffer(box.read("out.bin"), samples.dtype)


def test_each_output_is_bounded_by_its_own_inputs(box):
    taps = 70001
    samples = hostile_signal(taps // 2)
    w = weights(taps)
    is_finite = np.isfinite(samples)
    finite = np.where(is_finite, samples, 0).astype("f8")
    count = len(samples) - taps + 1

    def in_window(values):
        return ndimage.maximum_filter1d(values, taps)[taps // 2 :][:count]

    sizes, has_nan, is_spoilt = map(in_window, [abs(finite), np.isnan(samples), ~is_finite])
    places = np.random.default_rng(1).choice(np.flatnonzero(~is_spoilt & (sizes < 1e30)), 1500)
    wanted = [finite[place : place + taps] @ w for place in places]
    for got in run(box, f"add Fir<float, float>({taps}, 1, 1);", "float", samples):
        assert np.array_equal(np.isnan(got), has_nan) and np.isinf(got[is_spoilt & ~has_nan]).all()
        assert (abs(got[places] - wanted) <= 2.0**-23 * abs(w).sum() * sizes[places]).all()
        assert (sizes == 0).any() and not got[sizes == 0].any()


# Statements, the item, its type in NumPy, the weights, the decimation, and the zeros before the input.
KINDS = {
    "complex": (
        "add Fir<complex, complex>(40000, 1, 1 + 2i);",
        "complex",
        "c8",
        weights(40000) * (1 + 2j),
        1,
        0,
    ),
    "double": ("add Fir<double, double>(40000, 1, 1);", "double", "f8", weights(40000), 1, 0),
    "decimating": ("add Fir<float, float>(100001, 50, 1);", "float", "f4", weights(100001), 50, 0),
    "ring": ("add Ring<float>(70000);", "float", "f4", weights(70000), 1, 69999),
    "complex ring": ("add Ring<complex>(40000);", "complex", "c8", weights(40000), 1, 39999),
}


@pytest.mark.parametrize(
    "statements, item, kind, w, decimation, zeros", cases(KINDS, ["complex ring"])
)
def test_kinds_of_filter(box, statements, item, kind, w, decimation, zeros):
    """Small whole inputs have exact sums."""
    noise = np.random.default_rng(1).integers(-1, 2, (2, 250000))
    samples = (noise[0] + 1j * noise[1] if item == "complex" else noise[0]).astype(kind)
    padded = np.concatenate([np.zeros(zeros), samples])
    wanted = signal.fftconvolve(padded, w[::-1], "valid")[::decimation]
    for got in run(box, statements, item, samples):
        np.testing.assert_allclose(got, np.round(2 * wanted) / 2, rtol=0, atol=1e-7)


def test_kernels_take_over_from_the_convolver(box):
    """The convolver fills the ring, and the second filter's window."""
    samples = np.random.default_rng(1).standard_normal(40000).astype("f4")
    wanted = signal.fftconvolve(samples, weights(2100)[::-1])[: len(samples)]
    wanted = signal.correlate(abs(wanted), weights(300), "valid")
    magnitude = "add float->float filter { work pop 1 push 1 { push(abs(pop())); } }"
    statements = f"add Ring<float>(2100); {magnitude} add Fir<float, float>(300, 1, 1);"
    for got in run(
        box, statements, "float", samples, "--profile=generic-gpu", devices=["host", box.device]
    ):
        np.testing.assert_allclose(got, wanted, atol=1e-5 * abs(wanted).max())


def test_a_live_pipe_gets_each_output_at_once(box):
    taps = 70000
    box.build(f"float->float pipeline Top {{ add Ring<float>({taps}); }}" + FILTERS)
    samples = np.random.default_rng(1).standard_normal(3000).astype("f4")
    got = b""
    with subprocess.Popen(
        [box.folder / "program"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as program:
        for part in np.split(samples, [1, 2, 50, 1000]):
            os.write(program.stdin.fileno(), part.tobytes())
            got += program.stdout.read(part.nbytes)
    wanted = np.convolve(samples, weights(taps)[::-1][:3000])[:3000]
    np.testing.assert_allclose(np.frombuffer(got, "f4"), wanted, rtol=1e-6, atol=1e-6)


# How a filter of 300 items stores `x` and sums them, and whether its state can be removed.
LOOP = "for (int i = 0; i < 300; i++)"
DELAY_LINES = {
    "backwards": (
        f"r[at] = x; {LOOP} s += r[(at - i + 300) % 300] / (i + 1); at = (at + 1) % 300;",
        True,
    ),
    "tests": (
        f"if (--at < 0) at = 299; r[at] = x; int j = at; {LOOP} {{ s += r[j] / (i + 1); if (++j == 300) j = 0; }}",
        True,
    ),
    "shifts": (
        f"for (int i = 299; i > 0; i--) r[i] = r[i - 1]; r[0] = x; {LOOP} s += r[i] / (i + 1);",
        True,
    ),
    "a maximum": (
        f"r[at] = x; at = at == 299 ? 0 : at + 1; {LOOP} if (r[(at + i) % 300] > s) s = r[(at + i) % 300];",
        True,
    ),
    "a fixed cell": ("r[at] = x; at = (at + 1) % 300; s = r[at] + r[7];", True),
    "the counter": ("r[at] = x; at = (at + 1) % 300; s = at < 9 ? r[at] : x;", True),
    "every other cell": ("s = r[at] + r[(at + 1) % 300]; r[at] = x; at = (at + 2) % 300;", True),
    "an echo": ("s = x + r[at] / 2; r[at] = s; at = (at + 1) % 300;", False),
}


def test_delay_lines_do_what_the_interpreter_does(box):
    members = "float[300] r; int at = 4; init { r[20] = 3; }"
    branches = "".join(
        f"add float->float filter {{ {members} work pop 1 push 1 {{ float x = pop(), s; {work} push(s); }} }}\n"
        for work, _ in DELAY_LINES.values()
    )
    source = between_files(
        f"add splitjoin {{ split duplicate; {branches} join roundrobin; }}", "float"
    )
    states = [
        each["state"] for each in box.graph(source)["filters"] if each["name"].startswith("filter")
    ]
    assert states == [
        "history" if is_removed else "recurrence" for _, is_removed in DELAY_LINES.values()
    ]
    box.write("in.bin", np.random.default_rng(1).standard_normal(1500).astype("f4").tobytes())
    box.build(source, "--strict-float")
    box.interpret()
    written = box.read("out.bin")
    box.run("--device", "host", "--batch", "101")
    assert box.read("out.bin") == written
