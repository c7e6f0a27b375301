"""double, dcomplex and long, against NumPy and Python. Builds are slow, so each one holds much."""

import io
import math
import re
import sys
import textwrap
import wave

import numpy as np
import pytest

from tests.support import MILLRACE, between_files
from tests.support.stand_in import use_stand_in

LOWEST, HIGHEST = -(2**63), 2**63 - 1
# No double holds any of these but the lowest and zero.
LONGS = [2**53 + 1, -(2**53) - 1, HIGHEST, LOWEST, 1234567890123456789, 0]


def ways_to_run(box, source, *flags):
    """The first is the interpreter, and the last is CUDA."""
    box.build(source, *flags)
    yield [MILLRACE, "program.str", "--interpret"]
    for device in ["host", box.device, "stand-in"]:
        if device == "stand-in":
            use_stand_in(box)
            device = box.device
        yield ["./program", "--device", device, "--stats=stats.json"]
        assert box.launches(on_host=device == "host") > 0


def wrap(number, bits=64):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def saturate(x, bits=64):
    return 0 if math.isnan(x) else int(max(-(2 ** (bits - 1)), min(2 ** (bits - 1) - 1, x)))


# Expressions on one Sample, each with what Python makes of it.
ON_LONGS = {
    "n * m + key": lambda n, m, key, **_: n * m + key,
    "-n - 3000000000L": lambda n, **_: -n - 3000000000,
    "n / (m | 1)": lambda n, m, **_: quotient(n, m | 1),
    "n % 1000000007": lambda n, **_: n - quotient(n, 1000000007) * 1000000007,
    "(n << key) ^ (~m >> key)": lambda n, m, key, **_: (n << key % 64) ^ (~m >> key % 64),
    "n < m ? n & 0xffffffff00L : abs(m)": lambda n, m, **_: n & 0xFFFFFFFF00 if n < m else abs(m),
    "max(n, m) - min(n, 5L)": lambda n, m, **_: max(n, m) - min(n, 5),
    "popcount(n) + (int)m / 2": lambda n, m, **_: (
        (n % 2**64).bit_count() + quotient(wrap(m, 32), 2)
    ),
    "(long)(x * 4e18)": lambda x, **_: saturate(x * 4e18),
    "(long)(x / (key & 1)) ^ (int)(x * 1e9)": lambda x, key, **_: (
        saturate(x if key & 1 else x * math.inf) ^ saturate(x * 1e9, 32)
    ),
    "powers[m & 31] + local[key & 3]": lambda n, m, key, **_: 3 ** (m & 31) + n * (key & 1),
}
EXACT = {
    "x * 0.1 + pi": lambda x, **_: x * 0.1 + math.pi,
    "sqrt(abs(x)) / 3": lambda x, **_: math.sqrt(abs(x)) / 3,
    "(float)x + (double)0.1f": lambda x, **_: float(np.float32(x)) + float(np.float32(0.1)),
    "n + x * key": lambda n, x, key, **_: n + x * key,
    "floor(x * 1e12) - rint(x * 1e11)": lambda x, **_: math.floor(x * 1e12) - round(x * 1e11),
    "round(x) + ceil(x)": lambda x, **_: math.floor(x + 0.5) + math.ceil(x),
    "fmod(x, 0.3) + max(x, 0.1)": lambda x, **_: math.fmod(x, 0.3) + max(x, 0.1),
    "thirds[key & 7] + ROOTS[m & 3]": lambda key, m, **_: (key & 7) / 3 + math.sqrt(m & 3),
    "(z * conj(z + 0.1i)).imag": lambda z, **_: z.real * -(z.imag + 0.1) + z.imag * z.real,
}
ROUNDED = {
    "sin(x) + exp(x)": lambda x, **_: math.sin(x) + math.exp(x),
    "atan2(x, 0.3) + log2(x + 9)": lambda x, **_: math.atan2(x, 0.3) + math.log2(x + 9),
    "pow(1.1, x) + hypot(x, 0.7)": lambda x, **_: 1.1**x + math.hypot(x, 0.7),
    "abs(z) + (z / (z + 9)).real": lambda z, **_: abs(z) + (z / (z + 9)).real,
}
SAMPLE = np.dtype([("key", "i4"), ("x", "f8"), ("n", "i8"), ("m", "i8"), ("z", "c16")])
TABLES = {"longs": ON_LONGS, "exact": EXACT, "rounded": ROUNDED}
RESULT = np.dtype(
    [("key", "i4"), ("longs", "i8", len(ON_LONGS))]
    + [("exact", "f8", len(EXACT)), ("rounded", "f8", len(ROUNDED))]
)
ASSIGNMENTS = [
    f"out.{name}[{place}] = {expression};"
    for name, table in TABLES.items()
    for place, expression in enumerate(table)
]
ARITHMETIC = f"""
struct Sample {{ int key; double x; long n; long m; dcomplex z; }}
struct Result {{
    int key; long[{len(ON_LONGS)}] longs; double[{len(EXACT)}] exact; double[{len(ROUNDED)}] rounded;
}}
static {{ double[4] ROOTS; init {{ for (int k = 0; k < 4; k++) ROOTS[k] = sqrt(k); }} }}
Sample->Result filter Compute {{
    long[32] powers;
    double[8] thirds;
    init {{
        powers[0] = 1;
        for (int k = 1; k < 32; k++) powers[k] = 3 * powers[k - 1];
        for (int k = 0; k < 8; k++) thirds[k] = k / 3.0;
    }}
    work pop 1 push 1 {{
        Sample given = pop();
        int key = given.key;
        double x = given.x;
        long n = given.n, m = given.m;
        dcomplex z = given.z;
        long[4] local;
        local[key & 3 | 1] = n;
        Result out;
        out.key = key;
        {" ".join(ASSIGNMENTS)}
        push(out);
    }}
}}
"""


def test_arithmetic_on_packed_structs(box):
    draw, given = np.random.default_rng(1), np.zeros(333, SAMPLE)
    given["key"], given["x"] = draw.integers(-70, 70, 333), draw.uniform(-4, 4, 333)
    given["z"] = draw.uniform(-4, 4, 666).view("c16")
    given["n"], given["m"] = draw.integers(LOWEST, HIGHEST, (2, 333)) >> draw.integers(0, 40, 333)
    given["n"][:12], given["m"][:6], given["x"][:24] = 2 * LONGS, -1, 6 * [0, 0.5, -2.5, 2 - 1e-15]
    rows = [dict(zip(SAMPLE.names, row, strict=True)) for row in given.tolist()]
    for command in ways_to_run(box, ARITHMETIC, "--strict-float"):
        found = np.frombuffer(box.command(*command, input=given.tobytes()).stdout, RESULT)
        assert found["key"].tolist() == given["key"].tolist()
        for name, table in TABLES.items():
            for column, (expression, compute) in zip(found[name].T, table.items(), strict=True):
                wanted = [compute(**row) for row in rows]
                if table is ROUNDED:
                    wanted = pytest.approx(wanted, rel=1e-14, abs=1e-14)
                elif table is ON_LONGS:
                    wanted = list(map(wrap, wanted))
                assert column.tolist() == wanted, expression


GRAPH = """
double->double filter Fir(int length) {
    double[length] taps;
    init { for (int k = 0; k < length; k++) taps[k] = sin(0.1 * k + 1) / length; }
    work pop 1 peek length push 1 {
        double sum;
        for (int k = 0; k < length; k++) sum += taps[k] * peek(k);
        push(sum);
        pop();
    }
}
double->double filter Resonator(double first, double second) {
    double last, before;
    work pop 1 push 1 {
        double next = 0.01 * pop() + first * last + second * before;
        before = last;
        last = next;
        push(next);
    }
}
double->double feedbackloop Echo {
    join roundrobin;
    body double->double filter { work pop 2 push 1 { push(pop() + 0.3 * pop()); } }
    loop Identity<double>;
    split duplicate;
    for (int k = 0; k < 3; k++) enqueue(0.1);
}
double->double pipeline Stamps {
    add double->long filter {
        long count = 9007199254740993L;
        work pop 1 push 1 { push(count++ + (long)(pop() * 100)); }
    }
    add long->long[2] filter { work pop 2 push 1 { long[2] pair = {pop(), pop()}; push(pair); } }
    add long[2]->dcomplex filter {
        work pop 1 push 1 { long[2] pair = pop(); push(pair[0] % 1000 + pair[1] % 1000 * 1i); }
    }
    add dcomplex->double filter { work pop 1 push 2 { push(peek(0).imag); push(pop().real); } }
}
double->double filter Gain {
    double gain;
    long offset;
    handler set(long base, double value) { offset = base; gain = value; }
    work pop 1 push 1 { push(gain * pop() + offset % 10); }
}
double->double splitjoin Top {
    split duplicate;
    add Fir(64);
    add Resonator(1.9, -0.95);
    add Echo;
    add Stamps;
    add Gain;
    add float->float filter { work pop 1 push 1 { push(pop() / 2); } }
    join roundrobin;
}
"""


def recur(values, weights, start=0.0):
    """Adds to each value the earlier results, of which the latest has the first weight."""
    results = [start] * len(weights)
    for value in values:
        results.append(value + sum(w * results[-1 - k] for k, w in enumerate(weights)))
    return results[len(weights) :]


def test_a_graph_of_wide_tapes(box):
    x = np.random.default_rng(2).uniform(-1, 1, 6000)
    stamps = (2**53 + 1 + np.arange(len(x)) + (x * 100).astype("i8")) % 1000
    branches = [
        np.correlate(x, np.sin(0.1 * np.arange(64) + 1) / 64),
        recur(0.01 * x, [1.9, -0.95]),
        recur(x, [0, 0, 0.3], start=0.1),
        stamps.reshape(-1, 2)[:, ::-1].ravel(),
        x * 0.123456789012345 + 3,
        x.astype("f4") / 2,
    ]
    wanted = np.transpose([branch[: len(x) - 63] for branch in branches])
    for command in ways_to_run(box, GRAPH, "--profile", "generic-gpu"):
        call = f"Gain.set={2**53 + 1},0.123456789012345"
        found = np.frombuffer(box.command(*command, "--send", call, input=x.tobytes()).stdout)
        np.testing.assert_allclose(found.reshape(-1, 6), wanted, rtol=0, atol=1e-13)


NATIVES = """
struct Entry { int key; double value; long count; int last; }
native Tools {
    double mix(int a, double b, float c, long d);
    long step(Entry entry, double[2] pair);
    dcomplex turn(dcomplex z);
}
long->void filter Report {
    long total;
    dcomplex z;
    double[2] pair;
    init { total = (long)Tools.mix(1, 4e15, 2, 3); }
    handler set(int key, long more, dcomplex w, double[2] both) { total += more + key; z = w; pair = both; }
    work pop 1 {
        Entry entry;
        entry.key = 1; entry.value = 0.1; entry.count = pop(); entry.last = 2;
        long sum = Tools.step(entry, pair);
        printf("%d %d %d %.17g %.17g %.17g\\n", total, sum, entry.last, entry.value, pair[1], Tools.turn(z).real);
    }
}
long->void pipeline Top {
    portal<Report> report;
    add long->long filter {
        work pop 1 push 1 {
            double[2] both = {0.7, 0};
            report.set(1, 1L << 53, 0.3i, both);
            push(pop());
        }
    }
    add Report to report;
}
"""
NATIVE_SOURCE = """
#include <stdint.h>
typedef struct { int key; double value; int64_t count; int last; } Entry;
double mix(int a, double b, float c, int64_t d) { return a + b + c + d; }
int64_t step(Entry *entry, double *pair) {
    pair[1] = pair[0] / 3;
    entry->value *= 3;
    return entry->count + entry->key + entry->last++;
}
void turn(double *z, double *result) { result[0] = -z[1]; result[1] = z[0]; }
"""


def test_natives_and_messages(box):
    box.write("tools.c", NATIVE_SOURCE)
    box.build(NATIVES, "tools.c")
    wanted = [
        f"{4 * 10**15 + 6 + count * (2**53 + 1)} {item + 3} 3 {0.1 * 3:.17g} {0.7 / 3:.17g} {-0.3:.17g}"
        for count, item in enumerate(LONGS[:2], 1)
    ]
    interpreter = [MILLRACE, "program.str", "tools.c", "--interpret"]
    for command in [interpreter, ["./program", "--device", "host"]]:
        done = box.command(*command, input=np.array(LONGS[:2], "i8").tobytes())
        assert done.stdout.decode().splitlines() == wanted


def convert(box, kind, data, given="", wanted="", *options, status=0):
    options += ("--input-format", given) * bool(given) + ("--output-format", wanted) * bool(wanted)
    source = f"{kind}->{kind} pipeline Copy {{ add Identity; }}"
    done = box.interpret(*options, source=source, input=data, status=status)
    return done.stderr if status else done.stdout


@pytest.mark.parametrize(
    "kind, items",
    [
        ("double", np.array([0.1, -math.pi, 1e300, 5e-324, 1700000000.000001])),
        ("dcomplex", np.array([0.1 + 1j / 3, -1e300 + 1e-300j])),
        ("long", np.array(LONGS, "i8")),
    ],
)
def test_files_keep_every_digit(box, kind, items):
    raw = items.tobytes()
    box.write("in.bin", raw)
    box.interpret(source=between_files("", kind))
    assert box.read("out.bin") == raw
    box.interpret("--output", "out.npy")
    loaded = np.load(box.folder / "out.npy")
    assert (loaded.dtype, loaded.tobytes()) == (items.dtype, raw)
    np.save(stream := io.BytesIO(), items.astype(items.dtype.newbyteorder(">")))
    assert convert(box, kind, stream.getvalue(), "npy") == raw
    text = convert(box, kind, raw, "", "text")
    numbers = items.view("f8") if kind == "dcomplex" else items
    assert [*map(int if kind == "long" else float, text.split())] == numbers.tolist()
    assert convert(box, kind, text, "text") == raw


def test_narrow_files(box):
    samples = np.array([0, 1, -32768, 32767, 12345, -2], "i2")
    scaled = (samples / 32768).tobytes()
    assert convert(box, "dcomplex", samples.tobytes(), "cs16") == scaled
    assert convert(box, "long", samples.tobytes(), "s16") == samples.astype("i8").tobytes()
    clipped = np.array(LONGS).clip(-32768, 32767).astype("i2")
    assert convert(box, "long", np.array(LONGS).tobytes(), "", "s16") == clipped.tobytes()

    # No float holds these samples.
    fine = np.array([2**31 - 1, 1 - 2**31, 123456789], "i4")
    with wave.open(str(box.folder / "in.wav"), "wb") as sound:
        sound.setparams((1, 4, 8000, 0, "NONE", ""))
        sound.writeframes(fine.tobytes())
    assert convert(box, "double", box.read("in.wav"), "wav") == (fine / 2**31).tobytes()
    assert convert(box, "double", box.read("in.wav"), "wav", "wav").endswith(fine.tobytes())


def test_narrow_files_on_devices(box):
    samples = np.random.default_rng(3).integers(-32768, 32768, 1001).astype("i2")
    x = samples / 32768
    source = "double->double filter Scale { work pop 1 push 1 { push(pop() * 1.1); } }"
    for command in ways_to_run(box, source):
        for given, data, wanted, result in [
            ("s16", samples, "f32", (x * 1.1).astype("f4")),
            ("f32", x.astype("f4"), "s16", np.rint(samples * 1.1).clip(-32768, 32767).astype("i2")),
        ]:
            formats = ["--input-format", given, "--output-format", wanted]
            found = box.command(*command, *formats, input=data.tobytes()).stdout
            assert np.frombuffer(found, result.dtype).tolist() == result.tolist()


# Python cannot load a library that has a sanitizer.
@pytest.mark.unsanitized
def test_a_shared_library(box):
    source = """long->dcomplex filter F {
        double part;
        handler set(double value) { part = value; }
        work pop 1 push 1 { push(pop() % 1000 + part * 1i); }
    }"""
    box.compile("--shared", "-o", "libf.so", source=source)
    assert re.search(rb"const int64_t \*input,[^;]*double \*output", box.read("f.h"))
    script = """
        from ctypes import *
        f = CDLL("./libf.so")
        it, count, out = c_void_p(), c_size_t(), (c_double * 4)()
        assert f.f_create(byref(it), b"host") == 0 and f.f_send(it, b"F.set=0.1") == 0
        items = (c_int64 * 2)(2**53 + 1, -(2**63))
        assert f.f_process(it, items, c_size_t(2), out, c_size_t(2), byref(count)) == 0
        assert (count.value, out[:]) == (2, [993, 0.1, -808, 0.1]), out[:]
        f.f_destroy(it)
    """
    box.command(sys.executable, "-c", textwrap.dedent(script))


def test_errors(box):
    for statement, message in [
        ("long n = 1; int i = n;", "expected int, but this is long; narrowing needs a cast"),
        ("double x = 1; long n = x;", "expected long, but this is double"),
        ("dcomplex z; double x = z;", "expected double, but this is dcomplex"),
        ("double x; println(x & 1);", "'&' does not apply to double and int"),
        ("long[2] a; int[2] b = a;", "expected int[], but this is long[]"),
        ("long n; println(5L / n);", "integer division by zero"),
        ("int[2] a; long n = 1L << 32; println(a[n]);", "outside an array of length 2"),
    ]:
        source = f"void->void filter Top {{ work {{ {statement} }} }}"
        assert message in box.interpret("-i", "1", source=source, status=1).stderr
    mixed = between_files("add Identity<int>;", "long")
    assert "is given long, but takes int" in box.interpret(source=mixed, status=1).stderr
    assert "a whole number of 64 bits" in convert(
        box, "long", b"9223372036854775808\n", "text", status=1
    )


def test_an_argument_of_the_other_precision_gets_its_changes_back(box):
    source = """
    void set_real(complex z) { z.real = 4; }
    void set_both(float[2] a, float[2] b) { a[0] = 1; b[1] = 2; }
    void->void filter Main {
        double[2] field = {0.1, 0.1};
        void set_around(float[2] copy) { copy[0] = 3; field[1] = 5; }
        work {
            dcomplex z = 0.1i;
            double[2] a;
            set_real(z);
            set_both(a, a);
            set_around(field);
            printf("%g %.12f %g %g %g %g", z.real, z.imag, a[0], a[1], field[0], field[1]);
        }
    }"""
    for way in ["--interpret", "--run"]:
        assert box.compile(way, "-i", "1", source=source).stdout == b"4 0.100000000000 1 2 3 5"
