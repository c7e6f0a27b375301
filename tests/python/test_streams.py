"""Whole signals and chunks, several ports and signals, handlers and faults."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import millrace
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.python.programs import FIR, REPEAT, SUM, TAPS, fir, signal


@pytest.fixture
def stream():
    return millrace.compile(FIR, taps=TAPS)


def in_chunks(stream, x, cuts):
    pieces = [stream.process(chunk) for chunk in np.split(x, cuts, axis=-1)]
    return np.concatenate([*pieces, stream.finish()], axis=-1)


def test_chunks_of_any_size_give_the_whole_signal(stream):
    x = signal(100_001)
    for length in [0, 3, 4, 1000, len(x)]:
        assert_array_equal(stream(x[:length]), fir(x[:length]))
    for _ in range(2):
        assert_array_equal(in_chunks(stream, x, [0, 1, 1, 2, 7, 90_000]), fir(x))
    assert stream.finish().shape == (0,)
    first = stream.process(x[:101])
    assert_array_equal(stream(x[:9]), fir(x[:9]))
    assert_array_equal(np.concatenate([first, stream.process(x[101:])]), fir(x))
    stream.reset()
    assert_array_equal(stream.process(x[:10]), fir(x[:10]))


def test_descriptions(stream):
    assert (stream.name, stream.device, stream.is_static) == ("Fir", "auto", True)
    assert stream.inputs == (millrace.Port("-", "float", "float", np.dtype("f4"), (), 2, 2),)
    assert stream.outputs[0].per_iteration == 1
    factor = millrace.Parameter("factor", "float")
    assert stream.handlers == (millrace.Handler("Fir", "scale", (factor,), True),)
    assert millrace.compile(REPEAT).outputs[0].per_iteration is None


def test_results_go_into_the_callers_array(stream):
    x, room = signal(202), np.zeros(300, np.float32)
    y = stream(x, out=room)
    assert y.base is room
    assert_array_equal(y, fir(x))
    pieces = [stream.process(x, out=room[:30]).copy(), stream.process([], out=room[:0])]
    while stream.has_more:
        pieces.append(stream.finish(out=room[:30]).copy())
    assert_array_equal(np.concatenate(pieces), fir(x))
    assert_array_equal(stream(x / 1024, out=np.zeros(100, np.int16)), fir(x) * 32)
    room.flags.writeable = False
    for out, phrase in [
        (np.zeros(99, np.float32), r"too short.*100"),
        (x[100:], "shares memory"),
        (room, "read-only"),
        (np.zeros(400, np.float32)[::2], "contiguous"),
        (np.zeros(100, np.int64), "must be of float32"),
        (np.zeros((1, 100), np.float32), "leading axes"),
    ]:
        with pytest.raises(millrace.InputError, match=phrase):
            stream(x, out=out)


def test_a_call_between_signals_is_a_setting(stream):
    x = signal(40)
    stream.send("Fir.scale", 2)
    stream.send("scale", np.float32(4))
    for _ in range(2):
        assert_array_equal(stream(x), 8 * fir(x))
    assert_array_equal(stream.process(x[:20]), 8 * fir(x)[:9])
    stream.send("Fir.scale=0.25")
    assert_array_equal(stream(np.stack([x] * 5)), [8 * fir(x)] * 5)
    assert_array_equal(stream.process(x[20:]), 2 * fir(x)[9:])
    stream.finish()
    for call, phrase in [
        (["Fir.gain", 1], "gain"),
        (["gain", 1], "Fir has no handler gain; it has scale"),
        ([2], "Fir has no handler 2"),
        (["Fir.scale"], "scale"),
        (["F.s", {}], "dict"),
    ]:
        with pytest.raises(millrace.RunError, match=phrase):
            stream.send(*call)
    stream.send("Fir.scale", -1)
    twin = copy.copy(stream)
    assert_array_equal(stream.process(x), -8 * fir(x))
    stream.reset()
    assert_array_equal(stream(x), fir(x))
    assert_array_equal(twin(x), -8 * fir(x))
    stream.send("Fir.scale", 3)
    assert_array_equal(stream(x), 3 * fir(x))


def test_handlers_take_every_kind_of_number():
    source = """void->double filter Top {
        double[6] v;
        handler set(complex z, boolean b, long l, double d, float[] a) {
            v[0] = z.real; v[1] = z.imag; v[2] = b ? 1 : 0; v[3] = l % 1000; v[4] = d; v[5] = a[1];
        }
        work push 6 { for (int i = 0; i < 6; i++) push(v[i]); }
    }"""
    stream = millrace.compile(source)
    for z in [2 - 1j, 3]:
        stream.send("Top.set", z, True, 10**18 + 1, 1 / 3, np.array([0, 0.5]))
        assert stream(6).tolist() == [z.real, z.imag, 1, 1, 1 / 3, 0.5]


def test_leading_axes_hold_independent_signals(stream):
    total = millrace.compile(SUM)
    x = signal(2, 3, 50_000).astype(np.int32)
    assert_array_equal(total(x), x.cumsum(-1))
    assert_array_equal(total(x[:, ::-2, 5:9]), x[:, ::-2, 5:9].cumsum(-1))
    assert_array_equal(in_chunks(total, x, [0, 3, 40_000]), x.cumsum(-1))
    assert total(x[0, :0]).shape == (0, 50_000)
    many = signal(300, 41)
    assert_array_equal(in_chunks(stream, many, [1, 10]), [fir(row) for row in many])
    stream.process(many[:2, :10])
    with pytest.raises(millrace.InputError, match=r"were \(2,\), and are now \(\)"):
        stream.process(many[0])
    stream.send("Fir.scale", 2)
    assert_array_equal(stream.process(many[:2, 10:]), [2 * fir(row)[4:] for row in many[:2]])


def test_a_chunk_of_several_signals_comes_back_without_gaps():
    twice = "float->float filter { work pop 1 push 2 { float x = pop(); push(x); push(x); } }"
    thirds = (
        "float->float filter { work pop 3 peek 5 push 1 { push(peek(4)); pop(); pop(); pop(); } }"
    )
    stream = millrace.compile(f"float->float pipeline Top {{ add {twice} add {thirds} }}")
    x = signal(2, 1001)
    pieces = [stream.process(chunk) for chunk in np.split(x, [1, 2, 3, 5, 12, 500], axis=1)]
    assert all(piece.flags.c_contiguous for piece in pieces) and not stream.has_more
    assert_array_equal(np.concatenate([*pieces, stream.finish()], 1), x.repeat(2, 1)[:, 4::3])


def test_dynamic_rates_and_faults():
    stream = millrace.compile(REPEAT)
    x = np.random.default_rng(2).integers(1, 61, (2, 2, 3000))
    for got, row in zip(sum(stream(x), []), x.reshape(4, -1), strict=True):
        assert_array_equal(got, np.repeat(60 // row, row))
    assert [y.tolist() for y in stream.process([[1], [2]])] == [[60], [30, 30]]
    assert [len(y) for y in stream.finish()] == [0, 0]

    with pytest.raises(millrace.RunError, match=r"5:\d+: error: .*zero\n.*60 / n;") as caught:
        stream([2, 0, 1])
    assert caught.value.output.tolist() == [30, 30]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(millrace.RunError, match=r"60 / n;(.|\n)*in signal 1"):
        stream([[1], [0], [1]])
    for phrase in ["zero", r"reset\(\) first.*zero"]:
        with pytest.raises(millrace.RunError, match=phrase):
            stream.process([0])
    assert stream([1]).tolist() == [60]
    stream.reset()
    assert stream.process([1]).tolist() == [60]


def test_several_inputs_and_outputs():
    source = """void->void pipeline Top {
        add void->int splitjoin {
            split roundrobin(0); add FileReader<int>("a"); add FileReader<int>("b");
            join roundrobin(1, 2);
        }
        add int->void splitjoin {
            split roundrobin(2, 1);
            add FileWriter<int>("c");
            add pipeline {
                add int->float filter { work pop 1 push 1 { push(pop() / 2.0); } }
                add FileWriter<float>("d");
            }
            join roundrobin(0);
        }
    }"""
    stream = millrace.compile(source)
    assert [port.name for port in stream.inputs + stream.outputs] == ["a", "b", "c", "d"]
    a, b = np.arange(50), np.arange(100, 200)
    wanted = np.stack([a, b[::2]], 1).ravel(), b[1::2] / 2
    pieces = [stream.process(a, b[:3]), stream.process([], b[3:]), stream.finish()]
    for place in range(2):
        assert_array_equal(stream(a, b)[place], wanted[place])
        assert_array_equal(stream([a, a], [b, b])[place], [wanted[place]] * 2)
        assert_array_equal(np.concatenate([piece[place] for piece in pieces]), wanted[place])
    with pytest.raises(millrace.InputError, match=r"each input \(int, int\), and got 1"):
        stream(a)
    with pytest.raises(millrace.InputError, match="leading axes differ"):
        stream([a, a], b)


def test_sources_and_prints(capsys):
    count = "void->int filter Count { int n; work push 2 { push(n++); push(n++); } }"
    source = millrace.compile(count)
    assert source(5).tolist() == [0, 1, 2, 3, 4] and source(iterations=2).tolist() == [0, 1, 2, 3]
    pieces = [source.process(3), source.process(0), source.process(out=np.zeros(4, np.int32))]
    assert np.concatenate([*pieces, source.finish()]).tolist() == list(range(7))
    assert source.process(1).tolist() == [0]
    for given in [(), (-1,), ([1, 2],)]:
        with pytest.raises(millrace.InputError, match="has no input"):
            source(*given)

    show = "int->void filter Show { work pop 1 { println(pop()); } }"
    assert millrace.compile(show)(np.arange(600).reshape(3, -1)) is None
    assert capsys.readouterr().out.split() == [str(n) for n in range(600)]
    closed = f"{count} {show} void->void pipeline Top {{ add Count(); add Show(); }}"
    millrace.compile(closed)(iterations=2)
    assert capsys.readouterr().out == "0\n1\n2\n3\n"


def test_threads_share_a_stream():
    stream, ones = millrace.compile(SUM), np.ones(5000, np.int32)
    start = threading.Barrier(4)

    def work(_):
        start.wait()
        return [(stream(ones), stream.process(ones)) for _ in range(50)]

    with ThreadPoolExecutor(4) as pool:
        wholes, chunks = zip(*sum(pool.map(work, range(4)), []), strict=True)
    assert_array_equal(wholes, [ones.cumsum()] * 200)
    assert_array_equal(np.concatenate(sorted(chunks, key=min)), np.arange(1, 1_000_001))
