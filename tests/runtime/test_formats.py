"""Files of every format, as other programs write them. The interpreter shares the run time."""

from tests.support import pack, unpack


def through(kind, rates="pop 1 push 1", body="push(pop());"):
    return f"{kind}->{kind} filter Through {{ work {rates} {{ {body} }} }}"


def run_with(box, source, *options, **more):
    return box.interpret(*options, source=source, **more)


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
