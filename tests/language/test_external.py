"""What programs reach outside themselves: native functions, bit files, tables and images."""

import re

from tests.support import MILLRACE, one_filter, pack

NATIVE_PROGRAM = """
native Tools { int scale(int x, String word); void reverse(float[3] values); }
void->void pipeline Top {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 push 1 { push(Tools.scale(pop(), "four")); } }
    add int->int filter { work pop 1 push 1 { push(pop() + 1); } }
    add int->void filter {
        work pop 1 { float[3] v = {pop(), 0, -1}; Tools.reverse(v); println((int)(v[2] * v[0])); }
    }
}
"""
NATIVE_SOURCE = """
#include <string.h>
int scale(int x, const char *word) { return x * (int)strlen(word); }
void reverse(float *values) { float first = values[0]; values[0] = values[2]; values[2] = first; }
"""


def ways_to_run(box, source, *flags):
    box.build(source, *flags)
    yield [MILLRACE, "program.str", *flags, "--interpret"]
    yield ["./program", "--device", "host"]
    yield ["./program", "--device", box.device, "--batch", "3"]


def test_natives(box):
    box.write("in.bin", pack("int", [1, 2, 3]))
    box.write("my $(tools).c", NATIVE_SOURCE)
    box.command("cc", "-shared", "-fPIC", "my $(tools).c", "-o", "libtools.so")
    for flags in [["my $(tools).c"], ["-L.", "-ltools"]]:
        for command in ways_to_run(box, NATIVE_PROGRAM, *flags):
            assert box.command(*command).stdout == b"-5\n-9\n-13\n"


def test_a_native_keeps_the_state_of_its_thread(box):
    box.write("count.c", "int next(int x) { static _Thread_local int n; return x + n++; }")
    source = one_filter("work pop 1 push 1 { push(Tools.next(pop())); }", "int")
    box.build("native Tools { int next(int x); }" + source, "count.c")
    box.write("in.bin", pack("int", [0] * 20_000))
    box.run("--batch", "50", env={"MILLRACE_THREADS": "4"})
    assert box.items("int") == list(range(20_000))


def test_missing_native(box):
    for flags in [[], ["--interpret"]]:
        stderr = box.compile(*flags, source=NATIVE_PROGRAM, status=1).stderr
        assert re.search(r"program.str:2:\d+: error: nothing defines .* 'scale'", stderr)
        assert "undefined reference" not in stderr


def test_bit_and_complex_files(box):
    for kind, pops, value, given, wanted in [
        ("bit", 2, "pop() ^ pop()", b"\x9c\x41\xe0", b"\xc9\x40"),
        ("complex", 1, "pop() * 1i", pack("float", [1, 2, 3, 4]), pack("float", [-2, 1, -4, 3])),
    ]:
        box.write("in.bin", given)
        source = one_filter(f"work pop {pops} push 1 {{ push({value}); }}", kind)
        for command in ways_to_run(box, source):
            box.command(*command)
            assert box.read("out.bin") == wanted


def test_image_display(box):
    box.write("in.bin", pack("int", [0, 10, 255, -4, 300, 7] * 2))
    source = 'void->void pipeline Top { add FileReader<int>("in.bin"); add ImageDisplay(2, 1); }'
    frame = b"P6\n2 1\n255\n" + bytes([0, 10, 255, 0, 255, 7])
    for command in ways_to_run(box, source):
        assert box.command(*command).stdout == frame * 2
