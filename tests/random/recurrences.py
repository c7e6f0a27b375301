"""Random filters whose state must be jumped, scanned, sliced or guessed, and near-misses of each.

One program holds many of them, each in a branch with a file of its own, since a build takes longer
than a run. Their inputs are long enough for segments and too short for most guesses to come true.
"""

import math
import random
from pathlib import Path

from tests.random.differential import choose_knobs, vary_profile
from tests.random.filters import Chooser
from tests.support import OCLGRIND, mpirun, pack, unpack
from tests.support.compare import assert_same

BRANCHES = 20
RARE = "((int)(x * 4096) & 255) == 77"


class Patterns(Chooser):
    """Each gives fields, and work that reads and changes a float `x` and an int `n`. An @ in a name
    becomes the pattern's number. Those that may miss let a rare event break their form."""

    def miss(self, *events: str) -> str:
        return f"if ({RARE}) {self.pick(*events)}" if self.chance(0.25) else ""

    def congruential(self):
        step = f"s@ * {self.pick(1664525, 1103515245, 5, 6)} + {self.between(0, 99)}"
        step = self.pick(step, f"({step}) & 0x7fffffff", f"({step}) & 0xffff", f"({step}) % 65521")
        return "int s@ = 1;", f"s@ = {step}; n = n ^ s@; {self.miss('s@ = 3;', 's@++;')}"

    def xorshift(self):
        work = "s@ = s@ ^ s@ << 13; s@ = s@ ^ (s@ >> 17 & 0x7fff); s@ = s@ ^ s@ << 5; n += s@;"
        return "int s@ = 2463;", work

    def shift_register(self):
        length, tap = self.pick((7, 3), (9, 4), (17, 11), (23, 17))
        bit = f"({self.pick('', 'n ^ ')}s@ >> {length - 1} ^ s@ >> {tap}) & 1"
        work = f"s@ = (s@ << 1 | {bit}) & {2**length - 1}; n = n ^ s@;"
        return "int s@ = 1;", work + self.miss("s@ = 1;", "s@ = s@ ^ 2;", "s@ += 3;")

    def long_count(self):
        size = self.pick(7, 100, 441, 9001, 15000)
        step = self.pick(f"s@ = (s@ + 1) % {size};", f"if (++s@ == {size}) s@ = 0;")
        return "int s@;", f"{step} n += s@ + iter();"

    def late_change(self):
        work = (
            f"if (s@ < {self.pick(3, 900, 11000)}) s@++; else n = -n; t@ = (t@ + 1) % 4; n += t@;"
        )
        return "int s@, t@;", work

    def phase(self):
        step = self.pick("0.1234", "0.25", "0.3 * x")
        wrap = self.pick("if", "while") if "x" not in step else "if"
        work = f"s@ += {step}; {wrap} (s@ > 3.1415927) s@ -= 6.2831855; x = x * cos(s@);"
        return "float s@;", work

    def integrators(self):
        work = "s@ += n; t@ += s@; n = t@ - u@; u@ = t@;"
        return "int s@, t@, u@;", work + self.miss("s@ = 0;", "t@ *= 2;")

    def events(self):
        event = self.pick("x > 0.5", RARE, "x > 0 && last@ < 0")
        return "int s@; float last@;", f"if ({event}) s@++; last@ = x; n += s@;"

    def checksum(self):
        by_mask = "s@ = (s@ << 1 ^ ((s@ >> 15 ^ n) & 1) * 0x1021) & 0xffff;"
        by_branch = "if (((s@ ^ n) & 1) != 0) s@ = s@ >> 1 ^ 0xa001; else s@ = s@ >> 1;"
        return "int s@ = 0xffff;", f"{self.pick(by_mask, by_branch)} n = s@; {self.miss('s@ = 0;')}"

    def machine(self):
        step = self.pick(
            "if (x > 0) s@ = 1 - s@;",
            "s@ = (s@ + (n & 3)) % 4;",
            "s@ = next@[s@ * 2 + (n & 1)];",
            f"if ({RARE}) s@ = (s@ + 1) % 3;",
        )
        table = ", ".join(str(self.between(0, 3)) for _ in range(8))
        return f"int s@; int[8] next@ = {{{table}}};", f"{step} n += s@;"

    def pole(self):
        pole = self.pick(0.5, 0.9, 0.99, 0.9995, 1, -0.999)
        work = f"s@ = {pole} * s@ + {self.pick('x', 'abs(x)', 'x - last@')}; last@ = x; x = s@;"
        return f"float s@ = {self.pick(0, 5)}, last@;", work + self.miss("s@ = 0;")

    def ring(self):
        size = self.pick(5, 16, 100, 441)
        entering = self.pick("x * x", "x + 0.5 * ring@[at@]")
        work = f"float e@ = {entering}; s@ += e@ - ring@[at@]; ring@[at@] = e@;"
        work += f"at@ = (at@ + 1) % {size}; x = {self.pick('sqrt(abs(s@))', 'e@')};"
        return f"float[{size}] ring@; int at@; float s@;", work + self.miss("at@ = 0;")

    def gain(self):
        work = f"x *= s@; s@ += {self.pick(0.01, 0.2)} * (0.5 - min(abs(x), 2));"
        return "float s@ = 1;", work

    def envelope(self):
        work = "s@ += (abs(x) > s@ ? 0.3 : 0.05) * (abs(x) - s@); x = s@ > 0.25 ? x / sqrt(s@) : x;"
        return "float s@;", work

    def locked_loop(self):
        work = f"float e@ = x * {self.pick('cos(s@)', 'sin(2 * s@)', 'tanh(s@)')};"
        work += "t@ += 0.001 * e@; s@ += t@ + 0.1 * e@; if (s@ > 3.1415927) s@ -= 6.2831855;"
        return "float s@, t@;", work + "if (s@ < -3.1415927) s@ += 6.2831855; x = t@;"

    def held(self):
        keep = self.pick(f"if ({RARE}) s@ = x;", "s@ = max(s@, x);", "if (x > 0.9) s@ = -s@ + 1;")
        return "float s@;", f"{keep} x -= s@;"

    def trigger(self):
        work = "if (s@ > 0 && x < -0.2) { t@++; s@ = 0; } else if (s@ > 0 || x > 0.2) s@++;"
        return "int s@, t@;", work + "n += s@ + t@;"

    def halving(self):
        return "int s@;", "s@ += n & 1023; while (s@ > 100) s@ = s@ / 2; n = n ^ s@;"


PATTERNS = [name for name in vars(Patterns) if name[0] != "_" and name != "miss"]


class Branches(Patterns):
    def filter(self, rates: str, ending: str, pops: int = 1, count: int = 0) -> str:
        fields, work = "", f"float x = peek({self.between(0, pops - 1)}); int n = (int)(x * 1000);"
        for number in range(count or self.pick(1, 1, 1, 2, 3)):
            own = getattr(self, self.pick(*PATTERNS))()
            fields += own[0].replace("@", str(number))
            work += own[1].replace("@", str(number))
        early = "prework push 1 { push(2); }" * self.chance(0.1)
        return f"float->float filter {{ {fields}\n{early} work {rates} {{ {work}\n{ending} }} }}"

    def static(self) -> str:
        pops = self.pick(1, 1, 1, 2, 5)
        pushes = self.pick(["x + n % 4099"], ["x", "n & 0xffff", "n >> 16"])
        ending = "".join(f"push({value});" for value in pushes) + "pop();" * pops
        window = pops + self.pick(0, 0, 3)
        return f"add {self.filter(f'pop {pops} peek {window} push {len(pushes)}', ending, window)}"

    def chain(self) -> str:
        summing = "add int->int filter { int s; work pop 1 push 1 { s += pop(); push(s); } }"
        factor = self.pick(2, 5, 16)
        return f"""add float->int filter {{ work pop 1 push 1 {{ push((int)(pop() * 1000)); }} }}
        {summing * self.between(1, 3)}
        add int->int filter {{ work pop {factor} peek {factor + self.pick(0, 2)} push 1 {{
            push(peek({factor - 1})); for (int i = 0; i < {factor}; i++) pop(); }} }}
        add int->float filter {{ int t; work pop 1 push 1 {{ push(peek(0) - t); t = pop(); }} }}"""

    def sums(self, depth: int = 0) -> str:
        """One sum, perhaps late or without state, or several side by side."""
        if depth == 0 or (depth == 1 and self.chance(0.2)):
            count, weight = self.between(2, 4), self.pick(1, 1, 3)
            split = self.pick("duplicate", f"roundrobin({weight})")
            branches = "".join(self.sums(depth + 1) for _ in range(count))
            merging = f"""add int->int filter {{ work pop {count} push 1 {{
                push({" ^ ".join(["pop()"] * count)}); }} }}"""
            return f"""add int->int pipeline {{
            add int->int splitjoin {{ split {split}; {branches} join roundrobin({weight}); }}
            {merging * (split == "duplicate")} }}\n"""
        step = self.pick("s += peek(0);", "s = s * 3 + peek(2);", "s = s ^ peek(1);", "")
        early = "prework push 1 { push(2); }" * self.chance(0.2)
        return f"""add int->int filter {{ int s = 1; {early}
        work pop 1 peek 3 push 1 {{ {step} push(s ^ pop()); }} }}\n"""

    def bank(self) -> str:
        return f"""add float->int filter {{ work pop 1 push 1 {{ push((int)(pop() * 1000)); }} }}
        {self.sums()} add int->float filter {{ work pop 1 push 1 {{ push(pop() % 4099); }} }}"""

    def loop(self) -> str:
        weight = self.pick(1, 1, 2)
        mixed = self.pick("pop() + 0.75 * pop()", "pop() - min(pop(), 0.5)", "pop() + pop()")
        way_back = self.pick("Identity<float>", "Identity<float>", "Damp")
        return f"""add float->float feedbackloop {{
        join roundrobin({weight}, 1);
        body float->float filter {{ work pop {weight + 1} push 1 {{
            {"pop();" * (weight - 1)} push({mixed}); }} }};
        loop {way_back}; split duplicate;
        for (int i = 0; i < {self.pick(1, 2, 7, 64, 65, 341, 1116)}; i++) enqueue(i % 3); }}"""

    def comb(self) -> str:
        """A feedback loop by way of a ring, or nearly."""
        size = self.pick(65, 100, 341, 1116, 5000)
        step = self.pick(
            *[f"at = (at + 1) % {size};", f"if (++at == {size}) at = 0;"] * 3,
            f"at = (at + 1) % {size - 1};",
            f"at = (at + 2) % {size};",
        )
        work = self.pick(
            "float y = x + 0.75 * ring[at]; ring[at] = y;",
            "float y = ring[at] - 0.5 * x; if (x > 0) ring[at] = x + 0.5 * y; y += at;",
            "float y = other[at]; other[at] = ring[at] + x; ring[at] = 0.5 * y;",
            f"float y = x + 0.5 * ring[(at + 3) % {size}]; ring[at] = y;",
        )
        work = self.pick(*[work + step] * 4, step + work, work + step + "y += ring[at];")
        early = self.pick("", "", "", "prework push 1 { push(2); }", "prework { at = 7; }")
        pops = self.pick(1, 1, 2)
        return f"""add float->float filter {{ float[{size}] ring, other; int at = {self.pick(0, 9)};
        {early} work pop {pops} peek 3 push 2 {{
            float x = peek(2); {work} push(y); push(x); {"pop();" * pops} }} }}"""

    def dynamic(self) -> str:
        often = self.pick("x > 0.5", "(n & 3) == 0", RARE, "true")
        pushing = f"if ({often}) push(x + n % 4099);"
        twice = f"{pushing} if ((n & 1) == 1) push(n & 255);"
        skipping = "int k = (n & 1023) % 3; for (int i = 0; i < k; i++) pop();"
        rates, ending = self.pick(
            ("pop 1 peek 2 push [0, 1]", f"{pushing} pop();"),
            ("pop 2 push [0, 2]", f"{twice} pop(); pop();"),
            ("pop 1 push [1, 3]", f"push(1); {twice} pop();"),
            ("pop [3, 5] peek 5 push 1", f"pop(); pop(); pop(); {skipping} push(x + peek(-1));"),
            ("pop [1, 2] peek 2 push [0, 1]", f"if (x < 0) pop(); {pushing}"),
        )
        return f"add {self.filter(rates, ending, count=self.pick(1, 1, 2))}"

    def printer(self, is_dynamic: bool) -> str:
        """A program has only one, since several would fire in lockstep."""
        rates, skipping = ("pop 1", "")
        if is_dynamic and self.chance(0.5):
            rates, skipping = "pop [2, 3] peek 3", "if (x < 0) pop(); pop();"
        ending = f"if ({self.pick(RARE, 'x > 0.9')}) println(x + n % 4099); {skipping} pop();"
        return "add " + self.filter(rates, ending, count=1).replace("->float", "->void", 1).replace(
            " push 1 { push(2); }", " pop 1 { pop(); }"
        )


def write_program(seed: int, count: int) -> str:
    """Every other one has dynamic rates."""
    writer = Branches(random.Random(f"recurrences {seed}"))
    kinds = ["static"] * 6 + ["chain", "bank", "loop", "comb"] + ["dynamic"] * 5 * (seed % 2)
    branches = "".join(
        f"add float->void pipeline {{\n{getattr(writer, writer.pick(*kinds))()}\n"
        f'add FileWriter<float>("out-{number}.bin"); }}\n'
        for number in range(count)
    )
    branches += writer.printer(seed % 2 == 1)
    return f"""void->void pipeline Top {{ add FileReader<float>("in.bin");
    add float->void splitjoin {{ split duplicate;\n{branches} join roundrobin(0); }} }}
    float->float filter Damp {{ float s; work pop 1 push 1 {{ s += 0.3 * (pop() - s); push(s); }} }}"""


def make_signal(chooser: random.Random, length: int) -> list[float]:
    """Stretches of noise, a tone, both or silence, and perhaps a NaN near the end."""
    signal: list[float] = []
    while len(signal) < length:
        noise, tone = chooser.choice([(1, 0), (1, 0), (0.1, 1), (0.1, 1), (0, 0), (1e-3, 0)])
        for n in range(chooser.choice([300, 3000, 30000])):
            signal.append(noise * chooser.uniform(-1, 1) + tone * math.sin(0.05 * n))
    if chooser.random() < 0.2:
        signal[length * 4 // 5] = math.nan
    return signal[:length]


def read_outputs(box, count: int) -> list[list[int]]:
    """IEEE leaves the sign and the payload of a NaN open."""
    outputs = [unpack("int", box.read(f"out-{number}.bin")) for number in range(count)]
    return [[0 if n & 0x7FFFFFFF > 0x7F800000 else n for n in output] for output in outputs]


def check_recurrences(box, seed: int, profile="", count=BRANCHES, oclgrind=False, ranks=0) -> dict:
    """Without a `profile` it runs on the host alone. A device has its own sines, so it gets a program
    without them. Returns the sums of what --stats counts of recurrences."""
    chooser = random.Random(f"runs {seed}")
    source = write_program(seed, count)
    options = ["--strict-float", *choose_knobs(chooser), *["--mpi"] * bool(ranks)]
    if profile:
        source = source.replace("cos(", "abs(").replace("sin(", "abs(").replace("tanh(", "abs(")
        if profile in ("cpu", "gpu"):
            varied = vary_profile(chooser, profile)
            # A host that lacks a CPU profile's vectors would run no recurrence in segments.
            if profile == "cpu" and "avx512f" not in Path("/proc/cpuinfo").read_text():
                varied["warp_width"] = min(varied["warp_width"], 8)
            box.write("profile.json", varied)
        options += ["--profile", "profile.json" if profile in ("cpu", "gpu") else profile]
    box.build(source, *options)
    length = 3000 if oclgrind else chooser.choice([9000, 20000, 40000])
    box.write("in.bin", pack("float", make_signal(chooser, length)))
    printed = box.interpret().stdout
    wanted = read_outputs(box, count)
    iteration = next(n for n in box.graph(source)["filters"] if n["kind"] == "reader")[
        "repetitions"
    ]
    batches = [length // iteration + 1, max(1, chooser.randint(1100, 6000) // iteration)]
    runs = [("host", batch) for batch in batches]
    if profile:
        runs = [(box.device, batches[0]), (f"host,{box.device}", batches[1])]
    totals: dict[str, int] = {}
    for device, batch in [("0", batches[0])] if oclgrind else runs:
        box.environment["MILLRACE_THREADS"] = str(chooser.choice([1, 2, 3]))
        command = ["./program", "--device", device, "--batch", batch, "--stats=stats.json"]
        simulator = [*OCLGRIND, "--log", "findings.log"] * oclgrind
        done = box.command(*(mpirun(ranks) if ranks else simulator), *command)
        assert_same(done.stdout, printed)
        assert not oclgrind or box.read("findings.log") == b""
        for number, output in enumerate(read_outputs(box, count)):
            print(f"branch {number}")
            assert_same(output, wanted[number])
        for recurrence in box.stats()["recurrences"]:
            for key, value in recurrence.items():
                totals[key] = totals.get(key, 0) + (value if key != "name" else 1)
    return totals
