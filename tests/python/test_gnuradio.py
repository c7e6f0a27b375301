"""The GNU Radio block, in flowgraphs of the real GNU Radio."""

import gc
import re
import sys
import threading
import weakref
from functools import cache

import millrace
import numpy as np
import pmt
import pytest
import yaml
from gnuradio import analog, blocks, filter, gr, pdu
from scipy import signal

from tests.python import PACKAGE
from tests.support import SOURCES
from tests.support.sandbox import LIMIT_SECONDS, polling

TAPS = signal.firwin(65, 0.2).astype("f4")
PROGRAMS = {
    "radio": """complex->float pipeline Radio(float[] taps) {
        add Delay(taps.length - 1); add DecimatingFIR(taps.length, taps, 4);
        add Delay(1); add FMDemodulator(2 * pi, 1); }""",
    # Its firings, and the output that only the end of the input releases, are larger than a buffer.
    "large": """int->int pipeline Large {
        add Delay(70000);
        add int->int filter { work pop 50000 push 100000 {
            for (int i = 0; i < 100000; i++) push(peek(49999 - i / 2) + i % 2);
            for (int i = 0; i < 50000; i++) pop(); } } }""",
    "volume": """float->float filter Volume {
        float gain = 1, offset; int[2] digits; int count;
        handler gain_to(float value) { gain = value; }
        handler line(float slope, float start) { gain = slope; offset = start; }
        handler set_digits(int[2] values) { digits = values; }
        handler mute() { gain = 0; }
        work pop 1 push 1 {
            assert(peek(0) >= 0, "a sample is negative");
            push(gain * pop() + offset + 10 * digits[0] + digits[1] + 1000 * (count++ == 0 ? 1 : 0)); } }""",
    "repeat": """int->int filter Repeat { work pop 1 push * {
        int count = pop(); for (int i = 0; i < count; i++) push(count); } }""",
    "ports": """struct Pair { int whole; float part; }
    void->void pipeline Ports {
        add void->float splitjoin { split roundrobin(0);
            add pipeline { add FileReader<float>("a"); add Delay(3000); }
            add FileReader<float>("b"); join roundrobin(1, 2); }
        add float->void splitjoin { split duplicate;
            add FileWriter<float>("all");
            add pipeline { add float->Pair filter { work pop 3 push 1 {
                Pair p; p.whole = (int)pop(); p.part = pop() + pop(); push(p); } }
                add FileWriter<Pair>("pairs"); }
            join roundrobin(0); } }""",
    "uneven": """void->int splitjoin Uneven { split roundrobin(0);
        add FileReader<int>("all");
        add pipeline { add FileReader<int>("some");
            add int->int filter { work pop 1 push * { int x = pop(); if (x % 5 == 0) push(x); } } }
        join roundrobin; }""",
    "source": "void->int filter Count { int n; work push 1 { push(n++); } }",
    "sink": """int->void pipeline Show { add Delay(2);
        add int->void filter { work pop 1 { println(pop()); } } }""",
}


@cache
def compiled(name):
    parameters = {"taps": TAPS} if name == "radio" else {}
    return millrace.compile("import dsp;" + PROGRAMS[name], device="host", **parameters)


def block(name, **options):
    return millrace.gnuradio.block(compiled(name), **options)


def source(items, tagged=(), repeat=False):
    """A source of the array's bytes, with a tag on some items that holds their position."""
    tags = [
        gr.python_to_tag({"offset": at, "key": pmt.intern("at"), "value": pmt.from_long(at)})
        for at in tagged
    ]
    return blocks.vector_source_b(items.view("u1").ravel(), repeat, items[:1].nbytes, tags)


class Sink:
    def __init__(self, dtype):
        self.dtype = np.dtype(dtype)
        self.block = blocks.vector_sink_b(self.dtype.itemsize)
        self.to_basic_block = self.block.to_basic_block

    def items(self):
        return np.frombuffer(bytes(self.block.data()), self.dtype)

    def tags(self):
        return {pmt.to_long(tag.value): tag.offset for tag in self.block.tags()}


def wait(top):
    waiter = threading.Thread(target=top.wait, daemon=True)
    waiter.start()
    waiter.join(LIMIT_SECONDS)
    assert not waiter.is_alive(), "the flowgraph does not end"


def run(*chains, most=10**7):
    top = gr.top_block()
    for chain in chains:
        top.connect(*chain)
    top.start(most)
    wait(top)
    return top


def through(ours, items, dtype=None, tagged=(), **options):
    sink = Sink(dtype or items.dtype)
    run([source(items, tagged), ours, sink], **options)
    return sink


def noise(count):
    return np.random.default_rng(1).normal(size=2 * count).astype("f4").view("c8")


@pytest.mark.parametrize(("buffer", "most"), [(1 << 21, 10**7), (0, 777)])
def test_it_gives_what_gnu_radios_own_blocks_do(buffer, most):
    ours, theirs = Sink("f4"), Sink("f4")
    samples, tagged = 3 + noise(200_000), [0, 1, 2, 7, 65_536, 199_990]
    radio = block("radio", buffer=buffer)
    own = [filter.fir_filter_ccf(4, TAPS), analog.quadrature_demod_cf(1)]
    shared = source(samples, tagged)
    run([shared, radio, ours], [shared, *own, theirs], most=most)
    assert len(ours.items()) == 50_000 and radio.relative_rate() == 0.25
    np.testing.assert_allclose(ours.items()[1:], theirs.items()[1:], atol=1e-3)
    assert ours.tags() == theirs.tags() and len(ours.tags()) == len(tagged)


@pytest.mark.parametrize("count", [0, 1, 30_000, 130_001])
def test_it_loses_no_tail(count):
    items = np.arange(count, dtype="i4")
    sink = Sink("i4")
    run([blocks.vector_source_i(items), block("large", buffer=0), sink])
    wanted = compiled("large")(items)
    assert len(wanted) == (count + 70_000) // 50_000 * 100_000
    np.testing.assert_array_equal(sink.items(), wanted)


def test_room_for_one_item_is_enough():
    samples = noise(403)
    got = through(block("radio"), samples, "f4", most=1).items()
    np.testing.assert_allclose(got, compiled("radio")(samples), atol=1e-3)


def test_narrow_samples():
    samples = (noise(4000).view("f4") * 2000 + 9000).astype("i2").reshape(-1, 2)
    got = through(block("radio", inputs=np.int16, outputs=["i1"]), samples, "i1").items()
    wanted = compiled("radio")(samples) * 128
    np.testing.assert_allclose(got[1:], wanted[1:].clip(-128, 127), atol=0.6)


def test_dynamic_rates():
    counts = np.random.default_rng(1).integers(0, 3, 30_000).astype("i4")
    counts[[5, -1]] = 100_000
    tagged = [0, 5, 6, 20_000, 29_999]
    sink = through(block("repeat", buffer=0), counts, tagged=tagged)
    np.testing.assert_array_equal(sink.items(), np.repeat(counts, counts))
    assert sink.tags() == {at: counts[:at].sum() for at in tagged}


@pytest.mark.filterwarnings("ignore:.*the rest of b was left out")
@pytest.mark.parametrize("is_endless", [False, True])
def test_several_inputs_and_outputs(is_endless):
    """The second input is still needed for as long as the first is delayed."""
    a, b = np.arange(40_000, dtype="f4"), np.arange(100_000, dtype="f4")
    wanted = compiled("ports")(a, b)
    sinks, ours = [Sink(each.dtype) for each in wanted], block("ports", buffer=0)
    inputs = [[source(a, [7]), (ours, 0)], [source(b, [20], is_endless), (ours, 1)]]
    run(*inputs, *([(ours, port), sink] for port, sink in enumerate(sinks)), most=1000)
    assert [len(each) for each in wanted] == [129_000, 43_000]
    for sink, each in zip(sinks, wanted, strict=True):
        np.testing.assert_array_equal(sink.items(), each)
    assert [sink.tags() for sink in sinks] == [{7: 9021, 20: 30}, {7: 3007, 20: 10}]


@pytest.mark.filterwarnings("ignore:.*was left out")
@pytest.mark.parametrize("endless", [0, 1])
def test_dynamic_rates_hold_back_an_endless_input(endless):
    items = np.arange(400_000, dtype="i4")
    ours, sink = block("uneven"), Sink("i4")
    run(*([source(items, repeat=port == endless), (ours, port)] for port in (0, 1)), [ours, sink])
    count = 400_000 if endless else 80_000
    wanted = np.stack([items[:count], np.resize(items[::5], count)], axis=1)
    np.testing.assert_array_equal(sink.items(), wanted.ravel())


def test_a_source_and_a_sink(capsys):
    run([block("source"), blocks.head(4, 3), block("sink")])
    assert capsys.readouterr().out.split() == ["0", "0", "0", "1", "2"]


def test_a_fault_ends_the_flowgraph_after_the_output_before_it(capfd):
    items = np.ones(100_000, "f4")
    items[70_000] = -1
    ours, sink = block("volume", buffer=0), Sink("f4")
    run([source(items, repeat=True), ours, sink])
    assert len(sink.items()) == 70_000
    assert isinstance(ours.error, millrace.RunError) and "a sample is negative" in str(ours.error)
    assert "a sample is negative" in "".join(capfd.readouterr())
    assert list(through(ours, items[:2]).items()) == [1001, 1] and ours.error is None


def test_each_block_and_each_run_has_its_own_state():
    stream, items = (
        millrace.compile("import dsp;" + PROGRAMS["volume"], device="host"),
        np.ones(2, "f4"),
    )
    stream.send("Volume.gain_to", 3)
    first, second = (millrace.gnuradio.block(stream) for _ in range(2))
    first.set_line(2, 0.5)
    first.set_digits([4, 2])
    feed, sinks = source(items), [Sink("f4"), Sink("f4")]
    top = run([feed, first, sinks[0]], [feed, second, sinks[1]])
    feed.rewind()
    top.start()
    wait(top)
    assert [list(sink.items()) for sink in sinks] == [[1044.5, 44.5] * 2, [1003, 3] * 2]
    assert list(stream(items)) == [1003, 3]


class Live:
    """A running flowgraph, whose input comes only when the test gives it."""

    def __init__(self, ours):
        self.feed = pdu.pdu_to_tagged_stream(gr.types.float_t)
        self.sink, self.top = Sink("f4"), gr.top_block()
        self.top.connect(self.feed, ours, self.sink)
        self.top.start()

    def output_for(self, sample):
        before = len(self.sink.items())
        self.feed.post(pmt.intern("pdus"), pmt.cons(pmt.PMT_NIL, pmt.init_f32vector(1, [sample])))
        for _ in polling("the sample's output", pause=0.001):
            if len(self.sink.items()) > before:
                return self.sink.items()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.top.stop()
        wait(self.top)


def test_a_live_stream_goes_on_through_setters_and_pauses():
    ours = block("volume")
    with Live(ours) as live:
        assert live.output_for(1) == 1001
        ours.set_gain_to(2)
        assert live.output_for(1) == 2
        live.top.lock()
        ours.send("Volume.line", 3, 1)
        live.top.unlock()
        assert live.output_for(1) == 4
        live.top.stop()
        wait(live.top)
        live.top.start()
        assert live.output_for(2) == 7


def test_setters_are_safe_beside_a_busy_flowgraph():
    ours, sink, top = block("volume", buffer=0), Sink("f4"), gr.top_block()
    top.connect(source(np.ones(1000, "f4"), repeat=True), blocks.head(4, 300_000), ours, sink)
    top.start(500)
    for step in range(300):
        ours.set_line(step + 1, -step)
    wait(top)
    assert len(sink.items()) == 300_000 and set(sink.items()[1:]) == {1}


def pair(key, value):
    return pmt.cons(pmt.intern(key), pmt.to_pmt(value))


@pytest.mark.parametrize(
    ("port", "message", "wanted"),
    [
        ("gain_to", pmt.from_double(2.5), 2.5),
        ("gain_to", pair("freq", 3), 3),
        ("Volume.gain_to", pair("value", "1e2"), 100),
        ("gain_to", pmt.to_pmt({"any": True}), 1),
        ("line", pmt.to_pmt((2, 0.5)), 2.5),
        ("line", pmt.list2(pmt.from_long(3), pmt.from_long(4)), 7),
        ("line", pmt.to_pmt({"start": 1, "slope": 4}), 5),
        ("set_digits", pmt.cons(pmt.PMT_NIL, pmt.init_f32vector(2, [4, 2])), 43),
        ("mute", pmt.intern("TEST"), 0),
        ("cmd", pair("Volume.gain_to", 6), 6),
        ("cmd", pmt.to_pmt({"gain_to": 2, "set_digits": [1.0, 0]}), 12),
    ],
)
def test_messages(port, message, wanted):
    ours = block("volume")
    ours.set_gain_to(1 + (wanted == 1))
    with Live(ours) as live:
        strobe = blocks.message_strobe(message, 1)
        live.top.lock()
        live.top.msg_connect(strobe, "strobe", ours, port)
        live.top.unlock()
        for _ in polling("the message to take effect", pause=0):
            if live.output_for(1) == wanted:
                break


def test_a_bad_message_is_reported_and_dropped(capfd):
    ours = block("volume")
    for port, message in [("cmd", pair("louder", 1)), ("cmd", pmt.PMT_T), ("line", pair("a", "b"))]:
        ours.post(pmt.intern(port), message)
    assert list(through(ours, np.ones(2, "f4")).items()) == [1001, 1]
    log = "".join(capfd.readouterr())
    assert log.count("dropped a message") == 3 and "no handler louder; it has gain_to" in log


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: millrace.gnuradio.block("radio.str"), "what millrace.compile gives, not str"),
        (lambda: block("radio", inputs="f8"), "cannot have samples of float64"),
        (lambda: block("radio", outputs=[]), "for each of 1 ports, not 0"),
        (lambda: block("radio", buffer=-1), "buffer must be a whole number"),
        (lambda: block("volume").set_gain_to(1, 2), "Volume.gain_to=1,2"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(millrace.InputError, match=message):
        call()


def test_a_block_lives_as_long_as_its_flowgraph():
    ours, sink, top = block("repeat"), Sink("i4"), gr.top_block()
    instance = weakref.ref(ours._instance)
    top.connect(source(np.array([2], "i4")), ours, sink)
    del ours
    gc.collect()
    block("repeat")
    gc.collect()
    top.start()
    wait(top)
    assert list(sink.items()) == [2, 2]
    del top
    for _ in polling("the block to be freed"):
        block("repeat")
        gc.collect()
        if instance() is None:
            break


def test_the_example_in_the_manual(capsys):
    (example,) = re.findall(
        r"```python\n(.*?)```", (SOURCES / "docs/gnuradio.md").read_text(), re.S
    )
    exec(example, {})
    assert example.endswith(f"# {capsys.readouterr().out}")


def test_the_companion(box):
    def node(name, kind, **parameters):
        return {"name": name, "id": kind, "parameters": parameters, "states": {"state": "enabled"}}

    box.write("volume.str", "import dsp;" + PROGRAMS["volume"])
    options = {"id": "flow", "generate_options": "no_gui", "run_options": "run"}
    flowgraph = {
        "options": {"parameters": options, "states": {}},
        "blocks": [
            node("gain", "variable", value="2"),
            node(
                "feed",
                "blocks_vector_source_x",
                type="short",
                vector="[8192, 16384]",
                repeat="False",
            ),
            node(
                "ours",
                "millrace_stream",
                source="volume.str",
                in_type="short",
                settings="{'gain_to': gain}",
            ),
            node("sink", "blocks_vector_sink_x", type="float"),
            node("button", "blocks_var_to_msg", target="0", msgname="mute"),
        ],
        "connections": [
            ["feed", "0", "ours", "0"],
            ["ours", "0", "sink", "0"],
            ["button", "msgout", "ours", "cmd"],
        ],
        "metadata": {"file_format": 1},
    }
    box.write("flow.grc", yaml.safe_dump(flowgraph))
    box.environment |= {"PYTHONPATH": str(PACKAGE), "HOME": str(box.folder)}
    folder = box.command(sys.executable, "-m", "millrace.gnuradio").stdout.decode().strip()
    box.command("grcc", "flow.grc", env={"GRC_BLOCKS_PATH": folder})
    script = """import sys, millrace
assert "gnuradio" not in sys.modules
import flow, pmt
top = flow.flow()
for gain in 2, 4:
    if gain != top.gain:
        top.set_gain(gain)
    top.feed.rewind()
    top.button.post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    top.run()
print(*top.sink.data())"""
    assert box.command(sys.executable, "-c", script).stdout.split() == [
        b"1000.5",
        b"1.0",
        b"1001.0",
        b"2.0",
    ]
