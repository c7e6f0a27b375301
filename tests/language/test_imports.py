"""import, -D and --tap."""

from tests.support import pack, unpack
from tests.support.compare import assert_close

TAPPED = """
int->int pipeline Top { add Add(1); add pipeline { add Add(10); add Twice(); } }
int->int filter Add(int n) { work pop 1 push 1 { push(pop() + n); } }
int->float filter Half { work pop 1 push 1 { push(pop() / 2.0); } }
int->int pipeline Twice { add Half(); add float->int filter { work pop 1 push 1 { push((int)(4 * pop())); } } }
"""


def run_top(box, source, *options, **more):
    box.write("top/program.str", source)
    return box.millrace("top/program.str", "--interpret", *options, **more)


def test_paths_hiding_and_dependencies(box):
    show = "void->void filter NAME { work { println(TEXT); } }"
    box.write(
        "top/lib/a b.str",
        'import "b.str"; import far; static { int level = 2; }'
        "void->void pipeline A { add Inner(); add Far(); } void->void filter Idle { work {} }",
    )
    inner = show.replace("NAME", "Inner").replace("TEXT", '"b " + level')
    box.write("top/lib/b.str", f'import "../lib/b.str"; static {{ int level = 1; }} {inner}')
    box.write("other/far.str", show.replace("NAME", "Far").replace("TEXT", '"far"'))
    own = show.replace("NAME", "Inner").replace("TEXT", '"own " + level + import.x')
    source = f"""import "lib/a b.str"; import "lib/b.str";
        struct Pair {{ int x; }} static {{ int level = 3; Pair import; }} {own}
        void->void pipeline Top {{ add A(); add Inner(); }}"""
    assert run_top(box, source, "-i", "1", "-I", "other").stdout == b"b 1\nfar\nown 30\n"
    done = run_top(box, source, status=1)
    assert "a b.str:1:24: error: there is no far.str beside this file; -I" in done.stderr
    box.millrace("top/program.str", "-Iother", "--depfile", "a.d")
    rule = "a.out: top/program.str top/lib/a\\ b.str top/lib/b.str other/far.str\n"
    assert box.read("a.d").decode().splitlines(True)[0] == rule
    box.command("make", "-qf", "a.d", "a.out")


def test_the_library_keeps_its_own_definitions(box):
    source = """import dsp;
        float->float filter FIR { work pop 1 push 1 { push(2 * pop()); } }
        float->float pipeline Top { add LowPass(8, 1, 5); add FIR(); }"""
    done = run_top(box, source, input=pack("float", [1] * 6))
    assert_close(unpack("float", done.stdout), [2.0, 2.0])


def test_parameters(box):
    source = """void->void filter Top(int n, float[n] taps, boolean b, complex z, String s) {
        work { println(n + " " + taps[n - 1] + " " + b + " " + z.imag + " " + s); } }"""
    given = ["-Dn=2", "-D", "taps=1, 2.5", "-Db=true", "-Dz=1-3i", '-Ds=a="b\\', "-i", "1"]
    assert run_top(box, source, *given).stdout == b'2 2.500000 true -3.000000 a="b\\\n'
    for words, phrase in [
        (given[3:], "needs a value for 'n'; give -D n=VALUE"),
        ([*given[3:], "-Dtaps={{1},{2}}"], "an array with 1 dimension, such as {1,2}"),
        ([*given, "-Dtap=1"], "no parameter of Top; did you mean 'taps'?"),
        ([*given[1:], "-Dn=2.5"], "-D n needs a whole number of 32 bits, not '2.5'"),
        ([given[0], *given[3:], "-Dtaps=1,x"], "each a number"),
        ([given[0], *given[3:], "-Dtaps=1,2,3"], "needs 2 values, not 3"),
        ([*given[:3], *given[4:], "-Db="], "true or false, not ''"),
    ]:
        assert phrase in run_top(box, source, *words, status=1).stderr
    assert "NAME=VALUE" in run_top(box, source, "-Dn", status=2).stderr


def test_arrays_of_several_dimensions_imply_their_lengths(box):
    source = """void->void filter Top(int rows, int n, int[rows][n] m) {
        work { println(rows + " " + n + " " + m[1][0]); } }"""
    box.write("m.txt", "m={ {1, 2,3},{4,5,6} }\r\n\nn=3\n")
    assert run_top(box, source, "--parameters", "m.txt", "-i1").stdout == b"2 3 4\n"
    piped = box.millrace("-", "--interpret", "-i1", "-Dm={{1},{7}}", input=source.encode())
    assert piped.stdout == b"2 1 7\n"
    for value, phrase in [
        ("{{1,2},{3}}", "needs 2 values in each row, not 1"),
        ("1,2", "an array with 2 dimensions"),
        ("{{1},{2}", "an array with 2 dimensions"),
        ("{{1},{2}}3", "an array with 2 dimensions"),
    ]:
        assert phrase in run_top(box, source, f"-Dm={value}", status=1).stderr


def test_taps(box):
    taps = ["--tap", "Half=half.txt", "--tap", "Top/Add[0]=first.bin", "--tap", "Twice=a=b"]
    box.build(TAPPED, *taps)
    box.run("--device", box.device, "--output", "out", input=pack("int", [0, 1]))
    assert box.read("half.txt") == b"5.5\n6\n"
    for name, wanted in [("first.bin", [1, 2]), ("a=b", [22, 24]), ("out", [22, 24])]:
        assert box.items("int", name) == wanted
    for form in ["text", "dot", "json"]:
        assert b"FileWriter" in box.compile(f"--dump-graph={form}", *taps).stdout
    assert "there are 2" in run_top(box, TAPPED, "--tap", "Add=x", status=1).stderr
    assert "no such" in run_top(box, TAPPED, "--tap", "Ad=x", status=1).stderr
