"""Filters with more code or data than the C and OpenCL compilers take as written."""

from support import COPY, Case, pack, unpack

ITEMS = list(range(400))


class LargeCode(Case):
    def check(self, members, wanted, has_kernel):
        self.build(COPY.replace("work pop 1 push 1 { push(pop() + 1); }", members))
        self.write("in.bin", pack("int", ITEMS))
        for device in ["host", "cpu"]:
            done = self.command("./program", "--device", device, "--stats=stats.json")
            self.assertEqual((done.stderr, unpack("int", self.read("out.bin"))), ("", wanted))
        self.assertEqual(self.launches() > 0, has_kernel)

    def test_long_sum(self):
        terms = " + ".join(f"peek({i}) * {i + 2}" for i in range(300))
        wanted = [sum((start + i) * (i + 2) for i in range(300)) for start in range(101)]
        self.check(f"work pop 1 peek 300 push 1 {{ push({terms}); pop(); }}", wanted, True)

    def test_many_arms(self):
        for count, has_kernel in [(90, True), (300, False)]:
            arms = "".join(f"if (x == {i}) push({i * i}); else " for i in range(count))
            wanted = [i * i if i < count else -1 for i in ITEMS]
            self.check(
                f"work pop 1 push 1 {{ int x = pop(); {arms} push(-1); }}", wanted, has_kernel
            )

    def test_long_table(self):
        members = """int[100000] table;
            init { for (int i = 0; i < 100000; i++) table[i] = 3 * i; }
            work pop 1 push 1 { %s push(table[pop() * 250]); }"""
        self.check(members % "", [750 * i for i in ITEMS], True)
        self.check(members % "table[0]++;", [750 * i + (i == 0) for i in ITEMS], False)
