"""Complex functions over the whole range of floats, and casts over the whole range of ints."""

import itertools
import math

import numpy as np

from tests.support import MILLRACE, between_files, one_filter, pack

INF, NAN = math.inf, math.nan
SIZES = [1e-45, 3e-42, 1e-38, 3e-25, 1e-19, 1.4e-11, 1.5e-11, 0.3, 9e18, 1e19, 3e25, 3e38]
NUMBERS = [size * turn for size in SIZES for turn in [1, -1 + 1j, 0.3 - 1j, -1 + 1e-30j]]

COMPLEX = """add complex->complex filter { work pop 2 push 5 {
    complex z = pop(), w = pop();
    push(abs(z)); push(z / w); push(sqrt(z)); push(log(z)); push(pow(z, 0.5));
} }"""


def each_run(box, source, *flags):
    """Yields after a run of the interpreter, of the host's code and of kernels."""
    box.build(source, *flags)
    runs = [["./program", "--device", device] for device in ["host", box.device]]
    for words in [[MILLRACE, "program.str", "--interpret"], *runs]:
        box.command(*words)
        yield


def rounded(values):
    with np.errstate(over="ignore"):
        return np.array(values, "complex64")


def assert_near(got, wanted, tolerance):
    """Each result is held to its own magnitude, give or take the smallest float."""
    fits = np.isfinite(rounded(wanted))
    assert (np.isinf(got) == ~fits).all()
    assert (abs(got[fits] - wanted[fits]) <= tolerance * abs(wanted[fits]) + 2e-45).all()


def test_complex_functions(box):
    ordinary = np.random.default_rng(1).normal(size=(500, 2, 2)) @ [1, 1j]
    ordinary *= 10.0 ** np.linspace(-15, 15, 500)[:, None]
    edges = [(0, 1), (1 - 2j, 0), (0, 0), (complex(NAN, -INF), 1), (3 + 4j, complex(INF, NAN))]
    edges += [(complex(NAN, 1), 1), (complex(-INF, 1), 1)]
    pairs = rounded([*edges, *ordinary, *itertools.product(NUMBERS, repeat=2)])
    box.write("in.bin", pairs.tobytes())
    z, w = pairs[len(edges) :].astype(complex).T
    for _ in each_run(box, between_files(COMPLEX, "complex")):
        results = np.frombuffer(box.read("out.bin"), "complex64").reshape(-1, 5)
        size, quotient, root, logarithm, power = results[len(edges) :].T
        assert_near(size, abs(z), 2e-7)
        assert_near(quotient, z / w, 4e-7)
        assert_near(root, np.sqrt(z), 3e-7)
        assert_near(logarithm, np.log(z), 6e-7)
        assert_near(power, np.sqrt(z), 2e-5)

        a, b = pairs[len(edges) :][: len(ordinary)].T
        norm = b.real * b.real + b.imag * b.imag
        plain = [np.sqrt(a.real * a.real + a.imag * a.imag)]
        plain += [(a.real * b.real + a.imag * b.imag) / norm]
        assert np.array_equal(plain, [size[: len(a)].real, quotient[: len(a)].real])

        size, quotient, root, logarithm, power = results[: len(edges)].T
        assert np.array_equal(size.real[[0, 3, 5, 6]], [0, INF, NAN, INF], equal_nan=True)
        assert quotient[[0, 1, 4]].tolist() == [0, complex(INF, -INF), 0]
        assert np.isnan(quotient[[2, 5]]).all()
        assert root[[0, 3, 6]].tolist() == [0, complex(INF, -INF), complex(0, INF)]
        assert (logarithm[0], power[0]) == (-INF, 0)


WHOLE = [
    "max(a, b)",
    "min(a, b)",
    "abs(a)",
    "-abs(b)",
    "max(min(a, 1700000001), b)",
    "max(a, b) - min(a, b)",
    "max(abs(a), abs(b)) - 1",
    "min(abs(a) + b, max(a, b) * 3)",
    "abs(abs(a) - abs(b) * 2 + min(max(a, b), abs(a)))",
    "max(1700000001, 5)",
]


def test_casts_of_whole_numbers(box):
    ints = [0, 1, -7, 16777217, -16777219, 1700000001, 1700000002, 2**31 - 1, 1 - 2**31, -(2**31)]
    pairs = list(itertools.product(ints, repeat=2))
    box.write("in.bin", pack("int", [x for pair in pairs for x in pair]))
    pushes = "".join(f"push((int)({text}));" for text in WHOLE)
    body = f"""int a = peek(0), b = peek(1); {pushes}
        push((int)(float)max(a, b) == (int)(max(a, b) / 1) ? (int)(abs(3) / 2 * 2) : 0);
        push((int)(max(pop(), a) - (a++ - a) * min(0, pop())));"""
    wanted = []
    for a, b in pairs:
        values = [eval(text, {"a": a, "b": b}) for text in WHOLE] + [3, a + min(0, b)]
        wanted += [max(-(2**31), min(value, 2**31 - 1)) for value in values]
    for _ in each_run(box, one_filter(f"work pop 2 push {len(WHOLE) + 2} {{ {body} }}")):
        assert box.items("int") == wanted
