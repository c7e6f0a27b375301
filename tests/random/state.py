"""Random filters with the kinds of state that can be removed, and near-misses of each."""

from tests.random.filters import Chooser, braces

PATTERNS = ["counter", "growth", "last", "shift", "ring", "computed_ring", "reset", "ring_reset"]


class StateWriter(Chooser):
    """Each pattern gives its fields and the lines of work, which read `x` and set `y`.

    A near-miss lets data into a counter, or lets a value outlive the pattern.
    """

    def __init__(self, source, kind: str, misses: bool):
        super().__init__(source)
        self.kind, self.misses = kind, misses
        self.size = self.pick(2, 3, 4, 5, 8, 13, 16, 33)
        self.rare = "((int)(x * 64) & 15) == 3"

    def start(self, size: int = 0) -> str:
        if self.chance(0.4):
            return ""
        return " = " + self.initialiser(self.kind, (size,) if size else ())

    def advance(self, name: str, size: int) -> list[str]:
        step = self.pick(1, 1, 1, size - 1, self.between(1, size))
        return self.pick(
            [f"{name} = ({name} + {step}) % {size};"],
            [f"{name}++;", f"if ({name} == {size}) {name} = 0;"],
            [f"if ({name} == 0) {name} = {size};", f"{name}--;"],
        )

    def weigh(self, element: str) -> list[str]:
        return [f"for (int k = 0; k < {self.size}; k++) y += {element} * (k % 5 - 2);"]

    def counter(self):
        size = self.pick(self.size, 100, 257, 9001)
        fields = [f"int at = {self.between(0, size - 1)};"]
        work = ["y = x * (at % 7) + SHARED[at & 15] % 9;", *self.advance("at", size)]
        extra = self.between(0, 5)
        if extra == 0:
            fields.append(f"int wait = {self.between(1, 20)};")
            work.append("if (wait > 0) { wait--; y = 1; }")
        elif extra == 1:
            fields.append("boolean odd; float angle;")
            work.append("odd = !odd; if (odd) y = -y; angle += 0.375; if (angle > 2) angle -= 3;")
            work.append("y += (int)(angle * 8);")
        elif extra == 2:
            fields.append("int[3] turn = {1, 2, 3};")
            work.append("int t = turn[0]; turn[0] = turn[1]; turn[1] = turn[2]; turn[2] = t;")
            work.append("y += t;")
        return fields, work + [f"if ({self.rare}) at = 0;"] * self.misses

    def growth(self):
        fields = [f"int n = {self.pick(0, 5, 2147483600)};"]
        work = ["for (int k = 0; k < 3; k++) n += 7;", "y = x + n % 11 + iter() % 5;"]
        miss = self.pick(f"if ({self.rare}) n++;", "if (iter() % 9 == 4) n++;")
        return fields, work + [miss] * self.misses

    def last(self):
        fields = [f"{self.kind} last{self.start()}, before{self.start()};"]
        value = self.pick("x", "x", "x * x", "(x > 0 ? x : 3)")
        miss = self.pick(f"if ({self.rare}) last = x;", "last = x - last / 2;", "last = last;")
        keep = miss if self.misses else f"last = {value};"
        return fields, ["y = x - last + 2 * before;", "before = last;", keep]

    def shift(self):
        size = self.size
        fields = [f"{self.kind}[{size}] line{self.start(size)};"]
        entering = f"x + line[{size - 1}] / 2" if self.misses else "x"
        work = [f"{self.kind} entering = {entering};"]
        work += [f"for (int k = {size - 1}; k > 0; k--) line[k] = line[k - 1];"]
        work += ["line[0] = entering;"]
        reads = self.weigh(self.pick("line[k]", f"line[k * k % {size}]", "abs2(line[k])"))
        return fields, self.pick(work + reads, reads + work)

    def ring(self, value: str = "x"):
        size = self.size
        fields = [f"{self.kind}[{size}] ring{self.start(size)};"]
        fields.append(f"int at = {self.between(0, size - 1)};")
        reads = self.pick(
            self.weigh(f"ring[(at + k) % {size}]"),
            self.weigh("ring[k]"),
            ["y += ring[at];"],
            [f"y += ring[((int)(x * 64) & 63) % {size}];"],
            [f"if (x > 0) y += ring[(at + 1) % {size}];"],
        )
        store, advance = [f"ring[at] = {value};"], self.advance("at", size)
        if self.misses:
            store = self.pick(
                [f"if (!({self.rare})) ring[at] = {value};"],
                [f"ring[at] = {value} + ring[at] / 2;"],
                [f"ring[((int)(x * 64) & 63) % {size}] = {value};"],
                [*store, f"if ({self.rare}) at = 0;"],
            )
        return fields, self.pick(reads + store + advance, store + reads + advance)

    def computed_ring(self):
        return self.ring("abs2(x)")

    def clear(self, what: str) -> list[str]:
        condition = f"count >= {self.pick(2, 7, self.size, 40)}"
        if self.misses:
            condition += self.pick(f" && !({self.rare})", f" || {self.rare}")
        return ["count++;", f"if ({condition}) {{ count = 0; {what} }}"]

    def reset(self):
        fields = [f"{self.kind} sum{self.start()};", f"int count = {self.between(-9, 1)};"]
        gather = self.pick("sum += x;", "if (x > sum) sum = x;")
        return fields, [gather, "y = sum;", *self.clear(f"sum = {self.pick(0, 3)};")]

    def ring_reset(self):
        size = self.size
        fields = [f"{self.kind}[{size}] ring{self.start(size)};", "int at, count;"]
        work = ["ring[at] = x;", *self.weigh(f"ring[(at + {size} - k) % {size}]")]
        work.append(f"at = (at + 1) % {size};")
        wipe = f"at = 0; for (int k = 0; k < {size}; k++) ring[k] = {self.pick(0, 0, 2, 'k')};"
        return fields, work + self.clear(wipe)

    def members(self, pattern: str, pops: int, pushes: int) -> list[str]:
        kind = self.kind
        fields, lines = getattr(self, pattern)()
        window = pops + self.pick(0, 0, 0, 2)
        item = f"peek({self.between(0, window - 1)})"
        work = [f"{kind} x = {item};", f"{kind} y;", *lines]
        work += [f"push(y + {number});" for number in range(pushes)] + ["pop();"] * pops
        members = [*fields, f"{kind} abs2({kind} v) {{ return v < 0 ? -v : v + 1; }}"]
        if self.chance(0.1):
            members.append("prework push 1 { push(2); }")
        return members + braces(f"work pop {pops} peek {window} push {pushes}", work)
