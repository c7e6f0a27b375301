"""What programs reach outside themselves: native functions, bit files, tables and images."""

from support import MILLRACE, Case, pack, unpack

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


class External(Case):
    def runs(self, source, *flags):
        """Gives each way to run a program."""
        self.build(source, *flags)
        yield [MILLRACE, "program.str", *flags, "--interpret"]
        yield ["./program", "--device", "host"]
        yield ["./program", "--device", "cpu", "--batch", "3"]

    def test_natives(self):
        self.write("in.bin", pack("int", [1, 2, 3]))
        self.write("my $(tools).c", NATIVE_SOURCE)
        self.command("cc", "-shared", "-fPIC", "my $(tools).c", "-o", "libtools.so")
        for flags in [["my $(tools).c"], ["-L.", "-ltools"]]:
            for command in self.runs(NATIVE_PROGRAM, *flags):
                self.assertEqual(self.command(*command).stdout, b"-5\n-9\n-13\n")

    def test_missing_native(self):
        self.write("program.str", NATIVE_PROGRAM)
        for flags in [[], ["--interpret"]]:
            stderr = self.command(MILLRACE, "program.str", *flags, status=1).stderr
            self.assertRegex(stderr, r"program.str:2:\d+: error: nothing defines .* 'scale'")
            self.assertNotIn("undefined reference", stderr)

    def test_bit_files(self):
        self.write("in.bin", bytes([0b10011100, 0b01000001, 0b11100000]))
        for command in self.runs("""
            void->void pipeline Top {
                add FileReader<bit>("in.bin");
                add bit->bit filter { work pop 2 push 1 { push(pop() ^ pop()); } }
                add FileWriter<bit>("out.bin");
            }"""):
            self.command(*command)
            self.assertEqual(self.read("out.bin"), bytes([0b11001001, 0b01000000]))

    def test_complex_files(self):
        self.write("in.bin", pack("float", [1, 2, 3, 4]))
        for command in self.runs("""
            void->void pipeline Top {
                add FileReader<complex>("in.bin");
                add complex->complex filter { work pop 1 push 1 { push(pop() * 1i); } }
                add FileWriter<complex>("out.bin");
            }"""):
            self.command(*command)
            self.assertEqual(unpack("float", self.read("out.bin")), [-2, 1, -4, 3])

    def test_image_display(self):
        self.write("in.bin", pack("int", [0, 10, 255, -4, 300, 7] * 2))
        for command in self.runs(
            'void->void pipeline Top { add FileReader<int>("in.bin"); add ImageDisplay(2, 1); }'
        ):
            frame = b"P6\n2 1\n255\n" + bytes([0, 10, 255, 0, 255, 7])
            self.assertEqual(self.command(*command).stdout, frame * 2)

    def read_table(self, kind, contents, status=0):
        self.write("program.str", TABLE_PROGRAM % (kind, kind))
        self.write("table.txt", contents)
        return self.command(MILLRACE, "program.str", "--interpret", "-i3", status=status)

    def test_tables_as_saved(self):
        for kind, contents in [
            ("float", "1.0\n-2\n3e1\n"),
            ("float", "\ufeff1\r\n-2\r\n30"),
            ("int", " 1 \r\r-2\t\r030\r\r"),
            ("int", "1.000e+00\n-2.0\n+30\n"),
        ]:
            done = self.read_table(kind, contents)
            self.assertEqual((done.stdout, done.stderr), (b"2\n-4\n60\n", ""))
        self.assertIn("the first 3 are used", self.read_table("int", "1\n2\n3\n4\n").stderr)

    def test_bad_tables(self):
        for kind, contents, message in [
            ("int", "1\n2\n", "table.txt has only 2 of the 3 numbers needed"),
            ("int", "1\n2.5\n3\n", "line 2 of table.txt is not one int: '2.5'"),
            ("float", "1\n2\n3,5\n", "line 3 of table.txt is not one float: '3,5'"),
            ("float", "1\n2\n3\n".encode("utf-16"), "UTF-16"),
        ]:
            stderr = self.read_table(kind, contents, status=1).stderr
            self.assertRegex(stderr, r"^program.str:3:\d+: error: ")
            self.assertIn(message, stderr)
