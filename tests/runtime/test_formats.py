"""Files of every format, as other programs write them. The interpreter shares the run time."""

import json
import math
import struct

from tests.support import pack, unpack


def through(kind, rates="pop 1 push 1", body="push(pop());"):
    return f"{kind}->{kind} filter Through {{ work {rates} {{ {body} }} }}"


def run_with(box, source, *options, **more):
    return box.interpret(*options, source=source, **more)


def floats(box, *options, kind="float", **more):
    return unpack("float", run_with(box, through(kind), *options, **more).stdout)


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
    box.compile("--run", "--", "--output", "out.txt", input=pack("float", [2]))
    assert box.read("out.txt") == b"2\n"
