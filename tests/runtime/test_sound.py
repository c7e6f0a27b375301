"""Sound files and raw samples, as recorders and other programs write them."""

import gzip
import math
import struct
import wave

import numpy as np
import pytest

from tests.support import pack, unpack
from tests.support.compare import assert_close, assert_same


def through(kind, rates="pop 1 push 1", body="push(pop());"):
    return f"{kind}->{kind} filter Through {{ work {rates} {{ {body} }} }}"


def run_with(box, source, *options, **more):
    return box.interpret(*options, source=source, **more)


def floats(box, *options, kind="float", **more):
    return unpack("float", run_with(box, through(kind), *options, **more).stdout)


def sox(box, *words, **more):
    return box.command("sox", "-R", "-D", *words, **more).stdout


def test_integers_are_scaled(box):
    for name, data, wanted in [
        ("a.S16", struct.pack("<3h", -32768, 1, 16384), [-1, 2**-15, 0.5]),
        ("a.s32", struct.pack("<2i", -(2**31), 2**30), [-1, 0.5]),
        ("a.cs8", struct.pack("2b", -128, 32), [-1, 0.25]),
        ("a.Cu8", bytes([0, 255]), [-127.5 / 128, 127.5 / 128]),
        ("a.cfile", pack("float", [3.5, -1]), [3.5, -1]),
    ]:
        box.write(name, data)
        assert floats(box, "--input", name) == wanted
        run_with(box, through("float"), "--input", name, "--output", "b" + name)
        assert box.read("b" + name) == data
    assert floats(box, "--input", "a.cs8", kind="complex") == [-1, 0.25]
    done = run_with(box, through("int"), "--input", "a.Cu8", "--output-format", "f32")
    assert unpack("float", done.stdout) == [0, 255]


def test_output_rounds_and_clips(box):
    values = pack("float", [1, -2, 0.49 / 128, 0.51 / 128, math.nan])
    words = ["--output-format", "s8", "--stats=stats.json"]
    done = run_with(box, through("float"), *words, input=values)
    assert struct.unpack("5b", done.stdout) == (127, -128, 0, 1, 0)
    assert box.stats()["clipped"] == 2


def test_sound_from_files_and_pipes(box):
    encodings = [["-b", bits] for bits in ["8", "16", "24", "32"]] + [["-e", "float"]]
    cases = [("wav", encoding, channels) for encoding in encodings for channels in "12"]
    for kind, encoding, channels in [*cases, ("flac", ["-b", "16"], "2"), ("aiff", [], "1")]:
        made = ["-n", "-r", "8000", "-c", channels, *encoding, "-t", kind]
        tone = ["synth", "2.5", "sine", "440", "sine", "100", "vol", "0.7"]
        name = f"in.{kind.upper()}"
        sox(box, *made, name, *tone)
        wanted = unpack("float", sox(box, "-t", kind, name, "-t", "f32", "-"))
        assert_close(floats(box, "--input", name), wanted, 0, 2e-7)
        for data in [box.read(name), sox(box, *made, "-", *tone)]:
            assert_close(floats(box, "--input-format", kind, input=data), wanted, 0, 2e-7)


def test_bad_sound_names_the_cause(box):
    sox(box, "-n", "-r", "8000", "-b", "16", "-c", "1", "in.wav", "synth", "1", "sine", "440")
    whole = box.read("in.wav")
    for data, kind, phrase in [
        (whole[:5044], "float", "truncated after 2500 frames"),
        (whole[:30], "float", "header is truncated"),
        (b"1,2,3\n" * 50, "float", "not a sound file"),
        (whole, "complex", "has 1 channel, but"),
    ]:
        box.write("bad.wav", data)
        for options in [["--input", "bad.wav"], ["--input-format", "wav"]]:
            done = run_with(box, through(kind), *options, input=data, status=1)
            assert phrase in done.stderr
            assert len(done.stdout) == 10000 * ("frames" in phrase)
    assert "like a WAV" in run_with(box, through("float"), input=whole, status=1).stderr


def test_sound_output_follows_the_input(box):
    sox(box, "-n", "-r", "8000", "-b", "16", "-c", "2", "in.wav", "synth", "1", "sine", "440")
    halve = through("float", "pop 4 push 2", "push(pop()); push(pop()); pop(); pop();")
    stereo = ["--input", "in.wav", "--channels", "interleaved"]
    run_with(box, halve, *stereo, "--output", "out.wav")
    with wave.open(str(box.folder / "out.wav")) as sound:
        assert sound.getparams()[:4] == (2, 2, 4000, 4000)
        frames = sound.readframes(4000)
    assert frames[4:8] == box.read("in.wav")[52:56]
    for kind in ["wav", "flac"]:
        piped = run_with(box, halve, *stereo, "--output-format", kind).stdout
        assert_same(sox(box, "-t", kind, "-", "-t", "s16", "-", input=piped), frames)
        words = ["--input-format", kind, "--output-format", "s16"]
        assert_same(run_with(box, through("int"), *words, input=piped).stdout, frames)
    box.write("out.flac", "precious")
    run_with(box, halve, "--output", "out.flac", "--output-rate", "1M", status=2)
    assert box.read("out.flac") == b"precious"
    mix = through("float", "pop 2 push 1", "push(pop() + pop());")
    done = run_with(box, mix, "--input", "in.wav", "--output", "out.wav")
    assert "--output-channels" in done.stderr
    done = run_with(box, through("float", "pop 1 peek 2 push 1"), *stereo)
    assert "takes for one" in done.stderr
    box.write("out.wav", "precious")
    assert "--output-rate" in run_with(box, halve, "--output", "out.wav", status=2).stderr
    assert box.read("out.wav") == b"precious"


def wav(data, claimed=None, before=b"", after=b"", channels=1, bits=16):
    """`claimed` stands in for the length of the samples, here and in that of the whole."""
    size, frame = len(data) if claimed is None else claimed, channels * bits // 8
    form = b"fmt " + struct.pack("<IHHIIHH", 16, 1, channels, 8000, 8000 * frame, frame, bits)
    head = b"WAVE" + before + form + b"data" + struct.pack("<I", size % 2**32)
    return (
        b"RIFF" + struct.pack("<I", (len(head) + size + len(after)) % 2**32) + head + data + after
    )


def both_ways(box, name, data, kind="int", **more):
    """The runs that read it as a file and from a pipe."""
    box.write(name, data)
    for options in [["--input", name], ["--input-format", name.split(".")[1]]]:
        yield run_with(box, through(kind), *options, input=data, **more)


def encoded(box, kind, seconds=1, rate=48000):
    """A tone that swells into noise, so that a variable bit rate does vary."""
    times = np.arange(int(seconds * rate))
    noise = np.random.default_rng(1).uniform(-0.2, 0.2, len(times)) * (times > len(times) / 2)
    signal = (0.5 * np.sin(times / 20) + noise).astype("f4")
    words = ["--output", f"made.{kind}", "--output-rate", rate]
    run_with(box, through("float"), *words, input=signal.tobytes())
    return box.read(f"made.{kind}"), signal


RAMP = np.arange(-4000, 4000, dtype="<i2")
LIST = b"LIST" + struct.pack("<I", 4) + b"INFO"


@pytest.mark.parametrize("code", ["i2", "i4", "i8", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_every_coding_of_samples(box, code):
    values = np.arange(-19, 19) / 32
    bits = 8 * int(code[1])
    scaled = {"f": values, "i": values * 2 ** (bits - 1), "u": (values + 1) * 2 ** (bits - 1)}
    for order, prefix, suffix in [("<", "", ""), (">", "c", "be")]:
        name = f"{prefix}{code[0].replace('i', 's')}{bits}{suffix}"
        data = scaled[code[0]].astype(order + code).tobytes()
        assert floats(box, "--input-format", name, input=data) == list(values)
        words = ["--output-format", name]
        assert run_with(box, through("float"), *words, input=pack("float", values)).stdout == data


def test_extremes_of_wide_samples(box):
    values = pack("float", [2, -2, 1e-7, 70000])
    done = run_with(box, through("float"), "--output-format", "s24", input=values)
    assert done.stdout.hex(" ", 3) == "ffff7f 000080 010000 ffff7f"
    done = run_with(box, through("float"), "--output-format", "f16", input=values)
    assert list(np.frombuffer(done.stdout, "f2")) == [2, -2, np.float16(1e-7), math.inf]
    done = run_with(
        box, through("int"), "--input-format", "s64", input=struct.pack("2q", -3, 2**40)
    )
    assert unpack("int", done.stdout) == [-3, 2**31 - 1]
    assert "1 sample of standard input was clipped" in done.stderr


def test_extensions_of_radio_tools(box):
    for names, data in [
        ("sc16 c16 complex32s", struct.pack("<2h", 16384, -8192)),
        ("sc8 complex16s", struct.pack("2b", 64, -32)),
        ("fc32 complex", pack("float", [0.5, -0.25])),
        ("cf64", struct.pack("<2d", 0.5, -0.25)),
    ]:
        for name in names.split():
            box.write(f"a.{name}", data)
            assert floats(box, "--input", f"a.{name}", kind="complex") == [0.5, -0.25]
    box.write("a.complex16u", bytes([0, 255]))
    assert floats(box, "--input", "a.complex16u", kind="complex") == [-127.5 / 128, 127.5 / 128]


def test_known_formats_are_not_taken_for_raw(box):
    for name in ["a.M4A", "a.mat", "a.csv.gz"]:
        box.write(name, bytes(8))
        for option in ["--input", "--output"]:
            assert "is named like" in run_with(box, through("float"), option, name, status=2).stderr
        assert floats(box, "--input", name, "--input-format", "f32") == [0, 0]
    assert floats(box, input=b"333?" * 5000) == pytest.approx([0.7] * 5000)
    for data, phrase in [
        (gzip.compress(bytes(100)), "gzip"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"0.5\n0.25\n-1\n", "--input-format text"),
    ]:
        box.write("a.dat", data)
        for options in [["--input", "a.dat"], []]:
            done = run_with(box, through("float"), *options, input=data, status=1)
            assert phrase in done.stderr
            assert not done.stdout
        done = run_with(box, through("int"), "--input-format", "raw", input=data)
        assert done.stdout == data[: len(data) // 4 * 4]
    box.write("take", wav(RAMP.tobytes()))
    assert unpack("int", run_with(box, through("int"), "--input", "take").stdout) == list(RAMP)
    box.write("a.wav", b"\0\0\0\x18ftypM4A " + bytes(99))
    assert "MPEG-4" in run_with(box, through("int"), "--input", "a.wav", status=1).stderr


def test_lengths_that_a_recorder_left(box):
    for claimed in [0, 4001, 0x7FFFF000, 0xFFFFFFFF]:
        for done in both_ways(box, "a.wav", wav(RAMP.tobytes(), claimed)):
            assert unpack("int", done.stdout) == list(RAMP)
            assert ("past the length" in done.stderr) == (claimed == 4001)
    spelling = b"LIST\x02\0\0\0..more" + RAMP.tobytes()
    for done in both_ways(box, "a.wav", wav(spelling, 0)):
        assert len(done.stdout) == 2 * len(spelling)


def test_what_surrounds_the_samples_is_no_sound(box):
    samples = RAMP.tobytes()
    for data, wanted in [
        (wav(samples, before=b"bext\x03\0\0\0abc\0", after=LIST), list(RAMP)),
        (wav(samples, after=LIST)[:-2], list(RAMP)),
        (wav(samples) + LIST + b"TAG" + bytes(125), list(RAMP)),
        (wav(samples) + bytes(468), list(RAMP)),
        (wav(b"\x80\x81\x7f", bits=8, after=b"\0" + LIST), [0, 1, -1]),
        (wav(b"\x80\x81\x7f", bits=8, after=LIST), [0, 1, -1]),
        (wav(samples[:66], before=b"note\x01\0\0\0x"), list(RAMP[:33])),
        (wav(b"", after=LIST), []),
    ]:
        for done in both_ways(box, "a.wav", data):
            assert (unpack("int", done.stdout), done.stderr) == (wanted, "")
    for done in both_ways(box, "a.wav", 2 * wav(samples), status=1):
        assert "joined to another file" in done.stderr


def test_limits_of_a_header(box):
    for data, phrase in [
        (wav(b"", before=b"JUNK\0\0\0\0" * 5000), "more than 4096 chunks"),
        (wav(b"", channels=2000), "2000 channels"),
    ]:
        for done in both_ways(box, "a.wav", data, status=1):
            assert phrase in done.stderr
    data = wav(b"", before=b"JUNK\0\0\0\x10")
    done = run_with(box, through("int"), "--input-format", "wav", input=data, status=1)
    assert "more than 32 MB" in done.stderr


@pytest.mark.parametrize(
    "kind", ["w64", "aiff", "aifc", "au", "caf", "flac", "ogg", "sph", "wav -e ima-adpcm"]
)
def test_truncation_is_an_error(box, kind):
    kind, *encoding = kind.split()
    made = ["-n", "-r", "8000", *(encoding or ["-b", "16"] * (kind != "ogg")), f"in.{kind}"]
    sox(box, *made, "synth", "4", "whitenoise", "vol", "0.5")
    wanted = unpack("float", sox(box, f"in.{kind}", "-t", "f32", "-"))
    whole = box.read(f"in.{kind}")
    for done in both_ways(box, f"a.{kind}", whole, "float"):
        assert_close(unpack("float", done.stdout), wanted, 0, 1e-4)
    for done in both_ways(box, f"a.{kind}", whole[: len(whole) * 3 // 4], "float", status=1):
        assert "truncated" in done.stderr


@pytest.mark.parametrize("kind", ["mp3", "opus", "ogg"])
def test_lossy_sound_is_whole_or_refused(box, kind):
    data, signal = encoded(box, kind, seconds=2)
    for done in both_ways(box, f"a.{kind}", data):
        samples = np.frombuffer(done.stdout, "i4")
        assert len(samples) == len(signal)
        assert abs(samples[4000:40000] / 32768 - signal[4000:40000]).max() < 0.05
    for done in both_ways(box, f"a.{kind}", 2 * data):
        assert 0 <= len(done.stdout) // 4 - 2 * len(signal) <= 8000 * (kind == "mp3")
    middle = len(data) * 3 // 4
    for bad, phrase in [
        (data[:middle], "truncated"),
        (data[:middle] + bytes(1500) + data[middle + 1500 :], "damaged"),
        (data + encoded(box, kind, rate=24000)[0], "in another format"),
    ]:
        for done in both_ways(box, f"a.{kind}", bad, status=1):
            assert phrase in done.stderr


def test_mp3_that_states_no_length(box):
    data, signal = encoded(box, "mp3")
    frames = data[data.index(b"\xff\xfb", 4) :]
    assert b"Xing" not in frames
    for done in both_ways(box, "a.mp3", frames):
        assert len(signal) <= len(done.stdout) // 4 <= len(signal) + 3 * 1152


def test_flac_with_a_stale_length(box):
    data, signal = encoded(box, "flac")
    for done in both_ways(box, "a.flac", data[:22] + struct.pack(">I", 5000) + data[26:]):
        assert len(done.stdout) == 4 * len(signal)
        assert "past the length" in done.stderr


def test_sound_repeats(box):
    for kind in ["wav", "flac", "mp3", "ogg"]:
        encoded(box, kind, seconds=0.1)
        once = floats(box, "--input", f"made.{kind}")
        assert floats(box, "--input", f"made.{kind}", "--repeat", "-i", 3 * len(once)) == 3 * once


def described(box, name):
    return [box.command("soxi", flag, name).stdout.strip().decode() for flag in ["-b", "-e"]]


@pytest.mark.parametrize(
    "encoding", ["-b 8", "-b 24", "-b 32", "-e float -b 64", "-e u-law", "-e a-law"]
)
def test_depth_and_encoding_are_kept(box, encoding):
    sox(box, "-n", "-r", "8000", *encoding.split(), "in.wav", "synth", "1001s", "sine", "44")
    wanted = unpack("float", sox(box, "in.wav", "-t", "f32", "-"))
    for kind in ["float"] if "float" in encoding else ["float", "int"]:
        for name in ["out.wav", "out.rf64", "out.au"]:
            run_with(box, through(kind), "--input", "in.wav", "--output", name)
            assert_close(floats(box, "--input", name), wanted, 0, 2e-7)
            assert_close(
                unpack("float", sox(box, *["-t", "wav"] * ("rf" in name), name, "-t", "f32", "-")),
                wanted,
                0,
                2e-7,
            )
        assert described(box, "out.wav") == described(box, "in.wav")
        assert described(box, "out.au")[0] == described(box, "in.wav")[0]
        assert box.read("out.rf64")[:4] == b"RF64"


def test_output_encoding(box):
    loud = pack("float", [0.5, 3, -3])
    words = [through("float"), "--output-rate", "8000", "--output"]
    assert "2 samples of a.wav were clipped" in run_with(box, *words, "a.wav", input=loud).stderr
    assert not run_with(box, *words, "a.wav", "--output-encoding", "f32", input=loud).stderr
    assert floats(box, "--input", "a.wav") == [0.5, 3, -3]
    assert "gets 24 bits" in run_with(box, *words, "a.flac", "--input", "a.wav").stderr
    for name in ["a.flac", "a.ogg", "a.f32"]:
        given = words if name != "a.f32" else [words[0], "--output"]
        done = run_with(box, *given, name, "--output-encoding", "f32", status=2)
        assert "--output-encoding" in done.stderr
    box.build(through("int"), "--output-encoding", "f32", "--output-rate", "8000")
    box.run("--output", "a.wav", input=pack("int", [16384]))
    assert floats(box, "--input", "a.wav") == [0.5]
    assert box.run(input=pack("int", [7])).stdout == pack("int", [7])
