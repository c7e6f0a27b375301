"""Firings that never end hold back neither the output that is ready nor the exit."""

import signal
import subprocess

import pytest

from tests.support import MILLRACE, pack
from tests.support.compare import assert_same
from tests.support.sandbox import read_until

# No number above 3 is ever found, though nothing can prove that.
SEEK = "int left = n; while (left != 0) left = n > 3 ? left | 1 : left - 1;"
SEARCH = f"""add void->int filter {{
    work push 1 {{ int n = iter() + 1 + (int)random(); {SEEK} push(n); }} }}"""
COUNT = "add void->int filter { work push 1 { push(iter() + 1); } }"
SELECT = "add int->int filter { work pop 1 push [0,1] { int n = pop(); if (n > 0) push(n); } }"
SHOW = "add int->void filter { work pop 1 { println(pop()); } }"

SEARCHES = {
    "static": f"""add void->int filter {{
        int n; work push 1 {{ n++; {SEEK} n += left; push(n); }} }}""",
    "before_a_dynamic_rate": SEARCH + SELECT,
    "without_state": f"""{COUNT}
        add int->int filter {{ work pop 1 push 1 {{ int n = pop(); {SEEK} push(n + left); }} }}
        {SELECT}""",
    "one_firing": f"""add void->int filter {{
        work push * {{ for (int n = 1;; n++) {{ {SEEK} push(n); }} }} }}""",
    "recursion": f"""{COUNT} add int->int filter {{
        int paths(int d) {{ return d == 0 ? 1 : paths(d - 1) | paths(d - 1 - d / 80); }}
        work pop 1 push 1 {{ int n = pop(); push(n * paths(n > 3 ? 90 : 0)); }}
    }}""",
}


def commands(box, statements):
    box.build(f"void->void pipeline Top {{ {statements} }}")
    return [["./program", "--device", "best"], [MILLRACE, "program.str", "--interpret"]]


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_results_do_not_wait_for_the_next(box, search):
    for words in commands(box, search + SHOW):
        assert box.command(*words, "-i", 3).stdout == b"1\n2\n3\n"
        process = box.start(*words, stdout=subprocess.PIPE)
        assert read_until(process.stdout, 6) == b"1\n2\n3\n"
        process.send_signal(signal.SIGINT)
        process.finish()


def test_a_fault_ends_a_search(box):
    divide = "add int->int filter { work pop 1 push 1 { push(6 / (3 - pop())); } }"
    for words in commands(box, SEARCH + divide + SHOW):
        done = box.command(*words, status=1)
        assert done.stdout == b"3\n6\n"
        assert "division by zero" in done.stderr


def test_the_end_of_the_input_ends_a_search(box):
    box.write("in.bin", pack("int", [7, 8, 9]))
    joined = f"""add splitjoin {{
        split roundrobin(0); add FileReader<int>("/dev/stdin"); {SEARCH} join roundrobin; }}"""
    for words in commands(box, joined + SELECT + SHOW):
        assert (
            box.command(*words, input=box.read("in.bin")).stdout.split() == b"7 1 8 2 9 3".split()
        )


def test_suspended_firings_lose_nothing(box):
    """The slow filter is suspended many times, while the memory of its channels moves."""
    slow = """add int->int filter {
        int sum;
        prework push 1 { push(-1); }
        work pop 1 peek 2 push 2 {
            int steps = 0;
            for (int x = peek(0) % 7 * 3000 + 1; x != 0; x--)
                steps++;
            sum += pop();
            push(steps > 0 ? sum : 0); push(peek(0));
        } }"""
    box.build(f"int->int pipeline Top {{ {slow} {SELECT} }}")
    wanted = [x for n in range(1, 9000) for x in [n * (n + 1) // 2, n + 1]]
    for batch in [[], ["--batch", "700"]]:
        done = box.run("--device", "host", *batch, input=pack("int", range(1, 9001)))
        assert_same(done.stdout, pack("int", wanted))


@pytest.mark.parametrize(
    "loop, cause",
    [
        ("for (int i = 0; i < 256 && x > 1; i++) x /= 3;", None),
        ("for (int i = 99; i >= 0; i -= 2) { if (x < 2) break; x /= 3; }", None),
        ("for (int i = 1; i < 9999999; i += i % 3 + 1) x += i;", None),
        ("for (int i = 0; i < 256; i++) { if (x % 2 == 0) i--; x /= 3; }", "unbounded"),
        ("for (int i = 0; i < 256 || x > 1; i++) x *= 3;", "unbounded"),
        ("for (int i = x; i > 0; i--) x = x * x + 1;", "unbounded"),
    ],
)
def test_short_loops_stay_in_kernels(box, loop, cause):
    looping = f"add int->int filter {{ work pop 1 push 1 {{ int x = pop(); {loop} push(x); }} }}"
    graph = box.graph(f"int->int pipeline Top {{ {looping} {SELECT} }}")
    partition = graph["partitions"][graph["filters"][1]["partition"]]
    assert (partition["cause"] if partition["shape"] == "host" else None) == cause
