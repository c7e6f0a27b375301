"""What the tests of several devices and of several ranks share."""

import random

from support import MILLRACE, SOURCES, Case, pack

# Peeking, prework, a counter, a ring buffer, and rates that divide no length evenly.
RANGES = """
void->void pipeline Ranges {
    add FileReader<KIND>("in.bin");
    add KIND->KIND filter {
        prework pop 2 peek 3 push 5 { for (int i = 0; i < 5; i++) push(peek(i % 3)); pop(); pop(); }
        work pop 3 peek 11 push 2 { push(peek(10) * 3 - peek(4)); push(pop() + pop() * pop()); }
    }
    add KIND->KIND splitjoin {
        split duplicate;
        add KIND->KIND filter {
            int count;
            work pop 1 push 1 { count = (count + 1) % 77; push(pop() * count); }
        }
        add KIND->KIND filter {
            KIND[9] ring;
            int place;
            init { ring[4] = 17; }
            work pop 1 push 1 { push(ring[place]); ring[place] = pop(); place = (place + 1) % 9; }
        }
        join roundrobin(2, 2);
    }
    MIDDLE
    add KIND->KIND filter {
        work pop 5 peek 40 push 3 {
            for (int i = 0; i < 3; i++) push(peek(39 - i) - peek(i) * 5);
            for (int i = 0; i < 5; i++) pop();
        }
    }
    add FileWriter<KIND>("out.bin");
}
"""

RECURRENCE = """
    add int->int filter { int sum; work pop 1 push 1 { sum = sum * sum + pop(); push(sum); } }
"""

DIVIDES = """
void->void pipeline Divides {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 peek 2 push 1 { push(1000 / peek(1) + pop()); } }
    add FileWriter<int>("out.bin");
}
"""

DYNAMIC = """
    add int->int filter { work pop 1 push * { int x = pop(); if (x % 7 != 0) push(x); } }
"""


def ranges(kind="int", middle=""):
    return RANGES.replace("KIND", kind).replace("MIDDLE", middle)


class Sharing(Case):
    """With two devices: 0 is PoCL's basic, and 1 its pthread."""

    def setUp(self):
        super().setUp()
        self.environment["POCL_DEVICES"] = "pthread basic"

    def prepare(self, source, *flags, length=100003):
        """Builds it, and keeps what the interpreter makes of random input."""
        kind = "float" if "<float>" in source else "int"
        draw = random.Random(length)
        number = draw.uniform if kind == "float" else draw.randint
        self.write("in.bin", pack(kind, [number(1, 999) for _ in range(length)]))
        self.build(source, *flags)
        self.interpret()

    def interpret(self, *options, status=0):
        words = [MILLRACE, "program.str", "--interpret", "--output", "wanted.bin", *options]
        return self.command(*words, status=status)

    def check_output(self, name="out.bin"):
        self.assertEqual(len(self.read(name)), len(self.read("wanted.bin")))
        self.assertTrue(self.read(name) == self.read("wanted.bin"), "the output differs")

    def meddle(self, **settings):
        """The environment for tests/meddler.c."""
        library = self.folder / "meddler.so"
        if not library.exists():
            source = SOURCES / "tests" / "meddler.c"
            self.command("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", source, "-o", library)
        named = {f"MEDDLE_{key.upper()}": str(value) for key, value in settings.items()}
        return {"LD_PRELOAD": str(library), **named}

    def shares(self):
        """By the first word of a device's name, and its rank."""
        return {(d["name"].split("-")[0], d["rank"]): d for d in self.stats()["devices"]}

    def users(self):
        return sorted(key for key, device in self.shares().items() if device["share"] > 0)
