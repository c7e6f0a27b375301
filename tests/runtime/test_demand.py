"""Messages and dynamic rates: when messages arrive, what runs as kernels, and runs that stall."""

import itertools
import re

import pytest

from tests.support import MILLRACE, SOURCES, between_files, pack, sample
from tests.support.compare import assert_same

# Each stage is (pop, peek, push).
CHAINS = {
    "decimating": [(1, 1, 1), (3, 5, 2), (2, 2, 1)],
    "expanding": [(2, 2, 3), (2, 3, 5), (3, 4, 1)],
}
ARRIVALS = [("decimating", False, 0), ("decimating", False, -2), ("expanding", False, 3)]
ARRIVALS += [("decimating", True, 0), ("expanding", True, 4)]


def fewest_firings(chain, firings):
    """SDEP: how often the chain's first stage must fire for its last to fire so often."""
    for (_, _, push), (pop, peek, _) in reversed(list(itertools.pairwise(chain))):
        firings = -(-((firings - 1) * pop + peek) // push) if firings > 0 else 0
    return firings


def chain_source(chain, is_upstream, latency):
    """Every firing of the sender sends its number. The receiver prints the last that it got."""
    stages = []
    for place, (pop, peek, push) in enumerate(chain):
        members = action = ""
        is_receiver = place == (0 if is_upstream else len(chain) - 1)
        if is_receiver:
            members, action = "int last; handler set(int n) { last = n; }", "println(last);"
        elif place in (0, len(chain) - 1):
            action = f"p.set(iter() + 1) [{latency}:{latency}];"
        stages.append(
            f"int->int filter {'Receiver' if is_receiver else f'Stage{place}'}(portal<Receiver> p)"
            f"{{ {members} work pop {pop} peek {peek} push {push} {{ {action}"
            f"for (int i = 0; i < {push}; i++) push(peek({peek - 1}));"
            f"for (int i = 0; i < {pop}; i++) pop(); }} }}"
        )
    adds = [f"add Stage{place}(p);" for place in range(len(chain))]
    adds[0 if is_upstream else -1] = "add Receiver(p) to p;"
    return "\n".join(stages) + between_files("portal<Receiver> p;" + "".join(adds))


def last_received(chain, is_upstream, latency, firing):
    """The definition in docs/language.md, for a firing of the receiver numbered from 1."""
    if is_upstream:
        sent = [n for n in range(1, 999) if fewest_firings(chain, n + latency) < firing]
    else:
        sent = [n for n in range(1, 999) if fewest_firings(chain, firing) >= n + latency]
    return max(sent, default=0)


@pytest.mark.parametrize("name, is_upstream, latency", ARRIVALS)
def test_arrivals(box, name, is_upstream, latency):
    chain = CHAINS[name]
    box.build(chain_source(chain, is_upstream, latency))
    box.write("in.bin", pack("int", range(400)))
    wanted = [last_received(chain, is_upstream, latency, n) for n in range(1, 41)]
    devices = [["host"], [box.device], [box.device, "--batch", "2"]]
    for done in [box.interpret(), *(box.run("--device", *options) for options in devices)]:
        assert [int(word) for word in done.stdout.split()][:40] == wanted, done.args


def test_receiver_launches_within_an_iteration(box):
    box.build(sample("hopper"))
    done = box.run("-i", "6", "--stats=stats.json")
    assert [float(word) for word in done.stdout.split()] == [1, 2, 3] * 2
    assert box.launches(on_host=True) >= 6


def test_kernels_at_and_around_a_dynamic_rate(box):
    statements = """
        add int->int filter { work pop 1 push 1 { push(pop() * 3); } }
        add int->int filter { work pop 1 push [0,1] { int x = pop(); if (x % 2 == 0) push(x); } }
        add int->int filter { work pop 1 push 1 { push(pop() + 1); } }"""
    box.build(between_files(statements))
    box.write("in.bin", pack("int", range(100001)))
    box.run("--device", box.device, "--stats=stats.json")
    assert_same(box.items("int"), list(range(1, 300002, 6)))
    assert [kernel["launches"] > 0 for kernel in box.stats()["kernels"]] == [True] * 3


def test_stall_names_who_waits(box):
    box.build("""
        void->void pipeline Top { add Ones(); add Loop(); add Show(); }
        void->int filter Ones { work push 1 { push(1); } }
        int->int feedbackloop Loop { join roundrobin; body Add(); loop Drop(); split duplicate; enqueue 0; }
        int->int filter Add { work pop 2 push 1 { push(pop() + pop()); } }
        int->int filter Drop { work pop 1 push * { int x = pop(); if (x < 3) push(x); } }
        int->void filter Show { work pop 1 { println(pop()); } }""")
    for done in [box.run("--device", "best", status=1), box.interpret(status=1)]:
        assert done.stdout == b"1\n2\n3\n"
        assert "the program can make no further progress" in done.stderr
        assert re.search(r"Top/Loop\S* .*waits for 1 more item from \S*/Drop", done.stderr)


def test_dump_says_what_limits_batching(box):
    for name, phrase in [
        ("message_upstream", "This limits batching: the receiver can run only 3 firings"),
        ("message_downstream", "sends messages downstream to Amp (line "),
        ("dynamic_push", "has a dynamic rate"),
        ("fibonacci", "Folded into one, they run"),
    ]:
        source = SOURCES / "tests" / "programs" / f"{name}.str"
        text = box.millrace(source, "--dump-graph").stdout.decode()
        assert phrase in " ".join(text.split())


def test_a_message_crosses_an_endless_firing(box):
    """Item k is popped after 3,000 k pushes, and the piece that holds the next depends on it."""
    source = between_files("""portal<Amp> amp;
        add int->int filter { work pop 1 push 1 { if (iter() % 9 == 2) amp.set(iter()); push(pop()); } }
        add int->int filter {
            work pop * push * { while (true) { int x = pop(); for (int i = 0; i < 3000; i++) push(x); } }
        }
        add Amp() to amp;""")
    source += """
    int->int filter Amp {
        int gain = 1;
        handler set(int to_be) { gain = to_be; }
        work pop 1 push 1 { push(gain * pop()); }
    }"""
    wanted = [1] * 120000
    for k in range(2, 40, 9):
        start = 3000 * k // 4096 * 4096
        wanted[start:] = [k] * (120000 - start)
    box.write("in.bin", pack("int", [1] * 40))
    box.build(source)
    for words in [[MILLRACE, "program.str", "--interpret"], ["./program", "--device", "host"]]:
        for batch in [[], ["--batch", "1"], ["--batch", "5000"]]:
            box.command(*words, *batch)
            assert_same(box.items("int"), wanted)
