"""--shared"""

import random
import textwrap

from support import MILLRACE, SANITIZES, SOURCES, Case, pack, unpack

STATIC = """
import dsp;
float->float pipeline Unit { add Delay(7); add Resampler(3, 2); add AGC(1000, 0.1, 1); EXTRA }
"""
DYNAMIC = "add float->float filter { work pop 2 push * { push(pop()); pop(); } }"


class Library(Case):
    def check_chunks(self, extra):
        draw = random.Random(1)
        self.write("in.bin", pack("float", [draw.uniform(-1, 1) for _ in range(60001)]))
        self.build(STATIC.replace("EXTRA", extra))
        wanted = unpack("float", self.command("./program", "--input", "in.bin").stdout)
        self.command(MILLRACE, "program.str", "--shared", "-o", "libunit.so")
        client = [SOURCES / "tests" / "library_client.c", "-I", SOURCES, "-D_GNU_SOURCE"]
        self.command("cc", *client, "-fsanitize=address", "-pthread", "-o", "client")
        checks = {
            "ASAN_OPTIONS": "use_sigaltstack=0",
            "LSAN_OPTIONS": f"suppressions={SOURCES}/tests/leaks.txt:print_suppressions=0",
        }
        done = self.command("./client", "in.bin", "first", "second", env=checks)
        self.assertEqual((done.stdout, done.stderr), (b"", ""))
        for name in ["first", "second"]:
            self.assert_close(unpack("float", self.read(name)), wanted, 1e-5)

    def test_chunks_from_two_threads(self):
        self.check_chunks("")

    def test_chunks_with_a_dynamic_rate(self):
        self.check_chunks(DYNAMIC)

    def check_faults(self):
        source = "int->int filter F { work pop 1 push 1 { println(1); push(6 / pop()); } }"
        self.write("f.str", source)
        self.assertIn("never prints", self.command(MILLRACE, "f.str", "--shared").stderr)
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
        done = self.command("python3", "-c", textwrap.dedent(script))
        self.assertEqual((done.stdout, done.stderr), (b"", ""))
        exported = self.command("nm", "-D", "--defined-only", "libf.so").stdout.split()[2::3]
        self.assertEqual([name for name in exported if not name.startswith(b"f_")], [])

    def test_refusals(self):
        self.write("a.str", "void->int filter A { work push 1 { push(1); } }")
        self.assertIn("one input", self.command(MILLRACE, "a.str", "--shared", status=1).stderr)
        self.write("a.str", "int->int filter A { work pop 1 push 1 { push(pop()); } }")
        self.write("a.h", "precious")
        self.assertIn("a.h", self.command(MILLRACE, "a.str", "--shared", status=1).stderr)
        self.assertEqual(self.read("a.h"), b"precious")


# Python cannot load a library that has a sanitizer.
if not SANITIZES:
    Library.test_faults_are_codes = Library.check_faults
