"""The look of messages, the habits of strc's users, and the stated limits."""

import os
import pty
import subprocess

from support import COPY, MILLRACE, Case, pack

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


class Diagnostics(Case):
    def test_range_is_underlined(self):
        self.write(
            "program.str", "void->void filter Top {\n\twork { /* \xe9 */ print(absent); }\n}"
        )
        lines = self.command(MILLRACE, "program.str", status=1).stderr.splitlines()
        self.assertEqual(lines[2], "\t" + " " * 21 + "^~~~~~")

    def test_colour_on_a_terminal(self):
        self.write("program.str", WORK % "print(absent);")
        for refusal, is_coloured in [("", True), ("1", False)]:
            ours, theirs = pty.openpty()
            subprocess.run(
                [MILLRACE, "program.str"],
                cwd=self.folder,
                stderr=theirs,
                env=os.environ | {"TERM": "xterm", "NO_COLOR": refusal},
                check=False,
            )
            shown = os.read(ours, 4096)
            os.close(ours)
            os.close(theirs)
            self.assertIn(b"error:", shown)
            self.assertEqual(b"\033[1;31merror:" in shown, is_coloured)

    def test_strc_habits(self):
        self.write("program.str", COPY)
        self.write("in.bin", pack("int", range(20)))
        self.command(MILLRACE, "-O1", "-i10", "--output", "copy", "program.str")
        self.command("./copy")
        self.assertEqual(self.read("out.bin"), pack("int", range(1, 11)))
        self.command(MILLRACE, "-library", "--iterations", "2", "program.str")
        self.assertEqual(self.read("out.bin"), pack("int", [1, 2]))
        for words, advice in [
            (["--smp", "4"], "--device cpu"),
            (["-cluster", "2"], "--device cpu"),
            (["--raw=4"], "--device cpu"),
            (["--fusion"], "-O2"),
            (["--printreps"], "--dump-graph"),
        ]:
            self.assertIn(advice, self.command(MILLRACE, *words, "program.str", status=2).stderr)

    def check_limit(self, source, phrase):
        self.write("program.str", source)
        stderr = self.command(MILLRACE, "program.str", status=1).stderr
        self.assertRegex(stderr, rf"^program.str:\d+:\d+: error: .*{phrase}")


for limit_name, limit in LIMITS.items():
    setattr(Diagnostics, f"test_limit_{limit_name}", lambda self, a=limit: self.check_limit(*a))
