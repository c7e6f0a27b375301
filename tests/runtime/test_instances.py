"""The table of functions that every library has. Each test builds one, and plays scenes with it."""

import ctypes
import os
import random
import re
import resource
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.library import (
    FAILED,
    FINISH,
    FRESH,
    INTERRUPTED,
    MISUSED,
    MORE,
    OK,
    OPEN,
    PRINT,
    QUESTION,
    TAKE_ALL,
    WHOLE,
    Chunk,
    Instance,
    fenced,
    play,
)

# Python cannot load a library that has a sanitizer.
pytestmark = pytest.mark.unsanitized
LONG = 4_000_003  # enough batches for the pipeline's threads


def ints(count, seed=1):
    return np.random.default_rng(seed).integers(-99, 100, count, np.int32)


def status_of(name):
    """A figure of this process, such as its threads, or its memory in KB."""
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


DECIMATOR = """
import dsp;
int->int filter Taps(int step) {
    work pop step peek 9 push 1 {
        push(peek(0) - 2 * peek(3) + 3 * peek(8));
        for (int i = 0; i < step; i++) pop();
    }
}
int->int filter Gain {
    int gain = 1;
    handler set(int value) { gain = value; }
    work pop 1 push 1 { push(gain * pop()); }
}
int->int pipeline Unit { add Delay<int>(5); add Taps(3); add Gain(); add Taps(1); }
"""


def taps(x, step):
    return (x[:-8] - 2 * x[3:-5] + 3 * x[8:])[::step]


def decimated(x):
    return taps(taps(np.concatenate([np.zeros(5, np.int32), x]), 3), 1)


def decimates_any_length():
    serial = Instance(is_serial=True)
    assert_array_equal(serial.whole(ints(LONG))[0], decimated(ints(LONG)))
    assert status_of("Threads") == threading.active_count()
    instance = Instance()
    for count in [0, 27, 28, 1000, 65536, 150_001, 1 << 20, LONG]:
        for at_start in [False, True]:
            x = fenced(ints(count), at_start, is_input=True)
            assert_array_equal(instance.whole(x)[0], decimated(x))
    for longest, count in [(40, 1000), (3_000_000, LONG)]:
        x = ints(count)
        assert_array_equal(instance.in_pieces([x], random.Random(2), longest)[0], decimated(x))


def works_in_place():
    """A batch that copied would touch megabytes of its own memory."""
    x, y, instance = ints(LONG), np.ones(LONG // 3, np.int32), Instance(device=b"host")
    instance.whole(ints(1000))
    before = status_of("RssAnon")
    assert instance.call([x], [y], WHOLE)[0] == OK
    assert status_of("RssAnon") - before < 1024


def takes_calls_and_refuses_misuse():
    instance, x, y = Instance(), ints(600_000), np.zeros(200_000, np.int32)
    assert instance.description["handlers"] == [
        {
            **{"filter": "Unit/Gain[2]", "name": "set", "is_callable": True},
            "parameters": [{"name": "value", "type": "int"}],
        }
    ]
    [first] = instance.call([x[:300_000]], [y])[2]
    assert instance.send(b"Gain.set=3") == OK
    assert instance.call([Chunk(x.ctypes.data + 1, 9)], [y])[0] == MISUSED
    assert b"aligned" in instance.message()
    [second] = instance.call([x[300_000:]], [y[first:]], FINISH)[2]
    middle = taps(np.concatenate([np.zeros(5, np.int32), x]), 3)
    middle[first + 8 :] *= 3
    assert_array_equal(y[: first + second], taps(middle, 1))
    assert instance.call([x], [y])[0] == MISUSED
    assert instance.call([x], [y[:9]], FRESH | TAKE_ALL) == (MORE, [len(x)], [9])
    assert instance.call([x[:0]], [y[9:]], FINISH)[0] == OK
    assert_array_equal(y[: first + second], decimated(x))
    assert instance.call([x], [x[300_000:]], WHOLE)[0] == OK
    assert_array_equal(x[300_000:][: first + second], y[: first + second])


def survives_fork():
    instance, x = Instance(), ints(LONG)
    wanted = instance.whole(x)[0]
    if not (child := os.fork()):
        agree = all((each.whole(x)[0] == wanted).all() for each in [instance, Instance()])
        del instance
        os._exit(not agree)
    assert os.waitpid(child, 0)[1] == 0


def runs_out_of_memory():
    """The limits fail the threads' stacks one after another, and then the kept input."""
    instance, x, y = Instance(device=b"host"), ints(LONG), np.zeros(LONG, np.int32)
    endless, wanted = np.zeros(1 << 27, np.int32), decimated(x)
    for megabytes in [100, 300, 600, 900]:
        resource.setrlimit(
            resource.RLIMIT_AS, ((status_of("VmSize") << 10) + (megabytes << 20), -1)
        )
        status, _, [count] = instance.call([x], [y], WHOLE)
        assert status == FAILED or (y[:count] == wanted).all()
        assert instance.call([endless], [y[:1]], FRESH | TAKE_ALL)[0] == FAILED
        assert b"out of memory" in instance.message()
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    assert_array_equal(instance.whole(x)[0], wanted)


def test_parallel_filters(box):
    scenes = [takes_calls_and_refuses_misuse, survives_fork, runs_out_of_memory]
    play(box, DECIMATOR, decimates_any_length, works_in_place, *scenes)


PORTS = """
struct Pair { int sum; int[2] parts; }
int->int filter Total { int total; work pop 1 push 1 { total += pop(); push(total); } }
int->Pair filter Pairs {
    work pop 2 push 1 {
        Pair pair;
        pair.parts[0] = pop();
        pair.parts[1] = pop();
        pair.sum = pair.parts[0] + pair.parts[1];
        push(pair);
    }
}
Pair->int filter Sums { work pop 1 push 1 { push(pop().sum); } }
void->int filter Count { int count; work push 1 { push(count++); } }
int->int pipeline Unit {
    add splitjoin {
        split roundrobin(1, 0);
        add Total();
        add FileReader<int>("second");
        join roundrobin;
    }
    add Pairs();
    add Pair->int splitjoin {
        split duplicate;
        add FileWriter<Pair>("pairs");
        add Sums();
        join roundrobin(0, 1);
    }
    add int->int splitjoin {
        split roundrobin(1, 0);
        add Total();
        add void->void pipeline { add Count(); add FileWriter<int>("count.sigmf-data"); }
        join roundrobin(1, 0);
    }
}
"""


def joins_unequal_inputs():
    instance = Instance()
    inputs, outputs = instance.description["inputs"], instance.description["outputs"]
    assert [each["name"] for each in inputs + outputs] == [
        "-",
        "second",
        "-",
        "pairs",
        "count.sigmf-data",
    ]
    assert [(each["startup"], each["per_iteration"]) for each in inputs] == [(0, 1)] * 2
    pair = outputs[1]["type"]
    fields = [(each["name"], each["offset"], each["type"]["shape"]) for each in pair["fields"]]
    assert (pair["bytes"], fields) == (12, [("sum", 0, []), ("parts", 4, [2])])
    for lengths in [(5, 900), (0, 3), (700_001, 700_000)]:
        a, b, count = ints(lengths[0]), ints(lengths[1], 2), min(lengths)
        assert instance.bounds([a, b], WHOLE) == [count] * 3
        results = [fenced(np.zeros(shape, np.int32)) for shape in [count, (count, 3), count]]
        assert instance.call([a, b], results, WHOLE) == (OK, list(lengths), [count] * 3)
        assert (b"left out" in instance.message()) or count > 5
        totals = a[:count].cumsum(dtype=np.int32)
        assert_array_equal(results[1].T, [totals + b[:count], totals, b[:count]])
        assert_array_equal(results[0], (totals + b[:count]).cumsum(dtype=np.int32))
        assert_array_equal(results[2], np.arange(count))


def test_several_inputs_and_outputs(box):
    play(box, PORTS, joins_unequal_inputs)
    assert not list(box.folder.glob("count.*"))


SIEVE = """
int->int filter Sieve { work pop 1 push [0, 1] { int x = pop(); if (x > 0) push(x); } }
int->int filter Runs {
    work pop * push 1 { int sum = 0; while (sum < 150) sum += pop(); push(sum); }
}
int->int filter Twice { work pop 1 push 1 { push(2 * pop()); } }
int->int pipeline Unit { FRONT add Sieve(); add Twice(); add Runs(); }
"""


def sieves():
    """The interpreter has written what is wanted of the first part of the signal."""
    instance, x, wanted = Instance(), ints(LONG), np.fromfile("out.bin", np.int32)
    assert instance.bounds([x], WHOLE) == [OPEN]
    y = np.zeros(LONG, np.int32)
    status, _, [count] = instance.call([fenced(x, is_input=True)], [y], WHOLE)
    assert status == OK and count > LONG // 6
    assert_array_equal(y[: len(wanted)], wanted)
    assert_array_equal(instance.in_pieces([x], random.Random(3), 3_000_000)[0], y[:count])
    assert_array_equal(instance.in_pieces([x[:9000]], random.Random(4), 60)[0], wanted)
    # A chunk gives all that it can, without waiting for the end.
    assert instance.call([x[:9000]], [y], FRESH)[2][0] >= len(wanted) - 1


@pytest.mark.parametrize("front", ["", pytest.param("add Twice();", marks=pytest.mark.thorough)])
def test_dynamic_rates(box, front):
    box.write("in.bin", ints(LONG)[:9000].tobytes())
    box.write("program.str", source := SIEVE.replace("FRONT", front))
    box.compile("--interpret", "--input", "in.bin", "--output", "out.bin")
    play(box, source, sieves)


SMOOTHER = """
import dsp;
float->float filter Smooth(int count) {
    float[count] taps;
    init { for (int i = 0; i < count; i++) taps[i] = (i + 1.0) / count / count; }
    work pop 1 peek count push 1 {
        float sum = 0;
        for (int i = 0; i < count; i++) sum += taps[i] * peek(i);
        push(sum);
        pop();
    }
}
float->float pipeline Unit { add Delay(COUNT - 1); add Smooth(COUNT); }
"""


def smoothed(x, count):
    return np.correlate(
        np.concatenate([np.zeros(count - 1), x]), np.arange(1, count + 1) / count / count
    )


def converts_samples():
    instance, samples = Instance(), ints(700_000)
    y = instance.whole(fenced((samples / 128).astype(np.float32)), dtype=np.float32)[0]
    assert_allclose(y, smoothed(samples / 128, 300), atol=1e-6)
    for x in [samples.astype(np.int8), (256 * samples).astype(np.int16), samples / 128]:
        assert_allclose(instance.whole(fenced(x), dtype=np.float32)[0], y, atol=1e-6)
    x = (samples[:50_000] + 128).astype(np.uint8)
    narrow = instance.in_pieces([x], random.Random(5), 40_000, np.int16)[0]
    assert_allclose(narrow, 32768 * smoothed((x - 127.5) / 128, 300), atol=0.55)


def leaves_the_caller_alone():
    """The caller rounds upwards, on a small stack."""
    instance, x, maths = Instance(), ints(9000).astype(np.float32) / 7, ctypes.CDLL("libm.so.6")
    upwards, seen = 0x800 if os.uname().machine == "x86_64" else 0x400000, []

    def call():
        maths.fesetround(upwards)
        seen.extend([*instance.whole(x, dtype=np.float32), maths.fegetround()])

    threading.stack_size(128 << 10)
    (thread := threading.Thread(target=call)).start()
    thread.join()
    assert seen[1] == upwards
    assert_array_equal(seen[0], instance.whole(x, dtype=np.float32)[0])


def test_floats(box):
    """The taps run by FFT, in shorter blocks for short calls."""
    source = SMOOTHER.replace("COUNT", "300")
    play(box, source, converts_samples, leaves_the_caller_alone, flags=["--emit", "code"])
    assert b"mr_short_partition" in box.read("code/short_kernels.c")


SOURCE = """
void->int filter Count {
    int count;
    init { println("ready"); }
    work push 2 { if (count == 2) println(0.5); push(count++); push(count++); }
}
void->int pipeline Unit { add Count(); }
"""


def fills_its_output():
    printed = []
    keep = PRINT(lambda _, text, size, is_error: printed.append(ctypes.string_at(text, size)))
    instance, y = Instance(print=keep), np.zeros(12, np.int32)
    assert instance.bounds([], WHOLE) == [OPEN]
    assert instance.call([], [y[:5]], WHOLE) == (MORE, [], [5])
    assert instance.call([], [y[5:]]) == (MORE, [], [7])
    assert (list(y), b"".join(printed)) == (list(range(12)), b"ready\n0.500000\n")
    instance = Instance(iterations=4)
    assert list(instance.whole()[0]) == list(range(8))


def test_a_source(box):
    play(box, SOURCE, fills_its_output)


COLLATZ = """
int->int filter Steps {
    work pop 1 push 1 {
        int x = pop();
        int steps = 0;
        while (x != 1) {
            x = x % 2 == 0 ? x / 2 : 3 * x + 1;
            steps++;
        }
        push(1000 / (steps - 7));
    }
}
"""


def is_interrupted():
    """The loop never ends for 0, and 3 takes seven steps."""
    asked = []
    question = QUESTION(lambda _: not asked.append(threading.get_ident()))
    for count in [10, LONG]:
        x, y = np.full(count, 2, np.int32), np.zeros(count, np.int32)
        x[count // 2] = 0
        instance = Instance(is_interrupted=question)
        assert instance.call([x], [y], WHOLE)[0] == instance.call([x], [y])[0] == INTERRUPTED
        assert set(asked) == {threading.get_ident()}
        x[count // 2] = 3
        assert instance.reset() == OK
        instance = Instance()
        assert instance.call([x], [y], WHOLE)[::2] == (FAILED, [count // 2])
        assert b"push(1000 / (steps - 7));" in instance.message()
        assert set(y[: count // 2]) == {-166}
    threading.Timer(0.05, instance.interrupt).start()
    assert instance.call([np.zeros(9, np.int32)], [y], WHOLE)[0] == INTERRUPTED
    assert list(instance.whole(np.array([2, 4], np.int32))[0]) == [-166, -200]


def test_faults_and_endless_loops(box):
    play(box, COLLATZ, is_interrupted)
