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

TABLE_PROGRAM = """
void->void filter Top {
    %s[3] table = init_array_1D_%s("table.txt", 3);
    work { println((int)(2 * table[iter()])); }
}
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


def read_table(box, kind, contents, status=0):
    box.write("table.txt", contents)
    return box.interpret("-i3", source=TABLE_PROGRAM % (kind, kind), status=status)


def test_tables_as_saved(box):
    for kind, contents in [
        ("float", "1.0\n-2\n3e1\n"),
        ("float", "\ufeff1\r\n-2\r\n30"),
        ("int", " 1 \r\r-2\t\r030\r\r"),
        ("int", "1.000e+00\n-2.0\n+30\n"),
    ]:
        done = read_table(box, kind, contents)
        assert (done.stdout, done.stderr) == (b"2\n-4\n60\n", "")
    assert "the first 3 are used" in read_table(box, "int", "1\n2\n3\n4\n").stderr


def test_bad_tables(box):
    for kind, contents, message in [
        ("int", "1\n2\n", "table.txt has only 2 of the 3 numbers needed"),
        ("int", "1\n2.5\n3\n", "line 2 of table.txt is not one int: '2.5'"),
        ("float", "1\n2\n3,5\n", "line 3 of table.txt is not one float: '3,5'"),
        ("float", "1\n2\n3\n".encode("utf-16"), "UTF-16"),
    ]:
        stderr = read_table(box, kind, contents, status=1).stderr
        assert re.search(r"^program.str:3:\d+: error: ", stderr)
        assert message in stderr
