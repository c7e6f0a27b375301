"""Filters whose rates are dynamic but bounded fire in a plain loop, and behave as interpreted."""

import random

import pytest

from tests.support import between_files, pack

FILTERS = """
int->int filter Gate(int most) {
    work pop 1 push [0, most] {
        int x = pop();
        for (int i = 0; i < (x == 1000 ? 3 : x % 3); i++) push(x + i);
    }
}
int->int filter Skip {
    int total;
    prework pop 2 push 1 { push(pop() - pop()); }
    work pop [1, 5] peek 7 push 1 {
        total += peek(6);
        push(total);
        int count = peek(0) % 6;
        for (int i = 0; i < count; i++) pop();
    }
}
int->int filter Divide { work pop [1, 2] push [1, 2] { push(peek(0)); push(7000 / (pop() - 1000)); } }
int->int filter Short { work pop 1 push [1, 2] { int x = pop(); if (x != 1000) push(x); } }
int->int filter Far { work pop [1, 2] peek 3 push 1 { push(peek(peek(0) / 333)); pop(); } }
int->complex filter Pair { work pop 2 push [0, 1] { int a = pop(); if (a < pop()) push(a + 2i); } }
complex->int filter Part { work pop [1, 2] push 1 { complex z = pop(); if (z.real > 500) pop(); push((int)z.real); } }
"""

# The input has one item of 1,000, at which the last four fault.
CASES = [
    ("add Gate(3); add Skip(); add Gate(9);", None),
    ("add Pair(); add Part();", None),
    ("add Divide();", "division by zero"),
    ("add Short();", "push"),
    ("add Far();", "peek"),
    ("add Gate(9); add Gate(2);", "push"),
]


@pytest.mark.parametrize("statements, fault", CASES)
def test_as_interpreted(box, statements, fault):
    draw = random.Random(1)
    items = [draw.randrange(999) for _ in range(60000)]
    items[40001] = 1000
    box.write("in.bin", pack("int", items))
    box.build(between_files(statements) + FILTERS, "--emit", "code")
    assert box.read("code/program.c").count(b".fire_several") == statements.count("add")
    status = 1 if fault else 0
    wanted = box.interpret("--output", "wanted.bin", status=status)
    assert (fault or "") in wanted.stderr
    for options in [[], ["--batch", 777]]:
        assert box.run(*options, status=status).stderr == wanted.stderr
        assert box.read("out.bin") == box.read("wanted.bin")


@pytest.mark.unsanitized
def test_slow_firings_that_nothing_needs_do_not_hold_up_the_exit(box):
    """After the first few, each takes some 50 ms, and a whole loop of them would take minutes."""
    slow = """add int->int filter {
        work pop 1 push [0, 1] {
            int x = pop();
            for (int i = 0; i < 16000000 && x != 1; i++) x = x % 999983 * 7 + 2;
            if (x == 1) push(x);
        }
    }"""
    box.write("in.bin", pack("int", [1] * 3 + [2] * 100000))
    box.build(between_files(slow), "--emit", "code")
    assert b".fire_several" in box.read("code/program.c")
    box.run("-i", 3, "--batch", 50000)
    assert box.items("int") == [1] * 3


def test_a_fault_that_nothing_needs_is_not_reported(box):
    box.write("in.bin", pack("int", [1001] * 5000 + [1000]))
    box.build(between_files("add Divide();") + FILTERS)
    box.run("-i", 9000)
    assert box.items("int") == [1001, 7000] * 4500


SEARCH = """add int->int filter {
    work pop [1, 40] peek [1, 600] push [0, 8] {
        int x = peek(0);
        if (x % 97 == 0) {
            int sum = 0;
            for (int i = 0; i < 600; i++) sum = 3 * sum + peek(i);
            for (int i = 0; i < (sum & 63); i++) x = 5 * x + i;
            for (int i = 0; i < (x & 7); i++) push(sum + i);
            for (int i = 0; i < (x & 31); i++) pop();
        }
        pop();
    }
}"""


def test_a_search_with_a_long_rare_path_and_wide_rates(box):
    draw = random.Random(2)
    box.write("in.bin", pack("int", [draw.randrange(999) for _ in range(100000)]))
    box.build(between_files(SEARCH), "--emit", "code")
    assert b".fire_several" in box.read("code/program.c")
    for limit in [[], ["-i", 1001]]:
        box.interpret("--output", "wanted.bin", *limit)
        assert len(box.read("wanted.bin")) > 4000
        for options in [[], ["--batch", 3], ["--batch", 777]]:
            box.run(*options, *limit)
            assert box.read("out.bin") == box.read("wanted.bin")


@pytest.mark.parametrize("limit", ["x", "x | 15", "(x & 15) + i"])
def test_a_loop_to_an_unknown_limit_is_not_taken_for_bounded(box, limit):
    loop = f"int x = pop(), y = 0; for (int i = 0; i < ({limit}); i++) y = y * y + i;"
    work = f"work pop 1 push [0, 1] {{ {loop} if (y > 0) push(y); }}"
    box.build(between_files(f"add int->int filter {{ {work} }}"), "--emit", "code")
    assert b".is_unbounded" in box.read("code/program.c")
