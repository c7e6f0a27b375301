"""Filters with more code or data than the C and OpenCL compilers take as written."""

from tests.support import one_filter, pack

ITEMS = list(range(400))


def check(box, members, wanted, has_kernel):
    box.build(one_filter(members))
    box.write("in.bin", pack("int", ITEMS))
    for device in ["host", box.device]:
        done = box.run("--device", device, "--stats=stats.json")
        assert (done.stderr, box.items("int")) == ("", wanted)
    assert (box.launches() > 0) == has_kernel


def test_long_sum(box):
    terms = " + ".join(f"peek({i}) * {i + 2}" for i in range(300))
    wanted = [sum((start + i) * (i + 2) for i in range(300)) for start in range(101)]
    check(box, f"work pop 1 peek 300 push 1 {{ push({terms}); pop(); }}", wanted, True)


def test_many_arms(box):
    for count, has_kernel in [(90, True), (300, False)]:
        arms = "".join(f"if (x == {i}) push({i * i}); else " for i in range(count))
        wanted = [i * i if i < count else -1 for i in ITEMS]
        check(box, f"work pop 1 push 1 {{ int x = pop(); {arms} push(-1); }}", wanted, has_kernel)


def test_long_table(box):
    members = """int[100000] table;
        init { for (int i = 0; i < 100000; i++) table[i] = 3 * i; }
        work pop 1 push 1 { %s push(table[pop() * 250]); }"""
    check(box, members % "", [750 * i for i in ITEMS], True)
    check(box, members % "table[0]++;", [750 * i + (i == 0) for i in ITEMS], False)
