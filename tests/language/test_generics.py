"""Generic streams and functions, and the modules that hold them."""

import pytest

from tests.language.everywhere import check_errors, each_way
from tests.support import pack

BLOCKS = """
import numbers;
struct Pair { int a; float b; }
const int SIZE = 2;
private const int secret = 7;
private struct Hidden { int x; }
private int offset() { return secret; }
helper Tools { private int inner() { return 1; } int outer() { return inner(); } }
private int->int filter Step { work pop 1 push 1 { push(pop() + offset()); } }
int->int pipeline Stage { add Step(); }
T->T filter Lag<T>(int count = 1) {
    prework push count { T zero; for (int i = 0; i < count; i++) push(zero); }
    work pop 1 push 1 { push(pop()); }
}
T->T filter Scale<T>(T factor) { work pop 1 push 1 { push(factor * pop()); } }
T->T filter Sum<T>(int n) { work pop n push 1 { T s = 0; for (int i = 0; i < n; i++) s += pop(); push(s); } }
T->T splitjoin Both<T>(T k) { split duplicate; add Scale(k); add Identity; join roundrobin; }
T->T pipeline Boost<T>(T k) { assert(k != 0, "k must not be " + 0); add Both(k); add Sum(SIZE); }
"""
NUMBERS = """
T larger<T>(T a, T b) { return a > b ? a : b; }
T total<T>(T[] values) { T s = 0; for (int i = 0; i < values.length; i++) s += values[i]; return s; }
T power<T>(T x, int n) { return n == 0 ? (T) 1 : x * power(x, n - 1); }
"""

PROGRAM = """
import kit.blocks;
const int secret = 100;
int offset() { return secret; }
int->int filter Step { work pop 1 push 1 { push(pop() + offset()); } }
A->B filter Cast<A, B> { work pop 1 push 1 { push((B) pop()); } }
T->T feedbackloop Running<T> {
    join roundrobin; body Sum(2); loop Identity; split duplicate; enqueue 0;
}
T[n]->T filter Last<T>(int n) { work pop 1 push 1 { push(pop()[n - 1]); } }
void->void pipeline Top {
    add FileReader("in.bin");
    add Lag<int>;
    add splitjoin {
        split duplicate;
        add pipeline { add Step(); add blocks.Stage(); }
        add Boost(2);
        add Running;
        add pipeline { add Cast<int, float>; add Boost(0.5); add Scale(2); add Cast<float, int>; }
        add pipeline {
            add int->complex filter { work pop 1 push 1 { push(pop() + 1i); } }
            add Lag(1);
            add Scale(2i);
            add complex->int filter { work pop 1 push 1 { push((int) pop().imag); } }
        }
        add pipeline {
            add int->Pair filter { work pop 1 push 1 { Pair p; p.a = pop(); p.b = 1; push(p); } }
            add Lag(2);
            add Pair->int[SIZE] filter {
                work pop 1 push 1 { Pair p = pop(); int[] v = {0, p.a + (int) p.b}; push(v); }
            }
            add Identity;
            add Last(SIZE);
        }
        add int->int filter {
            T twice<T>(T x) { return x + x; }
            work pop 1 push 1 {
                int x = pop();
                int[] v = {x, larger(x, 2), numbers.larger<int>(1, 0), Tools.outer()};
                float[3] w = {larger(x, 0.5), twice(0.25), power(2.0, 2)};
                push(100 * total(v) + (int) total(w) + twice(x));
            }
        }
        join roundrobin;
    }
    add FileWriter("out.bin");
}
"""

SOURCE = "void->float filter Source { work push 1 { push(1); } }"
SINK = "T->void filter Sink<T> { work pop 1 { pop(); } }"


@pytest.fixture(autouse=True)
def kit(box):
    box.write("kit/blocks.str", BLOCKS)
    box.write("kit/numbers.str", NUMBERS)


def test_generics_from_modules(box):
    box.write("in.bin", pack("int", [1, 3, 5]))
    wanted = [107, 0, 0, 0, 0, 0, 405, 108, 3, 1, 3, 0, 0, 507]
    wanted += [110, 9, 4, 9, 2, 1, 813, 112, 15, 9, 15, 6, 2, 1219]
    for command in each_way(box, PROGRAM):
        box.write("out.bin", b"")
        box.command(*command)
        assert box.items("int") == wanted


def test_errors_of_names_and_types(box):
    check_errors(
        box,
        """import kit.blocks;
        T make<T>() { T x; return x; }
        T same<T, T>(T x) { return x; } // 'T' is already declared
        void deeper<T>(T x) { T[1] y; deeper(y); } // limit of 16 dimensions
        void->void pipeline Top {
            add Step(); // 'Step' is private to kit/blocks.str
            add blocks.Step(); // Step
            add other.Stage(); // no imported module other gives a stream 'Stage'
            add Stag(); // did you mean 'Stage'?
            add LowPass(8, 1, 5); // 'import dsp;' gives one
            add Stage<int>(); // Stage is not generic, so it takes no type
            add Lag<int, int>(); // Lag takes 1 type, not 2
            add Lag(1, 2); // 'Lag' takes 0 to 1 arguments, not 2
            add Lag<Absent>(); // unknown type 'Absent'
            Hidden h; // 'Hidden' is private to kit/blocks.str
            print(secret); // 'secret' is private to kit/blocks.str
            print(offset()); // 'offset' is private to kit/blocks.str
            print(Tools.inner()); // 'inner' is private to kit/blocks.str
            print(make()); // nothing here shows what type T is; name it, as in make<float>
            print(sin<float>(1)); // sin is not generic
            same<int, int>(1);
            deeper(1);
        }""",
    )


@pytest.mark.parametrize(
    "statements, phrases",
    [
        ("add Source(); add Lag<int>();", ["float", "int"]),
        ("add Pairs(); add Boost<Pair>(p);", ["Boost<Pair>", "kit/blocks.str:18:"]),
        ("add Pairs(); add Sum(2);", ["Sum<Pair>", "kit/blocks.str:16:"]),
        ("add Source(); add Boost(0);", ["k must not be 0", "kit/blocks.str:18:"]),
        ("add Source(); add Lag(-1);", ["is negative (-1)", "kit/blocks.str:12:"]),
    ],
    ids=["neighbour", "named", "inferred", "assertion", "rate"],
)
def test_an_error_in_a_library_leads_with_the_add(box, statements, phrases):
    source = f"""import kit.blocks; {SOURCE} {SINK}
        void->Pair filter Pairs {{ work push 1 {{ Pair p; push(p); }} }}
        void->void pipeline Top {{ Pair p; {statements} add Sink(); }}"""
    stderr = box.compile("--dump-graph", source=source, status=1).stderr
    assert stderr.startswith("program.str:3:")
    for phrase in phrases:
        assert phrase in stderr


def test_messages_to_a_generic_filter(box):
    source = """T->T filter Gain<T>(T k) {
        T gain = k; handler set(T value) { gain = value; } work pop 1 push 1 { push(gain * pop()); } }
    void->int filter Source(portal<Gain<int>> p) {
        work push 1 { if (iter() == 2) p.set(7)[0]; push(1); } }
    T->void filter Show<T> { work pop 1 { print(pop()); } }
    void->void pipeline Top { portal<Gain<int>> p; add Source(p); add Gain(2) to p; add Show; }"""
    assert box.interpret("-i", 4, source=source).stdout == b"2277"
    done = box.interpret(source=source.replace("Gain<int>", "Gain"), status=1)
    assert "the portal must name that type" in done.stderr


def test_rival_modules(box):
    for name in "ab":
        box.write(f"{name}.str", f'void->void filter Say {{ work {{ print("{name}"); }} }}')
    source = "import a; import b; void->void pipeline Top { %s\n}"
    check_errors(box, source % "add Say(); // both a.str and b.str define 'Say'")
    assert box.interpret("-i", 1, source=source % "add b.Say(); add a.Say();").stdout == b"ba"
    check_errors(box, "import dsp.absent; // dsp has no such module; it has ")


def test_a_type_that_nothing_shows_takes_its_default(box):
    source = """
    T half<T = double>() { return (T)1 / 2; }
    T->T filter Halve<T = int> { work pop 1 push 1 { push(pop() / 2); } }
    void->void filter Main { work { println(half() + " " + half<int>()); } }"""
    assert box.interpret("-i", "1", source=source).stdout == b"0.500000 0\n"
    assert box.interpret("--top", "Halve", input=b"\7\0\0\0").stdout == b"\3\0\0\0"
    unknown = source.replace("T = int", "T = Absent")
    assert "unknown type" in box.interpret("--top", "Halve", source=unknown, status=1).stderr


def test_the_top_level_stream_may_name_its_types(box):
    source = """import dsp;
    T->U filter Gain<T, U>(T factor) { work pop 1 push 1 { push((U)(pop() * factor)); } }
    int->int filter Plain { work pop 1 push 1 { push(pop()); } }"""
    words = ["--top", "Gain<int, long>", "-D", "factor=3"]
    assert box.interpret(*words, source=source, input=b"\2\0\0\0").stdout == b"\6" + bytes(7)
    words = ["--top", "Skip<int>", "-D", "count=1"]
    assert box.interpret(*words, input=b"abcdefgh").stdout == b"efgh"
    for top, phrase in [
        ("Skip", "name it, as in Skip<float>"),
        ("Gain<int>", "Gain takes 2 types, not 1"),
        ("Skip<>", "Skip takes 1 type, not 0"),
        ("Skip<real>", "such as float or complex, not 'real'"),
        ("Plain<int>", "Plain is not generic"),
        ("Absent<int>", "no stream named 'Absent<int>'"),
    ]:
        assert phrase in box.interpret("--top", top, status=1).stderr


def test_sources_take_the_type_of_a_composite_written_in_place(box):
    source = """import kit.blocks;
    void->T filter Half<T = int> { work push 1 { push((T)1 / 2); } }
    void->void pipeline Top {
        add void->float splitjoin {
            split roundrobin(0); add pipeline { add Half; add Lag(1); } add Half; join roundrobin;
        }
        add float->void filter { work pop 2 { println(pop() + pop()); } }
    }"""
    assert box.interpret("-i", 2, source=source).stdout == b"0.500000\n1.000000\n"
