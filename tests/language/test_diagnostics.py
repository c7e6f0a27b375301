"""The look of messages, the habits of strc's users, and the stated limits."""

import re

import pytest

from tests.support import COPY, MILLRACE, cases, pack
from tests.support.sandbox import read_until

WORK = "void->void filter Top { work { %s } }"

LIMITS = {
    "expression_nesting": (WORK % f"println({'(' * 20000}1{')' * 20000});", "nest"),
    "expression_chain": (WORK % f"println(iter(){' + 1' * 20000});", "nest"),
    "block_nesting": (WORK % ("{" * 20000 + "}" * 20000), "nest"),
    "dimensions": (WORK % f"int{'[1]' * 17} a;", "16"),
    "streams": (
        """void->void pipeline Top {
            add void->int filter { work push 1 { push(1); } }
            for (int i = 0; i < 200001; i++) add Identity<int>;
        }""",
        "limit of 200000",
    ),
    "memory": (
        """void->void pipeline Top { for (int i = 0; i < 99; i++) add Large(); }
        void->void filter Large { int[60000000] table; work { println(table[iter()]); } }""",
        "limit of 1024 MB",
    ),
    "data": (
        """void->void pipeline Top { add Large(1); add Large(2); }
        void->void filter Large(int last) {
            int[40000000] table;
            init { table[39999999] = last; }
            work { println(table[iter()]); }
        }""",
        "limit of 67108864 values",
    ),
    "steps": ("void->void pipeline Top { while (true) {} }", "limit of 1000000000 steps"),
    "inlining": (
        "void->void filter Top { int n; void f0() { n++; }"
        + "".join(f"void f{i + 1}() {{ f{i}(); f{i}(); }}" for i in range(40))
        + "work { f40(); println(n); } }",
        "limit of",
    ),
}


def test_range_is_underlined(box):
    box.write("program.str", "void->void filter Top {\n\twork { /* \xe9 */ print(absent); }\n}")
    assert box.compile(status=1).stderr.splitlines()[2] == "\t" + " " * 21 + "^~~~~~"


@pytest.mark.parametrize("refusal, is_coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(box, terminal, refusal, is_coloured):
    box.write("program.str", WORK % "print(absent);")
    env = {"TERM": "xterm", "NO_COLOR": refusal}
    assert box.start(MILLRACE, "program.str", env=env, stderr=terminal.device).wait() == 1
    assert (b"\033[1;31merror:" in read_until(terminal.screen, b"error:")) == is_coloured


def test_strc_habits(box):
    box.write("program.str", COPY)
    box.write("in.bin", pack("int", range(20)))
    box.millrace("-O1", "-i10", "--output", "copy", "program.str")
    box.command("./copy")
    assert box.read("out.bin") == pack("int", range(1, 11))
    box.millrace("-library", "--iterations", "2", "program.str")
    assert box.read("out.bin") == pack("int", [1, 2])
    for words, advice in [
        (["--smp", "4"], "--device cpu"),
        (["-cluster", "2"], "--device cpu"),
        (["--raw=4"], "--device cpu"),
        (["--fusion"], "-O2"),
        (["--printreps"], "--dump-graph"),
    ]:
        assert advice in box.millrace(*words, "program.str", status=2).stderr


@pytest.mark.parametrize("source, phrase", cases(LIMITS, ["steps"]))
def test_limit(box, source, phrase):
    stderr = box.compile(source=source, status=1).stderr
    assert re.search(rf"^program.str:\d+:\d+: error: .*{phrase}", stderr)
