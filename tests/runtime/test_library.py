"""--shared"""

import random
import sys
import textwrap

import pytest

from tests.support import SOURCES, pack
from tests.support.compare import assert_agrees

STATIC = """
import dsp;
float->float pipeline Unit { add Delay(7); add Resampler(3, 2); add AGC(1000, 0.1, 1); EXTRA }
"""
DYNAMIC = "add float->float filter { work pop 2 push * { push(pop()); pop(); } }"


@pytest.mark.thorough
@pytest.mark.parametrize("extra", ["", DYNAMIC], ids=["static", "dynamic"])
def test_chunks_from_two_threads(box, extra):
    draw = random.Random(1)
    box.write("in.bin", pack("float", [draw.uniform(-1, 1) for _ in range(60001)]))
    box.write("program.str", STATIC.replace("EXTRA", extra))
    box.compile("--shared", "-o", "libunit.so")
    client = [SOURCES / "tests" / "library_client.c", "-I.", "-D_GNU_SOURCE"]
    box.command("cc", *client, "-fsanitize=address", "-pthread", "-o", "client")
    leaks = f"suppressions={SOURCES}/tests/leaks.txt:print_suppressions=0"
    checks = {"ASAN_OPTIONS": "use_sigaltstack=0", "LSAN_OPTIONS": leaks}
    done = box.command("./client", "in.bin", "first", "second", env=checks)
    assert (done.stdout, done.stderr) == (b"", "")
    assert_agrees(box, ["first", "second"], "--input", "in.bin")


# Python cannot load a library that has a sanitizer.
@pytest.mark.unsanitized
def test_faults_are_codes(box):
    box.write("f.str", "int->int filter F { work pop 1 push 1 { println(1); push(6 / pop()); } }")
    box.millrace("f.str", "--shared")
    script = """
        from ctypes import *
        f = CDLL("./libf.so")
        f.f_message.restype = c_char_p
        it, count, out = c_void_p(), c_size_t(), (c_int * 3)()
        assert f.f_create(byref(it), b"99") == -1 and b"device '99'" in f.f_message(it)
        f.f_destroy(it)
        assert f.f_create(byref(it), b"host") == 0
        def run(*items):
            return f.f_process(it, (c_int * 3)(*items), c_size_t(3), out, c_size_t(3), byref(count))
        assert run(2, 0, 1) == -1 and out[: count.value] == [3]
        assert run(1, 1, 1) == -1 and b"division by zero" in f.f_message(it)
        assert f.f_reset(it) == 0 and run(1, 2, 3) == 0 and out[:] == [6, 3, 2]
        f.f_destroy(it)
    """
    done = box.command(sys.executable, "-c", textwrap.dedent(script))
    assert (done.stdout, done.stderr) == (b"", "")
    exported = box.command("nm", "-D", "--defined-only", "libf.so").stdout.split()[2::3]
    assert [name for name in exported if not name.startswith(b"f_")] == []


def test_refusals(box):
    box.write("a.str", "int->int filter A { work pop 1 push 1 { push(pop()); } }")
    box.write("a.h", "precious")
    assert "a.h" in box.millrace("a.str", "--shared", status=1).stderr
    assert box.read("a.h") == b"precious"
