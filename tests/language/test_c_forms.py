"""What a C programmer types: const, switch, default arguments, printf, assert and the like."""

import pytest

from tests.language.everywhere import check_errors, each_way
from tests.support import pack

FORMS = r"""
const int N = 0b11, MASK = (1 << N) - 1;
const int[] PRIMES = {2, 3, 5,};
int scaled(int x, int k = 5, int more = k + 1) { return k * x + more; }
complex turn(float x) { return x + 4i; }
float sum(const float[] values) {
    float total = 0;
    for (int i = 0; i < values.length; i++) total += values[i];
    return total;
}
void fill(float[] values, float x) { for (int i = 0; i < values.length; i++) values[i] = x; }
int kind(int c) {
    switch (c) { case 'a': case 'e': return 1; case '\n': return 2; }
    return 0;
}
int->int filter Forms(float[] taps, int bias = N) {
    work pop 1 push 12 {
        const int x = pop();
        int a = 0;
        switch (x) {
        case 0: a += 1;
        case 1: a += 10; break;
        default: a += 100;
        case N: { if (x == N) break; a += 1000; break; }
        case -2: a = -1;
        }
        push(a);
        a = 0;
        for (int i = 0, j = 9; i < j; i++, j--) {
            switch (i - x) { case 0: continue; case 1: for (;;) break; a += j; break; }
            a++;
        }
        push(a);
        a = x; a |= 0x30; a &= ~1; a ^= MASK; a <<= 2; a >>= 1; a %= 100;
        push(+a);
        push(scaled(x) + scaled(x, 2) + scaled(1, 1, bias));
        push(kind('a' + x) + kind(x + 7) + '\x41' + '\101' + '\0' + '\'');
        float[2] two; float[4] four;
        const float[] kept = {x, -x};
        fill(two, x); fill(four, 1); fill(kept, 9);
        push((int) (sum(two) + sum(kept) + sum(four) + sum(taps)) + taps.length + PRIMES[x & 1]);
        push((int) (turn(x).real + conj(turn(x)).imag));
        push((int) round(10 * hypot(x, 4)));
        push((int) round(log2(8 << (x & 3))));
        push((int) (2 * fmod(x, 1.5)));
        push((isnan(sqrt(x)) ? 1 : 0) + (isinf(1.0 / x) ? 2 : 0));
        push(popcount(x));
    }
}
void->void pipeline Top {
    float[] taps = {1, 2, 3};
    add FileReader<int>("in.bin");
    add Forms(taps);
    add FileWriter<int>("out.bin");
}
"""
RESULTS = {
    0: [11, 12, 10, 13, 170, 15, -4, 40, 3, 0, 2, 0],
    1: [10, 11, 10, 20, 169, 18, -3, 41, 4, 2, 0, 1],
    3: [0, 9, 6, 34, 171, 22, -1, 50, 6, 0, 0, 2],
    4: [1100, 4, 2, 41, 170, 23, 0, 57, 3, 2, 0, 1],
    -2: [-1, 5, -14, -1, 169, 11, -6, 45, 5, -1, 1, 31],
}

TEXT = r"""
int->int filter Checked(int most) {
    init { assert(most > 0, "most is " + most); }
    work pop 1 push 1 {
        int x = pop();
        assert(x != -1);
        assert(x != -2, "x is " + x);
        assert(x <= most, "%#x is over %d by %.1f", x, most, 1.0 * (x - most));
        push(x);
    }
}
int->void filter Show(String name) {
    work pop 1 {
        int x = pop();
        printf("%d|%5i|%-4u|%04x|%X|%#o|%+d|%hhx|%c|%-2c|%%\n", x, x, x, x, -x, x, x, -x, x, x);
        printf("%g|%.2e|%8.3f|%G|%s|%6s|%s\n", 1e-8 * x, 1.0 * x, x / 8.0, 1e20, name, "ab", x > 70);
        fprintf(stdout, "\x41\102\u00e9\t\"\\%c\n", 0);
        fprintf(stderr, "saw %d\n", x);
    }
}
void->void pipeline Top { add FileReader<int>("in.bin"); add Checked(99); add Show("n"); }
"""
PRINTED = (
    "65|   65|65  |0041|FFFFFFBF|0101|+65|bf|A|A |%\n"
    '6.5e-07|6.50e+01|   8.125|1E+20|n|    ab|false\nAB\xe9\t"\\\0\n'
    "90|   90|90  |005a|FFFFFFA6|0132|+90|a6|Z|Z |%\n"
    '9e-07|9.00e+01|  11.250|1E+20|n|    ab|true\nAB\xe9\t"\\\0\n'
)
FAULTS = {
    -1: "6:9: error: this assertion fails",
    -2: "7:9: error: x is -2",
    255: "8:9: error: 0xff is over 99 by 156.0",
}

WORDS = "long dcomplex const private import assert stderr stdout length printf fprintf conj"
WORDS += " hypot log2 fmod isnan isinf popcount T"
# @ stands for the word.
USES = {
    "variable": """void->void filter Top { int @ = 2; int[3] a; work {
        @++; @ = (@) - 1; a[@] = (@) + 1; if (@ < @) @ = 0; if (a[0] < @) a[0]++;
        print(max(a[0] < @ ? 1 : 0, @) + a[@] == 5 ? 5 : 0); } }""",
    "function": """void->void filter Top { int @(int x) { return x + 1; }
        work { @(1); print(@(4)); } }""",
    "struct": """struct @ { int @; } @->void filter Show { work pop 1 { @ x = pop(); print(x.@); } }
        void->void pipeline Top {
            add void->@ filter { @[2] a; work push 1 { @ x; x.@ = 5; a[1] = x; push(a[1]); } }
            add Identity<@>; add Show(); }""",
    "stream": """void->int filter @(int @) { work push (@) pop 0 { push(5 * @); } }
        void->void pipeline Top { add @(1); add int->void filter { work pop 1 { print(pop()); } } }""",
    "block": """helper @ { int f() { return 5; } } void->void filter Top { work { print(@.f()); } }""",
}


def test_forms(box):
    box.write("in.bin", pack("int", list(RESULTS)))
    for command in each_way(box, FORMS):
        box.write("out.bin", b"")
        box.command(*command)
        assert box.items("int") == [value for row in RESULTS.values() for value in row]


def test_text_and_assertions(box):
    for command in each_way(box, TEXT):
        for value, message in FAULTS.items():
            box.write("in.bin", pack("int", [65, 90, value, 300]))
            done = box.command(*command, status=1)
            assert done.stderr.startswith(f"saw 65\nsaw 90\nprogram.str:{message}\n")
            assert done.stdout.decode() == PRINTED
    done = box.interpret(source=TEXT.replace("(99)", "(0)"), status=1)
    assert done.stderr.startswith("program.str:21:62: error: most is 0\n")


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_new_words_are_still_names(box, use):
    for word in WORDS.split():
        assert box.interpret("-i", 1, source=use.replace("@", word)).stdout == b"5"


def in_work(statements):
    return f"""int f(int a, int b = 1) {{ return a; }}
        void->void filter Top {{ work {{ int x; float y; complex z; String s; {statements}\n}} }}"""


def test_errors_of_text(box):
    statements = """
        printf(); // 'printf' needs a format
        printf(s); // a format must be a literal string
        printf("%d", y); // %d takes an int or a long, but this is float
        printf("%g", x); // %g takes a float or a double, but this is int
        printf("%f", z); // but this is complex
        printf("%s", x); // %s takes text
        printf("%d %d", x); // this format needs more than 1 value
        printf("%d", x, x); // the format has no place for this value
        printf("%n", x); // '%n' is no conversion
        printf("%1000d", x); // at most 3 digits
        printf("100%"); // '%' is no conversion
        fprintf("a"); // fprintf writes to stderr or stdout
        assert(); // 'assert' needs a condition
        assert(z); // complex
        assert(x > 0, z); // complex has no printed form
        assert(x > 0, "%d", y); // %d takes an int"""
    check_errors(box, in_work(statements))


def test_errors_of_forms(box):
    statements = """
        const int k = 1; k++; // the constant 'k'
        const int[] a = {1}; a[0] = 2; // the constant 'a'
        const int none; // the constant 'none' needs a value
        float[] open; // this array needs a length
        f(); // 'f' takes 1 to 2 arguments, not 0
        y &= 1; // float
        x = popcount(y); // 'popcount' does not apply to float
        y = hypot(z, 1); // 'hypot' does not apply to complex
        switch (y) {} // a switch takes an int or a long, not float
        switch (x) { x++; } // this comes before the first case
        switch (x) { case x: } // a case needs a number, a character or a const
        switch (x) { case 1: case k: } // already has a case for that value
        switch (x) { default: default: } // already has a default
        switch (x) { case 1: continue; } // not inside a loop
        case 1: // a label belongs directly in the braces of a switch"""
    check_errors(box, in_work(statements))
    check_errors(
        box,
        """struct Pair { const int a; } // a struct's field cannot be const or private
        int f(int x = f()) { return x; } // the default of 'x' depends on itself
        void g(const int[] a) { a[0] = f(); } // the constant 'a' cannot be changed
        void h(int[] a) { a.length = 1; } // the length of an array cannot be changed
        native N { T f<T>(T x); } // a native function cannot be generic""",
    )
    arms = "".join(f"case {i}: x++; break; " for i in range(1001))
    check_errors(box, in_work(f"switch (x) {{ {arms} }} // the limit of 1000 arms"))


def test_errors_of_spelling(box):
    check_errors(
        box,
        r"""int loose; // a variable outside any block must be const
        const int a = 'ab'; // single quotes hold one byte
        const int b = ''; // single quotes hold one byte
        const String c = "\x00"; // a string cannot hold a zero byte""",
    )
    done = box.interpret("-i", 1, source=in_work(r'print("\q");'))
    assert done.stdout == b"q"
    assert "warning: a backslash here starts no escape" in done.stderr
