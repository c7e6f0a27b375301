"""Files of every format, as other programs write them. The interpreter shares the run time."""

import json
import math
import struct
import wave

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
        assert_close(floats(box, "--input", name), wanted, 2e-7)
        for data in [box.read(name), sox(box, *made, "-", *tone)]:
            assert_close(floats(box, "--input-format", kind, input=data), wanted, 2e-7)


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
    assert "like a WAV" in run_with(box, through("float"), input=whole).stderr


def test_sound_output_follows_the_input(box):
    sox(box, "-n", "-r", "8000", "-b", "16", "-c", "2", "in.wav", "synth", "1", "sine", "440")
    halve = through("float", "pop 4 push 2", "push(pop()); push(pop()); pop(); pop();")
    run_with(box, halve, "--input", "in.wav", "--output", "out.wav")
    with wave.open(str(box.folder / "out.wav")) as sound:
        assert sound.getparams()[:4] == (2, 2, 4000, 4000)
        frames = sound.readframes(4000)
    assert frames[4:8] == box.read("in.wav")[52:56]
    for kind in ["wav", "flac"]:
        piped = run_with(box, halve, "--input", "in.wav", "--output-format", kind).stdout
        assert_same(sox(box, "-t", kind, "-", "-t", "s16", "-", input=piped), frames)
        words = ["--input-format", kind, "--output-format", "s16"]
        assert_same(run_with(box, through("int"), *words, input=piped).stdout, frames)
    box.write("out.flac", "precious")
    run_with(box, halve, "--output", "out.flac", "--output-rate", "1M", status=2)
    assert box.read("out.flac") == b"precious"
    mix = through("float", "pop 2 push 1", "push(pop() + pop());")
    done = run_with(box, mix, "--input", "in.wav", "--output", "out.wav")
    assert "--output-channels" in done.stderr
    done = run_with(box, through("float", "pop 1 peek 2 push 1"), "--input", "in.wav")
    assert "takes for one" in done.stderr
    box.write("out.wav", "precious")
    assert "--output-rate" in run_with(box, halve, "--output", "out.wav", status=2).stderr
    assert box.read("out.wav") == b"precious"


def test_text_as_people_save_it(box):
    for text in [
        b"1.5 -2\t3e2,4",
        b"\xef\xbb\xbf1.5,-2\r\n\r\n300,4,,\r\n",
        b"# caf\xe9, 5\r1.5\r-2 # more\r+300\r4.\r",
        b'"1.5";"-2"\n3E+02;4\n',
        "1.5\t-2\r\n300\t4\r\n".encode("utf-16"),
    ]:
        box.write("in.CSV", text)
        assert floats(box, "--input", "in.CSV") == [1.5, -2, 300, 4]
    for text, kind, phrase in [
        ("time,level\n", "float", "line 1: expected a number or a # comment, not 'time'"),
        ("1\r\n\r\n1,5;2,5\r\n", "float", "line 3: commas separate numbers"),
        ('"1,5"', "float", "line 1: numbers need a decimal point"),
        ("3.0\n2.5\n", "int", "line 2: expected a whole number"),
        ("1,2\n#N/A,4\n", "float", "line 2: a cell holds the error 'N/A'"),
        ("\x01\x02", "float", "this is not text"),
    ]:
        box.write("in.txt", text)
        assert phrase in run_with(box, through(kind), "--input", "in.txt", status=1).stderr
    box.write("in.txt", "1\n2, ,3 # end")
    assert "line 2: empty cells" in run_with(box, through("int"), "--input", "in.txt").stderr
    values = pack("float", [0.1, -1e-20, math.inf, 3])
    run_with(box, through("complex"), "--output", "out.csv", input=values)
    assert box.read("out.csv") == b"0.100000001,-9.99999968e-21\ninf,3\n"


def test_sigmf(box):
    described = {"global": {"core:datatype": "ci16_le", "core:sample_rate": 96000}}
    box.write("in.sigmf-meta", b"\xef\xbb\xbf" + json.dumps(described).encode())
    box.write("in.sigmf-data", struct.pack("<4h", 16384, -8192, 0, 0))
    halve = through("complex", "pop 2 push 1", "push(pop()); pop();")
    run_with(box, halve, "--input", "in.sigmf-meta", "--output", "out.sigmf-data")
    assert box.items("float", "out.sigmf-data") == [0.5, -0.25]
    written = box.read_json("out.sigmf-meta")["global"]
    assert (written["core:datatype"], written["core:sample_rate"]) == ("cf32_le", 48000)
    box.write("in.sigmf-meta", '{"global": {"core:datatype": "cf64_be"}}')
    assert "cf64_be" in run_with(box, halve, "--input", "in.sigmf-data", status=1).stderr


def test_pad_and_repeat(box):
    sums = through("int", "pop 2 peek 4 push 1", "push(peek(3) + pop() + pop());")
    source = f"{sums} int->int pipeline Both {{ add Through(); add Through(); }}"
    box.write("in.bin", pack("int", range(1, 12)))
    box.write("in.txt", "1 2 3")
    for options, wanted, left in [([], [45], 7), (["--pad"], [45, 55, 30], 0)]:
        done = run_with(box, source, "--input", "in.bin", "--stats=stats.json", *options)
        assert unpack("int", done.stdout) == wanted
        assert box.stats()["items_unconsumed"] == left
    done = run_with(box, through("int"), "--input", "in.txt", "--repeat", "-i", "7")
    assert unpack("int", done.stdout) == [1, 2, 3, 1, 2, 3, 1]
    done = run_with(box, through("int"), "--repeat", input=b"", status=2)
    assert "cannot rewind standard input" in done.stderr


def test_the_compiler_sets_defaults(box):
    box.build(through("float"), "--input-format", "u8", "--output-format", "text")
    assert box.run(input=b"\x80").stdout == b"0.00390625\n"
    box.run("--input-format", "s8", "--output", "out.s8", input=b"\x05")
    assert box.read("out.s8") == b"\x05"
    words = ["--run", "--output", "fir.f32", "--", "--output", "out.txt"]
    done = box.compile(*words, input=pack("float", [2]))
    assert "--output names the executable" in done.stderr
    assert box.read("fir.f32")[:4] == b"\x7fELF"
    assert box.read("out.txt") == b"2\n"
