"""What the tests of several devices and of several ranks share."""

import random

import pytest

from tests.support import pack
from tests.support.compare import assert_same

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

# Only a sixteenth of the data goes through the sequential branch. The rest passes from one region's
# kernels to another's, twice.
ACROSS = """
int->int filter Gain(int first) {
    int gain = first;
    int[2] offsets;
    handler set(int value) { gain = value; offsets[1] = value * first; }
    work pop 1 peek 3 push 1 { int x = pop(); push(gain * x - peek(1) + offsets[x & 1]); }
}
int->int splitjoin Bypass(int number) {
    split roundrobin(1, 15);
    add int->int filter { int sum; work pop 1 push 1 { sum = sum * sum + pop(); push(sum); } }
    add pipeline {
        add Gain(number);
        add int->int filter {
            int[9] ring;
            int place;
            work pop 1 push 1 { push(ring[place]); ring[place] = pop(); place = (place + 1) % 9; }
        }
    }
    join roundrobin(1, 15);
}
int->int filter Window {
    prework pop 0 push 3 { for (int i = 0; i < 3; i++) push(i); }
    work pop 1 peek 40 push 1 { push(peek(39) * 3 + pop()); }
}
int->int filter Check { work pop 1 push 1 { int x = pop(); push(x + 7 / (x - 123456789)); } }
void->void pipeline Across {
    add FileReader<int>("in.bin");
    add Gain(3);
    add Bypass(5);
    add Window();
    add Gain(7);
    add Bypass(9);
    add Check();
    add Window();
    add FileWriter<int>("out.bin");
}
"""

DIVIDES = """
void->void pipeline Divides {
    add FileReader<int>("in.bin");
    add int->int filter { work pop 1 peek 2 push 1 { push(1000 / peek(1) + pop()); } }
    add FileWriter<int>("out.bin");
}
"""

ENDLESS = """
void->void pipeline Endless {
    add void->int filter { int next; work push 1 { push(next++); } }
    add int->int filter {
        work pop 1 push 1 { int x = pop(); for (int i = 0; i < 9999; i++) x = x * x + i; push(x); }
    }
    add FileWriter<int>("out.bin");
}
"""


DYNAMIC = """
    add int->int filter { work pop 1 push * { int x = pop(); if (x % 7 != 0) push(x); } }
"""


def ranges(kind="int", middle=""):
    return RANGES.replace("KIND", kind).replace("MIDDLE", middle)


# Device 0 is then PoCL's basic, and 1 its pthread.
two_devices = pytest.mark.pocl("pthread basic")
each_kind_of_range = pytest.mark.parametrize(
    "source",
    [
        pytest.param(ranges(), marks=pytest.mark.thorough),
        ranges("float"),
        ranges(middle=RECURRENCE),
    ],
    ids=["int", "float", "sequential"],
)


def prepare(box, source, *flags, length=100003):
    """Builds it, and keeps what the interpreter makes of random input."""
    kind = "float" if "<float>" in source else "int"
    draw = random.Random(length)
    number = draw.uniform if kind == "float" else draw.randint
    box.write("in.bin", pack(kind, [number(1, 999) for _ in range(length)]))
    box.build(source, *flags)
    interpret_wanted(box)


def interpret_wanted(box, *options, status=0):
    return box.interpret("--output", "wanted.bin", *options, status=status)


def check_output(box, name="out.bin"):
    assert_same(box.read(name), box.read("wanted.bin"))


def shares(box):
    """By the first word of a device's name, and its rank."""
    return {(d["name"].split("-")[0], d["rank"]): d for d in box.stats()["devices"]}


def users(box):
    return sorted(key for key, device in shares(box).items() if device["share"] > 0)
