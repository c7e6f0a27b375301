"""Inputs with several channels, and programs that are built for an input's rate."""

import io
import signal
import struct
import subprocess
import wave

import pytest

from tests.support import MILLRACE, pack, unpack
from tests.support.sandbox import read_until

# A window, and state that never fades.
SUMS = """
int->int pipeline Top {
    add Gain();
    add int->int filter { work peek 2 pop 1 push 1 { push(peek(1) - pop()); } }
    add int->int filter { int sum; work pop 1 push 1 { sum += pop(); push(sum); } }
}
int->int filter Gain {
    int gain = 1;
    handler set(int value) { gain = value; }
    work pop 1 push 1 { push(gain * pop()); }
}
"""
LEFT, RIGHT = [0, 1, 2, 3], [10, 30, 50, 70]


def frames(*channels):
    return [sample for frame in zip(*channels, strict=True) for sample in frame]


def wav(*channels, rate=8000):
    data, samples = io.BytesIO(), frames(*channels)
    with wave.open(data, "wb") as sound:
        sound.setparams((len(channels), 2, rate, 0, "NONE", ""))
        sound.writeframes(struct.pack(f"<{len(samples)}h", *samples))
    return data.getvalue()


def contents(data):
    """Its channels, rate and samples, however the header is laid out."""
    layout = data.index(b"fmt ") + 10
    return struct.unpack_from("<HI", data, layout), data[data.index(b"data") + 4 :]


def a_filter(members):
    return f"int->int filter Top {{ {members} }}"


def interpret(box, source, *words, channels=(LEFT, RIGHT), **options):
    box.write("in.wav", wav(*channels))
    return box.interpret("--input", "in.wav", *words, source=source, **options)


def test_a_mono_program_runs_on_each_channel_apart(box):
    """The input is longer than the blocks that the runs are given."""
    channels = [[(i * step) % 1001 for i in range(100000)] for step in (1, 7, 300)]
    want = frames(*(channel[1:] for channel in channels))
    assert unpack("int", interpret(box, SUMS, channels=channels).stdout) == want
    box.build(SUMS)
    words = ["--input", "in.wav", "--output", "out.wav", "--stats=stats.json"]
    box.run(*words, "--device", box.device)
    assert box.launches() > 0
    assert contents(box.read("out.wav")) == contents(wav(*(c[1:] for c in channels)))
    done = box.run("--input-format", "wav", "--device", "host", input=box.read("in.wav"))
    assert (unpack("int", done.stdout), done.stderr) == (want, "")
    box.write("in.wav", wav(LEFT, RIGHT))
    for words, want in [
        (["-i", "2"], frames([1, 2], [20, 40])),
        (["--pad"], frames([1, 2, 3, 0], [20, 40, 60, -10])),
        (["--repeat", "-i", "5"], frames([1, 2, 3, 0, 1], [20, 40, 60, 0, 20])),
        (["--send", "Gain.set=2"], frames([2, 4, 6], [40, 80, 120])),
        (["--channels", "mix"], [16 - 5, 26 - 5, 36 - 5]),
        (["--channels", "interleaved"], frames(LEFT, RIGHT)[1:]),
    ]:
        done = box.run("--input", "in.wav", "--device", "host", *words)
        assert unpack("int", done.stdout) == want, words


def test_channels_from_a_live_pipe(box):
    box.write("program.str", SUMS)
    words = ["--interpret", "--input-format", "wav", "--control", "calls"]
    process = box.start(MILLRACE, "program.str", *words, stdout=subprocess.PIPE)
    data = wav(LEFT, RIGHT)
    process.send(data[:40] + struct.pack("<I", 0x7FFFF000) + data[44:-8])
    assert unpack("int", read_until(process.stdout, 8)) == [1, 20]
    box.write("calls", "Gain.set=2\nGain.sat=1\n")
    process.send(data[-8:-4])
    assert unpack("int", read_until(process.stdout, 8)) == [4, 90]
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert process.finish().count("no handler 'sat'") == 1


@pytest.mark.parametrize(
    "members, want",
    [
        ("work pop 1 push 1 { push(-pop()); }", [0, -10, -1, -30, -2, -50, -3, -70]),
        ("work pop 1 push 1 { push(pop() + iter()); }", [0, 10, 2, 31, 4, 52, 6, 73]),
        ("work pop 2 push 1 { push(pop() + pop()); }", [10, 31, 52, 73]),
        (
            "work pop 1 push 2 { push(pop()); push(-1); }",
            frames(LEFT, RIGHT, [-1] * 4, [-1] * 4),
        ),
    ],
    ids=["no_state", "counter", "frames", "upsampler"],
)
def test_the_first_filter_decides(box, members, want):
    assert unpack("int", interpret(box, a_filter(members)).stdout) == want


def test_splitters_decide_by_their_cycle(box):
    count = "add int->int filter { work pop N push 1 { pop(N); push(iter()); } }"
    count = count.replace("pop(N);", "for (int i = 0; i < N; i++) pop();")
    for split, pops, want in [
        ("roundrobin", 1, [0, 0, 1, 1, 2, 2, 3, 3]),
        ("duplicate", 1, [n for n in range(4) for _ in range(4)]),
        ("duplicate", 2, [0, 0, 1, 1, 2, 2, 3, 3]),
    ]:
        branch = count.replace("N", str(pops))
        source = f"int->int splitjoin Top {{ split {split}; {branch} {branch} join roundrobin; }}"
        assert unpack("int", interpret(box, source).stdout) == want


def test_what_is_ambiguous_is_refused(box):
    source = a_filter("work pop 4 push 1 { push(pop() + pop() + pop() + pop()); }")
    assert "--channels each" in interpret(box, source, status=2).stderr
    assert unpack("int", interpret(box, source, "--channels", "each").stdout) == [6, 160]
    words = ["--output", "out.wav", "--output-channels", "1"]
    assert "--channels mix" in interpret(box, SUMS, *words, status=2).stderr
    interpret(box, SUMS, "--output", "out.wav", "--channels", "mix")
    assert contents(box.read("out.wav")) == contents(wav([11, 21, 31]))


def test_channels_with_dynamic_rates_prints_and_faults(box):
    source = a_filter("work pop 1 push * { int x = pop(); if (x > 1) push(x); }")
    done = interpret(box, source)
    assert unpack("int", done.stdout) == frames([2, 3, 0, 0], RIGHT)
    assert "differ in length" in done.stderr
    done = interpret(box, "int->void filter Top { work pop 1 { println(pop() + iter()); } }")
    assert list(map(int, done.stdout.split())) == [0, 10, 2, 31, 4, 52, 6, 73]
    source = a_filter("work pop 1 push 1 { push(iter() + 100 / (50 - pop())); }")
    done = interpret(box, source, status=1)
    assert unpack("int", done.stdout) == [2, 2, 3, 6]
    assert "division by zero" in done.stderr and "channel 2" in done.stderr


def test_a_mono_input_goes_to_every_run(box):
    source = """void->int pipeline Top {
        add splitjoin {
            split roundrobin(0);
            add FileReader<int>("in.wav");
            add FileReader<int>("gain.bin");
            join roundrobin;
        }
        add int->int filter { work pop 2 push 1 { push(pop() * pop()); } }
    }"""
    box.write("in.wav", wav(LEFT, RIGHT))
    box.write("gain.bin", pack("int", [1, 2, 3, 4]))
    done = box.interpret(source=source)
    assert (unpack("int", done.stdout), done.stderr) == ([0, 10, 2, 60, 6, 150, 12, 280], "")


def test_parameters_from_the_input(box):
    source = """int->int filter Top(float rate, int channels) {
        work pop 1 push 1 { push(pop() + (int)rate + channels * iter()); }
    }"""
    words = ["-D", "rate=@rate", "-D", "channels=@channels"]
    want = [8000 + 2 * i + x for i, x in enumerate(frames(LEFT, RIGHT))]
    assert unpack("int", interpret(box, source, *words).stdout) == want
    with (box.folder / "in.wav").open("rb") as file:
        done = box.interpret(*words, "--", "--input-format", "wav", stdin=file)
    assert unpack("int", done.stdout) == want
    assert "cannot be a pipe" in box.interpret(*words, input=b"", status=2).stderr
    box.write("in.bin", b"")
    assert "--input-rate" in box.compile(*words, "--input", "in.bin", status=2).stderr
    box.build(source, *words, "--input", "in.wav")
    assert unpack("int", box.run("--input", "in.wav").stdout) == want
    box.write("fast.wav", wav(LEFT, RIGHT, rate=44100))
    box.write("mono.wav", wav(LEFT))
    assert "44100 Hz" in box.run("--input", "fast.wav", status=1).stderr
    assert "1 channel," in box.run("--input", "mono.wav", status=1).stderr
    assert "@rate" in box.run("--input", "fast.wav", "--input-rate", "44100", status=2).stderr
    assert "@channels" in box.run("--input", "in.wav", "--channels", "each", status=2).stderr


def test_a_rate_that_contradicts_the_file(box):
    assert "8000 Hz" in interpret(box, SUMS, "--input-rate", "48k", status=1).stderr
    assert interpret(box, SUMS, "--input-rate", "8k").stderr == ""


@pytest.mark.parametrize(
    ("streams", "rate"),
    [
        ("add Resampler(44100, 32000);", 32000),
        ("add splitjoin { split roundrobin; add Thin(); add Thin(); join roundrobin; }", 29400),
    ],
)
def test_a_declared_average_gives_the_rate_of_the_output(box, streams, rate):
    source = f"""import dsp;
    float->float pipeline Top {{ {streams} }}
    float->float filter Thin {{
        work pop [1, 1.5, 2] push 1 {{ push(pop()); if (iter() % 2 == 1) pop(); }}
    }}"""
    box.command("sox", "-n", "-r", "44100", "-c", "2", "-b", "16", "in.wav", "trim", "0", "0.1")
    box.compile("--run", "--top", "Top", "--input", "in.wav", "--output", "out.wav", source=source)
    with wave.open(str(box.folder / "out.wav")) as sound:
        assert (sound.getframerate(), sound.getnchannels()) == (rate, 2)


def test_a_rate_that_contradicts_the_source(box):
    source = 'void->float pipeline Top(int rate) { add FileReader<float>("-", "raw", rate); }'
    box.command("sox", "-n", "-r", "8000", "in.wav", "trim", "0", "0.001")
    assert box.interpret("-Drate=8000", "--input", "in.wav", source=source).stdout == bytes(32)
    refused = box.interpret("-Drate=48000", "--input", "in.wav", status=1).stderr
    assert "has a rate of 8000 Hz, but the program was built for 48000 Hz" in refused
