"""millrace.compile: sources, parameters, messages and the cache; and what a stream shows."""

import base64
import json
import re
import shutil
from fractions import Fraction
from pathlib import Path

import millrace
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.python.programs import FIR, SUM, TAPS
from tests.python.tensor import Tensor


def test_parameters_keep_every_digit(capsys):
    source = """void->double filter Top(double d, long l, dcomplex z, boolean b, bit[2] bits,
            String s, int rows, int n, double[rows][n] m, complex[] c, float[] f, int k = 7) {
        int i;
        init { println(l + " " + b + " " + bits[0] + " " + s + " " + rows + " " + k); }
        work push 6 {
            push(d); push(z.imag); push(m[1][i % n]); push(c[1].real); push(c[0].imag); push(f[0]);
            i++;
        }
    }"""
    m = np.random.default_rng(1).normal(size=(8000, 2)).T  # as text, too long for a command line
    given = {"d": Fraction(1, 3), "l": np.int64(2**62 + 1), "z": 1 - np.pi * 1j, "b": np.True_}
    given |= {"bits": [True, 0], "s": 'a\n"é', "m": m, "c": (np.complex64(2.5j), 3)}
    stream = millrace.compile(source, **given, f=Tensor.of(np.float32([0.1])))
    rows = stream(6 * 8000).reshape(-1, 6)
    assert_array_equal(rows[:, 2], m[1])
    assert rows[0].tolist() == [1 / 3, -np.pi, m[1, 0], 3, 2.5, np.float32(0.1)]
    assert capsys.readouterr().out == f'{2**62 + 1} true 1 a\n"é 2 7\n'


@pytest.mark.parametrize(
    ("source", "given", "phrase"),
    [
        (SUM.replace("push(sum)", "push(sun)"), {}, r"<source>:1:\d+: error: .*sun.*\n.*int sum;"),
        (FIR, {}, r"needs a value for 'n'(.|\n)*in Python"),
        (FIR, {"taps": TAPS, "tap": 1}, "did you mean 'taps'"),
        (FIR, {"taps": TAPS, "n": 3}, "needs 3 values, not 4"),
        (FIR, {"taps": [TAPS]}, "an array with 1 dimension"),
        (FIR, {"taps": [1j]}, "each a number"),
        (FIR, {"taps": None}, "cannot use the parameter taps: .* not NoneType"),
        (FIR, {"taps": np.ma.masked_equal(TAPS, 1)}, "masked"),
        (SUM, {"top": "Product"}, "no stream named 'Product'"),
        (SUM, {"flags": "-O1"}, "a list of words"),
        ("missing.str", {}, "missing.str.*No such file"),
        (Path("--help"), {}, "--help.*No such file"),
    ],
)
def test_compile_errors(source, given, phrase):
    with pytest.raises(millrace.CompileError, match=phrase):
        millrace.compile(source, **given)


def test_a_missing_device_or_c_compiler_is_named(box, monkeypatch):
    with pytest.raises(millrace.RunError, match="abacus"):
        millrace.compile(SUM, device="abacus")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(box.folder))
    with pytest.raises(millrace.CompileError, match="needs a C compiler"):
        millrace.compile(SUM)


def test_the_cache_notices_every_change(box, monkeypatch):
    box.write("cc", '#!/bin/sh\necho >>"$0.log"\nexec cc "$@"\n')
    (box.folder / "cc").chmod(0o755)
    monkeypatch.setenv("CC", str(box.folder / "cc"))
    path = box.folder / "a {b};" / "top.str"
    source = """import offset;
        float->float filter Top(int k) {
            float[1] t = init_array_1D_float("taps.txt", 1);
            work pop 1 push 1 { push(pop() + k + offset + t[0]); }
        }"""
    box.write(path, source)
    box.write("second/offset.str", "const int offset = 10;")
    box.write(path.parent / "taps.txt", "100 0")  # the number too many gets a warning

    def result(k=1):
        """With whether the C compiler ran."""
        box.write("cc.log", "")
        with pytest.warns(millrace.StreamWarning, match=r"top.str:3:.*2 numbers") as caught:
            stream = millrace.compile(str(path), flags=["-O0", "-Ifirst", "-Isecond"], k=k)
        assert [warning.filename for warning in caught] == [__file__]
        return stream([0])[0], bool(box.read("cc.log"))

    assert result() == (111, True)
    assert result() == (111, False)
    assert result(2) == (112, True)
    for name, text, wanted in [
        (path.parent / "taps.txt", "200 0", 211),
        ("taps.txt", "100 0", 111),  # the working folder comes first
        ("second/offset.str", "const int offset = 11;", 112),
        ("first/offset.str", "const int offset = 10;", 111),
        (path, source.replace("+ k", "+ 2 * k"), 112),
    ]:
        box.write(name, text)
        assert result()[0] == wanted
    box.write("cc", '#!/bin/sh\necho >>"$0.log"\nexec cc -O0 "$@"\n')
    assert result() == (112, True)
    assert not list(box.scratch.iterdir())


def test_a_notebook_shows_the_graph_and_its_mapping(box, monkeypatch):
    source = """void->void pipeline Top {
        add FileReader<int>("<script>&"); add Sum(); add FileWriter<int>("out"); }"""
    box.write("top.str", source + SUM)
    stream = millrace.compile("top.str")
    assert repr(stream) == "<millrace.Stream Top: int -> int>"
    assert any("Sum" in each["name"] for each in json.loads(stream.graph("json"))["filters"])
    page = stream._repr_html_()
    picture = base64.b64decode(re.search(r"base64,([^\"]*)", page)[1]).decode()
    assert "<svg" in picture and "Sum" in picture and "partition" in page
    assert "<script>" not in page + picture

    (box.folder / "bin").mkdir()
    for name in ["gcc", "as", "ld"]:
        (box.folder / "bin" / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(box.folder / "bin"))
    page = stream._repr_html_()
    assert "<img" not in page and "Sum" in page and "partition" in page
    box.write("top.str", source + SUM.replace("+=", "-="))
    assert "has changed since it was compiled" in stream._repr_html_()
